//! `isobit compare`.

mod agreement;
mod trials;

use std::cell::{OnceCell, RefCell};
use std::path::PathBuf;

use agreement::{Agreement, Outcome};
use isobit::{Device, DeviceKind, Error};

use crate::input::Files;
use crate::report::{Failure, Result};
use crate::run::{Call, Flags, usage};

#[derive(clap::Args)]
pub struct Options {
    /// A file as for run, or - for standard input; or an operation of run and its operands
    /// [default: generated data]
    #[arg(value_name = "FILE", allow_negative_numbers = true)]
    words: Vec<PathBuf>,
    #[command(flatten)]
    flags: Flags,
}

/// Opens and lists the devices to compare, and says why any other is left out.
fn devices() -> Result<Vec<Device>> {
    let mut devices = Vec::new();
    for device in Device::all() {
        match device {
            Ok(device) => devices.push(device),
            Err(error @ Error::InvalidArgument(_)) => return Err(error.into()),
            Err(error) => say!("not used: {error}"),
        }
    }
    if devices.iter().any(|device| device.info().kind == DeviceKind::Gpu) {
        for device in devices.extract_if(.., |device| device.info().kind == DeviceKind::Software) {
            say!("not used: {device} is a software adapter, and there is a real GPU");
        }
    }
    for device in &devices {
        say!("{device}: {}", device.info().name);
    }
    Ok(devices)
}

/// Runs one operation of `isobit run` on every device.
fn operation(name: &str, operands: &[PathBuf], flags: &Flags) -> Result<()> {
    let op = usage::find(name, operands.len(), flags)?;
    let files = Files::new(&flags.text);
    let kept = Some(RefCell::default());
    let mut call = Call {
        op,
        name,
        operands,
        flags,
        files,
        device: Device::cpu(),
        kept,
        kept_sparse: OnceCell::new(),
    };
    // The CPU runs first, so that bad input is reported once and is blamed on no device.
    let on_cpu = call.run()?;
    let devices = devices()?;
    say!("result: {} {:?}\n", on_cpu.dtype(), on_cpu.shape());

    let outcome = |device: &Device| {
        if device.info().kind == DeviceKind::Cpu {
            return Outcome::new(&on_cpu, Vec::new());
        }
        call.device = device.clone();
        Outcome::new(&call.run()?, Vec::new())
    };
    let mut agreement = Agreement::new(&devices, &[]);
    agreement.add(name, devices.iter().map(outcome).collect());
    agreement.report()
}

pub fn run(Options { words, flags }: &Options) -> Result<()> {
    // Every operation has an operand, so a single word is a file.
    if let [name, _, ..] = &words[..] {
        return operation(&name.to_string_lossy(), &words[1..], flags);
    }
    if let Some(flag) = flags.given() {
        return Err(Failure::usage(format!(
            "{flag} needs an operation; use: isobit compare OP FILE..."
        )));
    }
    trials::run(words.first().map(PathBuf::as_path), &flags.text)
}

#[test]
fn a_second_run_reads_no_file() {
    use clap::Parser;

    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("a.csv");
    std::fs::write(&file, "1,2,4").unwrap();
    let command = crate::Command::parse_from(["isobit", "compare", file.to_str().unwrap()]);
    let crate::Command::Compare(Options { words, flags }) = &command else { unreachable!() };
    let op = usage::find("sum", 1, flags).unwrap();
    let (files, kept) = (Files::new(&flags.text), Some(RefCell::default()));
    let call = Call {
        op,
        name: "sum",
        operands: words,
        flags,
        files,
        device: Device::cpu(),
        kept,
        kept_sparse: OnceCell::new(),
    };
    let total = || call.run().unwrap().downcast::<f32>().unwrap().item().unwrap();
    assert_eq!(total(), 7.0);
    std::fs::remove_file(&file).unwrap();
    assert_eq!(total(), 7.0);
}
