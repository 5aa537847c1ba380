//! Launches of direct.cu, thin.cu, matmul.cu, matmul_any.cu and add_blocks.cu. No choice among them can change a result.

use std::ops::Range;

use isobit_core::job::{ComplexMatmul, Matmul, MatmulAny, MatmulParts, Matrix};
use isobit_core::trace::Traced;
use isobit_core::{Backend, Buffer, Layout, Result, Source, Width};
use isobit_gpu::product::{Direct, PARTIAL_BYTES, Product};
use isobit_gpu::{Element, Kernel};

use super::exact::exact_product;
use super::operand::{MatmulArguments, Operand};
use super::probe::on_cores;
use super::ring::Ring;
use super::thin::Thin;
use super::tiling::Tiling;
use crate::CudaBackend;
use crate::codegen::arguments::{Address, arguments};
use crate::runtime::launch::Grid;

arguments! {
    /// Those of strided.cuh.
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
    struct AddBlocksArguments { results: Address, out: Address, len: u64, blocks: u64, fresh: u64 }
}

pub fn matmul(gpu: &CudaBackend, job: &Matmul<'_>) -> Result<Buffer> {
    if let Some(plan) = Direct::new(job, false) {
        direct(gpu, job, &plan, Element::F32)
    } else if Thin::suits(job, gpu.hardware.multiprocessors) {
        thin(gpu, job, Element::F32)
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
        direct(gpu, job, &plan, Element::Complex32).map(Some)
    } else if Thin::suits(job, gpu.hardware.multiprocessors) {
        thin(gpu, job, Element::Complex32).map(Some)
    } else if has_whole_rows {
        let parts = Matmul { a: as_floats(a), b: as_floats(b), batch, m, n: 2 * n, k: 2 * k };
        tiled(gpu, &parts, true).map(Some)
    } else if m.min(n) <= 64 {
        thin(gpu, job, Element::Complex32).map(Some)
    } else {
        Ok(None)
    }
}

pub fn matmul_any(gpu: &CudaBackend, job: &MatmulAny<'_>) -> Result<Option<Buffer>> {
    let Some(element) = Element::of_terms(job.terms) else {
        return exact_product(gpu, &job.product);
    };
    let job = &job.product;
    let product = match Direct::new(job, element.words() == 2) {
        _ if element == Element::F32InF64 => staged(gpu, job, element),
        Some(plan) => direct(gpu, job, &plan, element),
        None if is_thin(job) => thin(gpu, job, element),
        None => staged(gpu, job, element),
    };
    product.map(Some)
}

/// Reads the parts where they lie, if the product is thin and both parts of an operand have one layout.
pub fn matmul_parts(gpu: &CudaBackend, job: &MatmulParts<'_>) -> Result<Option<[Buffer; 2]>> {
    let real @ &Matmul { batch, m, n, k, .. } = &job.real;
    // The result is copied into its parts, so it must be far smaller than the operands.
    let is_deep = k >= 8 * m.min(n) && !Direct::suits(real, true);
    if batch > 1 || !is_thin(real) || !is_deep {
        return Ok(None);
    }
    let [a_real, b_real] = Operand::both(gpu, real, Element::F64)?;
    let [a_imag, b_imag] = Operand::both(gpu, &job.imag, Element::F64)?;
    let (Some(a), Some(b)) = (a_real.above(a_imag), b_real.above(b_imag)) else { return Ok(None) };
    let pairs = thin_of(gpu, real, [a, b], Element::Complex64)?;

    let part = |number: usize| {
        let layout = Layout::strided([(m * n, 2)], number)?;
        let operands = vec![isobit_core::Operand { buffer: Some(&pairs), layout }];
        let copy = &Traced::copy(Width::Pair).program;
        gpu.map(&Source::new(copy, &[], &[m * n], operands, Vec::new())?, Width::Pair)
    };
    Ok(Some([part(0)?, part(1)?]))
}

/// Whether thin.cu is faster than the tiles of stages.cuh.
fn is_thin(job: &Matmul<'_>) -> bool {
    job.m.min(job.n) <= 8 || job.m.max(job.n) <= 16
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

fn strided_arguments(
    gpu: &CudaBackend,
    job: &Matmul<'_>,
    [a, b]: [Operand; 2],
    out: &Buffer,
    blocks: Range<usize>,
) -> Result<StridedArguments> {
    Ok(StridedArguments {
        a,
        b,
        out: gpu.address(out)?,
        k: job.k as u64,
        batches: job.batch as u64,
        first_block: blocks.start as u64,
        blocks: blocks.len() as u64,
    })
}

fn direct(gpu: &CudaBackend, job: &Matmul<'_>, plan: &Direct, element: Element) -> Result<Buffer> {
    const THREADS: u32 = 128;
    let mut kernel =
        Kernel::new("linalg/direct", "direct").with("THREADS", THREADS).with("ELEMENT", element);
    kernel.constants.extend(plan.constants());
    let out = gpu.alloc(element.bytes() * job.batch * job.m * job.n)?;
    let arguments = strided_arguments(gpu, job, Operand::both(gpu, job, element)?, &out, 0..1)?;
    // SAFETY: the operands are checked, and `out` has room for the result.
    unsafe { gpu.launch(&kernel, Grid::covering(plan.threads, THREADS), None, &arguments) }?;
    Ok(out)
}

fn thin(gpu: &CudaBackend, job: &Matmul<'_>, element: Element) -> Result<Buffer> {
    thin_of(gpu, job, Operand::both(gpu, job, element)?, element)
}

/// The same with operands that are checked already.
fn thin_of(
    gpu: &CudaBackend,
    job: &Matmul<'_>,
    operands: [Operand; 2],
    element: Element,
) -> Result<Buffer> {
    let plan = Thin::new(job, element, gpu.hardware.multiprocessors);
    let kernel = plan.kernel(job).with("ELEMENT", element);
    let (part, parts) = match element {
        Element::Complex32 => (Element::F32, 2),
        Element::Complex64 => (Element::F64, 2),
        _ => (element.sum(), 1),
    };
    side_by_side(gpu, part, parts * job.batch * job.m * job.n, plan.blocks, |out, round| {
        let grid = plan.grid(job, round.len());
        let arguments = strided_arguments(gpu, job, operands, out, round)?;
        // SAFETY: the operands are checked, and `out` has room for a result for each block of the round.
        unsafe { gpu.launch(&kernel, grid, None, &arguments) }
    })
}

fn staged(gpu: &CudaBackend, job: &Matmul<'_>, element: Element) -> Result<Buffer> {
    let operands = Operand::both(gpu, job, element)?;
    let ring = Ring::new(&gpu.hardware, element, on_cores(gpu, element)?, operands, job.k);
    let (ring, splits) = ring.for_product(&gpu.hardware, job);
    let kernel = ring.kernel("linalg/matmul_any", "matmul_any");
    let blocks = job.k.div_ceil(element.block());
    let (results, blocks_each) = if splits { (blocks, 1) } else { (1, blocks) };
    side_by_side(gpu, element.sum(), job.batch * job.m * job.n, results, |out, round| {
        let arguments = MatmulArguments::new(gpu, job, operands, out, round.start, blocks_each)?;
        // SAFETY: the operands are checked, and `out` has room for each result of the round.
        unsafe { gpu.launch(&kernel, ring.grid(job.batch * round.len()), None, &arguments) }
    })
}

/// With `is_complex`, the job describes the floats of complex operands, and `b` has only `k / 2` rows.
fn tiled(gpu: &CudaBackend, job: &Matmul<'_>, is_complex: bool) -> Result<Buffer> {
    let product = Product::new(job, gpu.hardware.multiprocessors);
    let Product { a, b, m, n, blocks, .. } = product;
    let (mut tiling, splits) =
        Tiling::for_product(job, &product, is_complex, gpu.hardware.multiprocessors);
    if blocks > 1 && !splits {
        tiling = tiling.for_several_blocks(job, &product, gpu.hardware.shared_bytes);
    }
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
    let operands = [Operand::new(gpu, a, m, Element::F32)?, Operand::new(gpu, b, n, Element::F32)?];

    let len = job.batch * m * n;
    let (results, blocks_each) =
        if splits && 2 * 4 * len <= PARTIAL_BYTES { (blocks, 1) } else { (1, blocks) };
    side_by_side(gpu, Element::F32, len, results, |out, round| {
        let arguments = MatmulArguments::new(gpu, job, operands, out, round.start, blocks_each)?;
        let grid = Grid::new(tiles * round.len(), tiling.threads());
        let grid = Grid { shared_bytes: tiling.shared_bytes(), ..grid };
        // SAFETY: the operands are checked, `out` has room for each result of the round, and the shared memory for
        // any totals.
        unsafe { gpu.launch(&kernel, grid, None, &arguments) }
    })
}

/// Adds up the results of `blocks` blocks of the inner dimension, each of `len` real elements. `multiply` stores
/// those of a round of blocks, one after another.
fn side_by_side(
    gpu: &CudaBackend,
    element: Element,
    len: usize,
    blocks: usize,
    multiply: impl Fn(&Buffer, Range<usize>) -> Result<()>,
) -> Result<Buffer> {
    const THREADS: u32 = 64;
    let bytes = element.bytes() * len;
    let out = gpu.alloc(bytes)?;
    if blocks == 1 {
        multiply(&out, 0..1)?;
        return Ok(out);
    }
    let at_once = (PARTIAL_BYTES / bytes).clamp(1, blocks);
    let partials = gpu.alloc(bytes * at_once)?;
    let (entry, threads_each) =
        if len <= 1024 && blocks > 128 { ("add_many_blocks", 32) } else { ("add_blocks", 1) };
    let kernel =
        Kernel::new("linalg/add_blocks", entry).with("THREADS", THREADS).with("ELEMENT", element);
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
