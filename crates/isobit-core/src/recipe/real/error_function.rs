//! The error function and its complement.

use super::coefficients::{ERF, ERFC};
use super::exponential::Exponential;
use super::number::{Argument, Number, Rounded};
use crate::recipe::estimate::DoubleLane;

/// Below this, `erf` has a polynomial of its own.
pub const NEAR: f64 = 0.75;
/// From this size on, `erf` of an `f64` rounds to 1.
pub const SATURATED: f64 = 6.0;

/// `erfc(x)` as a number and a power of two, for an `x` from 0 to the end of its polynomial.
#[inline(always)]
fn complement<L: DoubleLane, N: Number<Lane = L>>(x: N) -> (N, L) {
    let decay = Exponential::of(-x.squared());
    let (above, below) = (x - N::of(3.0), x + N::of(4.0));
    let divisor = x.scaled(1.into()) + N::of(1.0);
    // A fast path need not round as the recipe does, so one inverse serves both quotients.
    let value = if N::IS_ROUGH {
        let inverse = N::of(1.0) / (below * divisor);
        (above * divisor * inverse).uneven_polynomial(&ERFC) * decay.fraction() * (below * inverse)
    } else {
        (above / below).uneven_polynomial(&ERFC) * decay.fraction() / divisor
    };
    (value, decay.power)
}

/// `erf(x)`, from its size. That is undecided unless `stands` is 1.
#[inline(always)]
pub fn finish_erf<L: DoubleLane, N: Number<Lane = L>>(
    x: Argument<N>,
    size: N,
    stands: L,
) -> Rounded<L> {
    let result = size.rounded_in_range().times_sign(x.bits.high).provided(stands);
    x.finish(result.except(x.has_size(0.0), x.bits), x.is_nan())
}

#[inline(always)]
pub fn erf<L: DoubleLane, N: Number<Lane = L>>(x: Argument<N>) -> Rounded<L> {
    // From 4 on, an `f32` result rounds to 1.
    let size = if N::IS_ROUGH {
        let size = x.size_up_to(4.0);
        size * (size.squared() - N::of(8.0)).polynomial(&ERF)
    } else {
        let (rest, power) = complement(x.size_up_to(SATURATED));
        let near = x.size * x.size.squared().polynomial(&ERF);
        near.provided(x.is_below(NEAR), N::of(1.0).plus_smaller(-rest.scaled(power)))
    };
    finish_erf(x, size, x.is_held())
}

/// The size of `x`, up to where `erfc` is 0 or 2.
#[inline(always)]
pub fn size_for_erfc<L: DoubleLane, N: Number<Lane = L>>(x: Argument<N>) -> N {
    let size = x.size_up_to(if N::SERVES_F64 { 28.0 } else { 11.0 });
    if N::IS_ROUGH { size } else { x.size_up_to(7.0).provided(x.is_negative(), size) }
}

/// `erfc(x)` as a number and a power of two, from the same for its size.
#[inline(always)]
pub fn reflected<L: DoubleLane, N: Number<Lane = L>>(
    x: Argument<N>,
    (value, power): (N, L),
) -> (N, L) {
    let opposite = N::of(2.0).plus_smaller(-value.scaled(power));
    (opposite.provided(x.is_negative(), value), x.is_negative().select(0, power))
}

#[inline(always)]
pub fn erfc<L: DoubleLane, N: Number<Lane = L>>(x: Argument<N>) -> Rounded<L> {
    let (value, power) = reflected(x, complement(size_for_erfc(x)));
    x.finish(value.rounded_with_underflow(power), x.is_nan())
}
