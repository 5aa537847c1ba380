//! The launch of exact.cu, and the choice of its tile. No choice here can change a result.

use isobit_core::job::{GroupFold, Matmul};
use isobit_core::{Backend, Buffer, Result};
use isobit_gpu::{Element, Kernel, group};

use super::estimate;
use super::operand::Operand;
use crate::CudaBackend;
use crate::codegen::arguments::{Address, arguments};
use crate::runtime::launch::Grid;

const THREADS: usize = 256;
const RESIDENT: usize = 2;
/// The sums of one thread.
const SQUARE: usize = 16;
const SIDES: [usize; 7] = [4, 8, 16, 32, 64, 128, 256];
/// The most elements in the slices of both operands, and the most columns.
const SLICE_ELEMENTS: usize = 4096;
const DEEPEST_SLICE: usize = 128;
/// Longer sums are left open too often.
const LONGEST: usize = 4096;
/// A smaller matrix would leave most of a block idle.
const FEWEST_RESULTS: usize = 64;

/// What one multiprocessor spends, in the time of a term: on an element that it loads, on a slice,
/// on a sum that it rounds, and on each step that joins the sums of two threads.
const LOAD_COST: usize = 4;
const SLICE_COST: usize = 8 << 10;
const ROUNDING_COST: usize = 16;
const JOIN_COST: usize = 4;
/// The same for the launches of [`estimate`] that this spares, and for each element of their result
/// and of their operands. Its terms are this many times as fast.
const LAUNCHES_COST: usize = 1 << 20;
const ESTIMATED_RESULT_COST: usize = 52;
const ESTIMATED_LOAD_COST: usize = 16;
const ESTIMATED_SPEED: usize = 3;

arguments! {
    struct ExactArguments { a: Operand, b: Operand, out: Address, k: u64 }
}

#[derive(Clone, Copy)]
struct Tile {
    rows: usize,
    cols: usize,
}

impl Tile {
    /// The threads that share the terms of one square.
    fn split(self) -> usize {
        THREADS * SQUARE / (self.rows * self.cols)
    }

    fn depth(self, k: usize) -> usize {
        let fitting = 1 << (SLICE_ELEMENTS / (self.rows + self.cols)).ilog2();
        k.next_power_of_two().clamp(8, DEEPEST_SLICE).min(fitting).max(self.split())
    }

    fn count(self, job: &Matmul<'_>) -> usize {
        job.batch.saturating_mul(job.m.div_ceil(self.rows) * job.n.div_ceil(self.cols))
    }

    /// The time of the busiest multiprocessor.
    fn cost(self, job: &Matmul<'_>, multiprocessors: usize) -> usize {
        let terms = self.rows * self.cols * job.k.next_multiple_of(self.split());
        let depth = self.depth(job.k);
        let slice = SLICE_COST + LOAD_COST * (self.rows + self.cols) * depth;
        let ending = THREADS * SQUARE * (ROUNDING_COST + JOIN_COST * self.split().ilog2() as usize);
        let turns = self.count(job).div_ceil(multiprocessors);
        turns.saturating_mul(terms + job.k.div_ceil(depth) * slice + ending)
    }
}

/// The best tile, if it ends sooner than an estimate on the tensor cores would.
fn best_tile(job: &Matmul<'_>, multiprocessors: usize) -> Option<Tile> {
    let Matmul { batch, m, n, k, .. } = *job;
    if k > LONGEST || m.min(n) <= 2 || m * n < FEWEST_RESULTS {
        return None;
    }
    let tiles = SIDES.into_iter().flat_map(|rows| SIDES.map(|cols| Tile { rows, cols }));
    let tile = tiles
        .filter(|tile| (1..=32).contains(&tile.split()))
        .min_by_key(|tile| tile.cost(job, multiprocessors))?;
    let padded = m.next_multiple_of(32) * n.next_multiple_of(32);
    let results = padded.saturating_mul(k / ESTIMATED_SPEED + ESTIMATED_RESULT_COST);
    let each = results.saturating_add((m + n) * k * ESTIMATED_LOAD_COST);
    let estimated = LAUNCHES_COST + each.saturating_mul(batch) / multiprocessors;
    (tile.cost(job, multiprocessors) < estimated).then_some(tile)
}

/// The correctly rounded product, unless it is thin or the GPU is slow at `f64`. A large one with
/// long sums also needs contiguous lines.
pub fn exact_product(gpu: &CudaBackend, job: &Matmul<'_>) -> Result<Option<Buffer>> {
    if !gpu.hardware.fast_f64 {
        return Ok(None);
    }
    let Some(tile) = best_tile(job, gpu.hardware.multiprocessors) else {
        return estimate::product(gpu, job);
    };
    let [a, b] = Operand::both(gpu, job, Element::F32)?;
    let is_along_k = |operand: Operand| operand.col_stride < operand.row_stride;
    let kernel = group::summing(Kernel::new("linalg/exact", "exact"), GroupFold::Dot)
        .with("THREADS", THREADS as u32)
        .with("RESIDENT", RESIDENT as u32)
        .with("TILE_M", tile.rows as u32)
        .with("TILE_N", tile.cols as u32)
        .with("DEPTH", tile.depth(job.k) as u32)
        .with("A_ALONG_K", is_along_k(a))
        .with("B_ALONG_K", is_along_k(b));
    let out = gpu.alloc(4 * job.batch * job.m * job.n)?;
    let arguments = ExactArguments { a, b, out: gpu.address(&out)?, k: job.k as u64 };
    // SAFETY: the operands are checked, and `out` has room for the result, which the tiles cover.
    unsafe { gpu.launch(&kernel, Grid::new(tile.count(job), THREADS as u32), None, &arguments) }?;
    Ok(Some(out))
}
