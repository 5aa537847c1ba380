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
//! | `dlpack` | exchanging arrays with other libraries through DLPack, with no copy |
//! | `f64` | arithmetic on `f64`, and `Complex64`. A bare literal such as `1.0` is then an `f64`, as elsewhere in Rust; without the feature, arithmetic makes it an `f32`. |
//! | `matrix-market` | reading sparse matrices from Matrix Market files, and all that `npy` adds |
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

/// An `impl` in which `F` is each [`Float`]. Without the `f64` feature it is no generic one, so that programs
/// infer `f32` from it.
macro_rules! for_floats {
    ($(impl [$($header:tt)*] { $($body:tt)* })*) => {$(
        #[cfg(feature = "f64")]
        impl<F: crate::Float> $($header)* { $($body)* }
        #[cfg(not(feature = "f64"))]
        const _: () = {
            type F = f32;
            impl $($header)* { $($body)* }
        };
    )*};
}

/// Passes the type names and places of tuples of one to eight to a macro.
macro_rules! for_tuples {
    ($macro:ident) => {
        $macro! {
            (A 0)
            (A 0, B 1)
            (A 0, B 1, C 2)
            (A 0, B 1, C 2, D 3)
            (A 0, B 1, C 2, D 3, E 4)
            (A 0, B 1, C 2, D 3, E 4, G 5)
            (A 0, B 1, C 2, D 3, E 4, G 5, H 6)
            (A 0, B 1, C 2, D 3, E 4, G 5, H 6, J 7)
        }
    };
}

// Each module uses only those above it in this list.
mod element;

mod device;

mod engine;

mod expr;

mod array;

mod ops;

mod interop;

pub use array::{AnyArray, AnyOperand, Array, Fused, INFERRED, NewAxis, Operand, Slice};
pub use device::Device;
pub use element::{Bits, Element, Float, Index, Integer, Number, Ordered, Promote, Real, Summable};
pub use engine::Axes;
pub use expr::Expr;
pub use half::{bf16, f16};
#[cfg(feature = "dlpack")]
pub use interop::dlpack;
#[cfg(feature = "npy")]
#[doc(hidden)]
pub use interop::file::replace as replace_file;
#[cfg(feature = "matrix-market")]
pub use interop::matrix_market;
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
#[cfg(feature = "ndarray")]
pub use ndarray;
#[cfg(feature = "f64")]
pub use num_complex::Complex64;
pub use num_complex::{Complex, Complex32};
pub use ops::arrange::{Indexing, meshgrid};
pub use ops::classic::{ArgAlgorithm, Ladder};
pub use ops::fold::{Ddof, ExactSum};
pub use ops::group::{Groups, Segments};
pub use ops::index::{FindAlgorithm, OutOfRange, concatenate, stack};
pub use ops::linalg::{AnyLu, ComplexMatrix, Lu, Triangle};
pub use ops::map::{Arguments, ComplexArray, ComplexExpr, Coordinates, Exprs, Inputs};
#[doc(hidden)]
pub use ops::map::{Elementwise, Formula};
pub use ops::map::{fuse, iterate, map, map_many, map_rows, reduce_rows};
pub use ops::order::{Side, Sort, SortAlgorithm, Unique, lexsort};
pub use ops::partial::{PartialSums, SumExtent};
pub use ops::random::Generator;
pub use ops::signal::{Fft, Scaling};
pub use ops::sparse::{AnyCsr, Csr};
