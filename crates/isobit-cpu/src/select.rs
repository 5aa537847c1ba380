//! Packed marks: making them from a source or a byte search, and listing them.

use std::sync::Arc;

use isobit_core::job::{Find, Positions};
use isobit_core::{Buffer, Result, Source, Width};
use memchr::memmem::Finder;
use rayon::prelude::*;

use crate::interpret::{Compiled, Wanted};
use crate::memory::{Heap, view};
use crate::tasks::{TASK, in_parallel_chunks, task_count, vectorized};
use crate::walk::Block;

pub fn mark(heap: &Arc<Heap>, source: &Source<'_>) -> Result<Buffer> {
    let (compiled, len) =
        (Compiled::new(source, &[Wanted::low(Width::Word).narrowed(Width::Byte)])?, source.len());
    // The length of a block is a multiple of 32.
    let block = compiled.block();
    let share = len.div_ceil(task_count(len)).max(1).next_multiple_of(block);
    heap.overwrite(len.div_ceil(32), |out: &mut [u32]| {
        in_parallel_chunks(out, share / 32, share, &|task, out| {
            let mut evaluator = compiled.evaluator();
            for (first, out) in (task * share..).step_by(block).zip(out.chunks_mut(block / 32)) {
                evaluator.evaluate(Block::linear(first, block.min(len - first)), &[]);
                match evaluator.bytes() {
                    Some(flags) => pack_bytes(flags, out),
                    None => pack(evaluator.result(0), out),
                }
            }
        });
    })
}

/// Packs the lowest bit of each of `flags`, 32 to a word.
fn pack(flags: &[u32], out: &mut [u32]) {
    vectorized(
        #[inline(always)]
        || {
            for (out, flags) in out.iter_mut().zip(flags.chunks(32)) {
                let mut word = 0;
                for (bit, flag) in (0..flags.len() as u32).zip(flags) {
                    word |= (flag & 1) << bit;
                }
                *out = word;
            }
        },
    );
}

/// As [`pack`], for flags that are bytes.
fn pack_bytes(flags: &[u8], out: &mut [u32]) {
    // The product moves the lowest bit of each of eight bytes into its top byte.
    let of_eight = |flags: [u8; 8]| {
        let lowest = u64::from_le_bytes(flags) & 0x0101_0101_0101_0101;
        (lowest.wrapping_mul(0x0102_0408_1020_4080) >> 56) as u8
    };
    let of_word = |flags: &[u8; 32]| {
        u32::from_le_bytes(std::array::from_fn(|i| of_eight(flags.as_chunks().0[i])))
    };
    let (whole, rest) = flags.as_chunks();
    out.iter_mut().zip(whole).for_each(|(out, flags)| *out = of_word(flags));
    if !rest.is_empty() {
        let mut padded = [0; 32];
        padded[..rest.len()].copy_from_slice(rest);
        out[whole.len()] = of_word(&padded);
    }
}

pub fn find(heap: &Arc<Heap>, job: &Find<'_>) -> Result<Buffer> {
    let (text, finder) = (&view::<u8>(job.text)?[..job.len], Finder::new(job.pattern));
    heap.fill(job.len.div_ceil(32), |out: &mut [u32]| {
        out.par_chunks_mut(TASK / 32).enumerate().for_each(|(task, out)| {
            let window = &text[task * TASK..job.len.min((task + 1) * TASK + job.pattern.len() - 1)];
            let mut from = 0;
            while let Some(at) = finder.find(&window[from..]).map(|at| at + from) {
                out[at / 32] |= 1 << (at % 32);
                from = at + 1;
            }
        });
    })
}

pub fn positions(heap: &Arc<Heap>, job: &Positions<'_>) -> Result<Buffer> {
    listed(heap, &view(job.bits)?[..job.words], view(job.ends)?, job.count, job.width)
}

/// [`Backend::list_marks`](isobit_core::Backend::list_marks).
pub fn list_marks(
    heap: &Arc<Heap>,
    marks: &Buffer,
    words: usize,
    width: Width,
) -> Result<(Buffer, usize)> {
    marks.must_hold(words, 4)?;
    let bits = &view::<u32>(marks)?[..words];
    let (mut ends, mut count) = (Vec::with_capacity(words.div_ceil(Positions::TILE)), 0);
    vectorized(
        #[inline(always)]
        || {
            for tile in bits.chunks(Positions::TILE) {
                count += tile.iter().map(|word| word.count_ones()).sum::<u32>() as usize;
                ends.push(count as u64);
            }
        },
    );
    Ok((listed(heap, bits, &ends, count, width)?, count))
}

fn listed(
    heap: &Arc<Heap>,
    bits: &[u32],
    ends: &[u64],
    count: usize,
    width: Width,
) -> Result<Buffer> {
    match width {
        Width::Pair => heap.fill(count, |out| list(bits, ends, 0, out, &|at| at as u64)),
        _ => heap.fill(count, |out| list(bits, ends, 0, out, &|at| at as u32)),
    }
}

/// Lists the set bits of whole tiles, of which the first is number `tile`.
fn list<T: Send>(
    bits: &[u32],
    ends: &[u64],
    tile: usize,
    mut out: &mut [T],
    index: &(impl Fn(usize) -> T + Sync),
) {
    if task_count(bits.len() * 32) > 1 {
        let half = bits.len() / Positions::TILE / 2;
        let before = tile.checked_sub(1).map_or(0, |previous| ends[previous]);
        let count = (ends[tile + half - 1].saturating_sub(before) as usize).min(out.len());
        let ((left, right), (low, high)) =
            (bits.split_at(half * Positions::TILE), out.split_at_mut(count));
        rayon::join(
            || list(left, ends, tile, low, index),
            || list(right, ends, tile + half, high, index),
        );
        return;
    }
    vectorized(
        #[inline(always)]
        || {
            for (place, mut word) in (tile * Positions::TILE..).zip(bits.iter().copied()) {
                let count = out.len().min(word.count_ones() as usize);
                let own = out.split_off_mut(..count).expect("the count fits");
                if let Ok(full) = <&mut [T; 32]>::try_from(&mut *own) {
                    full.iter_mut()
                        .enumerate()
                        .for_each(|(bit, out)| *out = index(place * 32 + bit));
                    continue;
                }
                for out in own {
                    *out = index(place * 32 + word.trailing_zeros() as usize);
                    word &= word - 1;
                }
            }
        },
    );
}
