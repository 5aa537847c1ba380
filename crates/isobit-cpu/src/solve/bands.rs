//! Left-looking LU and Cholesky, in bands of one panel's columns.
//!
//! A thread takes the next band, subtracts the terms of each earlier band in turn, and finishes it.
//! The band stays in that thread's cache meanwhile. It needs the band before it only for the last
//! group, so one panel is finished while the other threads subtract.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock, PoisonError};

use bytemuck::cast_slice_mut;
use isobit_core::job::{Factor, PANEL};

use super::eliminate::{Runs, eliminate_row};
use super::field::Field;
use super::group::subtract_in_band;
use super::panel::Panel;
use crate::matmul::with_scratch;
use crate::memory::prefetch;
use crate::tasks::{in_parallel, in_parallel_chunks, vectorized_floats};

/// A row of a band. Zeros pad those of the last.
type Row<T> = [T; PANEL];

/// A band's rows lie too far apart in the matrix for the processor to foresee them, so they are
/// asked for this many ahead.
const AHEAD: usize = 8;

/// The first row that a band holds. Cholesky has nothing above the diagonal.
fn top(job: &Factor, band: usize) -> usize {
    if job.cholesky { band * PANEL } else { 0 }
}

/// The elements of all bands.
pub fn space(job: &Factor) -> usize {
    (0..job.n.div_ceil(PANEL)).map(|band| (job.n - top(job, band)) * PANEL).sum()
}

/// A band whose elements are final. The exchanges of later bands have not moved its rows.
struct Finished<'a, T> {
    rows: &'a [Row<T>],
    /// For each column in turn, the row on its diagonal and that of its pivot.
    exchanges: Vec<[usize; 2]>,
}

struct Band<'a, T> {
    /// The thread that finishes the band takes this.
    space: Mutex<&'a mut [Row<T>]>,
    finished: OnceLock<Finished<'a, T>>,
}

struct Bands<'a, T> {
    job: &'a Factor,
    bands: Vec<Band<'a, T>>,
}

impl<'a, T: Field> Bands<'a, T> {
    fn new(job: &'a Factor, mut space: &'a mut [Row<T>]) -> Self {
        let band = |number: usize| {
            let own = space.split_off_mut(..job.n - top(job, number)).expect("all bands fit");
            Band { space: Mutex::new(own), finished: OnceLock::new() }
        };
        Self { job, bands: (0..job.n.div_ceil(PANEL)).map(band).collect() }
    }

    /// Finishes a band of `matrix`, or waits for the thread that is at it. That one waits only for
    /// earlier bands and never enters rayon, so no wait is endless.
    fn finished(&self, matrix: &[T], number: usize) -> &Finished<'a, T> {
        let band = &self.bands[number];
        band.finished.get_or_init(|| {
            let mut space = band.space.lock().unwrap_or_else(PoisonError::into_inner);
            let rows = std::mem::take(&mut *space);
            self.load(matrix, number, rows);
            for before in 0..number {
                let earlier = self.finished(matrix, before);
                match self.job.cholesky {
                    true => reduce_cholesky(rows, earlier),
                    false => reduce_lu(rows, earlier, before * PANEL),
                }
            }
            let exchanges = self.finish_panel(number, rows);
            Finished { rows, exchanges }
        })
    }

    fn load(&self, matrix: &[T], number: usize, rows: &mut [Row<T>]) {
        let (n, first) = (self.job.n, number * PANEL);
        for (i, row) in (top(self.job, number)..).zip(rows) {
            prefetch(matrix, (i + AHEAD) * n + first, PANEL);
            let given = &matrix[i * n + first..(i + 1) * n];
            match given.first_chunk() {
                Some(whole) => *row = *whole,
                None => {
                    row[..given.len()].copy_from_slice(given);
                    row[given.len()..].fill(T::zeroed());
                }
            }
        }
    }

    /// Finishes a band from its diagonal down, and gives its exchanges.
    fn finish_panel(&self, number: usize, rows: &mut [Row<T>]) -> Vec<[usize; 2]> {
        let (first, mut exchanges) = (number * PANEL, Vec::with_capacity(PANEL));
        let rows = rows[first - top(self.job, number)..].as_flattened_mut();
        with_scratch(
            Panel::<T>::space(self.job.n - first) * T::PARTS,
            |space: &mut [T::Part]| {
                vectorized_floats(
                    #[inline(always)]
                    || {
                        let mut panel = Panel::load(rows, PANEL, cast_slice_mut(space));
                        for j in panel.columns() {
                            match self.job.cholesky {
                                true => panel.cholesky_column(j),
                                false => exchanges.push([first + j, first + panel.lu_column(j)]),
                            }
                        }
                        panel.store(rows, PANEL);
                    },
                );
            },
        );
        exchanges
    }
}

/// Makes the exchanges of the `earlier` band, whose diagonal starts at row `first`, finishes the
/// rows of `u` beside that, and subtracts their terms from the rows below.
fn reduce_lu<T: Field>(rows: &mut [Row<T>], earlier: &Finished<'_, T>, first: usize) {
    let (square, l) = earlier.rows[first..].split_at(PANEL);
    vectorized_floats(
        #[inline(always)]
        || {
            for &[row, pivot] in &earlier.exchanges {
                rows.swap(row, pivot);
            }
            for (k, factors) in square.iter().enumerate() {
                let (done, rest) = rows[first..].split_at_mut(k);
                let above = Runs { elements: done.as_flattened(), stride: PANEL };
                eliminate_row(&mut rest[0], &factors[..k], above);
            }
        },
    );
    let (u, below) = rows[first..].split_at_mut(PANEL);
    subtract_in_band(l, u, below);
}

/// Subtracts the terms of the `earlier` band. The conjugates of its columns are the `u` of the
/// recipe.
fn reduce_cholesky<T: Field>(rows: &mut [Row<T>], earlier: &Finished<'_, T>) {
    let l = &earlier.rows[earlier.rows.len() - rows.len()..];
    let mut u = [[T::zeroed(); PANEL]; PANEL];
    for (col, factors) in l.iter().take(PANEL).enumerate() {
        for (row, factor) in u.iter_mut().zip(factors) {
            row[col] = factor.conj();
        }
    }
    subtract_in_band(l, &u, rows);
}

/// The row that stands at each place, once these bands have made their exchanges.
fn order_after<T>(bands: &[&Finished<'_, T>], n: usize) -> Vec<u32> {
    let mut order = Vec::from_iter(0..n as u32);
    for &[row, pivot] in bands.iter().flat_map(|band| &band.exchanges) {
        order.swap(row, pivot);
    }
    order
}

/// Copies the bands to the matrix, each with the exchanges of the later ones.
fn store<T: Field>(job: &Factor, bands: &[&Finished<'_, T>], matrix: &mut [T]) {
    let n = job.n;
    let orders = Vec::from_iter((1..=bands.len()).map(|later| order_after(&bands[later..], n)));
    in_parallel_chunks(matrix, PANEL * n, PANEL * n, &|square, rows| {
        let held = if job.cholesky { square + 1 } else { bands.len() };
        for (number, band) in bands[..held].iter().enumerate() {
            let places = &orders[number][square * PANEL..];
            for (row, &place) in rows.chunks_exact_mut(n).zip(places) {
                let from = &band.rows[place as usize - top(job, number)];
                let out = &mut row[number * PANEL..];
                match out.first_chunk_mut() {
                    Some(whole) => *whole = *from,
                    None => out.copy_from_slice(&from[..out.len()]),
                }
            }
        }
    });
}

/// Factors one matrix in its [`space`], and gives the order of its rows.
pub fn factor<T: Field>(job: &Factor, matrix: &mut [T], order: &mut [u32], space: &mut [T]) {
    let (bands, next) = (Bands::new(job, space.as_chunks_mut().0), AtomicUsize::new(0));
    let count = bands.bands.len();
    in_parallel(count, job.n * job.n / 4, &|_| {
        let numbers = std::iter::repeat_with(|| next.fetch_add(1, Relaxed));
        for number in numbers.take_while(|&number| number < count) {
            bands.finished(matrix, number);
        }
    });
    let finished = Vec::from_iter((0..count).map(|number| bands.finished(matrix, number)));
    order.copy_from_slice(&order_after(&finished, job.n));
    store(job, &finished, matrix);
}
