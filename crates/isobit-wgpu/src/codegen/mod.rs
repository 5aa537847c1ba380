//! Turning a kernel's description into code.

pub mod elements;
pub mod folds;
pub mod render;
pub mod slots;
pub mod tiers;
