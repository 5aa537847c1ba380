//! Launches of stream.cu.

use isobit_core::ir::Step;
use isobit_core::job::{Axis, Fold, Output, Reduce, StreamRows};
use isobit_core::{Backend, Buffer, Result, Source};
use isobit_gpu::Kernel;
use isobit_gpu::fold::{Capacity, Plan, describe};
use isobit_gpu::launcher::MAX_OUTPUTS;

use crate::CudaBackend;
use crate::codegen::arguments::{Address, arguments};
use crate::ops::fold::{PER_THREAD, PlanArgument, THREADS, TICKETS, sharing};
use crate::runtime::launch::{Grid, LAUNCHED_EARLY};

/// The bins of an `f32` sum cost little for each element and much for each line, so they serve longer lines.
const LONGEST_SHORT_LINE: usize = 2048;
/// The states of more folds would not fit in registers.
const MOST_FOLDS: usize = 16;
/// The counters that a group of lines needs if it is split.
const COUNTERS: usize = 4;
/// The size of a compensated sum.
const STATE_BYTES: usize = 32;

arguments! {
    struct StreamArguments {
        outputs: [Address; MAX_OUTPUTS],
        divisor: u64,
        plan: PlanArgument,
        partials: Address,
        results: Address,
        limbs: Address,
        line_limbs: u64,
        counters: Address,
        counter_spacing: u64,
    }
}

/// A planned launch.
struct Stream<'a> {
    source: &'a Source<'a>,
    axis: Axis,
    folds: &'a [Fold],
    plan: Plan,
    /// The limbs of the longest exact sum, with one for its flags.
    line_limbs: usize,
}

/// The blocks on one multiprocessor. With 3 or 6, most cases are 5% to 10% slower on an H100. But many folds down
/// columns need the registers of two: `var` of 13730 x 5375 takes 0.32 ms, not 0.48.
fn resident(axis: Axis, folds: &[Fold]) -> u32 {
    if axis.inner > 1 && folds.len() >= 4 { 2 } else { 4 }
}

/// The sizes of the results, the limbs and the partials of split lines.
fn scratch_bytes(axis: Axis, folds: &[Fold], line_limbs: usize, splits: usize) -> [usize; 3] {
    let results = axis.lines() * folds.len();
    [2 * 8 * results, 8 * line_limbs * axis.lines(), STATE_BYTES * results * splits]
}

impl<'a> Stream<'a> {
    /// The plan, unless its lines need more counters than there are.
    fn new(
        gpu: &CudaBackend,
        source: &'a Source<'a>,
        axis: Axis,
        folds: &'a [Fold],
    ) -> Option<Self> {
        let line_limbs = folds.iter().map(|&fold| describe(fold).1 + 1).max()?;
        // `least` is the fewest elements that a thread takes.
        // On an H100, `mean-axis1/65536x768` takes 0.072 ms with 48 elements a thread and 0.077 with 24.
        // `sum-axis1-f64/2^20x64` takes 0.18 with 16, and 0.25 with 64.
        let least =
            if axis.inner == 1 && axis.len >= 512 && axis.lines() >= 4096 { 48 } else { 16 };
        let capacity = Capacity {
            threads: THREADS as usize,
            blocks: resident(axis, folds) as usize * gpu.hardware.multiprocessors,
            per_thread: PER_THREAD,
            long_row: usize::MAX,
            // With 32, the states of split columns often leave no room for enough blocks.
            side_by_side: 16,
        };
        let scratch = |splits| scratch_bytes(axis, folds, line_limbs, splits).iter().sum();
        let plan = Plan::within_memory(axis, capacity, least, scratch);
        let has_counters = plan.splits == 1 || COUNTERS * plan.groups <= TICKETS;
        has_counters.then_some(Self { source, axis, folds, plan, line_limbs })
    }

    /// # Safety
    ///
    /// `outputs` must have room for what `kernel` stores.
    unsafe fn run(
        &self,
        gpu: &CudaBackend,
        kernel: Kernel,
        divisor: u64,
        outputs: &[Buffer],
    ) -> Result<()> {
        let Self { source, axis, plan, line_limbs, .. } = *self;
        let is_split = plan.splits > 1;
        let [result_bytes, limb_bytes, partial_bytes] = if is_split {
            scratch_bytes(axis, self.folds, line_limbs, plan.splits)
        } else {
            [0; 3]
        };
        let scratch =
            is_split.then(|| gpu.alloc(result_bytes + limb_bytes + partial_bytes)).transpose()?;
        let results = gpu.address_or_null(scratch.as_ref())?;
        let mut arguments = StreamArguments {
            outputs: [0; MAX_OUTPUTS],
            divisor,
            plan: PlanArgument::new(axis, plan),
            partials: results + (result_bytes + limb_bytes) as u64,
            results,
            limbs: results + result_bytes as u64,
            line_limbs: line_limbs as u64,
            counters: gpu.tickets.address,
            counter_spacing: (TICKETS / COUNTERS) as u64,
        };
        for (address, output) in arguments.outputs.iter_mut().zip(outputs) {
            *address = gpu.address(output)?;
        }
        let kernel = sharing(kernel, axis, plan)
            .with("RESIDENT", resident(axis, self.folds))
            .with("SPLIT", is_split)
            .with(LAUNCHED_EARLY, true);
        let bound = gpu.bind_to(kernel, source, None)?;
        // SAFETY: the plan covers exactly the source, the scratch memory was sized for it just above, and each
        // group has its counters. The caller vouches for the outputs.
        unsafe {
            gpu.launch(&bound.kernel(), Grid::new(plan.blocks(), THREADS), Some(&bound), &arguments)
        }
    }
}

/// Whether rows that would fit in registers are better left in memory: a few long ones would leave most of the
/// device idle.
pub fn prefers(gpu: &CudaBackend, axis: Axis) -> bool {
    let longest_held = match (axis.inner, axis.lines()) {
        (1, 32..) => 24_576,
        (1, _) => 8192,
        (_, 256..) if axis.lines() * axis.len < 1 << 24 => 3072,
        // A block that holds longer columns has a multiprocessor to itself, and waits for each load.
        (_, 256..) => 1536,
        _ => 1024,
    };
    gpu.hardware.fast_f64 && axis.len > longest_held
}

/// [`Backend::stream_rows`].
pub fn rows(gpu: &CudaBackend, job: &StreamRows<'_>) -> Result<Option<Vec<Buffer>>> {
    let program = job.source.program();
    let fold = |step: &Step| match *step {
        Step::Fold { fold, .. } => Some(fold),
        _ => None,
    };
    let folds: Vec<Fold> = program.steps().iter().filter_map(fold).collect();
    let is_served = gpu.hardware.fast_f64 && folds.len() <= MOST_FOLDS;
    let Some(stream) = Stream::new(gpu, job.source, job.axis, &folds).filter(|_| is_served) else {
        return Ok(None);
    };
    let outputs = job.output_bytes().map(|bytes| gpu.alloc(bytes)).collect::<Result<Vec<_>>>()?;
    let kernel = Kernel::new("fold/stream", "stream").storing(job.outputs).varying(&job.varying);
    // SAFETY: the outputs have the sizes that the job gives.
    unsafe { stream.run(gpu, kernel, 1, &outputs) }?;
    Ok(Some(outputs))
}

/// [`Backend::reduce`], for the exact sums that are faster this way than in bins.
pub fn reduce(gpu: &CudaBackend, job: &Reduce<'_>) -> Result<Option<Buffer>> {
    let is_faster = match job.fold {
        Fold::Add | Fold::Max | Fold::ArgMax => false,
        Fold::SumF32 => job.axis.lines() > 1 && job.axis.len <= LONGEST_SHORT_LINE,
        Fold::Dot | Fold::SumF64 => true,
    };
    if !is_faster || !gpu.hardware.fast_f64 {
        return Ok(None);
    }
    let folds = [job.fold];
    let Some(stream) = Stream::new(gpu, job.source, job.axis, &folds) else { return Ok(None) };
    let out = gpu.alloc(job.axis.lines() * job.width.bytes())?;
    let kernel = Kernel::new("fold/stream", "stream")
        .with("FOLD", describe(job.fold).0)
        .finishing(job.finish)
        .storing(&Output::in_turn([job.width]))
        .varying(&[false]);
    // SAFETY: `out` has an element for each line.
    unsafe { stream.run(gpu, kernel, job.divisor, std::slice::from_ref(&out)) }?;
    Ok(Some(out))
}
