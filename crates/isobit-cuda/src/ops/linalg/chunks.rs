//! Launches of chunks.cu and decide.cu, which estimate a deep product that has few tiles.

use isobit_core::job::Matmul;
use isobit_core::{Backend, Buffer, Result};
use isobit_gpu::Kernel;
use isobit_gpu::product::PARTIAL_BYTES;

use super::measure::{Measures, lines_of, measure};
use super::operand::Operand;
use super::ring::Ring;
use crate::CudaBackend;
use crate::codegen::arguments::{Address, arguments};
use crate::runtime::launch::{Grid, LAUNCHED_EARLY};

/// The bytes of one element's sum in one chunk, and those of its doubt.
const SUM_BYTES: usize = 8;
const DOUBT_BYTES: usize = 4;
/// A shorter chunk costs more to store than to sum.
const SHORTEST: usize = 256;
/// A longer one has a looser bound. Chunks pass this to be of equal length, or to save memory.
const USUAL: usize = 2048;
/// A chunk is whole segments of estimate.cuh.
const SEGMENT: usize = 64;
/// So many elements of sums keep a multiprocessor busy.
const RESIDENT_SUMS: usize = 3 * 64 * 64;
/// A chunk reads at least this many floats for each sum that it stores.
const READ_FOR_A_SUM: usize = 8;
/// Lines from this length on repay two launches for a second try, where up to so many elements are open.
const TRIED_TWICE_FROM: usize = 1 << 17;
const MOST_LISTED: usize = 512;
/// The threads in a block of decide.cu, and those that fill a multiprocessor.
const THREADS: usize = 128;
const RESIDENT_THREADS: usize = 1024;

arguments! {
    struct ChunkArguments {
        a: Operand,
        b: Operand,
        measures: Measures,
        lines_per_chunk: u64,
        sums: Address,
        doubts: Address,
        k: u64,
        chunk: u64,
        batches: u64,
    }
}

arguments! {
    struct DecideArguments {
        a: Operand,
        b: Operand,
        sums: Address,
        doubts: Address,
        out: Address,
        undecided: Address,
        listed: Address,
        len: u64,
        k: u64,
        chunk: u64,
        chunks: u64,
        lanes: u64,
    }
}

/// The terms in a chunk, where the operands have so many `lines`.
fn chunk_len(job: &Matmul<'_>, lines: usize, multiprocessors: usize) -> usize {
    let Matmul { batch, m, n, k, .. } = *job;
    let (len, padded) = (batch * m * n, batch * m.next_multiple_of(32) * n.next_multiple_of(32));
    let filling = k.div_ceil((RESIDENT_SUMS * multiprocessors).div_ceil(padded));
    let most_chunks = (PARTIAL_BYTES / ((SUM_BYTES + DOUBT_BYTES) * len)).max(1);
    let shortest = k.div_ceil(most_chunks).max(READ_FOR_A_SUM * len / lines);
    let chunks = (k / filling.clamp(SHORTEST, USUAL).max(shortest)).max(1);
    k.div_ceil(chunks).next_multiple_of(SEGMENT)
}

/// The product, with its open elements marked.
pub fn estimate(
    gpu: &CudaBackend,
    job: &Matmul<'_>,
    [a, b]: [Operand; 2],
    ring: Ring,
) -> Result<Buffer> {
    let (len, lines) = (job.batch * job.m * job.n, lines_of(a, job.batch) + lines_of(b, job.batch));
    let chunk = chunk_len(job, lines, gpu.hardware.multiprocessors);
    let chunks = job.k.div_ceil(chunk);
    let measured = measure(gpu, job, [a, b], chunk)?;
    let scratch = gpu.alloc((SUM_BYTES + DOUBT_BYTES) * chunks * len + 4 * MOST_LISTED)?;
    let sums = gpu.address(&scratch)?;
    let doubts = sums + (SUM_BYTES * chunks * len) as u64;
    let listed = doubts + (DOUBT_BYTES * chunks * len) as u64;

    let results = chunks * job.batch;
    let ring = ring.for_whole_chains(&gpu.hardware, results, chunk);
    let kernel = ring.kernel("linalg/chunks", "estimate_chunks");
    let arguments = ChunkArguments {
        a,
        b,
        measures: measured.measures,
        lines_per_chunk: lines as u64,
        sums,
        doubts,
        k: job.k as u64,
        chunk: chunk as u64,
        batches: job.batch as u64,
    };
    // SAFETY: the operands are checked, each chunk is measured, and `scratch` has room for each one's result.
    unsafe { gpu.launch(&kernel, ring.grid(results), None, &arguments) }?;

    // A lane has eight loads in flight. With over eight lanes, a warp reads only parts of sectors.
    let lanes = chunks.div_ceil(8).next_power_of_two().min(if len < 4096 { 32 } else { 8 });
    let out = gpu.alloc(4 * len)?;
    let arguments = DecideArguments {
        a,
        b,
        sums,
        doubts,
        out: gpu.address(&out)?,
        undecided: measured.undecided,
        listed,
        len: len as u64,
        k: job.k as u64,
        chunk: chunk as u64,
        chunks: chunks as u64,
        lanes: lanes as u64,
    };
    let launch = |entry: &'static str, threads: usize| {
        let kernel = Kernel::new("linalg/decide", entry)
            .with("THREADS", THREADS as u32)
            .with("MOST_LISTED", MOST_LISTED as u32)
            .with(LAUNCHED_EARLY, true);
        // SAFETY: the operands are checked, `scratch` has each chunk's result and room for the list, and `out` has room
        // for the product.
        unsafe { gpu.launch(&kernel, Grid::covering(threads, THREADS as u32), None, &arguments) }
    };
    launch("decide", lanes * len)?;
    if job.k >= TRIED_TWICE_FROM {
        launch("redo_listed", RESIDENT_THREADS * gpu.hardware.multiprocessors)?;
        launch("decide_listed", 32 * MOST_LISTED)?;
    }
    Ok(out)
}
