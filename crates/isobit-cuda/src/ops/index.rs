//! Launches of mark.cu, find.cu and positions.cu.

use isobit_core::job::{Find, MAX_PATTERN, Positions};
use isobit_core::{Backend, Buffer, Result, Source};
use isobit_gpu::Kernel;

use crate::CudaBackend;
use crate::codegen::arguments::{Address, arguments};
use crate::runtime::launch::Grid;

const THREADS: u32 = Positions::TILE as u32;

/// The `Pattern` of pattern.cuh.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Pattern {
    len: u64,
    bytes: [u8; MAX_PATTERN],
}

arguments! {
    struct MarkArguments { out: Address }
}

arguments! {
    struct FindArguments { text: Address, len: u64, out: Address, pattern: Pattern }
}

arguments! {
    struct PositionsArguments { bits: Address, words: u64, ends: Address, out: Address, count: u64 }
}

pub fn mark(gpu: &CudaBackend, source: &Source<'_>) -> Result<Buffer> {
    let words = source.len().div_ceil(32);
    let out = gpu.alloc(4 * words)?;
    let bound = gpu.bind("index/mark", "mark", source)?;
    let kernel = bound.kernel().with("THREADS", THREADS);
    let arguments = MarkArguments { out: gpu.address(&out)? };
    // SAFETY: the source is checked, and `out` has a bit for each of its elements.
    unsafe { gpu.launch(&kernel, Grid::covering(words, THREADS), Some(&bound), &arguments) }?;
    Ok(out)
}

/// An entry point that searches for the job's pattern, and that pattern.
pub fn searching(file: &'static str, entry: &'static str, job: &Find<'_>) -> (Kernel, Pattern) {
    let mut pattern = Pattern { len: job.pattern.len() as u64, bytes: [0; MAX_PATTERN] };
    pattern.bytes[..job.pattern.len()].copy_from_slice(job.pattern);
    let kernel = Kernel::new(file, entry).with("THREADS", THREADS);
    (kernel.with("MAX_PATTERN", MAX_PATTERN as u32), pattern)
}

pub fn find(gpu: &CudaBackend, job: &Find<'_>) -> Result<Buffer> {
    let words = job.len.div_ceil(32);
    let out = gpu.alloc(4 * words)?;
    let (kernel, pattern) = searching("index/find", "find", job);
    let arguments = FindArguments {
        text: gpu.address(job.text)?,
        len: job.len as u64,
        out: gpu.address(&out)?,
        pattern,
    };
    // SAFETY: the text is checked, and `out` has a bit for each of its bytes.
    unsafe { gpu.launch(&kernel, Grid::covering(words, THREADS), None, &arguments) }?;
    Ok(out)
}

pub fn positions(gpu: &CudaBackend, job: &Positions<'_>) -> Result<Buffer> {
    let out = gpu.alloc(job.count * job.width.bytes())?;
    let kernel = Kernel::new("index/positions", "positions").with("THREADS", THREADS);
    let kernel = kernel.with("OUT_BYTES", job.width.bytes() as u32);
    let arguments = PositionsArguments {
        bits: gpu.address(job.bits)?,
        words: job.words as u64,
        ends: gpu.address(job.ends)?,
        out: gpu.address(&out)?,
        count: job.count as u64,
    };
    // SAFETY: the bits and ends are checked, and the kernel writes nothing from `count` on.
    unsafe { gpu.launch(&kernel, Grid::covering(job.words, THREADS), None, &arguments) }?;
    Ok(out)
}
