//! The arguments of a [`Backend`](crate::Backend)'s primitives, and the result that each fixes.

mod direct;
mod fold;
mod fourier;
mod group;
mod join;
mod lanes;
mod linear;
mod linear_any;
mod map;
mod order;
mod select;

use std::ops::Deref;

#[doc(hidden)]
pub use direct::{Products, Slices, Stored, TopK};
pub use fold::{Axis, Ladder, LadderKernel, Reduce, Scan};
#[doc(hidden)]
pub use fold::{LongSum, ReduceMany};
#[doc(hidden)]
pub use fourier::{Finish, Fourier, Stage, Transformed};
#[doc(hidden)]
pub use group::{Ending, GroupFold, MAX_ROWS, ReduceSegments, ScatterSum, Select};
#[doc(hidden)]
pub use join::{Join, Part};
#[doc(hidden)]
pub use lanes::{LaneSums, RoundLanes, SumInLanes};
#[doc(hidden)]
pub use linear::ComplexMatmul;
pub use linear::{Factor, MATMUL_BLOCK, Matmul, Matrix, PANEL, Substitute};
#[doc(hidden)]
pub use linear_any::{FactorAny, MatmulAny, MatmulParts, Reflect, Settle, SubstituteAny, Terms};
#[doc(hidden)]
pub use map::{MapMany, MapRows, Output, StreamRows, Update};
#[doc(hidden)]
pub use order::SortAny;
pub use order::{KeyOrder, Payload, Sort, Sorted};
pub use select::{Combine, Find, MAX_PATTERN, Positions, Scatter};

pub use crate::ir::Fold;
use crate::{Error, Result};

/// A job that is consistent, not empty, and inside its buffers. Only its `check` method makes one.
#[derive(Debug)]
pub struct Checked<J>(J);

impl<J> Deref for Checked<J> {
    type Target = J;

    fn deref(&self) -> &J {
        &self.0
    }
}

fn require(holds: bool, rule: &str) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::InvalidArgument(format!("invalid job: {rule}"))) }
}
