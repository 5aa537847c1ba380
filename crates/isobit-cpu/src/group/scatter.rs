//! Sums at computed places, with a total for each place.

use std::ops::Range;

use isobit_core::job::{GroupFold, ScatterSum};
use isobit_core::{Buffer, Result, Width, float_mode};
use rayon::prelude::*;

use super::float_sum::{SumF32, SumF64};
use super::total::{Total, WrappingSum, load, store};
use crate::interpret::{Compiled, Wanted};
use crate::memory::view_mut;
use crate::tasks::task_count;
use crate::walk::Block;

/// A task gets totals of its own if it has this many elements for each place.
const ELEMENTS_A_PLACE: usize = 64;

/// The total of the values that some of the elements send to each place, or `None` where they send none.
fn totals_of<T: Total>(
    compiled: &Compiled<'_>,
    elements: Range<usize>,
    places: usize,
) -> Vec<Option<T>> {
    let (mut totals, mut evaluator) = (vec![None; places], compiled.evaluator());
    for first in elements.clone().step_by(compiled.block()) {
        evaluator.evaluate(Block::linear(first, compiled.block().min(elements.end - first)), &[]);
        for (&place, &value) in evaluator.pairs(0).iter().zip(evaluator.pairs(1)) {
            if place < places as u64 {
                totals[place as usize].get_or_insert_with(T::default).take([value, 0], 0);
            }
        }
    }
    totals
}

/// Declines if totals of up to `total_bytes` each could take too much memory.
fn run<T: Total>(job: &ScatterSum<'_>, target: &mut [u32], total_bytes: usize) -> Result<bool> {
    if job.places.saturating_mul(total_bytes) > job.scratch_bytes() {
        return Ok(false);
    }
    let compiled =
        Compiled::new(job.source, &[0, 2].map(|word| Wanted { word, ..Wanted::low(Width::Pair) }))?;
    let len = job.source.len();
    let tasks = task_count(len)
        .min(rayon::current_num_threads())
        .min(len / (ELEMENTS_A_PLACE * job.places));
    let share = len.div_ceil(tasks.max(1));
    let of_task = |task: usize| {
        float_mode::with_default(|| {
            totals_of::<T>(&compiled, task * share..len.min((task + 1) * share), job.places)
        })
    };
    let mut parts: Vec<Vec<Option<T>>> = match len.div_ceil(share) {
        1 => vec![of_task(0)],
        tasks => (0..tasks).into_par_iter().map(of_task).collect(),
    };
    float_mode::with_default(|| {
        for (place, out) in target.chunks_exact_mut(T::WORDS).take(job.places).enumerate() {
            let mut totals = parts.iter_mut().filter_map(|part| part[place].take());
            let Some(mut total) = totals.next() else { continue };
            totals.for_each(|later| total.merge(&later));
            total.take([load(out), 0], 0);
            store(out, total.result(1));
        }
    });
    Ok(true)
}

pub fn scatter_sum(job: &ScatterSum<'_>, target: &mut Buffer) -> Result<bool> {
    target.must_hold(job.places, job.fold.width().bytes())?;
    let target = view_mut(target)?;
    match job.fold {
        GroupFold::SumF32 => run::<SumF32>(job, target, SumF32::MOST_BYTES),
        GroupFold::SumF64 => run::<SumF64>(job, target, SumF64::MOST_BYTES),
        _ => run::<WrappingSum>(job, target, size_of::<Option<WrappingSum>>()),
    }
}
