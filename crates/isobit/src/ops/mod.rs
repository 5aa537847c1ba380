//! The operations, by family. Each is written once, on [`AnyArray`](crate::AnyArray), and the methods
//! of [`Array`](crate::Array) only add the types.

pub mod arrange;
pub mod classic;
mod create;
mod display;
pub mod fold;
pub mod group;
pub mod index;
pub mod linalg;
pub mod map;
pub mod order;
pub mod partial;
pub mod random;
mod ranges;
pub mod signal;
pub mod sparse;
