//! Putting given elements on the device, in any arrangement in memory.

use isobit::{AnyArray, DType, Result, Slice};

use super::{Draw, closures, values};
use crate::differential::types::is_typed;
use crate::differential::value::Drawn;

/// Where the elements of one axis lie along an axis of a larger array.
#[derive(Clone, Copy)]
struct Placement {
    len: usize,
    step: isize,
    before: usize,
    after: usize,
}

impl Placement {
    /// The distance from the first place to just past the last.
    fn span(self) -> usize {
        (self.len - 1) * self.step.unsigned_abs() + 1
    }

    /// The length of the larger array's axis.
    fn room(self) -> usize {
        self.before + self.span() + self.after
    }

    fn place(self, index: usize) -> usize {
        let steps = if self.step < 0 { self.len - 1 - index } else { index };
        self.before + steps * self.step.unsigned_abs()
    }

    fn slice(self) -> Slice {
        Slice::from(self.before..self.before + self.span()).step(self.step)
    }
}

impl Draw {
    /// An array of these row-major elements. Often it is a view, among special values that a kernel
    /// must not read, and now and then it is a `Fused`. `what` describes the elements.
    pub(super) fn lay_out(
        &mut self,
        dtype: DType,
        shape: &[usize],
        elements: &[u64],
        what: &str,
    ) -> Result<Drawn> {
        let (array, layout) = match self.random.below(8) {
            0 => self.at_offset(dtype, shape, elements)?,
            1..=3 if !shape.is_empty() && !elements.is_empty() => {
                self.strided(dtype, shape, elements)?
            }
            _ => (self.upload(dtype, elements)?.reshape(shape)?, String::new()),
        };
        let array = Drawn::new(array, format!("{what}{layout}"));
        if !self.random.one_in(30) || !is_typed(dtype) {
            return Ok(array);
        }
        Ok(Drawn::new(closures::unchanged(&array)?, format!("{}, fused unchanged", array.origin)))
    }

    /// A vector of the elements that have these bits. `Complex64`s have them as real parts, and backwards as the others.
    fn upload(&self, dtype: DType, elements: &[u64]) -> Result<AnyArray> {
        if dtype == DType::Complex64 {
            let parts =
                elements.iter().zip(elements.iter().rev()).flat_map(|(&real, &imag)| [real, imag]);
            return AnyArray::from_bytes(
                &self.device,
                bytemuck::cast_slice(&Vec::from_iter(parts)),
                dtype,
            );
        }
        let width = dtype.bytes();
        let meaningful = if dtype == DType::Bool { 1 } else { u64::MAX };
        let mut bytes = Vec::with_capacity(width * elements.len());
        for bits in elements {
            bytes.extend_from_slice(&(bits & meaningful).to_le_bytes()[..width]);
        }
        AnyArray::from_bytes(&self.device, &bytes, dtype)
    }

    fn at_offset(
        &mut self,
        dtype: DType,
        shape: &[usize],
        elements: &[u64],
    ) -> Result<(AnyArray, String)> {
        let offset = self.random.pick(&[0, 1, 2, 3, 4, 16]);
        let filler = values::special(&mut self.random, dtype);
        let memory = [&vec![filler; offset], elements, &[filler; 5]].concat();
        let whole = self.upload(dtype, &memory)?;
        let array =
            whole.slice_axis(Slice::from(offset..offset + elements.len()), 0)?.reshape(shape)?;
        Ok((array, format!(", at offset {offset} of a longer array")))
    }

    /// A view that may be transposed, stepped, reversed and offset.
    fn strided(
        &mut self,
        dtype: DType,
        shape: &[usize],
        elements: &[u64],
    ) -> Result<(AnyArray, String)> {
        let placements = self.placements(shape);
        // Axis `i` of the view is axis `order[i]` of the array in memory.
        let mut order: Vec<usize> = (0..shape.len()).collect();
        self.random.shuffle(&mut order);
        let mut stored_shape = vec![0; shape.len()];
        for (&axis, placement) in order.iter().zip(&placements) {
            stored_shape[axis] = placement.room();
        }

        let mut positions = vec![0];
        let mut strides = Vec::new();
        for (&axis, &placement) in order.iter().zip(&placements) {
            let stride: usize = stored_shape[axis + 1..].iter().product();
            for start in std::mem::take(&mut positions) {
                for index in 0..placement.len {
                    positions.push(start + placement.place(index) * stride);
                }
            }
            strides.push(stride as isize * placement.step);
        }
        let filler = values::special(&mut self.random, dtype);
        let mut memory = vec![filler; stored_shape.iter().product()];
        for (&position, &element) in positions.iter().zip(elements) {
            memory[position] = element;
        }

        let axes: Vec<isize> = order.iter().map(|&axis| axis as isize).collect();
        let slices: Vec<Slice> = placements.iter().map(|placement| placement.slice()).collect();
        let stored = self.upload(dtype, &memory)?.reshape(&stored_shape[..])?;
        let view = stored.permute(&axes[..])?.slice(&slices[..])?;
        Ok((view, format!(", with strides {strides:?} from offset {}", positions[0])))
    }

    /// Spreads out up to two axes, within three times the memory.
    fn placements(&mut self, shape: &[usize]) -> Vec<Placement> {
        let dense = |&len: &usize| Placement { len, step: 1, before: 0, after: 0 };
        let mut placements: Vec<Placement> = shape.iter().map(dense).collect();
        let limit = 3 * shape.iter().product::<usize>() + 100;
        for _ in 0..self.random.below(3) {
            let axis = self.random.below(shape.len());
            let mut spread = placements.clone();
            spread[axis].step = self.random.pick(&[1, 1, -1, -1, 2, -2, 3]);
            spread[axis].before = self.random.pick(&[0, 0, 1, 3, 4]);
            spread[axis].after = self.random.pick(&[0, 0, 1, 4]);
            if spread.iter().map(|placement| placement.room()).product::<usize>() <= limit {
                placements = spread;
            }
        }
        placements
    }
}
