//! What follows from sorted order: distinct values, and bisection.

use isobit_core::trace::{Table, Wide, Word, iterate};
use isobit_core::{DType, Result};

use super::options::Sort;
use super::words::{Payload, sort};
use crate::array::{AnyArray, Array};
use crate::element::{Class, Ordered, require_type};
use crate::engine::{Marks, Operands, Strided, gather_axis, must_index};
use crate::expr::order::{End, rank};

/// Where [`Array::searchsorted`] puts a value among its equals.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    /// Before them.
    Left,
    /// After them.
    Right,
}

/// The number of elements of `sorted`, which `table` holds, that go before `value`.
pub(super) fn bisect(sorted: &Strided, table: Table, value: Wide, side: Side) -> Word {
    let ranked = |x: Wide| rank(x, sorted.dtype, End::High);
    let (len, value) = (Word::param(sorted.len() as u32), ranked(value));
    // Rounding up the number of steps leaves few programs for all lengths.
    let steps = (sorted.len().max(1).ilog2() + 1).next_multiple_of(2);
    let step = |state: Vec<Word>, number: Word| {
        let before = state[0];
        let probe = before | Word::from(1 << (steps - 1)) >> number;
        let element = ranked(table.get((probe - 1).into()));
        let passes = match side {
            Side::Left => element.less(value),
            Side::Right => value.less(element) ^ 1,
        };
        vec![(passes & (len.less(probe) ^ 1)).select(probe, before)]
    };
    iterate(steps as usize, vec![0.into()], step)[0]
}

/// A vector as a table.
pub(super) fn as_table(op: &str, sorted: &Strided) -> Result<Strided> {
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
            // A sort takes no more keys than a word can index.
            let (index, before) = (at[1].low, tables[0].get((at[1].low - 1).into()));
            (index.is_zero() | (ranked(at[0]).equals(ranked(before)) ^ 1)).into()
        },
    )?;
    let starts = Marks::of(&heads)?.positions(DType::U32)?;
    // Past its end the table gives 0, which no later start is.
    let counts = Operands::of(&starts)?.flat_index()?.table(&starts)?.compute(
        DType::U64,
        |at, tables| {
            let next = tables[0].get((at[1].low + 1).into()).low;
            (next.select(next, Word::param(x.len() as u32)) - at[0].low).into()
        },
    )?;
    Ok((gather_axis(&sorted, &starts, 0)?, counts.store()?))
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
}
