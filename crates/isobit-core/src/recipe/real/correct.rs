//! The fast paths of the correctly rounded `f64` functions.
//!
//! Each value is off by less than 2^-72 of its size, and stands if an error of 2^-71 could not change its rounding.
//! That leaves about one argument in 2^17 to the recipe. The steps on two parts lose under 2^-98 in all, so the
//! bound is the sum of these:
//!
//! | | Reduction | Polynomial | Its terms in plain `f64`, with 4 roundings' worth of error | Sum |
//! | --- | --- | --- | --- | --- |
//! | `exp` | 2^-84 | 2^-74.6 | under 2^-22.4 of the result, so 2^-73.4 | 2^-72.9 |
//! | `log` | exact | 2^-77.4 | under 2^-23.4, so 2^-74.4; with a power of two, no more | 2^-74.2 |
//! | `sin`, `cos` | 2^-74 | 2^-77.8 | under 2^-24.7, so 2^-75.7 | 2^-73.5 |

use super::coefficients::{COS, SIN};
use super::exponential::{Exponential, LARGEST};
use super::logarithm::{Logarithm, with_special_values};
use super::number::{Argument, Bits, Number, Rounded, two_to};
use super::plain::Plain;
use super::twofold::Twofold;
use crate::recipe::estimate::DoubleLane;

const MARGIN: f64 = two_to(-71);

/// A subnormal result is rounded as its sum with the smallest normal number, which has the same
/// last place.
#[inline(always)]
pub fn exp<L: DoubleLane>(x: Argument<Twofold<L>>) -> Rounded<L> {
    let e = Exponential::of(x.up_to(LARGEST));
    let fraction = e.fraction();
    let is_subnormal = fraction.key().shr(20).add(e.power).less_signed(1);
    let smallest_normal = is_subnormal.select(L::from(1).sub(e.power).shl(20), 0);
    let sum = Twofold::size_of(Bits::of_word(smallest_normal)).plus_smaller(fraction);
    let Rounded { bits, decided } = sum.rounded_within(MARGIN);
    let biased = bits.high.shr(20).add(e.power);
    let bits = Bits { high: bits.high.add(e.power.sub(is_subnormal).shl(20)), ..bits };
    let result = Rounded { bits, decided: decided.and(L::from(0).less_signed(biased)) };
    x.finish(result.except(L::from(2046).less_signed(biased), x.infinity(0)), x.is_nan())
}

#[inline(always)]
pub fn log<L: DoubleLane>(x: Argument<Twofold<L>>) -> Rounded<L> {
    with_special_values(x, Logarithm::of_size(x).value().rounded_within(MARGIN))
}

/// `sin(|x| + turn * pi/2)`. The two polynomials share their steps, and differ in coefficients.
#[inline(always)]
fn shifted_sine<L: DoubleLane>(x: Argument<Twofold<L>>, turn: u32) -> Rounded<L> {
    let turns = x.size.many_quarter_turns();
    let count = turns.count.add(turn);
    let (is_cosine, square) = (count.and(1), turns.rest.squared());
    let last = COS.tail.len() - 1;
    let mut tail = Plain::of(COS.tail[last]).provided(is_cosine, Plain::of(0.0));
    for place in (0..last).rev() {
        let coefficient =
            Plain::of(COS.tail[place]).provided(is_cosine, Plain::of(SIN.tail[place]));
        tail = tail.fma(square.high, coefficient);
    }
    let mut sum = Twofold::exact(tail);
    for place in (0..COS.head.len()).rev() {
        let (of_cosine, of_sine) =
            (Twofold::constant(COS.head[place]), Twofold::constant(SIN.head[place]));
        sum = sum.multiply_add(square, of_cosine.provided(is_cosine, of_sine));
    }
    let one = Twofold::of(1.0);
    let value = sum.multiply_add(square, one) * one.provided(is_cosine, turns.rest);
    value.rounded_within(MARGIN).times_sign(count.shl(30)).provided(turns.is_valid)
}

#[inline(always)]
pub fn sin<L: DoubleLane>(x: Argument<Twofold<L>>) -> Rounded<L> {
    let result = shifted_sine(x, 0).times_sign(x.bits.high);
    x.finish_through_zero(result, x.is_not_finite())
}

#[inline(always)]
pub fn cos<L: DoubleLane>(x: Argument<Twofold<L>>) -> Rounded<L> {
    x.finish(shifted_sine(x, 1), x.is_not_finite())
}
