//! NumPy's ways to move, repeat and cut up elements. Each is made of views, joins and maps.

mod cut;
mod repeat;
mod shift;

pub use repeat::{Indexing, meshgrid};
