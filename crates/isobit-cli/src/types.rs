//! The names of the element types, and the groups of them that operations take.

use isobit::DType::{
    self, Bf16, Bool, Complex32, Complex64, F16, F32, F64, I8, I16, I32, I64, U8, U16, U32, U64,
};
use isobit::{AnyArray, Array, Element};

use crate::report::Result;

pub const ELEMENT: &[DType] = DType::ALL;
pub const SUMMABLE: &[DType] =
    &[I8, U8, I16, U16, I32, U32, I64, U64, F16, Bf16, F32, F64, Complex32, Complex64];
pub const NUMBER: &[DType] =
    &[I8, U8, I16, U16, I32, U32, I64, U64, F32, F64, Complex32, Complex64];
pub const ORDERED: &[DType] = &[I8, U8, I16, U16, I32, U32, I64, U64, F16, Bf16, F32, F64];
pub const REAL: &[DType] = &[I8, U8, I16, U16, I32, U32, I64, U64, F32, F64];
pub const INTEGER: &[DType] = &[I8, U8, I16, U16, I32, U32, I64, U64];
pub const BITS: &[DType] = &[Bool, I8, U8, I16, U16, I32, U32, I64, U64];
pub const FLOAT: &[DType] = &[F32, F64];
pub const INEXACT: &[DType] = &[F32, F64, Complex32, Complex64];
/// The types that a file is read as only on request, unless no other holds its values.
pub const ON_REQUEST: &[DType] = &[I8, I16, U16, F16, Bf16, Complex64];

/// Our names of the types, and NumPy's.
pub fn parse_dtype(name: &str) -> Result<DType, String> {
    Ok(match name.to_lowercase().as_str() {
        "bool" => Bool,
        "i8" | "int8" => I8,
        "u8" | "uint8" => U8,
        "i16" | "int16" => I16,
        "u16" | "uint16" => U16,
        "i32" | "int32" => I32,
        "u32" | "uint32" => U32,
        "i64" | "int64" => I64,
        "u64" | "uint64" => U64,
        "f16" | "float16" => F16,
        "bf16" | "bfloat16" => Bf16,
        "f32" | "float32" => F32,
        "f64" | "float64" => F64,
        "complex32" | "complex64" | "c32" => Complex32,
        "complex128" => Complex64,
        _ => {
            return Err(format!(
                "use one of {}",
                Vec::from_iter(ELEMENT.iter().map(DType::to_string)).join(", ")
            ));
        }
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
