//! The launches of each family of primitives.

pub mod classic;
pub mod find;
pub mod fold;
pub mod interpret;
pub mod join;
pub mod lanes;
pub mod linalg;
pub mod map;
pub mod order;
pub mod scan;
pub mod stream;
