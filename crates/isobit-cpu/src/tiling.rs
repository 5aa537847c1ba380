//! Cutting a source into the blocks that are evaluated together.

use std::ops::Range;

use isobit_core::{Result, Source};

use crate::interpret::{Compiled, Wanted};
use crate::tasks::in_parallel;
use crate::walk::Block;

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

    /// Bands of `width` whole columns of `outer` matrices.
    pub fn columns(outer: usize, rows: usize, cols: usize, width: usize) -> Self {
        Self { outer, rows, cols, height: rows, width }
    }

    /// Compiles an elementwise program, and chooses blocks that follow each other in row-major order.
    pub fn compile<'a>(source: &'a Source<'a>, wanted: &[Wanted]) -> Result<(Compiled<'a>, Self)> {
        let compiled = Compiled::by_rows(source, wanted)?;
        let (block, row_len) = (compiled.block(), compiled.row_len());
        let tiling = if row_len > block {
            Self { outer: source.len() / row_len, ..Self::linear(row_len, block) }
        } else {
            Self::linear(source.len(), block)
        };
        Ok((compiled, tiling))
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
