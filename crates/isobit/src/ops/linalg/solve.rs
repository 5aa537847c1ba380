//! Factorisations and linear systems.

use isobit_core::job::{Factor, Substitute};
use isobit_core::recipe::{ONE, magnitude};
use isobit_core::trace::{Wide, Word};
use isobit_core::{DType, Error, Result};

use crate::array::{AnyArray, Array};
use crate::element::Class;
use crate::engine::{Operands, Rearrange, Strided, first_true, gather_axis, mismatch};
use crate::expr::order;

/// The half of a square matrix that is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Triangle {
    /// The diagonal and below.
    Lower,
    /// The diagonal and above.
    Upper,
}

/// The result of [`Array::lu`]: `a.take_axis(rows, 0)` is `l` times `u`.
#[derive(Clone, Debug)]
pub struct Lu {
    factors: Array<f32>,
    rows: Array<u32>,
}

fn order_of(op: &str, a: &AnyArray) -> Result<usize> {
    match *a.of_class(op, Class::F32)?.shape() {
        [rows, cols] if rows == cols => Ok(rows),
        _ => Err(Error::InvalidArgument(format!(
            "{op} needs a square matrix, not shape {:?}",
            a.shape()
        ))),
    }
}

/// Fails unless `b` is a vector or a matrix with a row for each of `a`'s.
fn must_fit(op: &'static str, a: &AnyArray, b: &AnyArray) -> Result<()> {
    a.device().must_be(b.of_class(op, Class::F32)?.device())?;
    match (order_of(op, a)?, b.shape()) {
        (n, &[rows] | &[rows, _]) if rows == n => Ok(()),
        _ => Err(mismatch(op, a.shape(), b.shape())),
    }
}

/// The packed factors and the row order.
fn factor(op: &str, a: &AnyArray, cholesky: bool) -> Result<(Strided, Strided)> {
    let (n, device) = (order_of(op, a)?, a.device());
    if n == 0 {
        return Ok((a.stored()?, Strided::alloc(device, &[0], DType::U32)?));
    }
    let (job, mut factors) = (Factor { n, cholesky }.check()?, a.lazy()?.store()?);
    let rows = device.run("factor", n * n, |on| on.factor(&job, factors.exclusive()?))?;
    Ok((factors, Strided::new(device, rows, &[if cholesky { 0 } else { n }], DType::U32)?))
}

/// The first element of the diagonal that is `bad`. It waits for the device.
fn bad_pivot(a: &Strided, bad: impl FnOnce(Word) -> Word) -> Result<Option<usize>> {
    first_true(&a.diagonal()?.lazy()?.then(DType::Bool, |pivot| bad(pivot.low).into())?)
}

fn must_be_regular(triangle: &Strided) -> Result<()> {
    let zero = bad_pivot(triangle, |pivot| magnitude(pivot).is_zero())?;
    zero.map_or(Ok(()), |pivot| Err(Error::Singular { pivot }))
}

/// Solves in place. `sides` is packed, and nothing shares it.
fn substitute(a: &Strided, sides: &mut Strided, half: Triangle, unit: bool) -> Result<()> {
    if sides.len() == 0 {
        return Ok(());
    }
    let (n, stacked) = (a.shape()[0], a.forwards()?.insert_axis(0)?);
    let (triangle, cols, upper) = (stacked.as_matrices(), sides.len() / n, half == Triangle::Upper);
    let job = Substitute { triangle, n, cols, upper, unit }.check()?;
    a.device.run("substitute", n * cols, |on| on.substitute(&job, sides.exclusive()?))
}

/// One half of a matrix, with zeros in the other, and with `unit` ones on the diagonal.
fn half_of(a: &Strided, half: Triangle, unit: bool) -> Result<AnyArray> {
    let kept = Operands::of(a)?.coordinate(0)?.coordinate(1)?.compute(DType::F32, |x, _| {
        let (row, col) = (x[1].low, x[2].low);
        let outside = if half == Triangle::Lower { row.less(col) } else { col.less(row) };
        let diagonal = if unit { ONE.into() } else { x[0].low };
        Wide::from(row.equals(col).select(diagonal, outside.select(0, x[0].low)))
    })?;
    kept.store().map(AnyArray::new)
}

impl Lu {
    /// The lower factor, with ones on its diagonal.
    pub fn l(&self) -> Result<Array<f32>> {
        half_of(&self.factors.any.stored()?, Triangle::Lower, true).map(Array::new)
    }

    /// The upper factor.
    pub fn u(&self) -> Result<Array<f32>> {
        half_of(&self.factors.any.stored()?, Triangle::Upper, false).map(Array::new)
    }

    /// The row of the original matrix that each row of the product is.
    pub fn rows(&self) -> &Array<u32> {
        &self.rows
    }

    /// As [`Array::solve`], with no new factorisation and no wait.
    #[doc = example!(
        "let lu = device.array(&[0.0f32, 2.0, 4.0, 0.0])?.reshape([2, 2])?.lu()?;",
        "assert_eq!(lu.solve(&device.array(&[2.0, 8.0])?)?.to_vec()?, [2.0, 1.0]);"
    )]
    pub fn solve(&self, b: &Array<f32>) -> Result<Array<f32>> {
        must_fit("solve", &self.factors.any, &b.any)?;
        let factors = self.factors.any.stored()?;
        let mut x = gather_axis(&b.any.stored()?, &self.rows.any.stored()?, 0)?;
        substitute(&factors, &mut x, Triangle::Lower, true)?;
        substitute(&factors, &mut x, Triangle::Upper, false)?;
        Ok(Array::new(AnyArray::new(x)))
    }
}

impl Array<f32> {
    /// Factors a square matrix, with partial pivoting. A pivot of exactly zero is
    /// [`Error::Singular`], so this waits for the device.
    #[doc = example!(
        "let lu = device.array(&[1.0f32, 3.0, 2.0, 4.0])?.reshape([2, 2])?.lu()?;",
        "assert_eq!(lu.rows().to_vec()?, [1, 0]);",
        "assert_eq!(lu.l()?.matmul(&lu.u()?)?.to_vec()?, [2.0, 4.0, 1.0, 3.0]);"
    )]
    pub fn lu(&self) -> Result<Lu> {
        self.any.lu()
    }

    /// The `x` for which `self.matmul(x)` is `b`, a vector or a matrix, by [`lu`](Self::lu).
    #[doc = example!(
        "let a = device.array(&[2.0f32, 1.0, 1.0, 3.0])?.reshape([2, 2])?;",
        "assert_eq!(a.solve(&device.array(&[4.0, 7.0])?)?.to_vec()?, [1.0, 2.0]);"
    )]
    pub fn solve(&self, b: &Self) -> Result<Self> {
        self.any.solve(&b.any).map(Self::new)
    }

    /// The inverse: [`solve`](Self::solve) for the identity.
    #[doc = example!("assert_eq!(device.array(&[2.0f32, 4.0])?.diagflat()?.inv()?.to_vec()?, [0.5, 0.0, 0.0, 0.25]);")]
    pub fn inv(&self) -> Result<Self> {
        self.any.inv().map(Self::new)
    }

    /// The lower triangular `l` for which `l.matmul(l.t())` is this matrix, whose upper triangle is
    /// not read. Anything but a positive pivot is [`Error::NotPositiveDefinite`], so this waits.
    #[doc = example!(
        "let a = device.array(&[4.0f32, 2.0, 2.0, 10.0])?.reshape([2, 2])?;",
        "assert_eq!(a.cholesky()?.to_vec()?, [2.0, 0.0, 1.0, 3.0]);"
    )]
    pub fn cholesky(&self) -> Result<Self> {
        self.any.cholesky().map(Self::new)
    }

    /// As [`solve`](Self::solve), for the triangular matrix that is one `half` of this one.
    #[doc = example!(
        "let a = device.array(&[2.0f32, 9.0, 1.0, 4.0])?.reshape([2, 2])?;",
        "assert_eq!(a.solve_triangular(&device.array(&[2.0, 9.0])?, Triangle::Lower)?.to_vec()?, [1.0, 2.0]);"
    )]
    pub fn solve_triangular(&self, b: &Self, half: Triangle) -> Result<Self> {
        self.any.solve_triangular(&b.any, half).map(Self::new)
    }
}

impl AnyArray {
    /// As [`Array::lu`], whose result is of `f32` alone.
    fn lu(&self) -> Result<Lu> {
        let (factors, rows) = factor("lu", self, false)?;
        must_be_regular(&factors)?;
        Ok(Lu { factors: Array::new(Self::new(factors)), rows: Array::new(Self::new(rows)) })
    }

    /// As [`Array::solve`].
    pub fn solve(&self, b: &Self) -> Result<Self> {
        must_fit("solve", self, b)?;
        self.lu()?.solve(&b.downcast()?).map(Self::from)
    }

    /// As [`Array::inv`].
    pub fn inv(&self) -> Result<Self> {
        self.solve(&Self::eye(self.device(), order_of("inv", self)?, self.dtype())?)
    }

    /// As [`Array::cholesky`].
    pub fn cholesky(&self) -> Result<Self> {
        let factors = factor("cholesky", self, true)?.0;
        let l = half_of(&factors, Triangle::Lower, false)?;
        let bad = bad_pivot(&factors, |root| order::less(0.into(), root.into(), DType::F32) ^ 1)?;
        bad.map_or(Ok(l), |pivot| Err(Error::NotPositiveDefinite { pivot }))
    }

    /// As [`Array::solve_triangular`].
    pub fn solve_triangular(&self, b: &Self, half: Triangle) -> Result<Self> {
        must_fit("solve_triangular", self, b)?;
        let triangle = self.stored()?;
        must_be_regular(&triangle)?;
        let mut x = b.lazy()?.store()?;
        substitute(&triangle, &mut x, half, false)?;
        Ok(Self::new(x))
    }
}
