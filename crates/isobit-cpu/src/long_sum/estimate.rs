//! A first try at dot products, in [`Sums`].
//!
//! Unless nothing was rounded, it leaves undecided a result that is 0, or on or very near a tie. So it does one that is
//! not finite.

use std::ops::Range;

use bytemuck::cast_slice;
use isobit_core::float_mode;
use isobit_core::job::Axis;
use pulp::{Arch, Simd, WithSimd};
use rayon::prelude::*;

use super::sums::Sums;
use crate::fold::side_by_side;
use crate::interpret::Compiled;
use crate::walk::Block;

/// Narrow groups give each column several sums, up to about this many in all.
const LANES: usize = 256;
/// A sum takes at least this many terms before it is merged with another.
const FEWEST_TERMS: usize = 4;
/// Groups with fewer elements than this are set side by side, since ending each would cost more.
const FEWEST_ELEMENTS: usize = 32;

/// The products of a source, and the number of sums that each column has. That is a power of two.
pub struct Estimator<'a> {
    compiled: &'a Compiled<'a>,
    axis: Axis,
    copies: usize,
}

impl<'a> Estimator<'a> {
    pub fn new(compiled: &'a Compiled<'a>, axis: Axis) -> Self {
        let copies = (LANES / axis.inner).min(axis.len / FEWEST_TERMS).max(1);
        Self { compiled, axis, copies: if axis.inner == 1 { 1 } else { 1 << copies.ilog2() } }
    }

    /// The most additions that an error meets, where a line is cut into this many parts, and a few to spare.
    fn steps(&self, parts: usize) -> usize {
        let (Axis { len, inner, .. }, block) = (self.axis, self.compiled.block());
        let (chain, merges) = match inner {
            // A run has a chain in each lane of a vector, and a vector has at most 2^4 lanes.
            1 => (len.min(block), 4 + len / block + 2),
            _ => (len.div_ceil(self.copies), self.copies.ilog2() as usize),
        };
        chain + 2 * (merges + parts) + 4
    }

    /// Adds up these rows, in runs of `run_rows`. `end`, which must be `#[inline(always)]`, gets the sums of each run.
    fn walk(&self, rows: Range<usize>, run_rows: usize, end: impl FnMut(&Sums)) {
        let walk = Walk { estimator: self, rows, run_rows, end };
        float_mode::with_default(|| Arch::new().dispatch(walk));
    }

    /// Writes the results of whole groups, from the one with this number on.
    pub fn whole_groups(&self, first: usize, out: &mut [f64]) {
        let (Axis { len, inner, .. }, steps) = (self.axis, self.steps(1));
        if len * inner < FEWEST_ELEMENTS {
            let groups = SmallGroups { estimator: self, first, out };
            return float_mode::with_default(|| Arch::new().dispatch(groups));
        }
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
            self.walk(rows.clone(), rows.len(), |sums| own = sums.first(inner));
            own
        };
        let parts: Vec<Sums> =
            (0..len.div_ceil(share)).into_par_iter().with_max_len(1).map(of_part).collect();
        float_mode::with_default(|| {
            let mut total = Sums::new(inner);
            parts.iter().for_each(|part| total.merge(part));
            total.round(self.steps(parts.len()), out);
        });
    }
}

/// The arguments of [`Estimator::walk`].
struct Walk<'a, End> {
    estimator: &'a Estimator<'a>,
    rows: Range<usize>,
    run_rows: usize,
    end: End,
}

impl<End: FnMut(&Sums)> WithSimd for Walk<'_, End> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self { estimator: &Estimator { compiled, axis, copies }, rows, run_rows, mut end } =
            self;
        let (inner, block) = (axis.inner, compiled.block());
        let (lanes, last) = (copies * inner, rows.end * inner);
        let (mut evaluator, mut sums) = (compiled.evaluator(), Sums::new(lanes));
        let (mut lane, mut left) = (0, run_rows * inner);
        for first in (rows.start * inner..last).step_by(block) {
            evaluator.evaluate(Block::linear(first, block.min(last - first)), &[]);
            let (mut a, mut b): (&[f64], &[f64]) =
                (cast_slice(evaluator.pairs(0)), cast_slice(evaluator.pairs(1)));
            while !a.is_empty() {
                let count = a.len().min(if inner == 1 { left } else { left.min(lanes - lane) });
                match inner {
                    1 => sums.add_run(simd, &a[..count], &b[..count]),
                    _ => sums.add(simd, lane, &a[..count], &b[..count]),
                }
                (a, b, left) = (&a[count..], &b[count..], left - count);
                lane = if lane + count >= lanes || left == 0 { 0 } else { lane + count };
                if left == 0 {
                    sums.fold(simd, inner);
                    end(&sums);
                    sums.clear();
                    left = run_rows * inner;
                }
            }
        }
    }
}

/// The arguments of [`Estimator::whole_groups`], where a lane takes a whole line.
struct SmallGroups<'a> {
    estimator: &'a Estimator<'a>,
    first: usize,
    out: &'a mut [f64],
}

impl WithSimd for SmallGroups<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Estimator { compiled, axis: Axis { len, inner, .. }, .. } = *self.estimator;
        let (groups, mut evaluator) = (compiled.block() / (len * inner), compiled.evaluator());
        let mut sums = Sums::new(self.out.len().min(groups * inner));
        let (mut a, mut b) = (Vec::new(), Vec::new());
        for (first, out) in (self.first..).step_by(groups).zip(self.out.chunks_mut(groups * inner))
        {
            evaluator.evaluate(Block::linear(first * len * inner, out.len() * len), &[]);
            side_by_side(evaluator.pairs(0), len, inner, &mut a);
            side_by_side(evaluator.pairs(1), len, inner, &mut b);
            for (a, b) in a.chunks(out.len()).zip(b.chunks(out.len())) {
                sums.add(simd, 0, cast_slice(a), cast_slice(b));
            }
            sums.round(len + 4, out);
            sums.clear();
        }
    }
}
