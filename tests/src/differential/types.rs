//! Sets of element types, and the way from a run-time type to code that is written for one type.

use isobit::DType;

/// Calls the macro `$then` with the first list of types, and with the `f64` feature the second too.
#[cfg(feature = "f64")]
macro_rules! with_lists {
    ([$($always:ty),*] [$($further:ty),*] $then:ident $($rest:tt)*) => { $then!([$($always),* $(, $further)*] $($rest)*) };
}

#[cfg(not(feature = "f64"))]
macro_rules! with_lists {
    ([$($always:ty),*] $further:tt $then:ident $($rest:tt)*) => { $then!([$($always),*] $($rest)*) };
}

/// Calls the macro `$then` with a list of the types that have a trait of isobit. It leaves out `i16` and `bf16`,
/// which share their code with `i8`, `u16` and `f16`. `Widths` is one type of each width, and the name of a type stands
/// for that type alone.
macro_rules! with_types {
    (Element, $($then:tt)*) => {
        with_lists!([bool, i8, u8, u16, i32, u32, i64, u64, isobit::f16, f32, f64, isobit::Complex32] [isobit::Complex64] $($then)*)
    };
    (Summable, $($then:tt)*) => {
        with_lists!([i8, u8, u16, i32, u32, i64, u64, isobit::f16, f32, f64, isobit::Complex32] [isobit::Complex64] $($then)*)
    };
    (Number, $($then:tt)*) => {
        with_lists!([i8, u8, u16, i32, u32, i64, u64, f32, isobit::Complex32] [f64, isobit::Complex64] $($then)*)
    };
    (Ordered, $($then:tt)*) => { with_lists!([i8, u8, u16, i32, u32, i64, u64, isobit::f16, f32, f64] [] $($then)*) };
    (Real, $($then:tt)*) => { with_lists!([i8, u8, u16, i32, u32, i64, u64, f32] [f64] $($then)*) };
    (Bits, $($then:tt)*) => { with_lists!([bool, i8, u8, u16, i32, u32, i64, u64] [] $($then)*) };
    (Integer, $($then:tt)*) => { with_lists!([i8, u8, u16, i32, u32, i64, u64] [] $($then)*) };
    (Index, $($then:tt)*) => { with_lists!([u32, u64] [] $($then)*) };
    (Float, $($then:tt)*) => { with_lists!([f32] [f64] $($then)*) };
    (WithBits, $($then:tt)*) => { with_lists!([f32, f64] [] $($then)*) };
    (Complex, $($then:tt)*) => { with_lists!([isobit::Complex32] [isobit::Complex64] $($then)*) };
    (Inexact, $($then:tt)*) => { with_lists!([f32, isobit::Complex32] [f64, isobit::Complex64] $($then)*) };
    (Widths, $($then:tt)*) => { with_lists!([u8, f32, i64] [] $($then)*) };
    (Complex32, $($then:tt)*) => { with_lists!([isobit::Complex32] [] $($then)*) };
    ($type:ident, $($then:tt)*) => { with_lists!([$type] [] $($then)*) };
}

/// The same types, as a slice of `DType`.
macro_rules! dtypes {
    ([$($type:ty),*]) => { &[$(<$type as isobit::Element>::DTYPE),*] };
    ($bound:ident) => { with_types!($bound, dtypes) };
}

/// Every type that has the trait, for calls of `AnyArray`. `TypedElement` and `TypedOrdered` are those of `dtypes!`.
macro_rules! all_dtypes {
    ([$($dtype:ident)*]) => { &[$(isobit::DType::$dtype),*] };
    (Element) => { isobit::DType::ALL };
    (Summable) => { all_dtypes!([I8 U8 I16 U16 I32 U32 I64 U64 F16 Bf16 F32 F64 Complex32 Complex64]) };
    (Number) => { all_dtypes!([I8 U8 I16 U16 I32 U32 I64 U64 F32 F64 Complex32 Complex64]) };
    (Ordered) => { all_dtypes!([I8 U8 I16 U16 I32 U32 I64 U64 F16 Bf16 F32 F64]) };
    (Real) => { all_dtypes!([I8 U8 I16 U16 I32 U32 I64 U64 F32 F64]) };
    (Integer) => { all_dtypes!([I8 U8 I16 U16 I32 U32 I64 U64]) };
    (Float) => { all_dtypes!([F32 F64]) };
    (Complex) => { all_dtypes!([Complex32 Complex64]) };
    (Inexact) => { all_dtypes!([F32 F64 Complex32 Complex64]) };
    (UpToSingle) => { all_dtypes!([F16 Bf16 F32]) };
    (Byte) => { all_dtypes!([I8 U8]) };
    (TypedElement) => { dtypes!(Element) };
    (TypedOrdered) => { dtypes!(Ordered) };
    ($bound:ident) => { dtypes!($bound) };
}

/// Whether `typed!` reaches this type.
pub fn is_typed(dtype: DType) -> bool {
    let typed: &[DType] = dtypes!(Element);
    typed.contains(&dtype)
}

/// `typed!(T: Ordered = dtype, body)` runs `body`, in which `T` is the type that `dtype` names.
///
/// `body` is compiled once for each type, so it should be one call.
macro_rules! typed {
    ([$($type:ty),*] $alias:ident, $dtype:expr, $body:expr) => {
        match $dtype {
            $(<$type as isobit::Element>::DTYPE => {
                #[allow(dead_code)]
                type $alias = $type;
                $body
            })*
            other => $crate::differential::types::unexpected(other),
        }
    };
    ($alias:ident: $bound:ident = $dtype:expr, $body:expr) => {
        with_types!($bound, typed $alias, $dtype, $body)
    };
}

/// Panics, since the test itself has drawn a type that it cannot use.
#[track_caller]
pub fn unexpected(dtype: DType) -> ! {
    panic!("the differential test drew {dtype} where it needs another type")
}
