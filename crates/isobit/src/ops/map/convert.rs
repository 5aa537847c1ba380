//! The elementwise functions whose result has a type of the caller's choice, or another's bits.

use isobit_core::{DType, Error, Result};

use super::apply::apply;
use super::elementwise::Elementwise;
use crate::array::{AnyArray, AnyOperand, Array, Operand};
use crate::element::{Element, require_type};
use crate::engine::Elements;
use crate::expr::{Expr, Value};

pub(super) static SELECT: Elementwise = Elementwise::new(
    "select",
    3,
    |op, types| {
        require_type(op, DType::Bool, types[0])?;
        require_type(op, types[1], types[2])?;
        Ok(types[1])
    },
    |x| Value::select(x[0].bits.low, x[1], x[2]),
);

impl<T: Element> Expr<T> {
    /// As [`Array::cast`].
    pub fn cast<U: Element>(self) -> Expr<U> {
        Expr::new(self.value.cast(U::DTYPE))
    }
}

impl Expr<bool> {
    /// As [`Array::select`].
    pub fn select<U: Element>(
        self,
        then: impl Into<Expr<U>>,
        otherwise: impl Into<Expr<U>>,
    ) -> Expr<U> {
        Expr::new(Value::select(self.value.bits.low, then.into().value, otherwise.into().value))
    }
}

impl<T: Element> Array<T> {
    /// Converts as Rust's `as` does, and to a float of 16 bits with one rounding. A complex number gives its real part, and anything but zero
    /// gives `true`.
    #[doc = example!("assert_eq!(device.array(&[-1.5f32, 300.0])?.cast::<u8>()?.to_vec()?, [0, 255]);")]
    pub fn cast<U: Element>(&self) -> Result<Array<U>> {
        self.any.cast(U::DTYPE).map(Array::new)
    }
}

impl Array<bool> {
    /// `then` where this is true, and `otherwise` elsewhere: NumPy's `where`.
    #[doc = example!(
        "let mask = device.array(&[true, false])?;",
        "assert_eq!(mask.select(&device.array(&[1, 2])?, 9)?.to_vec()?, [1, 9]);"
    )]
    pub fn select<U: Element>(
        &self,
        then: impl Operand<U>,
        otherwise: impl Operand<U>,
    ) -> Result<Array<U>> {
        self.any.select(then, otherwise).map(Array::new)
    }
}

/// Each float type, and the integer that holds its bits.
macro_rules! bit_casts {
    ($($float:ident $bits:ident $one:literal;)*) => {
        const BIT_CASTS: &[[DType; 2]] = &[$([$float::DTYPE, $bits::DTYPE]),*];
        $(
            impl Expr<$float> {
                /// The bits, unchanged.
                pub fn to_bits(self) -> Expr<$bits> {
                    Expr::new(Value::new(self.value.bits, $bits::DTYPE))
                }

                /// The float with these bits.
                pub fn from_bits(bits: Expr<$bits>) -> Self {
                    Self::new(Value::new(bits.value.bits, $float::DTYPE))
                }
            }

            impl Array<$float> {
                /// A view of the bits, unchanged.
                #[doc = example!(
                    concat!("let one = device.array(&[1", stringify!($float), "])?;"),
                    concat!("assert_eq!(one.to_bits().item()?, ", stringify!($one), ");")
                )]
                #[must_use]
                pub fn to_bits(&self) -> Array<$bits> {
                    Array::new(self.any.relabelled($bits::DTYPE))
                }

                /// A view of the floats with these bits.
                #[doc = example!(
                    concat!("let bits = device.array(&[", stringify!($one), "])?;"),
                    concat!("assert_eq!(Array::<", stringify!($float), ">::from_bits(&bits).item()?, 1.0);")
                )]
                #[must_use]
                pub fn from_bits(bits: &Array<$bits>) -> Self {
                    Array::new(bits.any.relabelled($float::DTYPE))
                }
            }
        )*
    };
}

bit_casts! {
    f32 u32 0x3F80_0000;
    f64 u64 0x3FF0_0000_0000_0000;
}

impl AnyArray {
    /// The same bits as another type of their width.
    fn relabelled(&self, dtype: DType) -> Self {
        let mut view = self.clone();
        match &mut view.elements {
            Elements::Stored(array) => array.dtype = dtype,
            Elements::Fused(lazy) => lazy.dtype = dtype,
            Elements::Parts(_) => unreachable!("no integer has the width of a `Complex64`"),
        }
        view
    }

    /// As [`Array::cast`].
    pub fn cast(&self, dtype: DType) -> Result<Self> {
        apply("cast", &[self.argument()], dtype, &|x| x[0].cast(dtype))
    }

    /// As [`Array::select`].
    pub fn select(&self, then: impl AnyOperand, otherwise: impl AnyOperand) -> Result<Self> {
        SELECT.run(&[self.argument(), then.argument(), otherwise.argument()])
    }

    /// A view of the bits of floats, as unsigned integers.
    pub fn to_bits(&self) -> Result<Self> {
        self.bit_cast("to_bits", 0)
    }

    /// A view of `u32` or `u64` as the floats with those bits.
    pub fn from_bits(bits: &Self) -> Result<Self> {
        bits.bit_cast("from_bits", 1)
    }

    /// Goes from this `side` of [`BIT_CASTS`] to the other.
    fn bit_cast(&self, op: &str, side: usize) -> Result<Self> {
        let Some(pair) = BIT_CASTS.iter().find(|pair| pair[side] == self.dtype()) else {
            let (given, [narrow, wide]) = (self.dtype(), [0, 1].map(|row| BIT_CASTS[row][side]));
            return Err(Error::InvalidArgument(format!(
                "{op} takes {narrow} or {wide}, not {given}"
            )));
        };
        Ok(self.relabelled(pair[1 - side]))
    }
}
