//! Linear algebra.

use isobit::DType::{Complex32, F32};
use isobit::{AnyArray, Lu, Triangle};

fn dot(a: &AnyArray, b: &AnyArray) -> isobit::Result<AnyArray> {
    match b.rank() {
        // NumPy's `dot` would pair every matrix of one with every matrix of the other.
        3.. if a.rank() > 1 => Err(isobit::Error::InvalidArgument(format!(
            "dot takes no second operand of rank {}: use matmul for a batch",
            b.rank()
        ))),
        rank if rank.max(a.rank()) <= 1 => a.dot(b),
        _ => a.matmul(b),
    }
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
        "dot": &[F32] => |call, a| dot(a, &call.like(1, a)?);
        "matmul": &[F32, Complex32] => |call, a| a.matmul(&call.like(1, a)?);
        "solve": &[F32] => |call, a| a.solve(&call.like(1, a)?);
        "solve_lower": &[F32] => |call, a| a.solve_triangular(&call.like(1, a)?, Triangle::Lower);
        "solve_upper": &[F32] => |call, a| a.solve_triangular(&call.like(1, a)?, Triangle::Upper);
    }
}
