//! Runs a program over cache-sized blocks, one instruction at a time, so that each is a SIMD loop.
//!
//! A register holds one value for each element of a block, as a slice of words. A pair takes two.

mod elementary;
mod evaluate;
mod instruction;
mod load;
mod loops;
mod registers;
mod translate;

pub use evaluate::{Compiled, Evaluator};
pub use load::Elements;
pub use translate::Wanted;
