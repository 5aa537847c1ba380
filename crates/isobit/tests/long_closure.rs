//! The CPU's memory for a long closure, which only the allocator sees.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use isobit::{Device, fuse};

static LIVE: AtomicUsize = AtomicUsize::new(0);
static PEAK: AtomicUsize = AtomicUsize::new(0);

struct Counting;

// SAFETY: every call goes on to the system's allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        PEAK.fetch_max(LIVE.fetch_add(layout.size(), SeqCst) + layout.size(), SeqCst);
        // SAFETY: the caller keeps the contract of `alloc`.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        LIVE.fetch_sub(layout.size(), SeqCst);
        // SAFETY: the caller keeps the contract of `dealloc`.
        unsafe { System.dealloc(block, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[test]
fn a_step_takes_far_less_than_a_block_of_elements() {
    const STEPS: usize = 200_000;
    let a = Device::cpu().zeros::<f32>([2000]).unwrap();
    let chained = fuse(&a, |a| (0..STEPS).fold(a, |sum, _| sum + 1.0)).unwrap();
    let all_live = fuse(&a, |a| {
        let terms: Vec<_> = (0..STEPS).map(|_| a + 1.0).collect();
        terms.into_iter().rev().fold(a, |sum, term| sum + term)
    });
    for closure in [chained, all_live.unwrap()] {
        let before = LIVE.load(SeqCst);
        PEAK.store(before, SeqCst);
        assert_eq!(closure.to_array().unwrap().to_vec().unwrap(), [STEPS as f32; 2000]);
        assert!(PEAK.load(SeqCst) - before < 400 * STEPS);
    }
}
