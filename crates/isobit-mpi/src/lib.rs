//! Operations on an array whose first axis is sharded over MPI ranks. Each gives the bits that one
//! device gives for the whole array, for any number of ranks, any sizes of shards and any mix of
//! backends.
//!
//! ```
//! use isobit_mpi::{Over, Ranks, mpi};
//!
//! let universe = mpi::initialize().unwrap();
//! let ranks = Ranks::new(&universe.world());
//! let device = ranks.device()?; // a GPU for each rank of a machine
//! let shard = device.array(&[1e30f32, 1.0, -1e30, 2.0])?.reshape([2, 2])?;
//!
//! let totals = ranks.sum(&shard, Over::Rows)?; // the same on every rank
//! let gram = ranks.matmul_exact(&shard.t(), &shard)?;
//! assert_eq!(totals.to_vec()?, [0.0, 3.0 * ranks.count() as f32]);
//! assert_eq!(gram.shape(), [2, 2]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! - **The whole array** is the shards of all ranks, in their order. A shard may have no rows, but
//!   its other axes are those of all.
//! - **Every method of [`Ranks`] is collective:** all ranks must call it, in the same order. It
//!   waits for the device.
//! - **A result is whole on every rank**, but those of [`cumsum`](Ranks::cumsum) and the sorts are
//!   shards.
//! - **A fault on one rank is an [`Error`] on all**, after which they are in step again. That
//!   covers a bad argument, arguments that differ between ranks, a failed device and a panic. MPI's
//!   own faults end the job.
//!
//! The features `cuda`, `wgpu` and `f64` are isobit's. Without one of the first two, every rank
//! takes the CPU.

mod counts;
mod error;
mod extremes;
mod messages;
mod ranks;
mod shards;
mod sort;
mod sums;

pub use error::{Error, Result};
pub use isobit;
pub use mpi;
pub use ranks::Ranks;
pub use shards::Over;
