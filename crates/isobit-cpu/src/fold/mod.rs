//! The state of a fold, for many lines at once.
//!
//! A float sum is tried in SIMD lanes, with a bound on what it loses: first roughly, and last as a compensated sum.
//! Where that leaves the rounding open, the lines are folded again, in integers.

mod accumulator;
mod compensated;
mod complex;
mod exact;
mod extraction;
mod factors;
mod lanes;
mod maxima;
mod places;
mod plain;
mod rough;

use std::any::Any;

pub use accumulator::{Accumulator, Element, FirstLargest, Largest, OPEN, Total};
pub use compensated::{Dot, Sum, SumF32, SumF64, Terms};
use compensated::{RoughDot, RoughSumF64};
use complex::ComplexDots;
use exact::{ExactLines, Running};
use factors::FactorsAsPairs;
use isobit_core::job::Fold;
use isobit_core::{DotBins, F32Bins, F64Bins, Width};
pub use lanes::{LONG, Lanes, NARROW, gather_column, side_by_side};
use maxima::Maxima;
pub use places::{FloatBits, Splitter, WIDEST_PIECE, places_of};
pub use plain::combined;
use plain::{Elements, Products, ScaledSquares, Squares};
use rough::RoughSums;

/// Shorter lines of products are faster as compensated sums than by extraction.
const SHORTEST_EXTRACTED: usize = 128;

/// Part of each of some lines: row-major `groups x rows x cols`, where a line runs down a column.
#[derive(Clone, Copy)]
pub struct Rows<'a> {
    /// The elements, as a register holds them.
    pub elements: &'a [u8],
    /// The words that the method's [`Factors`] name.
    pub factors: &'a [u8],
    /// The index of the first row within a line.
    pub first: usize,
    pub rows: usize,
    pub cols: usize,
}

/// The folds of several lines.
pub trait Folds: Any + Send + Sync {
    /// Starts again, with this many empty lines.
    fn reset(&mut self, lines: usize);

    /// Takes the next rows of every line.
    fn take(&mut self, rows: Rows<'_>);

    /// As `take`, and gives the result after each element. It says whether all were decided.
    fn scan(&mut self, rows: Rows<'_>, out: &mut [u64]) -> bool;

    /// Takes the folds, of the same kind, of later parts of the same lines.
    fn append(&mut self, later: &dyn Folds);

    /// Gives each line's result, and says whether all were decided. The exact way fills in only
    /// those that the way before it has left [`OPEN`].
    fn finish(&mut self, divisor: u64, out: &mut [u64]) -> bool;

    /// Whether every line's maximum is 1 by now. Only a maximum says so.
    fn are_all_one(&self) -> bool {
        false
    }
}

/// How much care a float sum takes. Each is slower than the one before, and decides more results.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Care {
    Rough,
    /// Only for long runs of products. It decides those of nearly orthogonal vectors.
    Extracted,
    Compensated,
    Exact,
}

/// What the terms of a dot product of words are.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Factors {
    /// The squares of the elements.
    Same,
    /// The product of each element and its own factor. Each line is a range of a block.
    Each,
    /// The squares of the elements after each is multiplied by its line's scale. Each line is a range of a block.
    Scales,
    /// The elements are pairs instead: each is a `Complex32`, whose conjugate meets its own factor.
    Complex,
    /// As `Complex`, where each line is a range of a block.
    ComplexRuns,
}

/// A way to fold.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Method {
    pub fold: Fold,
    /// The width of the elements.
    pub width: Width,
    pub is_scan: bool,
    pub factors: Factors,
    /// The bits of each element that count in a maximum of words that is no scan.
    pub mask: u32,
    care: Care,
}

impl Method {
    /// The quickest way to fold elements of this many words. A dot product of single words is that of
    /// each with itself.
    pub fn quick(fold: Fold, words: usize, is_scan: bool) -> Self {
        let on_pairs = match fold {
            Fold::SumF32 => false,
            Fold::SumF64 => true,
            Fold::Add | Fold::Max | Fold::ArgMax | Fold::Dot => words > 1,
        };
        let width = if on_pairs { Width::Pair } else { Width::Word };
        let care = if is_scan { Care::Compensated } else { Care::Rough };
        Self { fold, width, is_scan, factors: Factors::Same, mask: u32::MAX, care }
    }

    pub fn with_factors(self, factors: Factors) -> Self {
        Self { factors, ..self }
    }

    pub fn with_mask(self, mask: u32) -> Self {
        Self { mask, ..self }
    }

    /// The slow way, which decides every result.
    pub fn exact(self) -> Self {
        Self { care: Care::Exact, ..self }
    }

    /// This way and each slower one, in the order in which they are tried on lines of this length.
    pub fn attempts(self, len: usize) -> impl Iterator<Item = Self> {
        let has_runs = matches!(self.factors, Factors::Each | Factors::ComplexRuns);
        let extracts = has_runs && len >= SHORTEST_EXTRACTED;
        let cares = [Care::Rough, Care::Extracted, Care::Compensated, Care::Exact].into_iter();
        let slower = cares.skip(self.care as usize);
        slower
            .filter(move |&care| extracts || care != Care::Extracted)
            .map(move |care| Self { care, ..self })
    }

    /// Whether it has a form for elements that are bytes.
    pub fn takes_bytes(self) -> bool {
        !self.is_scan
            && self.width == Width::Word
            && matches!(self.fold, Fold::Add | Fold::Max | Fold::ArgMax)
    }

    /// The folds of no lines.
    pub fn start(self) -> Box<dyn Folds> {
        fn new<F: Folds + Default>() -> Box<dyn Folds> {
            Box::<F>::default()
        }
        let (is_rough, is_exact) = (self.care == Care::Rough, self.care == Care::Exact);
        match self.factors {
            Factors::Complex => {
                return Box::new(ComplexDots::new(self.with_factors(Factors::Same)));
            }
            Factors::ComplexRuns => {
                let real = Self { width: Width::Word, factors: Factors::Each, ..self };
                return Box::new(ComplexDots::new(real));
            }
            Factors::Same | Factors::Each | Factors::Scales => {}
        }
        match (self.fold, self.width) {
            (Fold::SumF32, _) if is_exact && self.is_scan => new::<ExactLines<Running>>(),
            (Fold::SumF32, _) if is_exact => new::<ExactLines<F32Bins>>(),
            (Fold::SumF64, _) if is_exact => new::<ExactLines<F64Bins>>(),
            (Fold::SumF32, _) if is_rough => new::<RoughSums<Elements>>(),
            (Fold::SumF64, _) if is_rough => new::<Lanes<RoughSumF64, u64>>(),
            (Fold::Dot, _) if self.care == Care::Extracted => new::<RoughSums<Products<true>>>(),
            (Fold::Dot, Width::Word) if is_rough => match self.factors {
                Factors::Each => new::<RoughSums<Products<false>>>(),
                Factors::Scales => new::<RoughSums<ScaledSquares>>(),
                _ => new::<RoughSums<Squares>>(),
            },
            (Fold::Dot, Width::Word) => Box::new(FactorsAsPairs::new(
                Self { width: Width::Pair, ..self }.start(),
                self.factors,
            )),
            (Fold::Dot, _) if is_exact => new::<ExactLines<DotBins>>(),
            (Fold::Dot, _) if is_rough => new::<Lanes<RoughDot, u64>>(),
            (Fold::SumF32, _) => new::<Lanes<SumF32, u32>>(),
            (Fold::SumF64, _) => new::<Lanes<SumF64, u64>>(),
            (Fold::Dot, _) => new::<Lanes<Dot, u64>>(),
            (Fold::Add, Width::Pair) => new::<Lanes<Total, u64>>(),
            (Fold::Add, Width::Word) => new::<Lanes<Total, u32>>(),
            (Fold::Add, Width::Byte) => new::<Lanes<Total, u8>>(),
            (Fold::Max, Width::Pair) if self.is_scan => new::<Lanes<Largest, u64>>(),
            (Fold::Max, _) if self.is_scan => new::<Lanes<Largest, u32>>(),
            (Fold::Max, Width::Pair) => Box::new(Maxima::new(u64::MAX)),
            (Fold::Max, Width::Word) => Box::new(Maxima::new(self.mask)),
            (Fold::Max, Width::Byte) => Box::new(Maxima::new(u8::MAX)),
            (Fold::ArgMax, Width::Pair) => new::<Lanes<FirstLargest, u64>>(),
            (Fold::ArgMax, Width::Word) => new::<Lanes<FirstLargest, u32>>(),
            (Fold::ArgMax, Width::Byte) => new::<Lanes<FirstLargest, u8>>(),
        }
    }
}

/// Folds the rows of a row closure's blocks. It keeps its memory from one block to the next.
#[derive(Default)]
pub struct RowFolder {
    folds: Vec<(Method, Box<dyn Folds>)>,
    results: Vec<u64>,
}

impl RowFolder {
    /// The fold of each of `lines` lines, which `rows` has whole.
    pub fn fold(&mut self, quick: Method, divisor: u64, rows: Rows<'_>, lines: usize) -> &[u64] {
        self.results.resize(lines, 0);
        for method in quick.attempts(rows.rows) {
            let known = self.folds.iter().position(|other| other.0 == method);
            let place = known.unwrap_or(self.folds.len());
            if known.is_none() {
                self.folds.push((method, method.start()));
            }
            let folds = &mut self.folds[place].1;
            folds.reset(lines);
            folds.take(rows);
            if folds.finish(divisor, &mut self.results) {
                break;
            }
        }
        &self.results
    }
}
