//! The code of the functions that a program calls, and which of their fast paths a device takes.

use isobit_core::Program;
use isobit_core::ir::Function;

use super::body;
use super::statement::{Arithmetic, Language, name_of};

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
            Tanh | Atan2 | Pow | Powi | SmallPowi => Self::Double,
        }
    }

    /// Whether it takes the fast path of `function`.
    pub fn speeds_up(self, function: Function) -> bool {
        self >= Self::needed_by(function)
    }
}

/// The code of one function. Each [`body`] reads both arguments from the word pair `x[0]`.
pub struct FunctionCode {
    /// Which function.
    pub function: Function,
    /// Its name, such as `sin`.
    pub name: String,
    /// Its recipe, whose first word is the result.
    pub recipe: String,
    /// Its fast path, if the device takes it. The first word is the result where the second is not 0.
    pub fast_path: Option<String>,
}

/// The code of each function that any of `programs` calls.
pub fn functions<'a>(
    programs: impl Iterator<Item = &'a Program>,
    language: Language,
    unit: FloatUnit,
) -> Vec<FunctionCode> {
    let called: Vec<Function> =
        programs.flat_map(Program::steps).filter_map(Function::of_step).collect();
    let code = |function: Function| {
        let fast_path = || body(function.fast_path(), language, Arithmetic::Estimate);
        FunctionCode {
            function,
            name: name_of(function),
            recipe: body(function.recipe(), language, Arithmetic::Exact),
            fast_path: unit.speeds_up(function).then(fast_path),
        }
    };
    Function::ALL.into_iter().filter(|function| called.contains(function)).map(code).collect()
}
