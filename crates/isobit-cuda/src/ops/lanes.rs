//! Launches of lanes.cu, which sums floats with no rounding, and of round_lanes.cu.

use isobit_core::job::{Axis, Fold, LaneSums, RoundLanes, SumInLanes};
use isobit_core::{Backend, Buffer, Result, Width};
use isobit_gpu::Kernel;
use isobit_gpu::fold::describe;
use isobit_gpu::launcher::zeros;

use super::fold::{Launch, PlanArgument, THREADS};
use crate::CudaBackend;
use crate::codegen::arguments::{Address, arguments};
use crate::runtime::launch::Grid;
use crate::runtime::transfer::receive;

const RESIDENT: u32 = 3;
/// The elements that make a thread worth starting.
const LEAST: usize = 16;
/// The most lanes that a thread keeps in registers, and the most that it keeps.
const FEW_LANES: usize = 5;
const MOST_LANES: usize = 72;
/// The widest lane that an `f64` cuts.
const WIDEST: u32 = 50;
/// The `Reach` of lanes.cu: its size, and its `NOWHERE`.
const REACH_BYTES: usize = 8;
const NOWHERE: i32 = 1 << 12;
/// Room for a few lanes is taken before their number is known, if that is no more than this many
/// bytes, or than one for every four elements.
const FREE_BYTES: usize = 4 << 20;
/// Room for all lanes is taken if it is no more than this.
const SMALL_BYTES: usize = 16 << 10;

arguments! {
    struct LanesArguments {
        plan: PlanArgument,
        reaches: Address,
        reach_count: u64,
        out: Address,
        rows: u64,
        cleared: u64,
        width: u64,
        report: Address,
        flag: Address,
    }
}

arguments! {
    struct RoundArguments {
        lanes: Address,
        rows: u64,
        len: u64,
        base: i64,
        width: u64,
        out: Address,
    }
}

/// The fold whose terms are floats of this width, and the `shift` of such a term that counts ones.
fn terms_of(width: Width) -> (u32, i32) {
    let (fold, shift) =
        if width == Width::Pair { (Fold::SumF64, 1075) } else { (Fold::SumF32, 150) };
    (describe(fold).0, shift)
}

/// The launches of one job.
struct Sums<'a> {
    gpu: &'a CudaBackend,
    job: &'a SumInLanes<'a>,
    floats: Width,
    width: u32,
    measuring: Launch,
    adding: Launch,
    reaches: Buffer,
}

impl<'a> Sums<'a> {
    fn new(gpu: &'a CudaBackend, job: &'a SumInLanes<'a>) -> Result<Self> {
        let plan = |axis: Axis| Launch::new(gpu, axis, Fold::Add, RESIDENT, 1, LEAST);
        let measuring = plan(Axis { outer: 1, len: job.source.len(), inner: 1 });
        let is_single = job.source.program().result_words() == 1;
        Ok(Self {
            gpu,
            job,
            floats: if is_single { Width::Word } else { Width::Pair },
            // The top lane of a float may be the whole power of its width, and a sum must stay
            // under 2^62.
            width: WIDEST.min(61 - job.axis.len.next_power_of_two().ilog2()),
            reaches: gpu.alloc(REACH_BYTES * measuring.plan.blocks())?,
            measuring,
            adding: plan(job.axis),
        })
    }

    /// The size of so many lanes of all sums.
    fn bytes(&self, lanes: usize) -> usize {
        size_of::<i64>() * lanes * self.job.axis.lines()
    }

    /// Runs `measure` if there is no `report` to make, and else `add_up`.
    fn launch(&self, out: Option<&Buffer>, report: Option<[Address; 2]>) -> Result<()> {
        let (launch, entry) =
            if report.is_none() { (&self.measuring, "measure") } else { (&self.adding, "add_up") };
        let bound = self.gpu.bind("fold/lanes", entry, self.job.source)?;
        let kernel = launch
            .configure(bound.kernel(), Width::Pair)
            .with("TERM", terms_of(self.floats).0)
            .with("FEW_DIGITS", if self.gpu.hardware.fast_f64 { FEW_LANES as u32 } else { 0 })
            .with("MOST_DIGITS", MOST_LANES as u32)
            .with("MEASURES", report.is_none());
        let only_reports = report.is_some() && out.is_none();
        let blocks = if only_reports { 1 } else { launch.plan.blocks() };
        let (bytes, [report, flag]) = (out.map_or(0, Buffer::bytes), report.unwrap_or_default());
        let arguments = LanesArguments {
            plan: launch.argument(),
            reaches: self.gpu.address(&self.reaches)?,
            reach_count: self.measuring.plan.blocks() as u64,
            out: self.gpu.address_or_null(out)?,
            rows: (bytes / self.bytes(1)) as u64,
            cleared: if self.is_split() { (bytes / size_of::<i64>()) as u64 } else { 0 },
            width: self.width.into(),
            report,
            flag,
        };
        // SAFETY: each plan covers exactly the source, each block of `measure` has a reach, and
        // `rows` and `cleared` keep the kernels inside `out`.
        unsafe { self.gpu.launch(&kernel, Grid::new(blocks, THREADS), Some(&bound), &arguments) }
    }

    /// Whether several blocks add to one sum, which must then be cleared first.
    fn is_split(&self) -> bool {
        self.adding.plan.splits > 1
    }

    /// Makes the sums if `out` has room for them, and gives the depth and the height of the bits.
    fn add_up(&self, out: Option<&Buffer>) -> Result<[i32; 2]> {
        let mut reach = [[0; 4]; 2];
        self.gpu.activity.note_wait();
        receive(self.gpu, reach.as_flattened_mut(), |report| self.launch(out, Some(report)))?;
        Ok(reach.map(i32::from_ne_bytes))
    }
}

/// Declines if an element is not finite, or if the lanes are too many.
pub fn sum_in_lanes(gpu: &CudaBackend, job: &SumInLanes<'_>) -> Result<Option<LaneSums>> {
    let sums = Sums::new(gpu, job)?;
    let early_lanes = if sums.bytes(MOST_LANES) <= SMALL_BYTES { MOST_LANES } else { FEW_LANES };
    let few_bytes = sums.bytes(early_lanes);
    let is_spared = few_bytes <= (job.source.len() / 4).max(FREE_BYTES);
    let early = is_spared.then(|| gpu.alloc(few_bytes)).transpose()?;
    sums.launch(early.as_ref(), None)?;
    let [depth, height] = sums.add_up(early.as_ref())?;

    let (_, shift_of_one) = terms_of(sums.floats);
    let places =
        if depth == 0 { 0..0 } else { NOWHERE - depth - shift_of_one..height - shift_of_one };
    let count = places.len().div_ceil(sums.width as usize).max(1);
    if height == NOWHERE || count > MOST_LANES {
        return Ok(None);
    }
    let lanes = match early.filter(|_| count <= early_lanes) {
        Some(lanes) => lanes,
        None => {
            let bytes = sums.bytes(count);
            let lanes = if sums.is_split() { zeros(gpu, bytes / 4)? } else { gpu.alloc(bytes)? };
            sums.add_up(Some(&lanes))?;
            lanes
        }
    };
    Ok(Some(LaneSums { places, width: sums.width, lanes }))
}

pub fn round_lanes(gpu: &CudaBackend, job: &RoundLanes<'_>) -> Result<Buffer> {
    let ([rows, len], (term, shift_of_one)) = (job.shape, terms_of(job.result));
    let kernel =
        Kernel::new("fold/round_lanes", "round_lanes").with("THREADS", THREADS).with("TERM", term);
    let out = gpu.alloc(len * job.result.bytes())?;
    let arguments = RoundArguments {
        lanes: gpu.address(job.lanes)?,
        rows: rows as u64,
        len: len as u64,
        base: i64::from(job.lowest) + i64::from(shift_of_one),
        width: job.width.into(),
        out: gpu.address(&out)?,
    };
    // SAFETY: the matrix is checked, and `out` has a float for each of its columns.
    unsafe { gpu.launch(&kernel, Grid::covering(len, THREADS), None, &arguments) }?;
    Ok(out)
}
