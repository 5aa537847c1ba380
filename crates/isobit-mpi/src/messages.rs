//! Moving bytes and integers between ranks, in messages that MPI can count.

use mpi::collective::SystemOperation;
use mpi::request::{self, WaitGuard};
use mpi::traits::{Communicator, CommunicatorCollectives, Destination, Equivalence, Source};

use crate::error::Result;
use crate::ranks::Ranks;

/// Zeros on the host, or the error that there is no room for them.
fn zeros<T: bytemuck::Zeroable>(len: usize) -> isobit::Result<Vec<T>> {
    let bytes = len as u64 * size_of::<T>() as u64;
    let full = |()| isobit::Error::OutOfMemory { device: "the host".into(), bytes };
    bytemuck::try_zeroed_vec(len).map_err(full)
}

/// Which ranks' integers a sum takes.
#[derive(Clone, Copy)]
pub enum Among {
    All,
    /// Those before this rank.
    Earlier,
}

impl Ranks {
    /// The few values that each rank gives, one rank after another. Each gives as many.
    pub(crate) fn all_of<T: Equivalence + Clone>(&self, own: &[T]) -> Vec<T> {
        let mut all = vec![own; self.count()].concat();
        self.communicator.all_gather_into(own, &mut all[..]);
        all
    }

    /// The number that each rank has for this one, given this rank's for each.
    pub(crate) fn transposed(&self, for_each: &[usize]) -> Vec<usize> {
        let mut of_each = vec![0; self.count()];
        self.communicator.all_to_all_into(for_each, &mut of_each[..]);
        of_each
    }

    /// The wrapping sum of the ranks' integers, place by place. Each rank has as many.
    pub(crate) fn added(&self, own: &[u64], among: Among) -> Result<Vec<u64>> {
        let mut sums = self.together(|| zeros(own.len()))?;
        let piece = self.longest_message / size_of::<u64>();
        for (own, sums) in own.chunks(piece).zip(sums.chunks_mut(piece)) {
            match among {
                Among::All => self.communicator.all_reduce_into(own, sums, SystemOperation::sum()),
                Among::Earlier => {
                    self.communicator.exclusive_scan_into(own, sums, SystemOperation::sum())
                }
            }
        }
        // MPI leaves the first rank's exclusive scan undefined.
        if matches!(among, Among::Earlier) && self.rank() == 0 {
            sums.fill(0);
        }
        Ok(sums)
    }

    /// Sends each rank its bytes, and gives those that came from all ranks in their order. `lens`
    /// has the number from each.
    pub(crate) fn exchange(&self, sends: &[&[u8]], lens: &[usize]) -> Result<Vec<u8>> {
        let mut received = self.together(|| zeros(lens.iter().sum()))?;
        let process = |rank: usize| self.communicator.process_at_rank(rank as i32);
        request::scope(|scope| {
            // Messages between two ranks keep their order, so the pieces need no tags.
            let (mut rest, mut arrivals) = (&mut received[..], Vec::new());
            for (rank, &len) in lens.iter().enumerate() {
                let own;
                (own, rest) = rest.split_at_mut(len);
                for piece in own.chunks_mut(self.longest_message) {
                    arrivals
                        .push(WaitGuard::from(process(rank).immediate_receive_into(scope, piece)));
                }
            }
            // Each rank starts with its neighbour, so that they do not all send to one at once.
            let mut departures = Vec::new();
            for rank in (self.rank()..self.count()).chain(0..self.rank()) {
                for piece in sends[rank].chunks(self.longest_message) {
                    departures.push(WaitGuard::from(process(rank).immediate_send(scope, piece)));
                }
            }
        });
        Ok(received)
    }

    /// The bytes of all ranks in their order, where `lens` has the number of each.
    pub(crate) fn joined(&self, own: &[u8], lens: &[usize]) -> Result<Vec<u8>> {
        self.exchange(&vec![own; self.count()], lens)
    }
}
