//! Index errors that wait for the host.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{self, ThreadId};

use isobit_core::{Backend, Buffer, Error, Result};

/// For each thread that has checked indices since its last wait, a status on the device.
///
/// A status is three pairs: the bits of an index that was out of range, or 0 if none was; the length
/// of its axis; and 1 if the index is signed.
#[derive(Default)]
pub struct Deferred(Mutex<Vec<(ThreadId, Arc<Buffer>)>>);

impl Deferred {
    fn statuses(&self) -> MutexGuard<'_, Vec<(ThreadId, Arc<Buffer>)>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// This thread's status.
    pub fn own(&self) -> Option<Arc<Buffer>> {
        let statuses = self.statuses();
        statuses.iter().find(|entry| entry.0 == thread::current().id()).map(|entry| entry.1.clone())
    }

    /// Replaces this thread's status.
    pub fn set_own(&self, status: Arc<Buffer>) {
        let _replaced = self.take(false);
        self.statuses().push((thread::current().id(), status));
    }

    /// Runs `body` with this thread's status out of its sight.
    pub fn set_aside<R>(&self, body: impl FnOnce() -> R) -> R {
        let status = self.take(false);
        let result = body();
        status.into_iter().for_each(|status| self.set_own(status));
        result
    }

    /// Removes this thread's status, or with `all` the oldest of any thread's.
    fn take(&self, all: bool) -> Option<Arc<Buffer>> {
        let mut statuses = self.statuses();
        let place = statuses.iter().position(|entry| all || entry.0 == thread::current().id())?;
        Some(statuses.remove(place).1)
    }

    /// Waits for this thread's status, or with `all` for every one, and fails at the first bad index.
    pub fn report(&self, backend: &dyn Backend, all: bool) -> Result<()> {
        while let Some(buffer) = self.take(all) {
            let mut status = [0u64; 3];
            backend.download(&buffer, 0, bytemuck::cast_slice_mut(&mut status))?;
            let [bits, len, is_signed] = status;
            if bits != 0 {
                let index = if is_signed == 1 { bits.cast_signed().into() } else { bits.into() };
                return Err(Error::IndexOutOfRange { index, len: len as usize });
            }
        }
        Ok(())
    }
}
