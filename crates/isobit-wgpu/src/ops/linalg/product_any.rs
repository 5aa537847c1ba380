//! Dispatches of matmul_any.wgsl.

use isobit_core::job::{Matmul, MatmulAny};
use isobit_core::{Backend, Buffer, Result};
use isobit_gpu::factor::View;
use isobit_gpu::product::PARTIAL_BYTES;
use isobit_gpu::trial::Trial;
use isobit_gpu::{Element, Kernel};

use super::product::arguments;
use super::stages::{FILLING, Stages};
use crate::WgpuBackend;
use crate::runtime::launch::Launch;
use crate::runtime::transfer;

const THREADS: usize = 64;
/// The most blocks that one workgroup runs, and the most that run side by side. Both bound a thread's loops.
const IN_TURN: usize = 16;
const SIDE_BY_SIDE: usize = 4096;

/// Whether the driver's compiler has left the chains of `kernel` as they are written. It waits for the device.
fn keeps_chains(
    gpu: &WgpuBackend,
    kernel: &Kernel,
    element: Element,
    stages: &Stages,
) -> Result<bool> {
    let Trial { operand, expected } = Trial::new(element);
    let (buffer, out) = (gpu.upload(&operand)?, gpu.alloc(size_of_val(&*expected))?);
    let Matmul { a, m, n, k, .. } = Trial::job(&buffer);
    let args = arguments(a, a, [m, n, k, 1, 0, 1, 1, 1]);
    Launch::new(kernel, &[&args], &[Some(&buffer), Some(&buffer), Some(&out), None])
        .run(gpu, stages.covering([m, n]))?;
    let mut product = vec![0u64; expected.len()];
    transfer::download(gpu, &out, 0, bytemuck::cast_slice_mut(&mut product))?;
    Ok(product == expected)
}

/// It declines a correctly rounded product, and one whose sums do not fit a buffer.
pub fn matmul_any(gpu: &WgpuBackend, job: &MatmulAny<'_>) -> Result<Option<Buffer>> {
    let Some(element) = Element::of_terms(job.terms) else { return Ok(None) };
    let Matmul { a, b, batch, m, n, k } = job.product;
    let (b, len, blocks) = (b.transposed(), batch * m * n, k.div_ceil(element.block()));
    let bytes = len * element.sum().bytes();
    if element == Element::F32InF64 && bytes as u64 > gpu.info.max_array_bytes {
        return Ok(None);
    }
    let stages = Stages::new(gpu, element, [m, n], batch * blocks, 1);
    // A tile would be mostly empty.
    let is_tiny = m * n <= 64 || (m.min(n) <= 4 && k <= 16);
    // Where floats are added in integers, that takes longer than any load.
    let is_quick = !gpu.compiles_slowly() && (gpu.tiers.exact_f64 || !element.uses_f64());
    let untiled = |entry: &'static str| {
        let kernel = Kernel::new("linalg/matmul_any", entry).with("THREADS", THREADS as u32);
        kernel.with("IN_FLIGHT", if is_quick { 16u32 } else { 1 })
    };
    let kernel = match is_tiny {
        true => untiled("direct_any"),
        false => stages.kernel("linalg/matmul_any", "matmul_any", [a, b].map(View::of)),
    };
    let mut kernel = kernel.with("ELEMENT", element);
    if !is_tiny && element.uses_f64() && gpu.tiers.exact_f64 && gpu.tiers.full_rate_f64 {
        let unfenced = kernel.clone().with("UNFENCED", true);
        if gpu.products.of(&unfenced, || keeps_chains(gpu, &unfenced, element, &stages))? {
            kernel = unfenced;
        }
    }
    let workgroups = |groups: usize| {
        if is_tiny {
            (len * groups).div_ceil(THREADS)
        } else {
            batch * stages.covering([m, n]) * groups
        }
    };

    let room = PARTIAL_BYTES.min(gpu.info.max_array_bytes as usize);
    let splits = blocks > 1 && workgroups(1) < FILLING && 2 * bytes <= room;
    let at_once = if splits { (room / bytes).min(SIDE_BY_SIDE).min(blocks) } else { IN_TURN };
    let (out, partials) =
        (gpu.alloc(bytes)?, splits.then(|| gpu.alloc(bytes * at_once)).transpose()?);
    let buffers =
        [Some(a.buffer), Some(b.buffer), partials.as_ref().or(Some(&out)), splits.then_some(&out)];
    for first in (0..blocks).step_by(at_once) {
        let count = at_once.min(blocks - first);
        let (groups, blocks_each) = if splits { (count, 1) } else { (1, count) };
        let args = |fresh: bool| {
            arguments(a, b, [m, n, k, batch, first, groups, blocks_each, fresh.into()])
        };
        Launch::new(&kernel, &[&args(splits || first == 0)], &buffers)
            .costing(len, k.min(count * element.block()) * stages.term_work())
            .run(gpu, workgroups(groups))?;
        if splits {
            let adding = untiled("add_any").with("ELEMENT", element.sum());
            Launch::new(&adding, &[&args(first == 0)], &buffers)
                .costing(len, count * stages.term_work())
                .run(gpu, len.div_ceil(THREADS))?;
        }
    }
    Ok(Some(out))
}
