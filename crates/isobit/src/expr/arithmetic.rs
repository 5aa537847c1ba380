//! Arithmetic and bit operations, by type.

use isobit_core::DType::{self, Bool, Complex32, F32, I32, I64};
use isobit_core::recipe::{self, ONE, SIGN, magnitude};
use isobit_core::trace::{Wide, Word};
use isobit_core::{NAN_F32, Width, float_mode};

use super::complex::{self, each};
use super::convert::{split_sign, wrap};

/// The types of the left and right operands. They differ only as `f32` and `Complex32`, and an
/// `f32` reads as a complex number with an imaginary part of +0.
pub type Types = (DType, DType);

pub fn add(a: Wide, b: Wide, types: Types) -> Wide {
    match types {
        (F32, F32) => a.low.float_add(b.low).into(),
        (F32 | Complex32, _) => Wide::new(a.low.float_add(b.low), a.high.float_add(b.high)),
        (dtype, _) => wrap(a + b, dtype),
    }
}

pub fn sub(a: Wide, b: Wide, types: Types) -> Wide {
    match types {
        (F32 | Complex32, _) => add(a, neg(b, Complex32), types),
        (dtype, _) => wrap(a - b, dtype),
    }
}

pub fn mul(a: Wide, b: Wide, types: Types) -> Wide {
    match types {
        (F32, F32) => a.low.float_mul(b.low).into(),
        (Complex32, F32) => each(a, |part| part.float_mul(b.low)),
        (F32, _) => each(b, |part| part.float_mul(a.low)),
        (Complex32, _) => complex::multiply(a, b),
        (dtype, _) => wrap(a * b, dtype),
    }
}

pub fn div(a: Wide, b: Wide, types: Types) -> Wide {
    match types {
        (F32, F32) => a.low.float_div(b.low).into(),
        (Complex32, F32) => each(a, |part| part.float_div(b.low)),
        (F32 | Complex32, _) => complex::divide(a, b),
        (dtype, _) => {
            let ((a, a_negative), (b, b_negative)) = (split_sign(a, dtype), split_sign(b, dtype));
            let size =
                if dtype.width() == Width::Pair { a.quotient(b) } else { (a.low / b.low).into() };
            wrap(size.negate_if(a_negative ^ b_negative), dtype)
        }
    }
}

pub fn rem(a: Wide, b: Wide, types: Types) -> Wide {
    Wide::select(b.is_zero(), 0, wrap(a - div(a, b, types) * b, types.0))
}

pub fn bitand(a: Wide, b: Wide, _: Types) -> Wide {
    a & b
}

pub fn bitor(a: Wide, b: Wide, _: Types) -> Wide {
    a | b
}

pub fn bitxor(a: Wide, b: Wide, _: Types) -> Wide {
    a ^ b
}

/// A shift count, modulo the number of bits.
fn count(b: Wide, dtype: DType) -> Word {
    b.low & (8 * dtype.width().bytes() as u32 - 1)
}

pub fn shl(a: Wide, b: Wide, (dtype, _): Types) -> Wide {
    wrap(a << count(b, dtype), dtype)
}

pub fn shr(a: Wide, b: Wide, (dtype, _): Types) -> Wide {
    match dtype {
        I32 => a.low.sar(b.low).into(),
        I64 => {
            let fill = Wide::new(a.high.sar(31), a.high.sar(31));
            ((a ^ fill) >> b.low) ^ fill
        }
        _ => a >> count(b, dtype),
    }
}

pub fn neg(a: Wide, dtype: DType) -> Wide {
    match dtype {
        F32 | Complex32 => wrap(each(a, |part| part ^ SIGN), dtype),
        _ => wrap(Wide::from(0) - a, dtype),
    }
}

pub fn not(a: Wide, dtype: DType) -> Wide {
    if dtype == Bool { a ^ 1 } else { wrap(a ^ u64::MAX, dtype) }
}

pub fn abs(a: Wide, dtype: DType) -> Wide {
    match dtype {
        F32 => magnitude(a.low).into(),
        Complex32 => recipe::hypot(a.low, a.high).into(),
        _ => split_sign(a, dtype).0,
    }
}

pub fn sign(a: Wide, dtype: DType) -> Wide {
    if dtype == F32 {
        let unit = magnitude(a.low).select(a.low & SIGN | ONE, 0);
        return recipe::is_nan(a.low).select(NAN_F32, unit).into();
    }
    wrap(Wide::from(a.is_zero() ^ 1).negate_if(split_sign(a, dtype).1), dtype)
}

/// `a` times a positive constant that is kept as the sum of two positive `f32`s.
pub fn times(a: Word, constant: f64) -> Word {
    let [high, low] = float_mode::with_default(|| {
        let high = f32::from_bits((constant as f32).to_bits() - 1);
        [high, (constant - f64::from(high)) as f32]
    });
    a.fma(Word::float(high), a.float_mul(Word::float(low)))
}
