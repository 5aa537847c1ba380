//! What the CUDA and wgpu backends of isobit share: launch planning, the memory pool, the kernel
//! cache and the expression compiler. It is internal to isobit and has no stable interface.

pub mod emit;
pub mod factor;
pub mod fold;
mod kernel;
pub mod order;
mod pool;
pub mod product;
pub mod source;

pub use kernel::{Kernel, KernelCache};
pub use pool::{Lease, Pool};

#[doc(hidden)]
pub fn tune(name: &str, default: u32) -> u32 {
    static ALL: std::sync::LazyLock<Vec<(String, u32)>> = std::sync::LazyLock::new(|| {
        let text = std::env::var("TUNE").unwrap_or_default();
        text.split(',')
            .filter_map(|x| x.split_once('='))
            .map(|(a, b)| (a.into(), b.parse().unwrap()))
            .collect()
    });
    ALL.iter().find(|x| x.0 == name).map_or(default, |x| x.1)
}
