//! The recipe and the fast path of each [`Function`], as programs.

use std::sync::{Arc, OnceLock};

use super::estimate::estimate;
use super::real::{self, Bits};
use super::{double, exponential, float, trigonometric};
use crate::ir::{Function, Typed};
use crate::trace::{self, Wide, Word};
use crate::{Op, Program, Width};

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

    /// The same for a program of two `f64`s.
    fn get_f64(
        &self,
        function: Function,
        body: impl FnOnce([Bits<Word>; 2]) -> Vec<Word>,
    ) -> &Program {
        self.0[function as usize].get_or_init(|| {
            let bits = |x: Wide| Bits { low: x.low, high: x.high };
            let traced = trace::trace(vec![Some(Width::Pair); 2], Vec::new(), |x, _| {
                body([bits(x[0]), bits(x[1])])
            });
            traced.expect("a function is within every limit").0
        })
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
            _ => real::recipe_f32(self, a),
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
            let estimate = match self.is_generic() {
                true => real::estimate_f32(self, x.low),
                false => estimate(self, x.low, x.high),
            };
            Wide::new(estimate.value, estimate.decided)
        })
    }

    /// The result of its recipe, one step at a time.
    pub fn apply(self, a: u32, b: u32) -> u32 {
        self.recipe().apply(u64::from(b) << 32 | u64::from(a)) as u32
    }

    /// The steps that define it in `f64`. It has two inputs, and gives a pair.
    pub fn recipe_f64(self) -> &'static Program {
        static PROGRAMS: Programs = Programs::new();
        PROGRAMS.get_f64(self, |[a, b]| {
            if self == Self::Fmod {
                let [a, b] = [a, b].map(|x| Wide::new(x.low, x.high));
                return double::fmod(a, b).words(Width::Pair);
            }
            let Bits { low, high } = match self.has_slow_f64_path() {
                true => real::slow_path_f64(self, a),
                false => real::estimate_f64(self, a, b).bits,
            };
            vec![low, high]
        })
    }

    /// Its fast path in `f64`, if it [has a slow one](Self::has_slow_f64_path). A third word says whether the
    /// pair is decided.
    pub fn fast_path_f64(self) -> Option<&'static Program> {
        static PROGRAMS: Programs = Programs::new();
        let body = |[a, b]: [Bits<Word>; 2]| {
            let estimate = real::estimate_f64(self, a, b);
            vec![estimate.bits.low, estimate.bits.high, estimate.decided]
        };
        self.has_slow_f64_path().then(|| PROGRAMS.get_f64(self, body))
    }

    /// The result of its `f64` recipe. The thread must be in the default floating-point mode.
    pub fn apply_f64(self, a: u64, b: u64) -> u64 {
        if self == Self::Fmod {
            let rest = f64::from_bits(a) % f64::from_bits(b);
            return if rest.is_nan() { crate::NAN_F64 } else { rest.to_bits() };
        }
        if !self.has_slow_f64_path() {
            return self.recipe_f64().evaluate(&[], |input| [a, b][input], |_, _| 0) as u64;
        }
        let Bits { low, high } =
            real::slow_path_f64(self, Bits::<u32>::of_double(f64::from_bits(a)));
        u64::from(high) << 32 | u64::from(low)
    }

    /// Records a call, on as many arguments as it has.
    pub fn call(self, a: Word, b: Word) -> Word {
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
