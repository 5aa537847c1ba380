//! The error that all ranks get.

/// The result of a collective call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a collective call failed. Its rank and message are the same on all ranks.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("rank {rank}: {message}")]
#[non_exhaustive]
pub struct Error {
    /// The first rank that met a fault.
    pub rank: usize,
    /// What that fault was.
    pub message: String,
    /// The fault that this rank met itself, if it met one.
    pub own: Option<isobit::Error>,
}
