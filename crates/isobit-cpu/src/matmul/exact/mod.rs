//! The correctly rounded product of `f32`s.
//!
//! An `f64` holds the product of two `f32`s exactly, and no sum of them overflows or underflows. So the `f64` product
//! of the matrices errs only by its additions, and the norms of a row and a column bound that. Nearly every element
//! rounds alike at both ends of the bound. The others are summed again with their rounding errors, and then exactly.

mod lines;
mod rounding;
mod thin;
mod tile;

use std::sync::Arc;

use isobit_core::job::{MATMUL_BLOCK, Matmul, Matrix};
use isobit_core::{Buffer, Result};

use self::lines::{Lines, View};
use self::rounding::{rounded, settled};
use crate::memory::{Heap, view};
use crate::tasks::{in_parallel_chunks, vectorized_floats};

/// With a side up to this, widening the other operand costs more than dot products do.
const NARROW: usize = 4;
/// The rows that are handed to a thread at a time.
const BAND: usize = 16;

/// `None` for a product that is faster as dot products.
pub fn multiply(heap: &Arc<Heap>, job: &Matmul<'_>) -> Result<Option<Buffer>> {
    if thin::suits(job) {
        return thin::multiply(heap, job).map(Some);
    }
    (job.m.min(job.n) > NARROW).then(|| multiply_widened(heap, job)).transpose()
}

/// Rounds the `sums` of line `row` of `a` with the lines of `b` from `first` on.
#[inline(always)]
fn round_row(a: View<'_>, row: usize, b: View<'_>, first: usize, sums: &[f64], out: &mut [f32]) {
    let additions = a.depth.min(MATMUL_BLOCK) + a.depth.div_ceil(MATMUL_BLOCK);
    let (sizes, mut is_open) = (a.sizes[row], false);
    for ((out, &sum), &other_sizes) in out.iter_mut().zip(sums).zip(&b.sizes[first..]) {
        *out = rounded(sum, additions, sizes, other_sizes);
        is_open |= out.is_nan();
    }
    if !is_open {
        return;
    }
    for (col, (out, &sum)) in (first..).zip(out.iter_mut().zip(sums)) {
        if out.is_nan() {
            *out = settled(sum, a.line(row), b.line(col));
        }
    }
}

/// The product by way of `f64` copies of both operands.
fn multiply_widened(heap: &Arc<Heap>, job: &Matmul<'_>) -> Result<Buffer> {
    let &Matmul { batch, m, n, k, .. } = job;
    let rows = Lines::new(heap, job.a, [batch, m, k])?;
    let cols = Lines::new(heap, job.b.transposed(), [batch, n, k])?;
    let [a, b] = [&rows, &cols].map(|lines| Matrix {
        buffer: &lines.values,
        offset: 0,
        batch_stride: lines.batch_step * k,
        row_stride: k,
        col_stride: 1,
    });
    let product = super::matmul::<f64>(heap, &Matmul { a, b: b.transposed(), batch, m, n, k })?;

    let (sums, a, b) = (view::<f64>(&product)?, View::new(&rows, k)?, View::new(&cols, k)?);
    heap.overwrite(batch * m * n, |out: &mut [f32]| {
        in_parallel_chunks(out, BAND * n, BAND * n * k.div_ceil(BAND), &|band, out| {
            vectorized_floats(
                #[inline(always)]
                || {
                    for (number, out) in (band * BAND..).zip(out.chunks_mut(n)) {
                        let (matrix, row) = (number / m, number % m);
                        let (row, first) =
                            (matrix * rows.batch_step + row, matrix * cols.batch_step);
                        round_row(a, row, b, first, &sums[number * n..][..n], out);
                    }
                },
            );
        });
    })
}
