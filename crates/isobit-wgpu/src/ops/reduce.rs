//! Dispatches of reduce.wgsl.

use isobit_core::job::{Reduce, ReduceMany};
use isobit_core::{Backend, Buffer, Result, Width};

use crate::WgpuBackend;
use crate::ops::folding::{Folding, Folds, MOST_STATE_WORDS, state_words};

pub fn reduce(gpu: &WgpuBackend, job: &Reduce<'_>) -> Result<Buffer> {
    let folds = Folds { kinds: &[job.fold], divisors: &[job.divisor], are_scanned: false };
    let folding = Folding::new(gpu, job.source, job.axis, &folds, job.width)?;
    let out = gpu.alloc(job.axis.lines() * job.width.bytes())?;
    let kernel = folding.kernel().finishing(job.finish);
    folding.reduce(gpu, kernel.clone(), false, &out)?;
    folding.merge_spans(gpu, &kernel, false, &out)?;
    Ok(out)
}

/// [`Backend::reduce_many`].
pub fn reduce_many(gpu: &WgpuBackend, job: &ReduceMany<'_>) -> Result<Option<Buffer>> {
    if state_words(job.folds) > MOST_STATE_WORDS {
        return Ok(None);
    }
    let folds = Folds { kinds: job.folds, divisors: job.divisors, are_scanned: false };
    let folding = Folding::new(gpu, job.source, job.axis, &folds, Width::Pair)?;
    let out = gpu.alloc(job.folds.len() * job.axis.lines() * Width::Pair.bytes())?;
    folding.reduce(gpu, folding.kernel(), job.skips(), &out)?;
    folding.merge_spans(gpu, &folding.kernel(), job.skips(), &out)?;
    Ok(Some(out))
}
