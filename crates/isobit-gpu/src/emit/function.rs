//! The code of the functions that a program calls, and which of their fast paths a device takes.

use std::sync::Arc;

use isobit_core::Program;
use isobit_core::ir::{Function, Step, Typed};
use isobit_core::lower::lower;
use isobit_core::recipe::soft_f64;

use super::body;
use super::statement::{Arithmetic, Language, function_name, name_of};

/// What a device's float unit is good for. Each level has all that those before it have.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum FloatUnit {
    /// Nothing that a fast path needs.
    Untrusted,
    /// `f32` arithmetic, with an `fma` that rounds once.
    Single,
    /// `f64` too, which may run at a 64th of that speed.
    SlowDouble,
    /// `f64` at a half or a quarter of the speed of `f32`.
    Double,
}

impl FloatUnit {
    /// The least that makes the fast path of `function` worth taking.
    pub fn needed_by(function: Function) -> Self {
        use Function::*;
        match function {
            Hypot | Square => Self::Single,
            Sin | Cos | Exp | Log => Self::SlowDouble,
            _ => Self::Double,
        }
    }
}

/// What code is written for.
#[derive(Clone, Copy)]
pub struct Target {
    /// The language.
    pub language: Language,
    /// What its float unit is good for.
    pub unit: FloatUnit,
    /// Whether it has `f64`s that are those of IEEE 754, and whose bits can be read.
    pub has_f64: bool,
}

impl Target {
    /// Whether it takes the fast path of `function` in `f32`.
    pub fn speeds_up(self, function: Function) -> bool {
        self.unit >= FloatUnit::needed_by(function) && (self.has_f64 || !function.is_generic())
    }
}

/// The code of one function. The [`body`] of a function of words reads both from the word pair `x[0]`, and that of a
/// function of `f64`s reads `x[0]`, `x[1]` and so on.
pub struct FunctionCode {
    /// The operation that calls it.
    pub op: Typed,
    /// Its name, such as `sin` or `sin_f64`.
    pub name: String,
    /// Its recipe, whose first words are the result.
    pub recipe: String,
    /// Its fast path, if the device takes it. The first words are the result where the next is not 0.
    pub fast_path: Option<String>,
}

/// The calls among the steps of `programs`, each once.
fn calls(programs: &[&Program]) -> Vec<Typed> {
    let call = |step: &Step| match *step {
        Step::Typed(op @ Typed::CallF64(_), _) => Some(op),
        _ => Function::of_step(step).map(Typed::Call),
    };
    let called: Vec<Typed> =
        programs.iter().flat_map(|program| program.steps()).filter_map(call).collect();
    let all = Function::ALL
        .into_iter()
        .flat_map(|function| [Typed::Call(function), Typed::CallF64(function)]);
    all.filter(|op| called.contains(op)).collect()
}

/// The recipe of a call, its fast path if `target` takes that, and the form of their arithmetic.
fn paths(
    op: Typed,
    target: Target,
) -> (&'static Program, Option<&'static Program>, [Arithmetic; 2]) {
    match op {
        Typed::Call(function) => {
            let form = if function.is_generic() { Arithmetic::Rough } else { Arithmetic::Estimate };
            let fast_path = target.speeds_up(function).then(|| function.fast_path());
            (function.recipe(), fast_path, [Arithmetic::Exact, form])
        }
        Typed::CallF64(function) => {
            let fast_path = target.has_f64.then(|| function.fast_path_f64()).flatten();
            (function.recipe_f64(), fast_path, [Arithmetic::Fenced; 2])
        }
        _ => unreachable!("{op:?} is no call"),
    }
}

/// A recipe with only the steps that a language has. WGSL has no sums or products of 64 bits.
fn for_language(recipe: &Program, language: Language) -> Arc<Program> {
    let is_on_pairs = |step: &Step| matches!(step, Step::Typed(Typed::Add64 | Typed::Mul64, _));
    lower(&Arc::new(recipe.clone()), |step| language == Language::Cuda || !is_on_pairs(step))
}

/// The code of each function that any of `programs` calls.
pub fn functions(programs: &[&Program], target: Target) -> Vec<FunctionCode> {
    let code = |op: Typed| {
        let (recipe, fast_path, forms) = paths(op, target);
        FunctionCode {
            op,
            name: function_name(op),
            recipe: body(&for_language(recipe, target.language), target.language, forms[0]),
            fast_path: fast_path.map(|program| body(program, target.language, forms[1])),
        }
    };
    calls(programs).into_iter().map(code).collect()
}

/// The integer form of each operation on `f64`s that `programs` use, or that the functions which they call do.
pub fn soft_f64_functions(programs: &[&Program], target: Target) -> Vec<FunctionCode> {
    let mut all = programs.to_vec();
    for op in calls(programs) {
        let (recipe, fast_path, forms) = paths(op, target);
        all.extend(
            fast_path.filter(|_| forms[1] != Arithmetic::Estimate).into_iter().chain([recipe]),
        );
    }
    let steps = || all.iter().flat_map(|program| program.steps());
    let is_used =
        |op: &Typed| steps().any(|step| matches!(step, Step::Typed(used, _) if used == op));
    let code = |op: Typed| {
        let recipe = body(soft_f64(op), target.language, Arithmetic::Exact);
        FunctionCode { op, name: name_of(op), recipe, fast_path: None }
    };
    Typed::F64_ARITHMETIC.into_iter().filter(is_used).map(code).collect()
}
