//! The launches that mark, find and list places, and the plans of scatters and joins.

use isobit_core::job::{Combine, Find, Join, MAX_PATTERN, Part, Positions, Scatter};
use isobit_core::{Buffer, Result, Source};

use crate::Kernel;
use crate::launcher::{Argument, Launch, Launcher};

/// Threads in a block that packs or unpacks bits. Each takes one word of them.
pub const THREADS: u32 = Positions::TILE as u32;

/// [`Backend::mark`](isobit_core::Backend::mark).
pub fn mark(gpu: &impl Launcher, source: &Source<'_>) -> Result<Buffer> {
    let words = source.len().div_ceil(32);
    let out = gpu.alloc(4 * words)?;
    let launch = Launch {
        kernel: Kernel::new("index/mark", "mark").with("THREADS", THREADS),
        source: Some(source),
        arguments: &[("out", Argument::Buffer(Some(&out)))],
        blocks: words.div_ceil(THREADS as usize),
        work: None,
    };
    // SAFETY: the source is checked, and `out` has a bit for each of its elements.
    unsafe { gpu.queue(launch) }?;
    Ok(out)
}

/// An entry point that searches for a pattern.
pub fn searching(file: &'static str, entry: &'static str) -> Kernel {
    Kernel::new(file, entry).with("THREADS", THREADS).with("MAX_PATTERN", MAX_PATTERN as u32)
}

/// The most instructions that a search runs at one byte of the text.
pub fn search_work(job: &Find<'_>) -> usize {
    32 + 16 * job.pattern.len()
}

/// [`Backend::find`](isobit_core::Backend::find).
pub fn find(gpu: &impl Launcher, job: &Find<'_>) -> Result<Buffer> {
    let words = job.len.div_ceil(32);
    let out = gpu.alloc(4 * words)?;
    let launch = Launch {
        kernel: searching("index/find", "find"),
        source: None,
        arguments: &[
            ("text", Argument::Buffer(Some(job.text))),
            ("len", Argument::Number(job.len)),
            ("out", Argument::Buffer(Some(&out))),
            ("pattern", Argument::Pattern(job.pattern)),
        ],
        blocks: words.div_ceil(THREADS as usize),
        work: Some(job.len as u64 * search_work(job) as u64),
    };
    // SAFETY: the text is checked, and `out` has a bit for each of its bytes.
    unsafe { gpu.queue(launch) }?;
    Ok(out)
}

/// [`Backend::positions`](isobit_core::Backend::positions).
pub fn positions(gpu: &impl Launcher, job: &Positions<'_>) -> Result<Buffer> {
    let out = gpu.alloc(job.count * job.width.bytes())?;
    let kernel = Kernel::new("index/positions", "positions").with("THREADS", THREADS);
    let launch = Launch {
        kernel: kernel.with("OUT_BYTES", job.width.bytes() as u32),
        source: None,
        arguments: &[
            ("bits", Argument::Buffer(Some(job.bits))),
            ("words", Argument::Number(job.words)),
            ("ends", Argument::Buffer(Some(job.ends))),
            ("out", Argument::Buffer(Some(&out))),
            ("count", Argument::Number(job.count)),
        ],
        blocks: job.words.div_ceil(THREADS as usize),
        work: None,
    };
    // SAFETY: the bits and ends are checked, and the kernel writes nothing from `count` on.
    unsafe { gpu.queue(launch) }?;
    Ok(out)
}

/// Threads in a block of a scatter.
pub const SCATTER_THREADS: u32 = 256;
/// A block adds to this many counters in its own memory.
const PRIVATE_COUNTERS: u32 = 4096;

/// Gives `kernel` the constants for a target of `len` elements. Also returns how many elements of
/// the source a block takes.
pub fn scattering(kernel: Kernel, job: &Scatter<'_>, len: usize) -> (Kernel, usize) {
    let private = job.combine != Combine::Write && len <= PRIVATE_COUNTERS as usize;
    // The fewer counters there are, the more blocks run at once.
    let counters = PRIVATE_COUNTERS / if len <= PRIVATE_COUNTERS as usize / 4 { 4 } else { 1 };
    let kernel = kernel
        .with("THREADS", SCATTER_THREADS)
        .with("COMBINE", job.combine as u32)
        .with("OUT_BYTES", job.width.bytes() as u32)
        .with("PRIVATE", if private { counters } else { 0 });
    // A block with counters of its own takes enough elements to pay for them, while there are blocks to spare.
    let fewest = 8 * SCATTER_THREADS as usize;
    let wanted = if private { (job.source.len() / 1024).max(len) } else { 0 };
    (kernel, wanted.clamp(fewest, 16 * fewest).next_multiple_of(fewest))
}

/// [`Backend::scatter_in_order`](isobit_core::Backend::scatter_in_order).
pub fn scatter_in_order(
    gpu: &impl Launcher,
    job: &Scatter<'_>,
    target: &mut Buffer,
) -> Result<bool> {
    /// Threads that search for a later write to one element's position.
    const SEARCHERS: u32 = 8;
    if job.source.len() > Scatter::MAX_IN_ORDER {
        return Ok(false);
    }
    let kernel = Kernel::new("map/scatter_in_order", "scatter_in_order")
        .with("THREADS", SCATTER_THREADS)
        .with("SEARCHERS", SEARCHERS)
        .with("MOST_ELEMENTS", Scatter::MAX_IN_ORDER as u32)
        .with("OUT_BYTES", job.width.bytes() as u32);
    let target_len = target.bytes() / job.width.bytes();
    let launch = Launch {
        kernel,
        source: Some(job.source),
        arguments: &[
            ("target", Argument::Buffer(Some(target))),
            ("target_len", Argument::Number(target_len)),
        ],
        blocks: job.source.len().div_ceil((SCATTER_THREADS / SEARCHERS) as usize),
        work: None,
    };
    // SAFETY: the source is checked and fits shared memory, and the kernel skips positions from
    // `target_len` on.
    unsafe { gpu.queue(launch) }.map(|()| true)
}

/// The elements of a join that can move as one unit of up to 16 bytes.
pub fn unit_of(job: &Join<'_>) -> usize {
    let bytes = job.width.bytes();
    let fits = |part: &Part<'_>, unit: usize| {
        let row_stride = if job.rows > 1 { part.row_stride.unsigned_abs() } else { 0 };
        part.col_stride == 1 && (part.offset | part.cols | row_stride).is_multiple_of(unit)
    };
    let mut units = [16, 8, 4].into_iter().filter(|&unit| unit > bytes).map(|unit| unit / bytes);
    units.find(|&unit| job.parts.iter().all(|part| fits(part, unit))).unwrap_or(1)
}

/// The part of a text that one texture holds.
pub struct Piece {
    /// Its offset.
    pub first: usize,
    /// Its bytes.
    pub len: usize,
    /// How many of them a match may start at.
    pub starts: usize,
}

/// Cuts a text into pieces of up to `texels` words. They overlap by the longest pattern, which is
/// also a multiple of a texture's alignment.
pub fn pieces(len: usize, texels: usize) -> impl Iterator<Item = Piece> {
    let step = 4 * texels - MAX_PATTERN;
    (0..len).step_by(step).map(move |first| {
        let left = len - first;
        Piece { first, len: left.min(4 * texels), starts: left.min(step) }
    })
}
