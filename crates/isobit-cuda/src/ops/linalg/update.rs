//! Launches of update.cu and update_any.cu.

use isobit_core::Result;
use isobit_gpu::factor::Update;
use isobit_gpu::{Element, Kernel};

use super::operand::Operand;
use super::probe::on_cores;
use super::ring::Ring;
use super::tiling::Tiling;
use crate::CudaBackend;
use crate::codegen::arguments::{Address, arguments};
use crate::runtime::launch::{Grid, LAUNCHED_EARLY};

arguments! {
    struct UpdateArguments {
        a: Operand,
        b: Operand,
        c: Address,
        batch_stride: i64,
        row_stride: i64,
        depth: u32,
        lower: u32,
    }
}

/// How tile.cuh reads an operand of an update, which has the inner dimension as its columns.
struct Access {
    along_k: bool,
    run: u32,
    is_backwards: bool,
}

impl Access {
    fn new(operand: Operand) -> Self {
        let Operand { row_stride: row, col_stride: col, rows, .. } = operand;
        let along_k = col.abs() <= row.abs() && row != 1;
        let in_fours = match (along_k, col) {
            (true, 1) => operand.is_aligned(row, Element::F32),
            (true, -1) => {
                Operand { data: operand.data + 4, ..operand }.is_aligned(row, Element::F32)
            }
            (true, _) => false,
            (false, _) => row == 1 && operand.is_aligned(col | rows as i64, Element::F32),
        };
        Self { along_k, run: if in_fours { 4 } else { 1 }, is_backwards: in_fours && col == -1 }
    }
}

fn of_floats(
    gpu: &CudaBackend,
    step: &Update,
    batch: usize,
    [a, b, c]: [Operand; 3],
) -> (Kernel, Grid) {
    let (a, b) = (Access::new(a), Access::new(b));
    let tiling = Tiling::for_update(step, batch, gpu.hardware.multiprocessors);
    let stores_fours = c.is_aligned(c.row_stride | step.cols as i64, Element::F32);
    let kernel = tiling
        .kernel("linalg/update", "update")
        .with("A_ALONG_K", a.along_k)
        .with("A_RUN", a.run)
        .with("A_BACKWARDS", a.is_backwards)
        .with("B_ALONG_K", b.along_k)
        .with("B_RUN", b.run)
        .with("OUT_RUN", if stores_fours { 4u32 } else { 1 })
        .with("COMPLEX", false)
        .with("BATCHED", batch > 1);
    (kernel, Grid::new(tiling.covering(step.rows, step.cols), tiling.threads()))
}

/// Updates `batch` matrices.
///
/// # Safety
///
/// The views of `step` must lie inside the buffers at these two addresses, for each matrix.
pub unsafe fn update(
    gpu: &CudaBackend,
    step: &Update,
    element: Element,
    batch: usize,
    [factors, target]: [Address; 2],
) -> Result<()> {
    let operand = |start, view, rows| {
        let operand = Operand::of_view(start, view, rows, element);
        Operand { batch_stride: if batch > 1 { operand.batch_stride } else { 0 }, ..operand }
    };
    let a = operand(factors, step.a, step.rows);
    let b = operand(target, step.b.transposed(), step.cols);
    let c = operand(target, step.c, step.rows);
    let (kernel, grid) = if element == Element::F32 {
        of_floats(gpu, step, batch, [a, b, c])
    } else {
        let ring = Ring::new(&gpu.hardware, element, on_cores(gpu, element)?, [a, b], step.depth);
        let ring = ring.for_update(&gpu.hardware, step, batch);
        let conjugates = step.lower && element.is_complex();
        (ring.kernel("linalg/update_any", "update_any").with("CONJUGATE", conjugates), ring.grid(1))
    };
    let arguments = UpdateArguments {
        a,
        b,
        c: c.data,
        batch_stride: c.batch_stride,
        row_stride: c.row_stride,
        depth: step.depth as u32,
        lower: step.lower.into(),
    };
    // SAFETY: the caller vouches for the views, and only runs that are aligned are read as one.
    unsafe {
        gpu.launch(&kernel.with(LAUNCHED_EARLY, true), Grid { batch, ..grid }, None, &arguments)
    }
}
