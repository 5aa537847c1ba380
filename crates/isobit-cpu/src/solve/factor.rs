//! LU and Cholesky.

use std::hint::select_unpredictable;
use std::ops::Range;
use std::sync::Arc;

use isobit_core::job::{Factor, PANEL};
use isobit_core::{Buffer, Result, float_mode};

use super::eliminate::{Runs, eliminate_column, eliminate_row};
use super::field::Field;
use super::group::Group;
use crate::memory::{Heap, view_mut};
use crate::scalar::Real;
use crate::tasks::{TASK, among_threads, in_parallel_chunks, vectorized_floats};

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
            let mut panel = Panel::new(n);
            for (matrix, order) in matrices.chunks_mut(n * n).zip(orders.chunks_mut(n)) {
                among_threads(cost / 16, &mut || match job.cholesky {
                    true => cholesky(matrix, n, &mut panel),
                    false => lu(matrix, n, &mut panel, order),
                });
            }
        });
    })
}

/// The columns that are being finished, each with its elements side by side.
struct Panel<T> {
    elements: Vec<T>,
    /// The distance between columns. An element's place in its column is its row in the matrix.
    stride: usize,
}

impl<T: Field> Panel<T> {
    fn new(n: usize) -> Self {
        // An odd number of cache lines keeps the columns out of each other's sets.
        let stride = (n.div_ceil(16) | 1) * 16;
        Self { elements: vec![T::zeroed(); PANEL.min(n) * stride], stride }
    }

    /// Takes these columns of a matrix of order `n`, from the first one's diagonal down.
    #[inline(always)]
    fn load(&mut self, a: &[T], n: usize, columns: Range<usize>) {
        for i in columns.start..n {
            for (column, &x) in a[i * n..][columns.clone()].iter().enumerate() {
                self.elements[column * self.stride + i] = x;
            }
        }
    }

    /// Copies the first elements of row `i`.
    #[inline(always)]
    fn read_row(&self, i: usize, out: &mut [T]) {
        for (column, out) in out.iter_mut().enumerate() {
            *out = self.elements[column * self.stride + i];
        }
    }

    /// Gives the matrix back these columns in the same rows.
    #[inline(always)]
    fn store_square(&self, a: &mut [T], n: usize, columns: Range<usize>) {
        for i in columns.clone() {
            self.read_row(i, &mut a[i * n..][columns.clone()]);
        }
    }

    /// Writes its elements of row `i`, after `change`, to the start of `row`. It also gives them.
    #[inline(always)]
    fn store_row(&self, i: usize, row: &mut [T], change: impl Fn(T) -> T) -> [T; PANEL] {
        let own = row.first_chunk_mut().expect("only the last panel is short");
        self.read_row(i, own);
        *own = own.map(change);
        *own
    }
}

fn lu<T: Field>(a: &mut [T], n: usize, panel: &mut Panel<T>, order: &mut [u32]) {
    (0..).zip(order.iter_mut()).for_each(|(row, place)| *place = row);
    for first in (0..n).step_by(PANEL) {
        let end = n.min(first + PANEL);
        if end == n {
            lu_corner(a, n, first, order);
            break;
        }
        vectorized_floats(
            #[inline(always)]
            || {
                panel.load(a, n, first..end);
                for j in first..end {
                    let pivot = lu_column(panel, n, first, j);
                    exchange(a, n, [j, pivot], order);
                }
                panel.store_square(a, n, first..end);
                finish_rows(&mut a[first * n..end * n], n, first..end);
            },
        );
        let (rows, below) = a[first * n..].split_at_mut((end - first) * n);
        let factors = &|i: usize, row: &mut [T]| panel.store_row(end + i, &mut row[first..], |x| x);
        let update = Group { row_len: n, first_col: end, is_lower: false, factors };
        update.subtract(Runs { elements: &rows[end..], stride: n }, below);
    }
    // The first row of `u` has met no arithmetic, so it may hold any NaN.
    float_mode::with_default(|| a[..n].iter_mut().for_each(|x| *x = x.each(|part| part)));
}

/// Exchanges row `j` and that of its pivot, which is not above it.
#[inline(always)]
fn exchange<T>(a: &mut [T], n: usize, [j, pivot]: [usize; 2], order: &mut [u32]) {
    if pivot != j {
        let (above, below) = a.split_at_mut(pivot * n);
        above[j * n..][..n].swap_with_slice(&mut below[..n]);
        order.swap(j, pivot);
    }
}

/// Factors the last panel, which is square.
fn lu_corner<T: Field>(a: &mut [T], n: usize, first: usize, order: &mut [u32]) {
    vectorized_floats(
        #[inline(always)]
        || match n - first {
            ..=8 => lu_square::<T, 8>(a, n, first, order),
            9..=16 => lu_square::<T, 16>(a, n, first, order),
            _ => lu_square::<T, PANEL>(a, n, first, order),
        },
    );
}

/// The same in rows of `N` elements. A fixed length needs no loop.
#[inline(always)]
fn lu_square<T: Field, const N: usize>(a: &mut [T], n: usize, first: usize, order: &mut [u32]) {
    let (mut rows, side) = ([[T::zeroed(); N]; N], n - first);
    let rows = &mut rows[..side];
    for (i, row) in (first..).zip(&mut *rows) {
        row[..side].copy_from_slice(&a[i * n + first..][..side]);
    }
    for j in 0..side {
        let size = |i: &usize| rows[*i][j].pivot_size();
        let pivot = (j..side).rev().max_by_key(size).unwrap_or(j);
        rows.swap(j, pivot);
        let top = rows[j];
        match first {
            0 => order.swap(j, pivot),
            _ => exchange(a, n, [first + j, first + pivot], order),
        }
        for row in &mut rows[j + 1..] {
            let factor = row[j].over(top[j]);
            for (lane, x) in (0..N as u32).zip(row) {
                let reduced = x.less_term(factor, top[lane as usize]).each(|part| part);
                let finished = select_unpredictable(lane == j as u32, factor, *x);
                *x = select_unpredictable(lane > j as u32, reduced, finished);
            }
        }
    }
    for (i, row) in (first..).zip(rows) {
        a[i * n + first..][..side].copy_from_slice(&row[..side]);
    }
}

/// Finishes column `j` in the panel that starts at `first`, and gives the row of its pivot.
#[inline(always)]
fn lu_column<T: Field>(panel: &mut Panel<T>, n: usize, first: usize, j: usize) -> usize {
    let stride = panel.stride;
    let (l, column) = panel.elements.split_at_mut((j - first) * stride);
    let (u, rest) = column[first..n].split_at_mut(j - first);
    for k in 0..u.len() {
        u[k] = u[k].each(|part| part);
        let (top, terms) = (u[k], &l[k * stride + first..]);
        for (x, &term) in u[k + 1..].iter_mut().zip(&terms[k + 1..]) {
            *x = x.less_term(term, top);
        }
    }
    eliminate_column(rest, Runs { elements: &l[j.min(l.len())..], stride }, u);

    let pivot = j + first_largest(rest);
    for column in panel.elements.chunks_exact_mut(stride) {
        column.swap(j, pivot);
    }
    let column = &mut panel.elements[(j - first) * stride..][j..n];
    let top = column[0];
    for x in &mut column[1..] {
        *x = x.over(top);
    }
    pivot
}

/// The place of the first among the best pivots.
#[inline(always)]
fn first_largest<T: Field>(column: &[T]) -> usize {
    const BLOCK: usize = 32;
    let (mut best, mut start) = (0, 0);
    for (number, block) in column.chunks(BLOCK).enumerate() {
        let mut largest = 0;
        for x in block {
            largest = largest.max(x.pivot_size());
        }
        if largest > best {
            (best, start) = (largest, number * BLOCK);
        }
    }
    start + column[start..].iter().position(|x| x.pivot_size() == best).unwrap_or(0)
}

/// Finishes the panel's rows of `u`, right of its columns.
#[inline(always)]
fn finish_rows<T: Field>(rows: &mut [T], n: usize, columns: Range<usize>) {
    for k in 1..PANEL {
        let (done, row) = rows.split_at_mut(k * n);
        let (l, u) = row[..n].split_at_mut(columns.end);
        let above = Runs { elements: &done[columns.end..], stride: n };
        eliminate_row(u, &l[columns.start..][..k], above);
    }
}

fn cholesky<T: Field>(a: &mut [T], n: usize, panel: &mut Panel<T>) {
    for first in (0..n).step_by(PANEL) {
        let end = n.min(first + PANEL);
        vectorized_floats(
            #[inline(always)]
            || {
                panel.load(a, n, first..end);
                for j in first..end {
                    cholesky_column(panel, n, first, j);
                }
                panel.store_square(a, n, first..end);
                // The conjugates of the columns are the `u` of the recipe.
                for column in panel.elements.chunks_exact_mut(panel.stride) {
                    column[end..n].iter_mut().for_each(|x| *x = x.conj());
                }
            },
        );
        let factors =
            &|i: usize, row: &mut [T]| panel.store_row(end + i, &mut row[first..], T::conj);
        let update = Group { row_len: n, first_col: end, is_lower: true, factors };
        let u = Runs { elements: &panel.elements[end..], stride: panel.stride };
        update.subtract(u, &mut a[end * n..]);
    }
}

/// Finishes column `j` in the panel that starts at `first`.
#[inline(always)]
fn cholesky_column<T: Field>(panel: &mut Panel<T>, n: usize, first: usize, j: usize) {
    let (stride, mut factors) = (panel.stride, [T::zeroed(); PANEL]);
    let factors = &mut factors[..j - first];
    panel.read_row(j, factors);
    factors.iter_mut().for_each(|x| *x = x.conj());

    let (l, column) = panel.elements.split_at_mut((j - first) * stride);
    let column = &mut column[j..n];
    eliminate_column(column, Runs { elements: &l[j.min(l.len())..], stride }, factors);
    let root = column[0].real().root();
    column[0] = T::of_real(root);
    for x in &mut column[1..] {
        *x = x.each(|part| part / root);
    }
}
