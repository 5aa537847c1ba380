//! The operands of products and linear systems.

use isobit::{DType, Result};

use super::Draw;
use super::shapes::extent;
use super::values::{hostile, special};
use crate::data::Random;
use crate::differential::value::Drawn;

/// What a square matrix is like before any hostile entry is put in.
#[derive(Clone, Copy, Debug)]
enum Structure {
    /// Entries between -1 and 1, so that most steps of LU exchange rows.
    Dense,
    /// A positive diagonal that outweighs the rest of its row. Either half of such a matrix is that
    /// of a positive definite one.
    Dominant,
    /// Dominant, with mostly zeros off the diagonal.
    Sparse,
    /// A few small whole numbers, so that pivots tie or vanish.
    Tied,
    /// Entries over 40 powers of two.
    Graded,
}

impl Structure {
    fn entry(self, random: &mut Random, order: usize, on_diagonal: bool) -> f32 {
        match self {
            Self::Dominant | Self::Sparse if on_diagonal => (order + random.below(order)) as f32,
            Self::Sparse if !random.one_in(order) => 0.0,
            Self::Dense | Self::Dominant | Self::Sparse => random.uniform(),
            Self::Tied => random.pick(&[-2.0, -1.0, -0.0, 0.0, 1.0, 2.0]),
            Self::Graded => random.scaled(107..147),
        }
    }
}

/// The bits of `value` with `shift` added to the exponent, which stops at the ends of its range.
fn shifted(value: f32, shift: i32) -> u64 {
    let bits = value.to_bits();
    if bits << 1 == 0 {
        return bits.into();
    }
    let exponent = (bits >> 23 & 0xFF).saturating_add_signed(shift).min(254);
    (bits & 0x807F_FFFF | exponent << 23).into()
}

impl Draw {
    /// A matrix to factor, which is mostly regular.
    pub fn square(&mut self) -> Result<Drawn> {
        use Structure::{Dense, Dominant, Graded, Sparse, Tied};
        let order = self.length_or_zero(self.scale.order);
        self.matrices(DType::F32, &[], order, &[Dense, Dense, Dominant, Sparse, Tied, Graded])
    }

    /// Matrices of any float type, with up to two batch axes.
    /// A backend may take launches for each column, so they are smaller.
    pub fn squares(&mut self, dtype: DType) -> Result<Drawn> {
        use Structure::{Dense, Dominant, Graded, Sparse, Tied};
        let order = self.length_or_zero(self.scale.order / 2);
        let mut batch = Vec::new();
        while batch.len() < 2 && self.random.one_in(2) {
            let room = self.scale.elements / extent(&[extent(&batch), order, order]);
            batch.push(self.length_or_zero(room.clamp(1, 50)));
        }
        self.matrices(dtype, &batch, order, &[Dense, Dominant, Dominant, Sparse, Tied, Graded])
    }

    /// As `squares`, with only the first rows or columns of each.
    pub fn oblongs(&mut self, dtype: DType) -> Result<Drawn> {
        let squares = self.squares(dtype)?;
        let Some(&order) = squares.shape().last().filter(|_| squares.shape().len() > 1) else {
            return Ok(squares);
        };
        let (axis, len) =
            (self.random.pick(&[-1, -2]), self.length_or_zero(order.max(1)).min(order));
        Ok(Drawn::new(
            squares.slice_axis(..len, axis)?,
            format!("the first {len} along axis {axis} of {squares:?}"),
        ))
    }

    /// A matrix whose lower half is mostly that of a positive definite one.
    pub fn positive_definite(&mut self) -> Result<Drawn> {
        use Structure::{Dominant, Sparse};
        let order = self.length_or_zero(self.scale.order);
        self.matrices(DType::F32, &[], order, &[Dominant, Dominant, Sparse])
    }

    fn matrices(
        &mut self,
        dtype: DType,
        batch: &[usize],
        order: usize,
        structures: &[Structure],
    ) -> Result<Drawn> {
        let shape = [batch, &[order, order]].concat();
        if shape.contains(&0) || self.random.one_in(6) {
            return self.matching(dtype, &shape);
        }
        let structure = self.random.pick(structures);
        let shift = self.random.pick(&[0, 0, 0, 0, 0, 0, -60, -120, 60, 118]);
        let mut entries = Vec::new();
        for place in 0..extent(&shape) {
            let mut part = |on_diagonal: bool| {
                shifted(structure.entry(&mut self.random, order, on_diagonal), shift)
            };
            let real = part(place / order % order == place % order);
            entries.push(match dtype {
                DType::F32 => real,
                DType::Complex32 => real | part(false) << 32,
                _ => f64::from(f32::from_bits(real as u32)).to_bits(),
            });
        }
        let spoiled = self.hostile_places(order);
        for &(row, col) in &spoiled {
            let draw = if self.random.one_in(3) { hostile } else { special };
            entries[row * order + col] = draw(&mut self.random, dtype);
        }
        let what = format!("{structure:?} times 2^{shift}, {} hostile entries", spoiled.len());
        self.lay_out(dtype, &shape, &entries, &what)
    }

    /// No places of a matrix, a few, or the end of one row or column.
    fn hostile_places(&mut self, order: usize) -> Vec<(usize, usize)> {
        let line = self.random.place(order);
        let start = self.random.below(order);
        let kind = self.random.below(8);
        let end = match kind {
            0 | 1 => order,
            2..=4 => start + 1 + self.random.below(4),
            _ => start,
        };
        let place = |step| match kind {
            0 => (line, step),
            1 => (step, line),
            _ => (self.random.place(order), self.random.place(order)),
        };
        (start..end).map(place).collect()
    }

    /// A vector, a matrix or a batch with a row for each of `matrix`'s.
    pub fn right_sides(&mut self, matrix: &Drawn) -> Result<Drawn> {
        let (batch, sides) = matrix.shape().split_at(matrix.shape().len().saturating_sub(2));
        let mut shape = vec![sides.first().copied().unwrap_or(1)];
        if !self.random.one_in(3) {
            shape.push(self.length_or_zero((self.scale.order / extent(batch)).max(1)));
            shape.splice(..0, self.narrower_shape(batch));
        }
        self.matching(matrix.dtype(), &shape)
    }

    /// Any array, a matrix with long rows, or a batch of matrices.
    pub fn left_factor(&mut self, dtype: DType) -> Result<Drawn> {
        let longest_row = match self.random.below(4) {
            0 => return self.operand(dtype),
            1 => self.scale.elements.min(64 * self.scale.order),
            _ => 2 * self.scale.order,
        };
        let depth = self.long_length(longest_row);
        let rows = self.long_length((self.scale.elements / depth).min(4 * self.scale.order));
        let mut shape = vec![rows, depth];
        while shape.len() < 4 && self.random.one_in(4) {
            shape.insert(0, self.length(self.scale.elements / extent(&shape)));
        }
        self.shaped(dtype, &shape)
    }

    /// A vector, a matrix or a batch that `left` can be multiplied by.
    pub fn right_factor(&mut self, left: &Drawn) -> Result<Drawn> {
        let depth = left.shape().last().copied().unwrap_or(1);
        if self.random.one_in(8) {
            return self.matching(left.dtype(), &[depth]);
        }
        let batch = &left.shape()[..left.shape().len().saturating_sub(2)];
        let lines = extent(left.shape()) / depth.max(1);
        // The columns are bounded by the work, by this operand's size, and by the result's.
        let mut room = self.scale.order.pow(3) / extent(left.shape());
        room = room.min(self.scale.elements / (extent(batch) * depth.max(1)));
        room = room.min(self.scale.elements / lines);
        let mut shape = self.narrower_shape(batch);
        if batch.is_empty() && self.random.one_in(5) {
            shape.push(self.length(room.min(9)));
            room /= shape[0];
        }
        shape.extend([depth, self.length_or_zero(room)]);
        self.matching(left.dtype(), &shape)
    }
}
