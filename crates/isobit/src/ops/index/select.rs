//! Listing and keeping the elements that are not zero.

use isobit_core::trace::Wide;
use isobit_core::{DType, Result};

use crate::array::{AnyArray, Array};
use crate::element::{Class, Element, Index, require_type};
use crate::engine::{Marks, Strided, gather_axis, mismatch, must_index, resolve_axis};
use crate::expr::is_nonzero;

fn compress(x: &Strided, mask: &AnyArray, axis: usize) -> Result<AnyArray> {
    require_type("a mask", DType::Bool, mask.dtype())?;
    x.device.must_be(mask.device())?;
    let index = if mask.len() > u32::MAX as usize { DType::U64 } else { DType::U32 };
    gather_axis(x, &Marks::of(&mask.lazy()?)?.positions(index)?, axis).map(AnyArray::new)
}

for_arrays_and_fused! {
    impl<T: Element> {
        /// The row-major indices of the elements that are not zero, ascending. Subnormals and NaNs
        /// count. It waits for their number.
        #[doc = example!("assert_eq!(device.array(&[0, 5, 0, 7])?.nonzero()?.to_vec()?, [1, 3]);")]
        pub fn nonzero(&self) -> Result<Array<u32>> {
            self.nonzero_as()
        }

        /// [`nonzero`](Self::nonzero) with indices of a chosen type.
        #[doc = example!("assert_eq!(device.array(&[0, 5])?.nonzero_as::<u64>()?.to_vec()?, [1]);")]
        pub fn nonzero_as<I: Index>(&self) -> Result<Array<I>> {
            self.any.nonzero(I::DTYPE).map(Array::new)
        }
    }
}

impl<T: Element> Array<T> {
    /// Each element's row-major index, or -1 where it is zero.
    #[doc = example!("assert_eq!(device.array(&[0, 5, 0, 7])?.nonzero_map()?.to_vec()?, [-1, 1, -1, 3]);")]
    pub fn nonzero_map(&self) -> Result<Array<i64>> {
        self.any.nonzero_map().map(Array::new)
    }

    /// The elements where `mask`, of the same shape, is true, in row-major order: NumPy's
    /// `a[mask]`. It waits for their number.
    #[doc = example!("let a = device.array(&[3, -1, 4])?;", "assert_eq!(a.extract(&a.greater(0)?)?.to_vec()?, [3, 4]);")]
    pub fn extract(&self, mask: &Array<bool>) -> Result<Self> {
        self.any.extract(&mask.any).map(Self::new)
    }

    /// Keeps the places of an axis where `mask`, of that axis's length, is true.
    #[doc = example!(
        "let a = device.arange::<i32>(4)?.reshape([2, 2])?;",
        "assert_eq!(a.compress(&device.array(&[false, true])?, 0)?.to_vec()?, [2, 3]);"
    )]
    pub fn compress(&self, mask: &Array<bool>, axis: isize) -> Result<Self> {
        self.any.compress(&mask.any, axis).map(Self::new)
    }
}

impl AnyArray {
    /// As [`Array::nonzero_as`], with indices of `u32` or `u64`.
    pub fn nonzero(&self, index: DType) -> Result<Self> {
        Class::INDEX.require("index", index)?;
        must_index(self.len(), index)?;
        let flags =
            self.lazy()?.then(DType::Bool, |value| is_nonzero(value, self.dtype()).into())?;
        Marks::of(&flags)?.positions(index).map(Self::new)
    }

    /// As [`Array::nonzero_map`].
    pub fn nonzero_map(&self) -> Result<Self> {
        let index =
            |x: &[Wide], _: &[_]| Wide::select(is_nonzero(x[0], self.dtype()), x[1], u64::MAX);
        self.lazy()?.operands()?.flat_index()?.compute(DType::I64, index)?.store().map(Self::new)
    }

    /// As [`Array::extract`].
    pub fn extract(&self, mask: &Self) -> Result<Self> {
        if mask.shape() != self.shape() {
            return Err(mismatch("extract", self.shape(), mask.shape()));
        }
        compress(&self.stored()?.flatten()?, mask, 0)
    }

    /// As [`Array::compress`].
    pub fn compress(&self, mask: &Self, axis: isize) -> Result<Self> {
        let axis = resolve_axis(axis, self.rank())?;
        if mask.shape() != [self.shape()[axis]] {
            return Err(mismatch("compress", self.shape(), mask.shape()));
        }
        compress(&self.stored()?, mask, axis)
    }
}
