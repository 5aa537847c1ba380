//! What reductions and scans share: cutting the lines into bundles, and folding those.
//!
//! Every fold is associative and exact, so no cut here can change a result.

use std::ops::Range;

use isobit_core::job::{Axis, Fold};
use isobit_core::{Op, Result, Size, Source, Width};
use rayon::prelude::*;

use crate::fold::{Factors, Folds, LONG, Method, Rows};
use crate::interpret::{Compiled, Evaluator, Wanted};
use crate::tasks::task_count;
use crate::walk::Block;

/// A search for a true element starts with a block of this length, since it often ends early.
const FIRST_LOOK: usize = 128;
/// From so many real products on, a line of a dot product is faster alone than beside others.
const SHORTEST_DOT: usize = 16;
/// A group of so many flags is searched alone, so that it can end early.
const LONG_SEARCH: usize = 2048;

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
    /// The scale of the one line, if the method has scales.
    scale: u32,
    /// The most groups and columns in a bundle, and the most rows in a block.
    groups: usize,
    cols: usize,
    rows: usize,
}

/// The program that gives the elements of the lines, the quick way to fold them, and the scale if that has one.
fn compile<'a>(
    source: &'a Source<'a>,
    axis: Axis,
    fold: Fold,
    is_scan: bool,
) -> Result<(Compiled<'a>, Method, u32)> {
    let has_runs_of = |len: usize| axis.inner == 1 && axis.len >= len;
    let mut method = match (fold, source.program().result_steps()) {
        (Fold::Dot, [_, _, _, _]) if has_runs_of(SHORTEST_DOT / 2) => {
            Method::quick(fold, 2, is_scan).with_factors(Factors::ComplexRuns)
        }
        (Fold::Dot, [_, _, _, _]) => Method::quick(fold, 2, is_scan).with_factors(Factors::Complex),
        (Fold::Dot, [left, right, ..]) if left == right => Method::quick(fold, 1, is_scan),
        // These are multiplied with no pass that pairs their factors.
        (Fold::Dot, _) if has_runs_of(SHORTEST_DOT) => {
            Method::quick(fold, 1, is_scan).with_factors(Factors::Each)
        }
        (Fold::Dot, _) => Method::quick(fold, 2, is_scan),
        (_, results) => Method::quick(fold, results.len(), is_scan),
    };
    let elements =
        Wanted { narrow: method.takes_bytes().then_some(Size::Byte), ..Wanted::low(method.width) };
    let wanted = [elements, Wanted { word: method.width.words(), ..elements }];
    let has_factors =
        matches!(method.factors, Factors::Each | Factors::Complex | Factors::ComplexRuns);
    let wanted = if has_factors { &wanted } else { &wanted[..1] };
    let mut compiled = match axis.inner {
        1 => Compiled::by_rows_of(source, wanted, axis.len)?,
        inner => Compiled::by_columns(source, wanted, axis.len, inner)?,
    };
    if compiled.narrow().is_some() {
        method.width = Width::Byte;
    }

    // Some folds take the program's last step themselves, which saves a pass.
    let mut scale = 0;
    match (fold, method.width) {
        (Fold::Max, Width::Word) if !is_scan => {
            method.mask = compiled.take_last_step(Op::And).unwrap_or(u32::MAX);
        }
        (Fold::Dot, Width::Word) if has_runs_of(LONG) && axis.outer == 1 => {
            if let Some(scalar) = compiled.take_last_step(Op::FloatMul) {
                (method.factors, scale) = (Factors::Scales, scalar);
            }
        }
        _ => {}
    }
    Ok((compiled, method, scale))
}

/// Whether this is the maximum of flags, which the first 1 settles.
fn can_end_early(method: Method, compiled: &Compiled<'_>) -> bool {
    method.fold == Fold::Max && !method.is_scan && compiled.gives_flags()
}

impl<'a> Lines<'a> {
    pub fn new(source: &'a Source<'a>, axis: Axis, fold: Fold, is_scan: bool) -> Result<Self> {
        let (compiled, method, scale) = compile(source, axis, fold, is_scan)?;
        let block = compiled.block();
        let is_search = can_end_early(method, &compiled) && axis.len * axis.inner >= LONG_SEARCH;
        let groups = if is_search { 1 } else { (block / (axis.len * axis.inner)).max(1) };
        let cols = axis.inner.div_ceil(axis.inner.div_ceil(block));
        // Bands of whole vectors leave no elements to be taken alone.
        let cols = cols.next_multiple_of(32).min(axis.inner);
        // A block is a range of the source, so it has one row of a band, or several whole ones.
        let rows = if cols < axis.inner { 1 } else { block / cols };
        Ok(Self { compiled, axis, method, scale, groups, cols, rows })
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
        let is_short_first = can_end_early(self.method, &self.compiled) && bundle.groups == 1;
        let mut count =
            if is_short_first { self.rows.min(FIRST_LOOK.div_ceil(inner)) } else { self.rows };
        let (mut first, mut last_count) = (rows.start, 0);
        while first < rows.end {
            count = count.min(rows.end - first);
            let start = (bundle.group * len + first) * inner + bundle.col;
            let block = Block::linear(start, count * bundle.lines());
            match count <= last_count {
                true => evaluator.evaluate_below(block),
                false => evaluator.evaluate(block, &[]),
            }
            let elements = evaluator.memory(0);
            let factors = match self.method.factors {
                Factors::Same => elements,
                Factors::Each | Factors::Complex | Factors::ComplexRuns => evaluator.memory(1),
                Factors::Scales => bytemuck::bytes_of(&self.scale),
            };
            if !visit(block, Rows { elements, factors, first, rows: count, cols: bundle.cols }) {
                return false;
            }
            (first, last_count, count) = (first + count, count, self.rows);
        }
        true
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
            !(can_end_early(self.method, &self.compiled) && folds.are_all_one())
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
