//! Sums, means and extremes of segments.

use isobit_core::job::{Ending, GroupFold, MAX_ROWS};
use isobit_core::trace::{Wide, Word};
use isobit_core::{DType, Kind, Result, Width};

use super::segments::Segments;
use crate::array::{AnyArray, AnyOperand, Array, Operand};
use crate::element::{Class, Ordered, Summable, require_type};
use crate::engine::{Lazy, Offsets, Operands, Rearrange, Strided, Terms, mismatch};
use crate::expr::order::{End, from_key, key, key_type, rank};
use crate::expr::{Value, cast};

/// A transposed matrix is folded column by column from so many elements on, if its segments have
/// this mean length.
const LARGE_MATRIX: usize = 1 << 16;
const LONG_SEGMENT: usize = 16;

impl Segments {
    /// The fold of each segment of the rows of `elements`.
    fn fold(&self, fold: GroupFold, elements: Lazy, ending: Ending) -> Result<Strided> {
        let (row, rows) = (elements.shape()[1..].to_vec(), self.span.len());
        match row[..] {
            [columns]
                if elements.is_permuted()
                    && (LARGE_MATRIX..MAX_ROWS).contains(&(rows * columns))
                    && rows >= LONG_SEGMENT * self.len() =>
            {
                let in_turn = elements.narrow(0, self.span.start, rows)?.move_axis(1, 0)?;
                let folds =
                    self.repeated(columns)?.reduce(&Terms::of(fold, in_turn), ending, &[])?;
                folds.reshape(&[columns, self.len()])?.move_axis(1, 0)?.copy()
            }
            _ => self.offsets.reduce(&Terms::of(fold, elements), ending, &row),
        }
    }

    /// The offsets of so many copies of the segments, one after another from row 0 on.
    fn repeated(&self, copies: usize) -> Result<Offsets> {
        let [starts, _] = self.offsets.bounds()?;
        let operands = Operands::over(&starts.device, &[copies + 1, self.len()]).coordinate(0)?;
        let words = operands.input(&starts)?.compute(DType::U32, |x, _| {
            let [first, rows] = [self.span.start, self.span.len()].map(|n| Word::param(n as u32));
            (x[0].low * rows + x[1].low - first).into()
        })?;
        let words = words.store()?.flatten()?.narrow(0, 0, copies * self.len() + 1)?;
        Ok(Offsets { words, longest: self.offsets.longest })
    }
}

/// The fold that adds values of a type that is real.
pub(super) fn sum_fold(dtype: DType) -> GroupFold {
    match dtype.kind() {
        Kind::Half | Kind::F32 => GroupFold::SumF32,
        Kind::F64 => GroupFold::SumF64,
        Kind::Bool | Kind::Unsigned | Kind::Signed => GroupFold::Add,
        Kind::Complex32 | Kind::Complex64 => {
            unreachable!("the parts of complex numbers are summed apart")
        }
    }
}

/// The type of a sum.
pub(super) fn sum_type(dtype: DType) -> DType {
    match dtype.kind() {
        Kind::Signed => DType::I64,
        Kind::Bool | Kind::Unsigned => DType::U64,
        Kind::Half | Kind::F32 | Kind::F64 | Kind::Complex32 | Kind::Complex64 => dtype.widened(),
    }
}

/// `x` as a matrix with as many rows.
fn as_matrix(x: &AnyArray) -> Result<Lazy> {
    x.reshape([x.shape()[0], x.shape()[1..].iter().product()])?.lazy()
}

/// The parts of `Complex32`s, along one more axis.
pub(super) fn parts_of(z: &Lazy) -> Result<Lazy> {
    let twice = z.edit_axes(|axes| axes.push((2, 0)))?;
    let operands = twice.operands()?.coordinate(z.shape().len())?;
    operands.compute(DType::F32, |x, _| x[1].low.select(x[0].high, x[0].low).into())
}

/// The means of 64-bit integers. An `f64` holds twice either half of one exactly, so those make two rows of it.
fn means_of_halves(x: &AnyArray, offsets: &Offsets) -> Result<Strided> {
    let twice = as_matrix(x)?.edit_axes(|axes| axes.insert(1, (2, 0)))?;
    let halves = twice.operands()?.coordinate(1)?.compute(DType::F64, |values, _| {
        let (value, is_high) = (values[0], values[1].low);
        let half =
            Value::new(Wide::select(is_high, Wide::new(0, value.high), value.low), x.dtype())
                .cast(DType::F64);
        (half + half).bits
    })?;
    offsets.doubled()?.reduce(&Terms::of(GroupFold::SumF64, halves), Ending::Mean, &x.shape()[1..])
}

/// The sums or the means of one part.
fn totals(x: &AnyArray, segments: &Segments, ending: Ending) -> Result<Strided> {
    let (dtype, row, offsets) = (x.dtype(), &x.shape()[1..], &segments.offsets);
    let of_type = |to: DType| {
        let terms = x.lazy()?.then(to, |value| cast(value, dtype, to))?;
        Ok(Strided { dtype: to, ..segments.fold(sum_fold(to), terms, ending)? })
    };
    match dtype.kind() {
        Kind::Complex32 => {
            let terms = Terms::of(GroupFold::SumF32, parts_of(&as_matrix(x)?)?);
            let parts = offsets.reduce(&terms, ending, &[2 * row.iter().product::<usize>()])?;
            parts.reinterpret(dtype, &[&[offsets.count()], row].concat())
        }
        Kind::Bool | Kind::Unsigned | Kind::Signed if ending == Ending::Mean => match dtype.width()
        {
            Width::Pair => means_of_halves(x, offsets),
            Width::Byte | Width::Word => of_type(DType::F64),
        },
        Kind::Bool | Kind::Unsigned | Kind::Signed | Kind::Half | Kind::F32 | Kind::F64 => {
            of_type(sum_type(dtype))
        }
        Kind::Complex64 => unreachable!("its parts are summed apart"),
    }
}

/// The sums of the segments of numbers, where integers keep their type and wrap.
pub fn sums_in_type(x: &AnyArray, segments: &Segments) -> Result<AnyArray> {
    let sums = x.segment_sum(segments)?;
    if sums.dtype() == x.dtype() { Ok(sums) } else { sums.cast(x.dtype()) }
}

impl AnyArray {
    fn segment_totals(&self, op: &str, segments: &Segments, ending: Ending) -> Result<Self> {
        segments.rows_of(op, self.of_class(op, Class::Summable)?)?;
        self.part_by_part(&|part, _| totals(part, segments, ending).map(Self::new))
    }

    /// The extremes of the segments, and of `start` if that is given.
    pub(super) fn segment_extremes(
        &self,
        op: &'static str,
        segments: &Segments,
        end: End,
        start: Option<&dyn AnyOperand>,
    ) -> Result<Self> {
        let (row, dtype) =
            (segments.rows_of(op, self.of_class(op, Class::Ordered)?)?, self.dtype());
        let shape = [&[segments.len()], row].concat();
        let mut operands = Operands::over(self.device(), &shape);
        if let Some(start) = start.map(AnyOperand::argument) {
            require_type(op, dtype, start.dtype())?;
            let start = start.stored(self.device())?;
            operands = operands.input(&start).map_err(|_| mismatch(op, &shape, start.shape()))?;
        } else {
            segments.must_have_elements(op, ": give a start value")?;
        }
        let form = [dtype as usize, end as usize, start.is_some().into()];
        let elements = self.lazy()?.operands()?.recurring("segment keys", &form);
        let keys = elements.compute(key_type(dtype), |x, _| key(x[0], dtype, end))?;
        let best = segments.fold(GroupFold::Max, keys, Ending::Total)?;
        let extremes = operands.input(&best)?.recurring("segment extremes", &form).compute(
            dtype,
            |x, _| {
                let best = x[x.len() - 1];
                let other = if start.is_some() { key(x[0], dtype, end) } else { 0.into() };
                from_key(Wide::select(best.less(other), other, best), dtype, end)
            },
        )?;
        extremes.store().map(Self::new)
    }

    fn segment_arg_extremes(&self, op: &str, segments: &Segments, end: End) -> Result<Self> {
        segments.rows_of(op, self.of_class(op, Class::Ordered)?)?;
        segments.must_have_elements(op, "")?;
        let dtype = self.dtype();
        let ranks = self.lazy()?.then(key_type(dtype), |value| rank(value, dtype, end))?;
        segments.fold(GroupFold::ArgMax, ranks, Ending::Total).map(Self::new)
    }

    /// As [`Array::segment_sum`].
    pub fn segment_sum(&self, segments: &Segments) -> Result<Self> {
        self.segment_totals("segment_sum", segments, Ending::Total)
    }

    /// As [`Array::segment_mean`].
    pub fn segment_mean(&self, segments: &Segments) -> Result<Self> {
        self.segment_totals("segment_mean", segments, Ending::Mean)
    }

    /// As [`Array::segment_min`], or with a `start` as [`Array::segment_min_with`].
    pub fn segment_min(&self, segments: &Segments, start: Option<&Self>) -> Result<Self> {
        self.segment_extremes("segment_min", segments, End::Low, start.map(|start| start as _))
    }

    /// As [`Array::segment_max`], or with a `start` as [`Array::segment_max_with`].
    pub fn segment_max(&self, segments: &Segments, start: Option<&Self>) -> Result<Self> {
        self.segment_extremes("segment_max", segments, End::High, start.map(|start| start as _))
    }

    /// As [`Array::segment_argmin`].
    pub fn segment_argmin(&self, segments: &Segments) -> Result<Self> {
        self.segment_arg_extremes("segment_argmin", segments, End::Low)
    }

    /// As [`Array::segment_argmax`].
    pub fn segment_argmax(&self, segments: &Segments) -> Result<Self> {
        self.segment_arg_extremes("segment_argmax", segments, End::High)
    }
}

/// A doctest on `a`, whose segments are `[3, 1]` and `[2]`.
macro_rules! on_segments {
    ($check:literal) => {
        example!(
            "let a = device.array(&[3i32, 1, 2])?;",
            "let segments = Segments::new(&device.array(&[0, 2, 3])?)?;",
            $check
        )
    };
}

impl<T: Summable> Array<T> {
    /// The [`sum`](Self::sum) of each segment along the first axis. That of an empty one is 0.
    #[doc = on_segments!("assert_eq!(a.segment_sum(&segments)?.to_vec()?, [4, 2]);")]
    pub fn segment_sum(&self, segments: &Segments) -> Result<Array<T::Sum>> {
        self.any.segment_sum(segments).map(Array::new)
    }

    /// The [`mean`](Self::mean) of each segment. That of an empty one is NaN.
    #[doc = on_segments!("assert_eq!(a.segment_mean(&segments)?.to_vec()?, [2.0, 2.0]);")]
    pub fn segment_mean(&self, segments: &Segments) -> Result<Array<T::Mean>> {
        self.any.segment_mean(segments).map(Array::new)
    }
}

impl<T: Ordered> Array<T> {
    /// The [`min`](Self::min) of each segment. An empty one is an error that names it.
    #[doc = on_segments!("assert_eq!(a.segment_min(&segments)?.to_vec()?, [1, 2]);")]
    pub fn segment_min(&self, segments: &Segments) -> Result<Self> {
        self.any.segment_min(segments, None).map(Self::new)
    }

    /// The [`max`](Self::max) of each segment. An empty one is an error that names it.
    #[doc = on_segments!("assert_eq!(a.segment_max(&segments)?.to_vec()?, [3, 2]);")]
    pub fn segment_max(&self, segments: &Segments) -> Result<Self> {
        self.any.segment_max(segments, None).map(Self::new)
    }

    /// The least of each segment and of `start`, which is broadcast to the result. A segment may then be empty.
    #[doc = on_segments!("assert_eq!(a.segment_min_with(&segments, 1)?.to_vec()?, [1, 1]);")]
    pub fn segment_min_with(&self, segments: &Segments, start: impl Operand<T>) -> Result<Self> {
        self.any.segment_extremes("segment_min", segments, End::Low, Some(&start)).map(Self::new)
    }

    /// The largest of each segment and of `start`, which is broadcast to the result. A segment may then be empty.
    #[doc = on_segments!("assert_eq!(a.segment_max_with(&segments, 3)?.to_vec()?, [3, 3]);")]
    pub fn segment_max_with(&self, segments: &Segments, start: impl Operand<T>) -> Result<Self> {
        self.any.segment_extremes("segment_max", segments, End::High, Some(&start)).map(Self::new)
    }

    /// The [`argmin`](Self::argmin) of each segment, counted from the segment's start. An empty one is an error.
    #[doc = on_segments!("assert_eq!(a.segment_argmin(&segments)?.to_vec()?, [1, 0]);")]
    pub fn segment_argmin(&self, segments: &Segments) -> Result<Array<u32>> {
        self.any.segment_argmin(segments).map(Array::new)
    }

    /// The [`argmax`](Self::argmax) of each segment, counted from the segment's start. An empty one is an error.
    #[doc = on_segments!("assert_eq!(a.segment_argmax(&segments)?.to_vec()?, [0, 0]);")]
    pub fn segment_argmax(&self, segments: &Segments) -> Result<Array<u32>> {
        self.any.segment_argmax(segments).map(Array::new)
    }
}
