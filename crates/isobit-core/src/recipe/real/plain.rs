//! One `f64`, for the fast path of an `f32` function.
//!
//! It goes from and to `f32` by integer steps, which cost a GPU less than its conversions do.

use std::f64::consts::{FRAC_2_PI, FRAC_PI_2};
use std::ops::{Add, Div, Mul, Neg, Sub};

use super::coefficients::Polynomial;
use super::number::{Bits, Constant, Number, QuarterTurns, Rounded, key_of, two_to};
use crate::ir::Typed;
use crate::recipe::estimate::DoubleLane;
use crate::recipe::{INFINITY, SIGN};

/// What an `f64`'s biased exponent has over an `f32`'s.
const EXTRA_BIAS: u32 = 1023 - 127;
/// A sum with this has units as its last place, and so a whole number in its low word.
pub const ROUNDER: f64 = 1.5 * two_to(52);
/// What the `f64` nearest to pi/2 lacks.
pub const REST_OF_HALF_PI: f64 = 6.123233995736766e-17;

#[derive(Clone, Copy)]
pub struct Plain<L: DoubleLane>(pub L::Double);

impl<L: DoubleLane> Plain<L> {
    /// `self * factor + term`, rounded once.
    #[inline(always)]
    pub fn fma(self, factor: Self, term: Self) -> Self {
        Self(L::fma(self.0, factor.0, term.0))
    }

    /// The `f32` nearest to `self * 2^power`, if that is normal. It is decided if it is far from a
    /// tie.
    #[inline(always)]
    fn unchecked(self, power: L) -> Rounded<L> {
        let [low, high] = L::words(self.0);
        let truncated = high.shl(3).or(low.shr(29)).add(power.sub(EXTRA_BIAS).shl(23));
        let size = truncated.add(low.shr(28).and(1));
        let past_margin = low.add(Typed::TIE_OFFSET).and(Typed::DROPPED_BITS);
        let decided = past_margin.greater(2 * Typed::TIE_MARGIN);
        Rounded { bits: Bits::of_word(size.or(high.and(SIGN))), decided }
    }

    /// The same, which is decided only if it is normal, and its biased exponent.
    #[inline(always)]
    fn as_normal(self, power: L) -> (Rounded<L>, L) {
        let biased = self.key().shl(1).shr(21).add(power.sub(EXTRA_BIAS));
        (self.unchecked(power).provided(biased.within(1, 254)), biased)
    }

    /// The polynomial with these coefficients, the lowest first.
    #[inline(always)]
    pub fn horner(self, coefficients: &[f64]) -> Self {
        let last = coefficients.len() - 1;
        let mut sum = Self::of(coefficients[last]);
        for place in (0..last).rev() {
            sum = sum.fma(self, Self::of(coefficients[place]));
        }
        sum
    }
}

macro_rules! operators {
    ($($trait:ident $method:ident($a:ident, $b:ident) = $value:expr;)*) => {$(
        impl<L: DoubleLane> $trait for Plain<L> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                let ($a, $b) = (self.0, other.0);
                Self($value)
            }
        }
    )*};
}

operators! {
    Add add(a, b) = L::sum(a, b);
    Sub sub(a, b) = L::sum(a, L::negation(b));
    Mul mul(a, b) = L::mul(a, b);
    Div div(a, b) = L::quotient(a, b);
}

impl<L: DoubleLane> Neg for Plain<L> {
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        Self(L::negation(self.0))
    }
}

impl<L: DoubleLane> Number for Plain<L> {
    type Lane = L;
    const SERVES_F64: bool = false;
    const IS_ROUGH: bool = true;

    /// A zero or a subnormal comes out as some number below 2^-126.
    #[inline(always)]
    fn size_of(bits: Bits<L>) -> Self {
        let size = bits.high.and(!SIGN);
        Self(L::of_words(size.shl(29), size.shr(3).add(EXTRA_BIAS << 20)))
    }

    #[inline(always)]
    fn constant([high, _]: Constant) -> Self {
        Self(L::double(high))
    }

    #[inline(always)]
    fn integer(value: L) -> Self {
        Self(L::of_words(value.xor(SIGN), key_of(two_to(52)).into()))
            - Self::of(two_to(52) + two_to(31))
    }

    #[inline(always)]
    fn key(self) -> L {
        L::words(self.0)[1]
    }

    #[inline(always)]
    fn nearest_multiple(self, factor: f64) -> L {
        L::words(self.fma(Self::of(factor), Self::of(ROUNDER)).0)[0]
    }

    #[inline(always)]
    fn provided(self, condition: L, other: Self) -> Self {
        Self(condition.select_double(self.0, other.0))
    }

    #[inline(always)]
    fn scaled(self, power: L) -> Self {
        self * Self(L::of_words(0.into(), power.add(1023).shl(20)))
    }

    #[inline(always)]
    fn sqrt(self) -> Self {
        Self(L::root(self.0))
    }

    #[inline(always)]
    fn polynomial(self, polynomial: &Polynomial) -> Self {
        self.horner(polynomial.rough)
    }

    #[inline(always)]
    fn minus_multiple(self, count: L, [head, tail]: Constant) -> Self {
        let count = Self::integer(count);
        count.fma(Self::of(-tail), count.fma(Self::of(-head), self))
    }

    #[inline(always)]
    fn quarter_turns(self, _: Bits<L>) -> QuarterTurns<Self> {
        let count = self.nearest_multiple(FRAC_2_PI);
        let rest = self.minus_multiple(count, [FRAC_PI_2, REST_OF_HALF_PI]);
        QuarterTurns { count, rest, is_valid: self.key().less(key_of(two_to(24))) }
    }

    /// It is decided if it is normal and far from a tie, infinite, or zero.
    #[inline(always)]
    fn rounded_scaled(self, power: L) -> Rounded<L> {
        let (normal, biased) = self.as_normal(power);
        normal
            .except(
                L::from(254).less_signed(biased),
                Bits::of_word(self.key().and(SIGN).or(INFINITY)),
            )
            .except(biased.less_signed(-25i32 as u32), Bits::of_word(0))
    }

    /// A subnormal rounds as its sum with the least normal number does.
    #[inline(always)]
    fn rounded_with_underflow(self, power: L) -> Rounded<L> {
        // At these powers the result is 0 and infinite, and its exponent still fits a word.
        let value = self.scaled(power.add(2000).max(2000 - 300).min(2000 + 130).sub(2000));
        let is_subnormal = value.key().less(key_of(two_to(-126)));
        let normal = (value + Self::of(two_to(-126))).provided(is_subnormal, value);
        let Rounded { bits, decided } = normal.unchecked(0.into());
        Rounded { bits: Bits::of_word(bits.high.sub(is_subnormal.shl(23)).min(INFINITY)), decided }
    }

    #[inline(always)]
    fn rounded_in_range(self) -> Rounded<L> {
        self.as_normal(0.into()).0
    }

    #[inline(always)]
    fn rounded(self) -> Rounded<L> {
        let Rounded { bits, decided } = self.unchecked(0.into());
        Rounded { bits: Bits::of_word(self.key().and(!SIGN).select(bits.high, 0)), decided }
    }

    #[inline(always)]
    fn plus_smaller_product(self, a: Self, b: Self) -> Self {
        a.fma(b, self)
    }
}
