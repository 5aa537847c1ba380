//! Triangular solves, one panel at a time as their recipe describes.

use bytemuck::{cast_slice, cast_slice_mut};
use isobit_core::job::{PANEL, Substitute};
use isobit_core::{Buffer, Result, float_mode};
use pulp::{Arch, Simd, WithSimd};

use crate::canonical;
use crate::factor::{eliminate, subtract_group, update_rows};
use crate::memory::{view, view_mut};
use crate::tasks::{in_parallel_chunks, vectorized_floats};

/// From this many right sides on, one row has enough chains to hide the latency of `fma`.
const FEWEST_WIDE_SIDES: usize = 128;
/// With fewer, a tile of this many rows and vectors is updated at a time.
const TILE_ROWS: usize = 4;
const TILE_VECTORS: usize = 2;
/// The rows that are handed to a thread at a time.
const TASK_ROWS: usize = 32 * TILE_ROWS;

pub fn substitute(job: &Substitute<'_>, sides: &mut Buffer) -> Result<()> {
    let Substitute { triangle, n, cols, upper, unit } = *job;
    sides.must_hold(n * cols, 4)?;
    let (data, x) = (view::<f32>(triangle.buffer)?, &mut view_mut::<f32>(sides)?[..n * cols]);
    let place = |i: usize| if upper { n - 1 - i } else { i };
    let t = |i, k| data[triangle.from(place(i), place(k)).offset];
    let step = if upper { triangle.col_stride.wrapping_neg() } else { triangle.col_stride };
    let factors = |i: usize, first: usize| -> [f32; PANEL] {
        let start = triangle.from(place(i), place(first)).offset;
        match step {
            1 => *data[start..].first_chunk().expect("the row has a whole panel"),
            _ => std::array::from_fn(|k| data[start.wrapping_add(k.wrapping_mul(step))]),
        }
    };
    // Reversing all elements reverses the rows, and columns are independent of their order.
    if upper {
        x.reverse();
    }
    for first in (0..n).step_by(PANEL) {
        let end = n.min(first + PANEL);
        let (panel, below) = x[first * cols..].split_at_mut((end - first) * cols);
        vectorized_floats(
            #[inline(always)]
            || {
                for k in first..end {
                    let (solved, rest) = panel[(k - first) * cols..].split_at_mut(cols);
                    solved
                        .iter_mut()
                        .for_each(|x| *x = canonical(if unit { *x } else { *x / t(k, k) }));
                    for (i, row) in (k + 1..).zip(rest.chunks_exact_mut(cols)) {
                        eliminate(row, t(i, k), solved);
                    }
                }
            },
        );
        if cols >= FEWEST_WIDE_SIDES {
            update_rows(
                below,
                cols,
                #[inline(always)]
                |i, row| subtract_group(row, &factors(end + i, first), panel, cols),
            );
        } else if !below.is_empty() {
            subtract_from_narrow(below, cols, panel, &|i| factors(end + i, first));
        }
    }
    if upper {
        x.reverse();
    }
    Ok(())
}

/// Subtracts one whole group of terms from each row of `cols` elements. `factors` gives those of a row.
fn subtract_from_narrow(
    rows: &mut [f32],
    cols: usize,
    panel: &[f32],
    factors: &(dyn Fn(usize) -> [f32; PANEL] + Sync),
) {
    in_parallel_chunks(rows, TASK_ROWS * cols, TASK_ROWS * cols * PANEL / 8, &|task, rows| {
        let update = NarrowUpdate { rows, cols, panel, first_row: task * TASK_ROWS, factors };
        float_mode::with_default(|| Arch::new().dispatch(update));
    });
}

/// The arguments of [`subtract_from_narrow`], for the rows from `first_row` on.
struct NarrowUpdate<'a> {
    rows: &'a mut [f32],
    cols: usize,
    panel: &'a [f32],
    first_row: usize,
    factors: &'a dyn Fn(usize) -> [f32; PANEL],
}

impl WithSimd for NarrowUpdate<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self { rows, cols, panel, first_row, factors } = self;
        let (zero, width) = (simd.splat_f32s(0.0), TILE_VECTORS * S::F32_LANES);
        let mut strips = vec![[[zero; TILE_VECTORS]; PANEL]; cols.div_ceil(width)];
        for (k, row) in panel.chunks(cols).enumerate() {
            for (strip, run) in strips.iter_mut().zip(row.chunks(width)) {
                cast_slice_mut(&mut strip[k])[..run.len()].copy_from_slice(run);
            }
        }
        // The spare rows of the last tile keep earlier factors, and their sums are dropped.
        let mut tile_factors = [[0.0; PANEL]; TILE_ROWS];
        for (top, rows) in (first_row..).step_by(TILE_ROWS).zip(rows.chunks_mut(TILE_ROWS * cols)) {
            for (row, own) in (top..).zip(&mut tile_factors[..rows.len() / cols]) {
                *own = factors(row);
            }
            for (left, strip) in (0..).step_by(width).zip(&strips) {
                let mut sums = [[zero; TILE_VECTORS]; TILE_ROWS];
                for (k, terms) in strip.iter().enumerate() {
                    for (sums, factors) in sums.iter_mut().zip(&tile_factors) {
                        for (sum, &term) in sums.iter_mut().zip(terms) {
                            *sum = simd.mul_add_f32s(simd.splat_f32s(factors[k]), term, *sum);
                        }
                    }
                }
                for (row, sums) in rows.chunks_mut(cols).zip(sums) {
                    let terms = row[left..].iter_mut().zip(cast_slice::<_, f32>(&sums));
                    terms.for_each(|(x, sum)| *x = canonical(*x - sum));
                }
            }
        }
    }
}
