//! Batching dispatches into submissions.

use std::collections::VecDeque;
use std::ops::Deref;
use std::sync::Arc;

use isobit_core::Result;
use parking_lot::{Mutex, MutexGuard};

use crate::runtime::binder::{Binder, Resources};
use crate::runtime::health::Watched;
use crate::runtime::pipeline::Pipeline;
use crate::runtime::serial::Serial;
use crate::runtime::turn::Turn;

/// After a wait, a batch is submitted at this many dispatches, so that the device works while the host prepares the
/// next. Each batch is then half as long again, up to the most: a submission costs the host as much as several
/// dispatches do.
const FIRST_DISPATCHES: usize = 6;
const MOST_DISPATCHES: usize = 128;
/// If the device is known to be idle, a dispatch of this many workgroups is submitted at once.
const BATCH_GROUPS: usize = 1024;
/// The host waits rather than run further ahead of the device, so its memory stays flat.
const IN_FLIGHT: usize = 32;

struct Dispatch {
    pipeline: Arc<Pipeline>,
    bound: wgpu::BindGroup,
    offsets: Vec<u32>,
    groups: u32,
}

/// What a dispatch asks of the device.
#[derive(Clone, Copy)]
pub struct Demand {
    pub groups: u32,
    /// The share of a full submission that its instructions are.
    pub load: f64,
}

struct Batch {
    dispatches: Vec<Dispatch>,
    /// How much of the work that a submission may hold they make up, where 1 is all of it.
    load: f64,
    /// The number at which they are submitted.
    due: usize,
    binder: Binder,
    in_flight: VecDeque<wgpu::SubmissionIndex>,
    /// Whether nothing has been submitted since the host last waited for a result.
    idle: bool,
}

pub struct Queue {
    watched: Watched,
    turn: Turn,
    batch: Mutex<Batch>,
    /// Counts submissions, on a device that may drop one without a word.
    pub serial: Option<Serial>,
}

impl Deref for Queue {
    type Target = Watched;

    fn deref(&self) -> &Watched {
        &self.watched
    }
}

impl Queue {
    pub fn new(watched: Watched) -> Self {
        let batch = Batch {
            dispatches: Vec::new(),
            load: 0.0,
            due: FIRST_DISPATCHES,
            binder: Binder::new(&watched.device),
            in_flight: VecDeque::new(),
            idle: true,
        };
        Self { watched, turn: Turn::default(), batch: Mutex::new(batch), serial: None }
    }

    /// The batch, for the thread whose turn it is. It can be in use only if wgpu has called the
    /// user's handler of a lost device, and that has called isobit.
    fn batch(&self) -> Result<MutexGuard<'_, Batch>> {
        self.batch.try_lock().ok_or_else(|| self.fail("it was lost"))
    }

    /// Reads or changes the batch, in a turn of its own.
    fn with_batch<R>(&self, body: impl FnOnce(&mut Batch) -> R) -> Result<R> {
        let _turn = self.turn.take();
        self.batch().map(|mut batch| body(&mut batch))
    }

    /// Waits for one submission, or with `None` for all.
    pub fn wait(&self, submission: Option<wgpu::SubmissionIndex>) -> Result<()> {
        // This may be a callback inside a submission, which must not hold other threads up.
        self.turn.end();
        self.watched.wait(submission)
    }

    /// Queues one dispatch.
    pub fn dispatch(
        &self,
        pipeline: &Arc<Pipeline>,
        Demand { groups, load }: Demand,
        resources: &Resources<'_>,
    ) -> Result<()> {
        loop {
            let turn = self.turn.take();
            let mut batch = self.batch()?;
            let is_first = batch.dispatches.is_empty();
            let fits = is_first || batch.load + load <= 1.0;
            let offsets = fits.then(|| batch.binder.place(resources.uniforms, is_first)).flatten();
            let added = offsets.is_some();
            if let Some(offsets) = offsets {
                let bound = self.bind_group(&mut batch.binder, pipeline, resources)?;
                batch.dispatches.push(Dispatch {
                    pipeline: pipeline.clone(),
                    bound,
                    offsets,
                    groups,
                });
                batch.load += load;
            }
            let is_due = !added
                || batch.dispatches.len() >= batch.due
                || (batch.idle && groups as usize >= BATCH_GROUPS);
            drop(batch);
            drop(turn);
            if is_due {
                self.catch_up()?;
            }
            if added {
                return Ok(());
            }
        }
    }

    fn bind_group(
        &self,
        binder: &mut Binder,
        pipeline: &Arc<Pipeline>,
        resources: &Resources<'_>,
    ) -> Result<wgpu::BindGroup> {
        if let Some(kept) = binder.find(pipeline, resources) {
            return Ok(kept);
        }
        let created = self.guarded(0, || binder.create(&self.device, pipeline, resources));
        created.inspect_err(|_| binder.forget())
    }

    /// Submits what is queued, followed by the commands that `then` records.
    pub fn flush(
        &self,
        then: impl FnOnce(&mut wgpu::CommandEncoder),
    ) -> Result<wgpu::SubmissionIndex> {
        let turn = self.turn.take();
        let mut batch = self.batch()?;
        let encoded = self.guarded(0, || self.encode(&mut batch, then));
        drop(batch);
        let index = self.submit(Some(encoded.map_err(|error| self.fail(error))?))?;
        drop(turn);

        let oldest = self.with_batch(|batch| {
            batch.in_flight.push_back(index.clone());
            (batch.in_flight.len() > IN_FLIGHT).then(|| batch.in_flight.pop_front())
        })?;
        if let Some(oldest) = oldest {
            self.wait(oldest)?;
        }
        Ok(index)
    }

    /// Empties the batch into a command buffer.
    fn encode(
        &self,
        batch: &mut Batch,
        then: impl FnOnce(&mut wgpu::CommandEncoder),
    ) -> wgpu::CommandBuffer {
        let dispatches = std::mem::take(&mut batch.dispatches);
        batch.load = 0.0;
        batch.due = batch.due.max(dispatches.len() * 3 / 2).min(MOST_DISPATCHES);
        batch.idle = false;
        batch.binder.send(&self.raw);
        let mut encoder = self.device.create_command_encoder(&Default::default());
        if !dispatches.is_empty() || self.serial.is_some() {
            let mut pass = encoder.begin_compute_pass(&Default::default());
            for Dispatch { pipeline, bound, offsets, groups } in &dispatches {
                pass.set_pipeline(&pipeline.raw);
                pass.set_bind_group(0, bound, offsets);
                pass.dispatch_workgroups(*groups, 1, 1);
            }
            if let Some(serial) = &self.serial {
                serial.count(&mut pass);
            }
        }
        then(&mut encoder);
        encoder.finish()
    }

    /// Submits what is queued, if anything is.
    pub fn catch_up(&self) -> Result<()> {
        let is_empty = self.with_batch(|batch| batch.dispatches.is_empty())?;
        if is_empty { self.check() } else { self.flush(|_| ()).map(drop) }
    }

    /// Notes that the host has just waited for a result.
    pub fn note_idle(&self) -> Result<()> {
        self.with_batch(|batch| {
            batch.idle = true;
            batch.due = FIRST_DISPATCHES;
        })
    }

    pub fn synchronize(&self) -> Result<()> {
        self.catch_up()?;
        self.wait(None)?;
        self.note_idle()
    }

    /// Waits until every buffer that has been dropped is freed.
    pub fn free_dropped(&self) -> Result<()> {
        self.with_batch(|batch| batch.binder.forget())?;
        self.synchronize()
    }
}
