//! Sums, extremes and counts, over any axes.

use isobit_core::job::{Axis, Fold};
use isobit_core::trace::{Wide, Word};
use isobit_core::{DType, DeviceKind, Error, Kind, Layout, Result, Width};

use super::integer_mean;
use super::repeats::{Repeated, fold_distinct_lines};
use crate::array::AnyArray;
use crate::element::Class;
use crate::engine::{Axes, Lazy, Lines, Rearrange, Reduction, Strided, must_index};
use crate::expr::order::{self, End, key_type};
use crate::expr::{Value, cast, is_nonzero};

/// The exact sum over `divisor`, of elements that are floats or that `f64` holds exactly.
fn exact_sum(x: &Lazy, lines: &Lines, divisor: usize) -> Result<Strided> {
    let dtype = x.dtype.widened();
    let as_rows = |x: &Lazy, lines: &Lines| {
        let divisor = || Wide::param(divisor as u64, Width::Pair);
        let total =
            Box::new(|z: &[Wide]| vec![Value::new(z[0], x.dtype).row_sum_over(divisor()).bits]);
        Ok(x.operands()?.reduce_lines(lines, &[dtype], total)?.remove(0))
    };
    let of_floats = |fold: Fold| {
        let ((x, lines), backend) = (x.along_memory(lines, false)?, x.device().backend());
        // A reduction's exact bins keep up with memory at four bytes an element, but not at two.
        let outruns_bins = x.dtype.kind() == Kind::Half && backend.streams(lines.axis);
        if x.len() > 0 && (outruns_bins || backend.sums_as_rows(lines.axis, dtype.width())) {
            return as_rows(&x, &lines);
        }
        let widened = |value: Wide| Value::new(value, x.dtype).widened_float().bits;
        let terms = if x.dtype == dtype { x.clone() } else { x.then(dtype, widened)? };
        Reduction { divisor: divisor as u64, ..Reduction::new(fold, dtype) }.along(&terms, &lines)
    };
    match x.dtype.kind() {
        Kind::Half | Kind::F32 => of_floats(Fold::SumF32),
        Kind::F64 => of_floats(Fold::SumF64),
        // Both parts are folds of one row closure, which reads the elements once where it can.
        Kind::Complex32 => as_rows(x, lines),
        Kind::Complex64 => unreachable!("its parts are summed apart"),
        Kind::Bool | Kind::Unsigned | Kind::Signed => exact_sum(
            &x.then(DType::F64, |value| cast(value, x.dtype, DType::F64))?,
            lines,
            divisor,
        ),
    }
}

fn sum(x: &Lazy, lines: &Lines) -> Result<Strided> {
    match x.dtype.kind() {
        Kind::Half | Kind::F32 | Kind::F64 | Kind::Complex32 | Kind::Complex64 => {
            match Repeated::of(x, lines)?.filter(Repeated::has_sum) {
                Some(repeated) => repeated.sum(),
                None => exact_sum(x, lines, 1),
            }
        }
        Kind::Signed => {
            let wide = x.then(DType::I64, |value| cast(value, x.dtype, DType::I64))?;
            Reduction::new(Fold::Add, DType::I64).along(&wide, lines)
        }
        Kind::Bool | Kind::Unsigned => Reduction::new(Fold::Add, DType::U64).along(x, lines),
    }
}

fn mean(x: &Lazy, lines: &Lines) -> Result<Strided> {
    if let Some(repeated) = Repeated::of(x, lines)? {
        return mean(&repeated.elements, &repeated.lines);
    }
    let is_integer = matches!(x.dtype.kind(), Kind::Signed | Kind::Unsigned);
    if is_integer
        && x.len() > 0
        && let Some(means) = integer_mean::mean(x, lines)?
    {
        return Ok(means);
    }
    exact_sum(x, lines, lines.axis.len)
}

fn must_have_elements(op: &'static str, lines: &Lines) -> Result<()> {
    if lines.axis.len == 0 { Err(Error::Empty { op }) } else { Ok(()) }
}

/// The extremes down a few long rows of small integers or flags, as one map of those rows. The CPU's maps keep such
/// elements narrow, where its reductions widen each result.
fn extreme_of_few_rows(x: &Lazy, lines: &Lines, end: End) -> Result<Option<Strided>> {
    const MOST_ROWS: usize = 8;
    const MOST_STEPS: usize = 32;
    const SHORTEST_ROW: usize = 4096;
    let Axis { len, inner, .. } = lines.axis;
    let is_narrow = x.dtype.bytes() <= 2 && x.dtype.kind() != Kind::Half;
    let has_few_rows = lines.folded.len() == 1 && (1..=MOST_ROWS).contains(&len);
    if !is_narrow
        || !has_few_rows
        || inner < SHORTEST_ROW
        || x.device().info().kind != DeviceKind::Cpu
    {
        return Ok(None);
    }
    // Each row repeats the steps of the elements.
    if x.source()?.program().total(|_| 1) > MOST_STEPS {
        return Ok(None);
    }
    let row = |number: usize| x.narrow(lines.folded.start, number, 1);
    let operands =
        (1..len).try_fold(row(0)?.operands()?, |all, number| all.fused(&row(number)?))?;
    let nearest = |values: &[Wide], _: &[_]| {
        // Signed numbers order as unsigned ones once their signs are flipped.
        let sign = u32::from(x.dtype.kind() == Kind::Signed) << (8 * x.dtype.bytes() - 1);
        let key =
            |value: &Wide| if x.dtype == DType::Bool { value.low.min(1) } else { value.low ^ sign };
        let nearer = |a: Word, b: Word| if end == End::High { a.max(b) } else { a.min(b) };
        let nearest_key = values[1..].iter().map(key).fold(key(&values[0]), nearer);
        (nearest_key ^ sign).into()
    };
    let operands = operands.recurring("extreme of rows", &[x.dtype as usize, end as usize]);
    operands.compute(x.dtype, nearest)?.store()?.reshape(&lines.shape).map(Some)
}

fn extreme(x: &Lazy, lines: &Lines, end: End) -> Result<Strided> {
    must_have_elements(if end == End::High { "max" } else { "min" }, lines)?;
    if let Some(extremes) = extreme_of_few_rows(x, lines, end)? {
        return Ok(extremes);
    }
    let operands = x.operands()?.recurring("key", &[x.dtype as usize, end as usize]);
    let keys =
        operands.compute(key_type(x.dtype), |values, _| order::key(values[0], x.dtype, end))?;
    let value = |key| order::from_key(key, x.dtype, end);
    Reduction::new(Fold::Max, x.dtype).finishing(&keys, lines, &value)
}

/// The place of the first largest rank of each line, by maxima, which may follow memory. Each place fits a word.
fn first_largest_in_any_order(ranks: &Lazy, lines: &Lines, index: DType) -> Result<Strided> {
    let ranks = lines.arrange(ranks)?;
    let (lines, shape) = (lines.arranged(), ranks.shape());
    let mut line_shape = vec![1; shape.len()];
    line_shape[lines.folded.clone()].copy_from_slice(&shape[lines.folded.clone()]);
    let operands = ranks.operands()?.position(&Layout::contiguous(&line_shape)?)?;
    // The first place is the largest once its bits are flipped.
    let keys = if ranks.dtype.width() == Width::Pair {
        let mut kept_shape = shape.to_vec();
        kept_shape[lines.folded.clone()].fill(1);
        let largest = Reduction::new(Fold::Max, DType::U64).along(&ranks, &lines)?;
        let operands = operands.input(&largest.reshape(&kept_shape)?)?;
        operands.compute(DType::U32, |x, _| x[0].equals(x[2]).select(!x[1].low, 0).into())?
    } else {
        operands.compute(DType::U64, |x, _| Wide::new(!x[1].low, x[0].low))?
    };
    Reduction::new(Fold::Max, index).finishing(&keys, &lines, &|key| (!key.low).into())
}

/// The index of the first element nearest `end`, by the classic tree if `tree` is set.
pub fn arg_extreme(
    x: &AnyArray,
    axes: &Axes,
    end: End,
    index: DType,
    tree: bool,
) -> Result<AnyArray> {
    let op = if end == End::High { "argmax" } else { "argmin" };
    Class::INDEX.require("index", index)?;
    x.reduce(op, Class::Ordered, axes, &|x, lines| {
        must_have_elements(op, lines)?;
        must_index(lines.axis.len, index)?;
        let ranks = x.then(key_type(x.dtype), |value| order::rank(value, x.dtype, end))?;
        let is_across_memory = lines.folded.len() > 1 && x.len() > 0 && x.is_permuted();
        let has_word_places = u32::try_from(lines.axis.len).is_ok();
        if is_across_memory && has_word_places && !tree && x.device().info().kind == DeviceKind::Cpu
        {
            return first_largest_in_any_order(&ranks, lines, index);
        }
        Reduction { tree, ..Reduction::new(Fold::ArgMax, index) }.along(&ranks, lines)
    })
}

/// Whether `value` is not zero, in steps that show a backend that it is 0 or 1. The maximum of such flags
/// can then stop at the first 1.
fn as_flag(value: Wide, dtype: DType) -> Word {
    if dtype == DType::Bool { value.low.min(1) } else { is_nonzero(value, dtype) }
}

fn any(x: &Lazy, lines: &Lines) -> Result<Strided> {
    if x.dtype == DType::Bool
        && let Some(flags) = extreme_of_few_rows(x, lines, End::High)?
    {
        return Ok(flags);
    }
    let flags = x.then(DType::Bool, |value| as_flag(value, x.dtype).into())?;
    Reduction::new(Fold::Max, DType::Bool).along(&flags, lines)
}

fn count_nonzero(x: &Lazy, lines: &Lines) -> Result<Strided> {
    let flags = x.then(DType::Bool, |value| is_nonzero(value, x.dtype).into())?;
    Reduction::new(Fold::Add, DType::U64).along(&flags, lines)
}

fn all(x: &Lazy, lines: &Lines) -> Result<Strided> {
    if x.dtype == DType::Bool
        && let Some(flags) = extreme_of_few_rows(x, lines, End::Low)?
    {
        return Ok(flags);
    }
    let zeros = x.then(DType::Bool, |value| (as_flag(value, x.dtype) ^ 1).into())?;
    if x.len() == 0 {
        return Strided::full(x.device(), &lines.shape, DType::Bool, 1);
    }
    Reduction::new(Fold::Max, DType::Bool).finishing(&zeros, lines, &|any_zero| any_zero ^ 1)
}

impl AnyArray {
    fn reduce(
        &self,
        op: &str,
        class: Class,
        axes: &Axes,
        fold: &dyn Fn(&Lazy, &Lines) -> Result<Strided>,
    ) -> Result<Self> {
        let lines = Lines::new(self.of_class(op, class)?.shape(), axes)?;
        self.part_by_part(&|part, _| {
            fold_distinct_lines(&part.lazy()?, axes, &lines, fold).map(Self::new)
        })
    }

    /// An array of one part that is zero wherever this is.
    pub(crate) fn zero_alike(&self) -> Result<Self> {
        if self.dtype() == DType::Complex64 {
            self.then(DType::Bool, &|z| z.cast(DType::Bool))
        } else {
            Ok(self.clone())
        }
    }

    /// As [`Array::sum_axes`](crate::Array::sum_axes).
    pub fn sum(&self, axes: impl Into<Axes>) -> Result<Self> {
        self.reduce("sum", Class::Summable, &axes.into(), &sum)
    }

    /// As [`Array::mean_axes`](crate::Array::mean_axes).
    pub fn mean(&self, axes: impl Into<Axes>) -> Result<Self> {
        self.reduce("mean", Class::Summable, &axes.into(), &mean)
    }

    /// As [`Array::min_axes`](crate::Array::min_axes).
    pub fn min(&self, axes: impl Into<Axes>) -> Result<Self> {
        self.reduce("min", Class::Ordered, &axes.into(), &|x, lines| extreme(x, lines, End::Low))
    }

    /// As [`Array::max_axes`](crate::Array::max_axes).
    pub fn max(&self, axes: impl Into<Axes>) -> Result<Self> {
        self.reduce("max", Class::Ordered, &axes.into(), &|x, lines| extreme(x, lines, End::High))
    }

    /// As [`Array::any_axes`](crate::Array::any_axes).
    pub fn any(&self, axes: impl Into<Axes>) -> Result<Self> {
        self.zero_alike()?.reduce("any", Class::Element, &axes.into(), &any)
    }

    /// As [`Array::all_axes`](crate::Array::all_axes).
    pub fn all(&self, axes: impl Into<Axes>) -> Result<Self> {
        self.zero_alike()?.reduce("all", Class::Element, &axes.into(), &all)
    }

    /// As [`Array::count_nonzero_axes`](crate::Array::count_nonzero_axes).
    pub fn count_nonzero(&self, axes: impl Into<Axes>) -> Result<Self> {
        self.zero_alike()?.reduce("count_nonzero", Class::Element, &axes.into(), &count_nonzero)
    }

    /// As [`Array::argmin`](crate::Array::argmin): a row-major index within `axes`, as `u32` or `u64`.
    pub fn argmin(&self, axes: impl Into<Axes>, index: DType) -> Result<Self> {
        arg_extreme(self, &axes.into(), End::Low, index, false)
    }

    /// As [`Array::argmax`](crate::Array::argmax): a row-major index within `axes`, as `u32` or `u64`.
    pub fn argmax(&self, axes: impl Into<Axes>, index: DType) -> Result<Self> {
        arg_extreme(self, &axes.into(), End::High, index, false)
    }
}
