//! Reading at computed places.

use isobit_core::Result;
use isobit_core::trace::Wide;

use super::bounds::{Indices, OutOfRange};
use crate::array::{AnyArray, AnyOperand, Argument, Array};
use crate::element::{Element, Integer, require_type};
use crate::engine::{Operands, Rearrange, Strided, gather, mismatch};
use crate::ops::map::{arrays_of, values_of};

/// What `take` is to do. With no mode it waits, and fails at a bad index.
#[derive(Clone, Copy)]
struct Take<'a> {
    /// `None` indexes the elements in row-major order.
    axis: Option<isize>,
    /// Whether each line has its own indices.
    each_line: bool,
    mode: Option<OutOfRange>,
    fill: Option<Argument<'a>>,
}

impl<'a> Take<'a> {
    fn new<F: AnyOperand>(
        axis: Option<isize>,
        each_line: bool,
        mode: Option<&'a OutOfRange<F>>,
    ) -> Self {
        let (mode, fill) = mode.map(OutOfRange::split).unzip();
        Self { axis, each_line, mode, fill: fill.flatten().map(F::argument) }
    }

    fn run(self, x: &AnyArray, indices: &AnyArray) -> Result<AnyArray> {
        self.fill.map_or(Ok(()), |fill| require_type("take", x.dtype(), fill.dtype()))?;
        x.part_by_part(&|part, number| {
            Self { fill: self.fill.map(|fill| fill.part(number)), ..self }.of_part(part, indices)
        })
    }

    fn of_part(self, x: &AnyArray, indices: &AnyArray) -> Result<AnyArray> {
        let x = if self.axis.is_some() { x.stored()? } else { x.stored()?.flatten()? };
        let axis = x.axis(self.axis.unwrap_or(0))?;
        if self.each_line && indices.rank() != x.rank() {
            return Err(mismatch("take_along_axis", x.shape(), indices.shape()));
        }
        if !self.each_line {
            x.device.must_be(indices.device())?;
        }
        let indices = Indices::new(indices, x.shape()[axis], true, self.mode)?;
        if !self.each_line
            && self.fill.is_none()
            && let Some(taken) = indices.take_directly(&x, axis)?
        {
            return Ok(AnyArray::new(taken));
        }
        let resolve = |index: Wide| indices.resolve(index);
        let take = || match self.fill {
            Some(fill) => self.filled(&x, &indices, axis, fill),
            None if self.each_line => gather(&x, &indices.array, axis, true, &resolve)?.store(),
            None => x.gather_rows(&indices.array, axis, &resolve),
        };
        indices.checked(take).map(AnyArray::new)
    }

    fn filled(
        &self,
        x: &Strided,
        indices: &Indices,
        axis: usize,
        fill: Argument<'_>,
    ) -> Result<Strided> {
        let taken =
            gather(x, &indices.array, axis, self.each_line, &|index| indices.resolve(index))?;
        let after = if self.each_line { 0 } else { x.rank() - axis - 1 };
        let spread = indices.array.edit_axes(|axes| axes.extend(vec![(1, 0); after]))?;
        let fills = [fill];
        let operands = taken.operands()?.input(&spread)?;
        let operands = arrays_of(&fills).into_iter().try_fold(operands, Operands::elements)?;
        let element = |values: &[Wide], _: &[_]| {
            let (taken, index, fill) =
                (values[0], values[1], values_of(&fills, &values[2..])[0].bits);
            Wide::select(indices.resolve(index).1, taken, fill)
        };
        operands.compute(x.dtype, element)?.store()
    }
}

impl<T: Element> Array<T> {
    /// The elements at these row-major indices, in the shape of `indices`.
    ///
    /// A negative index counts from the end. One out of range is an error, so this waits for them.
    /// [`take_with`](Self::take_with) does not.
    #[doc = example!("assert_eq!(device.array(&[5, 6, 7])?.take(&device.array(&[-1, 0])?)?.to_vec()?, [7, 5]);")]
    pub fn take<I: Integer>(&self, indices: &Array<I>) -> Result<Self> {
        self.any.take(&indices.any, None, None).map(Self::new)
    }

    /// [`take`](Self::take) along an axis, which the axes of `indices` replace.
    #[doc = example!(
        "let a = device.arange::<i32>(6)?.reshape([3, 2])?;",
        "assert_eq!(a.take_axis(&device.array(&[2, 0])?, 0)?.to_vec()?, [4, 5, 0, 1]);"
    )]
    pub fn take_axis<I: Integer>(&self, indices: &Array<I>, axis: isize) -> Result<Self> {
        self.any.take(&indices.any, Some(axis), None).map(Self::new)
    }

    /// As [`take_axis`](Self::take_axis), where each line has its own indices, as from `argsort`.
    #[doc = example!(
        "let a = device.array(&[2, 1, 3, 4])?.reshape([2, 2])?;",
        "assert_eq!(a.take_along_axis(&a.argsort()?, -1)?.to_vec()?, [1, 2, 3, 4]);"
    )]
    pub fn take_along_axis<I: Integer>(&self, indices: &Array<I>, axis: isize) -> Result<Self> {
        self.any.take_along_axis(&indices.any, axis, None).map(Self::new)
    }

    /// [`take`](Self::take), with no wait.
    #[doc = example!(
        "let taken = device.array(&[5, 6, 7])?.take_with(&device.array(&[1, 3])?, OutOfRange::Defer)?;",
        "assert_eq!(taken.to_vec(), Err(Error::IndexOutOfRange { index: 3, len: 3 }));"
    )]
    pub fn take_with<I: Integer>(&self, indices: &Array<I>, mode: OutOfRange<T>) -> Result<Self> {
        Take::new(None, false, Some(&mode)).run(&self.any, &indices.any).map(Self::new)
    }

    /// [`take_axis`](Self::take_axis), with no wait.
    #[doc = example!(
        "let a = device.arange::<i32>(6)?.reshape([3, 2])?;",
        "assert_eq!(a.take_axis_with(&device.array(&[9])?, 0, OutOfRange::Clip)?.to_vec()?, [4, 5]);"
    )]
    pub fn take_axis_with<I: Integer>(
        &self,
        indices: &Array<I>,
        axis: isize,
        mode: OutOfRange<T>,
    ) -> Result<Self> {
        Take::new(Some(axis), false, Some(&mode)).run(&self.any, &indices.any).map(Self::new)
    }

    /// [`take_along_axis`](Self::take_along_axis), with no wait.
    #[doc = example!(
        "let (a, indices) = (device.array(&[5, 6])?, device.array(&[1, 2])?);",
        "assert_eq!(a.take_along_axis_with(&indices, 0, OutOfRange::Skip)?.to_vec()?, [6, 0]);"
    )]
    pub fn take_along_axis_with<I: Integer>(
        &self,
        indices: &Array<I>,
        axis: isize,
        mode: OutOfRange<T>,
    ) -> Result<Self> {
        Take::new(Some(axis), true, Some(&mode)).run(&self.any, &indices.any).map(Self::new)
    }
}

impl AnyArray {
    /// As [`Array::take`], along an axis if one is given, and with no wait if a mode is.
    pub fn take(
        &self,
        indices: &Self,
        axis: Option<isize>,
        mode: Option<OutOfRange<&Self>>,
    ) -> Result<Self> {
        Take::new(axis, false, mode.as_ref()).run(self, indices)
    }

    /// As [`Array::take_along_axis`], with no wait if a mode is given.
    pub fn take_along_axis(
        &self,
        indices: &Self,
        axis: isize,
        mode: Option<OutOfRange<&Self>>,
    ) -> Result<Self> {
        Take::new(Some(axis), true, mode.as_ref()).run(self, indices)
    }
}
