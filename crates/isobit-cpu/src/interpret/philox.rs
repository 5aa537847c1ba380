//! The pass that draws random words. Neighbouring positions share the block that they lie in.

use bytemuck::{cast_slice, cast_slice_mut};
use isobit_core::Width;
use isobit_core::recipe::philox::{self, BLOCK_WORDS};

use crate::fold::Element;
use crate::tasks::vectorized;

/// The blocks that are made together.
const BLOCKS: usize = 64;

/// Fills `out` with the words of one stream from `position` on.
#[inline(always)]
fn fill(position: u64, stream: u64, key: u64, mut out: &mut [u32]) {
    let (mut first, mut skipped) = (position / BLOCK_WORDS, (position % BLOCK_WORDS) as usize);
    let mut blocks = [[0; 2]; BLOCKS];
    while !out.is_empty() {
        let count = BLOCKS.min((skipped + out.len()).div_ceil(BLOCK_WORDS as usize));
        for (offset, block) in blocks[..count].iter_mut().enumerate() {
            *block = philox::block(first + offset as u64, stream, key);
        }
        let words: &[u32] = &cast_slice(&blocks)[skipped..];
        let (filled, rest) = out.split_at_mut(words.len().min(out.len()));
        filled.copy_from_slice(&words[..filled.len()]);
        (out, first, skipped) = (rest, first + BLOCKS as u64, 0);
    }
}

#[inline(always)]
fn draw<T: Element>(width: Width, out: &mut [T], [positions, streams, keys]: [&[u64]; 3]) {
    let (first, words) = (positions[0], width.words() as u64);
    let arguments = positions[..out.len()].iter().zip(streams).zip(keys);
    let are_neighbours = || {
        let (mut next, mut differences) = (first, first % words);
        for ((&position, &stream), &key) in arguments.clone() {
            differences |= (position ^ next) | (stream ^ streams[0]) | (key ^ keys[0]);
            next = next.wrapping_add(words);
        }
        differences == 0
    };
    let span = positions[out.len() - 1].checked_sub(first);
    if span == Some((out.len() as u64 - 1) * words) && are_neighbours() {
        return fill(first, streams[0], keys[0], cast_slice_mut(out));
    }
    for (out, ((&position, &stream), &key)) in out.iter_mut().zip(arguments) {
        *out = T::truncated(philox::at(position, stream, key, width));
    }
}

/// [`Typed::Philox`](isobit_core::ir::Typed::Philox). An argument may be longer than the result.
#[inline(never)]
pub fn apply(width: Width, out: &mut [u32], arguments: [&[u32]; 3]) {
    let arguments = arguments.map(cast_slice);
    vectorized(
        #[inline(always)]
        || match width {
            Width::Pair => draw::<u64>(Width::Pair, cast_slice_mut(out), arguments),
            Width::Word | Width::Byte => draw(Width::Word, out, arguments),
        },
    );
}
