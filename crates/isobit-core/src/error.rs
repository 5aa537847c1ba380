//! The one error type of isobit.

/// The result of any fallible isobit call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed. After any error but [`Error::DeviceFailed`], the device and all arrays are
/// as they were before the call.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Two shapes do not fit together.
    #[error("{op}: shapes {left:?} and {right:?} do not match")]
    ShapeMismatch {
        /// The operation.
        op: &'static str,
        /// The first shape.
        left: Vec<usize>,
        /// The second shape.
        right: Vec<usize>,
    },
    /// The operands live on different devices.
    #[error(
        "the arrays are on different devices, {left} and {right} (each opened `Device` is its \
         own): move one with `to_device`"
    )]
    DeviceMismatch {
        /// The first operand's device.
        left: String,
        /// The other operand's device.
        right: String,
    },
    /// An axis that the array does not have.
    #[error("axis {axis} is out of range for an array of rank {rank}")]
    AxisOutOfRange {
        /// The axis asked for.
        axis: isize,
        /// The number of axes.
        rank: usize,
    },
    /// An index or slice bound past the end of an axis.
    #[error("index {index} is out of range for an axis of length {len}")]
    IndexOutOfRange {
        /// The offending index.
        index: i128,
        /// The length of the axis.
        len: usize,
    },
    /// A reduction that has no value for zero elements.
    #[error("{op} of no elements has no value")]
    Empty {
        /// The operation.
        op: &'static str,
    },
    /// A size past a limit of the device or of isobit.
    #[error("{what} is {size}, past the limit of {limit}: {remedy}")]
    TooLarge {
        /// What was measured.
        what: &'static str,
        /// Its size.
        size: u64,
        /// The largest size allowed.
        limit: u64,
        /// What to do instead.
        remedy: &'static str,
    },
    /// Any other argument that cannot be used.
    #[error("{0}")]
    InvalidArgument(String),
    /// A file cannot be read or written, or is damaged.
    #[error("{message}")]
    Io {
        /// `InvalidData` for a damaged file, and otherwise what the system reported.
        kind: std::io::ErrorKind,
        /// The file's name, and the cause.
        message: String,
    },

    /// Elimination met a zero pivot.
    #[error("the matrix is singular: pivot {pivot} is zero")]
    Singular {
        /// The first zero pivot, counted from 0.
        pivot: usize,
    },
    /// A Cholesky factorisation met a pivot that is not positive.
    #[error("the matrix is not positive definite: pivot {pivot} is not positive")]
    NotPositiveDefinite {
        /// The first such pivot, counted from 0.
        pivot: usize,
    },
    /// As [`Error::Singular`], for a matrix of a batch.
    #[error("matrix {matrix} of the batch is singular: pivot {pivot} is zero")]
    SingularInBatch {
        /// The first such matrix, counted from 0 in row-major order.
        matrix: usize,
        /// Its first zero pivot, counted from 0.
        pivot: usize,
    },
    /// As [`Error::NotPositiveDefinite`], for a matrix of a batch.
    #[error("matrix {matrix} of the batch is not positive definite: pivot {pivot} is not positive")]
    NotPositiveDefiniteInBatch {
        /// The first such matrix, counted from 0 in row-major order.
        matrix: usize,
        /// Its first such pivot, counted from 0.
        pivot: usize,
    },
    /// A least-squares problem has no unique solution.
    #[error(
        "{} lacks full rank: its column {line} (its row, if it is wide) is within rounding a combination of earlier ones",
        .matrix.map_or("the matrix".into(), |matrix| format!("matrix {matrix} of the batch"))
    )]
    RankDeficient {
        /// In a batch, the first such matrix, counted from 0 in row-major order.
        matrix: Option<usize>,
        /// Its first dependent column, or row if it has fewer of those, counted from 0.
        line: usize,
    },
    /// The device has no room. It goes on working.
    #[error("{device} has no room for {bytes} more bytes: drop arrays, or work in smaller pieces")]
    OutOfMemory {
        /// The device.
        device: String,
        /// The size of the allocation that failed.
        bytes: u64,
    },
    /// A backend or device cannot be opened.
    #[error("{device} is unavailable: {reason}")]
    Unavailable {
        /// What was asked for.
        device: String,
        /// The cause, and the remedy.
        reason: String,
    },
    /// The driver reported a fault.
    #[error("{device} failed: {reason}")]
    DeviceFailed {
        /// The device.
        device: String,
        /// The driver's report, and the remedy.
        reason: String,
    },
    /// The backend does not implement an optional primitive.
    #[error("{device} does not implement {op}: use another device")]
    Unsupported {
        /// The device.
        device: String,
        /// The primitive.
        op: &'static str,
    },
}

impl Error {
    /// Fails with [`Error::TooLarge`] when `size` is above `limit`.
    #[doc(hidden)]
    pub fn limit(what: &'static str, size: usize, limit: u64, remedy: &'static str) -> Result<()> {
        let size = size as u64;
        if size > limit { Err(Self::TooLarge { what, size, limit, remedy }) } else { Ok(()) }
    }
}
