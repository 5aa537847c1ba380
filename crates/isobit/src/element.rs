//! The element types, and the traits that say which operations each has. All are sealed.

use std::fmt::Debug;

use isobit_core::{DType, Error, Kind, Result};
use num_complex::Complex32;

mod sealed {
    pub trait Stored: bytemuck::NoUninit {
        /// The same size, with every bit pattern valid.
        type Plain: bytemuck::Pod;
        fn from_plain(values: Vec<Self::Plain>) -> Vec<Self>;
    }
}

/// A type that an [`Array`](crate::Array) can hold: `bool`, `u8`, `i32`, `u32`, `i64`, `u64`,
/// `f32`, `f64` or [`Complex32`].
pub trait Element: sealed::Stored + Debug + Default + PartialEq + Send + Sync {
    /// The type as a run-time value.
    const DTYPE: DType;
}

/// A type with `+ - * /`: the integers, `f32` and [`Complex32`]. For another, they do not compile:
///
/// ```compile_fail,E0277
/// fn double(a: &isobit::Array<f64>) -> isobit::Result<isobit::Array<f64>> {
///     std::ops::Add::add(a, a)
/// }
/// ```
pub trait Number: Summable {
    /// The type of an absolute value.
    type Magnitude: Element;
}

/// A type that compares and sorts: the integers, `f32` and `f64`.
pub trait Ordered: Summable + PartialOrd {}

/// A type with both arithmetic and order: the integers and `f32`.
pub trait Real: Number + Ordered {}

/// A type with `& | ^ !`: the integers and `bool`.
pub trait Bits: Element {}

/// `u8`, `i32`, `u32`, `i64` or `u64`.
pub trait Integer: Real + Bits + Into<i128> {}

/// The type of a computed index: `u32` or `u64`.
pub trait Index: Integer {}

/// A type with `sum` and `mean`: all but `bool`.
pub trait Summable: Element {
    /// The type of a sum: `i64` or `u64` for integers.
    type Sum: Summable;
    /// The type of a mean: `f64` for integers.
    type Mean: Summable;
}

/// A pair of types that `+ - * /` accept: two of one [`Number`], or `f32` with [`Complex32`].
pub trait Promote<Rhs: Number>: Number {
    /// The type of the result.
    type Output: Number;
}

macro_rules! elements {
    ($($type:ty = $dtype:ident, $sum:ty, $mean:ty;)*) => {$(
        impl sealed::Stored for $type {
            type Plain = Self;
            fn from_plain(values: Vec<Self>) -> Vec<Self> {
                values
            }
        }
        impl Element for $type {
            const DTYPE: DType = DType::$dtype;
        }
        impl Summable for $type {
            type Sum = $sum;
            type Mean = $mean;
        }
    )*};
}

elements! {
    u8 = U8, u64, f64;
    i32 = I32, i64, f64;
    u32 = U32, u64, f64;
    i64 = I64, i64, f64;
    u64 = U64, u64, f64;
    f32 = F32, f32, f32;
    f64 = F64, f64, f64;
    Complex32 = Complex32, Complex32, Complex32;
}

impl sealed::Stored for bool {
    type Plain = u8;
    fn from_plain(values: Vec<u8>) -> Vec<Self> {
        values.into_iter().map(|byte| byte != 0).collect()
    }
}

impl Element for bool {
    const DTYPE: DType = DType::Bool;
}

macro_rules! mark {
    ($($trait:ident: $($type:ty)*;)*) => { $($(impl $trait for $type {})*)* };
}

mark! {
    Ordered: u8 i32 u32 i64 u64 f32 f64;
    Real: u8 i32 u32 i64 u64 f32;
    Bits: bool u8 i32 u32 i64 u64;
    Integer: u8 i32 u32 i64 u64;
    Index: u32 u64;
}

macro_rules! numbers {
    ($($type:ty)*) => { $(impl Number for $type { type Magnitude = Self; })* };
}

numbers!(u8 i32 u32 i64 u64 f32);

impl Number for Complex32 {
    type Magnitude = f32;
}

impl<T: Number> Promote<T> for T {
    type Output = T;
}

impl Promote<f32> for Complex32 {
    type Output = Self;
}

impl Promote<Complex32> for f32 {
    type Output = Complex32;
}

/// The stored bits of `value`, zero-extended.
pub(crate) fn bits<T: Element>(value: T) -> u64 {
    let mut bytes = [0; 8];
    bytes[..size_of::<T>()].copy_from_slice(bytemuck::bytes_of(&value));
    u64::from_le_bytes(bytes)
}

/// The traits above as run-time values, and the types that an operation takes.
#[derive(Clone, Copy)]
pub(crate) enum Class {
    Element,
    Summable,
    Number,
    Ordered,
    Real,
    Bits,
    Integer,
    /// These types.
    Among(&'static [DType]),
}

impl Class {
    pub const F32: Self = Self::Among(&[DType::F32]);
    pub const INDEX: Self = Self::Among(&[DType::U32, DType::U64]);

    fn has(self, dtype: DType) -> bool {
        use Class::*;
        match (self, dtype.kind()) {
            (Among(types), _) => types.contains(&dtype),
            (_, Kind::Unsigned | Kind::Signed) => true,
            (_, Kind::Bool) => matches!(self, Element | Bits),
            (_, Kind::F32) => matches!(self, Element | Summable | Number | Ordered | Real),
            (_, Kind::F64) => matches!(self, Element | Summable | Ordered),
            (_, Kind::Complex32) => matches!(self, Element | Summable | Number),
        }
    }

    /// Fails unless `dtype` is in this class, which is what `op` takes.
    pub fn require(self, op: &str, dtype: DType) -> Result<()> {
        if self.has(dtype) {
            return Ok(());
        }
        let taken = DType::ALL.iter().filter(|&&other| self.has(other));
        let names = taken.map(DType::to_string).collect::<Vec<_>>().join(", ");
        Err(Error::InvalidArgument(format!("there is no {op} for {dtype}: cast to one of {names}")))
    }
}

/// Fails unless an operand of `op` has the type `wanted`.
pub(crate) fn require_type(op: &str, wanted: DType, given: DType) -> Result<()> {
    if wanted == given {
        return Ok(());
    }
    Err(Error::InvalidArgument(format!("{op} needs {wanted} here, not {given}: cast it first")))
}
