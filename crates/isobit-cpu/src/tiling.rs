//! Cutting a source into the blocks that are evaluated together.

use std::ops::Range;

use isobit_core::{Layout, Result, Source};

use crate::interpret::{Compiled, Wanted};
use crate::tasks::in_parallel;
use crate::walk::Block;

/// The rows of a tile. They take whole cache lines of a transposed input.
const TILE_ROWS: usize = 32;

pub type Blocks<'a> = &'a mut dyn Iterator<Item = Block>;

/// Blocks that cover a source seen as row-major `outer x rows x cols`, each `height x width` or less.
pub struct Tiling {
    outer: usize,
    rows: usize,
    cols: usize,
    height: usize,
    width: usize,
}

impl Tiling {
    /// Ranges of `block` elements.
    pub fn linear(len: usize, block: usize) -> Self {
        Self { outer: 1, rows: 1, cols: len, height: 1, width: block }
    }

    /// Compiles an elementwise program, and chooses its blocks.
    pub fn compile<'a>(source: &'a Source<'a>, wanted: &[Wanted]) -> Result<(Compiled<'a>, Self)> {
        if Self::transposing(source, Compiled::LONGEST_BLOCK).is_none() {
            return Self::compile_in_order(source, wanted);
        }
        let compiled = Compiled::new(source, wanted)?;
        let tiling = Self::transposing(source, compiled.block());
        let tiling = tiling.unwrap_or(Self::linear(source.len(), compiled.block()));
        Ok((compiled, tiling))
    }

    /// As [`compile`](Self::compile), with blocks that follow each other in row-major order.
    pub fn compile_in_order<'a>(
        source: &'a Source<'a>,
        wanted: &[Wanted],
    ) -> Result<(Compiled<'a>, Self)> {
        let compiled = Compiled::by_rows(source, wanted)?;
        let (block, row_len) = (compiled.block(), compiled.row_len());
        let tiling = if row_len > block {
            Self { outer: source.len() / row_len, ..Self::linear(row_len, block) }
        } else {
            Self::linear(source.len(), block)
        };
        Ok((compiled, tiling))
    }

    /// Tiles, if an input's neighbours in memory are far apart in row-major order.
    fn transposing(source: &Source<'_>, block: usize) -> Option<Self> {
        let shape = source.shape();
        let nearest_axis = |layout: &Layout| {
            let strides = layout.strides().iter().map(|stride| stride.unsigned_abs());
            strides.enumerate().filter(|axis| axis.1 > 0).min_by_key(|axis| axis.1)
        };
        let tiles = |layout: &Layout| {
            let (axis, _) = nearest_axis(layout)?;
            let (rows, cols) = (shape[axis], shape[axis + 1..].iter().product::<usize>());
            let height = rows.min(TILE_ROWS);
            let width = block / height;
            let is_repeated = layout.strides()[axis + 1..].iter().all(|&stride| stride == 0);
            let outer = source.len() / (rows * cols);
            (cols > width && !is_repeated).then_some(Self { outer, rows, cols, height, width })
        };
        let mut in_memory = source.operands().iter().filter(|operand| operand.buffer.is_some());
        in_memory.find_map(|operand| tiles(&operand.layout))
    }

    /// The number of blocks.
    pub fn count(&self) -> usize {
        self.outer * self.rows.div_ceil(self.height) * self.cols.div_ceil(self.width)
    }

    /// The blocks with these numbers.
    pub fn blocks(&self, numbers: Range<usize>) -> impl Iterator<Item = Block> {
        let Self { rows, cols, height, width, .. } = *self;
        let (across, down) = (cols.div_ceil(width), rows.div_ceil(height));
        numbers.map(move |number| {
            let (band, col) =
                if number < across { (0, number) } else { (number / across, number % across) };
            let (plane, row) = if band < down { (0, band) } else { (band / down, band % down) };
            let (row, col) = (row * height, col * width);
            let first = (plane * rows + row) * cols + col;
            Block {
                first,
                cols: width.min(cols - col),
                rows: height.min(rows - row),
                row_step: cols,
            }
        })
    }

    /// Calls `work` in parallel, with iterators that between them give each block once.
    pub fn in_parallel(&self, work: &(dyn Fn(Blocks<'_>) + Sync)) {
        let mean_size = self.outer * self.rows * self.cols / self.count().max(1);
        in_parallel(self.count(), mean_size, &|numbers| work(&mut self.blocks(numbers)));
    }
}
