//! What the CUDA and wgpu backends of isobit share: launch planning, the memory pool, the kernel
//! cache and the expression compiler. It is internal to isobit and has no stable interface.

mod cache;
mod element;
pub mod emit;
pub mod enums;
pub mod factor;
pub mod fold;
pub mod fourier;
pub mod group;
pub mod index;
pub mod interpret;
mod kernel;
pub mod launcher;
pub mod line_products;
pub mod long_sum;
pub mod order;
pub mod outputs;
mod pool;
pub mod product;
pub mod reflect;
pub mod select;
pub mod settle;
pub mod small;
pub mod source;
pub mod tiles;
pub mod trial;

pub use cache::KernelCache;
pub use element::Element;
pub use kernel::Kernel;
pub use pool::{Lease, Pool};
