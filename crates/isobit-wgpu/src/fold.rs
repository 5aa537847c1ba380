//! Dispatches of reduce.wgsl and scan.wgsl.

use isobit_core::job::{Axis, Fold, Reduce, Scan};
use isobit_core::{Backend, Buffer, Error, Result, Source, Width};
use isobit_gpu::fold::{Capacity, Plan, describe};
use isobit_gpu::source::reading;
use isobit_gpu::{Kernel, tune};

use crate::WgpuBackend;
use crate::launch::{Bound, Launch, MAX_ELEMENTS};

/// A planned fold.
struct Folding {
    plan: Plan,
    /// The `reduce` entry point, still to be given its `finish`.
    kernel: Kernel,
    source: Bound,
    args: [u32; 8],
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
        // A bin has room for 4096 terms, and lavapipe ends a thread's loops after 65,535 rounds.
        let (blocks, per_thread) =
            if gpu.is_software() { (16, 256) } else { (tune("WB", 2048) as usize, 4096) };
        let plan = Plan::new(
            axis,
            Capacity { threads: threads as usize, blocks, per_thread },
            tune("WL", 32) as usize,
        );
        let (number, words) = describe(fold);
        let kernel =
            reading("reduce", "reduce", source).with("THREADS", threads).with("FOLD", number);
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
            kernel: kernel.with("OUT_BYTES", width.bytes() as u32),
            source: bound,
            args: args.map(|n| n as u32),
            partials: (plan.splits > 1)
                .then(|| gpu.alloc(4 * words * axis.lines() * plan.splits))
                .transpose()?,
        })
    }

    fn run(&self, gpu: &WgpuBackend, kernel: &Kernel, out: &Buffer, groups: usize) -> Result<()> {
        Launch::new(kernel, &[&self.args], &[Some(out), self.partials.as_ref()])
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
    let kernel = Kernel { file: "scan", entry: "scan", ..kernel }.with("FOURS", aligned);
    folding.run(gpu, &kernel, &out, folding.plan.blocks())?;
    Ok(out)
}
