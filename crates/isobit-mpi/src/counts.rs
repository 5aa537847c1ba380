//! Sums and counts at computed places.

use isobit::{AnyArray, Array, DType, Integer, Number, Ordered, PartialSums};

use crate::error::Result;
use crate::messages::Among;
use crate::ranks::Ranks;
use crate::shards::{Over, Shard, invalid};
use crate::sums::is_integer;

impl Ranks {
    /// [`add_at_axis`](Array::add_at_axis) along the first axis, where `indices` and `values` are
    /// shards: a vector, and a row for each index. `target` is whole, and must be the same on all
    /// ranks. After an error it is as it was.
    ///
    /// All of the target travels, as [`PartialSums`] whose width grows with the range of the
    /// values.
    pub fn add_at<T: Number, I: Integer>(
        &self,
        target: &mut Array<T>,
        indices: &Array<I>,
        values: &Array<T>,
    ) -> Result<()> {
        let Shard { rows, .. } = self.shard("add_at", values.as_any(), Over::Rows)?;
        let (old, indices, device) = (target.as_any(), indices.as_any(), target.device());
        self.must_share("a target", old)?;
        let len = self.together(|| match old.shape().split_first() {
            Some((&len, row))
                if *row == rows.shape()[1..] && indices.shape() == &rows.shape()[..1] =>
            {
                Ok(len)
            }
            _ => invalid(format!(
                "add_at needs a row of the target's {:?} for each of the indices {:?}, not {:?}",
                old.shape(),
                indices.shape(),
                rows.shape()
            )),
        })?;

        if is_integer(T::DTYPE) {
            let own = self.together(|| {
                let mut sums = AnyArray::zeros(device, old.shape(), T::DTYPE)?;
                sums.add_at(indices, &rows, Some(0), None).map(|()| sums)
            })?;
            let sums = self.added_integers(&own, Among::All)?;
            *target = self.finish(|| old + &sums)?;
            return Ok(());
        }

        let sums = self.merged(Among::All, || PartialSums::by_index(&rows, indices, len))?;
        // A place that gets no value keeps its bits, which rounding its sum would not do for -0 or a NaN.
        let hits = self.together(|| {
            let mut hits = AnyArray::zeros(device, [len], DType::U8)?;
            hits.put(indices, 1_u8, None, None).map(|()| hits)
        })?;
        let hits = self.across(&[hits], &|_| true, &|stacks| stacks[0].any(0))?;
        *target = self.finish(|| {
            let new = sums.merge(&PartialSums::along(old, [0; 0])?)?.round()?;
            let column = [&[len], &vec![1; old.rank() - 1][..]].concat();
            hits.reshape(column)?.select(&new, old)
        })?;
        Ok(())
    }

    /// The [`bincount`](Array::bincount) of the whole array.
    pub fn bincount<I: Integer>(&self, shard: &Array<I>, min_len: usize) -> Result<Array<u64>> {
        let Shard { rows, .. } =
            self.shard(&format!("bincount of at least {min_len}"), shard.as_any(), Over::All)?;
        let own = self.together(|| rows.bincount(min_len))?;
        let len = self.all_of(&[own.len()]).into_iter().fold(0, usize::max);
        let padded = self.together(|| {
            let padding = AnyArray::zeros(own.device(), [len - own.len()], own.dtype())?;
            AnyArray::concatenate([&own, &padding], 0)
        })?;
        let counts = self.added_integers(&padded, Among::All)?;
        self.finish(|| Ok(counts))
    }

    /// The [`histogram`](Array::histogram) of the whole array. `edges` must be the same on all
    /// ranks.
    pub fn histogram<T: Ordered>(&self, shard: &Array<T>, edges: &Array<T>) -> Result<Array<u64>> {
        let Shard { rows, .. } = self.shard("histogram", shard.as_any(), Over::All)?;
        self.must_share("edges", edges.as_any())?;
        let counts =
            self.added_integers(&self.together(|| rows.histogram(edges.as_any()))?, Among::All)?;
        self.finish(|| Ok(counts))
    }
}
