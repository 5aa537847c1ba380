//! Making an array of another library's tensor.

use isobit_core::{DType, Error, Layout, MAX_RANK, Result};

use super::abi::{DataType, Description};
use super::memory::Space;
use super::{Copying, Tensor, needs_copy};
use crate::engine::Strided;
use crate::{AnyArray, Device};

fn invalid(why: impl std::fmt::Display) -> Error {
    Error::InvalidArgument(format!("cannot take the DLPack tensor: {why}"))
}

fn dtype_of(description: &Description) -> Result<DType> {
    let given = description.dtype;
    let found = DType::ALL.iter().find(|&&dtype| DataType::from(dtype) == given);
    found.copied().ok_or_else(|| invalid(format_args!("isobit has no type like its {given:?}")))
}

/// The length and stride of each axis.
fn axes_of(tensor: &Tensor, dtype: DType) -> Result<Vec<(usize, isize)>> {
    let description = tensor.description();
    let rank = usize::try_from(description.rank).map_err(|_| invalid("its rank is negative"))?;
    Error::limit("the rank", rank, MAX_RANK as u64, "merge axes with `reshape`")?;
    // SAFETY: a valid tensor has a length for each axis, and a stride too unless that pointer is null.
    let read = |list: *const i64, axis: usize| unsafe { list.add(axis).read() };

    let lengths = (0..rank).map(|axis| usize::try_from(read(description.shape, axis)));
    let shape: Vec<usize> =
        lengths.collect::<Result<_, _>>().map_err(|_| invalid("a length is negative"))?;
    let row_major = Layout::contiguous(&shape)?;
    // Addresses wrap, and so may a stride in bytes: CuPy gives a negative one as its unsigned quotient.
    let size = dtype.bytes() as isize;
    let given = |axis: usize| (read(description.strides, axis) as isize).wrapping_mul(size) / size;
    // The stride of an axis with one place means nothing, and some producers leave any number there.
    let axis = |(axis, (len, stride)): (usize, (usize, isize))| {
        let is_given = len > 1 && !description.strides.is_null();
        (len, if is_given { given(axis) } else { stride })
    };
    Ok(row_major.axes().enumerate().map(axis).collect())
}

/// The elements of memory that lie before the first of an array that is not empty, and all that it spans.
fn reach(axes: &[(usize, isize)]) -> Option<(usize, usize)> {
    let (mut before, mut span) = (0usize, 1usize);
    for &(len, stride) in axes {
        let distance = stride.unsigned_abs().checked_mul(len - 1)?;
        span = span.checked_add(distance)?;
        before += if stride < 0 { distance } else { 0 };
    }
    Some((before, span))
}

/// The array with the elements of `tensor`, which must be in the memory of `device`. Any strides will do, and only
/// elements that are not aligned to their size need a copy. It waits for a copy, so the producer may then write.
pub fn import(device: &Device, tensor: Tensor, copying: Copying) -> Result<AnyArray> {
    let (description, space) = (*tensor.description(), Space::of(device)?);
    if !space.reaches(description.place)? {
        let (kind, ordinal) = (description.place.kind, description.place.ordinal);
        return Err(invalid(format_args!(
            "it is on device {ordinal} of type {kind}, not on {device}"
        )));
    }
    let dtype = dtype_of(&description)?;
    let axes = axes_of(&tensor, dtype)?;
    let shape: Vec<usize> = axes.iter().map(|&(len, _)| len).collect();
    if shape.contains(&0) {
        return AnyArray::zeros(device, shape, dtype);
    }
    if description.data.is_null() {
        return Err(invalid("it has elements but no memory"));
    }

    let size = dtype.bytes();
    let fits = |&(_, span): &(usize, usize)| span <= isize::MAX as usize / size;
    let (before, span) =
        reach(&axes).filter(fits).ok_or_else(|| invalid("its strides overflow"))?;
    let first = description.data.expose_provenance() + description.byte_offset as usize;
    let lowest = first - before * size;
    // SAFETY: whoever made the `Tensor` vouched for its memory, of which these are the bytes.
    let (buffer, skipped) = unsafe { space.borrow(lowest, span * size, Box::new(tensor)) }?;
    let whole = Strided::new(device, buffer, &[skipped + span * size], DType::U8)?;

    // A `Complex64` is read as two `f64`s, but its offset counts whole elements.
    let is_aligned = lowest.is_multiple_of(dtype.size().bytes()) && skipped.is_multiple_of(size);
    let (bytes, skipped) = match copying {
        _ if is_aligned => (whole, skipped),
        Copying::Never => return Err(needs_copy("its elements are not aligned to their size")),
        _ => (whole.with_axes([(span * size, 1)], skipped)?.copy()?, 0),
    };
    let view = bytes.with_axes(axes, skipped / size + before)?;
    if is_aligned && copying != Copying::Always {
        return AnyArray::of_packed(Strided { dtype, ..view });
    }
    // A copy of `bool`s makes each 0 or 1.
    let stored = if dtype == DType::Bool { DType::U8 } else { dtype };
    let copy = AnyArray::of_packed(Strided { dtype: stored, ..view })?.cast(dtype)?;
    device.backend().synchronize()?;
    Ok(copy)
}
