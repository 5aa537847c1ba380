//! A complex product, as the real one in which the parts of `a` in turn meet the rows of `b` and of `i b`.

use std::sync::Arc;

use isobit_core::job::{Matmul, Matrix};
use isobit_core::recipe::SIGN;
use isobit_core::{Buffer, Result};

use crate::memory::{Heap, view};
use crate::tasks::{in_parallel_chunks, vectorized};

/// The bits of a complex number, with its real part in the low word.
type Parts = u64;

/// About how many elements are turned together. They stay in the first cache level.
const BAND: usize = 1024;
/// Shorter rows are turned a column at a time.
const FEWEST_COLS: usize = 8;

/// `None` unless there are few results, a thin side suits, or the elements of each row of `a` are neighbours.
pub fn complex_matmul(heap: &Arc<Heap>, job: &Matmul<'_>) -> Result<Option<Buffer>> {
    let &Matmul { a, b, batch, m, n, k } = job;
    if let Some(product) = super::parts::with_few_results(heap, job)? {
        return Ok(Some(product));
    }
    if let Some(product) = super::parts::with_thin_side(heap, job)? {
        return Ok(Some(product));
    }
    if a.col_stride != 1 && k > 1 {
        return Ok(None);
    }
    let turned = with_turned_rows(heap, job)?;
    let a = Matrix {
        offset: 2 * a.offset,
        batch_stride: 2 * a.batch_stride,
        row_stride: 2 * a.row_stride,
        col_stride: 1,
        ..a
    };
    let batch_stride = if b.batch_stride == 0 { 0 } else { 4 * k * n };
    let b = Matrix { buffer: &turned, offset: 0, batch_stride, row_stride: 2 * n, col_stride: 1 };
    super::matmul::<f32>(heap, &Matmul { a, b, batch, m, n: 2 * n, k: 2 * k }).map(Some)
}

/// The different matrices of `b`, row-major, with each row followed by `i` times itself.
fn with_turned_rows(
    heap: &Arc<Heap>,
    &Matmul { b, batch, n, k, .. }: &Matmul<'_>,
) -> Result<Buffer> {
    let data = view::<Parts>(b.buffer)?;
    let matrices = if b.batch_stride == 0 { 1 } else { batch };
    let band = (BAND / n).max(FEWEST_COLS);
    heap.overwrite(matrices * k * 2 * n, |out: &mut [Parts]| {
        in_parallel_chunks(out, k * 2 * n, k * 2 * n, &|matrix, out| {
            in_parallel_chunks(out, band * 2 * n, band * 2 * n, &|number, out| {
                let from = &data[b.from(number * band, 0).offset + matrix * b.batch_stride..];
                vectorized(
                    #[inline(always)]
                    || turn_rows(from, b, n, out),
                );
            });
        });
    })
}

/// Fills `out` with rows of `n` elements that have the strides of `b`, each followed by `i` times itself.
#[inline(always)]
fn turn_rows(from: &[Parts], b: Matrix<'_>, n: usize, out: &mut [Parts]) {
    let both = |z: Parts| (z, z.rotate_left(32) ^ u64::from(SIGN));
    if n < FEWEST_COLS || b.col_stride != 1 {
        for col in 0..n {
            let mut position = col * b.col_stride;
            for rows in out.chunks_exact_mut(2 * n) {
                (rows[col], rows[n + col]) = both(from[position]);
                position += b.row_stride;
            }
        }
        return;
    }
    for (row, rows) in out.chunks_exact_mut(2 * n).enumerate() {
        let (plain, turned) = rows.split_at_mut(n);
        for ((plain, turned), &z) in plain.iter_mut().zip(turned).zip(&from[row * b.row_stride..]) {
            (*plain, *turned) = both(z);
        }
    }
}
