//! The suite on a device that has requested no more than Metal or DX12 would grant. wgpu enforces
//! the limits that a device requests, on whatever adapter it runs.

use std::sync::{Arc, OnceLock};

use isobit::{Device, fuse};
use isobit_parity::{Size, cases};
use libtest_mimic::{Completion, Failed, Trial};

use crate::platforms::{self, INSTANCE};

/// The cases beyond the quick ones whose plans depend on a limit. The rest run with `--ignored`.
const LIMITED: [&str; 4] =
    ["index/many_inputs", "classic/ladder_blocks", "classic/texture", "edge/binding_limit"];

/// The adapter that grants the most storage buffers, since that is where the platforms differ.
fn roomiest_adapter() -> Option<wgpu::Adapter> {
    let adapters = pollster::block_on(INSTANCE.enumerate_adapters(wgpu::Backends::PRIMARY));
    adapters.into_iter().max_by_key(|adapter| adapter.limits().max_storage_buffers_per_shader_stage)
}

/// A platform's device, which the first trial to need it opens.
struct Platform {
    adapter: Option<wgpu::Adapter>,
    limits: wgpu::Limits,
    device: OnceLock<Result<Device, Failed>>,
}

impl Platform {
    fn open(&self, adapter: &wgpu::Adapter) -> Result<Device, Failed> {
        let required_limits = adapter.limits().or_worse_values_from(&self.limits);
        let descriptor = wgpu::DeviceDescriptor { required_limits, ..Default::default() };
        let (device, queue) = pollster::block_on(adapter.request_device(&descriptor))?;
        Ok(Device::from_wgpu(adapter, device, queue)?)
    }

    fn run(&self, test: impl FnOnce(&Device) -> Result<(), Failed>) -> Result<Completion, Failed> {
        let Some(adapter) = &self.adapter else {
            return Ok(Completion::ignored_with("there is no wgpu adapter"));
        };
        test(&self.device.get_or_init(|| self.open(adapter)).clone()?)?;
        Ok(Completion::Completed)
    }
}

pub fn trials() -> Vec<Trial> {
    let adapter = roomiest_adapter();
    let mut trials = Vec::new();
    for (name, limits) in [("metal", platforms::metal()), ("dx12", platforms::dx12())] {
        let platform =
            Arc::new(Platform { adapter: adapter.clone(), limits, device: OnceLock::new() });
        for case in cases().filter(|case| case.size() != Size::Heavy) {
            let platform = platform.clone();
            let run = move || platform.run(|device| Ok(case.run(device)?));
            let trial = Trial::ignorable_test(format!("{name}-limits::{}", case.name()), run);
            let usual = case.size() == Size::Quick || LIMITED.contains(&case.name());
            trials.push(trial.with_ignored_flag(!usual));
        }
        let run = move || platform.run(fullest_buffer_table);
        trials.push(Trial::ignorable_test(format!("{name}-limits::fullest_buffer_table"), run));
    }
    trials
}

/// Feeds more arrays than either platform can bind to the kernels with most buffers of their own.
fn fullest_buffer_table(device: &Device) -> Result<(), Failed> {
    let arrays: Result<Vec<_>, _> = (1..=30u32).map(|i| device.array(&[i, 2 * i])).collect();
    let arrays = arrays?;
    let sums = fuse(&arrays[..], |x| x[1..].iter().fold(x[0], |sum, &x| sum + x))?;
    assert_eq!(sums.sum()?.item()?, 465 + 930);
    assert_eq!(sums.cumsum()?.to_vec()?, [465, 465 + 930]);
    Ok(())
}
