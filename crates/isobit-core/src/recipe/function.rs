//! The recipe and the fast path of each [`Function`], as programs.

use std::sync::{Arc, OnceLock};

use super::estimate::estimate;
use super::{exponential, float, trigonometric};
use crate::ir::{Function, Typed};
use crate::trace::{self, Wide, Word};
use crate::{Op, Program};

/// A program for each function, traced on first use.
struct Programs([OnceLock<Arc<Program>>; Function::ALL.len()]);

impl Programs {
    const fn new() -> Self {
        Self([const { OnceLock::new() }; Function::ALL.len()])
    }

    fn get(&self, function: Function, body: impl FnOnce(Wide) -> Wide) -> &Program {
        let traced = || trace::function(body).expect("a function is within every limit");
        self.0[function as usize].get_or_init(traced)
    }
}

impl Function {
    /// Records the steps of its recipe.
    pub(super) fn record_recipe(self, a: Word, b: Word) -> Word {
        match self {
            Self::Sin => trigonometric::sin(a),
            Self::Cos => trigonometric::cos(a),
            Self::Exp => exponential::exp(a),
            Self::Log => exponential::log(a),
            Self::Tanh => exponential::tanh(a),
            Self::Atan2 => trigonometric::atan2(a, b),
            Self::Hypot => float::hypot(a, b),
            Self::Pow => exponential::pow(a, b),
            Self::Powi | Self::SmallPowi => exponential::powi(a, b),
            Self::Square => exponential::powi(a, 2.into()),
        }
    }

    /// The steps on words that define it. The input is the pair of its arguments, the first one low.
    pub fn recipe(self) -> &'static Program {
        static PROGRAMS: Programs = Programs::new();
        PROGRAMS.get(self, |x| self.record_recipe(x.low, x.high).into())
    }

    /// Its [`estimate`], from the same input. The result is the value, and then whether that is decided.
    pub fn fast_path(self) -> &'static Program {
        static PROGRAMS: Programs = Programs::new();
        PROGRAMS.get(self, |x| {
            let estimate = estimate(self, x.low, x.high);
            Wide::new(estimate.value, estimate.decided)
        })
    }

    /// The result of its recipe, one step at a time.
    pub fn apply(self, a: u32, b: u32) -> u32 {
        self.recipe().apply(u64::from(b) << 32 | u64::from(a)) as u32
    }

    /// Records a call, on as many arguments as it has.
    fn call(self, a: Word, b: Word) -> Word {
        Typed::Call(self).of(&[a.into(), b.into()][..self.arity()]).low
    }
}

impl Op {
    /// For `Sin`, `Cos`, `Exp` and `Log`: a program of integer operations, from one word to one
    /// word, that gives the correctly rounded result for every input.
    pub fn expansion(self) -> Option<&'static Program> {
        Function::of_op(self).map(Function::recipe)
    }
}

/// The hyperbolic tangent.
pub fn tanh(x: Word) -> Word {
    Function::Tanh.call(x, x)
}

/// The angle of the point `(x, y)`.
pub fn atan2(y: Word, x: Word) -> Word {
    Function::Atan2.call(y, x)
}

/// The length of the vector `(x, y)`.
pub fn hypot(x: Word, y: Word) -> Word {
    Function::Hypot.call(x, y)
}

/// `x` to the power `y`.
pub fn pow(x: Word, y: Word) -> Word {
    Function::Pow.call(x, y)
}

/// `x` to the power of the signed integer `n`. A scalar `n` picks the shortest fast path that serves it.
pub fn powi(x: Word, n: Word) -> Word {
    let function = match n.scalar() {
        Some(2) => Function::Square,
        Some(0..8) => Function::SmallPowi,
        _ => Function::Powi,
    };
    function.call(x, n)
}
