//! Ending with a message where Rust would abort for lack of memory.

use std::alloc::{GlobalAlloc, Layout, System};
use std::ffi::c_int;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::report::{DEVICE_STATUS, Failure, Result};

/// A failed allocation of up to this many bytes ends the command.
static LARGEST_FATAL: AtomicUsize = AtomicUsize::new(0);

/// The system's allocator. Most allocations, ours and our dependencies', cannot report a failure.
struct Reporting;

#[global_allocator]
static ALLOCATOR: Reporting = Reporting;

unsafe extern "C" {
    /// Ends the process and runs no exit handlers, which might allocate.
    safe fn _exit(status: c_int) -> !;
}

fn checked(block: *mut u8, bytes: usize) -> *mut u8 {
    if block.is_null() && bytes <= LARGEST_FATAL.load(Relaxed) {
        // Standard error has no buffer, so this allocates nothing.
        note!("error: out of memory: the host refused {bytes} bytes");
        _exit(DEVICE_STATUS.into());
    }
    block
}

// SAFETY: every call goes to `System` unchanged and gives its result, or never returns.
unsafe impl GlobalAlloc for Reporting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller keeps the contract of this same method.
        checked(unsafe { System.alloc(layout) }, layout.size())
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller keeps the contract of this same method.
        checked(unsafe { System.alloc_zeroed(layout) }, layout.size())
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, bytes: usize) -> *mut u8 {
        // SAFETY: the caller keeps the contract of this same method, and `System` made the block.
        checked(unsafe { System.realloc(block, layout, bytes) }, bytes)
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller keeps the contract of this same method, and `System` made the block.
        unsafe { System.dealloc(block, layout) }
    }
}

/// From now on, the first allocation that fails ends the command. The CPU's threads start here,
/// since rayon would panic later if there were no room for their stacks.
pub fn exit_when_full() -> Result<()> {
    LARGEST_FATAL.store(usize::MAX, Relaxed);
    rayon::ThreadPoolBuilder::new().build_global().map_err(|error| Failure {
        status: DEVICE_STATUS,
        message: format!("out of memory or threads: {error}; RAYON_NUM_THREADS sets how many"),
    })
}

/// From now on, a large allocation that fails is left to its caller. The library's writers report
/// that as an error, and so remove the file that they have begun.
pub fn leave_large_failures() {
    LARGEST_FATAL.store(1 << 20, Relaxed);
}
