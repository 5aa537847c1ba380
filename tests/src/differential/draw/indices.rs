//! Indices, bin numbers and search patterns.

use isobit::{DType, MAX_PATTERN, Result};

use super::Draw;
use super::shapes::{extent, length_along, with_axis_replaced};
use super::values::{hostile, sprinkle};
use crate::differential::erased::AnyArray;

fn is_signed(dtype: DType) -> bool {
    matches!(dtype, DType::I32 | DType::I64)
}

impl Draw {
    /// Indices of any shape into all of `array`.
    pub fn flat_indices(&mut self, dtype: DType, array: &AnyArray) -> Result<AnyArray> {
        let shape = self.shape(self.scale.elements);
        self.indices(dtype, &shape, array.len())
    }

    /// Indices of any shape into an axis of `array`.
    pub fn axis_indices(
        &mut self,
        dtype: DType,
        array: &AnyArray,
        axis: isize,
    ) -> Result<AnyArray> {
        let lines = extent(&with_axis_replaced(&array.shape, axis, &[]));
        let shape = self.shape(self.scale.elements / lines);
        self.indices(dtype, &shape, length_along(&array.shape, axis))
    }

    /// Indices for each line along an axis of `array`.
    pub fn line_indices(
        &mut self,
        dtype: DType,
        array: &AnyArray,
        axis: isize,
    ) -> Result<AnyArray> {
        let lines = extent(&with_axis_replaced(&array.shape, axis, &[]));
        let count = self.length_or_zero(self.scale.elements / lines);
        let mut shape = with_axis_replaced(&array.shape, axis, &[count]);
        for len in &mut shape {
            if self.random.one_in(8) {
                *len = 1;
            }
        }
        let shape = self.maybe_misfit(&shape);
        self.indices(dtype, &shape, length_along(&array.shape, axis))
    }

    /// Indices into `len` places, from either end. Now and then a few are out of range.
    fn indices(&mut self, dtype: DType, shape: &[usize], len: usize) -> Result<AnyArray> {
        let mut indices = self.numbers_below(len, shape.iter().product());
        if is_signed(dtype) {
            for index in &mut indices {
                if self.random.one_in(3) {
                    *index = index.wrapping_sub(len as u64);
                }
            }
        }
        if self.invalid() {
            indices = sprinkle(&mut self.random, indices, |random| {
                let any = hostile(random, dtype);
                random.pick(&[any, len as u64, !(len as u64)])
            });
        }
        self.lay_out(dtype, shape, &indices, &format!("indices into {len}"))
    }

    /// Numbers to count. Now and then a few are negative.
    pub fn bin_numbers(&mut self, dtype: DType) -> Result<AnyArray> {
        let shape = self.shape(self.scale.elements);
        let bins = self.length(self.scale.elements);
        let mut numbers = self.numbers_below(bins, shape.iter().product());
        if is_signed(dtype) && self.invalid() {
            numbers = sprinkle(&mut self.random, numbers, |random| !(random.below(9) as u64));
        }
        self.lay_out(dtype, &shape, &numbers, &format!("numbers below {bins}"))
    }

    /// `count` numbers below `end`: in order, all over the range, or a few that repeat.
    fn numbers_below(&mut self, end: usize, count: usize) -> Vec<u64> {
        let end = end.max(1);
        match self.random.below(4) {
            0 => (0..count).map(|i| (i % end) as u64).collect(),
            1 => {
                let few = self.random.vec(3, |random| random.place(end) as u64);
                self.random.vec(count, |random| random.pick(&few))
            }
            _ => self.random.vec(count, |random| random.below(end) as u64),
        }
    }

    /// Mostly a piece of `text`, or one that misses by a bit. Now and then it is empty or too long.
    pub fn pattern(&mut self, text: &AnyArray) -> Result<Vec<u8>> {
        if self.invalid() {
            return Ok(vec![0; self.random.pick(&[0, MAX_PATTERN + 1])]);
        }
        let longest = self.random.pick(&[4, 40, MAX_PATTERN]);
        let len = self.length(longest);
        let Some(last_start) = text.len().checked_sub(len) else { return Ok(vec![0; len]) };
        let start = self.random.place(last_start + 1);
        let mut pattern = text.bytes()?[start..start + len].to_vec();
        if self.random.one_in(5) {
            pattern[self.random.place(len)] ^= 1 << self.random.below(8);
        }
        Ok(pattern)
    }
}
