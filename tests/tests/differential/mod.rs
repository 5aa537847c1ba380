//! The differential test with fixed seeds, on a GPU and on its slowest paths.

use isobit::{Device, DeviceKind};
use isobit_parity::run_chain;
use libtest_mimic::{Failed, Trial};

/// The fallbacks that `parity.rs` forces.
const FORCE: &str = "ISOBIT_FORCE=integer,baseline ";

/// A trial for each chain. `forced` is `device` with its fallbacks, and gets other seeds.
pub fn trials(device: &Device, forced: &Device) -> Vec<Trial> {
    // Seeds that end in 8 or 9 have millions of elements.
    let suits = |seed: &u64| device.info().kind == DeviceKind::Gpu || seed % 10 < 8;
    let usual = (80..110).filter(suits).map(|seed| trial(device, "", "", seed));
    let slowest = (110..120).filter(suits).map(|seed| trial(forced, "+fallbacks", FORCE, seed));
    usual.chain(slowest).collect()
}

fn trial(device: &Device, suffix: &str, environment: &str, seed: u64) -> Trial {
    let name = format!("{device}{suffix}::differential/{seed}");
    let replay = format!("{environment}isobit check --device {device} --seed {seed}");
    let device = device.clone();
    Trial::test(name, move || match run_chain(&device, seed) {
        // These chains are small enough for every supported GPU.
        Ok(chain) => chain.limit.map_or(Ok(()), |limit| Err(limit.into())),
        Err(failure) => Err(Failed::from(format!("{failure}\nTo replay it: {replay}"))),
    })
}
