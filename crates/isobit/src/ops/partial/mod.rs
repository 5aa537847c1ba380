//! Arrays of sums that are not yet rounded, for data that no one device holds.

mod extent;
mod lanes;
mod make;
mod matmul;
mod running;
mod stored;
mod sums;
mod terms;

pub use extent::SumExtent;
pub use sums::PartialSums;
