//! Calling the library: without the GIL, and with its errors and panics as exceptions.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};

use isobit::Error;
use pyo3::exceptions::{
    PyIndexError, PyMemoryError, PyNotImplementedError, PyRuntimeError, PyTypeError, PyValueError,
};
use pyo3::import_exception;
use pyo3::prelude::*;

use crate::dtype::with_python_names;
use crate::neighbours::{delete_released, keeping_context};

import_exception!(numpy.exceptions, AxisError);
import_exception!(numpy.linalg, LinAlgError);

/// Whether the library has been called, and so may have threads and devices.
static HAS_STARTED: AtomicBool = AtomicBool::new(false);
/// Whether this process was forked from one in which it had.
static IS_ORPHANED: AtomicBool = AtomicBool::new(false);

/// Python calls this in the child of a fork.
#[pyfunction]
pub fn note_fork() {
    IS_ORPHANED.store(HAS_STARTED.load(Relaxed), Relaxed);
}

/// Whether the library's threads and devices stayed behind in the parent process.
pub fn is_orphaned() -> bool {
    IS_ORPHANED.load(Relaxed)
}

pub fn must_be_usable() -> PyResult<()> {
    if is_orphaned() {
        return Err(PyRuntimeError::new_err(
            "isobit was in use when this process was forked, and its threads and devices do not survive a fork: \
             start processes with multiprocessing's \"spawn\" method",
        ));
    }
    Ok(())
}

/// The exception that NumPy raises for such a fault.
pub fn exception(error: Error) -> PyErr {
    let message = with_python_names(&error.to_string());
    match error {
        Error::AxisOutOfRange { .. } => AxisError::new_err(message),
        Error::IndexOutOfRange { .. } => PyIndexError::new_err(message),
        Error::Singular { .. }
        | Error::SingularInBatch { .. }
        | Error::NotPositiveDefinite { .. }
        | Error::NotPositiveDefiniteInBatch { .. }
        | Error::RankDeficient { .. } => LinAlgError::new_err(message),
        Error::OutOfMemory { .. } => PyMemoryError::new_err(message),
        Error::Unsupported { .. } => PyNotImplementedError::new_err(message),
        Error::Unavailable { .. } | Error::DeviceFailed { .. } => PyRuntimeError::new_err(message),
        // A wrong type has no error of its own, but only its remedy is a cast.
        Error::InvalidArgument(_) if message.contains(": cast ") => PyTypeError::new_err(message),
        _ => PyValueError::new_err(message),
    }
}

fn fault(panic: Box<dyn Any + Send>) -> PyErr {
    let text = panic.downcast_ref::<String>().map(String::as_str);
    let text = text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("it gave no message");
    PyRuntimeError::new_err(format!("isobit has a fault, which we would like to hear of: {text}"))
}

/// Runs `work` while other Python threads do, with `raise` for its errors.
pub fn call_raising<T: Send>(
    py: Python<'_>,
    raise: fn(Error) -> PyErr,
    work: impl FnOnce() -> isobit::Result<T> + Send,
) -> PyResult<T> {
    must_be_usable()?;
    HAS_STARTED.store(true, Relaxed);
    let outcome = py.detach(|| keeping_context(|| catch_unwind(AssertUnwindSafe(work))));
    delete_released(py);
    outcome.map_err(fault)?.map_err(raise)
}

/// Runs `work` while other Python threads do.
pub fn call<T: Send>(
    py: Python<'_>,
    work: impl FnOnce() -> isobit::Result<T> + Send,
) -> PyResult<T> {
    call_raising(py, exception, work)
}

/// Locks a value that a panic leaves sound. Release the GIL first if the lock may be held for long.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
