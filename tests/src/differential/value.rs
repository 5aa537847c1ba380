//! The arrays, scalars and expressions that a step is given. Their type is a run-time value.

use std::fmt;
use std::ops::Deref;

use isobit::{AnyArray, Array, Complex32, DType, Element, Expr, f16};

use super::types::{is_typed, unexpected};

/// An array, and where it came from.
#[derive(Clone)]
pub struct Drawn {
    pub array: AnyArray,
    /// Describes it in the report of a failure.
    pub origin: String,
}

impl Drawn {
    pub fn new(array: AnyArray, origin: String) -> Self {
        Self { array, origin }
    }

    /// The typed array, for the calls that [`AnyArray`] lacks.
    #[inline(never)]
    pub fn of<T: Element>(&self) -> Array<T> {
        let Ok(array) = self.downcast() else { unexpected(self.dtype()) };
        array
    }
}

impl Deref for Drawn {
    type Target = AnyArray;

    fn deref(&self) -> &AnyArray {
        &self.array
    }
}

impl fmt::Debug for Drawn {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{:?} ({})", self.dtype(), self.shape(), self.origin)
    }
}

/// One element. Bits that are beyond the width of its type have no meaning. Those of a `Complex64` are
/// its real part, from which the other follows.
#[derive(Clone, Copy)]
pub struct Scalar {
    pub dtype: DType,
    pub bits: u64,
}

impl Scalar {
    pub fn from_bytes(dtype: DType, stored: &[u8]) -> Self {
        let mut widened = [0; 8];
        widened[..stored.len()].copy_from_slice(stored);
        Self { dtype, bits: u64::from_le_bytes(widened) }
    }

    pub fn of<T: Typed>(self) -> T {
        T::with_bits(self.bits)
    }
}

impl fmt::Debug for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if is_typed(self.dtype) {
            typed!(T: Element = self.dtype, fmt::Debug::fmt(&self.of::<T>(), f))?;
        }
        write!(f, " (bits {:#x})", self.bits)
    }
}

/// An element type, with its ways from a [`Scalar`] and an [`AnyExpr`].
pub trait Typed: Element {
    fn with_bits(bits: u64) -> Self;
    fn expr(any: &AnyExpr) -> Expr<Self>;
}

/// Lists each type, with the value of it that has these low bits.
macro_rules! element_types {
    (|$bits:ident| $($(#[$cfg:meta])? $variant:ident($type:ty) = $value:expr,)*) => {
        /// An [`Expr`] of any type.
        #[derive(Clone, Copy)]
        pub enum AnyExpr {
            $($(#[$cfg])? $variant(Expr<$type>),)*
        }

        impl AnyExpr {
            pub fn dtype(&self) -> DType {
                match self {
                    $($(#[$cfg])? Self::$variant(_) => DType::$variant,)*
                }
            }
        }

        $(
            $(#[$cfg])?
            impl From<Expr<$type>> for AnyExpr {
                fn from(expr: Expr<$type>) -> Self {
                    Self::$variant(expr)
                }
            }

            $(#[$cfg])?
            impl Typed for $type {
                fn with_bits($bits: u64) -> Self {
                    $value
                }

                fn expr(any: &AnyExpr) -> Expr<Self> {
                    let AnyExpr::$variant(expr) = any else { unexpected(any.dtype()) };
                    *expr
                }
            }
        )*
    };
}

element_types! { |bits|
    Bool(bool) = bits & 1 == 1,
    I8(i8) = bits as i8,
    U16(u16) = bits as u16,
    F16(f16) = f16::from_bits(bits as u16),
    U8(u8) = bits as u8,
    I32(i32) = bits as i32,
    U32(u32) = bits as u32,
    I64(i64) = bits as i64,
    U64(u64) = bits,
    F32(f32) = f32::from_bits(bits as u32),
    F64(f64) = f64::from_bits(bits),
    Complex32(Complex32) = Complex32::new(f32::with_bits(bits), f32::with_bits(bits >> 32)),
    #[cfg(feature = "f64")]
    Complex64(isobit::Complex64) = isobit::Complex64::new(f64::from_bits(bits), f64::from_bits(bits.rotate_left(1))),
}

impl AnyExpr {
    pub fn of<T: Typed>(&self) -> Expr<T> {
        T::expr(self)
    }

    pub fn constant(scalar: Scalar) -> Self {
        typed!(T: Element = scalar.dtype, Self::from(Expr::from(scalar.of::<T>())))
    }

    pub fn cast(&self, dtype: DType) -> Self {
        typed!(T: Element = self.dtype(), {
            let expr = self.of::<T>();
            typed!(U: Element = dtype, Self::from(expr.cast::<U>()))
        })
    }
}
