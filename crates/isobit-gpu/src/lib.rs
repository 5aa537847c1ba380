//! What the CUDA and wgpu backends of isobit share: launch planning, the memory pool, the kernel
//! cache and the expression compiler. It is internal to isobit and has no stable interface.

mod cache;
pub mod emit;
pub mod enums;
pub mod factor;
pub mod fold;
pub mod index;
pub mod interpret;
mod kernel;
pub mod launcher;
pub mod long_sum;
pub mod order;
pub mod outputs;
mod pool;
pub mod product;
pub mod source;
pub mod tiles;

pub use cache::KernelCache;
pub use kernel::Kernel;
pub use pool::{Lease, Pool};
