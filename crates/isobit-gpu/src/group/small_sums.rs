//! The launches of windows.cu and expansions.cu, which add floats at very many places. They need atomics on 64 bits.

use isobit_core::job::{GroupFold, ScatterSum};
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
const WIDEST: u32 = 40;
/// With more values, the cells would have to stand so close that ordinary data would stray.
const MOST_VALUES: usize = 1 << 30;
/// Past this many places, sorting is faster where they outnumber the values by more than the next.
const ALWAYS_REPAID: usize = 1 << 18;
const MOST_PLACES_A_VALUE: usize = 2;
/// Windows may take one in so many of the cache's bytes. The busy parts of expansions may take all.
const CACHE_SHARE: usize = 2;
/// The blocks that fill a device, and the fewest elements that repay a block's shared memory.
const BLOCKS: usize = 1024;
const FEWEST_EACH: usize = 4 * THREADS;

/// The bits between two cells of a window. A cell's 63 bits hold a piece of each value, and the carries of all.
fn gap_for(values: usize) -> u32 {
    // Rounding down leaves fewer kernels.
    (63 - values.next_power_of_two().ilog2()).min(WIDEST) & !1
}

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
    // A value takes one request of a window. Of an expansion an `f32` takes one too, and needs no survey first.
    let parts = if job.fold == GroupFold::SumF32 { 2 } else { 3 };
    let has_windows = job.fold == GroupFold::SumF64
        && WINDOW_BYTES * job.places <= capacity.cache_bytes / CACHE_SHARE;
    let bytes = job.places * if has_windows { WINDOW_BYTES } else { CELL_BYTES * parts };
    let fits = bytes <= most_bytes && job.places <= MOST_RANGES * range;
    let is_cached = CELL_BYTES * (parts - 1) * job.places <= capacity.cache_bytes;
    let is_sparse = job.places > (MOST_PLACES_A_VALUE * len).max(ALWAYS_REPAID);
    if !fits || !is_cached || is_sparse || len > MOST_VALUES {
        return Ok(false);
    }
    let per_block = len.div_ceil(BLOCKS).next_multiple_of(FEWEST_EACH);
    let survey = zeros(gpu, SURVEY_WORDS)?;
    let scratch = gpu.alloc(bytes.max(CELL_BYTES * cells * range))?;

    let launch = |entry: &'static str, blocks: usize| {
        let kernel = match has_windows {
            true => kernel("group/windows", entry, job.fold, LIMB_BITS).with("GAP", gap_for(len)),
            false => kernel("group/expansions", entry, job.fold, LIMB_BITS),
        };
        let launch = Launch {
            kernel: kernel.with("CACHE", SMALL_CACHE as u32),
            source: Some(job.source),
            arguments: &[
                ("places", Argument::Number(job.places)),
                ("range", Argument::Number(range)),
                ("per_block", Argument::Number(per_block)),
                ("survey", Argument::Buffer(Some(&survey))),
                ("cells", Argument::Buffer(Some(&scratch))),
                ("out", Argument::Buffer(Some(target))),
            ],
            blocks,
            work: None,
        };
        // SAFETY: the source and the target are checked, and the kernels skip positions from `places` on. The scratch
        // memory has a small sum for each place, and a total for each of one range. No block that deposits is idle.
        unsafe { gpu.queue(launch) }
    };
    let (of_values, of_places) = (len.div_ceil(per_block), job.places.div_ceil(THREADS));
    let of_both = of_values.max(of_places.min(BLOCKS));
    if has_windows {
        launch("measure", of_both)?;
        launch("deposit_near", of_values)?;
        launch("collect_near", of_places)?;
    } else {
        launch("clear_expansions", of_places)?;
        launch("deposit_expansions", of_values)?;
        launch("collect_expansions", of_places)?;
    }
    launch("redo", of_both).map(|()| true)
}
