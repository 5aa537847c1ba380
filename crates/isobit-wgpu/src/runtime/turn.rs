//! The lock that keeps submissions in order.
//!
//! wgpu runs the user's callbacks at the end of a submission, and they may call isobit, which may
//! wait. By then the order is settled. So the thread that holds this lock may take it again, and
//! it is free as soon as that thread lets go of it once.

use std::thread::{self, ThreadId};

use parking_lot::{Condvar, Mutex};

#[derive(Default)]
pub struct Turn {
    holder: Mutex<Option<ThreadId>>,
    freed: Condvar,
}

/// Ends the turn when it is dropped.
pub struct Taken<'a>(&'a Turn);

impl Turn {
    pub fn take(&self) -> Taken<'_> {
        let this_thread = thread::current().id();
        let mut holder = self.holder.lock();
        while holder.is_some_and(|holder| holder != this_thread) {
            self.freed.wait(&mut holder);
        }
        *holder = Some(this_thread);
        Taken(self)
    }

    /// Ends this thread's turn, if it has one.
    pub fn end(&self) {
        let mut holder = self.holder.lock();
        if *holder == Some(thread::current().id()) {
            *holder = None;
            self.freed.notify_one();
        }
    }
}

impl Drop for Taken<'_> {
    fn drop(&mut self) {
        self.0.end();
    }
}
