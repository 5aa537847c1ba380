//! A complex product, as the real one in which the parts of `a` in turn meet the rows of `b` and of `i b`.

use std::sync::Arc;

use isobit_core::job::{Matmul, Matrix};
use isobit_core::recipe::SIGN;
use isobit_core::{Buffer, Result};

use crate::memory::{Heap, view};
use crate::tasks::{TASK, in_parallel_chunks, vectorized};

/// The bits of a complex number's real and imaginary parts.
type Parts = [u32; 2];

/// `None` unless the elements of each row of `a` are neighbours.
pub fn complex_matmul(heap: &Arc<Heap>, job: &Matmul<'_>) -> Result<Option<Buffer>> {
    let &Matmul { a, b, batch, m, n, k } = job;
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
    super::matmul(heap, &Matmul { a, b, batch, m, n: 2 * n, k: 2 * k }).map(Some)
}

/// The different matrices of `b`, row-major, with each row followed by `i` times itself.
fn with_turned_rows(heap: &Arc<Heap>, &Matmul { b, batch, n, k, .. }: &Matmul<'_>) -> Result<Buffer> {
    let data = view::<Parts>(b.buffer)?;
    let matrices = if b.batch_stride == 0 { 1 } else { batch };
    let band = TASK.div_ceil(2 * n);
    heap.overwrite(matrices * k * 2 * n, |out: &mut [Parts]| {
        in_parallel_chunks(out, band * 2 * n, band * 2 * n, &|number, out| {
            let (mut matrix, mut row) = (number * band / k, number * band % k);
            vectorized(
                #[inline(always)]
                || {
                    for rows in out.chunks_exact_mut(2 * n) {
                        let from = &data[b.from(row, 0).offset + matrix * b.batch_stride..];
                        turn_row(from, b.col_stride, rows);
                        (matrix, row) = if row + 1 == k { (matrix + 1, 0) } else { (matrix, row + 1) };
                    }
                },
            );
        });
    })
}

/// Fills `rows` with a row whose elements are `stride` apart, and then with `i` times that.
#[inline(always)]
fn turn_row(from: &[Parts], stride: usize, rows: &mut [Parts]) {
    let both = |[real, imaginary]: Parts| ([real, imaginary], [imaginary ^ SIGN, real]);
    let (plain, turned) = rows.split_at_mut(rows.len() / 2);
    let places = plain.iter_mut().zip(turned);
    if stride == 1 {
        places.zip(from).for_each(|((plain, turned), &z)| (*plain, *turned) = both(z));
    } else {
        places.enumerate().for_each(|(col, (plain, turned))| (*plain, *turned) = both(from[col * stride]));
    }
}
