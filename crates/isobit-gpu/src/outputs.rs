//! The launches that store several outputs: of a map, and of a row closure.

use isobit_core::job::{MapMany, MapRows};
use isobit_core::{Buffer, Result};

use crate::Kernel;
use crate::launcher::{Argument, Launch, Launcher};

/// Threads in a block of a map, each of which takes four elements.
const MAP_THREADS: u32 = 256;

/// [`Backend::map_many`](isobit_core::Backend::map_many).
pub fn map_many(gpu: &impl Launcher, job: &MapMany<'_>) -> Result<Vec<Buffer>> {
    let len = job.source.len();
    let outputs = job.outputs.iter().map(|output| gpu.alloc(len * output.size.bytes()));
    let outputs = outputs.collect::<Result<Vec<_>>>()?;
    let launch = Launch {
        kernel: Kernel::new("map/many", "map_many")
            .with("THREADS", MAP_THREADS)
            .storing(job.outputs),
        source: Some(job.source),
        arguments: &[("outputs", Argument::Outputs(&outputs))],
        blocks: len.div_ceil(4 * MAP_THREADS as usize),
        work: None,
    };
    // SAFETY: the source is checked, and each output has room for each of its elements.
    unsafe { gpu.queue(launch) }?;
    Ok(outputs)
}

/// What a device offers a row kernel.
#[derive(Clone, Copy)]
pub struct RowCapacity {
    /// The most threads in a block: a power of two.
    pub threads: usize,
    /// The most elements that a thread takes while there are threads to spare.
    pub usual_items: usize,
    /// The most elements that a thread can take.
    pub most_items: usize,
    /// Whether a row of fewer than eight elements gets a kernel of its own length.
    pub fits_tiny_rows: bool,
}

/// How the threads of a block share its rows. Folds are exact, so no choice here can change a result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RowPlan {
    /// Threads in a block.
    threads: usize,
    /// Threads on one row, and the distance between two of them.
    lanes: usize,
    spacing: usize,
    /// The elements that each holds: a multiple of four, or a whole tiny row.
    items: usize,
}

impl RowPlan {
    /// Threads in a block, unless a row needs more.
    const FEWEST_THREADS: usize = 128;
    /// Where neighbouring threads take neighbouring rows, this many make a memory sector.
    const FEWEST_SIDE_BY_SIDE: usize = 8;

    /// The plan for `job`, if a row fits the registers of a block.
    pub fn new(job: &MapRows<'_>, capacity: RowCapacity) -> Option<Self> {
        let is_scattered = |strides: &[isize]| strides[strides.len() - 1].unsigned_abs() > 1;
        let mut stored = job.source.operands().iter().filter(|operand| operand.buffer.is_some());
        let is_transposed =
            job.rows > 1 && stored.next().is_some_and(|first| is_scattered(first.layout.strides()));
        Self::of_shape(job.len, job.inner > 1 || is_transposed, capacity)
    }

    /// The same for any rows of `len`. With `side_by_side`, neighbouring threads take neighbouring rows.
    pub fn of_shape(len: usize, side_by_side: bool, capacity: RowCapacity) -> Option<Self> {
        let most_lanes =
            capacity.threads / if side_by_side { Self::FEWEST_SIDE_BY_SIDE } else { 1 };
        let lanes = len.div_ceil(capacity.usual_items).next_power_of_two().min(most_lanes);
        let is_tiny = capacity.fits_tiny_rows && len < 8;
        let items = if is_tiny { len } else { len.div_ceil(lanes).next_multiple_of(4) };
        let wanted = if side_by_side {
            (32 * lanes).min(256).max(Self::FEWEST_SIDE_BY_SIDE * lanes)
        } else {
            lanes
        };
        let threads = wanted.max(Self::FEWEST_THREADS);
        let spacing = if side_by_side { threads / lanes } else { 1 };
        (items <= capacity.most_items).then_some(Self { threads, lanes, spacing, items })
    }

    /// [`Backend::map_rows`](isobit_core::Backend::map_rows). `configure` adds the backend's constants.
    pub fn run(
        self,
        gpu: &impl Launcher,
        job: &MapRows<'_>,
        configure: impl FnOnce(Kernel) -> Kernel,
    ) -> Result<Vec<Buffer>> {
        let Self { threads, lanes, spacing, items } = self;
        let outputs =
            job.output_bytes().map(|bytes| gpu.alloc(bytes)).collect::<Result<Vec<_>>>()?;
        let kernel = Kernel::new("map/rows", "map_rows")
            .storing(job.outputs)
            .varying(&job.varying)
            .with("THREADS", threads as u32)
            .with("LANES", lanes as u32)
            .with("SPACING", spacing as u32)
            .with("ITEMS", items as u32)
            .with("QUADS", spacing == 1 && job.len.is_multiple_of(4))
            .with("FULL", job.len == lanes * items);
        let launch = Launch {
            kernel: configure(kernel),
            source: Some(job.source),
            arguments: &[
                ("outputs", Argument::Outputs(&outputs)),
                ("rows", Argument::Number(job.rows)),
                ("len", Argument::Number(job.len)),
                ("inner", Argument::Number(job.inner)),
            ],
            blocks: job.rows.div_ceil(threads / lanes),
            work: None,
        };
        // SAFETY: the source is checked, and the outputs have the sizes that the job gives. A thread
        // past the end of a row, or of the rows, reads the last again and stores nothing.
        unsafe { gpu.queue(launch) }?;
        Ok(outputs)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_row_plan_covers_its_row_with_whole_rows_in_a_block() {
        let capacity =
            RowCapacity { threads: 256, usual_items: 24, most_items: 32, fits_tiny_rows: true };
        for (side_by_side, longest) in [(false, 8192), (true, 1024)] {
            assert_eq!(RowPlan::of_shape(longest + 1, side_by_side, capacity), None);
            for len in 1..=longest {
                let plan = RowPlan::of_shape(len, side_by_side, capacity).unwrap();
                assert!(plan.lanes * plan.items >= len && plan.items <= 32);
                assert!(
                    plan.threads <= 256 && plan.threads.is_multiple_of(plan.lanes * plan.spacing)
                );
            }
        }
    }
}
