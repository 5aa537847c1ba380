//! Products, factorisations and linear systems.

mod composed;
mod determinant;
mod factor;
mod matmul;
mod solve;
mod stacks;
mod tensordot;
mod typed;

pub use factor::Triangle;
pub use solve::AnyLu;
pub use typed::{ComplexMatrix, Lu};
