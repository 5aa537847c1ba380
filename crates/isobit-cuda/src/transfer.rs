//! Copies between host and device. Large ones pass through two pinned buffers in turn, so that
//! the host's threads fill one while the GPU drains the other.

use std::ffi::c_void;
use std::sync::Arc;

use cudarc::driver::{CudaEvent, sys};
use isobit_core::{Backend, Buffer, Result};
use parking_lot::Mutex;
use rayon::prelude::*;

use crate::CudaBackend;
use crate::driver::Driver;

/// The size of a pinned buffer.
const CHUNK: usize = 8 << 20;
/// Below this size the driver's own staging is as fast.
const DIRECT: usize = 1 << 20;

/// Pinned host memory, and the last copy that used it.
struct Pinned {
    data: *mut c_void,
    used: CudaEvent,
    driver: Arc<Driver>,
}

// SAFETY: the memory belongs to this value alone, and any thread may use pinned memory.
unsafe impl Send for Pinned {}

impl Pinned {
    fn new(driver: &Arc<Driver>) -> Result<Self> {
        let used = driver.check(driver.stream.context().new_event(None))?;
        let mut data = std::ptr::null_mut();
        // SAFETY: the pointer is valid for the call, after which `data` has `CHUNK` bytes.
        unsafe {
            driver.call(|_| sys::cuMemHostAlloc(&raw mut data, CHUNK, 0))?;
            data.write_bytes(0, CHUNK);
        }
        Ok(Self { data, used, driver: driver.clone() })
    }

    /// The memory, once the device is done with it.
    fn idle(&mut self) -> Result<&mut [u8]> {
        self.driver.check(self.used.synchronize())?;
        // SAFETY: it has `CHUNK` initialised bytes, and no copy is using them.
        Ok(unsafe { std::slice::from_raw_parts_mut(self.data.cast(), CHUNK) })
    }

    fn queue(
        &mut self,
        copy: impl FnOnce(*mut c_void, sys::CUstream) -> sys::CUresult,
    ) -> Result<()> {
        self.driver.call(|stream| copy(self.data, stream))?;
        self.driver.check(self.used.record(&self.driver.stream))
    }
}

impl Drop for Pinned {
    fn drop(&mut self) {
        let _ = self.used.synchronize();
        // SAFETY: it is freed once, after its last copy.
        let _ = self.driver.call(|_| unsafe { sys::cuMemFreeHost(self.data) });
    }
}

/// Pairs of pinned buffers. A transfer takes a pair out, so no lock is held while it runs.
#[derive(Default)]
pub struct StagingPool(Mutex<Vec<[Pinned; 2]>>);

impl StagingPool {
    fn with(
        &self,
        driver: &Arc<Driver>,
        transfer: impl FnOnce(&mut [Pinned; 2]) -> Result<()>,
    ) -> Result<()> {
        let kept = self.0.lock().pop();
        let mut pair = match kept {
            Some(pair) => pair,
            None => [Pinned::new(driver)?, Pinned::new(driver)?],
        };
        transfer(&mut pair)?;
        self.0.lock().push(pair);
        Ok(())
    }
}

fn copy_in_parallel(to: &mut [u8], from: &[u8]) {
    to.par_chunks_mut(DIRECT)
        .zip(from.par_chunks(DIRECT))
        .for_each(|(to, from)| to.copy_from_slice(from));
}

pub fn upload(gpu: &CudaBackend, data: &[u8]) -> Result<Buffer> {
    let buffer = gpu.alloc(data.len())?;
    let (Some(driver), address) = (&gpu.driver, gpu.address(&buffer)?) else { return Ok(buffer) };
    if data.len() <= DIRECT {
        // SAFETY: both sides have `data.len()` bytes. The driver has read pageable memory by the
        // time it returns; in case `data` is pinned, the copy comes from a pageable one.
        let copy = |data: &[u8], stream| unsafe {
            sys::cuMemcpyHtoDAsync_v2(address, data.as_ptr().cast(), data.len(), stream)
        };
        let pageable = data.to_vec();
        driver.call(|stream| copy(&pageable, stream))?;
        return Ok(buffer);
    }
    gpu.staging.with(driver, |pair| {
        for (index, chunk) in data.chunks(CHUNK).enumerate() {
            let (pinned, to) = (&mut pair[index % 2], address + (index * CHUNK) as u64);
            copy_in_parallel(&mut pinned.idle()?[..chunk.len()], chunk);
            // SAFETY: the chunk fits both the pinned memory and its place in the buffer.
            pinned.queue(|from, stream| unsafe {
                sys::cuMemcpyHtoDAsync_v2(to, from, chunk.len(), stream)
            })?;
        }
        Ok(())
    })?;
    Ok(buffer)
}

pub fn download(gpu: &CudaBackend, buffer: &Buffer, offset: usize, out: &mut [u8]) -> Result<()> {
    buffer.must_hold(offset.saturating_add(out.len()), 1)?;
    let (address, len) = (gpu.address(buffer)? + offset as u64, out.len());
    let Some(driver) = &gpu.driver else {
        out.fill(0);
        return Ok(());
    };
    gpu.staging.with(driver, |pair| {
        let request = |pair: &mut [Pinned; 2], index: usize| {
            let (from, size) =
                (address + (index * CHUNK) as u64, len.saturating_sub(index * CHUNK).min(CHUNK));
            // SAFETY: the range was checked against the buffer, and fits the pinned memory.
            let copy = |to, stream| unsafe { sys::cuMemcpyDtoHAsync_v2(to, from, size, stream) };
            if size > 0 { pair[index % 2].queue(copy) } else { Ok(()) }
        };
        request(pair, 0)?;
        for (index, chunk) in out.chunks_mut(CHUNK).enumerate() {
            request(pair, index + 1)?;
            copy_in_parallel(chunk, &pair[index % 2].idle()?[..chunk.len()]);
        }
        Ok(())
    })
}
