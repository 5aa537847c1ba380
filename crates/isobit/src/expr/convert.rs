//! Casts. A value narrower than 64 bits always has zeros above it.

use isobit_core::ir::Typed;
use isobit_core::recipe::{ONE, magnitude};
use isobit_core::trace::{Wide, Word};
use isobit_core::{DType, Kind, Width};

pub fn is_nonzero(x: Wide, dtype: DType) -> Word {
    match dtype.kind() {
        Kind::Bool => x.low,
        Kind::F32 | Kind::Complex32 => magnitude(x.low | x.high).is_nonzero(),
        Kind::F64 => (x.low | magnitude(x.high)).is_nonzero(),
        Kind::Unsigned | Kind::Signed => (x.low | x.high).is_nonzero(),
    }
}

pub fn cast(x: Wide, from: DType, to: DType) -> Wide {
    use Kind::{Bool, Complex32, F32, F64, Signed, Unsigned};
    // A typed step knows no bytes, so they pass through `u32`.
    let wide_enough = |dtype: DType| if dtype.width() == Width::Byte { DType::U32 } else { dtype };
    let convert = || Typed::Convert(wide_enough(from), wide_enough(to)).of(&[x]);
    match (from.kind(), to.kind()) {
        _ if from == to => x,
        (_, Bool) => is_nonzero(x, from).into(),
        (Complex32, _) => cast(x.low.into(), DType::F32, to),
        (_, Complex32) => cast(x, from, DType::F32),
        (Bool, F32) => x.low.select(ONE, 0).into(),
        (F32 | F64, Unsigned) if to.width() == Width::Byte => convert().low.min(0xFF).into(),
        (F32 | F64, Unsigned | Signed | F32 | F64) | (Bool | Unsigned | Signed, F32 | F64) => {
            convert()
        }
        (Signed, Unsigned | Signed) if from.width() == Width::Word => {
            Wide::signed(x.low).truncated(to.width())
        }
        (Bool | Unsigned | Signed, Unsigned | Signed) => x.truncated(to.width()),
    }
}
