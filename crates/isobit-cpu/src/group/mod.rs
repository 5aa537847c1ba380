//! Folds of segments, and sums at computed places.
//!
//! A float sum is tried as a compensated one. Where that leaves a rounding open, it is made again in integers.

mod float_sum;
mod round_onto;
mod scatter;
mod segment_folds;
mod segments;
mod total;

pub use scatter::scatter_sum;
pub use segments::reduce_segments;
