//! Calling a device so that a fault becomes an error, and remembering that fault.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use isobit_core::{DeviceKind, Error, Result};
use parking_lot::Mutex;

/// How long a wait polls the device. wgpu's `poll` panics if the device is reset meanwhile, which
/// happens only to work that has run for much longer.
const POLLING: Duration = Duration::from_millis(100);

/// A device and its queue. After the first fault, every call fails.
pub struct Watched {
    pub device: wgpu::Device,
    pub raw: wgpu::Queue,
    id: String,
    /// How long a wait spins. Waking from a sleep costs about 0.3 ms on an H100 host.
    spin: Duration,
    /// Held by the one thread that spins: several would crowd out those that submit.
    spinner: Mutex<()>,
    fault: Arc<OnceLock<String>>,
}

impl Watched {
    pub fn new(id: String, device: wgpu::Device, raw: wgpu::Queue, kind: DeviceKind) -> Self {
        // A software adapter needs the core itself.
        let spin = Duration::from_millis(if kind == DeviceKind::Software { 0 } else { 50 });
        Self { device, raw, id, spin, spinner: Mutex::new(()), fault: Arc::default() }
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

    /// Submits commands. wgpu may run the user's callbacks before this returns.
    pub fn submit(&self, commands: Option<wgpu::CommandBuffer>) -> Result<wgpu::SubmissionIndex> {
        // Work that callers were told is queued is gone, so even a lack of memory is a fault here.
        let submitted = self.guarded(0, || self.raw.submit(commands));
        submitted.map_err(|error| self.fail(error))?.ok_or_else(|| self.fail("it was lost"))
    }

    /// Waits for one submission, or with `None` for all. wgpu may run the user's callbacks
    /// meanwhile, so the caller must hold no lock.
    pub fn wait(&self, submission: Option<wgpu::SubmissionIndex>) -> Result<()> {
        let start = Instant::now();
        // A panic that aborts cannot be caught.
        if cfg!(panic = "unwind") && self.poll_briefly(submission)? {
            return Ok(());
        }
        // An empty submission also collects finished work, and it reports a loss as an error.
        let done = Arc::new(AtomicBool::new(false));
        let flag = done.clone();
        self.raw.on_submitted_work_done(move || flag.store(true, Ordering::Release));
        loop {
            self.submit(None)?;
            if done.load(Ordering::Acquire) {
                return Ok(());
            }
            std::thread::sleep(start.elapsed() / 64);
        }
    }

    /// Whether the submission ends within [`POLLING`].
    fn poll_briefly(&self, submission: Option<wgpu::SubmissionIndex>) -> Result<bool> {
        let start = Instant::now();
        let spinner = self.spinner.try_lock();
        loop {
            let spins = spinner.is_some() && start.elapsed() < self.spin;
            let timeout = Some(if spins { Duration::ZERO } else { POLLING });
            let until = wgpu::PollType::Wait { submission_index: submission.clone(), timeout };
            let poll = || catch_unwind(AssertUnwindSafe(|| self.device.poll(until)));
            match self.guarded(0, poll)? {
                Ok(Ok(_)) => return Ok(true),
                Ok(Err(wgpu::PollError::Timeout)) if spins => std::hint::spin_loop(),
                Ok(Err(wgpu::PollError::Timeout)) => return Ok(false),
                Ok(Err(error)) => return Err(self.fail(error)),
                Err(panic) => {
                    // If the device still works, the panic is that of a callback of the user's.
                    self.submit(None)?;
                    std::panic::resume_unwind(panic);
                }
            }
        }
    }
}
