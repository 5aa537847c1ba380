//! Transposing a small square in vector registers.

use bytemuck::Pod;

/// The side of the square.
pub const SIDE: usize = 4;

/// The rows of a square whose columns these are.
#[inline(always)]
pub fn transposed<T: Pod>(columns: [[T; SIDE]; SIDE]) -> [[T; SIDE]; SIDE] {
    // The compiler does not find these shuffles, and would move each word alone.
    #[cfg(target_arch = "x86_64")]
    if size_of::<T>() == 4 {
        use std::arch::x86_64::{__m128, _MM_TRANSPOSE4_PS};

        let [mut a, mut b, mut c, mut d]: [__m128; SIDE] = bytemuck::cast(columns);
        // SAFETY: it needs only SSE, which every x86-64 processor has.
        unsafe { _MM_TRANSPOSE4_PS(&mut a, &mut b, &mut c, &mut d) };
        return bytemuck::cast([a, b, c, d]);
    }
    let mut rows = columns;
    for (row, values) in rows.iter_mut().enumerate() {
        for (value, column) in values.iter_mut().zip(&columns) {
            *value = column[row];
        }
    }
    rows
}
