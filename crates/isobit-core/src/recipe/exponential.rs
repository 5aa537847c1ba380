//! `exp` and `log` in 64-bit fixed point, and the functions made from them.
//!
//! Both carry about 59 bits before the last rounding. That is enough to round every `f32` input
//! correctly, which the exhaustive run of the parity suite shows.

use super::float::inverse_factorial;
use super::float::{INFINITY, ONE, SIGN, Unpacked, is_nan, magnitude, round};
use crate::NAN_F32;
use crate::ir::Rounding;
use crate::trace::{Wide, Word};

/// ln 2 in Q96.
const LN_2: u128 = 0xB172_17F7_D1CF_79AB_C9E3_B398;

/// `e^size`, or `e^-size` where `negative` is 1. A size past 127 counts as 127.
fn exponential(size: Unpacked, negative: Word) -> Unpacked {
    const LOG2_E_Q31: u32 = 0xB8AA_3B29;
    // 256 - 128 log2(e) in Q23, a little low, so that the remainder below is never negative.
    const OFFSET_Q23: u32 = 598_401_643 - 4;
    let small = size.exponent.less_signed(7) & size.fixed(56).less(127 << 56);
    let x = Wide::select(small, size.fixed(56), 127 << 56).negate_if(negative);

    // x = (k - 256) ln 2 + r. As r is below 1, its fraction bits are all that need computing.
    let k = ((x.high ^ SIGN).mul_high(LOG2_E_Q31) + OFFSET_Q23) >> 23;
    let multiple = Wide::from((LN_2 >> 32) as u64) * k + k.mul_high(LN_2 as u32);
    let r = (x << 8) - multiple + (LN_2 >> 24) as u64;

    let term = |sum: Wide, n| inverse_factorial(n, 62) + sum.mul_high(r);
    Unpacked::normalise((0..18).rev().fold(inverse_factorial(18, 62), term), k - 255)
}

/// The magnitude of the logarithm of a finite, non-zero `|x|`, and 1 if it is negative.
fn logarithm(x: Word) -> (Unpacked, Word) {
    const SQRT_2_Q31: u32 = 0xB504_F334;
    // |x| = m 2^e with m between 1/sqrt(2) and sqrt(2), in Q30.
    let x = Unpacked::from_f32(x);
    let halve = x.significand.high.greater(SQRT_2_Q31);
    let (m, e) = (x.significand.high >> (halve + 1), x.exponent + halve);

    // log m = 2 s (1 + s^2/3 + s^4/5 + ..) with s = (m - 1) / (m + 1).
    let below_one = m.less(1 << 30);
    let (numerator, denominator) = ((m - (1 << 30)).negate_if(below_one), m + (1 << 30));
    let (up, down) = (numerator.leading_zeros(), denominator.leading_zeros());
    let dividend = Wide::new(0, numerator << up >> 1);
    let (high, remainder) = dividend.divide_normalised(denominator << down);
    let (low, _) = Wide::new(0, remainder).divide_normalised(denominator << down);
    let s = Unpacked::normalise(Wide::new(low, high), down - up);
    let square = s.fixed(64).mul_high(s.fixed(64));
    let coefficient = |n: u64| Wide::from((1 << 63) / (2 * n + 1));
    let series =
        (0..12).rev().fold(coefficient(12), |sum, n| coefficient(n) + sum.mul_high(square));
    let log_m = s.times(Unpacked { significand: series, exponent: 1.into() });

    // |e| ln 2 and log m are added at the scale that fills 64 bits.
    let e_negative = e >> 31;
    let e_size = e.negate_if(e_negative);
    let point = e_size.leading_zeros() + 32;
    let whole = Wide::new(0, e_size << point).mul_high((LN_2 >> 32) as u64);
    let sum = whole + log_m.fixed(point).negate_if(e_negative ^ below_one);
    let (value, exponent) = (Wide::select(e, sum, log_m.significand), Word::from(63) - point);
    (
        Unpacked::normalise(value, e.select(exponent, log_m.exponent)),
        e.select(e_negative, below_one),
    )
}

pub(super) fn exp(x: Word) -> Word {
    is_nan(x).select(NAN_F32, exponential(Unpacked::from_f32(x), x >> 31).to_f32())
}

pub(super) fn log(x: Word) -> Word {
    let (size, negative) = logarithm(x);
    let positive = x.equals(INFINITY).select(INFINITY, size.to_f32() | negative << 31);
    magnitude(x).select(x.greater(INFINITY).select(NAN_F32, positive), INFINITY | SIGN)
}

/// `|x|` to a non-zero power with this size and sign, for any `x` but a NaN.
fn power(x: Word, size: Unpacked, negative: Word) -> Word {
    let (log, below_one) = logarithm(x);
    let ordinary = exponential(log.times(size), below_one ^ negative).to_f32();
    let x = magnitude(x);
    let extreme = (x.is_zero() ^ negative).select(0, INFINITY);
    (x.is_zero() | x.equals(INFINITY)).select(extreme, x.equals(ONE).select(ONE, ordinary))
}

/// `x` to the power `y`, with the special values of C99.
pub(super) fn pow(x: Word, y: Word) -> Word {
    let size = Unpacked::from_f32(y);
    let whole = round(y, Rounding::Trunc).equals(y);
    let odd = whole & size.fixed(0).low & 1;
    let result = power(x, size, y >> 31) | x & odd << 31;
    let finite_negative = (x - (SIGN + 1)).less(INFINITY - 1);
    let invalid = is_nan(x) | is_nan(y) | finite_negative & (whole ^ 1);
    (x.equals(ONE) | magnitude(y).is_zero()).select(ONE, invalid.select(NAN_F32, result))
}

/// `x` to the power of the signed integer `n`.
pub(super) fn powi(x: Word, n: Word) -> Word {
    let size = Unpacked::normalise(n.negate_if(n >> 31).into(), 63);
    n.select(is_nan(x).select(NAN_F32, power(x, size, n >> 31) | x & n << 31), ONE)
}

/// The hyperbolic tangent, as `(1 - e) / (1 + e)` with `e = exp(-2 |x|)`.
pub(super) fn tanh(x: Word) -> Word {
    let size = Unpacked::from_f32(x);
    let e = exponential(Unpacked { exponent: size.exponent + 1, ..size }, 1.into()).fixed(62);
    let one = Wide::from(1 << 62);
    let ratio = Unpacked::normalise(one - e, 1).over(Unpacked::normalise(one + e, 1));
    let tiny = size.exponent.less_signed(-13i32 as u32);
    is_nan(x).select(NAN_F32, tiny.select(x, ratio.to_f32() | x & SIGN))
}
