//! Folds and sorts of groups of elements: at computed places, by segment and by key.

mod at;
mod by_key;
mod combine;
mod folds;
mod padded;
mod segments;
mod weighted;

pub use by_key::Groups;
pub(crate) use combine::lower_bounds;
pub(crate) use folds::sums_in_type;
pub use segments::Segments;
