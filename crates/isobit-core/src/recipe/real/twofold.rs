//! The unevaluated sum of two `f64`s, which is also called double-double.
//!
//! The second part is at most a few ULPs of the first. Each operation loses less than 2^-100 of its largest operand
//! or its result, as long as no part is subnormal.

use std::f64::consts::{FRAC_2_PI, FRAC_PI_2};
use std::ops::{Add, Div, Mul, Neg, Sub};

use super::coefficients::Polynomial;
use super::number::{Bits, Constant, Number, QuarterTurns, Rounded, key_of, two_to};
use super::plain::{Plain, REST_OF_HALF_PI, ROUNDER};
use crate::recipe::SIGN;
use crate::recipe::estimate::DoubleLane;

#[derive(Clone, Copy)]
pub struct Twofold<L: DoubleLane> {
    pub high: Plain<L>,
    /// `None` stands for a 0 that is known as the steps are written, and so costs none.
    low: Option<Plain<L>>,
}

impl<L: DoubleLane> Twofold<L> {
    #[inline(always)]
    pub fn exact(high: Plain<L>) -> Self {
        Self { high, low: None }
    }

    #[inline(always)]
    pub fn low(self) -> Plain<L> {
        match self.low {
            Some(low) => low,
            None => Plain::of(0.0),
        }
    }

    /// The exact sum, where `small` is no larger than `large` or that is 0.
    #[inline(always)]
    fn ordered_sum(large: Plain<L>, small: Plain<L>) -> Self {
        let high = large + small;
        Self { high, low: Some(small - (high - large)) }
    }

    /// This with `part` added to its second part.
    #[inline(always)]
    pub fn with(self, part: Option<Plain<L>>) -> Self {
        match (self.low, part) {
            (Some(low), Some(part)) => Self { low: Some(low + part), ..self },
            (None, part) => Self { low: part, ..self },
            (_, None) => self,
        }
    }

    /// This with `a * b` added to its second part.
    #[inline(always)]
    fn with_product(self, a: Plain<L>, b: Option<Plain<L>>) -> Self {
        match b {
            Some(b) => Self { low: Some(a.fma(b, self.low())), ..self },
            None => self,
        }
    }

    /// The same number, with a first part that is the nearest `f64` to it.
    #[inline(always)]
    fn normalised(self) -> Self {
        Self::ordered_sum(self.high, self.low())
    }

    /// `self * factor + term`, where the product is at most half of the term. The difference between the
    /// term and the sum is then exact.
    #[inline(always)]
    pub fn multiply_add(self, factor: Self, term: Self) -> Self {
        let high = self.high.fma(factor.high, term.high);
        let low = self.high.fma(factor.high, term.high - high);
        Self { high, low: Some(low) }
            .with(term.low)
            .with_product(self.high, factor.low)
            .with_product(factor.high, self.low)
    }

    /// This `f64` less about its nearest whole number of `turns` of pi/2, which has three parts. Beside 2^-100 of its own
    /// size, the result is off by less than 2^-157 for each turn.
    #[inline(always)]
    fn minus_quarter_turns(self, turns: Plain<L>) -> Self {
        const LAST_OF_HALF_PI: f64 = -1.4973849048591698e-33;
        let rough = Self::exact(turns.fma(Plain::of(-FRAC_PI_2), self.high));
        let correction = (Self::exact(turns) * Self::of(-REST_OF_HALF_PI))
            .with_product(turns, Some(Plain::of(-LAST_OF_HALF_PI)));
        rough + correction
    }

    /// As `quarter_turns`, for a size below 2^40. It is valid where the rest is off by less than 2^-75 of itself.
    #[inline(always)]
    pub fn many_quarter_turns(self) -> QuarterTurns<Self> {
        let in_units = self.high.fma(Plain::of(FRAC_2_PI), Plain::of(ROUNDER));
        let rest = self.minus_quarter_turns(in_units - Plain::of(ROUNDER));
        let (exponent, of_rest) = (self.key().shr(20), rest.key().and(!SIGN).shr(20));
        // The error grows with the angle, so the rest must be 2^-80 of that or more.
        let is_valid = exponent.less(1023 + 40).and(exponent.less(of_rest.add(80 + 1)));
        QuarterTurns { count: L::words(in_units.0)[0], rest, is_valid }
    }

    /// The nearest `f64`, which is decided if an error of `self * margin` could not change it.
    #[inline(always)]
    pub fn rounded_within(self, margin: f64) -> Rounded<L> {
        let below = self.high + self.high.fma(Plain::of(-margin), self.low());
        let above = self.high + self.high.fma(Plain::of(margin), self.low());
        // They are equal or neighbours, so their low words tell.
        let bits = Bits::<L>::of_double(below.0);
        Rounded { bits, decided: bits.low.equals(L::words(above.0)[0]) }
    }
}

impl<L: DoubleLane> Add for Twofold<L> {
    type Output = Self;

    /// Knuth's two-sum of the first parts.
    #[inline(always)]
    fn add(self, other: Self) -> Self {
        let high = self.high + other.high;
        let from_other = high - self.high;
        let error = (self.high - (high - from_other)) + (other.high - from_other);
        let sum = Self { high, low: Some(error) };
        if self.low.is_none() && other.low.is_none() {
            return sum;
        }
        sum.with(self.low).with(other.low).normalised()
    }
}

impl<L: DoubleLane> Sub for Twofold<L> {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        self + -other
    }
}

impl<L: DoubleLane> Mul for Twofold<L> {
    type Output = Self;

    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        let high = self.high * other.high;
        Self { high, low: Some(self.high.fma(other.high, -high)) }
            .with_product(self.high, other.low)
            .with_product(other.high, self.low)
    }
}

impl<L: DoubleLane> Div for Twofold<L> {
    type Output = Self;

    #[inline(always)]
    fn div(self, other: Self) -> Self {
        let inverse = Plain::of(1.0) / other.high;
        let high = self.high * inverse;
        let remainder = Self { high, low: Some((-high).fma(other.high, self.high)) }
            .with(self.low)
            .with_product(-high, other.low);
        Self { high, low: Some(remainder.low() * inverse) }
    }
}

impl<L: DoubleLane> Neg for Twofold<L> {
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        Self { high: -self.high, low: self.low.and(Some(-self.low())) }
    }
}

impl<L: DoubleLane> Number for Twofold<L> {
    type Lane = L;
    const SERVES_F64: bool = true;

    #[inline(always)]
    fn size_of(bits: Bits<L>) -> Self {
        Self::exact(Plain(L::of_words(bits.low, bits.high.and(!SIGN))))
    }

    #[inline(always)]
    fn constant([high, low]: Constant) -> Self {
        Self { high: Plain::of(high), low: (low != 0.0).then_some(Plain::of(low)) }
    }

    #[inline(always)]
    fn integer(value: L) -> Self {
        Self::exact(Plain::integer(value))
    }

    #[inline(always)]
    fn key(self) -> L {
        self.high.key()
    }

    #[inline(always)]
    fn nearest_multiple(self, factor: f64) -> L {
        self.high.nearest_multiple(factor)
    }

    #[inline(always)]
    fn provided(self, condition: L, other: Self) -> Self {
        let low = self.low().provided(condition, other.low());
        let high = self.high.provided(condition, other.high);
        Self { high, low: self.low.or(other.low).and(Some(low)) }
    }

    #[inline(always)]
    fn scaled(self, power: L) -> Self {
        Self { high: self.high.scaled(power), low: self.low.and(Some(self.low().scaled(power))) }
    }

    #[inline(always)]
    fn sqrt(self) -> Self {
        let high = self.high.sqrt();
        let remainder = Self { high, low: Some((-high).fma(high, self.high)) }.with(self.low);
        // The smallest normal number keeps a root of 0 from being divided by.
        let twice = high.fma(Plain::of(2.0), Plain::of(f64::MIN_POSITIVE));
        Self { high, low: Some(remainder.low() / twice) }
    }

    #[inline(always)]
    fn polynomial(self, polynomial: &Polynomial) -> Self {
        let mut sum = Self::exact(self.high.horner(polynomial.tail));
        for place in (0..polynomial.head.len()).rev() {
            sum = sum.multiply_add(self, Self::constant(polynomial.head[place]));
        }
        sum
    }

    #[inline(always)]
    fn uneven_polynomial(self, polynomial: &Polynomial) -> Self {
        let mut sum = Self::exact(self.high.horner(polynomial.tail));
        for place in (0..polynomial.head.len()).rev() {
            sum = sum * self + Self::constant(polynomial.head[place]);
        }
        sum
    }

    #[inline(always)]
    fn minus_multiple(self, count: L, [head, tail]: Constant) -> Self {
        let count = Self::integer(count);
        let rough = Self::exact(count.high.fma(Plain::of(-head), self.high));
        let rest = count.multiply_add(Self::of(-tail), rough);
        if self.low.is_none() { rest } else { rest.with(self.low).normalised() }
    }

    /// Below 2^24, the rest is off by less than 2^-133, and is never below 2^-61.
    #[inline(always)]
    fn quarter_turns(self, _: Bits<L>) -> QuarterTurns<Self> {
        let count = self.nearest_multiple(FRAC_2_PI);
        let rest = self.minus_quarter_turns(Plain::integer(count));
        QuarterTurns { count, rest, is_valid: self.key().less(key_of(two_to(24))) }
    }

    /// A subnormal is rounded twice.
    #[inline(always)]
    fn rounded_scaled(self, power: L) -> Rounded<L> {
        let half = power.sar(1);
        let value = (self.high + self.low()).scaled(half).scaled(power.sub(half));
        Rounded::sure(Bits::of_double(value.0))
    }

    #[inline(always)]
    fn rounded(self) -> Rounded<L> {
        Rounded::sure(Bits::of_double((self.high + self.low()).0))
    }

    #[inline(always)]
    fn plus_smaller(self, other: Self) -> Self {
        Self::ordered_sum(self.high, other.high).with(self.low).with(other.low)
    }
}
