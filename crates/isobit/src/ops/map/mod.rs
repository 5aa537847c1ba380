//! Elementwise operations, and closures.

mod apply;
mod closure;
mod convert;
mod exprs;
mod functions;
mod inputs;
mod lookup;
mod operators;

pub(crate) use apply::{arrays_of, values_of};
pub use closure::{fuse, map, map_many, map_rows, reduce_rows};
pub use exprs::{Exprs, iterate};
pub use inputs::{Arguments, Inputs};
pub use lookup::Coordinates;
