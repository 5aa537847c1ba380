//! Dispatches of matmul.wgsl and factor.wgsl.

use isobit_core::job::{Factor, MATMUL_BLOCK, Matmul, Matrix, PANEL, Substitute};
use isobit_core::{Backend, Buffer, Result};
use isobit_gpu::Kernel;
use isobit_gpu::factor::{self, Step};
use isobit_gpu::product::{PARTIAL_BYTES, Product, Tile, access};

use crate::WgpuBackend;
use crate::ops::product_probe;
use crate::runtime::launch::Launch;

/// The large tiles that fill a GPU. wgpu does not say how many processors one has.
const SLOTS: usize = 128;
/// The work of one term of a product: on the float unit with its loads, and in integers.
const FLOAT_TERM: usize = 2;
const INTEGER_TERM: usize = 200;
/// The elements that a workgroup of `redo` takes.
const REDO_ELEMENTS: u32 = 4096;
const THREADS: u32 = 256;

pub fn matmul(gpu: &WgpuBackend, job: &Matmul<'_>) -> Result<Buffer> {
    let len = job.batch * job.m * job.n;
    let out = gpu.alloc(4 * len)?;
    let product = Product::new(job, if gpu.is_software() { 2 } else { SLOTS });
    let Product { a, b, m, n, blocks, .. } = product;
    let (tile, items, depth): ([u32; 2], [u32; 2], u32) = match product.tile {
        // `matmul/4096` takes 3.7 ms on an H100.
        Tile::Large => ([128, 128], [8, 8], 8),
        Tile::Small => ([64, 64], [4, 4], 16),
        Tile::Thin => ([128, 4], [4, 4], 16),
    };
    let by_fours = access(&a, m, job.k) == (true, 4) && access(&b, n, job.k).1 == 4;
    let parts = (tile[0] * tile[1]).div_ceil(REDO_ELEMENTS);
    let tiled = |entry, threads: u32| {
        Kernel::new("linalg/matmul", entry)
            .with("THREADS", threads)
            .with("TILE_M", tile[0])
            .with("TILE_N", tile[1])
            .with("DEPTH", depth)
    };
    let mut kernel = tiled("matmul", tile[0] * tile[1] / (items[0] * items[1]));
    kernel.constants.extend([
        ("ITEMS_M", items[0]),
        ("ITEMS_N", items[1]),
        ("UNROLL", (!gpu.is_software()).into()),
    ]);
    kernel.constants.extend(product.accesses(job.k));
    let is_matvec = product.tile == Tile::Thin && n == 1 && by_fours;
    let mut kernel = if is_matvec { tiled("matvec", tile[0]) } else { kernel };
    let mut redo = tiled("redo", THREADS).with("PARTS", parts);
    let used: &[&Kernel] = if is_matvec { &[&kernel] } else { &[&kernel, &redo] };
    let fused = product_probe::all_fuse(gpu, used)?;
    if !fused {
        kernel = kernel.with("FUSED", false);
        redo = redo.with("FUSED", false);
    }
    let tiles = job.batch * m.div_ceil(tile[0] as usize) * n.div_ceil(tile[1] as usize);
    let room = PARTIAL_BYTES.min(gpu.info.max_array_bytes as usize);
    let at_once = (room / (4 * len)).clamp(1, blocks.min(4096));
    let partials = (blocks > 1).then(|| gpu.alloc(4 * len * at_once)).transpose()?;
    let flags = gpu.alloc(4 * tiles * at_once)?;
    let totals = partials.as_ref().map(|_| &out);
    let buffers =
        [Some(a.buffer), Some(b.buffer), partials.as_ref().or(Some(&out)), Some(&flags), totals];
    let operand = |x: Matrix<'_>| [x.offset, x.batch_stride, x.row_stride, x.col_stride];
    for round in product.rounds(at_once) {
        let rest =
            [m, n, job.k, job.batch, round.start, round.len(), len, (round.start == 0).into()];
        let args: Vec<u32> =
            [&operand(a)[..], &operand(b), &rest].concat().into_iter().map(|n| n as u32).collect();
        let uniforms = [&args[..]];
        let launch = |kernel| Launch::new(kernel, &uniforms, &buffers);
        let groups = tiles * round.len();
        let terms = job.k.min(MATMUL_BLOCK) * (tile[0] * tile[1]) as usize;
        if is_matvec {
            launch(&kernel)
                .costing(groups, terms * INTEGER_TERM / tile[1] as usize)
                .run(gpu, groups)?;
        } else {
            if gpu.tiers.hardware {
                launch(&kernel).costing(groups, terms * FLOAT_TERM).run(gpu, groups)?;
            }
            // Few tiles are redone as a rule, but the data can ask for all of them.
            launch(&redo)
                .costing(groups, terms * INTEGER_TERM)
                .run(gpu, groups * parts as usize)?;
        }
        if partials.is_some() {
            let threads = if len < 1 << 16 { 32 } else { THREADS };
            let add_blocks = tiled("add_blocks", threads);
            let adding = Launch::new(&add_blocks, &uniforms, &buffers);
            adding
                .costing(len * round.len(), INTEGER_TERM)
                .run(gpu, len.div_ceil(threads as usize))?;
        }
    }
    Ok(out)
}

/// `buffers` are the factors, unless they are in the matrix; the matrix; scratch memory; the row order.
fn run(gpu: &WgpuBackend, step: &Step, buffers: [Option<&Buffer>; 4]) -> Result<()> {
    let widest = 1 << gpu.limits.max_compute_invocations_per_workgroup.min(1024).ilog2();
    let threads =
        if step.entry == "pivot_panel" && !gpu.is_software() { widest } else { factor::THREADS };
    let kernel = Kernel::new("linalg/factor", step.entry)
        .with("THREADS", threads)
        .with("OPAQUE", if gpu.dx12 { u32::MAX } else { 0 })
        .with("IN_PLACE", buffers[0].is_none());
    // One workgroup has only a small part of the device to itself.
    let crowding = if step.entry == "pivot_panel" { 32 } else { 1 };
    Launch::new(&kernel, &[&step.arguments().map(|n| n as u32)], &buffers)
        .costing(step.rows * step.cols, PANEL * INTEGER_TERM * crowding)
        .run(gpu, step.blocks)
}

pub fn factor(gpu: &WgpuBackend, job: &Factor, matrix: &mut Buffer) -> Result<Buffer> {
    matrix.must_hold(job.n * job.n, 4)?;
    let (scratch, order) = (gpu.alloc(4 * factor::scratch_words(job))?, gpu.alloc(4 * job.n)?);
    factor::factor(job, |step| run(gpu, step, [None, Some(matrix), Some(&scratch), Some(&order)]))?;
    Ok(order)
}

pub fn substitute(gpu: &WgpuBackend, job: &Substitute<'_>, sides: &mut Buffer) -> Result<()> {
    sides.must_hold(job.n * job.cols, 4)?;
    factor::substitute(job, |step| {
        run(gpu, step, [Some(job.triangle.buffer), Some(sides), None, None])
    })
}
