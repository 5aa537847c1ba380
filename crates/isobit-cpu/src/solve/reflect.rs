//! Householder's reflections inside a panel.

use std::sync::Arc;

use isobit_core::job::Reflect;
use isobit_core::{Buffer, Result};

use super::field::Field;
use crate::memory::{Heap, view_mut};
use crate::scalar::{Real, Scalar};
use crate::tasks::{in_parallel_chunks, vectorized_floats};

const LANES: usize = Reflect::LANES;
const CHUNK: usize = Reflect::CHUNK;

/// The sum of one chunk, in which `step` adds the term of an element of each slice to a chain. The first `skipped`
/// terms, which are all in the first round, are left out.
#[inline(always)]
fn chunk_sum<T: Field>(x: &[T], y: &[T], skipped: usize, step: impl Fn(T, T, T) -> T) -> T {
    let mut chains = [T::zeroed(); LANES];
    let used = x.len().min(LANES);
    for lane in skipped..used {
        chains[lane] = step(T::zeroed(), x[lane], y[lane]);
    }
    let ((whole_x, rest_x), (whole_y, rest_y)) =
        (x[used..].as_chunks::<LANES>(), y[used..].as_chunks::<LANES>());
    for (x, y) in whole_x.iter().zip(whole_y) {
        for lane in 0..LANES {
            chains[lane] = step(chains[lane], x[lane], y[lane]);
        }
    }
    for ((chain, &x), &y) in chains.iter_mut().zip(rest_x).zip(rest_y) {
        *chain = step(*chain, x, y);
    }
    chains[..used].iter().fold(T::zeroed(), |sum, &chain| sum.added(chain))
}

/// The `dot` of a column with `x`, whose elements up to `j` are left out.
#[inline(always)]
fn dot<T: Field>(x: &[T], column: &[T], j: usize) -> T {
    let with_product = |sum: T, x: T, y: T| sum.with_term(x.conj(), y);
    let len = x.len().min(CHUNK);
    let first = chunk_sum(&x[..len], &column[..len], j + 1, with_product);
    if len == x.len() {
        return first;
    }

    let mut sums = vec![first];
    for (x, column) in x[len..].chunks(CHUNK).zip(column[len..].chunks(CHUNK)) {
        sums.push(chunk_sum(x, column, 0, with_product));
    }
    while sums.len() > 1 {
        sums = sums
            .chunks(CHUNK)
            .map(|sums| chunk_sum(sums, sums, 0, |sum, term, _| sum.added(term)))
            .collect();
    }
    sums[0]
}

/// The sum of the squares below element `j`, and `beta` unless the reflection is skipped.
#[inline(always)]
fn reflection<T: Field>(x: &[T], j: usize, negligible: i32) -> (T::Part, Option<T::Part>) {
    let (squares, real) = (dot(x, x, j).real(), x[j].real());
    let cleared = x[j].imag().fma(x[j].imag(), squares);
    let is_skipped =
        cleared.size_bits() >> T::Part::FRACTION_BITS < (T::Part::BIAS + negligible) as u64;
    let norm = real.fma(real, cleared).root();
    let is_negative =
        bytemuck::bytes_of(&real) != bytemuck::bytes_of(&T::Part::of_bits(real.size_bits()));
    (squares, (!is_skipped).then_some(if is_negative { norm } else { -norm }))
}

#[inline(always)]
fn reflect_column<T: Field>(column: &mut [T], x: &[T], j: usize, beta: T::Part) {
    // The imaginary part is kept, as -0 is added to it.
    let gap = x[j].added(T::of_real(-beta).conj());
    let coefficient =
        dot(x, column, j).with_term(gap.conj(), column[j]).over(gap.each(|part| part * beta));
    column[j] = column[j].with_term(gap, coefficient).each(|part| part);
    for (own, &factor) in column[j + 1..].iter_mut().zip(&x[j + 1..]) {
        *own = own.with_term(factor, coefficient).each(|part| part);
    }
}

fn reflect_panel<T: Field>(panel: &mut [T], squares: &mut [T], job: &Reflect) {
    for (j, of_column) in squares.iter_mut().enumerate() {
        let (x, later) = panel[j * job.rows..].split_at_mut(job.rows);
        let beta = vectorized_floats(
            #[inline(always)]
            || {
                let (squares, beta) = reflection(x, j, Reflect::negligible(job.dtype));
                *of_column = T::of_real(squares);
                beta
            },
        );
        let Some(beta) = beta else { continue };
        // A short panel is one task, which enters the floating-point mode once.
        let share = if job.rows < 4 * CHUNK { job.width } else { 1 } * job.rows;
        in_parallel_chunks(later, share, 2 * share, &|_, columns| {
            vectorized_floats(
                #[inline(always)]
                || {
                    for column in columns.chunks_mut(job.rows) {
                        reflect_column(column, x, j, beta);
                    }
                },
            );
        });
    }
}

/// Reflects each panel of a batch, and gives the sums of squares.
pub fn each<T: Field>(heap: &Arc<Heap>, job: &Reflect, panels: &mut Buffer) -> Result<Buffer> {
    let len = job.width * job.rows;
    panels.must_hold(job.batch * len, size_of::<T>())?;
    let panels = &mut view_mut::<T>(panels)?[..job.batch * len];
    heap.fill(job.batch * job.width, |squares: &mut [T]| {
        let mut tasks = Vec::from_iter(panels.chunks_mut(len).zip(squares.chunks_mut(job.width)));
        in_parallel_chunks(&mut tasks, 1, len * job.width, &|_, task| {
            reflect_panel(task[0].0, task[0].1, job)
        });
    })
}
