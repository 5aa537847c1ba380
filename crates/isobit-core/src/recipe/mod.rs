//! Functions of floats written in integer steps, so that they give the same bits on any device.
//! Internal to isobit.
//!
//! "Qn" is a fixed-point number with `n` bits after the point.

mod convert;
mod exponential;
mod float;
mod trigonometric;

use std::sync::{Arc, OnceLock};

pub use convert::{f32_to_f64, f64_to_f32, float_to_integer, integer_to_float};
pub use exponential::{pow, powi, tanh};
pub use float::{INFINITY, ONE, Rounding, SIGN, hypot, is_nan, magnitude, round};
pub use trigonometric::atan2;

use crate::trace::{Wide, Word, function};
use crate::{Op, Program};

pub(crate) fn expansion(op: Op) -> Option<&'static Program> {
    static PROGRAMS: [OnceLock<Option<Arc<Program>>>; 4] = [const { OnceLock::new() }; 4];
    let (slot, body): (usize, fn(Word) -> Word) = match op {
        Op::Sin => (0, trigonometric::sin),
        Op::Cos => (1, trigonometric::cos),
        Op::Exp => (2, exponential::exp),
        Op::Log => (3, exponential::log),
        _ => return None,
    };
    PROGRAMS[slot].get_or_init(|| function(|x| body(x.low).into()).ok()).as_deref()
}

/// `2^point / n!`, rounded down.
fn inverse_factorial(n: u32, point: u32) -> Wide {
    (((1u128 << point) / (1..=u128::from(n)).product::<u128>()) as u64).into()
}
