//! What a real function needs of its numbers, its argument and its result.

use std::ops::{Add, Div, Mul, Neg, Sub};

use super::coefficients::Polynomial;
use crate::recipe::SIGN;
use crate::recipe::estimate::DoubleLane;

/// A constant, as the sum of two `f64`s.
pub type Constant = [f64; 2];

pub const LN_2: Constant = [std::f64::consts::LN_2, 2.3190468138462996e-17];
pub const QUARTER_PI: Constant = [std::f64::consts::FRAC_PI_4, 3.061616997868383e-17];

/// The high word of an infinite `f64`.
pub const INFINITE_KEY: u32 = 0x7FF0_0000;

/// 2^power, for a power in the normal range.
pub const fn two_to(power: i32) -> f64 {
    f64::from_bits(((1023 + power) as u64) << 52)
}

/// The high word of an `f64`. Such words order as the numbers do, where those are not negative.
pub const fn key_of(value: f64) -> u32 {
    (value.to_bits() >> 32) as u32
}

/// The bits of a float. Those of an `f32` are the high word, so the sign is always its top bit.
#[derive(Clone, Copy)]
pub struct Bits<L> {
    /// The low word of an `f64`, or 0.
    pub low: L,
    /// The word that has the sign and the exponent.
    pub high: L,
}

impl<L: DoubleLane> Bits<L> {
    /// The float whose low word is 0.
    #[inline(always)]
    pub fn of_word(high: impl Into<L>) -> Self {
        Self { low: 0.into(), high: high.into() }
    }

    /// The bits of an `f64`.
    #[inline(always)]
    pub fn of_double(value: L::Double) -> Self {
        let [low, high] = L::words(value);
        Self { low, high }
    }

    /// The `f64` with these bits.
    #[inline(always)]
    pub fn double(self) -> L::Double {
        L::of_words(self.low, self.high)
    }

    /// This where `condition` is not 0, and otherwise `other`.
    #[inline(always)]
    pub fn provided(self, condition: L, other: Self) -> Self {
        Self {
            low: condition.select(self.low, other.low),
            high: condition.select(self.high, other.high),
        }
    }

    /// 1 if the two have the same bits.
    #[inline(always)]
    pub fn equals(self, other: Self) -> L {
        self.low.equals(other.low).and(self.high.equals(other.high))
    }
}

/// A function's result.
#[derive(Clone, Copy)]
pub struct Rounded<L> {
    /// The bits of a float.
    pub bits: Bits<L>,
    /// 1 if they are the recipe's result, and 0 if they may be anything.
    pub decided: L,
}

impl<L: DoubleLane> Rounded<L> {
    #[inline(always)]
    pub(super) fn sure(bits: Bits<L>) -> Self {
        Self { bits, decided: 1.into() }
    }

    /// This, but for `bits`, decided, where `condition` is 1.
    #[inline(always)]
    pub(super) fn except(self, condition: L, bits: Bits<L>) -> Self {
        Self { bits: bits.provided(condition, self.bits), decided: self.decided.or(condition) }
    }

    /// This, undecided unless `condition` is 1.
    #[inline(always)]
    pub(super) fn provided(self, condition: L) -> Self {
        Self { decided: self.decided.and(condition), ..self }
    }

    /// This with its sign flipped where the top bit of `sign` is set.
    #[inline(always)]
    pub(super) fn times_sign(self, sign: L) -> Self {
        Self { bits: Bits { high: self.bits.high.xor(sign.and(SIGN)), ..self.bits }, ..self }
    }
}

/// An angle as `count * pi/2 + rest`, where the size of the rest is under pi/4 + 2^-13.
pub struct QuarterTurns<N: Number> {
    /// Only its last two bits are right.
    pub count: N::Lane,
    pub rest: N,
    /// 0 where the angle is too large for this type to reduce.
    pub is_valid: N::Lane,
}

/// A real number with more precision than the float type that it serves. None is infinite or a NaN, unless it is
/// to be thrown away.
pub trait Number:
    Copy
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Neg<Output = Self>
{
    type Lane: DoubleLane;
    /// Whether arguments and results are `f64`s, and not `f32`s.
    const SERVES_F64: bool;
    /// Whether it takes the rough polynomials.
    const IS_ROUGH: bool = false;

    /// The size of a finite float.
    fn size_of(bits: Bits<Self::Lane>) -> Self;
    fn constant(parts: Constant) -> Self;
    /// An `i32`.
    fn integer(value: Self::Lane) -> Self;

    /// The high word of an `f64` that is close to this.
    fn key(self) -> Self::Lane;
    /// The `i32` that is nearest, or all but nearest, to `self * factor`.
    fn nearest_multiple(self, factor: f64) -> Self::Lane;
    /// This where `condition` is not 0, and otherwise `other`.
    fn provided(self, condition: Self::Lane, other: Self) -> Self;

    /// `self * 2^power`, for a power from -1022 to 1023.
    fn scaled(self, power: Self::Lane) -> Self;
    fn sqrt(self) -> Self;
    /// A polynomial in which each term is at least twice the sum of all higher ones.
    fn polynomial(self, polynomial: &Polynomial) -> Self;
    /// A polynomial with any terms.
    #[inline(always)]
    fn uneven_polynomial(self, polynomial: &Polynomial) -> Self {
        self.polynomial(polynomial)
    }
    /// This less `count` times a constant, whose first part has a product that is exact.
    fn minus_multiple(self, count: Self::Lane, constant: Constant) -> Self;
    /// The reduction of this size of the float `bits`.
    fn quarter_turns(self, bits: Bits<Self::Lane>) -> QuarterTurns<Self>;

    /// The float nearest to `self * 2^power`, for a power from -2000 to 2000.
    fn rounded_scaled(self, power: Self::Lane) -> Rounded<Self::Lane>;

    /// The same for a positive result that is often subnormal.
    #[inline(always)]
    fn rounded_with_underflow(self, power: Self::Lane) -> Rounded<Self::Lane> {
        self.rounded_scaled(power)
    }

    /// The nearest float, where that is seldom anything but normal.
    #[inline(always)]
    fn rounded_in_range(self) -> Rounded<Self::Lane> {
        self.rounded()
    }

    /// The nearest float, where that is 0 or normal for every argument that is not special.
    #[inline(always)]
    fn rounded(self) -> Rounded<Self::Lane> {
        self.rounded_scaled(0.into())
    }

    #[inline(always)]
    fn of(value: f64) -> Self {
        Self::constant([value, 0.0])
    }

    /// The sum with a number that is at most half as large, or of 0 with any.
    #[inline(always)]
    fn plus_smaller(self, other: Self) -> Self {
        self + other
    }

    /// The same for the product of two numbers.
    #[inline(always)]
    fn plus_smaller_product(self, a: Self, b: Self) -> Self {
        self.plus_smaller(a * b)
    }

    #[inline(always)]
    fn squared(self) -> Self {
        self * self
    }

    /// This with its sign flipped where `condition` is not 0.
    #[inline(always)]
    fn negated_if(self, condition: Self::Lane) -> Self {
        (-self).provided(condition, self)
    }
}

/// The argument of a function.
#[derive(Clone, Copy)]
pub struct Argument<N: Number> {
    pub bits: Bits<N::Lane>,
    /// Its absolute value.
    pub size: N,
    /// The high word of that as an `f64`, with the last bit set if any bit of the low word is. It is only roughly
    /// so for a subnormal `f32`. A rough number has the bits of the `f32` here.
    pub key: N::Lane,
}

impl<L: DoubleLane, N: Number<Lane = L>> Argument<N> {
    #[inline(always)]
    pub fn new(bits: Bits<L>) -> Self {
        let size = bits.high.and(!SIGN);
        let key = if N::SERVES_F64 {
            size.or(bits.low.min(1))
        } else if N::IS_ROUGH {
            size
        } else {
            let is_finite = size.less(f32::INFINITY.to_bits());
            let bias = is_finite.select(size.select((1023 - 127) << 20, 0), (2047 - 255) << 20);
            size.shr(3).add(bias).or(size.and(7).min(1))
        };
        Self { bits, size: N::size_of(bits), key }
    }

    /// The key of an argument with this size.
    #[inline(always)]
    fn key_of(size: f64) -> u32 {
        if N::IS_ROUGH { (size as f32).to_bits() } else { key_of(size) }
    }

    /// 1 if its size is below `bound`, which has no more than 20 significant bits.
    #[inline(always)]
    pub fn is_below(self, bound: f64) -> L {
        self.key.less(Self::key_of(bound))
    }

    /// 1 if its size is above such a bound, or it is a NaN.
    #[inline(always)]
    pub fn is_above(self, bound: f64) -> L {
        self.key.greater(Self::key_of(bound))
    }

    #[inline(always)]
    pub fn has_size(self, size: f64) -> L {
        self.key.equals(Self::key_of(size))
    }

    #[inline(always)]
    pub fn is_nan(self) -> L {
        self.is_above(f64::INFINITY)
    }

    /// 1 if it is infinite or a NaN.
    #[inline(always)]
    pub fn is_not_finite(self) -> L {
        self.key.greater(Self::key_of(f64::INFINITY) - 1)
    }

    /// 1 if its sign is set.
    #[inline(always)]
    pub fn is_negative(self) -> L {
        self.bits.high.shr(31)
    }

    /// Its size, or `bound` if that is smaller.
    #[inline(always)]
    pub fn size_up_to(self, bound: f64) -> N {
        self.size.provided(self.is_below(bound), N::of(bound))
    }

    /// The same with its sign.
    #[inline(always)]
    pub fn up_to(self, bound: f64) -> N {
        self.size_up_to(bound).negated_if(self.is_negative())
    }

    /// An infinity with the sign of the top bit of `sign`.
    #[inline(always)]
    pub fn infinity(self, sign: impl Into<L>) -> Bits<L> {
        let size = if N::SERVES_F64 { INFINITE_KEY } else { f32::INFINITY.to_bits() };
        Bits::of_word(sign.into().and(SIGN).or(size))
    }

    /// `result`, or a NaN where `is_invalid` is 1. That must hold for a NaN.
    #[inline(always)]
    pub fn finish(self, result: Rounded<L>, is_invalid: L) -> Rounded<L> {
        let nan =
            if N::SERVES_F64 { key_of(f64::from_bits(crate::NAN_F64)) } else { crate::NAN_F32 };
        result.except(is_invalid, Bits::of_word(nan))
    }

    /// As `finish`, for a function that is `x` itself near 0.
    #[inline(always)]
    pub fn finish_through_zero(self, result: Rounded<L>, is_invalid: L) -> Rounded<L> {
        self.finish(result.except(self.is_below(two_to(-60)), self.bits), is_invalid)
    }

    /// 1 unless it is a subnormal that `size` does not hold.
    #[inline(always)]
    pub fn is_held(self) -> L {
        if N::IS_ROUGH {
            self.key.sub(1).greater(f32::MIN_POSITIVE.to_bits() - 2)
        } else {
            1.into()
        }
    }
}
