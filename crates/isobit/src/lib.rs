//! Arrays and parallel primitives that give identical bits on CUDA, wgpu and the CPU.
//!
//! ```
//! use isobit::{Device, map};
//!
//! let device = Device::auto()?; // CUDA, else wgpu on a real GPU, else the CPU
//! let a = device.array(&[1e30f32, 1.0, -1e30, 2.0])?.reshape([2, 2])?;
//! assert_eq!(a.sum()?.item()?, 3.0); // the exact sum, rounded once
//! let b = map(&a, |a| a.sin() * 2.0 + 1.0)?; // one kernel
//! let gram = b.t().matmul(&b)?; // `t` is a view
//! assert_eq!(gram.shape(), [2, 2]);
//! # Ok::<(), isobit::Error>(())
//! ```
//!
//! - **Results are fixed.** Each is either the one that mathematics defines or that of a written
//!   recipe. No device, algorithm, launch shape or memory layout changes a bit.
//! - **The device is a run-time value.** Work is queued on it, and nothing falls back to the host.
//!   Reading a result waits, and so does an operation whose shape or error depends on the data.
//! - **Arrays are values.** Clones and views share memory; a write never shows through another.
//! - **Bad input is an [`Error`]**, so operators give a [`Result`]: `(&a + &b)?`. Inside [`map`],
//!   they cannot fail.
//!
//! | Feature | Adds |
//! | --- | --- |
//! | `cuda` | NVIDIA GPUs. The driver and NVRTC are loaded at run time. |
//! | `cuda-unpinned` | the same, for a program whose own `cudarc` dependency chooses the CUDA version (12.0 or later) and the linking |
//! | `wgpu` | Vulkan, Metal and DX12 |
//! | `ndarray` | conversions from and to `ndarray` |
//! | `npy` | reading and writing NumPy's `.npy` files |
//! | `npz` | the same, and its `.npz` archives |
//! | `safetensors` | the same, and `.safetensors` files |
//! | `tracing` | a span for each primitive that is queued |

/// A doctest from these lines, with `device` and the whole crate in scope.
macro_rules! example {
    ($($line:expr),* $(,)?) => {
        concat!(
            "```\n# use isobit::*;\n# let device = Device::cpu();\n",
            $($line, "\n",)*
            "# Ok::<(), Box<dyn std::error::Error>>(())\n```"
        )
    };
}

/// Gives the same methods to `Array<T>` and `Fused<T>`.
macro_rules! for_arrays_and_fused {
    ($(impl<T: $bound:ident> { $($method:tt)* })*) => {$(
        impl<T: $bound> crate::Array<T> { $($method)* }
        impl<T: $bound> crate::Fused<T> { $($method)* }
    )*};
}

mod array;
mod classic;
mod create;
mod device;
mod display;
mod element;
mod elementwise;
mod exact_sum;
mod expr;
mod find;
mod fuse;
mod index;
mod interop;
mod join;
mod lazy;
mod matmul;
mod open;
mod operators;
mod raw;
mod reduce;
mod scan;
mod search;
mod select;
mod slice;
mod solve;
mod sort;
mod statistics;
mod top_k;
mod view;

pub use array::Array;
pub use classic::{ArgAlgorithm, Ladder};
pub use device::Device;
pub use element::{Bits, Element, Index, Integer, Number, Ordered, Promote, Real, Summable};
pub use elementwise::Operand;
pub use exact_sum::ExactSum;
pub use expr::Expr;
pub use find::FindAlgorithm;
pub use fuse::{Fused, Inputs, fuse, map};
#[cfg(feature = "npy")]
#[doc(hidden)]
pub use interop::file::replace as replace_file;
#[cfg(feature = "npy")]
pub use interop::npy;
#[cfg(feature = "npz")]
pub use interop::npz;
#[cfg(feature = "safetensors")]
pub use interop::safetensors;
/// The [`Backend`](backend::Backend) trait and its vocabulary, for implementing a device.
pub use isobit_core as backend;
pub use isobit_core::job::{LadderKernel, MAX_PATTERN};
pub use isobit_core::{DType, DeviceInfo, DeviceKind, Error, Fallbacks, MAX_RANK, Result, Usage};
#[cfg(feature = "cuda-unpinned")]
pub use isobit_cuda::cudarc;
#[cfg(feature = "wgpu")]
pub use isobit_wgpu::wgpu;
pub use join::{concatenate, stack};
#[cfg(feature = "ndarray")]
pub use ndarray;
pub use num_complex::Complex32;
pub use search::Side;
pub use slice::Slice;
pub use solve::{Lu, Triangle};
pub use sort::{Sort, SortAlgorithm};
pub use statistics::Ddof;
