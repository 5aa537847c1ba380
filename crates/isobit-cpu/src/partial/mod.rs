//! Making and rounding the lanes of partial sums.

mod round;
mod sum;

pub use round::round;
pub use sum::sum;
