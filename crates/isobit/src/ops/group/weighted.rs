//! Bins that hold sums of weights, in place of counts.

use isobit_core::{DType, Result};

use super::at::Call;
use super::combine::Combination;
use super::folds::sum_type;
use crate::array::{AnyArray, AnyOperand, Array};
use crate::element::{Class, Integer, Ordered, Summable};
use crate::engine::mismatch;
use crate::ops::index::{OutOfRange, bins_needed};
use crate::ops::order::Bins;

/// The sum of the weights in each of `len` bins, given the bin of each.
fn weigh(
    op: &'static str,
    bins: &AnyArray,
    weights: &AnyArray,
    len: usize,
    mode: OutOfRange,
) -> Result<AnyArray> {
    if weights.of_class(op, Class::Summable)?.shape() != bins.shape() {
        return Err(mismatch(op, bins.shape(), weights.shape()));
    }
    let dtype = sum_type(weights.dtype());
    let terms = if dtype == weights.dtype() {
        weights.clone()
    } else {
        weights.then(dtype, &|x| x.cast(dtype))?
    };
    let mut sums = AnyArray::zeros(bins.device(), [len], dtype)?;
    let call = Call { op, how: Combination::Sum, axis: None, mode: Some(mode), from_end: false };
    call.run(&mut sums, bins, terms.argument())?;
    Ok(sums)
}

impl AnyArray {
    /// As [`Array::bincount_weighted`].
    pub fn bincount_weighted(&self, weights: &Self, min_len: usize) -> Result<Self> {
        let keys = self.of_class("bincount", Class::Integer)?.stored()?;
        let len = bins_needed(&keys, min_len)?;
        weigh("bincount", &Self::new(keys), weights, len, OutOfRange::Skip)
    }

    /// As [`Array::bincount_weighted_with`].
    pub fn bincount_weighted_with(
        &self,
        weights: &Self,
        len: usize,
        mode: OutOfRange,
    ) -> Result<Self> {
        weigh("bincount", self.of_class("bincount", Class::Integer)?, weights, len, mode)
    }

    /// As [`Array::histogram_weighted`].
    pub fn histogram_weighted(&self, edges: &Self, weights: &Self) -> Result<Self> {
        let bins = Bins::new(self, edges)?;
        let numbers =
            bins.operands()?.compute(DType::U32, |values, tables| bins.bin_of(values, tables))?;
        weigh("histogram", &Self::new(numbers.store()?), weights, bins.count(), OutOfRange::Skip)
    }
}

impl<T: Integer> Array<T> {
    /// As [`bincount`](Self::bincount), where a bin has the [`sum`](Self::sum) of the weights of its elements. The
    /// weights have this array's shape.
    #[doc = example!(
        "let weights = device.array(&[0.5f32, 2.0, 0.25])?;",
        "assert_eq!(device.array(&[2, 0, 2])?.bincount_weighted(&weights, 0)?.to_vec()?, [2.0, 0.0, 0.75]);"
    )]
    pub fn bincount_weighted<W: Summable>(
        &self,
        weights: &Array<W>,
        min_len: usize,
    ) -> Result<Array<W::Sum>> {
        self.any.bincount_weighted(&weights.any, min_len).map(Array::new)
    }

    /// The same for the numbers below `len`, with no wait, as in [`bincount_with`](Self::bincount_with).
    #[doc = example!(
        "let (keys, weights) = (device.array(&[1, 9, 1])?, device.array(&[3i32, 4, 5])?);",
        "assert_eq!(keys.bincount_weighted_with(&weights, 2, OutOfRange::Skip)?.to_vec()?, [0, 8]);"
    )]
    pub fn bincount_weighted_with<W: Summable>(
        &self,
        weights: &Array<W>,
        len: usize,
        mode: OutOfRange,
    ) -> Result<Array<W::Sum>> {
        self.any.bincount_weighted_with(&weights.any, len, mode).map(Array::new)
    }
}

impl<T: Ordered> Array<T> {
    /// As [`histogram`](Self::histogram), where a bin has the [`sum`](Self::sum) of the weights of its elements. The
    /// weights have this array's shape.
    #[doc = example!(
        "let (a, edges) = (device.array(&[0.5f32, 1.0, 2.0])?, device.array(&[0.0f32, 1.0, 2.0])?);",
        "assert_eq!(a.histogram_weighted(&edges, &device.array(&[3i32, 4, 5])?)?.to_vec()?, [3, 9]);"
    )]
    pub fn histogram_weighted<W: Summable>(
        &self,
        edges: &Self,
        weights: &Array<W>,
    ) -> Result<Array<W::Sum>> {
        self.any.histogram_weighted(&edges.any, &weights.any).map(Array::new)
    }
}
