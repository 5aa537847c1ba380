//! The `isobit` command line.

#[macro_use]
mod report;
mod bench;
mod check;
mod compare;
mod devices;
mod differential;
mod input;
mod memory;
mod output;
mod print;
mod reduce;
mod run;
mod sweep;
mod text;
mod types;

use std::process::ExitCode;

use clap::{Args, Parser};
use isobit::Device;
use report::{Failure, Result};

/// Arrays and parallel primitives with identical bits on CUDA, wgpu and the CPU.
#[derive(Parser)]
#[command(
    name = "isobit",
    version,
    after_help = "Exit status: 0 done, 1 results disagree, 2 bad usage or input, 3 the device failed or is missing."
)]
enum Command {
    /// List the devices, and say why a backend is unavailable
    Devices {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Sum, sort and multiply on every device, or apply one operation, and show whether the bits agree
    Compare(compare::Options),
    /// Apply one operation to files
    #[command(after_long_help = run::usage::help())]
    Run(run::Options),
    /// Time benchmark cases
    Bench(bench::Options),
    /// Time one kernel of the classic reduction ladder
    Reduce(reduce::Options),
    /// Test devices against the released results, and print a report fit for a bug ticket
    Check(check::Options),
}

#[derive(Args)]
struct DeviceOption {
    /// auto, cpu, cuda[:N] or wgpu[:N] [default: ISOBIT_DEVICE, or auto]
    #[arg(long)]
    device: Option<String>,
}

impl DeviceOption {
    fn open(&self) -> Result<Device> {
        Ok(self.device.as_deref().map_or_else(Device::auto, Device::open)?)
    }
}

/// Turns off Mesa's layer that orders adapters by the display, where there is no display and the
/// user has not picked an adapter through it. It prints errors there, and isobit has its own order.
fn silence_device_selection() {
    let settings = ["XDG_RUNTIME_DIR", "MESA_VK_DEVICE_SELECT", "DRI_PRIME"];
    if settings.iter().all(|name| std::env::var_os(name).is_none_or(|value| value.is_empty())) {
        // SAFETY: `main` calls this first, when there is no other thread to read the environment.
        unsafe { std::env::set_var("NODEVICE_SELECT", "1") };
    }
}

fn main() -> ExitCode {
    silence_device_selection();
    let command = Command::parse();
    let gives_verdict = matches!(command, Command::Check(_) | Command::Compare(_));
    let done = match command {
        Command::Devices { json } => devices::run(json),
        Command::Compare(options) => memory::exit_when_full().and_then(|()| compare::run(&options)),
        Command::Run(options) => memory::exit_when_full().and_then(|()| run::run(&options)),
        Command::Bench(options) => bench::run(&options),
        Command::Reduce(options) => reduce::run(&options),
        Command::Check(options) => check::run(&options),
    };
    match done {
        // The reader left before the verdict, so the status must not pass for one.
        Err(Failure { status: 0, .. }) if gives_verdict => ExitCode::from(2),
        Ok(()) | Err(Failure { status: 0, .. }) => ExitCode::SUCCESS,
        Err(Failure { status, message }) => {
            note!("error: {message}");
            ExitCode::from(status)
        }
    }
}
