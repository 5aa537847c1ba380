//! Arguments that may be an array or a scalar.

use isobit_core::{DType, Result};

use super::any::AnyArray;
use super::fused::Fused;
use super::typed::Array;
use crate::device::Device;
use crate::element::{Element, bits};
use crate::engine::{Elements, Strided};

/// An array or a scalar, with its type erased.
#[derive(Clone, Copy)]
pub enum Argument<'a> {
    Array(&'a Elements),
    Scalar([u64; 2], DType),
}

impl Argument<'_> {
    pub(crate) fn dtype(self) -> DType {
        match self {
            Self::Array(array) => array.dtype(),
            Self::Scalar(_, dtype) => dtype,
        }
    }

    /// Part 0 or 1 of `Complex64`s. An argument of any other type is its own only part.
    pub(crate) fn part(self, number: usize) -> Self {
        match self {
            Self::Array(array) => Self::Array(array.part(number)),
            Self::Scalar(bits, DType::Complex64) => Self::Scalar([bits[number], 0], DType::F64),
            Self::Scalar(..) => self,
        }
    }

    /// The array, or the scalar as one on `device`.
    pub(crate) fn stored(self, device: &Device) -> Result<Strided> {
        match self {
            Self::Array(array) => device.must_be(array.device()).and_then(|()| array.stored()),
            Self::Scalar(bits, dtype) => Strided::full(device, &[], dtype, bits[0]),
        }
    }
}

/// Seals [`AnyOperand`].
pub trait Sealed {}

/// An argument of [`AnyArray`]: a scalar, or an array of any sort, which is broadcast. It is sealed.
pub trait AnyOperand: Sealed {
    #[doc(hidden)]
    fn argument(&self) -> Argument<'_>;
}

/// An argument that may be a scalar `T`, or an `Array<T>` or `Fused<T>` that is broadcast. It is sealed.
pub trait Operand<T>: AnyOperand {}

impl<T: Element> Sealed for T {}
impl<T: Element> Operand<T> for T {}
impl<T: Element> AnyOperand for T {
    fn argument(&self) -> Argument<'_> {
        Argument::Scalar(bits(*self), T::DTYPE)
    }
}

macro_rules! typed {
    ($($type:ty),*) => {$(
        impl<T: Element> Sealed for $type {}
        impl<T: Element> Operand<T> for $type {}
        impl<T: Element> AnyOperand for $type {
            fn argument(&self) -> Argument<'_> {
                Argument::Array(&self.any.elements)
            }
        }
    )*};
}

typed!(Array<T>, &Array<T>, Fused<T>, &Fused<T>);

macro_rules! untyped {
    ($($type:ty),*) => {$(
        impl Sealed for $type {}
        impl AnyOperand for $type {
            fn argument(&self) -> Argument<'_> {
                Argument::Array(&self.elements)
            }
        }
    )*};
}

untyped!(AnyArray, &AnyArray);
