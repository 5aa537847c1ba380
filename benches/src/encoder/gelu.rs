//! The activation function.

use std::f32::consts::FRAC_1_SQRT_2;

use isobit::Expr;

/// From here on, `erf` rounds to 1. Stopping here also keeps `exp` far from its slow, subnormal results.
const SATURATION: f32 = 4.0;

/// A polynomial for `log(erfc(x)) / x` from 0 to [`SATURATION`], with the highest power first. It is a
/// minimax fit, weighted by the error that it causes in `erf`.
const COEFFICIENTS: [f32; 8] = [
    -3.0763647e-5,
    3.0398282e-4,
    -1.0189656e-3,
    -5.556394e-4,
    1.9597705e-2,
    -1.0292478e-1,
    -6.3659686e-1,
    -1.1283803,
];

/// The error function of a `size` that is not negative, with an absolute error of about 1e-7.
fn erf(size: Expr<f32>) -> Expr<f32> {
    let size = size.greater(SATURATION).select(SATURATION, size);
    let highest = Expr::from(COEFFICIENTS[0]);
    let polynomial = COEFFICIENTS[1..].iter().fold(highest, |sum, &term| sum.fma(size, term));
    1.0 - (polynomial * size).exp()
}

/// `x / 2 * (1 + erf(x / sqrt(2)))`. Since `erf` is odd, `x * erf(x)` depends only on the size of `x`.
pub fn gelu(x: Expr<f32>) -> Expr<f32> {
    let half = x * 0.5;
    half.abs().fma(erf(x.abs() * FRAC_1_SQRT_2), half)
}
