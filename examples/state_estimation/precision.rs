//! The float types that the estimate can be made in.

use std::fmt::{Display, LowerExp};

/// `f32` or `f64`, on a device and on the host.
pub trait Precision:
    isobit::Float + num_traits::Float + num_traits::NumAssign + Into<f64> + Display + LowerExp
{
    /// Rounding acts as noise of about this size.
    const LEAST_NOISE: f64;
    /// A step below this ends the search.
    const LAST_STEP: f64;
    /// The digits after the point that a voltage is written with.
    const DIGITS: usize;
}

impl Precision for f32 {
    const LEAST_NOISE: f64 = 1e-4;
    const LAST_STEP: f64 = 1e-6;
    const DIGITS: usize = 9;
}

impl Precision for f64 {
    const LEAST_NOISE: f64 = 1e-11;
    const LAST_STEP: f64 = 1e-12;
    const DIGITS: usize = 17;
}
