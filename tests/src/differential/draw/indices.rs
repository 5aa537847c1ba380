//! Indices, bin numbers and search patterns.

use isobit::{DType, MAX_PATTERN, OutOfRange, Result};

use super::Draw;
use super::shapes::{extent, length_along, taken_shape, with_axis_replaced};
use super::values::{hostile, sprinkle};
use crate::differential::value::Drawn;

fn is_signed(dtype: DType) -> bool {
    matches!(dtype, DType::I32 | DType::I64)
}

impl Draw {
    /// Indices of any shape into an axis of `array`, or into all of it.
    pub fn indices_into(
        &mut self,
        dtype: DType,
        array: &Drawn,
        axis: Option<isize>,
        mode: Option<OutOfRange>,
    ) -> Result<Drawn> {
        let lines = extent(&taken_shape(array.shape(), axis, &[]));
        let shape = self.shape(self.scale.elements / lines);
        let len = axis.map_or(array.len(), |axis| length_along(array.shape(), axis));
        self.indices(dtype, &shape, len, mode)
    }

    /// Indices for each line along an axis of `array`.
    pub fn line_indices(
        &mut self,
        dtype: DType,
        array: &Drawn,
        axis: isize,
        mode: Option<OutOfRange>,
    ) -> Result<Drawn> {
        let lines = extent(&with_axis_replaced(array.shape(), axis, &[]));
        let count = self.length_or_zero(self.scale.elements / lines);
        let mut shape = with_axis_replaced(array.shape(), axis, &[count]);
        for len in &mut shape {
            if self.random.one_in(8) {
                *len = 1;
            }
        }
        let shape = self.maybe_misfit(&shape);
        self.indices(dtype, &shape, length_along(array.shape(), axis), mode)
    }

    /// Indices into `len` places, from either end.
    fn indices(
        &mut self,
        dtype: DType,
        shape: &[usize],
        len: usize,
        mode: Option<OutOfRange>,
    ) -> Result<Drawn> {
        let mut indices = self.numbers_below(len, shape.iter().product());
        if is_signed(dtype) {
            for index in &mut indices {
                if self.random.one_in(3) {
                    *index = index.wrapping_sub(len as u64);
                }
            }
        }
        let indices = self.with_strays(indices, dtype, len, mode);
        self.lay_out(dtype, shape, &indices, &format!("indices into {len}"))
    }

    /// A vector of `count` indices that are not negative, into `len` places.
    pub fn indices_below(&mut self, dtype: DType, count: usize, len: usize) -> Result<Drawn> {
        let numbers = self.numbers_below(len, count);
        let numbers = self.with_strays(numbers, dtype, len, None);
        self.lay_out(dtype, &[count], &numbers, &format!("indices below {len}"))
    }

    /// Offsets along the first axis of `shape`. Often no segment is empty. Now and then they pass the end, or decrease.
    pub fn offsets(&mut self, shape: &[usize]) -> Result<Drawn> {
        let rows = length_along(shape, 0);
        let count = self.length(rows + 1);
        let mut offsets = self.numbers_below(rows + 1, count);
        if self.random.one_in(2) {
            offsets.extend([0, rows as u64]);
        }
        offsets.sort_unstable();
        if !self.random.one_in(3) {
            offsets.dedup();
        }
        if self.invalid() {
            offsets.push(self.random.pick(&[0, rows as u64 + 1]));
        }
        let dtype = self.plan.pick(&[DType::U32, DType::I64]);
        self.lay_out(dtype, &[offsets.len()], &offsets, &format!("offsets within {rows}"))
    }

    /// Numbers to count in `len` bins.
    pub fn bins_below(&mut self, dtype: DType, len: usize, mode: OutOfRange) -> Result<Drawn> {
        let shape = self.shape(self.scale.elements);
        let numbers = self.numbers_below(len, shape.iter().product());
        let numbers = self.with_strays(numbers, dtype, len, Some(mode));
        self.lay_out(dtype, &shape, &numbers, &format!("numbers below {len}"))
    }

    /// Puts a few of `indices` out of range: mostly if `mode` allows that, and otherwise now and then.
    fn with_strays(
        &mut self,
        indices: Vec<u64>,
        dtype: DType,
        len: usize,
        mode: Option<OutOfRange>,
    ) -> Vec<u64> {
        let has_strays = match mode {
            None => self.invalid(),
            Some(OutOfRange::Defer) => self.random.one_in(3),
            Some(_) => !self.random.one_in(5),
        };
        if !has_strays {
            return indices;
        }
        sprinkle(&mut self.random, indices, &|random| {
            let any = hostile(random, dtype);
            random.pick(&[any, any, len as u64, 2 * len as u64, !(len as u64), u64::MAX])
        })
    }

    /// Numbers to count. Now and then a few are negative.
    pub fn bin_numbers(&mut self, dtype: DType) -> Result<Drawn> {
        let shape = self.shape(self.scale.elements);
        let bins = self.length(self.scale.elements);
        let mut numbers = self.numbers_below(bins, shape.iter().product());
        if is_signed(dtype) && self.invalid() {
            numbers = sprinkle(&mut self.random, numbers, &|random| !(random.below(9) as u64));
        }
        self.lay_out(dtype, &shape, &numbers, &format!("numbers below {bins}"))
    }

    /// `count` numbers below `end`: in order, all over the range, or a few that repeat.
    fn numbers_below(&mut self, end: usize, count: usize) -> Vec<u64> {
        let end = end.max(1);
        match self.random.below(4) {
            0 => (0..count).map(|i| (i % end) as u64).collect(),
            1 => {
                let few = self.random.elements(3, &|random| random.place(end) as u64);
                self.random.elements(count, &|random| random.pick(&few))
            }
            _ => self.random.elements(count, &|random| random.below(end) as u64),
        }
    }

    /// Mostly a piece of `text`, or one that misses by a bit. Now and then it is empty or too long.
    pub fn pattern(&mut self, text: &Drawn) -> Result<Vec<u8>> {
        if self.invalid() {
            return Ok(vec![0; self.random.pick(&[0, MAX_PATTERN + 1])]);
        }
        let longest = self.random.pick(&[4, 40, MAX_PATTERN]);
        let len = self.length(longest);
        let Some(last_start) = text.len().checked_sub(len) else { return Ok(vec![0; len]) };
        let start = self.random.place(last_start + 1);
        let mut pattern = text.to_bytes()?[start..start + len].to_vec();
        if self.random.one_in(5) {
            pattern[self.random.place(len)] ^= 1 << self.random.below(8);
        }
        Ok(pattern)
    }
}
