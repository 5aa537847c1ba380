//! Sums that are not yet rounded, as [lanes](crate::recipe::lanes). These jobs have no stable
//! interface.

use std::ops::Range;

use super::{Axis, Checked, require};
use crate::{Buffer, Layout, Result, Source, Width};

/// The exact sum of each line of floats.
#[derive(Debug)]
#[non_exhaustive]
pub struct SumInLanes<'a> {
    /// The floats: `f32`s if they are words, and else `f64`s.
    pub source: &'a Source<'a>,
    /// Their lines.
    pub axis: Axis,
}

impl<'a> SumInLanes<'a> {
    /// Checks the job.
    pub fn new(source: &'a Source<'a>, axis: Axis) -> Result<Checked<Self>> {
        axis.covers(source)?;
        require(source.program().result_words() <= 2, "the elements must be floats")?;
        Ok(Checked(Self { source, axis }))
    }
}

/// What [`SumInLanes`] gives, where all elements are finite.
#[derive(Debug)]
pub struct LaneSums {
    /// The places of the bits of all elements. It is `0..0` if all are 0.
    pub places: Range<i32>,
    /// The distance between two lanes.
    pub width: u32,
    /// A row for each lane that those places need, and at least one, with a column for each line.
    pub lanes: Buffer,
}

/// The float nearest to the total of each column of a packed matrix, whose rows are lanes.
#[derive(Debug)]
#[non_exhaustive]
pub struct RoundLanes<'a> {
    /// The matrix.
    pub lanes: &'a Buffer,
    /// Its rows and columns.
    pub shape: [usize; 2],
    /// The place of the first lane.
    pub lowest: i32,
    /// The distance between two lanes.
    pub width: u32,
    /// A word for `f32`s, and a pair for `f64`s.
    pub result: Width,
}

impl<'a> RoundLanes<'a> {
    /// Checks the job.
    pub fn new(
        lanes: &'a Buffer,
        shape: [usize; 2],
        (lowest, width): (i32, u32),
        result: Width,
    ) -> Result<Checked<Self>> {
        let len = Layout::contiguous(&shape)?.len();
        require(len > 0 && result != Width::Byte, "there must be floats to make")?;
        lanes.must_hold(len, size_of::<i64>())?;
        Ok(Checked(Self { lanes, shape, lowest, width, result }))
    }
}
