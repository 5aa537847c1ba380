//! The standard cases on every real device, under criterion. A filter picks some:
//! `cargo bench -p isobit-benches -- 'sum/2\^24'`.

use std::cell::LazyCell;
use std::time::Duration;

use criterion::{Criterion, SamplingMode};
use isobit::{Device, DeviceKind};
use isobit_benches::{Prepared, STANDARD};

fn main() {
    let mut criterion = Criterion::default()
        .sample_size(15)
        .warm_up_time(Duration::from_secs(1))
        .configure_from_args();
    let real = |device: &Device| device.info().kind != DeviceKind::Software;
    let devices: Vec<Device> = Device::all().into_iter().flatten().filter(real).collect();
    for name in STANDARD {
        let mut group = criterion.benchmark_group(*name);
        group.sampling_mode(SamplingMode::Flat);
        for device in &devices {
            // The data is made only if the filter keeps the case.
            let case = LazyCell::new(|| {
                Prepared::new(name, device).unwrap_or_else(|error| panic!("{error}"))
            });
            let time = |calls| {
                Duration::from_secs_f64(case.time(calls).unwrap_or_else(|error| panic!("{error}")))
            };
            group.bench_function(&device.info().id, |bencher| bencher.iter_custom(time));
        }
    }
    criterion.final_summary();
}
