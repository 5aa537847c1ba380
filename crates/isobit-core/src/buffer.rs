//! Device memory, with its backend's type erased.

use std::any::Any;
use std::fmt;

use crate::{Error, Result};

/// A block of device memory. Dropping it is allowed while queued work still uses it.
pub struct Buffer {
    memory: Box<dyn Any + Send + Sync>,
    bytes: usize,
    is_borrowed: bool,
}

impl Buffer {
    /// Wraps a backend's own allocation, which holds at least `bytes` bytes.
    pub fn new(memory: impl Any + Send + Sync, bytes: usize) -> Self {
        Self { memory: Box::new(memory), bytes, is_borrowed: false }
    }

    /// As [`new`](Self::new), for memory that another library owns. Nothing may write to it.
    #[doc(hidden)]
    pub fn borrowed(memory: impl Any + Send + Sync, bytes: usize) -> Self {
        Self { is_borrowed: true, ..Self::new(memory, bytes) }
    }

    /// Whether another library owns the memory.
    #[doc(hidden)]
    pub fn is_borrowed(&self) -> bool {
        self.is_borrowed
    }

    /// The usable size.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// The backend's own allocation, or an error if another backend made this buffer.
    pub fn memory<M: Any>(&self) -> Result<&M> {
        self.memory.downcast_ref().ok_or_else(foreign)
    }

    /// As [`Buffer::memory`], for writing.
    pub fn memory_mut<M: Any>(&mut self) -> Result<&mut M> {
        self.memory.downcast_mut().ok_or_else(foreign)
    }

    /// Fails unless `count` items of `size` bytes fit.
    pub fn must_hold(&self, count: usize, size: usize) -> Result<()> {
        let needed = count.saturating_mul(size);
        Error::limit("the byte range of a job", needed, self.bytes as u64, "pass a larger buffer")
    }
}

fn foreign() -> Error {
    Error::InvalidArgument("the buffer belongs to another backend".into())
}

impl fmt::Debug for Buffer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Buffer({} bytes)", self.bytes)
    }
}
