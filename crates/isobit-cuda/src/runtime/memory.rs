//! Device memory.

use std::mem::ManuallyDrop;
use std::sync::Arc;

use cudarc::driver::{CudaSlice, CudaView, CudaViewMut, DevicePtrMut, sys};
use isobit_core::{Buffer, Error, Result};
use isobit_gpu::Lease;

use crate::CudaBackend;
use crate::runtime::driver::Driver;
use crate::runtime::foreign::free_retired;

/// One allocation from the driver.
pub struct Block {
    pub address: u64,
    driver: Option<Arc<Driver>>,
    /// A caller's memory, which frees itself, in place of `driver`.
    owner: Option<Box<dyn Send + Sync>>,
}

impl Block {
    fn new(driver: Option<&Arc<Driver>>, bytes: usize) -> Result<Self> {
        let mut address = 0;
        if let Some(driver) = driver {
            // SAFETY: the pointer is valid for the call.
            driver.call(|_| unsafe { sys::cuMemAlloc_v2(&raw mut address, bytes) }).map_err(
                |error| match error {
                    Error::OutOfMemory { device, .. } => {
                        Error::OutOfMemory { device, bytes: bytes as u64 }
                    }
                    error => error,
                },
            )?;
        }
        Ok(Self { address, driver: driver.cloned(), owner: None })
    }

    pub fn owned_by(address: u64, owner: Box<dyn Send + Sync>) -> Self {
        Self { address, driver: None, owner: Some(owner) }
    }

    pub fn zeroed(driver: Option<&Arc<Driver>>, bytes: usize) -> Result<Self> {
        let block = Self::new(driver, bytes)?;
        block.clear(bytes)?;
        Ok(block)
    }

    /// Queues zeroing the first `bytes` bytes, which the block must have.
    fn clear(&self, bytes: usize) -> Result<()> {
        let Some(driver) = &self.driver else { return Ok(()) };
        // SAFETY: both callers have just allocated this block with at least `bytes` bytes.
        driver.call(|stream| unsafe { sys::cuMemsetD8Async(self.address, 0, bytes, stream) })
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        if let Some(driver) = &self.driver {
            let _ = driver.synchronize();
            // SAFETY: the block is freed once, and the work that could use it has ended.
            let _ = driver.call(|_| unsafe { sys::cuMemFree_v2(self.address) });
        }
    }
}

/// Allocations are whole words, so that a texture can hold a text's last bytes.
pub fn alloc(gpu: &CudaBackend, bytes: usize) -> Result<Buffer> {
    if bytes > gpu.hardware.memory {
        return Err(Error::OutOfMemory { device: gpu.info.id.clone(), bytes: bytes as u64 });
    }
    let allocate = |size| Block::new(gpu.driver.as_ref(), size);
    let lease = || gpu.pool.lease(bytes.max(1).next_multiple_of(4), allocate);
    let block = match lease() {
        Err(Error::OutOfMemory { .. }) if free_retired() => lease(),
        first => first,
    };
    Ok(Buffer::new(block?, bytes))
}

impl CudaBackend {
    fn block<'a>(&self, buffer: &'a Buffer) -> Result<&'a Block> {
        Ok(buffer.memory::<Lease<Block>>()?.of(&self.pool)?)
    }

    /// The device address of one of this backend's buffers.
    pub(crate) fn address(&self, buffer: &Buffer) -> Result<u64> {
        Ok(self.block(buffer)?.address)
    }

    /// As `address`, with null for no buffer.
    pub(crate) fn address_or_null(&self, buffer: Option<&Buffer>) -> Result<u64> {
        buffer.map_or(Ok(0), |buffer| self.address(buffer))
    }

    /// Takes a slice of the caller's, which must belong to this backend's stream.
    pub fn adopt<T: 'static>(&self, mut slice: CudaSlice<T>) -> Result<Buffer> {
        let (stream, bytes) = (self.stream()?, slice.num_bytes());
        let same_stream = slice.stream() == stream;
        let address = slice.device_ptr_mut(stream).0;
        if !same_stream || !address.is_multiple_of(16) {
            let rule =
                "the slice must be allocated on the device's stream, and aligned to 16 bytes";
            return Err(Error::InvalidArgument(rule.into()));
        }
        let block = Block::owned_by(address, Box::new(slice));
        Ok(Buffer::new(self.pool.adopt(block, bytes), bytes))
    }

    /// Shows the first `len` elements of `buffer` to `body`.
    pub fn lend<T, R>(
        &self,
        buffer: &Buffer,
        len: usize,
        body: impl FnOnce(CudaView<'_, T>) -> R,
    ) -> Result<R> {
        self.as_slice(buffer, |slice| body(slice.slice(..len)))
    }

    /// As [`lend`](Self::lend), for writing.
    pub fn lend_mut<T, R>(
        &self,
        buffer: &mut Buffer,
        len: usize,
        body: impl FnOnce(CudaViewMut<'_, T>) -> R,
    ) -> Result<R> {
        self.as_slice(buffer, |slice| body(slice.slice_mut(..len)))
    }

    /// `body` must not move out or replace the slice.
    fn as_slice<T, R>(
        &self,
        buffer: &Buffer,
        body: impl FnOnce(&mut CudaSlice<T>) -> R,
    ) -> Result<R> {
        let (stream, len) = (self.stream()?, buffer.bytes() / size_of::<T>());
        // SAFETY: the buffer holds `len` elements and outlives the slice, which never frees it:
        // it is leaked below, or forgotten if `body` panics.
        let mut slice =
            ManuallyDrop::new(unsafe { stream.upgrade_device_ptr(self.address(buffer)?, len) });
        let result = body(&mut slice);
        ManuallyDrop::into_inner(slice).leak();
        Ok(result)
    }

    /// A copy of `buffer` if it is a caller's, which may lack the padding and alignment of ours.
    pub(crate) fn copy_if_adopted(&self, buffer: &Buffer) -> Result<Option<Buffer>> {
        let (block, bytes) = (self.block(buffer)?, buffer.bytes());
        let (Some(driver), Some(_)) = (&self.driver, &block.owner) else { return Ok(None) };
        let copy = alloc(self, bytes)?;
        let to = self.address(&copy)?;
        // SAFETY: both blocks have `bytes` bytes, and outlast the work queued on the stream.
        driver.call(|stream| unsafe {
            sys::cuMemcpyDtoDAsync_v2(to, block.address, bytes, stream)
        })?;
        Ok(Some(copy))
    }

    pub(crate) fn zeros(&self, bytes: usize) -> Result<Buffer> {
        let buffer = alloc(self, bytes)?;
        self.block(&buffer)?.clear(bytes)?;
        Ok(buffer)
    }
}
