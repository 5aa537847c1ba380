//! Your own shader between two isobit operations, on your device and queue and with no copy.

use isobit::{Device, wgpu};

const SHADER: &str = "
@group(0) @binding(0) var<storage, read_write> values: array<f32>;
@compute @workgroup_size(3) fn add_half(@builtin(local_invocation_index) i: u32) { values[i] += 0.5; }";

/// Runs the example.
pub fn main() -> Result<(), Box<dyn std::error::Error>> {
    let instance = wgpu::Instance::default();
    let adapter = pollster::block_on(instance.request_adapter(&Default::default()))?;
    let wanted = wgpu::DeviceDescriptor { required_limits: adapter.limits(), ..Default::default() };
    let (gpu, queue) = pollster::block_on(adapter.request_device(&wanted))?;
    let source = wgpu::ShaderSource::Wgsl(SHADER.into());
    let pipeline = gpu.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
        label: None,
        layout: None,
        module: &gpu.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source }),
        entry_point: None,
        compilation_options: Default::default(),
        cache: None,
    });
    let usage =
        wgpu::BufferUsages::STORAGE | wgpu::BufferUsages::COPY_SRC | wgpu::BufferUsages::COPY_DST;
    let buffer = gpu.create_buffer(&wgpu::BufferDescriptor {
        label: None,
        size: 32,
        usage,
        mapped_at_creation: false,
    });
    queue.write_buffer(&buffer, 0, [3.0f32, 1.0, 2.0].map(f32::to_le_bytes).as_flattened());

    let device = Device::from_wgpu(&adapter, gpu.clone(), queue.clone())?;
    let mut sorted = device.wrap_wgpu::<f32>(buffer, 3)?.sort()?;
    let before = sorted.clone();
    sorted.with_wgpu_mut(|values| {
        let entries = &[wgpu::BindGroupEntry { binding: 0, resource: values.as_entire_binding() }];
        let layout = &pipeline.get_bind_group_layout(0);
        let mut encoder = gpu.create_command_encoder(&Default::default());
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(&pipeline);
        pass.set_bind_group(
            0,
            &gpu.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries }),
            &[],
        );
        pass.dispatch_workgroups(1, 1, 1);
        drop(pass);
        queue.submit([encoder.finish()]);
    })?;
    let sums = sorted.cumsum()?.to_vec()?;

    assert_eq!(sums, [1.5, 4.0, 7.5]);
    assert_eq!(before.to_vec()?, [1.0, 2.0, 3.0]);
    println!("{sums:?}");
    Ok(())
}
