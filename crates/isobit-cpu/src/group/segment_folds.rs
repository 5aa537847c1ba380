//! The folds of a batch of segments, with a line for each column of each.

use std::any::Any;
use std::array;
use std::hint::select_unpredictable;
use std::ops::Range;

use bytemuck::{cast_slice, cast_slice_mut};

use super::total::Total;
use crate::fold::{Accumulator, Element, Folds, LONG, Lanes, NARROW, SumF64};
use crate::interpret::Evaluator;
use crate::long_sum::is_moderate;
use crate::memory::prefetch;
use crate::tasks::vectorized_floats;

/// Where the segments lie in a block of rows.
pub struct Cuts<'a> {
    /// The offsets of the segments that may have rows in the block.
    pub offsets: &'a [u32],
    /// The line of the first column of the first of those.
    pub first_line: usize,
    pub rows: Range<usize>,
    pub cols: usize,
}

/// The rows that one segment has in a block.
struct Part {
    first_line: usize,
    /// The first row, counted from the segment's start.
    first_row: usize,
    /// Its places in the block.
    elements: Range<usize>,
}

impl Cuts<'_> {
    /// The part of the segment with this number, where each row of the block has `row_len` elements.
    #[inline(always)]
    fn part(&self, segment: usize, row_len: usize) -> Part {
        let offset = self.offsets[segment] as usize;
        let start = offset.max(self.rows.start).min(self.rows.end);
        let end = (self.offsets[segment + 1] as usize).max(start).min(self.rows.end);
        Part {
            first_line: self.first_line + segment * self.cols,
            first_row: start.saturating_sub(offset),
            elements: (start - self.rows.start) * row_len..(end - self.rows.start) * row_len,
        }
    }

    fn segments(&self) -> Range<usize> {
        0..self.offsets.len() - 1
    }
}

/// The folds of several lines, whose lengths differ.
pub trait SegmentFolds: Any + Send {
    /// Starts again, with this many empty lines.
    fn reset(&mut self, lines: usize);

    /// Takes the block that `evaluator` holds.
    fn take(&mut self, evaluator: &Evaluator<'_>, cuts: &Cuts<'_>);

    /// Takes one more element of each line.
    fn take_each(&mut self, elements: &[u64]);

    /// Takes the folds, of the same kind, of later parts of the same lines.
    fn append(&mut self, later: &dyn Any);

    /// Gives each line's result, over its divisor if there are any, and says whether all were decided.
    fn finish(&mut self, divisors: &[u32], out: &mut [u64]) -> bool;
}

/// Folds in SIMD lanes, of elements that are `T`.
pub struct InLanes<A, T> {
    lanes: Lanes<A, T>,
    /// For a dot product of `f64`s, space for the products of a block and for their rounding errors.
    products: Option<Vec<T>>,
}

impl<A: Accumulator, T: Element> InLanes<A, T> {
    pub fn start() -> Box<dyn SegmentFolds> {
        Box::new(Self { lanes: Lanes::default(), products: None })
    }
}

impl InLanes<SumF64, u64> {
    pub fn start_dot() -> Box<dyn SegmentFolds> {
        Box::new(Self { lanes: Lanes::default(), products: Some(Vec::new()) })
    }
}

/// The product and its rounding error. A NaN stands for a product that those two do not hold.
#[inline(always)]
fn split_product(a: f64, b: f64) -> [f64; 2] {
    [if is_moderate(a, b) { a * b } else { f64::NAN }, a.mul_add(b, -(a * b))]
}

/// Writes each row of products, and after it a row of their rounding errors.
fn split_products(a: &[f64], b: &[f64], cols: usize, out: &mut [f64]) {
    vectorized_floats(
        #[inline(always)]
        || {
            if cols == 1 {
                let places = out.as_chunks_mut().0.iter_mut().zip(a.iter().zip(b));
                return places.for_each(|(out, (&a, &b))| *out = split_product(a, b));
            }
            for (out, (a, b)) in out.chunks_mut(2 * cols).zip(a.chunks(cols).zip(b.chunks(cols))) {
                let (products, errors) = out.split_at_mut(cols);
                for col in 0..cols {
                    [products[col], errors[col]] = split_product(a[col], b[col]);
                }
            }
        },
    );
}

/// Takes [`NARROW`] segments of one column side by side, if they are short and about as long. It says whether it did.
/// Zeros, which change no fold, stand for the elements past a segment's end.
#[inline(always)]
fn take_short<A: Accumulator, T: Element>(
    lanes: &mut Lanes<A, T>,
    terms: &[T],
    parts: &[Part; NARROW],
) -> bool {
    let longest = parts.iter().fold(0, |longest, part| part.elements.len().max(longest));
    let total = parts[NARROW - 1].elements.end.saturating_sub(parts[0].elements.start);
    if terms.is_empty() || longest >= LONG || longest > 4 + total / 3 {
        return false;
    }
    // The processor does not foresee reads that hop between segments.
    prefetch(terms, parts[NARROW - 1].elements.end + total, total);
    let first_rows = parts.each_ref().map(|part| part.first_row);
    lanes.take_abreast(
        parts[0].first_line,
        longest,
        #[inline(always)]
        |step| {
            let mut values = [T::zeroed(); NARROW];
            for (value, Part { elements, .. }) in values.iter_mut().zip(parts) {
                let at = elements.start + step;
                let term = terms[at.min(terms.len() - 1)];
                *value = select_unpredictable(at < elements.end, term, *value);
            }
            (values, first_rows.map(|row| row + step))
        },
    );
    true
}

impl<A: Accumulator, T: Element> SegmentFolds for InLanes<A, T> {
    fn reset(&mut self, lines: usize) {
        self.lanes.reset(lines);
    }

    fn take(&mut self, evaluator: &Evaluator<'_>, cuts: &Cuts<'_>) {
        let Self { lanes, products } = self;
        let mut terms: &[T] = cast_slice(evaluator.memory(0));
        let row_terms = if products.is_some() { 2 * cuts.cols } else { cuts.cols };
        if let Some(products) = products {
            products.resize(2 * terms.len(), T::zeroed());
            let factors = cast_slice(evaluator.pairs(1));
            split_products(cast_slice(terms), factors, cuts.cols, cast_slice_mut(products));
            terms = products;
        }
        vectorized_floats(
            #[inline(always)]
            || {
                for first in cuts.segments().step_by(NARROW) {
                    let segments = first..cuts.segments().end.min(first + NARROW);
                    if cuts.cols == 1 && segments.len() == NARROW {
                        let parts = array::from_fn(|lane| cuts.part(first + lane, row_terms));
                        if take_short(lanes, terms, &parts) {
                            continue;
                        }
                    }
                    for segment in segments {
                        let Part { first_line, first_row, elements } =
                            cuts.part(segment, row_terms);
                        lanes.take_group(first_line, &terms[elements], cuts.cols, first_row);
                    }
                }
            },
        );
    }

    fn take_each(&mut self, elements: &[u64]) {
        self.lanes.take_each(elements);
    }

    fn append(&mut self, later: &dyn Any) {
        let later: &Self = later.downcast_ref().expect("the folds are of one kind");
        self.lanes.append(&later.lanes);
    }

    fn finish(&mut self, divisors: &[u32], out: &mut [u64]) -> bool {
        match divisors {
            [] => self.lanes.finish(1, out),
            _ => self.lanes.finish_each(divisors, out),
        }
    }
}

/// Exact sums, which decide every result.
pub struct Exact<T>(Vec<T>);

impl<T: Total> Exact<T> {
    pub fn start() -> Box<dyn SegmentFolds> {
        Box::new(Self(Vec::new()))
    }
}

impl<T: Total> SegmentFolds for Exact<T> {
    fn reset(&mut self, lines: usize) {
        self.0.clear();
        self.0.resize(lines, T::default());
    }

    fn take(&mut self, evaluator: &Evaluator<'_>, cuts: &Cuts<'_>) {
        let firsts: &[T::Element] = cast_slice(evaluator.memory(0));
        let seconds: &[T::Element] = cast_slice(evaluator.memory(T::OPERANDS - 1));
        vectorized_floats(
            #[inline(always)]
            || {
                for segment in cuts.segments() {
                    let Part { first_line, elements, .. } = cuts.part(segment, cuts.cols);
                    let totals = &mut self.0[first_line..][..cuts.cols];
                    if let [total] = totals {
                        total.take_run([&firsts[elements.clone()], &seconds[elements]]);
                        continue;
                    }
                    for row in elements.step_by(cuts.cols) {
                        for (at, total) in (row..).zip(&mut *totals) {
                            total.take([firsts[at].into(), seconds[at].into()]);
                        }
                    }
                }
            },
        );
    }

    fn take_each(&mut self, elements: &[u64]) {
        self.0.iter_mut().zip(elements).for_each(|(total, &element)| total.take([element, 0]));
    }

    fn append(&mut self, later: &dyn Any) {
        let later: &Self = later.downcast_ref().expect("the folds are of one kind");
        self.0.iter_mut().zip(&later.0).for_each(|(total, later)| total.merge(later));
    }

    fn finish(&mut self, divisors: &[u32], out: &mut [u64]) -> bool {
        for (line, (total, out)) in self.0.iter_mut().zip(out).enumerate() {
            *out = total.result(divisors.get(line).map_or(1, |&divisor| divisor as usize));
        }
        true
    }
}
