//! An exact sum of products of `f64`s as many sums of integers, for a backend that has no such sum of its own.
//!
//! Limb `k` of a product is its 32 bits from 2^(32 k - 2148) up, with its sign. Three more limbs count the NaNs and
//! the infinities of each sign.

use std::ops::Range;

use super::convert::INFINITY_F64;
use super::double::{self, nearest};
use super::float::{Unpacked, magnitude};
use super::long::Long;
use crate::NAN_F64;
use crate::trace::{Wide, Word, iterate};

/// The most terms whose limbs add up within 63 bits.
pub const MOST_TERMS: usize = (1 << 31) - 1;
/// The limbs that count NaNs, +infinities and -infinities come first.
const COUNTERS: u32 = 3;
/// The exponent of the last bit of the smallest product, negated.
const LOWEST_BIT: u32 = 2148;

/// The limbs that a sum can reach.
#[derive(Clone)]
pub struct Limbs(Range<u32>);

/// The significand of a finite float, and the exponent of its last bit plus 1074.
fn integer_parts(x: Wide) -> (Wide, Word) {
    let exponent = (magnitude(x.high) >> 20).max(1) - 1;
    (Wide::new(x.low, magnitude(x.high) - (exponent << 20)), exponent)
}

impl Limbs {
    /// Those of any products.
    pub const OF_PRODUCTS: Self = Self(0..133);
    /// Those of products with 1.
    pub const OF_TERMS: Self = Self(33..101);

    /// The number of integer sums.
    pub fn count(&self) -> usize {
        COUNTERS as usize + self.0.len()
    }

    /// What `a * b` adds to integer sum `number`.
    pub fn share(&self, a: Wide, b: Wide, number: Word) -> Wide {
        let ((x, x_exponent), (y, y_exponent)) = (integer_parts(a), integer_parts(b));
        let Long { low, high } = Long::product(x, y);
        let start = ((number - COUNTERS + self.0.start) << 5) - x_exponent - y_exponent;
        let word = |place: Word| {
            let words = [low.low, low.high, high.low, high.high].into_iter().zip(0..);
            words.fold(Word::from(0), |chosen, (word, at)| place.equals(at).select(word, chosen))
        };
        let limb = (Wide::new(word(start.sar(5)), word(start.sar(5) + 1)) >> (start & 31)).low;

        let is_negative = (a.high ^ b.high) >> 31;
        let is_special = x_exponent.max(y_exponent).equals(2046);
        let counter = double::mul(a, b).equals(NAN_F64).select(0, is_negative + 1);
        let is_counted = is_special & counter.equals(number);
        Wide::select(number.less(COUNTERS), is_counted, Wide::from(limb).negate_if(is_negative))
    }

    /// The `f64` nearest to the total, given each integer sum by its number.
    pub fn rounded(&self, sum: &dyn Fn(Word) -> Wide) -> Wide {
        let carried = |total: Wide| Wide::signed(total.high);
        let last_carry = iterate(self.0.len(), vec![0.into(); 2], |carry, limb| {
            let carry = carried(sum(limb + COUNTERS) + Wide::new(carry[0], carry[1]));
            vec![carry.low, carry.high]
        });
        let is_negative = last_carry[1] >> 31;

        // It keeps the highest digit of the size that is not 0, the two below, and whether any lower one is not 0.
        let state = iterate(self.0.len(), vec![0.into(); 10], |state, limb| {
            let [carry, top_carry, last, before_last, lower, ref kept @ ..] = state[..] else {
                unreachable!("the state keeps its length")
            };
            let total = sum(limb + COUNTERS).negate_if(is_negative) + Wide::new(carry, top_carry);
            let (digit, carry) = (total.low, carried(total));
            let leading = [digit, last, before_last, lower, limb].into_iter().zip(kept);
            let kept = leading.map(|(new, &old)| digit.select(new, old));
            [carry.low, carry.high, digit, last, lower | before_last]
                .into_iter()
                .chain(kept)
                .collect()
        });
        let [.., first, second, third, lower, limb] = state[..] else {
            unreachable!("the state keeps its length")
        };
        let digits = Long { low: Wide::new(lower, third), high: Wide::new(second, first) };
        let (significand, zeros) = digits.normalised();
        let exponent = ((limb + self.0.start) << 5) + 31 - zeros - LOWEST_BIT;
        let finite = nearest(Unpacked { significand, exponent }) | Wide::new(0, is_negative << 31);

        let [has_nan, has_high, has_low] =
            [0, 1, 2].map(|counter| sum(counter.into()).low.is_nonzero());
        let infinity = Wide::new(0, has_low << 31) | INFINITY_F64;
        let number = Wide::select(has_high | has_low, infinity, finite);
        Wide::select(has_nan | has_high & has_low, NAN_F64, number)
    }
}
