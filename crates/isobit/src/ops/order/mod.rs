//! Sorts, and what follows from sorted order.

mod histogram;
mod lexsort;
mod options;
mod search;
mod select;
mod sort;
mod top_k;
mod unique;
mod untied;
mod words;

pub(crate) use histogram::Bins;
pub use lexsort::lexsort;
pub use options::{Sort, SortAlgorithm};
pub use search::Side;
pub(crate) use search::bisect;
pub use unique::Unique;
pub(crate) use unique::heads;
pub(crate) use words::{Payload, sort, sort_below};
