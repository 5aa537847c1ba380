//! Dispatches of matmul.wgsl, matvec.wgsl and direct.wgsl.

use isobit_core::job::{MATMUL_BLOCK, Matmul, Matrix};
use isobit_core::{Backend, Buffer, Result};
use isobit_gpu::Kernel;
use isobit_gpu::product::{Direct, PARTIAL_BYTES, Product, Tile, access};

use super::{FLOAT_TERM, INTEGER_TERM};
use crate::WgpuBackend;
use crate::ops::product_probe;
use crate::runtime::launch::Launch;

/// The 128 x 128 tiles that fill a GPU. wgpu does not say how many processors one has.
const SLOTS: usize = 128;
/// The elements that a workgroup of `redo` takes.
const REDO_ELEMENTS: u32 = 4096;
const THREADS: u32 = 256;
/// The most columns of a result that `matvec` computes.
const MOST_VECTORS: usize = 4;
/// A side of a result that is no longer than this would leave most of a square tile empty.
const NARROW: usize = 16;

/// A kernel that computes blocks of the result.
struct Stage {
    kernel: Kernel,
    /// The threads that it has for one block, and the most work of one of their terms.
    threads: usize,
    term_work: usize,
}

/// Threads read their operands straight from memory.
fn direct(job: &Matmul<'_>, plan: &Direct) -> Stage {
    // The long chains of a small result need small workgroups to spread over the device.
    let threads = if job.k > 32 { 64 } else { THREADS };
    let mut kernel = Kernel::new("linalg/direct", "direct").with("THREADS", threads);
    kernel.constants.extend(plan.constants());
    Stage { kernel, threads: plan.threads, term_work: INTEGER_TERM }
}

fn matvec(gpu: &WgpuBackend, batch: usize, product: &Product<'_>) -> Stage {
    const ROWS: usize = 64;
    let kernel = Kernel::new("linalg/matvec", "matvec")
        .with("THREADS", ROWS as u32)
        .with("TILE_N", product.n as u32)
        .with("BATCH", if gpu.is_software() { 8u32 } else { 32 })
        .with("A_ALONG_K", product.a.col_stride == 1);
    Stage { kernel, threads: batch * product.m.next_multiple_of(ROWS), term_work: INTEGER_TERM }
}

/// The first try at each tile, on the float unit, and then the kernel that redoes those that it has flagged. Also
/// gives the number of tiles.
fn tiled(gpu: &WgpuBackend, job: &Matmul<'_>, product: &Product<'_>) -> (Vec<Stage>, usize) {
    let runs = [access(&product.a, product.m, job.k).1, access(&product.b, product.n, job.k).1];
    let (tile, items, depth): ([u32; 2], u32, u32) = match (product.tile, product.m, product.n) {
        // Single loads cost more, so they serve a larger tile. On an H100, `matmul/4095` takes 3.4 ms, not 3.5.
        (Tile::Large, ..) if runs == [1, 1] => ([128, 128], 8, 8),
        // On an H200, `matmul/4096` takes 3.3 ms, and 3.9 with 128 x 128.
        (Tile::Large, ..) => ([128, 64], 8, 8),
        (_, ..=NARROW, _) => ([16, 64], 4, 32),
        (_, _, ..=NARROW) => ([64, 16], 4, 32),
        _ => ([64, 64], 4, 16),
    };
    let [down, across] =
        [product.m.div_ceil(tile[0] as usize), product.n.div_ceil(tile[1] as usize)];
    let tiles = job.batch * down * across;
    let entry = |entry: &'static str, threads: u32| {
        Kernel::new("linalg/matmul", entry)
            .with("THREADS", threads)
            .with("TILE_M", tile[0])
            .with("TILE_N", tile[1])
            .with("DEPTH", depth)
    };

    let threads = tile[0] * tile[1] / (items * items);
    let mut kernel = entry("matmul", threads)
        .with("ITEMS_M", items)
        .with("ITEMS_N", items)
        .with("UNROLL", !gpu.is_software());
    kernel.constants.extend(product.accesses(job.k));
    let first_try = Stage { kernel, threads: tiles * threads as usize, term_work: FLOAT_TERM };

    // Few tiles are redone as a rule, but the data can ask for all of them.
    let parts = (tile[0] * tile[1]).div_ceil(REDO_ELEMENTS);
    let kernel = entry("redo", THREADS).with("PARTS", parts);
    let redo =
        Stage { kernel, threads: tiles * (parts * THREADS) as usize, term_work: INTEGER_TERM };
    (gpu.tiers.hardware.then_some(first_try).into_iter().chain([redo]).collect(), tiles)
}

/// The `Args` of product.wgsl or matmul_any.wgsl, given the operands and the fields after them.
pub fn arguments(a: Matrix<'_>, b: Matrix<'_>, rest: [usize; 8]) -> Vec<u32> {
    let operand = |x: Matrix<'_>| [x.offset, x.batch_stride, x.row_stride, x.col_stride];
    [&operand(a)[..], &operand(b), &rest].concat().into_iter().map(|n| n as u32).collect()
}

pub fn matmul(gpu: &WgpuBackend, job: &Matmul<'_>) -> Result<Buffer> {
    let mut product = Product::new(job, if gpu.is_software() { 2 } else { SLOTS });
    let is_small = job.m.max(job.n) <= NARROW;
    let (mut stages, tiles) = if is_small || Direct::suits(job, false) {
        product = Product { a: job.a, b: job.b.transposed(), m: job.m, n: job.n, ..product };
        (vec![direct(job, &Direct::of(job, false))], 0)
    } else if product.n <= MOST_VECTORS {
        (vec![matvec(gpu, job.batch, &product)], 0)
    } else {
        tiled(gpu, job, &product)
    };
    let kernels: Vec<&Kernel> = stages.iter().map(|stage| &stage.kernel).collect();
    if !product_probe::all_fuse(gpu, &kernels)? {
        stages.iter_mut().for_each(|stage| stage.kernel.constants.push(("FUSED", 0)));
    }
    run_blocks(gpu, job, &product, &stages, tiles)
}

/// Runs the stages on each block, with a flag for each of `tiles`, and adds the blocks up.
fn run_blocks(
    gpu: &WgpuBackend,
    job: &Matmul<'_>,
    product: &Product<'_>,
    stages: &[Stage],
    tiles: usize,
) -> Result<Buffer> {
    let &Product { a, b, m, n, blocks, .. } = product;
    let len = job.batch * m * n;
    let out = gpu.alloc(4 * len)?;
    let room = PARTIAL_BYTES.min(gpu.info.max_array_bytes as usize);
    // lavapipe ends a thread's loops after 65,535 rounds.
    let most_blocks = if gpu.is_software() { 1 << 12 } else { 1 << 16 };
    let at_once = (room / (4 * len)).clamp(1, blocks.min(most_blocks));
    let partials = (blocks > 1).then(|| gpu.alloc(4 * len * at_once)).transpose()?;
    let flags = (tiles > 0).then(|| gpu.alloc(4 * tiles * at_once)).transpose()?;
    let totals = partials.as_ref().map(|_| &out);
    let buffers =
        [Some(a.buffer), Some(b.buffer), partials.as_ref().or(Some(&out)), flags.as_ref(), totals];
    for round in product.rounds(at_once) {
        let rest =
            [m, n, job.k, job.batch, round.start, round.len(), len, (round.start == 0).into()];
        let args = arguments(a, b, rest);
        let uniforms = [&args[..]];
        let run = |kernel: &Kernel, threads: usize, work_each: usize| {
            let group = kernel.constant("THREADS").unwrap_or(THREADS) as usize;
            Launch::new(kernel, &uniforms, &buffers)
                .costing(len * round.len(), work_each)
                .run(gpu, threads.div_ceil(group))
        };
        for Stage { kernel, threads, term_work } in stages {
            run(kernel, threads * round.len(), job.k.min(MATMUL_BLOCK) * term_work)?;
        }
        if partials.is_some() {
            // With few results, the time goes in waiting for each one's blocks.
            let is_few = len < 1 << 16 && !gpu.is_software();
            let [threads, batch] = if is_few { [32, 32] } else { [THREADS, 8] };
            let kernel = Kernel::new("linalg/matmul", "add_blocks");
            run(&kernel.with("THREADS", threads).with("BATCH", batch), len, INTEGER_TERM)?;
        }
    }
    Ok(out)
}
