//! `isobit bench`.

use isobit::Error;
use isobit_benches::sweep::LARGEST_BYTES;
use isobit_benches::{Prepared, STANDARD, Work};
use serde_json::{Value, json};

use crate::report::{Result, throughput};
use crate::{DeviceOption, sweep};

#[derive(clap::Args)]
pub struct Options {
    /// Cases such as sum/2^24 or matmul/512, or families such as sort [default: the standard cases]
    #[arg(value_name = "CASE")]
    cases: Vec<String>,
    #[command(flatten)]
    device: DeviceOption,
    /// Time this seed's random cases of every operation. A CASE then names an operation or a family
    #[arg(long, value_name = "SEED")]
    sweep: Option<u64>,
    /// The size of the sweep's largest array, in MiB [default: 1024]
    #[arg(long, value_name = "MIB", requires = "sweep", value_parser = 1..=4096)]
    largest: Option<i64>,
    /// Print one JSON array
    #[arg(long)]
    json: bool,
}

/// A family stands for its standard cases.
fn expand(name: &str) -> Vec<&str> {
    let family: Vec<&str> =
        STANDARD.iter().copied().filter(|case| case.split('/').next() == Some(name)).collect();
    if family.is_empty() { vec![name] } else { family }
}

pub fn run(options: &Options) -> Result<()> {
    let (device, mut results) = (options.device.open()?, Vec::new());
    if let Some(seed) = options.sweep {
        let bytes = options.largest.map_or(LARGEST_BYTES, |mib| (mib as usize) << 20);
        return sweep::run(&device, &sweep::chosen(seed, bytes, &options.cases)?, options.json);
    }
    let named: Vec<&str> = options.cases.iter().flat_map(|name| expand(name)).collect();
    for &name in if named.is_empty() { STANDARD } else { &named } {
        let measured =
            Prepared::new(name, &device).and_then(|case| Ok((case.work, case.measure()?)));
        device.release_pool()?;
        let (work, seconds) = match measured {
            Err(error @ (Error::TooLarge { .. } | Error::OutOfMemory { .. }))
                if named.len() != 1 =>
            {
                note!("skipped {name}: {error}");
                continue;
            }
            measured => measured?,
        };
        let (unit, amount) = match work {
            Work::Bytes(bytes) => ("bytes", bytes),
            Work::Flops(flops) => ("flops", flops),
        };
        results.push(json!({
            "case": name,
            "device": device.info().id,
            "name": device.info().name,
            "seconds": seconds,
            unit: amount,
        }));
        if !options.json {
            say!(
                "{name:24} {device:7} {:10.4} ms {:>18}",
                seconds * 1e3,
                throughput(work, seconds)
            );
        }
    }
    if options.json {
        say!("{:#}", Value::from(results));
    }
    Ok(())
}
