//! Functions of floats written in integer or IEEE steps, so that they give the same bits on any device, and
//! the fast paths that stand before them. Internal to isobit.
//!
//! "Qn" is a fixed-point number with `n` bits after the point.

mod convert;
mod double;
pub mod estimate;
mod exponential;
mod float;
mod function;
pub mod lanes;
pub mod limbs;
mod long;
mod multiword;
mod order;
pub mod philox;
pub mod real;
mod roots;
mod trigonometric;
mod typed;

pub use convert::split_sign;
pub use float::{INFINITY, ONE, SIGN, is_nan, magnitude};
pub use function::{atan2, hypot, pow, powi, tanh};
pub use roots::root_of_unity;
pub(crate) use typed::as_program;
pub use typed::{in_words, soft_f64};

use crate::Op;

/// The operations that have an [expansion](Op::expansion).
pub const ELEMENTARY: [Op; 4] = [Op::Sin, Op::Cos, Op::Exp, Op::Log];
