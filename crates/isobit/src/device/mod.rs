//! Opening a backend, and the handle to it.

mod deferred;
mod handle;
mod open;
mod tables;

pub use handle::Device;
#[cfg(any(feature = "cuda-unpinned", feature = "wgpu"))]
pub(crate) use open::forced;
