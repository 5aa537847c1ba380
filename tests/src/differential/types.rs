//! Sets of element types, and the way from a run-time type to code that is written for one type.

use isobit::DType;

/// Calls the macro `$then` with the list of the types that have a trait of isobit. `Widths` is one
/// type of each width, and the name of a type stands for that type alone.
macro_rules! with_types {
    (Element, $then:ident $($rest:tt)*) => {
        $then!([bool, u8, i32, u32, i64, u64, f32, f64, isobit::Complex32] $($rest)*)
    };
    (Summable, $then:ident $($rest:tt)*) => {
        $then!([u8, i32, u32, i64, u64, f32, f64, isobit::Complex32] $($rest)*)
    };
    (Number, $then:ident $($rest:tt)*) => {
        $then!([u8, i32, u32, i64, u64, f32, isobit::Complex32] $($rest)*)
    };
    (Ordered, $then:ident $($rest:tt)*) => { $then!([u8, i32, u32, i64, u64, f32, f64] $($rest)*) };
    (Real, $then:ident $($rest:tt)*) => { $then!([u8, i32, u32, i64, u64, f32] $($rest)*) };
    (Bits, $then:ident $($rest:tt)*) => { $then!([bool, u8, i32, u32, i64, u64] $($rest)*) };
    (Integer, $then:ident $($rest:tt)*) => { $then!([u8, i32, u32, i64, u64] $($rest)*) };
    (Index, $then:ident $($rest:tt)*) => { $then!([u32, u64] $($rest)*) };
    (Float, $then:ident $($rest:tt)*) => { $then!([f32, f64] $($rest)*) };
    (Inexact, $then:ident $($rest:tt)*) => { $then!([f32, f64, isobit::Complex32] $($rest)*) };
    (Widths, $then:ident $($rest:tt)*) => { $then!([u8, f32, i64] $($rest)*) };
    (Complex32, $then:ident $($rest:tt)*) => { $then!([isobit::Complex32] $($rest)*) };
    ($type:ident, $then:ident $($rest:tt)*) => { $then!([$type] $($rest)*) };
}

/// The types that have a trait, as a slice of `DType`.
macro_rules! dtypes {
    ([$($type:ty),*]) => { &[$(<$type as isobit::Element>::DTYPE),*] };
    ($bound:ident) => { with_types!($bound, dtypes) };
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
