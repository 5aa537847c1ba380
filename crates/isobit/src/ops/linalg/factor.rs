//! Factoring a stack of matrices and solving its triangles, by the backend's kernels where it has them.
//!
//! Every array here is a stack of rank 3, of a real or complex float.

use isobit_core::job::{Factor, FactorAny, Substitute, SubstituteAny};
use isobit_core::{DType, Result};

use super::composed::{elimination, sides};
use crate::array::AnyArray;
use crate::engine::{Rearrange, Strided};

/// The half of a square matrix that is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Triangle {
    /// The diagonal and below.
    Lower,
    /// The diagonal and above.
    Upper,
}

/// The elements row-major in one buffer that nothing shares, where the parts of a `Complex64` are neighbours.
pub fn writable(x: AnyArray) -> Result<Strided> {
    let (dtype, shape) = (x.dtype(), sides(&x));
    let mut packed = x.elements.interleaved()?.packed()?;
    drop(x);
    packed.unshare()?;
    packed.reinterpret(dtype, &shape)
}

/// The elements in one buffer, with no negative stride.
fn readable(x: &AnyArray) -> Result<Strided> {
    match x.dtype() {
        DType::Complex64 => x.elements.interleaved()?.packed()?.reinterpret(x.dtype(), x.shape()),
        _ => x.stored()?.forwards(),
    }
}

/// Whether the kernels for one `f32` matrix, run for each in turn, take fewer launches than maps over the batch do.
fn is_faster_one_by_one(stack: &AnyArray) -> bool {
    let [batch, n, _] = sides(stack);
    stack.dtype() == DType::F32 && batch < n
}

/// The packed factors, and a column with the original index of each row. For Cholesky that is empty.
pub fn factor(stack: AnyArray, cholesky: bool) -> Result<[AnyArray; 2]> {
    let ([batch, n, _], dtype, device) = (sides(&stack), stack.dtype(), stack.device().clone());
    let rows_shape = [batch, if cholesky { 0 } else { n }, 1];
    let no_rows = || Strided::alloc(&device, &rows_shape, DType::U32).map(AnyArray::new);
    if stack.is_empty() {
        return Ok([stack, no_rows()?]);
    }
    let job = FactorAny::new(Factor { n, cholesky }, batch, dtype)?;
    let mut factors = writable(stack)?;
    let rows = if (batch, dtype) == (1, DType::F32) {
        let job = Factor { n, cholesky }.check()?;
        Some(device.run("factor", n * n, |on| on.factor(&job, factors.exclusive()?))?)
    } else {
        device.run("factor_any", factors.len(), |on| on.factor_any(&job, factors.exclusive()?))?
    };
    let stack = AnyArray::of_packed(factors)?;
    match rows {
        Some(rows) => {
            Ok([stack, AnyArray::new(Strided::new(&device, rows, &rows_shape, DType::U32)?)])
        }
        None if is_faster_one_by_one(&stack) => {
            let each = (0..batch).map(|matrix| factor(stack.narrow(0, matrix, 1)?, cholesky));
            let each = each.collect::<Result<Vec<_>>>()?;
            let joined =
                |which: usize| AnyArray::concatenate(each.iter().map(|both| &both[which]), 0);
            Ok([joined(0)?, joined(1)?])
        }
        None if cholesky => Ok([elimination::cholesky(stack)?, no_rows()?]),
        None => elimination::lu(stack),
    }
}

/// The solution of each triangle for its right-hand sides. With `unit`, the diagonal is taken as 1.
pub fn substitute(
    triangles: &AnyArray,
    right_sides: AnyArray,
    half: Triangle,
    unit: bool,
) -> Result<AnyArray> {
    if right_sides.is_empty() {
        return Ok(right_sides);
    }
    let ([batch, n, cols], dtype, device) =
        (sides(&right_sides), triangles.dtype(), triangles.device());
    let (stored, upper) = (readable(triangles)?, half == Triangle::Upper);
    let each = || Substitute { triangle: stored.as_matrices(), n, cols, upper, unit };
    let job = SubstituteAny::new(each(), batch, dtype)?;
    let mut x = writable(right_sides)?;
    let is_solved = if (batch, dtype) == (1, DType::F32) {
        let job = each().check()?;
        device.run("substitute", n * cols, |on| on.substitute(&job, x.exclusive()?))?;
        true
    } else {
        device.run("substitute_any", x.len(), |on| on.substitute_any(&job, x.exclusive()?))?
    };
    let x = AnyArray::of_packed(x)?;
    if is_solved {
        return Ok(x);
    }
    if is_faster_one_by_one(triangles) {
        let solved = |matrix: usize| {
            substitute(&triangles.narrow(0, matrix, 1)?, x.narrow(0, matrix, 1)?, half, unit)
        };
        return AnyArray::concatenate(&(0..batch).map(solved).collect::<Result<Vec<_>>>()?, 0);
    }
    match half {
        Triangle::Lower => elimination::substitute(triangles, x, unit),
        Triangle::Upper => {
            elimination::substitute(&triangles.flip([1, 2])?, x.flip(1)?, unit)?.flip(1)?.copy()
        }
    }
}
