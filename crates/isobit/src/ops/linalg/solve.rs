//! Factorisations and linear systems, of one matrix or of a batch.

use isobit_core::trace::Word;
use isobit_core::{DType, Error, Result};

use super::composed::elimination::reordered;
use super::composed::{by_place, sides};
use super::factor::{Triangle, factor, substitute};
use super::matrices::Matrices;
use crate::array::{AnyArray, Array};
use crate::engine::{first_true, gather_axis, param};
use crate::expr::Value;

/// What makes a pivot bad.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Fault {
    Zero,
    NotPositive,
}

/// These are for square matrices.
impl Matrices {
    /// The packed factors, and a column with the original index of each row.
    pub fn factored(&self, cholesky: bool) -> Result<(Self, AnyArray)> {
        let [factors, rows] = factor(self.stack.clone(), cholesky)?;
        Ok((self.with(factors), rows))
    }

    /// Whether each element of each diagonal has the fault.
    fn faults(&self, fault: Fault) -> Result<AnyArray> {
        self.stack.diagonal()?.then(DType::Bool, &|pivot| match fault {
            Fault::Zero => pivot.is_zero().into(),
            Fault::NotPositive => (pivot.parts()[0].greater(0.0) ^ 1).into(),
        })
    }

    /// Fails at the first pivot that has the fault. It waits for the device.
    fn must_lack(&self, fault: Fault) -> Result<()> {
        let Some(place) = first_true(&self.faults(fault)?.lazy()?)? else { return Ok(()) };
        let (matrix, pivot) = (place / self.rows(), place % self.rows());
        Err(match (fault, self.batch.is_empty()) {
            (Fault::Zero, true) => Error::Singular { pivot },
            (Fault::Zero, false) => Error::SingularInBatch { matrix, pivot },
            (Fault::NotPositive, true) => Error::NotPositiveDefinite { pivot },
            (Fault::NotPositive, false) => Error::NotPositiveDefiniteInBatch { matrix, pivot },
        })
    }

    /// These with NaNs for each matrix that has the fault, and the status of each matrix.
    fn with_status(&self, fault: Fault) -> Result<(Self, AnyArray)> {
        let (n, dtype) = (self.rows(), self.stack.dtype());
        if self.stack.is_empty() {
            return Ok((
                self.clone(),
                AnyArray::zeros(self.stack.device(), &self.batch, DType::U32)?,
            ));
        }
        // The largest distance from the end is that of the first fault.
        let distances = by_place(&[&self.faults(fault)?], DType::U32, &|is_bad, place| {
            Value::new(is_bad[0].bits.low.select(param(n).low - place[1].low, 0), DType::U32)
        })?;
        let status = distances.max(1)?.then(DType::U32, &|distance| {
            distance.with(distance.bits.low.select(param(n + 1).low - distance.bits.low, 0))
        })?;
        let status = status.copy()?;
        let blanked = by_place(
            &[&self.stack, &status.reshape([status.len(), 1, 1])?],
            dtype,
            &|values, _| values[0].except(values[1].bits.low, values[0].each(Value::nan)),
        )?;
        Ok((self.with(blanked.copy()?), status.reshape(&self.batch)?))
    }

    /// One half of each matrix, with zeros in the other, and with `unit` ones on the diagonal.
    fn half(&self, half: Triangle, unit: bool) -> Result<AnyArray> {
        let kept = by_place(&[&self.stack], self.stack.dtype(), &|values, place| {
            let (own, row, col) = (values[0], place[1].low, place[2].low);
            let is_outside = if half == Triangle::Lower { row.less(col) } else { col.less(row) };
            let is_one = if unit { row.equals(col) } else { Word::from(0) };
            own.except(is_outside, own.zero()).except(is_one, own.constant(1.0).cast(own.dtype))
        })?;
        kept.copy()?.reshape(self.shape())
    }

    fn solve_triangular(&self, b: &AnyArray, half: Triangle) -> Result<AnyArray> {
        self.solving("solve_triangular", b, &|x| substitute(&self.stack, x, half, false))
    }

    /// The right-hand sides whose solutions are the inverses.
    fn identity(&self) -> Result<AnyArray> {
        if self.stack.is_empty() {
            return self.unstacked();
        }
        AnyArray::eye(self.stack.device(), self.rows(), self.stack.dtype())
    }
}

/// An [`Lu`](crate::Lu) whose element type is a run-time value.
#[derive(Clone, Debug)]
pub struct AnyLu {
    factors: Matrices,
    rows: Array<u32>,
}

impl AnyLu {
    fn new(factors: Matrices, rows: &AnyArray) -> Result<Self> {
        let rows = Array::new(rows.reshape([&factors.batch[..], &[factors.rows()]].concat())?);
        Ok(Self { factors, rows })
    }

    fn of(matrices: &Matrices) -> Result<Self> {
        let (factors, rows) = matrices.factored(false)?;
        factors.must_lack(Fault::Zero)?;
        Self::new(factors, &rows)
    }

    fn with_status(matrices: &Matrices) -> Result<(Self, AnyArray)> {
        let (factors, rows) = matrices.factored(false)?;
        let (factors, status) = factors.with_status(Fault::Zero)?;
        let rows = by_place(
            &[&rows, &status.reshape([status.len(), 1, 1])?],
            DType::U32,
            &|values, place| values[0].except(values[1].bits.low, values[0].with(place[1].low)),
        )?;
        Ok((Self::new(factors, &rows.copy()?)?, status))
    }

    /// As [`Lu::l`](crate::Lu::l).
    pub fn l(&self) -> Result<AnyArray> {
        self.factors.half(Triangle::Lower, true)
    }

    /// As [`Lu::u`](crate::Lu::u).
    pub fn u(&self) -> Result<AnyArray> {
        self.factors.half(Triangle::Upper, false)
    }

    /// As [`Lu::rows`](crate::Lu::rows).
    pub fn rows(&self) -> &Array<u32> {
        &self.rows
    }

    /// As [`Lu::solve`](crate::Lu::solve).
    pub fn solve(&self, b: &AnyArray) -> Result<AnyArray> {
        let (factors, [batch, n, _]) = (&self.factors.stack, sides(&self.factors.stack));
        self.factors.solving("solve", b, &|x| {
            let x = if batch == 1 {
                let rows = self.rows.any.flatten()?.stored()?;
                x.part_by_part(&|part, _| {
                    gather_axis(&part.stored()?, &rows, 1).map(AnyArray::new)
                })?
            } else {
                reordered(&x, &self.rows.any.reshape([batch, n, 1])?)?
            };
            substitute(
                factors,
                substitute(factors, x, Triangle::Lower, true)?,
                Triangle::Upper,
                false,
            )
        })
    }
}

/// The matrices of a system, once its right-hand sides are known to fit.
fn system(op: &'static str, a: &AnyArray, b: &AnyArray) -> Result<Matrices> {
    let matrices = Matrices::square(op, a)?;
    matrices.batch_with(op, b).map(|_| matrices)
}

impl AnyArray {
    /// As [`Array::lu`].
    pub fn lu(&self) -> Result<AnyLu> {
        AnyLu::of(&Matrices::square("lu", self)?)
    }

    /// As [`Array::lu_with_status`].
    pub fn lu_with_status(&self) -> Result<(AnyLu, Self)> {
        AnyLu::with_status(&Matrices::square("lu", self)?)
    }

    /// As [`Array::solve`].
    pub fn solve(&self, b: &Self) -> Result<Self> {
        AnyLu::of(&system("solve", self, b)?)?.solve(b)
    }

    /// As [`Array::solve_with_status`].
    pub fn solve_with_status(&self, b: &Self) -> Result<(Self, Self)> {
        let (lu, status) = AnyLu::with_status(&system("solve", self, b)?)?;
        Ok((lu.solve(b)?, status))
    }

    /// As [`Array::inv`].
    pub fn inv(&self) -> Result<Self> {
        let matrices = Matrices::square("inv", self)?;
        AnyLu::of(&matrices)?.solve(&matrices.identity()?)
    }

    /// As [`Array::inv_with_status`].
    pub fn inv_with_status(&self) -> Result<(Self, Self)> {
        let matrices = Matrices::square("inv", self)?;
        let (lu, status) = AnyLu::with_status(&matrices)?;
        Ok((lu.solve(&matrices.identity()?)?, status))
    }

    /// As [`Array::cholesky`].
    pub fn cholesky(&self) -> Result<Self> {
        let (factors, _) = Matrices::square("cholesky", self)?.factored(true)?;
        let l = factors.half(Triangle::Lower, false)?;
        factors.must_lack(Fault::NotPositive).map(|()| l)
    }

    /// As [`Array::cholesky_with_status`].
    pub fn cholesky_with_status(&self) -> Result<(Self, Self)> {
        let (factors, _) = Matrices::square("cholesky", self)?.factored(true)?;
        let (factors, status) = factors.with_status(Fault::NotPositive)?;
        Ok((factors.half(Triangle::Lower, false)?, status))
    }

    /// As [`Array::solve_triangular`].
    pub fn solve_triangular(&self, b: &Self, half: Triangle) -> Result<Self> {
        let triangles = system("solve_triangular", self, b)?;
        let triangles = triangles.with(triangles.stack.in_memory()?);
        triangles.must_lack(Fault::Zero)?;
        triangles.solve_triangular(b, half)
    }

    /// As [`Array::solve_triangular_with_status`].
    pub fn solve_triangular_with_status(&self, b: &Self, half: Triangle) -> Result<(Self, Self)> {
        let (triangles, status) = system("solve_triangular", self, b)?.with_status(Fault::Zero)?;
        Ok((triangles.solve_triangular(b, half)?, status))
    }
}
