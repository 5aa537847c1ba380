//! How the lines of a reduction or a scan are shared out among threads.
//!
//! A block works on a *group* of neighbouring lines, with `lanes` threads on each. A long line is
//! cut into `splits` spans that different blocks take. Folds are exact, so no choice here can
//! change a result.

use isobit_core::job::{Axis, Fold};

/// What a device wants of a launch.
#[derive(Clone, Copy, Debug)]
pub struct Capacity {
    /// Threads in a block: a power of two, at least 32.
    pub threads: usize,
    /// Blocks that fill the device.
    pub blocks: usize,
    /// The most elements that one thread may take: a multiple of 16.
    pub per_thread: usize,
    /// A row of this length gets a whole block, however many rows there are.
    pub long_row: usize,
    /// The columns that neighbouring threads take, where there are as many: a power of two, up to 32.
    pub side_by_side: usize,
}

/// The shape of one launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Plan {
    /// Threads on one line: a power of two.
    pub lanes: usize,
    /// Groups of lines.
    pub groups: usize,
    /// Spans in a line.
    pub splits: usize,
    /// The length of a span: a multiple of 16 times `lanes`.
    pub span: usize,
}

/// Split lines may take three bytes of scratch memory for every eight elements, within these bounds.
const SCRATCH_BOUNDS: [usize; 2] = [768 << 10, 3 << 20];

impl Plan {
    /// Plans a launch in which a thread takes `least` elements or more, where lines are that long.
    pub fn new(axis: Axis, capacity: Capacity, least: usize) -> Self {
        let Capacity { threads, blocks, per_thread, long_row, side_by_side } = capacity;
        let power_below = |n: usize| 1 << n.max(1).ilog2();
        // Neighbouring threads read neighbouring elements: along a row, or across columns.
        let most = threads / axis.inner.next_power_of_two().min(side_by_side);
        let to_fill = (blocks * threads).div_ceil(axis.lines()).next_power_of_two();
        let wanted = match axis {
            Axis { inner: 1, len, .. } if len >= long_row => threads,
            Axis { inner: 1, .. } => to_fill.max(32),
            _ => to_fill,
        };
        let useful = if axis.lines() == 1 { threads } else { power_below(axis.len / least) };
        let lanes = wanted.min(most).min(useful);
        let groups = axis.lines().div_ceil(threads / lanes);

        let splits = (blocks / groups).clamp(1, axis.len.div_ceil(lanes * least));
        let span = axis.len.div_ceil(splits).next_multiple_of(16 * lanes).min(lanes * per_thread);
        Self { lanes, groups, splits: axis.len.div_ceil(span), span }
    }

    /// As `new`, with fewer blocks where the states of split lines would take too much memory. `scratch` gives the
    /// bytes of those for a number of splits.
    pub fn within_memory(
        axis: Axis,
        capacity: Capacity,
        least: usize,
        scratch: impl Fn(usize) -> usize,
    ) -> Self {
        let elements = axis.lines() * axis.len;
        let allowed = (elements / 8 * 3).clamp(SCRATCH_BOUNDS[0], SCRATCH_BOUNDS[1]);
        let mut plan = Self::new(axis, capacity, least);
        while plan.splits > 1 && scratch(plan.splits) > allowed {
            let fewer = Self::new(axis, Capacity { blocks: plan.blocks() / 2, ..capacity }, least);
            if fewer.splits >= plan.splits {
                break;
            }
            plan = fewer;
        }
        plan
    }

    /// The number of blocks.
    pub fn blocks(&self) -> usize {
        self.groups * self.splits
    }
}

/// Whether lines are so short and so many that preparing and rounding bins would be most of their sums' work.
pub fn has_short_lines(axis: Axis) -> bool {
    axis.lines() >= 4096 && axis.len <= if axis.inner == 1 { 1024 } else { 96 }
}

/// The elements that a lane takes from a tile of a scan, where it has `share` in all: 4, 8 or 16.
pub fn scan_items(share: usize) -> u32 {
    /// A tile costs as much as this many more elements would.
    const TILE_COST: usize = 3;
    let cost = |items: &u32| share.div_ceil(*items as usize) * (*items as usize + TILE_COST);
    [16, 8, 4].into_iter().min_by_key(cost).unwrap_or(16)
}

/// The number that the kernels know a fold by, and the words in its state.
pub const fn describe(fold: Fold) -> (u32, usize) {
    match fold {
        Fold::Add => (0, 2),
        Fold::Max => (1, 2),
        Fold::ArgMax => (2, 4),
        Fold::SumF32 => (3, 11),
        Fold::Dot => (4, 20),
        Fold::SumF64 => (5, 68),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_states_make_fewer_splits() {
        let capacity = Capacity {
            threads: 64,
            blocks: 2048,
            per_thread: 4080,
            long_row: 4096,
            side_by_side: 32,
        };
        let splits = |axis: Axis| {
            Plan::within_memory(axis, capacity, 32, |splits| 272 * axis.lines() * splits).splits
        };
        assert_eq!(splits(Axis { outer: 1, len: 2000, inner: 1000 }), 2);
        assert_eq!(splits(Axis { outer: 1, len: 1 << 22, inner: 1 }), 2048);
    }

    #[test]
    fn every_plan_covers_its_lines_within_the_thread_bound() {
        let capacity = Capacity {
            threads: 256,
            blocks: 528,
            per_thread: 4096,
            long_row: 8192,
            side_by_side: 32,
        };
        let sizes = [1, 2, 3, 31, 33, 257, 8192, 600_000, 1 << 28];
        for (outer, inner) in sizes.iter().flat_map(|&a| sizes.map(|b| (a, b))) {
            for len in sizes {
                let plan = Plan::new(Axis { outer, len, inner }, capacity, 16);
                assert!(plan.groups * (256 / plan.lanes) >= outer * inner);
                assert!(plan.splits * plan.span >= len && (plan.splits - 1) * plan.span < len);
                assert!(
                    plan.span <= plan.lanes * 4096 && plan.span.is_multiple_of(16 * plan.lanes)
                );
            }
        }
    }
}
