//! Random numbers.

mod distribution;
mod draw;
mod generator;
mod normal;

pub use generator::Generator;
