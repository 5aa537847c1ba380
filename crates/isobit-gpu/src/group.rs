//! The launches that fold segments, and those that add values at computed places.
//!
//! Both have threads add to *totals* in memory. A total is a long integer with a cell for each limb of 32 bits, and one
//! more cell of flags.

use isobit_core::job::{Fold, GroupFold, ReduceSegments, ScatterSum};
use isobit_core::{Buffer, Error, Result};

use crate::Kernel;
use crate::fold::describe;
use crate::launcher::{Argument, Launch, Launcher, zeros};

const THREADS: usize = 256;
/// No thread takes a longer segment alone. A sum in registers has room for four times as many terms.
const LONGEST_ALONE: usize = 255;
/// The most cells, and the most threads, that a word numbers with room to spare.
const MOST_CELLS: usize = 1 << 31;
/// The most instructions that a thread spends on a limb, when it reads and rounds a total.
const LIMB_WORK: usize = 64;

/// The number that the kernels know a fold by.
pub(crate) const fn number_of(fold: GroupFold) -> u32 {
    let plain = match fold {
        GroupFold::Add => Fold::Add,
        GroupFold::Max => Fold::Max,
        GroupFold::ArgMax => Fold::ArgMax,
        GroupFold::SumF32 => Fold::SumF32,
        GroupFold::SumF64 => Fold::SumF64,
        GroupFold::Dot => Fold::Dot,
        GroupFold::DotF64 => return describe(Fold::SumF64).0 + 1,
    };
    describe(plain).0
}

/// The limbs of a total. They reach past the largest term by the carries of 2^31 terms, and a sign.
fn limbs(fold: GroupFold) -> usize {
    match fold {
        GroupFold::Add | GroupFold::Max | GroupFold::ArgMax => 2,
        GroupFold::SumF32 => 10,
        GroupFold::Dot => 19,
        GroupFold::SumF64 => 67,
        GroupFold::DotF64 => 133,
    }
}

fn kernel(file: &'static str, entry: &'static str, fold: GroupFold) -> Kernel {
    Kernel::new(file, entry)
        .with("THREADS", THREADS as u32)
        .with("FOLD", number_of(fold))
        .with("LIMBS", limbs(fold) as u32)
        .with("OUT_BYTES", fold.width().bytes() as u32)
}

/// The longest segment that one thread takes. A few times the mean keeps the threads of a warp about as busy as each
/// other. There is a total for every so many rows, so it must also be long enough for those to take little memory.
fn longest_alone(job: &ReduceSegments<'_>, cell_words: usize) -> usize {
    let total_bytes = 4 * cell_words * (limbs(job.fold) + 1);
    let least = (total_bytes / job.fold.width().bytes()).max(32);
    (4 * job.rows / job.segments).max(least).min(LONGEST_ALONE)
}

/// [`Backend::reduce_segments`](isobit_core::Backend::reduce_segments), where a cell has `cell_words` words.
pub fn reduce_segments(
    gpu: &impl Launcher,
    job: &ReduceSegments<'_>,
    results: &mut Buffer,
    cell_words: usize,
) -> Result<()> {
    results.must_hold(job.results(), job.fold.width().bytes())?;
    let span = longest_alone(job, cell_words);
    let shares = if job.longest > span { job.rows.div_ceil(span) * job.columns } else { 0 };
    let cells = shares * (limbs(job.fold) + 1);
    let remedy = "work in smaller pieces";
    Error::limit(
        "the size of a fold of segments",
        cells.max(job.results()),
        MOST_CELLS as u64,
        remedy,
    )?;
    let totals = (cells > 0).then(|| zeros(gpu, cells * cell_words)).transpose()?;

    let launch = |entry: &'static str, threads: usize, round: usize| {
        let kernel = kernel("group/segments", entry, job.fold)
            .with("ENDING", job.ending as u32)
            .with("BY_FOURS", job.columns == 1);
        let launch = Launch {
            kernel,
            source: Some(job.source),
            arguments: &[
                ("rows", Argument::Number(job.rows)),
                ("columns", Argument::Number(job.columns)),
                ("segments", Argument::Number(job.segments)),
                ("span", Argument::Number(span)),
                ("lines", Argument::Number(shares)),
                ("round", Argument::Number(round)),
                ("offsets", Argument::Buffer(Some(job.offsets))),
                ("totals", Argument::Buffer(totals.as_ref())),
                ("out", Argument::Buffer(Some(results))),
            ],
            blocks: threads.div_ceil(THREADS),
            work: None,
        };
        // SAFETY: the source, the offsets and the results are checked, the kernels hold each offset within the rows,
        // and there is a total for each share.
        unsafe { gpu.queue(launch) }
    };
    // A maximum is found a word at a time: the high one, the low one, and then the index.
    let first_round = usize::from(job.source.program().result_words() == 1);
    let rounds = match job.fold {
        GroupFold::Max => first_round..2,
        GroupFold::ArgMax => first_round..3,
        _ => 0..1,
    };
    for round in rounds.filter(|_| shares > 0) {
        launch("fold_shares", shares, round)?;
    }
    launch("fold_segments", job.results(), 0)
}

/// The sizes of a block's cache of cells. They are prime, so that the limbs of one place get different slots.
const SMALL_CACHE: usize = 509;
const LARGE_CACHE: usize = 2459;
/// Past this many places, threads seldom meet at a cell in memory.
const FEW_PLACES: usize = 4096;

/// [`Backend::scatter_sum`](isobit_core::Backend::scatter_sum), where a cell has `cell_words` words.
pub fn scatter_sum(
    gpu: &impl Launcher,
    job: &ScatterSum<'_>,
    target: &mut Buffer,
    cell_words: usize,
) -> Result<bool> {
    target.must_hold(job.places, job.fold.width().bytes())?;
    let cells = job.places * (limbs(job.fold) + 1);
    let most_bytes = job.scratch_bytes().min(gpu.info().max_array_bytes as usize / 2);
    // Sorting the few indices of long runs costs less than an atomic for each value.
    let has_long_runs = job.run >= 8 && job.places > FEW_PLACES && job.source.len() >= 1 << 20;
    if cells > MOST_CELLS || 4 * cell_words * cells > most_bytes || has_long_runs {
        return Ok(false);
    }
    let totals = zeros(gpu, cells * cell_words)?;

    // Data of an ordinary range reaches two limbs of a place, and one more for its second word.
    let busy_cells = job.places * (1 + job.fold.width().words());
    let slots = if busy_cells > SMALL_CACHE && job.places <= FEW_PLACES {
        LARGE_CACHE
    } else {
        SMALL_CACHE
    };
    let copies = 1 << (slots / (2 * busy_cells)).clamp(1, 32).ilog2();
    let fewest = 8 * THREADS;
    let per_block = (job.source.len() / 1024).clamp(fewest, 16 * fewest).next_multiple_of(fewest);
    let arguments = &[
        ("lines", Argument::Number(job.places)),
        ("per_block", Argument::Number(per_block)),
        ("copies", Argument::Number(copies)),
        ("totals", Argument::Buffer(Some(&totals))),
        ("out", Argument::Buffer(Some(target))),
    ];
    let depositing = Launch {
        kernel: kernel("group/deposit", "deposit", job.fold).with("CACHE", slots as u32),
        source: Some(job.source),
        arguments: &arguments[..4],
        blocks: job.source.len().div_ceil(per_block),
        work: None,
    };
    // SAFETY: the source is checked, the kernel skips positions from `places` on, and each place has a total.
    unsafe { gpu.queue(depositing) }?;
    let rounding = Launch {
        kernel: kernel("group/collect", "collect", job.fold),
        source: None,
        arguments: &[arguments[0], arguments[3], arguments[4]],
        blocks: job.places.div_ceil(THREADS),
        work: Some((cells * LIMB_WORK) as u64),
    };
    // SAFETY: each place has a total, and an element in the target.
    unsafe { gpu.queue(rounding) }.map(|()| true)
}
