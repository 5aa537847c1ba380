//! A packed matrix of short rows times a vector. With the length of a row known, the compiler
//! unrolls each chain and sets neighbouring rows side by side.

use super::block::Block;
use crate::scalar::Scalar;
use crate::tasks::{TASK, in_parallel_chunks, vectorized_floats};

/// The lengths of a row for which there is a loop.
pub const LENGTHS: std::ops::RangeInclusive<usize> = 2..=8;

/// Writes the product of a block, which has all terms and one column, to `out`.
pub fn multiply<T: Scalar>(block: Block<'_, T>, out: &mut [T]) {
    let loops = [
        rows::<T, 2>,
        rows::<T, 3>,
        rows::<T, 4>,
        rows::<T, 5>,
        rows::<T, 6>,
        rows::<T, 7>,
        rows::<T, 8>,
    ];
    let (run, share) = (loops[block.depth - LENGTHS.start()], TASK / block.depth);
    in_parallel_chunks(out, share, TASK, &|task, out| {
        run(Block { a: block.a.starting_at(task * share, 0), ..block }, out);
    });
}

fn rows<T: Scalar, const LEN: usize>(Block { a, b, .. }: Block<'_, T>, out: &mut [T]) {
    let factors: [T; LEN] = std::array::from_fn(|term| b.starting_at(0, term).data[0]);
    vectorized_floats(
        #[inline(always)]
        move || {
            for (out, row) in out.iter_mut().zip(a.data.as_chunks::<LEN>().0) {
                let mut sum = T::ZERO;
                for term in 0..LEN {
                    sum = row[term].fma(factors[term], sum);
                }
                *out = T::ZERO.plus(sum);
            }
        },
    );
}
