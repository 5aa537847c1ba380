//! Transposing a small square in vector registers.
//!
//! The compiler does not find these shuffles, and would move each element alone.

use bytemuck::Pod;

/// The side of the square that every processor has a form for.
pub const SIDE: usize = 4;

/// A way to transpose squares of `N x N` elements of type `T`.
pub trait Transpose<T, const N: usize>: Copy + Sync {
    /// The rows of a square whose columns these are.
    fn rows(self, columns: [&[T; N]; N]) -> [[T; N]; N];
}

/// The instructions that every processor of the host's architecture has.
#[derive(Clone, Copy)]
pub struct Baseline;

impl<T: Pod, const N: usize> Transpose<T, N> for Baseline {
    #[inline(always)]
    fn rows(self, columns: [&[T; N]; N]) -> [[T; N]; N] {
        #[cfg(target_arch = "x86_64")]
        if let Some(rows) = x86::with_sse2(columns) {
            return rows;
        }
        let mut rows = [[T::zeroed(); N]; N];
        for (row, values) in rows.iter_mut().enumerate() {
            for (value, column) in values.iter_mut().zip(columns) {
                *value = column[row];
            }
        }
        rows
    }
}

/// The instructions that transpose eight words a side, or four pairs, if the host has them.
#[cfg(target_arch = "x86_64")]
pub fn wide() -> Option<pulp::x86::V3> {
    pulp::x86::V3::try_new()
}

#[cfg(not(target_arch = "x86_64"))]
pub fn wide() -> Option<Baseline> {
    None
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;

    use bytemuck::{Pod, cast, cast_slice, cast_slice_mut, pod_read_unaligned};
    use pulp::x86::V3;

    use super::Transpose;

    /// The part of a column that starts at this byte.
    #[inline(always)]
    fn read<T: Pod, V: Pod>(column: &[T], start: usize) -> V {
        pod_read_unaligned(&cast_slice(column)[start..][..size_of::<V>()])
    }

    /// The square that has the bytes of these vectors.
    #[inline(always)]
    fn square<T: Pod, V: Pod, const N: usize>(vectors: &[V]) -> [[T; N]; N] {
        let mut rows = [[T::zeroed(); N]; N];
        cast_slice_mut::<_, u8>(rows.as_flattened_mut()).copy_from_slice(cast_slice(vectors));
        rows
    }

    /// `None` unless it has eight bytes a side, or four words.
    #[inline(always)]
    pub fn with_sse2<T: Pod, const N: usize>(columns: [&[T; N]; N]) -> Option<[[T; N]; N]> {
        // SAFETY: these need only SSE2, which every x86-64 processor has.
        unsafe {
            match (size_of::<T>(), N) {
                (1, 8) => {
                    let mut twos = [_mm_setzero_si128(); 4];
                    for (two, columns) in twos.iter_mut().zip(columns.chunks(2)) {
                        let left = _mm_cvtsi64_si128(read(columns[0], 0));
                        let right = _mm_cvtsi64_si128(read(columns[1], 0));
                        *two = _mm_unpacklo_epi8(left, right);
                    }
                    let [a, b, c, d] = twos;
                    let (top_left, top_right) =
                        (_mm_unpacklo_epi16(a, b), _mm_unpacklo_epi16(c, d));
                    let (low_left, low_right) =
                        (_mm_unpackhi_epi16(a, b), _mm_unpackhi_epi16(c, d));
                    Some(square(&[
                        _mm_unpacklo_epi32(top_left, top_right),
                        _mm_unpackhi_epi32(top_left, top_right),
                        _mm_unpacklo_epi32(low_left, low_right),
                        _mm_unpackhi_epi32(low_left, low_right),
                    ]))
                }
                (4, 4) => {
                    let (mut a, mut b) = (read(columns[0], 0), read(columns[1], 0));
                    let (mut c, mut d) = (read(columns[2], 0), read(columns[3], 0));
                    _MM_TRANSPOSE4_PS(&mut a, &mut b, &mut c, &mut d);
                    Some(square(&[a, b, c, d]))
                }
                _ => None,
            }
        }
    }

    /// One half of each of two columns, side by side. Loading them so saves the shuffles between halves.
    #[inline(always)]
    fn halves<T: Pod>(simd: V3, left: &[T], right: &[T], half: usize) -> __m256 {
        simd.avx._mm256_set_m128(read(right, 16 * half), read(left, 16 * half))
    }

    impl<T: Pod> Transpose<T, 8> for V3 {
        #[inline(always)]
        fn rows(self, columns: [&[T; 8]; 8]) -> [[T; 8]; 8] {
            const { assert!(size_of::<T>() == 4) };
            let avx = self.avx;
            let mut rows = [[avx._mm256_setzero_ps(); 4]; 2];
            for (half, rows) in rows.iter_mut().enumerate() {
                let a = halves(self, columns[0], columns[4], half);
                let b = halves(self, columns[1], columns[5], half);
                let c = halves(self, columns[2], columns[6], half);
                let d = halves(self, columns[3], columns[7], half);
                let (top_left, top_right) =
                    (avx._mm256_unpacklo_ps(a, b), avx._mm256_unpacklo_ps(c, d));
                let (low_left, low_right) =
                    (avx._mm256_unpackhi_ps(a, b), avx._mm256_unpackhi_ps(c, d));
                *rows = [
                    avx._mm256_shuffle_ps::<0b01_00_01_00>(top_left, top_right),
                    avx._mm256_shuffle_ps::<0b11_10_11_10>(top_left, top_right),
                    avx._mm256_shuffle_ps::<0b01_00_01_00>(low_left, low_right),
                    avx._mm256_shuffle_ps::<0b11_10_11_10>(low_left, low_right),
                ];
            }
            square(&rows)
        }
    }

    impl<T: Pod> Transpose<T, 4> for V3 {
        #[inline(always)]
        fn rows(self, columns: [&[T; 4]; 4]) -> [[T; 4]; 4] {
            const { assert!(size_of::<T>() == 8) };
            let avx = self.avx;
            let mut rows = [[avx._mm256_setzero_pd(); 2]; 2];
            for (half, rows) in rows.iter_mut().enumerate() {
                let left = cast(halves(self, columns[0], columns[2], half));
                let right = cast(halves(self, columns[1], columns[3], half));
                *rows = [avx._mm256_unpacklo_pd(left, right), avx._mm256_unpackhi_pd(left, right)];
            }
            square(&rows)
        }
    }
}
