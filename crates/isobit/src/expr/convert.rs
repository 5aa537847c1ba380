//! Casts. A value narrower than 64 bits always has zeros above it.

use isobit_core::recipe::{self, ONE, magnitude};
use isobit_core::trace::{Wide, Word};
use isobit_core::{DType, Width};

/// Drops the bits that `dtype` does not have.
pub fn wrap(x: Wide, dtype: DType) -> Wide {
    match dtype.width() {
        Width::Byte => (x.low & 0xFF).into(),
        Width::Word => x.low.into(),
        Width::Pair => x,
    }
}

/// An integer as 64 bits.
fn widen(x: Wide, dtype: DType) -> Wide {
    if dtype == DType::I32 { Wide::signed(x.low) } else { x }
}

/// The absolute value of an integer, and 1 if it is negative.
pub fn split_sign(x: Wide, dtype: DType) -> (Wide, Word) {
    match dtype {
        DType::I32 => (x.low.negate_if(x.low >> 31).into(), x.low >> 31),
        DType::I64 => (x.negate_if(x.high >> 31), x.high >> 31),
        _ => (x, 0.into()),
    }
}

pub fn is_nonzero(x: Wide, dtype: DType) -> Word {
    match dtype {
        DType::Bool => x.low,
        DType::F32 | DType::Complex32 => magnitude(x.low | x.high).is_nonzero(),
        DType::F64 => (x.low | magnitude(x.high)).is_nonzero(),
        _ => (x.low | x.high).is_nonzero(),
    }
}

pub fn cast(x: Wide, from: DType, to: DType) -> Wide {
    use DType::{Bool, Complex32, F32, F64, I32, I64, U8, U32};
    match (from, to) {
        _ if from == to => x,
        (_, Bool) => is_nonzero(x, from).into(),
        (Complex32, _) => cast(x.low.into(), F32, to),
        (_, Complex32) => cast(x, from, F32),
        (Bool, F32) => x.low.select(ONE, 0).into(),
        (F32, F64) => recipe::f32_to_f64(x.low),
        (F64, F32) => recipe::f64_to_f32(x).into(),
        (F32 | F64, _) => {
            let (lowest, highest) = match to {
                U8 => (0, u8::MAX.into()),
                I32 => (1 << 31, i32::MAX as u64),
                U32 => (0, u32::MAX.into()),
                I64 => (1 << 63, i64::MAX as u64),
                _ => (0, u64::MAX),
            };
            wrap(recipe::float_to_integer(x, from, lowest, highest), to)
        }
        (_, F32 | F64) => {
            let (size, negative) = split_sign(x, from);
            recipe::integer_to_float(size, negative, to)
        }
        _ => wrap(widen(x, from), to),
    }
}
