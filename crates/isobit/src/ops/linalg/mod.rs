//! Products, factorisations and linear systems.

mod matmul;
mod solve;

pub use solve::{Lu, Triangle};
