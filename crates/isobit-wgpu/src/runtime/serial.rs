//! Noticing work that was dropped without a word.
//!
//! Metal kills a command buffer that runs too long, and wgpu reports it as done. So each submission
//! ends by counting itself on the device, and each download copies that count back.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use isobit_gpu::Kernel;
use wgpu::BufferUsages as Usages;

use crate::runtime::memory::new_buffer;

/// The size of the count.
pub const BYTES: u64 = 4;
/// What a submission adds. Small numbers would too often equal the old bytes of a staging buffer.
const STEP: u32 = 0x9E37_79B9;

pub fn kernel() -> Kernel {
    Kernel::new("runtime/serial", "count_submission").with("STEP", STEP)
}

pub struct Serial {
    pipeline: wgpu::ComputePipeline,
    bound: wgpu::BindGroup,
    count: wgpu::Buffer,
    /// What the count will be. It changes only in a turn of the queue's.
    submitted: AtomicU32,
}

impl Serial {
    /// `pipeline` is that of [`kernel`].
    pub fn new(device: &wgpu::Device, pipeline: wgpu::ComputePipeline) -> Self {
        let count = new_buffer(device, BYTES as usize, Usages::STORAGE | Usages::COPY_SRC);
        let bound = device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &pipeline.get_bind_group_layout(0),
            entries: &[wgpu::BindGroupEntry { binding: 0, resource: count.as_entire_binding() }],
        });
        Self { pipeline, bound, count, submitted: AtomicU32::new(0) }
    }

    /// Counts a submission. It ends the submission's pass, whose dispatches Metal runs in order.
    pub fn count(&self, pass: &mut wgpu::ComputePass<'_>) {
        pass.set_pipeline(&self.pipeline);
        pass.set_bind_group(0, &self.bound, &[]);
        pass.dispatch_workgroups(1, 1, 1);
        self.submitted.fetch_add(STEP, Relaxed);
    }

    /// Copies the count to byte `at` of `reader`, and gives the bytes that should arrive there.
    pub fn copy_back(
        &self,
        encoder: &mut wgpu::CommandEncoder,
        reader: &wgpu::Buffer,
        at: u64,
    ) -> [u8; BYTES as usize] {
        encoder.copy_buffer_to_buffer(&self.count, 0, reader, at, BYTES);
        self.submitted.load(Relaxed).to_le_bytes()
    }
}
