//! Counting how often each integer occurs.

use isobit_core::job::Fold;
use isobit_core::trace::Wide;
use isobit_core::{DType, Error, Kind, Result};

use super::bounds::{Indices, OutOfRange};
use crate::array::{AnyArray, Array};
use crate::element::{Class, Integer};
use crate::engine::{Operands, Reduction, Strided};

/// The largest of some integers, unless one is negative. It waits for the device.
fn highest(x: &Strided) -> Result<u64> {
    // As unsigned numbers, the negative ones lie above all others.
    let bits = Reduction::new(Fold::Max, DType::U64).run(&x.lazy()?, ..)?.read(0)?;
    let is_negative = x.dtype.kind() == Kind::Signed && bits >> (8 * x.dtype.bytes() - 1) == 1;
    if !is_negative {
        return Ok(bits);
    }
    let lowest =
        AnyArray::new(x.clone()).min(..)?.cast(DType::I64)?.stored()?.read(0)?.cast_signed();
    Err(Error::InvalidArgument(format!("bincount: {lowest} is negative")))
}

/// The bins that some integers need, or `min_len` if that is more. It waits for the device.
pub fn bins_needed(x: &Strided, min_len: usize) -> Result<usize> {
    let needed = if x.len() == 0 { 0 } else { highest(x)?.saturating_add(1) };
    Ok(usize::try_from(needed).unwrap_or(usize::MAX).max(min_len))
}

impl<T: Integer> Array<T> {
    /// How often each number from 0 to the largest occurs, in at least `min_len` counts. A negative
    /// element is an error. It waits for the extremes.
    #[doc = example!("assert_eq!(device.array(&[2, 0, 2])?.bincount(4)?.to_vec()?, [1, 0, 2, 0]);")]
    pub fn bincount(&self, min_len: usize) -> Result<Array<u64>> {
        self.any.bincount(min_len).map(Array::new)
    }

    /// How often each number below `len` occurs, with no wait. Any other, negative or not, is out of range.
    #[doc = example!("assert_eq!(device.array(&[1, 0, 1, 5])?.bincount_with(2, OutOfRange::Skip)?.to_vec()?, [1, 2]);")]
    pub fn bincount_with(&self, len: usize, mode: OutOfRange) -> Result<Array<u64>> {
        self.any.bincount_with(len, mode).map(Array::new)
    }
}

impl AnyArray {
    /// As [`Array::bincount`].
    pub fn bincount(&self, min_len: usize) -> Result<Self> {
        let x = self.of_class("bincount", Class::Integer)?.stored()?;
        let len = bins_needed(&x, min_len)?;
        Self::new(x).bincount_with(len, OutOfRange::Skip)
    }

    /// As [`Array::bincount_with`].
    pub fn bincount_with(&self, len: usize, mode: OutOfRange) -> Result<Self> {
        let indices =
            Indices::new(self.of_class("bincount", Class::Integer)?, len, false, Some(mode))?;
        let bin = |values: &[Wide], _: &[_]| {
            let (place, exists) = indices.resolve(values[0]);
            Wide::select(exists, place, u64::MAX)
        };
        indices.checked(|| Operands::of(&indices.array)?.tally(len, bin)).map(Self::new)
    }
}
