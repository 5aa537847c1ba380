//! Functions of floats written in integer steps, so that they give the same bits on any device, and
//! the fast paths that stand before them. Internal to isobit.
//!
//! "Qn" is a fixed-point number with `n` bits after the point.

mod convert;
mod double;
pub mod estimate;
mod exponential;
mod float;
mod trigonometric;
mod typed;

use std::sync::{Arc, OnceLock};

pub use convert::split_sign;
pub use exponential::{pow, powi, tanh};
pub use float::{INFINITY, ONE, SIGN, hypot, is_nan, magnitude};
pub use trigonometric::atan2;
pub use typed::in_words;

use crate::trace::{Word, function};
use crate::{Op, Program};

/// The operations that have an [expansion](Op::expansion).
pub const ELEMENTARY: [Op; 4] = [Op::Sin, Op::Cos, Op::Exp, Op::Log];

/// A program for each of [`ELEMENTARY`], traced on first use.
struct Programs([OnceLock<Option<Arc<Program>>>; 4]);

impl Programs {
    const fn new() -> Self {
        Self([const { OnceLock::new() }; 4])
    }

    fn get(&self, op: Op, body: impl FnOnce(usize, Word) -> Word) -> Option<&Program> {
        let slot = ELEMENTARY.iter().position(|&known| known == op)?;
        self.0[slot].get_or_init(|| function(|x| body(slot, x.low).into()).ok()).as_deref()
    }
}

impl Op {
    /// For `Sin`, `Cos`, `Exp` and `Log`: a program of integer operations, from one word to one
    /// word, that gives the correctly rounded result for every input.
    pub fn expansion(self) -> Option<&'static Program> {
        static PROGRAMS: Programs = Programs::new();
        let bodies = [trigonometric::sin, trigonometric::cos, exponential::exp, exponential::log];
        PROGRAMS.get(self, |slot, x| bodies[slot](x))
    }

    /// For the same four: a program that takes the [estimate](estimate::estimate) where that decides
    /// the rounding, and otherwise branches to the expansion.
    #[doc(hidden)]
    pub fn fast_path(self) -> Option<&'static Program> {
        static PROGRAMS: Programs = Programs::new();
        PROGRAMS.get(self, |_, x| {
            let estimate = estimate::estimate(self, x);
            estimate.decided.or_expansion(estimate.value, self, x)
        })
    }
}
