//! The handle to an open backend.

use std::fmt;
use std::sync::Arc;

use isobit_core::{Backend, DeviceInfo, Error, Result, Usage};

use super::deferred::Deferred;
use super::tables::Tables;

/// A GPU, or the CPU. It is cheap to clone, and any number of threads may share it.
///
/// Two devices are equal if one is a clone of the other. Arrays work together only on equal devices.
#[derive(Clone)]
pub struct Device(pub(super) Arc<Shared>);

/// What the clones of a device share.
pub(super) struct Shared {
    deferred: Deferred,
    tables: Tables,
    backend: Box<dyn Backend>,
}

impl Device {
    /// A device that runs on a backend of your own.
    pub fn from_backend(backend: impl Backend) -> Self {
        Self(Arc::new(Shared {
            deferred: Deferred::default(),
            tables: Tables::default(),
            backend: Box::new(backend),
        }))
    }

    /// The primitives that this device's arrays are built on.
    pub fn backend(&self) -> &dyn Backend {
        &*self.0.backend
    }

    /// What this device is.
    #[doc = example!("assert_eq!(device.info().id, \"cpu\");")]
    pub fn info(&self) -> &DeviceInfo {
        self.backend().info()
    }

    /// Waits for all queued work. It reports any thread's [deferred](crate::OutOfRange::Defer) error.
    #[doc = example!("let total = device.ones::<f32>([1000])?.sum()?;", "device.synchronize()?;")]
    pub fn synchronize(&self) -> Result<()> {
        self.run("synchronize", 0, |backend| backend.synchronize())?;
        self.0.deferred.report(self.backend(), true)
    }

    /// The memory that the device holds now, and its counts of kernels, launches and waits.
    #[doc = example!("let a = device.zeros::<u8>([4096])?;", "assert!(device.usage().live_bytes >= 4096);")]
    pub fn usage(&self) -> Usage {
        self.backend().usage()
    }

    /// Gives the memory of dropped arrays, which is kept for reuse, back to the driver, and drops the tables of
    /// Fourier transforms. A GPU also frees its staging memory, and all but the kernels that it used last.
    #[doc = example!("device.release_pool()?;", "assert_eq!(device.usage().pooled_bytes, 0);")]
    pub fn release_pool(&self) -> Result<()> {
        self.0.tables.clear();
        self.backend().release_pool()
    }

    /// Calls a primitive on `len` elements.
    #[cfg_attr(not(feature = "tracing"), expect(unused_variables))]
    pub(crate) fn run<R>(
        &self,
        primitive: &'static str,
        len: usize,
        call: impl FnOnce(&dyn Backend) -> Result<R>,
    ) -> Result<R> {
        #[cfg(feature = "tracing")]
        let _span = tracing::debug_span!("isobit", primitive, len, device = %self).entered();
        call(self.backend())
    }

    pub(crate) fn deferred(&self) -> &Deferred {
        &self.0.deferred
    }

    pub(crate) fn tables(&self) -> &Tables {
        &self.0.tables
    }

    /// Fails if an index check that this thread has deferred did. Every read of a result calls it.
    pub(crate) fn report_deferred(&self) -> Result<()> {
        self.0.deferred.report(self.backend(), false)
    }

    pub(crate) fn must_be(&self, other: &Self) -> Result<()> {
        if self == other {
            return Ok(());
        }
        Err(Error::DeviceMismatch { left: self.to_string(), right: other.to_string() })
    }
}

impl PartialEq for Device {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Device {}

/// The name that opens it, such as `cuda:0`.
impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.info().id)
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Device({self}, {:?})", self.info().name)
    }
}
