//! Runs a program over cache-sized blocks, one instruction at a time, so that each is a SIMD loop.
//!
//! A register holds one value for each element of a block, as a slice of words. A pair takes two, and
//! a program that needs only bytes or halves has four or two to a word.

mod compiled;
mod double_function;
mod evaluate;
mod function;
mod idiom;
mod instruction;
mod interleaved;
mod join;
mod load;
mod loops;
mod narrow;
mod pass;
mod pattern;
mod philox;
mod recent;
mod recipe;
mod registers;
mod simplify;
#[cfg(test)]
mod tests;
mod translate;

pub use compiled::{Compiled, RowOrder};
pub use evaluate::{Evaluator, Given};
pub use load::Elements;
pub use translate::Wanted;
