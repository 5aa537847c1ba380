//! `isobit check`.

use std::env::consts::{ARCH, OS};

use isobit::{Device, Error};
use isobit_parity::{Size, cases};

use crate::report::{Failure, Result};

pub fn run(device: Option<&str>, all: bool) -> Result<()> {
    let devices = match device {
        Some(name) => vec![Ok(Device::open(name)?)],
        None => Device::all(),
    };
    let (largest, mut failed) = (if all { Size::Normal } else { Size::Quick }, 0);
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
        say!("\n{device}: {}: {}", device.info().name, device.info().detail);
        for case in cases().filter(|case| case.size() <= largest) {
            match case.run(&device) {
                Ok(()) => say!("  ok      {}", case.name()),
                Err(failure) => {
                    failed += 1;
                    say!("  FAILED  {}: {failure}", case.name());
                }
            }
        }
    }
    if failed > 0 {
        return Err(Failure::disagreement(format!(
            "{failed} cases failed. Please report the text above; ISOBIT_FORCE=integer may avoid the fault"
        )));
    }
    say!("\nEvery device tested gives the released bits.");
    Ok(())
}
