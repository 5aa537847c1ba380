//! Reading, writing, finding and counting elements by their places.

mod bounds;
mod count;
mod find;
mod join;
mod put;
mod select;
mod take;

pub(crate) use bounds::Indices;
pub use bounds::OutOfRange;
pub(crate) use count::bins_needed;
pub use find::FindAlgorithm;
pub use join::{concatenate, stack};
