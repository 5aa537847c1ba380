//! Reading bits from the lanes of a total, and rounding it.

use super::{bits_of, signed};
use crate::DType;
use crate::ir::Typed;
use crate::recipe::float::Unpacked;
use crate::recipe::long::Long;
use crate::trace::{Wide, Word, iterate};

/// Shifts a signed integer right, by under 64.
fn shifted_down(x: Wide, count: Word) -> Wide {
    let fill = Wide::new(x.high.sar(31), x.high.sar(31));
    Typed::Shr64.of(&[x ^ fill, count.into()]) ^ fill
}

fn shifted_up(x: Wide, count: Word) -> Wide {
    Typed::Shl64.of(&[x, count.into()])
}

/// The `f32` or `f64` nearest to the total of some lanes, which start at the place `lowest` and are
/// `width` apart. It must be 0 or a normal number. There is no loop, so this suits only a few
/// lanes.
pub fn nearest_to_few(lanes: &[Wide], lowest: Word, width: Word, dtype: DType) -> Wide {
    // After the carries, only the top lane has a sign.
    let (mut top, mut digits) = (lanes[0], Vec::new());
    for &lane in &lanes[1..] {
        digits.push(top & ((Wide::from(1) << width) - 1));
        top = Typed::Add64.of(&[lane, shifted_down(top, width)]);
    }

    // The top lane takes in the bits below it for as long as it has room, and is then rounded to
    // odd.
    let (mut place, mut is_inexact) = (lowest, Word::from(0));
    for &digit in digits.iter().rev() {
        let fill = top.high.sar(31);
        let taken = ((top ^ Wide::new(fill, fill)).leading_zeros() - 1).min(width);
        let dropped = width - taken;
        let kept = Typed::Shr64.of(&[digit, dropped.into()]);
        is_inexact = is_inexact | shifted_up(kept, dropped).equals(digit) ^ 1;
        top = shifted_up(top, taken) | kept;
        place = place + dropped;
    }
    let unscaled = Typed::Convert(DType::I64, dtype).of(&[top | is_inexact]);
    let scaled = |word: Word, fraction_bits: u32| word.select(word + (place << fraction_bits), 0);
    match dtype {
        DType::F64 => Wide::new(unscaled.low, scaled(unscaled.high, 20)),
        _ => scaled(unscaled.low, 23).into(),
    }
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
    /// The `width` bits from the place `start` on of its two's complement. With `is_last`, the top
    /// one is a sign.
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

    /// The `f32` or `f64` nearest to the total, or to its quotient by a divisor that is not 0. The
    /// lanes must be the words of its two's complement.
    pub fn rounded(&self, divisor: Option<Wide>, dtype: DType) -> Wide {
        let is_negative = (self.lane)(Word::from(self.len as u32 - 1)).high >> 31;

        // `recent` has the last four words of the size, and whether any earlier one is not 0.
        // `leading` is a copy of that from when the highest word that is not 0 came, after that
        // word and its number.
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

/// `size * 2^(exponent - 127)` over a divisor from 1 to 2^63 - 1, by long division. `size` has its
/// top bit set, unless it is 0.
fn quotient(size: Long, exponent: Word, divisor: Wide) -> Unpacked {
    // The divisor gets 63 bits and the first remainder 62, so no step overflows and the quotient
    // has 63 or 64.
    let shift = divisor.leading_zeros() - 1;
    let divisor = divisor << shift;
    let (first, rest) = (size.high >> 2, size.high << 62 | size.low >> 2);
    let start = vec![first.low, first.high, rest.low, rest.high];
    let state = iterate(64, start, |state, _| {
        // The bits of the dividend leave `rest` at its top, as those of the quotient enter at its
        // bottom.
        let (remainder, rest) = (Wide::new(state[0], state[1]), Wide::new(state[2], state[3]));
        let doubled = remainder << 1 | rest.high >> 31;
        let fits = doubled.less(divisor) ^ 1;
        let (remainder, rest) = (Wide::select(fits, doubled - divisor, doubled), rest << 1 | fits);
        vec![remainder.low, remainder.high, rest.low, rest.high]
    });
    let is_inexact = (state[0] | state[1] | size.low.low & 3).is_nonzero();
    Unpacked::normalise(Wide::new(state[2] | is_inexact, state[3]), exponent + shift - 62)
}
