//! Checks that `fma` is fused in the very kernels that a product runs.
//!
//! The start-up probe sees one small shader. On DX12 `fma` becomes `mad`, which a driver may fuse
//! in one shader and split in the next. So each product kernel first computes one tile that the
//! host checks. The pipeline is the one that the product needs anyway, so nothing more is compiled.

use std::collections::HashMap;

use isobit_core::{Backend, Result, float_mode};
use isobit_gpu::Kernel;
use parking_lot::RwLock;

use crate::WgpuBackend;
use crate::ops::probe::scramble;
use crate::runtime::launch::Launch;

/// The inner dimension of the trial: twice the most columns that a kernel's loop takes in a round.
const DEPTH: usize = 64;

/// Whether each kernel that has been tried passed. There are about a hundred such kernels.
#[derive(Default)]
pub struct Verdicts(RwLock<HashMap<Kernel, bool>>);

impl Verdicts {
    /// The verdict on `kernel`, which `trial` gives the first time.
    pub fn of(&self, kernel: &Kernel, trial: impl FnOnce() -> Result<bool>) -> Result<bool> {
        if let Some(&passed) = self.0.read().get(kernel) {
            return Ok(passed);
        }
        let passed = trial()?;
        self.0.write().insert(kernel.clone(), passed);
        Ok(passed)
    }
}

/// Whether all of `kernels`, which are entry points of products, may use the float unit's `fma`.
pub fn all_fuse(gpu: &WgpuBackend, kernels: &[&Kernel]) -> Result<bool> {
    if !gpu.tiers.fused {
        return Ok(false);
    }
    for &kernel in kernels {
        if !gpu.products.of(kernel, || try_one_tile(gpu, kernel))? {
            return Ok(false);
        }
    }
    Ok(true)
}

/// An operand of the trial, with the inner dimension as its columns.
struct MatrixInput {
    values: Vec<f32>,
    row_stride: usize,
    col_stride: usize,
}

impl MatrixInput {
    /// Values of either sign from 1 to 2, with full significands, so that products are inexact.
    fn new(rows: usize, along_k: bool, seed: usize) -> Self {
        let value = |i| f32::from_bits(scramble(seed + i) & 0x807F_FFFF | 0x3F80_0000);
        Self {
            values: (0..rows * DEPTH).map(value).collect(),
            row_stride: if along_k { DEPTH } else { 1 },
            col_stride: if along_k { 1 } else { rows },
        }
    }

    fn at(&self, row: usize, col: usize) -> f32 {
        self.values[row * self.row_stride + col * self.col_stride]
    }

    /// The fields of `MatrixInput` in product.wgsl.
    fn arguments(&self) -> [usize; 4] {
        [0, 0, self.row_stride, self.col_stride]
    }
}

fn try_one_tile(gpu: &WgpuBackend, kernel: &Kernel) -> Result<bool> {
    // Only `matmul` has all of the constants, and 1 suits the others for each of the rest.
    let constant = |name| kernel.constant(name).unwrap_or(1) as usize;
    let (m, n, b_along_k) = match kernel.entry {
        "direct" => (4, 4, false),
        "matvec" => (constant("THREADS"), constant("TILE_N"), true),
        _ => (constant("TILE_M"), constant("TILE_N"), constant("B_ALONG_K") == 1),
    };
    let a = MatrixInput::new(m, constant("A_ALONG_K") == 1, 0);
    let b = MatrixInput::new(n, b_along_k, m * DEPTH);

    let one_block = [m, n, DEPTH, 1, 0, 1, m * n, 1];
    let args = [&a.arguments()[..], &b.arguments(), &one_block].concat();
    let args: Vec<u32> = args.into_iter().map(|word| word as u32).collect();
    let a_buffer = gpu.upload(bytemuck::cast_slice(&a.values))?;
    let b_buffer = gpu.upload(bytemuck::cast_slice(&b.values))?;
    let out = gpu.alloc(4 * m * n)?;
    // `redo` computes only a tile whose flag is set.
    let flags = gpu.upload(bytemuck::bytes_of(&1u32))?;
    let buffers = [Some(&a_buffer), Some(&b_buffer), Some(&out), Some(&flags), None];
    Launch::new(kernel, &[&args], &buffers).run(gpu, constant("PARTS"))?;
    let mut got = vec![0u32; m * n];
    gpu.download(&out, 0, bytemuck::cast_slice_mut(&mut got))?;

    let chain = |row, col| (0..DEPTH).fold(0.0, |sum, k| a.at(row, k).mul_add(b.at(col, k), sum));
    let is_right = |(i, &bits): (usize, &u32)| bits == chain(i / n, i % n).to_bits();
    Ok(float_mode::with_default(|| got.iter().enumerate().all(is_right)))
}
