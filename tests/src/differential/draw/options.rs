//! The options of operations. Those that select a kernel come from the plan.

use isobit::{ArgAlgorithm, Ddof, FindAlgorithm, Generator, Ladder, LadderKernel, OutOfRange};
use isobit::{Fft, Indexing, Scaling, Side, Sort, SortAlgorithm, Triangle};

use super::{Draw, length_along};

/// `mode`, with the type that `take` wants.
pub fn for_reading<T>(mode: OutOfRange) -> OutOfRange<T> {
    match mode {
        OutOfRange::Clip => OutOfRange::Clip,
        OutOfRange::Wrap => OutOfRange::Wrap,
        OutOfRange::Defer => OutOfRange::Defer,
        _ => OutOfRange::Skip,
    }
}

impl Draw {
    /// Any mode but `Fill`, which has entries of its own.
    pub fn mode(&mut self) -> OutOfRange {
        self.plan.pick(&[OutOfRange::Clip, OutOfRange::Wrap, OutOfRange::Skip, OutOfRange::Defer])
    }

    /// A mode, or `None` for the form that waits.
    pub fn mode_or_none(&mut self) -> Option<OutOfRange> {
        if self.plan.one_in(3) { None } else { Some(self.mode()) }
    }

    /// A number from 0 to 1, or now and then above.
    pub fn share(&mut self) -> f64 {
        if self.invalid() { 1.5 } else { self.random.place(101) as f64 / 100.0 }
    }

    pub fn epsilon(&mut self) -> f32 {
        if self.invalid() {
            return self.random.pick(&[-1.0, f32::INFINITY, f32::NAN]);
        }
        self.random.pick(&[0.0, 1e-42, 1e-12, 1e-5, 1e-5, 1.0, f32::MAX])
    }

    /// A shift, or the offset of a diagonal.
    pub fn offset(&mut self) -> isize {
        let near = self.random.below(41) as isize - 20;
        self.random.pick(&[near, near, near, 0, isize::MIN, isize::MAX])
    }

    /// How often to repeat, or into how many pieces to cut.
    pub fn few(&mut self) -> usize {
        self.random.pick(&[0, 1, 1, 2, 2, 3])
    }

    /// Its position is often near the start, a carry of the counter, or the end of its stream.
    pub fn generator(&mut self) -> Generator {
        let (seed, stream, anywhere) = (self.random.bits(), self.random.bits(), self.random.bits());
        let edge: u64 = self.random.pick(&[1000, 1 << 34, 0, anywhere & !3]);
        // The place in a block selects a kernel.
        let before = 4 * self.random.below(250) + self.plan.below(4);
        Generator { seed, stream, position: edge.wrapping_sub(before as u64) }
    }

    /// Along one axis, which is often cut or padded, or along any few.
    pub fn transform(&mut self, shape: &[usize]) -> Fft {
        let scaling = self.random.pick(&[Scaling::Backward, Scaling::Ortho, Scaling::Forward]);
        let options = match self.plan.below(3) {
            0 => Fft::along(self.folded_axes(shape)),
            1 => Fft::along(self.row_axis(shape)),
            _ => {
                let axis = self.row_axis(shape);
                Fft::along(axis).lengths([self.length_or_zero(2 * length_along(shape, axis) + 1)])
            }
        };
        options.scaling(scaling)
    }

    pub fn indexing(&mut self) -> Indexing {
        self.random.pick(&[Indexing::Cartesian, Indexing::Matrix])
    }

    pub fn ddof(&mut self) -> Ddof {
        Ddof(self.random.pick(&[0, 0, 0, 1, 1, 1, 2, 33]))
    }

    pub fn side(&mut self) -> Side {
        self.plan.pick(&[Side::Left, Side::Right])
    }

    pub fn triangle(&mut self) -> Triangle {
        self.random.pick(&[Triangle::Lower, Triangle::Upper])
    }

    pub fn sort(&mut self, shape: &[usize]) -> Sort {
        let direction = self.random.pick(&[Sort::ascending(), Sort::descending()]);
        let algorithm =
            if self.plan.one_in(6) { SortAlgorithm::Heap } else { SortAlgorithm::Tuned };
        direction.axis(self.row_axis(shape)).algorithm(algorithm)
    }

    pub fn arg_algorithm(&mut self) -> ArgAlgorithm {
        if self.plan.one_in(4) { ArgAlgorithm::Tuned } else { ArgAlgorithm::Tree }
    }

    pub fn find_algorithm(&mut self) -> FindAlgorithm {
        if self.invalid() {
            return FindAlgorithm::Texture { run: self.random.pick(&[0, 6, 4100]) };
        }
        if self.plan.one_in(4) {
            return FindAlgorithm::Tuned;
        }
        FindAlgorithm::Texture { run: 4 * self.length(1024) as u32 }
    }

    pub fn ladder(&mut self) -> Ladder {
        let kernel = self.plan.pick(LadderKernel::ALL);
        // Some adapters refuse more than 256 threads, which ends the chain. So that is rare.
        let threads = if self.invalid() {
            self.random.pick(&[48, Ladder::MAX_THREADS, 2 * Ladder::MAX_THREADS])
        } else {
            1 << self.random.below(9)
        };
        let max_blocks = if self.invalid() { 0 } else { self.length(1000) };
        Ladder::new(kernel)
            .threads(threads)
            .max_blocks(max_blocks)
            .host_finish(self.random.one_in(4))
            .host_threshold(self.random.pick(&[0, 1, 1, 1, 4, 100]))
    }
}
