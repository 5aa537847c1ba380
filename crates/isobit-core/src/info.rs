//! What a device says of itself, and how it can be asked to run.

use std::str::FromStr;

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

/// What a device holds at one moment.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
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
}

/// Slower code paths that a device can be made to take. None of them changes a result.
///
/// Parses from a comma-separated list of `integer`, `no-f64`, `baseline` and `no-pool`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Fallbacks {
    /// wgpu: do all float arithmetic with integer instructions.
    pub integer: bool,
    /// Do not use `f64` hardware for `sin`, `cos`, `exp` and `log`.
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
