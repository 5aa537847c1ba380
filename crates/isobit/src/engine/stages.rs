//! The folds of a row closure as reductions, whose results become further inputs.

use std::ops::Range;
use std::sync::Arc;

use isobit_core::job::{Fold, ReduceMany};
use isobit_core::lower::{FoldStage, fold_stages, joint_elements, stage_elements};
use isobit_core::{DType, Program, Result, Width};

use super::fold::Reduction;
use super::lazy::{Bound, Input, Memory};
use super::lines::Lines;
use super::shape::Rearrange;
use super::strided::Strided;

/// The folds of one program along one set of lines.
struct Stages<'a> {
    program: Arc<Program>,
    all: Vec<FoldStage>,
    lines: &'a Lines,
}

/// The type that holds a word or a pair as it is.
pub fn unsigned(width: Width) -> DType {
    if width == Width::Pair { DType::U64 } else { DType::U32 }
}

/// Adds an input that has one value for each line.
pub fn add_input(bound: &mut Bound, values: &Strided) -> Result<()> {
    let layout = values.layout.broadcast_to(bound.shape())?;
    bound.inputs.push(Input { memory: Some(Memory::of(values)), layout });
    Ok(())
}

impl Stages<'_> {
    /// The results of stage `number`. Those of all earlier ones are inputs of `bound`.
    fn alone(&self, bound: &Bound, number: usize) -> Result<Strided> {
        let stage = &self.all[number];
        let (elements, dtype) =
            (stage_elements(&self.program, &self.all, number), unsigned(stage.width));
        if stage.is_long() {
            return bound
                .running(elements, dtype)
                .bound
                .long_dot(self.lines)
                .map(|sums| Strided { dtype, ..sums });
        }
        let reduction = Reduction { divisor: stage.divisor, ..Reduction::new(stage.fold, dtype) };
        reduction.along(&bound.running(elements, dtype), self.lines)
    }

    /// The same for several stages in one reading, if the backend does that. Where the word of step `unused_if` is
    /// not 0, nothing reads their results.
    fn together(
        &self,
        bound: &Bound,
        numbers: Range<usize>,
        unused_if: Option<u32>,
    ) -> Result<Option<Vec<Strided>>> {
        let stages = &self.all[numbers.clone()];
        let folds: Vec<Fold> = stages.iter().map(|stage| stage.fold).collect();
        let divisors: Vec<u64> = stages.iter().map(|stage| stage.divisor).collect();
        if divisors.contains(&0) || stages.iter().any(FoldStage::is_long) {
            return Ok(None);
        }
        let elements = joint_elements(&self.program, &self.all, numbers, unused_if);
        let elements = bound.running(elements, DType::U64);
        let Some(pairs) = elements.fold_many(self.lines, &folds, &divisors)? else {
            return Ok(None);
        };

        // A word is the low half of its pair.
        let lines = self.lines.axis.lines();
        let result = |(number, stage): (usize, &FoldStage)| {
            let parts = Width::Pair.words() / stage.width.words();
            let all = pairs.reinterpret(unsigned(stage.width), &[stages.len(), lines, parts])?;
            all.narrow(0, number, 1)?.narrow(2, 0, 1)?.reshape(&self.lines.shape)
        };
        stages.iter().enumerate().map(result).collect::<Result<_>>().map(Some)
    }
}

/// Runs each fold of the program of `bound`, and adds its results to the inputs. `lines` keeps the folded axes.
pub fn fold_into_inputs(bound: &mut Bound, lines: &Lines) -> Result<()> {
    let program = bound.traced.program.clone();
    let levels = program.fold_levels();
    let stages = Stages { all: fold_stages(&program, &bound.traced.params), program, lines };
    let shares_readings = bound.len() > 0 && bound.device.backend().streams(lines.axis);

    // Neighbouring folds of one level do not need each other. Those of a group also have one `unused_if`.
    let groups = levels.chunk_by(|a, b| a == b).flat_map(|run| run.chunks(ReduceMany::MAX_FOLDS));
    let mut first = 0;
    for group in groups {
        let (numbers, unused_if) = (first..first + group.len(), group[0].unused_if);
        first = numbers.end;
        let gains = shares_readings && (group.len() > 1 || unused_if.is_some());
        if gains && let Some(results) = stages.together(bound, numbers.clone(), unused_if)? {
            results.iter().try_for_each(|folded| add_input(bound, folded))?;
            continue;
        }
        for number in numbers {
            add_input(bound, &stages.alone(bound, number)?)?;
        }
    }
    Ok(())
}
