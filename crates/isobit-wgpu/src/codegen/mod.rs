//! Turning a kernel's description into code.

pub mod elements;
pub mod folds;
pub mod render;
mod rounds;
pub mod slots;
pub mod tiers;
