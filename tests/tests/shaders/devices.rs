//! Pretended devices. They run on wgpu's `noop` backend, which validates every shader and binding
//! against the limits and features given, and computes nothing.

use std::any::Any;

use isobit::{Device, DeviceKind};
use isobit_wgpu::{Pretence, Shader, Tiers, WgpuBackend};
use libtest_mimic::Failed;
use wgpu::{Features, Limits};

use crate::platforms;

/// The name and text of each template.
pub type Templates = Vec<(&'static str, String)>;

/// Everything about a device that decides its shaders.
#[derive(Clone)]
pub struct Profile {
    pub name: &'static str,
    pub kind: DeviceKind,
    limits: Limits,
    features: Features,
    tiers: Tiers,
}

/// A GPU that fuses `fma` and has no optional feature.
pub fn metal() -> Profile {
    Profile {
        name: "Metal",
        kind: DeviceKind::Gpu,
        limits: platforms::metal(),
        features: Features::empty(),
        tiers: Tiers { hardware: true, fused: true, specials: true, ..Tiers::default() },
    }
}

pub fn profiles() -> Vec<Profile> {
    let fused = metal().tiers;
    let subgroups = Features::SUBGROUP | Features::SUBGROUP_BARRIER;
    let roomy = Limits { max_compute_workgroup_storage_size: 48 << 10, ..platforms::metal() };
    let least = Limits { max_storage_buffers_per_shader_stage: 8, ..platforms::dx12() };
    vec![
        metal(),
        Profile {
            name: "a software adapter on DX12",
            kind: DeviceKind::Software,
            limits: platforms::dx12(),
            tiers: Tiers { fused: false, ..fused },
            ..metal()
        },
        Profile { name: "the fallbacks", limits: least, tiers: Tiers::default(), ..metal() },
        Profile {
            name: "NVIDIA's Vulkan",
            limits: roomy.clone(),
            features: subgroups | Features::SHADER_F64 | Features::SHADER_INT64,
            tiers: Tiers {
                fast_f64: true,
                full_rate_f64: true,
                int64: true,
                exact_f64: true,
                ..fused
            },
            ..metal()
        },
        Profile { name: "Vulkan with no subgroups", limits: roomy, ..metal() },
        Profile { name: "subgroups in 32 KiB", features: subgroups, ..metal() },
    ]
}

impl Profile {
    pub fn open(&self, templates: Templates) -> Result<Device, Failed> {
        let mut descriptor = wgpu::InstanceDescriptor::new_without_display_handle();
        descriptor.backends = wgpu::Backends::NOOP;
        descriptor.backend_options.noop = wgpu::NoopBackendOptions {
            enable: true,
            subgroup_min_size: Some(32),
            subgroup_max_size: Some(32),
            ..Default::default()
        };
        let instance = wgpu::Instance::new(descriptor);
        let adapter = pollster::block_on(instance.request_adapter(&Default::default()))?;
        self.open_on(&adapter, templates)
    }

    pub fn open_on(&self, adapter: &wgpu::Adapter, templates: Templates) -> Result<Device, Failed> {
        let descriptor = wgpu::DeviceDescriptor {
            required_features: self.features,
            required_limits: adapter.limits().or_worse_values_from(&self.limits),
            ..Default::default()
        };
        let (device, queue) = pollster::block_on(adapter.request_device(&descriptor))?;
        let pretence = Pretence { kind: self.kind, tiers: self.tiers, templates };
        Ok(Device::from_backend(WgpuBackend::pretending(adapter, device, queue, pretence)?))
    }
}

/// The shaders that a pretended device has rendered.
pub fn shaders_of(device: &Device) -> Result<Vec<Shader>, Failed> {
    let backend = (device.backend() as &dyn Any).downcast_ref::<WgpuBackend>();
    Ok(backend.ok_or("no wgpu backend")?.shaders())
}
