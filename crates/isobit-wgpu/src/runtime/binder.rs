//! Bind groups, and the uniforms. A loop binds the same buffers and uniforms again and
//! again, so recent bind groups are kept, and uniforms stay on the device, where dynamic offsets reach them.

use std::num::NonZeroU64;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use wgpu::BufferUsages as Usages;

use crate::codegen::render::Binding;
use crate::runtime::memory::{PADDING, new_buffer};
use crate::runtime::pipeline::Pipeline;

/// Room for uniforms. When it is full, they are all forgotten.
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
    /// Where each uniform stands.
    offsets: FxHashMap<Box<[u32]>, u32>,
    /// The number of bytes that the device has been sent, and those that follow them.
    sent: usize,
    pending: Vec<u8>,
    /// Stand-ins for unused read-only and writable bindings.
    unused: [wgpu::Buffer; 2],
    kept: Vec<Kept>,
}

impl Binder {
    pub fn new(device: &wgpu::Device) -> Self {
        Self {
            uniforms: new_buffer(device, UNIFORM_BYTES, Usages::UNIFORM | Usages::COPY_DST),
            alignment: device.limits().min_uniform_buffer_offset_alignment.max(16) as usize,
            offsets: FxHashMap::default(),
            sent: 0,
            pending: Vec::new(),
            unused: [(); 2].map(|()| new_buffer(device, PADDING, Usages::STORAGE)),
            kept: Vec::new(),
        }
    }

    /// The offsets of some uniforms, or `None` if there is no room until the batch has been sent. `starts_batch` says
    /// that no dispatch waits for that.
    pub fn place(&mut self, uniforms: &[&[u32]], starts_batch: bool) -> Option<Vec<u32>> {
        let room = |words: &&[u32]| size_of_val(*words).next_multiple_of(self.alignment);
        let needed: usize = uniforms.iter().map(room).sum();
        if self.sent + self.pending.len() + needed > UNIFORM_BYTES {
            if !starts_batch {
                return None;
            }
            self.offsets.clear();
            self.pending.clear();
            self.sent = 0;
        }
        let offset_of = |words: &&[u32]| {
            if let Some(&offset) = self.offsets.get(*words) {
                return offset;
            }
            let start = self.pending.len();
            self.pending.extend(bytemuck::cast_slice(words));
            self.pending.resize(start + room(words), 0);
            let offset = (self.sent + start) as u32;
            self.offsets.insert((*words).into(), offset);
            offset
        };
        Some(uniforms.iter().map(offset_of).collect())
    }

    /// Sends the uniforms that the device lacks.
    pub fn send(&mut self, queue: &wgpu::Queue) {
        if !self.pending.is_empty() {
            queue.write_buffer(&self.uniforms, self.sent as u64, &self.pending);
            self.sent += self.pending.len();
            self.pending.clear();
        }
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
