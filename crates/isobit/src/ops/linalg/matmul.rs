//! The matrix products.

use half::{bf16, f16};
use isobit_core::{DType, Result};

use super::stacks::{Sums, multiply};
use crate::array::{AnyArray, Array};
use crate::element::{Class, Number, require_type};
use crate::engine::{Rearrange, broadcast, mismatch};

/// A product with NumPy's rules for vectors and batches, which is made in `dtype`.
fn product(
    op: &'static str,
    left: &AnyArray,
    right: &AnyArray,
    dtype: DType,
    sums: Sums,
) -> Result<AnyArray> {
    require_type(op, left.dtype(), right.dtype())?;
    left.device().must_be(right.device())?;
    let misfit = || mismatch(op, left.shape(), right.shape());
    let a = if left.rank() == 1 { left.insert_axis(0)? } else { left.clone() };
    let b = if right.rank() == 1 { right.insert_axis(1)? } else { right.clone() };
    let (Some((a_batch, &[m, k])), Some((b_batch, &[depth, n]))) =
        (a.shape().split_last_chunk(), b.shape().split_last_chunk())
    else {
        return Err(misfit());
    };
    let batch = broadcast(op, a_batch, b_batch).ok().filter(|_| k == depth).ok_or_else(misfit)?;
    let mut shape = batch.clone();
    shape.extend((left.rank() > 1).then_some(m).into_iter().chain((right.rank() > 1).then_some(n)));
    if k == 0 || shape.contains(&0) {
        return AnyArray::zeros(a.device(), shape, dtype);
    }
    multiply(&a, &b, &batch, dtype, sums)?.reshape(shape)
}

impl AnyArray {
    /// As [`Array::matmul`].
    pub fn matmul(&self, other: &Self) -> Result<Self> {
        let dtype = self.of_class("matmul", Class::Number)?.dtype();
        let product = product("matmul", self, other, dtype.widened(), Sums::InBlocks)?;
        if product.dtype() == dtype { Ok(product) } else { product.cast(dtype) }
    }

    /// As [`Array::matmul_exact`].
    pub fn matmul_exact(&self, other: &Self) -> Result<Self> {
        self.of_class("matmul_exact", Class::Among(&[DType::F32, DType::F16, DType::Bf16]))?;
        product("matmul_exact", self, other, DType::F32, Sums::Exact)
    }

    /// As [`Array::matmul_widening`].
    pub fn matmul_widening(&self, other: &Self) -> Result<Self> {
        self.of_class("matmul_widening", Class::Among(&[DType::I8, DType::U8]))?;
        product("matmul_widening", self, other, DType::I32, Sums::InBlocks)
    }
}

impl<T: Number> Array<T> {
    /// The matrix product, with NumPy's rules for vectors and batches. Transposed and sliced
    /// views are read in place, unless a batch axis is the innermost in memory. `Complex64`s and integers of under 32
    /// bits may be copied.
    ///
    /// Each float is a chain of `fma` from +0 over each block of 1024 terms, and the blocks are
    /// added in order. So a row's result never depends on the other rows. Each part of a complex number is the real
    /// product of twice the depth, in which a term's real factor from `self` comes before its imaginary one. Integers
    /// keep their type and wrap.
    #[doc = example!(
        "let a = device.array(&[1.0f32, 2.0, 3.0, 4.0])?.reshape([2, 2])?;",
        "assert_eq!(a.t().matmul(&a)?.to_vec()?, [10.0, 14.0, 14.0, 20.0]);",
        "let i = device.full([1, 1], Complex32::I)?;",
        "assert_eq!(i.matmul(&i)?.item()?, -Complex32::ONE);"
    )]
    pub fn matmul(&self, other: &Self) -> Result<Self> {
        self.any.matmul(&other.any).map(Self::new)
    }
}

macro_rules! exact {
    ($($type:ident)*) => {$(
        impl Array<$type> {
            /// The correctly rounded matrix product, as `f32`s: each element is the [`dot`](Array::dot) of its row and
            /// its column. No order or padding of the inner dimension changes a bit. Shapes are as for
            /// [`matmul`](Array::matmul).
            #[doc = example!(
                concat!("let a = device.array(&[32768.0f32, 0.5, -32768.0])?.cast::<", stringify!($type), ">()?;"),
                "assert_eq!(a.matmul_exact(&a.slice(s![0])?.broadcast_to([3, 1])?)?.to_vec()?, [16384.0]);"
            )]
            pub fn matmul_exact(&self, other: &Self) -> Result<Array<f32>> {
                self.any.matmul_exact(&other.any).map(Array::new)
            }
        }
    )*};
}

exact!(f32 f16 bf16);

macro_rules! widening {
    ($($type:ident)*) => {$(
        impl Array<$type> {
            /// As [`matmul`](Array::matmul), with products and sums in `i32`. No sum of up to 33,025 terms wraps.
            #[doc = example!(
                concat!("let a = device.full([1, 2], 100", stringify!($type), ")?;"),
                "assert_eq!(a.matmul_widening(&a.t())?.item()?, 20_000);"
            )]
            pub fn matmul_widening(&self, other: &Self) -> Result<Array<i32>> {
                self.any.matmul_widening(&other.any).map(Array::new)
            }
        }
    )*};
}

widening!(i8 u8);
