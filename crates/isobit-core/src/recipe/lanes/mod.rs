//! Long integers in lanes, which hold sums that are not yet rounded.
//!
//! A lane is a signed integer of 64 bits that counts some power of two, and a total is the sum of
//! its lanes. A *place* is the exponent of such a power, as a signed word.

pub(crate) mod on_host;
mod total;

pub use total::{Total, nearest_to_few};

use super::convert::{INFINITY_F64, split_sign};
use super::double::{self, nearest};
use super::float::{INFINITY, Unpacked, magnitude};
use super::long::Long;
use crate::ir::{End, Typed};
use crate::trace::{Wide, Word};
use crate::{DType, Kind, NAN_F32, NAN_F64};

/// Adding this makes every place positive.
pub const BIAS: u32 = 1 << 12;
/// The bits of a [`code`] that hold the width.
const WIDTH_BITS: u32 = 6;

/// One word for the lane that has `width` bits from the place `start` on.
pub fn code(start: i32, width: u32) -> u32 {
    BIAS.wrapping_add_signed(start) << WIDTH_BITS | width
}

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

    /// What it adds to the lane with this [`code`].
    pub fn share(self, lane: Word) -> Wide {
        let (start, width) = ((lane >> WIDTH_BITS) - BIAS, lane & ((1 << WIDTH_BITS) - 1));
        let size = bits_of(self.size, self.place, start, width);
        Wide::select(self.is_negative, Typed::Sub64.of(&[0.into(), size]), size)
    }

    /// Its *depth*, which is [`BIAS`] less the place of its lowest bit that is set, or its
    /// *height*, which is `BIAS` plus the place above its highest. Both are 0 for a term of 0.
    pub fn reach(self, end: End) -> Word {
        let lowest_bit = self.size & (Wide::from(0) - self.size);
        let reach = match end {
            End::Low => lowest_bit.leading_zeros() + (BIAS - 63) - self.place,
            End::High => self.place + (BIAS + 64) - self.size.leading_zeros(),
        };
        self.size.is_zero().select(0, reach)
    }

    /// The `f32` or `f64` nearest to it.
    pub fn to_float(self, dtype: DType) -> Wide {
        signed(Unpacked::normalise(self.size, self.place + 63), self.is_negative, dtype)
    }
}

/// The farthest [reach](Term::reach) of the terms of an element. With either of its [`infinities`],
/// its height is `u32::MAX`.
pub fn reach_of_all(terms: &[Term], [is_high, is_low]: [Word; 2], end: End) -> Word {
    let farthest = terms.iter().fold(Word::from(0), |farthest, term| farthest.max(term.reach(end)));
    if end == End::High { (is_high | is_low).select(u32::MAX, farthest) } else { farthest }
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
