//! Arithmetic and bit operations, by type.

use isobit_core::Kind::{Bool, Complex32, F32, F64, Signed, Unsigned};
use isobit_core::ir::Typed;
use isobit_core::recipe::{self, ONE, SIGN, magnitude, split_sign};
use isobit_core::trace::{Wide, Word};
use isobit_core::{DType, NAN_F32, Width, float_mode};

use super::complex::{self, each};

/// The types of the left and right operands. They differ only as `f32` and `Complex32`, and an
/// `f32` reads as a complex number with an imaginary part of +0.
pub type Types = (DType, DType);

/// An integer operation that wraps: the typed step on 64 bits, and otherwise `narrow`.
fn integer(a: Wide, b: Wide, dtype: DType, wide: Typed, narrow: fn(Word, Word) -> Word) -> Wide {
    match dtype.width() {
        Width::Pair => wide.of(&[a, b]),
        width @ (Width::Byte | Width::Word) => Wide::from(narrow(a.low, b.low)).truncated(width),
    }
}

/// 1 if an integer is below 0.
fn is_negative(a: Wide, dtype: DType) -> Word {
    if dtype.kind() == Signed { a.word(dtype.width().words() as u32 - 1) >> 31 } else { 0.into() }
}

fn negate_if(a: Wide, negate: Word, dtype: DType) -> Wide {
    if negate == 0.into() { a } else { Wide::select(negate, neg(a, dtype), a) }
}

pub fn add(a: Wide, b: Wide, (left, right): Types) -> Wide {
    match left.kind() {
        F32 if right == left => a.low.float_add(b.low).into(),
        F32 | Complex32 => Wide::new(a.low.float_add(b.low), a.high.float_add(b.high)),
        F64 => Typed::AddF64.of(&[a, b]),
        Bool | Unsigned | Signed => integer(a, b, left, Typed::Add64, |a, b| a + b),
    }
}

pub fn sub(a: Wide, b: Wide, (left, right): Types) -> Wide {
    match left.kind() {
        F32 | Complex32 => add(a, neg(b, DType::Complex32), (left, right)),
        F64 => add(a, neg(b, left), (left, right)),
        Bool | Unsigned | Signed => integer(a, b, left, Typed::Sub64, |a, b| a - b),
    }
}

pub fn mul(a: Wide, b: Wide, (left, right): Types) -> Wide {
    match left.kind() {
        F32 if right == left => a.low.float_mul(b.low).into(),
        F32 => each(b, |part| part.float_mul(a.low)),
        Complex32 if right == left => complex::multiply(a, b),
        Complex32 => each(a, |part| part.float_mul(b.low)),
        F64 => Typed::MulF64.of(&[a, b]),
        Bool | Unsigned | Signed => integer(a, b, left, Typed::Mul64, |a, b| a * b),
    }
}

pub fn div(a: Wide, b: Wide, (left, right): Types) -> Wide {
    match left.kind() {
        F32 if right == left => a.low.float_div(b.low).into(),
        Complex32 if right != left => each(a, |part| part.float_div(b.low)),
        F32 | Complex32 => complex::divide(a, b),
        F64 => unreachable!("`f64` is no `Number`"),
        Bool | Unsigned | Signed => {
            let (a_negative, b_negative) = (is_negative(a, left), is_negative(b, left));
            let (a, b) = (negate_if(a, a_negative, left), negate_if(b, b_negative, left));
            negate_if(
                integer(a, b, left, Typed::Div64, |a, b| a / b),
                a_negative ^ b_negative,
                left,
            )
        }
    }
}

pub fn rem(a: Wide, b: Wide, types: Types) -> Wide {
    Wide::select(b.is_zero(), 0, sub(a, mul(div(a, b, types), b, types), types))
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
fn count(b: Wide, dtype: DType) -> Wide {
    if dtype.width() == Width::Byte { b.low & 7 } else { b.low }.into()
}

pub fn shl(a: Wide, b: Wide, (dtype, _): Types) -> Wide {
    integer(a, count(b, dtype), dtype, Typed::Shl64, |a, b| a << b)
}

pub fn shr(a: Wide, b: Wide, (dtype, _): Types) -> Wide {
    if dtype.kind() != Signed {
        return integer(a, count(b, dtype), dtype, Typed::Shr64, |a, b| a >> b);
    }
    if dtype.width() == Width::Word {
        return a.low.sar(b.low).into();
    }
    let fill = Wide::new(a.high.sar(31), a.high.sar(31));
    Typed::Shr64.of(&[a ^ fill, b]) ^ fill
}

pub fn neg(a: Wide, dtype: DType) -> Wide {
    match dtype.kind() {
        F32 | Complex32 => each(a, |part| part ^ SIGN).truncated(dtype.width()),
        F64 => Wide::new(a.low, a.high ^ SIGN),
        Bool | Unsigned | Signed => sub(0.into(), a, (dtype, dtype)),
    }
}

pub fn not(a: Wide, dtype: DType) -> Wide {
    if dtype == DType::Bool { a ^ 1 } else { (a ^ u64::MAX).truncated(dtype.width()) }
}

pub fn abs(a: Wide, dtype: DType) -> Wide {
    match dtype.kind() {
        F32 => magnitude(a.low).into(),
        F64 => Wide::new(a.low, magnitude(a.high)),
        Complex32 => recipe::hypot(a.low, a.high).into(),
        Bool | Unsigned | Signed => negate_if(a, is_negative(a, dtype), dtype),
    }
}

pub fn sign(a: Wide, dtype: DType) -> Wide {
    match dtype.kind() {
        F32 => {
            let unit = magnitude(a.low).select(a.low & SIGN | ONE, 0);
            recipe::is_nan(a.low).select(NAN_F32, unit).into()
        }
        F64 | Complex32 => unreachable!("{dtype} is not `Real`"),
        Bool | Unsigned | Signed => {
            Wide::from(a.is_zero() ^ 1).negate_if(split_sign(a, dtype).1).truncated(dtype.width())
        }
    }
}

/// `a` times a positive constant that is kept as the sum of two positive `f32`s.
pub fn times(a: Word, constant: f64) -> Word {
    let [high, low] = float_mode::with_default(|| {
        let high = f32::from_bits((constant as f32).to_bits() - 1);
        [high, (constant - f64::from(high)) as f32]
    });
    a.fma(Word::float(high), a.float_mul(Word::float(low)))
}
