//! The first try at float sums of many lines, in plain `f64`s.
//!
//! Only a bounded number of terms are added so. Their partial sum then joins a compensated total, which keeps the bound
//! on what is lost from growing with the length of a line.

use std::any::Any;
use std::marker::PhantomData;

use bytemuck::cast_slice;

use super::accumulator::OPEN;
use super::compensated::SumF32;
use super::lanes::{LONG, Lanes, NARROW, RUN, gather_column, side_by_side};
use super::plain::{Kind, ROUNDOFF, Sizes, sum_of_run, widened};
use super::{Factors, Folds, Rows};
use crate::scalar::Real;
use crate::tasks::vectorized_floats;

/// A column's partial sum has at most this many terms when it joins its total, unless one block alone has more.
const PARTIAL_TERMS: usize = 64;

/// The sum of the latest terms of each line, with a vector for each field, so that lines are SIMD lanes.
#[derive(Default)]
struct Partials<K> {
    sums: Vec<f64>,
    /// The fields of each line's [`Sizes`]. Squares need none, as their sum bounds them.
    below_smallest: Vec<u32>,
    largest: Vec<u32>,
    /// The terms in each sum. With none, the vectors have any contents.
    terms: usize,
    kind: PhantomData<K>,
}

impl<K: Kind> Partials<K> {
    /// Adds row-major groups of `rows x cols` elements to `lines` lines.
    fn take(&mut self, values: &[u32], lines: usize, rows: usize, cols: usize) {
        if self.terms == 0 {
            refill(&mut self.sums, lines, 0.0);
            refill(&mut self.below_smallest, lines, Sizes::NONE.below_smallest);
            refill(&mut self.largest, lines, Sizes::NONE.largest);
        }
        self.terms += rows;
        let sizes = self.below_smallest.chunks_mut(cols).zip(self.largest.chunks_mut(cols));
        let groups = self.sums.chunks_mut(cols).zip(sizes).zip(values.chunks(rows * cols));
        vectorized_floats(
            #[inline(always)]
            || {
                for ((sums, (below_smallest, largest)), group) in groups {
                    let mut fours = group.chunks_exact(4 * cols);
                    for rows in &mut fours {
                        take_rows::<K, 4>(sums, below_smallest, largest, rows);
                    }
                    for row in fours.remainder().chunks(cols) {
                        take_rows::<K, 1>(sums, below_smallest, largest, row);
                    }
                }
            },
        );
    }

    /// Each line's sum, and a bound on what it has lost.
    #[inline(always)]
    fn lines(&self) -> impl Iterator<Item = (f64, f64)> {
        let sizes = self.below_smallest.iter().zip(&self.largest);
        let terms = self.terms;
        self.sums.iter().zip(sizes).map(
            #[inline(always)]
            move |(&sum, (&below_smallest, &largest))| match K::IS_SQUARE {
                true => (sum, terms as f64 * ROUNDOFF * sum),
                false => (sum, Sizes { below_smallest, largest }.lost(terms)),
            },
        )
    }

    /// Rounds each sum over `divisor`, and says whether all are decided.
    fn finish(&self, divisor: u64, out: &mut [u64]) -> bool {
        vectorized_floats(
            #[inline(always)]
            || {
                let mut any_open = false;
                for (out, (sum, lost)) in out.iter_mut().zip(self.lines()) {
                    *out = rounded_quotient(sum, lost, divisor as f64);
                    any_open |= *out == OPEN;
                }
                !any_open
            },
        )
    }
}

fn refill<T: Copy>(items: &mut Vec<T>, len: usize, value: T) {
    items.clear();
    items.resize(len, value);
}

/// Adds `N` rows, with one load and one store of each line's fields.
#[inline(always)]
fn take_rows<K: Kind, const N: usize>(
    sums: &mut [f64],
    below_smallest: &mut [u32],
    largest: &mut [u32],
    rows: &[u32],
) {
    let cols = sums.len();
    let (below_smallest, largest) = (&mut below_smallest[..cols], &mut largest[..cols]);
    let mut each_row: [&[u32]; N] = [&[]; N];
    for (number, row) in each_row.iter_mut().enumerate() {
        *row = &rows[number * cols..][..cols];
    }
    for col in 0..cols {
        let mut sizes = Sizes { below_smallest: below_smallest[col], largest: largest[col] };
        for row in each_row {
            let value = widened(row[col]);
            sums[col] += if K::IS_SQUARE { value * value } else { value };
            sizes = sizes.with(row[col]);
        }
        if !K::IS_SQUARE {
            (below_smallest[col], largest[col]) = (sizes.below_smallest, sizes.largest);
        }
    }
}

/// The `f32` nearest to a number over `divisor`, where that number lies within about `lost` of `sum`.
#[inline(always)]
fn rounded_quotient(sum: f64, lost: f64, divisor: f64) -> u64 {
    let quotient = sum / divisor;
    let is_exact = (lost == 0.0) & (quotient.mul_add(divisor, -sum) == 0.0);
    // The margin also covers the roundings of the quotient, of `lost` and of the two ends.
    let doubt = 2.0 * (lost * divisor.recip() + quotient.abs() * f64::EPSILON);
    // The plain sum is not finite only if a term was not, and then it is the result.
    let margin = if is_exact | !sum.is_finite() { 0.0 } else { doubt };
    let least = Real::canonical((quotient - margin) as f32).to_bits();
    let most = Real::canonical((quotient + margin) as f32).to_bits();
    if least == most { most.into() } else { OPEN }
}

/// The sums of terms of kind `K` of several lines.
#[derive(Default)]
pub struct RoughSums<K> {
    lines: usize,
    partials: Partials<K>,
    /// The sums of the earlier terms, if `has_totals`. Short lines never need them.
    totals: Lanes<SumF32, u32>,
    has_totals: bool,
    /// Space for elements that are gathered, and for a run as `f64`s.
    gathered: Vec<u32>,
    widened: Vec<f64>,
}

impl<K: Kind> RoughSums<K> {
    fn start_totals(&mut self) {
        if !std::mem::replace(&mut self.has_totals, true) {
            self.totals.reset(self.lines);
        }
    }

    /// Moves the partial sums into the totals.
    fn carry(&mut self) {
        self.start_totals();
        add_partials(&mut self.totals, &self.partials);
        self.partials.terms = 0;
    }

    /// Sums each column alone.
    fn take_columns(&mut self, shape: Rows<'_>) {
        let Rows { rows, cols, .. } = shape;
        self.start_totals();
        let groups = cast_slice::<_, u32>(shape.elements).chunks_exact(rows * cols);
        let factors = cast_slice::<_, u32>(shape.factors);
        let Self { totals, gathered, widened, .. } = self;
        vectorized_floats(
            #[inline(always)]
            || {
                for (number, group) in groups.enumerate() {
                    for col in 0..cols {
                        let column = gather_column(group, col, cols, gathered);
                        for (first, run) in (number * rows..).step_by(RUN).zip(column.chunks(RUN)) {
                            let factors = match K::FACTORS {
                                Some(Factors::Each) => &factors[first..][..run.len()],
                                Some(Factors::Scales) => &factors[number..],
                                _ => &[],
                            };
                            let sum = SumF32::of(sum_of_run::<K>(run, factors, widened));
                            totals.append_to(number * cols + col, sum);
                        }
                    }
                }
            },
        );
    }
}

fn add_partials<K: Kind>(totals: &mut Lanes<SumF32, u32>, partials: &Partials<K>) {
    if partials.terms > 0 {
        vectorized_floats(
            #[inline(always)]
            || totals.append_each(partials.lines().map(|(sum, lost)| SumF32::of([sum, 0.0, lost]))),
        );
    }
}

impl<K: Kind> Folds for RoughSums<K> {
    fn reset(&mut self, lines: usize) {
        (self.lines, self.has_totals, self.partials.terms) = (lines, false, 0);
    }

    fn take(&mut self, shape: Rows<'_>) {
        let Rows { rows, cols, .. } = shape;
        if K::IS_IN_RUNS || (cols < NARROW && rows >= LONG) {
            return self.take_columns(shape);
        }
        if self.partials.terms > 0 && self.partials.terms + rows > PARTIAL_TERMS {
            self.carry();
        }
        let values = cast_slice(shape.elements);
        if cols >= NARROW {
            return self.partials.take(values, self.lines, rows, cols);
        }
        side_by_side(values, rows, cols, &mut self.gathered);
        self.partials.take(&self.gathered, self.lines, rows, self.lines);
    }

    fn scan(&mut self, _: Rows<'_>, _: &mut [u64]) -> bool {
        unreachable!("a scan keeps its sums in `Lanes`")
    }

    fn append(&mut self, later: &dyn Folds) {
        let later: &Self = (later as &dyn Any).downcast_ref().expect("the folds are of one kind");
        self.start_totals();
        add_partials(&mut self.totals, &later.partials);
        if later.has_totals {
            self.totals.append(&later.totals);
        }
    }

    fn finish(&mut self, divisor: u64, out: &mut [u64]) -> bool {
        if !self.has_totals && self.partials.terms > 0 {
            return self.partials.finish(divisor, out);
        }
        self.carry();
        self.totals.finish(divisor, out)
    }
}
