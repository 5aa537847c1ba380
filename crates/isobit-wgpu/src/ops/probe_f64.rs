//! The check at start-up that decides whether `f64` arithmetic goes to the adapter's float unit.

use isobit_core::ir::Typed;
use isobit_core::{Backend, Result};
use isobit_gpu::Kernel;

use crate::WgpuBackend;
use crate::codegen::elements::f64_palette;
use crate::ops::probe::scramble;
use crate::runtime::launch::Launch;

const CASES: usize = 4096;
/// The pairs that probe_f64.wgsl writes for each case.
const RESULTS: usize = 9;
const THREADS: u32 = 64;
const SIGN: u64 = 1 << 63;

/// Half are near 1, many with short significands, so that ties and cancellations occur. The others are zeros,
/// subnormals, infinities and NaNs, and numbers whose products are subnormal or overflow.
fn operand(n: usize) -> u64 {
    const EXPONENTS: [u64; 8] = [0, 0, 1, 490, 1540, 2046, 2047, 1023];
    let random = u64::from(scramble(3 * n)) << 32 | u64::from(scramble(3 * n + 1));
    let choice = u64::from(scramble(3 * n + 2));
    let exponent = if choice & 1 == 0 {
        1000 + (choice >> 8) % 48
    } else {
        EXPONENTS[(choice >> 8) as usize % 8]
    };
    let dropped = [0, 0, (choice >> 16) % 53, 52][(choice >> 1) as usize % 4];
    (random & (SIGN | ((1 << 52) - 1)) | exponent << 52) >> dropped << dropped
}

/// The shader.
pub fn kernel() -> Result<Kernel> {
    let kernel = Kernel::new("runtime/probe_f64", "probe_f64")
        .with("THREADS", THREADS)
        .with("EXACT_F64", true);
    Ok(Kernel { program: Some(f64_palette().clone()), ..kernel })
}

/// Whether every result is that of IEEE 754.
pub fn is_exact(gpu: &WgpuBackend) -> Result<bool> {
    let (add, mul) = (|a, b| Typed::AddF64.apply(a, b, 0), |a, b| Typed::MulF64.apply(a, b, 0));
    let case = |i: usize| {
        let (a, b) = (operand(3 * i), operand(3 * i + 1));
        [a, b, if i.is_multiple_of(4) { mul(a, b) ^ SIGN } else { operand(3 * i + 2) }]
    };
    let operands: Vec<[u64; 3]> = (0..CASES).map(case).collect();
    let mut results = vec![[0u64; RESULTS]; CASES];
    let input = gpu.upload(bytemuck::cast_slice(&operands))?;
    let out = gpu.alloc(size_of_val(&*results))?;
    Launch::new(&kernel()?, &[], &[Some(&input), Some(&out)]).run(gpu, CASES / THREADS as usize)?;
    gpu.download(&out, 0, bytemuck::cast_slice_mut(&mut results))?;

    let is_right = |(&[a, b, c], got): (&[u64; 3], &[u64; RESULTS])| {
        let plain = Typed::F64_ARITHMETIC.map(|op| op.apply(a, b, c));
        let chained = [add(mul(a, b), c), add(add(a, b), a ^ SIGN), mul(a, 0), add(a, a ^ SIGN)];
        got[..plain.len()] == plain && got[plain.len()..] == chained
    };
    Ok(operands.iter().zip(&results).all(is_right))
}
