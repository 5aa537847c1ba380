//! The axes that an operation names.

use isobit::Axes;

use super::Draw;

impl Draw {
    /// An axis, counted from either end. Now and then it is out of range.
    pub fn axis(&mut self, shape: &[usize]) -> isize {
        self.axis_below(shape.len())
    }

    /// As `axis`, for a result that has one more.
    pub fn new_axis(&mut self, shape: &[usize]) -> isize {
        self.axis_below(shape.len() + 1)
    }

    /// As `axis`, but more often the last, which has kernels of its own.
    pub fn row_axis(&mut self, shape: &[usize]) -> isize {
        if self.plan.one_in(3) { -1 } else { self.axis(shape) }
    }

    /// An axis, or `None` for all the elements in row-major order.
    pub fn axis_or_all(&mut self, shape: &[usize]) -> Option<isize> {
        if self.plan.one_in(3) { None } else { Some(self.axis(shape)) }
    }

    fn axis_below(&mut self, rank: usize) -> isize {
        let signed_rank = rank as isize;
        if rank == 0 || self.invalid() {
            return self.random.pick(&[signed_rank, -signed_rank - 1]);
        }
        self.random.below(2 * rank) as isize - signed_rank
    }

    /// Every axis, in any order. Now and then there is one too many.
    pub fn permutation(&mut self, shape: &[usize]) -> Vec<isize> {
        let mut axes = self.shuffled_axes(shape.len());
        if self.invalid() {
            axes.push(-1);
        }
        axes
    }

    pub(super) fn shuffled_axes(&mut self, rank: usize) -> Vec<isize> {
        let mut axes: Vec<isize> = (0..rank as isize).collect();
        self.random.shuffle(&mut axes);
        axes
    }

    /// The axes of a reduction: all, one or any few, which may be kept.
    pub fn folded_axes(&mut self, shape: &[usize]) -> Axes {
        let axes = match self.plan.below(3) {
            0 => Axes::from(..),
            1 => Axes::from(self.axis(shape)),
            _ => self.some_of(shape, |_| true),
        };
        if self.random.one_in(3) { axes.keep() } else { axes }
    }

    /// Some or all of the axes of length 1.
    pub fn unit_axes(&mut self, shape: &[usize]) -> Axes {
        if self.random.one_in(3) { Axes::from(..) } else { self.some_of(shape, |len| len == 1) }
    }

    /// Most of the axes whose length `suits`, in any order and counted from either end. Now and then
    /// the last is added, which may repeat one.
    fn some_of(&mut self, shape: &[usize], suits: fn(usize) -> bool) -> Axes {
        let mut axes = Vec::new();
        for axis in self.shuffled_axes(shape.len()) {
            if suits(shape[axis as usize]) && !self.random.one_in(3) {
                axes.push(self.random.pick(&[axis, axis - shape.len() as isize]));
            }
        }
        if self.invalid() {
            axes.push(-1);
        }
        Axes::from(axes)
    }
}
