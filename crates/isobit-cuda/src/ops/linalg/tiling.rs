//! The choice of tile for a matrix product or an update. No choice here can change a result.

use isobit_core::job::{MATMUL_BLOCK, Matmul};
use isobit_gpu::Kernel;
use isobit_gpu::factor::Update;
use isobit_gpu::product::{Product, access};

/// The constants of tile.cuh and matmul.cu.
#[derive(Clone, Copy)]
pub struct Tiling {
    tile: [u32; 2],
    items: [u32; 2],
    depth: u32,
    resident: u32,
    lead: u32,
    keeps_totals: bool,
}

/// A tiling, with the milliseconds that it takes on an H100 for a product of order 4096, if it does not keep its totals.
type Measured = (Tiling, f64);

/// The tilings for operands that are read four floats at a time, beside the largest.
const IN_FOURS: [Measured; 4] = [
    (Tiling::new([128, 64], [8, 8], 16, 3), 2.86),
    (Tiling::new([64, 64], [8, 4], 16, 4), 3.23),
    (Tiling::new([128, 32], [8, 4], 16, 4), 3.52),
    (Tiling::new([32, 64], [4, 4], 32, 4), 3.91),
];
/// The tilings for other operands, whose many loads need more registers.
const SINGLY: [Measured; 4] = [
    (Tiling::new([64, 128], [8, 8], 8, 3), 3.30),
    (Tiling::new([64, 64], [8, 4], 16, 4), 3.55),
    (Tiling::new([128, 32], [8, 4], 16, 3), 3.93),
    (Tiling::new([32, 64], [4, 4], 16, 4), 4.12),
];
/// The largest tile, for operands that are read in fours.
const LARGE: Measured = (Tiling::new([128, 128], [16, 8], 8, 2), 2.82);
/// The largest tile for complex operands, which are never read singly.
const LARGE_COMPLEX: Measured = (Tiling::new([128, 128], [8, 8], 16, 2), 2.75);
/// The multiplications that one multiprocessor makes in a measured time.
const MEASURED_WORK: f64 = (1u64 << 36) as f64 / 132.0;
/// The milliseconds that `add_blocks` takes there: to start, for each element, and for each term.
const ADDING: [f64; 3] = [3e-3, 2e-8, 2e-9];

/// The tilings of update.cu, from the fastest to the one that spreads a small update most widely. A thread
/// has two sets of sums there.
const UPDATES: [Tiling; 3] = [
    Tiling::new([64, 128], [8, 8], 16, 2),
    Tiling::new([64, 64], [8, 4], 16, 3),
    Tiling::new([32, 64], [4, 4], 32, 4),
];

impl Tiling {
    /// The sides of a tile and of a thread's items, the depth of a slice, and the blocks on a multiprocessor.
    const fn new(tile: [u32; 2], items: [u32; 2], depth: u32, resident: u32) -> Self {
        Self { tile, items, depth, resident, lead: 0, keeps_totals: false }
    }

    /// This for a result that takes several blocks of the inner dimension in turn. The largest tile then keeps its
    /// totals in shared memory, if they fit. On an H100, that takes `matmul/4096` from 2.80 ms to 2.66.
    pub fn for_several_blocks(
        self,
        job: &Matmul<'_>,
        product: &Product<'_>,
        shared_bytes: usize,
    ) -> Self {
        /// Its slices then take less than this.
        const SLICE_BYTES: u32 = 20 << 10;
        let along_k =
            [access(&product.a, product.m, job.k).0, access(&product.b, product.n, job.k).0];
        let lead = if along_k == [true, false] { 2 } else { 1 };
        let keeping = Self { depth: 8, lead, keeps_totals: true, ..self };
        let fits =
            (self.resident * (keeping.shared_bytes() + SLICE_BYTES)) as usize <= shared_bytes;
        if self.items == LARGE.0.items && fits { keeping } else { self }
    }

    /// The tiling of a product, and whether the blocks of its inner dimension run side by side, as they do
    /// where the tiles alone would leave the device idle.
    pub fn for_product(
        job: &Matmul<'_>,
        product: &Product<'_>,
        is_complex: bool,
        multiprocessors: usize,
    ) -> (Self, bool) {
        let (a_along_k, a_run) = access(&product.a, product.m, job.k);
        let (b_along_k, b_run) = access(&product.b, product.n, job.k);
        let in_fours = a_run == 4 && b_run == 4;
        let mut large = if is_complex { LARGE_COMPLEX } else { LARGE };
        // Two row-major operands take 2.82 ms with these slices, and 2.88 with the shallower ones.
        if a_along_k && !b_along_k {
            large.0.depth = 16;
        }
        let large_tiles = if in_fours || is_complex { large.0.tiles(job, product) } else { 0 };
        // Two of them share a multiprocessor and end together, so an odd turn takes as long as two.
        let turns = large_tiles.div_ceil(multiprocessors);
        let is_even = turns > 0 && turns.is_multiple_of(2);
        // The largest tile is the fastest where there are enough of them to share out evenly.
        if turns > 8 || (turns > 4 && is_even) {
            return (large.0, false);
        }
        let large = is_even.then_some(large);
        let smaller = if in_fours { IN_FOURS } else { SINGLY };
        Self::soonest(large.into_iter().chain(smaller), job, product, multiprocessors)
    }

    /// The candidate whose busiest multiprocessor ends first. Smaller tiles are slower, but share the work
    /// out more evenly and waste less at the edges.
    fn soonest(
        candidates: impl Iterator<Item = Measured>,
        job: &Matmul<'_>,
        product: &Product<'_>,
        multiprocessors: usize,
    ) -> (Self, bool) {
        let time = |tiling: Self, measured: f64, side_by_side: bool| {
            let (launches, depth) =
                if side_by_side { (product.blocks, MATMUL_BLOCK) } else { (1, job.k) };
            let turns =
                tiling.tiles(job, product).saturating_mul(launches).div_ceil(multiprocessors);
            let work = turns as f64 * f64::from(tiling.tile[0] * tiling.tile[1]) * depth as f64;
            let elements = (job.batch * product.m * product.n) as f64;
            let adding = ADDING[0] + elements * (ADDING[1] + ADDING[2] * product.blocks as f64);
            work / MEASURED_WORK * measured + if side_by_side { adding } else { 0.0 }
        };
        let mut best = (SINGLY[0].0, false, f64::INFINITY);
        for (tiling, measured) in candidates {
            for side_by_side in [false, product.blocks > 1] {
                let time = time(tiling, measured, side_by_side);
                if time < best.2 {
                    best = (tiling, side_by_side, time);
                }
            }
        }
        (best.0, best.1)
    }

    /// The fastest tiling of an update that has two tiles for each multiprocessor.
    pub fn for_update(step: &Update, batch: usize, multiprocessors: usize) -> Self {
        let fills = |tiling: &Self| {
            let skipped = if step.lower { tiling.covering(step.cols, step.cols) / 2 } else { 0 };
            batch * (tiling.covering(step.rows, step.cols) - skipped) >= 2 * multiprocessors
        };
        UPDATES.into_iter().find(fills).unwrap_or(UPDATES[2])
    }

    /// An entry point that includes tile.cuh, still to be told how to read its operands.
    pub fn kernel(&self, file: &'static str, entry: &'static str) -> Kernel {
        Kernel::new(file, entry)
            .with("TILE_M", self.tile[0])
            .with("TILE_N", self.tile[1])
            .with("ITEMS_M", self.items[0])
            .with("ITEMS_N", self.items[1])
            .with("DEPTH", self.depth)
            .with("RESIDENT", self.resident)
            .with("LEAD", self.lead)
            .with("KEEPS_TOTALS", self.keeps_totals)
    }

    /// The dynamic shared memory of a block.
    pub fn shared_bytes(&self) -> u32 {
        if self.keeps_totals { 4 * self.tile[0] * self.tile[1] } else { 0 }
    }

    pub fn threads(&self) -> u32 {
        self.tile[0] * self.tile[1] / (self.items[0] * self.items[1])
    }

    /// The tiles that cover one matrix.
    pub fn covering(&self, rows: usize, cols: usize) -> usize {
        rows.div_ceil(self.tile[0] as usize) * cols.div_ceil(self.tile[1] as usize)
    }

    /// The tiles that cover the result of a product.
    pub fn tiles(&self, job: &Matmul<'_>, product: &Product<'_>) -> usize {
        job.batch * self.covering(product.m, product.n)
    }
}
