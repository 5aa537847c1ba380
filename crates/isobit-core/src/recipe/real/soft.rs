//! A float with 64 significant bits, in integer steps, for the recipe of an `f32` function.
//!
//! A sum sets its last bit if it loses any, so that it rounds as the exact sum would.

use std::ops::{Add, Div, Mul, Neg, Sub};

use super::coefficients::Polynomial;
use super::number::{Bits, Constant, Number, QUARTER_PI, QuarterTurns, Rounded, key_of, two_to};
use crate::recipe::float::Unpacked;
use crate::recipe::long::{Long, divide, half_root, shr_sticky};
use crate::recipe::trigonometric::reduce;
use crate::trace::{Wide, Word};

#[derive(Clone, Copy)]
pub struct Soft {
    size: Unpacked,
    /// 1 or 0.
    negative: Word,
}

/// `high + low` in Q`point`, rounded down.
fn in_fixed_point([high, low]: Constant, point: i32) -> i128 {
    (high * two_to(point)) as i128 + (low * two_to(point)).floor() as i128
}

impl Soft {
    /// The exponent, which for 0 is below all others.
    fn scale(self) -> Word {
        self.size.significand.high.select(self.size.exponent, -10_000i32 as u32)
    }
}

impl Add for Soft {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        let other_leads = self.scale().less_signed(other.scale());
        let (large, small) = (other.provided(other_leads, self), self.provided(other_leads, other));
        let distance = (large.scale() - small.scale()).min(62);
        let kept = shr_sticky(large.size.significand, 1.into());
        let moved = shr_sticky(small.size.significand, distance + 1);
        let signs_differ = large.negative ^ small.negative;
        let flips = signs_differ & kept.less(moved);
        let sum = (kept + moved.negate_if(signs_differ)).negate_if(flips);
        let size = Unpacked::normalise(sum, large.size.exponent + 1);
        Self { size, negative: large.negative ^ flips }
    }
}

impl Sub for Soft {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self + -other
    }
}

impl Mul for Soft {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        let Long { low, high } = Long::product(self.size.significand, other.size.significand);
        let is_full = high.high >> 31;
        let significand = Wide::select(is_full, high, high << 1 | low.high >> 31);
        let exponent = self.size.exponent + other.size.exponent + is_full;
        Self { size: Unpacked { significand, exponent }, negative: self.negative ^ other.negative }
    }
}

impl Div for Soft {
    type Output = Self;

    #[expect(clippy::suspicious_arithmetic_impl, reason = "the signs of a quotient combine by XOR")]
    fn div(self, other: Self) -> Self {
        let (size, _) = divide(self.size, other.size);
        Self { size, negative: self.negative ^ other.negative }
    }
}

impl Neg for Soft {
    type Output = Self;

    fn neg(self) -> Self {
        Self { negative: self.negative ^ 1, ..self }
    }
}

impl Number for Soft {
    type Lane = Word;
    const SERVES_F64: bool = false;

    fn size_of(bits: Bits<Word>) -> Self {
        Self { size: Unpacked::from_f32(bits.high), negative: 0.into() }
    }

    fn constant(parts: Constant) -> Self {
        let exponent = (key_of(parts[0].abs()) >> 20).max(800) as i32 - 1023;
        let doubled = in_fixed_point(parts, 64 - exponent).unsigned_abs();
        let significand = Wide::from(doubled.div_ceil(2) as u64);
        let size = Unpacked { significand, exponent: exponent.cast_unsigned().into() };
        Self { size, negative: u32::from(parts[0] < 0.0).into() }
    }

    fn integer(value: Word) -> Self {
        let negative = value >> 31;
        Self { size: Unpacked::normalise(Wide::new(0, value.negate_if(negative)), 31), negative }
    }

    fn key(self) -> Word {
        let top = self.size.significand.high;
        top.select(((self.size.exponent + 1022) << 20) + (top >> 11), 0) | self.negative << 31
    }

    fn nearest_multiple(self, factor: f64) -> Word {
        let halves = (self * Self::of(factor)).size.fixed(1).low;
        ((halves + 1) >> 1).negate_if(self.negative)
    }

    fn provided(self, condition: Word, other: Self) -> Self {
        let significand = Wide::select(condition, self.size.significand, other.size.significand);
        let exponent = condition.select(self.size.exponent, other.size.exponent);
        let negative = condition.select(self.negative, other.negative);
        Self { size: Unpacked { significand, exponent }, negative }
    }

    fn scaled(self, power: Word) -> Self {
        Self { size: Unpacked { exponent: self.size.exponent + power, ..self.size }, ..self }
    }

    fn sqrt(self) -> Self {
        let (root, exponent) = half_root(self.size);
        Self { size: Unpacked::normalise(root, exponent + 1), negative: 0.into() }
    }

    /// Horner's rule in signed Q62, for a size below 1.
    fn polynomial(self, polynomial: &Polynomial) -> Self {
        let tail = polynomial.tail.iter().map(|&coefficient| [coefficient, 0.0]);
        let in_q62 = |parts: Constant| Wide::from(in_fixed_point(parts, 62) as u64);
        let x = self.size.fixed(64);
        let step = |sum: Wide, coefficient: Wide| {
            // A negative sum reads as 2^64 more than it is. The 1 centres the product's error.
            let excess = x & Wide::new(sum.high.sar(31), sum.high.sar(31));
            coefficient + (sum.mul_high(x) - excess + 1).negate_if(self.negative)
        };
        let coefficients = polynomial.head.iter().copied().chain(tail).rev().map(in_q62);
        let sum = coefficients.reduce(step).expect("a polynomial has coefficients");
        let negative = sum.high >> 31;
        Self { size: Unpacked::normalise(sum.negate_if(negative), 1), negative }
    }

    fn minus_multiple(self, count: Word, [head, tail]: Constant) -> Self {
        let count = Self::integer(count);
        self - count * Self::of(head) - count * Self::of(tail)
    }

    fn quarter_turns(self, bits: Bits<Word>) -> QuarterTurns<Self> {
        let (count, size, negative) = reduce(bits.high);
        let is_small = self.key().less(key_of(QUARTER_PI[0]));
        let rest = self.provided(is_small, Self { size, negative });
        QuarterTurns { count: is_small.select(0, count), rest, is_valid: 1.into() }
    }

    fn rounded_scaled(self, power: Word) -> Rounded<Word> {
        let sign = self.size.significand.high.select(self.negative << 31, 0);
        Rounded::sure(Bits::of_word(self.scaled(power).size.to_f32() | sign))
    }

    fn squared(self) -> Self {
        Self { negative: 0.into(), ..self * self }
    }
}
