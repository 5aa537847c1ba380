//! The `f64` functions of two arguments, with the special values of C99.

use std::f64::consts::FRAC_2_PI;

use super::circular::{angle, sine_and_cosine};
use super::exponential::{Exponential, LARGEST};
use super::logarithm::Logarithm;
use super::number::{Argument, Bits, Number, QuarterTurns, Rounded, key_of, two_to};
use super::plain::Plain;
use super::twofold::Twofold;
use crate::recipe::SIGN;
use crate::recipe::estimate::DoubleLane;

/// The sizes of two floats over a power of two that brings the larger near 1, and that power.
#[inline(always)]
fn near_one<L: DoubleLane>(
    a: Argument<Twofold<L>>,
    b: Argument<Twofold<L>>,
) -> ([Twofold<L>; 2], L) {
    let power = a.key.max(b.key).shr(20).max(1).min(2045).sub(1023);
    let shift = L::from(0).sub(power);
    ([a.size.scaled(shift), b.size.scaled(shift)], power)
}

#[inline(always)]
pub fn hypot<L: DoubleLane>(x: Argument<Twofold<L>>, y: Argument<Twofold<L>>) -> Rounded<L> {
    let ([a, b], power) = near_one(x, y);
    let result = (a.squared() + b.squared()).sqrt().rounded_scaled(power);
    let is_infinite = x.has_size(f64::INFINITY).or(y.has_size(f64::INFINITY));
    x.finish(result, x.is_nan().or(y.is_nan())).except(is_infinite, x.infinity(0))
}

/// The angle of the point `(x, |y|)`.
#[inline(always)]
fn upper_angle<L: DoubleLane>(y: Argument<Twofold<L>>, x: Argument<Twofold<L>>) -> Twofold<L> {
    let ([up, across], _) = near_one(y, x);
    // Beside an infinity, which counts as 1, a finite number counts as 0. Beside a `y` of 0, any `x` counts as 1.
    let (up_is_infinite, across_is_infinite) =
        (y.has_size(f64::INFINITY), x.has_size(f64::INFINITY));
    let is_special = up_is_infinite.or(across_is_infinite).or(y.has_size(0.0));
    let up = Twofold::integer(up_is_infinite).provided(is_special, up);
    let across =
        Twofold::integer(across_is_infinite.or(y.has_size(0.0))).provided(is_special, across);
    angle(up, across, x.is_negative())
}

#[inline(always)]
pub fn atan2<L: DoubleLane>(y: Argument<Twofold<L>>, x: Argument<Twofold<L>>) -> Rounded<L> {
    // A tiny angle is the quotient itself, whose dividend may not survive being scaled.
    let quotient = y.size.high / x.size.high;
    let is_tiny = quotient.key().less(key_of(two_to(-60))).and(x.is_negative().xor(1));
    let size = upper_angle(y, x).rounded().except(is_tiny, Bits::of_double(quotient.0));
    x.finish(size.times_sign(y.bits.high), x.is_nan().or(y.is_nan()))
}

/// The remainder where the quotient is below 2^51. That of the nearest whole quotient is one exact step.
#[inline(always)]
pub fn fmod<L: DoubleLane>(x: Argument<Twofold<L>>, y: Argument<Twofold<L>>) -> Rounded<L> {
    let (dividend, divisor) = (x.size.high, y.size.high);
    let quotient = dividend / divisor;
    let whole = (quotient + Plain::of(two_to(52))) - Plain::of(two_to(52));
    let rest = (-whole).fma(divisor, dividend);
    let [low, high] = L::words(rest.0);
    let is_negative = high.shr(31).and(high.shl(1).or(low).equals(0).xor(1));
    let size = Bits::<L>::of_double((rest + divisor).provided(is_negative, rest).0);
    let bits = Bits { high: size.high.and(!SIGN).or(x.bits.high.and(SIGN)), ..size };
    let is_short = quotient.key().less(key_of(two_to(51)));
    let result = Rounded::sure(bits).provided(is_short).except(y.has_size(f64::INFINITY), x.bits);
    x.finish(result, x.has_size(f64::INFINITY).or(y.has_size(0.0)).or(x.is_nan()).or(y.is_nan()))
}

/// `x`, or `LARGEST` with its sign if that is smaller.
#[inline(always)]
fn within_range<L: DoubleLane>(x: Twofold<L>) -> Twofold<L> {
    let bound = Twofold::of(LARGEST).negated_if(x.key().shr(31));
    x.provided(x.key().and(!SIGN).less(key_of(LARGEST)), bound)
}

/// Whether the size of `y` is a whole number, and whether it is an odd one.
#[inline(always)]
fn parity<L: DoubleLane>(y: Argument<Twofold<L>>) -> (L, L) {
    let size = y.size.high;
    let offset = Plain::of(two_to(52)).provided(y.is_below(two_to(52)), Plain::of(0.0));
    let in_units = size + offset;
    let is_whole = Bits::<L>::of_double((in_units - offset).0).equals(Bits::of_double(size.0));
    (is_whole, is_whole.and(y.is_below(two_to(53))).and(L::words(in_units.0)[0]))
}

/// `exp(y log |x|)`, but that a square is the plain product.
#[inline(always)]
pub fn pow<L: DoubleLane>(x: Argument<Twofold<L>>, y: Argument<Twofold<L>>) -> Rounded<L> {
    let product = Logarithm::of_size(x).value() * y.up_to(two_to(80));
    let (is_zero, is_infinite) = (x.has_size(0.0), x.has_size(f64::INFINITY));
    let extreme = x.infinity(0).provided(is_zero.equals(y.is_negative()), Bits::of_word(0));
    let is_square = y.has_size(2.0).and(y.is_negative().xor(1));
    let (is_whole, is_odd) = parity(y);
    let result = Exponential::of(within_range(product))
        .rounded()
        .except(is_zero.or(is_infinite), extreme)
        .except(is_square, Bits::of_double((x.size.high * x.size.high).0))
        .times_sign(x.bits.high.and(is_odd.shl(31)));

    let is_complex = x.is_negative().and(is_zero.or(is_infinite).or(is_whole).xor(1));
    let one = Bits::of_word(key_of(1.0));
    x.finish(result, x.is_nan().or(y.is_nan()).or(is_complex))
        .except(y.has_size(0.0).or(x.bits.equals(one)), one)
}

/// `exp(w log z)`, for the parts of two finite complex numbers, of which `z` is not 0. The logarithm and the product
/// are kept to about 2^-66. The second result is 0 where the angle of the power is too large to be reduced here.
pub fn complex_power<L: DoubleLane>(z: [Bits<L>; 2], w: [Bits<L>; 2]) -> ([Bits<L>; 2], L) {
    let [x, y] = z.map(Argument::<Twofold<L>>::new);
    let [u, v] = w.map(|part| Argument::<Twofold<L>>::new(part).up_to(two_to(900)));
    let ([a, b], power) = near_one(x, y);
    let of_square = Logarithm::of(a.squared() + b.squared()).times_two_to(power.shl(1));
    let logarithm = of_square.value().scaled(u32::MAX.into());
    let argument = upper_angle(y, x).negated_if(y.is_negative());

    let size = Exponential::of(within_range(u * logarithm - v * argument));
    let phase = u * argument + v * logarithm;
    let is_valid = phase.key().and(!SIGN).less(key_of(two_to(30)));
    let count = phase.nearest_multiple(FRAC_2_PI);
    let QuarterTurns { rest, .. } = Twofold::exact(phase.high).quarter_turns(x.bits);
    let (sine, cosine) = sine_and_cosine(rest + Twofold::exact(phase.low()));
    let part = |count: L| {
        let factor = cosine.provided(count.and(1), sine).negated_if(count.and(2));
        (size.fraction() * factor).rounded_scaled(size.power).bits
    };
    ([part(count.add(1)), part(count)], is_valid)
}
