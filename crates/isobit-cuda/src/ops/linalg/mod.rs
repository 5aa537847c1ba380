//! Launches of the kernels in linalg/.

mod chunks;
mod estimate;
mod exact;
mod factor;
mod measure;
mod operand;
mod pivot;
mod probe;
mod product;
mod ring;
mod thin;
mod tiling;
mod update;

pub use factor::{factor, factor_any, substitute, substitute_any};
pub use product::{complex_matmul, matmul, matmul_any, matmul_parts};
