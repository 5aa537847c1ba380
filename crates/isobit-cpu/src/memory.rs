//! Host memory: aligned for any element, counted, and allocated without aborting.

use std::ops::{Range, RangeInclusive};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};

use bytemuck::Pod;
use isobit_core::{Buffer, Error, Result, Usage};

/// The sizes of the freed blocks that are kept, their greatest number, and their greatest total size.
const KEPT_BYTES: RangeInclusive<usize> = 4 << 10..=64 << 20;
const KEPT_BLOCKS: usize = 12;
const KEPT_TOTAL: usize = 256 << 20;
/// The words that a block has to spare, so that its elements can start a cache line. No vector then
/// straddles two lines.
const PADDING: usize = 7;

/// The host's memory and swap space, where Linux tells of them.
static HOST_BYTES: LazyLock<u64> = LazyLock::new(|| {
    let text = std::fs::read_to_string("/proc/meminfo").unwrap_or_default();
    let field =
        |name: &str| text.split(name).nth(1)?.split_whitespace().next()?.parse::<u64>().ok();
    field("MemTotal:").map_or(u64::MAX, |memory| (memory + field("SwapTotal:").unwrap_or(0)) << 10)
});

/// Asks Linux to back the whole huge pages of a block as such. Faulting in small ones costs more than
/// most work on them does. A refusal does no harm.
#[cfg(target_os = "linux")]
fn ask_for_huge_pages<T>(block: &mut [T]) {
    const HUGE_PAGE: usize = 2 << 20;
    let (bytes, start) = (size_of_val(block), block.as_mut_ptr().cast::<u8>());
    let skipped = start.align_offset(HUGE_PAGE);
    let whole = bytes.saturating_sub(skipped) / HUGE_PAGE * HUGE_PAGE;
    if whole > 0 {
        // SAFETY: the range lies in the block, and this advice does not change its contents.
        unsafe { libc::madvise(start.add(skipped).cast(), whole, libc::MADV_HUGEPAGE) };
    }
}

#[cfg(not(target_os = "linux"))]
fn ask_for_huge_pages<T>(_: &mut [T]) {}

/// An empty vector with room for `capacity` elements, which may be very many.
pub fn large_vec<T>(capacity: usize) -> Vec<T> {
    let mut elements = Vec::with_capacity(capacity);
    ask_for_huge_pages(elements.spare_capacity_mut());
    elements
}

/// Counts what a device has allocated.
#[derive(Debug, Default)]
pub struct Heap {
    live: AtomicU64,
    peak: AtomicU64,
    /// Recently freed blocks. Fresh pages cost more than most work on them does.
    spare: Mutex<Vec<Block>>,
}

/// Words that start a cache line.
#[derive(Debug, Default)]
struct Block {
    padded: Box<[u64]>,
}

impl Block {
    fn range(&self) -> Range<usize> {
        let start = self.padded.as_ptr().addr().wrapping_neg() / 8 % (PADDING + 1);
        start..start + self.padded.len() - PADDING
    }

    fn bytes(&self) -> usize {
        8 * self.range().len()
    }
}

struct Memory {
    block: Block,
    heap: Arc<Heap>,
}

impl Drop for Memory {
    fn drop(&mut self) {
        self.heap.live.fetch_sub(self.block.bytes() as u64, Relaxed);
        if KEPT_BYTES.contains(&self.block.bytes()) {
            let mut spare = self.heap.spare();
            spare.insert(0, std::mem::take(&mut self.block));
            while spare.len() > KEPT_BLOCKS || total_bytes(&spare) > KEPT_TOTAL {
                spare.pop();
            }
        }
    }
}

fn total_bytes(blocks: &[Block]) -> usize {
    blocks.iter().map(Block::bytes).sum()
}

impl Heap {
    fn spare(&self) -> MutexGuard<'_, Vec<Block>> {
        self.spare.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn track(self: &Arc<Self>, block: Block, bytes: usize) -> Buffer {
        let size = block.bytes() as u64;
        self.peak.fetch_max(self.live.fetch_add(size, Relaxed) + size, Relaxed);
        Buffer::new(Memory { block, heap: self.clone() }, bytes)
    }

    /// A buffer of `len` elements with any contents, passed to `write`.
    pub fn overwrite<T: Pod>(
        self: &Arc<Self>,
        len: usize,
        write: impl FnOnce(&mut [T]),
    ) -> Result<Buffer> {
        let mut buffer = self.alloc(len.saturating_mul(size_of::<T>()))?;
        write(view_mut(&mut buffer)?);
        Ok(buffer)
    }

    /// A buffer with any contents.
    pub fn alloc(self: &Arc<Self>, bytes: usize) -> Result<Buffer> {
        self.reuse(bytes).map_or_else(|| self.zeroed(bytes), Ok)
    }

    /// A kept block of this size, if there is one.
    fn reuse(self: &Arc<Self>, bytes: usize) -> Option<Buffer> {
        let fits = |block: &mut Block| block.bytes() / 8 == bytes.div_ceil(8);
        let kept = self.spare().extract_if(.., fits).next();
        kept.map(|block| self.track(block, bytes))
    }

    fn zeroed(self: &Arc<Self>, bytes: usize) -> Result<Buffer> {
        // A system that overcommits grants any size, and kills the process when it is used.
        let words = (bytes as u64 <= *HOST_BYTES)
            .then(|| bytemuck::try_zeroed_slice_box::<u64>(bytes.div_ceil(8) + PADDING).ok());
        let mut words = words
            .flatten()
            .ok_or_else(|| Error::OutOfMemory { device: "cpu".into(), bytes: bytes as u64 })?;
        ask_for_huge_pages(&mut words);
        Ok(self.track(Block { padded: words }, bytes))
    }

    /// A buffer of `len` zeros, passed to `write`.
    pub fn fill<T: Pod>(
        self: &Arc<Self>,
        len: usize,
        write: impl FnOnce(&mut [T]),
    ) -> Result<Buffer> {
        let bytes = len.saturating_mul(size_of::<T>());
        let mut buffer = match self.reuse(bytes) {
            Some(mut buffer) => {
                view_mut::<u8>(&mut buffer)?.fill(0);
                buffer
            }
            None => self.zeroed(bytes)?,
        };
        write(view_mut(&mut buffer)?);
        Ok(buffer)
    }

    pub fn usage(&self) -> Usage {
        let mut usage = Usage::default();
        usage.live_bytes = self.live.load(Relaxed);
        usage.peak_bytes = self.peak.load(Relaxed);
        usage.pooled_bytes = total_bytes(&self.spare()) as u64;
        usage
    }

    /// Frees the kept blocks, and starts a new peak.
    pub fn release(&self) {
        self.spare().clear();
        self.peak.store(self.live.load(Relaxed), Relaxed);
    }
}

/// Memory that another library owns.
struct Borrowed {
    start: *const u8,
    _owner: Box<dyn Send + Sync>,
}

// SAFETY: the memory is only read, and its owner may be sent and shared.
unsafe impl Send for Borrowed {}
// SAFETY: as for `Send`.
unsafe impl Sync for Borrowed {}

/// A buffer that reads another library's memory. `start` must be aligned for the elements that are read.
///
/// # Safety
///
/// The `bytes` bytes at `start`, which is not null, must be readable until `owner` is dropped. Nothing may write to
/// them while a primitive reads them.
pub unsafe fn borrow(start: *const u8, bytes: usize, owner: Box<dyn Send + Sync>) -> Buffer {
    Buffer::borrowed(Borrowed { start, _owner: owner }, bytes)
}

/// The address of a buffer's first byte.
pub fn address(buffer: &Buffer) -> Result<*const u8> {
    view::<u8>(buffer).map(<[u8]>::as_ptr)
}

/// The whole elements of type `T` in a buffer.
pub fn view<T: Pod>(buffer: &Buffer) -> Result<&[T]> {
    let whole = buffer.bytes() - buffer.bytes() % size_of::<T>();
    if buffer.is_borrowed() {
        let start = buffer.memory::<Borrowed>()?.start;
        // SAFETY: the caller of `borrow` vouched for these bytes while the buffer keeps their owner.
        return Ok(bytemuck::cast_slice(unsafe { std::slice::from_raw_parts(start, whole) }));
    }
    let block = &buffer.memory::<Memory>()?.block;
    let bytes: &[u8] = bytemuck::cast_slice(&block.padded[block.range()]);
    Ok(bytemuck::cast_slice(&bytes[..whole]))
}

/// As [`view`], for writing.
pub fn view_mut<T: Pod>(buffer: &mut Buffer) -> Result<&mut [T]> {
    let whole = buffer.bytes() - buffer.bytes() % size_of::<T>();
    let block = &mut buffer.memory_mut::<Memory>()?.block;
    let range = block.range();
    let bytes: &mut [u8] = bytemuck::cast_slice_mut(&mut block.padded[range]);
    Ok(bytemuck::cast_slice_mut(&mut bytes[..whole]))
}

/// As `copy_from_slice`, in pieces. For a copy of more than 2 KiB the C library takes `rep movsb`, which on
/// AMD's processors is many times slower where the two addresses are nearly equal modulo a page.
#[inline(always)]
pub fn copy<T: Copy>(out: &mut [T], from: &[T]) {
    let piece = 2048 / size_of::<T>();
    if out.len() <= piece {
        return out.copy_from_slice(from);
    }
    assert_eq!(out.len(), from.len());
    out.chunks_mut(piece).zip(from.chunks(piece)).for_each(|(out, from)| out.copy_from_slice(from));
}

/// Asks for the cache lines of `len` elements from `position` on, which need not exist.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
pub fn prefetch<T>(data: &[T], position: usize, len: usize) {
    use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};

    let start = data.as_ptr().wrapping_add(position).cast::<i8>();
    let end = start.wrapping_add(len * size_of::<T>());
    let mut line = start.wrapping_sub(start.addr() % 64);
    while line < end {
        // SAFETY: every x86-64 has SSE, and a prefetch is harmless at any address.
        unsafe { _mm_prefetch::<_MM_HINT_T0>(line) };
        line = line.wrapping_add(64);
    }
}

#[cfg(not(target_arch = "x86_64"))]
pub fn prefetch<T>(_: &[T], _: usize, _: usize) {}
