//! Rounding the totals of lanes, as compensated sums.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use isobit_core::job::RoundLanes;
use isobit_core::{Buffer, Result, Width};

use crate::fold::{Accumulator, Element, OPEN, Sum, SumF32, SumF64, Terms};
use crate::memory::{Heap, view};
use crate::tasks::{in_parallel_chunks, vectorized_floats};

/// The totals that are rounded together.
const CHUNK: usize = 128;

/// A lane that is smaller than this is one `f64`.
const NARROW_LANE: i64 = 1 << 51;

/// Such a lane's value. Only the widest vectors have an instruction for it.
#[inline(always)]
fn as_float(lane: i64) -> f64 {
    const OFFSET: f64 = (3 * NARROW_LANE) as f64;
    f64::from_bits(OFFSET.to_bits().wrapping_add_signed(lane)) - OFFSET
}

/// Adds a term for each lane of a row to the sum that has these fields.
#[inline(always)]
fn add_row<K: Terms>(fields: &mut [[u64; CHUNK]; 3], row: &[i64], term: impl Fn(i64) -> f64) {
    let [highs, lows, losses] = fields;
    for (at, &lane) in row.iter().enumerate().take(CHUNK) {
        let sum = Sum::<K>::from_fields([highs[at], lows[at], losses[at]]);
        [highs[at], lows[at], losses[at]] = sum.plus(term(lane)).fields();
    }
}

/// Rounds the totals from column `first` on. It says whether all were decided.
#[inline(always)]
fn round_chunk<K: Terms, V: Element>(
    job: &RoundLanes<'_>,
    (lanes, first): (&[i64], usize),
    zero: Sum<K>,
    out: &mut [V],
) -> bool {
    let fields = &mut zero.fields().map(|field| [field; CHUNK]);
    let len = out.len().min(CHUNK);
    for number in (0..job.shape[0]).rev() {
        let place = job.lowest + (number as u32 * job.width) as i32;
        let [unit, upper_unit] =
            [0, 32].map(|up| f64::from_bits(((place + up + 1023) as u64) << 52));
        let row = &lanes[number * job.shape[1] + first..][..len];
        let sizes = row.iter().fold(0, |bits, &lane| bits | lane.wrapping_add(NARROW_LANE));
        if sizes as u64 >= 2 * NARROW_LANE as u64 {
            add_row::<K>(fields, row, |lane| f64::from((lane >> 32) as i32) * upper_unit);
            add_row::<K>(fields, row, |lane| f64::from(lane as u32) * unit);
        } else if number + 1 == job.shape[0] {
            fields[0]
                .iter_mut()
                .zip(row)
                .for_each(|(high, &lane)| *high = (as_float(lane) * unit).to_bits());
        } else {
            add_row::<K>(fields, row, |lane| as_float(lane) * unit);
        }
    }
    let [highs, lows, losses] = fields;
    let mut any_open = false;
    for (at, out) in out[..len].iter_mut().enumerate() {
        let rounded = Sum::<K>::from_fields([highs[at], lows[at], losses[at]]).result();
        *out = V::truncated(rounded);
        any_open |= rounded == OPEN;
    }
    !any_open
}

fn round_to<K: Terms, V: Element>(
    heap: &Arc<Heap>,
    job: &RoundLanes<'_>,
    zero: Sum<K>,
) -> Result<Option<Buffer>> {
    let ([count, len], is_open) = (job.shape, AtomicBool::new(false));
    let lanes = &view::<i64>(job.lanes)?[..count * len];
    let floats = heap.overwrite(len, |out: &mut [V]| {
        in_parallel_chunks(out, CHUNK, 4 * count * CHUNK, &|chunk, out| {
            let is_decided = vectorized_floats(
                #[inline(always)]
                || round_chunk(job, (lanes, chunk * CHUNK), zero, out),
            );
            if !is_decided {
                is_open.store(true, Relaxed);
            }
        });
    })?;
    Ok((!is_open.into_inner()).then_some(floats))
}

/// Declines if a total is very near a tie, or if the lanes pass the range of normal `f64`s.
pub fn round(heap: &Arc<Heap>, job: &RoundLanes<'_>) -> Result<Option<Buffer>> {
    let end = i64::from(job.lowest) + job.shape[0] as i64 * i64::from(job.width) + 64;
    if job.lowest < f64::MIN_EXP || end >= f64::MAX_EXP.into() {
        return Ok(None);
    }
    match job.result {
        Width::Pair => round_to::<_, u64>(heap, job, SumF64::WITHOUT_TERMS),
        Width::Word | Width::Byte => round_to::<_, u32>(heap, job, SumF32::WITHOUT_TERMS),
    }
}
