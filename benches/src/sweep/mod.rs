//! The sweep: seeded cases of every operation, at random types, shapes, views and data.
//!
//! A case is a plain description, so `benches/peers/sweep.py` can replay it in NumPy or PyTorch.

mod case;
mod draw;
mod operations;
mod values;

use std::cell::RefCell;

use isobit::{Device, Result};

pub use case::{Case, Data, Operand, View};
use operations::{Arguments, OPERATIONS};

use crate::timing::Timed;

/// The size of the largest array in a sweep, unless the caller chooses another.
pub const LARGEST_BYTES: usize = 1 << 30;
/// How many cases each operation has.
const ROUNDS: u64 = 2;

/// The cases of `seed`, in which no array has more than about `largest_bytes`.
///
/// An operation draws from a stream of its own, so a new operation changes no other's cases.
pub fn cases(seed: u64, largest_bytes: usize) -> Vec<Case> {
    let of_operation = |operation| {
        (0..ROUNDS).map(move |round| draw::case(operation, [seed, round], largest_bytes))
    };
    OPERATIONS.iter().flat_map(of_operation).collect()
}

impl Case {
    /// Makes the operands on `device`, and gives the seconds of one call.
    pub fn measure(&self, device: &Device) -> Result<f64> {
        let a = values::array(device, &self.first, 1)?;
        let b = match &self.second {
            Some(second) => values::array(device, second, 2)?,
            None => values::array(device, &Operand::plain(a.dtype(), &[1], Data::Few), 2)?,
        };
        let arguments =
            RefCell::new(Arguments { a, b, axis: self.axis, count: self.count, sparse: None });
        let call = || (self.operation.call)(&mut arguments.borrow_mut());
        Timed { device, call: &call }.briefly()
    }
}
