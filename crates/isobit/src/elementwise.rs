//! Running one elementwise function on a mix of arrays and scalars.

use isobit_core::trace::Wide;
use isobit_core::{DType, Error, Result};

use crate::element::bits;
use crate::lazy::Operands;
use crate::raw::Raw;
use crate::{Array, Device, Element, Expr};

/// An array or a scalar, with its type erased.
#[derive(Clone, Copy)]
pub enum Argument<'a> {
    Array(&'a Raw),
    Scalar(u64, DType),
}

/// Seals [`Operand`].
pub trait IntoArgument {
    fn argument(&self) -> Argument<'_>;
}

/// An argument that may be a scalar `T`, or an `Array<T>` that is broadcast. It is sealed.
pub trait Operand<T>: IntoArgument {}

impl<T: Element> IntoArgument for T {
    fn argument(&self) -> Argument<'_> {
        Argument::Scalar(bits(*self), T::DTYPE)
    }
}

impl<T: Element> IntoArgument for Array<T> {
    fn argument(&self) -> Argument<'_> {
        Argument::Array(&self.raw)
    }
}

impl<T: Element> IntoArgument for &Array<T> {
    fn argument(&self) -> Argument<'_> {
        Argument::Array(&self.raw)
    }
}

impl<T: Element> Operand<T> for T {}
impl<T: Element> Operand<T> for Array<T> {}
impl<T: Element> Operand<T> for &Array<T> {}

impl<'a> Argument<'a> {
    fn as_array(&self) -> Option<&'a Raw> {
        if let Self::Array(array) = self { Some(array) } else { None }
    }

    /// The array, or the scalar as one on `device`.
    pub fn to_array(self, device: &Device) -> Result<Raw> {
        match self {
            Self::Array(array) => device.must_be(&array.device).map(|()| array.clone()),
            Self::Scalar(bits, dtype) => Raw::full(device, &[], dtype, bits),
        }
    }
}

/// Runs `body` as one kernel. At least one argument is an array.
pub fn apply<const N: usize, R: Element>(
    op: &'static str,
    arguments: [Argument<'_>; N],
    body: impl Fn([Wide; N]) -> Expr<R>,
) -> Result<Array<R>> {
    let body = |values: &[Wide]| body(std::array::from_fn(|i| values[i])).value;
    run(op, &arguments, R::DTYPE, &body).map(Array::new)
}

fn run(
    op: &'static str,
    arguments: &[Argument<'_>],
    dtype: DType,
    body: &dyn Fn(&[Wide]) -> Wide,
) -> Result<Raw> {
    let arrays: Vec<&Raw> = arguments.iter().filter_map(Argument::as_array).collect();
    let (first, rest) = arrays.split_first().ok_or(Error::Empty { op })?;
    let lazy = Operands::broadcasting(op, first, rest)?.compute(dtype, |x, _| {
        let mut elements = x.iter().copied();
        let value = |argument: &Argument<'_>| match *argument {
            Argument::Array(_) => elements.next(),
            Argument::Scalar(bits, dtype) => Some(Wide::param(bits, dtype.width())),
        };
        body(&arguments.iter().filter_map(value).collect::<Vec<_>>())
    })?;
    lazy.store()
}
