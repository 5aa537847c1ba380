//! Launches of the kernels in linalg/.

mod factor;
mod product;
mod thin;
mod tiling;

pub use factor::{factor, substitute};
pub use product::{complex_matmul, matmul};

use crate::codegen::arguments::Address;

/// The `Operand` of operand.cuh.
#[derive(Clone, Copy)]
#[repr(C)]
struct Operand {
    data: Address,
    batch_stride: u64,
    row_stride: u64,
    col_stride: u64,
    rows: u64,
}
