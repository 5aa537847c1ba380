//! What a call owes to the other libraries of the process.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use isobit::cudarc::driver::{result, sys};
use isobit::dlpack::Tensor;
use pyo3::Python;

use crate::call::lock;

/// Other libraries' tensors that no array reads any more. A deleter may run any Python code, so it must not be
/// called in the middle of an operation, where locks are held and the GIL is not.
static RELEASED: Mutex<Vec<Tensor>> = Mutex::new(Vec::new());
static HAS_RELEASED: AtomicBool = AtomicBool::new(false);
/// Whether CUDA's driver is there, and a device may have been opened on it.
static MAY_USE_CUDA: AtomicBool = AtomicBool::new(false);

pub fn release(tensor: Tensor) {
    lock(&RELEASED).push(tensor);
    HAS_RELEASED.store(true, SeqCst);
}

/// Calls the deleters of the tensors that have been released.
pub fn delete_released(_: Python<'_>) {
    if HAS_RELEASED.load(SeqCst) && HAS_RELEASED.swap(false, SeqCst) {
        let tensors = std::mem::take(&mut *lock(&RELEASED));
        drop(tensors);
    }
}

/// Call it before a device is opened that may be CUDA's.
pub fn expect_cuda() {
    // SAFETY: this loads NVIDIA's driver, whose initialisers have no preconditions.
    if !MAY_USE_CUDA.load(SeqCst) && unsafe { sys::is_culib_present() } {
        MAY_USE_CUDA.store(true, SeqCst);
    }
}

/// Runs `work`, and leaves the thread's CUDA context as it was. PyTorch and CuPy take their current device from that.
pub fn keeping_context<T>(work: impl FnOnce() -> T) -> T {
    if !MAY_USE_CUDA.load(SeqCst) {
        return work();
    }
    let current = result::ctx::get_current().ok().flatten().unwrap_or(std::ptr::null_mut());
    let outcome = work();
    // SAFETY: the context was current on this thread before the work, or is null for none.
    let _ = unsafe { result::ctx::set_current(current) };
    outcome
}
