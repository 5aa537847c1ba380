//! The matrix product: packed panels and a register tile, with SIMD lanes across columns.
//!
//! Each lane runs one element's `fma` chain in order, so the lane count cannot change a bit.

use std::sync::Arc;

use isobit_core::job::{MATMUL_BLOCK, Matmul, Matrix};
use isobit_core::{Buffer, Result};
use pulp::{Arch, Simd, WithSimd};
use rayon::prelude::*;

use crate::canonical;
use crate::memory::{Heap, view};

/// Rows of the register tile. With two vectors a row it fills 12 of AVX2's 16 registers.
const TILE_ROWS: usize = 6;
/// Rows of one task: its packed block of `a` stays in the second cache level.
const TASK_ROWS: usize = 8 * TILE_ROWS;
/// Columns of `b` that are packed at a time.
const BAND: usize = 2048;

/// One matrix of a batch.
#[derive(Clone, Copy)]
struct Operand<'a> {
    data: &'a [f32],
    matrix: Matrix<'a>,
}

impl Operand<'_> {
    /// Lays `rows` rows from `[row, col]` on out column by column, each padded to `height`.
    fn pack(self, row: usize, col: usize, rows: usize, height: usize, out: &mut [f32]) {
        let Matrix { offset, row_stride, col_stride, .. } = self.matrix.from(row, col);
        for (col, out) in out.chunks_exact_mut(height).enumerate() {
            let column = &self.data[offset + col * col_stride..];
            if row_stride == 1 {
                out[..rows].copy_from_slice(&column[..rows]);
            } else {
                (0..rows).zip(out).for_each(|(row, out)| *out = column[row * row_stride]);
            }
        }
    }
}

pub fn matmul(heap: &Arc<Heap>, job: &Matmul<'_>) -> Result<Buffer> {
    let (a, b) = (view(job.a.buffer)?, view(job.b.buffer)?);
    heap.fill(job.batch * job.m * job.n, |out: &mut [f32]| {
        out.par_chunks_mut(job.m * job.n).enumerate().for_each(|(index, out)| {
            let [a, b] = [(a, job.a), (b, job.b.transposed())].map(|(data, matrix)| Operand {
                data: &data[index * matrix.batch_stride..],
                matrix,
            });
            product(job, a, b, out);
        });
    })
}

/// Adds `a` times the transpose of `b` to the zeros in `out`.
fn product(job: &Matmul<'_>, a: Operand<'_>, b: Operand<'_>, out: &mut [f32]) {
    let blocks = job.k.div_ceil(MATMUL_BLOCK);
    // A small result cannot keep the threads busy, so they take a block each instead.
    let at_once = if out.len() <= 1 << 14 { 64 } else { 1 };
    for first in (0..blocks).step_by(at_once) {
        let group = first..blocks.min(first + at_once);
        if group.len() == 1 {
            add_block(job, a, b, first, out);
            continue;
        }
        let parts = group.into_par_iter().map(|block| {
            let mut part = vec![0.0; out.len()];
            add_block(job, a, b, block, &mut part);
            part
        });
        for part in parts.collect::<Vec<_>>() {
            out.iter_mut().zip(part).for_each(|(out, part)| *out = canonical(*out + part));
        }
    }
}

fn add_block(job: &Matmul<'_>, a: Operand<'_>, b: Operand<'_>, block: usize, out: &mut [f32]) {
    let arch = Arch::new();
    let width = 2 * arch.dispatch(Lanes);
    let first = block * MATMUL_BLOCK;
    let depth = (job.k - first).min(MATMUL_BLOCK);
    for col in (0..job.n).step_by(BAND) {
        let cols = (job.n - col).min(BAND);
        let mut packed_b = vec![0.0; cols.next_multiple_of(width) * depth];
        packed_b.par_chunks_mut(width * depth).enumerate().for_each(|(panel, out)| {
            b.pack(col + panel * width, first, width.min(cols - panel * width), width, out);
        });
        let tasks = out.par_chunks_mut(TASK_ROWS * job.n).enumerate();
        tasks.for_each_init(Vec::new, |packed_a, (task, out)| {
            let rows = out.len() / job.n;
            packed_a.resize(rows.next_multiple_of(TILE_ROWS) * depth, 0.0);
            for (panel, out) in packed_a.chunks_mut(TILE_ROWS * depth).enumerate() {
                let row = panel * TILE_ROWS;
                a.pack(task * TASK_ROWS + row, first, TILE_ROWS.min(rows - row), TILE_ROWS, out);
            }
            arch.dispatch(Tiles {
                a: packed_a,
                b: &packed_b,
                depth,
                out,
                stride: job.n,
                col,
                cols,
            });
        });
    }
}

struct Lanes;

impl WithSimd for Lanes {
    type Output = usize;

    fn with_simd<S: Simd>(self, _: S) -> usize {
        S::F32_LANES
    }
}

/// Adds the product of packed panels to columns `col..col + cols` of `out`.
struct Tiles<'a> {
    a: &'a [f32],
    b: &'a [f32],
    depth: usize,
    out: &'a mut [f32],
    stride: usize,
    col: usize,
    cols: usize,
}

impl WithSimd for Tiles<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let width = 2 * S::F32_LANES;
        for (first, b) in (0..self.cols).step_by(width).zip(self.b.chunks(width * self.depth)) {
            let b = S::as_simd_f32s(b).0.as_chunks::<2>().0;
            let tiles = self.out.chunks_mut(TILE_ROWS * self.stride);
            for (out, a) in tiles.zip(self.a.chunks(TILE_ROWS * self.depth)) {
                let mut sums = [[simd.splat_f32s(0.0); 2]; TILE_ROWS];
                for (a, b) in a.as_chunks::<TILE_ROWS>().0.iter().zip(b) {
                    for (sums, &a) in sums.iter_mut().zip(a) {
                        let a = simd.splat_f32s(a);
                        *sums = [
                            simd.mul_add_f32s(a, b[0], sums[0]),
                            simd.mul_add_f32s(a, b[1], sums[1]),
                        ];
                    }
                }
                for (out, sums) in out.chunks_mut(self.stride).zip(sums) {
                    let out = &mut out[self.col + first..self.col + self.cols];
                    for (out, &sum) in out.iter_mut().zip(bytemuck::cast_slice::<_, f32>(&sums)) {
                        *out = canonical(*out + sum);
                    }
                }
            }
        }
    }
}
