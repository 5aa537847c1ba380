//! Host memory: aligned for any element, counted, and allocated without aborting.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use bytemuck::Pod;
use isobit_core::{Buffer, Error, Result, Usage};

/// Counts what a device has allocated.
#[derive(Debug, Default)]
pub struct Heap {
    live: AtomicU64,
    peak: AtomicU64,
}

struct Memory {
    words: Box<[u64]>,
    heap: Arc<Heap>,
}

impl Drop for Memory {
    fn drop(&mut self) {
        self.heap.live.fetch_sub(size_of_val(&*self.words) as u64, Relaxed);
    }
}

impl Heap {
    /// A zeroed buffer.
    pub fn alloc(self: &Arc<Self>, bytes: usize) -> Result<Buffer> {
        let words = bytemuck::try_zeroed_slice_box::<u64>(bytes.div_ceil(8))
            .map_err(|()| Error::OutOfMemory { device: "cpu".into(), bytes: bytes as u64 })?;
        let size = size_of_val(&*words) as u64;
        self.peak.fetch_max(self.live.fetch_add(size, Relaxed) + size, Relaxed);
        Ok(Buffer::new(Memory { words, heap: self.clone() }, bytes))
    }

    /// A buffer of `len` zeros, passed to `write`.
    pub fn fill<T: Pod>(
        self: &Arc<Self>,
        len: usize,
        write: impl FnOnce(&mut [T]),
    ) -> Result<Buffer> {
        let mut buffer = self.alloc(len.saturating_mul(size_of::<T>()))?;
        write(view_mut(&mut buffer)?);
        Ok(buffer)
    }

    pub fn usage(&self) -> Usage {
        let mut usage = Usage::default();
        usage.live_bytes = self.live.load(Relaxed);
        usage.peak_bytes = self.peak.load(Relaxed);
        usage
    }

    pub fn reset_peak(&self) {
        self.peak.store(self.live.load(Relaxed), Relaxed);
    }
}

/// The whole elements of type `T` in a buffer.
pub fn view<T: Pod>(buffer: &Buffer) -> Result<&[T]> {
    Ok(&bytemuck::cast_slice(&buffer.memory::<Memory>()?.words)[..buffer.bytes() / size_of::<T>()])
}

/// As [`view`], for writing.
pub fn view_mut<T: Pod>(buffer: &mut Buffer) -> Result<&mut [T]> {
    let len = buffer.bytes() / size_of::<T>();
    Ok(&mut bytemuck::cast_slice_mut(&mut buffer.memory_mut::<Memory>()?.words)[..len])
}
