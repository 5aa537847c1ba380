//! The plan that reductions and scans share: the threads, bins and spans of lines.wgsl.

use isobit_core::job::{Axis, Fold, ReduceMany};
use isobit_core::{Backend, Buffer, Error, Layout, Operand, Result, Source, Width};
use isobit_gpu::Kernel;
use isobit_gpu::emit::{self, Machine};
use isobit_gpu::fold::{Capacity, Plan, describe};
use isobit_gpu::source::is_dense;

use crate::WgpuBackend;
use crate::codegen::folds::{bin_rows, fold_list, takes_words};
use crate::runtime::launch::{Bound, Launch, MAX_ELEMENTS};

/// The elements that make a thread worth starting.
const LEAST: usize = 32;
/// A second dispatch costs as much as this many more elements for each thread, along a row and down a column. Those
/// of a program with more than so many instructions count as several.
const WORTH_A_DISPATCH: [usize; 2] = [128, 64];
const LIGHT_WORK: usize = 64;
/// A bin of exact.wgsl has room for this many terms of an `f32` sum, and for this many of the longer sums.
const BIN_TERMS: usize = 4096;
const DIGIT_BIN_TERMS: usize = 16_384;
/// Room for the ends of a row, which a few threads take on top of their share.
const RAGGED: usize = 16;
/// The sizes of a workgroup that shares its bins, each with the length from which a row gets all of one.
const SHARING_THREADS: [(usize, usize); 3] = [(256, 16_384), (128, 8192), (64, 1024)];
/// The most words that the states of a kernel's folds may have: those of an `f64` sum and two maxima.
pub const MOST_STATE_WORDS: usize = describe(Fold::SumF64).1 + 2 * describe(Fold::Max).1;
/// The most threads that are worth starting to merge the states of spans.
const MERGING_THREADS: usize = 1 << 14;

/// The words of all the states of `folds`.
pub fn state_words(folds: &[Fold]) -> usize {
    folds.iter().map(|&fold| describe(fold).1).sum()
}

/// The folds of one reading of a source, and what each exact sum is divided by.
pub struct Folds<'a> {
    pub kinds: &'a [Fold],
    pub divisors: &'a [u64],
    /// Whether a scan follows. That gives a span few threads, so it wants more spans.
    pub are_scanned: bool,
}

/// How a workgroup's threads are laid out.
#[derive(Clone, Copy)]
struct Team {
    plan: Plan,
    threads: usize,
    /// The threads that end with a state. They are fewer where threads share columns of bins.
    columns: usize,
}

impl Team {
    fn new(gpu: &WgpuBackend, source: &Source<'_>, axis: Axis, folds: &Folds<'_>) -> Self {
        let &Folds { kinds: folds, are_scanned, .. } = folds;
        let words = state_words(folds);
        let is_exact = |fold: Fold| bin_rows(fold) > 0;
        let has_bins = folds.iter().copied().any(is_exact);
        let is_light = !are_scanned && words <= describe(Fold::SumF32).1;
        let bin_terms = if folds.contains(&Fold::SumF32) { BIN_TERMS } else { DIGIT_BIN_TERMS };
        // lavapipe ends a thread's loops after 65,535 rounds. The states of spans must be smaller
        // than the spans, even of bytes.
        let (blocks, most) = match gpu.is_software() {
            true if words > 32 => (16, 1024),
            true => (16, 256),
            false => (2048, BIN_TERMS - RAGGED),
        };
        let team = |threads: usize, columns: usize, blocks: usize, long_row: usize| {
            let per_thread = most.min(bin_terms * columns / threads - RAGGED);
            let capacity =
                Capacity { threads, blocks, per_thread, long_row, side_by_side: columns.min(32) };
            let scratch = |splits: usize| 4 * words * axis.lines() * splits;
            let split = Plan::within_memory(axis, capacity, LEAST, scratch);
            let whole = || unsplit(source, axis, capacity).filter(|_| is_light && split.splits > 1);
            Self { plan: whole().unwrap_or(split), threads, columns }
        };

        // On an H100, sharing bins takes `sum/2^28` from 0.67 ms to 0.37.
        let can_share = |(number, &fold): (usize, &Fold)| {
            is_exact(fold) || (fold == Fold::Max && takes_words(source.program(), number))
        };
        if has_bins && folds.iter().enumerate().all(can_share) {
            // Long states cost much to make and to merge, so there are fewer of them.
            let columns = if words > 32 { 16 } else { 32 };
            let blocks = match words {
                33.. => blocks / 8,
                _ if are_scanned => blocks * 2,
                _ => blocks / 2,
            };
            // A lone `f32` sum is done soonest if all its workgroups fit the GPU at once. On an H100,
            // `sum/2^26` takes 0.110 ms with 128 threads, and 0.137 with 256.
            let sizes = &SHARING_THREADS[usize::from(folds == [Fold::SumF32])..];
            let all_threads = blocks * sizes[0].0;
            // A column must have only one line.
            let side_by_side = if axis.inner == 1 { 1 } else { columns };
            for &(threads, long_row) in sizes {
                let sharing = team(threads, columns, all_threads / threads, long_row);
                if sharing.plan.lanes * side_by_side >= threads {
                    return sharing;
                }
            }
        }
        let threads = most_threads_with_states(words, has_bins);
        team(threads, threads, blocks, 64 * threads)
    }

    /// The same lines and spans, with a state for each thread. There are up to `wanted`, or one for each line.
    fn with_states(self, wanted: usize) -> Self {
        let lines = self.threads / self.plan.lanes;
        let threads = wanted.clamp(lines, self.threads);
        Self { plan: Plan { lanes: threads / lines, ..self.plan }, threads, columns: threads }
    }

    /// The team that merges the spans' states. Few lines get more lanes, since each lane takes its states in turn.
    fn merging(self, wanted: usize, lines: usize) -> Self {
        let Self { plan, threads, columns } = self.with_states(wanted);
        let idle = (MERGING_THREADS / lines).min(plan.splits / 2).max(1);
        let lanes = (1 << idle.ilog2()).clamp(plan.lanes, threads);
        let groups = lines.div_ceil(threads / lanes);
        Self { plan: Plan { lanes, groups, ..plan }, threads, columns }
    }
}

/// A plan with one span a line, if its threads take few enough elements. They read narrower strips of columns.
fn unsplit(source: &Source<'_>, axis: Axis, capacity: Capacity) -> Option<Plan> {
    let weight = emit::work(source.program(), Machine::Cuda).div_ceil(LIGHT_WORK);
    let most = WORTH_A_DISPATCH[usize::from(axis.inner > 1)] / weight.max(1);
    let lanes = Plan::new(axis, Capacity { side_by_side: 8, ..capacity }, LEAST / 2).lanes;
    let groups = axis.lines().div_ceil(capacity.threads / lanes);
    let span = axis.len.next_multiple_of(16 * lanes);
    let is_short = span <= lanes * most.min(capacity.per_thread);
    is_short.then_some(Plan { lanes, groups, splits: 1, span })
}

/// Bins and a state for each thread must fit 32 KiB of workgroup memory.
fn most_threads_with_states(words: usize, has_bins: bool) -> usize {
    match words {
        25.. => 64,
        _ if has_bins => 128,
        _ => 256,
    }
}

/// Whether `layout` has one value along each line.
fn is_fixed(layout: &Layout, axis: Axis) -> bool {
    // A step along an axis moves this far in row-major order.
    let mut step = 1;
    layout.axes().rev().all(|(len, stride)| {
        let is_outer = usize::is_multiple_of(step, axis.len * axis.inner);
        step *= len;
        stride == 0 || is_outer || axis.inner.is_multiple_of(step)
    })
}

/// How `reduce` reads the inputs of a source.
#[derive(Clone, Copy)]
struct Reading {
    /// A bit for each input that has one value along each line.
    fixed: u32,
    /// How far all others start past a multiple of four, if they are contiguous and agree in that.
    dense_from: Option<usize>,
}

impl Reading {
    fn of(source: &Source<'_>, axis: Axis) -> Self {
        let (mut fixed, mut starts) = (0, Vec::new());
        for (number, Operand { layout, .. }) in source.operands().iter().enumerate() {
            if number < 32 && !layout.is_contiguous() && is_fixed(layout, axis) {
                fixed |= 1 << number;
            } else {
                starts.push(layout.is_contiguous().then_some(layout.offset() % 4));
            }
        }
        let first = starts.first().copied().unwrap_or(Some(0));
        Self { fixed, dense_from: first.filter(|_| starts.iter().all(|&start| start == first)) }
    }
}

/// A planned reading of a source.
pub struct Folding {
    team: Team,
    axis: Axis,
    /// The constants that all entry points have.
    kernel: Kernel,
    reading: Reading,
    is_dense: bool,
    source: Bound,
    words: usize,
    divisors: [u32; ReduceMany::MAX_FOLDS],
    partials: Option<Buffer>,
}

impl Folding {
    pub fn new(
        gpu: &WgpuBackend,
        source: &Source<'_>,
        axis: Axis,
        folds: &Folds<'_>,
        width: Width,
    ) -> Result<Self> {
        let mut divisors = [1; ReduceMany::MAX_FOLDS];
        for (word, &divisor) in divisors.iter_mut().zip(folds.divisors) {
            let what = "the count of a mean on wgpu";
            Error::limit(what, divisor as usize, MAX_ELEMENTS, "use `exact_sum`")?;
            *word = divisor as u32;
        }
        let bound = gpu.bind(source)?;
        let (team, words) = (Team::new(gpu, source, axis, folds), state_words(folds.kinds));
        let kernel = Kernel::new("fold/reduce", "reduce")
            .with("FOLD_LIST", fold_list(folds.kinds))
            .with("ROWS", axis.inner == 1)
            .with("OUT_BYTES", width.bytes() as u32);
        // SwiftShader may never finish compiling several folds, or the longer sums, if they are unrolled.
        let is_long = !matches!(folds.kinds, [Fold::Add | Fold::Max | Fold::ArgMax | Fold::SumF32]);
        let kernel =
            if is_long && gpu.is_software() { kernel.with("LONG_PROGRAM", true) } else { kernel };
        let splits = team.plan.splits;
        Ok(Self {
            team,
            axis,
            kernel: Kernel { program: Some(source.program().clone()), ..kernel },
            reading: Reading::of(source, axis),
            is_dense: is_dense(source),
            source: bound,
            words,
            divisors,
            partials: (splits > 1)
                .then(|| gpu.alloc(4 * words * axis.lines() * splits))
                .transpose()?,
        })
    }

    /// Whether a line has several spans.
    pub fn is_split(&self) -> bool {
        self.partials.is_some()
    }

    /// What every entry point starts from.
    pub fn kernel(&self) -> Kernel {
        self.kernel.clone()
    }

    /// Folds each span. It stores the results if a line has only one, and otherwise the states.
    pub fn reduce(
        &self,
        gpu: &WgpuBackend,
        kernel: Kernel,
        skips: bool,
        out: &Buffer,
    ) -> Result<()> {
        let Reading { fixed, dense_from } = self.reading;
        let kernel =
            kernel.with("DENSE", dense_from.is_some()).with("FIXED", fixed).with("SKIPS", skips);
        self.run(gpu, kernel, self.team, self.team.plan.blocks(), out)
    }

    /// Stores the results from the states, if there are any.
    pub fn merge_spans(
        &self,
        gpu: &WgpuBackend,
        kernel: &Kernel,
        skips: bool,
        out: &Buffer,
    ) -> Result<()> {
        if !self.is_split() {
            return Ok(());
        }
        let team =
            self.team.merging(most_threads_with_states(self.words, false), self.axis.lines());
        // It reads the source only to see which lines are skipped.
        let kernel = kernel.entry("merge_spans").with("DENSE", !skips).with("SKIPS", skips);
        self.run(gpu, kernel, team, team.plan.groups, out)
    }

    /// Runs an entry point that takes each span, with `threads` if its lines allow that. `kernel` is given the lanes
    /// of a line.
    pub fn for_each_span(
        &self,
        gpu: &WgpuBackend,
        threads: usize,
        kernel: impl FnOnce(usize) -> Kernel,
        out: &Buffer,
    ) -> Result<()> {
        let team = self.team.with_states(threads);
        let kernel = kernel(team.plan.lanes).with("DENSE", self.is_dense);
        self.run(gpu, kernel, team, team.plan.blocks(), out)
    }

    fn run(
        &self,
        gpu: &WgpuBackend,
        kernel: Kernel,
        team: Team,
        groups: usize,
        out: &Buffer,
    ) -> Result<()> {
        let (axis, plan) = (self.axis, team.plan);
        let kernel =
            kernel.with("THREADS", team.threads as u32).with("COLUMNS", team.columns as u32);
        let skew = self.reading.dense_from.unwrap_or(0);
        let numbers = [
            axis.len,
            axis.inner,
            axis.lines(),
            plan.lanes,
            plan.groups,
            plan.splits,
            plan.span,
            skew,
        ];
        let args = [&numbers.map(|n| n as u32)[..], &self.divisors].concat();
        Launch::new(&kernel, &[&args], &[Some(out), self.partials.as_ref()])
            .reading(&self.source)
            .run(gpu, groups)
    }
}
