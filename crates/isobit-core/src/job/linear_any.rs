//! Products and factorisations of other types than `f32`, and of batches. A backend may decline them, and they have
//! no stable interface.

use super::{Checked, Factor, Matmul, Substitute, require};
use crate::{DType, Layout, Result};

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
