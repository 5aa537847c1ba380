//! Bind groups, and the uniforms of a batch. A loop binds the same buffers again and again, so
//! recent bind groups are kept, and uniforms are reached by dynamic offsets.

use std::num::NonZeroU64;
use std::sync::Arc;

use wgpu::BufferUsages as Usages;

use crate::codegen::render::Binding;
use crate::runtime::memory::{PADDING, new_buffer};
use crate::runtime::pipeline::Pipeline;

/// Room for the uniforms of one batch.
const UNIFORM_BYTES: usize = 256 << 10;
const KEPT: usize = 32;

/// What one dispatch binds. Each list is in the order of the shader's declarations.
pub struct Resources<'a> {
    pub uniforms: &'a [&'a [u32]],
    /// `None` for a buffer that the entry point does not touch.
    pub buffers: &'a [Option<&'a wgpu::Buffer>],
    pub texture: Option<&'a wgpu::TextureView>,
}

struct Kept {
    pipeline: Arc<Pipeline>,
    buffers: Vec<Option<wgpu::Buffer>>,
    group: wgpu::BindGroup,
}

pub struct Binder {
    uniforms: wgpu::Buffer,
    alignment: usize,
    /// The uniforms of this batch, and what the device's copy starts with.
    pending: Vec<u8>,
    written: Vec<u8>,
    /// Stand-ins for unused read-only and writable bindings.
    unused: [wgpu::Buffer; 2],
    kept: Vec<Kept>,
}

impl Binder {
    pub fn new(device: &wgpu::Device) -> Self {
        Self {
            uniforms: new_buffer(device, UNIFORM_BYTES, Usages::UNIFORM | Usages::COPY_DST),
            alignment: device.limits().min_uniform_buffer_offset_alignment.max(16) as usize,
            pending: Vec::new(),
            written: Vec::new(),
            unused: [(); 2].map(|()| new_buffer(device, PADDING, Usages::STORAGE)),
            kept: Vec::new(),
        }
    }

    /// Adds uniforms to the batch and gives their offsets, or `None` if it has no room.
    pub fn place(&mut self, uniforms: &[&[u32]]) -> Option<Vec<u32>> {
        let room = |words: &&[u32]| size_of_val(*words).next_multiple_of(self.alignment);
        if self.pending.len() + uniforms.iter().map(room).sum::<usize>() > UNIFORM_BYTES {
            return None;
        }
        let add = |words: &&[u32]| {
            let offset = self.pending.len();
            self.pending.extend(bytemuck::cast_slice(words));
            self.pending.resize(offset + room(words), 0);
            offset as u32
        };
        Some(uniforms.iter().map(add).collect())
    }

    /// Whether nothing has been placed in this batch. Every dispatch places a uniform.
    pub fn is_empty(&self) -> bool {
        self.pending.is_empty()
    }

    /// Sends the batch's uniforms, unless the device has them already, and starts a new batch.
    pub fn send(&mut self, queue: &wgpu::Queue) {
        if !self.written.starts_with(&self.pending) {
            queue.write_buffer(&self.uniforms, 0, &self.pending);
            std::mem::swap(&mut self.written, &mut self.pending);
        }
        self.pending.clear();
    }

    /// A kept bind group that fits. A pipeline's uniforms always have the same sizes.
    pub fn find(
        &self,
        pipeline: &Arc<Pipeline>,
        resources: &Resources<'_>,
    ) -> Option<wgpu::BindGroup> {
        let fits = |kept: &&Kept| {
            Arc::ptr_eq(&kept.pipeline, pipeline)
                && kept.buffers.iter().map(Option::as_ref).eq(resources.buffers.iter().copied())
        };
        self.kept
            .iter()
            .find(fits)
            .filter(|_| resources.texture.is_none())
            .map(|kept| kept.group.clone())
    }

    pub fn create(
        &mut self,
        device: &wgpu::Device,
        pipeline: &Arc<Pipeline>,
        resources: &Resources<'_>,
    ) -> wgpu::BindGroup {
        let (mut uniforms, mut buffers) = (resources.uniforms.iter(), resources.buffers.iter());
        let entry = |(binding, kind): (u32, &Binding)| {
            let resource = match *kind {
                Binding::Uniform => {
                    let size =
                        NonZeroU64::new(size_of_val(*uniforms.next()?).next_multiple_of(16) as u64);
                    wgpu::BindingResource::Buffer(wgpu::BufferBinding {
                        buffer: &self.uniforms,
                        offset: 0,
                        size,
                    })
                }
                Binding::Storage { writable } => buffers
                    .next()?
                    .unwrap_or(&self.unused[usize::from(writable)])
                    .as_entire_binding(),
                Binding::Texture => wgpu::BindingResource::TextureView(resources.texture?),
            };
            Some(wgpu::BindGroupEntry { binding, resource })
        };
        let entries: Vec<_> = (0..).zip(&pipeline.bindings).filter_map(entry).collect();
        let group = device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &pipeline.layout,
            entries: &entries,
        });
        self.kept.truncate(KEPT - 1);
        let buffers = resources.buffers.iter().map(|buffer| buffer.cloned()).collect();
        self.kept.insert(0, Kept { pipeline: pipeline.clone(), buffers, group: group.clone() });
        group
    }

    /// Drops the kept bind groups, which keep their buffers alive.
    pub fn forget(&mut self) {
        self.kept.clear();
    }
}
