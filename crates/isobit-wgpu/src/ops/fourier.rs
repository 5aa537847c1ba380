//! Which shaders of a Fourier transform the adapter can run.

use isobit_core::job::{Fourier, Transformed};
use isobit_core::{DType, Op, Result, Source};
use isobit_gpu::emit;
use isobit_gpu::fourier::{self, Capacity, Trust};
use isobit_gpu::source::is_dense;

use crate::WgpuBackend;

const TILE_BYTES: usize = 16 << 10;

/// Whether a source only reads both parts of each element, in order.
fn is_packed(source: &Source<'_>) -> bool {
    let program = source.program();
    let read_words: usize = program.inputs().iter().flatten().map(|width| width.words()).sum();
    is_dense(source) && program.tables().is_empty() && read_words == program.result_words()
}

pub fn run(gpu: &WgpuBackend, job: &Fourier<'_>) -> Result<Option<Transformed>> {
    let trust = match job.part {
        DType::F64 if gpu.tiers.exact_f64 => Trust::Full,
        DType::F32 if gpu.tiers.fused && gpu.tiers.specials => Trust::Checked,
        _ => Trust::None,
    };
    // A shader has a copy of the program for each element that a thread holds, and a guarded step is long. Where
    // arithmetic is most of the cost, or compiling is, one shader on packed elements serves every call.
    let takes_any = trust != Trust::None && !gpu.compiles_slowly();
    if emit::uses(job.source.program(), Op::Fma) || !(takes_any || is_packed(job.source)) {
        return Ok(None);
    }
    // A software adapter's fallbacks take the form for FXC, so that the suite runs it.
    let needs_even_rounds = gpu.dx12 || (gpu.is_software() && gpu.is_baseline);
    fourier::run(gpu, job, Capacity { tile_bytes: TILE_BYTES, trust, needs_even_rounds }).map(Some)
}
