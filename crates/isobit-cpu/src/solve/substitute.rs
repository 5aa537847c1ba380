//! Triangular solves.

use std::array::from_fn;

use isobit_core::job::{PANEL, Substitute};
use isobit_core::{Buffer, Result};

use super::eliminate::{Runs, eliminate_row};
use super::field::Field;
use super::group::subtract_below;
use crate::memory::{view, view_mut};
use crate::tasks::{among_threads, in_parallel_chunks, vectorized_floats};

/// Solves for each triangle of a batch.
pub fn each<T: Field>(job: &Substitute<'_>, batch: usize, sides: &mut Buffer) -> Result<()> {
    let (len, data) = (job.n * job.cols, view::<T>(job.triangle.buffer)?);
    sides.must_hold(batch * len, size_of::<T>())?;
    let sides = &mut view_mut::<T>(sides)?[..batch * len];
    in_parallel_chunks(sides, len, len * job.n, &|matrix, x| {
        let triangle = &data[matrix * job.triangle.batch_stride..];
        among_threads(len * job.n / 16, &mut || substitute(job, triangle, x));
    });
    Ok(())
}

/// Subtracts from some elements of one right-hand side the terms of all that are `solved`. `row`
/// gives the factors of each, which are read in the order of memory or against it.
#[inline(always)]
fn subtract_solved<'a, T: Field, const IS_REVERSED: bool>(
    own: &mut [T],
    solved: &[T],
    row: &dyn Fn(usize) -> &'a [T],
) {
    /// The chains that run side by side.
    const CHAINS: usize = 8;
    let (groups, last) = (solved.as_chunks::<PANEL>().0, own.len() - 1);
    let turned = |at: usize, len: usize| if IS_REVERSED { len - 1 - at } else { at };
    for (top, own) in (0..).step_by(CHAINS).zip(own.chunks_mut(CHAINS)) {
        let rows: [_; CHAINS] = from_fn(|i| row(last.min(top + i)).as_chunks::<PANEL>().0);
        for (number, group) in groups.iter().enumerate() {
            let factors: [_; CHAINS] = from_fn(|i| &rows[i][turned(number, groups.len())]);
            let mut sums = [T::zeroed(); CHAINS];
            for (k, &term) in group.iter().enumerate() {
                for (sum, factors) in sums.iter_mut().zip(&factors) {
                    *sum = sum.with_term(factors[turned(k, PANEL)], term);
                }
            }
            for (x, sum) in own.iter_mut().zip(sums) {
                *x = x.added(sum.each(|part| -part)).each(|part| part);
            }
        }
    }
}

fn substitute<T: Field>(job: &Substitute<'_>, data: &[T], x: &mut [T]) {
    let Substitute { triangle, n, cols, upper, unit } = *job;
    let place = |i: usize| if upper { n - 1 - i } else { i };
    let t = |i, k| data[triangle.from(place(i), place(k)).offset];
    let step = if upper { triangle.col_stride.wrapping_neg() } else { triangle.col_stride };
    let factors = |i: usize, first: usize| -> [T; PANEL] {
        let start = triangle.from(place(i), place(first)).offset;
        match step {
            1 => *data[start..].first_chunk().expect("the row has a whole panel"),
            _ => from_fn(|k| data[start.wrapping_add(k.wrapping_mul(step))]),
        }
    };
    // Reversing all elements reverses the rows, and columns are independent of their order.
    if upper {
        x.reverse();
    }
    let is_along_rows = cols == 1 && triangle.col_stride == 1;
    for first in (0..n).step_by(PANEL) {
        let end = n.min(first + PANEL);
        if is_along_rows && first > 0 {
            let (solved, own) = x[..end].split_at_mut(first);
            let start = if upper { n - first } else { 0 };
            let row = |i: usize| &data[triangle.from(place(first + i), start).offset..][..first];
            vectorized_floats(
                #[inline(always)]
                || match upper {
                    true => subtract_solved::<T, true>(own, solved, &row),
                    false => subtract_solved::<T, false>(own, solved, &row),
                },
            );
        }
        let (panel, below) = x[first * cols..].split_at_mut((end - first) * cols);
        vectorized_floats(
            #[inline(always)]
            || {
                let mut own_factors = [T::zeroed(); PANEL];
                for i in first..end {
                    let own_factors = &mut own_factors[..i - first];
                    for (k, factor) in (first..).zip(&mut *own_factors) {
                        *factor = t(i, k);
                    }
                    let (solved, row) = panel.split_at_mut((i - first) * cols);
                    let (row, pivot) = (&mut row[..cols], t(i, i));
                    eliminate_row(row, own_factors, Runs { elements: solved, stride: cols });
                    for x in row {
                        *x = if unit { x.each(|part| part) } else { x.over(pivot) };
                    }
                }
            },
        );
        if end < n && !is_along_rows {
            subtract_below(&|i| factors(end + i, first), panel, below);
        }
    }
    if upper {
        x.reverse();
    }
}
