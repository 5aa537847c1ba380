//! The expression compiler: a program as source text, one statement a step.
//!
//! The text only names things. `op_*`, `param` and `gather_*` are defined in the kernel files, and
//! no text of a user's ever reaches it.

mod cost;
mod function;
mod guards;
mod rows;
mod statement;

use std::sync::Arc;

pub use cost::{Machine, inlined_instructions, instructions, rounds, work};
pub use function::{FloatUnit, FunctionCode, Target, functions, soft_f64_functions};
use isobit_core::ir::{Step, Typed};
use isobit_core::lower::lower;
use isobit_core::{DType, Node, Op, Program};
pub use rows::{RowCode, row_function};
use statement::Printer;
pub use statement::{Arithmetic, Language, name_of};

/// `program` with only the steps that `target` does exactly. CUDA has all, but its `f64` may be too slow to be worth
/// using for a cast or a comparison. WGSL has words, and functions for `f64` arithmetic and random words; with a trusted
/// float unit, also those that cast a word to `f32`. A call on `f32`s stays if
/// it has a fast path.
pub fn lowered(program: &Arc<Program>, target: Target) -> Arc<Program> {
    lower(program, |step| match (*step, target.language) {
        (Step::Typed(Typed::Call(function), _), _) => target.speeds_up(function),
        (Step::Typed(Typed::Extreme(_) | Typed::Key(..) | Typed::Rank(..), _), _) => false,
        (Step::Typed(Typed::Reach(..) | Typed::Share(_), _), _) => false,
        (Step::Typed(op, _), _) if is_f64_arithmetic(op) || matches!(op, Typed::CallF64(_)) => true,
        (Step::Typed(Typed::TameFma, _), Language::Cuda) => false,
        (
            Step::Typed(Typed::TameFma | Typed::Convert(DType::I32 | DType::U32, DType::F32), _),
            Language::Wgsl,
        ) => target.unit >= FloatUnit::Single,
        (Step::Typed(op, _), Language::Cuda) => target.unit == FloatUnit::Double || !op.uses_f64(),
        (Step::Typed(op, _), Language::Wgsl) => {
            matches!(op, Typed::Join | Typed::Low | Typed::High | Typed::Philox(_))
        }
        _ => true,
    })
}

/// How many of the first `steps` steps of `program` make random words.
pub fn draws(program: &Program, steps: usize) -> usize {
    let is_draw = |step: &&Step| matches!(step, Step::Typed(Typed::Philox(_), _));
    program.steps()[..steps].iter().filter(is_draw).count()
}

/// Whether `op` is an operation on `f64`s that rounds.
pub fn is_f64_arithmetic(op: Typed) -> bool {
    Typed::F64_ARITHMETIC.contains(&op)
}

/// Whether `program` has a step that does `op`.
pub fn uses(program: &Program, op: Op) -> bool {
    program.steps().iter().any(|step| matches!(step, Step::Word(Node::Op(used, _)) if *used == op))
}

/// The statements of a function that reads the word pairs `x[..]`, and the names of its result's words.
pub fn statements(
    program: &Program,
    language: Language,
    arithmetic: Arithmetic,
) -> (String, Vec<String>) {
    let printer = Printer::new(program, language, arithmetic);
    let input = |input: u32| format!("x[{input}]");
    // Quick steps have no branch.
    let guards = if arithmetic == Arithmetic::Exact {
        guards::guards(program, language)
    } else {
        Vec::new()
    };
    let line = |index: usize| match guards.get(index).filter(|tests| !tests.is_empty()) {
        Some(tests) => printer.guarded(index, tests),
        None => printer.statement(index, &input),
    };
    let lines = (0..program.steps().len()).map(|index| format!("    {}\n", line(index)));
    (lines.collect(), program.result_steps().iter().map(|step| format!("v{step}")).collect())
}

/// The body of a function that reads the word pairs `x[..]` and returns four words.
pub fn body(program: &Program, language: Language, arithmetic: Arithmetic) -> String {
    let (statements, mut words) = statements(program, language, arithmetic);
    words.resize(4, "0u".into());
    let vector = if language == Language::Cuda { "make_uint4" } else { "vec4<u32>" };
    format!("{statements}    return {vector}({});", words.join(", "))
}
