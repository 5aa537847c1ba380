//! The launch of measure.cu, which finds what bounds the error of an estimated product.

use isobit_core::job::Matmul;
use isobit_core::{Backend, Buffer, Result};
use isobit_gpu::{Element, Kernel};

use super::operand::Operand;
use crate::CudaBackend;
use crate::codegen::arguments::{Address, arguments};
use crate::runtime::launch::{Grid, LAUNCHED_EARLY};

const THREADS: u32 = 128;
/// The size of the `Line` of line.cuh.
const LINE_BYTES: usize = 16;

arguments! {
    struct MeasureArguments {
        a: Operand,
        b: Operand,
        lines: Address,
        undecided: Address,
        k: u64,
        chunk: u64,
        chunks: u64,
        lines_of_a: u64,
        lines_of_b: u64,
    }
}

/// The `Measures` of line.cuh.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Measures {
    of_a: Address,
    of_b: Address,
    step_a: u64,
    step_b: u64,
}

/// What [`measure`] has stored.
pub struct Measured {
    /// Those of the first chunk.
    pub measures: Measures,
    /// A counter that is 0.
    pub undecided: Address,
    /// The memory of both.
    _buffer: Buffer,
}

/// The lines of an operand, of which one that repeats along the batch has those of one matrix.
pub fn lines_of(operand: Operand, batch: usize) -> usize {
    operand.rows as usize * if operand.batch_stride == 0 { 1 } else { batch }
}

/// Measures each `chunk` terms of each line of both operands. That is all of them, or a multiple of 4.
pub fn measure(
    gpu: &CudaBackend,
    job: &Matmul<'_>,
    [a, b]: [Operand; 2],
    chunk: usize,
) -> Result<Measured> {
    let counts = [a, b].map(|operand| lines_of(operand, job.batch));
    let chunks = job.k.div_ceil(chunk);
    let lines = chunks * (counts[0] + counts[1]);
    let buffer = gpu.alloc(LINE_BYTES * (lines + 1))?;
    let start = gpu.address(&buffer)?;
    let line_at = |number: usize| start + (LINE_BYTES * number) as u64;

    let is_aligned =
        |operand: Operand| operand.is_aligned(operand.row_stride | job.k as i64, Element::F32);
    let run: usize = if is_aligned(a) && is_aligned(b) { 4 } else { 1 };
    // A lane has eight loads in flight.
    let lanes = chunk.div_ceil(8 * run).next_power_of_two().clamp(2, 32);
    let kernel = Kernel::new("linalg/measure", "measure")
        .with("THREADS", THREADS)
        .with("LANES", lanes as u32)
        .with("RUN", run as u32)
        .with("ELEMENT", Element::F32)
        .with(LAUNCHED_EARLY, true);
    let arguments = MeasureArguments {
        a,
        b,
        lines: start,
        undecided: line_at(lines),
        k: job.k as u64,
        chunk: chunk as u64,
        chunks: chunks as u64,
        lines_of_a: counts[0] as u64,
        lines_of_b: counts[1] as u64,
    };
    // SAFETY: the operands are checked and their lines contiguous, and the buffer has room for all and the counter.
    unsafe { gpu.launch(&kernel, Grid::covering(lanes * lines, THREADS), None, &arguments) }?;

    let [step_a, step_b] =
        [a, b].map(|operand| if operand.batch_stride == 0 { 0 } else { operand.rows });
    let measures = Measures { of_a: start, of_b: line_at(counts[0]), step_a, step_b };
    Ok(Measured { measures, undecided: line_at(lines), _buffer: buffer })
}
