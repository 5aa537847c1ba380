//! The sorting methods.

use isobit_core::{DType, Result};

use super::options::Sort;
use super::words::{Payload, sort};
use crate::array::{AnyArray, Array};
use crate::element::{Class, Element, Ordered};
use crate::engine::{gather_along, mismatch};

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
        self.any.sort(options).map(Self::new)
    }

    /// The indices along the last axis that [`sort`](Self::sort) it.
    #[doc = example!("assert_eq!(device.array(&[0.0f32, -0.0, -2.0])?.argsort()?.to_vec()?, [2, 0, 1]);")]
    pub fn argsort(&self) -> Result<Array<u32>> {
        self.argsort_with(Sort::ascending())
    }

    /// [`argsort`](Self::argsort) with options.
    #[doc = example!("assert_eq!(device.array(&[1, 2, 2])?.argsort_with(Sort::descending())?.to_vec()?, [1, 2, 0]);")]
    pub fn argsort_with(&self, options: Sort) -> Result<Array<u32>> {
        self.any.argsort(options).map(Array::new)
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
        let (keys, values) = self.any.sort_by_key(&values.any, options)?;
        Ok((Self::new(keys), Array::new(values)))
    }
}

impl AnyArray {
    /// As [`Array::sort_with`].
    pub fn sort(&self, options: Sort) -> Result<Self> {
        let keys = self.of_class("sort", Class::Ordered)?.stored()?;
        Ok(Self::new(sort(&keys, Payload::Nothing, options)?.0))
    }

    /// As [`Array::argsort_with`].
    pub fn argsort(&self, options: Sort) -> Result<Self> {
        let keys = self.of_class("argsort", Class::Ordered)?.stored()?;
        Ok(Self::new(sort(&keys, Payload::Indices, options)?.1))
    }

    /// As [`Array::sort_by_key_with`].
    pub fn sort_by_key(&self, values: &Self, options: Sort) -> Result<(Self, Self)> {
        let keys = self.of_class("sort_by_key", Class::Ordered)?.stored()?;
        if values.dtype() == DType::Complex64 {
            self.device().must_be(values.device())?;
            if values.shape() != keys.shape() {
                return Err(mismatch("sort_by_key", keys.shape(), values.shape()));
            }
            let (axis, (keys, order)) =
                (keys.axis(options.axis)?, sort(&keys, Payload::Indices, options)?);
            let moved = |part: &Self, _| gather_along(&part.stored()?, &order, axis).map(Self::new);
            return Ok((Self::new(keys), values.part_by_part(&moved)?));
        }
        let (keys, values) = sort(&keys, Payload::Values(&values.stored()?), options)?;
        Ok((Self::new(keys), Self::new(values)))
    }
}
