//! Repeating elements, arrays and coordinates.

use isobit_core::{DType, Error, Layout, MAX_RANK, Result};

use crate::array::{AnyArray, Array};
use crate::element::{Class, Element, Integer};
use crate::engine::{Rearrange, mismatch, must_index, resolve_axis};
use crate::ops::index::OutOfRange;
use crate::ops::order::Side;

/// The order of the first two axes of a [`meshgrid`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Indexing {
    /// The first vector runs across and the second down, as `x` and `y` do in a plot: NumPy's default, `"xy"`.
    Cartesian,
    /// Each vector runs along the axis with its number: NumPy's `"ij"`.
    Matrix,
}

/// A view for each of some vectors, in which it runs along its own axis of their grid.
#[doc = example!(
    "let (x, y) = (device.array(&[1, 2, 3])?, device.array(&[10, 20])?);",
    "let grid = meshgrid([&x, &y], Indexing::Cartesian)?;",
    "assert_eq!((&grid[0] + &grid[1])?.to_vec()?, [11, 12, 13, 21, 22, 23]);"
)]
pub fn meshgrid<'a, T: Element>(
    vectors: impl IntoIterator<Item = &'a Array<T>>,
    indexing: Indexing,
) -> Result<Vec<Array<T>>> {
    Ok(AnyArray::meshgrid(vectors.into_iter().map(Array::as_any), indexing)?
        .into_iter()
        .map(Array::new)
        .collect())
}

impl AnyArray {
    /// As [`meshgrid`].
    pub fn meshgrid<'a>(
        vectors: impl IntoIterator<Item = &'a Self>,
        indexing: Indexing,
    ) -> Result<Vec<Self>> {
        let vectors = Vec::from_iter(vectors);
        if let Some(other) = vectors.iter().find(|vector| vector.rank() != 1) {
            return Err(Error::InvalidArgument(format!(
                "meshgrid needs vectors, not shape {:?}",
                other.shape()
            )));
        }
        let shape: Vec<usize> = vectors.iter().map(|vector| vector.len()).collect();
        let spread = |(axis, vector): (usize, &&Self)| {
            let grid = vector
                .edit_axes(|axes| axes.extend(vec![(1, 0); shape.len() - axis - 1]))?
                .broadcast(&shape)?;
            if indexing == Indexing::Cartesian && shape.len() > 1 {
                grid.swap_axes(0, 1)
            } else {
                Ok(grid)
            }
        };
        vectors.iter().enumerate().map(spread).collect()
    }

    /// Lengthens `axis` by `count` times, where each block of the axes from `first` on is repeated.
    fn repeat_blocks(&self, count: usize, first: usize, axis: usize) -> Result<Self> {
        let mut shape = self.shape().to_vec();
        shape[axis] = shape[axis].saturating_mul(count);
        if Layout::contiguous(&shape)?.is_empty() {
            return Self::zeros(self.device(), shape, self.dtype());
        }
        let (before, block) = self.shape().split_at(first);
        let (source, first) = match self.rank() {
            MAX_RANK => (self.reshape([before, block].map(|lengths| lengths.iter().product()))?, 1),
            _ => (self.clone(), first),
        };
        source.edit_axes(|axes| axes.insert(first, (count, 0)))?.reshape(shape)
    }

    /// As [`Array::tile`].
    pub fn tile(&self, counts: impl AsRef<[usize]>) -> Result<Self> {
        let counts = counts.as_ref();
        let added = counts.len().saturating_sub(self.rank());
        let x = self.edit_axes(|axes| drop(axes.splice(0..0, vec![(1, 0); added])))?;
        let mut shape = x.shape().to_vec();
        shape
            .iter_mut()
            .rev()
            .zip(counts.iter().rev())
            .for_each(|(len, &count)| *len = len.saturating_mul(count));
        if Layout::contiguous(&shape)?.is_empty() {
            return Self::zeros(self.device(), shape, self.dtype());
        }
        let mut axes = (0..shape.len()).rev().zip(counts.iter().rev());
        axes.try_fold(x, |x, (axis, &count)| x.repeat_blocks(count, axis, axis))
    }

    /// As [`Array::repeat_axis`], or with `None` as [`Array::repeat`].
    pub fn repeat(&self, count: usize, axis: Option<isize>) -> Result<Self> {
        let Some(axis) = axis else { return self.flatten()?.repeat(count, Some(0)) };
        let along = resolve_axis(axis, self.rank())?;
        self.repeat_blocks(count, along + 1, along)
    }

    /// As [`Array::repeat_each`].
    pub fn repeat_each(&self, counts: &Self, axis: isize) -> Result<Self> {
        let len = self.shape()[resolve_axis(axis, self.rank())?];
        self.device().must_be(counts.of_class("repeat_each", Class::Integer)?.device())?;
        if counts.shape() != [len] {
            return Err(mismatch("repeat_each", self.shape(), counts.shape()));
        }
        must_index(len, DType::U32)?;
        if len == 0 {
            return Ok(self.clone());
        }
        // Both the extremes and the total come in one wait. With counts that fit a word, the total cannot wrap.
        let wide = counts.then(DType::U64, &|count| count.cast(DType::U64))?;
        let ends = wide.cumsum(None)?;
        let facts =
            Self::stack([&wide.max(..)?, &ends.slice_axis(-1, 0)?], 0)?.stored()?.read_all()?;
        if facts[0] > u32::MAX.into() {
            let (least, most) = (counts.min(..)?, counts.max(..)?);
            let why = format!(
                "repeat_each needs counts from 0 to {}, and these are from {least} to {most}",
                u32::MAX
            );
            return Err(Error::InvalidArgument(why));
        }
        let places = Self::indices(self.device(), [facts[1] as usize], None, DType::U64)?;
        self.take(&ends.searchsorted(&places, Side::Right)?, Some(axis), Some(OutOfRange::Skip))
    }
}

impl<T: Element> Array<T> {
    /// The whole array, repeated along each of its last axes by these counts. Further counts add axes in front.
    #[doc = example!("assert_eq!(device.array(&[1, 2])?.tile([2])?.to_vec()?, [1, 2, 1, 2]);")]
    pub fn tile(&self, counts: impl AsRef<[usize]>) -> Result<Self> {
        self.any.tile(counts).map(Self::new)
    }

    /// A vector with each element, in row-major order, `count` times.
    #[doc = example!("assert_eq!(device.array(&[1, 2])?.repeat(2)?.to_vec()?, [1, 1, 2, 2]);")]
    pub fn repeat(&self, count: usize) -> Result<Self> {
        self.any.repeat(count, None).map(Self::new)
    }

    /// Each place of an axis, `count` times.
    #[doc = example!("assert_eq!(device.eye::<i32>(2)?.repeat_axis(2, 1)?.to_vec()?, [1, 1, 0, 0, 0, 0, 1, 1]);")]
    pub fn repeat_axis(&self, count: usize, axis: isize) -> Result<Self> {
        self.any.repeat(count, Some(axis)).map(Self::new)
    }

    /// Each place of an axis, as often as its own count says. It waits for their total.
    #[doc = example!("assert_eq!(device.array(&[7, 8, 9])?.repeat_each(&device.array(&[2, 0, 1])?, 0)?.to_vec()?, [7, 7, 9]);")]
    pub fn repeat_each<I: Integer>(&self, counts: &Array<I>, axis: isize) -> Result<Self> {
        self.any.repeat_each(&counts.any, axis).map(Self::new)
    }
}
