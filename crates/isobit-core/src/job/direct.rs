//! Indexing, selection and products on stored elements, which a backend may decline. They have no stable interface.

use super::{Axis, Checked, require};
use crate::{Buffer, DType, Kind, Layout, Result};

/// Elements of one type in a buffer.
#[derive(Clone, Copy, Debug)]
pub struct Stored<'a> {
    /// The memory.
    pub buffer: &'a Buffer,
    /// The position of each element.
    pub layout: &'a Layout,
    /// Their type.
    pub dtype: DType,
}

impl Stored<'_> {
    fn check(&self) -> Result<()> {
        require(!self.layout.is_empty(), "there must be elements")?;
        require(Self::takes(self.dtype), "the elements must be words, pairs or unsigned bytes")?;
        self.buffer.must_hold(self.layout.extent()?, self.dtype.bytes())
    }

    /// Whether these jobs take elements of this type.
    pub fn takes(dtype: DType) -> bool {
        dtype != DType::I8 && dtype.bytes() == dtype.width().bytes()
    }
}

/// The slices of an array at some indices along one of its axes.
#[derive(Debug)]
#[non_exhaustive]
pub struct Slices<'a> {
    /// The position of each element of the array.
    pub layout: &'a Layout,
    /// The axis that is indexed.
    pub axis: usize,
    /// The indices, in row-major order.
    pub indices: Stored<'a>,
    /// Whether a negative index counts from the end. Otherwise it is out of range.
    pub from_end: bool,
}

impl<'a> Slices<'a> {
    /// Checks the job, for an array that is in this buffer.
    pub fn new(
        layout: &'a Layout,
        (buffer, dtype): (&Buffer, DType),
        axis: usize,
        indices: Stored<'a>,
        from_end: bool,
    ) -> Result<Checked<Self>> {
        Stored { buffer, layout, dtype }.check()?;
        indices.check()?;
        require(axis < layout.shape().len(), "there is no such axis")?;
        require(
            matches!(indices.dtype.kind(), Kind::Signed | Kind::Unsigned),
            "an index is an integer",
        )?;
        Ok(Checked(Self { layout, axis, indices, from_end }))
    }
}

/// The first `k` elements of the stable descending sort of each row of a matrix, and their columns.
#[derive(Debug)]
#[non_exhaustive]
pub struct TopK<'a> {
    /// The matrix, whose elements compare as the keys of a [`Sort`](super::Sort) do.
    pub keys: Stored<'a>,
    /// From 1 to the length of a row.
    pub k: usize,
}

impl<'a> TopK<'a> {
    /// Checks the job.
    pub fn new(keys: Stored<'a>, k: usize) -> Result<Checked<Self>> {
        keys.check()?;
        require(keys.dtype != DType::Complex32, "the keys must have an order")?;
        let fits = matches!(keys.layout.shape(), &[_, len] if (1..=len).contains(&k) && len - 1 <= u32::MAX as usize);
        require(fits, "the rows must have `k` elements, and columns that fit a word")?;
        Ok(Checked(Self { keys, k }))
    }
}

/// The product of each line of evenly spaced numbers, or of each of its prefixes.
///
/// Each block of [`BLOCK`](Self::BLOCK) neighbours is multiplied from left to right, then each block of those products,
/// and so on. The product of a whole line of integers has 64 bits, and every other keeps the type.
#[derive(Debug)]
#[non_exhaustive]
pub struct Products<'a> {
    /// The numbers, row-major.
    pub factors: &'a Buffer,
    /// The position of the first.
    pub start: usize,
    /// The distance from each to the next.
    pub step: usize,
    /// Their type.
    pub dtype: DType,
    /// Their lines.
    pub axis: Axis,
    /// Whether each prefix has a result.
    pub is_running: bool,
}

impl<'a> Products<'a> {
    /// The factors in a block. It is a power of two.
    pub const BLOCK: usize = 8;

    /// Checks the job.
    pub fn new(
        factors: &'a Buffer,
        dtype: DType,
        axis: Axis,
        is_running: bool,
    ) -> Result<Checked<Self>> {
        Self::spaced(factors, [0, 1], dtype, axis, is_running)
    }

    /// The same for numbers that are not packed.
    pub fn spaced(
        factors: &'a Buffer,
        [start, step]: [usize; 2],
        dtype: DType,
        axis: Axis,
        is_running: bool,
    ) -> Result<Checked<Self>> {
        let len = Layout::contiguous(&[axis.outer, axis.len, axis.inner])?.len();
        require(len > 0, "there must be elements")?;
        let last = (len - 1).saturating_mul(step).saturating_add(start);
        factors.must_hold(last.saturating_add(1), dtype.bytes())?;
        Ok(Checked(Self { factors, start, step, dtype, axis, is_running }))
    }
}
