//! The state of a fold, for many lines at once.
//!
//! A float sum is tried first in SIMD lanes, with a bound on what it loses. Where that bound leaves the
//! rounding open, the lines are folded again, in integers.

mod accumulator;
mod compensated;
mod exact;
mod lanes;

use std::any::Any;

use accumulator::{FirstLargest, Largest, Total};
use compensated::{Dot, SumF32, SumF64};
use exact::{ExactLines, Running};
use isobit_core::job::Fold;
use isobit_core::{DotBins, F32Bins, F64Bins};
use lanes::Lanes;

/// Part of each of some lines: row-major `groups x rows x cols`, where a line runs down a column.
#[derive(Clone, Copy)]
pub struct Rows<'a> {
    /// The elements, as a register holds them.
    pub words: &'a [u32],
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

    /// Gives each line's result, and says whether all were decided.
    fn finish(&self, divisor: u64, out: &mut [u64]) -> bool;

    /// Whether every line's maximum is 1 by now. Only a maximum says so.
    fn are_all_one(&self) -> bool {
        false
    }
}

/// A way to fold, on elements that are words or pairs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Method {
    pub fold: Fold,
    pub on_pairs: bool,
    /// Whether it is the slow way, which decides every result.
    pub is_exact: bool,
    pub is_scan: bool,
}

impl Method {
    /// The quick way to fold elements of this many words.
    pub fn quick(fold: Fold, words: usize, is_scan: bool) -> Self {
        let on_pairs = match fold {
            Fold::SumF32 => false,
            Fold::SumF64 | Fold::Dot => true,
            Fold::Add | Fold::Max | Fold::ArgMax => words > 1,
        };
        Self { fold, on_pairs, is_exact: false, is_scan }
    }

    pub fn exact(self) -> Self {
        Self { is_exact: true, ..self }
    }

    /// The folds of no lines.
    pub fn start(self) -> Box<dyn Folds> {
        fn new<F: Folds + Default>() -> Box<dyn Folds> {
            Box::<F>::default()
        }
        match self.fold {
            Fold::SumF32 if self.is_exact && self.is_scan => new::<ExactLines<Running>>(),
            Fold::SumF32 if self.is_exact => new::<ExactLines<F32Bins>>(),
            Fold::SumF64 if self.is_exact => new::<ExactLines<F64Bins>>(),
            Fold::Dot if self.is_exact => new::<ExactLines<DotBins>>(),
            Fold::SumF32 => new::<Lanes<SumF32, u32>>(),
            Fold::SumF64 => new::<Lanes<SumF64, u64>>(),
            Fold::Dot => new::<Lanes<Dot, u64>>(),
            Fold::Add if self.on_pairs => new::<Lanes<Total, u64>>(),
            Fold::Add => new::<Lanes<Total, u32>>(),
            Fold::Max if self.on_pairs => new::<Lanes<Largest, u64>>(),
            Fold::Max => new::<Lanes<Largest, u32>>(),
            Fold::ArgMax if self.on_pairs => new::<Lanes<FirstLargest, u64>>(),
            Fold::ArgMax => new::<Lanes<FirstLargest, u32>>(),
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
    /// The fold of each of `rows` rows of `row_len` elements.
    pub fn fold(
        &mut self,
        fold: Fold,
        divisor: u64,
        words: &[u32],
        are_pairs: bool,
        rows: usize,
        row_len: usize,
    ) -> &[u64] {
        self.results.resize(rows, 0);
        let quick = Method::quick(fold, 1 + usize::from(are_pairs), false);
        for method in [quick, quick.exact()] {
            let known = self.folds.iter().position(|other| other.0 == method);
            let place = known.unwrap_or(self.folds.len());
            if known.is_none() {
                self.folds.push((method, method.start()));
            }
            let folds = &mut self.folds[place].1;
            folds.reset(rows);
            folds.take(Rows { words, first: 0, rows: row_len, cols: 1 });
            if folds.finish(divisor, &mut self.results) {
                break;
            }
        }
        &self.results
    }
}
