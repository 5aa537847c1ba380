//! Typed expressions, and the steps that each operation records for each type.

pub(crate) mod arithmetic;
pub(crate) mod complex;
pub(crate) mod complex_functions;
mod convert;
pub(crate) mod half;
pub(crate) mod integer;
mod operators;
pub(crate) mod order;
pub(crate) mod real;
mod rows;
mod typed;
mod value;

pub(crate) use convert::{cast, is_nonzero};
pub use typed::Expr;
pub(crate) use value::Value;
