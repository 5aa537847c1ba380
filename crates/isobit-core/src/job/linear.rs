//! Matrix products and factorisations of `f32`. Every NaN that they give is the canonical one.

use super::{Checked, require};
use crate::{Buffer, Error, Layout, Result};

/// The length of the blocks that a product's inner dimension is cut into.
pub const MATMUL_BLOCK: usize = 1024;
/// The length of the groups in which a factorisation or a substitution subtracts its terms.
pub const PANEL: usize = 32;

/// A batch of strided matrices in a buffer. Positions count `f32`s.
#[derive(Clone, Copy, Debug)]
pub struct Matrix<'a> {
    /// The memory.
    pub buffer: &'a Buffer,
    /// The position of the first element.
    pub offset: usize,
    /// The step from one matrix to the next; 0 repeats one matrix.
    pub batch_stride: usize,
    /// The step from one row to the next.
    pub row_stride: usize,
    /// The step from one column to the next.
    pub col_stride: usize,
}

impl Matrix<'_> {
    /// The same memory with rows and columns exchanged.
    pub fn transposed(self) -> Self {
        Self { row_stride: self.col_stride, col_stride: self.row_stride, ..self }
    }

    /// The matrix whose first element is this one's `[row, col]`.
    pub fn from(self, row: usize, col: usize) -> Self {
        Self { offset: self.offset + row * self.row_stride + col * self.col_stride, ..self }
    }

    pub(super) fn holds(&self, shape: [usize; 3], element_bytes: usize) -> Result<()> {
        let strides = [self.batch_stride, self.row_stride, self.col_stride];
        require(strides.iter().all(|&stride| isize::try_from(stride).is_ok()), "bad stride")?;
        require(!shape.contains(&0), "a matrix must not be empty")?;
        for len in shape {
            Error::limit("a matrix dimension", len, 1 << 30, "work in smaller pieces")?;
        }
        let axes = shape.into_iter().zip(strides.map(|stride| stride as isize));
        self.buffer.must_hold(Layout::strided(axes, self.offset)?.extent()?, element_bytes)
    }
}

/// `a` times `b`, as a row-major `batch x m x n` buffer.
///
/// The inner dimension is cut into blocks of [`MATMUL_BLOCK`]. In a block, `fma` is applied in
/// ascending order from +0. The blocks' results are added in ascending order from +0.
#[derive(Debug)]
pub struct Matmul<'a> {
    /// `batch` matrices of `m x k`.
    pub a: Matrix<'a>,
    /// `batch` matrices of `k x n`.
    pub b: Matrix<'a>,
    /// The number of products.
    pub batch: usize,
    /// The rows of the result.
    pub m: usize,
    /// The columns of the result.
    pub n: usize,
    /// The inner dimension.
    pub k: usize,
}

impl Matmul<'_> {
    /// Checks the job.
    pub fn check(self) -> Result<Checked<Self>> {
        self.fits(4).map(|()| Checked(self))
    }

    pub(super) fn fits(&self, element_bytes: usize) -> Result<()> {
        self.a.holds([self.batch, self.m, self.k], element_bytes)?;
        self.b.holds([self.batch, self.k, self.n], element_bytes)?;
        Layout::contiguous(&[self.batch, self.m, self.n]).map(drop)
    }
}

/// A [`Matmul`] whose elements are pairs of `f32`, a real part and an imaginary one. Positions count pairs.
///
/// It is the real product of twice the depth, in which the parts of each `a` in turn meet `b` and `i b`.
#[derive(Debug)]
#[non_exhaustive]
pub struct ComplexMatmul<'a> {
    /// The operands and their sizes.
    pub product: Matmul<'a>,
}

impl<'a> ComplexMatmul<'a> {
    /// Makes the job and checks it.
    pub fn new(product: Matmul<'a>) -> Result<Checked<Self>> {
        product.fits(8)?;
        for len in [product.n, product.k] {
            Error::limit("a matrix dimension", 2 * len, 1 << 30, "work in smaller pieces")?;
        }
        Ok(Checked(Self { product }))
    }
}

/// Factors a row-major `n x n` matrix in place.
///
/// Element `[i, j]` is first *reduced* by the terms `l[i, k] * u[k, j]` for `k < min(i, j)`, in
/// ascending order. Each whole group of [`PANEL`] terms is summed by `fma` from +0 and subtracted;
/// each term left over is subtracted by an `fma` of its own.
///
/// - LU: at step `j`, the row `i >= j` whose reduced `[i, j]` has the largest bits, sign aside,
///   (the first, on a tie) is exchanged with row `j`. Then `u[j, ..]` is the reduced row, and
///   `l[i, j]` is the reduced element over `u[j, j]`. The diagonal of `l` is 1 and is not stored.
///   The result buffer holds `n` words: the original index of each row.
/// - Cholesky: `u` is the transpose of `l`; `l[j, j]` is the square root of the reduced element,
///   and `l[i, j]` is the reduced element over `l[j, j]`. The upper triangle is not read, and may
///   be left with any contents. The result buffer is not read.
///
/// A bad pivot stops nothing: the layer above finds it on the diagonal.
#[derive(Debug)]
pub struct Factor {
    /// The order of the matrix.
    pub n: usize,
    /// Cholesky if set, else LU.
    pub cholesky: bool,
}

impl Factor {
    /// The largest order.
    pub const MAX_ORDER: u64 = 65_535;

    /// Checks the job.
    pub fn check(self) -> Result<Checked<Self>> {
        require(self.n > 0, "a matrix must not be empty")?;
        Error::limit("the order of the matrix", self.n, Self::MAX_ORDER, "work in blocks")?;
        Ok(Checked(self))
    }
}

/// Replaces the row-major `n x cols` right-hand sides `b` by the solution of `t x = b`.
///
/// For a lower triangle, `b[i]` is reduced, as in [`Factor`], by the terms `t[i, k] * x[k]` for
/// `k < i`, and then divided by `t[i, i]`. An upper triangle is solved as the lower one that
/// reversing all rows and columns gives.
#[derive(Debug)]
pub struct Substitute<'a> {
    /// The `n x n` matrix `t`. Only its triangle is read.
    pub triangle: Matrix<'a>,
    /// The order of the matrix.
    pub n: usize,
    /// The number of right-hand sides.
    pub cols: usize,
    /// Whether the upper triangle is used.
    pub upper: bool,
    /// Whether the diagonal is taken as 1, with no division.
    pub unit: bool,
}

impl Substitute<'_> {
    /// Checks the job.
    pub fn check(self) -> Result<Checked<Self>> {
        self.triangle.holds([1, self.n, self.n], 4)?;
        require((1..=1 << 30).contains(&self.cols), "there must be 1 to 2^30 right-hand sides")?;
        Error::limit("the order of the matrix", self.n, Factor::MAX_ORDER, "work in blocks")?;
        Ok(Checked(self))
    }
}
