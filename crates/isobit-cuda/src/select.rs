//! Launches of mark.cu, find.cu and positions.cu.

use isobit_core::job::{Find, MAX_PATTERN, Positions};
use isobit_core::{Backend, Buffer, Result, Source};
use isobit_gpu::Kernel;

use crate::CudaBackend;
use crate::launch::Grid;

const THREADS: u32 = Positions::TILE as u32;

pub fn mark(gpu: &CudaBackend, source: &Source<'_>) -> Result<Buffer> {
    let words = source.len().div_ceil(32);
    let (out, bound) = (gpu.alloc(4 * words)?, gpu.bind("mark", "mark", source)?);
    let kernel = bound.kernel.with("THREADS", THREADS);
    // SAFETY: the source is checked, and `out` has a bit for each of its elements.
    unsafe {
        gpu.launch(&kernel, Grid::covering(words, THREADS), &[&bound.words, &[gpu.address(&out)?]])
    }?;
    Ok(out)
}

/// An entry point that searches for the job's pattern, and its `Pattern` argument.
pub fn searching(
    file: &'static str,
    entry: &'static str,
    job: &Find<'_>,
) -> (Kernel, [u64; 1 + MAX_PATTERN / 8]) {
    let mut pattern = [0; 1 + MAX_PATTERN / 8];
    pattern[0] = job.pattern.len() as u64;
    bytemuck::cast_slice_mut(&mut pattern[1..])[..job.pattern.len()].copy_from_slice(job.pattern);
    (
        Kernel::new(file, entry).with("THREADS", THREADS).with("MAX_PATTERN", MAX_PATTERN as u32),
        pattern,
    )
}

pub fn find(gpu: &CudaBackend, job: &Find<'_>) -> Result<Buffer> {
    let words = job.len.div_ceil(32);
    let (out, (kernel, pattern)) = (gpu.alloc(4 * words)?, searching("find", "find", job));
    let arguments = [gpu.address(job.text)?, job.len as u64, gpu.address(&out)?];
    // SAFETY: the text is checked, and `out` has a bit for each of its bytes.
    unsafe { gpu.launch(&kernel, Grid::covering(words, THREADS), &[&arguments, &pattern]) }?;
    Ok(out)
}

pub fn positions(gpu: &CudaBackend, job: &Positions<'_>) -> Result<Buffer> {
    let out = gpu.alloc(job.count * job.width.bytes())?;
    let kernel = Kernel::new("positions", "positions").with("THREADS", THREADS);
    let kernel = kernel.with("OUT_BYTES", job.width.bytes() as u32);
    let (bits, ends) = (gpu.address(job.bits)?, gpu.address(job.ends)?);
    let arguments = [bits, job.words as u64, ends, gpu.address(&out)?, job.count as u64];
    // SAFETY: the bits and ends are checked, and the kernel writes nothing from `count` on.
    unsafe { gpu.launch(&kernel, Grid::covering(job.words, THREADS), &[&arguments]) }?;
    Ok(out)
}
