//! Turns a kernel's shader into a pipeline.

use isobit_core::{Error, Result};
use isobit_gpu::Kernel;

use crate::WgpuBackend;
use crate::codegen::render::{Binding, Shader, Target};

pub struct Pipeline {
    pub raw: wgpu::ComputePipeline,
    pub layout: wgpu::BindGroupLayout,
    pub bindings: Vec<Binding>,
}

fn layout_entry(binding: u32, kind: Binding) -> wgpu::BindGroupLayoutEntry {
    let buffer = |ty| wgpu::BindingType::Buffer {
        ty,
        has_dynamic_offset: matches!(kind, Binding::Uniform),
        min_binding_size: None,
    };
    let ty = match kind {
        Binding::Uniform => buffer(wgpu::BufferBindingType::Uniform),
        Binding::Storage { writable } => {
            buffer(wgpu::BufferBindingType::Storage { read_only: !writable })
        }
        Binding::Texture => wgpu::BindingType::Texture {
            sample_type: wgpu::TextureSampleType::Uint,
            view_dimension: wgpu::TextureViewDimension::D2,
            multisampled: false,
        },
    };
    wgpu::BindGroupLayoutEntry { binding, visibility: wgpu::ShaderStages::COMPUTE, ty, count: None }
}

pub fn build(gpu: &WgpuBackend, kernel: &Kernel) -> Result<Pipeline> {
    // No queued work is lost, so the device goes on.
    let refused = |why: String| Error::DeviceFailed {
        device: gpu.info.id.clone(),
        reason: format!("the shader `{}` did not compile: {why}; please report it", kernel.entry),
    };
    let target =
        Target { tiers: gpu.tiers, bindings: gpu.source_bindings(), slow: gpu.compiles_slowly() };
    let Shader { text, bindings, .. } = gpu.compiler.shader(kernel, target).map_err(refused)?;
    let entries: Vec<_> = (0..).zip(&bindings).map(|(i, &kind)| layout_entry(i, kind)).collect();
    let (device, label) = (&gpu.queue.device, Some(kernel.entry));
    let create = || {
        let source =
            wgpu::ShaderModuleDescriptor { label, source: wgpu::ShaderSource::Wgsl(text.into()) };
        // SAFETY: the shaders are ours, every loop in them ends, and they are dispatched only on
        // checked jobs, which keep each index inside its buffer.
        let module = unsafe {
            device.create_shader_module_trusted(source, wgpu::ShaderRuntimeChecks::unchecked())
        };
        let layout = device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor {
            label,
            entries: &entries,
        });
        let layouts = wgpu::PipelineLayoutDescriptor {
            label,
            bind_group_layouts: &[Some(&layout)],
            immediate_size: 0,
        };
        let raw = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label,
            layout: Some(&device.create_pipeline_layout(&layouts)),
            module: &module,
            entry_point: label,
            compilation_options: wgpu::PipelineCompilationOptions {
                zero_initialize_workgroup_memory: false,
                ..Default::default()
            },
            cache: None,
        });
        Pipeline { raw, layout, bindings }
    };
    gpu.queue.caught(0, create, refused)
}
