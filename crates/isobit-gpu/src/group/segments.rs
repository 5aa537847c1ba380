//! The launches that fold segments.

use std::ops::Range;

use isobit_core::job::{GroupFold, ReduceSegments};
use isobit_core::{Buffer, Error, Result};

use super::{Capacity, LIMB_BITS, MOST_CELLS, THREADS, kernel, limbs};
use crate::launcher::{Argument, Launch, Launcher, zeros};

/// No thread takes a longer segment alone. A sum in registers has room for four times as many terms.
const LONGEST_ALONE: usize = 255;
/// Many lanes take up to so many rows each of a short segment.
const ROWS_A_LANE: usize = 48;
/// A thread with fewer rows of a long segment would spend its time on atomics.
const FEWEST_ROWS: usize = 24;
/// The threads that fill a device.
const THREADS_TO_FILL: usize = 1 << 18;
const WARP: usize = 32;
/// A long segment has one more total for every so many threads, up to `WARP` totals.
const THREADS_A_TOTAL: usize = 4096;
/// The cells in a cache line. Atomics on one line wait for each other.
const LINE_CELLS: usize = 16;
/// The totals may take this much memory, or as much as the results do.
const LEAST_SCRATCH: usize = 32 << 20;

fn total_bytes(job: &ReduceSegments<'_>, capacity: Capacity) -> usize {
    4 * capacity.cell_words * (limbs(job.fold) + 1)
}

/// How threads share the rows.
#[derive(Clone, Copy)]
struct Plan {
    /// The threads that take one short segment of `f64` sums together, or 0 if a thread sums it in
    /// integers.
    lanes: usize,
    /// The longest segment that is short, where some are shared. There is a total for every so many
    /// rows, so it must be long enough for those to take little memory.
    span: usize,
    /// The threads for every `span` rows of a long segment.
    split: usize,
    /// The multiples of `span` among the rows, or 0 if no segment is long.
    shares: usize,
    /// The totals that each column of each segment has. With 0, each share has one instead.
    each: usize,
}

fn lanes_of(job: &ReduceSegments<'_>, capacity: Capacity) -> usize {
    let is_float_sum = !matches!(job.fold, GroupFold::Add | GroupFold::Max | GroupFold::ArgMax);
    if !is_float_sum || !capacity.has_fast_f64 {
        return 0;
    }
    let mean = job.rows / job.segments;
    // More than a few lanes cost instructions, so they serve only a device that would be idle.
    let idle = if job.columns < WARP { THREADS_TO_FILL / job.results() } else { 0 };
    match idle.min(mean / 4) {
        WARP.. => WARP,
        8.. => 8,
        _ if job.fold == GroupFold::DotF64 && idle < 8 => 0,
        _ if job.columns > 1 => 1,
        _ => 1 << (mean / 6).clamp(1, 4).ilog2(),
    }
}

impl Plan {
    fn new(job: &ReduceSegments<'_>, capacity: Capacity) -> Self {
        let (lanes, filling) = (lanes_of(job, capacity), job.source.len() / THREADS_TO_FILL);
        // A few times the mean keeps the threads of a warp about as busy as each other, unless they
        // share a segment anyway.
        let balanced = if job.columns < WARP { 4 * job.rows / job.segments } else { usize::MAX };
        let least = (total_bytes(job, capacity) / job.fold.width().bytes()).max(32);
        let alone = balanced.min(filling).max(least).min(LONGEST_ALONE);
        let span = if lanes > 4 { ROWS_A_LANE * lanes } else { alone };

        let rows_each =
            if capacity.splits_spans { filling.clamp(FEWEST_ROWS, alone) } else { span };
        // Sharing takes two more launches, which no short segment repays.
        let is_shared = job.longest > span.max(LONGEST_ALONE / 2);
        let shares = if is_shared { job.rows.div_ceil(span) } else { 0 };
        let split = (span / rows_each).max(span.div_ceil(LONGEST_ALONE));
        let spread = (job.longest.div_ceil(span) * split / THREADS_A_TOTAL + 1).min(WARP);
        let each = spread.max(LINE_CELLS.div_ceil(job.columns));
        Self {
            lanes,
            span,
            split,
            shares,
            each: if job.segments * each < shares { each } else { 0 },
        }
    }

    /// The totals of each column.
    fn totals(self, job: &ReduceSegments<'_>) -> usize {
        if self.each == 0 { self.shares } else { job.segments * self.each }
    }
}

/// Folds the columns of one strip.
fn fold_strip(
    gpu: &impl Launcher,
    job: &ReduceSegments<'_>,
    results: &Buffer,
    capacity: Capacity,
    (strip, plan): (Range<usize>, Plan),
) -> Result<()> {
    let Plan { lanes, span, split, shares, each } = plan;
    let lines = plan.totals(job) * strip.len();
    let (cells, remedy) = (lines * (limbs(job.fold) + 1), "work in smaller pieces");
    Error::limit(
        "the size of a fold of segments",
        cells.max(job.results()).max(shares * strip.len() * split),
        MOST_CELLS as u64,
        remedy,
    )?;
    let totals = (cells > 0).then(|| zeros(gpu, cells * capacity.cell_words)).transpose()?;

    let launch = |entry: &'static str, threads: usize, round: usize| {
        let kernel = kernel("group/segments", entry, job.fold, LIMB_BITS)
            .with("ENDING", job.ending as u32)
            .with("BY_FOURS", job.columns == 1)
            .with("F64_LANES", lanes as u32);
        let launch = Launch {
            kernel,
            source: Some(job.source),
            arguments: &[
                ("rows", Argument::Number(job.rows)),
                ("columns", Argument::Number(job.columns)),
                ("segments", Argument::Number(job.segments)),
                ("first_column", Argument::Number(strip.start)),
                ("width", Argument::Number(strip.len())),
                ("span", Argument::Number(span)),
                ("lines", Argument::Number(lines)),
                ("each", Argument::Number(each)),
                ("round", Argument::Number(round)),
                ("split", Argument::Number(split)),
                ("offsets", Argument::Buffer(Some(job.offsets))),
                ("totals", Argument::Buffer(totals.as_ref())),
                ("out", Argument::Buffer(Some(results))),
            ],
            blocks: threads.div_ceil(THREADS),
            work: None,
        };
        // SAFETY: the source, the offsets and the results are checked, the strip lies within the
        // columns, the kernels hold each offset within the rows, and there are totals for each
        // share or for each segment.
        unsafe { gpu.queue(launch) }
    };
    // A maximum is found a word at a time: the high one, the low one, and then the index.
    let first_round = usize::from(job.source.program().result_words() == 1);
    let rounds = match job.fold {
        GroupFold::Max => first_round..2,
        GroupFold::ArgMax => first_round..3,
        _ => 0..1,
    };
    for round in rounds.filter(|_| lines > 0) {
        launch("fold_shares", shares * strip.len() * split, round)?;
    }
    launch("fold_segments", job.segments * strip.len() * lanes.max(1), 0)
}

/// [`Backend::reduce_segments`](isobit_core::Backend::reduce_segments).
pub fn reduce_segments(
    gpu: &impl Launcher,
    job: &ReduceSegments<'_>,
    results: &mut Buffer,
    capacity: Capacity,
) -> Result<()> {
    results.must_hold(job.results(), job.fold.width().bytes())?;
    let plan = Plan::new(job, capacity);
    // A source that gathers may have far more elements than its operands, so the totals serve a strip of columns at a time.
    let most_bytes =
        results.bytes().max(LEAST_SCRATCH).min(gpu.info().max_array_bytes as usize / 2);
    let most_columns = MOST_CELLS / (plan.shares * plan.split).max(1);
    let fitting = most_bytes / (plan.totals(job) * total_bytes(job, capacity)).max(1);
    let width = match fitting.min(most_columns) {
        fitting if plan.shares == 0 || fitting >= job.columns => job.columns,
        fitting @ WARP.. => fitting - fitting % WARP,
        fitting => fitting.max(1),
    };
    for first in (0..job.columns).step_by(width) {
        fold_strip(gpu, job, results, capacity, (first..job.columns.min(first + width), plan))?;
    }
    Ok(())
}
