//! Sums and extremes at computed places.

use std::ops::Range;

use isobit_core::job::MAX_ROWS;
use isobit_core::{Error, Layout, Result};

use super::combine::{Combination, Update};
use crate::array::{AnyArray, AnyOperand, Argument, Array, Operand};
use crate::element::{Class, Integer, Number, Ordered, require_type};
use crate::engine::{Elements, Rearrange, mismatch, resolve_axis, taken_shape};
use crate::expr::order::End;
use crate::ops::index::{Indices, OutOfRange};

/// One call of `add_at` or its kin.
pub struct Call {
    pub op: &'static str,
    pub how: Combination,
    /// With `None`, the indices count all elements in row-major order.
    pub axis: Option<isize>,
    pub mode: Option<OutOfRange>,
    /// Whether a negative index counts from the end.
    pub from_end: bool,
}

impl Call {
    pub fn run(
        &self,
        target: &mut AnyArray,
        indices: &AnyArray,
        values: Argument<'_>,
    ) -> Result<()> {
        let class = if self.how == Combination::Sum { Class::Number } else { Class::Ordered };
        require_type(self.op, target.of_class(self.op, class)?.dtype(), values.dtype())?;
        let device = target.device().clone();
        device.must_be(indices.device())?;
        let shape = if self.axis.is_some() { target.shape().to_vec() } else { vec![target.len()] };
        let axis = resolve_axis(self.axis.unwrap_or(0), shape.len())?;
        Error::limit(
            "the number of indices",
            indices.len(),
            MAX_ROWS as u64,
            "work in smaller pieces",
        )?;
        let taken = taken_shape(&shape, indices.shape(), axis);
        if let Argument::Array(array) = values {
            device.must_be(array.device())?;
            Layout::contiguous(&taken)?;
            array.broadcast(&taken).map_err(|_| mismatch(self.op, &taken, array.shape()))?;
        }
        let [outer, inner] = [&shape[..axis], &shape[axis + 1..]].map(|lens| lens.iter().product());
        let index_rank = indices.rank();
        let indices = Indices::new(&indices.flatten()?, shape[axis], self.from_end, self.mode)?;
        let spread = |values: Argument<'_>| {
            let array = match values {
                Argument::Array(array) => AnyArray::of(array.clone()),
                Argument::Scalar(..) => AnyArray::new(values.stored(&device)?),
            };
            spread_over(&array, &taken, axis..axis + index_rank)
        };
        indices.checked(|| {
            if target.is_empty() || indices.array.len() == 0 {
                return Ok(());
            }
            for (number, part) in target.elements.parts_mut().iter_mut().enumerate() {
                let update = Update {
                    indices: &indices,
                    values: spread(values.part(number))?.elements,
                    how: self.how,
                };
                change_as(part, [outer, shape[axis], inner], &update)?;
            }
            Ok(())
        })
    }
}

/// `values`, broadcast to `taken`, in three axes: those before the indices' own, those, and those after. Merging axes may
/// take a copy, so a group along which the values only repeat is broadcast last.
fn spread_over(values: &AnyArray, taken: &[usize], of_indices: Range<usize>) -> Result<AnyArray> {
    let own = [&vec![1; taken.len() - values.rank()], values.shape()].concat();
    let groups = [0..of_indices.start, of_indices.clone(), of_indices.end..taken.len()];
    let mut needed = taken.to_vec();
    for group in groups.iter().filter(|&group| own[group.clone()].iter().all(|&len| len == 1)) {
        needed[group.clone()].fill(1);
    }
    let merged =
        |shape: &[usize]| groups.clone().map(|group| shape[group].iter().product::<usize>());
    values.broadcast(&needed)?.reshape(merged(&needed))?.broadcast(&merged(taken))
}

/// Applies `update` to one part of an array, which it sees in three axes.
fn change_as(part: &mut Elements, shape: [usize; 3], update: &Update<'_>) -> Result<()> {
    let own_layout = Layout::contiguous(part.shape())?;
    let target = part.stored_mut()?;
    *target = target.packed()?;
    if !target.is_worth_overwriting() {
        *target = target.copy()?;
    }
    target.layout = Layout::contiguous(&shape)?;
    let done = update.apply(target);
    target.layout = own_layout;
    done
}

impl AnyArray {
    /// As [`Array::add_at`], along an axis if one is given, and with no wait if a mode is.
    pub fn add_at(
        &mut self,
        indices: &Self,
        values: impl AnyOperand,
        axis: Option<isize>,
        mode: Option<OutOfRange>,
    ) -> Result<()> {
        Call { op: "add_at", how: Combination::Sum, axis, mode, from_end: true }.run(
            self,
            indices,
            values.argument(),
        )
    }

    /// As [`Array::min_at`], along an axis if one is given, and with no wait if a mode is.
    pub fn min_at(
        &mut self,
        indices: &Self,
        values: impl AnyOperand,
        axis: Option<isize>,
        mode: Option<OutOfRange>,
    ) -> Result<()> {
        Call { op: "min_at", how: Combination::Extreme(End::Low), axis, mode, from_end: true }.run(
            self,
            indices,
            values.argument(),
        )
    }

    /// As [`Array::max_at`], along an axis if one is given, and with no wait if a mode is.
    pub fn max_at(
        &mut self,
        indices: &Self,
        values: impl AnyOperand,
        axis: Option<isize>,
        mode: Option<OutOfRange>,
    ) -> Result<()> {
        Call { op: "max_at", how: Combination::Extreme(End::High), axis, mode, from_end: true }.run(
            self,
            indices,
            values.argument(),
        )
    }
}

/// A doctest that makes a call on `a`, which is `[5, 5, 5]`, with the indices `[2, 0, 2]`.
macro_rules! on_places {
    ($call:literal, $result:literal) => {
        example!(
            "let (mut a, indices) = (device.array(&[5, 5, 5])?, device.array(&[2, 0, 2])?);",
            $call,
            concat!("assert_eq!(a.to_vec()?, ", $result, ");")
        )
    };
}

impl<T: Number> Array<T> {
    /// Adds `values` where [`take`](Self::take) would read: NumPy's `add.at`. A place becomes the exact sum of its old
    /// value and of all that are sent there, rounded once, so their order does not matter. A place that gets none keeps
    /// its bits, and integers wrap.
    ///
    /// The values are broadcast, and may be [`Fused`](crate::Fused). It waits to check the indices.
    #[doc = on_places!("a.add_at(&indices, &device.array(&[1, 7, 9])?)?;", "[12, 5, 15]")]
    pub fn add_at<I: Integer>(
        &mut self,
        indices: &Array<I>,
        values: impl Operand<T>,
    ) -> Result<()> {
        self.any.add_at(&indices.any, values, None, None)
    }

    /// [`add_at`](Self::add_at) where [`take_axis`](Self::take_axis) would read.
    #[doc = on_places!("a.add_at_axis(&indices, 1, 0)?;", "[6, 5, 7]")]
    pub fn add_at_axis<I: Integer>(
        &mut self,
        indices: &Array<I>,
        values: impl Operand<T>,
        axis: isize,
    ) -> Result<()> {
        self.any.add_at(&indices.any, values, Some(axis), None)
    }

    /// [`add_at`](Self::add_at), with no wait.
    #[doc = on_places!("a.add_at_with(&indices, 1, OutOfRange::Skip)?;", "[6, 5, 7]")]
    pub fn add_at_with<I: Integer>(
        &mut self,
        indices: &Array<I>,
        values: impl Operand<T>,
        mode: OutOfRange,
    ) -> Result<()> {
        self.any.add_at(&indices.any, values, None, Some(mode))
    }

    /// [`add_at_axis`](Self::add_at_axis), with no wait.
    #[doc = on_places!("a.add_at_axis_with(&indices, 1, 0, OutOfRange::Defer)?;", "[6, 5, 7]")]
    pub fn add_at_axis_with<I: Integer>(
        &mut self,
        indices: &Array<I>,
        values: impl Operand<T>,
        axis: isize,
        mode: OutOfRange,
    ) -> Result<()> {
        self.any.add_at(&indices.any, values, Some(axis), Some(mode))
    }
}

impl<T: Ordered> Array<T> {
    /// As [`add_at`](Self::add_at), where a place becomes the [`min`](Self::min) of its old value and of those sent there.
    #[doc = on_places!("a.min_at(&indices, &device.array(&[1, 7, 9])?)?;", "[5, 5, 1]")]
    pub fn min_at<I: Integer>(
        &mut self,
        indices: &Array<I>,
        values: impl Operand<T>,
    ) -> Result<()> {
        self.any.min_at(&indices.any, values, None, None)
    }

    /// [`min_at`](Self::min_at) where [`take_axis`](Self::take_axis) would read.
    #[doc = on_places!("a.min_at_axis(&indices, 1, 0)?;", "[1, 5, 1]")]
    pub fn min_at_axis<I: Integer>(
        &mut self,
        indices: &Array<I>,
        values: impl Operand<T>,
        axis: isize,
    ) -> Result<()> {
        self.any.min_at(&indices.any, values, Some(axis), None)
    }

    /// [`min_at`](Self::min_at), with no wait.
    #[doc = on_places!("a.min_at_with(&indices, 1, OutOfRange::Skip)?;", "[1, 5, 1]")]
    pub fn min_at_with<I: Integer>(
        &mut self,
        indices: &Array<I>,
        values: impl Operand<T>,
        mode: OutOfRange,
    ) -> Result<()> {
        self.any.min_at(&indices.any, values, None, Some(mode))
    }

    /// [`min_at_axis`](Self::min_at_axis), with no wait.
    #[doc = on_places!("a.min_at_axis_with(&indices, 1, 0, OutOfRange::Defer)?;", "[1, 5, 1]")]
    pub fn min_at_axis_with<I: Integer>(
        &mut self,
        indices: &Array<I>,
        values: impl Operand<T>,
        axis: isize,
        mode: OutOfRange,
    ) -> Result<()> {
        self.any.min_at(&indices.any, values, Some(axis), Some(mode))
    }

    /// As [`add_at`](Self::add_at), where a place becomes the [`max`](Self::max) of its old value and of those sent there.
    #[doc = on_places!("a.max_at(&indices, &device.array(&[1, 7, 9])?)?;", "[7, 5, 9]")]
    pub fn max_at<I: Integer>(
        &mut self,
        indices: &Array<I>,
        values: impl Operand<T>,
    ) -> Result<()> {
        self.any.max_at(&indices.any, values, None, None)
    }

    /// [`max_at`](Self::max_at) where [`take_axis`](Self::take_axis) would read.
    #[doc = on_places!("a.max_at_axis(&indices, 8, 0)?;", "[8, 5, 8]")]
    pub fn max_at_axis<I: Integer>(
        &mut self,
        indices: &Array<I>,
        values: impl Operand<T>,
        axis: isize,
    ) -> Result<()> {
        self.any.max_at(&indices.any, values, Some(axis), None)
    }

    /// [`max_at`](Self::max_at), with no wait.
    #[doc = on_places!("a.max_at_with(&indices, 8, OutOfRange::Skip)?;", "[8, 5, 8]")]
    pub fn max_at_with<I: Integer>(
        &mut self,
        indices: &Array<I>,
        values: impl Operand<T>,
        mode: OutOfRange,
    ) -> Result<()> {
        self.any.max_at(&indices.any, values, None, Some(mode))
    }

    /// [`max_at_axis`](Self::max_at_axis), with no wait.
    #[doc = on_places!("a.max_at_axis_with(&indices, 8, 0, OutOfRange::Defer)?;", "[8, 5, 8]")]
    pub fn max_at_axis_with<I: Integer>(
        &mut self,
        indices: &Array<I>,
        values: impl Operand<T>,
        axis: isize,
        mode: OutOfRange,
    ) -> Result<()> {
        self.any.max_at(&indices.any, values, Some(axis), Some(mode))
    }
}
