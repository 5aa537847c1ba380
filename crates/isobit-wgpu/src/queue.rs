//! Batching dispatches into submissions, and remembering a fault.

use std::collections::VecDeque;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use isobit_core::{DeviceKind, Error, Result};
use parking_lot::Mutex;

use crate::binder::{Binder, Resources};
use crate::compile::Pipeline;

/// A submission costs about 0.05 ms on an H100, so a batch waits for this many dispatches.
/// If the device is known to be idle, this many workgroups are enough.
const BATCH_DISPATCHES: usize = 128;
const BATCH_GROUPS: usize = 1024;
/// The host waits rather than run further ahead of the device, so its memory stays flat.
const IN_FLIGHT: usize = 32;

struct Dispatch {
    pipeline: Arc<Pipeline>,
    bound: wgpu::BindGroup,
    offsets: Vec<u32>,
    groups: u32,
}

struct Batch {
    dispatches: Vec<Dispatch>,
    binder: Binder,
    in_flight: VecDeque<wgpu::SubmissionIndex>,
    /// Whether nothing has been submitted since the host last waited for a result.
    idle: bool,
}

pub struct Queue {
    pub device: wgpu::Device,
    pub raw: wgpu::Queue,
    id: String,
    /// How long a wait spins. Waking from a sleep costs about 0.3 ms on an H100 host.
    spin: Duration,
    /// Held by the one thread that spins: several would crowd out those that submit.
    spinner: Mutex<()>,
    batch: Mutex<Batch>,
    fault: Arc<OnceLock<String>>,
}

impl Queue {
    pub fn new(id: String, device: wgpu::Device, raw: wgpu::Queue, kind: DeviceKind) -> Self {
        // A software adapter needs the core itself.
        let spin = Duration::from_millis(if kind == DeviceKind::Software { 0 } else { 50 });
        let batch = Batch {
            dispatches: Vec::new(),
            binder: Binder::new(&device),
            in_flight: VecDeque::new(),
            idle: true,
        };
        Self {
            id,
            spin,
            spinner: Mutex::new(()),
            device,
            raw,
            batch: Mutex::new(batch),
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
        self.caught(bytes, calls, |reason| self.fail(reason))
    }

    /// As `guarded`, where `report` decides what another error means.
    pub fn caught<R>(
        &self,
        bytes: usize,
        calls: impl FnOnce() -> R,
        report: impl FnOnce(String) -> Error,
    ) -> Result<R> {
        use wgpu::ErrorFilter::{Internal, OutOfMemory, Validation};
        self.check()?;
        let [internal, validation, memory] =
            [Internal, Validation, OutOfMemory].map(|kind| self.device.push_error_scope(kind));
        let result = calls();
        match [memory, validation, internal].map(|scope| pollster::block_on(scope.pop())) {
            [Some(_), ..] => {
                Err(Error::OutOfMemory { device: self.id.clone(), bytes: bytes as u64 })
            }
            [_, Some(error), _] | [_, _, Some(error)] => Err(report(error.to_string())),
            _ => self.check().map(|()| result),
        }
    }

    /// Queues one dispatch of `groups` workgroups.
    pub fn dispatch(
        &self,
        pipeline: &Arc<Pipeline>,
        groups: u32,
        resources: &Resources<'_>,
    ) -> Result<()> {
        let batch = &mut *self.batch.lock();
        let offsets = loop {
            match batch.binder.place(resources.uniforms) {
                Some(offsets) => break offsets,
                None => self.submit(batch, |_| ())?,
            };
        };
        let bound = match batch.binder.find(pipeline, resources) {
            Some(bound) => bound,
            None => self
                .guarded(0, || batch.binder.create(&self.device, pipeline, resources))
                .inspect_err(|_| batch.binder.forget())?,
        };
        batch.dispatches.push(Dispatch { pipeline: pipeline.clone(), bound, offsets, groups });
        if batch.dispatches.len() >= BATCH_DISPATCHES
            || (batch.idle && groups as usize >= BATCH_GROUPS)
        {
            self.submit(batch, |_| ())?;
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
        let dispatches = std::mem::take(&mut batch.dispatches);
        batch.idle = false;
        let submitted = self.guarded(0, || {
            batch.binder.send(&self.raw);
            let mut encoder = self.device.create_command_encoder(&Default::default());
            if !dispatches.is_empty() {
                let mut pass = encoder.begin_compute_pass(&Default::default());
                for Dispatch { pipeline, bound, offsets, groups } in &dispatches {
                    pass.set_pipeline(&pipeline.raw);
                    pass.set_bind_group(0, bound, offsets);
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
        let (start, spins) = (Instant::now(), self.spinner.try_lock());
        loop {
            let timeout =
                (spins.is_some() && start.elapsed() < self.spin).then_some(Duration::ZERO);
            let until =
                wgpu::PollType::Wait { submission_index: submission_index.clone(), timeout };
            match self.guarded(0, || self.device.poll(until))? {
                Err(wgpu::PollError::Timeout) if timeout.is_some() => std::hint::spin_loop(),
                polled => return polled.map(drop).map_err(|error| self.fail(error)),
            }
        }
    }

    /// Notes that the host has just waited for a result.
    pub fn note_idle(&self) {
        self.batch.lock().idle = true;
    }

    pub fn synchronize(&self) -> Result<()> {
        self.catch_up()?;
        self.wait(None).inspect(|()| self.note_idle())
    }

    /// Waits until every buffer that has been dropped is freed.
    pub fn free_dropped(&self) -> Result<()> {
        self.batch.lock().binder.forget();
        self.synchronize()
    }
}
