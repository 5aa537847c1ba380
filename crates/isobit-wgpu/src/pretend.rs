//! A backend that plans for a device other than its own, and keeps the shaders that it renders.
//! Tests use it to reach the branches of the templates that only other hardware takes.

use isobit_core::{DeviceKind, Fallbacks, Result};
use isobit_gpu::emit::FloatUnit;

use crate::WgpuBackend;
use crate::codegen::render::{Compiler, Shader};
use crate::codegen::tiers::Tiers;
use crate::ops::{probe, probe_f64};
use crate::runtime::pipeline;
use crate::runtime::serial;

/// What a backend is told in place of what it would find out.
pub struct Pretence {
    /// Whether it plans for a GPU or for a software adapter.
    pub kind: DeviceKind,
    /// The outcome of the start-up probe.
    pub tiers: Tiers,
    /// The name and text of every template.
    pub templates: Vec<(&'static str, String)>,
}

impl WgpuBackend {
    /// A backend on `device` that believes `pretence`. Its results need not be the contract's.
    #[doc(hidden)]
    pub fn pretending(
        adapter: &wgpu::Adapter,
        device: wgpu::Device,
        queue: wgpu::Queue,
        pretence: Pretence,
    ) -> Result<Self> {
        // With integer arithmetic there is no probe to run. With no pool, a device that computes
        // nothing gives zeros, and not the bytes of an earlier upload.
        let mut fallbacks = Fallbacks::default();
        fallbacks.integer = true;
        fallbacks.no_pool = true;
        let mut backend = Self::on_device(adapter, device, queue, fallbacks)?;
        backend.info.kind = pretence.kind;
        // The integer tier stands for all fallbacks.
        backend.is_baseline = !pretence.tiers.hardware;
        backend.tiers = pretence.tiers;
        // Its shaders go to every platform's compiler, and those for DX12 suit them all.
        backend.dx12 = true;
        // A device that computes nothing would seem to have lost its work.
        backend.queue.serial = None;
        backend.compiler = Compiler::recording(pretence.templates);
        pipeline::build(&backend, &serial::kernel())?;
        if pretence.tiers.hardware {
            pipeline::build(&backend, &probe::kernel(FloatUnit::Single)?)?;
        }
        if pretence.tiers.fast_f64 {
            pipeline::build(&backend, &probe::kernel(pretence.tiers.float_unit())?)?;
        }
        if pretence.tiers.exact_f64 {
            pipeline::build(&backend, &probe_f64::kernel()?)?;
        }
        Ok(backend)
    }

    /// The shaders that a [`pretending`](Self::pretending) backend has rendered so far.
    #[doc(hidden)]
    pub fn shaders(&self) -> Vec<Shader> {
        self.compiler.recorded()
    }
}
