//! The tangent, and the inverse circular functions.

use super::coefficients::{ATAN, COS, SIN};
use super::number::{Argument, Bits, Number, QUARTER_PI, QuarterTurns, Rounded, two_to};
use super::plain::Plain;
use super::twofold::Twofold;
use crate::recipe::estimate::DoubleLane;
use crate::recipe::multiword::Angle;

/// The sine and the cosine of an angle up to pi/4 in size.
#[inline(always)]
pub fn sine_and_cosine<N: Number>(r: N) -> (N, N) {
    let square = r.squared();
    let sine = r.plus_smaller_product(r * square, square.polynomial(&SIN));
    (sine, N::of(1.0).plus_smaller_product(square, square.polynomial(&COS)))
}

#[inline(always)]
pub fn tan<L: DoubleLane, N: Number<Lane = L>>(
    x: Argument<N>,
    turns: QuarterTurns<N>,
) -> Rounded<L> {
    let (sine, cosine) = sine_and_cosine(turns.rest);
    let is_odd = turns.count.and(1);
    let ratio = (-cosine).provided(is_odd, sine) / sine.provided(is_odd, cosine);
    let result = ratio.rounded().times_sign(x.bits.high).provided(turns.is_valid);
    x.finish_through_zero(result, x.is_not_finite())
}

/// The recipe of `tan` in `f64`. An angle that is too large for `f64` steps is reduced in integers.
pub fn tan_of_any_size<L: DoubleLane>(x: Bits<L>) -> Bits<L> {
    let x = Argument::<Twofold<L>>::new(x);
    let (near, far) = (x.size.quarter_turns(x.bits), Angle::of(x.bits));
    let mut rest = Twofold::of(0.0);
    for (place, &word) in (0..).zip(&far.rest.0) {
        let whole = Plain::<L>::integer(word.xor(1 << 31)) + Plain::of(two_to(31));
        rest = rest + Twofold::exact(whole * Plain::of(two_to(32 * place - 192)));
    }
    let turns = QuarterTurns {
        count: near.is_valid.select(near.count, far.count),
        rest: near.rest.provided(near.is_valid, rest.negated_if(far.is_negative)),
        is_valid: 1.into(),
    };
    tan(x, turns).bits
}

/// The angle of the point `(x, y)`, or where `is_reflected` is 1 of `(-x, y)`. Neither is negative, and not both are 0.
///
/// It is a multiple of pi/4, and the arctangent of a quotient that is at most tan(pi/8) in size.
#[inline(always)]
pub fn angle<L: DoubleLane, N: Number<Lane = L>>(y: N, x: N, is_reflected: L) -> N {
    let slope = N::of(0.414_215);
    let (is_flat, is_steep) = (y.key().less((x * slope).key()), x.key().less((y * slope).key()));
    let numerator = y.provided(is_flat, (-x).provided(is_steep, y - x));
    let u = numerator / x.provided(is_flat, y.provided(is_steep, y + x));
    let square = u.squared();
    let rest = u.plus_smaller_product(u * square, square.polynomial(&ATAN));
    let eighths = is_flat.select(0, is_steep.add(1));
    let eighths = is_reflected.select(L::from(4).sub(eighths), eighths);
    (N::integer(eighths) * N::constant(QUARTER_PI)).plus_smaller(rest.negated_if(is_reflected))
}

#[inline(always)]
pub fn atan<L: DoubleLane, N: Number<Lane = L>>(x: Argument<N>) -> Rounded<L> {
    let result = angle(x.size_up_to(two_to(80)), N::of(1.0), 0.into()).rounded();
    x.finish_through_zero(result.times_sign(x.bits.high), x.is_nan())
}

/// The size of `x`, or an ordinary one if that is above 1. A GPU's roots and quotients take a slow
/// way for a NaN.
#[inline(always)]
fn size_up_to_one<N: Number>(x: Argument<N>) -> N {
    N::of(0.5).provided(x.is_above(1.0), x.size)
}

/// `sqrt(1 - x^2)`.
#[inline(always)]
fn other_side<N: Number>(x: N) -> N {
    ((N::of(1.0) - x) * (N::of(1.0) + x)).sqrt()
}

#[inline(always)]
pub fn asin<L: DoubleLane, N: Number<Lane = L>>(x: Argument<N>) -> Rounded<L> {
    let size = size_up_to_one(x);
    let result = angle(size, other_side(size), 0.into()).rounded();
    x.finish_through_zero(result.times_sign(x.bits.high), x.is_above(1.0))
}

#[inline(always)]
pub fn acos<L: DoubleLane, N: Number<Lane = L>>(x: Argument<N>) -> Rounded<L> {
    let size = size_up_to_one(x);
    x.finish(angle(other_side(size), size, x.is_negative()).rounded(), x.is_above(1.0))
}
