//! The kernels that a device has built.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use isobit_core::{Fallbacks, Result, float_mode};
use parking_lot::{Mutex, RwLock};
use rustc_hash::FxHashMap;

use crate::Kernel;

/// The most kernels that a device keeps, and the same under the `baseline` fallback.
const CAPACITY: usize = 512;
const BASELINE_CAPACITY: usize = 64;

/// Builds each kernel once, and evicts those that have gone unused for longest. Threads that want
/// different kernels do not wait for each other.
pub struct KernelCache<T> {
    slots: RwLock<Slots<T>>,
    capacity: usize,
    /// Counts the uses of all kernels.
    clock: AtomicU64,
    built: AtomicU64,
}

type Slots<T> = FxHashMap<Kernel, Arc<Slot<T>>>;

struct Slot<T> {
    built: Mutex<Option<Arc<T>>>,
    last_use: AtomicU64,
}

impl<T> KernelCache<T> {
    /// An empty cache.
    pub fn new(fallbacks: Fallbacks) -> Self {
        Self {
            slots: RwLock::default(),
            capacity: if fallbacks.baseline { BASELINE_CAPACITY } else { CAPACITY },
            clock: AtomicU64::new(0),
            built: AtomicU64::new(0),
        }
    }

    /// The built form of `kernel`. A build that fails is tried again on the next call.
    pub fn get(&self, kernel: &Kernel, build: impl FnOnce() -> Result<T>) -> Result<Arc<T>> {
        let known = self.slots.read().get(kernel).cloned();
        let slot = known.unwrap_or_else(|| self.insert(kernel));
        slot.last_use.store(self.clock.fetch_add(1, Relaxed), Relaxed);
        let mut built = slot.built.lock();
        if let Some(built) = &*built {
            return Ok(built.clone());
        }
        // A compiler parses and folds constants with the host's floats.
        let fresh = Arc::new(float_mode::with_default(build)?);
        self.built.fetch_add(1, Relaxed);
        Ok(built.insert(fresh).clone())
    }

    fn insert(&self, kernel: &Kernel) -> Arc<Slot<T>> {
        let mut slots = self.slots.write();
        // Dropping a kernel can wait for the device, so several go at once, and after the lock.
        let full = slots.len() >= self.capacity;
        let evicted = full.then(|| take_oldest(&mut slots, self.capacity - self.capacity / 16));
        let last_use = AtomicU64::new(self.clock.load(Relaxed));
        let empty = || Arc::new(Slot { built: Mutex::new(None), last_use });
        let slot = slots.entry(kernel.clone()).or_insert_with(empty).clone();
        drop(slots);
        drop(evicted);
        slot
    }

    /// Evicts all but the quarter of a full cache that was used last.
    pub fn shrink(&self) {
        let evicted = take_oldest(&mut self.slots.write(), self.capacity / 4);
        drop(evicted);
    }

    /// How many builds there have been.
    pub fn built(&self) -> u64 {
        self.built.load(Relaxed)
    }

    /// The file and entry point of each kernel that is kept.
    pub fn entries(&self) -> Vec<(&'static str, &'static str)> {
        self.slots.read().keys().map(|kernel| (kernel.file, kernel.entry)).collect()
    }
}

/// Takes out all but the `kept` slots that were used last.
fn take_oldest<T>(slots: &mut Slots<T>, kept: usize) -> Vec<(Kernel, Arc<Slot<T>>)> {
    let mut all: Vec<_> = slots.drain().collect();
    all.sort_by_cached_key(|(_, slot)| slot.last_use.load(Relaxed));
    slots.extend(all.split_off(all.len().saturating_sub(kept)));
    all
}

#[cfg(test)]
mod tests {
    use isobit_core::Error;

    use super::*;

    fn numbered(number: u32) -> Kernel {
        Kernel::new("file", "entry").with("NUMBER", number)
    }

    #[test]
    fn the_least_recently_used_kernels_are_dropped() {
        let cache = KernelCache::new(Fallbacks::default());
        let held = Arc::new(());
        let alive = || Arc::strong_count(&held) - 1;
        for number in 1..2000 {
            cache.get(&numbered(0), || Ok(held.clone())).unwrap();
            cache.get(&numbered(number), || Ok(held.clone())).unwrap();
            assert!(alive() <= 512);
        }
        assert_eq!(cache.built(), 2000);
        assert!(alive() >= 480);

        cache.shrink();
        assert_eq!(alive(), 128);
        for (number, built) in [(0, 2000), (1999, 2000), (1, 2001)] {
            cache.get(&numbered(number), || Ok(held.clone())).unwrap();
            assert_eq!(cache.built(), built);
        }
    }

    #[test]
    fn a_failed_build_is_tried_again() {
        let cache = KernelCache::new(Fallbacks::default());
        assert!(cache.get(&numbered(0), || Err(Error::Empty { op: "test" })).is_err());
        assert_eq!(*cache.get(&numbered(0), || Ok(7)).unwrap(), 7);
        assert_eq!(cache.built(), 1);
    }
}
