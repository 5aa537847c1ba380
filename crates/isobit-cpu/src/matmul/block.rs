//! One block of a product's inner dimension, and the steps that all kernels share.

use std::any::TypeId;
use std::ops::Range;

use bytemuck::{cast_slice, cast_slice_mut};
use isobit_core::job::Matrix;
use pulp::Simd;

use crate::scalar::Scalar;
use crate::scratch::Scratch;

/// One matrix of a batch. Its columns run along the inner dimension.
#[derive(Clone, Copy)]
pub struct Side<'a, T> {
    /// The memory from its first element on.
    pub data: &'a [T],
    pub row_stride: usize,
    pub col_stride: usize,
}

/// The real and imaginary parts of a matrix.
pub type Parts<'a, T = f64> = [Side<'a, T>; 2];

impl<'a, T: Scalar> Side<'a, T> {
    /// The matrix with this index in a batch whose memory is `data`.
    pub fn new(data: &'a [T], batch: Matrix<'_>, index: usize) -> Self {
        let Matrix { offset, batch_stride, row_stride, col_stride, .. } = batch;
        Self { data: &data[offset + index * batch_stride..], row_stride, col_stride }
    }

    /// The matrix whose first element is this one's `[row, col]`.
    #[inline(always)]
    pub fn starting_at(self, row: usize, col: usize) -> Self {
        Self { data: &self.data[row * self.row_stride + col * self.col_stride..], ..self }
    }

    /// The memory of a row of `depth` elements. All rows have one length, so they share a bounds check.
    #[inline(always)]
    pub fn row(self, row: usize, depth: usize) -> &'a [T] {
        &self.starting_at(row, 0).data[..(depth - 1) * self.col_stride + 1]
    }

    /// Lays `rows` rows from `row` on out in panels of `HEIGHT`, each column by column.
    pub fn pack<const HEIGHT: usize>(self, row: usize, rows: usize, depth: usize, out: &mut [T]) {
        let Self { data, row_stride, col_stride } = self.starting_at(row, 0);
        let out = out.as_chunks_mut::<HEIGHT>().0;
        if (rows, row_stride, col_stride) == (HEIGHT, 1, HEIGHT)
            || (rows, HEIGHT, col_stride) == (1, 1, 1)
        {
            return out[..depth].copy_from_slice(data[..depth * HEIGHT].as_chunks().0);
        }
        let whole = if row_stride == 1 { rows / HEIGHT } else { 0 };
        for col in 0..depth {
            let column = data[col * col_stride..][..whole * HEIGHT].as_chunks().0;
            column.iter().enumerate().for_each(|(panel, run)| out[panel * depth + col] = *run);
        }
        // The spare lanes of the last panel are multiplied too, and leftover subnormals there would be slow.
        if !rows.is_multiple_of(HEIGHT) {
            out[rows / HEIGHT * depth..][..depth].fill([T::ZERO; HEIGHT]);
        }
        for row in whole * HEIGHT..rows {
            let (line, panel) =
                (&data[row * row_stride..], &mut out[row / HEIGHT * depth..][..depth]);
            panel
                .iter_mut()
                .enumerate()
                .for_each(|(col, out)| out[row % HEIGHT] = line[col * col_stride]);
        }
    }
}

/// `a`, of `m x depth`, times the transpose of `b`, of `n x depth`.
#[derive(Clone, Copy)]
pub struct Block<'a, T> {
    pub a: Side<'a, T>,
    pub b: Side<'a, T>,
    pub m: usize,
    pub n: usize,
    pub depth: usize,
    /// Whether the totals start here, at +0.
    pub is_first: bool,
}

impl<'a, T: Scalar> Block<'a, T> {
    /// The same block, if its elements are `U`s.
    pub fn of_type<U: Scalar>(self) -> Option<Block<'a, U>> {
        let Self { a, b, m, n, depth, is_first } = self;
        let side = |Side { data, row_stride, col_stride }: Side<'a, T>| Side {
            data: cast_slice(data),
            row_stride,
            col_stride,
        };
        (TypeId::of::<T>() == TypeId::of::<U>()).then(|| Block {
            a: side(a),
            b: side(b),
            m,
            n,
            depth,
            is_first,
        })
    }
}

/// Adds one block's sums to their totals.
#[inline(always)]
pub fn add_sums<T: Scalar>(totals: &mut [T], sums: &[T], is_first: bool) {
    for (total, &sum) in totals.iter_mut().zip(sums) {
        *total = if is_first { T::ZERO } else { *total }.plus(sum);
    }
}

/// The same for a vector of sums, of which those past the end of `totals` are dropped.
#[inline(always)]
pub fn add_vector<T: Scalar, S: Simd>(
    simd: S,
    totals: &mut [T],
    sums: T::Vector<S>,
    is_first: bool,
) {
    let mut vector = [if is_first { T::ZERO.splat(simd) } else { T::load(simd, totals) }];
    add_sums::<T>(cast_slice_mut(&mut vector), cast_slice(&[sums]), false);
    T::store(simd, totals, vector[0]);
}

/// Cuts `cols` of a matrix with rows of `n` into strips of `width`, each a list of its rows.
pub fn column_strips<T>(
    matrix: &mut [T],
    n: usize,
    cols: Range<usize>,
    width: usize,
) -> Vec<Vec<&mut [T]>> {
    let rows = matrix.len() / n;
    let mut strips = Vec::new();
    strips.resize_with(cols.len().div_ceil(width), || Vec::with_capacity(rows));
    for row in matrix.chunks_mut(n) {
        let pieces = row[cols.clone()].chunks_mut(width);
        strips.iter_mut().zip(pieces).for_each(|(strip, piece)| strip.push(piece));
    }
    strips
}

/// Lends `len` elements, aligned to a cache line, with any contents.
pub fn with_scratch<T: Scalar>(len: usize, body: impl FnOnce(&mut [T])) {
    body(cast_slice_mut(Scratch::new(len * size_of::<T>() / 4).words_mut()));
}
