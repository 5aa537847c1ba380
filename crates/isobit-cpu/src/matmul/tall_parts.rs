//! A complex product of many rows and few columns, whose rows are SIMD lanes.

use std::sync::Arc;

use isobit_core::job::MATMUL_BLOCK;
use isobit_core::{Buffer, Result};

use super::block::Parts;
use crate::memory::{Heap, view_mut};
use crate::scalar::Scalar;
use crate::tasks::{in_parallel_chunks, vectorized_floats};

/// The complex terms in a block. Each is two real ones.
pub const BLOCK: usize = MATMUL_BLOCK / 2;
/// The rows that are taken together. Their sums stay in the first cache level.
const BAND: usize = 256;
/// Fewer rows would leave lanes idle.
const FEWEST_ROWS: usize = 32;
/// Unless columns are runs of memory, longer rows are faster read along than across.
const LONGEST_ROW: usize = 8;

/// Whether this is the faster way for `a`, of `m x depth`.
pub fn suits(a: Parts<'_>, m: usize, depth: usize) -> bool {
    let is_by_columns = a.iter().all(|part| part.row_stride == 1);
    // Threads do not share a band, as they do the blocks of the other kernel.
    let has_work_for_all = depth <= BLOCK || m.div_ceil(BAND) >= rayon::current_num_threads();
    m >= FEWEST_ROWS && has_work_for_all && (is_by_columns || depth <= LONGEST_ROW)
}

/// The parts of `a`, of `m x depth`, times the transpose of `b`, of `n x depth`.
pub fn multiply(
    heap: &Arc<Heap>,
    a: Parts<'_>,
    b: Parts<'_>,
    [m, n, depth]: [usize; 3],
) -> Result<[Buffer; 2]> {
    let bytes = m * n * size_of::<f64>();
    let (mut real, mut imag) = (heap.alloc(bytes)?, heap.alloc(bytes)?);
    let real_bands = view_mut::<f64>(&mut real)?.chunks_mut(BAND * n);
    let imag_bands = view_mut::<f64>(&mut imag)?.chunks_mut(BAND * n);
    let mut bands: Vec<_> = real_bands.zip(imag_bands).collect();
    in_parallel_chunks(&mut bands, 1, depth.saturating_mul(2 * BAND * n), &|number, band| {
        let (real, imag) = &mut band[0];
        let a = a.map(|part| part.starting_at(number * BAND, 0));
        vectorized_floats(
            #[inline(always)]
            || multiply_band(a, b, n, depth, [real, imag]),
        );
    });
    Ok([real, imag])
}

/// Fills both parts of a band of rows of `n` results.
#[inline(always)]
fn multiply_band(a: Parts<'_>, b: Parts<'_>, n: usize, depth: usize, mut out: [&mut [f64]; 2]) {
    let rows = out[0].len() / n;
    for col in 0..n {
        let mut totals = [[0.0; BAND]; 2];
        for first in (0..depth).step_by(BLOCK) {
            let mut sums = [[0.0; BAND]; 2];
            for step in first..depth.min(first + BLOCK) {
                let column = [a[0].starting_at(0, step), a[1].starting_at(0, step)];
                let factor =
                    [b[0].starting_at(col, step).data[0], b[1].starting_at(col, step).data[0]];
                add_terms(column, factor, rows, &mut sums);
            }
            for (total, &sum) in totals.as_flattened_mut().iter_mut().zip(sums.as_flattened()) {
                *total = total.plus(sum);
            }
        }
        for (out, totals) in out.iter_mut().zip(&totals) {
            out.chunks_exact_mut(n).zip(totals).for_each(|(row, &total)| row[col] = total);
        }
    }
}

/// Adds the first column of `a` times a factor to the sums of so many rows.
#[inline(always)]
fn add_terms(a: Parts<'_>, [b_real, b_imag]: [f64; 2], rows: usize, sums: &mut [[f64; BAND]; 2]) {
    let add = |(real, imag): (&mut f64, &mut f64), a_real: f64, a_imag: f64| {
        *real = a_imag.mul_add(-b_imag, a_real.mul_add(b_real, *real));
        *imag = a_imag.mul_add(b_real, a_real.mul_add(b_imag, *imag));
    };
    let [real, imag] = sums;
    let sums = real[..rows].iter_mut().zip(imag);
    if a[0].row_stride == 1 && a[1].row_stride == 1 {
        for (sum, (&a_real, &a_imag)) in sums.zip(a[0].data.iter().zip(a[1].data)) {
            add(sum, a_real, a_imag);
        }
        return;
    }
    for (row, sum) in sums.enumerate() {
        add(sum, a[0].data[row * a[0].row_stride], a[1].data[row * a[1].row_stride]);
    }
}
