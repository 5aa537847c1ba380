//! A block of elements, and the runs that it is cut into.

/// The elements that are evaluated together: `rows` ranges of `cols` row-major indices each.
#[derive(Clone, Copy)]
pub struct Block {
    pub first: usize,
    pub cols: usize,
    pub rows: usize,
    /// The difference in index between two rows, which is one step along some axis.
    pub row_step: usize,
}

impl Block {
    /// The `len` elements from index `first` on.
    pub fn linear(first: usize, len: usize) -> Self {
        Self { first, cols: len, rows: 1, row_step: len }
    }

    pub fn len(self) -> usize {
        self.rows * self.cols
    }
}

/// Elements that are evenly spaced both in a block and in a buffer.
#[derive(Clone, Copy)]
pub struct Run {
    pub len: usize,
    /// The place of the first in the block, and the distance to the next.
    pub at: usize,
    pub step: usize,
    /// The same in the buffer.
    pub position: usize,
    pub stride: isize,
}

impl Run {
    /// The first `len` elements of both.
    pub fn packed(len: usize) -> Self {
        Self { len, at: 0, step: 1, position: 0, stride: 1 }
    }

    /// Whether its elements are neighbours in both.
    #[inline(always)]
    pub fn is_packed(self) -> bool {
        self.step == 1 && self.stride == 1
    }

    /// Each element's place in the block and position in the buffer.
    #[inline(always)]
    pub fn places(self) -> impl Iterator<Item = (usize, usize)> {
        (0..self.len).map(move |i| (self.at + i * self.step, moved(self.position, i, self.stride)))
    }
}

#[inline(always)]
pub fn moved(position: usize, steps: usize, stride: isize) -> usize {
    position.wrapping_add_signed((steps as isize).wrapping_mul(stride))
}
