//! Reductions, scans, and the functions of rows that are built on them.

mod dot;
mod exact_sum;
mod integer_mean;
mod normalise;
mod product;
mod reduce;
mod repeats;
mod scan;
mod skip_nan;
mod statistics;
mod typed;

pub use exact_sum::ExactSum;
pub(crate) use reduce::arg_extreme;
pub use statistics::Ddof;
pub(crate) use statistics::Scale;
