//! Sums at computed places, with a total for each place.

use bytemuck::{cast_slice, cast_slice_mut};
use isobit_core::job::{GroupFold, ScatterSum};
use isobit_core::{Buffer, Result, Width, float_mode};
use rayon::prelude::*;

use super::float_sum::{ExactF32, ExactF64};
use super::total::Total;
use crate::fold::{Accumulator, Element, OPEN, Sum, SumF32, SumF64, Terms};
use crate::interpret::{Compiled, Wanted};
use crate::memory::view_mut;
use crate::tasks::{task_count, vectorized_floats};
use crate::walk::Block;

/// A task gets totals of its own if it has this many elements for each place.
const ELEMENTS_A_PLACE: usize = 64;
/// The bytes for each place: those of a compensated sum, and of its number if its rounding is open.
const PLACE_BYTES: usize = size_of::<SumF64>() + size_of::<usize>();
/// The sums that are rounded together.
const CHUNK: usize = 256;

/// The positions and the values.
struct Sent<'a> {
    job: &'a ScatterSum<'a>,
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
            let (mut totals, mut evaluator) =
                (vec![empty.clone(); count], self.compiled.evaluator());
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

    fn add_integers(&self, target: &mut [u64]) {
        let take = |totals: &mut [u64], positions: &[u64], values: &[u64]| {
            for (&position, &value) in positions.iter().zip(values) {
                if let Some(total) = at(totals, position) {
                    *total = total.wrapping_add(value);
                }
            }
        };
        for totals in self.totals(self.most_tasks(), (0, target.len()), take) {
            target.iter_mut().zip(totals).for_each(|(old, total)| *old = old.wrapping_add(total));
        }
    }

    /// Adds compensated sums to `target`. It gives the places whose rounding is open, which it leaves as they were.
    fn add_compensated<K: Terms, V: Element>(&self, empty: Sum<K>, target: &mut [V]) -> Vec<usize> {
        let parts = self.totals(
            self.most_tasks(),
            (empty, target.len()),
            #[inline(always)]
            |sums: &mut [Sum<K>], positions: &[u64], values: &[V]| {
                for (&position, &value) in positions.iter().zip(values) {
                    if let Some(sum) = at(sums, position) {
                        *sum = sum.take(value.into(), 0);
                    }
                }
            },
        );
        let sums =
            float_mode::with_default(|| parts.into_iter().reduce(merged)).unwrap_or_default();
        let (mut open, mut are_open) = (Vec::new(), [false; CHUNK]);
        for (chunk, (sums, target)) in sums.chunks(CHUNK).zip(target.chunks_mut(CHUNK)).enumerate()
        {
            if !round_onto(sums, target, &mut are_open) {
                let places = (chunk * CHUNK..).zip(&are_open[..sums.len()]);
                open.extend(places.filter_map(|(place, is_open)| is_open.then_some(place)));
            }
        }
        open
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

fn merged<K: Terms>(mut sums: Vec<Sum<K>>, others: Vec<Sum<K>>) -> Vec<Sum<K>> {
    for (sum, other) in sums.iter_mut().zip(others).filter(|(_, other)| other.has_terms()) {
        *sum = sum.append(other);
    }
    sums
}

/// Adds each sum that has terms to its place, unless its result is open. It says whether none was.
fn round_onto<K: Terms, V: Element>(
    sums: &[Sum<K>],
    target: &mut [V],
    are_open: &mut [bool],
) -> bool {
    vectorized_floats(
        #[inline(always)]
        || {
            let mut any_open = false;
            for ((sum, place), is_open) in sums.iter().zip(target).zip(are_open) {
                let rounded = sum.take((*place).into(), 0).result();
                *is_open = sum.has_terms() & (rounded == OPEN);
                *place = if sum.has_terms() & !*is_open { V::truncated(rounded) } else { *place };
                any_open |= *is_open;
            }
            !any_open
        },
    )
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
    let sent = Sent { job, compiled: Compiled::new(job.source, &wanted)? };
    match job.fold {
        GroupFold::SumF32 => {
            let open = sent.add_compensated(SumF32::WITHOUT_TERMS, target);
            sent.add_exactly::<ExactF32>(&open, ExactF32::MOST_BYTES, target);
        }
        GroupFold::SumF64 => {
            let target: &mut [u64] = cast_slice_mut(target);
            let open = sent.add_compensated(SumF64::WITHOUT_TERMS, target);
            sent.add_exactly::<ExactF64>(&open, ExactF64::MOST_BYTES, target);
        }
        _ => sent.add_integers(cast_slice_mut(target)),
    }
    Ok(true)
}
