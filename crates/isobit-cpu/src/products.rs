//! The product of each line, and of each prefix, one level of blocks at a time.

use std::sync::Arc;

use bytemuck::Pod;
use isobit_core::job::{Axis, Products};
use isobit_core::{Buffer, DType, Result, float_mode};

use crate::memory::{Heap, view, view_mut};
use crate::scalar::Real;
use crate::tasks::{TASK, in_parallel_chunks, vectorized_floats};

const BLOCK: usize = Products::BLOCK;
/// Shorter rows would fill little of a vector.
const FEWEST_COLS: usize = 8;

/// A number that can be multiplied. Integers wrap.
trait Number: Pod + Send + Sync {
    fn times(self, other: Self) -> Self;
    /// This with the canonical NaN for any other.
    fn finished(self) -> Self;
}

macro_rules! numbers {
    ($($($type:ty),* => |$a:ident, $b:ident| $product:expr, $finished:expr;)*) => {$($(
        impl Number for $type {
            #[inline(always)]
            fn times(self, $b: Self) -> Self {
                let $a = self;
                $product
            }

            #[inline(always)]
            fn finished(self) -> Self {
                let $a = self;
                $finished
            }
        }
    )*)*};
}

numbers! {
    u8, u16, u32, u64, i64 => |a, b| a.wrapping_mul(b), a;
    f32, f64 => |a, b| a * b, a.canonical();
    [f32; 2] => |a, b| [a[0] * b[0] - a[1] * b[1], a[0] * b[1] + a[1] * b[0]], [a[0].canonical(), a[1].canonical()];
}

/// `None` for numbers that are not packed, and for a type that is not kept in one buffer.
pub fn run(heap: &Arc<Heap>, job: &Products<'_>) -> Result<Option<Buffer>> {
    use DType::*;
    if (job.start, job.step) != (0, 1) {
        return Ok(None);
    }
    let multiply = match (job.dtype, job.is_running) {
        (F32, false) => totals::<f32, f32>,
        (F64, false) => totals::<f64, f64>,
        (Complex32, false) => totals::<[f32; 2], [f32; 2]>,
        (I8, false) => totals::<i8, i64>,
        (I16, false) => totals::<i16, i64>,
        (I32, false) => totals::<i32, i64>,
        (U8, false) => totals::<u8, i64>,
        (U16, false) => totals::<u16, i64>,
        (U32, false) => totals::<u32, i64>,
        (I64 | U64, false) => totals::<i64, i64>,
        (F32, true) => prefixes::<f32>,
        (F64, true) => prefixes::<f64>,
        (Complex32, true) => prefixes::<[f32; 2]>,
        (I8 | U8, true) => prefixes::<u8>,
        (I16 | U16, true) => prefixes::<u16>,
        (I32 | U32, true) => prefixes::<u32>,
        (I64 | U64, true) => prefixes::<u64>,
        _ => return Ok(None),
    };
    multiply(heap, job.factors, job.axis).map(Some)
}

/// The lines of the blocks' products.
fn above(axis: Axis) -> Axis {
    Axis { len: axis.len.div_ceil(BLOCK), ..axis }
}

/// One block of neighbouring lines.
#[derive(Clone, Copy)]
struct Block {
    /// The index along the outer axis, and the number of the block on its lines.
    group: usize,
    number: usize,
    /// The first of its rows among those of all groups, and their number.
    first_row: usize,
    rows: usize,
}

/// The blocks of lines along `axis`, in the order of memory from the one with this index on.
#[inline(always)]
fn blocks_from(axis: Axis, index: usize) -> impl Iterator<Item = Block> {
    let count = above(axis).len;
    let (mut group, mut number) = (index / count, index % count);
    std::iter::repeat_with(move || {
        let rows = BLOCK.min(axis.len - number * BLOCK);
        let block = Block { group, number, first_row: group * axis.len + number * BLOCK, rows };
        (group, number) = if number + 1 == count { (group + 1, 0) } else { (group, number + 1) };
        block
    })
}

/// The product of each block.
fn next_level<T: Pod + Sync + Into<R>, R: Number>(
    heap: &Arc<Heap>,
    factors: &Buffer,
    axis: Axis,
) -> Result<Buffer> {
    let (x, inner) = (view::<T>(factors)?, axis.inner);
    let share = TASK.div_ceil(BLOCK * inner);
    let product =
        |run: &[T]| run[1..].iter().fold(run[0].into(), |product: R, &x| product.times(x.into()));
    heap.overwrite(axis.lines() * above(axis).len, |out: &mut [R]| {
        in_parallel_chunks(out, share * inner, share * inner * BLOCK, &|task, out| {
            vectorized_floats(
                #[inline(always)]
                || {
                    for (out, block) in
                        out.chunks_exact_mut(inner).zip(blocks_from(axis, task * share))
                    {
                        let run = &x[block.first_row * inner..][..block.rows * inner];
                        match out {
                            // A block of a known length needs no loop.
                            [only] if run.len() == BLOCK => {
                                *only = product(&run[..BLOCK]).finished()
                            }
                            [only] => *only = product(run).finished(),
                            _ if inner < FEWEST_COLS => multiply_columns(run, out),
                            _ => multiply_rows(run, out),
                        }
                    }
                },
            );
        });
    })
}

/// As [`multiply_rows`], one column at a time.
#[inline(always)]
fn multiply_columns<T: Copy + Into<R>, R: Number>(rows: &[T], out: &mut [R]) {
    let inner = out.len();
    for (col, out) in out.iter_mut().enumerate() {
        let (mut product, mut place): (R, usize) = (rows[col].into(), col + inner);
        while let Some(&x) = rows.get(place) {
            (product, place) = (product.times(x.into()), place + inner);
        }
        *out = product.finished();
    }
}

/// Writes the product of each column of `rows` to `out`.
#[inline(always)]
fn multiply_rows<T: Copy + Into<R>, R: Number>(rows: &[T], out: &mut [R]) {
    let (first, rest) = rows.split_at(out.len());
    out.iter_mut().zip(first).for_each(|(out, &x)| *out = x.into());
    for row in rest.chunks_exact(out.len()) {
        out.iter_mut().zip(row).for_each(|(out, &x)| *out = out.times(x.into()));
    }
    out.iter_mut().for_each(|out| *out = out.finished());
}

fn totals<T: Pod + Sync + Into<R>, R: Number>(
    heap: &Arc<Heap>,
    factors: &Buffer,
    mut axis: Axis,
) -> Result<Buffer> {
    let mut level = next_level::<T, R>(heap, factors, axis)?;
    while axis.len > BLOCK {
        axis = above(axis);
        level = next_level::<R, R>(heap, &level, axis)?;
    }
    Ok(level)
}

/// Replaces each row of a block by the product of the rows up to it.
#[inline(always)]
fn within_block<T: Number>(block: &mut [T], inner: usize) {
    let (mut before, rest) = block.split_at_mut(inner);
    for row in rest.chunks_exact_mut(inner) {
        row.iter_mut().zip(&*before).for_each(|(x, before)| *x = before.times(*x));
        before = row;
    }
}

/// Turns the factors of a block into the products of their prefixes. Each of `levels` has, for each of its places, the
/// product within its own block.
#[inline(always)]
fn finish_block<T: Number>(out: &mut [T], block: Block, inner: usize, levels: &[(&[T], usize)]) {
    within_block(out, inner);
    let mut place = block.number;
    for &(level, len) in levels {
        if !place.is_multiple_of(BLOCK) {
            let before = &level[(block.group * len + place - 1) * inner..][..inner];
            for row in out.chunks_exact_mut(inner) {
                row.iter_mut().zip(before).for_each(|(x, before)| *x = before.times(*x));
            }
        }
        place /= BLOCK;
    }
    out.iter_mut().for_each(|x| *x = x.finished());
}

fn prefixes<T: Number>(heap: &Arc<Heap>, factors: &Buffer, axis: Axis) -> Result<Buffer> {
    let (mut levels, mut top, inner) = (Vec::<(Buffer, usize)>::new(), axis, axis.inner);
    while top.len > BLOCK {
        let level = next_level::<T, T>(heap, levels.last().map_or(factors, |level| &level.0), top)?;
        top = above(top);
        levels.push((level, top.len));
    }
    for (level, len) in &mut levels {
        let groups = view_mut::<T>(level)?.chunks_mut(*len * inner);
        let blocks = groups.flat_map(|group| group.chunks_mut(BLOCK * inner));
        float_mode::with_default(|| blocks.for_each(|block| within_block(block, inner)));
    }
    let levels: Vec<(&[T], usize)> =
        levels.iter().map(|(level, len)| Ok((view(level)?, *len))).collect::<Result<_>>()?;

    // A task is some whole groups, or some whole blocks of one.
    let (x, group_len) = (view::<T>(factors)?, axis.len * inner);
    let (groups, blocks) = (TASK.div_ceil(group_len), TASK.div_ceil(BLOCK * inner));
    let task_len = if groups > 1 { groups * group_len } else { blocks * BLOCK * inner };
    let finish = |first_block: usize, mut out: &mut [T]| {
        for block in blocks_from(axis, first_block) {
            let Some(own) = out.split_off_mut(..block.rows * inner) else { return };
            let from = &x[block.first_row * inner..][..own.len()];
            if inner == 1 && own.len() == BLOCK {
                // A block of a known length stays in registers.
                let mut whole: [T; BLOCK] = std::array::from_fn(|place| from[place]);
                finish_block(&mut whole, block, 1, &levels);
                own.copy_from_slice(&whole);
            } else {
                own.copy_from_slice(from);
                finish_block(own, block, inner, &levels);
            }
        }
    };
    heap.overwrite(axis.outer * group_len, |out: &mut [T]| {
        in_parallel_chunks(out, groups * group_len, groups * group_len, &|number, out| {
            in_parallel_chunks(out, task_len, task_len, &|task, out| {
                float_mode::with_default(|| {
                    finish(number * groups * above(axis).len + task * blocks, out)
                });
            });
        });
    })
}
