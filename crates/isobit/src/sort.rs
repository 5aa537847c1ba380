//! Sorts of every type and shape, composed from the backend's sort of 32-bit keys.

use isobit_core::job::{self, KeyOrder, Payload};
use isobit_core::trace::{Wide, Word};
use isobit_core::{DType, Error, Result, Width};

use crate::expr::order::{End, rank};
use crate::index::gather_along;
use crate::raw::{Raw, mismatch};
use crate::{Array, Element, Ordered};

/// How a sort is done. It never changes the result, and the CPU always sorts in its own way.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum SortAlgorithm {
    /// The fastest: a radix sort, or a sorting network for short rows.
    #[default]
    Tuned,
    /// The classic heap sort of tiles of 512, which are then merged.
    Heap,
}

/// The options of a sort. The default is ascending, along the last axis.
#[doc = example!(
    "let a = device.array(&[1, 4, 3, 2])?.reshape([2, 2])?;",
    "assert_eq!(a.sort_with(Sort::descending().axis(0))?.to_vec()?, [3, 4, 1, 2]);"
)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct Sort {
    axis: isize,
    descending: bool,
    algorithm: SortAlgorithm,
}

impl Default for Sort {
    fn default() -> Self {
        Self::ascending()
    }
}

impl Sort {
    /// The smallest first, and NaNs last.
    pub fn ascending() -> Self {
        Self { axis: -1, descending: false, algorithm: SortAlgorithm::Tuned }
    }

    /// NaNs first, then the largest. Ties still keep their order.
    pub fn descending() -> Self {
        Self { descending: true, ..Self::ascending() }
    }

    /// Sorts along this axis.
    pub fn axis(self, axis: isize) -> Self {
        Self { axis, ..self }
    }

    /// Sorts with this algorithm.
    pub fn algorithm(self, algorithm: SortAlgorithm) -> Self {
        Self { algorithm, ..self }
    }
}

/// What travels with the keys.
#[derive(Clone, Copy)]
pub enum Cargo<'a> {
    Nothing,
    Indices,
    Values(&'a Raw),
}

/// Sorts the rows of a packed matrix of words, whose ranks differ in `key_bytes` low bytes. The
/// second result is the cargo, of words, or the keys again if there is none.
fn sort_words(keys: &Raw, cargo: Cargo<'_>, key_bytes: u32, options: Sort) -> Result<(Raw, Raw)> {
    let (rows, len) = (keys.shape()[0], keys.shape()[1]);
    let heap = options.algorithm == SortAlgorithm::Heap;
    if rows > 1 && len > job::Sort::MAX_ROW && !heap {
        return sort_long_rows(keys, cargo, key_bytes, options);
    }
    let order = match keys.dtype {
        DType::F32 => KeyOrder::Float,
        DType::I32 => KeyOrder::Signed,
        _ => KeyOrder::Unsigned,
    };
    let (payload, cargo_type) = match cargo {
        Cargo::Nothing => (Payload::None, keys.dtype),
        Cargo::Indices => (Payload::Index, DType::U32),
        Cargo::Values(values) => (Payload::Values(&values.buffer), values.dtype),
    };
    let descending = options.descending;
    let job =
        job::Sort { keys: &keys.buffer, payload, rows, len, order, descending, key_bytes, heap }
            .check()?;
    let sorted = keys.device.run("sort", keys.len(), |on| on.sort(&job))?;
    let wrap = |buffer, dtype| Raw::new(&keys.device, buffer, keys.shape(), dtype);
    let keys = wrap(sorted.keys, keys.dtype)?;
    let cargo =
        sorted.payload.map_or_else(|| Ok(keys.clone()), |buffer| wrap(buffer, cargo_type))?;
    Ok((keys, cargo))
}

/// Sorts all keys as one row, and then stably by the row that each came from.
fn sort_long_rows(
    keys: &Raw,
    cargo: Cargo<'_>,
    key_bytes: u32,
    options: Sort,
) -> Result<(Raw, Raw)> {
    let (rows, len) = (keys.shape()[0], keys.shape()[1]);
    let row_of = |index: Word| index / Word::param(len as u32);
    let by_key =
        sort_words(&keys.reshape(&[1, keys.len()])?, Cargo::Indices, key_bytes, options)?.1;
    let row_numbers = by_key.map(DType::U32, |index| row_of(index.low).into())?;
    let row_bytes = (rows - 1).ilog2() / 8 + 1;
    let flat = sort_words(&row_numbers, Cargo::Values(&by_key), row_bytes, Sort::ascending())?.1;
    drop((by_key, row_numbers));
    let column = |index: Wide| (index.low - row_of(index.low) * Word::param(len as u32)).into();
    follow(keys, cargo, flat.map(DType::U32, column)?.reshape(keys.shape())?)
}

/// The keys and their cargo in the order of `indices`.
fn follow(keys: &Raw, cargo: Cargo<'_>, indices: Raw) -> Result<(Raw, Raw)> {
    let keys = gather_along(keys, &indices, 1)?;
    let cargo = match cargo {
        Cargo::Nothing => keys.clone(),
        Cargo::Indices => indices,
        Cargo::Values(values) => gather_along(values, &indices, 1)?,
    };
    Ok((keys, cargo))
}

/// As `sort_words`, for keys and values of any type.
fn sort_rows(keys: &Raw, cargo: Cargo<'_>, options: Sort) -> Result<(Raw, Raw)> {
    if matches!(cargo, Cargo::Values(values) if values.dtype.width() != Width::Word) {
        return follow(keys, cargo, sort_rows(keys, Cargo::Indices, options)?.1);
    }
    match keys.dtype.width() {
        Width::Word => sort_words(keys, cargo, 4, options),
        Width::Byte => {
            let (words, cargo) = sort_words(&keys.map(DType::U32, |key| key)?, cargo, 1, options)?;
            Ok((words.map(keys.dtype, |key| key)?, cargo))
        }
        Width::Pair => {
            let ranked = |key: Wide| rank(key, keys.dtype, End::High);
            let low = keys.map(DType::U32, |key| ranked(key).low.into())?;
            let by_low = sort_words(&low, Cargo::Indices, 4, options)?.1;
            drop(low);
            let high =
                gather_along(&keys.map(DType::U32, |key| ranked(key).high.into())?, &by_low, 1)?;
            follow(keys, cargo, sort_words(&high, Cargo::Values(&by_low), 4, options)?.1)
        }
    }
}

/// The sorted keys, and the cargo as in `sort_words`.
pub fn sort(keys: &Raw, cargo: Cargo<'_>, options: Sort) -> Result<(Raw, Raw)> {
    let (axis, last) = (keys.axis(options.axis)?, keys.rank() - 1);
    if let Cargo::Values(values) = cargo {
        keys.device.must_be(&values.device)?;
        if values.shape() != keys.shape() {
            return Err(mismatch("sort_by_key", keys.shape(), values.shape()));
        }
    }
    if keys.len() == 0 {
        return follow_nothing(keys, cargo);
    }
    Error::limit("the number of keys", keys.len(), u32::MAX.into(), "sort in smaller pieces")?;
    let len = keys.shape()[axis];
    let as_rows = |x: &Raw| x.move_axis(axis, last)?.packed()?.reshape(&[x.len() / len, len]);
    let sorted = match cargo {
        Cargo::Values(values) => {
            sort_rows(&as_rows(keys)?, Cargo::Values(&as_rows(values)?), options)
        }
        _ => sort_rows(&as_rows(keys)?, cargo, options),
    }?;
    let moved = keys.move_axis(axis, last)?;
    let back = |x: Raw| x.reshape(moved.shape())?.move_axis(last, axis);
    Ok((back(sorted.0)?, back(sorted.1)?))
}

/// The result for no keys.
fn follow_nothing(keys: &Raw, cargo: Cargo<'_>) -> Result<(Raw, Raw)> {
    let dtype = if let Cargo::Values(values) = cargo { values.dtype } else { DType::U32 };
    Ok((keys.clone(), Raw::alloc(&keys.device, keys.shape(), dtype)?))
}

impl<T: Ordered> Array<T> {
    /// Sorts along the last axis, stably. The two zeros tie, NaNs tie and go last, and every
    /// element keeps its bits.
    #[doc = example!("assert_eq!(device.array(&[3, 1, 2])?.sort()?.to_vec()?, [1, 2, 3]);")]
    pub fn sort(&self) -> Result<Self> {
        self.sort_with(Sort::ascending())
    }

    /// [`sort`](Self::sort) with options.
    #[doc = example!("assert_eq!(device.array(&[3, 1, 2])?.sort_with(Sort::descending())?.to_vec()?, [3, 2, 1]);")]
    pub fn sort_with(&self, options: Sort) -> Result<Self> {
        Ok(Self::new(sort(&self.raw, Cargo::Nothing, options)?.0))
    }

    /// The indices along the last axis that [`sort`](Self::sort) it.
    #[doc = example!("assert_eq!(device.array(&[0.0f32, -0.0, -2.0])?.argsort()?.to_vec()?, [2, 0, 1]);")]
    pub fn argsort(&self) -> Result<Array<u32>> {
        self.argsort_with(Sort::ascending())
    }

    /// [`argsort`](Self::argsort) with options.
    #[doc = example!("assert_eq!(device.array(&[1, 2, 2])?.argsort_with(Sort::descending())?.to_vec()?, [1, 2, 0]);")]
    pub fn argsort_with(&self, options: Sort) -> Result<Array<u32>> {
        Ok(Array::new(sort(&self.raw, Cargo::Indices, options)?.1))
    }

    /// Sorts these keys, and moves `values`, of the same shape, with them. Gives both.
    #[doc = example!(
        "let (keys, values) = device.array(&[2, 1])?.sort_by_key(&device.array(&[0.5f32, 1.5])?)?;",
        "assert_eq!((keys.to_vec()?, values.to_vec()?), (vec![1, 2], vec![1.5, 0.5]));"
    )]
    pub fn sort_by_key<V: Element>(&self, values: &Array<V>) -> Result<(Self, Array<V>)> {
        self.sort_by_key_with(values, Sort::ascending())
    }

    /// [`sort_by_key`](Self::sort_by_key) with options.
    #[doc = example!(
        "let (keys, values) = (device.array(&[1, 2])?, device.array(&[7u8, 8])?);",
        "assert_eq!(keys.sort_by_key_with(&values, Sort::descending())?.1.to_vec()?, [8, 7]);"
    )]
    pub fn sort_by_key_with<V: Element>(
        &self,
        values: &Array<V>,
        options: Sort,
    ) -> Result<(Self, Array<V>)> {
        let (keys, values) = sort(&self.raw, Cargo::Values(&values.raw), options)?;
        Ok((Self::new(keys), Array::new(values)))
    }
}
