//! The QR factorisation and least squares.

use isobit_core::trace::{Wide, Word};
use isobit_core::{DType, Error, Result};

use super::composed::elimination::split;
use super::composed::{by_place, by_place_once, sides};
use super::determinant::times_power;
use super::factor::{Triangle, substitute};
use super::householder::{self, Block, conjugated};
use super::matrices::Matrices;
use crate::array::AnyArray;
use crate::engine::{Operands, Rearrange, first_true};
use crate::expr::{Value, arithmetic, complex};

/// Columns that a change of so many epsilons makes dependent lack full rank. Singular matrices measure up to 2.
const ROUNDINGS: f64 = 8.0;
/// An inverse that is under twice 2 to this power is far from that in either float type.
const PLAIN_BITS: usize = 12;
/// With more columns, few matrices have a diagonal that shows it.
const FEW_COLUMNS: usize = 24;

/// The columns of a stack as rows, each scaled by a power of two to near 1, and a column of the exponents taken out.
fn scaled_columns(stack: &AnyArray) -> Result<[AnyArray; 2]> {
    let biased = stack
        .then(DType::U32, &|x| Value::new(complex::exponent(x), DType::U32))?
        .max(1)?
        .insert_axis(2)?;
    let scaled = by_place_once(&[&stack.move_axis(1, 2)?, &biased], stack.dtype(), |values, _| {
        values[0] * values[0].power_of_two(Word::from(2 * values[0].bias()) - values[1].bits.low)
    })?;
    Ok([scaled.copy()?, biased])
}

/// The factors of matrices that are not empty, once their columns have been scaled.
struct Factors {
    blocks: Vec<Block>,
    /// The transpose of `R`.
    lower: AnyArray,
    /// The biased exponent that each column has been divided by.
    exponents: AnyArray,
}

impl Factors {
    fn new(stack: &AnyArray) -> Result<Self> {
        let [columns, exponents] = scaled_columns(stack)?;
        let (blocks, lower) = householder::factor(columns)?;
        Ok(Self { blocks, lower, exponents })
    }

    fn q(&self) -> Result<AnyArray> {
        householder::orthonormal_columns(&self.blocks)?.move_axis(1, 2)?.copy()
    }

    /// That of the matrices as they were given.
    fn r(&self) -> Result<AnyArray> {
        let (upper, exponents) = (self.lower.move_axis(1, 2)?, self.exponents.move_axis(1, 2)?);
        by_place_once(&[&upper, &exponents], upper.dtype(), |values, _| {
            values[0] * values[0].power_of_two(values[1].bits.low)
        })?
        .copy()
    }

    /// Whether a few columns are so far from dependent that no inverse is needed to tell. It waits.
    ///
    /// With columns of norm 1, the norm of the inverse of `R` is under 2 over the product of its diagonal.
    fn is_plainly_independent(&self) -> Result<bool> {
        let (dtype, [_, lines, _]) = (self.lower.dtype(), sides(&self.lower));
        if lines > FEW_COLUMNS {
            return Ok(false);
        }
        let is_doubtful = |x: &[Wide]| {
            let mut inputs = x.iter().copied();
            let [row, col] = [0; 2].map(|_| inputs.next().expect("there are two coordinates"));
            let element = Value::next(&mut inputs, dtype);
            let size = arithmetic::abs(element);
            let [all, own] = [size, size.zero().except(row.equals(col), size)]
                .map(|size| (size * size).row_sum());
            // Each element of the diagonal must make up its share of the product, in whole bits.
            let least_square = 1.0 / f64::from(1u32 << (2 * PLAIN_BITS / lines));
            vec![(own.greater(all * all.scalar(least_square)) ^ 1).into()]
        };
        let operands = Operands::over(self.lower.device(), self.lower.shape());
        let operands = operands.coordinate(1)?.coordinate(2)?.elements(&self.lower.elements)?;
        let operands = operands.recurring("independence", &[dtype as usize, lines]);
        let doubts = operands.reduce_rows(&2.into(), &[DType::Bool], Box::new(is_doubtful))?;
        Ok(first_true(&doubts[0].lazy()?)?.is_none())
    }

    /// Fails at the first column that is within rounding a combination of those before it. It waits.
    ///
    /// With columns of norm 1 in `R`, that is the first huge column of its inverse. The diagonal of `R` alone would miss
    /// a small column that is the difference of two large ones.
    fn must_have_full_rank(&self, matrices: &Matrices) -> Result<()> {
        if self.is_plainly_independent()? {
            return Ok(());
        }
        let (dtype, [_, lines, _]) = (self.lower.dtype(), sides(&self.lower));
        let row_norms = |x: &AnyArray| match dtype == dtype.part() {
            true => x.norm(2)?.insert_axis(2),
            false => x.then(dtype.part(), &arithmetic::abs)?.norm(2)?.insert_axis(2),
        };
        let norms = row_norms(&self.lower)?;
        let diagonal =
            by_place_once(&[&norms.broadcast(self.lower.shape())?], dtype, |norm, place| {
                norm[0].zero().except(place[1].equals(place[2]), norm[0])
            })?;
        let inverse = substitute(&self.lower, diagonal, Triangle::Lower, false)?;
        let total = norms.sum(1)?.insert_axis(2)?;
        let is_dependent =
            by_place_once(&[&row_norms(&inverse)?, &total], DType::Bool, |values, _| {
                let epsilon = values[0].by_type(f32::EPSILON.into(), f64::EPSILON);
                let is_moderate =
                    (values[0] * epsilon).less_equal(values[0].constant(1.0 / ROUNDINGS));
                (is_moderate.equals(0) & values[1].is_finite()).into()
            })?;
        let Some(place) = first_true(&is_dependent.lazy()?)? else { return Ok(()) };
        Err(Error::RankDeficient {
            matrix: (!matrices.batch.is_empty()).then_some(place / lines),
            line: place % lines,
        })
    }

    /// The solutions of the least norm, for the adjoints of the matrices. Each equation has been scaled.
    fn solve_adjoint(&self, right_sides: &AnyArray) -> Result<AnyArray> {
        let (dtype, offset) = (self.lower.dtype(), 1 << 16);
        let largest = by_place(&[right_sides, &self.exponents], DType::U32, &|values, _| {
            Value::new(complex::exponent(values[0]) + offset - values[1].bits.low, DType::U32)
        })?;
        let largest = largest.max(1)?.insert_axis(1)?;
        let scaled = by_place(&[right_sides, &self.exponents, &largest], dtype, &|values, _| {
            let [own, largest] = [values[1].bits.low, values[2].bits.low - offset];
            times_power(values[0], Word::from(values[0].bias()) - own - largest)
        })?;
        let y = substitute(&conjugated(&self.lower)?, scaled, Triangle::Lower, false)?;
        by_place(&[&self.q()?.matmul(&y)?, &largest], dtype, &|values, _| {
            times_power(values[0], values[1].bits.low - offset)
        })?
        .copy()
    }

    /// The least-squares solutions, for matrices that are not wide.
    fn solve(&self, right_sides: &AnyArray) -> Result<AnyArray> {
        let ([mut rest, exponents], mut strips) = (scaled_columns(right_sides)?, Vec::new());
        for block in &self.blocks {
            let [top, below] = split(&block.times(&rest, true)?, 2, block.width())?;
            strips.push(top.copy()?);
            rest = below;
        }
        let projected = match strips.len() {
            1 => strips.remove(0).move_axis(1, 2)?,
            _ => AnyArray::concatenate(&strips, 2)?.move_axis(1, 2)?,
        };
        let x = substitute(&self.lower.move_axis(1, 2)?, projected, Triangle::Upper, false)?;
        by_place_once(
            &[&x, &exponents.move_axis(1, 2)?, &self.exponents],
            x.dtype(),
            |values, _| times_power(values[0], values[1].bits.low - values[2].bits.low),
        )?
        .copy()
    }
}

/// The solutions for one stack of right-hand sides.
fn least_squares(matrices: &Matrices, right_sides: &AnyArray) -> Result<AnyArray> {
    let (a, [batch, rows, cols]) = (&matrices.stack, sides(&matrices.stack));
    if a.is_empty() || right_sides.is_empty() {
        return AnyArray::zeros(a.device(), [batch, cols, sides(right_sides)[2]], a.dtype());
    }
    let factors =
        Factors::new(&if rows < cols { conjugated(a)?.move_axis(1, 2)? } else { a.clone() })?;
    factors.must_have_full_rank(matrices)?;
    if rows < cols { factors.solve_adjoint(right_sides) } else { factors.solve(right_sides) }
}

impl AnyArray {
    /// As [`Array::qr`](crate::Array::qr).
    pub fn qr(&self) -> Result<(Self, Self)> {
        let matrices = Matrices::new("qr", self)?;
        let [batch, rows, cols] = sides(&matrices.stack);
        let [q, r] = if self.is_empty() {
            let zeros = |shape: [usize; 3]| Self::zeros(self.device(), shape, self.dtype());
            [zeros([batch, rows, rows.min(cols)])?, zeros([batch, rows.min(cols), cols])?]
        } else {
            let factors = Factors::new(&matrices.stack)?;
            [factors.q()?, factors.r()?]
        };
        Ok((matrices.with(q).unstacked()?, matrices.with(r).unstacked()?))
    }

    /// As [`Array::lstsq`](crate::Array::lstsq).
    pub fn lstsq(&self, b: &Self) -> Result<Self> {
        let matrices = Matrices::new("lstsq", self)?;
        matrices.solving("lstsq", b, &|right_sides| least_squares(&matrices, &right_sides))
    }
}
