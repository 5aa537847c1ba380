//! The differential test of `isobit check`: random chains of operations, compared with the CPU.

use std::collections::HashSet;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant, SystemTime};

use isobit::{Device, DeviceKind};
use isobit_parity::{Chain, Failure, run_chain};

use crate::report::Result;

/// A search stops once this many operations have failed.
const MAX_DISTINCT_FAILURES: usize = 10;
/// More chains at once could fill the memory of a small GPU.
const MAX_THREADS: usize = 16;
const PROGRESS_INTERVAL: Duration = Duration::from_secs(30);

/// Runs one chain, and gives 1 if it failed.
pub fn replay(device: &Device, seed: u64) -> Result<usize> {
    let mut tally = Tally::default();
    tally.record(device, seed, run_chain(device, seed))?;
    tally.print()?;
    Ok(tally.failed)
}

/// Runs chains with ascending seeds until `duration` is over, and gives the number that failed.
///
/// They run on several threads, since compiling kernels on the host takes most of the time.
pub fn search(device: &Device, first_seed: Option<u64>, duration: Duration) -> Result<usize> {
    let clock = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    let first_seed = first_seed.unwrap_or(clock.as_millis() as u64);
    let threads = thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS);
    say!("  seeds from {first_seed} on {threads} threads");

    let start = Instant::now();
    let next_seed = &AtomicU64::new(first_seed);
    let mut tally = Tally::default();
    thread::scope(|scope| -> Result<()> {
        let (sender, outcomes) = mpsc::channel();
        for sender in vec![sender; threads] {
            scope.spawn(move || {
                loop {
                    let seed = next_seed.fetch_add(1, Ordering::Relaxed);
                    if !suits(device, seed) {
                        continue;
                    }
                    let heard = sender.send((seed, run_chain(device, seed))).is_ok();
                    if !heard || start.elapsed() >= duration {
                        break;
                    }
                }
            });
        }
        let mut last_progress = start;
        for (seed, outcome) in outcomes {
            tally.record(device, seed, outcome)?;
            if tally.headlines.len() == MAX_DISTINCT_FAILURES {
                say!("  stopping, as {MAX_DISTINCT_FAILURES} operations have failed");
                break;
            }
            if last_progress.elapsed() >= PROGRESS_INTERVAL {
                last_progress = Instant::now();
                tally.print()?;
            }
        }
        Ok(())
    })?;
    tally.print()?;
    Ok(tally.failed)
}

/// Seeds that end in 8 or 9 have millions of elements, which only a real GPU is quick enough for.
fn suits(device: &Device, seed: u64) -> bool {
    device.info().kind == DeviceKind::Gpu || seed % 10 < 8
}

#[derive(Default)]
struct Tally {
    passed: usize,
    /// The steps of the chains that did not fail.
    steps: usize,
    failed: usize,
    /// Chains that a limit of the device ended early.
    cut_short: usize,
    /// The first line of each failure so far, which names its operation.
    headlines: HashSet<String>,
}

impl Tally {
    /// Counts a chain. It prints the first failure of each operation in full.
    fn record(
        &mut self,
        device: &Device,
        seed: u64,
        outcome: Result<Chain, Failure>,
    ) -> Result<()> {
        match outcome {
            Ok(Chain { steps, limit: None, .. }) => {
                self.passed += 1;
                self.steps += steps;
            }
            Ok(Chain { steps, limit: Some(limit), .. }) => {
                self.cut_short += 1;
                self.steps += steps;
                say!("  limit   seed {seed}, step {steps}: {limit}");
            }
            Err(failure) => {
                self.failed += 1;
                let report = failure.to_string();
                let headline = report.lines().next().unwrap_or_default();
                if self.headlines.insert(headline.into()) {
                    say!("  FAILED  {report}\nTo replay it: {}\n", replay_command(device, seed));
                } else {
                    say!("  FAILED  {headline} again, at seed {seed}");
                }
            }
        }
        Ok(())
    }

    fn print(&self) -> Result<()> {
        let Self { passed, steps, failed, cut_short, .. } = self;
        say!("  chains: {passed} passed, {failed} failed, {cut_short} met a limit; steps: {steps}");
        Ok(())
    }
}

fn replay_command(device: &Device, seed: u64) -> String {
    let command = format!("isobit check --device {device} --seed {seed}");
    match std::env::var("ISOBIT_FORCE") {
        Ok(fallbacks) => format!("ISOBIT_FORCE='{fallbacks}' {command}"),
        Err(_) => command,
    }
}
