//! Conversions between integers, `f32` and `f64`, as Rust's `as` makes them.

use super::float::{INFINITY, SIGN, Unpacked, is_nan, magnitude};
use crate::trace::{Wide, Word};
use crate::{DType, Kind, NAN_F32, NAN_F64, Width};

pub(super) const INFINITY_F64: u64 = 0x7FF << 52;

/// The magnitude of a float, 1 if it is negative, and 1 if it is a NaN. An infinity comes out
/// larger than any finite value.
pub(super) fn unpack(x: Wide, from: DType) -> (Unpacked, Word, Word) {
    if from == DType::F32 {
        return (Unpacked::from_f32(x.low), x.low >> 31, is_nan(x.low));
    }
    let size = Wide::new(x.low, magnitude(x.high));
    let biased = (size.high >> 20).max(1);
    let significand = Wide::new(x.low, size.high - ((biased - 1) << 20));
    (
        Unpacked::normalise(significand, biased - 1012),
        x.high >> 31,
        Wide::from(INFINITY_F64).less(size),
    )
}

/// The nearest `f64` to a value in its normal range.
fn to_f64(value: Unpacked) -> Wide {
    let kept = value.significand >> 11;
    let up = ((value.significand.low & 0x7FF) + (kept.low & 1)).greater(0x400);
    let bits = Wide::new(0, (value.exponent + 1022) << 20) + kept + up;
    Wide::select(value.significand.high, bits, 0)
}

/// [`Typed::Convert`](crate::ir::Typed::Convert).
pub fn convert(x: Wide, from: DType, to: DType) -> Wide {
    match (from.kind(), to.kind()) {
        (Kind::F32, Kind::F64) => f32_to_f64(x.low),
        (Kind::F64, Kind::F32) => f64_to_f32(x).into(),
        (Kind::F32 | Kind::F64, _) => float_to_integer(x, from, to),
        (Kind::Signed | Kind::Unsigned, _) => {
            let (size, negative) = split_sign(x, from);
            integer_to_float(size, negative, to)
        }
        (Kind::Bool | Kind::Half | Kind::Complex32 | Kind::Complex64, _) => {
            unreachable!("no step converts from {from}")
        }
    }
}

/// The absolute value of an integer that is unsigned or fills its words, and 1 if it is negative.
pub fn split_sign(x: Wide, dtype: DType) -> (Wide, Word) {
    match (dtype.kind() == Kind::Signed, dtype.width()) {
        (true, Width::Pair) => (x.negate_if(x.high >> 31), x.high >> 31),
        (true, Width::Byte | Width::Word) => (x.low.negate_if(x.low >> 31).into(), x.low >> 31),
        (false, _) => (x, 0.into()),
    }
}

/// Widens exactly.
fn f32_to_f64(x: Word) -> Wide {
    let size =
        Wide::select(magnitude(x).equals(INFINITY), INFINITY_F64, to_f64(Unpacked::from_f32(x)));
    Wide::select(is_nan(x), NAN_F64, size | Wide::new(0, x & SIGN))
}

/// Narrows to the nearest `f32`.
fn f64_to_f32(x: Wide) -> Word {
    let (size, negative, nan) = unpack(x, DType::F64);
    nan.select(NAN_F32, size.to_f32() | negative << 31)
}

/// The nearest float of type `to` to the integer with this magnitude and sign (0 or 1).
fn integer_to_float(size: Wide, negative: Word, to: DType) -> Wide {
    let size = Unpacked::normalise(size, 63);
    if to == DType::F32 {
        (size.to_f32() | negative << 31).into()
    } else {
        to_f64(size) | Wide::new(0, negative << 31)
    }
}

/// Truncates a float to an integer, saturating. A NaN gives 0.
fn float_to_integer(x: Wide, from: DType, to: DType) -> Wide {
    let all_ones = u64::MAX >> (64 - 8 * to.width().bytes());
    let (lowest, highest) =
        if to.kind() == Kind::Signed { (all_ones / 2 + 1, all_ones / 2) } else { (0, all_ones) };
    let (size, negative, nan) = unpack(x, from);
    let limit = Wide::select(negative, lowest, highest);
    let whole = size.fixed(0);
    let fits = size.exponent.less_signed(64) & whole.less(limit);
    let value = Wide::select(nan, 0, Wide::select(fits, whole, limit).negate_if(negative));
    value.truncated(to.width())
}
