//! Sums, and what is made of them.

use isobit::{
    AnyArray, Array, DType, Ddof, Float, Number, Ordered, PartialSums, SumExtent, Summable,
};

use crate::error::Result;
use crate::messages::Among;
use crate::ranks::Ranks;
use crate::shards::{Over, Shard, invalid};

/// Whether sums of this type wrap, so that plain addition merges them.
pub fn is_integer(dtype: DType) -> bool {
    use DType::{I8, I16, I32, I64, U8, U16, U32, U64};
    matches!(dtype, I8 | I16 | I32 | I64 | U8 | U16 | U32 | U64)
}

/// The power of two that the recipe of `var` divides by, given the largest size. It and its inverse
/// are normal.
fn scale_below(largest: &AnyArray) -> isobit::Result<AnyArray> {
    let bits = largest.to_bits()?;
    AnyArray::from_bits(&match largest.dtype() {
        DType::F64 => (&bits & 0x7FF_u64 << 52)?.clamp(1_u64 << 52, 2045_u64 << 52)?,
        _ => (&bits & 0xFF_u32 << 23)?.clamp(1_u32 << 23, 253_u32 << 23)?,
    })
}

impl Ranks {
    /// The wrapping sum of the ranks' arrays of integers, which have one type and shape.
    pub(crate) fn added_integers(&self, own: &AnyArray, among: Among) -> Result<AnyArray> {
        let integers = self.together(|| own.cast(DType::U64)?.downcast::<u64>()?.to_vec())?;
        let sums = self.added(&integers, among)?;
        self.together(|| {
            own.device().array(&sums)?.as_any().cast(own.dtype())?.reshape(own.shape())
        })
    }

    /// The ranks' partial sums, merged. They agree on the range of exponents, and then add the
    /// lanes that span it.
    pub(crate) fn merged(
        &self,
        among: Among,
        make: impl FnOnce() -> isobit::Result<PartialSums>,
    ) -> Result<PartialSums> {
        let own = self.together(make)?;
        let own_extent = own.extent().to_bytes();
        let extents = self.all_of(&own_extent);
        let (extent, lanes) = self.together(|| {
            let mut all = extents.chunks(own_extent.len()).map(SumExtent::from_bytes);
            let first = all.next().expect("there is a rank");
            let extent = all.try_fold(first?, |merged, other| merged.merge(&other?))?;
            let lanes = own.to_lanes(&extent)?;
            Ok((extent, lanes))
        })?;
        let sums = self.added_integers(lanes.as_any(), among)?;
        self.together(|| PartialSums::from_lanes(&own, &sums.downcast()?, &extent))
    }

    /// The exact sums of the rows of all shards.
    fn sums_of(&self, rows: &AnyArray) -> Result<PartialSums> {
        self.merged(Among::All, || PartialSums::along(rows, 0))
    }

    /// The [`sum`](Array::sum) of the whole array, or of its rows.
    pub fn sum<T: Summable>(&self, shard: &Array<T>, over: Over) -> Result<Array<T::Sum>> {
        let Shard { rows, .. } = self.shard("sum", shard.as_any(), over)?;
        if is_integer(T::DTYPE) {
            let sums = self.added_integers(&self.together(|| rows.sum(0))?, Among::All)?;
            return self.finish(|| Ok(sums));
        }
        let sums = self.sums_of(&rows)?;
        self.finish(|| sums.round())
    }

    /// The [`mean`](Array::mean) of the whole array, or of its rows.
    pub fn mean<T: Summable>(&self, shard: &Array<T>, over: Over) -> Result<Array<T::Mean>> {
        let shard = self.shard("mean", shard.as_any(), over)?;
        let sums = self.sums_of(&shard.rows)?;
        self.finish(|| sums.round_over(shard.total()))
    }

    /// The [`dot`](Array::dot) of two whole arrays, or their [`vecdot`](Array::vecdot) along the
    /// rows. The two shards of a rank have one shape.
    pub fn dot<T: Number>(&self, a: &Array<T>, b: &Array<T>, over: Over) -> Result<Array<T>> {
        let Shard { rows: left, .. } = self.shard("dot", a.as_any(), over)?;
        let right = self.together(|| match a.shape() == b.shape() {
            true => b.as_any().reshape(left.shape()),
            false => {
                invalid(format!("dot: shapes {:?} and {:?} do not match", a.shape(), b.shape()))
            }
        })?;
        if is_integer(T::DTYPE) {
            let sums =
                self.added_integers(&self.together(|| left.vecdot(&right, 0))?, Among::All)?;
            return self.finish(|| Ok(sums));
        }
        let sums = self.merged(Among::All, || PartialSums::of_products(&left, &right, 0))?;
        self.finish(|| sums.round())
    }

    /// The [`var`](Array::var) of the whole array, or of its rows.
    pub fn var<F: Float>(&self, shard: &Array<F>, ddof: Ddof, over: Over) -> Result<Array<F>> {
        let shard = self.shard(&format!("var with {ddof:?}"), shard.as_any(), over)?;
        let (x, len) = (&shard.rows, shard.total());
        let Some(freedom) = len.checked_sub(ddof.0).filter(|&freedom| freedom > 0) else {
            return self.finish(|| x.var(ddof, 0));
        };

        // These are the steps of the contract, with each fold taken over all ranks.
        let sizes = Shard { rows: self.together(|| x.abs())?, lens: shard.lens.clone(), ..shard };
        let largest = self.extreme(&sizes, |x| x.max(0))?;
        let scale = self.together(|| scale_below(&largest))?;
        let scaled = self.together(|| x / &scale)?;
        let sums = self.sums_of(&scaled)?;
        let deviations = self.together(|| &scaled - sums.round_over(len)?)?;
        let residues = self.sums_of(&deviations)?;
        let squares = self.merged(Among::All, || match F::DTYPE {
            DType::F64 => PartialSums::along(&(&deviations * &deviations)?, 0),
            _ => PartialSums::of_products(&deviations, &deviations, 0),
        })?;
        self.finish(|| {
            let (residue, zero) = (residues.round_over(len)?, F::from_f64(0.0));
            let [count, freedom_count] =
                [len, freedom].map(|count| x.device().array(&[count as f64]));
            let share = (count?.as_any() / freedom_count?.as_any())?.reshape([])?.cast(F::DTYPE)?;
            let variance = (-&residue)?.fma((&residue * &share)?, squares.round_over(freedom)?)?;
            &(&variance.maximum(zero)? * &scale)? * &scale
        })
    }

    /// This rank's shard of the [`cumsum`](Array::cumsum) of the whole array, as a vector, or of
    /// its running sums along the rows.
    pub fn cumsum<T: Number>(&self, shard: &Array<T>, over: Over) -> Result<Array<T>> {
        let Shard { rows, .. } = self.shard("cumsum", shard.as_any(), over)?;
        if is_integer(T::DTYPE) {
            let own = self.together(|| rows.sum(0)?.cast(T::DTYPE))?;
            let before = self.added_integers(&own, Among::Earlier)?;
            return self.finish(|| &rows.cumsum(Some(0))? + &before);
        }
        let before = self.merged(Among::Earlier, || PartialSums::along(&rows, 0))?;
        self.finish(|| before.cumsum(&rows))
    }

    /// The [`matmul_exact`](Array::matmul_exact) of two matrices whose inner dimension is sharded:
    /// each rank has some columns of the first and as many rows of the second. With `&x.t()` and
    /// `&x`, it is the Gram matrix of a sharded `x`.
    pub fn matmul_exact<T: Ordered<Mean = f32>>(
        &self,
        a: &Array<T>,
        b: &Array<T>,
    ) -> Result<Array<f32>> {
        let call = format!(
            "matmul_exact after a factor of shape {:?} + [any]",
            a.shape().split_last().map_or(&[][..], |(_, outer)| outer)
        );
        self.shard(&call, b.as_any(), Over::Rows)?;
        let sums = self.merged(Among::All, || match b.rank() {
            1 | 2 => PartialSums::of_matmul(a.as_any(), b.as_any()),
            _ => invalid(format!(
                "the second factor must be a matrix or a vector, not {:?}",
                b.shape()
            )),
        })?;
        self.finish(|| sums.round())
    }

    /// The exact [`sum`](Array::sum) of the arrays of all ranks, which have one shape, element by
    /// element: an all-reduce that rounds once, so that the order of the ranks does not show.
    ///
    /// Each rank's array counts as it is. Where that is itself a sum over the rank's share of some
    /// data, [`sum`](Self::sum) of the terms also keeps the number of ranks from showing.
    ///
    /// The elements travel as they are, so for any `f32`s, `f64`s or complex numbers it moves the
    /// bytes that a plain all-reduce does. The sums of narrower types come back wider.
    pub fn all_reduce<T: Summable>(&self, array: &Array<T>) -> Result<Array<T::Sum>> {
        self.begin(&format!("all_reduce of {} with shape {:?}", T::DTYPE, array.shape()), 0)?;
        let sums = self.across(&[array.as_any().clone()], &|_| true, &|stacks| stacks[0].sum(0))?;
        self.finish(|| Ok(sums))
    }
}
