//! The launches of windows.cu, which adds floats at very many places. It needs atomics on 64 bits.

use isobit_core::job::ScatterSum;
use isobit_core::{Buffer, Result};

use super::scatter::SMALL_CACHE;
use super::{Capacity, LIMB_BITS, MOST_CELLS, THREADS, kernel, limbs};
use crate::launcher::{Argument, Launch, Launcher, zeros};

const CELL_BYTES: usize = 8;
const WINDOW_BYTES: usize = 4 * CELL_BYTES;
/// The words of a `Survey`, which has a bit for each range.
const SURVEY_WORDS: usize = 7;
const MOST_RANGES: usize = 32;
/// The most bits between two cells. It leaves a sum of 256 bits room for an element that is far larger than the values.
const WIDEST: usize = 40;
/// With more values, the cells would have to stand so close that ordinary data would stray.
const MOST_VALUES: usize = 1 << 30;
/// Past this many places, sorting is faster where there are fewer values than places.
const ALWAYS_REPAID: usize = 1 << 18;
/// The windows of a pass take one in so many of the cache's bytes. Each pass reads all values, so more passes than
/// the most would cost more than sorting does.
const CACHE_SHARE: usize = 2;
const MOST_PASSES: usize = 8;
/// The blocks that fill a device, and the fewest elements that repay a block's shared memory.
const BLOCKS: usize = 1024;
const FEWEST_EACH: usize = 4 * THREADS;

/// Adds the values of `job`, unless that would take more than `most_bytes`, or longer than sorting them.
pub(super) fn scatter_sum(
    gpu: &impl Launcher,
    job: &ScatterSum<'_>,
    target: &Buffer,
    capacity: Capacity,
    most_bytes: usize,
) -> Result<bool> {
    let (len, cells) = (job.source.len(), limbs(job.fold) + 1);
    let range = job.places.min((most_bytes / CELL_BYTES).min(MOST_CELLS) / cells);
    let passes = (WINDOW_BYTES * job.places).div_ceil(capacity.cache_bytes / CACHE_SHARE);
    let each = job.places.div_ceil(passes);
    let fits = WINDOW_BYTES * each <= most_bytes && job.places <= MOST_RANGES * range;
    if !fits || passes > MOST_PASSES || len > MOST_VALUES || job.places > len.max(ALWAYS_REPAID) {
        return Ok(false);
    }
    // A cell's 63 bits hold a piece of each value, and the carries of all. Rounding down leaves fewer kernels.
    let gap = (63 - len.next_power_of_two().ilog2() as usize).min(WIDEST) & !1;
    let per_block = len.div_ceil(BLOCKS).next_multiple_of(FEWEST_EACH);
    let survey = zeros(gpu, SURVEY_WORDS)?;
    let scratch = gpu.alloc((WINDOW_BYTES * each).max(CELL_BYTES * cells * range))?;

    let launch = |entry: &'static str, blocks: usize, first: usize| {
        let kernel = kernel("group/windows", entry, job.fold, LIMB_BITS);
        let launch = Launch {
            kernel: kernel.with("CACHE", SMALL_CACHE as u32).with("GAP", gap as u32),
            source: Some(job.source),
            arguments: &[
                ("places", Argument::Number(job.places)),
                ("range", Argument::Number(range)),
                ("first", Argument::Number(first)),
                ("count", Argument::Number(each.min(job.places - first))),
                ("per_block", Argument::Number(per_block)),
                ("survey", Argument::Buffer(Some(&survey))),
                ("cells", Argument::Buffer(Some(&scratch))),
                ("out", Argument::Buffer(Some(target))),
            ],
            blocks,
            work: None,
        };
        // SAFETY: the source and the target are checked, and the kernels skip positions from `places` on. The scratch
        // memory has a window for each place of a pass, and a total for each of one range. No block that deposits is idle.
        unsafe { gpu.queue(launch) }
    };
    let of_values = len.div_ceil(per_block);
    let of_both = of_values.max(job.places.div_ceil(THREADS).min(BLOCKS));
    launch("measure", of_both, 0)?;
    for first in (0..job.places).step_by(each) {
        launch("deposit_near", of_values, first)?;
        launch("collect_near", each.div_ceil(THREADS), first)?;
    }
    launch("redo", of_both, 0).map(|()| true)
}
