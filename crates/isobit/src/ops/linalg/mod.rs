//! Products, factorisations and linear systems.

pub(super) mod composed;
mod determinant;
mod exact;
mod factor;
mod householder;
mod matmul;
mod matrices;
mod qr;
mod solve;
mod stacks;
mod tensordot;
mod typed;

pub use factor::Triangle;
pub use solve::AnyLu;
pub use typed::{ComplexMatrix, Lu};
