//! The differential test with fixed seeds, on a GPU and on its slowest paths.

use isobit::{Device, DeviceKind};
use isobit_parity::run_chain;
use libtest_mimic::Trial;

/// The fallbacks that `parity.rs` forces.
const FORCE: &str = "ISOBIT_FORCE=integer,baseline ";

/// These chains interpret long functions of `f64`s, which takes SwiftShader minutes.
const LONG_ON_SOFTWARE: [u64; 4] = [84, 85, 86, 103];

/// A trial for each chain. `forced` is `device` with its fallbacks, and gets other seeds.
pub fn trials(device: &Device, forced: &Device) -> Vec<Trial> {
    // Seeds that end in 8 or 9 have millions of elements.
    let is_quick = |seed: &u64| seed % 10 < 8 && !LONG_ON_SOFTWARE.contains(seed);
    let suits = |seed: &u64| device.info().kind == DeviceKind::Gpu || is_quick(seed);
    let usual = (80..94).filter(suits).map(|seed| trial(device, "", "", seed));
    let slowest = (100..104).filter(suits).map(|seed| trial(forced, "+fallbacks", FORCE, seed));
    usual.chain(slowest).collect()
}

fn trial(device: &Device, suffix: &str, environment: &str, seed: u64) -> Trial {
    let name = format!("{device}{suffix}::differential/{seed}");
    let replay = format!("{environment}isobit check --device {device} --seed {seed}");
    let device = device.clone();
    Trial::test(name, move || {
        let chain = run_chain(&device, seed)
            .map_err(|failure| format!("{failure}\nTo replay it: {replay}"))?;
        if let Some(limit) = chain.limit {
            println!("seed {seed} met a limit of {device} at step {}: {limit}", chain.steps);
        }
        Ok(())
    })
}
