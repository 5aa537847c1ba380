//! Launches of measure.cu and estimate.cu, which make a large correctly rounded product on a GPU
//! that is fast at `f64`.

use isobit_core::job::{Matmul, Settle};
use isobit_core::{Backend, Buffer, Result};
use isobit_gpu::{Element, Kernel, settle};

use super::operand::Operand;
use super::probe::on_cores;
use super::ring::Ring;
use crate::CudaBackend;
use crate::codegen::arguments::{Address, arguments};
use crate::runtime::launch::{Grid, LAUNCHED_EARLY};

/// The size of the `Line` of line.cuh.
const LINE_BYTES: usize = 16;
/// Longer sums are worth cutting into blocks, where the result has too few tiles for the device.
const DEEP: usize = 3072;
/// Tiles are refined once one in this many elements is open.
const REFINED_FROM: usize = 256;

arguments! {
    struct MeasureArguments {
        a: Operand,
        b: Operand,
        lines: Address,
        undecided: Address,
        k: u64,
        lines_of_a: u64,
        lines_of_b: u64,
    }
}

arguments! {
    struct EstimateArguments {
        a: Operand,
        b: Operand,
        lines_a: Address,
        lines_b: Address,
        lines_step_a: u64,
        lines_step_b: u64,
        out: Address,
        undecided: Address,
        worth_refining: u64,
        k: u64,
    }
}

/// The lines of an operand, of which one that repeats along the batch has those of one matrix.
fn lines_of(operand: Operand, batch: usize) -> usize {
    operand.rows as usize * if operand.batch_stride == 0 { 1 } else { batch }
}

/// The lines of both operands, and then a counter that is 0.
fn measure(gpu: &CudaBackend, job: &Matmul<'_>, [a, b]: [Operand; 2]) -> Result<Buffer> {
    const THREADS: u32 = 128;
    let counts = [a, b].map(|operand| lines_of(operand, job.batch));
    let lines = counts[0] + counts[1];
    let measures = gpu.alloc(LINE_BYTES * (lines + 1))?;
    let is_aligned =
        |operand: Operand| operand.is_aligned(operand.row_stride | job.k as i64, Element::F32);
    let run: usize = if is_aligned(a) && is_aligned(b) { 4 } else { 1 };
    // A lane has eight loads in flight.
    let lanes = job.k.div_ceil(8 * run).next_power_of_two().clamp(2, 32);
    let kernel = Kernel::new("linalg/measure", "measure")
        .with("THREADS", THREADS)
        .with("LANES", lanes as u32)
        .with("RUN", run as u32)
        .with("ELEMENT", Element::F32)
        .with(LAUNCHED_EARLY, true);
    let arguments = MeasureArguments {
        a,
        b,
        lines: gpu.address(&measures)?,
        undecided: gpu.address(&measures)? + (LINE_BYTES * lines) as u64,
        k: job.k as u64,
        lines_of_a: counts[0] as u64,
        lines_of_b: counts[1] as u64,
    };
    // SAFETY: the operands are checked and their lines contiguous, and `measures` has room for all and the counter.
    unsafe { gpu.launch(&kernel, Grid::covering(lanes * lines, THREADS), None, &arguments) }?;
    Ok(measures)
}

/// It declines lines that are not contiguous, a thin result, and a deep one that would leave the device idle.
pub fn product(gpu: &CudaBackend, job: &Matmul<'_>) -> Result<Option<Buffer>> {
    let Matmul { batch, m, n, k, .. } = *job;
    let is_thin = m.min(n) <= 2 || m * n < 64;
    let is_deep = k > DEEP && batch * m * n < 2048 * gpu.hardware.multiprocessors;
    if !Settle::can_read(job) || is_thin || is_deep {
        return Ok(None);
    }
    let [a, b] = Operand::both(gpu, job, Element::F32)?;
    let ring =
        Ring::new(&gpu.hardware, Element::F32InF64, on_cores(gpu, Element::F32InF64)?, [a, b], k);

    let (measures, out) = (measure(gpu, job, [a, b])?, gpu.alloc(4 * batch * m * n)?);
    let lines_a = gpu.address(&measures)?;
    let lines_b = lines_a + (LINE_BYTES * lines_of(a, batch)) as u64;
    let step = |operand: Operand| if operand.batch_stride == 0 { 0 } else { operand.rows };
    let arguments = EstimateArguments {
        a,
        b,
        lines_a,
        lines_b,
        lines_step_a: step(a),
        lines_step_b: step(b),
        out: gpu.address(&out)?,
        undecided: lines_b + (LINE_BYTES * lines_of(b, batch)) as u64,
        worth_refining: (batch * m * n).div_ceil(REFINED_FROM) as u64,
        k: k as u64,
    };
    for (ring, entry) in [
        (ring.for_whole_chains(&gpu.hardware, job), "estimate"),
        (ring.for_refining(&gpu.hardware, batch), "refine"),
    ] {
        // Blocks that start early crowd onto the first multiprocessors that come free. Few long ones of `estimate` then
        // take up to twice as long.
        let kernel = ring
            .kernel("linalg/estimate", entry)
            .with(LAUNCHED_EARLY, entry == "refine")
            .with("REFINES", entry == "refine");
        // SAFETY: the operands are checked, `measures` has their lines, and `out` has room for the result.
        unsafe { gpu.launch(&kernel, ring.grid(batch), None, &arguments) }?;
    }
    Ok(settle::run(gpu, job, &out, settle::Limits::of_cuda(true))?.then_some(out))
}
