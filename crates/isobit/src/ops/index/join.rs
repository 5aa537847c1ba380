//! Joining arrays.

use isobit_core::{Error, Result};

use crate::array::{AnyArray, Array};
use crate::element::{Element, require_type};
use crate::engine::{Rearrange, Strided, mismatch, resolve_axis, write};

fn join(op: &'static str, parts: &[&AnyArray], axis: isize) -> Result<AnyArray> {
    let none = || Error::InvalidArgument(format!("{op} needs at least one array"));
    let first = parts.first().ok_or_else(none)?;
    let (axis, mut shape) = (resolve_axis(axis, first.rank())?, first.shape().to_vec());
    shape[axis] = 0;
    for part in parts {
        first.device().must_be(part.device())?;
        require_type(op, first.dtype(), part.dtype())?;
        let fits = |i: usize| i == axis || part.shape()[i] == shape[i];
        if part.rank() != shape.len() || !(0..shape.len()).all(fits) {
            return Err(mismatch(op, first.shape(), part.shape()));
        }
        shape[axis] = shape[axis].saturating_add(part.shape()[axis]);
    }
    let (mut joined, mut start) = (Strided::alloc(first.device(), &shape, first.dtype())?, 0);
    for part in parts {
        let places = joined.narrow(axis, start, part.shape()[axis])?.layout;
        write(&mut joined, &places, &part.stored()?)?;
        start += part.shape()[axis];
    }
    Ok(AnyArray::new(joined))
}

fn join_on_new_axis(arrays: &[&AnyArray], axis: isize) -> Result<AnyArray> {
    if let Some(other) = arrays.iter().find(|array| array.shape() != arrays[0].shape()) {
        return Err(mismatch("stack", arrays[0].shape(), other.shape()));
    }
    let widened = arrays.iter().map(|array| array.expand_dims(axis)).collect::<Result<Vec<_>>>()?;
    join("stack", &Vec::from_iter(&widened), axis)
}

/// Joins any number of arrays along an axis that they have.
#[doc = example!(
    "let (a, b) = (device.array(&[1, 2])?, device.array(&[3])?);",
    "assert_eq!(concatenate([&a, &b], 0)?.to_vec()?, [1, 2, 3]);"
)]
pub fn concatenate<'a, T: Element>(
    arrays: impl IntoIterator<Item = &'a Array<T>>,
    axis: isize,
) -> Result<Array<T>> {
    AnyArray::concatenate(arrays.into_iter().map(Array::as_any), axis).map(Array::new)
}

/// Joins any number of arrays of one shape along a new axis.
#[doc = example!(
    "let (a, b) = (device.array(&[1, 2])?, device.array(&[3, 4])?);",
    "assert_eq!(stack([&a, &b], 1)?.to_vec()?, [1, 3, 2, 4]);"
)]
pub fn stack<'a, T: Element>(
    arrays: impl IntoIterator<Item = &'a Array<T>>,
    axis: isize,
) -> Result<Array<T>> {
    AnyArray::stack(arrays.into_iter().map(Array::as_any), axis).map(Array::new)
}

impl AnyArray {
    /// As [`concatenate`].
    pub fn concatenate<'a>(
        arrays: impl IntoIterator<Item = &'a Self>,
        axis: isize,
    ) -> Result<Self> {
        join("concatenate", &Vec::from_iter(arrays), axis)
    }

    /// As [`stack`].
    pub fn stack<'a>(arrays: impl IntoIterator<Item = &'a Self>, axis: isize) -> Result<Self> {
        join_on_new_axis(&Vec::from_iter(arrays), axis)
    }
}
