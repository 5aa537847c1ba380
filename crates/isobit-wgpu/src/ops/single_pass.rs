//! What the shaders that include tickets.wgsl need, and dispatches of scan_line.wgsl and find_few.wgsl.

use isobit_core::job::{Find, Fold, Scan};
use isobit_core::{Backend, Buffer, Result, Width};
use isobit_gpu::Kernel;
use isobit_gpu::index::{THREADS, search_work, searching};
use isobit_gpu::source::{is_dense, reading};

use crate::WgpuBackend;
use crate::runtime::launch::{Launch, pattern_words};

/// The words that count tickets, before the first status.
pub const TICKET_WORDS: usize = 32;
/// The words of a status of look_back.wgsl.
const STATUS_WORDS: usize = 4;
/// A read of a status takes about half a microsecond, and a tile some tens of them.
const SPINS: u32 = 64;

/// `kernel` with the constants of tickets.wgsl.
pub fn looking_back(gpu: &WgpuBackend, kernel: Kernel) -> Kernel {
    kernel.with("SPINS", SPINS).with("STALE", gpu.dx12).with("WITHHOLD", gpu.is_baseline)
}

/// A buffer of zeros.
pub fn zeros(gpu: &WgpuBackend, bytes: usize) -> Result<Buffer> {
    let (out, quads) = (gpu.alloc(bytes)?, bytes.div_ceil(16));
    let kernel = Kernel::new("runtime/clear", "clear").with("THREADS", THREADS);
    Launch::new(&kernel, &[&[quads as u32]], &[Some(&out)])
        .run(gpu, quads.div_ceil(THREADS as usize))?;
    Ok(out)
}

fn statuses(gpu: &WgpuBackend, tiles: usize) -> Result<Buffer> {
    zeros(gpu, 4 * (TICKET_WORDS + STATUS_WORDS * tiles))
}

/// Scans one line of integers.
pub fn scan_line(gpu: &WgpuBackend, job: &Scan<'_>) -> Result<Buffer> {
    let words = job.source.program().result_words() as u32;
    // The code that reads a view is long. Otherwise the tile is the longest that suits an H100's registers.
    let quads: u32 = match is_dense(job.source) && !gpu.compiles_slowly() {
        true if words == 1 => 13,
        true => 9,
        false => 3,
    };
    let kernel = looking_back(gpu, reading("fold/scan_line", "scan_line", job.source))
        .with("THREADS", THREADS)
        .with("QUADS", quads)
        .with("WORDS", words)
        .with("MAXIMUM", job.fold == Fold::Max)
        .with("OUT_BYTES", job.width.bytes() as u32)
        .finishing(job.finish);
    let tiles = job.axis.len.div_ceil((4 * THREADS * quads) as usize);
    let (source, out) = (gpu.bind(job.source)?, gpu.alloc(job.axis.len * job.width.bytes())?);
    Launch::new(&kernel, &[], &[Some(&out), Some(&statuses(gpu, tiles)?)])
        .reading(&source)
        .run(gpu, tiles)?;
    Ok(out)
}

/// [`Backend::find_few`].
pub fn find_few(
    gpu: &WgpuBackend,
    job: &Find<'_>,
    most: usize,
    width: Width,
) -> Result<[Buffer; 2]> {
    let stretches: u32 = if gpu.compiles_slowly() { 2 } else { 8 };
    let kernel = looking_back(gpu, searching("index/find_few", "find_few"))
        .with("STRETCHES", stretches)
        .with("OUT_BYTES", width.bytes() as u32);
    let tiles = job.len.div_ceil((32 * THREADS * stretches) as usize);
    let (out, count) = (gpu.alloc(most * width.bytes())?, gpu.alloc(8)?);
    let uniforms = [&pattern_words(job.pattern)[..], &[job.len as u32, most as u32]];
    let statuses = statuses(gpu, tiles)?;
    Launch::new(&kernel, &uniforms, &[Some(job.text), Some(&out), Some(&statuses), Some(&count)])
        .costing(job.len, search_work(job))
        .run(gpu, tiles)?;
    Ok([out, count])
}
