//! Launches of the classic kernels.

use cudarc::driver::sys;
use isobit_core::job::{Find, Ladder, Reduce, Sort, Sorted};
use isobit_core::{Backend, Buffer, Result, Width};
use isobit_gpu::Kernel;
use isobit_gpu::index::{Piece, pieces, searching};
use isobit_gpu::order::{HEAP_TILE, heap_passes, ordering, passes};

use crate::CudaBackend;
use crate::codegen::arguments::{Address, Pattern, arguments};
use crate::ops::order::PassAddresses;
use crate::runtime::launch::Grid;

const THREADS: u32 = 256;

arguments! {
    struct LadderArguments { words: Address, len: u64, block_totals: Address }
}

arguments! {
    struct TreeArguments {
        keys: Address,
        indices: Address,
        len: u64,
        keys_out: Address,
        indices_out: Address,
        out: Address,
    }
}

arguments! {
    struct HeapArguments { pass: PassAddresses, rows: u64, len: u64, run: u64 }
}

arguments! {
    struct TextureArguments {
        text: u64,
        len: u64,
        starts: u64,
        run: u64,
        marks: Address,
        pattern: Pattern,
    }
}

pub fn ladder(gpu: &CudaBackend, job: &Ladder<'_>) -> Result<Buffer> {
    let totals = gpu.alloc(4 * job.blocks)?;
    let kernel = Kernel::new("classic/ladder", "ladder")
        .with("THREADS", job.threads)
        .with("RUNG", job.kernel.number());
    let arguments = LadderArguments {
        words: gpu.address(job.words)?,
        len: job.len as u64,
        block_totals: gpu.address(&totals)?,
    };
    // SAFETY: the words are checked, and there is a total for each block.
    unsafe { gpu.launch(&kernel, Grid::new(job.blocks, job.threads), None, &arguments) }?;
    Ok(totals)
}

pub fn tree(gpu: &CudaBackend, job: &Reduce<'_>) -> Result<Buffer> {
    let bound = gpu.bind("classic/tree", "pair_up", job.source)?;
    let kernel = bound
        .kernel()
        .with("THREADS", THREADS)
        .with("OUT_BYTES", job.width.bytes() as u32)
        .finishing(job.finish);
    let halved = |len: usize| len.div_ceil(2 * THREADS as usize);
    let mut len = job.axis.len;
    // Two sets of keys and indices serve every level.
    let mut from = [gpu.alloc(4 * len)?, gpu.alloc(8 * len)?];
    let mut to = [gpu.alloc(4 * halved(len))?, gpu.alloc(8 * halved(len))?];
    let out = gpu.alloc(job.width.bytes())?;
    let level = |from: &[Buffer; 2], len: usize, to: &[Buffer; 2]| -> Result<TreeArguments> {
        Ok(TreeArguments {
            keys: gpu.address(&from[0])?,
            indices: gpu.address(&from[1])?,
            len: len as u64,
            keys_out: gpu.address(&to[0])?,
            indices_out: gpu.address(&to[1])?,
            out: gpu.address(&out)?,
        })
    };
    let pairing = level(&to, 0, &from)?;
    // SAFETY: the source is checked, and the first set has a pair for each of its elements.
    unsafe { gpu.launch(&kernel, Grid::covering(len, THREADS), Some(&bound), &pairing) }?;
    loop {
        let grid = Grid::new(halved(len), THREADS);
        // SAFETY: `from` holds `len` pairs, and either set has room for one from each block.
        unsafe {
            gpu.launch(&kernel.entry("halve"), grid, Some(&bound), &level(&from, len, &to)?)
        }?;
        if grid.blocks == 1 {
            return Ok(out);
        }
        std::mem::swap(&mut from, &mut to);
        len = grid.blocks;
    }
}

pub fn heap(gpu: &CudaBackend, job: &Sort<'_>) -> Result<Sorted> {
    let kernel = ordering("classic/heap", "heap_tiles", job, Width::Word)
        .with("THREADS", THREADS)
        .with("TILE", HEAP_TILE as u32);
    passes(gpu, job, Width::Word, heap_passes(job), |pass| {
        let (entry, grid) = match pass.number {
            0 => ("heap_tiles", Grid::new(job.rows * job.len.div_ceil(HEAP_TILE), THREADS)),
            _ => ("merge_runs", Grid::covering(job.rows * job.len, THREADS)),
        };
        let arguments = HeapArguments {
            pass: PassAddresses::of(gpu, &pass)?,
            rows: job.rows as u64,
            len: job.len as u64,
            run: (HEAP_TILE as u64) << pass.number >> 1,
        };
        // SAFETY: all buffers hold `rows * len` words, and a merge reads sorted runs of its length.
        unsafe { gpu.launch(&kernel.entry(entry), grid, None, &arguments) }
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
    let (kernel, pattern) =
        (searching("classic/texture", "texture_scan"), Pattern::new(job.pattern));
    let copy = gpu.copy_if_adopted(job.text)?;
    let text = gpu.address(copy.as_ref().unwrap_or(job.text))?;
    for Piece { first, len, starts } in pieces(job.len, gpu.hardware.max_texels) {
        let texture = Texture::new(gpu, text + first as u64, len.div_ceil(4))?;
        let arguments = TextureArguments {
            text: texture.handle,
            len: len as u64,
            starts: starts as u64,
            run: run as u64,
            marks: gpu.address(&marks)? + first as u64 / 8,
            pattern,
        };
        let grid = Grid::covering(starts.div_ceil(run), THREADS);
        // SAFETY: the texture lies inside the text's whole words, and `marks` has a bit a byte.
        unsafe { gpu.launch(&kernel, grid, None, &arguments) }?;
    }
    Ok(marks)
}
