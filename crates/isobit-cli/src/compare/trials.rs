//! What is compared when no operation is named: a sum, a sort and a product, each with its time.

use std::path::Path;
use std::time::Instant;

use isobit::{AnyArray, DType, Device, DeviceKind, Expr, Sort, map};
use isobit_benches::Work;

use super::agreement::{Agreement, Outcome};
use crate::input::{Files, Request, TextFlags};
use crate::report::{Result, throughput};
use crate::types::{ORDERED, converted};

/// One operation, with its input on the host.
struct Trial {
    name: &'static str,
    input: AnyArray,
    work: Work,
    call: fn(&AnyArray) -> isobit::Result<AnyArray>,
}

impl Trial {
    /// The result, and the seconds of a call once its kernels are built.
    fn run(&self, device: &Device) -> Result<(AnyArray, f64)> {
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
fn generate(devices: &[Device]) -> Result<AnyArray> {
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
fn trials(data: &AnyArray) -> Result<[Trial; 3]> {
    let floats = converted(data, DType::F32)?;
    let ordered = if ORDERED.contains(&data.dtype()) { data } else { &floats };
    let flat = ordered.flatten()?;
    let bytes = floats.len() * flat.dtype().bytes();
    let rows = data.shape().first().copied().unwrap_or(1);
    let matrix = floats.reshape([rows, floats.len().checked_div(rows).unwrap_or(0)])?;
    let matrix = if matrix.shape()[1] > rows { matrix.t() } else { matrix };
    let flops = 2 * matrix.len() * matrix.shape()[1];
    let sum = |x: &AnyArray| x.sum(..);
    let sort = |x: &AnyArray| x.sort(Sort::ascending());
    let gram = |x: &AnyArray| x.t().matmul(x);
    Ok([
        Trial { name: "sum", input: flat.clone(), work: Work::Bytes(bytes), call: sum },
        Trial { name: "sort", input: flat, work: Work::Bytes(2 * bytes), call: sort },
        Trial { name: "matmul", input: matrix, work: Work::Flops(flops), call: gram },
    ])
}

pub fn run(file: Option<&Path>, flags: &TextFlags) -> Result<()> {
    let files = Files::new(flags);
    let from_file =
        file.map(|path| files.read(path, Request::default(), &Device::cpu())).transpose()?;
    files.must_have_used_flags()?;
    let devices = super::devices()?;
    let data = from_file.map_or_else(|| generate(&devices), Ok)?;
    say!(
        "data: {} {:?}, {}\n",
        data.dtype(),
        data.shape(),
        file.map_or("generated".into(), |path| path.display().to_string())
    );

    let mut agreement = Agreement::new(&devices, &["time", "throughput"]);
    for trial in trials(&data)? {
        let outcome = |device: &Device| {
            let (result, seconds) = trial.run(device)?;
            let time = format!("{:.3} ms", seconds * 1e3);
            Outcome::new(&result, vec![time, throughput(trial.work, seconds)])
        };
        agreement.add(trial.name, devices.iter().map(outcome).collect());
    }
    agreement.report()
}
