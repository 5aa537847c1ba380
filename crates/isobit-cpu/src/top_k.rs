//! The largest elements of each row, in one pass.
//!
//! Candidates gather until there are too many, and are then cut to the best `k`. The worst of those is a
//! threshold, which few later elements pass.

use std::cmp::Reverse;
use std::ops::Range;
use std::sync::Arc;

use bytemuck::{Pod, cast_slice};
use isobit_core::ir::{End, Typed};
use isobit_core::job::{Sorted, TopK};
use isobit_core::{Buffer, DType, Result, Width};

use crate::memory::{Heap, view};
use crate::tasks::{in_parallel_chunks, task_count, vectorized_floats};
use crate::walk::moved;

/// Where `k` is more than the length of a row over this, a sort of the row is faster.
const LARGEST_SHARE: usize = 4;
/// A sort is also faster for a row shorter than this.
const SHORTEST_ROW: usize = 32;
/// The elements that are ranked together, and those that are held against the threshold together.
const BLOCK: usize = 256;
const GROUP: usize = 16;
/// The fewest candidates beyond `k` that are worth a cut.
const FEWEST_SPARE: usize = 16;

/// An element's rank and its column. The best is the least.
type Candidate = (Reverse<i64>, u32);

/// Writes a number for each key that orders and ties as it does.
#[inline(never)]
fn rank(keys: &[u8], dtype: DType, ranks: &mut [i64]) {
    #[inline(always)]
    fn each<T: Pod>(keys: &[u8], ranks: &mut [i64], rank: impl Fn(T) -> i64) {
        ranks.iter_mut().zip(cast_slice(keys)).for_each(|(out, &key)| *out = rank(key));
    }
    let of_float = |dtype: DType, bits: u64| Typed::Rank(dtype, End::High).apply(bits, 0, 0) as i64;
    vectorized_floats(
        #[inline(always)]
        || match dtype {
            DType::F32 => each(keys, ranks, |key: u32| of_float(DType::F32, key.into())),
            DType::F64 => each(keys, ranks, |key: u64| of_float(DType::F64, key) ^ i64::MIN),
            DType::I32 => each(keys, ranks, |key: i32| key.into()),
            DType::U32 => each(keys, ranks, |key: u32| key.into()),
            DType::I64 => each(keys, ranks, |key: i64| key),
            DType::U64 => each(keys, ranks, |key: i64| key ^ i64::MIN),
            _ => each(keys, ranks, |key: u8| key.into()),
        },
    );
}

/// The best elements of a row so far.
struct Selection {
    k: usize,
    candidates: Vec<Candidate>,
    /// What a later element must exceed, since it loses a tie. Before the first cut there may be none.
    threshold: Option<i64>,
}

impl Selection {
    /// Takes the next elements, of which the first is in column `first`.
    #[inline(never)]
    fn take(&mut self, ranks: &[i64], first: usize) {
        vectorized_floats(
            #[inline(always)]
            || {
                for (first, group) in (first..).step_by(GROUP).zip(ranks.chunks(GROUP)) {
                    self.take_group(group, first);
                }
            },
        );
    }

    #[inline(always)]
    fn take_group(&mut self, ranks: &[i64], first: usize) {
        let (takes_all, threshold) = (self.threshold.is_none(), self.threshold.unwrap_or(0));
        if let Ok(whole) = <&[i64; GROUP]>::try_from(ranks)
            && !whole.iter().fold(takes_all, |passes, &rank| passes | (rank > threshold))
        {
            return;
        }
        // Each is written, and only one that passes is kept. That takes no branch.
        let mut passed = [(Reverse(0), 0); GROUP];
        let mut count = 0;
        for (col, &rank) in (first..).zip(ranks) {
            passed[count % GROUP] = (Reverse(rank), col as u32);
            count += usize::from(takes_all | (rank > threshold));
        }
        self.candidates.extend_from_slice(&passed[..count]);
        if self.candidates.len() >= self.k + self.k.max(FEWEST_SPARE) {
            self.cut();
        }
    }

    /// Keeps only the best `k`.
    #[inline(never)]
    fn cut(&mut self) {
        if self.candidates.len() > self.k {
            let (_, &mut (Reverse(worst), _), _) = self.candidates.select_nth_unstable(self.k - 1);
            self.threshold = Some(worst);
            self.candidates.truncate(self.k);
        }
    }
}

/// The rows of a job.
struct Rows<'a, T> {
    job: &'a TopK<'a>,
    data: &'a [T],
}

impl<T: Pod + Send + Sync> Rows<'_, T> {
    fn position(&self, row: usize, col: usize) -> usize {
        let layout = self.job.keys.layout;
        moved(moved(layout.offset(), row, layout.strides()[0]), col, layout.strides()[1])
    }

    /// Gives `visit` the ranks of these columns of a row, a block at a time, with the column of the first.
    fn each_block(&self, row: usize, cols: Range<usize>, visit: &mut dyn FnMut(&[i64], usize)) {
        let stride = self.job.keys.layout.strides()[1];
        let (mut gathered, mut ranks) = ([T::zeroed(); BLOCK], [0; BLOCK]);
        for first in cols.clone().step_by(BLOCK) {
            let (start, len) = (self.position(row, first), BLOCK.min(cols.end - first));
            let keys = if stride == 1 {
                &self.data[start..][..len]
            } else {
                for (step, key) in gathered[..len].iter_mut().enumerate() {
                    *key = self.data[moved(start, step, stride)];
                }
                &gathered[..len]
            };
            rank(cast_slice(keys), self.job.keys.dtype, &mut ranks);
            visit(&ranks[..len], first);
        }
    }

    /// A rank that the best `k` of a long run of columns exceed: one below the least of the last `k`. Without it,
    /// every element of an ascending row would become a candidate.
    fn first_threshold(&self, row: usize, cols: &Range<usize>) -> Option<i64> {
        let k = self.job.k;
        if cols.len() < BLOCK.max(LARGEST_SHARE * k) {
            return None;
        }
        let mut least = i64::MAX;
        self.each_block(row, cols.end - k..cols.end, &mut |ranks, _| {
            least = ranks.iter().copied().fold(least, i64::min);
        });
        least.checked_sub(1)
    }

    /// The best `k` of these columns of a row, in any order. They replace `candidates`.
    fn select(&self, row: usize, cols: Range<usize>, candidates: &mut Vec<Candidate>) {
        candidates.clear();
        let threshold = self.first_threshold(row, &cols);
        let mut selection =
            Selection { k: self.job.k, candidates: std::mem::take(candidates), threshold };
        self.each_block(row, cols, &mut |ranks, first| selection.take(ranks, first));
        selection.cut();
        *candidates = selection.candidates;
    }

    /// As `select`, for a whole row that `parts` tasks share.
    fn select_in_parts(&self, row: usize, len: usize, parts: usize) -> Vec<Candidate> {
        let share = len.div_ceil(parts);
        let mut best = vec![Vec::new(); len.div_ceil(share)];
        in_parallel_chunks(&mut best, 1, share, &|part, best| {
            self.select(row, part * share..len.min((part + 1) * share), &mut best[0]);
        });
        best.concat()
    }

    fn top_k(&self, heap: &Arc<Heap>) -> Result<Sorted> {
        let (k, shape) = (self.job.k, self.job.keys.layout.shape());
        let (rows, len) = (shape[0], shape[1]);
        let parts = (task_count(rows * len) / rows).min(len / k / GROUP);
        let band = (GROUP * BLOCK).div_ceil(len);
        let columns = heap.overwrite(rows * k, |out: &mut [u32]| {
            in_parallel_chunks(out, band * k, band * len, &|number, out| {
                let mut best = Vec::new();
                for (row, out) in (number * band..).zip(out.chunks_mut(k)) {
                    match parts {
                        0 | 1 => self.select(row, 0..len, &mut best),
                        _ => best = self.select_in_parts(row, len, parts),
                    }
                    best.sort_unstable();
                    out.iter_mut().zip(&best).for_each(|(out, &(_, col))| *out = col);
                }
            });
        })?;
        let chosen = view::<u32>(&columns)?;
        let keys = heap.overwrite(rows * k, |out: &mut [T]| {
            in_parallel_chunks(out, k, k, &|row, out| {
                for (out, &col) in out.iter_mut().zip(&chosen[row * k..]) {
                    *out = self.data[self.position(row, col as usize)];
                }
            });
        })?;
        Ok(Sorted { keys, payload: Some(columns) })
    }
}

/// [`Backend::top_k`](isobit_core::Backend::top_k).
pub fn top_k(heap: &Arc<Heap>, job: &TopK<'_>) -> Result<Option<Sorted>> {
    fn run<T: Pod + Send + Sync>(
        heap: &Arc<Heap>,
        job: &TopK<'_>,
        keys: &Buffer,
    ) -> Result<Sorted> {
        Rows::<T> { job, data: view(keys)? }.top_k(heap)
    }
    if job.keys.layout.shape()[1] < SHORTEST_ROW.max(job.k * LARGEST_SHARE) {
        return Ok(None);
    }
    let run = match job.keys.dtype.width() {
        Width::Byte => run::<u8>,
        Width::Word => run::<u32>,
        Width::Pair => run::<u64>,
    };
    run(heap, job, job.keys.buffer).map(Some)
}
