//! A stable sort whose shards are balanced.
//!
//! Each rank sorts its own keys. A search over all values of the type then finds the key at each
//! border between two ranks' results, and keys equal to that are dealt out in the order of their
//! ranks. Each rank last sorts the runs that it gets.

use std::ops::RangeInclusive;

use isobit::{AnyArray, Array, DType, Element, Ordered, Side, Sort};

use crate::error::Result;
use crate::messages::Among;
use crate::ranks::Ranks;
use crate::shards::{Over, invalid, share_of, upload};

/// The keys that are tried for each border in one round of the search.
const PROBES: u64 = 16;

/// The values of an ordered type, numbered in the order in which they sort.
struct Ordinals {
    dtype: DType,
    /// The bits of a float's +infinity.
    infinity: Option<u64>,
}

impl Ordinals {
    fn of(dtype: DType) -> Self {
        let infinity = match dtype {
            DType::F16 => Some(isobit::f16::INFINITY.to_bits().into()),
            DType::Bf16 => Some(isobit::bf16::INFINITY.to_bits().into()),
            DType::F32 => Some(f32::INFINITY.to_bits().into()),
            DType::F64 => Some(f64::INFINITY.to_bits()),
            _ => None,
        };
        Self { dtype, infinity }
    }

    /// Floats run from -infinity through both zeros to +infinity, and end on one NaN.
    fn all(&self) -> RangeInclusive<u64> {
        0..=self
            .infinity
            .map_or(u64::MAX >> (64 - 8 * self.dtype.bytes()), |infinity| 2 * infinity + 2)
    }

    fn bits(&self, ordinal: u64) -> u64 {
        let sign = 1 << (8 * self.dtype.bytes() - 1);
        match (self.infinity, self.dtype) {
            (Some(infinity), _) if ordinal <= infinity => sign | (infinity - ordinal),
            (Some(infinity), _) => ordinal - infinity - 1,
            (None, DType::I8 | DType::I16 | DType::I32 | DType::I64) => ordinal ^ sign,
            (None, _) => ordinal,
        }
    }

    /// How many of the `sorted` keys go before each of these values.
    fn places_in(
        &self,
        sorted: &AnyArray,
        ordinals: &[u64],
        side: Side,
    ) -> isobit::Result<Vec<u64>> {
        let element =
            |&ordinal: &u64| self.bits(ordinal).to_le_bytes().into_iter().take(self.dtype.bytes());
        let bytes = Vec::from_iter(ordinals.iter().flat_map(element));
        let values = AnyArray::from_bytes(sorted.device(), &bytes, self.dtype)?;
        sorted.searchsorted(&values, side)?.cast(DType::U64)?.downcast()?.to_vec()
    }
}

/// Evenly spread numbers of a range, which end on its last.
fn probes(range: &RangeInclusive<u64>) -> impl Iterator<Item = u64> + use<> {
    let (first, span) = (*range.start(), u128::from(range.end() - range.start()));
    (1..=PROBES).map(move |number| first + (span * u128::from(number) / u128::from(PROBES)) as u64)
}

impl Ranks {
    /// For each border, the first value that has at least so many keys of all ranks up to it.
    fn keys_at(&self, sorted: &AnyArray, ordinals: &Ordinals, borders: &[u64]) -> Result<Vec<u64>> {
        let mut ranges = vec![ordinals.all(); borders.len()];
        while ranges.iter().any(|range| range.start() < range.end()) {
            let tried = Vec::from_iter(ranges.iter().flat_map(probes));
            let own = self.together(|| ordinals.places_in(sorted, &tried, Side::Right))?;
            let counts = self.added(&own, Among::All)?;
            for (number, (range, &border)) in ranges.iter_mut().zip(borders).enumerate() {
                let of_border = number * PROBES as usize..(number + 1) * PROBES as usize;
                let (tried, counts) = (&tried[of_border.clone()], &counts[of_border]);
                let too_low = counts.partition_point(|&count| count < border);
                let first = if too_low == 0 { *range.start() } else { tried[too_low - 1] + 1 };
                *range = first..=tried[too_low];
            }
        }
        Ok(ranges.iter().map(|range| *range.start()).collect())
    }

    /// Where the run of this rank's `sorted` keys starts that goes to each rank, and last their
    /// end.
    fn cuts(&self, sorted: &AnyArray, total: usize) -> Result<Vec<usize>> {
        let border = |rank: usize| share_of(total, rank, self.count()).start as u64;
        let borders = Vec::from_iter((1..self.count()).map(border));
        let ordinals = Ordinals::of(sorted.dtype());
        let keys = self.keys_at(sorted, &ordinals, &borders)?;
        let (below, equal) = self.together(|| {
            let below = ordinals.places_in(sorted, &keys, Side::Left)?;
            let through = ordinals.places_in(sorted, &keys, Side::Right)?;
            let equal =
                Vec::from_iter(through.iter().zip(&below).map(|(through, below)| through - below));
            Ok((below, equal))
        })?;
        let (all_below, earlier_equal) =
            (self.added(&below, Among::All)?, self.added(&equal, Among::Earlier)?);
        let cut = |at: usize| {
            let wanted = borders[at].saturating_sub(all_below[at] + earlier_equal[at]);
            (below[at] + wanted.min(equal[at])) as usize
        };
        Ok([0].into_iter().chain((0..borders.len()).map(cut)).chain([sorted.len()]).collect())
    }

    /// Sends each rank its run of `vector`, and gives the runs that came in the order of their
    /// ranks.
    fn deal(&self, vector: &AnyArray, cuts: &[usize]) -> Result<AnyArray> {
        let (bytes, size) = (self.together(|| vector.to_bytes())?, vector.dtype().bytes());
        let runs = Vec::from_iter(cuts.windows(2).map(|run| &bytes[run[0] * size..run[1] * size]));
        let lens = self.transposed(&Vec::from_iter(runs.iter().map(|run| run.len())));
        let received = self.exchange(&runs, &lens)?;
        self.together(|| {
            upload(vector.device(), &received, vector.dtype(), &[received.len() / size])
        })
    }

    /// This rank's shard of the stable [`sort`](Array::sort) of all elements, as a vector. Whatever
    /// the keys, the shards differ in length by at most 1.
    pub fn sort<T: Ordered>(&self, shard: &Array<T>) -> Result<Array<T>> {
        let shard = self.shard("sort", shard.as_any(), Over::All)?;
        let sorted = self.together(|| shard.rows.sort(Sort::ascending()))?;
        let runs = self.deal(&sorted, &self.cuts(&sorted, shard.total())?)?;
        self.finish(|| runs.sort(Sort::ascending()))
    }

    /// As [`sort`](Self::sort), where `values`, of the shape of the keys, move with them.
    pub fn sort_by_key<K: Ordered, V: Element>(
        &self,
        keys: &Array<K>,
        values: &Array<V>,
    ) -> Result<(Array<K>, Array<V>)> {
        let shard = self.shard(
            &format!("sort_by_key with values of {}", V::DTYPE),
            keys.as_any(),
            Over::All,
        )?;
        let (keys, values) = self.together(|| match keys.shape() == values.shape() {
            true => shard.rows.sort_by_key(&values.as_any().flatten()?, Sort::ascending()),
            false => invalid(format!(
                "sort_by_key: shapes {:?} and {:?} do not match",
                keys.shape(),
                values.shape()
            )),
        })?;
        let cuts = self.cuts(&keys, shard.total())?;
        let (keys, values) = (self.deal(&keys, &cuts)?, self.deal(&values, &cuts)?);
        let (keys, values) = self.together(|| keys.sort_by_key(&values, Sort::ascending()))?;
        Ok((self.finish(|| Ok(keys))?, self.finish(|| Ok(values))?))
    }
}
