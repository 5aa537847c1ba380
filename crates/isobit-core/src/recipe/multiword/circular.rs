//! `sin` and `cos`, and the reduction of an angle of any size.

use super::fixed::{Fixed, INFINITY, NAN, Parts, Series, WORDS, window};
use crate::recipe::estimate::DoubleLane;
use crate::recipe::real::Bits;

const QUARTER_PI_Q192: [u32; WORDS] =
    [0x8A67_CC74, 0x2902_4E08, 0x80DC_1CD1, 0xC4C6_628B, 0x2168_C234, 0xC90F_DAA2];
/// The first 1,248 bits of 2/pi, the highest word first.
const TWO_OVER_PI: [u32; 39] = [
    0xA2F9_836E,
    0x4E44_1529,
    0xFC27_57D1,
    0xF534_DDC0,
    0xDB62_9599,
    0x3C43_9041,
    0xFE51_63AB,
    0xDEBB_C561,
    0xB724_6E3A,
    0x424D_D2E0,
    0x0649_2EEA,
    0x09D1_921C,
    0xFE1D_EB1C,
    0xB129_A73E,
    0xE882_35F5,
    0x2EBB_4484,
    0xE99C_7026,
    0xB45F_7E41,
    0x3991_D639,
    0x8353_39F4,
    0x9C84_5F8B,
    0xBDF9_283B,
    0x1FF8_97FF,
    0xDE05_980F,
    0xEF2F_118B,
    0x5A0A_6D1F,
    0x6D36_7ECF,
    0x27CB_09B7,
    0x4F46_3F66,
    0x9E5F_EA2D,
    0x7527_BAC7,
    0xEBE5_F17B,
    0x3D07_39F7,
    0x8A52_92EA,
    0x6BFB_5FB1,
    0x1F8D_5D08,
    0x5603_3046,
    0xFC7B_6BAB,
    0xF0CF_BC20,
];
/// The high word of 2^-27. Below that, `sin x` rounds to `x` and `cos x` to 1.
const TINY: u32 = (1023 - 27) << 20;

/// The size of an `f64` as `count * pi/2` and a rest of at most pi/4.
pub struct Angle<L> {
    /// Only its last two bits are right.
    pub count: L,
    /// The size of the rest, in Q192.
    pub rest: Fixed<L>,
    pub is_negative: L,
}

impl<L: DoubleLane> Angle<L> {
    /// Payne and Hanek's method: the bits of 2/pi that would only add multiples of 4 are skipped, and the next 256 used.
    pub fn of(x: Bits<L>) -> Self {
        const USED: usize = 8;
        const POINT: u32 = 32 * TWO_OVER_PI.len() as u32;
        let Parts { significand, exponent, .. } = Parts::of(x);
        let table: Vec<L> = TWO_OVER_PI.iter().rev().map(|&word| word.into()).collect();
        let first = L::from(POINT - 254).sub(exponent).min(POINT);
        let factor = window::<L, USED, 6>(&table, first);
        let mut product = [L::from(0); USED];
        for (row, &word) in significand.iter().enumerate() {
            let mut carry = L::from(0);
            for place in row..USED {
                (product[place], carry) =
                    L::multiply_add(word, factor[place - row], product[place], carry);
            }
        }

        // The top words are in Q190. Their fraction, read as signed, is the distance to the nearest quarter turn.
        let turns = Fixed(std::array::from_fn(|place| product[USED - WORDS + place]));
        let (distance, is_negative) = turns.shl(2).split_sign();
        let rest = distance.shl(1).times(Fixed::constant(QUARTER_PI_Q192));
        Self { count: turns.top().shr(30).add(is_negative), rest, is_negative }
    }
}

/// `sin(|x| + turn * pi/2)`, with its sign flipped where `flips` is 1. The first term left out is below 2^-161.
fn shifted_sine<L: DoubleLane>(x: Bits<L>, turn: u32, flips: L) -> Bits<L> {
    const LAST: u32 = 37;
    const SERIES: Series = Series::new(LAST as u64, 47);
    let Angle { count, rest, is_negative } = Angle::of(x);
    let count = count.add(turn);
    let is_cosine = count.and(1);

    // The series of (sin r) / r ends with 1/37!, and that of cos r with 1/36!.
    let factor = |round: L| {
        let n = L::from(LAST).sub(is_cosine).sub(round.shl(1));
        n.mul_low(n.sub(1))
    };
    let square = (rest.times(rest), 1.into());
    let series = SERIES.sum(square, LAST as usize / 2, is_cosine.select(LAST, 1), factor);
    let sine = series.times(rest);
    let size = Fixed(std::array::from_fn(|place| is_cosine.select(series.0[place], sine.0[place])));
    let sign = count.shr(1).xor(is_cosine.select(0, is_negative)).xor(flips);
    size.rounded((-190i32 as u32).into(), sign)
}

pub fn sin<L: DoubleLane>(x: Bits<L>) -> Bits<L> {
    let key = Parts::of(x).key;
    let finite = x.provided(key.less(TINY), shifted_sine(x, 0, x.high.shr(31)));
    finite.provided(key.less(INFINITY), Bits::of_word(NAN))
}

pub fn cos<L: DoubleLane>(x: Bits<L>) -> Bits<L> {
    let key = Parts::of(x).key;
    let finite = Bits::of_word(1023 << 20).provided(key.less(TINY), shifted_sine(x, 1, 0.into()));
    finite.provided(key.less(INFINITY), Bits::of_word(NAN))
}
