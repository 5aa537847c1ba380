//! Linear algebra.

use isobit::DType::{Complex32, Complex64, F32};
use isobit::{AnyArray, Lu, Triangle};

use super::Call;
use crate::report::Result;
use crate::types::{INEXACT, NUMBER};

fn dot(a: &AnyArray, b: &AnyArray) -> isobit::Result<AnyArray> {
    match b.rank() {
        // NumPy's `dot` would pair every matrix of one with every matrix of the other.
        3.. if a.rank() > 1 => Err(isobit::Error::InvalidArgument(format!(
            "dot takes no second operand of rank {}: use matmul for a batch",
            b.rank()
        ))),
        // The library's `dot` conjugates its first operand, and NumPy's does not.
        0 | 1 if a.rank() <= 1 && matches!(a.dtype(), Complex32 | Complex64) => a.conj()?.dot(b),
        0 | 1 if a.rank() <= 1 => a.dot(b),
        _ => a.matmul(b),
    }
}

/// Pairs the last `-k` axes of `a` with the first of the other operand. As in NumPy, they are two by default.
fn tensordot(call: &Call<'_>, a: &AnyArray) -> Result<AnyArray> {
    let count = call.flags.k.unwrap_or(2).min(isobit::MAX_RANK + 1) as isize;
    Ok(a.tensordot(&call.like(1, a)?, Vec::from_iter(-count..0), Vec::from_iter(0..count))?)
}

fn lu(a: &AnyArray) -> isobit::Result<Lu> {
    a.downcast::<f32>()?.lu()
}

ops! {
    "A" {
        "inv": &[F32] => |a| a.inv();
        "cholesky": &[F32] => |a| a.cholesky();
        "lu_l": &[F32] => |a| lu(a)?.l().map(AnyArray::from);
        "lu_u": &[F32] => |a| lu(a)?.u().map(AnyArray::from);
        "lu_rows": &[F32] => |a| lu(a).map(|lu| lu.rows().as_any().clone());
    }
    "A B" {
        "dot": INEXACT => |call, a| dot(a, &call.like(1, a)?);
        "vdot": INEXACT => |call, a| a.flatten()?.dot(&call.like(1, a)?.flatten()?);
        "matmul": &[F32, Complex32] => |call, a| a.matmul(&call.like(1, a)?);
        "solve": &[F32] => |call, a| a.solve(&call.like(1, a)?);
        "solve_lower": &[F32] => |call, a| a.solve_triangular(&call.like(1, a)?, Triangle::Lower);
        "solve_upper": &[F32] => |call, a| a.solve_triangular(&call.like(1, a)?, Triangle::Upper);
    }
    "A B [--axis N]" {
        "vecdot": NUMBER => |call, a| a.vecdot(&call.like(1, a)?, call.axis_or(-1));
    }
    "A B [-k AXES]" {
        "tensordot": &[F32, Complex32] => |call, a| tensordot(call, a);
    }
}
