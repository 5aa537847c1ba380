//! A large correctly rounded product on a GPU that is fast at `f64`, and the launches of estimate.cu.

use isobit_core::job::{Matmul, Settle};
use isobit_core::{Backend, Buffer, Result};
use isobit_gpu::{Element, settle};

use super::chunks;
use super::measure::{Measures, measure};
use super::operand::Operand;
use super::probe::on_cores;
use super::ring::Ring;
use crate::CudaBackend;
use crate::codegen::arguments::{Address, arguments};
use crate::runtime::launch::LAUNCHED_EARLY;

/// Longer sums are worth cutting into chunks, where the result has too few tiles for the device.
const DEEP: usize = 3072;
/// Tiles are refined once one in this many elements is open.
const REFINED_FROM: usize = 256;

arguments! {
    struct EstimateArguments {
        a: Operand,
        b: Operand,
        measures: Measures,
        out: Address,
        undecided: Address,
        worth_refining: u64,
        k: u64,
    }
}

/// The product, with its open elements marked. Each tile takes all of the inner dimension.
fn in_whole_chains(
    gpu: &CudaBackend,
    job: &Matmul<'_>,
    [a, b]: [Operand; 2],
    ring: Ring,
) -> Result<Buffer> {
    let Matmul { batch, m, n, k, .. } = *job;
    let (measured, out) = (measure(gpu, job, [a, b], k)?, gpu.alloc(4 * batch * m * n)?);
    let arguments = EstimateArguments {
        a,
        b,
        measures: measured.measures,
        out: gpu.address(&out)?,
        undecided: measured.undecided,
        worth_refining: (batch * m * n).div_ceil(REFINED_FROM) as u64,
        k: k as u64,
    };
    for (ring, entry) in [
        (ring.for_whole_chains(&gpu.hardware, batch, k), "estimate"),
        (ring.for_refining(&gpu.hardware, batch), "refine"),
    ] {
        // Blocks that start early crowd onto the first multiprocessors that come free. Few long ones of `estimate` then
        // take up to twice as long.
        let kernel = ring
            .kernel("linalg/estimate", entry)
            .with(LAUNCHED_EARLY, entry == "refine")
            .with("REFINES", entry == "refine");
        // SAFETY: the operands are checked, their lines are measured, and `out` has room for the result.
        unsafe { gpu.launch(&kernel, ring.grid(batch), None, &arguments) }?;
    }
    Ok(out)
}

/// It declines lines that are not contiguous, and a thin result.
pub fn product(gpu: &CudaBackend, job: &Matmul<'_>) -> Result<Option<Buffer>> {
    let Matmul { batch, m, n, k, .. } = *job;
    let is_thin = m.min(n) <= 2 || m * n < 64;
    if !Settle::can_read(job) || is_thin {
        return Ok(None);
    }
    let operands = Operand::both(gpu, job, Element::F32)?;
    let ring =
        Ring::new(&gpu.hardware, Element::F32InF64, on_cores(gpu, Element::F32InF64)?, operands, k);
    let is_deep = k > DEEP && batch * m * n < 2048 * gpu.hardware.multiprocessors;
    let estimate = if is_deep { chunks::estimate } else { in_whole_chains };
    let out = estimate(gpu, job, operands, ring)?;
    Ok(settle::run(gpu, job, &out, settle::Limits::of_cuda(true))?.then_some(out))
}
