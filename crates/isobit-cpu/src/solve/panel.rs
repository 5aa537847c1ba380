//! Finishing the columns of one panel, once all earlier groups of terms have been subtracted.

use std::ops::Range;

use isobit_core::job::PANEL;

use super::eliminate::{Runs, eliminate_column};
use super::field::Field;
use crate::scalar::Real;

/// The columns of a panel from its first diagonal element down, each with its elements side by
/// side.
pub struct Panel<'a, T> {
    elements: &'a mut [T],
    /// The distance between columns.
    stride: usize,
    height: usize,
}

/// An odd number of cache lines keeps the columns out of each other's sets.
fn stride(height: usize) -> usize {
    (height.div_ceil(16) | 1) * 16
}

impl<'a, T: Field> Panel<'a, T> {
    /// The elements that a panel of this height takes.
    pub fn space(height: usize) -> usize {
        PANEL.min(height) * stride(height)
    }

    /// Takes the columns of `rows`, each of `row_len` elements, that cross the diagonal.
    #[inline(always)]
    pub fn load(rows: &[T], row_len: usize, space: &'a mut [T]) -> Self {
        let height = rows.len() / row_len;
        let (elements, stride) = (&mut space[..Self::space(height)], stride(height));
        for (i, row) in rows.chunks_exact(row_len).enumerate() {
            for (column, &x) in elements.chunks_exact_mut(stride).zip(row) {
                column[i] = x;
            }
        }
        Self { elements, stride, height }
    }

    /// Gives the columns back.
    #[inline(always)]
    pub fn store(&self, rows: &mut [T], row_len: usize) {
        for (i, row) in rows.chunks_exact_mut(row_len).enumerate() {
            self.read_row(i, row);
        }
    }

    /// Copies the first elements of row `i`.
    #[inline(always)]
    fn read_row(&self, i: usize, out: &mut [T]) {
        for (out, column) in out.iter_mut().zip(self.elements.chunks_exact(self.stride)) {
            *out = column[i];
        }
    }

    pub fn columns(&self) -> Range<usize> {
        0..PANEL.min(self.height)
    }

    /// Finishes column `j` of LU, and gives the row of its pivot.
    #[inline(always)]
    pub fn lu_column(&mut self, j: usize) -> usize {
        let Self { stride, height, .. } = *self;
        let (l, column) = self.elements.split_at_mut(j * stride);
        let (u, rest) = column[..height].split_at_mut(j);
        for k in 0..j {
            u[k] = u[k].each(|part| part);
            let (top, terms) = (u[k], &l[k * stride..]);
            for (x, &term) in u[k + 1..].iter_mut().zip(&terms[k + 1..]) {
                *x = x.less_term(term, top);
            }
        }
        eliminate_column(rest, Runs { elements: &l[j.min(l.len())..], stride }, u);

        let pivot = j + first_largest(rest);
        for column in self.elements.chunks_exact_mut(stride) {
            column.swap(j, pivot);
        }
        let column = &mut self.elements[j * stride..][j..height];
        let top = column[0];
        for x in &mut column[1..] {
            *x = x.over(top);
        }
        pivot
    }

    /// Finishes column `j` of Cholesky.
    #[inline(always)]
    pub fn cholesky_column(&mut self, j: usize) {
        let Self { stride, height, .. } = *self;
        let mut factors = [T::zeroed(); PANEL];
        let factors = &mut factors[..j];
        self.read_row(j, factors);
        factors.iter_mut().for_each(|x| *x = x.conj());

        let (l, column) = self.elements.split_at_mut(j * stride);
        let column = &mut column[j..height];
        eliminate_column(column, Runs { elements: &l[j.min(l.len())..], stride }, factors);
        let root = column[0].real().root();
        column[0] = T::of_real(root);
        for x in &mut column[1..] {
            *x = x.each(|part| part / root);
        }
    }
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
