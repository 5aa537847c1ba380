//! Transposing in vector registers: a small square, and a tile of such squares.

use bytemuck::Pod;

use crate::walk::{Run, moved};

/// The side of a square of words or pairs.
pub const SIDE: usize = 4;
/// The side of a square of bytes.
pub const BYTE_SIDE: usize = 8;
/// The rows that are written before the next columns are read. They stay in the first cache level.
const STRIP: usize = 64;
/// How many columns ahead memory is asked for. They lie too far apart for the processor to foresee them.
const AHEAD: usize = 16;

/// The rows of a square whose columns these are.
#[inline(always)]
pub fn transposed<T: Pod, const N: usize>(columns: [[T; N]; N]) -> [[T; N]; N] {
    let mut rows = columns;
    #[cfg(target_arch = "x86_64")]
    if shuffle(&mut rows) {
        return rows;
    }
    for (row, values) in rows.iter_mut().enumerate() {
        for (value, column) in values.iter_mut().zip(&columns) {
            *value = column[row];
        }
    }
    rows
}

/// Transposes a square of a size that it knows, and says whether it did. The compiler does not find
/// these shuffles, and would move each element alone.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
fn shuffle<T: Pod, const N: usize>(square: &mut [[T; N]; N]) -> bool {
    use std::arch::x86_64::*;

    use bytemuck::{cast, cast_slice, cast_slice_mut, pod_read_unaligned as read};

    let from: &[u8] = cast_slice(square.as_flattened());
    // SAFETY: these need only SSE2, which every x86-64 processor has.
    unsafe {
        match (size_of::<T>(), N) {
            (1, BYTE_SIDE) => {
                let columns: [i64; 8] = read(from);
                let column = |col: usize| _mm_cvtsi64_si128(columns[col]);
                let two = |col: usize| _mm_unpacklo_epi8(column(col), column(col + 1));
                let (a, b, c, d) = (two(0), two(2), two(4), two(6));
                let (top_left, top_right) = (_mm_unpacklo_epi16(a, b), _mm_unpacklo_epi16(c, d));
                let (low_left, low_right) = (_mm_unpackhi_epi16(a, b), _mm_unpackhi_epi16(c, d));
                let rows: [u8; 64] = cast([
                    _mm_unpacklo_epi32(top_left, top_right),
                    _mm_unpackhi_epi32(top_left, top_right),
                    _mm_unpacklo_epi32(low_left, low_right),
                    _mm_unpackhi_epi32(low_left, low_right),
                ]);
                cast_slice_mut(square.as_flattened_mut()).copy_from_slice(&rows);
            }
            (4, SIDE) => {
                let [mut a, mut b, mut c, mut d]: [__m128; 4] = read(from);
                _MM_TRANSPOSE4_PS(&mut a, &mut b, &mut c, &mut d);
                let rows: [u8; 64] = cast([a, b, c, d]);
                cast_slice_mut(square.as_flattened_mut()).copy_from_slice(&rows);
            }
            _ => return false,
        }
    }
    true
}

/// Asks for the cache lines of `len` elements from `position` on, which need not exist.
#[inline(always)]
fn prefetch<T>(data: &[T], position: usize, len: usize) {
    let start = data.as_ptr().wrapping_add(position).cast::<i8>();
    for _line in (0..len * size_of::<T>() + 63).step_by(64).map(|byte| start.wrapping_add(byte)) {
        #[cfg(target_arch = "x86_64")]
        // SAFETY: every x86-64 has SSE, and a prefetch is harmless at any address.
        unsafe {
            std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(_line);
        }
    }
}

/// The elements that [`gather_tile`] may write past a tile whose rows are `pitch` apart.
pub fn spare_elements(pitch: usize) -> usize {
    BYTE_SIDE * (pitch + 1)
}

/// Fills a row-major tile whose rows are `pitch` apart, in squares of side `N`. An element lies in `data`
/// at the wrapping sum of its row's position and its column's. The runs of `rows` are in order.
#[inline(never)]
pub fn gather_tile<T: Pod, const N: usize>(
    data: &[T],
    rows: &[Run],
    cols: &[usize],
    pitch: usize,
    tile: &mut [T],
) {
    // A narrow tile touches few lines, so its strips may be longer.
    let strip = STRIP * (STRIP / cols.len()).clamp(1, 4);
    for run in rows {
        for top in (0..run.len).step_by(strip) {
            let (position, len) = (moved(run.position, top, run.stride), strip.min(run.len - top));
            let out = &mut tile[(run.at + top) * pitch..];
            let strip = Run { len, position, ..*run };
 match strip.stride {
                1 => in_squares::<T, N>(data, strip, cols, pitch, out),
                _ => one_by_one(data, strip, cols, pitch, out),
            }
        }
    }
}

/// Fills the rows of a run whose elements are neighbours.
///
/// A square that sticks out writes to places that come later, and so are filled again or are spare.
#[inline(always)]
fn in_squares<T: Pod, const N: usize>(
    data: &[T],
    run: Run,
    cols: &[usize],
    pitch: usize,
    out: &mut [T],
) {
    let squares = run.len.div_ceil(N);
    let last = cols.len() - 1;
    'bands: for left in (0..cols.len()).step_by(N) {
        // The last square overlaps the one before it.
        let left = left.min(cols.len().saturating_sub(N));
        let mut columns: [&[[T; N]]; N] = [&[]; N];
        for (col, column) in (left..).zip(&mut columns) {
            let from = &data[run.position.wrapping_add(cols[col.min(last)])..];
            let Some(whole) = from.as_chunks().0.get(..squares) else {
                // A whole square would read past the end of the data.
                one_by_one(data, run, &cols[left..cols.len().min(left + N)], pitch, &mut out[left..]);
                continue 'bands;
            };
            *column = whole;
            if let Some(&later) = cols.get(col + AHEAD) {
                prefetch(data, run.position.wrapping_add(later), run.len);
            }
        }
        let out = out[left..][..(squares * N - 1) * pitch + N].as_mut_ptr();
        for square in 0..squares {
            let mut values = [[T::zeroed(); N]; N];
            for (values, column) in values.iter_mut().zip(columns) {
                *values = column[square];
            }
            for (row, values) in (square * N..).zip(transposed(values)) {
                // SAFETY: `out` was cut to hold `N` elements in each of `squares * N` rows.
                unsafe { out.add(row * pitch).cast::<[T; N]>().write(values) };
            }
        }
    }
}

fn one_by_one<T: Pod>(data: &[T], run: Run, cols: &[usize], pitch: usize, out: &mut [T]) {
    for (row, out) in out.chunks_mut(pitch).take(run.len).enumerate() {
        let start = moved(run.position, row, run.stride);
        out.iter_mut().zip(cols).for_each(|(out, &col)| *out = data[start.wrapping_add(col)]);
    }
}
