//! Arguments that may be an array or a scalar.

use isobit_core::{DType, Result};

use super::any::AnyArray;
use super::fused::Fused;
use super::typed::Array;
use crate::device::Device;
use crate::element::{Element, bits};
use crate::engine::Strided;

/// An array or a scalar, with its type erased.
#[derive(Clone, Copy)]
pub enum Argument<'a> {
    Array(&'a AnyArray),
    Scalar(u64, DType),
}

impl Argument<'_> {
    pub(crate) fn dtype(self) -> DType {
        match self {
            Self::Array(array) => array.dtype(),
            Self::Scalar(_, dtype) => dtype,
        }
    }

    /// The array, or the scalar as one on `device`.
    pub(crate) fn stored(self, device: &Device) -> Result<Strided> {
        match self {
            Self::Array(array) => device.must_be(array.device()).and_then(|()| array.stored()),
            Self::Scalar(bits, dtype) => Strided::full(device, &[], dtype, bits),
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
                Argument::Array(&self.any)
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
                Argument::Array(self)
            }
        }
    )*};
}

untyped!(AnyArray, &AnyArray);
