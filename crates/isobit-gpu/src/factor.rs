//! The order of the steps that factor a matrix or solve a triangular system.
//!
//! Both split their columns in two: they finish the first part, subtract all of its terms from the second
//! in one deep update, and go on with the second. Each panel's terms are a chain of their own, so no
//! split can change a result.

use std::ops::Range;

use isobit_core::Result;
use isobit_core::job::{Factor, Matrix, PANEL, Substitute};

/// The most terms in one update. Deeper ones are no faster, and fill the device less evenly.
const DEEPEST: usize = 512;

/// A batch of strided matrices in a buffer. Strides may be negative.
#[derive(Clone, Copy, Debug, Default)]
pub struct View {
    /// The position of the first element.
    pub offset: isize,
    /// The step from one matrix to the next.
    pub batch: isize,
    /// The step from one row to the next.
    pub row: isize,
    /// The step from one column to the next.
    pub col: isize,
}

impl View {
    /// A whole buffer, as packed matrices.
    pub fn row_major(rows: usize, cols: usize) -> Self {
        Self { offset: 0, batch: (rows * cols) as isize, row: cols as isize, col: 1 }
    }

    /// The elements of `matrix` in its buffer.
    pub fn of(matrix: Matrix<'_>) -> Self {
        let [offset, batch, row, col] =
            [matrix.offset, matrix.batch_stride, matrix.row_stride, matrix.col_stride]
                .map(|n| n as isize);
        Self { offset, batch, row, col }
    }

    /// The matrix whose first element is this one's `[row, col]`.
    pub fn from(self, row: usize, col: usize) -> Self {
        Self { offset: self.offset + row as isize * self.row + col as isize * self.col, ..self }
    }

    /// The same memory with rows and columns exchanged.
    pub fn transposed(self) -> Self {
        Self { row: self.col, col: self.row, ..self }
    }

    fn upside_down(self, rows: usize) -> Self {
        Self { row: -self.row, ..self.from(rows - 1, 0) }
    }
}

/// Solves the lower triangle `t`, a view of the factors, into `x`, a view of the target.
#[derive(Clone, Copy, Debug)]
pub struct Triangle {
    /// `rows x rows`.
    pub t: View,
    /// `rows x cols`.
    pub x: View,
    /// The order of the triangle.
    pub rows: usize,
    /// The number of right-hand sides.
    pub cols: usize,
    /// Whether the diagonal is taken as 1.
    pub unit: bool,
}

impl Triangle {
    /// A whole job. An upper triangle becomes a lower one, by reversing all rows and columns.
    pub fn of(job: &Substitute<'_>) -> Self {
        let Substitute { triangle, n, cols, upper, unit } = *job;
        let (mut t, mut x) = (View::of(triangle), View::row_major(n, cols));
        if upper {
            (t, x) = (t.upside_down(n).transposed().upside_down(n).transposed(), x.upside_down(n));
        }
        Self { t, x, rows: n, cols, unit }
    }
}

/// Subtracts `a` times `b` from `c`, a panel at a time. `a` is a view of the factors, and the others of
/// the target.
#[derive(Clone, Copy, Debug)]
pub struct Update {
    /// `rows x depth`.
    pub a: View,
    /// `depth x cols`.
    pub b: View,
    /// `rows x cols`. Its rows are contiguous, and in ascending order.
    pub c: View,
    /// The rows of `c`.
    pub rows: usize,
    /// The columns of `c`.
    pub cols: usize,
    /// The number of terms, a multiple of [`PANEL`].
    pub depth: usize,
    /// Whether it is Cholesky's, in which the conjugate of `b` is meant.
    /// The elements above the diagonal may then be left out.
    pub lower: bool,
}

/// A backend's kernels, bound to the buffers of one job. In a factorisation the factors are the target.
pub trait Steps {
    /// An update has one term for this many elements of its target. Depth saves passes over a large target, but
    /// a small one is in the cache, and has too few tiles to fill the device.
    fn elements_per_term(&self) -> usize;

    /// The largest order of a triangle with `cols` right-hand sides. It is a power of two, and at least [`PANEL`].
    fn largest_triangle(&self, cols: usize) -> usize;

    /// The same for the columns that `cholesky` takes of a corner with `rows` rows.
    fn widest_cholesky(&self, rows: usize) -> usize {
        self.largest_triangle(rows)
    }

    /// Factors the panel of an LU whose corner is `[first, first]`, and exchanges rows across the whole
    /// matrix.
    fn pivot(&mut self, first: usize) -> Result<()>;

    /// Finds the first `cols` columns of the Cholesky factor of `corner`, whose order is `rows`.
    fn cholesky(&mut self, corner: View, rows: usize, cols: usize) -> Result<()>;

    /// Solves a triangle.
    fn triangle(&mut self, step: Triangle) -> Result<()>;

    /// Subtracts a product.
    fn update(&mut self, step: Update) -> Result<()>;
}

/// The length of the first part of `len` lines of `width` elements, of which one step takes at most `leaf`.
fn first_part(steps: &impl Steps, len: usize, width: usize, leaf: usize) -> usize {
    let worthwhile = (len * width / steps.elements_per_term()).clamp(PANEL, DEEPEST);
    (len.next_power_of_two() / 2).min(1 << worthwhile.ilog2()).max(leaf)
}

/// Runs the steps of a factorisation, in order.
pub fn factor(job: &Factor, steps: &mut impl Steps) -> Result<()> {
    factor_columns(job, 0..job.n, steps)
}

/// Factors `columns` from the diagonal down. They have lost the terms of all earlier columns.
fn factor_columns(job: &Factor, columns: Range<usize>, steps: &mut impl Steps) -> Result<()> {
    let (n, matrix) = (job.n, View::row_major(job.n, job.n));
    let Range { start: mut first, end } = columns;
    loop {
        let corner = matrix.from(first, first);
        let leaf = if job.cholesky { steps.widest_cholesky(n - first) } else { PANEL };
        if end - first <= leaf && job.cholesky {
            return steps.cholesky(corner, n - first, end - first);
        } else if end - first <= leaf {
            return steps.pivot(first);
        }
        let depth = first_part(steps, end - first, n - first, leaf);
        let middle = first + depth;
        factor_columns(job, first..middle, steps)?;
        let (rows, cols) = (n - middle, end - middle);
        let l = matrix.from(middle, first);
        let u = if job.cholesky { l.transposed() } else { matrix.from(first, middle) };
        if !job.cholesky {
            solve(Triangle { t: corner, x: u, rows: depth, cols, unit: true }, steps)?;
        }
        let c = matrix.from(middle, middle);
        steps.update(Update { a: l, b: u, c, rows, cols, depth, lower: job.cholesky })?;
        first = middle;
    }
}

/// Runs the steps of a triangular solve, in order.
pub fn substitute(job: &Substitute<'_>, steps: &mut impl Steps) -> Result<()> {
    solve(Triangle::of(job), steps)
}

/// Solves a triangle of any order.
fn solve(mut rest: Triangle, steps: &mut impl Steps) -> Result<()> {
    let leaf = steps.largest_triangle(rest.cols);
    while rest.rows > leaf {
        let Triangle { t, x, cols, .. } = rest;
        let depth = first_part(steps, rest.rows, cols, leaf);
        solve(Triangle { rows: depth, ..rest }, steps)?;
        let rows = rest.rows - depth;
        let (mut a, mut c) = (t.from(depth, 0), x.from(depth, 0));
        rest = Triangle { t: t.from(depth, depth), x: c, rows, ..rest };
        // The order of its rows means nothing to an update.
        if c.row < 0 {
            (a, c) = (a.upside_down(rows), c.upside_down(rows));
        }
        steps.update(Update { a, b: x, c, rows, cols, depth, lower: false })?;
    }
    steps.triangle(rest)
}
