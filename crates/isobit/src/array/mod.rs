//! The array types, and their views.

mod any;
mod fused;
mod operand;
mod slice;
mod typed;
mod view;

pub use any::AnyArray;
pub use fused::Fused;
pub(crate) use operand::Argument;
pub use operand::{AnyOperand, Operand};
pub(crate) use slice::sliced;
pub use slice::{NewAxis, Slice};
pub use typed::Array;
pub use view::INFERRED;
