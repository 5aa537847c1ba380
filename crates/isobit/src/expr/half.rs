//! Conversions between `f32` and the floats of 16 bits.

use isobit_core::DType;
use isobit_core::recipe::{INFINITY, SIGN, is_nan, magnitude};
use isobit_core::trace::{Wide, Word};

/// The sign bit.
pub const HALF_SIGN: u32 = 1 << 15;
/// What an `f32`'s biased exponent has over an `f16`'s.
const EXTRA_BIAS: u32 = 127 - 15;

pub fn infinity(dtype: DType) -> u32 {
    if dtype == DType::F16 { 0x7C00 } else { INFINITY >> 16 }
}

/// The canonical NaN.
pub fn nan(dtype: DType) -> u32 {
    if dtype == DType::F16 { 0x7E00 } else { 0x7FC0 }
}

/// The `f32` with the same value, or any NaN.
pub fn widen(x: Word, dtype: DType) -> Word {
    if dtype == DType::Bf16 {
        return x << 16;
    }
    let size = x & (HALF_SIGN - 1);
    let normal = (size << 13) + (EXTRA_BIAS << 23);
    // A subnormal gets a leading 1, which is then taken away.
    let subnormal = (normal + (1 << 23)).float_add(Word::from(SIGN | (EXTRA_BIAS + 1) << 23));
    let special = normal + (EXTRA_BIAS << 23);
    size.less(0x400).select(subnormal, size.less(infinity(dtype)).select(normal, special))
        | x >> 15 << 31
}

/// `x / 2^count`, to the nearest with ties to even.
fn rounded_shift(x: Word, count: Word) -> Word {
    (x + (Word::from(1) << (count - 1)) - 1 + (x >> count & 1)) >> count
}

/// The nearest to an `f32`.
pub fn narrow(x: Word, dtype: DType) -> Word {
    let size = magnitude(x);
    let rounded = if dtype == DType::Bf16 {
        rounded_shift(size, 16.into())
    } else {
        let normal = rounded_shift(size - (EXTRA_BIAS << 23), 13.into()).min(infinity(dtype));
        let count = (Word::from(126) - (size >> 23)).min(25);
        size.less((EXTRA_BIAS + 1) << 23)
            .select(rounded_shift(size & 0x7F_FFFF | 1 << 23, count), normal)
    };
    is_nan(x).select(nan(dtype), rounded | x >> 31 << 15)
}

/// An `f64` cut to 13 bits, the last of which is set if any was lost. An `f32` holds that, and it rounds to
/// either type as the whole does.
pub fn shortened_f64(x: Wide) -> Wide {
    Wide::new(0, x.high & !0xFF | (x.high & 0xFF | x.low).is_nonzero() << 8)
}

/// The same for an unsigned integer.
pub fn shortened_integer(size: Wide) -> Wide {
    let count = Word::from(51) - size.leading_zeros().min(51);
    let kept = size >> count;
    (kept | ((kept << count).equals(size) ^ 1)) << count
}
