//! The recipes of the correctly rounded `f64` functions, in 192-bit fixed point.
//!
//! Searches of all arguments have been published for each: by Lefèvre and Muller for `exp` and `log`, and by Lefèvre,
//! Ly and Zimmermann for `sin` and `cos`. They show how precise a value must be to round correctly:
//!
//! | | Bits needed | Bits carried |
//! | --- | --- | --- |
//! | `exp` | 113, and 158 below 2^-30 | 170 |
//! | `log` | 118 | 125 next to 1, and elsewhere up to 165 |
//! | `sin`, `cos` | 123, and 142 for small angles | 126 next to a zero, and elsewhere 158 |

mod circular;
mod exponential;
mod fixed;

pub use circular::{Angle, cos, sin};
pub use exponential::{exp, log};
