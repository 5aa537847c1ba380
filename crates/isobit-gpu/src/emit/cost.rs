//! How long a program is, for a compiler and for a GPU.

use std::sync::OnceLock;

use isobit_core::ir::{Fold, Function, Step, Typed};
use isobit_core::{Node, Op, Program};

use super::is_f64_arithmetic;
use Machine::{Cuda, Wgsl, WgslUnfused, WgslWithF64};

const LOAD: usize = 20;
/// The most instructions that WGSL runs in the loops of an `f64` function's slow path, and their most rounds.
const SLOW_PATH_WORK: usize = 30_000;
const SLOW_PATH_ROUNDS: usize = 56;

/// What runs a program.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Machine {
    /// CUDA.
    Cuda,
    /// WGSL, where `f64` arithmetic is done in integers.
    Wgsl,
    /// The same, where `fma` in `f32` is too.
    WgslUnfused,
    /// WGSL, where both are done by the float unit.
    WgslWithF64,
}

/// About how many instructions a step becomes. WGSL has no calls, and carries an integer form beside
/// each float operation.
pub(super) fn of_step(step: &Step, machine: Machine) -> usize {
    let is_cuda = machine == Cuda;
    let of_op = |op: Op| match (op, is_cuda) {
        (Op::Sin | Op::Cos | Op::Exp | Op::Log, true) => 40,
        (Op::Sin | Op::Cos | Op::Exp | Op::Log, false) => 1500,
        (Op::FloatAdd | Op::FloatMul | Op::Fma, true) => 3,
        (Op::FloatAdd | Op::FloatMul, false) => 80,
        (Op::FloatDiv | Op::Sqrt, true) | (Op::Div, _) => 20,
        (Op::FloatDiv | Op::Sqrt | Op::Fma, false) => 200,
        (Op::MulHigh, false) => 12,
        _ => 1,
    };
    match *step {
        Step::Word(Node::Op(op, _)) => of_op(op),
        // CUDA calls these recipes, or has their fast paths.
        Step::Typed(Typed::Call(function), _) if is_cuda && function.is_generic() => 150,
        Step::Typed(op @ (Typed::Call(_) | Typed::CallF64(_)), _) => of_call(op, machine),
        Step::Word(Node::Gather { .. }) | Step::Fold { fold: Fold::Add | Fold::Max, .. } => LOAD,
        Step::Word(_) | Step::Constant(_) | Step::Variable(_) | Step::Read(_) => 0,
        Step::Typed(op, _) if is_f64_arithmetic(op) => match (op, machine) {
            (Typed::DivF64 | Typed::SqrtF64, Cuda) => 30,
            (Typed::DivF64 | Typed::SqrtF64, _) => 2 * op.word_steps(),
            (_, Cuda) => 2,
            (_, WgslWithF64) => 6,
            (_, Wgsl | WgslUnfused) => op.word_steps(),
        },
        Step::Typed(Typed::TameFma, _) if machine == WgslUnfused => of_op(Op::Fma),
        Step::Typed(Typed::TameFma, _) => 3,
        Step::Typed(op @ Typed::Philox(_), _) => op.word_steps(),
        Step::Typed(op, _) if !is_cuda || op.uses_f64() || op == Typed::Div64 => op.word_steps(),
        Step::Typed(op, _) => op.word_steps().min(3),
        Step::Loop(_) | Step::Assign(_) | Step::End(_) => 1,
        Step::Fold { .. } => 300,
    }
}

/// A call on `f32`s counts as its recipe, which a device with no fast path for it inlines. One on `f64`s counts as
/// the paths that stand in the code.
fn of_call(op: Typed, machine: Machine) -> usize {
    static COSTS: [[[OnceLock<usize>; 2]; 4]; Function::ALL.len()] =
        [const { [const { [const { OnceLock::new() }; 2] }; 4] }; Function::ALL.len()];
    let length =
        |program: &Program| program.steps().iter().map(|step| of_step(step, machine)).sum();
    let costs = |function: Function| &COSTS[function as usize][machine as usize];
    match op {
        Typed::CallF64(function) => {
            *costs(function)[1].get_or_init(|| match (function.fast_path_f64(), machine) {
                (Some(fast_path), Cuda) => length(fast_path),
                (Some(fast_path), WgslWithF64) => length(fast_path) + length(function.recipe_f64()),
                _ => length(function.recipe_f64()),
            })
        }
        Typed::Call(function) => *costs(function)[0].get_or_init(|| length(function.recipe())),
        _ => unreachable!("{op:?} is no call"),
    }
}

/// As [`of_step`], in a program that has been lowered. A call there is its fast path, with no branch
/// or with one to a recipe that is not inlined.
pub(super) fn of_lowered_step(step: &Step, machine: Machine) -> usize {
    match *step {
        Step::Typed(Typed::Call(function), _) if !function.is_generic() => {
            function.fast_path().steps().len()
        }
        _ => of_step(step, machine),
    }
}

fn with_loads(program: &Program, steps: usize) -> usize {
    steps + LOAD * program.inputs().len() + program.params()
}

/// About how many instructions `program` becomes, loads included.
pub fn instructions(program: &Program, machine: Machine) -> usize {
    with_loads(program, program.steps().iter().map(|step| of_step(step, machine)).sum())
}

/// About how many instructions each use of a lowered `program` adds to a CUDA kernel.
pub fn inlined_instructions(program: &Program) -> usize {
    with_loads(program, program.steps().iter().map(|step| of_lowered_step(step, Cuda)).sum())
}

/// Whether a step has a slow path with loops.
fn has_slow_path(step: &Step) -> bool {
    use Function::*;
    matches!(step, Step::Typed(Typed::CallF64(Sin | Cos | Exp | Log | Tan | Fmod), _))
}

/// About how many instructions one element runs at the most, in every round of each loop.
pub fn work(program: &Program, machine: Machine) -> usize {
    let in_loops =
        |step: &Step| if machine != Cuda && has_slow_path(step) { SLOW_PATH_WORK } else { 0 };
    with_loads(program, program.total(|step| of_step(step, machine) + in_loops(step)))
}

/// The rounds of all loops that one element runs.
pub fn rounds(program: &Program) -> usize {
    program.total(|step| match step {
        Step::End(_) => 1,
        _ if has_slow_path(step) => SLOW_PATH_ROUNDS,
        _ => 0,
    })
}
