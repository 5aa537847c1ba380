//! The launches of each family of primitives.

pub mod classic;
pub mod folding;
pub mod fourier;
pub mod interpret;
pub mod join;
pub mod linalg;
pub mod map;
pub mod order;
pub mod probe;
pub mod probe_f64;
pub mod product_probe;
pub mod reduce;
pub mod scan;
pub mod single_pass;
