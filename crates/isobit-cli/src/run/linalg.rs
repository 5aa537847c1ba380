//! Linear algebra.

use isobit::DType::{Bf16, Complex32, Complex64, F16, F32, I8, U8};
use isobit::{AnyArray, Triangle};

use super::{Call, sparse};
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

/// The signs and then the logarithms, along a new first axis.
fn slogdet(a: &AnyArray) -> isobit::Result<AnyArray> {
    let (signs, logarithms) = a.slogdet()?;
    AnyArray::stack([&signs, &logarithms.cast(signs.dtype())?], 0)
}

ops! {
    "A" {
        "to_dense" => |call| sparse::to_dense(call);
        "inv": INEXACT => |a| a.inv();
        "det": INEXACT => |a| a.det();
        "slogdet": INEXACT => |a| slogdet(a);
        "qr_q": INEXACT => |a| a.qr().map(|(q, _)| q);
        "qr_r": INEXACT => |a| a.qr().map(|(_, r)| r);
        "cholesky": INEXACT => |a| a.cholesky();
        "cholesky_status": INEXACT => |a| a.cholesky_with_status().map(|(_, status)| status);
        "lu_l": INEXACT => |a| a.lu()?.l();
        "lu_u": INEXACT => |a| a.lu()?.u();
        "lu_rows": INEXACT => |a| a.lu().map(|lu| lu.rows().as_any().clone());
        "lu_status": INEXACT => |a| a.lu_with_status().map(|(_, status)| status);
    }
    "A B" {
        "dot": INEXACT => |call, a| dot(a, &call.like(1, a)?);
        "vdot": INEXACT => |call, a| a.flatten()?.dot(&call.like(1, a)?.flatten()?);
        "matmul" => |call| sparse::matmul(call);
        "matmul_exact": &[F32, F16, Bf16] => |call, a| a.matmul_exact(&call.like(1, a)?);
        "matmul_widening": &[I8, U8] => |call, a| a.matmul_widening(&call.like(1, a)?);
        "solve": INEXACT => |call, a| a.solve(&call.like(1, a)?);
        "lstsq": INEXACT => |call, a| a.lstsq(&call.like(1, a)?);
        "solve_lower": INEXACT => |call, a| a.solve_triangular(&call.like(1, a)?, Triangle::Lower);
        "solve_upper": INEXACT => |call, a| a.solve_triangular(&call.like(1, a)?, Triangle::Upper);
    }
    "A B [--axis N]" {
        "vecdot": NUMBER => |call, a| a.vecdot(&call.like(1, a)?, call.axis_or(-1));
    }
    "A B [-k AXES]" {
        "tensordot": NUMBER => |call, a| tensordot(call, a);
    }
}
