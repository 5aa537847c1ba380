//! Casts.

use isobit_core::ir::Typed;
use isobit_core::recipe::{ONE, is_nan, magnitude, split_sign};
use isobit_core::trace::{Wide, Word};
use isobit_core::{DType, Kind, NAN_F32, Width};

use super::half;
use super::integer::{all_ones, bit_count, extended, truncated};
use super::value::Value;

pub fn is_nonzero(x: Wide, dtype: DType) -> Word {
    match dtype.kind() {
        Kind::Bool => x.low,
        Kind::Half => (x.low & (half::HALF_SIGN - 1)).is_nonzero(),
        Kind::F32 | Kind::Complex32 => magnitude(x.low | x.high).is_nonzero(),
        Kind::F64 | Kind::Complex64 => (x.low | magnitude(x.high)).is_nonzero(),
        Kind::Unsigned | Kind::Signed => (x.low | x.high).is_nonzero(),
    }
}

/// The integer of a narrow type that is nearest to one of its widened type.
fn saturated(x: Word, dtype: DType) -> Word {
    let mask = all_ones(dtype) as u32;
    if dtype.kind() == Kind::Unsigned {
        return x.min(mask);
    }
    let (highest, lowest) = (Word::from(mask >> 1), Word::from(!(mask >> 1)));
    highest.less_signed(x).select(highest, x.less_signed(lowest).select(lowest, x)) & mask
}

/// An `f32` that rounds to a float of 16 bits as `x` does.
fn before_halving(x: Wide, from: DType) -> Word {
    match from.kind() {
        Kind::F64 => cast(half::shortened_f64(x), from, DType::F32).low,
        Kind::Unsigned | Kind::Signed if bit_count(from) >= 32 => {
            let (size, negative) = split_sign(x, from);
            cast(half::shortened_integer(size), DType::U64, DType::F32).low | negative << 31
        }
        _ => cast(x, from, DType::F32).low,
    }
}

/// A cast between types that one pair of words holds.
pub fn cast(x: Wide, from: DType, to: DType) -> Wide {
    use Kind::{Bool, Complex32, Complex64, F32, F64, Half, Signed, Unsigned};
    // A typed step knows only words and pairs.
    let source = if from == DType::Bool { DType::U32 } else { from.widened() };
    let convert = || Typed::Convert(source, to.widened()).of(&[extended(x, from)]);
    match (from.kind(), to.kind()) {
        _ if from == to => x,
        (Complex64, _) | (_, Complex64) => unreachable!("only a `Value` holds a `Complex64`"),
        (_, Bool) => is_nonzero(x, from).into(),
        (Complex32, _) => cast(x.low.into(), DType::F32, to),
        (_, Complex32) => cast(x, from, DType::F32),
        (Half, F32) => {
            let wide = half::widen(x.low, from);
            is_nan(wide).select(NAN_F32, wide).into()
        }
        (Half, _) => cast(half::widen(x.low, from).into(), DType::F32, to),
        (_, Half) => half::narrow(before_halving(x, from), to).into(),
        (Bool, F32) => x.low.select(ONE, 0).into(),
        (F32 | F64, Unsigned | Signed) if bit_count(to) < 32 => saturated(convert().low, to).into(),
        (F32 | F64, Unsigned | Signed | F32 | F64) | (Bool | Unsigned | Signed, F32 | F64) => {
            convert()
        }
        (Signed, Unsigned | Signed) if from.width() != Width::Pair => {
            truncated(Wide::signed(extended(x, from).low), to)
        }
        (Bool | Unsigned | Signed, Unsigned | Signed) => truncated(x, to),
    }
}

impl Value {
    pub fn cast(self, to: DType) -> Self {
        let real = |part: Self, to: DType| Self::new(cast(part.bits, part.dtype, to), to);
        let [first, second] = self.parts();
        match to.kind() {
            _ if self.dtype == to => self,
            _ if self.dtype != DType::Complex64 && to != DType::Complex64 => real(self, to),
            Kind::Bool => self.has_part(is_nonzero).into(),
            Kind::Complex32 | Kind::Complex64 => {
                Self::complex(real(first, to.part()), real(second, to.part()))
            }
            _ => real(first, to),
        }
    }

    /// The same number as an `f32`, if it is a float of 16 bits. A NaN may be any.
    pub fn widened_float(self) -> Self {
        if self.dtype.kind() == Kind::Half {
            Self::new(half::widen(self.bits.low, self.dtype), DType::F32)
        } else {
            self
        }
    }
}
