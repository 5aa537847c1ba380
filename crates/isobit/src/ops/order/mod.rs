//! Sorts, and what follows from sorted order.

mod histogram;
mod options;
mod search;
mod sort;
mod top_k;
mod unique;
mod words;

pub use options::{Sort, SortAlgorithm};
pub use search::Side;
pub use unique::Unique;
pub(crate) use words::{Payload, sort};
