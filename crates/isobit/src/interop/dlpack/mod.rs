//! Exchanging arrays with other libraries through [DLPack](https://dmlc.github.io/dlpack/), on the CPU and on CUDA.
//!
//! Shared memory stays the property of the library that made it, and lives until both sides have let go. isobit never
//! writes to it: a write to such an array first gives the array memory of its own. The other side must not write to
//! it either, or the array would change. Where it may, ask for [`Copying::Always`].
//!
//! On CUDA, a tensor is in order with the work on the device's own stream, which `Device::cuda_stream` gives. Ask a
//! producer for its tensor on that stream, and have a consumer's stream wait for that one. Before a producer writes to
//! memory that queued work still reads, synchronise the device. Memory that both sides have
//! let go of is freed after a wait for the whole GPU, which comes when there are over 64 such blocks or 256 MiB,
//! or in [`Device::release_pool`](crate::Device::release_pool).
#![doc = example!(
    "use isobit::dlpack::{self, Copying, Tensor};",
    "let a = device.array(&[1, 2, 3, 4])?.reshape([2, 2])?.t();",
    "let pointer = dlpack::export(a.as_any(), Copying::Never)?.into_raw();",
    "drop(a);",
    "// SAFETY: this is a versioned tensor that nothing else owns or writes.",
    "let tensor = unsafe { Tensor::from_raw(pointer) }?;",
    "let b = dlpack::import(&device, tensor, Copying::Never)?;",
    "assert_eq!(b.downcast::<i32>()?.to_vec()?, [1, 3, 2, 4]);"
)]

mod abi;
mod export;
mod import;
mod memory;
mod tensor;

pub use export::export;
pub use import::import;
pub use tensor::Tensor;

use crate::{AnyArray, Error};

/// Whether an exchange copies the elements: the `copy` argument of Python's `from_dlpack`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Copying {
    /// The two sides share nothing.
    Always,
    /// They share the memory where its layout allows that.
    IfNeeded,
    /// They share the memory, or the exchange is an error.
    Never,
}

fn needs_copy(why: &str) -> Error {
    Error::InvalidArgument(format!("the memory cannot be shared, as {why}: allow a copy"))
}

/// Whether `array` reads memory that another library owns, and so would change if that library wrote to it.
pub fn is_borrowed(array: &AnyArray) -> bool {
    array.elements.is_borrowed()
}
