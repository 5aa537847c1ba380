//! Products with few results or few terms. Nothing is packed: scalar chains read straight from memory, and
//! several run side by side, whether they are of different elements, matrices or blocks.

use isobit_core::float_mode;
use isobit_core::job::{MATMUL_BLOCK, Matmul};

use super::block::add_sums;
use crate::scalar::Scalar;
use crate::tasks::{in_parallel_chunks, vectorized_floats};

/// The chains that run side by side: enough to hide the latency of `fma`.
const CHAINS: usize = 6;
/// The most results, and else the most terms, of a matrix for which this beats the other kernels.
const MOST_RESULTS: usize = 4;
const MOST_TERMS: usize = 128;
/// From this many results on, starting each chain costs more than a vector for each row does.
const FEWEST_IN_VECTORS: usize = 16;
/// About how many terms are handed to a thread at a time.
const TASK_TERMS: usize = 1 << 14;
/// The most sums of blocks that are kept before they are added up, unless one block alone has more.
const MOST_SUMS: usize = 1 << 14;

pub fn suits(&Matmul { b, m, n, k, .. }: &Matmul<'_>) -> bool {
    let fills_vectors = b.col_stride == 1 && n >= 4 && m * n >= FEWEST_IN_VECTORS;
    m * n <= MOST_RESULTS || ((m * n).saturating_mul(k) <= MOST_TERMS && !fills_vectors)
}

/// The chains of a product, by matrix, then block, then row, then column.
struct Chains<'a, T> {
    job: &'a Matmul<'a>,
    a: &'a [T],
    b: &'a [T],
    /// The blocks of each matrix, the first term of the first, and the terms in each.
    blocks: usize,
    first_term: usize,
    depth: usize,
}

impl<T: Scalar> Chains<'_, T> {
    /// Fills `sums` with the sum of every chain.
    fn run(&self, sums: &mut [T]) {
        let share = (TASK_TERMS / self.depth).next_multiple_of(CHAINS);
        in_parallel_chunks(sums, share, share * self.depth, &|task, sums| {
            vectorized_floats(
                #[inline(always)]
                || self.run_from(task * share, sums),
            );
        });
    }

    #[inline(always)]
    fn run_from(&self, first: usize, sums: &mut [T]) {
        let &Matmul { a, b, m, n, .. } = self.job;
        let (mut col, mut row) = (first % n, first / n % m);
        let (mut block, mut matrix) =
            (first / (m * n) % self.blocks, first / (m * n * self.blocks));
        let (a_len, b_len) =
            ((self.depth - 1) * a.col_stride + 1, (self.depth - 1) * b.row_stride + 1);
        // The spare chains of the last group repeat earlier ones, and their sums are dropped.
        let mut factors = [(self.a[..a_len].as_ptr(), self.b[..b_len].as_ptr()); CHAINS];
        for out in sums.chunks_mut(CHAINS) {
            for factors in &mut factors[..out.len()] {
                let term = self.first_term + block * MATMUL_BLOCK;
                let left = a.from(row, term).offset + matrix * a.batch_stride;
                let right = b.from(term, col).offset + matrix * b.batch_stride;
                *factors = (self.a[left..][..a_len].as_ptr(), self.b[right..][..b_len].as_ptr());
                if wraps(&mut col, n) && wraps(&mut row, m) && wraps(&mut block, self.blocks) {
                    matrix += 1;
                }
            }
            let mut sums = [T::ZERO; CHAINS];
            for step in 0..self.depth {
                for (sum, (left, right)) in sums.iter_mut().zip(factors) {
                    // SAFETY: each pointer starts a slice that reaches the last of `depth` steps.
                    let (x, y) = unsafe {
                        (*left.add(step * a.col_stride), *right.add(step * b.row_stride))
                    };
                    *sum = x.fma(y, *sum);
                }
            }
            add_sums(out, &sums, true);
        }
    }
}

/// Counts one up, and says whether that went round to 0.
#[inline(always)]
pub fn wraps(counter: &mut usize, end: usize) -> bool {
    *counter = if *counter + 1 == end { 0 } else { *counter + 1 };
    *counter == 0
}

/// Writes the products of a job, whose operands lie in `a` and `b`, to `out`.
pub fn multiply<T: Scalar>(job: &Matmul<'_>, a: &[T], b: &[T], out: &mut [T]) {
    // The last block may be short. Those before it are whole.
    let whole = (job.k - 1) / MATMUL_BLOCK;
    let first_term = whole * MATMUL_BLOCK;
    Chains { job, a, b, blocks: 1, first_term, depth: job.k - first_term }.run(out);
    if whole == 0 {
        return;
    }
    let (results, at_once) = (job.m * job.n, (MOST_SUMS / out.len()).clamp(1, whole));
    let (mut totals, mut sums) = (vec![T::ZERO; out.len()], vec![T::ZERO; at_once * out.len()]);
    for first in (0..whole).step_by(at_once) {
        let blocks = at_once.min(whole - first);
        let sums = &mut sums[..blocks * out.len()];
        Chains { job, a, b, blocks, first_term: first * MATMUL_BLOCK, depth: MATMUL_BLOCK }
            .run(sums);
        float_mode::with_default(|| {
            for (totals, sums) in totals.chunks_mut(results).zip(sums.chunks(blocks * results)) {
                sums.chunks(results).for_each(|block| add_sums(totals, block, false));
            }
        });
    }
    float_mode::with_default(|| add_sums(out, &totals, false));
}
