//! Products, factorisations and linear systems.

mod matmul;
mod solve;
mod tensordot;

pub use solve::{Lu, Triangle};
