//! Lists every case once for each device, and the quick ones again on each GPU's slowest paths.
//! Heavy cases run with `--ignored`, and so do most on a software adapter. A backend that is absent shows as ignored.

mod differential;
mod limits;
mod platforms;
mod released;
mod resources;

use isobit::{Device, DeviceInfo, DeviceKind, Error};
use isobit_parity::{Size, cases};
use libtest_mimic::{Arguments, Trial};

/// The cases beyond the quick ones that have a path of their own under the fallbacks.
const ALSO_FORCED: [&str; 21] = [
    "double/every_pair",
    "double_sums/long_lines",
    "real_functions/every_single",
    "real_functions/many_doubles_rounded",
    "classic/texture",
    "index/many_inputs",
    "matmul_tiles/exact",
    "matmul_tiles/large_exact",
    "matmul_tiles/large_doubles",
    "matmul_tiles/large_integers",
    "systems/tall",
    "qr/panels",
    "scan/estimates",
    "scan/long_pairs",
    "select/find_long",
    "sort/long",
    "solve/tall_pivots",
    "heavy/every_sin",
    "heavy/every_cos",
    "heavy/every_exp",
    "heavy/every_log",
];

/// Row kernels and typed steps have forms of their own there too, but a software adapter always takes
/// most of those, and is slow to compile them.
fn is_forced_on_gpus(name: &str) -> bool {
    [
        "row_sums/",
        "rows/",
        "normalise/",
        "arithmetic/",
        "double",
        "real_functions/",
        "matmul_",
        "systems/",
    ]
    .iter()
    .any(|family| name.starts_with(family))
}

/// SwiftShader takes from 10 seconds to minutes over each of these. The other devices run them.
const SLOW_ON_SWIFTSHADER: [&str; 42] = [
    "closures/live_values",
    "closures/scalars",
    "closures/sinks",
    "complex_functions/doubles",
    "complex_functions/singles",
    "differential/100",
    "differential/102",
    "differential/81",
    "differential/83",
    "differential/87",
    "direct/top_k",
    "double_closures/complex",
    "double_sums/statistics",
    "edge/long_inputs",
    "fourier/double_blocks",
    "fourier/double_options",
    "fourier/every_double_length",
    "fourier/every_single_length",
    "fourier/long_lines",
    "fourier/single_options",
    "fourier/two_large_primes",
    "kth/other_types",
    "loops/many_rounds",
    "matmul/complex_layouts",
    "partial/complex",
    "partial/sums",
    "plain_sums/integers",
    "properties/views",
    "real_functions/compositions",
    "real_functions/singles",
    "resources/no_waits",
    "resources/row_scratch",
    "segments/views",
    "solve/orders",
    "solve/tall_pivots",
    "solve/updates",
    "sort/lengths",
    "sort/long",
    "sort/long_pairs",
    "sort/long_rows",
    "sort/rows_f64",
    "sort/shared_tops",
];

/// A software adapter compiles slowly, so it runs only the quick cases by default. The others get the kind
/// `thorough`, by which `cargo xtask thorough` finds them.
fn on_software(trial: Trial, info: &DeviceInfo) -> Trial {
    let name = trial.name().split_once("::").unwrap_or_default().1;
    let is_quick = cases().any(|case| case.name() == name && case.size() == Size::Quick);
    if info.kind != DeviceKind::Software || is_quick || trial.has_ignored_flag() {
        return trial;
    }
    let is_slow = info.name.contains("SwiftShader") && SLOW_ON_SWIFTSHADER.contains(&name);
    trial.with_kind(if is_slow { "slow" } else { "thorough" }).with_ignored_flag(true)
}

fn trials(label: &str, device: &Device, keep: impl Fn(&isobit_parity::Case) -> bool) -> Vec<Trial> {
    let trial = |case: isobit_parity::Case| {
        let device = device.clone();
        Trial::test(format!("{label}::{}", case.name()), move || Ok(case.run(&device)?))
            .with_ignored_flag(case.size() == Size::Heavy)
    };
    cases().filter(keep).map(trial).collect()
}

fn main() -> Result<(), Error> {
    let (mut all, mut found) = (Vec::new(), Vec::new());
    for device in Device::all() {
        let device = match device {
            Ok(device) => device,
            Err(error) => {
                println!("skipped: {error}");
                let name =
                    if let Error::Unavailable { device, .. } = &error { device } else { "device" };
                let absent = |case: isobit_parity::Case| {
                    let reason = error.to_string();
                    Trial::ignorable_test(format!("{name}::{}", case.name()), || {
                        Ok(libtest_mimic::Completion::ignored_with(reason))
                    })
                };
                all.extend(cases().map(absent));
                continue;
            }
        };
        let info = device.info();
        println!("{device}: {}, {}", info.name, info.detail);
        found.push(info.id.clone());
        let mut own = trials(&info.id, &device, |_| true);
        if info.kind != DeviceKind::Cpu {
            let forced = Device::open_with(&info.id, "integer,baseline".parse()?)?;
            let slow = |name| info.kind == DeviceKind::Software && name == "sort/long";
            let keep = |case: &isobit_parity::Case| {
                case.size() == Size::Quick
                    || (info.kind == DeviceKind::Gpu && is_forced_on_gpus(case.name()))
                    || (ALSO_FORCED.contains(&case.name()) && !slow(case.name()))
            };
            own.extend(trials(&format!("{device}+fallbacks"), &forced, keep));
            own.extend(differential::trials(&device, &forced));
        }
        own.extend(resources::trials(info));
        all.extend(own.into_iter().map(|trial| on_software(trial, info)));
    }
    all.extend(limits::trials());
    all.extend(released::trials());
    let required = std::env::var("ISOBIT_REQUIRE").unwrap_or_default();
    for name in required.split(',').map(str::trim).filter(|name| !name.is_empty()) {
        if !found.iter().any(|id| id == name || id.split(':').next() == Some(name)) {
            eprintln!("ISOBIT_REQUIRE names {name}, and the devices found are {found:?}");
            std::process::exit(1);
        }
    }
    libtest_mimic::run(&Arguments::from_args(), all).exit()
}
