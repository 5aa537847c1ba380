//! What reductions and scans share: cutting the lines into bundles, folding those, and storing results.
//!
//! Every fold is associative and exact, so no cut here can change a result.

use std::ops::Range;

use isobit_core::job::{Axis, Fold};
use isobit_core::{Program, Result, Source, Width};
use rayon::prelude::*;

use crate::fold::{Folds, LONG, Method, Rows};
use crate::interpret::{Compiled, Elements, Evaluator, Wanted};
use crate::store::Target;
use crate::tasks::task_count;
use crate::walk::{Block, Run};

/// A search for a true element starts with a block of this length, since it often ends early.
const FIRST_LOOK: usize = 128;

/// Neighbouring lines that are folded together: all those of a few short groups, or a band of columns of one.
#[derive(Clone, Copy)]
pub struct Bundle {
    /// Where it starts among the `outer` groups, and among the `inner` columns.
    group: usize,
    col: usize,
    groups: usize,
    cols: usize,
}

impl Bundle {
    pub fn lines(self) -> usize {
        self.groups * self.cols
    }
}

/// The lines of a job, and the program that gives their elements.
pub struct Lines<'a> {
    pub compiled: Compiled<'a>,
    pub axis: Axis,
    /// The quick way to fold them.
    pub method: Method,
    /// The most groups and columns in a bundle, and the most rows in a block.
    groups: usize,
    cols: usize,
    rows: usize,
}

impl<'a> Lines<'a> {
    pub fn new(source: &'a Source<'a>, axis: Axis, fold: Fold, is_scan: bool) -> Result<Self> {
        let words = match (fold, source.program().result_steps()) {
            (Fold::Dot, [left, right, ..]) if left == right => 1,
            (Fold::Dot, _) => 2,
            (_, results) => results.len(),
        };
        // Long lines that are ranges of a block are multiplied with no pass that pairs their factors.
        let has_factors = fold == Fold::Dot && words == 2 && axis.inner == 1 && axis.len >= LONG;
        let mut method = Method::quick(fold, if has_factors { 1 } else { words }, is_scan);
        method.has_factors = has_factors;
        let elements = Wanted { allows_bytes: method.takes_bytes(), ..Wanted::low(method.width) };
        let wanted = [elements, Wanted { word: 1, ..elements }];
        let compiled = Compiled::new(source, &wanted[..=usize::from(has_factors)])?;
        if compiled.is_in_bytes() {
            method.width = Width::Byte;
        }
        let block = compiled.block();
        let groups = (block / (axis.len * axis.inner)).max(1);
        let cols = axis.inner.div_ceil(axis.inner.div_ceil(block));
        // Bands of whole vectors leave no elements to be taken alone.
        let cols = cols.next_multiple_of(32).min(axis.inner);
        // A block is a range of the source, so it has one row of a band, or several whole ones.
        let rows = if cols < axis.inner { 1 } else { block / cols };
        Ok(Self { compiled, axis, method, groups, cols, rows })
    }

    pub fn bundle_count(&self) -> usize {
        self.axis.outer.div_ceil(self.groups) * self.axis.inner.div_ceil(self.cols)
    }

    /// The most elements in a bundle.
    pub fn bundle_size(&self) -> usize {
        self.groups * self.axis.len * self.cols
    }

    pub fn bundle(&self, number: usize) -> Bundle {
        let Axis { outer, inner, .. } = self.axis;
        let bands = inner.div_ceil(self.cols);
        let (group, col) = (number / bands * self.groups, number % bands * self.cols);
        Bundle {
            group,
            col,
            groups: self.groups.min(outer - group),
            cols: self.cols.min(inner - col),
        }
    }

    /// The place of a bundle's first line among the results of a reduction.
    pub fn first_line(&self, bundle: Bundle) -> usize {
        bundle.group * self.axis.inner + bundle.col
    }

    /// The parts that each line is cut into. There are several if the bundles are too few for the threads.
    pub fn parts(&self) -> Vec<Range<usize>> {
        let (len, bundles) = (self.axis.len, self.bundle_count());
        let count = task_count(bundles * self.bundle_size()) / bundles;
        let share = len.div_ceil(count.max(1)).next_multiple_of(self.rows);
        (0..len).step_by(share).map(|first| first..len.min(first + share)).collect()
    }

    /// Evaluates these rows of a bundle, and passes each block to `visit` for as long as that says to go on.
    /// It says whether it always did.
    pub fn each_block(
        &self,
        evaluator: &mut Evaluator<'_>,
        bundle: Bundle,
        rows: Range<usize>,
        visit: &mut dyn FnMut(Block, Rows<'_>) -> bool,
    ) -> bool {
        let Axis { len, inner, .. } = self.axis;
        let is_short_first = self.can_end_early() && bundle.groups == 1;
        let mut count =
            if is_short_first { self.rows.min(FIRST_LOOK.div_ceil(inner)) } else { self.rows };
        let mut first = rows.start;
        while first < rows.end {
            count = count.min(rows.end - first);
            let start = (bundle.group * len + first) * inner + bundle.col;
            let block = Block::linear(start, count * bundle.lines());
            evaluator.evaluate(block, &[]);
            let elements = evaluator.memory(0);
            let factors = if self.method.has_factors { evaluator.memory(1) } else { elements };
            if !visit(block, Rows { elements, factors, first, rows: count, cols: bundle.cols }) {
                return false;
            }
            (first, count) = (first + count, self.rows);
        }
        true
    }

    /// Whether this is the maximum of flags, which the first 1 settles.
    fn can_end_early(&self) -> bool {
        self.method.fold == Fold::Max && !self.method.is_scan && self.compiled.gives_flags()
    }

    /// Sets `folds` to the folds of these rows of a bundle.
    pub fn fold(
        &self,
        evaluator: &mut Evaluator<'_>,
        bundle: Bundle,
        rows: Range<usize>,
        folds: &mut dyn Folds,
    ) {
        folds.reset(bundle.lines());
        self.each_block(evaluator, bundle, rows, &mut |_, rows| {
            folds.take(rows);
            !(self.can_end_early() && folds.are_all_one())
        });
    }

    /// The folds of these parts of a bundle, made in parallel.
    pub fn fold_parts(
        &self,
        bundle: Bundle,
        parts: &[Range<usize>],
        method: Method,
    ) -> Vec<Box<dyn Folds>> {
        let fold_part = |rows: &Range<usize>| {
            let mut folds = method.start();
            self.fold(&mut self.compiled.evaluator(), bundle, rows.clone(), &mut *folds);
            folds
        };
        parts.par_iter().with_max_len(1).map(fold_part).collect()
    }
}

/// The last step of a reduction or a scan, and where its results go.
pub struct Finish<'a> {
    compiled: Compiled<'a>,
    target: Target<'a>,
}

/// One thread's state for a [`Finish`].
pub struct Finisher<'a> {
    finish: &'a Finish<'a>,
    evaluator: Evaluator<'a>,
    runs: Vec<Run>,
    /// The results of the fold that are to be stored.
    pub results: Vec<u64>,
}

impl<'a> Finish<'a> {
    /// For `len` results.
    pub fn new(program: &Program, len: usize, width: Width, target: Target<'a>) -> Self {
        Self { compiled: Compiled::function(program, len, width), target }
    }

    pub fn finisher(&self) -> Finisher<'_> {
        Finisher {
            finish: self,
            evaluator: self.compiled.evaluator(),
            runs: Vec::new(),
            results: Vec::new(),
        }
    }
}

impl Finisher<'_> {
    /// Finishes `results`, and stores them from place `first` on.
    ///
    /// # Safety
    ///
    /// No other thread may be storing to these places.
    pub unsafe fn store(&mut self, first: usize) {
        let Finish { compiled, target } = self.finish;
        let starts = (first..).step_by(compiled.block());
        for (first, results) in starts.zip(self.results.chunks(compiled.block())) {
            let block = Block::linear(first, results.len());
            let given = [Some(Elements::Pairs(results))];
            // SAFETY: the caller vouches for these places.
            unsafe { target.evaluate(&mut self.evaluator, block, &given, &mut self.runs) };
        }
    }
}
