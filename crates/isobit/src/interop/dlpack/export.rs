//! Handing an array to another library.

use std::sync::Arc;

use isobit_core::{DType, Layout, Result};

use super::abi::{Description, IS_COPIED, READ_ONLY};
use super::memory::Space;
use super::{Copying, Tensor, needs_copy};
use crate::AnyArray;
use crate::engine::{Elements, Strided};

/// The elements as they lie in memory, if DLPack can describe that. `Complex64`s may not have their parts side by side.
fn in_place(elements: &Elements) -> Result<Option<Strided>> {
    let (Elements::Stored(real), Elements::Stored(imag)) = (elements.part(0), elements.part(1))
    else {
        return Ok(None);
    };
    if elements.dtype() != DType::Complex64 {
        return Ok(Some(real.clone()));
    }
    let (layout, offset) = (&real.layout, real.layout.offset());
    let are_neighbours = Arc::ptr_eq(&real.buffer, &imag.buffer)
        && imag.layout.offset() == offset + 1
        && imag.layout.strides() == layout.strides();
    let is_even = offset % 2 == 0 && layout.axes().all(|(len, stride)| len < 2 || stride % 2 == 0);
    if !are_neighbours || !is_even {
        return Ok(None);
    }
    let view = real.with_axes(layout.axes().map(|(len, stride)| (len, stride / 2)), offset / 2)?;
    Ok(Some(Strided { dtype: DType::Complex64, ..view }))
}

/// The elements row-major in new memory.
fn copied(array: &AnyArray) -> Result<Strided> {
    let mut packed = array.elements.interleaved()?.packed()?;
    packed.unshare()?;
    packed.reinterpret(array.dtype(), array.shape())
}

fn runs_backwards(layout: &Layout) -> bool {
    layout.axes().any(|(len, stride)| len > 1 && stride < 0)
}

/// A tensor with the elements of `array`. Shared memory is marked as read-only, and a copy is not.
///
/// A copy is needed for a [`Fused`](crate::Fused), and for `Complex64`s that isobit has computed, as it keeps their
/// parts apart. [`Copying::IfNeeded`] also copies a view with a negative stride, which PyTorch does not take.
pub fn export(array: &AnyArray, copying: Copying) -> Result<Tensor> {
    let space = Space::of(array.device())?;
    array.device().report_deferred()?;
    let (view, flags) = match (copying, in_place(&array.elements)?) {
        (Copying::Never, Some(view)) => (view, READ_ONLY),
        (Copying::IfNeeded, Some(view)) if !runs_backwards(&view.layout) => (view, READ_ONLY),
        (Copying::Never, None) if !array.is_empty() => {
            return Err(needs_copy("its elements are not stored whole"));
        }
        _ => (copied(array)?, IS_COPIED),
    };

    let shape: Vec<i64> = view.shape().iter().map(|&len| len as i64).collect();
    let stride = |(len, stride): (usize, isize)| if len > 1 { stride } else { stride.abs() } as i64;
    let strides: Vec<i64> = view.layout.axes().map(stride).collect();
    let (start, memory) = space.share(view.buffer.clone())?;
    // Some consumers ignore `byte_offset`, so the pointer is that of the first element.
    let description = Description {
        data: start.wrapping_byte_add(view.layout.offset() * view.dtype.bytes()),
        place: space.place()?,
        rank: shape.len() as i32,
        dtype: view.dtype.into(),
        shape: shape.as_ptr(),
        strides: strides.as_ptr(),
        byte_offset: 0,
    };
    Ok(Tensor::new(description, flags, Box::new((shape, strides, memory))))
}
