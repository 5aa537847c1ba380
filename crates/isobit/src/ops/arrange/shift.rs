//! Reversing and shifting elements along axes.

use isobit_core::Result;

use crate::array::{AnyArray, Array, Slice};
use crate::element::{Class, Element, Number};
use crate::engine::{Axes, Rearrange, resolve_axis};

impl AnyArray {
    /// As [`Array::flip`].
    pub fn flip(&self, axes: impl Into<Axes>) -> Result<Self> {
        let reversed = axes.into().resolve(self.rank())?;
        let slice =
            |axis: usize| Slice::from(..).step(if reversed.contains(&axis) { -1 } else { 1 });
        self.slice((0..self.rank()).map(slice).collect::<Vec<_>>())
    }

    /// As [`Array::roll_axis`], or with `None` as [`Array::roll`].
    pub fn roll(&self, shift: isize, axis: Option<isize>) -> Result<Self> {
        let Some(axis) = axis else {
            return self.flatten()?.roll(shift, Some(0))?.reshape(self.shape());
        };
        let along = resolve_axis(axis, self.rank())?;
        let len = self.shape()[along];
        let moved = shift.rem_euclid(len.max(1) as isize) as usize;
        Self::concatenate(
            [&self.narrow(along, len - moved, moved)?, &self.narrow(along, 0, len - moved)?],
            axis,
        )
    }

    /// As [`Array::diff_axis`].
    pub fn diff(&self, order: usize, axis: isize) -> Result<Self> {
        let along = resolve_axis(axis, self.of_class("diff", Class::Number)?.rank())?;
        let left = self.shape()[along].saturating_sub(order);
        if left == 0 || self.is_empty() {
            return self.narrow(along, 0, left);
        }
        (0..order).try_fold(self.clone(), |x, _| {
            let len = x.shape()[along] - 1;
            &x.narrow(along, 1, len)? - x.narrow(along, 0, len)?
        })
    }
}

impl<T: Element> Array<T> {
    /// A view with these axes reversed.
    #[doc = example!("assert_eq!(device.arange::<i32>(4)?.reshape([2, 2])?.flip(0)?.to_vec()?, [2, 3, 0, 1]);")]
    pub fn flip(&self, axes: impl Into<Axes>) -> Result<Self> {
        self.any.flip(axes).map(Self::new)
    }

    /// Moves each element `shift` places on in row-major order. Those that pass an end come in at the other.
    #[doc = example!("assert_eq!(device.arange::<i32>(4)?.roll(1)?.to_vec()?, [3, 0, 1, 2]);")]
    pub fn roll(&self, shift: isize) -> Result<Self> {
        self.any.roll(shift, None).map(Self::new)
    }

    /// [`roll`](Self::roll) along an axis.
    #[doc = example!("assert_eq!(device.arange::<i32>(4)?.reshape([2, 2])?.roll_axis(-1, 1)?.to_vec()?, [1, 0, 3, 2]);")]
    pub fn roll_axis(&self, shift: isize, axis: isize) -> Result<Self> {
        self.any.roll(shift, Some(axis)).map(Self::new)
    }
}

impl<T: Number> Array<T> {
    /// Each element but the first less the one before it, along the last axis.
    #[doc = example!("assert_eq!(device.array(&[1, 4, 9])?.diff()?.to_vec()?, [3, 5]);")]
    pub fn diff(&self) -> Result<Self> {
        self.diff_axis(1, -1)
    }

    /// [`diff`](Self::diff), taken `order` times along an axis.
    #[doc = example!("assert_eq!(device.array(&[1, 4, 9, 16])?.diff_axis(2, 0)?.to_vec()?, [2, 2]);")]
    pub fn diff_axis(&self, order: usize, axis: isize) -> Result<Self> {
        self.any.diff(order, axis).map(Self::new)
    }
}
