//! The functions that are made from the logarithm.

use std::f64::consts::{FRAC_1_SQRT_2, LOG2_E, LOG10_E};

use super::coefficients::ATANH;
use super::cube_root;
use super::exponential::Exponential;
use super::number::{Argument, Constant, LN_2, Number, Rounded, key_of};
use crate::recipe::SIGN;
use crate::recipe::estimate::DoubleLane;

const THIRD: Constant = [1.0 / 3.0, 1.850371707708594e-17];

/// The number `power * ln 2 + rest`, where the rest is at most 0.347 in size and has its own relative precision.
#[derive(Clone, Copy)]
pub struct Logarithm<N: Number> {
    pub power: N::Lane,
    rest: N,
}

/// The power of two that leaves `x` between about 1/sqrt(2) and sqrt(2).
#[inline(always)]
fn nearest_power<L: DoubleLane, N: Number<Lane = L>>(x: N) -> L {
    x.key().sub(key_of(FRAC_1_SQRT_2)).sar(20)
}

impl<L: DoubleLane, N: Number<Lane = L>> Logarithm<N> {
    /// That of `2^power * (1 + t)`. With `s = t / (2 + t)`, `log(1 + t)` is `2 atanh s`, and `2s` is `t - s t`.
    #[inline(always)]
    fn reduced(power: L, t: N) -> Self {
        let s = t / N::of(2.0).plus_smaller(t);
        let square = s.squared();
        if N::IS_ROUGH {
            let twice = s + s;
            let rest = twice.plus_smaller_product(twice * square, square.polynomial(&ATANH));
            return Self { power, rest };
        }
        let series = (square * square.polynomial(&ATANH)).scaled(1.into());
        Self { power, rest: t.plus_smaller(-(s * t.plus_smaller(-series))) }
    }

    /// That of a number from 2^-1000 to 2^1000.
    #[inline(always)]
    pub fn of(x: N) -> Self {
        let power = nearest_power(x);
        Self::reduced(power, x.scaled(L::from(0).sub(power)) - N::of(1.0))
    }

    /// That of `1 + t`, in the same range.
    #[inline(always)]
    pub fn of_one_plus(t: N) -> Self {
        let sum = N::of(1.0) + t;
        let power = nearest_power(sum);
        Self::reduced(power, (sum.scaled(L::from(0).sub(power)) - N::of(1.0)).provided(power, t))
    }

    /// That of the size of any finite float but 0.
    #[inline(always)]
    pub fn of_size(x: Argument<N>) -> Self {
        if !N::SERVES_F64 {
            return Self::of(x.size);
        }
        let shift = x.is_below(1.0).select(128, -128i32 as u32);
        Self::of(x.size.scaled(shift)).times_two_to(L::from(0).sub(shift))
    }

    /// That of `2^power` times as much.
    #[inline(always)]
    pub fn times_two_to(self, power: L) -> Self {
        Self { power: self.power.add(power), ..self }
    }

    #[inline(always)]
    pub fn value(self) -> N {
        (N::integer(self.power) * N::constant(LN_2)).plus_smaller(self.rest)
    }
}

/// A logarithm of `x`, with the results for the arguments that are not positive and finite.
#[inline(always)]
pub fn with_special_values<L: DoubleLane, N: Number<Lane = L>>(
    x: Argument<N>,
    result: Rounded<L>,
) -> Rounded<L> {
    let result = result.provided(x.is_held()).except(x.has_size(f64::INFINITY), x.bits);
    x.finish(result, x.is_nan().or(x.is_negative())).except(x.has_size(0.0), x.infinity(SIGN))
}

#[inline(always)]
pub fn log2<L: DoubleLane, N: Number<Lane = L>>(x: Argument<N>) -> Rounded<L> {
    let Logarithm { power, rest } = Logarithm::of_size(x);
    let fraction = rest * N::constant([LOG2_E, 2.0355273740931033e-17]);
    with_special_values(x, (N::integer(power) + fraction).rounded())
}

#[inline(always)]
pub fn log10<L: DoubleLane, N: Number<Lane = L>>(x: Argument<N>) -> Rounded<L> {
    let value = Logarithm::of_size(x).value() * N::constant([LOG10_E, 1.098319650216765e-17]);
    with_special_values(x, value.rounded())
}

/// The size of `x` over a power of two that leaves it below 2^81, and that power. A 1 beside so large a number
/// changes no logarithm. A rough number has room for the square of any `f32`.
#[inline(always)]
fn without_excess<L: DoubleLane, N: Number<Lane = L>>(x: Argument<N>) -> (N, L) {
    if N::IS_ROUGH {
        return (x.size, 0.into());
    }
    let excess = x.key.shr(20).max(1023 + 80).sub(1023 + 80);
    (x.size.scaled(L::from(0).sub(excess)), excess)
}

#[inline(always)]
pub fn log1p<L: DoubleLane, N: Number<Lane = L>>(x: Argument<N>) -> Rounded<L> {
    let (size, excess) = without_excess(x);
    let logarithm = Logarithm::of_one_plus(size.negated_if(x.is_negative())).times_two_to(excess);
    let result = logarithm.value().rounded().except(x.has_size(f64::INFINITY), x.bits);
    let result = result.except(x.is_negative().and(x.has_size(1.0)), x.infinity(SIGN));
    x.finish_through_zero(result, x.is_nan().or(x.is_negative().and(x.is_above(1.0))))
}

/// `log(1 + x + x^2 / (1 + sqrt(1 + x^2)))`.
#[inline(always)]
pub fn asinh<L: DoubleLane, N: Number<Lane = L>>(x: Argument<N>) -> Rounded<L> {
    let (size, excess) = without_excess(x);
    let square = size.squared();
    let t = size + square / (N::of(1.0) + (N::of(1.0) + square).sqrt());
    let result = Logarithm::of_one_plus(t).times_two_to(excess).value().rounded();
    let result = result.times_sign(x.bits.high).except(x.has_size(f64::INFINITY), x.bits);
    x.finish_through_zero(result, x.is_nan())
}

/// `log(1 + (x - 1) + sqrt((x - 1) (x + 1)))`.
#[inline(always)]
pub fn acosh<L: DoubleLane, N: Number<Lane = L>>(x: Argument<N>) -> Rounded<L> {
    let (size, excess) = without_excess(x);
    // A GPU takes a slow way for the root of a negative number.
    let size = N::of(2.0).provided(x.is_below(1.0), size);
    let less_one = size - N::of(1.0);
    let t = less_one + (less_one * (size + N::of(1.0))).sqrt();
    let result = Logarithm::of_one_plus(t).times_two_to(excess).value().rounded();
    let is_invalid = x.is_nan().or(x.is_negative()).or(x.is_below(1.0));
    x.finish(result.except(x.has_size(f64::INFINITY), x.bits), is_invalid)
}

/// `log(1 + 2x / (1 - x)) / 2`.
#[inline(always)]
pub fn atanh<L: DoubleLane, N: Number<Lane = L>>(x: Argument<N>) -> Rounded<L> {
    let t = x.size.scaled(1.into()) / (N::of(1.0) - x.size);
    let result = Logarithm::of_one_plus(t).value().scaled(u32::MAX.into()).rounded();
    let result = result.times_sign(x.bits.high).except(x.has_size(1.0), x.infinity(x.bits.high));
    x.finish_through_zero(result, x.is_above(1.0))
}

/// `exp(log(x) / 3)`, with a power of 8 taken out first.
#[inline(always)]
pub fn cbrt<L: DoubleLane, N: Number<Lane = L>>(x: Argument<N>) -> Rounded<L> {
    const OFFSET: u32 = 400;
    let logarithm = Logarithm::of_size(x);
    let third = logarithm.power.add(3 * OFFSET).mul_high(u32::MAX / 3 + 1).sub(OFFSET);
    let rest = logarithm.times_two_to(third.mul_low(-3i32 as u32)).value();
    let root = Exponential::of(rest * N::constant(THIRD));
    cube_root::with_special_values(x, root.fraction().rounded_scaled(root.power.add(third)))
}
