//! `isobit compare`.

use std::path::Path;
use std::time::Instant;

use isobit::{Device, DeviceKind, Error, Expr, map};
use isobit_benches::Work;

use crate::any::Any;
use crate::input::{Files, Request, TextFlags};
use crate::report::{Failure, Result, table, throughput};

/// One operation, with its input on the host.
struct Trial {
    name: &'static str,
    input: Any,
    work: Work,
    call: fn(&Any) -> Result<Any>,
}

impl Trial {
    /// The result, and the seconds of a call once its kernels are built.
    fn run(&self, device: &Device) -> Result<(Any, f64)> {
        let input = self.input.to_device(device)?;
        (self.call)(&input)?;
        device.synchronize()?;
        let start = Instant::now();
        let result = (self.call)(&input)?;
        device.synchronize()?;
        Ok((result, start.elapsed().as_secs_f64()))
    }
}

/// Values of many sizes, so that an inexact sum would show.
fn generate(devices: &[Device]) -> Result<Any> {
    let has = |kind| devices.iter().any(|device| device.info().kind == kind);
    let shape = match () {
        () if has(DeviceKind::Gpu) => [8192, 2048],
        () if has(DeviceKind::Software) => [2048, 128],
        () => [4096, 512],
    };
    let value = |i: Expr<u32>| {
        let bits = (i ^ (i >> 13)) * 0x9E37_79B1;
        let bits = (bits ^ (bits >> 15)) * 0x846C_A68B;
        bits.cast::<i32>().cast::<f32>() / (1 << (bits % 32)).cast::<f32>()
    };
    Ok(map(&Device::cpu().arange::<u32>(shape[0] * shape[1])?, value)?.reshape(shape)?.into())
}

/// The sum and the sort keep the data's type where it has them. The product is of the smaller side.
fn trials(data: &Any) -> Result<[Trial; 3]> {
    let floats = data.cast::<f32>()?;
    let flat: Any = typed!(Ordered, data, |a| a.flatten()?.into(), floats.flatten()?.into());
    let bytes = floats.len() * flat.dtype().width().bytes();
    let rows = data.shape().first().copied().unwrap_or(1);
    let matrix = floats.reshape([rows, floats.len().checked_div(rows).unwrap_or(0)])?;
    let matrix = if matrix.shape()[1] > rows { matrix.t() } else { matrix };
    let flops = 2 * matrix.len() * matrix.shape()[1];
    let sum = |x: &Any| Ok(typed!(Ordered, x, |a| a.sum()?.into(), x.clone()));
    let sort = |x: &Any| Ok(typed!(Ordered, x, |a| a.sort()?.into(), x.clone()));
    let gram = |x: &Any| x.cast::<f32>().and_then(|a| Ok(a.t().matmul(&a)?.into()));
    Ok([
        Trial { name: "sum", input: flat.clone(), work: Work::Bytes(bytes), call: sum },
        Trial { name: "sort", input: flat, work: Work::Bytes(2 * bytes), call: sort },
        Trial { name: "matmul", input: matrix.into(), work: Work::Flops(flops), call: gram },
    ])
}

pub fn run(file: Option<&Path>, flags: &TextFlags) -> Result<()> {
    let files = Files::new(flags);
    let from_file =
        file.map(|path| files.read(path, Request::default(), &Device::cpu())).transpose()?;
    files.must_have_used_flags()?;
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
    let data = from_file.map_or_else(|| generate(&devices), Ok)?;
    say!(
        "data: {} {:?}, {}\n",
        data.dtype(),
        data.shape(),
        file.map_or("generated".into(), |path| path.display().to_string())
    );

    let mut rows = vec![
        ["operation", "device", "result", "time", "throughput", "agrees"]
            .map(String::from)
            .to_vec(),
    ];
    let (mut differs, mut missed) = (false, None);
    for trial in trials(&data)? {
        // The CPU is last, and the others are compared with it.
        let outcome = |device| {
            trial.run(device).and_then(|(result, seconds)| Ok((result.summary()?, seconds)))
        };
        let outcomes: Vec<_> = devices.iter().map(outcome).collect();
        let reference = outcomes.iter().flatten().last().map(|outcome| outcome.0.1);
        for (device, outcome) in devices.iter().zip(outcomes) {
            let mut row = vec![trial.name.into(), device.to_string()];
            match outcome {
                Ok(((text, digest), seconds)) => {
                    let agrees = Some(digest) == reference;
                    differs |= !agrees;
                    let verdict = if devices.len() == 1 {
                        "-"
                    } else if agrees {
                        "yes"
                    } else {
                        "NO"
                    };
                    row.extend([
                        text,
                        format!("{:.3} ms", seconds * 1e3),
                        throughput(trial.work, seconds),
                        verdict.into(),
                    ]);
                }
                Err(failure) => row.push(format!("not run: {}", missed.insert(failure).message)),
            }
            rows.push(row);
        }
    }
    table(&rows)?;
    match missed {
        _ if differs => {
            return Err(Failure::disagreement(
                "the devices disagree: please run `isobit check` and report it",
            ));
        }
        Some(failure) => return Err(failure),
        None if devices.len() == 1 => {
            say!("\nOnly the CPU ran, so there is nothing to compare it with.")
        }
        None => say!("\nAll {} devices agree, bit for bit.", devices.len()),
    }
    Ok(())
}
