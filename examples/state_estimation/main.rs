//! Estimates the state of a power grid on every device, and shows that the bits agree.

mod case;
mod estimate;
mod network;
mod precision;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use case::Case;
use clap::Parser;
use estimate::{Estimate, estimate};
use isobit::Device;
use precision::Precision;

const DEMO: &str = include_str!("demo.m");

/// Estimates a grid's voltages from simulated measurements, by weighted least squares.
#[derive(Parser)]
struct Options {
    /// A MATPOWER case [default: a small made-up grid]
    case: Option<PathBuf>,
    /// The true voltages, as lines of bus,vm_pu,va_deg [default: the case's own]
    #[arg(long, value_name = "FILE.csv")]
    truth: Option<PathBuf>,
    /// The standard deviation of the power meters, per unit. Above 0, one bad reading is planted
    #[arg(long, value_name = "SIGMA", default_value_t = 0.0)]
    noise: f64,
    /// Compute in f64, and not in f32
    #[arg(long)]
    f64: bool,
    /// Write the estimate here, in the form of --truth
    #[arg(long, value_name = "FILE.csv")]
    out: Option<PathBuf>,
}

fn read<T>(path: &Path, parse: impl FnOnce(&str) -> Result<T, String>) -> Result<T, String> {
    let bytes = std::fs::read(path).map_err(|error| error.to_string());
    bytes
        .and_then(|bytes| parse(&String::from_utf8_lossy(&bytes)))
        .map_err(|error| format!("{}: {error}", path.display()))
}

/// The largest error in magnitude and in angle.
fn errors<F: Precision>(case: &Case<F>, found: &Estimate<F>) -> [F; 2] {
    let gaps = |part: usize| {
        case.buses
            .iter()
            .zip(&found.voltages)
            .map(move |(bus, found)| (bus.voltage[part] - found[part]).abs())
    };
    [0, 1].map(|part| gaps(part).fold(F::zero(), F::max))
}

fn bits<F: Precision>(found: &Estimate<F>) -> Vec<u64> {
    found.voltages.as_flattened().iter().map(|&x| f64::to_bits(x.into())).collect()
}

/// Whether all devices agree.
fn run<F: Precision>(options: &Options) -> Result<bool, Box<dyn std::error::Error>> {
    let noise = F::from_f64(options.noise);
    if !(F::zero()..F::infinity()).contains(&noise) {
        return Err(format!("the noise must be 0 or more, not {}", options.noise).into());
    }
    let mut case =
        options.case.as_ref().map_or_else(|| Case::parse(DEMO), |path| read(path, Case::parse))?;
    if let Some(path) = &options.truth {
        read(path, |csv| case.set_voltages(csv))?;
    }
    let found = estimate(&Device::cpu(), &case, noise)
        .map_err(|error| format!("{error}; is the grid connected?"))?;
    if !found.converged {
        return Err(format!("the estimate did not settle in {} steps", found.steps).into());
    }
    let [size, angle] = errors(&case, &found);
    println!("{} buses, {} branches in service", case.buses.len(), case.branches.len());
    println!("the true voltages give the loads within {:.1e} per unit", found.load_mismatch);
    if let Some(planted) = found.planted {
        println!("planted bad measurement {planted}; dropped {:?}", found.dropped);
    }
    println!(
        "cpu: after {} steps, the errors are at most {size:.1e} per unit and {angle:.1e} degrees",
        found.steps
    );

    let mut agree = true;
    for device in Device::all() {
        match device {
            Ok(device) if device == Device::cpu() => {}
            Ok(device) => {
                let same = bits(&estimate(&device, &case, noise)?) == bits(&found);
                println!(
                    "{device} ({}): {}",
                    device.info().name,
                    if same { "identical bits" } else { "DIFFERENT bits" }
                );
                agree &= same;
            }
            Err(error) => println!("skipped: {error}"),
        }
    }
    if let Some(path) = &options.out {
        let line = |(bus, [size, angle]): (&case::Bus<F>, &[F; 2])| {
            format!("{},{size:.digits$},{angle:.digits$}\n", bus.number, digits = F::DIGITS)
        };
        let lines: String = case.buses.iter().zip(&found.voltages).map(line).collect();
        std::fs::write(path, format!("bus,vm_pu,va_deg\n{lines}"))
            .map_err(|error| format!("{}: {error}", path.display()))?;
    }
    Ok(agree)
}

fn main() -> ExitCode {
    let options = Options::parse();
    let run = if options.f64 { run::<f64> } else { run::<f32> };
    run(&options)
        .inspect_err(|error| eprintln!("error: {error}"))
        .map_or(2, |agree| u8::from(!agree))
        .into()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The demo's loads were computed branch by branch in `f64`, with no admittance matrix.
    #[test]
    fn exact_measurements_give_the_true_state() {
        let case = Case::<f32>::parse(DEMO).unwrap();
        let found = estimate(&Device::cpu(), &case, 0.0).unwrap();
        let [size, angle] = errors(&case, &found);
        assert!(
            found.converged && found.load_mismatch < 1e-5 && size < 1e-5 && angle < 1e-3,
            "{found:?}"
        );
    }

    #[test]
    fn double_precision_gives_the_true_state_to_twelve_digits() {
        let case = Case::<f64>::parse(DEMO).unwrap();
        let found = estimate(&Device::cpu(), &case, 0.0).unwrap();
        let [size, angle] = errors(&case, &found);
        assert!(found.converged && size < 1e-12 && angle < 1e-10, "{found:?}");
    }

    #[test]
    fn every_device_drops_the_planted_measurement_and_reaches_the_same_bits() {
        let case = Case::<f32>::parse(DEMO).unwrap();
        let on_cpu = estimate(&Device::cpu(), &case, 0.01).unwrap();
        assert_eq!(on_cpu.dropped, [on_cpu.planted.unwrap()]);
        assert!(errors(&case, &on_cpu)[0] < 0.01);
        for device in Device::all().into_iter().flatten() {
            assert_eq!(bits(&estimate(&device, &case, 0.01).unwrap()), bits(&on_cpu), "{device}");
        }
    }

    #[test]
    fn code_that_changes_a_table_is_refused_by_its_line() {
        let line = format!("line {} changes mpc", DEMO.lines().count() + 1);
        for code in [
            "mpc.bus(:, [PD, QD]) = mpc.bus(:, [PD, QD]) / 1e3;",
            "for i = 1:3, mpc.branch(find(i), 3) = 0; end",
            "mpc.baseMVA = 10;",
            "mpc.gen(:, 2) ...\n /= 1e3;",
            "mpc = scale_load(2, mpc);",
        ] {
            let error = Case::<f32>::parse(&format!("{DEMO}{code}\n")).err().unwrap();
            assert!(error.starts_with(&line), "{error}");
        }
        let scaled = Case::<f32>::parse(&DEMO.replacen("];", "] / 1e3;", 1));
        assert!(scaled.err().unwrap().contains("changes mpc.bus"));
        let harmless = "mpc.gencost(:, 5) = 0; mpc.bus_name = {'a'}; old_mpc = mpc.bus(1) == 3;";
        assert!(Case::<f32>::parse(&format!("{DEMO}{harmless}\n")).is_ok());
    }

    #[test]
    fn bad_files_are_named() {
        let error = |from, to| Case::<f32>::parse(&DEMO.replace(from, to)).err().unwrap();
        assert!(error("0.08", "x").contains("mpc.branch, row 1: \"x\""));
        assert!(error("40\t77", "40\t78").contains("from 40 to 78"));
        assert!(error("mpc.bus", "bus").contains("no mpc.bus"));
        assert!(
            Case::<f32>::parse(DEMO)
                .unwrap()
                .set_voltages("bus,vm_pu,va_deg\n10,1,0")
                .unwrap_err()
                .contains("bus 20")
        );
    }
}
