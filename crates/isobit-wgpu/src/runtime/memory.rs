//! Device memory.

use isobit_core::{Buffer, Error, Result};
use isobit_gpu::Lease;
use wgpu::BufferUsages as Usages;

use crate::WgpuBackend;

/// Buffers are whole groups of four of the widest element, which shaders read in one go.
pub const PADDING: usize = 32;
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
    let allocate =
        |size| create(size).or_else(|_| gpu.queue.free_dropped().and_then(|()| create(size)));
    Ok(Buffer::new(gpu.pool.lease(bytes.max(1).next_multiple_of(PADDING), allocate)?, bytes))
}

pub fn new_buffer(device: &wgpu::Device, bytes: usize, usage: Usages) -> wgpu::Buffer {
    device.create_buffer(&wgpu::BufferDescriptor {
        label: None,
        size: bytes as u64,
        usage,
        mapped_at_creation: false,
    })
}
