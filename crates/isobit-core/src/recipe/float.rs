//! Taking an `f32` apart, putting one together, and the functions that need no more than that.

use crate::NAN_F32;
use crate::ir::Rounding;
use crate::trace::{Wide, Word};

/// The sign bit of an `f32`.
pub const SIGN: u32 = 1 << 31;
/// The bits of +infinity.
pub const INFINITY: u32 = 0x7F80_0000;
/// The bits of 1.
pub const ONE: u32 = 0x3F80_0000;

/// The absolute value.
pub fn magnitude(x: Word) -> Word {
    x & !SIGN
}

/// 1 for a NaN.
pub fn is_nan(x: Word) -> Word {
    magnitude(x).greater(INFINITY)
}

/// The positive number `significand * 2^(exponent - 63)`. The significand's top bit is set, unless
/// it is 0; the exponent is signed.
#[derive(Clone, Copy)]
pub(super) struct Unpacked {
    pub significand: Wide,
    pub exponent: Word,
}

impl Unpacked {
    /// The magnitude of a finite `f32`.
    pub fn from_f32(x: Word) -> Self {
        let biased = (magnitude(x) >> 23).max(1);
        let significand = magnitude(x) - ((biased - 1) << 23);
        let shift = significand.leading_zeros();
        Self { significand: Wide::new(0, significand << shift), exponent: biased - shift - 119 }
    }

    /// `value * 2^(exponent - 63)`, for any `value`.
    pub fn normalise(value: Wide, exponent: impl Into<Word>) -> Self {
        let shift = value.leading_zeros();
        Self { significand: value << shift, exponent: exponent.into() - shift }
    }

    /// The product, to about 61 bits.
    pub fn times(self, other: Self) -> Self {
        let product = self.significand.mul_high(other.significand);
        Self::normalise(product, self.exponent + other.exponent + 1)
    }

    /// The quotient of the top words, to 31 bits. `other` is not 0.
    pub fn over(self, other: Self) -> Self {
        let (digit, _) = (self.significand >> 1).divide_normalised(other.significand.high);
        Self::normalise(Wide::new(0, digit), self.exponent - other.exponent)
    }

    /// The value in Q`point`, rounded down. It must fit 64 bits.
    pub fn fixed(self, point: impl Into<Word>) -> Wide {
        let shift = Word::from(63) - point.into() - self.exponent;
        Wide::select(shift.less(64), self.significand >> shift, 0)
    }

    /// The bits of the nearest `f32`, with ties to even.
    pub fn to_f32(self) -> Word {
        let biased = self.exponent + 127;
        let subnormal = biased.less_signed(1);
        let shift = subnormal.select((Word::from(1) - biased).min(31), 0);
        let top = self.significand.high >> shift;
        let lost = (self.significand.high ^ top << shift) | self.significand.low;
        let kept = top >> 8;
        let up = (((top & 0xFF) | lost.is_nonzero()) + (kept & 1)).greater(0x80);
        let bits = subnormal.select(0, (biased - 1).min(254) << 23) + kept + up;
        self.significand.high.select(bits.min(INFINITY), 0)
    }
}

/// Rounds an `f32` to a whole number, keeping its sign.
pub fn round(x: Word, rounding: Rounding) -> Word {
    let size = magnitude(x);
    let away = match rounding {
        Rounding::Floor => x >> 31,
        Rounding::Ceil => !x >> 31,
        Rounding::Trunc | Rounding::TiesEven => 0.into(),
    };
    let places = Word::from(150) - (size >> 23).min(150);
    let fraction = (Word::from(1) << places) - 1;
    let (bias, to_one) = if rounding == Rounding::TiesEven {
        let odd = (size | 1 << 23) >> places & 1;
        ((fraction + odd) >> 1, size.greater(Word::float(0.5)))
    } else {
        (fraction & -away, away & size.is_nonzero())
    };
    let whole = size.less(ONE).select(to_one * ONE, (size + bias) & !fraction);
    is_nan(x).select(NAN_F32, whole | x & SIGN)
}

/// `sqrt(x^2 + y^2)`, with no overflow or underflow on the way.
pub(super) fn hypot(x: Word, y: Word) -> Word {
    let (large, small) = (magnitude(x).max(magnitude(y)), magnitude(x).min(magnitude(y)));
    let (a, b) = (Unpacked::from_f32(large), Unpacked::from_f32(small));
    let a_root = a.significand.high >> 1;
    let b_root = b.fixed(Word::from(30) - a.exponent).low;
    let square = Wide::product(a_root, a_root) + Wide::product(b_root, b_root);

    // A 24-bit root from the float unit, then one Newton step in integers gives 31 bits.
    let estimate = Unpacked::normalise(square, 63).to_f32().sqrt();
    let root = Unpacked::from_f32(estimate).fixed(0).low;
    let residual = ((square - Wide::product(root, root)) >> 16).low;
    let step = (residual + (root >> 15) * 1024) / (root >> 15) - 1024;
    let finite = Unpacked::normalise(Wide::new(1, root + step), a.exponent + 1).to_f32();

    let infinite = large.equals(INFINITY) | small.equals(INFINITY);
    infinite.select(INFINITY, is_nan(large).select(NAN_F32, small.select(finite, large)))
}

/// `2^point / n!`, rounded down.
pub(super) fn inverse_factorial(n: u32, point: u32) -> Wide {
    (((1u128 << point) / (1..=u128::from(n)).product::<u128>()) as u64).into()
}
