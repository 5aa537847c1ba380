//! Long integers in lanes, which hold sums that are not yet rounded.
//!
//! A lane is a signed integer of 64 bits that counts some power of two, and a total is the sum of its lanes. A *place* is
//! the exponent of such a power, as a signed word.

use super::convert::{INFINITY_F64, split_sign};
use super::double::{self, nearest};
use super::float::{INFINITY, Unpacked, magnitude};
use super::long::Long;
use crate::ir::Typed;
use crate::trace::{Wide, Word, iterate};
use crate::{DType, Kind, NAN_F32, NAN_F64};

/// The number `size * 2^place`, or its negation.
#[derive(Clone, Copy)]
pub struct Term {
    /// It is 0 for a float that is not finite.
    pub size: Wide,
    /// The place of the last bit of `size`.
    pub place: Word,
    /// 0 or 1.
    pub is_negative: Word,
}

/// The bits of `size * 2^place` from `start` on, of which `width`, under 64, are kept.
fn bits_of(size: Wide, place: Word, start: Word, width: Word) -> Wide {
    let (down, up) = (start - place, place - start);
    let is_lowered = down.less(64);
    let raised = Typed::Shl64.of(&[size, up.into()]);
    let moved = Wide::select(is_lowered, Typed::Shr64.of(&[size, down.into()]), raised);
    Wide::select(is_lowered | up.less(64), moved, 0) & ((Wide::from(1) << width) - 1)
}

/// Shifts a signed integer right, by under 64.
fn shifted_down(x: Wide, count: Word) -> Wide {
    let fill = Wide::new(x.high.sar(31), x.high.sar(31));
    ((x ^ fill) >> count) ^ fill
}

impl Term {
    /// That of an `f32`, an `f64`, or an integer of 32 bits or more.
    pub fn of(x: Wide, dtype: DType) -> Self {
        let (top, fraction_bits, top_exponent, bias) = match dtype.kind() {
            Kind::F32 => (x.low, 23, 255, 150),
            Kind::F64 => (x.high, 20, 2047, 1075),
            Kind::Signed | Kind::Unsigned => {
                let (size, is_negative) = split_sign(x, dtype);
                return Self { size, place: 0.into(), is_negative };
            }
            Kind::Bool | Kind::Half | Kind::Complex32 | Kind::Complex64 => {
                unreachable!("it has been widened, or split into parts")
            }
        };
        let exponent = (magnitude(top) >> fraction_bits).max(1);
        let upper = magnitude(top) - ((exponent - 1) << fraction_bits);
        let size = if dtype == DType::F64 { Wide::new(x.low, upper) } else { upper.into() };
        let size = Wide::select(exponent.equals(top_exponent), 0, size);
        Self { size, place: exponent - bias, is_negative: top >> 31 }
    }

    /// The exact product of two floats of this type, in terms that do not overlap.
    pub fn product(x: Wide, y: Wide, dtype: DType) -> Vec<Self> {
        let (x, y) = (Self::of(x, dtype), Self::of(y, dtype));
        let (place, is_negative) = (x.place + y.place, x.is_negative ^ y.is_negative);
        if dtype == DType::F32 {
            return vec![Self { size: Wide::product(x.size.low, y.size.low), place, is_negative }];
        }
        let Long { low, high } = Long::product(x.size, y.size);
        let upper = Self { size: high, place: place + 64, is_negative };
        vec![Self { size: low, place, is_negative }, upper]
    }

    /// What it adds to the lane that has `width` bits from the place `start` on.
    pub fn share(self, start: Word, width: Word) -> Wide {
        let size = bits_of(self.size, self.place, start, width);
        Wide::select(self.is_negative, Typed::Sub64.of(&[0.into(), size]), size)
    }

    /// The place of its lowest bit that is set, and that above its highest. It must not be 0.
    pub fn bounds(self) -> [Word; 2] {
        let lowest = self.size & (Wide::from(0) - self.size);
        [self.place + 63 - lowest.leading_zeros(), self.place + 64 - self.size.leading_zeros()]
    }

    /// The `f32` or `f64` nearest to it.
    pub fn to_float(self, dtype: DType) -> Wide {
        signed(Unpacked::normalise(self.size, self.place + 63), self.is_negative, dtype)
    }
}

fn signed(size: Unpacked, is_negative: Word, dtype: DType) -> Wide {
    match dtype {
        DType::F64 => nearest(size) | Wide::new(0, is_negative << 31),
        _ => (size.to_f32() | is_negative << 31).into(),
    }
}

/// Whether an `f32` or an `f64` is +infinity, and whether it is -infinity. A NaN counts as both.
pub fn infinities(x: Wide, dtype: DType) -> [Word; 2] {
    let (size, infinity, is_negative) = match dtype {
        DType::F64 => (Wide::new(x.low, magnitude(x.high)), INFINITY_F64, x.high >> 31),
        _ => (magnitude(x.low).into(), INFINITY.into(), x.low >> 31),
    };
    let (is_infinite, is_nan) = (size.equals(infinity), Wide::from(infinity).less(size));
    [is_nan | is_infinite & (is_negative ^ 1), is_nan | is_infinite & is_negative]
}

/// The same for a product, which counts only if a factor is not finite.
pub fn infinities_of_product(x: Wide, y: Wide, dtype: DType) -> [Word; 2] {
    let is_special = [x, y].into_iter().flat_map(|factor| infinities(factor, dtype));
    let is_special = is_special.fold(Word::from(0), |any, flag| any | flag);
    let product =
        if dtype == DType::F64 { double::mul(x, y) } else { x.low.float_mul(y.low).into() };
    infinities(product, dtype).map(|flag| flag & is_special)
}

/// `finite`, unless the sum has met the infinities of these flags.
pub fn unless_infinite(finite: Wide, [has_high, has_low]: [Word; 2], dtype: DType) -> Wide {
    let (infinity, nan) = match dtype {
        DType::F64 => (Wide::new(0, has_low << 31) | INFINITY_F64, NAN_F64),
        _ => ((has_low << 31 | INFINITY).into(), NAN_F32.into()),
    };
    Wide::select(has_high & has_low, nan, Wide::select(has_high | has_low, infinity, finite))
}

/// The lanes of one total. Each is under 2^62 in size.
pub struct Total<'a> {
    /// Gives the lane with this number, and 0 past the last.
    pub lane: &'a dyn Fn(Word) -> Wide,
    /// The number of lanes to read, which must span all bits that are asked for and the sign.
    pub len: usize,
    /// The place of the first lane.
    pub lowest: Word,
    /// The distance between two lanes, from 1 to 62.
    pub width: Word,
}

impl Total<'_> {
    /// The `width` bits from the place `start` on of its two's complement. With `is_last`, the top one is a sign.
    pub fn bits(&self, start: Word, width: Word, is_last: Word) -> Wide {
        let state = iterate(self.len, vec![0.into(); 4], |state, number| {
            let (carry, kept) = (Wide::new(state[0], state[1]), Wide::new(state[2], state[3]));
            let sum = (self.lane)(number) + carry;
            let digit = sum & ((Wide::from(1) << self.width) - 1);
            let kept = kept | bits_of(digit, self.lowest + number * self.width, start, width);
            let carry = shifted_down(sum, self.width);
            vec![carry.low, carry.high, kept.low, kept.high]
        });
        let (kept, spare) = (Wide::new(state[2], state[3]), Word::from(64) - width);
        Wide::select(is_last, shifted_down(kept << spare, spare), kept)
    }

    /// The `f32` or `f64` nearest to the total, or to its quotient by a divisor that is not 0. The lanes must be the words
    /// of its two's complement.
    pub fn rounded(&self, divisor: Option<Wide>, dtype: DType) -> Wide {
        let is_negative = (self.lane)(Word::from(self.len as u32 - 1)).high >> 31;

        // `recent` has the last four words of the size, and whether any earlier one is not 0. `leading` is a copy of that
        // from when the highest word that is not 0 came, after that word and its number.
        let mut start = vec![Word::from(0); 13];
        start[0] = is_negative;
        let state = iterate(self.len, start, |state, number| {
            let (carry, recent, leading) = (state[0], &state[1..6], &state[6..]);
            let word = ((self.lane)(number).low ^ -is_negative) + carry;
            let next = [
                carry & word.is_zero(),
                word,
                recent[0],
                recent[1],
                recent[2],
                recent[3] | recent[4],
            ];
            let candidate = [number, word].into_iter().chain(recent.iter().copied());
            let leading = candidate.zip(leading).map(|(new, &old)| word.select(new, old));
            next.into_iter().chain(leading).collect()
        });
        let (number, words, earlier) = (state[6], &state[7..12], state[12]);

        // The top 128 bits, from the highest that is set.
        let zeros = words[0].leading_zeros() & 31;
        let joined = |place: usize| (Wide::new(words[place + 1], words[place]) << zeros).high;
        let (high, low) = (Wide::new(joined(1), joined(0)), Wide::new(joined(3), joined(2)));
        let is_inexact = (earlier | words[4] << zeros).is_nonzero();
        let exponent = self.lowest + (number << 5) + 31 - zeros;

        let size = match divisor {
            None => Unpacked { significand: high | is_inexact | low.is_zero() ^ 1, exponent },
            Some(divisor) => quotient(Long { low: low | is_inexact, high }, exponent, divisor),
        };
        signed(size, is_negative, dtype)
    }
}

/// `size * 2^(exponent - 127)` over a divisor from 1 to 2^63 - 1, by long division. `size` has its top bit set, unless it is 0.
fn quotient(size: Long, exponent: Word, divisor: Wide) -> Unpacked {
    // The divisor gets 63 bits and the first remainder 62, so no step overflows and the quotient has 63 or 64.
    let shift = divisor.leading_zeros() - 1;
    let divisor = divisor << shift;
    let (first, rest) = (size.high >> 2, size.high << 62 | size.low >> 2);
    let start = vec![first.low, first.high, rest.low, rest.high];
    let state = iterate(64, start, |state, _| {
        // The bits of the dividend leave `rest` at its top, as those of the quotient enter at its bottom.
        let (remainder, rest) = (Wide::new(state[0], state[1]), Wide::new(state[2], state[3]));
        let doubled = remainder << 1 | rest.high >> 31;
        let fits = doubled.less(divisor) ^ 1;
        let (remainder, rest) = (Wide::select(fits, doubled - divisor, doubled), rest << 1 | fits);
        vec![remainder.low, remainder.high, rest.low, rest.high]
    });
    let is_inexact = (state[0] | state[1] | size.low.low & 3).is_nonzero();
    Unpacked::normalise(Wide::new(state[2] | is_inexact, state[3]), exponent + shift - 62)
}
