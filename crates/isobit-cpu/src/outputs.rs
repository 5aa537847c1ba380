//! Storing several results of a program, those of a row closure, and updates in place.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU8, AtomicU32, AtomicU64};

use bytemuck::Pod;
use isobit_core::job::{MapMany, MapRows, Output, Update};
use isobit_core::{Buffer, Result, Width};
use rayon::prelude::*;

use crate::TASK;
use crate::accumulate::Run;
use crate::evaluate::{Compiled, Evaluator};
use crate::load::Elements;
use crate::memory::{Heap, view_mut};

/// A longer row whose elements are not neighbours is left to the reductions, which read neighbouring
/// rows together.
const LONGEST_STRIDED_ROW: usize = 1024;

/// An output that all threads write to, each at positions of its own.
enum Shared<'a> {
    Bytes(&'a [AtomicU8]),
    Words(&'a [AtomicU32]),
    Pairs(&'a [AtomicU64]),
}

impl<'a> Shared<'a> {
    fn new(buffer: &'a mut Buffer, width: Width) -> Result<Self> {
        // SAFETY: each atomic type has the size of its integer, buffers are aligned to 8 bytes, and
        // this one is borrowed exclusively.
        Ok(unsafe {
            match width {
                Width::Byte => {
                    Self::Bytes(&*(view_mut::<u8>(buffer)? as *mut _ as *const [AtomicU8]))
                }
                Width::Word => {
                    Self::Words(&*(view_mut::<u32>(buffer)? as *mut _ as *const [AtomicU32]))
                }
                Width::Pair => {
                    Self::Pairs(&*(view_mut::<u64>(buffer)? as *mut _ as *const [AtomicU64]))
                }
            }
        })
    }

    /// Stores `values` at every `step`th position from `first` on.
    fn store(&self, first: usize, step: usize, values: impl Iterator<Item = u64>) {
        let places = (first..).step_by(step).zip(values);
        match self {
            Self::Bytes(out) => places.for_each(|(at, value)| out[at].store(value as u8, Relaxed)),
            Self::Words(out) => places.for_each(|(at, value)| out[at].store(value as u32, Relaxed)),
            Self::Pairs(out) => places.for_each(|(at, value)| out[at].store(value, Relaxed)),
        }
    }
}

/// The values of `output` in the evaluator's block, from element `start` on.
fn values<'a>(
    evaluator: &'a Evaluator<'_>,
    output: &Output,
    start: usize,
) -> impl Iterator<Item = u64> + 'a {
    let [low, high] =
        [output.words.start, output.words.end - 1].map(|word| &evaluator.result(word)[start..]);
    Run([low, high, &[], &[]]).pairs(0)
}

/// Evaluates each block of `len` elements, and passes it to `store` with its first index and length.
fn each_block(
    heap: &Arc<Heap>,
    compiled: &Compiled<'_>,
    len: usize,
    outputs: impl Iterator<Item = (Width, usize)>,
    store: impl Fn(&[Shared<'_>], &Evaluator<'_>, usize, usize) + Sync,
) -> Result<Vec<Buffer>> {
    let (widths, sizes): (Vec<Width>, Vec<usize>) = outputs.unzip();
    let mut buffers = sizes
        .into_iter()
        .map(|bytes| heap.overwrite::<u8>(bytes, |_| ()))
        .collect::<Result<Vec<_>>>()?;
    let shared = buffers.iter_mut().zip(widths).map(|(buffer, width)| Shared::new(buffer, width));
    let shared = shared.collect::<Result<Vec<_>>>()?;
    let block = compiled.block();
    let blocks = (0..len.div_ceil(block)).into_par_iter().with_min_len(TASK.div_ceil(block));
    blocks.for_each_init(
        || compiled.evaluator(),
        |evaluator, number| {
            let range = number * block..len.min((number + 1) * block);
            evaluator.evaluate(range.clone(), None);
            store(&shared, evaluator, range.start, range.len());
        },
    );
    Ok(buffers)
}

pub fn map_many(heap: &Arc<Heap>, job: &MapMany<'_>) -> Result<Vec<Buffer>> {
    let len = job.source.len();
    let sizes = job.outputs.iter().map(|output| (output.width, len * output.width.bytes()));
    each_block(heap, &Compiled::new(job.source)?, len, sizes, |shared, evaluator, first, _| {
        for (out, output) in shared.iter().zip(job.outputs) {
            out.store(first, 1, values(evaluator, output, 0));
        }
    })
}

pub fn map_rows(heap: &Arc<Heap>, job: &MapRows<'_>) -> Result<Option<Vec<Buffer>>> {
    let &MapRows { len, inner, .. } = job;
    let compiled = Compiled::new(job.source)?.with_rows(len);
    let Some(compiled) = compiled.filter(|_| inner == 1 || len <= LONGEST_STRIDED_ROW) else {
        return Ok(None);
    };
    let sizes = job.outputs.iter().map(|output| output.width).zip(job.output_bytes());
    let store = |shared: &[Shared<'_>], evaluator: &Evaluator<'_>, first: usize, count: usize| {
        for ((out, output), &varies) in shared.iter().zip(job.outputs).zip(&job.varying) {
            if !varies {
                out.store(first / len, 1, values(evaluator, output, 0).step_by(len));
                continue;
            }
            for (row, start) in (first / len..).zip((0..count).step_by(len)) {
                let position = row / inner * len * inner + row % inner;
                out.store(position, inner, values(evaluator, output, start).take(len));
            }
        }
    };
    each_block(heap, &compiled, job.source.len(), sizes, store).map(Some)
}

pub fn update(job: &Update<'_>, target: &mut Buffer) -> Result<()> {
    target.must_hold(job.source.len(), job.width.bytes())?;
    match job.width {
        Width::Byte => update_as(job, target, |own| Elements::Bytes(own), |value| value as u8),
        Width::Word => update_as(job, target, |own| Elements::Words(own), |value| value as u32),
        Width::Pair => update_as(job, target, |own| Elements::Pairs(own), |value| value),
    }
}

fn update_as<T: Pod + Send + Sync>(
    job: &Update<'_>,
    target: &mut Buffer,
    as_input: fn(&[T]) -> Elements<'_>,
    narrow: impl Fn(u64) -> T + Sync,
) -> Result<()> {
    let compiled = Compiled::new(job.source)?;
    let block = compiled.block();
    let blocks = view_mut::<T>(target)?[..job.source.len()].par_chunks_mut(block);
    blocks.with_min_len(TASK.div_ceil(block)).enumerate().for_each_init(
        || compiled.evaluator(),
        |evaluator, (number, own)| {
            evaluator.evaluate(number * block..number * block + own.len(), Some(as_input(own)));
            let results = Run([evaluator.result(0), evaluator.result(1), &[], &[]]).pairs(0);
            own.iter_mut().zip(results).for_each(|(own, value)| *own = narrow(value));
        },
    );
    Ok(())
}
