//! The launches that factor and solve many matrices of at most one panel.

use isobit_core::job::{FactorAny, PANEL, SubstituteAny};
use isobit_core::{Buffer, Result};

use crate::factor::Triangle;
use crate::launcher::{Argument, Launch, Launcher};
use crate::{Element, Kernel};

/// The largest order.
pub const LARGEST: usize = PANEL;
/// The most shared memory that a block's matrices take, unless one alone takes more.
const SHARED_BYTES: usize = 10 << 10;
/// The most instructions of one term for each word of an element, where its arithmetic is done in integers.
const TERM_WORK: usize = 300;

fn kernel(
    file: &'static str,
    entry: &'static str,
    element: Element,
    n: usize,
    threads: usize,
) -> Kernel {
    Kernel::new(file, entry)
        .with("THREADS", threads as u32)
        .with("ELEMENT", element)
        .with("SIDE", side(n) as u32)
}

/// The order that kernels are compiled for.
fn side(n: usize) -> usize {
    n.next_power_of_two().max(4)
}

fn work(terms: usize, element: Element) -> Option<u64> {
    Some((terms as u64).saturating_mul((TERM_WORK * element.words()) as u64))
}

/// [`Backend::factor_any`](isobit_core::Backend::factor_any), up to the order [`LARGEST`].
pub fn factor(gpu: &impl Launcher, job: &FactorAny, matrices: &Buffer) -> Result<Buffer> {
    let (n, batch, element) = (job.each.n, job.batch, Element::of_float(job.dtype));
    assert!(n <= LARGEST);
    matrices.must_hold(batch * n * n, element.bytes())?;
    let order = gpu.alloc(4 * batch * n)?;
    let threads = 1 << (SHARED_BYTES / ((side(n) + 1) * element.bytes())).clamp(32, 128).ilog2();
    let launch = Launch {
        kernel: kernel("linalg/factor_small", "factor_small", element, n, threads)
            .with("CHOLESKY", job.each.cholesky),
        source: None,
        arguments: &[
            ("n", Argument::Number(n)),
            ("batch", Argument::Number(batch)),
            ("matrices", Argument::Buffer(Some(matrices))),
            ("order", Argument::Buffer(Some(&order))),
        ],
        blocks: batch.div_ceil(threads / side(n)),
        work: work(batch * n * n * n, element),
    };
    // SAFETY: both buffers have room for the batch, and a matrix has a lane for each row.
    unsafe { gpu.queue(launch) }.map(|()| order)
}

/// [`Backend::substitute_any`](isobit_core::Backend::substitute_any), up to the order [`LARGEST`].
pub fn substitute(gpu: &impl Launcher, job: &SubstituteAny<'_>, sides: &Buffer) -> Result<()> {
    const THREADS: usize = 64;
    let Triangle { t, x, rows: n, cols, unit } = Triangle::of(&job.each);
    let (batch, element) = (job.batch, Element::of_float(job.dtype));
    assert!(n <= LARGEST);
    sides.must_hold(batch * n * cols, element.bytes())?;
    let wrapped = |step: isize| Argument::Number(step as usize);
    let launch = Launch {
        kernel: kernel("linalg/substitute_small", "substitute_small", element, n, THREADS)
            .with("UNIT", unit),
        source: None,
        arguments: &[
            ("n", Argument::Number(n)),
            ("cols", Argument::Number(cols)),
            ("batch", Argument::Number(batch)),
            ("t_offset", wrapped(t.offset)),
            ("t_batch", wrapped(t.batch)),
            ("t_row", wrapped(t.row)),
            ("t_col", wrapped(t.col)),
            ("x_offset", wrapped(x.offset)),
            ("x_row", wrapped(x.row)),
            ("triangles", Argument::Buffer(Some(job.each.triangle.buffer))),
            ("sides", Argument::Buffer(Some(sides))),
        ],
        blocks: (batch * cols).div_ceil(THREADS),
        work: work(batch * cols * n * n, element),
    };
    // SAFETY: the triangles are checked, and `sides` has room for the batch.
    unsafe { gpu.queue(launch) }
}
