//! Running one elementwise function on a mix of arrays and scalars.

use isobit_core::trace::Wide;
use isobit_core::{DType, Result};

use crate::array::{AnyArray, AnyOperand, Argument};
use crate::engine::{Elements, Operands};
use crate::expr::Value;

/// The arrays among `arguments`.
pub fn arrays_of<'a>(arguments: &[Argument<'a>]) -> Vec<&'a Elements> {
    let elements = |argument: &Argument<'a>| match *argument {
        Argument::Array(array) => Some(array),
        Argument::Scalar(..) => None,
    };
    arguments.iter().filter_map(elements).collect()
}

/// The value of each argument, given the elements of those that are arrays.
pub fn values_of(arguments: &[Argument<'_>], elements: &[Wide]) -> Vec<Value> {
    let mut elements = elements.iter().copied();
    let value = |argument: &Argument<'_>| match *argument {
        Argument::Array(array) => Value::next(&mut elements, array.dtype()),
        Argument::Scalar(bits, dtype) => Value::param(bits, dtype),
    };
    arguments.iter().map(value).collect()
}

/// The elements that `body` makes of the arguments, at least one of which is an array. Nothing runs yet.
pub fn describe(
    op: &'static str,
    arguments: &[Argument<'_>],
    dtype: DType,
    body: &dyn Fn(&[Value]) -> Value,
) -> Result<AnyArray> {
    let operands = Operands::broadcasting(op, &arrays_of(arguments))?;
    operands
        .compute_parts(dtype, |elements, _| body(&values_of(arguments, elements)).stored())
        .map(AnyArray::of)
}

/// Runs what [`describe`] gives, as one kernel.
pub fn apply(
    op: &'static str,
    arguments: &[Argument<'_>],
    dtype: DType,
    body: &dyn Fn(&[Value]) -> Value,
) -> Result<AnyArray> {
    store(Operands::broadcasting(op, &arrays_of(arguments))?, arguments, dtype, body)
}

/// As [`apply`], where `body` always takes the same steps on the same types. `function` is an
/// address that tells it from all others.
pub(super) fn apply_function(
    (op, function): (&'static str, usize),
    arguments: &[Argument<'_>],
    dtype: DType,
    body: &dyn Fn(&[Value]) -> Value,
) -> Result<AnyArray> {
    let arrays = arrays_of(arguments);
    let mut operands = Operands::broadcasting(op, &arrays)?;
    // A scalar's value is part of the trace.
    if arrays.len() == arguments.len() {
        let types = arguments.iter().map(|argument| argument.dtype()).chain([dtype]);
        let form = Vec::from_iter(types.map(|dtype| dtype as usize).chain([function]));
        operands = operands.recurring("function", &form);
    }
    store(operands, arguments, dtype, body)
}

/// Runs `body` on the `operands`, which are the arrays among the arguments.
pub(super) fn store(
    operands: Operands,
    arguments: &[Argument<'_>],
    dtype: DType,
    body: &dyn Fn(&[Value]) -> Value,
) -> Result<AnyArray> {
    let value = |elements: &[Wide]| body(&values_of(arguments, elements));
    if dtype != DType::Complex64 {
        return operands
            .compute(dtype, |elements, _| value(elements).bits)?
            .store()
            .map(AnyArray::new);
    }
    // Describing each part and then storing both would trace the steps three times.
    let stored = operands
        .store_many(&[DType::F64; 2], Box::new(|elements| value(elements).stored_parts()))?;
    Ok(AnyArray::of(Elements::of_stored(&mut stored.into_iter(), dtype)))
}

impl AnyArray {
    /// What `body` makes of each element. Nothing runs yet.
    pub(crate) fn then(&self, dtype: DType, body: &dyn Fn(Value) -> Value) -> Result<Self> {
        describe("map", &[self.argument()], dtype, &|x| body(x[0]))
    }
}
