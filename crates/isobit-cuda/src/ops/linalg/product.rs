//! Launches of direct.cu, thin.cu, matmul.cu and add_blocks.cu. No choice among them can change a result.

use std::ops::Range;

use isobit_core::job::{ComplexMatmul, Matmul, Matrix};
use isobit_core::{Backend, Buffer, Result};
use isobit_gpu::Kernel;
use isobit_gpu::product::{Direct, PARTIAL_BYTES, Product};

use super::Operand;
use super::thin::Thin;
use super::tiling::Tiling;
use crate::CudaBackend;
use crate::codegen::arguments::{Address, arguments};
use crate::runtime::launch::Grid;

arguments! {
    /// Those of element.cuh.
    struct StridedArguments {
        a: Operand,
        b: Operand,
        out: Address,
        k: u64,
        batches: u64,
        first_block: u64,
        blocks: u64,
    }
}

arguments! {
    struct MatmulArguments {
        a: Operand,
        b: Operand,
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

pub fn matmul(gpu: &CudaBackend, job: &Matmul<'_>) -> Result<Buffer> {
    if let Some(plan) = Direct::new(job, false) {
        direct(gpu, job, &plan, 1)
    } else if Thin::suits(job, gpu.hardware.multiprocessors) {
        thin(gpu, job, 1)
    } else {
        tiled(gpu, job, false)
    }
}

/// Declines a large product whose rows are not contiguous, for which a copy costs little.
pub fn complex_matmul(gpu: &CudaBackend, job: &ComplexMatmul<'_>) -> Result<Option<Buffer>> {
    let job = &job.product;
    let Matmul { a, b, batch, m, n, k } = *job;
    let has_whole_rows =
        a.col_stride == 1 && b.col_stride == 1 && a.row_stride.min(b.row_stride) > 0;
    if let Some(plan) = Direct::new(job, true) {
        direct(gpu, job, &plan, 2).map(Some)
    } else if Thin::suits(job, gpu.hardware.multiprocessors) {
        thin(gpu, job, 2).map(Some)
    } else if has_whole_rows {
        let parts = Matmul { a: as_floats(a), b: as_floats(b), batch, m, n: 2 * n, k: 2 * k };
        tiled(gpu, &parts, true).map(Some)
    } else if m.min(n) <= 64 {
        thin(gpu, job, 2).map(Some)
    } else {
        Ok(None)
    }
}

/// A complex matrix with contiguous rows, as a real one with twice the columns.
fn as_floats(matrix: Matrix<'_>) -> Matrix<'_> {
    Matrix {
        offset: 2 * matrix.offset,
        batch_stride: 2 * matrix.batch_stride,
        row_stride: 2 * matrix.row_stride,
        ..matrix
    }
}

/// `matrix` has `rows` rows, and each element has `parts` floats.
fn operand(gpu: &CudaBackend, matrix: Matrix<'_>, rows: usize, parts: usize) -> Result<Operand> {
    Ok(Operand {
        data: gpu.address(matrix.buffer)? + (4 * parts * matrix.offset) as u64,
        batch_stride: matrix.batch_stride as u64,
        row_stride: matrix.row_stride as u64,
        col_stride: matrix.col_stride as u64,
        rows: rows as u64,
    })
}

fn strided_arguments(
    gpu: &CudaBackend,
    job: &Matmul<'_>,
    parts: usize,
    out: &Buffer,
    blocks: Range<usize>,
) -> Result<StridedArguments> {
    Ok(StridedArguments {
        a: operand(gpu, job.a, job.m, parts)?,
        b: operand(gpu, job.b.transposed(), job.n, parts)?,
        out: gpu.address(out)?,
        k: job.k as u64,
        batches: job.batch as u64,
        first_block: blocks.start as u64,
        blocks: blocks.len() as u64,
    })
}

fn direct(gpu: &CudaBackend, job: &Matmul<'_>, plan: &Direct, parts: usize) -> Result<Buffer> {
    const THREADS: u32 = 128;
    let mut kernel =
        Kernel::new("linalg/direct", "direct").with("THREADS", THREADS).with("COMPLEX", parts == 2);
    kernel.constants.extend(plan.constants());
    let out = gpu.alloc(4 * parts * job.batch * job.m * job.n)?;
    let arguments = strided_arguments(gpu, job, parts, &out, 0..1)?;
    // SAFETY: the operands are checked, and `out` has room for the result.
    unsafe { gpu.launch(&kernel, Grid::covering(plan.threads, THREADS), None, &arguments) }?;
    Ok(out)
}

fn thin(gpu: &CudaBackend, job: &Matmul<'_>, parts: usize) -> Result<Buffer> {
    let plan = Thin::new(job, parts, gpu.hardware.multiprocessors);
    let kernel = plan.kernel(job).with("COMPLEX", parts == 2);
    side_by_side(gpu, parts * job.batch * job.m * job.n, plan.blocks, |out, round| {
        let grid = plan.grid(job, round.len());
        let arguments = strided_arguments(gpu, job, parts, out, round)?;
        // SAFETY: the operands are checked, and `out` has room for a result for each block of the round.
        unsafe { gpu.launch(&kernel, grid, None, &arguments) }
    })
}

/// With `is_complex`, the job describes the floats of complex operands, and `b` has only `k / 2` rows.
fn tiled(gpu: &CudaBackend, job: &Matmul<'_>, is_complex: bool) -> Result<Buffer> {
    let product = Product::new(job, gpu.hardware.multiprocessors);
    let Product { a, b, m, n, blocks, .. } = product;
    let (tiling, splits) =
        Tiling::for_product(job, &product, is_complex, gpu.hardware.multiprocessors);
    let mut kernel = tiling
        .kernel("linalg/matmul", "matmul")
        .with("COMPLEX", is_complex)
        .with("A_BACKWARDS", false);
    // A complex number is aligned as a whole.
    let widened = |(name, value): (&'static str, u32)| match name {
        "A_RUN" | "B_RUN" | "OUT_RUN" if is_complex => (name, value.max(2)),
        _ => (name, value),
    };
    kernel.constants.extend(product.accesses(job.k).map(widened));
    let tiles = tiling.tiles(job, &product);
    let multiply = |out: &Buffer, first_block: usize, results: usize, blocks_each: usize| {
        let arguments = MatmulArguments {
            a: operand(gpu, a, m, 1)?,
            b: operand(gpu, b, n, 1)?,
            out: gpu.address(out)?,
            k: job.k as u64,
            batches: job.batch as u64,
            first_block: first_block as u64,
            blocks_each: blocks_each as u64,
        };
        let grid = Grid::new(tiles * results, tiling.threads());
        // SAFETY: the operands are checked, and both callers give `out` room for `results` results.
        unsafe { gpu.launch(&kernel, grid, None, &arguments) }
    };

    let len = job.batch * m * n;
    if splits && 2 * 4 * len <= PARTIAL_BYTES {
        return side_by_side(gpu, len, blocks, |out, round| {
            multiply(out, round.start, round.len(), 1)
        });
    }
    let out = gpu.alloc(4 * len)?;
    multiply(&out, 0, 1, blocks)?;
    Ok(out)
}

/// Adds up the results of `blocks` blocks of the inner dimension, each of `len` floats. `multiply` stores
/// those of a round of blocks, one after another.
fn side_by_side(
    gpu: &CudaBackend,
    len: usize,
    blocks: usize,
    multiply: impl Fn(&Buffer, Range<usize>) -> Result<()>,
) -> Result<Buffer> {
    const THREADS: u32 = 64;
    let out = gpu.alloc(4 * len)?;
    if blocks == 1 {
        multiply(&out, 0..1)?;
        return Ok(out);
    }
    let at_once = (PARTIAL_BYTES / (4 * len)).clamp(1, blocks);
    let partials = gpu.alloc(4 * len * at_once)?;
    let (entry, threads_each) =
        if len <= 1024 && blocks > 128 { ("add_many_blocks", 32) } else { ("add_blocks", 1) };
    let kernel = Kernel::new("linalg/add_blocks", entry).with("THREADS", THREADS);
    for first in (0..blocks).step_by(at_once) {
        let round = first..blocks.min(first + at_once);
        let arguments = AddBlocksArguments {
            results: gpu.address(&partials)?,
            out: gpu.address(&out)?,
            len: len as u64,
            blocks: round.len() as u64,
            fresh: (first == 0).into(),
        };
        multiply(&partials, round)?;
        // SAFETY: the partials hold the round's results, each as long as `out`.
        unsafe {
            gpu.launch(&kernel, Grid::covering(len * threads_each, THREADS), None, &arguments)
        }?;
    }
    Ok(out)
}
