//! The element types, and the traits that say which operations each has. All are sealed.

use std::fmt::Debug;

use half::{bf16, f16};
use isobit_core::{DType, Error, Kind, Result};
use num_complex::Complex;

mod sealed {
    pub trait Stored: bytemuck::NoUninit {
        /// The same size, with every bit pattern valid.
        type Plain: bytemuck::Pod;
        fn from_plain(values: Vec<Self::Plain>) -> Vec<Self>;
    }

    pub trait Part: bytemuck::Pod {
        /// The complex type with parts of this one.
        const COMPLEX: isobit_core::DType;
    }
}

/// A type that an [`Array`](crate::Array) can hold: `bool`, an [`Integer`], [`f16`](struct@f16), [`bf16`], `f32`,
/// `f64`, or a [`Complex`] of a [`Float`].
pub trait Element: sealed::Stored + Debug + Default + PartialEq + Send + Sync {
    /// The type as a run-time value.
    const DTYPE: DType;
}

/// A type with `+ - * /`: an [`Integer`], a [`Float`], or a [`Complex`] of one. For another, they do not compile:
///
/// ```compile_fail,E0277
/// fn double(a: &isobit::Array<isobit::f16>) -> isobit::Result<isobit::Array<isobit::f16>> {
///     std::ops::Add::add(a, a)
/// }
/// ```
#[diagnostic::on_unimplemented(
    message = "isobit has no arithmetic on `{Self}`",
    note = "`f64` and `Complex64` need isobit's cargo feature `f64`",
    note = "cast `bool`, `f16` and `bf16` to another type first: inside a closure, that takes no memory"
)]
pub trait Number: Summable {
    /// The type of an absolute value.
    type Magnitude: Element;
}

/// A type that compares and sorts: all but `bool` and the complex ones.
pub trait Ordered: Summable + PartialOrd {}

/// A type with both arithmetic and order: an [`Integer`] or a [`Float`].
#[diagnostic::on_unimplemented(
    message = "`{Self}` is no real type with arithmetic",
    note = "`f64` needs isobit's cargo feature `f64`"
)]
pub trait Real: Number + Ordered {}

/// `f32`, and with the cargo feature `f64`, `f64`. With that feature, code that is generic over it has every
/// function of floats.
#[cfg_attr(feature = "f64", doc = example!(
    "fn logistic<F: Float>(x: &Array<F>) -> Result<Array<F>> {",
    "    map(x, |x| ((x * F::from_f64(0.5)).tanh() + F::from_f64(1.0)) * F::from_f64(0.5))",
    "}",
    "assert_eq!(logistic(&device.array(&[0.0f32])?)?.item()?, 0.5);",
    "assert_eq!(logistic(&device.array(&[0.0f64])?)?.item()?, 0.5);"
))]
#[diagnostic::on_unimplemented(
    message = "`{Self}` is no float with arithmetic",
    note = "`f64` needs isobit's cargo feature `f64`"
)]
pub trait Float:
    Real + Number<Magnitude = Self> + Summable<Sum = Self, Mean = Self> + sealed::Part
{
    /// The nearest value, for the constants of generic code.
    fn from_f64(value: f64) -> Self;
}

/// A type with `& | ^ !`: the integers and `bool`.
pub trait Bits: Element {}

/// A signed or unsigned integer of 8, 16, 32 or 64 bits.
pub trait Integer: Real + Bits + Into<i128> {}

/// The type of a computed index: `u32` or `u64`.
pub trait Index: Integer {}

/// A type with `sum` and `mean`: all but `bool`.
pub trait Summable: Element {
    /// The type of a sum: `i64` or `u64` for integers, and `f32` for floats of 16 bits.
    type Sum: Summable;
    /// The type of a mean: `f64` for integers, and `f32` for floats of 16 bits.
    type Mean: Summable;
}

/// A pair of types that `+ - * /` accept: two of one [`Number`], or a [`Float`] with its [`Complex`].
#[diagnostic::on_unimplemented(
    message = "isobit has no arithmetic between `{Self}` and `{Rhs}`",
    note = "cast one to the type of the other; `f64` and `Complex64` need isobit's cargo feature `f64`"
)]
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
    i8 = I8, i64, f64;
    i16 = I16, i64, f64;
    u16 = U16, u64, f64;
    f16 = F16, f32, f32;
    bf16 = Bf16, f32, f32;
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
    Ordered: i8 u8 i16 u16 i32 u32 i64 u64 f16 bf16 f32 f64;
    Bits: bool i8 u8 i16 u16 i32 u32 i64 u64;
    Integer: i8 u8 i16 u16 i32 u32 i64 u64;
    Index: u32 u64;
}

macro_rules! reals {
    ($($type:ty)*) => {$(
        impl Real for $type {}
        impl Number for $type {
            type Magnitude = Self;
        }
    )*};
}

reals!(i8 u8 i16 u16 i32 u32 i64 u64);

macro_rules! float {
    ($type:ty, $complex:ident) => {
        reals!($type);
        impl sealed::Part for $type {
            const COMPLEX: DType = DType::$complex;
        }
        impl Float for $type {
            fn from_f64(value: f64) -> Self {
                isobit_core::float_mode::with_default(|| value as Self)
            }
        }
    };
}

float!(f32, Complex32);
#[cfg(feature = "f64")]
float!(f64, Complex64);

impl<T: Number> Promote<T> for T {
    type Output = T;
}

for_floats! {
    impl [sealed::Stored for Complex<F>] {
        type Plain = Self;
        fn from_plain(values: Vec<Self>) -> Vec<Self> {
            values
        }
    }
    impl [Element for Complex<F>] {
        const DTYPE: DType = <F as sealed::Part>::COMPLEX;
    }
    impl [Summable for Complex<F>] {
        type Sum = Self;
        type Mean = Self;
    }
    impl [Number for Complex<F>] {
        type Magnitude = F;
    }
    impl [Promote<F> for Complex<F>] {
        type Output = Self;
    }
    impl [Promote<Complex<F>> for F] {
        type Output = Complex<F>;
    }
}

/// The stored bits of `value`, zero-extended. Only a `Complex64` reaches the second pair of words.
pub(crate) fn bits<T: Element>(value: T) -> [u64; 2] {
    let mut bytes = [0; 16];
    bytes[..size_of::<T>()].copy_from_slice(bytemuck::bytes_of(&value));
    bytemuck::cast(bytes)
}

/// The value of an `f32` or an `f64`.
pub(crate) fn float_value<T: Element>(value: T) -> f64 {
    let [bits, _] = bits(value);
    let widened = || f64::from(f32::from_bits(bits as u32));
    if T::DTYPE == DType::F64 {
        f64::from_bits(bits)
    } else {
        isobit_core::float_mode::with_default(widened)
    }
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
    pub const FLOAT: Self = Self::Among(&[DType::F32, DType::F64]);
    pub const COMPLEX: Self = Self::Among(&[DType::Complex32, DType::Complex64]);
    pub const FLOAT_OR_COMPLEX: Self =
        Self::Among(&[DType::F32, DType::F64, DType::Complex32, DType::Complex64]);
    pub const INDEX: Self = Self::Among(&[DType::U32, DType::U64]);

    pub fn has(self, dtype: DType) -> bool {
        use Class::*;
        match (self, dtype.kind()) {
            (Among(types), _) => types.contains(&dtype),
            (_, Kind::Unsigned | Kind::Signed) => true,
            (_, Kind::Bool) => matches!(self, Element | Bits),
            (_, Kind::F32 | Kind::F64) => {
                matches!(self, Element | Summable | Number | Ordered | Real)
            }
            (_, Kind::Half) => matches!(self, Element | Summable | Ordered),
            (_, Kind::Complex32 | Kind::Complex64) => matches!(self, Element | Summable | Number),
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
