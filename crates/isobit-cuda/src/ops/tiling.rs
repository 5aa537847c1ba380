//! The choice of tile for a matrix product. No choice here can change a result.

use isobit_core::job::{MATMUL_BLOCK, Matmul};
use isobit_gpu::product::{Product, Tile, access};

/// The constants of matmul.cu.
#[derive(Clone, Copy)]
pub struct Tiling {
    pub tile: [u32; 2],
    pub items: [u32; 2],
    pub depth: u32,
    pub lanes_m: u32,
    pub resident: u32,
}

const LARGE: Tiling =
    Tiling { tile: [128, 128], items: [16, 8], depth: 8, lanes_m: 4, resident: 2 };
const SMALL: Tiling = Tiling { tile: [64, 64], items: [8, 4], depth: 16, lanes_m: 4, resident: 4 };

/// The tilings for operands that are read four floats at a time, each with the milliseconds that it takes
/// for `matmul/4096` on an H100.
const CANDIDATES: [(Tiling, f64); 4] = [
    (Tiling { tile: [128, 64], items: [8, 8], depth: 16, lanes_m: 4, resident: 3 }, 2.79),
    (SMALL, 3.23),
    (Tiling { tile: [128, 32], items: [8, 4], depth: 16, lanes_m: 4, resident: 4 }, 3.52),
    (Tiling { tile: [32, 64], items: [4, 4], depth: 32, lanes_m: 4, resident: 4 }, 3.91),
];
/// The multiplications that one multiprocessor makes in that time.
const MEASURED_WORK: f64 = (1u64 << 36) as f64 / 132.0;
/// The milliseconds that `add_blocks` takes there: to start, for each element, and for each term.
const ADDING: [f64; 3] = [3e-3, 2e-8, 2e-9];

impl Tiling {
    /// The tiling, and whether the blocks of the inner dimension run side by side, as they do where the
    /// tiles alone would leave the device idle.
    pub fn choose(job: &Matmul<'_>, product: &Product<'_>, multiprocessors: usize) -> (Self, bool) {
        let a_in_fours = access(&product.a, product.m, job.k).1 == 4;
        let in_fours = a_in_fours && access(&product.b, product.n, job.k).1 == 4;
        let tiling = match product.tile {
            // `matvec/8192` takes 0.11 ms; with a depth of 16, 0.15. Single loads need more registers.
            Tile::Thin => {
                let depth = if a_in_fours { 32 } else { 8 };
                Self { tile: [128, 4], items: [4, 4], depth, lanes_m: 32, resident: 4 }
            }
            // The largest tile is the fastest where there are enough of them to share out evenly.
            Tile::Large if LARGE.fills(job, product, multiprocessors) => LARGE,
            _ if in_fours => return Self::soonest(job, product, multiprocessors),
            Tile::Large => LARGE,
            Tile::Small => SMALL,
        };
        (tiling, !tiling.fills(job, product, multiprocessors))
    }

    /// Whether the tiles alone fill the device twice over.
    fn fills(&self, job: &Matmul<'_>, product: &Product<'_>, multiprocessors: usize) -> bool {
        self.tiles(job, product) >= 2 * self.resident as usize * multiprocessors
    }

    /// The candidate whose busiest multiprocessor ends first. Smaller tiles are slower, but share the work
    /// out more evenly and waste less at the edges.
    fn soonest(job: &Matmul<'_>, product: &Product<'_>, multiprocessors: usize) -> (Self, bool) {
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
        let mut best = (SMALL, false, f64::INFINITY);
        for (tiling, measured) in CANDIDATES {
            for side_by_side in [false, product.blocks > 1] {
                let time = time(tiling, measured, side_by_side);
                if time < best.2 {
                    best = (tiling, side_by_side, time);
                }
            }
        }
        (best.0, best.1)
    }

    /// The tiles that cover the result.
    pub fn tiles(&self, job: &Matmul<'_>, product: &Product<'_>) -> usize {
        job.batch
            * product.m.div_ceil(self.tile[0] as usize)
            * product.n.div_ceil(self.tile[1] as usize)
    }
}
