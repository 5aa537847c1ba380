//! Finding adapters and opening them.

use std::sync::OnceLock;

use isobit_core::{DeviceKind, Error, Fallbacks, Result};

use crate::runtime::launch::UNIFORM_BINDINGS;

/// The least workgroup memory that the shaders fit in.
const LEAST_WORKGROUP_BYTES: u32 = 32 << 10;
const LEAST_BINDINGS: u32 = 8;
const LEAST_THREADS: u32 = 256;

pub const SUBGROUPS: wgpu::Features =
    wgpu::Features::SUBGROUP.union(wgpu::Features::SUBGROUP_BARRIER);
/// The features that make some shaders faster. None is needed.
const WANTED: wgpu::Features =
    wgpu::Features::SHADER_F64.union(wgpu::Features::SHADER_INT64).union(SUBGROUPS);

fn unavailable(device: &str, reason: impl Into<String>) -> Error {
    Error::Unavailable { device: device.into(), reason: reason.into() }
}

pub fn kind(adapter: &wgpu::Adapter) -> DeviceKind {
    let software = adapter.get_info().device_type == wgpu::DeviceType::Cpu;
    if software { DeviceKind::Software } else { DeviceKind::Gpu }
}

/// Discrete GPUs, other GPUs, then software adapters.
pub fn all() -> Result<Vec<wgpu::Adapter>> {
    // Some drivers do not survive being unloaded, so the instance lasts as long as the process.
    static INSTANCE: OnceLock<wgpu::Instance> = OnceLock::new();
    let instance = INSTANCE.get_or_init(|| {
        let mut descriptor = wgpu::InstanceDescriptor::new_without_display_handle();
        descriptor.flags = wgpu::InstanceFlags::empty();
        wgpu::Instance::new(descriptor.with_env())
    });
    let mut adapters = pollster::block_on(instance.enumerate_adapters(wgpu::Backends::PRIMARY));
    adapters.sort_by_cached_key(|adapter| {
        let info = adapter.get_info();
        (
            info.device_type == wgpu::DeviceType::Cpu,
            info.device_type != wgpu::DeviceType::DiscreteGpu,
            info.name,
        )
    });
    if adapters.is_empty() {
        let reason = "no Vulkan, Metal or DX12 adapter was found; install the GPU's driver and, on Linux, libvulkan1";
        return Err(unavailable("wgpu", reason));
    }
    Ok(adapters)
}

pub fn open(id: &str, ordinal: usize) -> Result<(wgpu::Adapter, wgpu::Device, wgpu::Queue)> {
    let adapters = all()?;
    let missing = || unavailable(id, format!("the last adapter is wgpu:{}", adapters.len() - 1));
    let adapter = adapters.get(ordinal).ok_or_else(missing)?.clone();
    let descriptor = wgpu::DeviceDescriptor {
        label: Some("isobit"),
        required_features: adapter.features() & WANTED,
        required_limits: adapter.limits(),
        ..Default::default()
    };
    let (device, queue) =
        pollster::block_on(adapter.request_device(&descriptor)).map_err(|error| {
            unavailable(id, format!("it did not open ({error}); update its driver"))
        })?;
    Ok((adapter, device, queue))
}

/// The limits to plan with, or why they are too low.
pub fn usable_limits(
    id: &str,
    mut limits: wgpu::Limits,
    fallbacks: Fallbacks,
) -> Result<wgpu::Limits> {
    limits.max_compute_invocations_per_workgroup =
        limits.max_compute_invocations_per_workgroup.min(limits.max_compute_workgroup_size_x);
    // An instance that keeps strictly to WebGPU has no such limit, and reports it as 0.
    if limits.max_buffers_and_acceleration_structures_per_shader_stage == 0 {
        limits.max_buffers_and_acceleration_structures_per_shader_stage = u32::MAX;
    }
    for (name, has, least) in [
        (
            "max_compute_workgroup_storage_size",
            limits.max_compute_workgroup_storage_size,
            LEAST_WORKGROUP_BYTES,
        ),
        (
            "max_storage_buffers_per_shader_stage",
            limits.max_storage_buffers_per_shader_stage,
            LEAST_BINDINGS,
        ),
        (
            "max_buffers_and_acceleration_structures_per_shader_stage",
            limits.max_buffers_and_acceleration_structures_per_shader_stage,
            LEAST_BINDINGS + UNIFORM_BINDINGS,
        ),
        (
            "max_compute_invocations_per_workgroup",
            limits.max_compute_invocations_per_workgroup,
            LEAST_THREADS,
        ),
    ] {
        if has < least {
            let reason = format!(
                "its {name} is {has}, and isobit needs {least}; request the adapter's limits"
            );
            return Err(unavailable(id, reason));
        }
    }
    if fallbacks.baseline {
        limits.max_compute_workgroup_storage_size = LEAST_WORKGROUP_BYTES;
        limits.max_storage_buffers_per_shader_stage = LEAST_BINDINGS;
        limits.max_texture_dimension_2d = 256;
    }
    Ok(limits)
}
