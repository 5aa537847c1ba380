//! Keeps freed device memory for reuse: asking the driver costs more than most kernels.
//!
//! A device runs its work in order, so a block may be reused at once, while kernels that read it
//! are still queued.
//!
//! Allocating and freeing can wait for the device, so the lock is never held across either.

use std::collections::BTreeMap;
use std::ops::Deref;
use std::sync::Arc;

use isobit_core::{Error, Result, Usage};
use parking_lot::Mutex;

/// The pool may always keep this much, and otherwise twice the most that was ever in use.
const ALWAYS_KEPT: u64 = 256 << 20;
/// The spare bytes of all blocks in use stay under the pool's limit over this.
const SPARE_SHARE: usize = 16;

/// Blocks of type `M`, which free themselves when dropped, by size class.
pub struct Pool<M> {
    state: Mutex<State<M>>,
    /// The largest block that the device can make.
    limit: usize,
    enabled: bool,
}

struct State<M> {
    free: BTreeMap<usize, Vec<M>>,
    usage: Usage,
    /// The sum of the leases' spare bytes.
    spare: usize,
}

/// A block that goes back to its pool when dropped.
pub struct Lease<M> {
    block: Option<M>,
    /// `None` for a block that is not kept.
    class: Option<usize>,
    bytes: usize,
    /// How far its class is above the one that was asked for.
    spare: usize,
    pool: Arc<Pool<M>>,
}

impl<M> Pool<M> {
    /// An empty pool. One that is not `enabled` allocates exact sizes and keeps nothing.
    pub fn new(limit: usize, enabled: bool) -> Arc<Self> {
        let state = State { free: BTreeMap::new(), usage: Usage::default(), spare: 0 };
        Arc::new(Self { state: Mutex::new(state), limit, enabled })
    }

    /// A block of at least `bytes` bytes: a kept one, or one from `allocate`.
    pub fn lease(
        self: &Arc<Self>,
        bytes: usize,
        allocate: impl Fn(usize) -> Result<M>,
    ) -> Result<Lease<M>> {
        // Eight classes to each doubling waste at most an eighth.
        let step = (bytes / 16 + 1).next_power_of_two().max(512);
        let rounded = bytes.checked_next_multiple_of(step).unwrap_or(bytes).min(self.limit);
        let mut class = self.enabled.then_some(rounded.max(bytes));

        let size = class.unwrap_or(bytes);
        if let Some(kept) = self.take_kept(size, bytes) {
            return Ok(kept);
        }
        let usage = self.usage();
        if usage.pooled_bytes > ALWAYS_KEPT.max(2 * usage.peak_bytes) {
            self.clear();
        }
        let is_full = |tried: &Result<M>| matches!(tried, Err(Error::OutOfMemory { .. }));
        let mut tried = allocate(size);
        if is_full(&tried) {
            self.clear();
            tried = allocate(size);
        }
        if is_full(&tried) && size > bytes {
            (tried, class) = (allocate(bytes), None);
        }
        let block = Some(tried?);
        let mut state = self.state.lock();
        state.usage.driver_allocations += 1;
        state.count(bytes);
        Ok(Lease { block, class, bytes, spare: 0, pool: self.clone() })
    }

    /// The smallest kept block from the class `wanted` to twice that, counted as `bytes` in use.
    ///
    /// Without the larger ones, arrays that shrink step by step, as a factorisation's do, would
    /// each need a new block.
    fn take_kept(self: &Arc<Self>, wanted: usize, bytes: usize) -> Option<Lease<M>> {
        let mut state = self.state.lock();
        let most_spare = wanted.min(self.limit / SPARE_SHARE - state.spare);
        let mut classes = state.free.range_mut(wanted..=wanted.saturating_add(most_spare));
        let (class, block) = classes.find_map(|(&class, blocks)| Some((class, blocks.pop()?)))?;
        let spare = class - wanted;
        state.usage.pooled_bytes -= class as u64;
        state.spare += spare;
        state.count(bytes);
        Some(Lease { block: Some(block), class: Some(class), bytes, spare, pool: self.clone() })
    }

    /// Frees all kept blocks.
    fn clear(&self) {
        let mut state = self.state.lock();
        let kept = std::mem::take(&mut state.free);
        state.usage.pooled_bytes = 0;
        drop(state);
        drop(kept);
    }

    /// Counts a block from elsewhere as one of this device's. It is dropped with its lease.
    pub fn adopt(self: &Arc<Self>, block: M, bytes: usize) -> Lease<M> {
        self.state.lock().count(bytes);
        Lease { block: Some(block), class: None, bytes, spare: 0, pool: self.clone() }
    }

    /// Frees all kept blocks, and starts a new peak.
    pub fn release(&self) {
        self.clear();
        let mut state = self.state.lock();
        state.usage.peak_bytes = state.usage.live_bytes;
    }

    /// The memory in use and kept.
    pub fn usage(&self) -> Usage {
        self.state.lock().usage
    }
}

impl<M> State<M> {
    fn count(&mut self, bytes: usize) {
        self.usage.live_bytes += bytes as u64;
        self.usage.peak_bytes = self.usage.peak_bytes.max(self.usage.live_bytes);
    }
}

impl<M> Lease<M> {
    /// The size that was asked for.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// Fails unless the block came from `pool`, and so from that pool's device.
    pub fn of(&self, pool: &Arc<Pool<M>>) -> Result<&Self> {
        if Arc::ptr_eq(&self.pool, pool) {
            Ok(self)
        } else {
            Err(Error::InvalidArgument("the buffer belongs to another device".into()))
        }
    }
}

impl<M> Deref for Lease<M> {
    type Target = M;

    fn deref(&self) -> &M {
        self.block.as_ref().expect("a lease holds its block until it is dropped")
    }
}

impl<M> Drop for Lease<M> {
    fn drop(&mut self) {
        let mut state = self.pool.state.lock();
        state.usage.live_bytes -= self.bytes as u64;
        state.spare -= self.spare;
        if let Some(class) = self.class {
            state.usage.pooled_bytes += class as u64;
            state.free.entry(class).or_default().extend(self.block.take());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_block_fits_where_its_size_class_does_not() {
        let pool = Pool::new(80_000, true);
        let full = |bytes| Error::OutOfMemory { device: "test".into(), bytes };
        let allocate = |size| if size <= 75_000 { Ok(size) } else { Err(full(size as u64)) };
        assert_eq!(*pool.lease(74_000, allocate).unwrap(), 74_000);
        assert_eq!(pool.usage().pooled_bytes, 0);
        assert_eq!(pool.lease(76_000, allocate).err(), Some(full(76_000)));
    }

    #[test]
    fn sizes_that_shrink_take_one_block_for_each_halving() {
        let pool = Pool::new(1 << 30, true);
        for bytes in (1..=16).rev().map(|step| step << 16) {
            assert!((bytes..=2 * bytes).contains(&*pool.lease(bytes, Ok).unwrap()));
        }
        assert_eq!(pool.usage().driver_allocations, 4);
    }

    #[test]
    fn larger_blocks_are_taken_only_while_little_memory_is_spare() {
        let pool = Pool::new(SPARE_SHARE * 4096, true);
        drop([(); 2].map(|()| pool.lease(8192, Ok).unwrap()));
        let [first, second] = [(); 2].map(|()| pool.lease(4096, Ok).unwrap());
        assert_eq!((*first, *second), (8192, 4096));
        drop(first);
        assert_eq!(*pool.lease(4096, Ok).unwrap(), 8192);
    }

    #[test]
    fn the_driver_is_called_with_the_lock_free() {
        struct Block(Arc<Pool<Block>>);
        impl Drop for Block {
            fn drop(&mut self) {
                assert!(!self.0.state.is_locked());
            }
        }
        let pool = Pool::new(1 << 20, true);
        let allocate = |size| {
            assert!(!pool.state.is_locked());
            let full = Error::OutOfMemory { device: "test".into(), bytes: size as u64 };
            if size < 5000 { Ok(Block(pool.clone())) } else { Err(full) }
        };
        drop(pool.lease(1000, allocate).unwrap());
        assert!(pool.lease(9000, allocate).is_err());
        assert_eq!(pool.usage().pooled_bytes, 0);
        drop(pool.lease(1000, allocate).unwrap());
        pool.release();
        drop(pool.adopt(Block(pool.clone()), 1));
    }

    #[test]
    fn an_adopted_block_counts_towards_the_peak() {
        let pool = Pool::new(1000, true);
        drop(pool.adopt((), 100));
        assert_eq!((pool.usage().live_bytes, pool.usage().peak_bytes), (0, 100));
    }
}
