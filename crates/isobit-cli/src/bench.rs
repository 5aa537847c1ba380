//! `isobit bench`.

use isobit::Error;
use isobit_benches::{Prepared, STANDARD, Work};
use serde_json::{Value, json};

use crate::DeviceOption;
use crate::report::{Result, throughput};

#[derive(clap::Args)]
pub struct Options {
    /// Cases such as sum/2^24 or matmul/512, or families such as sort [default: the standard cases]
    #[arg(value_name = "CASE")]
    cases: Vec<String>,
    #[command(flatten)]
    device: DeviceOption,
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
