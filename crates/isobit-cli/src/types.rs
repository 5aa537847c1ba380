//! The names of the element types, and the groups of them that operations take.

use isobit::DType::{self, Bool, Complex32, F32, F64, I32, I64, U8, U32, U64};
use isobit::{AnyArray, Array, Element};

use crate::report::Result;

pub const ELEMENT: &[DType] = DType::ALL;
pub const SUMMABLE: &[DType] = &[U8, I32, U32, I64, U64, F32, F64, Complex32];
pub const NUMBER: &[DType] = &[U8, I32, U32, I64, U64, F32, Complex32];
pub const ORDERED: &[DType] = &[U8, I32, U32, I64, U64, F32, F64];
pub const REAL: &[DType] = &[U8, I32, U32, I64, U64, F32];
pub const INTEGER: &[DType] = &[U8, I32, U32, I64, U64];
pub const BITS: &[DType] = &[Bool, U8, I32, U32, I64, U64];

/// Our names of the types, and NumPy's.
pub fn parse_dtype(name: &str) -> Result<DType, String> {
    Ok(match name.to_lowercase().as_str() {
        "bool" => Bool,
        "u8" | "uint8" => U8,
        "i32" | "int32" => I32,
        "u32" | "uint32" => U32,
        "i64" | "int64" => I64,
        "u64" | "uint64" => U64,
        "f32" | "float32" => F32,
        "f64" | "float64" => F64,
        "complex32" | "complex64" | "c32" => Complex32,
        _ => return Err("use bool, u8, i32, u32, i64, u64, f32, f64 or complex32".into()),
    })
}

/// The array as `dtype`, with no copy if it has that type already.
pub fn converted(array: &AnyArray, dtype: DType) -> Result<AnyArray> {
    if array.dtype() == dtype {
        return Ok(array.clone());
    }
    Ok(array.cast(dtype)?)
}

/// As [`converted`], to a static type.
pub fn converted_to<T: Element>(array: &AnyArray) -> Result<Array<T>> {
    Ok(converted(array, T::DTYPE)?.downcast()?)
}
