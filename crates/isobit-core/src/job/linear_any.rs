//! Products and factorisations of other types than `f32`, and of batches. A backend may decline them, and they have
//! no stable interface.

use super::{Checked, Factor, Matmul, PANEL, Substitute, require};
use crate::{DType, Error, Layout, Result};

/// The type of a product's elements, and how their terms are summed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Terms {
    /// The recipe of [`Matmul`], in `f64`.
    F64,
    /// Integers of 32 bits, which wrap.
    U32,
    /// Integers of 64 bits, which wrap.
    U64,
    /// The exact sum of the exact products of `f32`s, rounded once.
    ExactF32,
    /// The recipe of [`Matmul`] on `f32`s, with `f64` sums. Each block's chain starts from [`Terms::START`].
    F32InF64,
    /// Words of four `i8`s that are neighbours along the inner dimension, with sums of 32 bits that wrap.
    I8x4,
    /// The same for `u8`s.
    U8x4,
}

impl Terms {
    /// 2^-1000. The first product that is not 0 absorbs it, so a chain that ends on it has met none.
    pub const START: f64 = f64::from_bits(23 << 52);
}

/// A [`Matmul`] of other terms. Positions count its elements.
#[derive(Debug)]
#[non_exhaustive]
pub struct MatmulAny<'a> {
    /// The operands and their sizes.
    pub product: Matmul<'a>,
    /// What they hold.
    pub terms: Terms,
}

impl<'a> MatmulAny<'a> {
    /// Makes the job and checks it.
    pub fn new(product: Matmul<'a>, terms: Terms) -> Result<Checked<Self>> {
        product.fits(if matches!(terms, Terms::F64 | Terms::U64) { 8 } else { 4 })?;
        Ok(Checked(Self { product, terms }))
    }
}

/// Works out the elements of a product of [`Terms::ExactF32`] whose bits in the result are [`Settle::OPEN`].
#[derive(Debug)]
#[non_exhaustive]
pub struct Settle<'a> {
    /// The operands and their sizes. Both are contiguous along the inner dimension.
    pub product: Matmul<'a>,
}

impl<'a> Settle<'a> {
    /// A NaN that no result has.
    pub const OPEN: u32 = u32::MAX;

    /// Makes the job and checks it.
    pub fn new(product: Matmul<'a>) -> Result<Checked<Self>> {
        product.fits(4)?;
        require(Self::can_read(&product), "the inner dimension must be contiguous")?;
        Ok(Checked(Self { product }))
    }

    /// Whether both operands are contiguous along the inner dimension.
    pub fn can_read(product: &Matmul<'_>) -> bool {
        product.k == 1 || (product.a.col_stride == 1 && product.b.row_stride == 1)
    }
}

fn must_be_inexact(dtype: DType) -> Result<()> {
    require(matches!(dtype.part(), DType::F32 | DType::F64), "the parts must be `f32` or `f64`")
}

/// A [`Factor`] of each matrix of a packed batch. The result buffer has `n` words for each.
///
/// A complex element is its real part and then its imaginary one, and these steps differ:
///
/// - A term `l * u` is two `fma`s for each part: `l.re * u.re` and then `l.im * -u.im` for the real one, and
///   `l.re * u.im` and then `l.im * u.re` for the imaginary one.
/// - LU's pivot has the largest bits in `|re| + |im|`, and quotients are those of the operator `/`.
/// - Cholesky's `u` is the conjugate transpose of `l`. It takes the root of the real part, and divides each part by it.
#[derive(Debug)]
#[non_exhaustive]
pub struct FactorAny {
    /// What is done to each matrix.
    pub each: Factor,
    /// The number of matrices.
    pub batch: usize,
    /// A real or complex float.
    pub dtype: DType,
}

impl FactorAny {
    /// Makes the job and checks it.
    pub fn new(each: Factor, batch: usize, dtype: DType) -> Result<Checked<Self>> {
        let each = each.check()?.0;
        must_be_inexact(dtype)?;
        require(!Layout::contiguous(&[batch, each.n, each.n])?.is_empty(), "the batch is empty")?;
        Ok(Checked(Self { each, batch, dtype }))
    }
}

/// A [`Substitute`] for each triangle of a batch, with packed right-hand sides, in the steps of [`FactorAny`].
#[derive(Debug)]
#[non_exhaustive]
pub struct SubstituteAny<'a> {
    /// What is done for each triangle. Positions count its elements.
    pub each: Substitute<'a>,
    /// The number of triangles.
    pub batch: usize,
    /// A real or complex float.
    pub dtype: DType,
}

impl<'a> SubstituteAny<'a> {
    /// Makes the job and checks it.
    pub fn new(each: Substitute<'a>, batch: usize, dtype: DType) -> Result<Checked<Self>> {
        let each = each.check()?.0;
        must_be_inexact(dtype)?;
        each.triangle.holds([batch, each.n, each.n], dtype.bytes())?;
        Layout::contiguous(&[batch, each.n, each.cols])?;
        Ok(Checked(Self { each, batch, dtype }))
    }
}

/// Householder's reflections inside each panel of a packed batch, in place. A panel has a row for each of its columns.
///
/// For each column `j` in turn, `alpha` is its element `j`, and `x` is what lies below that. Each column's `dot` is the
/// sum of `conj(x[i]) * column[i]`, and `squares` is the real part of column `j`'s. The result buffer has that for each
/// column, as an element. Unless `cleared = fma(alpha.im, alpha.im, squares)` is below [`Reflect::negligible`]:
///
/// - `beta = -copysign(sqrt(fma(alpha.re, alpha.re, cleared)), alpha.re)`, and `gap = alpha - beta`.
/// - Each later column has the coefficient `(dot + conj(gap) * column[j]) / (gap * beta)`.
/// - It gains `gap` times that in element `j`, and `x` times that below. Column `j` stays as it is.
///
/// A `dot` cuts the panel's rows into chunks of [`Reflect::CHUNK`]. In each, [`Reflect::LANES`] chains from +0 take every
/// 32nd term, and are then added in order from +0. The sums of several chunks are summed in the same way. Terms and
/// quotients are those of [`FactorAny`].
#[derive(Debug)]
#[non_exhaustive]
pub struct Reflect {
    /// The number of panels.
    pub batch: usize,
    /// The columns of a panel: at most [`PANEL`], and at most `rows`.
    pub width: usize,
    /// The length of a column.
    pub rows: usize,
    /// A real or complex float.
    pub dtype: DType,
}

impl Reflect {
    /// The terms in a chunk.
    pub const CHUNK: usize = 256;
    /// The chains in a chunk.
    pub const LANES: usize = 32;

    /// Makes the job and checks it.
    pub fn new([batch, width, rows]: [usize; 3], dtype: DType) -> Result<Checked<Self>> {
        must_be_inexact(dtype)?;
        require(!Layout::contiguous(&[batch, width, rows])?.is_empty(), "the batch is empty")?;
        require(width <= PANEL.min(rows), "the panel is too wide")?;
        Error::limit("a matrix dimension", rows, 1 << 30, "work in smaller pieces")?;
        Ok(Checked(Self { batch, width, rows, dtype }))
    }

    /// The exponent of the power of two below which a column has nothing to clear.
    pub fn negligible(dtype: DType) -> i32 {
        if dtype.part() == DType::F64 { -900 } else { -100 }
    }
}

/// A product of complex matrices whose parts are separate matrices of `f64`s. The result is as that of a
/// [`ComplexMatmul`](super::ComplexMatmul).
#[derive(Debug)]
#[non_exhaustive]
pub struct MatmulParts<'a> {
    /// The real parts of both operands.
    pub real: Matmul<'a>,
    /// Their imaginary parts.
    pub imag: Matmul<'a>,
}

impl<'a> MatmulParts<'a> {
    /// Makes the job and checks it.
    pub fn new(real: Matmul<'a>, imag: Matmul<'a>) -> Result<Checked<Self>> {
        let sizes = |job: &Matmul<'_>| [job.batch, job.m, job.n, job.k];
        require(sizes(&real) == sizes(&imag), "the parts must have one shape")?;
        real.fits(8)?;
        imag.fits(8)?;
        Ok(Checked(Self { real, imag }))
    }
}
