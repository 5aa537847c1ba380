//! Launches of matmul.cu, add_blocks.cu and factor.cu.

use isobit_core::job::{Factor, Matmul, Matrix, Substitute};
use isobit_core::{Backend, Buffer, Result};
use isobit_gpu::Kernel;
use isobit_gpu::factor::{self, Step, View};
use isobit_gpu::product::{PARTIAL_BYTES, Product};

use crate::CudaBackend;
use crate::codegen::arguments::{Address, arguments};
use crate::ops::tiling::Tiling;
use crate::runtime::launch::{Grid, LAUNCHED_EARLY};

/// The `MatrixInput` of matmul.cu.
#[derive(Clone, Copy)]
#[repr(C)]
struct MatrixInput {
    data: Address,
    batch_stride: u64,
    row_stride: u64,
    col_stride: u64,
    rows: u64,
}

arguments! {
    struct MatmulArguments {
        a: MatrixInput,
        b: MatrixInput,
        out: Address,
        k: u64,
        batches: u64,
        first_block: u64,
        blocks_each: u64,
    }
}

arguments! {
    struct AddBlocksArguments { results: Address, out: Address, len: u64, blocks: u64, fresh: u64 }
}

arguments! {
    struct StepArguments {
        factors: Address,
        target: Address,
        scratch: Address,
        order: Address,
        a: View,
        b: View,
        c: View,
        rows: i64,
        cols: i64,
        first: i64,
        flag: i64,
    }
}

pub fn matmul(gpu: &CudaBackend, job: &Matmul<'_>) -> Result<Buffer> {
    let product = Product::new(job, gpu.hardware.multiprocessors);
    let Product { a, b, m, n, blocks, .. } = product;
    let (tiling, side_by_side) = Tiling::choose(job, &product, gpu.hardware.multiprocessors);
    let Tiling { tile, items, depth, lanes_m, resident } = tiling;
    let mut kernel = Kernel::new("linalg/matmul", "matmul");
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
    let tiles = tiling.tiles(job, &product);

    let operand = |matrix: Matrix<'_>, rows: usize| -> Result<MatrixInput> {
        Ok(MatrixInput {
            data: gpu.address(matrix.buffer)? + 4 * matrix.offset as u64,
            batch_stride: matrix.batch_stride as u64,
            row_stride: matrix.row_stride as u64,
            col_stride: matrix.col_stride as u64,
            rows: rows as u64,
        })
    };
    let (a, b) = (operand(a, m)?, operand(b, n)?);
    let multiply = |out: Address, first_block: usize, results: usize, blocks_each: usize| {
        let arguments = MatmulArguments {
            a,
            b,
            out,
            k: job.k as u64,
            batches: job.batch as u64,
            first_block: first_block as u64,
            blocks_each: blocks_each as u64,
        };
        // SAFETY: the operands are checked, and both callers give `out` room for `results` results.
        unsafe { gpu.launch(&kernel, Grid::new(tiles * results, threads), None, &arguments) }
    };

    let len = job.batch * m * n;
    let out = gpu.alloc(4 * len)?;
    let at_once = (PARTIAL_BYTES / (4 * len)).min(blocks);
    if at_once < 2 || !side_by_side {
        multiply(gpu.address(&out)?, 0, 1, blocks)?;
        return Ok(out);
    }
    let partials = gpu.alloc(4 * len * at_once)?;
    const ADD_THREADS: u32 = 64;
    let add_blocks = Kernel::new("linalg/add_blocks", "add_blocks").with("THREADS", ADD_THREADS);
    for round in product.rounds(at_once) {
        multiply(gpu.address(&partials)?, round.start, round.len(), 1)?;
        let arguments = AddBlocksArguments {
            results: gpu.address(&partials)?,
            out: gpu.address(&out)?,
            len: len as u64,
            blocks: round.len() as u64,
            fresh: (round.start == 0).into(),
        };
        // SAFETY: the partials hold the round's results, each as long as `out`.
        unsafe { gpu.launch(&add_blocks, Grid::covering(len, ADD_THREADS), None, &arguments) }?;
    }
    Ok(out)
}

/// # Safety
///
/// `buffers` must be the factors, target, scratch memory and row order that the step was planned for.
unsafe fn run(gpu: &CudaBackend, step: &Step, buffers: [Address; 4]) -> Result<()> {
    const PIVOT_THREADS: u32 = 1024;
    // The `update` before it has done this step.
    if step.entry == "root_corner" && step.first > 0 {
        return Ok(());
    }
    // A thread of `pivot_panel` has registers for 32 elements. Past 32,768 rows they spill.
    let pivots = step.entry == "pivot_panel";
    let rows_each =
        if pivots { (step.rows as u32).div_ceil(PIVOT_THREADS).next_power_of_two() } else { 1 };
    let kernel = Kernel::new("linalg/factor", step.entry)
        .with("THREADS", factor::THREADS)
        .with("PIVOT_THREADS", PIVOT_THREADS)
        .with(LAUNCHED_EARLY, true);
    let kernel = kernel.with("ROWS_EACH", rows_each).with("STRIP", (32 / rows_each).clamp(1, 8));
    let threads = if pivots { PIVOT_THREADS } else { factor::THREADS };
    let [factors, target, scratch, order] = buffers;
    let arguments = StepArguments {
        factors,
        target,
        scratch,
        order,
        a: step.a,
        b: step.b,
        c: step.c,
        rows: step.rows as i64,
        cols: step.cols as i64,
        first: step.first as i64,
        flag: step.flag.into(),
    };
    // SAFETY: the planner's views stay inside the matrices that the caller vouches for.
    unsafe { gpu.launch(&kernel, Grid::new(step.blocks, threads), None, &arguments) }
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
