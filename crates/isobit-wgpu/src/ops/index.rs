//! Dispatches of mark.wgsl, find.wgsl and positions.wgsl.

use isobit_core::job::{Find, MAX_PATTERN, Positions};
use isobit_core::{Backend, Buffer, Error, Result, Source};
use isobit_gpu::Kernel;
use isobit_gpu::source::reading;

use crate::WgpuBackend;
use crate::runtime::launch::{Launch, MAX_ELEMENTS};
use crate::runtime::pace::BYTE_WORK;

pub const THREADS: u32 = Positions::TILE as u32;

pub fn mark(gpu: &WgpuBackend, source: &Source<'_>) -> Result<Buffer> {
    let (bound, words) = (gpu.bind(source)?, source.len().div_ceil(32));
    let (out, kernel) =
        (gpu.alloc(4 * words)?, reading("index/mark", "mark", source).with("THREADS", THREADS));
    Launch::new(&kernel, &[], &[Some(&out)])
        .reading(&bound)
        .run(gpu, words.div_ceil(THREADS as usize))?;
    Ok(out)
}

/// An entry point that searches for the job's pattern, and the uniform of pattern.wgsl.
pub fn searching(
    file: &'static str,
    entry: &'static str,
    job: &Find<'_>,
) -> (Kernel, [u32; 4 + MAX_PATTERN / 4]) {
    let mut pattern = [0; 4 + MAX_PATTERN / 4];
    pattern[0] = job.pattern.len() as u32;
    bytemuck::cast_slice_mut(&mut pattern[4..])[..job.pattern.len()].copy_from_slice(job.pattern);
    (
        Kernel::new(file, entry).with("THREADS", THREADS).with("MAX_PATTERN", MAX_PATTERN as u32),
        pattern,
    )
}

/// The most work that a search does at one byte of the text.
pub fn search_work(job: &Find<'_>) -> usize {
    BYTE_WORK + 16 * job.pattern.len()
}

pub fn find(gpu: &WgpuBackend, job: &Find<'_>) -> Result<Buffer> {
    let words = job.len.div_ceil(32);
    let (out, (kernel, pattern)) = (gpu.alloc(4 * words)?, searching("index/find", "find", job));
    let groups = words.div_ceil(THREADS as usize);
    Launch::new(&kernel, &[&pattern, &[job.len as u32]], &[Some(job.text), Some(&out)])
        .costing(job.len, search_work(job))
        .run(gpu, groups)?;
    Ok(out)
}

pub fn positions(gpu: &WgpuBackend, job: &Positions<'_>) -> Result<Buffer> {
    Error::limit(
        "the number of bits on wgpu",
        32 * job.words,
        MAX_ELEMENTS,
        "work in smaller pieces",
    )?;
    let out = gpu.alloc(job.count * job.width.bytes())?;
    let kernel = Kernel::new("index/positions", "positions")
        .with("THREADS", THREADS)
        .with("OUT_BYTES", job.width.bytes() as u32);
    let (args, buffers) =
        ([job.words as u32, job.count as u32], [Some(job.bits), Some(job.ends), Some(&out)]);
    Launch::new(&kernel, &[&args], &buffers).run(gpu, job.words.div_ceil(Positions::TILE))?;
    Ok(out)
}
