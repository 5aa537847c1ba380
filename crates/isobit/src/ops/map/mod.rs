//! Elementwise operations, and closures.

#[macro_use]
mod table;

mod apply;
mod closure;
mod complex;
mod convert;
mod elementwise;
mod exprs;
mod floats;
mod formula;
mod functions;
mod inputs;
mod lookup;
mod operators;

pub(crate) use apply::{arrays_of, describe, values_of};
pub use closure::{fuse, map, map_many, map_rows, reduce_rows};
pub use complex::{ComplexArray, ComplexExpr};
pub use elementwise::Elementwise;
pub use exprs::{Exprs, iterate};
pub use formula::Formula;
pub use inputs::{Arguments, Inputs};
pub use lookup::Coordinates;
pub(crate) use lookup::look_up;
