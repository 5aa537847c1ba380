//! What a device says of itself, and how it can be asked to run.

use std::str::FromStr;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::Error;

/// What does the work.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum DeviceKind {
    /// The host's processor.
    Cpu,
    /// A real GPU.
    Gpu,
    /// A GPU driver that runs on the host's processor, such as lavapipe.
    Software,
}

/// The description of an open device.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct DeviceInfo {
    /// The name that opens it, such as `cuda:0`.
    pub id: String,
    /// The hardware's name.
    pub name: String,
    /// What does the work.
    pub kind: DeviceKind,
    /// The driver and the code paths in use, for people to read.
    pub detail: String,
    /// The size of the largest array, in bytes.
    pub max_array_bytes: u64,
}

impl DeviceInfo {
    /// A description with no detail and no size limit.
    pub fn new(id: impl Into<String>, name: impl Into<String>, kind: DeviceKind) -> Self {
        let (id, name) = (id.into(), name.into());
        Self { id, name, kind, detail: String::new(), max_array_bytes: u64::MAX }
    }
}

/// What a device holds at one moment, and how much it has done.
///
/// Two are equal if they hold the same: `==` leaves out `launches` and `waits`.
#[derive(Clone, Copy, Debug, Default, Eq)]
#[non_exhaustive]
pub struct Usage {
    /// Bytes held by live arrays.
    pub live_bytes: u64,
    /// Bytes kept for reuse.
    pub pooled_bytes: u64,
    /// The highest `live_bytes`, scratch memory included, since the pool was last released.
    pub peak_bytes: u64,
    /// Allocations asked of the driver so far.
    pub driver_allocations: u64,
    /// Kernels built so far. One that was evicted and built again counts twice.
    pub kernels: u64,
    /// Bytes of pinned or mapped host memory that a GPU keeps for its next transfers.
    pub staging_bytes: u64,
    /// Kernels launched so far. The CPU counts its primitives.
    pub launches: u64,
    /// How often the host has waited for a result, or for all work. The CPU counts the calls in
    /// which a GPU would.
    pub waits: u64,
}

impl PartialEq for Usage {
    fn eq(&self, other: &Self) -> bool {
        let held = |usage: &Self| {
            let memory = (usage.live_bytes, usage.pooled_bytes, usage.peak_bytes);
            (memory, usage.staging_bytes, usage.driver_allocations, usage.kernels)
        };
        held(self) == held(other)
    }
}

/// A backend's counts of launches and waits.
#[derive(Debug, Default)]
pub struct Activity {
    launches: AtomicU64,
    waits: AtomicU64,
}

impl Activity {
    /// Counts a launch.
    pub fn note_launch(&self) {
        self.launches.fetch_add(1, Relaxed);
    }

    /// Counts a wait.
    pub fn note_wait(&self) {
        self.waits.fetch_add(1, Relaxed);
    }

    /// `usage` with these counts.
    pub fn added_to(&self, usage: Usage) -> Usage {
        Usage { launches: self.launches.load(Relaxed), waits: self.waits.load(Relaxed), ..usage }
    }
}

/// Slower code paths that a device can be made to take. None of them changes a result.
///
/// Parses from a comma-separated list of `integer`, `no-f64`, `baseline` and `no-pool`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Fallbacks {
    /// wgpu: do all float arithmetic with integer instructions.
    pub integer: bool,
    /// Do not use `f64` hardware for functions such as `sin` and `pow`, nor for casts and comparisons.
    pub no_f64: bool,
    /// Use only what the smallest supported GPU has: sm_75, or 32 KiB of workgroup memory. Work is
    /// also cut as for the slowest GPU, and few kernels are kept.
    pub baseline: bool,
    /// Allocate exact sizes and free them at once, so that a sanitizer sees every overrun.
    pub no_pool: bool,
}

impl FromStr for Fallbacks {
    type Err = Error;

    fn from_str(list: &str) -> Result<Self, Error> {
        let mut fallbacks = Self::default();
        for name in list.split(',').map(str::trim).filter(|name| !name.is_empty()) {
            match name {
                "integer" => fallbacks.integer = true,
                "no-f64" => fallbacks.no_f64 = true,
                "baseline" => fallbacks.baseline = true,
                "no-pool" => fallbacks.no_pool = true,
                _ => {
                    return Err(Error::InvalidArgument(format!(
                        "unknown fallback {name:?}: use integer, no-f64, baseline or no-pool"
                    )));
                }
            }
        }
        Ok(fallbacks)
    }
}
