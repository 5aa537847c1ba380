//! The choice of tile for a matrix product, and the rounds in which its blocks run.

use std::ops::Range;

use isobit_core::job::{MATMUL_BLOCK, Matmul, Matrix};

/// The most memory that the results of separate blocks take before they are added up.
pub const PARTIAL_BYTES: usize = 256 << 20;

/// The part of the result that one block of threads computes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tile {
    /// About 128 x 128, for results that fill the device.
    Large,
    /// For results that large tiles would spread too thinly or mostly miss.
    Small,
    /// Many rows and four columns, for a product with a vector.
    Thin,
}

/// A product, arranged for the kernels. Both operands have the inner dimension as their columns.
#[derive(Clone, Copy, Debug)]
pub struct Product<'a> {
    /// `m x k`.
    pub a: Matrix<'a>,
    /// `n x k`.
    pub b: Matrix<'a>,
    /// The rows of the result.
    pub m: usize,
    /// The columns of the result.
    pub n: usize,
    /// The number of blocks in the inner dimension.
    pub blocks: usize,
    /// The tile.
    pub tile: Tile,
}

impl<'a> Product<'a> {
    /// Arranges `job` for a device that `slots` large tiles fill.
    pub fn new(job: &Matmul<'a>, slots: usize) -> Self {
        let (mut a, mut b, mut m, mut n) = (job.a, job.b.transposed(), job.m, job.n);
        // A row and a column have the same layout, and `fma` does not care for the order of factors.
        if m == 1 {
            (a, b, m, n) = (b, a, n, m);
        }
        let blocks = job.k.div_ceil(MATMUL_BLOCK);
        let large_tiles = job.batch * m.div_ceil(128) * n.div_ceil(128);
        let tile = match (m, n) {
            (65.., ..=8) => Tile::Thin,
            (65.., 65..) if large_tiles.saturating_mul(blocks) >= slots => Tile::Large,
            _ => Tile::Small,
        };
        Self { a, b, m, n, blocks, tile }
    }

    /// The constants that say how a kernel reads the operands and writes the result.
    pub fn accesses(&self, k: usize) -> [(&'static str, u32); 5] {
        let (a, b) = (access(&self.a, self.m, k), access(&self.b, self.n, k));
        [
            ("A_ALONG_K", a.0.into()),
            ("A_RUN", a.1),
            ("B_ALONG_K", b.0.into()),
            ("B_RUN", b.1),
            ("OUT_RUN", if self.n.is_multiple_of(4) { 4 } else { 1 }),
        ]
    }

    /// The blocks in groups of at most `at_once`.
    pub fn rounds(&self, at_once: usize) -> impl Iterator<Item = Range<usize>> {
        let blocks = self.blocks;
        (0..blocks).step_by(at_once).map(move |first| first..blocks.min(first + at_once))
    }
}

/// Whether an operand is read along the inner dimension, and how many floats at a time.
pub fn access(matrix: &Matrix<'_>, rows: usize, k: usize) -> (bool, u32) {
    let along_k = matrix.col_stride <= matrix.row_stride || rows == 1;
    let (step, len, other) = if along_k {
        (matrix.col_stride, k, matrix.row_stride)
    } else {
        (matrix.row_stride, rows, matrix.col_stride)
    };
    let aligned =
        step == 1 && (matrix.offset | matrix.batch_stride | len | other).is_multiple_of(4);
    (along_k, if aligned { 4 } else { 1 })
}

/// A product with a short inner dimension, whose threads read their operands straight from memory.
#[derive(Clone, Copy, Debug)]
pub struct Direct {
    /// The rows and the columns of the result that one thread computes.
    items: [usize; 2],
    /// The elements in one load from each operand.
    runs: [usize; 2],
    /// The threads that cover the result.
    pub threads: usize,
}

impl Direct {
    /// Whether the inner dimension of `job` is short enough. With `is_wide`, its elements have two words.
    pub fn suits(job: &Matmul<'_>, is_wide: bool) -> bool {
        let Matmul { m, n, k, .. } = *job;
        match k {
            ..=8 => true,
            9..=16 => n >= 4 && m.min(n) <= 32,
            17..=32 => !is_wide && (8..=32).contains(&n) && n.is_multiple_of(4),
            _ => false,
        }
    }

    /// The plan for `job`, if that is so.
    pub fn new(job: &Matmul<'_>, is_wide: bool) -> Option<Self> {
        Self::suits(job, is_wide).then(|| Self::of(job, is_wide))
    }

    /// The plan for one block of any job.
    pub fn of(job: &Matmul<'_>, is_wide: bool) -> Self {
        let Matmul { a, b, batch, m, n, k } = *job;
        let run = |matrix: Matrix<'_>, len: usize| {
            let steps = matrix.offset | matrix.batch_stride | matrix.row_stride | len;
            if !is_wide && matrix.col_stride == 1 && steps.is_multiple_of(4) { 4 } else { 1 }
        };
        let runs = [run(a, k), run(b, n)];
        // A thread takes several items only where a warp's stores still fill whole lines of memory.
        let items_n = if runs[1] == 4 || n >= 32 { 4 } else { 1 };
        let items_m = if m >= 4 && n >= 8 { 4 } else { 1 };
        let threads = batch * m.div_ceil(items_m) * n.div_ceil(items_n);
        Self { items: [items_m, items_n], runs, threads }
    }

    /// The constants of the kernel.
    pub fn constants(&self) -> [(&'static str, u32); 4] {
        let Self { items, runs, .. } = self;
        [("ITEMS_M", items[0]), ("ITEMS_N", items[1]), ("A_RUN", runs[0]), ("B_RUN", runs[1])]
            .map(|(name, value)| (name, value as u32))
    }
}
