//! Groups of rows that have equal keys.

use std::fmt;

use isobit_core::job::MAX_ROWS;
use isobit_core::{DType, Error, Result};

use super::segments::Segments;
use crate::array::{AnyArray, Array};
use crate::element::{Class, Ordered, Summable};
use crate::engine::{Elements, Marks, Strided, gather, gather_axis, mismatch};
use crate::ops::order::{Payload, Sort, heads, sort};

/// The rows that have each distinct key, as [`Array::group_by`] finds them. Any number of arrays can then be folded by
/// them, with no wait.
#[derive(Clone)]
pub struct Groups {
    /// The rows, sorted by their keys.
    order: Strided,
    /// The runs of equal keys in that order.
    runs: Segments,
}

impl Groups {
    /// The number of groups.
    pub fn len(&self) -> usize {
        self.runs.len()
    }

    /// Whether there are no groups.
    pub fn is_empty(&self) -> bool {
        self.runs.is_empty()
    }

    /// The number of rows in each group.
    #[doc = example!("assert_eq!(device.array(&[7, 3, 7])?.group_by()?.1.counts()?.to_vec()?, [1, 2]);")]
    pub fn counts(&self) -> Result<Array<u64>> {
        let counts = self.runs.offsets.lengths()?.then(DType::U64, |count| count)?;
        Ok(Array::new(AnyArray::new(counts.store()?)))
    }

    /// The rows of `x`, group by group. Nothing is moved yet.
    fn arranged(&self, op: &'static str, class: Class, x: &AnyArray) -> Result<AnyArray> {
        if x.of_class(op, class)?.shape().first() != Some(&self.order.len()) {
            return Err(mismatch(op, x.shape(), self.order.shape()));
        }
        x.part_by_part(&|part, _| {
            let rows = gather(&part.stored()?, &self.order, 0, false, &|row| (row, 1.into()))?;
            Ok(AnyArray::of(Elements::Fused(rows)))
        })
    }
}

impl fmt::Debug for Groups {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Groups({} of {} rows, {})", self.len(), self.order.len(), self.order.device)
    }
}

impl AnyArray {
    /// As [`Array::group_by`].
    pub fn group_by(&self) -> Result<(Self, Groups)> {
        let keys = self.of_class("group_by", Class::Ordered)?.stored()?;
        keys.must_have_rank("group_by", 1)?;
        Error::limit("the number of keys", keys.len(), MAX_ROWS as u64, "work in smaller pieces")?;
        let (sorted, order) = sort(&keys, Payload::Indices, Sort::ascending())?;
        let starts = Marks::of(&heads(&sorted)?)?.positions(DType::U32)?;
        let runs = Segments::of_runs(&starts, keys.len())?;
        Ok((Self::new(gather_axis(&sorted, &starts, 0)?), Groups { order, runs }))
    }

    /// As [`Array::group_sum`].
    pub fn group_sum(&self, groups: &Groups) -> Result<Self> {
        groups.arranged("group_sum", Class::Summable, self)?.segment_sum(&groups.runs)
    }

    /// As [`Array::group_mean`].
    pub fn group_mean(&self, groups: &Groups) -> Result<Self> {
        groups.arranged("group_mean", Class::Summable, self)?.segment_mean(&groups.runs)
    }

    /// As [`Array::group_min`].
    pub fn group_min(&self, groups: &Groups) -> Result<Self> {
        groups.arranged("group_min", Class::Ordered, self)?.segment_min(&groups.runs, None)
    }

    /// As [`Array::group_max`].
    pub fn group_max(&self, groups: &Groups) -> Result<Self> {
        groups.arranged("group_max", Class::Ordered, self)?.segment_max(&groups.runs, None)
    }
}

/// A doctest on `a`, whose groups are `[2]` and `[1, 4]`.
macro_rules! on_groups {
    ($check:literal) => {
        example!(
            "let a = device.array(&[1i32, 2, 4])?;",
            "let (keys, groups) = device.array(&[7, 3, 7])?.group_by()?;",
            $check
        )
    };
}

impl<T: Ordered> Array<T> {
    /// The distinct keys of this vector, as [`unique`](Self::unique) gives them, and the rows that have each. It waits
    /// for their number.
    #[doc = on_groups!("assert_eq!((keys.to_vec()?, a.group_sum(&groups)?.to_vec()?), (vec![3, 7], vec![2, 5]));")]
    pub fn group_by(&self) -> Result<(Self, Groups)> {
        let (keys, groups) = self.any.group_by()?;
        Ok((Self::new(keys), groups))
    }

    /// The [`min`](Self::min) of each group of rows.
    #[doc = on_groups!("assert_eq!(a.group_min(&groups)?.to_vec()?, [2, 1]);")]
    pub fn group_min(&self, groups: &Groups) -> Result<Self> {
        self.any.group_min(groups).map(Self::new)
    }

    /// The [`max`](Self::max) of each group of rows.
    #[doc = on_groups!("assert_eq!(a.group_max(&groups)?.to_vec()?, [2, 4]);")]
    pub fn group_max(&self, groups: &Groups) -> Result<Self> {
        self.any.group_max(groups).map(Self::new)
    }
}

impl<T: Summable> Array<T> {
    /// The [`sum`](Self::sum) of each group of rows. The first axis has a row for each key.
    #[doc = on_groups!("assert_eq!(a.group_sum(&groups)?.to_vec()?, [2, 5]);")]
    pub fn group_sum(&self, groups: &Groups) -> Result<Array<T::Sum>> {
        self.any.group_sum(groups).map(Array::new)
    }

    /// The [`mean`](Self::mean) of each group of rows.
    #[doc = on_groups!("assert_eq!(a.group_mean(&groups)?.to_vec()?, [2.0, 2.5]);")]
    pub fn group_mean(&self, groups: &Groups) -> Result<Array<T::Mean>> {
        self.any.group_mean(groups).map(Array::new)
    }
}
