//! The launches of `prod` and `cumprod` of real floats: one for each large level of blocks, and one
//! for all small ones.

use isobit_core::job::{Axis, Products};
use isobit_core::{Buffer, DType, Result};

use crate::launcher::{Argument, Launch, Launcher};
use crate::{Element, Kernel};

const THREADS: usize = 256;
/// One block of threads takes a level of up to this many factors, and all after it.
const FEW_FACTORS: usize = 8192;
/// The most instructions for one factor, with those of all higher levels, where they multiply in integers.
const FACTOR_WORK: u64 = 2000;

/// The length of a level's lines, where it starts in its buffer, and the distance from each factor to the next.
#[derive(Clone, Copy)]
struct Level<'a> {
    len: usize,
    buffer: &'a Buffer,
    start: usize,
    step: usize,
}

/// # Safety
///
/// The level and the two buffers must be as products.cu says for `entry`.
unsafe fn launch(
    gpu: &impl Launcher,
    job: &Products<'_>,
    entry: &'static str,
    factors: Level<'_>,
    (levels, levels_start): (Option<&Buffer>, usize),
    out: Option<&Buffer>,
) -> Result<()> {
    let Axis { outer, inner, .. } = job.axis;
    // WGSL cannot bind one buffer twice.
    let is_upper = levels.is_some_and(|levels| std::ptr::eq(levels, factors.buffer));
    let threads = job.axis.lines() * factors.len.div_ceil(Products::BLOCK);
    let launch = Launch {
        kernel: Kernel::new("fold/products", entry)
            .with("THREADS", THREADS as u32)
            .with("ELEMENT", Element::of_float(job.dtype))
            .with("UPPER", is_upper)
            .with("HAS_OUT", out.is_some()),
        source: None,
        arguments: &[
            ("outer", Argument::Number(outer)),
            ("len", Argument::Number(factors.len)),
            ("inner", Argument::Number(inner)),
            ("factors_start", Argument::Number(factors.start)),
            ("factors_step", Argument::Number(factors.step)),
            ("levels_start", Argument::Number(levels_start)),
            ("factors", Argument::Buffer(Some(factors.buffer).filter(|_| !is_upper))),
            ("levels", Argument::Buffer(levels)),
            ("out", Argument::Buffer(out)),
        ],
        blocks: if entry == "multiply_levels" { 1 } else { threads.div_ceil(THREADS) },
        work: Some((job.axis.lines() * factors.len) as u64 * FACTOR_WORK),
    };
    // SAFETY: the caller vouches for the buffers, and the threads take each block of the level.
    unsafe { gpu.queue(launch) }
}

/// [`Backend::products`](isobit_core::Backend::products). It declines all but real floats.
pub fn run(gpu: &impl Launcher, job: &Products<'_>) -> Result<Option<Buffer>> {
    if !matches!(job.dtype, DType::F32 | DType::F64) {
        return Ok(None);
    }
    let (lines, bytes) = (job.axis.lines(), job.dtype.bytes());
    let next = |&len: &usize| Some(len.div_ceil(Products::BLOCK)).filter(|&blocks| blocks > 1);
    let lens = Vec::from_iter(std::iter::successors(next(&job.axis.len), next));
    let levels = (!lens.is_empty())
        .then(|| gpu.alloc(bytes * lines * lens.iter().sum::<usize>()))
        .transpose()?;

    let out = gpu.alloc(bytes * lines * if job.is_running { job.axis.len } else { 1 })?;
    let totals = Some(&out).filter(|_| !job.is_running);

    let first = Level { len: job.axis.len, buffer: job.factors, start: job.start, step: job.step };
    let (mut last, mut start, mut has_totals) = (first, 0, false);
    for (&len, buffer) in lens.iter().zip(levels.iter().cycle()) {
        if start > 0 && lines * last.len <= FEW_FACTORS {
            // SAFETY: `last` is in `levels`, which has room for the others after it.
            unsafe { launch(gpu, job, "multiply_levels", last, (Some(buffer), start), totals) }?;
            has_totals = true;
            break;
        }
        // SAFETY: the factors are checked, and `levels` has room for each level in turn.
        unsafe { launch(gpu, job, "multiply_blocks", last, (Some(buffer), start), None) }?;
        last = Level { len, buffer, start, step: 1 };
        start += lines * len;
    }
    // SAFETY: all levels have been made, and `out` has room for the result. Unless the totals are
    // there, the last level has one block for each line.
    unsafe {
        if job.is_running {
            launch(gpu, job, "multiply_prefixes", first, (levels.as_ref(), 0), Some(&out))?;
        } else if !has_totals {
            launch(gpu, job, "multiply_blocks", last, (totals, 0), None)?;
        }
    }
    Ok(Some(out))
}
