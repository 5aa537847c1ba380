//! Sorts and running sums of segments. Those of about one length are padded to the rows of a matrix, whose own
//! operations then take them.

use isobit_core::job::Combine;
use isobit_core::trace::{Wide, Word};
use isobit_core::{DType, Error, Result};

use super::segments::Segments;
use crate::array::{AnyArray, Array};
use crate::element::{Class as Types, Number, Ordered};
use crate::engine::{Elements, Operands, Rearrange, Strided, gather_axis, param};
use crate::expr::Value;
use crate::expr::integer::all_ones;
use crate::expr::order::from_rank;
use crate::ops::order::{Payload, Sort, sort_below};

/// The most elements that are padded at once, unless one segment has more.
const PIECE: usize = 1 << 25;
/// Class `c` has the lengths above 2^(c - 2), up to 2^(c - 1). Class 0 is the empty segments.
const CLASSES: usize = 33;

/// Segments whose lengths round up to one power of two.
pub struct Class {
    /// The start of each in the low word, and its length in the high word.
    spans: Strided,
    longest: usize,
}

fn class_of(len: Word) -> Word {
    len.select(Word::from(CLASSES as u32) - (len - 1).leading_zeros(), 0)
}

impl Segments {
    /// It waits, unless there is one class.
    fn find_classes(&self) -> Result<Vec<Class>> {
        let [starts, ends] = self.offsets.bounds()?;
        let span = |start: Wide, end: Wide| Wide::new(start.low, end.low - start.low);
        let spans = starts.lazy()?.zip(&ends, DType::U64, span)?.store()?;
        let longest = self.offsets.longest;
        if self.shortest > 0 && self.shortest.next_power_of_two() == longest.next_power_of_two() {
            return Ok(vec![Class { spans, longest }]);
        }
        // The count of each class, and then its longest length.
        let mut table = Strided::full(&spans.device, &[2, CLASSES], DType::U32, 0)?;
        let lengths = Operands::of(&spans)?;
        lengths
            .clone()
            .scatter(&mut table, Combine::Add, |x, _| (class_of(x[0].high).into(), 1.into()))?;
        lengths.scatter(&mut table, Combine::Max, |x, _| {
            ((class_of(x[0].high) + CLASSES as u32).into(), x[0].high.into())
        })?;
        let numbers = spans.map(DType::U32, |span| class_of(span.high).into())?;
        let spans =
            gather_axis(&spans, &sort_below(&numbers, Payload::Indices, CLASSES as u64)?.1, 0)?;

        let (table, mut classes, mut first) = (table.read_all()?, Vec::new(), 0);
        for (&count, &longest) in table[..CLASSES].iter().zip(&table[CLASSES..]) {
            if longest > 0 {
                classes.push(Class {
                    spans: spans.narrow(0, first, count as usize)?,
                    longest: longest as usize,
                });
            }
            first += count as usize;
        }
        Ok(classes)
    }

    fn classes(&self) -> Result<&[Class]> {
        if let Some(classes) = self.classes.get() {
            return Ok(classes);
        }
        let classes = self.find_classes()?;
        Ok(self.classes.get_or_init(|| classes))
    }

    /// Writes what `change` makes of each segment of `x` to the same rows of `out`, which is packed.
    ///
    /// `change` works along the middle axis of three, where `padding` follows each segment.
    fn change_each(
        &self,
        x: &Strided,
        padding: &dyn Fn() -> Wide,
        change: &dyn Fn(&AnyArray) -> Result<AnyArray>,
        mut out: Strided,
    ) -> Result<Strided> {
        if x.len() == 0 || self.span.is_empty() {
            return Ok(out);
        }
        let (x, columns) = (x.packed()?, x.len() / x.shape()[0]);
        // Where an element lies in the array, or nowhere if it is padding.
        let position = |at: &[Wide]| {
            let (span, within) = (at[0], at[1].low);
            let row = span.low + within;
            let own =
                if columns == 1 { row.into() } else { Wide::from(row) * param(columns) + at[2] };
            Wide::select(within.less(span.high), own, u64::MAX)
        };
        for Class { spans, longest } in self.classes()? {
            let at_once = (PIECE / longest.saturating_mul(columns)).max(1);
            for first in (0..spans.len()).step_by(at_once) {
                let shape = [at_once.min(spans.len() - first), *longest, columns];
                let own = spans.narrow(0, first, shape[0])?.reshape(&[shape[0], 1, 1])?;
                let places =
                    Operands::over(&x.device, &shape).input(&own)?.coordinate(1)?.coordinate(2)?;
                let padded = places.clone().table(&x)?.compute(x.dtype, |at, tables| {
                    Wide::select(at[1].low.less(at[0].high), tables[0].get(position(at)), padding())
                })?;
                let changed = change(&AnyArray::of(Elements::Fused(padded)))?.stored()?;
                places
                    .input(&changed)?
                    .scatter(&mut out, Combine::Write, |at, _| (position(at), at[3]))?;
            }
        }
        Ok(out)
    }

    /// Room for a result like `x`, with its rows that are in no segment.
    fn room_like(&self, x: &Strided) -> Result<Strided> {
        if self.span.len() == x.shape()[0] {
            Strided::alloc(&x.device, x.shape(), x.dtype)
        } else {
            x.copy()
        }
    }
}

impl AnyArray {
    fn sort_segments(
        &self,
        op: &str,
        segments: &Segments,
        options: Sort,
        gives_indices: bool,
    ) -> Result<Self> {
        segments.rows_of(op, self.of_class(op, Types::Ordered)?)?;
        let Sort { axis, descending, .. } = options;
        if axis != 0 && axis != Sort::default().axis {
            return Err(Error::InvalidArgument(format!(
                "{op} works along the first axis, and not along axis {axis}"
            )));
        }
        let (x, dtype) = (self.stored()?, self.dtype());
        // The sort is stable, so the padding stays last even where it ties.
        let padding = || match descending {
            true => Value::new(Word::float(f32::NEG_INFINITY), DType::F32).cast(dtype).bits,
            false => from_rank(all_ones(dtype).into(), dtype),
        };
        let options = options.axis(1);
        let sorted = if gives_indices {
            let zeros = Strided::full(&x.device, x.shape(), DType::U32, 0)?;
            segments.change_each(&x, &padding, &|rows| rows.argsort(options), zeros)
        } else {
            segments.change_each(&x, &padding, &|rows| rows.sort(options), segments.room_like(&x)?)
        };
        sorted.map(Self::new)
    }

    /// As [`Array::segment_sort_with`].
    pub fn segment_sort(&self, segments: &Segments, options: Sort) -> Result<Self> {
        self.sort_segments("segment_sort", segments, options, false)
    }

    /// As [`Array::segment_argsort_with`].
    pub fn segment_argsort(&self, segments: &Segments, options: Sort) -> Result<Self> {
        self.sort_segments("segment_argsort", segments, options, true)
    }

    /// As [`Array::segment_cumsum`].
    pub fn segment_cumsum(&self, segments: &Segments) -> Result<Self> {
        segments.rows_of("segment_cumsum", self.of_class("segment_cumsum", Types::Number)?)?;
        self.part_by_part(&|part, _| {
            let x = part.stored()?;
            segments
                .change_each(
                    &x,
                    &|| 0.into(),
                    &|rows| rows.cumsum(Some(1)),
                    segments.room_like(&x)?,
                )
                .map(Self::new)
        })
    }
}

/// A doctest on `a`, whose segments are `[3, 1]` and `[2, 0]`.
macro_rules! on_segments {
    ($check:literal) => {
        example!("let (a, segments) = (device.array(&[3, 1, 2, 0])?, Segments::new(&device.array(&[0, 2, 4])?)?);", $check)
    };
}

impl<T: Ordered> Array<T> {
    /// The [`sort`](Self::sort) of each segment along the first axis. Rows that are in none stay as they are.
    ///
    /// The first sort or running sum with some `Segments` may wait, to learn their lengths.
    #[doc = on_segments!("assert_eq!(a.segment_sort(&segments)?.to_vec()?, [1, 3, 0, 2]);")]
    pub fn segment_sort(&self, segments: &Segments) -> Result<Self> {
        self.segment_sort_with(segments, Sort::ascending())
    }

    /// [`segment_sort`](Self::segment_sort) in the direction of `options`, which must name no other axis.
    #[doc = on_segments!("assert_eq!(a.segment_sort_with(&segments, Sort::descending())?.to_vec()?, [3, 1, 2, 0]);")]
    pub fn segment_sort_with(&self, segments: &Segments, options: Sort) -> Result<Self> {
        self.any.segment_sort(segments, options).map(Self::new)
    }

    /// The [`argsort`](Self::argsort) of each segment, counted from the segment's start. Rows that are in none get 0.
    #[doc = on_segments!("assert_eq!(a.segment_argsort(&segments)?.to_vec()?, [1, 0, 1, 0]);")]
    pub fn segment_argsort(&self, segments: &Segments) -> Result<Array<u32>> {
        self.segment_argsort_with(segments, Sort::ascending())
    }

    /// [`segment_argsort`](Self::segment_argsort) in the direction of `options`.
    #[doc = on_segments!("assert_eq!(a.segment_argsort_with(&segments, Sort::descending())?.to_vec()?, [0, 1, 0, 1]);")]
    pub fn segment_argsort_with(&self, segments: &Segments, options: Sort) -> Result<Array<u32>> {
        self.any.segment_argsort(segments, options).map(Array::new)
    }
}

impl<T: Number> Array<T> {
    /// The [`cumsum`](Self::cumsum) of each segment along the first axis. Rows that are in none stay as they are.
    #[doc = on_segments!("assert_eq!(a.segment_cumsum(&segments)?.to_vec()?, [3, 4, 2, 2]);")]
    pub fn segment_cumsum(&self, segments: &Segments) -> Result<Self> {
        self.any.segment_cumsum(segments).map(Self::new)
    }
}
