//! The launches that add values at computed places.

use isobit_core::job::{Axis, Fold, GroupFold, Reduce, ScatterSum};
use isobit_core::recipe::{SIGN, is_nan};
use isobit_core::trace::{Traced, Wide, trace};
use isobit_core::{Buffer, Layout, Operand, Result, Source, Width};

use super::{Capacity, LIMB_BITS, MOST_CELLS, THREADS, cells_of, kernel, small_sums};
use crate::launcher::{Argument, Launch, Launcher, zeros};

/// The sizes of a block's cache of cells. They are prime, so that the limbs of one place get different slots.
pub(super) const SMALL_CACHE: usize = 509;
const LARGE_CACHE: usize = 2459;
/// Past this many places, threads seldom meet at a cell in memory.
const FEW_PLACES: usize = 4096;
/// So many neighbours that go to neighbours fill a sector of memory.
const LONG_RUN: usize = 8;
/// The most instructions that a thread spends on a cell, when it reads and rounds a total.
const CELL_WORK: usize = 64;

/// The bits between two cells of a total. Where most values miss the caches, the cells of an `f32` sum stand so close
/// that none can overflow. An atomic then need not give the old value back, which makes it half as fast again.
fn spacing_of(job: &ScatterSum<'_>, capacity: Capacity) -> usize {
    let (len, is_possible) =
        (job.source.len(), job.fold == GroupFold::SumF32 && capacity.cell_words == 2);
    let repays = job.places > FEW_PLACES
        && 16 * job.places <= len
        && (1 << 22..=1 << 32).contains(&(len as u64));
    // A cell's 63 bits hold a significand of 24, its shift, and the carries of all the values.
    if is_possible && repays {
        (40 - len.next_power_of_two().ilog2() as usize).min(16) & !1
    } else {
        LIMB_BITS
    }
}

/// A word that is 1 if the target has a -0 or a NaN. Only those change when values that cancel are added to them.
fn has_odd_floats(gpu: &impl Launcher, target: &Buffer, len: usize) -> Result<Buffer> {
    let is_odd = |x: &[Wide], _: &[_]| vec![x[0].low.equals(SIGN) | is_nan(x[0].low)];
    let (program, _) = trace(vec![Some(Width::Word)], Vec::new(), is_odd)?;
    let operand = Operand { buffer: Some(target), layout: Layout::contiguous(&[len])? };
    let source = &Source::new(&program, &[], &[len], vec![operand], Vec::new())?;
    let (axis, finish) = (Axis { outer: 1, len, inner: 1 }, &Traced::copy(Width::Pair).program);
    gpu.reduce(
        &Reduce {
            source,
            axis,
            fold: Fold::Max,
            divisor: 1,
            finish,
            width: Width::Word,
            tree: false,
        }
        .check()?,
    )
}

/// [`Backend::scatter_sum`](isobit_core::Backend::scatter_sum).
pub fn scatter_sum(
    gpu: &impl Launcher,
    job: &ScatterSum<'_>,
    target: &mut Buffer,
    capacity: Capacity,
) -> Result<bool> {
    target.must_hold(job.places, job.fold.width().bytes())?;
    if job.fold == GroupFold::Max {
        return Ok(false);
    }
    let (len, spacing) = (job.source.len(), spacing_of(job, capacity));
    let cells = job.places * (cells_of(job.fold, spacing) + 1);
    let most_bytes = job.scratch_bytes().min(gpu.info().max_array_bytes as usize / 2);
    // Sorting the few indices of long runs costs less than an atomic for each value.
    let has_long_runs = job.run >= LONG_RUN && job.places > FEW_PLACES && len >= 1 << 21;
    let fits = cells <= MOST_CELLS && 4 * capacity.cell_words * cells <= most_bytes;
    // An `f64` takes two atomics of a total, and one of a window.
    let gains_from_small_sums = match job.fold {
        GroupFold::SumF64 => job.places > FEW_PLACES || !fits,
        GroupFold::SumF32 => !fits,
        _ => false,
    };
    let tries_small_sums = gains_from_small_sums && capacity.cell_words == 2 && !has_long_runs;
    if tries_small_sums && small_sums::scatter_sum(gpu, job, target, capacity, most_bytes)? {
        return Ok(true);
    }
    if !fits || has_long_runs {
        return Ok(false);
    }
    let totals = zeros(gpu, cells * capacity.cell_words)?;
    let needs_marks =
        (spacing < LIMB_BITS).then(|| has_odd_floats(gpu, target, job.places)).transpose()?;

    // Data of an ordinary range reaches two limbs of a place, and one more for its second word.
    let busy_cells = job.places * (1 + job.fold.width().words());
    // Neighbours share their requests to memory, so a cache that cannot hold all their cells only delays them.
    let is_outrun = job.run >= LONG_RUN && busy_cells > LARGE_CACHE && capacity.cell_words == 2;
    let is_large = busy_cells > SMALL_CACHE
        && !is_outrun
        && (job.places <= FEW_PLACES || !capacity.spares_shared_memory);
    let slots = if is_large { LARGE_CACHE } else { SMALL_CACHE };
    let copies = 1 << (slots / (2 * busy_cells)).clamp(1, 32).ilog2();
    // A block repays its cache only where many values meet there.
    let fewest = if busy_cells <= slots { 8 * THREADS } else { 2 * THREADS };
    let per_block = (len / 1024).clamp(fewest, 128 * THREADS).next_multiple_of(fewest);
    let (lines, totals) =
        (("lines", Argument::Number(job.places)), ("totals", Argument::Buffer(Some(&totals))));
    let depositing = Launch {
        kernel: kernel("group/deposit", "deposit", job.fold, spacing).with("CACHE", slots as u32),
        source: Some(job.source),
        arguments: &[
            lines,
            ("per_block", Argument::Number(per_block)),
            ("copies", Argument::Number(copies)),
            totals,
            ("needs_marks", Argument::Buffer(needs_marks.as_ref())),
        ],
        blocks: len.div_ceil(per_block),
        work: None,
    };
    // SAFETY: the source is checked, the kernel skips positions from `places` on, and each place has a total.
    unsafe { gpu.queue(depositing) }?;
    let rounding = Launch {
        kernel: kernel("group/collect", "collect", job.fold, spacing),
        source: None,
        arguments: &[lines, totals, ("out", Argument::Buffer(Some(target)))],
        blocks: job.places.div_ceil(THREADS),
        work: Some((cells * CELL_WORK) as u64),
    };
    // SAFETY: each place has a total, and an element in the target.
    unsafe { gpu.queue(rounding) }.map(|()| true)
}
