//! The fast paths of `sin`, `cos`, `exp` and `log`: each in `f64` to about 2^-46, with a test of
//! whether that decides the rounding. It does for all but about one input in 2^18 of its range.

use std::f64::consts::{FRAC_PI_2, LN_2};

use super::{Estimate, Lane, ROUNDER, magnitude, nearest_integer, polynomial, reciprocal};
use crate::DType;
use crate::recipe::trigonometric::TINY;
use crate::recipe::{INFINITY, ONE, SIGN};

/// The whole number that is within 0.5157 of `x / pi + turn / 2`, where `x` is from 0 to 2^20.
#[inline(always)]
fn nearest_half_turns<L: Lane>(x: L, turn: u32) -> L {
    const HEAD: f32 = std::f32::consts::FRAC_1_PI;
    const TAIL: f32 = (std::f64::consts::FRAC_1_PI - HEAD as f64) as f32;
    let small = x.float_fma(TAIL.to_bits(), (0.5 * turn as f32).to_bits());
    x.float_fma(HEAD.to_bits(), small).float_add(ROUNDER).sub(ROUNDER)
}

/// `sin(x + turn * pi/2)`, where `x` is not negative and `turn` is 0 or 1.
#[inline(always)]
fn shifted_sine<L: Lane>(x: L, turn: u32) -> Estimate<L> {
    const LARGEST_ANGLE: u32 = 1_048_576f32.to_bits();
    const REST_OF_HALF_PI: f64 = 6.123233995736766e-17;
    // The angle is `halves * pi + r`. The polynomial allows `|r| <= 1.62`.
    let halves = nearest_half_turns(x, turn);
    let quarters = halves.shl(1).sub(turn).widen(DType::I32);
    let rough = L::fma(quarters, L::double(-FRAC_PI_2), x.widen(DType::F32));
    let r = L::fma(quarters, L::double(-REST_OF_HALF_PI), rough);
    let coefficients = [
        -7.393087425215646e-13,
        1.6049924170724243e-10,
        -2.505194561827123e-08,
        2.7557317731015958e-06,
        -0.00019841269834744833,
        0.008333333333322635,
        -0.16666666666666638,
        1.0,
    ];
    let (sine, safe) = L::narrow(L::mul(r, polynomial::<L, _>(L::mul(r, r), coefficients)));
    Estimate { value: sine.xor(halves.shl(31)), decided: safe.and(x.less(LARGEST_ANGLE)) }
}

#[inline(always)]
pub fn sin<L: Lane>(x: L) -> Estimate<L> {
    let size = magnitude(x);
    shifted_sine(size, 0).times_sign(x).except(size.less(TINY), x)
}

#[inline(always)]
pub fn cos<L: Lane>(x: L) -> Estimate<L> {
    shifted_sine(magnitude(x), 1)
}

#[inline(always)]
pub fn exp<L: Lane>(x: L) -> Estimate<L> {
    // At these two and beyond, the result is 0 or infinite.
    const LOWEST: u32 = (-104f32).to_bits();
    const HIGHEST: u32 = 89f32.to_bits();
    // From this down, it is subnormal.
    const SUBNORMAL: u32 = (-87.33655f32).to_bits();
    let is_number = magnitude(x).less(INFINITY + 1);
    let x = x.less_signed(HIGHEST).select(x.min(LOWEST), HIGHEST);
    // x = power * ln 2 + r.
    let power = nearest_integer(x, std::f32::consts::LOG2_E);
    let r = L::fma(power.widen(DType::I32), L::double(-LN_2), x.widen(DType::F32));
    let coefficients = [
        2.762145165629273e-07,
        2.763414154487944e-06,
        2.480151836073713e-05,
        0.00019841187461440394,
        0.001388888891916876,
        0.008333333369382136,
        0.04166666666661995,
        0.1666666666661146,
        0.5000000000000001,
        1.0000000000000013,
        1.0,
    ];
    let fraction = polynomial::<L, _>(r, coefficients);
    // A subnormal is rounded in a sum with the smallest normal number, which has the same last place.
    let (is_normal, exponent) = (x.less(SUBNORMAL), power.shl(23));
    let smallest_normal = is_normal.select(0, L::from(f32::MIN_POSITIVE.to_bits()).sub(exponent));
    let (sum, safe) =
        L::narrow(L::fma(smallest_normal.widen(DType::F32), L::double(1.0), fraction));
    let value = is_normal.select(sum.add(exponent), sum.sub(smallest_normal));
    Estimate { value: value.min(INFINITY), decided: safe.and(is_number) }
}

/// Writes a positive, normal `x` as `m 2^e`, with `m` from 1/sqrt(2) to sqrt(2). Gives `e`, and
/// `s = (m - 1) / (m + 1)` with two roundings. Then `log m = 2 atanh s`.
#[inline(always)]
pub fn reduce_logarithm<L: Lane>(x: L) -> (L::Double, L::Double) {
    let e = x.sub(std::f32::consts::FRAC_1_SQRT_2.to_bits()).sar(23);
    let m = x.sub(e.shl(23));
    let numerator = m.float_add(ONE | SIGN).widen(DType::F32);
    let minus_denominator = L::fma(numerator, L::double(-1.0), L::double(-2.0));
    let rough = L::from(ONE).float_div(m.float_add(ONE)).widen(DType::F32);
    (e.widen(DType::I32), L::mul(numerator, reciprocal::<L>(minus_denominator, rough)))
}

#[inline(always)]
pub fn log<L: Lane>(x: L) -> Estimate<L> {
    let (e, s) = reduce_logarithm(x);
    let coefficients = [
        0.16624587178390532,
        0.18140010272578447,
        0.22222866482782105,
        0.28571424099667425,
        0.4000000001132837,
        0.6666666666666202,
        2.0,
    ];
    let log_m = L::mul(s, polynomial::<L, _>(L::mul(s, s), coefficients));
    let (value, safe) = L::narrow(L::fma(e, L::double(LN_2), log_m));
    let is_normal = x.within(f32::MIN_POSITIVE.to_bits(), INFINITY - 1);
    Estimate { value, decided: safe.and(is_normal) }
        .except(x.equals(ONE), 0)
        .except(magnitude(x).equals(0), INFINITY | SIGN)
}
