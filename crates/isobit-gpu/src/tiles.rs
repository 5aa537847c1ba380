//! The launch of a map that reads its transposed inputs in tiles.

use isobit_core::job::MapMany;
use isobit_core::{Buffer, Layout, Result, Size, Source};

use crate::Kernel;
use crate::launcher::{Argument, Launch, Launcher};

const THREADS: usize = 256;
/// The most words of shared memory that one element may need.
const MOST_WORDS: usize = 4;
/// A smaller source stays in the cache, in whatever order it is read.
const FEWEST_ELEMENTS: usize = 1 << 14;
/// So do the lines of an input that the result comes back to within this many elements.
const SHORTEST_REUSE: usize = 32;
/// The result's last axes become columns until there are this many.
const ENOUGH_COLS: usize = 256;

/// A source seen as a matrix, whose rows are in the order of the memory of its transposed inputs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tiles {
    /// A bit for each input that passes through shared memory, and the words of their elements.
    staged: u32,
    words: usize,
    cols: usize,
    /// The length of each other axis and its step in the result, the nearest in memory first.
    row_axes: [(usize, usize); 3],
}

/// The axis along which `layout` runs through its memory, if that is far from the last.
fn transposed_axis(layout: &Layout) -> Option<usize> {
    let distance = |axis: &usize| layout.strides()[*axis].unsigned_abs();
    let nearest =
        (0..layout.shape().len()).filter(|axis| distance(axis) > 0).min_by_key(distance)?;
    let reuse: usize = layout.shape()[nearest + 1..].iter().product();
    let last = layout.shape().len() - 1;
    (reuse >= SHORTEST_REUSE && distance(&last) > distance(&nearest)).then_some(nearest)
}

impl Tiles {
    /// The plan for `source`, if it has a transposed input.
    pub fn of(source: &Source<'_>) -> Option<Self> {
        if source.len() < FEWEST_ELEMENTS || source.shape().len() == 1 {
            return None;
        }
        let inputs = source.operands().iter().zip(source.program().inputs()).take(32).enumerate();
        let mut transposed = inputs.filter_map(|(number, (operand, width))| {
            Some((number, (*width)?, &operand.layout, transposed_axis(&operand.layout)?))
        });
        let (first, width, layout, axis) = transposed.next()?;
        let (mut staged, mut words) = (1 << first, width.words());
        for (number, width, _, its_axis) in transposed {
            if its_axis == axis && words + width.words() <= MOST_WORDS {
                staged |= 1 << number;
                words += width.words();
            }
        }

        let shape = source.shape();
        let step = |axis: usize| shape[axis + 1..].iter().product::<usize>();
        let last_row_axis =
            (axis..shape.len()).rev().find(|&a| step(a) >= ENOUGH_COLS).unwrap_or(axis);
        let mut order: Vec<usize> = (0..=last_row_axis).collect();
        // An axis that repeats its elements has no distance, and comes last.
        order.sort_by_key(|&axis| layout.strides()[axis].unsigned_abs().wrapping_sub(1));
        let mut row_axes = [(1, 0); 3];
        for (digit, axis) in order.into_iter().enumerate() {
            *row_axes.get_mut(digit)? = (shape[axis], step(axis));
        }
        Some(Self { staged, words, cols: step(last_row_axis), row_axes })
    }

    /// The same for a job whose only output is of halves, which no `map` can store.
    pub fn of_halves(job: &MapMany<'_>) -> Option<Self> {
        let [output] = job.outputs else { return None };
        (output.size == Size::Half && output.words.start == 0).then(|| Self::of(job.source))?
    }

    /// [`Backend::map`](isobit_core::Backend::map), for the source that was planned. A tile fills `tile_words` of
    /// shared memory: 2048 or 4096.
    pub fn run(
        &self,
        gpu: &impl Launcher,
        source: &Source<'_>,
        size: Size,
        tile_words: usize,
    ) -> Result<Buffer> {
        let out = gpu.alloc(source.len() * size.bytes())?;
        let rows = source.len() / self.cols;
        let area = tile_words / self.words.next_power_of_two();
        let height = rows.next_power_of_two().min(if area >= 4096 { 64 } else { 32 });
        let [low, middle, high] = self.row_axes;
        let kernel = Kernel::new("map/tiles", "map_tiles")
            .with("THREADS", THREADS as u32)
            .with("HEIGHT", height as u32)
            .with("WIDTH", (area / height) as u32)
            .with("STAGED", self.staged)
            .with("WORDS", self.words as u32)
            .with("OUT_BYTES", size.bytes() as u32);
        let launch = Launch {
            kernel,
            source: Some(source),
            arguments: &[
                ("out", Argument::Buffer(Some(&out))),
                ("rows", Argument::Number(rows)),
                ("cols", Argument::Number(self.cols)),
                ("low_len", Argument::Number(low.0)),
                ("middle_len", Argument::Number(middle.0)),
                ("low_step", Argument::Number(low.1)),
                ("middle_step", Argument::Number(middle.1)),
                ("high_step", Argument::Number(high.1)),
            ],
            blocks: rows.div_ceil(height) * self.cols.div_ceil(area / height),
            work: None,
        };
        // SAFETY: the source is checked, the rows and columns name each of its elements once, and `out` has
        // room for each.
        unsafe { gpu.queue(launch) }?;
        Ok(out)
    }
}
