//! Bisection.

use isobit_core::trace::{Table, Wide, Word, iterate};
use isobit_core::{DType, Result};

use super::options::Sort;
use super::words::{Payload, sort};
use crate::array::{AnyArray, Array};
use crate::element::{Class, Ordered, require_type};
use crate::engine::{Strided, must_index};
use crate::expr::Value;
use crate::expr::order::{End, equal, rank};

/// Comparing with each member of a set of up to this size is faster than searching it.
const FEW_MEMBERS: usize = 32;

/// Where [`Array::searchsorted`] puts a value among its equals.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    /// Before them.
    Left,
    /// After them.
    Right,
}

/// The number of elements of `sorted`, which `table` holds, that go before `value`.
pub fn bisect(sorted: &Strided, table: Table, value: Wide, side: Side) -> Word {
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

impl<T: Ordered> Array<T> {
    /// Whether each element equals one of `set`, which may have any shape. A NaN equals nothing.
    #[doc = example!("assert_eq!(device.array(&[1, 2, 3])?.isin(&device.array(&[3, 1])?)?.to_vec()?, [true, false, true]);")]
    pub fn isin(&self, set: &Self) -> Result<Array<bool>> {
        self.any.isin(&set.any).map(Array::new)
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
    /// Whether each element equals one of a few packed `members`.
    fn equals_any(&self, members: &Strided) -> Result<Self> {
        let is_found = |x: &[Wide], tables: &[Table]| {
            let (value, last) =
                (Value::new(x[0], members.dtype), Word::param(members.len() as u32 - 1));
            let equals =
                |place: u32| value.equal(value.with(tables[0].get(last.min(place).into())));
            // Repeating the last member leaves few programs for all lengths.
            let places = 1..members.len().next_power_of_two() as u32;
            places.fold(equals(0), |is_found, place| is_found | equals(place)).into()
        };
        let operands = self.lazy()?.operands()?.table(members)?;
        operands.compute(DType::Bool, is_found)?.store().map(Self::new)
    }

    /// As [`Array::isin`].
    pub fn isin(&self, set: &Self) -> Result<Self> {
        require_type("isin", self.of_class("isin", Class::Ordered)?.dtype(), set.dtype())?;
        let members = set.stored()?.flatten()?;
        if (1..=FEW_MEMBERS).contains(&members.len()) {
            return self.equals_any(&members.packed()?);
        }
        let sorted = sort(&members, Payload::Nothing, Sort::ascending())?.0;
        let sorted = as_table("isin", &sorted)?;
        let is_found = |x: &[Wide], tables: &[Table]| {
            let place = bisect(&sorted, tables[0], x[0], Side::Left);
            (place.less(Word::param(sorted.len() as u32))
                & equal(tables[0].get(place.into()), x[0], sorted.dtype))
            .into()
        };
        self.lazy()?
            .operands()?
            .table(&sorted)?
            .compute(DType::Bool, is_found)?
            .store()
            .map(Self::new)
    }

    /// As [`Array::searchsorted`].
    pub fn searchsorted(&self, values: &Self, side: Side) -> Result<Self> {
        let op = "searchsorted";
        require_type(op, self.of_class(op, Class::Ordered)?.dtype(), values.dtype())?;
        let sorted = as_table(op, &self.stored()?)?;
        let place = |x: &[Wide], tables: &[Table]| bisect(&sorted, tables[0], x[0], side).into();
        let operands = values.lazy()?.operands()?.table(&sorted)?;
        operands.compute(DType::U32, place)?.store().map(Self::new)
    }
}
