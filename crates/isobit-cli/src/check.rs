//! `isobit check`.

use std::env::consts::{ARCH, OS};
use std::time::Duration;

use clap::Args;
use isobit::{Device, DeviceKind, Error};
use isobit_parity::{Size, cases};

use crate::differential;
use crate::report::{Failure, Result};

#[derive(Args)]
pub struct Options {
    /// auto, cpu, cuda[:N] or wgpu[:N] [default: every device]
    #[arg(long)]
    device: Option<String>,
    /// Run the whole parity suite, which takes minutes
    #[arg(long, conflicts_with_all = ["differential", "seed"])]
    all: bool,
    /// Instead of the suite, compare random chains of operations with the CPU for this long on each
    /// device
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u32).range(1..))]
    differential: Option<u32>,
    /// Replay the chain with this seed; with --differential, start there, not from the clock
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
}

pub fn run(options: &Options) -> Result<()> {
    let devices = match &options.device {
        Some(name) => vec![Ok(Device::open(name)?)],
        None => Device::all(),
    };
    let runs_chains = options.differential.is_some() || options.seed.is_some();
    let mut tested = 0;
    let mut failed = 0;
    say!("isobit {} on {OS} {ARCH}", env!("CARGO_PKG_VERSION"));
    for device in devices {
        let device = match device {
            Ok(device) => device,
            Err(error @ Error::Unavailable { .. }) => {
                say!("\nskipped: {error}");
                continue;
            }
            Err(error) => return Err(error.into()),
        };
        // The CPU is what the chains are compared with, so it runs them only if it is named.
        if runs_chains && options.device.is_none() && device.info().kind == DeviceKind::Cpu {
            continue;
        }
        say!("\n{device}: {}: {}", device.info().name, device.info().detail);
        tested += 1;
        failed += match (options.differential, options.seed) {
            (Some(seconds), seed) => {
                differential::search(&device, seed, Duration::from_secs(seconds.into()))?
            }
            (None, Some(seed)) => differential::replay(&device, seed)?,
            (None, None) => run_cases(&device, options.all)?,
        };
    }
    if tested == 0 {
        let reason = "the chains need one to compare with the CPU".into();
        return Err(Error::Unavailable { device: "a GPU".into(), reason }.into());
    }
    if failed > 0 {
        let tests = if runs_chains { "of the chains" } else { "cases" };
        return Err(Failure::disagreement(format!(
            "{failed} {tests} failed. Please report the text above; ISOBIT_FORCE=integer may avoid the fault"
        )));
    }
    let reference = if runs_chains { "CPU's" } else { "released" };
    say!("\nEvery device tested gives the {reference} bits.");
    Ok(())
}

/// Runs the quick cases or `all` but the heavy ones, and gives the number that failed.
fn run_cases(device: &Device, all: bool) -> Result<usize> {
    let largest = if all { Size::Normal } else { Size::Quick };
    let mut failed = 0;
    for case in cases().filter(|case| case.size() <= largest) {
        match case.run(device) {
            Ok(()) => say!("  ok      {}", case.name()),
            Err(failure) => {
                failed += 1;
                say!("  FAILED  {}: {failure}", case.name());
            }
        }
    }
    Ok(failed)
}
