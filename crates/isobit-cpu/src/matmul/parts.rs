//! A complex product of `f64`s with a thin side. Scalar chains read the separate parts straight from memory.

use std::sync::Arc;

use isobit_core::job::{MATMUL_BLOCK, Matmul, MatmulParts, Matrix};
use isobit_core::{Buffer, Result};

use super::block::{Side, add_sums};
use super::direct::wraps;
use crate::memory::{Heap, view};
use crate::tasks::{in_parallel_chunks, vectorized_floats};

/// With a longer short side, interleaving the parts for a real product is faster.
const MOST_LINES: usize = 3;
/// The results whose chains run side by side: enough to hide the latency of `fma`.
const ABREAST: usize = 4;
/// The complex terms in a block. Each is two real ones.
const BLOCK: usize = MATMUL_BLOCK / 2;
/// About how many terms are handed to a thread at a time.
const TASK_TERMS: usize = 1 << 14;

/// The chains of some blocks of one depth, by block, then row, then column.
struct Chains<'a> {
    /// The parts of the rows of `a`, and of the columns of `b`, from the first block on.
    a: [Side<'a, f64>; 2],
    b: [Side<'a, f64>; 2],
    m: usize,
    n: usize,
    depth: usize,
}

impl Chains<'_> {
    /// Fills `sums` with both parts of every chain's sum.
    fn run(&self, sums: &mut [[f64; 2]]) {
        let share = (TASK_TERMS / self.depth).next_multiple_of(ABREAST);
        in_parallel_chunks(sums, share, 2 * share * self.depth, &|task, sums| {
            vectorized_floats(
                #[inline(always)]
                || self.run_from(task * share, sums),
            );
        });
    }

    #[inline(always)]
    fn run_from(&self, first: usize, sums: &mut [[f64; 2]]) {
        let &Self { a, b, m, n, depth } = self;
        let (mut col, mut row, mut block) = (first % n, first / n % m, first / (m * n));
        let sides = [a[0], a[1], b[0], b[1]];
        // The spare chains of the last group repeat earlier ones, and their sums are dropped.
        let mut lines = [sides.map(|side| side.row(0, depth).as_ptr()); ABREAST];
        for out in sums.chunks_mut(ABREAST) {
            for lines in &mut lines[..out.len()] {
                for ((line, side), number) in lines.iter_mut().zip(sides).zip([row, row, col, col])
                {
                    *line = side.starting_at(0, block * BLOCK).row(number, depth).as_ptr();
                }
                if wraps(&mut col, n) && wraps(&mut row, m) {
                    block += 1;
                }
            }
            let mut sums = [[0.0; 2]; ABREAST];
            for step in 0..depth {
                for ([real, imag], lines) in sums.iter_mut().zip(lines) {
                    // SAFETY: each pointer starts a slice that reaches the last of `depth` steps.
                    let term =
                        |part: usize| unsafe { *lines[part].add(step * sides[part].col_stride) };
                    let (a_real, a_imag, b_real, b_imag) = (term(0), term(1), term(2), term(3));
                    *real = a_imag.mul_add(-b_imag, a_real.mul_add(b_real, *real));
                    *imag = a_imag.mul_add(b_real, a_real.mul_add(b_imag, *imag));
                }
            }
            out.copy_from_slice(&sums[..out.len()]);
        }
    }
}

/// `None` for a batch, and unless a side is thin.
pub fn matmul_parts<'a>(heap: &Arc<Heap>, job: &MatmulParts<'a>) -> Result<Option<[Buffer; 2]>> {
    let Matmul { batch, m, n, k, .. } = job.real;
    if batch > 1 || m.min(n) > MOST_LINES {
        return Ok(None);
    }
    let side = |matrix: Matrix<'a>| -> Result<Side<'a, f64>> {
        Ok(Side::new(view(matrix.buffer)?, matrix, 0))
    };
    let a = [side(job.real.a)?, side(job.imag.a)?];
    let b = [side(job.real.b.transposed())?, side(job.imag.b.transposed())?];

    // The last block may be short. Those before it are whole.
    let last = (k - 1) / BLOCK * BLOCK;
    let blocks = heap.overwrite(k.div_ceil(BLOCK) * m * n, |sums: &mut [[f64; 2]]| {
        let (of_whole, of_last) = sums.split_at_mut(sums.len() - m * n);
        if last > 0 {
            Chains { a, b, m, n, depth: BLOCK }.run(of_whole);
        }
        let [a, b] = [a, b].map(|parts| parts.map(|part| part.starting_at(0, last)));
        Chains { a, b, m, n, depth: k - last }.run(of_last);
    })?;
    let sums: &[[f64; 2]] = view(&blocks)?;
    let total = |part: usize| {
        heap.overwrite(m * n, |out: &mut [f64]| {
            vectorized_floats(
                #[inline(always)]
                || {
                    for (number, block) in sums.chunks(m * n).enumerate() {
                        for (out, sum) in out.chunks_exact_mut(1).zip(block) {
                            add_sums(out, &[sum[part]], number == 0);
                        }
                    }
                },
            );
        })
    };
    Ok(Some([total(0)?, total(1)?]))
}
