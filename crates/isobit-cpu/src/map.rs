//! Storing the elements of a source: in order, or at computed positions.

use std::sync::Arc;
use std::sync::atomic::{AtomicU8, AtomicU32, Ordering::Relaxed};

use bytemuck::Pod;
use isobit_core::job::{Combine, Scatter};
use isobit_core::{Buffer, Layout, Operand, Program, Result, Source, Width};
use rayon::prelude::*;

use crate::TASK;
use crate::evaluate::Compiled;
use crate::memory::{Heap, view, view_mut};

pub fn map(heap: &Arc<Heap>, source: &Source<'_>, width: Width) -> Result<Buffer> {
    match width {
        Width::Byte => store(heap, source, width, |value| value as u8),
        Width::Word => store(heap, source, width, |value| value as u32),
        Width::Pair => store(heap, source, width, |value| value),
    }
}

/// Applies a reduction's or a scan's last step to a buffer of pairs.
pub fn finish(
    heap: &Arc<Heap>,
    pairs: &Buffer,
    program: &Arc<Program>,
    width: Width,
) -> Result<Buffer> {
    let shape = [pairs.bytes() / 8];
    let buffer = program.inputs()[0].map(|_| pairs);
    let operand = Operand { buffer, layout: Layout::contiguous(&shape)? };
    map(heap, &Source::new(program, &[], &shape, vec![operand], Vec::new())?, width)
}

fn store<T: Pod + Send + Sync>(
    heap: &Arc<Heap>,
    source: &Source<'_>,
    width: Width,
    narrow: impl Fn(u64) -> T + Sync,
) -> Result<Buffer> {
    if let Some((buffer, layout)) = source.as_copy(width)
        && let (&[_, cols], &[1, col_stride @ (2..)]) = (layout.shape(), layout.strides())
    {
        let data = &view(buffer)?[layout.offset()..];
        return heap
            .overwrite(source.len(), |out| transpose::<T>(data, col_stride as usize, out, cols));
    }
    let compiled = Compiled::new(source)?;
    heap.overwrite(source.len(), |out: &mut [T]| {
        out.par_chunks_mut(TASK).enumerate().for_each_init(
            || compiled.evaluator(),
            |evaluator, (task, out)| {
                evaluator.visit(task * TASK..task * TASK + out.len(), false, |at, run| {
                    out[at..].iter_mut().zip(run.pairs(0)).for_each(|(out, x)| *out = narrow(x));
                });
            },
        );
    })
}

/// Sets `out[row, col]` to `data[row + col * col_stride]`, in tiles that stay in the cache.
fn transpose<T: Copy + Send + Sync>(data: &[T], col_stride: usize, out: &mut [T], cols: usize) {
    const TILE: usize = 16;
    out.par_chunks_mut(TILE * cols).enumerate().for_each(|(band, out)| {
        for first in (0..cols).step_by(TILE) {
            for (row, out) in (band * TILE..).zip(out.chunks_exact_mut(cols)) {
                for (col, out) in (first..).zip(&mut out[first..cols.min(first + TILE)]) {
                    *out = data[row + col * col_stride];
                }
            }
        }
    });
}

pub fn scatter(job: &Scatter<'_>, target: &mut Buffer) -> Result<()> {
    if job.width == Width::Byte {
        let bytes: *mut [u8] = view_mut(target)?;
        // SAFETY: `AtomicU8` has the layout of `u8`, and `target` is borrowed exclusively.
        let bytes = unsafe { &*(bytes as *const [AtomicU8]) };
        return each_value(job, bytes.len(), |at, value| bytes[at].store(value as u8, Relaxed));
    }
    let words: *mut [u32] = view_mut(target)?;
    // SAFETY: `AtomicU32` has the size of `u32`, buffers are aligned to 8 bytes, and `target` is
    // borrowed exclusively.
    let words = unsafe { &*(words as *const [AtomicU32]) };
    each_value(job, words.len() / job.width.words(), |at, value| match job.combine {
        Combine::Add => drop(words[at].fetch_add(value as u32, Relaxed)),
        Combine::Max => drop(words[at].fetch_max(value as u32, Relaxed)),
        Combine::Write if job.width == Width::Word => words[at].store(value as u32, Relaxed),
        Combine::Write => {
            words[2 * at].store(value as u32, Relaxed);
            words[2 * at + 1].store((value >> 32) as u32, Relaxed);
        }
    })
}

fn each_value(job: &Scatter<'_>, limit: usize, put: impl Fn(usize, u64) + Sync) -> Result<()> {
    let (compiled, len) = (Compiled::new(job.source)?, job.source.len());
    // One task takes its elements in order.
    const { assert!(Scatter::MAX_IN_ORDER <= TASK) };
    (0..len.div_ceil(TASK)).into_par_iter().for_each_init(
        || compiled.evaluator(),
        |evaluator, task| {
            evaluator.visit(task * TASK..len.min((task + 1) * TASK), false, |_, run| {
                let inside = run.pairs(0).zip(run.pairs(1)).filter(|&(at, _)| at < limit as u64);
                inside.for_each(|(at, value)| put(at as usize, value));
            });
        },
    );
    Ok(())
}
