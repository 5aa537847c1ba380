//! An elementwise function or operator as a run-time value.

use isobit_core::{DType, Error, Result};

use super::apply::apply_function;
use crate::array::{AnyArray, AnyOperand, Argument};
use crate::expr::Value;

/// The most arguments that a function has.
const MAX_ARITY: usize = 3;

/// An elementwise function or operator.
pub struct Elementwise {
    pub(super) name: &'static str,
    arity: usize,
    /// The type of the result, given the function's name and the type of each argument.
    dtype: fn(&'static str, &[DType]) -> Result<DType>,
    pub(super) steps: fn(&[Value]) -> Value,
}

impl Elementwise {
    pub(super) const fn new(
        name: &'static str,
        arity: usize,
        dtype: fn(&'static str, &[DType]) -> Result<DType>,
        steps: fn(&[Value]) -> Value,
    ) -> Self {
        Self { name, arity, dtype, steps }
    }

    /// The type of the result for arguments of these types, or why the function does not take them.
    pub(super) fn dtype(&self, arguments: &[DType]) -> Result<DType> {
        let (name, wanted, given) = (self.name, self.arity, arguments.len());
        if given != wanted {
            return Err(Error::InvalidArgument(format!(
                "{name} takes {wanted} arguments, not {given}"
            )));
        }
        (self.dtype)(name, arguments)
    }

    /// Runs it as one kernel. At least one operand must be an array.
    pub fn apply(&'static self, operands: &[&dyn AnyOperand]) -> Result<AnyArray> {
        let arguments: Vec<_> = operands.iter().map(|operand| operand.argument()).collect();
        self.run(&arguments)
    }

    pub(super) fn run(&'static self, arguments: &[Argument<'_>]) -> Result<AnyArray> {
        // The room for one more type lets too long a list be refused.
        let mut types = [DType::Bool; MAX_ARITY + 1];
        for (place, argument) in types.iter_mut().zip(arguments) {
            *place = argument.dtype();
        }
        let dtype = self.dtype(&types[..arguments.len().min(MAX_ARITY + 1)])?;
        apply_function((self.name, self.steps as usize), arguments, dtype, &self.steps)
    }
}
