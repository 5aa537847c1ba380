//! Lengths, shapes and slices.

use isobit::{INFERRED, MAX_RANK, NewAxis, Slice};

use super::Draw;

/// The number of elements, were no axis empty. A reduction of an empty axis can give this many.
pub fn extent(shape: &[usize]) -> usize {
    shape.iter().map(|&len| len.max(1)).product()
}

fn resolve(shape: &[usize], axis: isize) -> Option<usize> {
    let resolved = if axis < 0 { axis + shape.len() as isize } else { axis };
    usize::try_from(resolved).ok().filter(|&resolved| resolved < shape.len())
}

/// The length of an axis, or 1 if there is no such axis.
pub fn length_along(shape: &[usize], axis: isize) -> usize {
    resolve(shape, axis).map_or(1, |axis| shape[axis])
}

/// `shape` with `lengths` in the place of an axis, if there is such an axis.
pub fn with_axis_replaced(shape: &[usize], axis: isize, lengths: &[usize]) -> Vec<usize> {
    match resolve(shape, axis) {
        Some(axis) => [&shape[..axis], lengths, &shape[axis + 1..]].concat(),
        None => shape.to_vec(),
    }
}

/// The shape that indices of shape `indices` take from an axis of `shape`, or from all of it.
pub fn taken_shape(shape: &[usize], axis: Option<isize>, indices: &[usize]) -> Vec<usize> {
    match axis {
        Some(axis) => with_axis_replaced(shape, axis, indices),
        None => indices.to_vec(),
    }
}

impl Draw {
    /// A length from 1 to `limit`. Every order of magnitude is about as likely.
    pub(super) fn length(&mut self, limit: usize) -> usize {
        let exponent = self.random.below(limit.max(1).ilog2() as usize + 1);
        self.length_from(1 << exponent, limit)
    }

    /// As `length`, but mostly within a factor of 16 of the limit.
    pub(super) fn long_length(&mut self, limit: usize) -> usize {
        if self.random.one_in(4) {
            return self.length(limit);
        }
        let largest_power = 1 << limit.max(1).ilog2();
        let power = largest_power >> self.random.below(4);
        self.length_from(power, limit)
    }

    pub fn length_or_zero(&mut self, limit: usize) -> usize {
        if self.random.one_in(12) { 0 } else { self.long_length(limit) }
    }

    /// A length from about `power` to twice that. It is often at the edge of a tile, or next to it.
    fn length_from(&mut self, power: usize, limit: usize) -> usize {
        let power = power.max(1);
        let eighths = self.random.pick(&[0, 0, 0, 0, 1, 2, 4, 4, 7]);
        let edge = power + power / 8 * eighths;
        let anywhere = power + self.random.below(power);
        let len = self.random.pick(&[edge - 1, edge, edge, edge + 1, anywhere, anywhere]);
        if len > limit { limit.max(1) } else { len.max(1) }
    }

    /// A shape of any rank, whose extent is at most `limit`.
    pub(super) fn shape(&mut self, limit: usize) -> Vec<usize> {
        let rank = match self.random.below(24) {
            0 => return Vec::new(),
            1..=8 => 1,
            9..=15 => 2,
            16..=19 => 3,
            _ => 4 + self.random.below(MAX_RANK - 3),
        };
        let mut room = limit.max(1);
        let mut shape = Vec::new();
        for _ in 1..rank {
            let longest = if rank > 3 { room.min(5) } else { 2 * room.isqrt() };
            let len = self.length(longest.min(room));
            room /= len;
            shape.push(len);
        }
        shape.push(self.long_length(room));
        if self.random.one_in(30) {
            shape[self.random.below(rank)] = 0;
        }
        self.random.shuffle(&mut shape);
        shape
    }

    /// The shape for an array to be made, which now and then has too many axes.
    pub fn new_shape(&mut self) -> Vec<usize> {
        if self.invalid() { vec![1; MAX_RANK + 1] } else { self.shape(self.scale.elements) }
    }

    /// `shape`, or now and then one that differs from it.
    pub(super) fn maybe_misfit(&mut self, shape: &[usize]) -> Vec<usize> {
        let mut shape = shape.to_vec();
        if self.invalid() {
            match shape.len() {
                0 => shape.push(2),
                rank => shape[self.random.below(rank)] += 1,
            }
        }
        shape
    }

    /// A shape that broadcasts to `shape`.
    pub(super) fn narrower_shape(&mut self, shape: &[usize]) -> Vec<usize> {
        if self.random.one_in(2) {
            return shape.to_vec();
        }
        let dropped = if self.random.one_in(2) { 0 } else { self.random.below(shape.len() + 1) };
        shape[dropped..].iter().map(|&len| if self.random.one_in(3) { 1 } else { len }).collect()
    }

    /// A shape that `shape` broadcasts to, or now and then does not.
    pub fn wider_shape(&mut self, shape: &[usize]) -> Vec<usize> {
        let mut wider = shape.to_vec();
        if wider.len() < MAX_RANK && self.random.one_in(2) {
            wider.insert(0, 1);
        }
        for axis in 0..wider.len() {
            if wider[axis] == 1 {
                wider[axis] = self.length(self.scale.elements / extent(&wider));
            }
        }
        self.maybe_misfit(&wider)
    }

    /// A shape with `len` elements, or now and then with more. One length may be left to infer.
    pub fn factors(&mut self, len: usize) -> Vec<usize> {
        let mut shape = Vec::new();
        let mut rest = len;
        for _ in 0..self.random.below(MAX_RANK) {
            let divisors: Vec<usize> = (1..=33).filter(|&n| rest.is_multiple_of(n)).collect();
            let factor = if len == 0 { 1 } else { self.random.pick(&divisors) };
            rest /= factor;
            shape.push(factor);
        }
        if rest != 1 {
            shape.push(rest);
        }
        self.random.shuffle(&mut shape);
        let mut shape = self.maybe_misfit(&shape);
        if !shape.is_empty() && self.random.one_in(3) {
            let axis = self.random.below(shape.len());
            shape[axis] = INFERRED;
        }
        shape
    }

    /// Slices of some leading axes, and perhaps a new axis. Now and then there is one too many.
    pub fn slices(&mut self, shape: &[usize]) -> Vec<Slice> {
        let count = shape.len() - self.random.below(shape.len() / 2 + 1);
        let mut slices: Vec<Slice> = shape[..count].iter().map(|&len| self.slice(len)).collect();
        if self.random.one_in(4) {
            slices.insert(self.random.below(count + 1), Slice::from(NewAxis));
        }
        if self.invalid() {
            slices.push(self.random.pick(&[Slice::from(..).step(0), Slice::from(..isize::MAX)]));
        }
        slices
    }

    pub fn slice_along(&mut self, shape: &[usize], axis: isize) -> Slice {
        let len = length_along(shape, axis);
        if self.invalid() { Slice::from(len) } else { self.slice(len) }
    }

    /// A valid slice of an axis of length `len`.
    pub(super) fn slice(&mut self, len: usize) -> Slice {
        let step = self.random.pick(&[1, 1, 1, 1, -1, -1, 2, -2, 3, 7]);
        if len == 0 {
            return Slice::from(..).step(step);
        }
        let start = self.random.below(len.div_ceil(3));
        let last = len - 1 - self.random.below(len.div_ceil(3));
        let from_end = start as isize - len as isize;
        match self.random.below(16) {
            0 => Slice::from(last),
            1 => Slice::from(from_end),
            2 if self.random.one_in(4) => Slice::from(start..start),
            2..=4 => Slice::from(from_end..).step(step),
            5..=7 => Slice::from(start..=last).step(step),
            8..=10 => Slice::from(..last + 1).step(step),
            _ => Slice::from(..).step(step),
        }
    }

    /// How many elements to take from an axis. Now and then it is more than there are.
    pub fn count_along(&mut self, shape: &[usize], axis: isize) -> usize {
        let len = length_along(shape, axis);
        if self.invalid() {
            return len + 1;
        }
        let some = self.length(len).min(len);
        self.random.pick(&[0, len, some, some, some, some, some, some])
    }
}
