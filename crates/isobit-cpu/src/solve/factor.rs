//! LU and Cholesky.

use std::ops::Range;
use std::sync::Arc;

use isobit_core::job::{Factor, PANEL};
use isobit_core::{Buffer, Result, float_mode};

use super::field::{Field, eliminate};
use super::group::Group;
use crate::memory::{Heap, view_mut};
use crate::scalar::Real;
use crate::tasks::{TASK, in_parallel_chunks, vectorized_floats};

/// Factors each matrix of a batch, and gives the order of its rows.
pub fn each<T: Field>(
    heap: &Arc<Heap>,
    job: &Factor,
    batch: usize,
    matrices: &mut Buffer,
) -> Result<Buffer> {
    let n = job.n;
    matrices.must_hold(batch * n * n, size_of::<T>())?;
    let matrices = &mut view_mut::<T>(matrices)?[..batch * n * n];
    let (cost, share) = ((n * n).saturating_mul(n), TASK.div_ceil(n * n));
    heap.fill(batch * n, |orders: &mut [u32]| {
        let mut tasks =
            Vec::from_iter(matrices.chunks_mut(share * n * n).zip(orders.chunks_mut(share * n)));
        in_parallel_chunks(&mut tasks, 1, share * cost, &|_, task| {
            let (matrices, orders) = &mut task[0];
            for (matrix, order) in matrices.chunks_mut(n * n).zip(orders.chunks_mut(n)) {
                if job.cholesky { cholesky(matrix, n) } else { lu(matrix, n, order) }
            }
        });
    })
}

/// The elements of `row` in the panel that starts at `first`.
fn panel_of<T: Field>(row: &[T], first: usize) -> [T; PANEL] {
    *row[first..].first_chunk().expect("only the last panel is short")
}

fn lu<T: Field>(a: &mut [T], n: usize, order: &mut [u32]) {
    (0..).zip(order.iter_mut()).for_each(|(row, place)| *place = row);
    for first in (0..n).step_by(PANEL) {
        let end = n.min(first + PANEL);
        vectorized_floats(
            #[inline(always)]
            || lu_panel(a, n, first..end, order),
        );
        let (panel, below) = a[first * n..].split_at_mut((end - first) * n);
        let factors = &|_, row: &[T]| panel_of(row, first);
        Group { row_len: n, first_col: end, is_lower: false, factors }.subtract(panel, below);
    }
    // The first row of `u` has met no arithmetic, so it may hold any NaN.
    float_mode::with_default(|| a[..n].iter_mut().for_each(|x| *x = x.each(|part| part)));
}

/// Finishes these columns of `l`, and the same rows of `u`.
#[inline(always)]
fn lu_panel<T: Field>(
    a: &mut [T],
    n: usize,
    Range { start: first, end }: Range<usize>,
    order: &mut [u32],
) {
    for j in first..end {
        let size = |row: &usize| a[row * n + j].pivot_size();
        let pivot = (j..n).rev().max_by_key(size).unwrap_or(j);
        let (above, below) = a.split_at_mut((j + 1) * n);
        let top = &mut above[j * n..];
        if pivot != j {
            top.swap_with_slice(&mut below[(pivot - j - 1) * n..][..n]);
            order.swap(j, pivot);
        }
        for row in below.chunks_exact_mut(n) {
            let factor = row[j].over(top[j]);
            row[j] = factor;
            eliminate(&mut row[j + 1..end], factor, &top[j + 1..end]);
        }
    }
    if end == n {
        return;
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

fn cholesky<T: Field>(a: &mut [T], n: usize) {
    // The conjugates of the panel's columns, as rows: the `u` of the recipe.
    let mut panel = vec![T::zeroed(); PANEL.min(n) * n];
    for first in (0..n).step_by(PANEL) {
        let end = n.min(first + PANEL);
        vectorized_floats(
            #[inline(always)]
            || cholesky_panel(a, n, first..end, &mut panel),
        );
        let factors = &|_, row: &[T]| panel_of(row, first);
        Group { row_len: n, first_col: end, is_lower: true, factors }
            .subtract(&panel, &mut a[end * n..]);
    }
}

/// Finishes these columns of `l`, and copies their conjugates to the rows of `panel`.
#[inline(always)]
fn cholesky_panel<T: Field>(
    a: &mut [T],
    n: usize,
    Range { start: first, end }: Range<usize>,
    panel: &mut [T],
) {
    for j in first..end {
        let root = a[j * n + j].real().root();
        a[j * n + j] = T::of_real(root);
        let column = &mut panel[(j - first) * n..][..n];
        for (i, row) in a.chunks_exact_mut(n).enumerate().skip(j + 1) {
            let factor = row[j].each(|part| part / root);
            (row[j], column[i]) = (factor, factor.conj());
            eliminate(&mut row[j + 1..end.min(i + 1)], factor, &column[j + 1..]);
        }
    }
}
