//! A complex product with a small result, as a real one of twice the depth. Only one block of the operands' parts is
//! interleaved at a time, so it stays in the cache.

use std::ops::Range;
use std::sync::Arc;

use isobit_core::{Buffer, Result, float_mode};

use super::block::{Block, Parts, Side, with_scratch};
use super::{SMALL_RESULT, add_blocks, packed, thin};
use crate::memory::Heap;
use crate::scalar::Scalar;

/// With a longer side, even one block would not stay in the cache.
const LONGEST_SIDE: usize = 128;

pub fn suits(m: usize, n: usize) -> bool {
    m.max(n) <= LONGEST_SIDE && 2 * m * n <= SMALL_RESULT
}

/// Fills rows of `depth` elements of `a`, in which the two parts take turns.
fn interleave(a: Parts<'_>, depth: usize, out: &mut [f64]) {
    for (row, out) in out.chunks_mut(2 * depth).enumerate() {
        let [real, imag] = a.map(|part| part.row(row, depth));
        for (term, out) in out.as_chunks_mut().0.iter_mut().enumerate() {
            *out = [real[term * a[0].col_stride], imag[term * a[1].col_stride]];
        }
    }
}

/// Fills a row for each term of the `n` lines of `b`, and after it one for `i b`. The real parts come first in each.
fn with_turned(b: Parts<'_>, n: usize, out: &mut [f64]) {
    for (term, out) in out.chunks_mut(4 * n).enumerate() {
        let (plain, turned) = out.split_at_mut(2 * n);
        for (part, out) in b.iter().zip(plain.chunks_mut(n)) {
            let Side { data, row_stride, .. } = part.starting_at(0, term);
            out.iter_mut().enumerate().for_each(|(line, out)| *out = data[line * row_stride]);
        }
        let (real, imag) = plain.split_at(n);
        turned.iter_mut().zip(imag).for_each(|(out, &imag)| *out = -imag);
        turned[n..].copy_from_slice(real);
    }
}

/// The parts of `a`, of `m x depth`, times the transpose of `b`, of `n x depth`.
pub fn multiply(
    heap: &Arc<Heap>,
    a: Parts<'_>,
    b: Parts<'_>,
    [m, n, depth]: [usize; 3],
) -> Result<[Buffer; 2]> {
    let is_narrow = 2 * n <= thin::MOST_VECTORS * f64::host_lanes();
    let kernel = if is_narrow { thin::add_few_columns } else { packed::add };
    let add_block = |terms: Range<usize>, is_first: bool, totals: &mut [f64]| {
        let depth = terms.len();
        let [a, b] = [a, b].map(|parts| parts.map(|part| part.starting_at(0, terms.start / 2)));
        with_scratch((m + 2 * n) * depth, |scratch: &mut [f64]| {
            let (left, right) = scratch.split_at_mut(m * depth);
            float_mode::with_default(|| {
                interleave(a, depth / 2, left);
                with_turned(b, n, right);
            });
            let a = Side { data: &*left, row_stride: depth, col_stride: 1 };
            let b = Side { data: &*right, row_stride: 1, col_stride: 2 * n };
            kernel(Block { a, b, m, n: 2 * n, depth, is_first }, totals);
        });
    };
    let mut both = vec![0.0; 2 * m * n];
    add_blocks([m, 2 * n, 2 * depth], &mut both, &add_block);
    let part = |first: usize| {
        heap.overwrite(m * n, |out: &mut [f64]| {
            for (out, row) in out.chunks_mut(n).zip(both.chunks(2 * n)) {
                out.copy_from_slice(&row[first..][..n]);
            }
        })
    };
    Ok([part(0)?, part(n)?])
}
