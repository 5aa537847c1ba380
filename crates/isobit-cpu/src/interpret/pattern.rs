//! An input that repeats a short pattern, such as a broadcast row. It is written out once, so that a block can read it
//! in place.

use bytemuck::{cast_slice, cast_slice_mut};
use isobit_core::Size;

use super::load::{Elements, repeat};
use crate::walk::{Block, Walk};

/// Enough copies of the pattern for a block that starts anywhere in the first.
pub struct Pattern {
    memory: Vec<u64>,
    size: Size,
    period: usize,
}

impl Pattern {
    /// `None` unless the elements are in memory, and repeat within a block of `block`.
    pub fn new(elements: Elements<'_>, walk: &Walk, block: usize) -> Option<Self> {
        let (period, size) =
            (walk.period().filter(|period| 2 * period <= block)?, elements.size()?);
        let mut memory = vec![0; ((block + period) * size.bytes()).div_ceil(size_of::<u64>())];
        let mut runs = Vec::new();
        walk.runs(Block::linear(0, period), &mut runs);
        elements.copy(&runs, cast_slice_mut(&mut memory));
        repeat::<u8>(cast_slice_mut(&mut memory), period * size.bytes());
        Some(Self { memory, size, period })
    }

    /// The elements of a block, if it is one range and not too long.
    #[inline(always)]
    pub fn of_block(&self, block: Block) -> Option<Elements<'_>> {
        let (start, size) = (block.first % self.period, self.size.bytes());
        let bytes = cast_slice(&self.memory).get(start * size..(start + block.cols) * size)?;
        (block.rows == 1).then(|| Elements::of_bytes(bytes, self.size))
    }
}
