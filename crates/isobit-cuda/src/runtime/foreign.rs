//! Memory that another library uses too.
//!
//! Either side may have queued work on it, on streams that the other does not know. So when its last user lets go, it
//! is retired, and it is freed only after the whole context has been waited for. One wait serves many blocks.

use std::sync::Arc;

use cudarc::driver::{CudaContext, result};
use isobit_core::{Buffer, Result};
use parking_lot::Mutex;

use crate::CudaBackend;
use crate::runtime::memory::Block;

/// The most blocks and bytes that stay retired.
const RETIRED_BLOCKS: usize = 64;
const RETIRED_BYTES: usize = 256 << 20;

static RETIRED: Mutex<Vec<Memory>> = Mutex::new(Vec::new());

struct Memory {
    /// Dropping it gives the memory back.
    _owner: Box<dyn Send + Sync>,
    bytes: usize,
    context: Arc<CudaContext>,
}

/// Memory that is retired when this is dropped.
struct InUse(Option<Memory>);

impl Drop for InUse {
    fn drop(&mut self) {
        let mut retired = RETIRED.lock();
        retired.extend(self.0.take());
        let bytes: usize = retired.iter().map(|memory| memory.bytes).sum();
        let is_full = retired.len() > RETIRED_BLOCKS || bytes > RETIRED_BYTES;
        drop(retired);
        if is_full {
            free_retired();
        }
    }
}

/// Waits for the contexts of all retired memory, and frees it. It says whether there was any.
pub fn free_retired() -> bool {
    let retired = std::mem::take(&mut *RETIRED.lock());
    if retired.is_empty() {
        return false;
    }
    // This may run in another library's code, which expects its own context to stay current.
    let current = result::ctx::get_current().ok().flatten().unwrap_or(std::ptr::null_mut());
    let mut idle: Vec<Arc<CudaContext>> = Vec::new();
    for Memory { context, .. } in &retired {
        if !idle.contains(context) {
            // A context that has failed runs no more work either.
            let _ = context.synchronize();
            idle.push(context.clone());
        }
    }
    drop(retired);
    // SAFETY: the context was current on this thread a moment ago, or is null for none.
    let _ = unsafe { result::ctx::set_current(current) };
    true
}

impl CudaBackend {
    fn in_use(&self, owner: Box<dyn Send + Sync>, bytes: usize) -> Result<Box<dyn Send + Sync>> {
        let context = self.stream()?.context().clone();
        Ok(Box::new(InUse(Some(Memory { _owner: owner, bytes, context }))))
    }

    /// A buffer that reads another library's memory, from an `address` that is a multiple of 16.
    ///
    /// # Safety
    ///
    /// This device must be able to read the `bytes` bytes there until `owner` is dropped.
    pub unsafe fn borrow(
        &self,
        address: u64,
        bytes: usize,
        owner: Box<dyn Send + Sync>,
    ) -> Result<Buffer> {
        let block = Block::owned_by(address, self.in_use(owner, bytes)?);
        Ok(Buffer::borrowed(self.pool.adopt(block, bytes), bytes))
    }

    /// The address of `buffer` for another library, and what that library must hold while it uses the memory.
    pub fn share(&self, buffer: Arc<Buffer>) -> Result<(u64, Box<dyn Send + Sync>)> {
        let (address, bytes) = (self.address(&buffer)?, buffer.bytes());
        Ok((address, self.in_use(Box::new(buffer), bytes)?))
    }
}
