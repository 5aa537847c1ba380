//! Batching dispatches into submissions, and remembering a fault.

use std::collections::VecDeque;
use std::num::NonZeroU64;
use std::sync::{Arc, OnceLock};

use isobit_core::{Error, Result};
use parking_lot::Mutex;

use crate::compile::{Binding, Pipeline};

/// Room for the uniforms of one submission.
const UNIFORM_BYTES: usize = 256 << 10;
/// A batch is submitted when it has this many dispatches, or this many workgroups.
const BATCH_DISPATCHES: usize = 64;
const BATCH_GROUPS: usize = 1024;
/// The host waits rather than run further ahead of the device, so its memory stays flat.
const IN_FLIGHT: usize = 32;

/// What one dispatch binds. Each list is in the order of the shader's declarations.
pub struct Resources<'a> {
    pub uniforms: &'a [&'a [u32]],
    /// `None` for a buffer that the entry point does not touch.
    pub buffers: &'a [Option<&'a wgpu::Buffer>],
    pub texture: Option<&'a wgpu::TextureView>,
}

#[derive(Default)]
struct Batch {
    dispatches: Vec<(Arc<Pipeline>, wgpu::BindGroup, u32)>,
    groups: usize,
    uniforms: Vec<u8>,
    in_flight: VecDeque<wgpu::SubmissionIndex>,
}

pub struct Queue {
    pub device: wgpu::Device,
    pub raw: wgpu::Queue,
    id: String,
    batch: Mutex<Batch>,
    uniforms: wgpu::Buffer,
    alignment: usize,
    /// Stand-ins for unused read-only and writable bindings.
    unused: [wgpu::Buffer; 2],
    /// Mapped buffers for small reads.
    pub readers: Mutex<Vec<wgpu::Buffer>>,
    fault: Arc<OnceLock<String>>,
}

pub fn new_buffer(device: &wgpu::Device, bytes: usize, usage: wgpu::BufferUsages) -> wgpu::Buffer {
    device.create_buffer(&wgpu::BufferDescriptor {
        label: None,
        size: bytes as u64,
        usage,
        mapped_at_creation: false,
    })
}

impl Queue {
    pub fn new(id: String, device: wgpu::Device, raw: wgpu::Queue) -> Self {
        use wgpu::BufferUsages as Usages;
        Self {
            uniforms: new_buffer(&device, UNIFORM_BYTES, Usages::UNIFORM | Usages::COPY_DST),
            alignment: device.limits().min_uniform_buffer_offset_alignment.max(16) as usize,
            unused: [(); 2].map(|()| new_buffer(&device, 32, Usages::STORAGE)),
            id,
            device,
            raw,
            batch: Mutex::default(),
            readers: Mutex::default(),
            fault: Arc::default(),
        }
    }

    /// Takes over the device's handlers, so that a loss is reported with the driver's reason.
    pub fn watch_device(&self) {
        let fault = self.fault.clone();
        self.device.set_device_lost_callback(move |_, why| {
            drop(fault.set(format!("it was lost ({why})")))
        });
        let fault = self.fault.clone();
        self.device.on_uncaptured_error(Arc::new(move |error| drop(fault.set(error.to_string()))));
    }

    /// Records a fault, after which every call fails, and gives the first one's error.
    pub fn fail(&self, reason: impl ToString) -> Error {
        let reason = self.fault.get_or_init(|| reason.to_string());
        Error::DeviceFailed {
            device: self.id.clone(),
            reason: format!("{reason}; open the device again"),
        }
    }

    pub fn check(&self) -> Result<()> {
        self.fault.get().map_or(Ok(()), |reason| Err(self.fail(reason)))
    }

    /// Runs wgpu calls and catches their errors. Running out of memory, for `bytes`, is no fault.
    pub fn guarded<R>(&self, bytes: usize, calls: impl FnOnce() -> R) -> Result<R> {
        use wgpu::ErrorFilter::{Internal, OutOfMemory, Validation};
        self.check()?;
        let [internal, validation, memory] =
            [Internal, Validation, OutOfMemory].map(|kind| self.device.push_error_scope(kind));
        let result = calls();
        match [memory, validation, internal].map(|scope| pollster::block_on(scope.pop())) {
            [Some(_), ..] => {
                Err(Error::OutOfMemory { device: self.id.clone(), bytes: bytes as u64 })
            }
            [_, Some(error), _] | [_, _, Some(error)] => Err(self.fail(error)),
            _ => self.check().map(|()| result),
        }
    }

    /// Queues one dispatch of `groups` workgroups, numbered from `first_group`.
    pub fn dispatch(
        &self,
        pipeline: &Arc<Pipeline>,
        first_group: u32,
        groups: u32,
        resources: &Resources<'_>,
    ) -> Result<()> {
        let launch = [first_group, 0];
        let uniforms = || [&launch[..]].into_iter().chain(resources.uniforms.iter().copied());
        let room = |words: &[u32]| size_of_val(words).next_multiple_of(self.alignment);
        let mut batch = self.batch.lock();
        if batch.uniforms.len() + uniforms().map(room).sum::<usize>() > UNIFORM_BYTES {
            self.submit(&mut batch, |_| ())?;
        }
        let (mut uniforms, mut buffers) = (uniforms(), resources.buffers.iter());
        let mut entries = Vec::with_capacity(pipeline.bindings.len());
        for (binding, kind) in (0..).zip(&pipeline.bindings) {
            let resource = match *kind {
                Binding::Uniform => uniforms.next().map(|words| {
                    let offset = batch.uniforms.len();
                    batch.uniforms.extend(bytemuck::cast_slice(words));
                    batch.uniforms.resize(offset + room(words), 0);
                    let size = NonZeroU64::new(size_of_val(words).next_multiple_of(16) as u64);
                    wgpu::BindingResource::Buffer(wgpu::BufferBinding {
                        buffer: &self.uniforms,
                        offset: offset as u64,
                        size,
                    })
                }),
                Binding::Storage { writable } => buffers.next().map(|buffer| {
                    buffer.unwrap_or(&self.unused[usize::from(writable)]).as_entire_binding()
                }),
                Binding::Texture => resources.texture.map(wgpu::BindingResource::TextureView),
            };
            entries.extend(resource.map(|resource| wgpu::BindGroupEntry { binding, resource }));
        }
        let descriptor =
            wgpu::BindGroupDescriptor { label: None, layout: &pipeline.layout, entries: &entries };
        let bound = self.guarded(0, || self.device.create_bind_group(&descriptor))?;
        batch.dispatches.push((pipeline.clone(), bound, groups));
        batch.groups += groups as usize;
        if batch.dispatches.len() >= BATCH_DISPATCHES || batch.groups >= BATCH_GROUPS {
            self.submit(&mut batch, |_| ())?;
        }
        Ok(())
    }

    /// Submits what is queued, followed by the commands that `then` records.
    pub fn flush(
        &self,
        then: impl FnOnce(&mut wgpu::CommandEncoder),
    ) -> Result<wgpu::SubmissionIndex> {
        self.submit(&mut self.batch.lock(), then)
    }

    /// Submits what is queued, if anything is.
    pub fn catch_up(&self) -> Result<()> {
        let mut batch = self.batch.lock();
        if batch.dispatches.is_empty() {
            self.check()
        } else {
            self.submit(&mut batch, |_| ()).map(drop)
        }
    }

    fn submit(
        &self,
        batch: &mut Batch,
        then: impl FnOnce(&mut wgpu::CommandEncoder),
    ) -> Result<wgpu::SubmissionIndex> {
        let (dispatches, uniforms) =
            (std::mem::take(&mut batch.dispatches), std::mem::take(&mut batch.uniforms));
        batch.groups = 0;
        let submitted = self.guarded(0, || {
            let mut encoder = self.device.create_command_encoder(&Default::default());
            if !dispatches.is_empty() {
                self.raw.write_buffer(&self.uniforms, 0, &uniforms);
                let mut pass = encoder.begin_compute_pass(&Default::default());
                for (pipeline, bound, groups) in &dispatches {
                    pass.set_pipeline(&pipeline.raw);
                    pass.set_bind_group(0, bound, &[]);
                    pass.dispatch_workgroups(*groups, 1, 1);
                }
            }
            then(&mut encoder);
            self.raw.submit([encoder.finish()])
        });
        // Work that callers were told is queued is gone, so even a lack of memory is a fault here.
        let index =
            submitted.map_err(|error| self.fail(error))?.ok_or_else(|| self.fail("it was lost"))?;
        batch.in_flight.push_back(index.clone());
        if batch.in_flight.len() > IN_FLIGHT {
            self.wait(batch.in_flight.pop_front())?;
        }
        Ok(index)
    }

    /// Waits for one submission, or with `None` for all.
    pub fn wait(&self, submission_index: Option<wgpu::SubmissionIndex>) -> Result<()> {
        let polled = self.guarded(0, || {
            self.device.poll(wgpu::PollType::Wait { submission_index, timeout: None })
        })?;
        polled.map(drop).map_err(|error| self.fail(error))
    }

    pub fn synchronize(&self) -> Result<()> {
        self.catch_up()?;
        self.wait(None)
    }
}
