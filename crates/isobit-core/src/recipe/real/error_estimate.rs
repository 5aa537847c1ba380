//! The fast paths of `erf` and `erfc` for an `f64`.
//!
//! They evaluate the recipe's polynomials, whose terms in plain `f64` round as they do there. One more term of `e^r` is
//! plain here, which moves the value by under 2^-71 of itself. All other steps together move it by less than that.

use std::f64::consts::LOG2_E;

use super::coefficients::{ERF, ERFC, EXP};
use super::error_function::{NEAR, SATURATED, finish_erf, reflected, size_for_erfc};
use super::exponential::SPLIT_LN_2;
use super::number::{Argument, Number, Rounded, two_to};
use super::plain::Plain;
use super::twofold::Twofold;
use crate::recipe::estimate::DoubleLane;

const MARGIN: f64 = two_to(-69);
/// The terms of `ERF` that are sums of two `f64`s. So many of `EXP` are, here.
const LONG_TERMS: usize = ERF.head.len();

/// The power of two of `e^-square`, and what that leaves of the exponent.
#[inline(always)]
fn reduced<L: DoubleLane>(square: Twofold<L>) -> (L, Twofold<L>) {
    let power = (-square).nearest_multiple(LOG2_E);
    (power, (-square).minus_multiple(power, SPLIT_LN_2))
}

/// The other terms of `EXP`, over the power of `r` that they have in common.
#[inline(always)]
fn plain_terms<L: DoubleLane>(r: Twofold<L>) -> Plain<L> {
    r.high.horner(EXP.tail).fma(r.high, Plain::of(EXP.head[LONG_TERMS][0]))
}

/// The polynomial `ERFC`.
///
/// The first parts of `t` and of every second sum are multiples of 2^-25. The next sum is then exact in one `fma`, and
/// the second parts, which stay below 2^-22, carry the rest.
#[inline(always)]
fn slow_factor<L: DoubleLane>(t: Twofold<L>) -> Twofold<L> {
    /// A sum with the first has 2^-25 as its last place, and one with the second 2^-50.
    const ROUNDERS: [f64; 2] = [1.5 * two_to(27), 1.5 * two_to(2)];
    let short = (t.high + Plain::of(ROUNDERS[0])) - Plain::of(ROUNDERS[0]);
    let rest = (t.high - short) + t.low();
    let (mut high, mut low) = (t.high.horner(ERFC.tail), None);
    for (step, &[term, beyond]) in ERFC.head.iter().rev().enumerate() {
        let on_grid = (term + ROUNDERS[1]) - ROUNDERS[1];
        let mut small = high.fma(rest, Plain::of((term - on_grid) + beyond));
        if let Some(low) = low {
            small = t.high.fma(low, small);
        }
        if step % 2 == 0 {
            let sum = high.fma(short, Plain::of(term + ROUNDERS[0])) - Plain::of(ROUNDERS[0]);
            small = small + high.fma(short, Plain::of(on_grid) - sum);
            high = sum;
        } else {
            high = high.fma(short, Plain::of(on_grid));
        }
        low = Some(small);
    }
    Twofold::exact(high).with(low)
}

/// `erfc(x)` over its power of two, from the [rest](reduced) `r` of the exponent and the value of `EXP` there.
#[inline(always)]
fn complement<L: DoubleLane>(x: Twofold<L>, r: Twofold<L>, series: Twofold<L>) -> Twofold<L> {
    let one = Twofold::of(1.0);
    let decay = series.multiply_add(r, one).multiply_add(r, one);
    // A whole number is a multiple of the last place of `x`, so these short sums are exact even where `x` is the larger.
    let above = Twofold::of(-3.0).plus_smaller(x);
    let below = Twofold::of(4.0).plus_smaller(x);
    let divisor = one.plus_smaller(x.scaled(1.into()));
    slow_factor(above / below) * decay / divisor
}

#[inline(always)]
pub fn erf<L: DoubleLane>(x: Argument<Twofold<L>>) -> Rounded<L> {
    let (size, is_near) = (x.size_up_to(SATURATED), x.is_below(NEAR));
    let square = size.squared();
    let (power, r) = reduced(square);
    // An argument needs only one of the two series, and choosing a long term costs a GPU less than adding it does.
    let mut series = Twofold::exact(square.high.horner(ERF.tail).provided(is_near, plain_terms(r)));
    for place in (0..LONG_TERMS).rev() {
        let [near, far] = [Twofold::constant(ERF.head[place]), Twofold::constant(EXP.head[place])];
        series = series.multiply_add(square.provided(is_near, r), near.provided(is_near, far));
    }
    let far = Twofold::of(1.0).plus_smaller(-complement(size, r, series).scaled(power));
    let value = (size * series).provided(is_near, far);
    finish_erf(x, value, value.rounded_within(MARGIN).decided)
}

#[inline(always)]
pub fn erfc<L: DoubleLane>(x: Argument<Twofold<L>>) -> Rounded<L> {
    let size = size_for_erfc(x);
    let (power, r) = reduced(size.squared());
    let mut series = Twofold::exact(plain_terms(r));
    for place in (0..LONG_TERMS).rev() {
        series = series.multiply_add(r, Twofold::constant(EXP.head[place]));
    }
    let (value, power) = reflected(x, (complement(size, r, series), power));
    let stands = value.rounded_within(MARGIN).decided;
    x.finish(value.rounded_with_underflow(power).provided(stands), x.is_nan())
}
