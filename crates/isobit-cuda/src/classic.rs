//! Launches of the classic kernels.

use cudarc::driver::sys;
use isobit_core::job::{Find, Ladder, Reduce, Sort, Sorted};
use isobit_core::{Backend, Buffer, Result};
use isobit_gpu::Kernel;
use isobit_gpu::order::{HEAP_TILE, heap_passes, ordering, passes};
use isobit_gpu::select::{Piece, pieces};

use crate::CudaBackend;
use crate::launch::Grid;
use crate::select::searching;

const THREADS: u32 = 256;

pub fn ladder(gpu: &CudaBackend, job: &Ladder<'_>) -> Result<Buffer> {
    let totals = gpu.alloc(4 * job.blocks)?;
    let kernel = Kernel::new("classic/ladder", "ladder")
        .with("THREADS", job.threads)
        .with("RUNG", job.kernel.number());
    let arguments = [gpu.address(job.words)?, job.len as u64, gpu.address(&totals)?];
    // SAFETY: the words are checked, and there is a total for each block.
    unsafe { gpu.launch(&kernel, Grid::new(job.blocks, job.threads), &[&arguments]) }?;
    Ok(totals)
}

pub fn tree(gpu: &CudaBackend, job: &Reduce<'_>) -> Result<Buffer> {
    let bound = gpu.bind("classic/tree", "pair_up", job.source)?;
    let kernel = bound
        .kernel
        .with("THREADS", THREADS)
        .with("OUT_BYTES", job.width.bytes() as u32)
        .finishing(job.finish);
    let halved = |len: usize| len.div_ceil(2 * THREADS as usize);
    let mut len = job.axis.len;
    // Two sets of keys and indices serve every level.
    let [a, b] = [len, halved(len)].map(|len| [gpu.alloc(4 * len), gpu.alloc(8 * len)]);
    let addresses = |set: &[Result<Buffer>; 2]| -> Result<[u64; 2]> {
        let address = |i: usize| gpu.address(set[i].as_ref().map_err(Clone::clone)?);
        Ok([address(0)?, address(1)?])
    };
    let (mut from, mut to, out) = (addresses(&a)?, addresses(&b)?, gpu.alloc(job.width.bytes())?);
    // SAFETY: the source is checked, and the first set has a pair for each of its elements.
    unsafe { gpu.launch(&kernel, Grid::covering(len, THREADS), &[&bound.words, &from]) }?;
    loop {
        let grid = Grid::new(halved(len), THREADS);
        // SAFETY: `from` holds `len` pairs, and either set has room for one from each block.
        unsafe {
            gpu.launch(
                &kernel.entry("halve"),
                grid,
                &[&from, &[len as u64], &to, &[gpu.address(&out)?]],
            )
        }?;
        if grid.blocks == 1 {
            return Ok(out);
        }
        (from, to, len) = (to, from, grid.blocks);
    }
}

pub fn heap(gpu: &CudaBackend, job: &Sort<'_>) -> Result<Sorted> {
    let kernel = ordering("classic/heap", "heap_tiles", job)
        .with("THREADS", THREADS)
        .with("TILE", HEAP_TILE as u32);
    passes(gpu, job, heap_passes(job), |pass| {
        let (buffers, shape) = (gpu.pass_addresses(&pass)?, [job.rows as u64, job.len as u64]);
        // SAFETY: all buffers hold `rows * len` words, and a merge reads sorted runs of its length.
        unsafe {
            if pass.number == 0 {
                let grid = Grid::new(job.rows * job.len.div_ceil(HEAP_TILE), THREADS);
                return gpu.launch(&kernel, grid, &[&buffers, &shape]);
            }
            let run = (HEAP_TILE as u64) << (pass.number - 1);
            gpu.launch(
                &kernel.entry("merge_runs"),
                Grid::covering(job.rows * job.len, THREADS),
                &[&buffers, &shape, &[run]],
            )
        }
    })
}

/// A texture object over device memory.
struct Texture<'a> {
    handle: u64,
    gpu: &'a CudaBackend,
}

impl<'a> Texture<'a> {
    /// Views `texels` four-byte texels from `address`.
    fn new(gpu: &'a CudaBackend, address: u64, texels: usize) -> Result<Self> {
        let mut handle = 0;
        if let Some(driver) = &gpu.driver {
            // SAFETY: zero is a valid value of every field of both descriptions, and the driver
            // only reads them, during the call.
            driver.call(|_| unsafe {
                let (mut resource, mut reading): (sys::CUDA_RESOURCE_DESC, sys::CUDA_TEXTURE_DESC) =
                    std::mem::zeroed();
                resource.resType = sys::CUresourcetype::CU_RESOURCE_TYPE_LINEAR;
                resource.res.linear.devPtr = address;
                resource.res.linear.format = sys::CUarray_format::CU_AD_FORMAT_UNSIGNED_INT8;
                resource.res.linear.numChannels = 4;
                resource.res.linear.sizeInBytes = 4 * texels;
                reading.flags = sys::CU_TRSF_READ_AS_INTEGER;
                sys::cuTexObjectCreate(
                    &raw mut handle,
                    &raw const resource,
                    &raw const reading,
                    std::ptr::null(),
                )
            })?;
        }
        Ok(Self { handle, gpu })
    }
}

impl Drop for Texture<'_> {
    fn drop(&mut self) {
        if let Some(driver) = &self.gpu.driver {
            let _ = driver.synchronize();
            // SAFETY: it is destroyed once, after the kernel that reads it has ended.
            let _ = driver.call(|_| unsafe { sys::cuTexObjectDestroy(self.handle) });
        }
    }
}

pub fn texture(gpu: &CudaBackend, job: &Find<'_>, run: usize) -> Result<Buffer> {
    let marks = gpu.zeros(4 * job.len.div_ceil(32))?;
    let (kernel, pattern) = searching("classic/texture", "texture_scan", job);
    let copy = gpu.copy_if_adopted(job.text)?;
    let text = gpu.address(copy.as_ref().unwrap_or(job.text))?;
    for Piece { first, len, starts } in pieces(job.len, gpu.hardware.max_texels) {
        let texture = Texture::new(gpu, text + first as u64, len.div_ceil(4))?;
        let arguments = [
            texture.handle,
            len as u64,
            starts as u64,
            run as u64,
            gpu.address(&marks)? + first as u64 / 8,
        ];
        // SAFETY: the texture lies inside the text's whole words, and `marks` has a bit a byte.
        unsafe {
            gpu.launch(
                &kernel,
                Grid::covering(starts.div_ceil(run), THREADS),
                &[&arguments, &pattern],
            )
        }?;
    }
    Ok(marks)
}
