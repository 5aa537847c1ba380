//! How much work one submission may hold. A driver resets a GPU whose submission runs for seconds.
//!
//! Work is counted in instructions, over all threads, and is estimated for the worst data. GPUs
//! differ a hundredfold in speed, so the device is timed once, before its first large job.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use isobit_core::job::{Axis, Fold, Reduce};
use isobit_core::trace::{function, trace};
use isobit_core::{Backend, DeviceKind, Fallbacks, Layout, Operand, Result, Source, Width};

/// The work of moving one byte to or from memory.
pub const BYTE_WORK: usize = 32;
/// How long a submission may take on the worst data. Windows allows two seconds.
const LONGEST: Duration = Duration::from_millis(500);
/// The budget until the device is timed: less than that on an integrated GPU.
const CAUTIOUS: u64 = 1 << 36;
/// A job with more work has the device timed. No timing gives a smaller budget.
const LARGE_JOB: u64 = 1 << 32;
/// The budget under the `baseline` fallback, which cuts up even the jobs of a test.
const BASELINE: u64 = 1 << 26;

pub struct Pace {
    budget: AtomicU64,
    settled: AtomicBool,
}

impl Pace {
    pub fn new(kind: DeviceKind, fallbacks: Fallbacks) -> Self {
        let (budget, settled) = match kind {
            _ if fallbacks.baseline => (BASELINE, true),
            // A software adapter has no watchdog.
            DeviceKind::Software => (u64::MAX, true),
            _ => (CAUTIOUS, false),
        };
        Self { budget: budget.into(), settled: settled.into() }
    }

    /// The most work in one submission, for a device that is about to be given `work`.
    pub fn budget(&self, gpu: &dyn Backend, work: u64) -> Result<u64> {
        if work > LARGE_JOB && !self.settled.swap(true, Relaxed) {
            let budget = work_per_second(gpu)? * LONGEST.as_secs_f64();
            self.budget.store((budget as u64).max(LARGE_JOB), Relaxed);
        }
        Ok(self.budget.load(Relaxed))
    }
}

/// Times ever longer runs of integer arithmetic that touches no memory. Whatever else the device is
/// doing only makes it seem slower, which is safe.
fn work_per_second(gpu: &dyn Backend) -> Result<f64> {
    const ROUNDS: usize = 40;
    const WORK_EACH: usize = 3 * ROUNDS;
    let (program, _) = trace(vec![None], Vec::new(), |x, _| {
        vec![(0..ROUNDS).fold(x[0].low, |x, _| (x * 0x9E37_79B9) ^ (x >> 13))]
    })?;
    let finish = &function(|largest| largest)?;
    let time = |len: usize| -> Result<Duration> {
        let positions = Operand { buffer: None, layout: Layout::contiguous(&[len])? };
        let source = &Source::new(&program, &[], &[len], vec![positions], Vec::new())?;
        let axis = Axis { outer: 1, len, inner: 1 };
        let (fold, width) = (Fold::Max, Width::Word);
        let job = Reduce { source, axis, fold, divisor: 1, finish, width, tree: false }.check()?;
        gpu.synchronize()?;
        let start = Instant::now();
        gpu.reduce(&job)?;
        gpu.synchronize()?;
        Ok(start.elapsed())
    };
    // The fastest of a few runs leaves out the compilation, and any hiccup of the host's.
    let mut len = 1 << 22;
    loop {
        let taken = time(len)?.min(time(len)?).min(time(len)?);
        if taken > Duration::from_millis(3) || len >= 1 << 28 {
            return Ok((len * WORK_EACH) as f64 / taken.as_secs_f64());
        }
        len *= 8;
    }
}
