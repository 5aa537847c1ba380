//! Scans: tasks fold their parts of a line, then walk them again from the fold of all before.

use std::sync::Arc;

use isobit_core::job::{Axis, Fold, Scan};
use isobit_core::recipe::{INFINITY, SIGN};
use isobit_core::{Buffer, NAN_F32, Result};
use rayon::prelude::*;

use crate::TASK;
use crate::accumulate::{Accumulator, Largest, Total};
use crate::evaluate::{Compiled, Evaluator};
use crate::memory::Heap;
use crate::reduce::{Band, appended};

/// The columns that one task scans, where there are many.
const BAND: usize = 2048;

/// An exact sum of `f32` that is cheap to round after every element: one two's complement
/// number in units of 2^-149.
#[derive(Clone, Default)]
struct Running {
    limbs: [u64; 5],
    plus_infinity: bool,
    minus_infinity: bool,
}

impl Running {
    /// Adds `limbs` where `flip` is 0, and subtracts them where it is all ones.
    #[inline(always)]
    fn add(&mut self, limbs: [u64; 5], flip: u64) {
        let mut carry = flip != 0;
        for (sum, limb) in self.limbs.iter_mut().zip(limbs) {
            (*sum, carry) = sum.carrying_add(limb ^ flip, carry);
        }
    }
}

impl Accumulator for Running {
    #[inline(always)]
    fn take(&mut self, value: u64, _: usize) {
        let bits = value as u32;
        let magnitude = bits & !SIGN;
        if magnitude >= INFINITY {
            self.plus_infinity |= bits != SIGN | INFINITY;
            self.minus_infinity |= bits != INFINITY;
            return;
        }
        let exponent = (magnitude >> 23).saturating_sub(1);
        let shifted = u128::from(magnitude - (exponent << 23)) << (exponent % 64);
        let mut limbs = [0; 5];
        limbs[exponent as usize / 64] = shifted as u64;
        limbs[exponent as usize / 64 + 1] = (shifted >> 64) as u64;
        self.add(limbs, (bits as i32 >> 31) as u64);
    }

    fn append(&mut self, later: &Self) {
        self.add(later.limbs, 0);
        self.plus_infinity |= later.plus_infinity;
        self.minus_infinity |= later.minus_infinity;
    }

    #[inline(always)]
    fn result(&self, _: u64) -> u64 {
        let sign = (self.limbs[4] as i64 >> 63) as u64;
        let mut size = Self::default();
        size.add(self.limbs, sign);
        let top = size.limbs.iter().rposition(|&limb| limb != 0).unwrap_or(0).max(1);
        let head = u128::from(size.limbs[top]) << 64 | u128::from(size.limbs[top - 1]);
        let head = head | u128::from(size.limbs[..top - 1].iter().any(|&limb| limb != 0));
        let dropped = (128 - head.leading_zeros()).saturating_sub(24);
        let kept = (head >> dropped) as u64;
        let up = dropped > 0 && head << (128 - dropped) | u128::from(kept & 1) > 1 << 127;
        let finite = ((64 * (top as u64 - 1) + u64::from(dropped)) << 23) + kept + u64::from(up);
        match (self.plus_infinity, self.minus_infinity) {
            (false, false) => finite.min(0x7F80_0000) | sign & 1 << 31,
            (true, false) => f32::INFINITY.to_bits().into(),
            (false, true) => f32::NEG_INFINITY.to_bits().into(),
            (true, true) => NAN_F32.into(),
        }
    }
}

pub fn scan(heap: &Arc<Heap>, job: &Scan<'_>) -> Result<Buffer> {
    let compiled = Compiled::new(job.source)?;
    let results = heap.fill(job.source.len(), |out| match job.fold {
        Fold::Add => scan_lines::<Total>(&compiled, job.axis, out),
        Fold::Max => scan_lines::<Largest<false>>(&compiled, job.axis, out),
        _ => scan_lines::<Running>(&compiled, job.axis, out),
    })?;
    crate::map::finish(heap, &results, job.finish, job.width)
}

/// Many columns: each task walks down a band of them.
fn scan_bands<A: Accumulator>(compiled: &Compiled<'_>, axis: Axis, out: &mut [u64]) {
    let Axis { len, inner, .. } = axis;
    out.par_chunks_mut(len * inner).enumerate().for_each(|(outer, out)| {
        let mut bands: Vec<Vec<&mut [u64]>> = Vec::new();
        bands.resize_with(inner.div_ceil(BAND), Vec::new);
        for row in out.chunks_mut(inner) {
            bands.iter_mut().zip(row.chunks_mut(BAND)).for_each(|(band, part)| band.push(part));
        }
        let start = || compiled.evaluator();
        bands.into_par_iter().enumerate().for_each_init(start, |evaluator, (band, rows)| {
            let mut sums = vec![A::default(); BAND];
            for (row, out) in rows.into_iter().enumerate() {
                let first = (outer * len + row) * inner + band * BAND;
                evaluator.visit(first..first + out.len(), false, |at, run| {
                    for ((out, sum), x) in
                        out[at..].iter_mut().zip(&mut sums[at..]).zip(run.pairs(0))
                    {
                        sum.take(x, 0);
                        *out = sum.result(1);
                    }
                });
            }
        });
    });
}

fn scan_lines<A: Accumulator>(compiled: &Compiled<'_>, axis: Axis, out: &mut [u64]) {
    let Axis { len, inner, .. } = axis;
    if inner >= 2 * BAND {
        return scan_bands::<A>(compiled, axis, out);
    }
    // A part is at least 64 rows, so that the folds carried between parts stay small beside it.
    let rows = (TASK / inner).max(64);
    let walk = |evaluator: &mut Evaluator<'_>, first: usize, mut sums: Vec<A>, out: &mut [u64]| {
        let mut column = 0;
        evaluator.visit(first..first + out.len(), true, |at, run| {
            for (out, value) in out[at..].iter_mut().zip(run.pairs(0)) {
                sums[column].take(value, 0);
                *out = sums[column].result(1);
                column = if column + 1 == inner { 0 } else { column + 1 };
            }
        });
    };
    let start = || compiled.evaluator();
    let blocks = out.par_chunks_mut(len * inner).with_min_len(TASK.div_ceil(len * inner));
    blocks.enumerate().for_each_init(start, |evaluator, (outer, out)| {
        let (first, zero) = (outer * len * inner, vec![A::default(); inner]);
        if len <= rows {
            return walk(evaluator, first, zero, out);
        }
        let band = Band { axis, outer, columns: 0..inner };
        let folds = (0..(len - 1) / rows).into_par_iter().map_init(start, |evaluator, part| {
            let mut sums = Vec::new();
            band.fold(evaluator, part * rows..(part + 1) * rows, &mut sums);
            sums
        });
        let mut before = vec![zero];
        for (part, fold) in folds.collect::<Vec<_>>().into_iter().enumerate() {
            before.push(appended(before[part].clone(), fold));
        }
        let parts = out.par_chunks_mut(rows * inner).zip(before).enumerate();
        parts.for_each_init(start, |evaluator, (part, (out, sums))| {
            walk(evaluator, first + part * rows * inner, sums, out);
        });
    });
}
