//! The expression compiler: a program as source text, one statement a step.
//!
//! The text only names things. `op_*`, `param` and `gather_*` are defined in the kernel files, and
//! no text of a user's ever reaches it.

mod cost;
mod rows;
mod statement;

use std::sync::Arc;

pub use cost::{instructions, rounds, work};
use isobit_core::ir::{Step, Typed};
use isobit_core::lower::lower;
use isobit_core::recipe::ELEMENTARY;
use isobit_core::{Node, Op, Program};
pub use rows::{RowCode, row_function};
use statement::Printer;
pub use statement::{Arithmetic, Language, name_of};

/// `program` with only the steps that `language` does exactly. CUDA has all, but its `f64` may be
/// too slow to be worth using. WGSL has no type but the word.
pub fn lowered(program: &Arc<Program>, language: Language, fast_f64: bool) -> Arc<Program> {
    lower(program, |step| match (step, language) {
        (Step::Typed(op, _), Language::Cuda) => fast_f64 || !op.uses_f64(),
        (Step::Typed(op, _), Language::Wgsl) => {
            matches!(op, Typed::Join | Typed::Low | Typed::High)
        }
        _ => true,
    })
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
    let lines = (0..program.steps().len())
        .map(|index| format!("    {}\n", printer.statement(index, &input)));
    (lines.collect(), program.result_steps().iter().map(|step| format!("v{step}")).collect())
}

/// The body of a function that reads the word pairs `x[..]` and returns four words.
pub fn body(program: &Program, language: Language, arithmetic: Arithmetic) -> String {
    let (statements, mut words) = statements(program, language, arithmetic);
    words.resize(4, "0u".into());
    let vector = if language == Language::Cuda { "make_uint4" } else { "vec4<u32>" };
    format!("{statements}    return {vector}({});", words.join(", "))
}

/// The code of one of `sin`, `cos`, `exp` and `log`.
pub struct Elementary {
    /// Its name, such as `sin`.
    pub name: String,
    /// The [`body`] of its integer expansion, which the fast path calls as `exact_<name>`.
    pub expansion: String,
    /// The [`body`] of its fast path.
    pub fast_path: String,
    /// The same, which notes a doubt in place of the call.
    pub quick_path: String,
}

/// The code of those of the four that any of `programs` uses.
pub fn elementary<'a>(
    programs: impl Iterator<Item = &'a Program> + Clone,
    language: Language,
) -> Vec<Elementary> {
    let code = |op: Op| {
        Some(Elementary {
            name: name_of(op),
            expansion: body(op.expansion()?, language, Arithmetic::Exact),
            fast_path: body(op.fast_path()?, language, Arithmetic::Estimate),
            quick_path: body(op.fast_path()?, language, Arithmetic::QuickEstimate),
        })
    };
    let is_used = |&op: &Op| programs.clone().any(|program| uses(program, op));
    ELEMENTARY.into_iter().filter(is_used).filter_map(code).collect()
}
