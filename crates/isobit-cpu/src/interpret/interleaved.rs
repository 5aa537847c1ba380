//! Two elements that take each step of a fast path in turn.
//!
//! A fast path is one long chain of dependent steps. With a second chain beside it, the processor has
//! work to do while it waits for each result.

use isobit_core::recipe::estimate::Lane;
use isobit_core::{DType, Op};

#[derive(Clone, Copy)]
pub struct Interleaved(pub u32, pub u32);

impl From<u32> for Interleaved {
    #[inline(always)]
    fn from(value: u32) -> Self {
        Self(value, value)
    }
}

/// A value and a test of each element, as the values and the tests of both.
#[inline(always)]
fn transposed(first: (u32, u32), second: (u32, u32)) -> (Interleaved, Interleaved) {
    (Interleaved(first.0, second.0), Interleaved(first.1, second.1))
}

impl Lane for Interleaved {
    type Double = (f64, f64);

    #[inline(always)]
    fn op(self, op: Op, b: impl Into<Self>, c: impl Into<Self>) -> Self {
        let (b, c) = (b.into(), c.into());
        Self(self.0.op(op, b.0, c.0), self.1.op(op, b.1, c.1))
    }

    #[inline(always)]
    fn widen(self, from: DType) -> Self::Double {
        (self.0.widen(from), self.1.widen(from))
    }

    #[inline(always)]
    fn to_float(self) -> Self {
        Self(self.0.to_float(), self.1.to_float())
    }

    #[inline(always)]
    fn narrow(y: Self::Double) -> (Self, Self) {
        transposed(u32::narrow(y.0), u32::narrow(y.1))
    }

    #[inline(always)]
    fn floor(y: Self::Double) -> (Self, Self) {
        transposed(u32::floor(y.0), u32::floor(y.1))
    }

    #[inline(always)]
    fn double(value: f64) -> Self::Double {
        (value, value)
    }

    #[inline(always)]
    fn mul(a: Self::Double, b: Self::Double) -> Self::Double {
        (a.0 * b.0, a.1 * b.1)
    }

    #[inline(always)]
    fn fma(a: Self::Double, b: Self::Double, c: Self::Double) -> Self::Double {
        (a.0.mul_add(b.0, c.0), a.1.mul_add(b.1, c.1))
    }
}
