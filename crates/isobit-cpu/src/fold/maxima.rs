//! The maxima of many lines, which are kept in the elements' own width.

use std::any::Any;

use bytemuck::cast_slice;

use super::accumulator::Element;
use super::{Folds, Rows};
use crate::tasks::vectorized;

/// So many short rows are taken as one, which then fills whole vectors.
const JOINED_ROWS: usize = 32;

pub struct Maxima<T> {
    /// The bits of each element that count.
    mask: T,
    lines: Vec<T>,
    /// The maxima of joined rows.
    joined: Vec<T>,
}

impl<T> Maxima<T> {
    pub fn new(mask: T) -> Self {
        Self { mask, lines: Vec::new(), joined: Vec::new() }
    }
}

/// Raises each of `maxima` to the elements in its column. The last row may be short.
#[inline(always)]
fn take_rows<T: Element>(maxima: &mut [T], values: &[T], mask: T) {
    for row in values.chunks(maxima.len()) {
        for (maximum, &value) in maxima.iter_mut().zip(row) {
            *maximum = (value & mask).max(*maximum);
        }
    }
}

impl<T: Element> Folds for Maxima<T> {
    fn reset(&mut self, lines: usize) {
        self.lines.clear();
        self.lines.resize(lines, T::zeroed());
    }

    fn take(&mut self, Rows { elements, rows, cols, .. }: Rows<'_>) {
        let is_joined = (2..JOINED_ROWS).contains(&cols) && rows >= 2 * JOINED_ROWS;
        self.joined.resize(if is_joined { JOINED_ROWS * cols } else { 0 }, T::zeroed());
        let (joined, mask) = (&mut self.joined[..], self.mask);
        let groups = cast_slice::<_, T>(elements).chunks_exact(rows * cols);
        let groups = self.lines.chunks_exact_mut(cols).zip(groups);
        vectorized(
            #[inline(always)]
            || {
                for (maxima, group) in groups {
                    if let [maximum] = maxima {
                        *maximum = group
                            .iter()
                            .fold(*maximum, |largest, &value| largest.max(value & mask));
                    } else if is_joined {
                        joined.fill(T::zeroed());
                        take_rows(joined, group, mask);
                        take_rows(maxima, joined, mask);
                    } else {
                        take_rows(maxima, group, mask);
                    }
                }
            },
        );
    }

    fn scan(&mut self, _: Rows<'_>, _: &mut [u64]) -> bool {
        unreachable!("a scan keeps its maxima in `Lanes`")
    }

    fn append(&mut self, later: &dyn Folds) {
        let later: &Self = (later as &dyn Any).downcast_ref().expect("the folds are of one kind");
        take_rows(&mut self.lines, &later.lines, self.mask);
    }

    fn finish(&mut self, _: u64, out: &mut [u64]) -> bool {
        vectorized(
            #[inline(always)]
            || out.iter_mut().zip(&self.lines).for_each(|(out, &maximum)| *out = maximum.into()),
        );
        true
    }

    fn are_all_one(&self) -> bool {
        // A search for a 0 would not run in lanes, and the least of a group does.
        let least = |group: &[T]| group.iter().fold(group[0], |least, &flag| least.min(flag));
        self.lines.chunks(256).all(|group| least(group).into() == 1)
    }
}
