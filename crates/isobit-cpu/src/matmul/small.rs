//! Small products, and narrow ones of a few rows. Each row of `b` must be contiguous. Nothing is packed, since that
//! would cost more than the product.

use isobit_core::float_mode;
use pulp::{Arch, Simd, WithSimd};

use super::block::{Block, add_vector};
use crate::scalar::Scalar;

/// The rows whose chains run side by side.
pub const ROWS: usize = 4;
/// The most terms in a product of more rows for which this beats packing.
pub const MOST_TERMS: usize = 1 << 13;

/// Adds the block's product to `out`.
pub fn add<T: Scalar>(block: Block<'_, T>, out: &mut [T]) {
    float_mode::with_default(|| Arch::new().dispatch(Product { block, out }));
}

struct Product<'a, T> {
    block: Block<'a, T>,
    out: &'a mut [T],
}

impl<T: Scalar> WithSimd for Product<'_, T> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Block { a, b, m, n, depth, is_first } = self.block;
        for top in (0..m).step_by(ROWS) {
            // A tile that passes the end repeats the last row, and drops those sums.
            let mut rows: [&[T]; ROWS] = [&[]; ROWS];
            for (number, row) in rows.iter_mut().enumerate() {
                *row = a.row((top + number).min(m - 1), depth);
            }
            for left in (0..n).step_by(T::lanes::<S>()) {
                let cols = T::lanes::<S>().min(n - left);
                let mut sums = [T::ZERO.splat(simd); ROWS];
                for step in 0..depth {
                    let run = &b.data[left + step * b.col_stride..][..cols];
                    let right = T::load(simd, run);
                    for (sum, row) in sums.iter_mut().zip(rows) {
                        *sum = row[step * a.col_stride].fma_lanes(simd, right, *sum);
                    }
                }
                for (row, sums) in (top..m).zip(sums) {
                    add_vector(simd, &mut self.out[row * n + left..][..cols], sums, is_first);
                }
            }
        }
    }
}
