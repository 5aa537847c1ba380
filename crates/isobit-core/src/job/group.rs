//! Folds of segments, sums at computed places, and selection. None of these jobs has a stable interface.

use super::{Checked, require};
use crate::{Buffer, Error, Result, Source, Width};

/// The most rows that these jobs take.
pub const MAX_ROWS: usize = 1 << 31;

fn must_have_rows(rows: usize) -> Result<()> {
    Error::limit("the number of rows to group", rows, MAX_ROWS as u64, "work in smaller pieces")
}

/// How the elements of a group combine. All but the last are as the [`Fold`](super::Fold) of that name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GroupFold {
    /// The wrapping sum, as a pair.
    Add,
    /// The unsigned maximum, as a pair.
    Max,
    /// The first place of the maximum within its group, as a word.
    ArgMax,
    /// The exact sum of `f32`s.
    SumF32,
    /// The exact sum of `f64`s.
    SumF64,
    /// The exact sum of the products of two `f32`s.
    Dot,
    /// The exact sum of the products of two `f64`s.
    DotF64,
}

impl GroupFold {
    /// The width of a result.
    pub fn width(self) -> Width {
        match self {
            Self::ArgMax | Self::SumF32 | Self::Dot => Width::Word,
            Self::Add | Self::Max | Self::SumF64 | Self::DotF64 => Width::Pair,
        }
    }
}

/// What is stored of a segment's fold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// The fold, which is 0 for an empty segment.
    Total,
    /// The exact sum over the segment's length, rounded once. It is NaN for an empty segment.
    Mean,
    /// The fold of the elements and of the old result. An empty segment leaves that as it is.
    Onto,
}

/// Folds each column of each segment of a matrix's rows. The results are row-major `segments x columns`.
#[derive(Debug)]
#[non_exhaustive]
pub struct ReduceSegments<'a> {
    /// The elements, row-major `rows x columns`.
    pub source: &'a Source<'a>,
    /// The number of rows.
    pub rows: usize,
    /// The number of columns.
    pub columns: usize,
    /// Words that do not decrease or pass `rows`. Segment `i` is the rows from word `i` up to word `i + 1`.
    pub offsets: &'a Buffer,
    /// The number of segments.
    pub segments: usize,
    /// No segment has more rows.
    pub longest: usize,
    /// How elements combine.
    pub fold: GroupFold,
    /// What is stored.
    pub ending: Ending,
}

impl<'a> ReduceSegments<'a> {
    /// Checks the job. The shape is that of the results.
    pub fn new(
        source: &'a Source<'a>,
        offsets: &'a Buffer,
        [segments, columns]: [usize; 2],
        longest: usize,
        fold: GroupFold,
        ending: Ending,
    ) -> Result<Checked<Self>> {
        use GroupFold::{Add, Max, SumF32, SumF64};
        let has_rows = !source.is_empty() && source.len().is_multiple_of(columns);
        require(has_rows && segments > 0, "there must be whole rows, and segments")?;
        let rows = source.len() / columns;
        must_have_rows(rows.max(segments))?;
        offsets.must_hold(segments + 1, 4)?;
        let can_end = match ending {
            Ending::Total => true,
            Ending::Mean => matches!(fold, SumF32 | SumF64),
            Ending::Onto => matches!(fold, Add | Max | SumF32 | SumF64),
        };
        require(can_end, "the fold has no such ending")?;
        Ok(Checked(Self { source, rows, columns, offsets, segments, longest, fold, ending }))
    }

    /// The number of results.
    pub fn results(&self) -> usize {
        self.segments.saturating_mul(self.columns)
    }
}

/// Replaces each element of a target by the sum of it and of the values that are sent there. One that gets none keeps
/// its bits.
#[derive(Debug)]
#[non_exhaustive]
pub struct ScatterSum<'a> {
    /// Each element is a position, in two words, and then a value. Positions from `places` on are skipped.
    pub source: &'a Source<'a>,
    /// The number of elements in the target.
    pub places: usize,
    /// So many neighbours in the source go to neighbours in the target.
    pub run: usize,
    /// `Add`, `SumF32` or `SumF64`. With `Max`, the largest stands for the sum.
    pub fold: GroupFold,
}

impl<'a> ScatterSum<'a> {
    /// Checks the job. No place may get more than [`MAX_ROWS`] values.
    pub fn new(
        source: &'a Source<'a>,
        places: usize,
        run: usize,
        fold: GroupFold,
    ) -> Result<Checked<Self>> {
        use GroupFold::{Add, Max, SumF32, SumF64};
        let is_sum = matches!(fold, Add | Max | SumF32 | SumF64);
        let has_values = source.program().result_words() == 2 + fold.width().words();
        require(is_sum && has_values, "there must be values to add")?;
        require(!source.is_empty() && places > 0, "there must be values and places")?;
        Ok(Checked(Self { source, places, run, fold }))
    }

    /// The most memory that it may take beside the values and the target.
    pub fn scratch_bytes(&self) -> usize {
        let operands = (self.source.len() + self.places) * self.fold.width().bytes();
        (4 * operands).max(1 << 20)
    }
}

/// Finds two neighbours in the sorted order of each row of unsigned keys.
///
/// A row's result is three pairs. The first is the key at `place`, and the second is the key after it, or the same
/// again at the row's end. The third is 1 if the row has the largest key of `key_bits` bits, and otherwise 0.
#[derive(Debug)]
#[non_exhaustive]
pub struct Select<'a> {
    /// The keys, row-major.
    pub source: &'a Source<'a>,
    /// The number of rows.
    pub rows: usize,
    /// The length of a row.
    pub len: usize,
    /// The place that is wanted, from 0.
    pub place: usize,
    /// No key has more bits.
    pub key_bits: u32,
}

impl<'a> Select<'a> {
    /// The pairs in the result of a row.
    pub const PAIRS: usize = 3;

    /// Checks the job.
    pub fn new(
        source: &'a Source<'a>,
        len: usize,
        place: usize,
        key_bits: u32,
    ) -> Result<Checked<Self>> {
        require(place < len && !source.is_empty(), "the place must exist")?;
        require(source.len().is_multiple_of(len), "there must be whole rows")?;
        require((1..=64).contains(&key_bits), "a key has 1 to 64 bits")?;
        Error::limit("the length of a row", len, MAX_ROWS as u64, "work in smaller pieces")?;
        Ok(Checked(Self { source, rows: source.len() / len, len, place, key_bits }))
    }
}
