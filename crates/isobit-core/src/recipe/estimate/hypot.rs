//! The fast path of `hypot`, which needs only `f32`.
//!
//! With the larger argument scaled to [1, 2), the recipe rounds a value that is near the true root.
//! It drops the smaller argument's bits below 2^-30, which moves the root by under 2^-38. Next to a
//! rounding boundary its Newton step is half an ULP, and the step's 16-bit divisor costs under 2^-38.9.
//! The steps here are within 2^-39.5 of the true root. So the two values are less than 2^-37 apart,
//! and round alike unless a boundary is that near, as it is for one pair in 2^13.

use super::{Estimate, Lane, magnitude};
use crate::NAN_F32;
use crate::recipe::{INFINITY, ONE, SIGN};

const MARGIN: u32 = (127 - 37) << 23;
/// From 2^-100 up, a subnormal beside the larger argument cannot change the result.
const SMALLEST: u32 = (127 - 100) << 23;
/// Nor can an argument below 2^-20 of the larger one, so it is raised to that.
const NEGLIGIBLE: u32 = (127 - 20) << 23;

/// The rounded square of `x`, and the exact rest.
#[inline(always)]
fn square<L: Lane>(x: L) -> (L, L) {
    let rounded = x.float_mul(x);
    (rounded, x.float_fma(x, rounded.xor(SIGN)))
}

#[inline(always)]
pub fn hypot<L: Lane>(x: L, y: L) -> Estimate<L> {
    let (large, small) = (magnitude(x).max(magnitude(y)), magnitude(x).min(magnitude(y)));
    let exponent = large.and(INFINITY);
    let a = large.and(!INFINITY).or(ONE);
    let b = small.add(ONE).max(exponent.add(NEGLIGIBLE)).sub(exponent);

    // a^2 + b^2 = sum + rest.
    let (a_square, a_rest) = square(a);
    let (b_square, b_rest) = square(b);
    let sum = a_square.float_add(b_square);
    let sum_rest = a_square.float_add(sum.xor(SIGN)).float_add(b_square);
    let rest = a_rest.float_add(b_rest).float_add(sum_rest);

    // One Newton step, taken to each end of the margin.
    let root = sum.sqrt();
    let residual = root.xor(SIGN).float_fma(root, sum).float_add(rest);
    let slope = L::from(0.5f32.to_bits()).float_div(root);
    let low = root.float_add(residual.float_fma(slope, MARGIN | SIGN));
    let high = root.float_add(residual.float_fma(slope, MARGIN));

    let value = low.sub(ONE).add(exponent).min(INFINITY);
    Estimate { value, decided: low.equals(high).and(large.within(SMALLEST, INFINITY - 1)) }
        .except(large.equals(0), 0)
        .except(large.greater(INFINITY).and(small.less(INFINITY)), NAN_F32)
}
