//! Gathering a row-major tile from memory in which its columns are runs.

use bytemuck::{Pod, cast_slice_mut};

use crate::interpret::Elements;
use crate::memory::prefetch;
use crate::tasks::vectorized;
use crate::transpose::{Baseline, SIDE, Transpose, wide};
use crate::walk::{Run, moved};

/// The side of the largest square.
pub const LARGEST_SIDE: usize = 8;
/// The rows that are written before the next columns are read. They stay in the first cache level.
const STRIP: usize = 64;
/// How many columns ahead memory is asked for. They lie too far apart for the processor to foresee them.
const AHEAD: usize = 16;
/// Fewer bytes are taken to be in the second cache level, where asking for them costs more than it saves.
const CACHED_BYTES: usize = 256 << 10;

/// Where the elements of a tile lie: each at the wrapping sum of its row's position and its column's.
#[derive(Clone, Copy)]
pub struct Tile<'a> {
    /// The runs of rows, in order.
    pub rows: &'a [Run],
    pub cols: &'a [usize],
    /// The distance between two rows, once they are gathered.
    pub pitch: usize,
}

impl Tile<'_> {
    /// The elements that [`gather`](Self::gather) may write past a tile whose rows are `pitch` apart.
    pub fn spare_elements(pitch: usize) -> usize {
        LARGEST_SIDE * (pitch + 1)
    }

    /// Fills `out` with the tile's elements.
    pub fn gather(self, elements: Elements<'_>, out: &mut [u32]) {
        let longest_run = self.rows.iter().map(|run| run.len).max().unwrap_or(0);
        let is_large = longest_run.min(self.cols.len()) > SIDE;
        match (elements, wide()) {
            (Elements::Bytes(data), _) => {
                self.gather_by::<_, 8>(Baseline, data, cast_slice_mut(out))
            }
            (Elements::Halves(data), _) => {
                self.gather_by::<_, 4>(Baseline, data, cast_slice_mut(out))
            }
            (Elements::Words(data), Some(wide)) if is_large => {
                self.gather_by::<_, 8>(wide, data, out)
            }
            (Elements::Words(data), _) => self.gather_by::<_, 4>(Baseline, data, out),
            (Elements::Pairs(data), Some(wide)) => {
                self.gather_by::<_, 4>(wide, data, cast_slice_mut(out))
            }
            (Elements::Pairs(data), None) => {
                self.gather_by::<_, 4>(Baseline, data, cast_slice_mut(out))
            }
            (Elements::Positions, _) => unreachable!("a gathered input is in memory"),
        }
    }

    #[inline(never)]
    fn gather_by<T: Pod, const N: usize>(
        self,
        transpose: impl Transpose<T, N>,
        data: &[T],
        out: &mut [T],
    ) {
        // A narrow tile touches few lines, so its strips may be longer.
        let height = STRIP * (STRIP / self.cols.len()).clamp(1, 4);
        vectorized(
            #[inline(always)]
            || {
                for run in self.rows {
                    for top in (0..run.len).step_by(height) {
                        let position = moved(run.position, top, run.stride);
                        let strip = Run { len: height.min(run.len - top), position, ..*run };
                        let out = &mut out[(run.at + top) * self.pitch..];
                        match strip.stride {
                            1 => self.in_squares(transpose, data, strip, out),
                            _ => self.one_by_one(data, strip, out),
                        }
                    }
                }
            },
        );
    }

    /// Fills the rows of a run whose elements are neighbours.
    ///
    /// A square that sticks out writes to places that come later, and so are filled again or are spare.
    #[inline(always)]
    fn in_squares<T: Pod, const N: usize>(
        self,
        transpose: impl Transpose<T, N>,
        data: &[T],
        run: Run,
        out: &mut [T],
    ) {
        let Self { cols, pitch, .. } = self;
        let squares = run.len.div_ceil(N);
        let starts = data.len().saturating_sub(squares * N - 1);
        for left in (0..cols.len()).step_by(N) {
            // The last square overlaps the one before it, or else repeats the last column.
            let left = left.min(cols.len().saturating_sub(N));
            let band = &cols[left..cols.len().min(left + N)];
            let mut positions = match band.first_chunk::<N>() {
                Some(&whole) => whole,
                None => std::array::from_fn(|col| band[col.min(band.len() - 1)]),
            };
            positions
                .iter_mut()
                .for_each(|position| *position = position.wrapping_add(run.position));
            if positions.iter().fold(false, |is_past, &position| is_past | (position >= starts)) {
                // A whole square would read past the end of the data.
                Self { cols: band, ..self }.one_by_one(data, run, &mut out[left..]);
                continue;
            }
            if size_of_val(data) > CACHED_BYTES && squares > 2 {
                for &later in cols.iter().skip(left + AHEAD).take(N) {
                    prefetch(data, run.position.wrapping_add(later), run.len);
                }
            }

            let out = out[left..][..(squares * N - 1) * pitch + N].as_mut_ptr();
            for top in (0..squares * N).step_by(N) {
                let zeros = [T::zeroed(); N];
                let mut columns = [&zeros; N];
                for (column, position) in columns.iter_mut().zip(positions) {
                    // SAFETY: `squares * N` elements follow each position, as it is below `starts`.
                    *column = unsafe { &*data.as_ptr().add(position + top).cast() };
                }
                for (row, values) in transpose.rows(columns).iter().enumerate() {
                    // SAFETY: `out` was cut to hold `N` elements in each of `squares * N` rows.
                    unsafe { out.add((top + row) * pitch).cast::<[T; N]>().write(*values) };
                }
            }
        }
    }

    #[inline(never)]
    fn one_by_one<T: Pod>(self, data: &[T], run: Run, out: &mut [T]) {
        // The inner loop runs along the longer side.
        if run.len > self.cols.len() {
            for (number, &col) in self.cols.iter().enumerate() {
                let column = Run {
                    at: number,
                    step: self.pitch,
                    position: run.position.wrapping_add(col),
                    ..run
                };
                column.places().for_each(|(at, position)| out[at] = data[position]);
            }
            return;
        }
        for (row, out) in out.chunks_mut(self.pitch).take(run.len).enumerate() {
            let start = moved(run.position, row, run.stride);
            out.iter_mut()
                .zip(self.cols)
                .for_each(|(out, &col)| *out = data[start.wrapping_add(col)]);
        }
    }
}
