//! The launch that works out in integers what an estimate of a correctly rounded product has left open.

use isobit_core::job::Matmul;
use isobit_core::{Buffer, Result};

use crate::Kernel;
use crate::launcher::{Argument, Launch, Launcher};

/// The most elements of the result that one block looks through.
const SPAN: usize = 2048;
/// The blocks that share the open elements out evenly.
const BLOCKS: usize = 2048;
/// A block sums an element alone, so from this many terms on it takes all the threads that it can
/// have, and first tries a compensated sum.
const LONG_LINE: usize = 1 << 15;
/// Up to this many terms, a warp or less sums an element sooner than a block does.
const LONGEST_TRIED: usize = 2048;
/// The instructions of one term, and those that a thread spends on an element beside its terms.
const TERM_WORK: usize = 64;
const ELEMENT_WORK: usize = 512;

/// The most that a device allows.
#[derive(Clone, Copy)]
pub struct Limits {
    /// The rounds of one thread's loops.
    pub rounds: usize,
    /// The threads in a block.
    pub threads: usize,
    /// Whether its kernel can try compensated sums first, and those are fast.
    pub tries_doubles: bool,
}

impl Limits {
    /// Those of a GPU that CUDA runs on.
    pub fn of_cuda(has_fast_f64: bool) -> Self {
        Self { rounds: usize::MAX, threads: 1024, tries_doubles: has_fast_f64 }
    }
}

/// [`Backend::settle`](isobit_core::Backend::settle) for a checked job. It declines if a thread's loops could run for
/// too long.
pub fn run(gpu: &impl Launcher, job: &Matmul<'_>, product: &Buffer, most: Limits) -> Result<bool> {
    let Matmul { a, b, batch, m, n, k } = *job;
    let len = batch * m * n;
    product.must_hold(len, 4)?;
    let threads = match k {
        LONG_LINE.. => 1 << most.threads.ilog2(),
        _ => (k / 16).next_power_of_two().clamp(64, 256),
    };
    let rounds_each = k / threads + 256;
    if rounds_each > most.rounds {
        return Ok(false);
    }
    let span = len.div_ceil(BLOCKS).min(SPAN).min(most.rounds / rounds_each);
    let is_tried = most.tries_doubles && k <= LONGEST_TRIED;
    let lanes = if is_tried { k.div_ceil(16).next_power_of_two().min(32) } else { 0 };
    let is_tried_by_all = most.tries_doubles && k >= LONG_LINE;
    let launch = Launch {
        kernel: Kernel::new("linalg/settle", "settle")
            .with("THREADS", threads as u32)
            .with("F64_LANES", lanes as u32)
            .with("TRIED_BY_ALL", is_tried_by_all)
            .with("SPAN", SPAN as u32)
            .with("LAUNCHED_EARLY", true),
        source: None,
        arguments: &[
            ("a_offset", Argument::Number(a.offset)),
            ("a_batch_stride", Argument::Number(a.batch_stride)),
            ("a_row_stride", Argument::Number(a.row_stride)),
            ("b_offset", Argument::Number(b.offset)),
            ("b_batch_stride", Argument::Number(b.batch_stride)),
            ("b_row_stride", Argument::Number(b.col_stride)),
            ("m", Argument::Number(m)),
            ("n", Argument::Number(n)),
            ("k", Argument::Number(k)),
            ("len", Argument::Number(len)),
            ("span", Argument::Number(span)),
            ("a", Argument::Buffer(Some(a.buffer))),
            ("b", Argument::Buffer(Some(b.buffer))),
            ("out", Argument::Buffer(Some(product))),
        ],
        blocks: len.div_ceil(span),
        work: Some((len as u64).saturating_mul((k * TERM_WORK + threads * ELEMENT_WORK) as u64)),
    };
    // SAFETY: the operands are checked, and the spans cover exactly the result.
    unsafe { gpu.queue(launch) }.map(|()| true)
}
