//! `f64` arithmetic in integer steps, for devices that have none or cannot be trusted with it.

use super::convert::{INFINITY_F64, unpack};
use super::float::{SIGN, magnitude};
use crate::trace::{Wide, Word};
use crate::{DType, NAN_F64};

/// An unsigned 128-bit value.
#[derive(Clone, Copy)]
struct Long {
    low: Wide,
    high: Wide,
}

impl Long {
    fn product(a: Wide, b: Wide) -> Self {
        let lowest = Wide::product(a.low, b.low);
        let first = Wide::product(a.high, b.low) + lowest.high;
        let second = Wide::product(a.low, b.high) + first.low;
        let high = Wide::product(a.high, b.high) + first.high + second.high;
        Self { low: Wide::new(lowest.low, second.low), high }
    }

    fn select(condition: Word, a: Self, b: Self) -> Self {
        let low = Wide::select(condition, a.low, b.low);
        Self { low, high: Wide::select(condition, a.high, b.high) }
    }

    fn plus(self, other: Self) -> Self {
        let low = self.low + other.low;
        Self { low, high: self.high + other.high + low.less(other.low) }
    }

    fn negate_if(self, negate: Word) -> Self {
        let low = Wide::from(0) - self.low;
        let high = (self.high ^ u64::MAX) + self.low.is_zero();
        Self::select(negate, Self { low, high }, self)
    }

    /// Shifts right by any count, and sets bit 0 if a set bit was lost.
    fn shr_sticky(self, count: Word) -> Self {
        let count = count.min(127);
        let whole = Self { low: self.high | (self.low.is_zero() ^ 1), high: 0.into() };
        let Self { low, high } = Self::select(count & 64, whole, self);
        Self { low: shr_sticky(low, count & 63) | high << 1 << !count, high: high >> count }
    }

    /// The top 64 bits, from the highest set one, with bit 0 set if any lies below them. Also the
    /// number of leading zeros.
    fn normalised(self) -> (Wide, Word) {
        let is_short = self.high.is_zero();
        let Self { low, high } =
            Self::select(is_short, Self { low: 0.into(), high: self.low }, self);
        let zeros = high.leading_zeros();
        let top = high << zeros | low >> 1 >> !zeros | ((low << zeros).is_zero() ^ 1);
        (top, zeros + (is_short << 6))
    }
}

/// Shifts right by 0 to 63, and sets bit 0 if a set bit was lost.
fn shr_sticky(x: Wide, count: Word) -> Wide {
    let kept = x >> count;
    kept | ((kept << count).equals(x) ^ 1)
}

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

    let is_infinite =
        |value: Wide| Wide::new(value.low, magnitude(value.high)).equals(INFINITY_F64);
    let overflows = is_infinite(a) | is_infinite(b);
    let has_zero = x.significand.high.is_zero() | y.significand.high.is_zero();
    let cancels = is_infinite(c) & (negative ^ z_negative);
    let is_nan = x_nan | y_nan | z_nan | overflows & (has_zero | cancels);
    let infinity = Wide::new(0, negative << 31) | INFINITY_F64;
    let number = Wide::select(overflows, infinity, Wide::select(is_infinite(c), c, finite));
    Wide::select(is_nan, NAN_F64, number)
}

pub(super) fn add(a: Wide, b: Wide) -> Wide {
    fma(a, 1f64.to_bits().into(), b)
}

pub(super) fn mul(a: Wide, b: Wide) -> Wide {
    fma(a, b, Wide::new(0, SIGN))
}
