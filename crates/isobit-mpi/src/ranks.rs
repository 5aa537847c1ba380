//! The ranks of a communicator, and how they agree on the outcome of each step.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};

use isobit::Device;
use mpi::collective::SystemOperation;
use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, CommunicatorCollectives, Root};

use crate::error::{Error, Result};

/// The most bytes of one message. MPI counts in 32 bits.
const LONGEST_MESSAGE: usize = 1 << 30;

/// The ranks of a communicator. Drop it before MPI is finalised.
pub struct Ranks {
    pub(crate) communicator: SimpleCommunicator,
    pub(crate) longest_message: usize,
}

fn panicked(panic: Box<dyn Any + Send>) -> isobit::Error {
    let text = panic.downcast_ref::<String>().map(String::as_str);
    let text = text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("it gave no message");
    isobit::Error::DeviceFailed { device: "this rank".into(), reason: format!("a panic: {text}") }
}

impl Ranks {
    /// The ranks of your communicator. They work on a duplicate of it, so their messages never meet
    /// yours.
    pub fn new(communicator: &impl Communicator) -> Self {
        Self { communicator: communicator.duplicate(), longest_message: LONGEST_MESSAGE }
    }

    /// Splits messages at fewer bytes, so that a test can take that path. All ranks must give the
    /// same number.
    #[doc(hidden)]
    #[must_use]
    pub fn with_longest_message(self, bytes: usize) -> Self {
        Self { longest_message: bytes.clamp(8, LONGEST_MESSAGE), ..self }
    }

    /// The number of this rank. It is not collective.
    pub fn rank(&self) -> usize {
        self.communicator.rank() as usize
    }

    /// The number of ranks. It is not collective.
    pub fn count(&self) -> usize {
        self.communicator.size() as usize
    }

    /// Opens this rank's device: [`Device::for_process`] of its number among the ranks on its
    /// machine.
    pub fn device(&self) -> Result<Device> {
        let local_rank = self.communicator.split_shared(0).rank();
        self.together(|| Device::for_process(local_rank as usize))
    }

    /// Runs `work` on each rank, and fails on all if it fails or panics on one. Put your own steps
    /// that may fail, such as reading a file, in this: a rank that left early would keep the others
    /// waiting.
    pub fn together<T>(&self, work: impl FnOnce() -> isobit::Result<T>) -> Result<T> {
        let outcome =
            catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| Err(panicked(panic)));
        let own = if outcome.is_err() { self.rank() } else { self.count() };
        let mut first = 0;
        self.communicator.all_reduce_into(&own, &mut first, SystemOperation::min());
        match outcome {
            Ok(value) if first == self.count() => Ok(value),
            outcome => {
                let own = outcome.err();
                let message = own.as_ref().map(isobit::Error::to_string).unwrap_or_default();
                Err(Error { rank: first, message: self.text_of(first, &message), own })
            }
        }
    }

    /// The `text` that one rank gives.
    pub(crate) fn text_of(&self, rank: usize, text: &str) -> String {
        let root = self.communicator.process_at_rank(rank as i32);
        let (mut len, mut bytes) = (text.len().min(LONGEST_MESSAGE), text.as_bytes().to_vec());
        root.broadcast_into(&mut len);
        bytes.resize(len, 0);
        root.broadcast_into(&mut bytes[..]);
        String::from_utf8_lossy(&bytes).into_owned()
    }
}

impl std::fmt::Debug for Ranks {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Ranks({} of {})", self.rank(), self.count())
    }
}
