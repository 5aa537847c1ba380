//! The error function and its complement.
//!
//! With `ESTIMATES`, the longest polynomial of an `f64` takes half the steps. The value is then within 2^-94 of the
//! recipe's, and stands where that cannot change its rounding.

use super::coefficients::{ERF, ERFC};
use super::exponential::Exponential;
use super::number::{Argument, Number, Rounded, two_to};
use crate::recipe::estimate::DoubleLane;

const MARGIN: f64 = two_to(-85);

/// `erfc(x)` as a number and a power of two, for an `x` from 0 to the end of its polynomial.
#[inline(always)]
fn complement<L: DoubleLane, N: Number<Lane = L>, const ESTIMATES: bool>(x: N) -> (N, L) {
    let decay = Exponential::of(-x.squared());
    let (above, below) = (x - N::of(3.0), x + N::of(4.0));
    let divisor = x.scaled(1.into()) + N::of(1.0);
    // A fast path need not round as the recipe does, so one inverse serves both quotients.
    let value = if N::IS_ROUGH {
        let inverse = N::of(1.0) / (below * divisor);
        (above * divisor * inverse).uneven_polynomial(&ERFC) * decay.fraction() * (below * inverse)
    } else if ESTIMATES {
        (above / below).estimate_of_uneven_polynomial(&ERFC) * decay.fraction() / divisor
    } else {
        (above / below).uneven_polynomial(&ERFC) * decay.fraction() / divisor
    };
    (value, decay.power)
}

/// 1 where `value` rounds as the recipe's does.
#[inline(always)]
fn stands<L: DoubleLane, N: Number<Lane = L>, const ESTIMATES: bool>(value: N) -> L {
    if ESTIMATES { value.rounds_alike_within(MARGIN) } else { 1.into() }
}

#[inline(always)]
pub fn erf<L: DoubleLane, N: Number<Lane = L>, const ESTIMATES: bool>(
    x: Argument<N>,
) -> Rounded<L> {
    // From 4 on in `f32`, and from 6 on in `f64`, the result rounds to 1.
    let size = if N::IS_ROUGH {
        let size = x.size_up_to(4.0);
        size * (size.squared() - N::of(8.0)).polynomial(&ERF)
    } else {
        let (rest, power) = complement::<L, N, ESTIMATES>(x.size_up_to(6.0));
        let near = x.size * x.size.squared().polynomial(&ERF);
        near.provided(x.is_below(0.75), N::of(1.0).plus_smaller(-rest.scaled(power)))
    };
    let is_sure = x.is_held().and(stands::<L, N, ESTIMATES>(size));
    let result = size.rounded_in_range().times_sign(x.bits.high).provided(is_sure);
    x.finish(result.except(x.has_size(0.0), x.bits), x.is_nan())
}

#[inline(always)]
pub fn erfc<L: DoubleLane, N: Number<Lane = L>, const ESTIMATES: bool>(
    x: Argument<N>,
) -> Rounded<L> {
    // At the first bound the result is 0, and at minus the second it is 2.
    let size = x.size_up_to(if N::SERVES_F64 { 28.0 } else { 11.0 });
    let size = if N::IS_ROUGH { size } else { x.size_up_to(7.0).provided(x.is_negative(), size) };
    let (value, power) = complement::<L, N, ESTIMATES>(size);
    let reflected = N::of(2.0).plus_smaller(-value.scaled(power));
    let result = reflected.provided(x.is_negative(), value);
    let rounded = result.rounded_with_underflow(x.is_negative().select(0, power));
    x.finish(rounded.provided(stands::<L, N, ESTIMATES>(result)), x.is_nan())
}
