//! What follows from sorted order: distinct values, bisection and histograms.

use isobit_core::trace::{Table, Wide, Word};
use isobit_core::{DType, Error, Result};

use super::options::Sort;
use super::words::{Payload, sort};
use crate::array::{AnyArray, Array};
use crate::element::{Class, Ordered, require_type};
use crate::engine::{Marks, Operands, Rearrange, Strided, first_true, gather_axis, must_index};
use crate::expr::order::{self, End, rank};

/// Where [`Array::searchsorted`] puts a value among its equals.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    /// Before them.
    Left,
    /// After them.
    Right,
}

/// The number of elements of `sorted`, which `table` holds, that go before `value`.
fn bisect(sorted: &Strided, table: Table, value: Wide, side: Side) -> Word {
    let ranked = |x: Wide| rank(x, sorted.dtype, End::High);
    let (len, mut before) = (Word::param(sorted.len() as u32), Word::from(0));
    // Rounding up the number of steps leaves four programs for all lengths.
    for step in (0..(sorted.len().max(1).ilog2() + 1).next_multiple_of(8)).rev() {
        let probe = before | 1 << step;
        let element = ranked(table.get((probe - 1).into()));
        let passes = match side {
            Side::Left => element.less(ranked(value)),
            Side::Right => ranked(value).less(element) ^ 1,
        };
        before = (passes & (len.less(probe) ^ 1)).select(probe, before);
    }
    before
}

/// A vector as a table.
fn as_table(op: &str, sorted: &Strided) -> Result<Strided> {
    sorted.must_have_rank(op, 1)?;
    must_index(sorted.len(), DType::U32)?;
    sorted.packed()
}

fn unique(x: &Strided) -> Result<(Strided, Strided)> {
    let sorted = sort(&x.flatten()?, Payload::Nothing, Sort::ascending())?.0;
    let ranked = |value: Wide| rank(value, x.dtype, End::High);
    let heads = Operands::of(&sorted)?.flat_index()?.table(&sorted)?.compute(
        DType::Bool,
        |at, tables| {
            (at[1].is_zero() | (ranked(at[0]).equals(ranked(tables[0].get(at[1] - 1))) ^ 1)).into()
        },
    )?;
    let starts = Marks::of(&heads)?.positions(DType::U32)?;
    // Past its end the table gives 0, which no later start is.
    let counts = Operands::of(&starts)?.flat_index()?.table(&starts)?.compute(
        DType::U64,
        |at, tables| {
            let next = tables[0].get(at[1] + 1).low;
            (next.select(next, Word::param(x.len() as u32)) - at[0].low).into()
        },
    )?;
    Ok((gather_axis(&sorted, &starts, 0)?, counts.store()?))
}

fn histogram(x: &Strided, edges: &Strided) -> Result<Strided> {
    let edges = as_table("histogram", edges)?;
    let invalid = |why: String| Error::InvalidArgument(format!("histogram: {why}"));
    if edges.len() < 2 {
        return Err(invalid(format!("two edges or more are needed, not {}", edges.len())));
    }
    let bins = edges.len() - 1;
    let falls = |low, high| (order::less_or_equal(low, high, x.dtype) ^ 1).into();
    let falls =
        edges.narrow(0, 0, bins)?.lazy()?.zip(&edges.narrow(0, 1, bins)?, DType::Bool, falls)?;
    if let Some(bin) = first_true(&falls)? {
        return Err(invalid(format!(
            "the edges must ascend, and edges {bin} and {} do not",
            bin + 1
        )));
    }
    Operands::of(x)?.table(&edges)?.tally(bins, |values, tables| {
        let value = values[0];
        let last = Word::param(bins as u32);
        let closes = order::equal(value, tables[0].get(last.into()), x.dtype);
        Wide::from(closes.select(last, bisect(&edges, tables[0], value, Side::Right))) - 1
    })
}

impl<T: Ordered> Array<T> {
    /// The distinct values, ascending, and how often each occurs. The two zeros are one value, and
    /// so are all NaNs; the first to occur stands for them. It waits for their number.
    #[doc = example!(
        "let (values, counts) = device.array(&[7, 3, 7])?.unique()?;",
        "assert_eq!((values.to_vec()?, counts.to_vec()?), (vec![3, 7], vec![1, 2]));"
    )]
    pub fn unique(&self) -> Result<(Self, Array<u64>)> {
        let (values, counts) = self.any.unique()?;
        Ok((Self::new(values), Array::new(counts)))
    }

    /// For each of `values`, the place in this sorted vector where it could be inserted.
    #[doc = example!(
        "let sorted = device.array(&[1, 3, 3, 5])?;",
        "assert_eq!(sorted.searchsorted(&device.array(&[3, 9])?, Side::Left)?.to_vec()?, [1, 4]);"
    )]
    pub fn searchsorted(&self, values: &Self, side: Side) -> Result<Array<u32>> {
        self.any.searchsorted(&values.any, side).map(Array::new)
    }

    /// How many elements lie between each two neighbouring `edges`, which must ascend. A bin holds
    /// its lower edge, and the last holds both. Other elements and NaNs are not counted.
    #[doc = example!(
        "let a = device.array(&[0.5f32, 1.0, 2.0, 9.0])?;",
        "assert_eq!(a.histogram(&device.array(&[0.0, 1.0, 2.0])?)?.to_vec()?, [1, 2]);"
    )]
    pub fn histogram(&self, edges: &Self) -> Result<Array<u64>> {
        self.any.histogram(&edges.any).map(Array::new)
    }
}

impl AnyArray {
    /// As [`Array::unique`].
    pub fn unique(&self) -> Result<(Self, Self)> {
        let (values, counts) = unique(&self.of_class("unique", Class::Ordered)?.stored()?)?;
        Ok((Self::new(values), Self::new(counts)))
    }

    /// As [`Array::searchsorted`].
    pub fn searchsorted(&self, values: &Self, side: Side) -> Result<Self> {
        let op = "searchsorted";
        require_type(op, self.of_class(op, Class::Ordered)?.dtype(), values.dtype())?;
        let sorted = as_table(op, &self.stored()?)?;
        let place = |x: &[Wide], tables: &[Table]| bisect(&sorted, tables[0], x[0], side).into();
        let operands = Operands::of(&values.stored()?)?.table(&sorted)?;
        operands.compute(DType::U32, place)?.store().map(Self::new)
    }

    /// As [`Array::histogram`].
    pub fn histogram(&self, edges: &Self) -> Result<Self> {
        require_type(
            "histogram",
            self.of_class("histogram", Class::Ordered)?.dtype(),
            edges.dtype(),
        )?;
        histogram(&self.stored()?, &edges.stored()?).map(Self::new)
    }
}
