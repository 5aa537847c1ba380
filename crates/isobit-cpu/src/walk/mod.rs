//! Where the elements of a block lie in a buffer.

mod block;
#[cfg(test)]
mod tests;

use std::ops::Range;

use arrayvec::ArrayVec;
use isobit_core::{Layout, MAX_RANK};

pub use self::block::{Block, Run, moved};
use crate::transpose::SIDE;

/// Rows shorter than this are walked down their columns, which makes fewer and longer runs.
const SHORT_ROW: usize = 16;

/// A layout with as few axes as its strides allow, the innermost first.
pub struct Walk {
    axes: ArrayVec<(usize, isize), MAX_RANK>,
    offset: usize,
}

impl Walk {
    pub fn new(layout: &Layout) -> Self {
        Self::of_axes(layout.axes(), layout.offset())
    }

    /// The walk along these lengths and strides, of which the outermost comes first.
    pub fn of_axes(given: impl DoubleEndedIterator<Item = (usize, isize)>, offset: usize) -> Self {
        let mut axes: ArrayVec<(usize, isize), MAX_RANK> = ArrayVec::new();
        for (len, stride) in given.rev().filter(|&(len, _)| len != 1) {
            match axes.last_mut() {
                Some(inner) if stride == inner.1.wrapping_mul(inner.0 as isize) => inner.0 *= len,
                _ => axes.push((len, stride)),
            }
        }
        if axes.is_empty() {
            axes.push((1, 1));
        }
        Self { axes, offset }
    }

    /// `len` neighbours from the start of a buffer.
    pub fn packed(len: usize) -> Self {
        Self { axes: [(len, 1)].into_iter().collect(), offset: 0 }
    }

    /// Whether every element has a position of its own, below `limit`. It may miss odd cases that do.
    pub fn is_one_to_one(&self, limit: usize) -> bool {
        let mut axes = self.axes.clone();
        axes.sort_by_key(|axis| axis.1.unsigned_abs());
        let (mut low, mut high) = (self.offset as i128, self.offset as i128);
        for (len, stride) in axes {
            if stride.unsigned_abs() as i128 <= high - low {
                return false;
            }
            let reach = (len as i128 - 1) * stride as i128;
            low += reach.min(0);
            high += reach.max(0);
        }
        low >= 0 && high < limit as i128
    }

    /// The length and stride of its axis, if it has only one.
    pub fn as_line(&self) -> Option<(usize, isize)> {
        if let [line] = self.axes[..] { Some(line) } else { None }
    }

    /// The number of neighbouring elements that share each position.
    pub fn repeats(&self) -> usize {
        if let (len, 0) = self.axes[0] { len } else { 1 }
    }

    /// Keeps only the first of every `count` elements. That number divides [`repeats`](Self::repeats).
    pub fn drop_repeats(&mut self, count: usize) {
        self.axes[0].0 /= count;
        if self.axes[0].0 == 1 && self.axes.len() > 1 {
            self.axes.remove(0);
        }
    }

    /// The number of elements after which the positions repeat, if they do.
    pub fn period(&self) -> Option<usize> {
        let (outermost, inner) = self.axes.split_last()?;
        (outermost.1 == 0 && !inner.is_empty()).then(|| inner.iter().map(|axis| axis.0).product())
    }

    /// Whether each of `count` rows of `len` elements has the positions of the first, in every group of such rows.
    pub fn repeats_rows(&self, count: usize, len: usize) -> bool {
        let mut inside = 1;
        self.axes.iter().any(|&(axis_len, stride)| {
            let starts_in_time = len.is_multiple_of(inside);
            inside *= axis_len;
            stride == 0 && starts_in_time && inside.is_multiple_of(count * len)
        })
    }

    /// The position of the element with this row-major index.
    pub fn position(&self, index: usize) -> usize {
        self.locate(index).1
    }

    /// The coordinates of the element with row-major index `index`, and its position.
    fn locate(&self, mut index: usize) -> ([usize; MAX_RANK], usize) {
        let (mut coordinates, mut position) = ([0; MAX_RANK], self.offset);
        for (coordinate, &(len, stride)) in coordinates.iter_mut().zip(&self.axes) {
            (*coordinate, index) =
                if index < len { (index, 0) } else { (index % len, index / len) };
            position = moved(position, *coordinate, stride);
        }
        (coordinates, position)
    }

    /// The positions of a block, if its elements are neighbours in order.
    #[inline(always)]
    pub fn packed_range(&self, block: Block) -> Option<Range<usize>> {
        let (len, stride) = self.axes[0];
        if stride != 1 || block.rows != 1 || block.cols > len {
            return None;
        }
        if self.axes.len() == 1 {
            return Some(self.offset + block.first..self.offset + block.first + block.cols);
        }
        let (coordinates, start) = self.locate(block.first);
        (coordinates[0] + block.cols <= len).then_some(start..start + block.cols)
    }

    /// Replaces `runs` by those that make up `block`.
    #[inline]
    pub fn runs(&self, block: Block, runs: &mut Vec<Run>) {
        runs.clear();
        if let (&[(_, stride)], 1) = (&self.axes[..], block.rows) {
            let position = moved(self.offset, block.first, stride);
            return runs.push(Run { len: block.cols, at: 0, step: 1, position, stride });
        }
        self.runs_of_tile(block, runs);
    }

    /// Replaces `runs` by those of a range of elements, from the first to the last.
    pub fn runs_in_order(&self, range: Range<usize>, runs: &mut Vec<Run>) {
        runs.clear();
        self.runs_along((0, 1), range.start, range.len(), runs);
    }

    fn runs_of_tile(&self, block: Block, runs: &mut Vec<Run>) {
        self.runs_of_range(block.first, block.cols, runs);
        if block.rows == 1 {
            return;
        }
        // Each run of the first row stands for a rectangle, which is cut the way that memory runs.
        let below = self.locate(block.first + block.row_step).1;
        let down = below.wrapping_sub(runs[0].position) as isize;
        let in_first_row = runs.len();
        let column =
            |(at, position)| Run { len: block.rows, at, step: block.cols, position, stride: down };
        let follows_memory = |run: &Run| {
            (down == 0 || run.stride.unsigned_abs() <= down.unsigned_abs()) && run.len >= SHORT_ROW
        };
        if block.rows >= 2 * SIDE && !runs.iter().any(follows_memory) {
            // The columns are listed from left to right, so that neighbours can be transposed together.
            runs.resize(in_first_row + block.cols, runs[0]);
            let (first_row, columns) = runs.split_at_mut(in_first_row);
            for run in first_row {
                run.places().for_each(|place| columns[place.0] = column(place));
            }
            runs.drain(..in_first_row);
            return;
        }
        for number in 0..in_first_row {
            let run = runs[number];
            // Short columns cost more to list than to read.
            if follows_memory(&run) || block.rows < run.len {
                runs.extend((0..block.rows).map(|row| Run {
                    at: run.at + row * block.cols,
                    position: moved(run.position, row, down),
                    ..run
                }));
            } else {
                runs.extend(run.places().map(column));
            }
        }
        runs.drain(..in_first_row);
    }

    /// The axis that gives the longest runs in a range of `count` elements, and the number of elements
    /// in one step along it. That is the innermost axis unless its rows are short.
    fn run_axis(&self, count: usize) -> (usize, usize) {
        let (mut best, mut longest, mut step) = ((0, 1), self.axes[0].0, 1);
        if longest >= SHORT_ROW {
            return best;
        }
        for (axis, &(len, _)) in self.axes.iter().enumerate() {
            if len.min(count / step) > longest {
                (best, longest) = ((axis, step), len.min(count / step));
            }
            step *= len;
        }
        best
    }

    fn runs_of_range(&self, first: usize, count: usize, runs: &mut Vec<Run>) {
        self.runs_along(self.run_axis(count), first, count, runs);
    }

    /// Adds the runs of a range. They follow `axis`, along which a step is `step` elements, where they can.
    fn runs_along(
        &self,
        (axis, step): (usize, usize),
        first: usize,
        count: usize,
        runs: &mut Vec<Run>,
    ) {
        let (mut coordinates, mut position) = self.locate(first);
        let (cols, col_stride) = self.axes[0];
        let (rows, stride) = self.axes[axis];
        let mut at = 0;
        while at < count {
            let starts_row = axis > 0 && coordinates[..axis].iter().all(|&inner| inner == 0);
            let len =
                if starts_row { (rows - coordinates[axis]).min((count - at) / step) } else { 0 };
            if len > cols {
                // Each element of the first row starts a run down its column.
                for at in at..at + step {
                    runs.push(Run { len, at, step, position, stride });
                    position = self.advance(&mut coordinates, position, 0, 1);
                }
                at += len * step;
                position = self.advance(&mut coordinates, position, axis, len - 1);
            } else {
                let len = (cols - coordinates[0]).min(count - at);
                runs.push(Run { len, at, step: 1, position, stride: col_stride });
                at += len;
                position = self.advance(&mut coordinates, position, 0, len);
            }
        }
    }

    /// Moves `steps` along `axis`, no further than its end, where it carries. Gives the new position.
    #[inline(always)]
    fn advance(
        &self,
        coordinates: &mut [usize],
        mut position: usize,
        axis: usize,
        mut steps: usize,
    ) -> usize {
        for (coordinate, &(len, stride)) in coordinates.iter_mut().zip(&self.axes).skip(axis) {
            *coordinate += steps;
            position = moved(position, steps, stride);
            if *coordinate < len {
                break;
            }
            position = moved(position, len, stride.wrapping_neg());
            (*coordinate, steps) = (0, 1);
        }
        position
    }
}
