//! 128-bit integers, and the quotients and roots of 64-bit significands.

use super::float::Unpacked;
use crate::trace::{Wide, Word};

/// An unsigned 128-bit value.
#[derive(Clone, Copy)]
pub struct Long {
    pub low: Wide,
    pub high: Wide,
}

impl Long {
    pub fn product(a: Wide, b: Wide) -> Self {
        let lowest = Wide::product(a.low, b.low);
        let first = Wide::product(a.high, b.low) + lowest.high;
        let second = Wide::product(a.low, b.high) + first.low;
        let high = Wide::product(a.high, b.high) + first.high + second.high;
        Self { low: Wide::new(lowest.low, second.low), high }
    }

    pub fn select(condition: Word, a: Self, b: Self) -> Self {
        let low = Wide::select(condition, a.low, b.low);
        Self { low, high: Wide::select(condition, a.high, b.high) }
    }

    pub fn plus(self, other: Self) -> Self {
        let low = self.low + other.low;
        Self { low, high: self.high + other.high + low.less(other.low) }
    }

    pub fn negate_if(self, negate: Word) -> Self {
        let low = Wide::from(0) - self.low;
        let high = (self.high ^ u64::MAX) + self.low.is_zero();
        Self::select(negate, Self { low, high }, self)
    }

    /// Shifts right by any count, and sets bit 0 if a set bit was lost.
    pub fn shr_sticky(self, count: Word) -> Self {
        let count = count.min(127);
        let whole = Self { low: self.high | (self.low.is_zero() ^ 1), high: 0.into() };
        let Self { low, high } = Self::select(count & 64, whole, self);
        Self { low: shr_sticky(low, count & 63) | high << 1 << !count, high: high >> count }
    }

    /// The top 64 bits, from the highest set one, with bit 0 set if any lies below them. Also the
    /// number of leading zeros.
    pub fn normalised(self) -> (Wide, Word) {
        let is_short = self.high.is_zero();
        let Self { low, high } =
            Self::select(is_short, Self { low: 0.into(), high: self.low }, self);
        let zeros = high.leading_zeros();
        let top = high << zeros | low >> 1 >> !zeros | ((low << zeros).is_zero() ^ 1);
        (top, zeros + (is_short << 6))
    }
}

/// Shifts right by 0 to 63, and sets bit 0 if a set bit was lost.
pub fn shr_sticky(x: Wide, count: Word) -> Wide {
    let kept = x >> count;
    kept | ((kept << count).equals(x) ^ 1)
}

/// The next 32 bits of a quotient, and the remainder, where `remainder` is below `divisor`, whose top bit is set.
fn next_digit(remainder: Wide, digit: Word, divisor: Wide) -> (Word, Wide) {
    // An estimate from the divisor's top word is at most 2 too high.
    let (estimate, _) = remainder.divide_normalised(divisor.high);
    let mut quotient = remainder.high.less(divisor.high).select(estimate, u32::MAX);
    let dividend = Long { low: Wide::new(digit, remainder.low), high: remainder.high.into() };
    let mut rest = dividend.plus(Long::product(divisor, quotient.into()).negate_if(1.into()));
    for _ in 0..2 {
        let negative = rest.high.low.sar(31);
        quotient = quotient + negative;
        rest = rest.plus(Long { low: divisor & Wide::new(negative, negative), high: 0.into() });
    }
    (quotient, rest.low)
}

/// `x` modulo a divisor whose top bit is set, and which is above the high half of `x`.
pub(super) fn remainder(x: Long, divisor: Wide) -> Wide {
    let (_, rest) = next_digit(x.high, x.low.high, divisor);
    next_digit(rest, x.low.low, divisor).1
}

/// `a / b`, rounded down to 64 bits, and the remainder. `b` is not 0.
pub(super) fn divide(a: Unpacked, b: Unpacked) -> (Unpacked, Wide) {
    // The larger significand is halved, so that the quotient has its top bit at 63.
    let is_halved = a.significand.less(b.significand) ^ 1;
    let last_bit = (a.significand.low & is_halved) << 31;
    let (high, remainder) = next_digit(a.significand >> is_halved, last_bit, b.significand);
    let (low, remainder) = next_digit(remainder, 0.into(), b.significand);
    let exponent = a.exponent - b.exponent + is_halved - 1;
    (Unpacked { significand: Wide::new(low, high), exponent }, remainder)
}

/// The square root of `x` as `root * 2^(exponent - 62)`. The root is from 2^62 to 2^63, give or take 3, or is 0.
pub(super) fn half_root(x: Unpacked) -> (Wide, Word) {
    // The square is from 2^62 to 2^64.
    let square = x.significand >> (!x.exponent & 1);
    let halved = square >> 1;
    // A 24-bit root from the float unit, and then two of Newton's steps.
    let rough = Unpacked::normalise(square, 63).to_f32().sqrt();
    let half = Unpacked::from_f32(rough).fixed(u32::MAX).low.min(u32::MAX >> 1);
    let sum = half + halved.divide_normalised(half << 1).0;
    let better = sum.less(1 << 30).select(u32::MAX, sum.max(1 << 31));
    let (high, remainder) = halved.divide_normalised(better);
    let (low, _) = Wide::new(0, remainder).divide_normalised(better);
    let root = (Wide::new(0, better) >> 2) + (Wide::new(low, high) >> 1);
    (Wide::select(x.significand.high, root, 0), x.exponent.sar(1))
}
