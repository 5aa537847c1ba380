//! LU and Cholesky, one panel at a time as their recipes describe.

use std::ops::Range;
use std::sync::Arc;

use isobit_core::job::{Factor, PANEL};
use isobit_core::{Buffer, Result, float_mode};

use crate::canonical;
use crate::memory::{Heap, view_mut};
use crate::tasks::{TASK, in_parallel_chunks, vectorized_floats};

/// Subtracts `factor * terms` from `row`, an `fma` for each element.
#[inline(always)]
pub fn eliminate(row: &mut [f32], factor: f32, terms: &[f32]) {
    for (x, &term) in row.iter_mut().zip(terms) {
        *x = canonical((-factor).mul_add(term, *x));
    }
}

/// Subtracts one whole group of terms from `row`. Row `k` of the panel starts at `k * stride`.
#[inline(always)]
pub fn subtract_group(row: &mut [f32], factors: &[f32], panel: &[f32], stride: usize) {
    /// Takes as many whole runs of `LANES` as there are from `first` on, and gives their end. Runs of
    /// a fixed length keep their sums in registers.
    #[inline(always)]
    fn runs<const LANES: usize>(
        row: &mut [f32],
        mut first: usize,
        factors: &[f32],
        panel: &[f32],
        stride: usize,
    ) -> usize {
        for run in row[first..].as_chunks_mut::<LANES>().0 {
            let mut sums = [0f32; LANES];
            for (k, &factor) in factors.iter().enumerate() {
                for (sum, &term) in sums.iter_mut().zip(&panel[k * stride + first..][..LANES]) {
                    *sum = factor.mul_add(term, *sum);
                }
            }
            run.iter_mut().zip(sums).for_each(|(x, sum)| *x = canonical(*x - sum));
            first += LANES;
        }
        first
    }
    let done = runs::<64>(row, 0, factors, panel, stride);
    let done = runs::<16>(row, done, factors, panel, stride);
    let done = runs::<4>(row, done, factors, panel, stride);
    runs::<1>(row, done, factors, panel, stride);
}

/// Calls `update`, which must be `#[inline(always)]`, on each row of `len` elements, with its number.
pub fn update_rows(matrix: &mut [f32], len: usize, update: impl Fn(usize, &mut [f32]) + Sync) {
    // Updating an element takes about as long as copying this many.
    const COST: usize = PANEL / 8;
    let height = TASK.div_ceil(COST * len);
    in_parallel_chunks(matrix, height * len, height * len * COST, &|band, rows| {
        vectorized_floats(
            #[inline(always)]
            || {
                for (number, row) in rows.chunks_mut(len).enumerate() {
                    update(band * height + number, row);
                }
            },
        );
    });
}

pub fn factor(heap: &Arc<Heap>, job: &Factor, matrix: &mut Buffer) -> Result<Buffer> {
    let n = job.n;
    matrix.must_hold(n * n, 4)?;
    let matrix = &mut view_mut(matrix)?[..n * n];
    heap.fill(n, |order| if job.cholesky { cholesky(matrix, n) } else { lu(matrix, n, order) })
}

fn lu(a: &mut [f32], n: usize, order: &mut [u32]) {
    (0..).zip(order.iter_mut()).for_each(|(row, place)| *place = row);
    for first in (0..n).step_by(PANEL) {
        let end = n.min(first + PANEL);
        vectorized_floats(
            #[inline(always)]
            || lu_panel(a, n, first..end, order),
        );
        let (panel, below) = a[first * n..].split_at_mut((end - first) * n);
        update_rows(
            below,
            n,
            #[inline(always)]
            |_, row| {
                let (factors, rest) = row.split_at_mut(end);
                subtract_group(rest, &factors[first..], &panel[end..], n);
            },
        );
    }
    // The first row of `u` has met no arithmetic, so it may hold any NaN.
    float_mode::with_default(|| a[..n].iter_mut().for_each(|x| *x = canonical(*x)));
}

/// Finishes these columns of `l`, and the same rows of `u`.
#[inline(always)]
fn lu_panel(a: &mut [f32], n: usize, Range { start: first, end }: Range<usize>, order: &mut [u32]) {
    for j in first..end {
        let size = |row: &usize| a[row * n + j].abs().to_bits();
        let pivot = (j..n).rev().max_by_key(size).unwrap_or(j);
        let (above, below) = a.split_at_mut((j + 1) * n);
        let top = &mut above[j * n..];
        if pivot != j {
            top.swap_with_slice(&mut below[(pivot - j - 1) * n..][..n]);
            order.swap(j, pivot);
        }
        for row in below.chunks_exact_mut(n) {
            let factor = canonical(row[j] / top[j]);
            row[j] = factor;
            eliminate(&mut row[j + 1..end], factor, &top[j + 1..end]);
        }
    }
    let panel = &mut a[first * n..end * n];
    for k in 0..end - first {
        let (done, rest) = panel.split_at_mut((k + 1) * n);
        for row in rest.chunks_exact_mut(n) {
            let factor = row[first + k];
            eliminate(&mut row[end..], factor, &done[k * n + end..]);
        }
    }
}

fn cholesky(a: &mut [f32], n: usize) {
    // The panel's columns, as rows: the `u` of the recipe.
    let mut panel = vec![0.0; PANEL * n];
    for first in (0..n).step_by(PANEL) {
        let end = n.min(first + PANEL);
        vectorized_floats(
            #[inline(always)]
            || cholesky_panel(a, n, first..end, &mut panel),
        );
        update_rows(
            &mut a[end * n..],
            n,
            #[inline(always)]
            |i, row| {
                let (factors, rest) = row.split_at_mut(end);
                subtract_group(&mut rest[..=i], &factors[first..], &panel[end..], n);
            },
        );
    }
}

/// Finishes these columns of `l`, and copies them to the rows of `panel`.
#[inline(always)]
fn cholesky_panel(
    a: &mut [f32],
    n: usize,
    Range { start: first, end }: Range<usize>,
    panel: &mut [f32],
) {
    for j in first..end {
        let root = canonical(a[j * n + j].sqrt());
        a[j * n + j] = root;
        let column = &mut panel[(j - first) * n..][..n];
        for (i, row) in a.chunks_exact_mut(n).enumerate().skip(j + 1) {
            row[j] = canonical(row[j] / root);
            column[i] = row[j];
            eliminate(&mut row[j + 1..end.min(i + 1)], column[i], &column[j + 1..]);
        }
    }
}
