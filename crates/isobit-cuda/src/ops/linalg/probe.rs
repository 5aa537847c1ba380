//! The check that decides whether `f64` products go to the tensor cores.
//!
//! NVIDIA does not document the order of their sums. They are used only if they give the bits of a chain of `fma`.

use isobit_core::{Backend, Result};
use isobit_gpu::Element;
use isobit_gpu::trial::Trial;

use super::operand::{MatmulArguments, Operand};
use super::ring::Ring;
use crate::CudaBackend;
use crate::runtime::transfer;

fn cores_chain(gpu: &CudaBackend) -> Result<bool> {
    let Trial { operand, expected } = Trial::new(Element::F64);
    let (buffer, out) = (gpu.upload(&operand)?, gpu.alloc(size_of_val(&*expected))?);
    let job = Trial::job(&buffer);
    let operands = Operand::both(gpu, &job, Element::F64)?;
    let ring = Ring::new(&gpu.hardware, Element::F64, true, operands, job.k);
    let arguments = MatmulArguments::new(gpu, &job, operands, &out, 0, 1)?;
    // SAFETY: the operand and the result are whole buffers of the job's sizes.
    unsafe {
        gpu.launch(&ring.kernel("linalg/matmul_any", "matmul_any"), ring.grid(1), None, &arguments)
    }?;
    let mut product = vec![0u64; expected.len()];
    transfer::download(gpu, &out, 0, bytemuck::cast_slice_mut(&mut product))?;
    // A backend that only compiles has no results.
    Ok(gpu.driver.is_none() || product == expected)
}

/// Whether products of `element` run on the tensor cores. The first call for `f64` sums waits for the device.
pub fn on_cores(gpu: &CudaBackend, element: Element) -> Result<bool> {
    if element.sum() != Element::F64 {
        return Ok(gpu.hardware.ampere && element.is_bytes());
    }
    if let Some(&verdict) = gpu.cores_chain.get() {
        return Ok(verdict);
    }
    let verdict = gpu.hardware.ampere && gpu.hardware.fast_f64 && cores_chain(gpu)?;
    Ok(*gpu.cores_chain.get_or_init(|| verdict))
}
