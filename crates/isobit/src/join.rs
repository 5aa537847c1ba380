//! Joining arrays.

use isobit_core::{Error, Result};

use crate::index::write;
use crate::raw::{Raw, mismatch, resolve_axis};
use crate::{Array, Element};

fn join(op: &'static str, parts: &[Raw], axis: isize) -> Result<Raw> {
    let none = || Error::InvalidArgument(format!("{op} needs at least one array"));
    let first = parts.first().ok_or_else(none)?;
    let (axis, mut shape) = (first.axis(axis)?, first.shape().to_vec());
    shape[axis] = 0;
    for part in parts {
        first.device.must_be(&part.device)?;
        let fits = |i: usize| i == axis || part.shape()[i] == shape[i];
        if part.rank() != shape.len() || !(0..shape.len()).all(fits) {
            return Err(mismatch(op, first.shape(), part.shape()));
        }
        shape[axis] = shape[axis].saturating_add(part.shape()[axis]);
    }
    let (mut joined, mut start) = (Raw::alloc(&first.device, &shape, first.dtype)?, 0);
    for part in parts {
        let places = joined.narrow(axis, start, part.shape()[axis])?.layout;
        write(&mut joined, &places, part)?;
        start += part.shape()[axis];
    }
    Ok(joined)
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
    let parts: Vec<Raw> = arrays.into_iter().map(|array| array.raw.clone()).collect();
    join("concatenate", &parts, axis).map(Array::new)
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
    let arrays: Vec<&Array<T>> = arrays.into_iter().collect();
    if let Some(other) = arrays.iter().find(|array| array.shape() != arrays[0].shape()) {
        return Err(mismatch("stack", arrays[0].shape(), other.shape()));
    }
    let widen = |array: &Array<T>| array.raw.insert_axis(resolve_axis(axis, array.rank() + 1)?);
    join("stack", &arrays.into_iter().map(widen).collect::<Result<Vec<_>>>()?, axis).map(Array::new)
}
