//! Launches of reduce.cu, and the plan that scans share with it.

use isobit_core::job::{Axis, Fold, Reduce};
use isobit_core::{Backend, Buffer, Result, Source, Width};
use isobit_gpu::Kernel;
use isobit_gpu::fold::{Capacity, Plan, describe};

use crate::CudaBackend;
use crate::codegen::arguments::{Address, arguments};
use crate::runtime::launch::{Grid, LAUNCHED_EARLY};

pub const THREADS: u32 = 256;
/// The elements that make a thread of a reduction worth starting.
const LEAST: usize = 32;
/// A bin of exact.cuh has room for this many terms.
pub const PER_THREAD: usize = 1 << 19;
/// Lines are split only where there are fewer groups than this: to fill the device, or because
/// a span is at its longest, which 2^40 elements allow in 2^13 groups, or twice that part empty.
pub const TICKETS: usize = 1 << 14;

/// The `Plan` of share.cuh.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct PlanArgument {
    len: u64,
    inner: u64,
    lines: u64,
    lanes: u64,
    splits: u64,
    span: u64,
}

impl PlanArgument {
    pub fn new(axis: Axis, plan: Plan) -> Self {
        Self {
            len: axis.len as u64,
            inner: axis.inner as u64,
            lines: axis.lines() as u64,
            lanes: plan.lanes as u64,
            splits: plan.splits as u64,
            span: plan.span as u64,
        }
    }
}

/// `kernel` with the constants of share.cuh.
pub fn sharing(kernel: Kernel, axis: Axis, plan: Plan) -> Kernel {
    // In a short row, the single elements at the ends would be most of the work, and are read one by one.
    let is_short =
        axis.lines() > 1 && axis.len < 256 && plan.lanes < 4 && !axis.len.is_multiple_of(4);
    kernel
        .with("THREADS", THREADS)
        .with("ROWS", axis.inner == 1)
        .with("BY_FOURS", axis.inner == 1 && !is_short)
}

arguments! {
    pub struct FoldArguments { plan: PlanArgument, divisor: u64, out: Address, partials: Address, tickets: Address }
}

impl FoldArguments {
    pub fn new(plan: PlanArgument, [out, partials, tickets]: [Address; 3]) -> Self {
        Self { plan, divisor: 1, out, partials, tickets }
    }
}

/// A planned fold.
pub struct Launch {
    pub plan: Plan,
    axis: Axis,
    fold: Fold,
    resident: u32,
}

impl Launch {
    /// Plans for `waves` times the blocks that fit the device.
    pub fn new(
        gpu: &CudaBackend,
        axis: Axis,
        fold: Fold,
        resident: u32,
        waves: usize,
        least: usize,
    ) -> Self {
        let blocks = gpu.hardware.multiprocessors * resident as usize * waves;
        let capacity = Capacity {
            threads: THREADS as usize,
            blocks: blocks.min(TICKETS),
            per_thread: PER_THREAD,
            long_row: usize::MAX,
            side_by_side: 32,
        };
        Self { plan: Plan::new(axis, capacity, least), axis, fold, resident }
    }

    /// One line, whose spans have this length.
    pub fn of_line(axis: Axis, fold: Fold, resident: u32, span: usize) -> Self {
        let plan =
            Plan { lanes: THREADS as usize, groups: 1, splits: axis.len.div_ceil(span), span };
        Self { plan, axis, fold, resident }
    }

    pub fn argument(&self) -> PlanArgument {
        PlanArgument::new(self.axis, self.plan)
    }

    /// Room for the state of each span, if lines are split.
    pub fn partials(&self, gpu: &CudaBackend) -> Result<Option<Buffer>> {
        let bytes = self.axis.lines() * self.plan.splits * describe(self.fold).1 * 4;
        (self.plan.splits > 1).then(|| gpu.alloc(bytes)).transpose()
    }

    pub fn configure(&self, kernel: Kernel, width: Width) -> Kernel {
        let (number, words) = describe(self.fold);
        let kernel = sharing(kernel, self.axis, self.plan).with("RESIDENT", self.resident);
        let kernel = kernel.with("FOLD", number).with("STATE_WORDS", words as u32);
        kernel.with("OUT_BYTES", width.bytes() as u32)
    }

    /// Launches an entry point that takes the `Arguments` of lines.cuh.
    ///
    /// # Safety
    ///
    /// The source must be the one whose axis was planned, and `out` and `partials` must suit the
    /// entry point.
    pub unsafe fn run(
        &self,
        gpu: &CudaBackend,
        name: &'static str,
        source: &Source<'_>,
        configure: impl FnOnce(Kernel) -> Kernel,
        divisor: u64,
        [out, partials]: [Address; 2],
    ) -> Result<()> {
        let bound =
            gpu.bind(if name == "scan" { "fold/scan" } else { "fold/reduce" }, name, source)?;
        // Blocks that start early spread unevenly, unless their bins cap how many fit.
        let early = name != "scan" && self.fold == Fold::SumF32;
        let kernel = configure(bound.kernel()).with(LAUNCHED_EARLY, early);
        let grid = Grid::new(self.plan.blocks(), THREADS);
        let plan = self.argument();
        let arguments =
            FoldArguments { plan, divisor, out, partials, tickets: gpu.tickets.address };
        // SAFETY: the plan covers exactly the source; the caller vouches for the rest.
        unsafe { gpu.launch(&kernel, grid, Some(&bound), &arguments) }
    }
}

pub fn reduce(gpu: &CudaBackend, job: &Reduce<'_>) -> Result<Buffer> {
    let resident = match job.fold {
        Fold::SumF64 => 1,
        Fold::Dot => 2,
        _ => 4,
    };
    let one_sum = job.fold == Fold::SumF32 && job.axis.lines() == 1;
    // More blocks than fit at once even out a long sum: 0.350 ms for 2^28 on an H100, not 0.355.
    let waves = if one_sum { (job.axis.len >> 25).clamp(1, 8) } else { 1 };
    let launch = Launch::new(gpu, job.axis, job.fold, resident, waves, LEAST);
    let out = gpu.alloc(job.axis.lines() * job.width.bytes())?;
    let configure = |kernel| {
        launch.configure(kernel, job.width).with("PARTIALS_ONLY", false).finishing(job.finish)
    };
    let states = if one_sum { None } else { launch.partials(gpu)? };
    let (entry, partials) = if one_sum {
        ("sum_line", gpu.tickets.address + 8)
    } else {
        ("reduce", gpu.address_or_null(states.as_ref())?)
    };
    let buffers = [gpu.address(&out)?, partials];
    // SAFETY: `out` has an element for each line, the partials a state for each span, and there
    // is a ticket for each group of a split plan. One line needs one, and borrows the next as totals.
    unsafe { launch.run(gpu, entry, job.source, configure, job.divisor, buffers) }?;
    Ok(out)
}
