//! The [`Backend`] trait of isobit and its vocabulary. Most programs want the `isobit` crate;
//! this one is for those who implement a backend.
//!
//! - A backend owes a handful of primitives. Everything else is composed from them once, above
//!   the backends.
//! - Elementwise work arrives as a [`Program`] whose [`nodes`](Program::nodes) work on 32-bit
//!   words. There, types such as `i64` and `f64` are pairs of words and loops are unrolled, so a backend
//!   needs no 64-bit support.
//! - Jobs arrive [`Checked`]: every position that they name lies inside its buffer. A buffer
//!   that is passed beside its job, to be written, is the backend's to check.
//! - Jobs and their enums never grow, as a backend that ignored a new field would give wrong bits.
//!   New work comes as a new job, with a provided method.

mod backend;
mod buffer;
mod dtype;
mod error;
mod exact;
#[doc(hidden)]
pub mod float_mode;
mod info;
#[doc(hidden)]
pub mod ir;
pub mod job;
mod layout;
#[doc(hidden)]
pub mod lower;
#[doc(hidden)]
pub mod recipe;
mod source;
#[doc(hidden)]
pub mod trace;

pub use backend::Backend;
pub use buffer::Buffer;
pub use dtype::{DType, Width};
#[doc(hidden)]
pub use dtype::{Kind, Size};
pub use error::{Error, Result};
#[doc(hidden)]
pub use exact::{Bins, DotBins, F32Bins, F64Bins};
#[doc(hidden)]
pub use info::Activity;
pub use info::{DeviceInfo, DeviceKind, Fallbacks, Usage};
pub use ir::{Node, Op, Program};
pub use job::Checked;
pub use layout::{Layout, MAX_LEN, MAX_RANK};
pub use source::{Operand, Source};

/// The bits of every computed `f32` NaN.
pub const NAN_F32: u32 = 0x7FC0_0000;
/// The bits of every computed `f64` NaN.
pub const NAN_F64: u64 = 0x7FF8_0000_0000_0000;
