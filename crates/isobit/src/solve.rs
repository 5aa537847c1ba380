//! Factorisations and linear systems.

use isobit_core::job::{Factor, Substitute};
use isobit_core::recipe::{ONE, magnitude};
use isobit_core::trace::{Wide, Word};
use isobit_core::{DType, Error, Result};

use crate::Array;
use crate::expr::order;
use crate::index::gather_axis;
use crate::lazy::Operands;
use crate::raw::{Raw, mismatch};
use crate::reduce::first_true;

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

fn order_of(op: &str, a: &Raw) -> Result<usize> {
    match *a.shape() {
        [rows, cols] if rows == cols => Ok(rows),
        _ => Err(Error::InvalidArgument(format!(
            "{op} needs a square matrix, not shape {:?}",
            a.shape()
        ))),
    }
}

/// Fails unless `b` is a vector or a matrix with a row for each of `a`'s.
fn must_fit(op: &'static str, a: &Raw, b: &Raw) -> Result<()> {
    a.device.must_be(&b.device)?;
    match (order_of(op, a)?, b.shape()) {
        (n, &[rows] | &[rows, _]) if rows == n => Ok(()),
        _ => Err(mismatch(op, a.shape(), b.shape())),
    }
}

/// The packed factors and the row order.
fn factor(op: &str, a: &Raw, cholesky: bool) -> Result<(Raw, Raw)> {
    let (n, device) = (order_of(op, a)?, &a.device);
    if n == 0 {
        return Ok((a.clone(), Raw::alloc(device, &[0], DType::U32)?));
    }
    let (job, mut factors) = (Factor { n, cholesky }.check()?, a.copy()?);
    let rows = device.run("factor", n * n, |on| on.factor(&job, factors.exclusive()?))?;
    Ok((factors, Raw::new(device, rows, &[if cholesky { 0 } else { n }], DType::U32)?))
}

/// The first element of the diagonal that is `bad`. It waits for the device.
fn bad_pivot(a: &Raw, bad: impl FnOnce(Word) -> Word) -> Result<Option<usize>> {
    first_true(&a.diagonal()?.lazy()?.then(DType::Bool, |pivot| bad(pivot.low).into())?)
}

fn must_be_regular(triangle: &Raw) -> Result<()> {
    let zero = bad_pivot(triangle, |pivot| magnitude(pivot).is_zero())?;
    zero.map_or(Ok(()), |pivot| Err(Error::Singular { pivot }))
}

/// Solves in place. `sides` is packed, and nothing shares it.
fn substitute(a: &Raw, sides: &mut Raw, half: Triangle, unit: bool) -> Result<()> {
    if sides.len() == 0 {
        return Ok(());
    }
    let (n, stacked) = (a.shape()[0], a.forwards()?.insert_axis(0)?);
    let (triangle, cols, upper) = (stacked.as_matrices(), sides.len() / n, half == Triangle::Upper);
    let job = Substitute { triangle, n, cols, upper, unit }.check()?;
    a.device.run("substitute", n * cols, |on| on.substitute(&job, sides.exclusive()?))
}

/// One half of a matrix, with zeros in the other, and with `unit` ones on the diagonal.
fn half_of(a: &Raw, half: Triangle, unit: bool) -> Result<Array<f32>> {
    let kept = Operands::of(a)?.coordinate(0)?.coordinate(1)?.compute(DType::F32, |x, _| {
        let (row, col) = (x[1].low, x[2].low);
        let outside = if half == Triangle::Lower { row.less(col) } else { col.less(row) };
        let diagonal = if unit { ONE.into() } else { x[0].low };
        Wide::from(row.equals(col).select(diagonal, outside.select(0, x[0].low)))
    })?;
    kept.store().map(Array::new)
}

impl Lu {
    /// The lower factor, with ones on its diagonal.
    pub fn l(&self) -> Result<Array<f32>> {
        half_of(&self.factors.raw, Triangle::Lower, true)
    }

    /// The upper factor.
    pub fn u(&self) -> Result<Array<f32>> {
        half_of(&self.factors.raw, Triangle::Upper, false)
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
        must_fit("solve", &self.factors.raw, &b.raw)?;
        let mut x = gather_axis(&b.raw, &self.rows.raw, 0)?;
        substitute(&self.factors.raw, &mut x, Triangle::Lower, true)?;
        substitute(&self.factors.raw, &mut x, Triangle::Upper, false)?;
        Ok(Array::new(x))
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
        let (factors, rows) = factor("lu", &self.raw, false)?;
        must_be_regular(&factors)?;
        Ok(Lu { factors: Self::new(factors), rows: Array::new(rows) })
    }

    /// The `x` for which `self.matmul(x)` is `b`, a vector or a matrix, by [`lu`](Self::lu).
    #[doc = example!(
        "let a = device.array(&[2.0f32, 1.0, 1.0, 3.0])?.reshape([2, 2])?;",
        "assert_eq!(a.solve(&device.array(&[4.0, 7.0])?)?.to_vec()?, [1.0, 2.0]);"
    )]
    pub fn solve(&self, b: &Self) -> Result<Self> {
        must_fit("solve", &self.raw, &b.raw)?;
        self.lu()?.solve(b)
    }

    /// The inverse: [`solve`](Self::solve) for the identity.
    #[doc = example!("assert_eq!(device.array(&[2.0f32, 4.0])?.diagflat()?.inv()?.to_vec()?, [0.5, 0.0, 0.0, 0.25]);")]
    pub fn inv(&self) -> Result<Self> {
        self.solve(&self.device().eye(order_of("inv", &self.raw)?)?)
    }

    /// The lower triangular `l` for which `l.matmul(l.t())` is this matrix, whose upper triangle is
    /// not read. Anything but a positive pivot is [`Error::NotPositiveDefinite`], so this waits.
    #[doc = example!(
        "let a = device.array(&[4.0f32, 2.0, 2.0, 10.0])?.reshape([2, 2])?;",
        "assert_eq!(a.cholesky()?.to_vec()?, [2.0, 0.0, 1.0, 3.0]);"
    )]
    pub fn cholesky(&self) -> Result<Self> {
        let factors = factor("cholesky", &self.raw, true)?.0;
        let l = half_of(&factors, Triangle::Lower, false)?;
        let bad = bad_pivot(&factors, |root| order::less(0.into(), root.into(), DType::F32) ^ 1)?;
        bad.map_or(Ok(l), |pivot| Err(Error::NotPositiveDefinite { pivot }))
    }

    /// As [`solve`](Self::solve), for the triangular matrix that is one `half` of this one.
    #[doc = example!(
        "let a = device.array(&[2.0f32, 9.0, 1.0, 4.0])?.reshape([2, 2])?;",
        "assert_eq!(a.solve_triangular(&device.array(&[2.0, 9.0])?, Triangle::Lower)?.to_vec()?, [1.0, 2.0]);"
    )]
    pub fn solve_triangular(&self, b: &Self, half: Triangle) -> Result<Self> {
        must_fit("solve_triangular", &self.raw, &b.raw)?;
        must_be_regular(&self.raw)?;
        let mut x = b.raw.copy()?;
        substitute(&self.raw, &mut x, half, false)?;
        Ok(Self::new(x))
    }
}
