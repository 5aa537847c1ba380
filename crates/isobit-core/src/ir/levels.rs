//! Which folds of a row closure can share one reading of the row.

use std::sync::Arc;

use super::{Node, Op, Program, Step, Typed};

/// Where one fold stands among the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FoldLevel {
    /// It needs only the results of folds with lower levels, which count from 0.
    pub level: usize,
    /// A step that is the same all along the row. Where that is not 0, nothing reads the fold's result.
    pub unused_if: Option<u32>,
}

impl Program {
    /// For each step that only choices read, and only where one condition is 0, that condition. Of a pair, they may
    /// read the words.
    fn only_read_unless(&self) -> Vec<Option<u32>> {
        // A step has an entry once it has a reader.
        let mut common: Vec<Option<Option<u32>>> = vec![None; self.steps().len()];
        self.result_steps().iter().for_each(|&step| common[step as usize] = Some(None));
        for (index, step) in self.steps().iter().enumerate().rev() {
            for (place, &argument) in step.arguments().iter().enumerate() {
                let condition = match *step {
                    Step::Word(Node::Op(Op::Select, [condition, ..])) if place == 2 => {
                        Some(condition)
                    }
                    Step::Typed(Typed::Low | Typed::High, _) => common[index].flatten(),
                    _ => None,
                };
                let agrees = common[argument as usize].is_none_or(|other| other == condition);
                common[argument as usize] = Some(condition.filter(|_| agrees));
            }
        }
        common.into_iter().map(Option::flatten).collect()
    }

    /// The level of each fold, in order.
    #[doc(hidden)]
    pub fn fold_levels(&self) -> Vec<FoldLevel> {
        let (steps, varying, conditions) = (self.steps(), self.varying(), self.only_read_unless());
        let unused_if = |fold: usize| {
            conditions[fold].filter(|&step| (step as usize) < fold && !varying[step as usize])
        };

        // For each step, the levels that must have ended before it can run.
        let mut needs: Vec<usize> = Vec::with_capacity(steps.len());
        let mut folds = Vec::new();
        for (index, step) in steps.iter().enumerate() {
            let of_arguments = step.arguments().iter().map(|&step| needs[step as usize]).max();
            let mut level = of_arguments.unwrap_or(0);
            match *step {
                Step::Fold { .. } => {
                    let unused_if = unused_if(index);
                    level = level.max(unused_if.map_or(0, |step| needs[step as usize]));
                    folds.push(FoldLevel { level, unused_if });
                    level += 1;
                }
                // A loop passes values between its variables, so each needs all that the loop does.
                Step::End(head) => {
                    let is_variable = |step: &&Step| matches!(step, Step::Variable(_));
                    let variables =
                        steps[..head as usize].iter().rev().take_while(is_variable).count();
                    let of_loop = &mut needs[head as usize - variables..];
                    level = of_loop.iter().copied().max().unwrap_or(0);
                    of_loop.fill(level);
                }
                _ => {}
            }
            needs.push(level);
        }
        folds
    }

    /// The same steps, with the word that `step` gives as their result.
    #[doc(hidden)]
    pub fn giving(&self, step: u32) -> Arc<Self> {
        let (inputs, tables) = (self.inputs().to_vec(), self.tables().to_vec());
        Arc::new(Self::new(inputs, tables, self.steps().to_vec(), vec![step], self.params()))
            .with_halves(|input| self.is_half(input))
    }
}

#[cfg(test)]
mod tests {
    use crate::Width;
    use crate::ir::Fold;
    use crate::trace::{Signature, Wide, Word, iterate};

    fn levels(body: impl FnOnce(Word) -> Word) -> Vec<(usize, bool)> {
        let signature =
            Signature { inputs: vec![Some(Width::Word)], tables: Vec::new(), row_len: Some(9) };
        let (traced, _) = signature.trace(|x, _| vec![body(x[0].low)]).unwrap();
        let folds = traced.program.fold_levels();
        folds.iter().map(|fold| (fold.level, fold.unused_if.is_some())).collect()
    }

    fn max(x: Word) -> Word {
        Wide::from(x).fold(Fold::Max, Width::Word, 1.into()).low
    }

    #[test]
    fn folds_that_do_not_need_each_other_share_a_level() {
        let found = levels(|x| max(x - max(x)) + max(!x));
        assert_eq!(found, [(0, false), (1, false), (0, false)]);
    }

    #[test]
    fn a_loop_passes_a_level_to_all_of_its_variables() {
        let found = levels(|x| {
            let largest = max(x);
            max(iterate(3, vec![x, x], |state, _| vec![state[1], state[1] + largest])[0])
        });
        assert_eq!(found, [(0, false), (1, false)]);
    }

    #[test]
    fn only_a_fold_that_one_choice_reads_can_be_skipped() {
        assert_eq!(levels(|x| max(x).select(7, max(!x))), [(0, false), (1, true)]);
        assert_eq!(levels(|x| max(x).select(7, max(!x)) + max(!x)), [(0, false), (0, false)]);
        assert_eq!(levels(|x| x.select(7, max(!x))), [(0, false)]);
    }

    #[test]
    fn a_pair_can_be_skipped_if_both_words_are_under_one_condition() {
        let found = |high_condition: fn(Word) -> Word| {
            levels(|x| {
                let (low_condition, high_condition) = (max(x), high_condition(max(x)));
                let sum = Wide::from(x).fold(Fold::Add, Width::Pair, 1.into());
                low_condition.select(7, sum.low) + high_condition.select(9, sum.high)
            })
        };
        assert_eq!(found(|same| same), [(0, false), (1, true)]);
        assert_eq!(found(|other| !other), [(0, false), (0, false)]);
    }
}
