//! Sums at computed places, with a total for each place.

use std::hint::select_unpredictable;

use bytemuck::{cast_slice, cast_slice_mut};
use isobit_core::job::{GroupFold, ScatterSum};
use isobit_core::{Buffer, Result, Source, Width, float_mode};
use rayon::prelude::*;

use super::float_sum::{ExactF32, ExactF64};
use super::round_onto::round_onto;
use super::total::Total;
use crate::fold::{
    Accumulator, Element, FloatBits, Splitter, Sum, SumF32, SumF64, Terms, WIDEST_PIECE, places_of,
};
use crate::interpret::{Compiled, Wanted};
use crate::memory::{large_vec, prefetch, view_mut};
use crate::rearrange::{Order, permuted_source};
use crate::tasks::{task_count, vectorized_floats};
use crate::walk::Block;

/// A task gets totals of its own if it has this many elements for each place.
const ELEMENTS_A_PLACE: usize = 64;
/// The bytes for each place: those of a compensated sum, and of its number if its rounding is open.
const PLACE_BYTES: usize = size_of::<SumF64>() + size_of::<usize>();
/// So many values are cut into pieces together.
const RUN: usize = 64;
/// Values that take up to so many passes are worth making twice, to find their range first.
const FEW_PASSES: usize = 6;
/// Totals of up to so many bytes stay in the second cache level.
const CACHED_BYTES: usize = 1 << 20;
/// Rows of up to so many values are sent a column at a time.
const SHORT_ROW: usize = 4;

/// The positions and the values.
struct Sent<'a> {
    job: &'a ScatterSum<'a>,
    /// That of the job, in any order.
    source: &'a Source<'a>,
    compiled: Compiled<'a>,
}

impl Sent<'_> {
    /// The totals of each of up to `most_tasks` tasks. They start as `count` of `empty`, and `take` gives them a block
    /// of positions and values.
    fn totals<T: Clone + Send + Sync, V: Element>(
        &self,
        most_tasks: usize,
        (empty, count): (T, usize),
        take: impl Fn(&mut [T], &[u64], &[V]) + Sync,
    ) -> Vec<Vec<T>> {
        let (len, block) = (self.job.source.len(), self.compiled.block());
        let tasks = task_count(len).min(rayon::current_num_threads()).min(most_tasks);
        let share = len.div_ceil(tasks.max(1));
        let of_task = |task: usize| {
            let (mut totals, mut evaluator) = (large_vec(count), self.compiled.evaluator());
            totals.resize(count, empty.clone());
            let end = len.min((task + 1) * share);
            for first in (task * share..end).step_by(block) {
                evaluator.evaluate(Block::linear(first, block.min(end - first)), &[]);
                let (positions, values) = (evaluator.pairs(0), cast_slice(evaluator.memory(1)));
                vectorized_floats(
                    #[inline(always)]
                    || take(&mut totals, positions, values),
                );
            }
            totals
        };
        match len.div_ceil(share) {
            1 => vec![of_task(0)],
            tasks => (0..tasks).into_par_iter().map(of_task).collect(),
        }
    }

    /// How many tasks are worth totals for all places.
    fn most_tasks(&self) -> usize {
        self.job.source.len() / (ELEMENTS_A_PLACE * self.job.places)
    }

    /// Combines integers into `target`, by an operation that 0 does not change.
    fn combine(&self, target: &mut [u64], combined: impl Fn(u64, u64) -> u64 + Sync) {
        let take = |totals: &mut [u64], positions: &[u64], values: &[u64]| {
            for (&position, &value) in positions.iter().zip(values) {
                if let Some(total) = at(totals, position) {
                    *total = combined(*total, value);
                }
            }
        };
        for totals in self.totals(self.most_tasks(), (0, target.len()), take) {
            target.iter_mut().zip(totals).for_each(|(old, total)| *old = combined(*old, total));
        }
    }

    /// Adds floats to `target`. It gives the places whose rounding is open, which it leaves as they
    /// were.
    fn add_floats<K: Terms, V: FloatBits>(
        &self,
        empty: Sum<K>,
        target: &mut [V],
    ) -> Result<Vec<usize>> {
        let (source, width) = (self.source, self.job.fold.width());
        let values = Compiled::new(source, &[Wanted { word: 2, ..Wanted::low(width) }])?;
        let is_cheap = values.passes() <= FEW_PASSES;
        let Some(places) = is_cheap.then(|| places_of::<V>(&values, source.len())).flatten() else {
            return Ok(self.add_compensated(empty, target));
        };
        // An `f64` holds every sum of pieces that have so many places.
        let widest = WIDEST_PIECE.min(52 - source.len().next_power_of_two().ilog2());
        let splitter = |count: usize, number: usize| {
            Splitter::at(places.start + (places.len() * number / count) as i32)
        };
        Ok(match places.len().div_ceil(widest as usize) {
            ..=2 => self.add_pieces([1, 0].map(|number| splitter(2, number)), empty, target),
            3..=4 => self.add_pieces([3, 2, 1, 0].map(|number| splitter(4, number)), empty, target),
            _ => self.add_compensated(empty, target),
        })
    }

    /// As `add_floats`, with a plain sum for each of the `N` pieces of a value, from the highest
    /// down.
    fn add_pieces<K: Terms, V: FloatBits, const N: usize>(
        &self,
        splitters: [Splitter; N],
        empty: Sum<K>,
        target: &mut [V],
    ) -> Vec<usize> {
        // No piece is -0, so only a place that gets no value keeps that.
        let mut parts = self.totals(
            self.most_tasks(),
            ([-0.0; N], target.len()),
            #[inline(always)]
            |sums: &mut [[f64; N]], positions: &[u64], values: &[V]| {
                let mut pieces = [[0.0; N]; RUN];
                let runs = positions.chunks(pieces.len()).zip(values.chunks(pieces.len()));
                for (positions, values) in runs {
                    prefetch_totals(sums, positions);
                    for (pieces, value) in pieces.iter_mut().zip(values) {
                        let mut rest = value.value();
                        for (piece, splitter) in pieces.iter_mut().zip(splitters) {
                            *piece = splitter.piece(rest);
                            rest -= *piece;
                        }
                    }
                    for (&position, &pieces) in positions.iter().zip(&pieces) {
                        if let Some(sums) = at(sums, position) {
                            *sums = added(*sums, pieces);
                        }
                    }
                }
            },
        );
        let mut totals = parts.swap_remove(0);
        float_mode::with_default(|| {
            for part in parts {
                totals.iter_mut().zip(part).for_each(|(total, own)| *total = added(*total, own));
            }
        });
        round_onto(
            &totals,
            target,
            #[inline(always)]
            |pieces| {
                let mut sum = Sum::<K>::of([pieces[0], 0.0, 0.0]);
                sum = sum.plus(pieces[1]);
                if let [_, _, third, fourth] = pieces[..] {
                    sum = sum.plus(third).plus(fourth);
                }
                let [high, low, lost] = sum.fields();
                let has_terms = pieces[0].to_bits() != (-0f64).to_bits();
                Sum::<K>::from_fields([
                    high,
                    low,
                    select_unpredictable(has_terms, lost, empty.fields()[2]),
                ])
            },
        )
    }

    /// As `add_floats`, with a compensated sum for each place.
    fn add_compensated<K: Terms, V: Element>(&self, empty: Sum<K>, target: &mut [V]) -> Vec<usize> {
        let parts = self.totals(
            self.most_tasks(),
            (empty, target.len()),
            #[inline(always)]
            |sums: &mut [Sum<K>], positions: &[u64], values: &[V]| {
                for (positions, values) in positions.chunks(RUN).zip(values.chunks(RUN)) {
                    prefetch_totals(sums, positions);
                    for (&position, &value) in positions.iter().zip(values) {
                        if let Some(sum) = at(sums, position) {
                            *sum = sum.take(value.into(), 0);
                        }
                    }
                }
            },
        );
        let sums =
            float_mode::with_default(|| parts.into_iter().reduce(merged)).unwrap_or_default();
        round_onto(
            &sums,
            target,
            #[inline(always)]
            |sum| sum,
        )
    }

    /// Adds exact sums to these places of `target`, in as many passes as the memory needs. A sum takes up to `bytes`.
    fn add_exactly<T: Total + Sync>(
        &self,
        places: &[usize],
        bytes: usize,
        target: &mut [T::Element],
    ) {
        let most_sums = (self.job.scratch_bytes() / 2 / bytes).min(u32::MAX as usize);
        for places in places.chunks(most_sums) {
            let mut slots = vec![u32::MAX; target.len()];
            places.iter().zip(0..).for_each(|(&place, slot)| slots[place] = slot);
            let take = |sums: &mut [Option<T>], positions: &[u64], values: &[T::Element]| {
                for (&position, &value) in positions.iter().zip(values) {
                    let slot = usize::try_from(position).ok().and_then(|place| slots.get(place));
                    if let Some(sum) = slot.and_then(|&slot| sums.get_mut(slot as usize)) {
                        sum.get_or_insert_default().take([value.into(), 0]);
                    }
                }
            };
            let mut parts = self.totals(most_sums / places.len(), (None, places.len()), take);
            for (slot, &place) in places.iter().enumerate() {
                let mut sums = parts.iter_mut().filter_map(|part| part[slot].take());
                let Some(mut sum) = sums.next() else { continue };
                float_mode::with_default(|| {
                    sums.for_each(|other| sum.merge(&other));
                    sum.take([target[place].into(), 0]);
                    target[place] = Element::truncated(sum.result(1));
                });
            }
        }
    }
}

/// The total at a position, unless that is to be skipped.
#[inline(always)]
fn at<T>(totals: &mut [T], position: u64) -> Option<&mut T> {
    totals.get_mut(usize::try_from(position).ok()?)
}

/// Asks for the totals at these positions, unless all totals are in the cache anyway.
#[inline(always)]
fn prefetch_totals<T>(totals: &[T], positions: &[u64]) {
    if size_of_val(totals) > CACHED_BYTES {
        for &position in positions {
            prefetch(totals, (position as usize).min(totals.len() - 1), 1);
        }
    }
}

fn merged<K: Terms>(mut sums: Vec<Sum<K>>, others: Vec<Sum<K>>) -> Vec<Sum<K>> {
    for (sum, other) in sums.iter_mut().zip(others).filter(|(_, other)| other.has_terms()) {
        *sum = sum.append(other);
    }
    sums
}

#[inline(always)]
fn added<const N: usize>(mut sums: [f64; N], terms: [f64; N]) -> [f64; N] {
    for lane in 0..N {
        sums[lane] += terms[lane];
    }
    sums
}

/// The source with its last axis first, if that is short. Its indices are then read in long runs.
fn with_short_rows_first<'a>(source: &'a Source<'a>) -> Result<Option<Source<'a>>> {
    let last = source.shape().len() - 1;
    let order = Order::from_iter([last].into_iter().chain(0..last));
    let is_short = last > 0 && source.shape()[last] <= SHORT_ROW;
    is_short.then(|| permuted_source(source, &order)).transpose()
}

/// Declines if a total for each place would take too much memory.
pub fn scatter_sum(job: &ScatterSum<'_>, target: &mut Buffer) -> Result<bool> {
    let width = job.fold.width();
    target.must_hold(job.places, width.bytes())?;
    if job.places.saturating_mul(PLACE_BYTES) > job.scratch_bytes() {
        return Ok(false);
    }
    let target = &mut view_mut::<u32>(target)?[..job.places * width.words()];
    let wanted = [Wanted::low(Width::Pair), Wanted { word: 2, ..Wanted::low(width) }];
    let turned = with_short_rows_first(job.source)?;
    let source = turned.as_ref().unwrap_or(job.source);
    let sent = Sent { job, source, compiled: Compiled::new(source, &wanted)? };
    match job.fold {
        GroupFold::SumF32 => {
            let open = sent.add_floats(SumF32::WITHOUT_TERMS, target)?;
            sent.add_exactly::<ExactF32>(&open, ExactF32::MOST_BYTES, target);
        }
        GroupFold::SumF64 => {
            let target: &mut [u64] = cast_slice_mut(target);
            let open = sent.add_floats(SumF64::WITHOUT_TERMS, target)?;
            sent.add_exactly::<ExactF64>(&open, ExactF64::MOST_BYTES, target);
        }
        GroupFold::Max => sent.combine(cast_slice_mut(target), u64::max),
        _ => sent.combine(cast_slice_mut(target), u64::wrapping_add),
    }
    Ok(true)
}
