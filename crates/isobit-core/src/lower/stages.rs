//! A row closure as several programs: the elements of each fold, what follows from their results, and the rest.

use std::ops::Range;
use std::sync::Arc;

use super::{Replay, rewritten};
use crate::ir::{Derivation, Fold, Step, keep_needed};
use crate::trace::Word;
use crate::{Program, Width};

/// One fold of a program, as a reduction of its own.
#[derive(Clone, Copy)]
pub struct FoldStage {
    /// How elements combine.
    pub fold: Fold,
    /// The width of the result.
    pub width: Width,
    /// What an exact sum is divided by.
    pub divisor: u64,
    /// Whether its element has two words.
    takes_pairs: bool,
}

impl FoldStage {
    /// Whether it is a dot product of `f64`s. Its second factor stands in the place of the divisor, and only a
    /// [`LongSum`](crate::job::LongSum) makes it.
    pub fn is_long(&self) -> bool {
        is_long(self.fold, self.width)
    }
}

fn is_long(fold: Fold, width: Width) -> bool {
    fold == Fold::Dot && width == Width::Pair
}

/// Whether any fold of `program` [is long](FoldStage::is_long).
pub fn has_long_fold(program: &Program) -> bool {
    program
        .steps()
        .iter()
        .any(|step| matches!(*step, Step::Fold { fold, width, .. } if is_long(fold, width)))
}

/// The folds of `program`, in order.
pub fn fold_stages(program: &Program, params: &[u32]) -> Vec<FoldStage> {
    let stage = |step: &Step| {
        let Step::Fold { fold, width, arguments: [element, divisor] } = *step else { return None };
        let takes_pairs = program.steps()[element as usize].is_pair();
        let divisor = if is_long(fold, width) { 1 } else { program.scalar(divisor, params) };
        Some(FoldStage { fold, width, divisor, takes_pairs })
    };
    program.steps().iter().filter_map(stage).collect()
}

/// The program that gives the elements of stage `number`. Its inputs are those of `program`, and then the result of
/// each earlier stage.
pub fn stage_elements(program: &Program, stages: &[FoldStage], number: usize) -> Arc<Program> {
    let width = if stages[number].takes_pairs { Width::Pair } else { Width::Word };
    let words = |replay: &Replay<'_>| {
        let read = &replay.fold_arguments[number][..1 + usize::from(stages[number].is_long())];
        read.iter().flat_map(|argument| argument.words(width)).collect()
    };
    let make = || after_stages(program, &stages[..number], &words);
    program.derived.kept_or(Derivation::Elements(number), make)
}

/// The same for stages that do not need each other, with two words for each. The word of step `last` follows.
pub fn joint_elements(
    program: &Program,
    stages: &[FoldStage],
    numbers: Range<usize>,
    last: Option<u32>,
) -> Arc<Program> {
    let words = |replay: &Replay<'_>| {
        let elements = replay.fold_arguments[numbers.clone()].iter();
        let words = elements.flat_map(|[element, _]| element.words(Width::Pair));
        words.chain(last.map(|step| replay.word(step))).collect()
    };
    let make = || after_stages(program, &stages[..numbers.start], &words);
    program.derived.kept_or(Derivation::JointElements(numbers.clone(), last), make)
}

/// The program that gives `words` of a replay in which the `done` stages are inputs.
fn after_stages(
    program: &Program,
    done: &[FoldStage],
    words: &dyn Fn(&Replay<'_>) -> Vec<Word>,
) -> Arc<Program> {
    let widths: Vec<Width> = done.iter().map(|stage| stage.width).collect();
    rewritten(program, &widths, &|mut replay| {
        replay.results();
        words(&replay)
    })
}

/// The program that gives `words` of the result of `program`, from its inputs and then the result
/// of each of its folds.
pub fn result_stage(program: &Program, words: Range<usize>) -> Arc<Program> {
    program.derived.kept_or(Derivation::Result(words.clone()), || cut_result(program, words))
}

fn cut_result(program: &Program, words: Range<usize>) -> Arc<Program> {
    let width = |step: &Step| if let Step::Fold { width, .. } = *step { Some(width) } else { None };
    let widths: Vec<Width> = program.steps().iter().filter_map(width).collect();
    if !widths.is_empty() {
        return rewritten(program, &widths, &|mut replay| replay.results()[words.clone()].to_vec());
    }
    let (mut steps, mut results) =
        (program.steps().to_vec(), program.result_steps()[words].to_vec());
    keep_needed(&mut steps, &mut results);
    let (inputs, tables) = (program.inputs().to_vec(), program.tables().to_vec());
    Arc::new(Program::new(inputs, tables, steps, results, program.params()))
        .with_halves(|input| program.is_half(input))
}

/// The steps of a row closure that are the same all along a row, and follow from its folds, as a program of their own.
pub struct RowValues {
    /// It has the inputs of a [`result_stage`], and gives the values that the other steps read.
    pub program: Arc<Program>,
    /// The width of each.
    pub widths: Vec<Width>,
    /// It gives the closure's result, from the closure's inputs and then those values.
    pub rest: Arc<Program>,
}

/// The row values of `program`, if it has any and no loop.
pub fn row_values(program: &Program, stages: &[FoldStage]) -> Option<RowValues> {
    let (steps, varying) = (program.steps(), program.varying());
    let mut follows_fold: Vec<bool> = Vec::with_capacity(steps.len());
    let mut read: Vec<u32> = program.result_steps().to_vec();
    for (step, &varies) in steps.iter().zip(&varying) {
        match step {
            Step::Loop(_) => return None,
            Step::Fold { .. } => follows_fold.push(true),
            _ => {
                follows_fold.push(step.arguments().iter().any(|&from| follows_fold[from as usize]))
            }
        }
        read.extend(step.arguments().iter().filter(|_| varies));
    }
    read.retain(|&step| follows_fold[step as usize] && !varying[step as usize]);
    read.sort_unstable();
    read.dedup();

    let width =
        |&step: &u32| if steps[step as usize].is_pair() { Width::Pair } else { Width::Word };
    let widths: Vec<Width> = read.iter().map(width).collect();
    let values = |replay: &Replay<'_>| {
        let words = |(&step, &width): (&u32, &Width)| replay.values[step as usize].words(width);
        read.iter().zip(&widths).flat_map(words).collect()
    };
    // The further inputs stand for those steps here, and no fold is left that a result needs.
    let rest = |replay: Replay<'_>| {
        Replay { given: (&read, replay.folded), folded: &[], ..replay }.results()
    };
    (!read.is_empty()).then(|| RowValues {
        program: after_stages(program, stages, &values),
        rest: rewritten(program, &widths, &rest),
        widths: widths.clone(),
    })
}

/// `program` with its first `count` inputs, which it does not read, as positions.
pub fn without_buffers(program: &Program, count: usize) -> Arc<Program> {
    program.derived.kept_or(Derivation::WithoutBuffers(count), || {
        let mut inputs = program.inputs().to_vec();
        inputs[..count].fill(None);
        let (steps, results) = (program.steps().to_vec(), program.result_steps().to_vec());
        Arc::new(Program::new(inputs, program.tables().to_vec(), steps, results, program.params()))
            .with_halves(|input| input >= count && program.is_half(input))
    })
}
