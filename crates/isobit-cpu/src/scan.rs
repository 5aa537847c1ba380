//! Scans. Where a line is shared between tasks, each first folds its part, and then walks it again from
//! the fold of all before.

use std::ops::Range;
use std::sync::Arc;

use isobit_core::job::Scan;
use isobit_core::{Buffer, Layout, Result, Source, Width};
use rayon::prelude::*;

use crate::finish::{Finish, Finisher};
use crate::fold::{Folds, Method};
use crate::interpret::Evaluator;
use crate::lines::{Bundle, Lines};
use crate::map::map;
use crate::memory::Heap;
use crate::rearrange::{is_transposed, leading_layout, stored_source};
use crate::store::Target;
use crate::tasks::in_parallel;

/// From this many elements on, a transposed input is worth a pass that puts it in order.
const FEWEST_TO_REORDER: usize = 1 << 13;

pub fn scan(heap: &Arc<Heap>, job: &Scan<'_>) -> Result<Buffer> {
    let len = job.source.len();
    if len < FEWEST_TO_REORDER || !leading_layout(job.source).is_some_and(is_transposed) {
        return scan_source(heap, job, job.source);
    }
    let is_pair = job.source.program().result_steps().len() > 1;
    let width = if is_pair { Width::Pair } else { Width::Word };
    let elements = map(heap, job.source, width)?;
    scan_source(heap, job, &stored_source(&elements, Layout::contiguous(&[len])?, width)?)
}

/// Runs the job on `source`, which has the elements of its own.
fn scan_source(heap: &Arc<Heap>, job: &Scan<'_>, source: &Source<'_>) -> Result<Buffer> {
    let lines = Lines::new(source, job.axis, job.fold, true)?;
    let mut buffer = heap.alloc(job.source.len() * job.width.bytes())?;
    let target = Target::whole(&mut buffer, job.width)?;
    let finish = Finish::new(job.finish, job.source.len(), job.width, target);
    let parts = lines.parts();

    in_parallel(lines.bundle_count(), lines.bundle_size(), &|numbers| {
        let mut scanner = Scanner::new(&lines, &finish);
        let mut attempts =
            [lines.method, lines.method.exact()].map(|method| (method, method.start()));
        for bundle in numbers.map(|number| lines.bundle(number)) {
            for (method, folds) in &mut attempts {
                let is_decided = if let [whole] = &parts[..] {
                    folds.reset(bundle.lines());
                    // SAFETY: each bundle goes to one task.
                    unsafe { scanner.scan(bundle, whole.clone(), &mut **folds) }
                } else {
                    // SAFETY: each bundle goes to one task.
                    unsafe { scan_parts(&lines, &finish, bundle, &parts, *method) }
                };
                if is_decided {
                    break;
                }
            }
        }
    });
    drop(finish);
    Ok(buffer)
}

/// Scans the parts of a bundle in parallel, and says whether every result was decided.
///
/// # Safety
///
/// No other thread may be scanning this bundle.
unsafe fn scan_parts(
    lines: &Lines<'_>,
    finish: &Finish<'_>,
    bundle: Bundle,
    parts: &[Range<usize>],
    method: Method,
) -> bool {
    let empty = || {
        let mut folds = method.start();
        folds.reset(bundle.lines());
        folds
    };
    let mut before = vec![empty()];
    for (number, part) in
        lines.fold_parts(bundle, &parts[..parts.len() - 1], method).iter().enumerate()
    {
        let mut folds = empty();
        folds.append(&*before[number]);
        folds.append(&**part);
        before.push(folds);
    }
    before.into_par_iter().zip(parts).with_max_len(1).all(|(mut folds, rows)| {
        // SAFETY: the parts have no row in common, and the caller vouches for the bundle.
        unsafe { Scanner::new(lines, finish).scan(bundle, rows.clone(), &mut *folds) }
    })
}

/// One thread's state.
struct Scanner<'a> {
    lines: &'a Lines<'a>,
    evaluator: Evaluator<'a>,
    finisher: Finisher<'a>,
}

impl<'a> Scanner<'a> {
    fn new(lines: &'a Lines<'a>, finish: &'a Finish<'a>) -> Self {
        Self { lines, evaluator: lines.compiled.evaluator(), finisher: finish.finisher() }
    }

    /// Stores the results of these rows of a bundle, going on from `folds`. It stops at one that is
    /// not decided, and says whether all were.
    ///
    /// # Safety
    ///
    /// No other thread may be scanning these rows of this bundle.
    unsafe fn scan(&mut self, bundle: Bundle, rows: Range<usize>, folds: &mut dyn Folds) -> bool {
        let Self { lines, evaluator, finisher } = self;
        lines.each_block(evaluator, bundle, rows, &mut |block, rows| {
            finisher.results.resize(block.len(), 0);
            let is_decided = folds.scan(rows, &mut finisher.results);
            // SAFETY: a result has the place of its element, and the caller vouches for these.
            unsafe { finisher.store(block.first) };
            is_decided
        })
    }
}
