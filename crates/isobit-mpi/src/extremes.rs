//! The least and the largest elements, and where they are.

use isobit::{AnyArray, Array, Axes, DType, Ordered};

use crate::error::Result;
use crate::ranks::Ranks;
use crate::shards::{Over, Shard, invalid};

/// A reduction along the first axis.
type Fold = fn(&AnyArray) -> isobit::Result<AnyArray>;

impl Shard {
    /// The rows, or a row of zeros if only other ranks have any. With none anywhere, a fold gives
    /// its own error.
    fn rows_to_fold(&self) -> isobit::Result<AnyArray> {
        if self.len() > 0 || self.total() == 0 {
            return Ok(self.rows.clone());
        }
        let shape = [&[1], &self.rows.shape()[1..]].concat();
        AnyArray::zeros(self.rows.device(), shape, self.rows.dtype())
    }

    /// Indices of its rows, as those of the whole array's.
    fn global(&self, indices: &AnyArray) -> isobit::Result<AnyArray> {
        &indices.cast(DType::U64)? + self.start as u64
    }
}

impl Ranks {
    pub(crate) fn extreme(&self, shard: &Shard, fold: Fold) -> Result<AnyArray> {
        let own = self.together(|| fold(&shard.rows_to_fold()?))?;
        self.across(&[own], &|rank| shard.lens[rank] > 0, &|stacks| fold(&stacks[0]))
    }

    /// `find` gives the index of each extreme, and keeps the axis.
    fn place_of_extreme(&self, shard: &Shard, find: Fold) -> Result<Array<u64>> {
        let own = self.together(|| {
            let rows = shard.rows_to_fold()?;
            let indices = find(&rows)?;
            Ok([
                rows.take_along_axis(&indices, 0, None)?.squeeze(0)?,
                shard.global(&indices)?.squeeze(0)?,
            ])
        })?;
        let first = |stacks: &[AnyArray]| {
            stacks[1].take_along_axis(&find(&stacks[0])?, 0, None)?.squeeze(0)
        };
        let places = self.across(&own, &|rank| shard.lens[rank] > 0, &first)?;
        self.finish(|| Ok(places))
    }

    /// The [`min`](Array::min) of the whole array, or of its rows.
    pub fn min<T: Ordered>(&self, shard: &Array<T>, over: Over) -> Result<Array<T>> {
        let least = self.extreme(&self.shard("min", shard.as_any(), over)?, |x| x.min(0))?;
        self.finish(|| Ok(least))
    }

    /// The [`max`](Array::max) of the whole array, or of its rows.
    pub fn max<T: Ordered>(&self, shard: &Array<T>, over: Over) -> Result<Array<T>> {
        let largest = self.extreme(&self.shard("max", shard.as_any(), over)?, |x| x.max(0))?;
        self.finish(|| Ok(largest))
    }

    /// The [`argmin`](Array::argmin) of the whole array, or along its rows.
    pub fn argmin<T: Ordered>(&self, shard: &Array<T>, over: Over) -> Result<Array<u64>> {
        let shard = self.shard("argmin", shard.as_any(), over)?;
        self.place_of_extreme(&shard, |x| x.argmin(Axes::from(0).keep(), DType::U64))
    }

    /// The [`argmax`](Array::argmax) of the whole array, or along its rows.
    pub fn argmax<T: Ordered>(&self, shard: &Array<T>, over: Over) -> Result<Array<u64>> {
        let shard = self.shard("argmax", shard.as_any(), over)?;
        self.place_of_extreme(&shard, |x| x.argmax(Axes::from(0).keep(), DType::U64))
    }

    /// The [`top_k`](Array::top_k) of the whole array or along its rows, with indices into the
    /// whole. Each rank gets the top `k` of every other.
    pub fn top_k<T: Ordered>(
        &self,
        shard: &Array<T>,
        k: usize,
        over: Over,
    ) -> Result<(Array<T>, Array<u64>)> {
        let shard = self.shard(&format!("top_k of {k}"), shard.as_any(), over)?;
        let (values, indices) = self.together(|| {
            if k > shard.total() {
                return invalid(format!("top_k cannot take {k} of {} elements", shard.total()));
            }
            let (values, indices) = shard.rows.top_k(k.min(shard.len()), 0)?;
            Ok((values, shard.global(&indices)?))
        })?;
        let lens = Vec::from_iter(shard.lens.iter().map(|&len| k.min(len)));
        let (values, indices) = (self.all_rows(&values, &lens)?, self.all_rows(&indices, &lens)?);
        let (top, places) = self.together(|| values.top_k(k, 0))?;
        Ok((self.finish(|| Ok(top))?, self.finish(|| indices.take_along_axis(&places, 0, None))?))
    }
}
