//! Where each rank's rows lie in the whole array, and the two ways in which arrays travel.

use std::ops::Range;

use isobit::{AnyArray, Array, DType, Device, Element};
use xxhash_rust::xxh3::xxh3_64;

use crate::error::{Error, Result};
use crate::ranks::Ranks;

/// A rank reduces a block of at least this many bytes, unless it is the only one.
const SMALLEST_BLOCK: usize = 1 << 10;

/// The elements that an operation takes together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Over {
    /// All of them, in row-major order.
    All,
    /// Those along the first axis, which is the sharded one.
    Rows,
}

/// A rank's shard, among those of all ranks.
pub struct Shard {
    pub rows: AnyArray,
    /// The number of rows that each rank has.
    pub lens: Vec<usize>,
    /// The number of rows of earlier ranks.
    pub start: usize,
}

impl Shard {
    pub fn len(&self) -> usize {
        self.rows.shape()[0]
    }

    /// The number of rows of the whole array.
    pub fn total(&self) -> usize {
        self.lens.iter().sum()
    }
}

/// An array of this shape with these bytes.
pub fn upload(
    device: &Device,
    bytes: &[u8],
    dtype: DType,
    shape: &[usize],
) -> isobit::Result<AnyArray> {
    AnyArray::from_bytes(device, bytes, dtype)?.reshape(shape)
}

/// The part of `len` elements that is the share of one among `count` ranks.
pub fn share_of(len: usize, rank: usize, count: usize) -> Range<usize> {
    let start = |rank: usize| (len as u128 * rank.min(count) as u128 / count as u128) as usize;
    start(rank)..start(rank + 1)
}

pub fn invalid<T>(why: String) -> isobit::Result<T> {
    Err(isobit::Error::InvalidArgument(why))
}

/// Reduces arrays whose first axis has a row from each rank, to one row.
type Reduce<'a> = &'a dyn Fn(&[AnyArray]) -> isobit::Result<AnyArray>;

impl Ranks {
    /// Fails unless all ranks make the same `call`, which names the operation and all that its
    /// arguments must share. It gives the number that each rank passes.
    pub(crate) fn begin(&self, call: &str, number: usize) -> Result<Vec<usize>> {
        let numbers = self.all_of(&[xxh3_64(call.as_bytes()), number as u64]);
        let all = numbers.as_chunks::<2>().0;
        if let Some(rank) = all.iter().position(|[digest, _]| *digest != all[0][0]) {
            let (first, other) = (self.text_of(0, call), self.text_of(rank, call));
            return Err(Error {
                rank,
                message: format!("it calls {other}, but rank 0 calls {first}"),
                own: None,
            });
        }
        Ok(all.iter().map(|&[_, number]| number as usize).collect())
    }

    /// Begins a call on the shard `x`. With [`Over::All`], each element is a row.
    pub(crate) fn shard(&self, call: &str, x: &AnyArray, over: Over) -> Result<Shard> {
        let (dtype, row) = (x.dtype(), x.shape().get(1..));
        let len = if over == Over::All { x.len() } else { x.shape().first().copied().unwrap_or(0) };
        let described = row.map_or("no axes".into(), |row| format!("rows of shape {row:?}"));
        let lens = self.begin(&format!("{call} over {over:?} of {dtype} with {described}"), len)?;
        let rows = self.together(|| match (row, over) {
            (None, _) => invalid(format!("{call} needs a shard with an axis")),
            (_, Over::All) => x.flatten(),
            (_, Over::Rows) => Ok(x.clone()),
        })?;
        Ok(Shard { rows, start: lens[..self.rank()].iter().sum(), lens })
    }

    /// Fails unless all ranks have the same `array`, which `what` names.
    pub(crate) fn must_share(&self, what: &str, array: &AnyArray) -> Result<()> {
        let digest = xxh3_64(&self.together(|| array.to_bytes())?);
        let (dtype, shape) = (array.dtype(), array.shape());
        self.begin(&format!("with {what} of {dtype}, shape {shape:?} and digest {digest:016x}"), 0)
            .map(drop)
    }

    /// The last step of a call. It waits, so that a fault of the device is met while the other
    /// ranks can still hear of it.
    pub(crate) fn finish<T: Element>(
        &self,
        work: impl FnOnce() -> isobit::Result<AnyArray>,
    ) -> Result<Array<T>> {
        self.together(|| {
            let result = work()?;
            result.device().synchronize()?;
            result.downcast()
        })
    }

    /// The rows of all ranks, where `lens` has the number that each has.
    pub(crate) fn all_rows(&self, own: &AnyArray, lens: &[usize]) -> Result<AnyArray> {
        let row = &own.shape()[1..];
        let row_bytes = row.iter().product::<usize>() * own.dtype().bytes();
        let bytes = self.together(|| own.to_bytes())?;
        let all = self.joined(&bytes, &Vec::from_iter(lens.iter().map(|len| len * row_bytes)))?;
        let shape = [&[lens.iter().sum()], row].concat();
        self.together(|| upload(own.device(), &all, own.dtype(), &shape))
    }

    /// Reduces the ranks' arrays element by element. Each rank gets a block of the elements of all,
    /// reduces that, and sends the result to all. `own` has arrays of one shape, and only the ranks
    /// that `takes_part` names need the right elements.
    pub(crate) fn across(
        &self,
        own: &[AnyArray],
        takes_part: &dyn Fn(usize) -> bool,
        reduce: Reduce<'_>,
    ) -> Result<AnyArray> {
        let (first, ranks) = (&own[0], 0..self.count());
        let owners = (first.len() * first.dtype().bytes() / SMALLEST_BLOCK).clamp(1, self.count());
        let block = |rank: usize| share_of(first.len(), rank, owners);
        let stack =
            [ranks.clone().filter(|&rank| takes_part(rank)).count(), block(self.rank()).len()];

        let mut blocks = Vec::new();
        for array in own {
            let (bytes, size) = (self.together(|| array.to_bytes())?, array.dtype().bytes());
            let sent = |rank: usize| match takes_part(self.rank()) {
                true => &bytes[block(rank).start * size..block(rank).end * size],
                false => &[],
            };
            let len = |rank: usize| if takes_part(rank) { stack[1] * size } else { 0 };
            let sends = Vec::from_iter(ranks.clone().map(sent));
            blocks.push(self.exchange(&sends, &Vec::from_iter(ranks.clone().map(len)))?);
        }
        let reduced = self.together(|| {
            let stacked = |(array, bytes): (&AnyArray, Vec<u8>)| {
                upload(array.device(), &bytes, array.dtype(), &stack)
            };
            reduce(&own.iter().zip(blocks).map(stacked).collect::<isobit::Result<Vec<_>>>()?)
        })?;
        let whole =
            self.all_rows(&reduced, &Vec::from_iter(ranks.map(|rank| block(rank).len())))?;
        self.together(|| whole.reshape(first.shape()))
    }

    /// The whole array, on every rank.
    pub fn gather<T: Element>(&self, shard: &Array<T>) -> Result<Array<T>> {
        let Shard { rows, lens, .. } = self.shard("gather", shard.as_any(), Over::Rows)?;
        let whole = self.all_rows(&rows, &lens)?;
        self.finish(|| Ok(whole))
    }
}
