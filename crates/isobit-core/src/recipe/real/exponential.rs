//! The functions that are made from `e^x`.

use std::f64::consts::LOG2_E;

use super::coefficients::EXP;
use super::number::{Argument, Constant, LN_2, Number, Rounded};
use crate::recipe::estimate::DoubleLane;

/// ln 2, with 42 bits in the first part.
pub const SPLIT_LN_2: Constant = [0.6931471805598903, 5.497923018708371e-14];
/// Past this, `e^x` is infinite and `e^-x` is 0, in either float type.
pub const LARGEST: f64 = 768.0;

/// The number `2^power * (1 + excess)`, where the excess is from -0.3 to 0.42 and has its own relative precision.
#[derive(Clone, Copy)]
pub struct Exponential<N: Number> {
    pub power: N::Lane,
    excess: N,
}

impl<L: DoubleLane, N: Number<Lane = L>> Exponential<N> {
    /// `e^x`, for an `x` up to 1400 in size.
    #[inline(always)]
    pub fn of(x: N) -> Self {
        let power = x.nearest_multiple(LOG2_E);
        Self::reduced(power, x.minus_multiple(power, SPLIT_LN_2))
    }

    /// `2^power * e^r`, for an `r` up to 0.347 in size.
    #[inline(always)]
    fn reduced(power: L, r: N) -> Self {
        Self { power, excess: r.plus_smaller_product(r.squared(), r.polynomial(&EXP)) }
    }

    /// This over `2^power`.
    #[inline(always)]
    pub fn fraction(self) -> N {
        N::of(1.0).plus_smaller(self.excess)
    }

    /// `2^-power`, or something as negligible.
    #[inline(always)]
    fn inverse_scale(self) -> N {
        N::of(1.0)
            .scaled(self.power.less_signed(200).select(L::from(0).sub(self.power), -200i32 as u32))
    }

    /// This less 1, over `2^power`.
    #[inline(always)]
    fn fraction_less_one(self) -> N {
        (N::of(1.0) - self.inverse_scale()) + self.excess
    }

    #[inline(always)]
    pub fn rounded(self) -> Rounded<L> {
        self.fraction().rounded_scaled(self.power)
    }
}

#[inline(always)]
pub fn exp2<L: DoubleLane, N: Number<Lane = L>>(x: Argument<N>) -> Rounded<L> {
    let bounded = x.up_to(1088.0);
    let power = bounded.nearest_multiple(1.0);
    let r = (bounded - N::integer(power)) * N::constant(LN_2);
    x.finish(Exponential::reduced(power, r).fraction().rounded_with_underflow(power), x.is_nan())
}

#[inline(always)]
pub fn expm1<L: DoubleLane, N: Number<Lane = L>>(x: Argument<N>) -> Rounded<L> {
    // From -64 down, the result rounds to -1.
    let bounded = (-x.size_up_to(64.0)).provided(x.is_negative(), x.size_up_to(LARGEST));
    let e = Exponential::of(bounded);
    x.finish_through_zero(e.fraction_less_one().rounded_scaled(e.power), x.is_nan())
}

/// With `m = e^x - 1`, it is `(m + m / e^x) / 2`, in which nothing cancels.
#[inline(always)]
pub fn sinh<L: DoubleLane, N: Number<Lane = L>>(x: Argument<N>) -> Rounded<L> {
    let e = Exponential::of(x.size_up_to(LARGEST));
    let m = e.fraction_less_one();
    let twice = m + m / e.fraction() * e.inverse_scale();
    let result = twice.rounded_scaled(e.power.sub(1)).times_sign(x.bits.high);
    x.finish_through_zero(result, x.is_nan())
}

/// With the same `m`, it is `1 + m^2 / (2 e^x)`.
#[inline(always)]
pub fn cosh<L: DoubleLane, N: Number<Lane = L>>(x: Argument<N>) -> Rounded<L> {
    let e = Exponential::of(x.size_up_to(LARGEST));
    let excess = e.fraction_less_one().squared() / e.fraction();
    let sum = e.inverse_scale() + excess.scaled(u32::MAX.into());
    x.finish(sum.rounded_scaled(e.power), x.is_nan())
}

/// With `m = e^(2x) - 1`, it is `m / (m + 2)`.
#[inline(always)]
pub fn tanh<L: DoubleLane, N: Number<Lane = L>>(x: Argument<N>) -> Rounded<L> {
    let e = Exponential::of(x.size_up_to(32.0).scaled(1.into()));
    let m = e.fraction_less_one().scaled(e.power);
    x.finish_through_zero((m / (m + N::of(2.0))).rounded().times_sign(x.bits.high), x.is_nan())
}
