//! Evaluating a source that has transposed inputs.
//!
//! The source is seen as a matrix. Its columns are the last axes, along which the result runs. Its rows are
//! the other axes, in the order of a transposed input's memory. Each tile of that matrix is first gathered
//! from every transposed input, and the program then runs on its rows as on any other blocks.

use std::cmp::Reverse;
use std::ops::Range;

use arrayvec::ArrayVec;
use bytemuck::cast_slice;
use isobit_core::{Layout, Result, Size, Source};

use crate::interpret::{Elements, Given};
use crate::rearrange::{Order, distance, is_transposed, nearest_axis};
use crate::scratch::Scratch;
use crate::tasks::in_parallel;
use crate::tile::{LARGEST_SIDE, Tile};
use crate::walk::{Block, Run, Walk};

/// The bytes that a tile takes of the widest input. They stay in the second cache level.
const TILE_BYTES: usize = 128 << 10;
/// The same for a tile of whole short rows, which stays in the first level.
const NARROW_TILE_BYTES: usize = 16 << 10;
/// The bytes in a column of a tile, if the input has so many together: a few whole cache lines.
const COLUMN_BYTES: usize = 256;
/// A shorter row is too little work for a pass of the program, so it is joined to its neighbours.
const LONG_ROW: usize = 256;
/// A source whose matrices have fewer elements is read as it lies.
const FEWEST_ELEMENTS: usize = 256;
/// The most inputs that are gathered. Any others are read as they lie.
const MOST_INPUTS: usize = 8;

/// A transposed input. An element's position is the wrapping sum of its row's and its column's.
struct Gathered<'a> {
    number: usize,
    elements: Elements<'a>,
    size: Size,
    rows: Walk,
    cols: Walk,
}

/// The tiles of a source, each of `height x width` elements or fewer.
pub struct Staging<'a> {
    inputs: Vec<Gathered<'a>>,
    /// The row-major index at which each row starts.
    row_starts: Walk,
    rows: usize,
    cols: usize,
    height: usize,
    width: usize,
    /// The distance between two rows of a gathered tile.
    pitch: usize,
    /// Whether a tile is whole rows that follow each other in the result, so that a block can have several.
    joins_rows: bool,
    /// Whether the columns of each tile lie as those of the first do, but for a shift.
    is_periodic: bool,
}

/// One thread's memory for one input.
struct Stage {
    tile: Scratch,
    /// The position of each column of the tile.
    cols: Vec<usize>,
}

/// What is done with each block, and the elements that were gathered for it.
pub type Visit<'a> = &'a mut dyn FnMut(Block, Given<'_>);

impl<'a> Staging<'a> {
    /// `None` if no input is transposed.
    pub fn new(source: &'a Source<'a>) -> Result<Option<Self>> {
        let operands = source.operands().iter().zip(source.program().input_sizes()).enumerate();
        let transposed: ArrayVec<_, MOST_INPUTS> = operands
            .filter_map(|(number, (operand, size))| Some((number, operand, size?)))
            .filter(|(_, operand, _)| is_worth_gathering(&operand.layout))
            .take(MOST_INPUTS)
            .collect();
        let Some(&(_, leader, _)) = transposed.first().filter(|_| source.len() >= FEWEST_ELEMENTS)
        else {
            return Ok(None);
        };
        let size = transposed.iter().fold(1, |size, input| input.2.bytes().max(size));
        let split = first_column_axis(&leader.layout, COLUMN_BYTES / size);
        let mut row_axes: Order = (0..split).collect();
        let cols: usize = source.shape()[split..].iter().product();
        // Rows of a multiple of this many bytes would share a few sets of the cache, unless they are padded.
        let would_conflict = (cols * size).is_multiple_of(512);
        let is_nearest_last = nearest_axis(&leader.layout) == Some(split - 1);
        let joins_rows =
            cols < LONG_ROW || (cols < 4 * LONG_ROW && is_nearest_last && !would_conflict);
        if joins_rows && source.shape()[split - 1] * cols < FEWEST_ELEMENTS {
            return Ok(None);
        }
        if !joins_rows {
            row_axes.sort_by_key(|&axis| Reverse(distance(&leader.layout, axis)));
        }
        let rows_of = |layout: &Layout| {
            let axes = row_axes.iter().map(|&axis| (layout.shape()[axis], layout.strides()[axis]));
            Walk::of_axes(axes, layout.offset())
        };

        let mut inputs = Vec::with_capacity(transposed.len());
        for &(number, operand, size) in &transposed {
            let elements = Elements::new(operand.buffer, Some(size))?;
            let cols = Walk::of_axes(operand.layout.axes().skip(split), 0);
            inputs.push(Gathered { number, elements, size, rows: rows_of(&operand.layout), cols });
        }
        let rows = source.len() / cols;
        // Tiles that start at whole steps along the first column axis all have the same pattern of columns.
        let step = cols / source.shape()[split];
        let (height, width, pitch) = tile_size([rows, cols], step, size, joins_rows);
        let is_periodic = width.is_multiple_of(step);
        let row_starts = rows_of(&Layout::contiguous(source.shape())?);
        Ok(Some(Self {
            inputs,
            row_starts,
            rows,
            cols,
            height,
            width,
            pitch,
            joins_rows,
            is_periodic,
        }))
    }

    /// Calls `work` in parallel, with ranges that between them have each tile's number once.
    pub fn in_parallel(&self, work: &(dyn Fn(Range<usize>) + Sync)) {
        let count = self.rows.div_ceil(self.height) * self.cols.div_ceil(self.width);
        in_parallel(count, self.rows * self.cols / count, work);
    }

    /// Visits these tiles, in blocks of at most `block` elements.
    pub fn each_block(&self, tiles: Range<usize>, block: usize, visit: Visit<'_>) {
        let elements = self.height * self.pitch + Tile::spare_elements(self.pitch);
        let stage = |input: &Gathered<'_>| {
            let pairs = (elements * input.size.bytes()).div_ceil(8);
            Stage { tile: Scratch::new(2 * pairs), cols: Vec::new() }
        };
        let mut stages: Vec<Stage> = self.inputs.iter().map(stage).collect();
        let (mut runs, mut listed) = (Vec::new(), 0..0);
        // Tiles go down the matrix first, so that they follow memory and share their columns.
        let down = self.rows.div_ceil(self.height);
        for tile in tiles {
            let (top, left) = (tile % down * self.height, tile / down * self.width);
            let rows = top..self.rows.min(top + self.height);
            let cols = left..self.cols.min(left + self.width);
            for (input, stage) in self.inputs.iter().zip(&mut stages) {
                if !self.is_periodic && cols != listed {
                    input.list_columns(cols.clone(), &mut stage.cols, &mut runs);
                } else if listed.is_empty() {
                    input.list_columns(0..self.width, &mut stage.cols, &mut runs);
                }
                input.rows.runs_in_order(rows.clone(), &mut runs);
                let shift = if self.is_periodic { input.cols.position(left) } else { 0 };
                runs.iter_mut().for_each(|run| run.position = run.position.wrapping_add(shift));
                let tile = Tile { rows: &runs, cols: &stage.cols[..cols.len()], pitch: self.pitch };
                tile.gather(input.elements, stage.tile.words_mut());
            }
            self.row_starts.runs_in_order(rows, &mut runs);
            self.visit_tile(&runs, cols.clone(), &stages, block, visit);
            listed = cols;
        }
    }

    /// Visits a tile that has been gathered, whose rows start at the indices that `starts` lists.
    fn visit_tile(
        &self,
        starts: &[Run],
        cols: Range<usize>,
        stages: &[Stage],
        block: usize,
        visit: Visit<'_>,
    ) {
        let mut given = vec![None; self.inputs[self.inputs.len() - 1].number + 1];
        let mut visit_range = |place: usize, index: usize, len: usize| {
            for done in (0..len).step_by(block) {
                let len = block.min(len - done);
                for (input, stage) in self.inputs.iter().zip(stages) {
                    let size = input.size.bytes();
                    let bytes =
                        &cast_slice(stage.tile.words())[(place + done) * size..][..len * size];
                    given[input.number] = Some(Elements::of_bytes(bytes, input.size));
                }
                visit(Block::linear(index + done, len), &given);
            }
        };
        for run in starts {
            if self.joins_rows {
                visit_range(run.at * self.pitch, run.position, run.len * self.cols);
                continue;
            }
            for (row, start) in run.places() {
                visit_range(row * self.pitch, start + cols.start, cols.len());
            }
        }
    }
}

/// Whether a layout is transposed, unless its rows are long and take every second element. Those
/// are read with vectors as they lie.
fn is_worth_gathering(layout: &Layout) -> bool {
    is_transposed(layout) && !matches!(layout.axes().next_back(), Some((LONG_ROW.., 2)))
}

/// The first axis of the columns. The rows have the nearest axis, and take on later ones until a column
/// has `wanted` elements together, for as long as that leaves the rows long.
fn first_column_axis(layout: &Layout, wanted: usize) -> usize {
    let shape = layout.shape();
    let nearest = nearest_axis(layout).expect("the layout is transposed");
    let unit = layout.strides()[nearest].unsigned_abs();
    let row_len = |split: usize| shape[split..].iter().product::<usize>();
    let together = |split: usize| {
        let nearest_column_axis = (split..shape.len()).map(|axis| distance(layout, axis)).min();
        nearest_column_axis.unwrap_or(usize::MAX) / unit
    };
    let mut split = nearest + 1;
    while together(split) < wanted && row_len(split + 1) >= LONG_ROW {
        split += 1;
    }
    split
}

/// The height, width and pitch of the tiles of a matrix whose elements have `size` bytes. The width is a multiple of
/// `step`, unless that is too large.
fn tile_size(
    [rows, cols]: [usize; 2],
    step: usize,
    size: usize,
    joins_rows: bool,
) -> (usize, usize, usize) {
    // Tiles of nearly equal size leave no sliver at the end.
    let evened = |len: usize, most: usize| len.div_ceil(len.div_ceil(most));
    let height = evened(rows, COLUMN_BYTES / size).next_multiple_of(LARGEST_SIDE).min(rows);
    if joins_rows {
        let filling = (NARROW_TILE_BYTES / size / cols).next_multiple_of(LARGEST_SIDE);
        return (filling.clamp(height, rows), cols, cols);
    }
    let widest = TILE_BYTES / size / height.max(COLUMN_BYTES / size / 2);
    let unit = if step <= widest { step } else { 1 };
    let width = evened(cols / unit, widest / unit) * unit;
    // An odd number of cache lines spreads the rows over the sets of the cache.
    let line = 64 / size;
    (height, width, (width.div_ceil(line) | 1) * line)
}

impl Gathered<'_> {
    fn list_columns(&self, cols: Range<usize>, positions: &mut Vec<usize>, runs: &mut Vec<Run>) {
        self.cols.runs(Block::linear(cols.start, cols.len()), runs);
        positions.resize(cols.len(), 0);
        for &run in runs.iter() {
            run.places().for_each(|(col, position)| positions[col] = position);
        }
    }
}
