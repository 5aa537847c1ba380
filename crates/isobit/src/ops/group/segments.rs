//! Checked offsets.

use std::fmt;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use isobit_core::job::{Fold, MAX_ROWS};
use isobit_core::trace::Wide;
use isobit_core::{DType, Error, Kind, Result};

use super::padded::Class as LengthClass;
use crate::array::{AnyArray, Array};
use crate::element::{Class, Integer};
use crate::engine::{Offsets, Operands, Rearrange, Reduction, Strided, first_true, param};
use crate::expr::cast;

/// Runs of rows, one after another, as in the rows of a CSR matrix. Segment `i` is from offset `i` up to offset
/// `i + 1`, along an array's first axis, and may be empty. Rows before the first offset, or from the last on, are in none.
///
/// The offsets are checked once, here. So the sums and means of segments never wait for the device.
#[doc = example!(
    "let segments = Segments::new(&device.array(&[0, 3, 3, 4])?)?;",
    "let a = device.array(&[1e30f32, 1.0, -1e30, 5.0])?;",
    "assert_eq!(a.segment_sum(&segments)?.to_vec()?, [1.0, 0.0, 5.0]);"
)]
#[derive(Clone)]
pub struct Segments {
    pub(crate) offsets: Offsets,
    /// The rows from the first offset up to the last.
    pub(crate) span: Range<usize>,
    pub(super) shortest: usize,
    /// The segments by their length, once a sort or a scan has asked.
    pub(super) classes: Arc<OnceLock<Vec<LengthClass>>>,
}

/// Reading back this many offsets costs less than a launch that checks them.
const FEW_OFFSETS: usize = 1024;

/// An offset in 64 bits, where a negative one is past any limit.
fn widened(offset: Wide, dtype: DType) -> Wide {
    cast(offset, dtype, DType::U64)
}

/// The offset at `place`. It waits.
fn offset_at(offsets: &Strided, place: usize) -> Result<i128> {
    let bits = offsets
        .narrow(0, place, 1)?
        .map(DType::U64, |offset| widened(offset, offsets.dtype))?
        .read(0)?;
    Ok(if offsets.dtype.kind() == Kind::Signed { bits.cast_signed().into() } else { bits.into() })
}

/// The place of the first offset that is negative or above `limit`, and its value. It waits.
fn first_outside(offsets: &Strided, limit: usize) -> Result<Option<(usize, i128)>> {
    let is_outside = |offset: Wide| param(limit).less(widened(offset, offsets.dtype)).into();
    let place = first_true(&offsets.lazy()?.then(DType::Bool, is_outside)?)?;
    place.map(|place| Ok((place, offset_at(offsets, place)?))).transpose()
}

/// The error for offsets that are out of range, or decrease.
fn fault_of(offsets: &Strided, [starts, ends]: [&Strided; 2]) -> Result<Error> {
    let why = match first_outside(offsets, MAX_ROWS)? {
        Some((place, offset @ ..0)) => format!("offset {place} is {offset}, which is negative"),
        Some((place, offset)) => {
            format!("offset {place} is {offset}, past the limit of {MAX_ROWS} rows")
        }
        None => {
            let falls = |start: Wide, end: Wide| end.less(start).into();
            let place =
                first_true(&starts.lazy()?.zip(ends, DType::Bool, falls)?)?.unwrap_or(0) + 1;
            let (offset, before) = (offset_at(offsets, place)?, offset_at(offsets, place - 1)?);
            format!("offsets must not decrease: offset {place} is {offset}, after {before}")
        }
    };
    Ok(Error::InvalidArgument(why))
}

/// The longest and the shortest length, and the largest and the least offset. Lengths wrap, and
/// offsets are [`widened`]. It waits.
fn reduced_extremes([starts, ends]: [&Strided; 2]) -> Result<[u64; 4]> {
    // One reduction finds all. A least one is the largest with its bits flipped.
    let operands = Operands::over(&starts.device, &[4, starts.len()]).coordinate(0)?;
    let measures = operands.input(starts)?.input(ends)?.compute(DType::U64, |x, _| {
        let [start, end] = [x[1], x[2]].map(|offset| widened(offset, starts.dtype));
        let last = Wide::select(start.less(end), end, start);
        let (is_of_rows, is_least) = (x[0].low & 2, x[0].low & 1);
        let measure = Wide::select(is_of_rows, Wide::select(is_least, start, last), end - start);
        Wide::select(is_least, measure ^ u64::MAX, measure)
    })?;
    let extremes = Reduction::new(Fold::Max, DType::U64).run(&measures, 1)?.read_all()?;
    Ok([extremes[0], !extremes[1], extremes[2], !extremes[3]])
}

/// The same, from a copy of the offsets on the host.
fn read_extremes(offsets: &Strided) -> Result<[u64; 4]> {
    let (mut all, spare_bits) = (offsets.read_all()?, 64 - 8 * offsets.dtype.bytes());
    if offsets.dtype.kind() == Kind::Signed {
        let extended =
            |bits: u64| ((bits << spare_bits).cast_signed() >> spare_bits).cast_unsigned();
        all.iter_mut().for_each(|bits| *bits = extended(*bits));
    }
    let lengths = || all.windows(2).map(|ends| ends[1].wrapping_sub(ends[0]));
    let ends = [all.iter().max().copied(), all.iter().min().copied()];
    Ok([lengths().max(), lengths().min(), ends[0], ends[1]].map(|extreme| extreme.unwrap_or(0)))
}

impl Segments {
    /// The segments between `n + 1` offsets. It waits to check them: one that is negative or below the one before is an
    /// error that names its place.
    pub fn new<I: Integer>(offsets: &Array<I>) -> Result<Self> {
        Self::from_any(&offsets.any)
    }

    /// As [`new`](Self::new), for integers whose type is a run-time value.
    pub fn from_any(offsets: &AnyArray) -> Result<Self> {
        let offsets = offsets.of_class("offset", Class::Integer)?.stored()?;
        offsets.must_have_rank("a list of offsets", 1)?;
        // Kernels trust the offsets once they are checked, so another library must not be able to change them.
        let offsets = if offsets.buffer.is_borrowed() { offsets.copy()? } else { offsets };
        let Some(count) = offsets.len().checked_sub(1) else {
            return Err(Error::InvalidArgument(
                "there are no offsets: n segments need n + 1".into(),
            ));
        };
        Error::limit("the number of segments", count, MAX_ROWS as u64, "work in smaller pieces")?;
        let starts = offsets.narrow(0, 0, count.max(1))?;
        let ends = offsets.narrow(0, count.min(1), count.max(1))?;

        let [longest, shortest, end, start] = match count {
            ..FEW_OFFSETS => read_extremes(&offsets)?,
            _ => reduced_extremes([&starts, &ends])?,
        };
        if longest.max(end) > MAX_ROWS as u64 {
            return Err(fault_of(&offsets, [&starts, &ends])?);
        }
        let words = match offsets.dtype {
            DType::U32 | DType::I32 => Strided { dtype: DType::U32, ..offsets.packed()? },
            _ => offsets.map(DType::U32, |offset| offset.low.into())?,
        };
        let offsets = Offsets { words, longest: longest as usize };
        Ok(Self {
            offsets,
            span: start as usize..end as usize,
            shortest: shortest as usize,
            classes: Arc::default(),
        })
    }

    /// The runs of `rows` rows that start at these places, which ascend from 0.
    pub(crate) fn of_runs(starts: &Strided, rows: usize) -> Result<Self> {
        let operands =
            Operands::over(&starts.device, &[starts.len() + 1]).flat_index()?.table(starts)?;
        let words = operands.compute(DType::U32, |at, tables| {
            Wide::select(at[0].less(param(starts.len())), tables[0].get(at[0]), param(rows))
        })?;
        let offsets = Offsets { words: words.store()?, longest: rows + 1 - starts.len().max(1) };
        Ok(Self { offsets, span: 0..rows, shortest: 1, classes: Arc::default() })
    }

    /// The number of segments.
    pub fn len(&self) -> usize {
        self.offsets.count()
    }

    /// Whether there are no segments.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The offsets.
    #[doc = example!("assert_eq!(Segments::new(&device.array(&[0i64, 2])?)?.offsets().to_vec()?, [0, 2]);")]
    pub fn offsets(&self) -> Array<u32> {
        Array::new(AnyArray::new(self.offsets.words.clone()))
    }

    /// Fails unless `x` has a first axis that the segments lie within. It gives the shape of a row.
    pub(super) fn rows_of<'a>(&self, op: &str, x: &'a AnyArray) -> Result<&'a [usize]> {
        x.device().must_be(&self.offsets.words.device)?;
        let Some((&rows, row)) = x.shape().split_first() else {
            return Err(Error::InvalidArgument(format!(
                "{op} needs an array with an axis, not a scalar"
            )));
        };
        if self.span.end <= rows {
            return Ok(row);
        }
        let (place, offset) = first_outside(&self.offsets.words, rows)?.unwrap_or_default();
        Err(Error::InvalidArgument(format!(
            "{op}: offset {place} is {offset}, past the end of an axis of length {rows}"
        )))
    }

    /// Fails if a segment is empty, and names the first.
    pub(super) fn must_have_elements(&self, op: &str, remedy: &str) -> Result<()> {
        if self.shortest > 0 || self.is_empty() {
            return Ok(());
        }
        let first =
            first_true(&self.offsets.lengths()?.then(DType::Bool, |len| len.is_zero().into())?)?;
        Err(Error::InvalidArgument(format!(
            "{op}: segment {} is empty, and has no extreme{remedy}",
            first.unwrap_or(0)
        )))
    }
}

impl fmt::Debug for Segments {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "Segments({} over rows {:?}, {})",
            self.len(),
            self.span,
            self.offsets.words.device
        )
    }
}
