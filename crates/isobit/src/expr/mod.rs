//! Typed expressions, and the steps that each operation records for each type.

pub(crate) mod arithmetic;
mod complex;
mod convert;
mod operators;
pub(crate) mod order;
mod rows;
mod value;

pub(crate) use convert::{cast, is_nonzero};
pub(crate) use rows::row_sum;
pub use value::Expr;
