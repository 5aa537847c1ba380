//! Launches of matmul.cu and factor.cu.

use isobit_core::job::{Factor, Matmul, Matrix, Substitute};
use isobit_core::{Backend, Buffer, Result};
use isobit_gpu::Kernel;
use isobit_gpu::factor::{self, Step};
use isobit_gpu::product::{PARTIAL_BYTES, Product, Tile, access};

use crate::CudaBackend;
use crate::launch::Grid;

/// The constants of matmul.cu.
struct Tiling {
    tile: [u32; 2],
    items: [u32; 2],
    depth: u32,
    lanes_m: u32,
    resident: u32,
}

impl Tiling {
    fn of(product: &Product<'_>, k: usize) -> Self {
        match product.tile {
            // `matmul/4096` takes 2.74 ms on an H100; a depth of 16 takes 2.80, and 256 rows 2.96.
            Tile::Large => {
                Self { tile: [128, 128], items: [16, 8], depth: 8, lanes_m: 4, resident: 2 }
            }
            Tile::Small => {
                Self { tile: [64, 64], items: [8, 4], depth: 16, lanes_m: 4, resident: 4 }
            }
            // `matvec/8192` takes 0.11 ms; with a depth of 16, 0.15. Single loads need more registers.
            Tile::Thin => Self {
                tile: [128, 4],
                items: [4, 4],
                depth: if access(&product.a, product.m, k).1 == 4 { 32 } else { 8 },
                lanes_m: 32,
                resident: 4,
            },
        }
    }
}

pub fn matmul(gpu: &CudaBackend, job: &Matmul<'_>) -> Result<Buffer> {
    let product = Product::new(job, gpu.hardware.multiprocessors);
    let Product { a, b, m, n, blocks, .. } = product;
    let Tiling { tile, items, depth, lanes_m, resident } = Tiling::of(&product, job.k);
    let mut kernel = Kernel::new("matmul", "matmul");
    kernel.constants.extend([
        ("TILE_M", tile[0]),
        ("TILE_N", tile[1]),
        ("ITEMS_M", items[0]),
        ("ITEMS_N", items[1]),
        ("DEPTH", depth),
        ("LANES_M", lanes_m),
        ("RESIDENT", resident),
    ]);
    kernel.constants.extend(product.accesses(job.k));
    let threads = tile[0] * tile[1] / (items[0] * items[1]);
    let tiles = job.batch * m.div_ceil(tile[0] as usize) * n.div_ceil(tile[1] as usize);

    let operand = |matrix: Matrix<'_>, rows: usize| -> Result<[u64; 5]> {
        let first = gpu.address(matrix.buffer)? + 4 * matrix.offset as u64;
        Ok([
            first,
            matrix.batch_stride as u64,
            matrix.row_stride as u64,
            matrix.col_stride as u64,
            rows as u64,
        ])
    };
    let (a, b) = (operand(a, m)?, operand(b, n)?);
    let multiply = |to: u64, first_block: usize, results: usize, blocks_each: usize| {
        let rest = [to, job.k as u64, job.batch as u64, first_block as u64, blocks_each as u64];
        // SAFETY: the operands are checked, and both callers give `to` room for `results` results.
        unsafe { gpu.launch(&kernel, Grid::new(tiles * results, threads), &[&a, &b, &rest]) }
    };

    let len = job.batch * m * n;
    let out = gpu.alloc(4 * len)?;
    let at_once = (PARTIAL_BYTES / (4 * len)).min(blocks);
    if at_once < 2 || tiles >= 2 * resident as usize * gpu.hardware.multiprocessors {
        multiply(gpu.address(&out)?, 0, 1, blocks)?;
        return Ok(out);
    }
    // Too few tiles to fill the device: the blocks of the inner dimension run side by side.
    let partials = gpu.alloc(4 * len * at_once)?;
    for round in product.rounds(at_once) {
        multiply(gpu.address(&partials)?, round.start, round.len(), 1)?;
        let arguments = [
            gpu.address(&partials)?,
            gpu.address(&out)?,
            len as u64,
            round.len() as u64,
            (round.start == 0).into(),
        ];
        // SAFETY: the partials hold the round's results, each as long as `out`.
        unsafe { gpu.launch(&kernel.entry("add_blocks"), Grid::covering(len, 64), &[&arguments]) }?;
    }
    Ok(out)
}

/// # Safety
///
/// `buffers` must be the factors, target, scratch memory and row order that the step was planned for.
unsafe fn run(gpu: &CudaBackend, step: &Step, buffers: [u64; 4]) -> Result<()> {
    const PIVOT_THREADS: u32 = 1024;
    // The `update` before it has done this step.
    if step.entry == "root_corner" && step.first > 0 {
        return Ok(());
    }
    // A thread of `pivot_panel` has registers for 32 elements. Past 32,768 rows they spill.
    let pivots = step.entry == "pivot_panel";
    let rows_each =
        if pivots { (step.rows as u32).div_ceil(PIVOT_THREADS).next_power_of_two() } else { 1 };
    let kernel = Kernel::new("factor", step.entry)
        .with("THREADS", factor::THREADS)
        .with("PIVOT_THREADS", PIVOT_THREADS);
    let kernel = kernel.with("ROWS_EACH", rows_each).with("STRIP", (32 / rows_each).clamp(1, 8));
    let threads = if pivots { PIVOT_THREADS } else { factor::THREADS };
    // SAFETY: the planner's views stay inside the matrices that the caller vouches for.
    unsafe {
        gpu.launch(
            &kernel,
            Grid::new(step.blocks, threads).following(),
            &[&buffers, &step.arguments().map(|n| n as u64)],
        )
    }
}

pub fn factor(gpu: &CudaBackend, job: &Factor, matrix: &mut Buffer) -> Result<Buffer> {
    matrix.must_hold(job.n * job.n, 4)?;
    let (scratch, order) = (gpu.alloc(4 * factor::scratch_words(job))?, gpu.alloc(4 * job.n)?);
    let buffers =
        [gpu.address(matrix)?, gpu.address(matrix)?, gpu.address(&scratch)?, gpu.address(&order)?];
    // SAFETY: the matrix was checked, and the other two allocated, for this job.
    factor::factor(job, |step| unsafe { run(gpu, step, buffers) })?;
    Ok(order)
}

pub fn substitute(gpu: &CudaBackend, job: &Substitute<'_>, sides: &mut Buffer) -> Result<()> {
    sides.must_hold(job.n * job.cols, 4)?;
    let buffers = [gpu.address(job.triangle.buffer)?, gpu.address(sides)?, 0, 0];
    // SAFETY: both matrices are checked, and a substitution uses neither scratch nor row order.
    factor::substitute(job, |step| unsafe { run(gpu, step, buffers) })
}
