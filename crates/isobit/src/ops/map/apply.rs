//! Running one elementwise function on a mix of arrays and scalars.

use isobit_core::trace::Wide;
use isobit_core::{DType, Result};

use crate::array::{AnyArray, Argument};
use crate::engine::{Elements, Lazy, Operands};

/// The arrays among `arguments`.
pub fn arrays_of<'a>(arguments: &[Argument<'a>]) -> Vec<&'a Elements> {
    let elements = |argument: &Argument<'a>| match *argument {
        Argument::Array(array) => Some(&array.elements),
        Argument::Scalar(..) => None,
    };
    arguments.iter().filter_map(elements).collect()
}

/// The value of each argument, given the elements of those that are arrays.
pub fn values_of(arguments: &[Argument<'_>], elements: &[Wide]) -> Vec<Wide> {
    let mut elements = elements.iter().copied();
    let value = |argument: &Argument<'_>| match *argument {
        Argument::Array(_) => elements.next(),
        Argument::Scalar(bits, dtype) => Some(Wide::param(bits, dtype.width())),
    };
    arguments.iter().filter_map(value).collect()
}

/// The elements that `body` makes of the arguments, at least one of which is an array.
pub fn describe(
    op: &'static str,
    arguments: &[Argument<'_>],
    dtype: DType,
    body: &dyn Fn(&[Wide]) -> Wide,
) -> Result<Lazy> {
    let operands = Operands::broadcasting(op, &arrays_of(arguments))?;
    operands.compute(dtype, |elements, _| body(&values_of(arguments, elements)))
}

/// Runs what [`describe`] gives, as one kernel.
pub fn apply(
    op: &'static str,
    arguments: &[Argument<'_>],
    dtype: DType,
    body: &dyn Fn(&[Wide]) -> Wide,
) -> Result<AnyArray> {
    describe(op, arguments, dtype, body)?.store().map(AnyArray::new)
}
