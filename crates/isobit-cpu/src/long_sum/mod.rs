//! The exact dot product and running sum of `f64`s.
//!
//! Elements are taken in the order of memory, with a sum for each column. Where there are few groups of lines, tasks
//! share their rows. A running sum then goes over them twice: first for each task's total, and then from the total of
//! all before. A dot product is first [estimated](estimate), which decides nearly all.

mod columns;
mod digits;
mod estimate;
mod expansion;
mod prefixes;
mod sums;

use std::ops::Range;
use std::sync::Arc;

use bytemuck::cast_slice;
use columns::Columns;
use estimate::Estimator;
pub use expansion::{Expansion, absorb, is_moderate};
use isobit_core::job::{Axis, LongSum};
use isobit_core::{Buffer, Result, Width, float_mode};
use prefixes::along_line;
use rayon::prelude::*;

use crate::interpret::{Compiled, Wanted};
use crate::memory::{Heap, view_mut};
use crate::tasks::{in_parallel_chunks, task_count, vectorized_floats};
use crate::walk::Block;

/// A task with fewer rows would have sums that take more memory than its elements.
const FEWEST_ROWS: usize = 64;

/// What a walk stores.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Stores {
    Nothing,
    /// The sum of each prefix, in the place of its last element.
    Prefixes,
    /// The sum of each line that it ends.
    Totals,
}

struct Walker<'a> {
    compiled: Compiled<'a>,
    axis: Axis,
    has_products: bool,
}

impl Walker<'_> {
    /// Adds the elements of these rows to `sums`, which are 0 past those that are given. Unless it
    /// stores nothing, the sums start afresh after a group's last row, and are of no use
    /// afterwards.
    fn walk(&self, rows: Range<usize>, sums: &mut Vec<Expansion>, stores: Stores, out: &mut [f64]) {
        let Axis { len, inner, .. } = self.axis;
        let (mut evaluator, mut out) = (self.compiled.evaluator(), out);
        let mut columns = None;
        if stores != Stores::Nothing && inner >= Columns::FEWEST {
            columns = Some(Columns::new(std::mem::take(sums), inner));
        } else {
            sums.resize_with(inner, Expansion::default);
        }
        let (mut col, mut row, end) = (0, rows.start % len, rows.end * inner);
        for first in (rows.start * inner..end).step_by(self.compiled.block()) {
            evaluator.evaluate(Block::linear(first, self.compiled.block().min(end - first)), &[]);
            let mut a: &[f64] = cast_slice(evaluator.pairs(0));
            let mut b: &[f64] = cast_slice(evaluator.pairs(self.has_products.into()));
            vectorized_floats(
                #[inline(always)]
                || {
                    while !a.is_empty() {
                        // A run ends with its line, or with its row if that has several columns.
                        let count = a.len().min(if inner == 1 { len - row } else { inner - col });
                        let own = if stores == Stores::Prefixes { ..count } else { ..0 };
                        let (terms, own) =
                            (&a[..count], out.split_off_mut(own).unwrap_or_default());
                        match &mut columns {
                            Some(columns) if self.has_products => {
                                columns.add_products(col, terms, &b[..count])
                            }
                            Some(columns) => columns.add_terms(col, terms, own),
                            None => {
                                self.take_run([terms, &b[..count]], &mut sums[col..], stores, own)
                            }
                        }
                        (a, b) = (&a[count..], &b[count..]);
                        (row, col) = match col + count {
                            _ if inner == 1 => (row + count, 0),
                            next if next == inner => (row + 1, 0),
                            next => (row, next),
                        };
                        if row == len && stores != Stores::Nothing {
                            row = 0;
                            let totals = if stores == Stores::Totals { ..inner } else { ..0 };
                            let totals = out.split_off_mut(totals).unwrap_or_default();
                            end_lines(sums, columns.as_mut(), totals);
                        }
                    }
                },
            );
        }
    }

    #[inline(always)]
    fn take_run(
        &self,
        [a, b]: [&[f64]; 2],
        sums: &mut [Expansion],
        stores: Stores,
        out: &mut [f64],
    ) {
        match (self.has_products, stores, self.axis.inner) {
            (true, _, 1) => sums[0].add_products(a, b),
            (true, ..) => {
                for ((sum, &a), &b) in sums.iter_mut().zip(a).zip(b) {
                    sum.add_product(a, b);
                }
            }
            (false, Stores::Prefixes, 1) => along_line(&mut sums[0], a, out),
            (false, Stores::Prefixes, _) => {
                for ((sum, &term), out) in sums.iter_mut().zip(a).zip(out) {
                    sum.add(term);
                    *out = sum.rounded();
                }
            }
            (false, _, 1) => a.iter().for_each(|&term| sums[0].add(term)),
            (false, ..) => sums.iter_mut().zip(a).for_each(|(sum, &term)| sum.add(term)),
        }
    }

    /// Makes the results of one group, with a task for each `share` of its rows.
    fn share_group(&self, group: usize, share: usize, out: &mut [f64]) {
        let Axis { len, inner, .. } = self.axis;
        let rows =
            |part: usize| group * len + part * share..group * len + len.min((part + 1) * share);
        let total_of = |part: usize| {
            let mut sums = Vec::new();
            self.walk(rows(part), &mut sums, Stores::Nothing, &mut []);
            sums
        };
        let mut parts: Vec<Vec<Expansion>> =
            (0..len.div_ceil(share)).into_par_iter().with_max_len(1).map(total_of).collect();
        let mut total = vec![Expansion::default(); inner];
        float_mode::with_default(|| {
            for part in &mut parts {
                let own = std::mem::replace(part, total.clone());
                total.iter_mut().zip(&own).for_each(|(total, own)| total.merge(own));
            }
        });
        if self.has_products {
            return float_mode::with_default(|| end_lines(&mut total, None, out));
        }
        let tasks = parts
            .into_par_iter()
            .zip(out.par_chunks_mut(share * inner))
            .with_max_len(1)
            .enumerate();
        tasks.for_each(|(part, (mut before, out))| {
            self.walk(rows(part), &mut before, Stores::Prefixes, out)
        });
    }
}

/// Writes as many `totals` as there is room for, and starts the sums afresh.
#[inline(always)]
fn end_lines(sums: &mut [Expansion], columns: Option<&mut Columns>, totals: &mut [f64]) {
    if let Some(columns) = columns {
        columns.round(totals);
        return columns.clear();
    }
    sums.iter_mut().zip(totals).for_each(|(sum, out)| *out = sum.rounded());
    sums.fill_with(Expansion::default);
}

pub fn run(heap: &Arc<Heap>, job: &LongSum<'_>) -> Result<Buffer> {
    let (Axis { outer, len, inner }, has_products) = (job.axis, job.has_products());
    let wanted = [0, 2].map(|word| Wanted { word, ..Wanted::low(Width::Pair) });
    let compiled = Compiled::new(job.source, &wanted[..1 + usize::from(has_products)])?;
    let walker = Walker { compiled, axis: job.axis, has_products };
    let (stores, results) =
        if has_products { (Stores::Totals, inner) } else { (Stores::Prefixes, len * inner) };
    let mut buffer = heap.alloc(8 * outer * results)?;
    let out = view_mut::<f64>(&mut buffer)?;

    let tasks = task_count(job.source.len());
    let share = len.div_ceil(tasks.div_ceil(outer)).max(FEWEST_ROWS);
    let groups = if share < len { 1 } else { outer.div_ceil(tasks) };
    let estimator = has_products.then(|| Estimator::new(&walker.compiled, job.axis));
    in_parallel_chunks(out, groups * results, groups * len * inner, &|task, out| {
        let first = task * groups;
        match &estimator {
            Some(estimator) if share < len => estimator.share_group(task, share, out),
            Some(estimator) => estimator.whole_groups(first, out),
            None => {}
        }
        let is_open = |group: &[f64]| estimator.is_none() || group.iter().any(|sum| sum.is_nan());
        let are_open =
            float_mode::with_default(|| Vec::from_iter(out.chunks(results).map(is_open)));
        let mut end = 0;
        for run in are_open.chunk_by(|a, b| a == b) {
            let start = end;
            end += run.len();
            let (rows, out) = (
                (first + start) * len..(first + end) * len,
                &mut out[start * results..end * results],
            );
            match run[0] {
                true if share < len => walker.share_group(task, share, out),
                true => walker.walk(rows, &mut Vec::new(), stores, out),
                false => {}
            }
        }
    });
    Ok(buffer)
}
