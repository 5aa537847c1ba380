//! Pieces of an axis, and triangles of matrices.

use isobit_core::trace::Wide;
use isobit_core::{DType, Error, Result};

use crate::array::{AnyArray, Array};
use crate::element::Element;
use crate::engine::{Operands, Rearrange, resolve_axis};
use crate::expr::Value;
use crate::ops::create::computed;

/// The most pieces that an empty axis is split into.
const MOST_EMPTY_PIECES: usize = 1 << 16;

impl AnyArray {
    /// As [`Array::split`].
    pub fn split(&self, pieces: usize, axis: isize) -> Result<Vec<Self>> {
        let along = resolve_axis(axis, self.rank())?;
        let len = self.shape()[along];
        if pieces == 0 || !len.is_multiple_of(pieces) || pieces > len.max(MOST_EMPTY_PIECES) {
            return Err(Error::InvalidArgument(format!(
                "split cannot cut a length of {len} into {pieces} equal pieces"
            )));
        }
        (0..pieces).map(|piece| self.narrow(along, piece * (len / pieces), len / pieces)).collect()
    }

    /// As [`Array::split_at`].
    pub fn split_at(&self, places: impl AsRef<[usize]>, axis: isize) -> Result<Vec<Self>> {
        let along = resolve_axis(axis, self.rank())?;
        let (places, len) = (places.as_ref(), self.shape()[along]);
        let bounds = [&[0], places, &[len]].concat();
        if !bounds.is_sorted() {
            let why = format!(
                "split_at needs places that ascend up to the length, {len}, not {places:?}"
            );
            return Err(Error::InvalidArgument(why));
        }
        bounds.windows(2).map(|pair| self.narrow(along, pair[0], pair[1] - pair[0])).collect()
    }

    /// Keeps the elements on diagonal `offset`, and those below it or above.
    fn triangle(&self, offset: isize, is_lower: bool) -> Result<Self> {
        let rows = resolve_axis(-2, self.rank())?;
        let operands =
            Operands::over(self.device(), self.shape()).coordinate(rows)?.coordinate(rows + 1)?;
        computed(operands.elements(&self.elements)?, self.dtype(), &|x: &[Wide]| {
            let diagonal = Value::new(x[1] - x[0], DType::I64);
            let offset = Value::param([offset as u64, 0], DType::I64);
            let element = Value::next(&mut x[2..].iter().copied(), self.dtype());
            element.except(
                if is_lower { offset.less(diagonal) } else { diagonal.less(offset) },
                element.zero(),
            )
        })?
        .copy()
    }

    /// As [`Array::tril`].
    pub fn tril(&self, offset: isize) -> Result<Self> {
        self.triangle(offset, true)
    }

    /// As [`Array::triu`].
    pub fn triu(&self, offset: isize) -> Result<Self> {
        self.triangle(offset, false)
    }
}

impl<T: Element> Array<T> {
    /// Views of `pieces` equal parts of an axis.
    #[doc = example!("assert_eq!(device.arange::<i32>(6)?.split(3, 0)?[1].to_vec()?, [2, 3]);")]
    pub fn split(&self, pieces: usize, axis: isize) -> Result<Vec<Self>> {
        Ok(self.any.split(pieces, axis)?.into_iter().map(Self::new).collect())
    }

    /// Views of the parts of an axis before, between and after `places`, which must ascend.
    #[doc = example!("assert_eq!(device.arange::<i32>(6)?.split_at([1, 4], 0)?[1].to_vec()?, [1, 2, 3]);")]
    pub fn split_at(&self, places: impl AsRef<[usize]>, axis: isize) -> Result<Vec<Self>> {
        Ok(self.any.split_at(places, axis)?.into_iter().map(Self::new).collect())
    }

    /// Each matrix with zeros above a diagonal. An `offset` of 0 names the main one, and a positive one lies above it.
    #[doc = example!("assert_eq!(device.ones::<i32>([2, 2])?.tril(0)?.to_vec()?, [1, 0, 1, 1]);")]
    pub fn tril(&self, offset: isize) -> Result<Self> {
        self.any.tril(offset).map(Self::new)
    }

    /// As [`tril`](Self::tril), with zeros below the diagonal.
    #[doc = example!("assert_eq!(device.ones::<i32>([2, 2])?.triu(1)?.to_vec()?, [0, 1, 0, 0]);")]
    pub fn triu(&self, offset: isize) -> Result<Self> {
        self.any.triu(offset).map(Self::new)
    }
}
