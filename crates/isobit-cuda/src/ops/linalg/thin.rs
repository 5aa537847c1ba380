//! The choice of tile for thin.cu. No choice here can change a result.

use isobit_core::job::{MATMUL_BLOCK, Matmul};
use isobit_gpu::product::access;
use isobit_gpu::{Element, Kernel};

use crate::runtime::launch::Grid;

/// The most floats of a slice that one thread carries, and the most floats of the result that it computes.
const CARRIED: usize = 40;
const COMPUTED: usize = 16;
/// The threads in a team, whose fewest still read whole sectors of memory.
const SMALLEST_TEAM: usize = 8;
const LARGEST_TEAM: usize = 256;
/// The most threads of a team that multiply, unless they would each have too many items.
const MULTIPLYING: usize = 128;
/// The floats of a row in one slice, for which a tile leaves room.
const FAIR_DEPTH: usize = 64;
/// Smaller teams share a block of this many threads.
const SMALLEST_BLOCK: usize = 64;

/// The constants of thin.cu.
pub struct Thin {
    tile: [usize; 2],
    items: [usize; 2],
    depth: usize,
    team: usize,
    /// The number of blocks in the inner dimension.
    pub blocks: usize,
}

impl Thin {
    /// Whether the tiles of matmul.cu would mostly miss the result, or leave the device idle.
    pub fn suits(job: &Matmul<'_>, multiprocessors: usize) -> bool {
        let Matmul { m, n, k, .. } = *job;
        let smallest_tiles = tiles(job, [32, 64]).saturating_mul(k.div_ceil(MATMUL_BLOCK));
        // Those tiles are slower where they cannot read four floats at a time.
        let in_fours = access(&job.a, m, k).1 == 4 && access(&job.b.transposed(), n, k).1 == 4;
        let (narrow, few) =
            if in_fours { (16, multiprocessors / 2) } else { (32, multiprocessors) };
        m.min(n) <= narrow || m.max(n) <= 32 || smallest_tiles < few
    }

    /// The plan for `job`. Sizes count floats, so an element of two words counts twice.
    pub fn new(job: &Matmul<'_>, element: Element, multiprocessors: usize) -> Self {
        let (parts, blocks) = (element.words(), job.k.div_ceil(element.block()));
        let teams = |tile| tiles(job, tile).saturating_mul(blocks);
        let floats = |tile: [usize; 2], depth: usize| parts * (tile[0] + tile[1]) * depth;
        let fits = |tile, depth| floats(tile, depth) <= CARRIED * LARGEST_TEAM;

        // The tile is the largest that has room for a fair depth, and that still fills the device.
        let chain = job.k.next_power_of_two().clamp(16, element.block());
        let mut depth = chain.min(FAIR_DEPTH / parts);
        let mut tile = [job.m, job.n].map(usize::next_power_of_two);
        while !fits(tile, depth)
            || parts * tile[0] * tile[1] > COMPUTED * LARGEST_TEAM
            || (teams(tile) < multiprocessors && tile[0].max(tile[1]) > 8)
        {
            tile[usize::from(tile[1] > tile[0])] /= 2;
        }
        // Few teams must each have many loads under way.
        let deepest = if teams(tile) < 16 * multiprocessors {
            chain
        } else {
            chain.min(2 * FAIR_DEPTH / parts)
        };
        while depth < deepest && fits(tile, 2 * depth) {
            depth *= 2;
        }

        let area = tile[0] * tile[1];
        let needed = floats(tile, depth).div_ceil(CARRIED).max(parts * area / COMPUTED);
        let team = needed.next_power_of_two().max(SMALLEST_TEAM);
        // A square of items needs the fewest reads of shared memory.
        let mut items = [1, 1];
        let multiplying = team.min(MULTIPLYING);
        while area / (items[0] * items[1]) > multiplying && parts * items[0] * items[1] < COMPUTED {
            let grows_n = items[0] == tile[0] || (items[1] < items[0] && items[1] < tile[1]);
            items[usize::from(grows_n)] *= 2;
        }
        Self { tile, items, depth, team, blocks }
    }

    fn threads(&self) -> usize {
        self.team.max(SMALLEST_BLOCK)
    }

    pub fn kernel(&self, job: &Matmul<'_>) -> Kernel {
        let sizes = [
            ("THREADS", self.threads()),
            ("TEAM", self.team),
            ("TILE_M", self.tile[0]),
            ("TILE_N", self.tile[1]),
            ("ITEMS_M", self.items[0]),
            ("ITEMS_N", self.items[1]),
            ("DEPTH", self.depth),
        ];
        let mut kernel = Kernel::new("linalg/thin", "thin");
        kernel.constants.extend(sizes.map(|(name, size)| (name, size as u32)));
        // Rows that repeat are read along the inner dimension as well.
        let along_k = |matrix, rows| access(matrix, rows, job.k).0 || matrix.row_stride == 0;
        let b = job.b.transposed();
        kernel.with("A_ALONG_K", along_k(&job.a, job.m)).with("B_ALONG_K", along_k(&b, job.n))
    }

    /// The grid that runs `blocks` blocks of the inner dimension.
    pub fn grid(&self, job: &Matmul<'_>, blocks: usize) -> Grid {
        Grid::covering(tiles(job, self.tile) * blocks * self.team, self.threads() as u32)
    }
}

/// The tiles of this size that cover the result.
fn tiles(job: &Matmul<'_>, tile: [usize; 2]) -> usize {
    job.batch * job.m.div_ceil(tile[0]) * job.n.div_ceil(tile[1])
}
