//! Triangular solves, one panel at a time as their recipe describes.

use isobit_core::job::{PANEL, Substitute};
use isobit_core::{Buffer, Result};

use crate::canonical;
use crate::factor::{eliminate, subtract_group, update_rows};
use crate::memory::{view, view_mut};
use crate::tasks::{in_parallel_chunks, vectorized_floats};

/// From this many right sides on, one row has enough chains to hide the latency of `fma`.
const FEWEST_WIDE_SIDES: usize = 128;
/// With fewer, a tile of this many rows and columns is updated at a time.
const TILE_ROWS: usize = 4;
const TILE_COLS: usize = 16;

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
    const TASK_ROWS: usize = 32 * TILE_ROWS;
    let mut strips = vec![[[0.0; TILE_COLS]; PANEL]; cols.div_ceil(TILE_COLS)];
    for (k, row) in panel.chunks(cols).enumerate() {
        for (strip, run) in strips.iter_mut().zip(row.chunks(TILE_COLS)) {
            strip[k][..run.len()].copy_from_slice(run);
        }
    }
    in_parallel_chunks(rows, TASK_ROWS * cols, TASK_ROWS * cols * PANEL / 8, &|task, rows| {
        for (top, rows) in
            (task * TASK_ROWS..).step_by(TILE_ROWS).zip(rows.chunks_mut(TILE_ROWS * cols))
        {
            // A tile that passes the end repeats the last row, and drops those sums.
            let last = rows.len() / cols - 1;
            let factors: [_; TILE_ROWS] = std::array::from_fn(|row| factors(top + row.min(last)));
            vectorized_floats(
                #[inline(always)]
                || {
                    for (left, strip) in (0..).step_by(TILE_COLS).zip(&strips) {
                        for (row, sums) in rows.chunks_mut(cols).zip(tile_sums(&factors, strip)) {
                            row[left..]
                                .iter_mut()
                                .zip(sums)
                                .for_each(|(x, sum)| *x = canonical(*x - sum));
                        }
                    }
                },
            );
        }
    });
}

#[inline(always)]
fn tile_sums(
    factors: &[[f32; PANEL]; TILE_ROWS],
    strip: &[[f32; TILE_COLS]; PANEL],
) -> [[f32; TILE_COLS]; TILE_ROWS] {
    let mut sums = [[0.0; TILE_COLS]; TILE_ROWS];
    for (k, terms) in strip.iter().enumerate() {
        for (sums, factors) in sums.iter_mut().zip(factors) {
            sums.iter_mut()
                .zip(terms)
                .for_each(|(sum, &term)| *sum = factors[k].mul_add(term, *sum));
        }
    }
    // If the compiler sees the sums taken one by one, it makes scalars of them, also in the loop above.
    std::hint::black_box(sums)
}
