//! A first try at dot products: sums in SIMD lanes, with their rounding errors and a bound on what those lose.
//!
//! Unless nothing was rounded, it leaves undecided a result that is 0, or on or very near a tie. So it does one that is
//! not finite.

use std::ops::Range;

use bytemuck::cast_slice;
use isobit_core::float_mode;
use isobit_core::job::Axis;
use rayon::prelude::*;

use super::expansion::{absorb, is_moderate};
use crate::interpret::Compiled;
use crate::tasks::vectorized_floats;
use crate::walk::Block;

/// Narrow groups give each column several sums, up to about this many in all.
const LANES: usize = 256;
/// A sum takes at least this many terms before it is merged with another.
const FEWEST_TERMS: usize = 4;
/// With fewer elements in a group, ending it costs more than the lanes save.
const FEWEST_ELEMENTS: usize = 16;

pub fn suits(axis: Axis) -> bool {
    axis.len * axis.inner >= FEWEST_ELEMENTS
}

/// For each lane: its sum, the sum of that sum's errors, and the sum of their sizes.
struct Sums([Vec<f64>; 3]);

impl Sums {
    fn new(lanes: usize) -> Self {
        Self(std::array::from_fn(|_| vec![0.0; lanes]))
    }

    /// Adds a product to each lane from `first` on.
    #[inline(always)]
    fn add(&mut self, first: usize, a: &[f64], b: &[f64]) {
        let [sums, errors, sizes] = &mut self.0;
        let lanes = sums[first..].iter_mut().zip(&mut errors[first..]).zip(&mut sizes[first..]);
        for (((sum, error), size), (&a, &b)) in lanes.zip(a.iter().zip(b)) {
            let lost = absorb(sum, a * b) + a.mul_add(b, -(a * b));
            *error += lost;
            // The error of a product that underflows may be lost too, so such a sum never counts as exact.
            *size += if is_moderate(a, b) { lost.abs() } else { lost.abs() + f64::MIN_POSITIVE };
        }
    }

    /// Merges the upper half of the lanes into the lower, until `inner` are left.
    #[inline(always)]
    fn fold(&mut self, inner: usize) {
        let [sums, errors, sizes] = &mut self.0;
        let mut lanes = sums.len();
        while lanes > inner {
            lanes /= 2;
            let (sums, upper_sums) = sums.split_at_mut(lanes);
            let (errors, upper_errors) = errors.split_at_mut(lanes);
            let (sizes, upper_sizes) = sizes.split_at_mut(lanes);
            merge([sums, errors, sizes], [upper_sums, upper_errors, upper_sizes]);
        }
    }

    /// Writes the result of each column, or a NaN where it is undecided. No error has met more than `steps` additions.
    #[inline(always)]
    fn round(&self, steps: usize, out: &mut [f64]) {
        let [sums, errors, sizes] = &self.0;
        for (out, ((sum, error), size)) in out.iter_mut().zip(sums.iter().zip(errors).zip(sizes)) {
            // The errors of products that underflow add up to less than the smallest normal number.
            let bound = steps as f64 * f64::EPSILON * size + f64::MIN_POSITIVE;
            let doubt = if *size == 0.0 { 0.0 } else { bound };
            let (below, above) = (sum + (error - doubt), sum + (error + doubt));
            *out = if below == above { above } else { f64::NAN };
        }
    }
}

#[inline(always)]
fn merge(
    [sums, errors, sizes]: [&mut [f64]; 3],
    [other_sums, other_errors, other_sizes]: [&[f64]; 3],
) {
    let others = other_sums.iter().zip(other_errors).zip(other_sizes);
    for (((sum, error), size), ((&other_sum, other_error), other_size)) in
        sums.iter_mut().zip(errors).zip(sizes).zip(others)
    {
        let lost = absorb(sum, other_sum);
        *error += other_error + lost;
        *size += other_size + lost.abs();
    }
}

/// The products of a source, and the number of sums that each column has. That is a power of two.
pub struct Estimator<'a> {
    compiled: &'a Compiled<'a>,
    axis: Axis,
    copies: usize,
}

impl<'a> Estimator<'a> {
    pub fn new(compiled: &'a Compiled<'a>, axis: Axis) -> Self {
        let copies = (LANES / axis.inner).min(axis.len / FEWEST_TERMS).max(1);
        Self { compiled, axis, copies: 1 << copies.ilog2() }
    }

    /// The most additions that an error meets, where a line is cut into this many parts, and a few to spare.
    fn steps(&self, parts: usize) -> usize {
        self.axis.len.div_ceil(self.copies) + 2 * (self.copies.ilog2() as usize + parts) + 4
    }

    /// Adds up these rows, in runs of `run_rows`. `end`, which must be `#[inline(always)]`, gets the sums of each run.
    fn walk(&self, rows: Range<usize>, run_rows: usize, mut end: impl FnMut(&Sums)) {
        let (inner, block) = (self.axis.inner, self.compiled.block());
        let (lanes, last) = (self.copies * inner, rows.end * inner);
        let (mut evaluator, mut sums) = (self.compiled.evaluator(), Sums::new(lanes));
        let (mut lane, mut left) = (0, run_rows * inner);
        for first in (rows.start * inner..last).step_by(block) {
            evaluator.evaluate(Block::linear(first, block.min(last - first)), &[]);
            let (mut a, mut b): (&[f64], &[f64]) =
                (cast_slice(evaluator.pairs(0)), cast_slice(evaluator.pairs(1)));
            vectorized_floats(
                #[inline(always)]
                || {
                    while !a.is_empty() {
                        let count = a.len().min(lanes - lane).min(left);
                        sums.add(lane, &a[..count], &b[..count]);
                        (a, b, left) = (&a[count..], &b[count..], left - count);
                        lane = if lane + count == lanes || left == 0 { 0 } else { lane + count };
                        if left == 0 {
                            sums.fold(inner);
                            end(&sums);
                            sums.0.iter_mut().for_each(|values| values.fill(0.0));
                            left = run_rows * inner;
                        }
                    }
                },
            );
        }
    }

    /// Writes the results of whole groups, from the one with this number on.
    pub fn whole_groups(&self, first: usize, out: &mut [f64]) {
        let (Axis { len, inner, .. }, steps) = (self.axis, self.steps(1));
        let mut groups = out.chunks_mut(inner);
        self.walk(
            first * len..(first + groups.len()) * len,
            len,
            #[inline(always)]
            |sums| sums.round(steps, groups.next().unwrap_or_default()),
        );
    }

    /// Writes the results of one group, with a task for each `share` of its rows.
    pub fn share_group(&self, group: usize, share: usize, out: &mut [f64]) {
        let Axis { len, inner, .. } = self.axis;
        let of_part = |part: usize| {
            let (rows, mut own) = (
                group * len + part * share..group * len + len.min((part + 1) * share),
                Sums::new(0),
            );
            self.walk(rows.clone(), rows.len(), |sums| {
                own = Sums(sums.0.each_ref().map(|values| values[..inner].to_vec()))
            });
            own
        };
        let parts: Vec<Sums> =
            (0..len.div_ceil(share)).into_par_iter().with_max_len(1).map(of_part).collect();
        float_mode::with_default(|| {
            let mut total = Sums::new(inner);
            for part in &parts {
                merge(
                    total.0.each_mut().map(Vec::as_mut_slice),
                    part.0.each_ref().map(Vec::as_slice),
                );
            }
            total.round(self.steps(parts.len()), out);
        });
    }
}
