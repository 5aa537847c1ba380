//! How long a program is, for a compiler and for a GPU.

use std::sync::OnceLock;

use isobit_core::ir::{Fold, Function, Step, Typed};
use isobit_core::{Node, Op, Program};

use super::statement::Language::{self, Cuda, Wgsl};

const LOAD: usize = 20;

/// About how many instructions a step becomes. WGSL has no calls, and carries an integer form beside
/// each float operation.
pub(super) fn of_step(step: &Step, language: Language) -> usize {
    let of_op = |op: Op| match (op, language) {
        (Op::Sin | Op::Cos | Op::Exp | Op::Log, Cuda) => 40,
        (Op::Sin | Op::Cos | Op::Exp | Op::Log, Wgsl) => 1500,
        (Op::FloatAdd | Op::FloatMul | Op::Fma, Cuda) => 3,
        (Op::FloatAdd | Op::FloatMul, Wgsl) => 80,
        (Op::FloatDiv | Op::Sqrt, Cuda) | (Op::Div, _) => 20,
        (Op::FloatDiv | Op::Sqrt | Op::Fma, Wgsl) => 200,
        (Op::MulHigh, Wgsl) => 12,
        _ => 1,
    };
    match *step {
        Step::Word(Node::Op(op, _)) => of_op(op),
        Step::Typed(Typed::Call(function), _) => of_recipe(function, language),
        Step::Word(Node::Gather { .. }) | Step::Fold { fold: Fold::Add | Fold::Max, .. } => LOAD,
        Step::Word(_) | Step::Constant(_) | Step::Variable(_) | Step::Read(_) => 0,
        Step::Typed(op, _) if language == Wgsl || op.uses_f64() || op == Typed::Div64 => {
            op.word_steps()
        }
        Step::Typed(op, _) => op.word_steps().min(3),
        Step::Loop(_) | Step::Assign(_) | Step::End(_) => 1,
        Step::Fold { .. } => 300,
    }
}

/// A call counts as its recipe, which a device with no fast path for it inlines.
fn of_recipe(function: Function, language: Language) -> usize {
    static COSTS: [[OnceLock<usize>; 2]; Function::ALL.len()] =
        [const { [const { OnceLock::new() }; 2] }; Function::ALL.len()];
    let sum = || function.recipe().total(|step| of_step(step, language));
    *COSTS[function as usize][language as usize].get_or_init(sum)
}

/// As [`of_step`], in a program that has been lowered. A call there is its fast path, with no branch
/// or with one to a recipe that is not inlined.
pub(super) fn of_lowered_step(step: &Step, language: Language) -> usize {
    match *step {
        Step::Typed(Typed::Call(function), _) => function.fast_path().steps().len(),
        _ => of_step(step, language),
    }
}

fn with_loads(program: &Program, steps: usize) -> usize {
    steps + LOAD * program.inputs().len() + program.params()
}

/// About how many instructions `program` becomes, loads included.
pub fn instructions(program: &Program, language: Language) -> usize {
    with_loads(program, program.steps().iter().map(|step| of_step(step, language)).sum())
}

/// About how many instructions each use of a lowered `program` adds to a CUDA kernel.
pub fn inlined_instructions(program: &Program) -> usize {
    with_loads(program, program.steps().iter().map(|step| of_lowered_step(step, Cuda)).sum())
}

/// About how many instructions one element runs at the most, in every round of each loop.
pub fn work(program: &Program, language: Language) -> usize {
    with_loads(program, program.total(|step| of_step(step, language)))
}

/// The rounds of all loops that one element runs.
pub fn rounds(program: &Program) -> usize {
    program.total(|step| usize::from(matches!(step, Step::End(_))))
}
