//! Small products, and narrow ones of a few rows. Each row of `b` must be contiguous. Nothing is packed, since that
//! would cost more than the product.

use bytemuck::cast_slice;
use isobit_core::float_mode;
use pulp::{Arch, Simd, WithSimd};

use super::block::{Block, add_sums};

/// The rows whose chains run side by side.
pub const ROWS: usize = 4;
/// The most terms in a product of more rows for which this beats packing.
pub const MOST_TERMS: usize = 1 << 13;

/// Adds the block's product to `out`.
pub fn add(block: Block<'_>, out: &mut [f32]) {
    float_mode::with_default(|| Arch::new().dispatch(Product { block, out }));
}

struct Product<'a> {
    block: Block<'a>,
    out: &'a mut [f32],
}

impl WithSimd for Product<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Block { a, b, m, n, depth, is_first } = self.block;
        for top in (0..m).step_by(ROWS) {
            // A tile that passes the end repeats the last row, and drops those sums.
            let mut rows: [&[f32]; ROWS] = [&[]; ROWS];
            for (number, row) in rows.iter_mut().enumerate() {
                *row = a.row((top + number).min(m - 1), depth);
            }
            for left in (0..n).step_by(S::F32_LANES) {
                let cols = S::F32_LANES.min(n - left);
                let mut sums = [simd.splat_f32s(0.0); ROWS];
                for step in 0..depth {
                    let run = &b.data[left + step * b.col_stride..][..cols];
                    let right = simd.partial_load_f32s(run);
                    for (sum, row) in sums.iter_mut().zip(rows) {
                        *sum = simd.mul_add_f32s(
                            simd.splat_f32s(row[step * a.col_stride]),
                            right,
                            *sum,
                        );
                    }
                }
                for (row, sums) in (top..m).zip(sums) {
                    add_sums(
                        &mut self.out[row * n + left..][..cols],
                        cast_slice(&[sums]),
                        is_first,
                    );
                }
            }
        }
    }
}
