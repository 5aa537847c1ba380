//! The limits that wgpu reports on Metal and DX12, as far as compute work meets them.

use std::sync::LazyLock;

use wgpu::Limits;

/// Where tests find adapters to request limits from. Some drivers do not survive being unloaded,
/// so it lasts as long as the process.
pub static INSTANCE: LazyLock<wgpu::Instance> = LazyLock::new(|| {
    let mut descriptor = wgpu::InstanceDescriptor::new_without_display_handle();
    descriptor.flags = wgpu::InstanceFlags::empty();
    wgpu::Instance::new(descriptor.with_env())
});

/// What the two have in common.
fn desktop() -> Limits {
    Limits {
        max_compute_workgroup_storage_size: 32 << 10,
        max_compute_invocations_per_workgroup: 1024,
        max_compute_workgroup_size_x: 1024,
        max_compute_workgroups_per_dimension: 65_535,
        max_texture_dimension_2d: 16_384,
        min_uniform_buffer_offset_alignment: 256,
        ..Limits::unlimited()
    }
}

/// A Mac. All buffers share a table of 31, of which wgpu keeps one entry for immediate data and
/// one for the sizes of the buffers.
pub fn metal() -> Limits {
    Limits {
        max_buffers_and_acceleration_structures_per_shader_stage: 29,
        max_storage_buffers_per_shader_stage: 29,
        max_uniform_buffers_per_shader_stage: 29,
        max_dynamic_uniform_buffers_per_pipeline_layout: 29,
        max_storage_buffer_binding_size: u64::from(u32::MAX) - 3,
        min_storage_buffer_offset_alignment: 32,
        ..desktop()
    }
}

/// Resource binding tier 1 or 2, from feature level 11_1 on. Tier 3 only allows more.
pub fn dx12() -> Limits {
    Limits {
        max_storage_buffers_per_shader_stage: 16,
        max_uniform_buffers_per_shader_stage: 14,
        max_dynamic_uniform_buffers_per_pipeline_layout: 8,
        max_bind_groups: 8,
        max_buffer_size: i32::MAX as u64,
        max_storage_buffer_binding_size: (1 << 31) - 4,
        max_uniform_buffer_binding_size: 64 << 10,
        min_storage_buffer_offset_alignment: 16,
        ..desktop()
    }
}
