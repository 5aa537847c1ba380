//! Device memory, and copies between it and the host.

use std::num::NonZeroU64;
use std::sync::mpsc;

use isobit_core::{Buffer, Error, Result};
use isobit_gpu::Lease;
use wgpu::BufferUsages as Usages;

use crate::WgpuBackend;
use crate::queue::new_buffer;

/// Buffers are whole groups of four of the widest element, which shaders read in one go.
pub const PADDING: usize = 32;
/// A transfer is staged in pieces of this size.
const CHUNK: usize = 32 << 20;
/// Reads of up to this size reuse their staging buffers.
const SMALL_READ: usize = 64 << 10;
const USAGE: Usages = Usages::STORAGE.union(Usages::COPY_SRC).union(Usages::COPY_DST);

/// What one binding holds, and 32-bit indices reach with room to spare.
pub fn largest_array(limits: &wgpu::Limits) -> u64 {
    limits.max_storage_buffer_binding_size.min(limits.max_buffer_size).min(1 << 31)
        & !(PADDING as u64 - 1)
}

impl WgpuBackend {
    pub(crate) fn must_fit(&self, bytes: usize) -> Result<()> {
        let remedy = "that is the most this adapter can bind; work in smaller pieces";
        Error::limit("the size of an array in bytes", bytes, self.info.max_array_bytes, remedy)
    }

    /// The wgpu buffer behind one of this backend's.
    pub(crate) fn raw<'a>(&self, buffer: &'a Buffer) -> Result<&'a wgpu::Buffer> {
        Ok(buffer.memory::<Lease<wgpu::Buffer>>()?.of(&self.pool)?)
    }

    /// Takes a buffer of the caller's, whose first `bytes` bytes are used.
    pub fn adopt(&self, buffer: wgpu::Buffer, bytes: usize) -> Result<Buffer> {
        self.must_fit(bytes.max(buffer.size() as usize))?;
        let needed = bytes.max(1).next_multiple_of(PADDING);
        if !buffer.usage().contains(Usages::STORAGE | Usages::COPY_SRC)
            || buffer.size() < needed as u64
            || !buffer.size().is_multiple_of(4)
        {
            return Err(Error::InvalidArgument(format!(
                "the buffer needs STORAGE and COPY_SRC usage and whole words, {needed} bytes or more \
                 (a multiple of {PADDING}); it has {:?} and {} bytes",
                buffer.usage(),
                buffer.size()
            )));
        }
        Ok(Buffer::new(self.pool.adopt(buffer, bytes), bytes))
    }

    /// Submits all queued work, and gives the wgpu buffer behind `buffer`.
    pub fn lend<'a>(&self, buffer: &'a Buffer) -> Result<&'a wgpu::Buffer> {
        self.queue.catch_up()?;
        self.raw(buffer)
    }
}

pub fn alloc(gpu: &WgpuBackend, bytes: usize) -> Result<Buffer> {
    gpu.queue.check()?;
    gpu.must_fit(bytes)?;
    let create = |size| gpu.queue.guarded(size, || new_buffer(&gpu.queue.device, size, USAGE));
    // Dropped buffers are freed only once the work that used them has ended.
    let allocate =
        |size| create(size).or_else(|_| gpu.queue.synchronize().and_then(|()| create(size)));
    Ok(Buffer::new(gpu.pool.lease(bytes.max(1).next_multiple_of(PADDING), allocate)?, bytes))
}

pub fn upload(gpu: &WgpuBackend, data: &[u8]) -> Result<Buffer> {
    let (buffer, queue) = (alloc(gpu, data.len())?, &gpu.queue);
    let raw = gpu.raw(&buffer)?;
    // A write lands before the next submission, which must not hold older uses of this memory.
    queue.catch_up()?;
    let mut previous = None;
    for (index, chunk) in data.chunks(CHUNK).enumerate() {
        let size =
            NonZeroU64::new(chunk.len().next_multiple_of(4) as u64).unwrap_or(NonZeroU64::MIN);
        queue.guarded(chunk.len(), || {
            if let Some(mut view) = queue.raw.write_buffer_with(raw, (index * CHUNK) as u64, size) {
                view.slice(..chunk.len()).copy_from_slice(chunk);
            }
        })?;
        if let Some(older) = previous.replace(queue.flush(|_| ())?) {
            queue.wait(Some(older))?;
        }
    }
    Ok(buffer)
}

pub fn download(gpu: &WgpuBackend, buffer: &Buffer, offset: usize, out: &mut [u8]) -> Result<()> {
    buffer.must_hold(offset.saturating_add(out.len()), 1)?;
    let (raw, queue, skip) = (gpu.raw(buffer)?, &gpu.queue, offset % 4);
    let size = (skip + out.len().min(CHUNK)).next_multiple_of(4).max(SMALL_READ);
    let kept = if size == SMALL_READ { queue.readers.lock().pop() } else { None };
    let create = || {
        queue.guarded(size, || new_buffer(&queue.device, size, Usages::MAP_READ | Usages::COPY_DST))
    };
    let reader = kept.map_or_else(create, Ok)?;
    for (index, chunk) in out.chunks_mut(CHUNK).enumerate() {
        let (from, len) = (
            (offset - skip + index * CHUNK) as u64,
            (skip + chunk.len()).next_multiple_of(4) as u64,
        );
        let submission =
            queue.flush(|encoder| encoder.copy_buffer_to_buffer(raw, from, &reader, 0, len))?;
        let (sender, mapped) = mpsc::channel();
        queue.guarded(0, || {
            reader.map_async(wgpu::MapMode::Read, ..len, move |result| drop(sender.send(result)))
        })?;
        queue.wait(Some(submission))?;
        let lost = |error: &dyn std::error::Error| {
            queue.fail(format!("a read failed, so it was lost ({error})"))
        };
        mapped.recv().map_err(|error| lost(&error))?.map_err(|error| lost(&error))?;
        let view = reader.get_mapped_range(..len).map_err(|error| lost(&error))?;
        chunk.copy_from_slice(&view[skip..skip + chunk.len()]);
        drop(view);
        queue.guarded(0, || reader.unmap())?;
    }
    if size == SMALL_READ {
        queue.readers.lock().push(reader);
    }
    Ok(())
}
