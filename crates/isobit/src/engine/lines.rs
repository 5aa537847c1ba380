//! The axes that a reduction folds, and the lines that they make.

use std::cmp::Reverse;
use std::ops::{Range, RangeFull};

use isobit_core::job::Axis;
use isobit_core::{Error, Layout, Result};

use super::shape::{Rearrange, resolve_axis};

/// The axes that a reduction folds, or that a transform runs along: one, a list, or `..` for all. A negative one counts from the last.
#[doc = example!(
    "let a = device.ones::<i32>([2, 3, 4])?;",
    "assert_eq!(a.sum_axes([0, 2])?.to_vec()?, [8, 8, 8]);",
    "assert_eq!(a.sum_axes(Axes::from([0, 2]).keep())?.shape(), [1, 3, 1]);"
)]
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Axes {
    /// `None` is every axis.
    list: Option<Vec<isize>>,
    keep: bool,
}

impl Axes {
    /// Leaves each folded axis in the result with a length of 1, so that the result broadcasts
    /// against the input: NumPy's `keepdims`. Only reductions heed it.
    pub fn keep(self) -> Self {
        Self { keep: true, ..self }
    }

    pub(crate) fn is_all(&self) -> bool {
        self.list.is_none()
    }

    /// The axes of an array of this rank, ascending.
    pub(crate) fn resolve(&self, rank: usize) -> Result<Vec<usize>> {
        let mut axes = self.as_listed(rank)?;
        axes.sort_unstable();
        Ok(axes)
    }

    /// The same, in the order in which they were given.
    pub(crate) fn as_listed(&self, rank: usize) -> Result<Vec<usize>> {
        let Some(list) = &self.list else { return Ok((0..rank).collect()) };
        let axes = list.iter().map(|&axis| resolve_axis(axis, rank)).collect::<Result<Vec<_>>>()?;
        let is_repeated = |axis: &usize| axes.iter().filter(|other| *other == axis).count() > 1;
        match (0..rank).find(is_repeated) {
            Some(axis) => Err(Error::InvalidArgument(format!("axis {axis} is named twice"))),
            None => Ok(axes),
        }
    }
}

impl From<&[isize]> for Axes {
    fn from(axes: &[isize]) -> Self {
        axes.to_vec().into()
    }
}

impl From<Vec<isize>> for Axes {
    fn from(axes: Vec<isize>) -> Self {
        Self { list: Some(axes), keep: false }
    }
}

impl<const N: usize> From<[isize; N]> for Axes {
    fn from(axes: [isize; N]) -> Self {
        axes.to_vec().into()
    }
}

impl<const N: usize> From<&[isize; N]> for Axes {
    fn from(axes: &[isize; N]) -> Self {
        axes.to_vec().into()
    }
}

impl From<isize> for Axes {
    fn from(axis: isize) -> Self {
        [axis].into()
    }
}

impl From<RangeFull> for Axes {
    fn from(_: RangeFull) -> Self {
        Self { list: None, keep: false }
    }
}

/// One axis, or with `None` all, as in NumPy.
impl From<Option<isize>> for Axes {
    fn from(axis: Option<isize>) -> Self {
        axis.map_or((..).into(), Self::from)
    }
}

/// The lines that a reduction or a scan folds.
pub struct Lines {
    /// The order that makes the folded axes neighbours, unless they are.
    order: Option<Vec<usize>>,
    /// Where the folded axes stand in that order.
    pub folded: Range<usize>,
    pub axis: Axis,
    /// The shape that a reduction leaves.
    pub shape: Vec<usize>,
}

impl Lines {
    pub fn new(shape: &[usize], axes: &Axes) -> Result<Self> {
        let folded = axes.resolve(shape.len())?;
        // The axes after the last folded one stay there, so that neighbours in memory remain so.
        let end = folded.last().map_or(shape.len(), |last| last + 1);
        let start = end - folded.len();
        let before = (0..end).filter(|axis| !folded.contains(axis));
        let order: Vec<usize> =
            before.chain(folded.iter().copied()).chain(end..shape.len()).collect();

        let size = |axes: &[usize]| axes.iter().map(|&axis| shape[axis]).product();
        let [outer, len, inner] = [&order[..start], &order[start..end], &order[end..]].map(size);
        let left = |(axis, &len): (usize, &usize)| {
            if folded.contains(&axis) { axes.keep.then_some(1) } else { Some(len) }
        };
        Ok(Self {
            order: (!order.is_sorted()).then_some(order),
            folded: start..end,
            axis: Axis { outer, len, inner },
            shape: shape.iter().enumerate().filter_map(left).collect(),
        })
    }

    /// The same lines of an arranged `layout`, with the folded axes moved so that the walk over them follows
    /// its memory. The results keep their order, and with `is_ordered` so do the elements of a line.
    pub fn along_memory(&self, layout: &Layout, is_ordered: bool) -> Self {
        let shape = layout.shape();
        let distance = |axis: &usize| match layout.strides()[*axis].unsigned_abs() {
            stride if stride > 0 && shape[*axis] > 1 => stride,
            _ => usize::MAX,
        };
        let mut folded: Vec<usize> = self.folded.clone().collect();
        if !is_ordered {
            folded.sort_by_key(|axis| Reverse(distance(axis)));
        }
        let kept: Vec<usize> = (0..shape.len()).filter(|axis| !folded.contains(axis)).collect();

        // The axis along which memory runs comes last if it is folded, and else after those that are.
        let nearest = (0..shape.len()).rev().min_by_key(distance);
        let place = kept.iter().position(|&axis| Some(axis) == nearest);
        let (before, after) =
            kept.split_at(place.map_or(kept.len(), |at| at.min(self.folded.start)));
        let size = |axes: &[usize]| axes.iter().map(|&axis| shape[axis]).product();
        Self {
            order: Some([before, &folded, after].concat()),
            folded: before.len()..before.len() + folded.len(),
            axis: Axis { outer: size(before), len: self.axis.len, inner: size(after) },
            shape: self.shape.clone(),
        }
    }

    /// The same lines of what [`arrange`](Self::arrange) gives.
    pub fn arranged(&self) -> Self {
        Self {
            order: None,
            folded: self.folded.clone(),
            axis: self.axis,
            shape: self.shape.clone(),
        }
    }

    /// `x` with its folded axes as neighbours.
    pub fn arrange<T: Rearrange + Clone>(&self, x: &T) -> Result<T> {
        self.order.as_ref().map_or_else(|| Ok(x.clone()), |order| x.permuted(order))
    }
}
