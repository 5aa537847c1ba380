//! Dispatches of matmul.wgsl and direct.wgsl.

use isobit_core::job::{MATMUL_BLOCK, Matmul, Matrix};
use isobit_core::{Backend, Buffer, Result};
use isobit_gpu::Kernel;
use isobit_gpu::product::{Direct, PARTIAL_BYTES, Product, Tile, access};

use super::{FLOAT_TERM, INTEGER_TERM, SLOTS};
use crate::WgpuBackend;
use crate::ops::product_probe;
use crate::runtime::launch::Launch;

/// The elements that a workgroup of `redo` takes.
const REDO_ELEMENTS: u32 = 4096;
const THREADS: u32 = 256;

pub fn matmul(gpu: &WgpuBackend, job: &Matmul<'_>) -> Result<Buffer> {
    match Direct::new(job, false) {
        Some(plan) => direct(gpu, job, &plan),
        None => tiled(gpu, job),
    }
}

/// The `Args` of product.wgsl, given the operands and the fields after them.
fn arguments(a: Matrix<'_>, b: Matrix<'_>, rest: [usize; 8]) -> Vec<u32> {
    let operand = |x: Matrix<'_>| [x.offset, x.batch_stride, x.row_stride, x.col_stride];
    [&operand(a)[..], &operand(b), &rest].concat().into_iter().map(|n| n as u32).collect()
}

fn direct(gpu: &WgpuBackend, job: &Matmul<'_>, plan: &Direct) -> Result<Buffer> {
    let Matmul { a, b, batch, m, n, k } = *job;
    let len = batch * m * n;
    let out = gpu.alloc(4 * len)?;
    let mut kernel = Kernel::new("linalg/direct", "direct").with("THREADS", THREADS);
    kernel.constants.extend(plan.constants());
    if !product_probe::all_fuse(gpu, &[&kernel])? {
        kernel = kernel.with("FUSED", false);
    }
    let args = arguments(a, b.transposed(), [m, n, k, batch, 0, 1, len, 1]);
    Launch::new(&kernel, &[&args], &[Some(a.buffer), Some(b.buffer), Some(&out)])
        .costing(len, k * INTEGER_TERM)
        .run(gpu, plan.threads.div_ceil(THREADS as usize))?;
    Ok(out)
}

fn tiled(gpu: &WgpuBackend, job: &Matmul<'_>) -> Result<Buffer> {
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
    for round in product.rounds(at_once) {
        let rest =
            [m, n, job.k, job.batch, round.start, round.len(), len, (round.start == 0).into()];
        let args = arguments(a, b, rest);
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
