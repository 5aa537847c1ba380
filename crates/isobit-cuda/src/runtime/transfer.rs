//! Copies between host and device. Large ones pass through two pinned buffers in turn, so that
//! the host's threads fill one while the GPU drains the other.

use std::ffi::c_void;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};

use cudarc::driver::{CudaEvent, sys};
use isobit_core::{Backend, Buffer, Result};
use isobit_gpu::Kernel;
use parking_lot::Mutex;
use rayon::prelude::*;

use crate::CudaBackend;
use crate::codegen::arguments::{Address, arguments};
use crate::runtime::driver::Driver;
use crate::runtime::launch::{Grid, LAUNCHED_EARLY};

/// The size of a pinned buffer.
const CHUNK: usize = 32 << 20;
/// Below this size the driver's own staging is as fast.
const DIRECT: usize = 1 << 20;
/// The most bytes that a kernel reads back, and how long the host spins for them.
const TINY: u32 = 4096;
const READ_THREADS: u32 = 256;
const SPIN: Duration = Duration::from_millis(2);

arguments! {
    struct ReadArguments { from: Address, len: u64, to: Address, flag: Address }
}

/// Pinned host memory, and the last copy that used it.
struct Pinned {
    data: *mut c_void,
    bytes: usize,
    used: CudaEvent,
    busy: bool,
    driver: Arc<Driver>,
}

// SAFETY: the memory belongs to this value alone, and any thread may use pinned memory.
unsafe impl Send for Pinned {}

impl Pinned {
    fn new(driver: &Arc<Driver>, bytes: usize) -> Result<Self> {
        let used = driver.check(driver.stream.context().new_event(None))?;
        let mut data = std::ptr::null_mut();
        // SAFETY: the pointer is valid for the call, after which `data` has that many bytes.
        unsafe {
            driver.call(|_| sys::cuMemHostAlloc(&raw mut data, bytes, 0))?;
            data.write_bytes(0, bytes);
        }
        Ok(Self { data, bytes, used, busy: false, driver: driver.clone() })
    }

    /// The memory, once the device is done with it.
    fn idle(&mut self) -> Result<&mut [u8]> {
        if self.busy {
            self.driver.check(self.used.synchronize())?;
            self.busy = false;
        }
        // SAFETY: its bytes are initialised, and no copy is using them.
        Ok(unsafe { std::slice::from_raw_parts_mut(self.data.cast(), self.bytes) })
    }

    fn queue(
        &mut self,
        copy: impl FnOnce(*mut c_void, sys::CUstream) -> sys::CUresult,
    ) -> Result<()> {
        self.busy = true;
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
    pub fn release(&self) {
        // Freeing waits for the device, so it comes after the lock.
        let kept = std::mem::take(&mut *self.0.lock());
        drop(kept);
    }

    /// The size of the buffers that no transfer is using.
    pub fn bytes(&self) -> u64 {
        self.0.lock().iter().flatten().map(|pinned| pinned.bytes as u64).sum()
    }

    fn with(
        &self,
        driver: &Arc<Driver>,
        len: usize,
        transfer: impl FnOnce(&mut [Pinned; 2]) -> Result<()>,
    ) -> Result<()> {
        // Pinning is slow, so short transfers have short buffers.
        let bytes = if len <= DIRECT { DIRECT } else { CHUNK };
        let kept = self.0.lock().extract_if(.., |pair| pair[0].bytes == bytes).next();
        let mut pair = match kept {
            Some(pair) => pair,
            None => [Pinned::new(driver, bytes)?, Pinned::new(driver, bytes)?],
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
    gpu.staging.with(driver, data.len(), |pair| {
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

/// Takes a few bytes that a kernel stores in pinned memory. `launch` is given the address of those,
/// and that of a word which the kernel then sets to 1. The host spins on that flag for a while, and
/// then waits in the driver, which also reports a fault.
pub fn receive(
    gpu: &CudaBackend,
    out: &mut [u8],
    launch: impl FnOnce([Address; 2]) -> Result<()>,
) -> Result<()> {
    let Some(driver) = &gpu.driver else {
        out.fill(0);
        return launch([0; 2]);
    };
    gpu.staging.with(driver, out.len(), |[pinned, _]| {
        let flag_at = pinned.idle()?[TINY as usize..].as_mut_ptr();
        // SAFETY: the word is aligned and inside the pinned memory, and only the kernel shares it.
        let flag = unsafe { AtomicU32::from_ptr(flag_at.cast()) };
        flag.store(0, Ordering::SeqCst);
        // The device sees pinned memory at its host address.
        launch([pinned.data as Address, flag_at as Address])?;
        let start = Instant::now();
        while flag.load(Ordering::Acquire) == 0 && start.elapsed() < SPIN {
            std::hint::spin_loop();
        }
        if flag.load(Ordering::Acquire) == 0 {
            pinned.queue(|_, _| sys::CUresult::CUDA_SUCCESS)?;
        }
        out.copy_from_slice(&pinned.idle()?[..out.len()]);
        Ok(())
    })
}

/// Reads through read.cu.
fn read_tiny(gpu: &CudaBackend, from: Address, out: &mut [u8]) -> Result<()> {
    let len = out.len() as u64;
    receive(gpu, out, |[to, flag]| {
        let kernel = Kernel::new("runtime/read", "read_back")
            .with("THREADS", READ_THREADS)
            .with(LAUNCHED_EARLY, true);
        let arguments = ReadArguments { from, len, to, flag };
        // SAFETY: the caller checked the range, which fits the pinned memory if there is a driver.
        unsafe { gpu.launch(&kernel, Grid::new(1, READ_THREADS), None, &arguments) }
    })
}

pub fn download(gpu: &CudaBackend, buffer: &Buffer, offset: usize, out: &mut [u8]) -> Result<()> {
    buffer.must_hold(offset.saturating_add(out.len()), 1)?;
    let (address, len) = (gpu.address(buffer)? + offset as u64, out.len());
    let Some(driver) = gpu.driver.as_ref().filter(|_| len > TINY as usize) else {
        return read_tiny(gpu, address, out);
    };
    gpu.staging.with(driver, len, |pair| {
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
