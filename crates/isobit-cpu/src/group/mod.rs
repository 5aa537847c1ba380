//! Folds of segments, and sums at computed places.

mod float_sum;
mod scatter;
mod segments;
mod total;

pub use scatter::scatter_sum;
pub use segments::reduce_segments;
