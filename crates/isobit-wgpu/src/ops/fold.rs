//! Dispatches of reduce.wgsl and scan.wgsl.

use isobit_core::job::{Axis, Fold, Reduce, Scan};
use isobit_core::{Backend, Buffer, Error, Result, Source, Width};
use isobit_gpu::Kernel;
use isobit_gpu::fold::{Capacity, Plan, describe};
use isobit_gpu::source::reading;

use crate::WgpuBackend;
use crate::runtime::launch::{Bound, Launch, MAX_ELEMENTS};

/// The elements that make a thread worth starting.
const LEAST: usize = 32;
/// A bin of exact.wgsl has room for this many terms.
const BIN_TERMS: usize = 4096;
/// Room for the ends of a row, which a few threads take on top of their share.
const RAGGED: usize = 16;

/// A planned fold.
struct Folding {
    plan: Plan,
    /// The `reduce` entry point, still to be given its `finish`.
    kernel: Kernel,
    source: Bound,
    args: [u32; 8],
    /// The threads of a workgroup, and the columns of bins that they have in `reduce`.
    threads: u32,
    columns: u32,
    partials: Option<Buffer>,
}

impl Folding {
    fn new(
        gpu: &WgpuBackend,
        source: &Source<'_>,
        axis: Axis,
        fold: Fold,
        divisor: u64,
        width: Width,
    ) -> Result<Self> {
        Error::limit(
            "the count of a mean on wgpu",
            divisor as usize,
            MAX_ELEMENTS,
            "use `exact_sum`",
        )?;
        let bound = gpu.bind(source)?;
        // Bins and states must fit 32 KiB of workgroup memory.
        let threads: u32 = match fold {
            Fold::SumF64 => 64,
            Fold::SumF32 | Fold::Dot => 128,
            _ => 256,
        };
        // lavapipe ends a thread's loops after 65,535 rounds. The states of spans must be smaller
        // than the spans, even of bytes.
        let (blocks, most) = match (gpu.is_software(), fold) {
            (true, Fold::SumF64) => (16, 1024),
            (true, _) => (16, 256),
            (false, _) => (2048, BIN_TERMS - RAGGED),
        };
        let (number, words) = describe(fold);
        let partial_bytes = |splits: usize| 4 * words * axis.lines() * splits;
        let plan_with = |per_thread: usize| {
            let threads = threads as usize;
            let capacity = Capacity { threads, blocks, per_thread, long_row: 64 * threads };
            Plan::within_memory(axis, capacity, LEAST, partial_bytes)
        };
        let shared_columns: usize = if fold == Fold::SumF64 { 16 } else { 32 };
        let sharing = plan_with(most.min(BIN_TERMS * shared_columns / threads as usize - RAGGED));
        // On an H100, sharing bins takes `sum/2^28` from 0.67 ms to 0.37. A column must have only one line.
        let side_by_side = if axis.inner == 1 { 1 } else { shared_columns };
        let is_exact = matches!(fold, Fold::SumF32 | Fold::Dot | Fold::SumF64);
        let shares = is_exact && sharing.lanes * side_by_side >= threads as usize;
        let (plan, columns) =
            if shares { (sharing, shared_columns as u32) } else { (plan_with(most), threads) };
        let kernel =
            reading("fold/reduce", "reduce", source).with("THREADS", threads).with("FOLD", number);
        let kernel = kernel.with("STATE_WORDS", words as u32).with("ROWS", axis.inner == 1);
        let args = [
            axis.len,
            axis.inner,
            axis.lines(),
            plan.lanes,
            plan.groups,
            plan.splits,
            plan.span,
            divisor as usize,
        ];
        Ok(Self {
            plan,
            threads,
            columns,
            kernel: kernel.with("OUT_BYTES", width.bytes() as u32),
            source: bound,
            args: args.map(|n| n as u32),
            partials: (plan.splits > 1)
                .then(|| gpu.alloc(partial_bytes(plan.splits)))
                .transpose()?,
        })
    }

    fn run(&self, gpu: &WgpuBackend, kernel: &Kernel, out: &Buffer, groups: usize) -> Result<()> {
        let columns = if kernel.entry == "reduce" { self.columns } else { self.threads };
        Launch::new(
            &kernel.clone().with("COLUMNS", columns),
            &[&self.args],
            &[Some(out), self.partials.as_ref()],
        )
        .reading(&self.source)
        .run(gpu, groups)
    }
}

pub fn reduce(gpu: &WgpuBackend, job: &Reduce<'_>) -> Result<Buffer> {
    let folding = Folding::new(gpu, job.source, job.axis, job.fold, job.divisor, job.width)?;
    let (out, kernel) = (
        gpu.alloc(job.axis.lines() * job.width.bytes())?,
        folding.kernel.clone().finishing(job.finish),
    );
    folding.run(gpu, &kernel, &out, folding.plan.blocks())?;
    if folding.partials.is_some() {
        folding.run(gpu, &kernel.entry("merge_spans"), &out, folding.plan.groups)?;
    }
    Ok(out)
}

pub fn scan(gpu: &WgpuBackend, job: &Scan<'_>) -> Result<Buffer> {
    let folding = Folding::new(gpu, job.source, job.axis, job.fold, 1, job.width)?;
    let (out, kernel) = (
        gpu.alloc(job.source.len() * job.width.bytes())?,
        folding.kernel.clone().finishing(job.finish),
    );
    if folding.partials.is_some() {
        folding.run(gpu, &kernel, &out, folding.plan.blocks())?;
    }
    let aligned = job.axis.inner == 1 && (job.axis.outer == 1 || job.axis.len.is_multiple_of(4));
    // With 4 items a thread, not 16, `cumsum-u32/2^28` takes 1.15 ms, not 1.52, on an H100. The
    // exact scan does more for each tile, and takes 3.3 ms with 4, but SwiftShader takes minutes
    // to compile it with 16.
    let kernel = Kernel { file: "fold/scan", entry: "scan", ..kernel }
        .with("FOURS", aligned)
        .with("ITEMS", if job.fold == Fold::SumF32 && !gpu.is_software() { 16u32 } else { 4 });
    folding.run(gpu, &kernel, &out, folding.plan.blocks())?;
    Ok(out)
}
