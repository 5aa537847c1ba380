//! The fast paths of `tanh` and `atan2`.
//!
//! Their recipes cut quotients to 31 bits, which changes about one result in 500. A margin around the
//! true value would leave several in 100 undecided, so these paths make the same cuts.

use std::f64::consts::{FRAC_PI_4, LN_2};

use super::{Estimate, Lane, magnitude, nearest_integer, polynomial, reciprocal};
use crate::recipe::trigonometric::{ATAN_TERMS, TAN_EIGHTH_PI_Q31, TINY, atan_coefficient};
use crate::recipe::{INFINITY, ONE, SIGN};
use crate::{DType, NAN_F32};

const TWO_TO_31: f64 = (1u64 << 31) as f64;

/// `2^31 / d` with one rounding, for a word whose top bit is set.
#[inline(always)]
fn inverse_q31<L: Lane>(d: L) -> L::Double {
    // Bit 31 lands in the exponent, so these are the bits of an `f32` from 1 to 2.
    let truncated = d.shr(8).add(ONE - (1 << 23));
    let rough = L::from(ONE).float_div(truncated).widen(DType::F32);
    reciprocal::<L>(L::mul(d.widen(DType::U32), L::double(-1.0 / TWO_TO_31)), rough)
}

/// `(1 - e) / (1 + e)` with `e = exp(-2 |x|)`, where the recipe cuts `1 + e` to Q31, and the quotient
/// to 31 places below the top bit of `1 - e`.
///
/// The recipe's `e` is within 2^-59, and `1 - e` is above 2^-13. Here `1 - e` is within 2^-51 of its
/// size. So both values that are cut differ from the recipe's by under 2^-15 of their last place, which
/// is the margin of [`Lane::floor`]. One argument in 2^13 lies inside one of the margins.
#[inline(always)]
pub fn tanh<L: Lane>(x: L) -> Estimate<L> {
    /// The result is 1 from a little above 9.
    const SATURATED: u32 = 9.5f32.to_bits();
    let size = magnitude(x).min(SATURATED);

    // |x| = halvings * ln(2) / 2 + r, so e = 2^-halvings * (1 - drop) with drop = 1 - exp(-2 r).
    let halvings = nearest_integer(size, 2.0 * std::f32::consts::LOG2_E);
    let r = L::fma(halvings.widen(DType::U32), L::double(-LN_2 / 2.0), size.widen(DType::F32));
    let coefficients = [
        5.1415479721894595e-05,
        -0.00028289400606534116,
        0.001410931476769569,
        -0.0063491851063501616,
        0.025396825439765017,
        -0.08888888916805475,
        0.26666666666643635,
        -0.6666666666651694,
        1.3333333333333337,
        -2.000000000000002,
        2.0,
    ];
    let drop = L::mul(r, polynomial::<L, _>(r, coefficients));
    let scale = L::from(1 << 31).shr(halvings);
    let complement = L::from(1 << 31).sub(scale);
    let numerator = L::fma(scale.widen(DType::U32), drop, complement.widen(DType::U32));

    // The numerator is 1 - e in Q31. It is not whole, so the floor of 1 + e is its complement.
    let (whole, is_whole_safe) = L::floor(numerator);
    let shift = whole.leading_zeros();
    let normalised = L::mul(numerator, L::from(1).shl(shift).widen(DType::U32));
    let (digit, is_digit_safe) = L::floor(L::mul(normalised, inverse_q31(whole.xor(u32::MAX))));

    let value = digit.to_float().sub(shift.add(31).shl(23));
    Estimate { value, decided: is_whole_safe.and(is_digit_safe) }
        .times_sign(x)
        .except(size.less(TINY), x)
        .except(magnitude(x).greater(INFINITY), NAN_F32)
}

/// Exactly the floor of `n * 2^31 / d`, where the top bit of `d` is set.
#[inline(always)]
fn divide<L: Lane>(n: L, d: L) -> L {
    // The estimate is within 2^-20. Next to a whole number, the remainder is small and its sign decides.
    let (quotient, is_safe) = L::floor(L::mul(n.widen(DType::U32), inverse_q31(d)));
    let remainder = n.shl(31).sub(quotient.mul_low(d));
    is_safe.select(quotient, quotient.add(remainder.sar(31)))
}

/// The significand of a normal `f32`, with its top bit as bit 31.
#[inline(always)]
fn significand<L: Lane>(x: L) -> L {
    x.shl(8).or(SIGN)
}

/// The recipe's two quotients and its series are found exactly. Only its last product and its
/// reflections are in `f64`, within 2^-51 of the recipe's value, so one pair in 2^18 is undecided.
#[inline(always)]
pub fn atan2<L: Lane>(y: L, x: L) -> Estimate<L> {
    /// With more between the exponents, the angle could be subnormal.
    const WIDEST_GAP: u32 = 124;
    let steep = magnitude(y).greater(magnitude(x));
    let (large, small) = (magnitude(x).max(magnitude(y)), magnitude(x).min(magnitude(y)));
    let flat = small.equals(0);

    // small / large = ratio * 2^(-31 - gap).
    let gap = large.shr(23).sub(small.shr(23));
    let ratio = divide(flat.select(0, significand(small)), significand(large));
    let t = ratio.shr(gap.min(31));

    // The mirror image is (1 - t) / (1 + t). Where t is 1, any divisor will do.
    let folded = t.greater(TAN_EIGHTH_PI_Q31);
    let difference = L::from(1 << 31).sub(t);
    let zeros = difference.leading_zeros();
    let mirror = divide(difference.shl(zeros), t.or(1 << 31));

    // u = digit * 2^(-31 - shift). Below 2^-16 its square in Q32 is 0, whatever the further shift.
    let digit = folded.select(mirror, ratio);
    let shift = folded.select(zeros, gap.min(WIDEST_GAP));
    let u = digit.shr(shift.sub(1).min(31));
    let square = u.mul_high(u);
    let mut series = L::from(atan_coefficient(ATAN_TERMS - 1));
    for n in (0..ATAN_TERMS - 1).rev() {
        series = L::from(atan_coefficient(n)).sub(series.mul_high(square));
    }

    // Each reflection is about a multiple of pi/4, and changes the sign of the angle.
    let behind = x.shr(31);
    let in_quadrant = steep.select(L::from(2).sub(folded), folded);
    let eighths = behind.select(L::from(4).sub(in_quadrant), in_quadrant);
    let scale = L::from(ONE).sub(shift.shl(23)).or(folded.xor(steep).xor(behind).shl(31));
    let scaled = L::mul(digit.widen(DType::U32), scale.widen(DType::F32));
    let factor = L::mul(series.widen(DType::U32), L::double(1.0 / TWO_TO_31 / TWO_TO_31));
    let offset = L::mul(eighths.widen(DType::U32), L::double(FRAC_PI_4));
    let (value, decided) = L::narrow(L::fma(scaled, factor, offset));

    // A tiny angle is `u` itself, which has so few bits that it is often a tie.
    let is_tiny = square.or(eighths).equals(0);
    let tiny = flat.select(0, digit.to_float().sub(shift.add(31).shl(23)));
    let is_ordinary = small.greater(f32::MIN_POSITIVE.to_bits() - 1).and(gap.less(WIDEST_GAP));
    Estimate { value, decided }
        .except(is_tiny, tiny)
        .provided(is_ordinary.and(large.less(INFINITY)).or(flat))
        .times_sign(y)
        .except(large.greater(INFINITY), NAN_F32)
}
