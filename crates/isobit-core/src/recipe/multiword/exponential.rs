//! `exp` and `log`.

use super::fixed::{Fixed, INFINITY, NAN, Parts, Series, WORDS};
use crate::recipe::SIGN;
use crate::recipe::estimate::DoubleLane;
use crate::recipe::real::Bits;

const LN_2_Q190: [u32; WORDS] =
    [0x9CA6_2D8B, 0xD03C_D0C9, 0x00FC_BDAB, 0xF278_ECE6, 0xF473_DE6A, 0x2C5C_85FD];
const LN_2_Q180: [u32; WORDS] =
    [0x3267_298B, 0x6AF4_0F34, 0x3980_3F2F, 0x9ABC_9E3B, 0x7F7D_1CF7, 0x000B_1721];

/// `e^r` in Q190, for an `r` in Q190 that is up to 0.35 in size. The first term left out is below 2^-172.
fn exponential<L: DoubleLane>(size: Fixed<L>, is_negative: L) -> Fixed<L> {
    const TERMS: u32 = 32;
    const SERIES: Series = Series::new(TERMS as u64, 73);
    SERIES.sum((size.shl(2), is_negative), TERMS as usize, 1.into(), |round| {
        L::from(TERMS).sub(round)
    })
}

pub fn exp<L: DoubleLane>(x: Bits<L>) -> Bits<L> {
    const LOG2_E_Q31: u32 = 0xB8AA_3B29;
    /// The high word of 768, past which the result is 0 or infinite.
    const LARGEST: u32 = 0x4088_0000;
    let (key, is_negative) = (Parts::of(x).key, x.high.shr(31));
    let Parts { significand, exponent, .. } =
        Parts::of(x.provided(key.less(LARGEST), Bits::of_word(LARGEST)));

    // |x| = count * ln 2 + r. As r is small, its low bits are all that need computing.
    let in_q21 = Fixed::of_significand(significand, exponent.add(160 + 21)).top();
    let count = in_q21.mul_high(LOG2_E_Q31).add(1 << 19).shr(20);
    let multiple = Fixed::constant(LN_2_Q190).times_word(count);
    let rest =
        Fixed::of_significand(significand, exponent.add(190)).plus_signed(multiple, 1.into());
    let (size, is_below) = rest.split_sign();
    let power = is_negative.select(L::from(0).sub(count), count).sub(190);
    let result = exponential(size, is_below.xor(is_negative)).rounded(power, 0.into());
    Bits::of_word(NAN).provided(key.greater(INFINITY), result)
}

/// The size of `log(1 + z)` in Q190, for a `z` in Q190 that is below 2^-8 in size.
fn log_of_one_plus<L: DoubleLane>(size: Fixed<L>, is_negative: L) -> Fixed<L> {
    const TERMS: u32 = 22;
    /// A multiple of each of 1 to 22, which makes the coefficients whole, and 2^223 over it.
    const MULTIPLE: u32 = 16 * 232_792_560;
    const INVERSE: [u32; WORDS] =
        [0x4B4B_5484, 0x8BA3_7C53, 0xA86B_CAAE, 0xBAC2_24BF, 0xB19C_22E8, 0x9399_1CBF];
    let (z, subtracts) = (size.shl(2), is_negative.xor(1));
    let [sum] = Fixed::iterate(TERMS as usize, [Fixed::of_top(0)], |[sum], round| {
        let coefficient = L::from(MULTIPLE).quotient_of_words(L::from(TERMS).sub(round));
        [Fixed::of_top(coefficient).plus_signed(sum.times(z), subtracts)]
    });
    // The sum times the inverse is in Q191.
    sum.times(Fixed::constant(INVERSE)).times(size.shl(1))
}

/// With `x = m 2^e` and a rough `y` for `log m`, it is `e ln 2 + y + log(1 + z)`, where `1 + z = m e^-y`.
pub fn log<L: DoubleLane>(x: Bits<L>) -> Bits<L> {
    const SQRT_2_Q30: u32 = 0x5A82_799A;
    const ONE_Q30: u32 = 1 << 30;
    let Parts { significand: [low, high], exponent, key } = Parts::of(x);
    let length =
        high.select(L::from(64).sub(high.leading_zeros()), L::from(32).sub(low.leading_zeros()));
    let is_halved =
        Fixed::of_significand([low, high], L::from(191).sub(length)).top().greater(SQRT_2_Q30);
    let point = length.sub(1).add(is_halved);
    let m = Fixed::of_significand([low, high], L::from(190).sub(point));

    // The size of y is 2 |m - 1| / (m + 1), in Q15. Next to 1 it is 0, and z is then exact.
    let is_below_one = m.top().less(ONE_Q30);
    let distance = is_below_one.select(L::from(ONE_Q30).sub(m.top()), m.top().sub(ONE_Q30));
    let rough = distance.shl(1).quotient_of_words(m.top().add(ONE_Q30).shr(15));
    let y = Fixed::of_top(rough.shl(15));
    let corrected = m.shl(1).times(exponential(y, is_below_one.xor(1)).shl(1));
    let product = Fixed(std::array::from_fn(|place| rough.select(corrected.0[place], m.0[place])));
    let (z, z_is_negative) = product.plus_signed(Fixed::of_top(ONE_Q30), 1.into()).split_sign();

    // The sum is in Q180.
    let e = exponent.add(point);
    let e_is_negative = e.shr(31);
    let whole = Fixed::constant(LN_2_Q180).times_word(e_is_negative.select(L::from(0).sub(e), e));
    let (size, is_negative) = whole
        .negated_if(e_is_negative)
        .plus_signed(y.shr(10), is_below_one)
        .plus_signed(log_of_one_plus(z, z_is_negative).shr(10), z_is_negative)
        .split_sign();
    let positive =
        x.provided(key.equals(INFINITY), size.rounded((-180i32 as u32).into(), is_negative));
    let number = Bits::of_word(NAN).provided(key.greater(INFINITY).or(x.high.shr(31)), positive);
    number.provided(key, Bits::of_word(SIGN | INFINITY))
}
