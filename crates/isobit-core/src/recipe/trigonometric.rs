//! `sin`, `cos` and `atan2` in fixed point.
//!
//! The first two carry about 60 bits before the last rounding. That is enough to round every
//! `f32` input correctly, which the exhaustive run of the parity suite shows.

use super::float::inverse_factorial;
use super::float::{INFINITY, ONE, SIGN, Unpacked, is_nan, magnitude};
use crate::NAN_F32;
use crate::trace::{Wide, Word};

/// pi/4 in Q64.
const QUARTER_PI: u64 = 0xC90F_DAA2_2168_C235;
/// 2/pi, from 64 bits before the point to 256 after it.
const TWO_OVER_PI: [u32; 10] = [
    0,
    0,
    0xA2F9_836E,
    0x4E44_1529,
    0xFC27_57D1,
    0xF534_DDC0,
    0xDB62_9599,
    0x3C43_9041,
    0xFE51_63AB,
    0xDEBB_C561,
];
/// Below 2^-13, `sin x` and `tanh x` round to `x`, and `cos x` to 1.
pub(super) const TINY: u32 = (127 - 13) << 23;
pub(super) const TAN_EIGHTH_PI_Q31: u32 = 0x3504_F334;
/// How many terms of the series of `atan(u) / u` are summed.
pub(super) const ATAN_TERMS: u32 = 12;

/// The size of that series' coefficient of `u^(2 n)`, in Q31.
#[inline(always)]
pub(super) fn atan_coefficient(n: u32) -> u32 {
    (1 << 31) / (2 * n + 1)
}

/// Writes `|x|` as `quadrant * pi/2 + r` with `|r| <= pi/4`. Gives the quadrant modulo 4, `|r|`,
/// and 1 if `r` is negative.
pub(super) fn reduce(x: Word) -> (Word, Unpacked, Word) {
    // Bits of 2/pi that would only add multiples of 4 are skipped; the next 128 are used.
    let skipped = (magnitude(x) >> 23) - 88;
    let word = |i: usize| {
        let choose =
            |word, n: usize| (skipped >> 5).equals(n as u32).select(TWO_OVER_PI[i + n], word);
        (1..6).fold(Word::from(TWO_OVER_PI[i]), choose)
    };
    let window = |i: usize| (Wide::new(word(i + 1), word(i)) << (skipped & 31)).high;
    let significand = x & 0x7F_FFFF | 1 << 23;
    let low = Wide::product(significand, window(2)) + significand.mul_high(window(3));
    let high = Wide::product(significand, window(1)) + Wide::new(low.high, significand * window(0));

    // The product is in Q94. Its fraction, read as signed, is the distance to the nearest quadrant.
    let negative = high.high >> 29 & 1;
    let flip = -negative;
    let fraction = (high << 2 | low.low >> 30) ^ Wide::new(flip, flip);
    let shift = fraction.high.leading_zeros();
    let tail = (Wide::from((low.low << 2) ^ flip) << shift).high;
    let turns = Unpacked { significand: fraction << shift | tail, exponent: !shift };
    let half_pi = Unpacked { significand: QUARTER_PI.into(), exponent: 0.into() };
    ((high.high >> 30) + negative, turns.times(half_pi), negative)
}

/// `sin(|x| + turn * pi/2)`, for a finite `x` that is not tiny.
fn shifted_sine(x: Word, turn: u32) -> Word {
    let (quadrant, r, r_negative) = reduce(x);
    let quadrant = quadrant + turn;
    let cosine = quadrant & 1;

    // The series of cos r and of (sin r) / r differ only in their coefficients.
    let square = r.fixed(64).mul_high(r.fixed(64));
    let coefficient = |n: u32| {
        Wide::select(cosine, inverse_factorial(2 * n, 63), inverse_factorial(2 * n + 1, 63))
    };
    let series = (0..9).rev().fold(coefficient(9), |sum, n| coefficient(n) - sum.mul_high(square));
    let value = Wide::select(cosine, series, r.significand.mul_high(series));
    let size = Unpacked::normalise(value, cosine.select(0, r.exponent + 1));
    size.to_f32() | (quadrant >> 1 ^ cosine.select(0, r_negative)) << 31
}

pub(super) fn sin(x: Word) -> Word {
    let finite = magnitude(x).less(TINY).select(x, shifted_sine(x, 0) ^ x & SIGN);
    magnitude(x).less(INFINITY).select(finite, NAN_F32)
}

pub(super) fn cos(x: Word) -> Word {
    let finite = magnitude(x).less(TINY).select(ONE, shifted_sine(x, 1));
    magnitude(x).less(INFINITY).select(finite, NAN_F32)
}

/// The angle of the point `(x, y)`, with the special values of C99.
pub(super) fn atan2(y: Word, x: Word) -> Word {
    let steep = magnitude(y).greater(magnitude(x));
    let (large, small) = (magnitude(x).max(magnitude(y)), magnitude(x).min(magnitude(y)));
    let flat = small.is_zero() | large.equals(INFINITY) & small.less(INFINITY);
    let ratio = Unpacked::from_f32(small).over(Unpacked::from_f32(large));

    // Past tan(pi/8), atan t = pi/4 - atan((1 - t) / (1 + t)).
    let t = flat.select(0, ratio.fixed(31).low);
    let folded = t.greater(TAN_EIGHTH_PI_Q31);
    let one = Wide::from(1 << 31);
    let mirror = Unpacked::normalise(one - t, 0).over(Unpacked::normalise(one + t, 0));
    let u = Unpacked {
        significand: Wide::select(
            flat,
            0,
            Wide::select(folded, mirror.significand, ratio.significand),
        ),
        exponent: folded.select(mirror.exponent, ratio.exponent),
    };
    let square = u.fixed(32).low.mul_high(u.fixed(32).low);
    let term = |sum: Word, n| Word::from(atan_coefficient(n)) - sum.mul_high(square);
    let series = (0..ATAN_TERMS).rev().fold(0.into(), term);
    let angle = Unpacked::normalise(Wide::product(u.significand.high, series), u.exponent + 1);

    // Each reflection is taken in Q62. With none, the angle keeps its own scale.
    let reflect =
        |angle: Wide, yes: Word, about: u64| Wide::select(yes, Wide::from(about) - angle, angle);
    let octant = reflect(angle.fixed(62), folded, QUARTER_PI >> 2);
    let turned = reflect(reflect(octant, steep, QUARTER_PI >> 1), x >> 31, QUARTER_PI);
    let reflected = folded | steep | x >> 31;
    let value = Wide::select(reflected, turned, angle.significand);
    let size = Unpacked::normalise(value, reflected.select(1, angle.exponent)).to_f32();
    is_nan(large).select(NAN_F32, size | y & SIGN)
}
