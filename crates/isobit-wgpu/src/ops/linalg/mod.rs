//! Dispatches of the shaders in linalg/.

mod factor;
mod product;
mod product_any;
mod stages;

pub use factor::{factor, factor_any, substitute, substitute_any};
pub use product::matmul;
pub use product_any::matmul_any;

/// The work of one term of a product: on the float unit with its loads, and in integers.
const FLOAT_TERM: usize = 2;
const INTEGER_TERM: usize = 200;
