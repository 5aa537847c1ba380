//! The fast paths of `pow` and `powi`.
//!
//! The recipe's logarithm has 58 good bits, so before its last rounding it is within 2^-51 of the true
//! power, relatively. An estimate within 2^-44 that [rounds safely](Lane::narrow) therefore has its
//! bits. That leaves one result in 2^18 undecided, and every exact tie, such as 11^7: the recipe rounds
//! those as its own errors fall.

use super::elementary::reduce_logarithm;
use super::{Estimate, Lane, magnitude, nearest_integer, polynomial};
use crate::recipe::{INFINITY, ONE, SIGN};
use crate::{DType, NAN_F32};

const SMALLEST_NORMAL: u32 = f32::MIN_POSITIVE.to_bits();

/// `fraction * 2^power` as an `f32`, which may be subnormal or infinite. `fraction` is from 1 to 2, or
/// outside that by up to 2^-14, and `power` is from -200 to 128.
#[inline(always)]
fn round_scaled<L: Lane>(fraction: L::Double, power: L) -> Estimate<L> {
    // A subnormal is rounded as the fraction of a number from 1 to 2, which has the same last place.
    let is_subnormal = power.less_signed(-126i32 as u32);
    let scale = is_subnormal.select(power.add(127 + 126).shl(23), ONE).widen(DType::F32);
    let offset = is_subnormal.widen(DType::U32);
    let (rounded, safe) = L::narrow(L::fma(fraction, scale, offset));
    let bits = rounded.add(is_subnormal.select(ONE.wrapping_neg(), power.shl(23)));
    let is_as_expected = bits.less(SMALLEST_NORMAL).equals(is_subnormal);
    Estimate { value: bits.min(INFINITY), decided: safe.and(is_as_expected) }
}

/// `|x|` to the power `y`, which is below 2^41 in size, for any `x` but a NaN. If `y` is 0, then `x`
/// must be neither 0 nor infinite.
///
/// `log2 |x|` takes five roundings, and its polynomial is within 2^-55. Wherever the result is normal,
/// `y log2 |x|` is below 128, so they move the result by under 2^-44.2. The power of 2 adds 2^-50. A
/// subnormal result has a wider margin, since its last place is larger.
#[inline(always)]
fn power<L: Lane>(x: L, y: L::Double, is_y_negative: L) -> Estimate<L> {
    let size = magnitude(x);
    let (e, s) = reduce_logarithm(size);
    let coefficients = [
        0.21366107459216888,
        0.22091288172814738,
        0.26233436006605354,
        0.32059853477492645,
        0.41219858584220176,
        0.5770780163455145,
        0.9617966939259898,
        2.8853900817779268,
    ];
    let log = L::fma(s, polynomial::<L, _>(L::mul(s, s), coefficients), e);

    // y log2 |x| = whole + r, with r from 0 to 1, or outside that by up to 2^-16.
    let (lowered, _) = L::narrow(L::fma(y, log, L::double(-0.5)));
    let minus_whole = nearest_integer(lowered, -1.0);
    let r = L::fma(y, log, minus_whole.widen(DType::I32));
    let coefficients = [
        1.0002153080292376e-08,
        9.436202317663763e-08,
        1.331792484556823e-06,
        1.5244054263670163e-05,
        0.00015403999977452396,
        0.0013333541888999913,
        0.009618129457674077,
        0.055504108620933336,
        0.24022650696191808,
        0.6931471805598749,
        1.0000000000000002,
    ];
    let is_extreme = size.equals(0).or(size.equals(INFINITY));
    round_scaled(polynomial::<L, _>(r, coefficients), L::from(0).sub(minus_whole))
        .except(L::from(128f32.to_bits()).less_signed(lowered), INFINITY)
        .except(lowered.greater((-160f32).to_bits()), 0)
        .provided(size.greater(SMALLEST_NORMAL - 1))
        .except(is_extreme, size.equals(0).equals(is_y_negative).select(INFINITY, 0))
}

#[inline(always)]
pub fn pow<L: Lane>(x: L, y: L) -> Estimate<L> {
    /// From here on, every power of a number other than 1 overflows or vanishes.
    const HUGE: u32 = (127 + 40) << 23;
    let size = magnitude(y);

    // The bits of `y` from its units down. For a size below 1 they are 0, as for a large one.
    let places = size.shr(23).sub(127).min(31);
    let from_units = size.shl(8).or(SIGN).shl(places);
    let has_fraction = from_units.shl(1).greater(0).or(size.less(ONE));
    let sign = from_units.equals(SIGN).select(x, 0);

    let is_nan = magnitude(x).max(size).greater(INFINITY);
    let is_invalid = x.within(SIGN + 1, (SIGN | INFINITY) - 1).and(has_fraction);
    let bounded = size.min(HUGE).or(y.and(SIGN));
    power(x, bounded.widen(DType::F32), y.shr(31))
        .times_sign(sign)
        .except(is_nan.or(is_invalid), NAN_F32)
        .except(x.equals(ONE).or(size.equals(0)), ONE)
}

/// The power of `x` whose magnitude is `size`, with the special values that any `n` has.
#[inline(always)]
fn signed_power<L: Lane>(size: Estimate<L>, x: L, n: L) -> Estimate<L> {
    size.times_sign(x.and(n.shl(31)))
        .except(magnitude(x).greater(INFINITY), NAN_F32)
        .except(n.equals(0), ONE)
}

#[inline(always)]
pub fn powi<L: Lane>(x: L, n: L) -> Estimate<L> {
    signed_power(power(x, n.widen(DType::I32), n.shr(31)), x, n)
}

/// `powi` for `n` below 8, by squaring. Its four products are within 2^-51 of the true power.
#[inline(always)]
pub fn small_powi<L: Lane>(x: L, n: L) -> Estimate<L> {
    let size = magnitude(x);
    let significand = size.and(!INFINITY).or(ONE);
    let mut product = n.and(4).select(significand, ONE).widen(DType::F32);
    for bit in [2, 1] {
        let factor = n.and(bit).select(significand, ONE).widen(DType::F32);
        product = L::mul(L::mul(product, product), factor);
    }

    // The product is from 1 to 128. It is scaled by its own exponent, to be near 1 to 2 again.
    let carried = L::narrow(product).0.and(INFINITY);
    let fraction = L::mul(product, L::from(2 * ONE).sub(carried).widen(DType::F32));
    let power = size.shr(23).sub(127).mul_low(n).add(carried.shr(23).sub(127));

    // The first power is `x` itself. Any higher one of a subnormal vanishes, as the scaling finds.
    let result = round_scaled(fraction, power)
        .except(L::from(127 + 1).less_signed(power), INFINITY)
        .except(power.less_signed(-160i32 as u32), 0)
        .except(n.equals(1), size);
    signed_power(result, x, n).provided(n.less(8))
}

/// `powi` for an `n` of 2, as one product in `f32`.
///
/// A square has 48 bits, so unless it is a tie, it is further from one than the recipe's error. It
/// is a tie if it has exactly 25, which takes a significand of exactly 13 bits that is below sqrt(2).
/// From 1 up, every error of the recipe is then downward. So is the rounding of the product, since an
/// odd square is 1 modulo 4. Only the ties below 1 are undecided.
#[inline(always)]
pub fn square<L: Lane>(x: L) -> Estimate<L> {
    /// Squares are normal from 2^-63 up to 2^64, and vanish below 2^-76.
    const FIRST_NORMAL: u32 = (127 - 63) << 23;
    const LAST_FINITE: u32 = ((127 + 64) << 23) - 1;
    const VANISHING: u32 = (127 - 76) << 23;
    const FRACTION_OF_SQRT_2: u32 = std::f32::consts::SQRT_2.to_bits() - ONE;
    let size = magnitude(x);
    let is_tie = x.and(0xFFF).equals(0x800).and(size.and(!INFINITY).less(FRACTION_OF_SQRT_2));
    let is_normal = size.within(FIRST_NORMAL, LAST_FINITE);
    Estimate { value: x.float_mul(x), decided: is_tie.and(size.less(ONE)).xor(1).and(is_normal) }
        .except(size.less(VANISHING), 0)
        .except(size.greater(LAST_FINITE), size.greater(INFINITY).select(NAN_F32, INFINITY))
}
