//! The matrix product.

use isobit_core::job::{Matmul, Matrix};
use isobit_core::recipe::SIGN;
use isobit_core::trace::Wide;
use isobit_core::{DType, Result};

use crate::lazy::Operands;
use crate::raw::{Raw, broadcast, mismatch};
use crate::{Array, Complex32};

impl Raw {
    /// The same elements with no negative stride.
    pub fn forwards(&self) -> Result<Self> {
        let backwards = self.layout.axes().any(|(len, stride)| len > 1 && stride < 0);
        if backwards { self.copy() } else { Ok(self.clone()) }
    }

    /// An array of rank 3 that is `forwards`.
    pub fn as_matrices(&self) -> Matrix<'_> {
        let stride = |axis: usize| {
            if self.shape()[axis] > 1 { self.layout.strides()[axis] as usize } else { 0 }
        };
        Matrix {
            buffer: &self.buffer,
            offset: self.layout.offset(),
            batch_stride: stride(0),
            row_stride: stride(1),
            col_stride: stride(2),
        }
    }
}

/// Multiplies `batch x m x k` by `batch x k x n`.
fn real(a: &Raw, b: &Raw) -> Result<Raw> {
    let (batch, m, k, n) = (a.shape()[0], a.shape()[1], a.shape()[2], b.shape()[2]);
    let (a, b) = (a.forwards()?, b.forwards()?);
    let job = Matmul { a: a.as_matrices(), b: b.as_matrices(), batch, m, n, k }.check()?;
    let product = a.device.run("matmul", batch * m * n, |on| on.matmul(&job))?;
    Raw::new(&a.device, product, &[batch, m, n], DType::F32)
}

/// A real product of twice the depth: the parts of `a` in turn meet the rows of `b` and of `i b`.
fn complex(a: &Raw, b: &Raw) -> Result<Raw> {
    let (batch, m, k, n) = (a.shape()[0], a.shape()[1], a.shape()[2], b.shape()[2]);
    let operands =
        Operands::over(&b.device, &[batch, k, 2, n]).input(&b.insert_axis(2)?)?.coordinate(2)?;
    let turned =
        |x: &[Wide], _: &[_]| Wide::select(x[1].low, Wide::new(x[0].high ^ SIGN, x[0].low), x[0]);
    let b = operands
        .compute(b.dtype, turned)?
        .store()?
        .reinterpret(DType::F32, &[batch, 2 * k, 2 * n])?;
    real(&a.packed()?.reinterpret(DType::F32, &[batch, m, 2 * k])?, &b)?
        .reinterpret(a.dtype, &[batch, m, n])
}

fn matmul(left: &Raw, right: &Raw) -> Result<Raw> {
    left.device.must_be(&right.device)?;
    let misfit = || mismatch("matmul", left.shape(), right.shape());
    let a = if left.rank() == 1 { left.insert_axis(0)? } else { left.clone() };
    let b = if right.rank() == 1 { right.insert_axis(1)? } else { right.clone() };
    let (Some((a_batch, &[m, k])), Some((b_batch, &[depth, n]))) =
        (a.shape().split_last_chunk(), b.shape().split_last_chunk())
    else {
        return Err(misfit());
    };
    let batch =
        broadcast("matmul", a_batch, b_batch).ok().filter(|_| k == depth).ok_or_else(misfit)?;
    let mut shape = batch.clone();
    shape.extend((left.rank() > 1).then_some(m).into_iter().chain((right.rank() > 1).then_some(n)));
    if k == 0 || shape.contains(&0) {
        return Raw::full(&a.device, &shape, a.dtype, 0);
    }
    let stacked = |x: &Raw, sides: [usize; 2]| {
        let all = x.broadcast_to(&[&batch[..], &sides].concat())?;
        all.reshape(&[batch.iter().product(), sides[0], sides[1]])
    };
    let multiply = if a.dtype == DType::F32 { real } else { complex };
    multiply(&stacked(&a, [m, k])?, &stacked(&b, [k, n])?)?.reshape(&shape)
}

impl Array<f32> {
    /// The matrix product, with NumPy's rules for vectors and batches. Transposed and sliced
    /// views are read in place.
    ///
    /// Each element is a chain of `fma` from +0 over each block of 1024 terms, and the blocks are
    /// added in order. So a row's result never depends on the other rows.
    #[doc = example!(
        "let a = device.array(&[1.0f32, 2.0, 3.0, 4.0])?.reshape([2, 2])?;",
        "assert_eq!(a.t().matmul(&a)?.to_vec()?, [10.0, 14.0, 14.0, 20.0]);"
    )]
    pub fn matmul(&self, other: &Self) -> Result<Self> {
        matmul(&self.raw, &other.raw).map(Self::new)
    }
}

impl Array<Complex32> {
    /// The matrix product. Each part is the `f32` product of twice the depth, in which a term's
    /// real factor from `self` comes before its imaginary one.
    #[doc = example!("let i = device.full([1, 1], Complex32::I)?;", "assert_eq!(i.matmul(&i)?.item()?, -Complex32::ONE);")]
    pub fn matmul(&self, other: &Self) -> Result<Self> {
        matmul(&self.raw, &other.raw).map(Self::new)
    }
}
