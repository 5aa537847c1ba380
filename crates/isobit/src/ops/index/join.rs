//! Joining arrays.

use std::cmp::Reverse;

use isobit_core::job::{Join, Part};
use isobit_core::{DType, Error, Layout, Result, Size, Width};

use crate::array::{AnyArray, Array};
use crate::element::{Element, require_type};
use crate::engine::{Elements, Rearrange, Strided, mismatch, resolve_axis, write};

/// The most that a step along a row may be. A part with a longer one is transposed, and is read faster by a copy.
const LONGEST_STEP: usize = 8;
/// Parts of up to so many elements cost less to copy twice than to launch a copy for, where there are so many.
const SMALL_PART: usize = 1 << 13;
const MANY_PARTS: usize = 3;
/// Repeats are left to a last copy where each element has so many, and the result has so many elements.
const MANY_REPEATS: usize = 8;
const LARGE_RESULT: usize = 1 << 14;

/// The one step that walks these axes in row-major order, if there is one.
fn step_of(shape: &[usize], strides: &[isize]) -> Option<isize> {
    let mut moving = shape.iter().zip(strides).rev().filter(|axis| *axis.0 > 1);
    let Some((&len, &step)) = moving.next() else { return Some(1) };
    let next = |reach: isize, (&len, &stride): (&usize, &isize)| {
        (stride == reach).then(|| reach * len as isize)
    };
    moving.try_fold(step * len as isize, next).map(|_| step)
}

/// `part` as a matrix whose columns are its axes from `axis` on, if it is stored as one. That of elements of two
/// bytes is one of their bytes.
fn as_matrix(part: &AnyArray, axis: usize) -> Option<Part<'_>> {
    let Elements::Stored(Strided { buffer, layout, dtype, .. }) = &part.elements else {
        return None;
    };
    let (shape, strides) = (layout.shape().split_at(axis), layout.strides().split_at(axis));
    let (row_stride, col_stride) = (step_of(shape.0, strides.0)?, step_of(shape.1, strides.1)?);
    let (offset, cols) = (layout.offset(), shape.1.iter().product());
    if dtype.size() == Size::Half {
        let bytes = Part {
            buffer,
            offset: 2 * offset,
            cols: 2 * cols,
            row_stride: 2 * row_stride,
            col_stride,
        };
        return (col_stride == 1).then_some(bytes);
    }
    (col_stride.unsigned_abs() <= LONGEST_STEP).then_some(Part {
        buffer,
        offset,
        cols,
        row_stride,
        col_stride,
    })
}

/// Joins the parts with one call of the backend, if it has one and they are matrices.
fn side_by_side(parts: &[&AnyArray], axis: usize, shape: &[usize]) -> Result<Option<AnyArray>> {
    let (device, dtype, len) =
        (parts[0].device(), parts[0].dtype(), Layout::contiguous(shape)?.len());
    let matrices = parts.iter().filter(|part| !part.is_empty()).map(|part| as_matrix(part, axis));
    let Some(matrices) = matrices.collect::<Option<Vec<_>>>().filter(|_| len > 0) else {
        return Ok(None);
    };
    let width = if dtype.size() == Size::Half { Width::Byte } else { dtype.width() };
    let job = Join::new(&matrices, shape[..axis].iter().product(), width)?;
    let joined = device.run("join", len, |on| on.join(&job))?;
    joined.map(|buffer| Strided::new(device, buffer, shape, dtype).map(AnyArray::new)).transpose()
}

/// Joins many small parts in the order of their memory, if that makes them matrices, and then copies the result into
/// row-major order. Each would otherwise take a launch.
fn in_memory_order(parts: &[&AnyArray], axis: usize, shape: &[usize]) -> Result<Option<AnyArray>> {
    let is_small = Layout::contiguous(shape)?.len() / parts.len() <= SMALL_PART;
    let Elements::Stored(Strided { layout, .. }) = &parts[0].elements else { return Ok(None) };
    if parts.len() < MANY_PARTS || !is_small {
        return Ok(None);
    }
    // An axis of one place has no order, and goes first.
    let distance = |&own: &usize| match layout.shape()[own] {
        1 => usize::MAX,
        _ => layout.strides()[own].unsigned_abs(),
    };
    let mut order = Vec::from_iter(0..shape.len());
    order.sort_by_key(|own| Reverse(distance(own)));
    let mut back = Vec::from_iter(0..shape.len());
    back.sort_by_key(|&place| order[place]);

    let permuted = parts.iter().map(|part| part.permuted(&order)).collect::<Result<Vec<_>>>()?;
    let shape = Vec::from_iter(order.iter().map(|&own| shape[own]));
    let joined = side_by_side(&Vec::from_iter(&permuted), back[axis], &shape)?;
    joined.map(|joined| joined.permuted(&back)?.copy()).transpose()
}

/// The parts cut to one place of each other axis along which all of them repeat, if that spares much.
fn distinct(parts: &[&AnyArray], axis: usize, shape: &[usize]) -> Result<Option<Vec<AnyArray>>> {
    let repeats = |part: &AnyArray, own: usize| match &part.elements {
        Elements::Stored(stored) => stored.layout.strides()[own] == 0,
        _ => false,
    };
    let is_shared = |&own: &usize| own != axis && parts.iter().all(|part| repeats(part, own));
    let axes = Vec::from_iter((0..shape.len()).filter(is_shared));
    if Layout::contiguous(shape)?.len() < LARGE_RESULT
        || axes.iter().map(|&own| shape[own]).product::<usize>() < MANY_REPEATS
    {
        return Ok(None);
    }
    let cut = |&part: &&AnyArray| axes.iter().try_fold(part.clone(), |x, &own| x.narrow(own, 0, 1));
    parts.iter().map(cut).collect::<Result<_>>().map(Some)
}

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
    if first.dtype() == DType::Complex64 {
        return first.part_by_part(&|_, number| {
            let halves: Vec<AnyArray> = parts.iter().map(|array| array.part(number)).collect();
            join(op, &Vec::from_iter(&halves), axis as isize)
        });
    }
    if let Some(joined) = side_by_side(parts, axis, &shape)? {
        return Ok(joined);
    }
    if let Some(parts) = distinct(parts, axis, &shape)? {
        return join(op, &Vec::from_iter(&parts), axis as isize)?.broadcast(&shape)?.copy();
    }
    if let Some(joined) = in_memory_order(parts, axis, &shape)? {
        return Ok(joined);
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
    // Many small arrays are the usual case, and a view of each would cost more than the join.
    let is_like = |first: &AnyArray, other: &AnyArray| {
        other.device() == first.device() && other.dtype() == first.dtype()
    };
    if let Some(first) =
        arrays.first().filter(|first| arrays.iter().all(|other| is_like(first, other)))
    {
        let mut shape = first.expand_dims(axis)?.shape().to_vec();
        let axis = resolve_axis(axis, shape.len())?;
        shape[axis] = arrays.len();
        if let Some(joined) = side_by_side(arrays, axis, &shape)? {
            return Ok(joined);
        }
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
