//! Reading inputs and tables into registers.

use std::ops::Range;

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use isobit_core::{Buffer, Result, Size};

use super::instruction::Part;
use super::pattern::Pattern;
use crate::memory::view;
use crate::tasks::vectorized;
use crate::transpose::{Baseline, SIDE as SQUARE, Transpose};
use crate::walk::{Block, Run, Walk};

#[derive(Clone, Copy)]
pub enum Elements<'a> {
    Bytes(&'a [u8]),
    Halves(&'a [u16]),
    Words(&'a [u32]),
    Pairs(&'a [u64]),
    /// Each element is its own position.
    Positions,
}

/// Whether these runs are neighbouring columns of a block, each of which lies in order in memory.
#[inline(always)]
fn are_columns(runs: &[Run; SQUARE]) -> bool {
    let Run { len, at, step, .. } = runs[0];
    let is_column = |(col, run): (usize, &Run)| {
        run.stride == 1 && run.at == at + col && run.len == len && run.step == step
    };
    step >= SQUARE && runs.iter().enumerate().all(is_column)
}

/// Whether these runs are the two columns of a block, each of which lies in order in memory.
#[inline(always)]
fn take_turns(first: Run, second: Run) -> bool {
    let is_column = |run: Run| run.step == 2 && run.stride == 1;
    is_column(first) && is_column(second) && (second.at, second.len) == (first.at + 1, first.len)
}

#[inline(always)]
fn copy_columns<T: Pod, V: Copy>(
    runs: &[Run; SQUARE],
    data: &[T],
    out: &mut [V],
    convert: impl Fn(T) -> V,
) {
    let Run { len, at, step, .. } = runs[0];
    let whole = len - len % SQUARE;
    let column = |col: usize| data[runs[col].position..][..whole].as_chunks::<SQUARE>().0;
    let squares = column(0).iter().zip(column(1)).zip(column(2)).zip(column(3));
    for (first, (((a, b), c), d)) in (0..).step_by(SQUARE).zip(squares) {
        let out = &mut out[at + first * step..][..(SQUARE - 1) * step + SQUARE];
        for (row, values) in Baseline.rows([a, b, c, d]).into_iter().enumerate() {
            for (out, value) in out[row * step..][..SQUARE].iter_mut().zip(values) {
                *out = convert(value);
            }
        }
    }
    for row in whole..len {
        for run in runs {
            out[run.at + row * step] = convert(data[run.position + row]);
        }
    }
}

#[inline(always)]
fn copy_runs<T: Pod, V: Copy>(
    mut runs: &[Run],
    data: &[T],
    out: &mut [V],
    convert: impl Fn(T) -> V,
) {
    while let Some((&run, later)) = runs.split_first() {
        if let Some((columns, later)) = runs.split_first_chunk()
            && are_columns(columns)
        {
            copy_columns(columns, data, out, &convert);
            runs = later;
            continue;
        }
        if let Some((&other, later)) = later.split_first()
            && take_turns(run, other)
        {
            let pairs = out[run.at..][..2 * run.len].as_chunks_mut().0;
            let elements = data[run.position..].iter().zip(&data[other.position..]);
            for (out, (&first, &second)) in pairs.iter_mut().zip(elements) {
                *out = [convert(first), convert(second)];
            }
            runs = later;
            continue;
        }
        runs = later;
        let (from, to) = (&data[run.position..], &mut out[run.at..]);
        match (run.step, run.stride) {
            (1, 0) => to[..run.len].fill(convert(from[0])),
            (1, 1) => to[..run.len].iter_mut().zip(from).for_each(|(out, &x)| *out = convert(x)),
            (1, 2) => {
                // The last element may have no neighbour in the buffer.
                let (last, to) = to[..run.len].split_last_mut().expect("no run is empty");
                to.iter_mut()
                    .zip(from.as_chunks::<2>().0)
                    .for_each(|(out, x)| *out = convert(x[0]));
                *last = convert(from[2 * to.len()]);
            }
            _ => run.places().for_each(|(at, position)| out[at] = convert(data[position])),
        }
    }
}

#[inline(always)]
fn list_positions<V: Copy>(runs: &[Run], out: &mut [V], convert: impl Fn(u64) -> V) {
    for &run in runs {
        if run.step == 1 && run.stride == 0 {
            out[run.at..][..run.len].fill(convert(run.position as u64));
        } else if run.step == 1 {
            let mut position = run.position;
            for out in &mut out[run.at..][..run.len] {
                *out = convert(position as u64);
                position = position.wrapping_add_signed(run.stride);
            }
        } else {
            run.places().for_each(|(at, position)| out[at] = convert(position as u64));
        }
    }
}

#[inline(always)]
fn gather<T: Copy, V: Default>(
    data: &[T],
    positions: &[u32],
    are_pairs: bool,
    out: &mut [V],
    convert: impl Fn(T) -> V,
) {
    let element = |position: u64| {
        let element = usize::try_from(position).ok().and_then(|position| data.get(position));
        element.map_or_else(V::default, |&x| convert(x))
    };
    if are_pairs {
        let positions: &[u64] = cast_slice(positions);
        out.iter_mut().zip(positions).for_each(|(out, &position)| *out = element(position));
    } else {
        out.iter_mut().zip(positions).for_each(|(out, &position)| *out = element(position.into()));
    }
}

impl<'a> Elements<'a> {
    pub fn new(buffer: Option<&'a Buffer>, size: Option<impl Into<Size>>) -> Result<Self> {
        Ok(match buffer.zip(size) {
            Some((buffer, size)) => Self::of_bytes(view(buffer)?, size),
            None => Self::Positions,
        })
    }

    /// The whole elements in `bytes`, which are aligned for them.
    pub fn of_bytes(bytes: &'a [u8], size: impl Into<Size>) -> Self {
        let size = size.into();
        let bytes = &bytes[..bytes.len() / size.bytes() * size.bytes()];
        match size {
            Size::Byte => Self::Bytes(bytes),
            Size::Half => Self::Halves(cast_slice(bytes)),
            Size::Word => Self::Words(cast_slice(bytes)),
            Size::Pair => Self::Pairs(cast_slice(bytes)),
        }
    }

    /// The size of each, if they are in memory.
    pub fn size(self) -> Option<Size> {
        match self {
            Self::Bytes(_) => Some(Size::Byte),
            Self::Halves(_) => Some(Size::Half),
            Self::Words(_) => Some(Size::Word),
            Self::Pairs(_) => Some(Size::Pair),
            Self::Positions => None,
        }
    }

    /// The element at `position`, if they are in memory.
    pub fn get(self, position: usize) -> Option<u64> {
        match self {
            Self::Bytes(data) => data.get(position).map(|&byte| byte.into()),
            Self::Halves(data) => data.get(position).map(|&half| half.into()),
            Self::Words(data) => data.get(position).map(|&word| word.into()),
            Self::Pairs(data) => data.get(position).copied(),
            Self::Positions => None,
        }
    }

    #[inline(always)]
    pub fn memory(self) -> &'a [u8] {
        match self {
            Self::Bytes(data) => data,
            Self::Halves(data) => cast_slice(data),
            Self::Words(data) => cast_slice(data),
            Self::Pairs(data) => cast_slice(data),
            Self::Positions => &[],
        }
    }

    /// The memory of all elements, if it is already what a register of `part` would hold.
    #[inline(always)]
    pub fn as_register(self, part: Part, narrow: Option<Size>) -> Option<&'a [u8]> {
        let fits = match self {
            Self::Bytes(_) | Self::Halves(_) => narrow.is_some(),
            Self::Words(_) => true,
            Self::Pairs(_) => part == Part::Whole,
            Self::Positions => false,
        };
        fits.then(|| self.memory())
    }

    /// These elements, if they are in memory.
    #[inline(always)]
    fn slice(self, range: Range<usize>) -> Self {
        match self {
            Self::Bytes(data) => Self::Bytes(&data[range]),
            Self::Halves(data) => Self::Halves(&data[range]),
            Self::Words(data) => Self::Words(&data[range]),
            Self::Pairs(data) => Self::Pairs(&data[range]),
            Self::Positions => Self::Positions,
        }
    }

    /// Reads `part` of the elements of `runs`.
    #[inline(never)]
    pub fn load(self, runs: &[Run], part: Part, out: &mut [u32]) {
        vectorized(
            #[inline(always)]
            || match (self, part) {
                (Self::Bytes(data), Part::Word(0)) => copy_runs(runs, data, out, u32::from),
                (Self::Halves(data), Part::Word(0)) => copy_runs(runs, data, out, u32::from),
                (Self::Words(data), Part::Word(0)) => copy_runs(runs, data, out, |x| x),
                (Self::Pairs(data), Part::Word(word)) => {
                    copy_runs(runs, data, out, |x| (x >> (32 * word)) as u32);
                }
                (Self::Pairs(data), Part::Whole) => {
                    copy_runs(runs, data, cast_slice_mut(out), |x| x)
                }
                (Self::Positions, Part::Word(word)) => {
                    list_positions(runs, out, |x| (x >> (32 * word)) as u32);
                }
                (Self::Positions, Part::Whole) => list_positions(runs, cast_slice_mut(out), |x| x),
                (Self::Bytes(_) | Self::Halves(_) | Self::Words(_), _) => {
                    unreachable!("only a pair has a high word")
                }
            },
        );
    }

    /// Copies the elements of `runs`, which are in memory, as they are.
    pub fn copy(self, runs: &[Run], out: &mut [u8]) {
        vectorized(
            #[inline(always)]
            || match self {
                Self::Halves(data) => copy_runs(runs, data, cast_slice_mut(out), |half| half),
                Self::Words(_) => self.load(runs, Part::Word(0), cast_slice_mut(out)),
                Self::Pairs(_) => self.load(runs, Part::Whole, cast_slice_mut(out)),
                bytes => copy_runs(runs, bytes.memory(), out, |byte| byte),
            },
        );
    }

    /// Reads `part` of the elements at `positions`, and 0 for one past the end.
    #[inline(never)]
    pub fn gather(self, positions: &[u32], are_pairs: bool, part: Part, out: &mut [u32]) {
        vectorized(
            #[inline(always)]
            || match (self, part) {
                (Self::Bytes(data), Part::Word(0)) => {
                    gather(data, positions, are_pairs, out, u32::from)
                }
                (Self::Words(data), Part::Word(0)) => {
                    gather(data, positions, are_pairs, out, |x| x)
                }
                (Self::Pairs(data), Part::Word(word)) => {
                    gather(data, positions, are_pairs, out, |x| (x >> (32 * word)) as u32);
                }
                (Self::Pairs(data), Part::Whole) => {
                    gather(data, positions, are_pairs, cast_slice_mut(out), |x| x);
                }
                _ => unreachable!("a table is in memory, and only a pair has a high word"),
            },
        );
    }
}

/// An input of a program.
pub struct Input<'a> {
    pub elements: Elements<'a>,
    pub walk: Walk,
    pub pattern: Option<Pattern>,
}

impl Input<'_> {
    pub fn is_in_memory(&self) -> bool {
        !matches!(self.elements, Elements::Positions)
    }

    /// The memory of a block, if it is already what a register of `part` would hold.
    #[inline(always)]
    pub fn in_place(&self, block: Block, part: Part, narrow: Option<Size>) -> Option<&[u8]> {
        let elements = match self.walk.packed_range(block) {
            Some(range) => self.elements.slice(range),
            None => self.pattern.as_ref()?.of_block(block)?,
        };
        elements.as_register(part, narrow)
    }

    /// Reads `part` of a block into `out`.
    pub fn read(&self, block: Block, part: Part, out: &mut [u32], runs: &mut Vec<Run>) {
        let once = self.short_period(block).map_or(block, |len| Block::linear(block.first, len));
        self.walk.runs(once, runs);
        self.elements.load(runs, part, out);
        repeat(out, once.len() << usize::from(part == Part::Whole));
    }

    /// As `read`, for an input of bytes or halves and a register of the same.
    pub fn read_narrow(&self, block: Block, out: &mut [u8], runs: &mut Vec<Run>) {
        let once = self.short_period(block).map_or(block, |len| Block::linear(block.first, len));
        self.walk.runs(once, runs);
        self.elements.copy(runs, out);
        repeat(out, out.len() / block.len() * once.len());
    }

    /// The length of a pattern that repeats within `block`, and so is worth reading only once.
    fn short_period(&self, block: Block) -> Option<usize> {
        self.walk.period().filter(|&period| block.rows == 1 && 2 * period <= block.cols)
    }
}

/// Fills `out` with copies of its first `filled` items, by doubling.
pub fn repeat<T: Copy>(out: &mut [T], mut filled: usize) {
    while filled < out.len() {
        let count = filled.min(out.len() - filled);
        out.copy_within(..count, filled);
        filled += count;
    }
}
