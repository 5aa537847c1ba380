//! Distinct values.

use isobit_core::job::{Combine, Fold};
use isobit_core::trace::{Table, Wide, Word};
use isobit_core::{DType, Result};

use super::options::Sort;
use super::words::{Payload, sort};
use crate::array::{AnyArray, Array};
use crate::element::{Class, Ordered};
use crate::engine::{Lazy, Marks, Operands, Strided, gather_axis};
use crate::expr::order::{End, rank};

/// All that [`Array::unique_all`] finds. For an [`AnyArray`], each field is one.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Unique<Values, Indices = Array<u32>, Counts = Array<u64>> {
    /// The distinct values, ascending.
    pub values: Values,
    /// The row-major index at which each first occurs.
    pub indices: Indices,
    /// Each element's place among the values, in the shape of the array.
    pub inverse: Indices,
    /// How often each occurs.
    pub counts: Counts,
}

/// Whether each element of a sorted vector starts a run of equal ones.
pub fn heads(sorted: &Strided) -> Result<Lazy> {
    let ranked = |value: Wide| rank(value, sorted.dtype, End::High);
    let is_head = |at: &[Wide], tables: &[Table]| {
        // A sort takes no more keys than a word can index.
        let (index, before) = (at[1].low, tables[0].get((at[1].low - 1).into()));
        (index.is_zero() | (ranked(at[0]).equals(ranked(before)) ^ 1)).into()
    };
    Operands::of(sorted)?.flat_index()?.table(sorted)?.compute(DType::Bool, is_head)
}

/// The length of each run among `len` elements.
fn run_lengths(starts: &Strided, len: usize) -> Result<Strided> {
    let length = |at: &[Wide], tables: &[Table]| {
        // Past its end the table gives 0, which no later start is.
        let next = tables[0].get((at[1].low + 1).into()).low;
        (next.select(next, Word::param(len as u32)) - at[0].low).into()
    };
    Operands::of(starts)?.flat_index()?.table(starts)?.compute(DType::U64, length)?.store()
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

    /// [`unique`](Self::unique), with where each value first occurs and the indices that rebuild the array.
    #[doc = example!(
        "let found = device.array(&[7, 3, 7])?.unique_all()?;",
        "assert_eq!(found.indices.to_vec()?, [1, 0]);",
        "assert_eq!(found.values.take(&found.inverse)?.to_vec()?, [7, 3, 7]);"
    )]
    pub fn unique_all(&self) -> Result<Unique<Self>> {
        let Unique { values, indices, inverse, counts } = self.any.unique_all()?;
        let [indices, inverse] = [indices, inverse].map(Array::new);
        Ok(Unique { values: Self::new(values), indices, inverse, counts: Array::new(counts) })
    }
}

impl AnyArray {
    /// As [`Array::unique`].
    pub fn unique(&self) -> Result<(Self, Self)> {
        let flat = self.of_class("unique", Class::Ordered)?.stored()?.flatten()?;
        let sorted = sort(&flat, Payload::Nothing, Sort::ascending())?.0;
        let starts = Marks::of(&heads(&sorted)?)?.positions(DType::U32)?;
        Ok((
            Self::new(gather_axis(&sorted, &starts, 0)?),
            Self::new(run_lengths(&starts, self.len())?),
        ))
    }

    /// As [`Array::unique_all`].
    pub fn unique_all(&self) -> Result<Unique<Self, Self, Self>> {
        let flat = self.of_class("unique_all", Class::Ordered)?.stored()?.flatten()?;
        let (sorted, order) = sort(&flat, Payload::Indices, Sort::ascending())?;
        let heads = heads(&sorted)?;
        let starts = Marks::of(&heads)?.positions(DType::U32)?;
        let numbers = heads.scan(None, Fold::Add, DType::U32, &|count| (count.low - 1).into())?;
        let mut inverse = Strided::alloc(self.device(), self.shape(), DType::U32)?;
        Operands::of(&order)?
            .input(&numbers)?
            .scatter(&mut inverse, Combine::Write, |x, _| (x[0], x[1]))?;
        Ok(Unique {
            values: Self::new(gather_axis(&sorted, &starts, 0)?),
            indices: Self::new(gather_axis(&order, &starts, 0)?),
            inverse: Self::new(inverse),
            counts: Self::new(run_lengths(&starts, self.len())?),
        })
    }
}
