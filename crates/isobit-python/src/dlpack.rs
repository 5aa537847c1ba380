//! DLPack's tensors in Python's capsules, and the ordering of CUDA streams.

use std::ffi::{CStr, c_void};
use std::ptr::{NonNull, without_provenance_mut};

use isobit::Error;
use isobit::cudarc::driver::{DriverError, result, sys};
use isobit::dlpack::{self, Copying, Tensor};
use pyo3::exceptions::{PyBufferError, PyTypeError};
use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use crate::array::{Array, IntoObject};
use crate::call::{call_raising, exception};
use crate::device::On;
use crate::neighbours::release;

/// The names of a capsule that has a tensor, and of one whose tensor a consumer has taken.
const VERSIONED: &CStr = c"dltensor_versioned";
const UNVERSIONED: &CStr = c"dltensor";
const USED_VERSIONED: &CStr = c"used_dltensor_versioned";
const USED_UNVERSIONED: &CStr = c"used_dltensor";

fn copying(copy: Option<bool>) -> Copying {
    match copy {
        Some(true) => Copying::Always,
        Some(false) => Copying::Never,
        None => Copying::IfNeeded,
    }
}

/// The standard wants a `BufferError` where memory cannot be exchanged.
fn refusal(error: Error) -> PyErr {
    match error {
        Error::InvalidArgument(why) => PyBufferError::new_err(why),
        other => exception(other),
    }
}

/// Takes the tensor out of a capsule, if it still has one.
///
/// # Safety
///
/// `capsule` must be a live object, and the thread must hold the GIL.
unsafe fn take(capsule: *mut ffi::PyObject) -> Option<isobit::Result<Tensor>> {
    let pointer_under = |name: &CStr, used: &'static CStr| {
        // SAFETY: the caller vouches for the object, and the name is checked before the pointer is read.
        unsafe {
            if ffi::PyCapsule_IsValid(capsule, name.as_ptr()) == 0 {
                return None;
            }
            let pointer = ffi::PyCapsule_GetPointer(capsule, name.as_ptr());
            ffi::PyCapsule_SetName(capsule, used.as_ptr());
            NonNull::new(pointer)
        }
    };
    if let Some(pointer) = pointer_under(VERSIONED, USED_VERSIONED) {
        // SAFETY: by the protocol, this name means such a tensor, and renaming the capsule has made it ours.
        return Some(unsafe { Tensor::from_raw(pointer) });
    }
    let pointer = pointer_under(UNVERSIONED, USED_UNVERSIONED)?;
    // SAFETY: likewise.
    Some(Ok(unsafe { Tensor::from_raw_unversioned(pointer) }))
}

/// Deletes the tensor of a capsule that no consumer took.
unsafe extern "C" fn destroy(capsule: *mut ffi::PyObject) {
    // SAFETY: Python calls this with the capsule, and with the GIL.
    drop(unsafe { take(capsule) });
}

#[pyfunction]
pub fn import_capsule(
    capsule: &Bound<'_, PyCapsule>,
    device: On,
    copy: Option<bool>,
) -> PyResult<Py<PyAny>> {
    let py = capsule.py();
    // SAFETY: a `Bound` is a live object, and shows that the thread holds the GIL.
    let tensor = unsafe { take(capsule.as_ptr()) };
    let tensor = tensor.ok_or_else(|| PyTypeError::new_err("the capsule has no DLPack tensor"))?;
    call_raising(py, refusal, move || {
        dlpack::import(&device.0, tensor?.released_by(release), copying(copy))
    })?
    .into_object(py)
}

/// Makes the work that is queued on `consumer` from now on wait for what `device` has queued so far.
fn order_before(device: &isobit::Device, consumer: usize) -> isobit::Result<()> {
    let failed = |DriverError(code)| Error::DeviceFailed {
        device: device.to_string(),
        reason: format!("the consumer's stream cannot wait for ours ({code:?})"),
    };
    let event = device.cuda_stream()?.record_event(None).map_err(failed)?;
    let flags = sys::CUevent_wait_flags::CU_EVENT_WAIT_DEFAULT;
    // SAFETY: the event is live, and by the protocol the consumer has passed the handle of a live stream.
    unsafe { result::stream::wait_event(without_provenance_mut(consumer), event.cu_event(), flags) }
        .map_err(failed)
}

/// A capsule with the elements of `x`, which are ready for work on the CUDA stream `consumer` if one is given.
#[pyfunction]
pub fn export(
    py: Python<'_>,
    x: Array,
    is_versioned: bool,
    copy: Option<bool>,
    consumer: Option<usize>,
) -> PyResult<Bound<'_, PyAny>> {
    let tensor = call_raising(py, refusal, move || {
        let tensor = dlpack::export(&x, copying(copy))?;
        consumer.map_or(Ok(()), |consumer| order_before(x.device(), consumer))?;
        Ok(tensor)
    })?;
    let (pointer, name): (NonNull<c_void>, _) = match is_versioned {
        true => (tensor.into_raw(), VERSIONED),
        false => (tensor.into_raw_unversioned(), UNVERSIONED),
    };
    // SAFETY: the name is static, `destroy` knows it, and the call gives a new reference or sets an exception.
    unsafe {
        Bound::from_owned_ptr_or_err(
            py,
            ffi::PyCapsule_New(pointer.as_ptr(), name.as_ptr(), Some(destroy)),
        )
    }
}
