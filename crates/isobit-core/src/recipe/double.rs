//! `f64` arithmetic in integer steps, for devices that have none or cannot be trusted with it.

use super::convert::{INFINITY_F64, unpack};
use super::float::{SIGN, Unpacked, magnitude};
use super::long::{Long, divide, half_root, remainder, shr_sticky};
use crate::ir::Rounding;
use crate::trace::{Wide, Word};
use crate::{DType, NAN_F64};

/// The bits of the `f64` nearest to `significand * 2^(exponent - 63)`, whose top bit is set.
fn pack(significand: Wide, exponent: Word) -> Wide {
    let biased = exponent + 1023;
    let is_subnormal = biased.less_signed(1);
    let shift = is_subnormal.select(Word::from(1) - biased, 0);
    let aligned = Wide::select(shift.less(64), shr_sticky(significand, shift), 0);
    let kept = aligned >> 11;
    let up = ((aligned.low & 0x7FF) + (kept.low & 1)).greater(0x400);
    let bits = Wide::new(0, is_subnormal.select(0, (biased - 1).min(2046) << 20)) + kept + up;
    Wide::select(bits.less(INFINITY_F64), bits, INFINITY_F64)
}

fn size_of(x: Wide) -> Wide {
    Wide::new(x.low, magnitude(x.high))
}

fn is_infinite(x: Wide) -> Word {
    size_of(x).equals(INFINITY_F64)
}

/// The `f64` nearest to `size`, whose last bit stands for any that were lost. It is 0 if that is.
pub(super) fn nearest(size: Unpacked) -> Wide {
    Wide::select(size.significand.high, pack(size.significand, size.exponent), 0)
}

/// A float with the size `size` and the sign of the top bit of `sign`, or a NaN.
fn signed(size: Wide, sign: Word, is_nan: Word) -> Wide {
    Wide::select(is_nan, NAN_F64, size | Wide::new(0, sign & SIGN))
}

/// `a * b + c`, rounded once.
pub(super) fn fma(a: Wide, b: Wide, c: Wide) -> Wide {
    /// A zero gets an exponent below all others, so that it is the one to be shifted.
    const ZERO_EXPONENT: u32 = -5000i32 as u32;
    let [(x, x_negative, x_nan), (y, y_negative, y_nan), (z, z_negative, z_nan)] =
        [a, b, c].map(|value| unpack(value, DType::F64));
    let [x_exponent, y_exponent, z_exponent] =
        [x, y, z].map(|value| value.significand.high.select(value.exponent, ZERO_EXPONENT));
    let negative = x_negative ^ y_negative;

    // Both terms get their top bit near bit 125, and the one with the lower scale moves right.
    let product = Long::product(x.significand >> 1, y.significand >> 1);
    let term = Long { low: 0.into(), high: z.significand >> 2 };
    let (product_scale, term_scale) = (x_exponent + y_exponent - 124, z_exponent - 125);
    let term_leads = product_scale.less_signed(term_scale);
    let distance = (product_scale - term_scale).negate_if(term_leads);
    let moved = Long::select(term_leads, product, term).shr_sticky(distance);
    let sum = Long::select(term_leads, term, product).plus(moved.negate_if(negative ^ z_negative));

    let flipped = sum.high.high >> 31;
    let (significand, zeros) = sum.negate_if(flipped).normalised();
    let exponent = term_leads.select(term_scale, product_scale) + 127 - zeros;
    let sign = term_leads.select(z_negative, negative) ^ flipped;
    let finite = Wide::select(
        significand.high,
        pack(significand, exponent) | Wide::new(0, sign << 31),
        Wide::new(0, (negative & z_negative) << 31),
    );

    let overflows = is_infinite(a) | is_infinite(b);
    let has_zero = x.significand.high.is_zero() | y.significand.high.is_zero();
    let cancels = is_infinite(c) & (negative ^ z_negative);
    let is_nan = x_nan | y_nan | z_nan | overflows & (has_zero | cancels);
    let infinity = Wide::new(0, negative << 31) | INFINITY_F64;
    let number = Wide::select(overflows, infinity, Wide::select(is_infinite(c), c, finite));
    Wide::select(is_nan, NAN_F64, number)
}

pub(super) fn add(a: Wide, b: Wide) -> Wide {
    let b_leads = size_of(a).less(size_of(b));
    let (large, small) = (Wide::select(b_leads, b, a), Wide::select(b_leads, a, b));
    // Each significand gets ten more bits below it.
    let parts = |x: Wide| {
        let biased = (magnitude(x.high) >> 20).max(1);
        (Wide::new(x.low, magnitude(x.high) - ((biased - 1) << 20)) << 10, biased)
    };
    let ((kept, exponent), (moved, lower)) = (parts(large), parts(small));
    let moved = shr_sticky(moved, (exponent - lower).min(63));
    let sum = kept + moved.negate_if((a.high ^ b.high) >> 31);
    let finite = nearest(Unpacked::normalise(sum, exponent - 1022));

    let is_special = exponent.equals(2047);
    let cancels = (a ^ b).equals(1 << 63);
    let is_nan = is_special & (is_infinite(large) ^ 1 | cancels);
    let sign = cancels.select(0, large.high);
    signed(Wide::select(is_special, INFINITY_F64, finite), sign, is_nan)
}

pub(super) fn mul(a: Wide, b: Wide) -> Wide {
    let [(x, _, x_nan), (y, _, y_nan)] = [a, b].map(|value| unpack(value, DType::F64));
    let Long { low, high } = Long::product(x.significand, y.significand);
    let is_full = high.high >> 31;
    let significand = Wide::select(is_full, high, high << 1) | (low.is_zero() ^ 1);
    let finite = nearest(Unpacked { significand, exponent: x.exponent + y.exponent + is_full });
    let overflows = is_infinite(a) | is_infinite(b);
    let is_nan = x_nan | y_nan | overflows & high.high.is_zero();
    signed(Wide::select(overflows, INFINITY_F64, finite), a.high ^ b.high, is_nan)
}

pub(super) fn div(a: Wide, b: Wide) -> Wide {
    let [(x, _, x_nan), (y, _, y_nan)] = [a, b].map(|value| unpack(value, DType::F64));
    let (quotient, remainder) = divide(x, y);
    let significand = quotient.significand | (remainder.is_zero() ^ 1);
    let finite = nearest(Unpacked { significand, ..quotient });
    let overflows = is_infinite(a) | size_of(b).is_zero();
    let vanishes = is_infinite(b) | size_of(a).is_zero();
    let size = Wide::select(overflows, INFINITY_F64, Wide::select(vanishes, 0, finite));
    signed(size, a.high ^ b.high, x_nan | y_nan | overflows & vanishes)
}

pub(super) fn sqrt(a: Wide) -> Wide {
    let (x, negative, is_nan) = unpack(a, DType::F64);
    let (root, exponent) = half_root(x);
    // The root rounds to `floor` or to one more. A root is never a tie, so the square of the point between them tells.
    // Both squares have 108 bits, and differ only in the last 64.
    let floor = root >> 10;
    let between = floor << 1 | 1;
    let square = x.significand << ((x.exponent & 1) + 43);
    let is_above = (between * between - square).high >> 31;
    let finite = Wide::new(0, (exponent + 1022) << 20) + floor + is_above;
    let is_its_own = size_of(a).is_zero() | a.equals(INFINITY_F64);
    Wide::select(is_its_own, a, Wide::select(is_nan | negative, NAN_F64, finite))
}

/// C's `fmod`, which is exact.
pub(super) fn fmod(a: Wide, b: Wide) -> Wide {
    /// The distance between the exponents is below 2^12. Its top bits start the power, and each of the others takes
    /// a squaring.
    const SQUARINGS: u32 = 6;
    let [(x, _, x_nan), (y, _, y_nan)] = [a, b].map(|value| unpack(value, DType::F64));
    let distance = x.exponent - y.exponent;

    // Residues are kept times 2^11, as the significands are, so that the divisor has its top bit set.
    let modulo = |left: Wide, right: Wide| remainder(Long::product(left, right), y.significand);
    let mut power = Wide::from(1 << 11) << (distance >> SQUARINGS).min(50);
    for place in (0..SQUARINGS).rev() {
        power = modulo(power, power >> (Word::from(11) - (distance >> place & 1)));
    }
    let rest = nearest(Unpacked::normalise(modulo(power, x.significand >> 11), y.exponent));

    let size = Wide::select(size_of(a).less(size_of(b)), size_of(a), rest);
    signed(size, a.high, x_nan | y_nan | is_infinite(a) | size_of(b).is_zero())
}

/// Rounds to a whole number, and keeps the sign.
pub(super) fn round(x: Wide, rounding: Rounding) -> Wide {
    const ONE: u64 = 1f64.to_bits();
    let size = size_of(x);
    let away = match rounding {
        Rounding::Floor => x.high >> 31,
        Rounding::Ceil => !x.high >> 31,
        Rounding::Trunc | Rounding::TiesEven => 0.into(),
    };
    let places = Word::from(1075) - (size.high >> 20).min(1075);
    let fraction = (Wide::from(1) << places) - 1;
    let (bias, to_one) = if rounding == Rounding::TiesEven {
        let odd = (size | 1 << 52) >> places & 1;
        ((fraction + odd) >> 1, Wide::from(0.5f64.to_bits()).less(size))
    } else {
        (Wide::select(away, fraction, 0), away & (size.is_zero() ^ 1))
    };
    let large = (size + bias) & (fraction ^ u64::MAX);
    let whole = Wide::select(size.less(ONE), Wide::select(to_one, ONE, 0), large);
    signed(whole, x.high, Wide::from(INFINITY_F64).less(size))
}
