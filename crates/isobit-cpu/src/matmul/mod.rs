//! The matrix product.
//!
//! In every kernel, each SIMD lane runs one element's `fma` chain in order. So neither the choice of
//! kernel nor the number of lanes can change a bit.

mod along_rows;
mod block;
mod complex;
mod direct;
mod exact;
mod interleaving;
mod packed;
mod parts;
mod short_rows;
mod small;
mod tall_parts;
mod thin;

use std::ops::Range;
use std::sync::Arc;

use isobit_core::job::{MATMUL_BLOCK, Matmul, MatmulAny, Terms};
use isobit_core::{Buffer, Result, float_mode};

pub use self::block::with_scratch;
use self::block::{Block, Side, add_sums, column_strips};
pub use self::complex::complex_matmul;
pub use self::parts::matmul_parts;
use crate::memory::{Heap, view};
use crate::scalar::Scalar;
use crate::tasks::in_parallel_chunks;

/// A result of up to this many elements cannot keep the threads busy, so they take a block each.
const SMALL_RESULT: usize = 1 << 14;
const BLOCKS_AT_ONCE: usize = 64;
/// Transposing an element of the result costs about as much as reading this many of an operand.
const TRANSPOSING_COST: usize = 2;

/// How each matrix of a batch is multiplied.
#[derive(Clone, Copy)]
struct Plan<T> {
    /// Adds one block's product to the result.
    kernel: fn(Block<'_, T>, &mut [T]),
    /// Whether the operands change places, so that the kernel gives the transpose of the result.
    is_transposed: bool,
}

impl<T: Scalar> Plan<T> {
    /// Packing pays only where each element is used many times. Elsewhere the larger operand is read
    /// in place, by the kernel that follows its order in memory.
    fn new(job: &Matmul<'_>) -> Self {
        let &Matmul { a, b, m, n, k, .. } = job;
        let plain = |kernel| Self { kernel, is_transposed: false };
        let transposed = |kernel| Self { kernel, is_transposed: true };
        let narrow = thin::MOST_VECTORS * T::host_lanes();
        let shortest = if m.min(n) <= 2 { thin::SHORTEST_RUN_OF_FEW } else { thin::SHORTEST_RUN };
        let is_long = |len: usize| len >= shortest;
        let can_transpose = m.min(n) == 1 || k >= TRANSPOSING_COST * m.min(n);
        let a_is_by_columns = a.row_stride == 1 && a.col_stride > 1 && is_long(m);
        let is_small =
            (m * n).saturating_mul(k) <= small::MOST_TERMS || (m <= small::ROWS && n <= narrow);

        if n == 1 && short_rows::LENGTHS.contains(&k) && (a.row_stride, a.col_stride) == (k, 1) {
            plain(short_rows::multiply)
        } else if is_small && b.col_stride == 1 && n > 2 {
            plain(small::add)
        } else if m <= thin::MOST_ROWS && b.col_stride == 1 && is_long(n) {
            plain(thin::add_few_rows)
        } else if n <= thin::MOST_ROWS && a.row_stride == 1 && is_long(m) && can_transpose {
            transposed(thin::add_few_rows)
        } else if m < n && m <= narrow && b.col_stride != 1 && can_transpose {
            transposed(thin::add_few_columns)
        } else if n <= narrow && !(a_is_by_columns && can_transpose) {
            plain(thin::add_few_columns)
        } else {
            plain(packed::add)
        }
    }
}

pub fn matmul<T: Scalar>(heap: &Arc<Heap>, job: &Matmul<'_>) -> Result<Buffer> {
    let &Matmul { batch, m, n, k, .. } = job;
    let (a_data, b_data) = (view(job.a.buffer)?, view(job.b.buffer)?);
    if direct::suits(job) {
        return heap.overwrite(batch * m * n, |out| direct::multiply(job, a_data, b_data, out));
    }
    let plan = Plan::new(job);
    let multiply = |index: usize, out: &mut [T]| {
        let a = Side::new(a_data, job.a, index);
        let b = Side::new(b_data, job.b.transposed(), index);
        let (a, b, m, n) = if plan.is_transposed { (b, a, n, m) } else { (a, b, m, n) };
        add_blocks([m, n, k], out, &|terms, is_first, totals| {
            let [a, b] = [a, b].map(|side| side.starting_at(0, terms.start));
            (plan.kernel)(Block { a, b, m, n, depth: terms.len(), is_first }, totals);
        });
    };
    let product = heap.overwrite(batch * m * n, |out: &mut [T]| {
        in_parallel_chunks(out, m * n, thin::cost(m, n, k), &multiply);
    })?;
    if !plan.is_transposed || m.min(n) == 1 {
        return Ok(product);
    }

    let transposes: &[T] = view(&product)?;
    heap.overwrite(batch * m * n, |out: &mut [T]| {
        in_parallel_chunks(out, m * n, m * n, &|index, out| {
            transpose(&transposes[index * m * n..][..m * n], m, out);
        });
    })
}

/// `None` for an exact product that is faster as dot products.
pub fn matmul_any(heap: &Arc<Heap>, job: &MatmulAny<'_>) -> Result<Option<Buffer>> {
    let multiply = match job.terms {
        Terms::F64 => matmul::<f64>,
        Terms::U32 => matmul::<u32>,
        Terms::U64 => matmul::<u64>,
        Terms::ExactF32 => return exact::multiply(heap, &job.product),
        Terms::F32InF64 | Terms::I8x4 | Terms::U8x4 => return Ok(None),
    };
    multiply(heap, &job.product).map(Some)
}

/// Writes the transpose of `matrix`, whose rows have `cols` elements, to `out`.
fn transpose<T: Scalar>(matrix: &[T], cols: usize, out: &mut [T]) {
    const STRIP: usize = 1024;
    const BAND: usize = 16;
    let rows = matrix.len() / cols;
    let mut strips = column_strips(out, rows, 0..rows, STRIP);
    in_parallel_chunks(&mut strips, 1, STRIP * cols, &|index, strip| {
        let bands = matrix[index * STRIP * cols..].chunks(BAND * cols).take(STRIP / BAND);
        for (band, lines) in bands.enumerate() {
            for (col, out) in strip[0].iter_mut().enumerate() {
                let column = lines[col..].iter().step_by(cols);
                out[band * BAND..].iter_mut().zip(column).for_each(|(out, &value)| *out = value);
            }
        }
    });
}

/// Adds a range of terms to some totals, or starts them if the flag is set.
type AddBlock<'a, T> = dyn Fn(Range<usize>, bool, &mut [T]) + Sync + 'a;

/// Writes a product of any depth to `out`, as the sum of its blocks in order.
fn add_blocks<T: Scalar>([m, n, depth]: [usize; 3], out: &mut [T], add_block: &AddBlock<T>) {
    let terms = |block: usize| block * MATMUL_BLOCK..depth.min((block + 1) * MATMUL_BLOCK);
    let cost = thin::cost(m, n, MATMUL_BLOCK);
    let blocks = depth.div_ceil(MATMUL_BLOCK);
    if blocks == 1 || out.len() > SMALL_RESULT {
        return (0..blocks).for_each(|block| add_block(terms(block), block == 0, out));
    }

    let mut sums = vec![T::ZERO; blocks.min(BLOCKS_AT_ONCE) * out.len()];
    for group in (0..blocks).step_by(BLOCKS_AT_ONCE) {
        let sums = &mut sums[..(blocks - group).min(BLOCKS_AT_ONCE) * out.len()];
        in_parallel_chunks(sums, out.len(), cost, &|index, sums| {
            add_block(terms(group + index), true, sums);
        });
        float_mode::with_default(|| {
            for (index, sums) in sums.chunks(out.len()).enumerate() {
                add_sums(out, sums, group + index == 0);
            }
        });
    }
}
