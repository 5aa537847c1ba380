//! What every operation is composed from: arrays with no static type, work that is described but not
//! run, and the calls of a backend's primitives.

mod elements;
mod fold;
mod gather;
mod halves;
mod kept;
mod lazy;
mod lines;
mod long_sum;
mod marks;
mod operands;
mod rows;
mod segments;
mod shape;
mod stages;
mod store;
mod strided;

pub use elements::Elements;
pub use fold::{Reduction, first_true};
pub use gather::{
    gather, gather_along, gather_axis, line_starts, param, position_on, taken_shape, write,
};
pub use lazy::Lazy;
pub use lines::{Axes, Lines};
pub use marks::Marks;
pub use operands::Operands;
pub use segments::{Offsets, Terms};
pub use shape::{Rearrange, broadcast, mismatch, must_index, must_reshape, resolve_axis};
pub use store::words_of;
pub use strided::Strided;
