//! Dispatches of the shaders in linalg/.

mod factor;
mod product;

pub use factor::{factor, substitute};
pub use product::matmul;

/// The work of one term of a product: on the float unit with its loads, and in integers.
const FLOAT_TERM: usize = 2;
const INTEGER_TERM: usize = 200;
