//! The driver's context and stream, its errors, and what it says of the GPU.

use std::sync::Arc;

use cudarc::driver::sys::{self, CUdevice_attribute as Attribute, CUresult};
use cudarc::driver::{CudaContext, CudaStream, DriverError};
use isobit_core::{Error, Fallbacks, Result};

/// No GPU that isobit runs on has a smaller L2 cache.
const SMALLEST_CACHE: usize = 512 << 10;

/// The properties that launches are planned from.
#[derive(Clone, Debug)]
pub struct Hardware {
    pub name: String,
    /// The compute capability: 90 is 9.0.
    pub arch: u32,
    /// The newest CUDA major version that the driver runs.
    pub cuda_major: u32,
    pub memory: usize,
    /// The size of the L2 cache.
    pub cache_bytes: usize,
    pub multiprocessors: usize,
    /// The most shared memory that one block can have.
    pub shared_bytes: usize,
    /// Whether blocks can form clusters.
    pub clusters: bool,
    /// Whether it has `cp.async`, and the tensor cores that came with it.
    pub ampere: bool,
    pub fast_f64: bool,
    pub max_texels: usize,
    /// Sorts of this many keys or more need 64-bit statuses.
    pub long_sort: usize,
    /// From this many keys on, a sort keeps each beside its payload between two passes.
    pub paired_sort: usize,
    /// A source whose indices and positions are below this is read with 32-bit arithmetic.
    pub long_source: usize,
}

impl Hardware {
    /// A plausible GPU of this architecture.
    pub fn typical(arch: u32) -> Self {
        Self {
            name: "no GPU".into(),
            arch,
            cuda_major: u32::MAX,
            memory: 80 << 30,
            cache_bytes: 50 << 20,
            multiprocessors: 132,
            shared_bytes: if arch >= 90 { 227 << 10 } else { 64 << 10 },
            clusters: arch >= 90,
            ampere: arch >= 80,
            fast_f64: arch == 90,
            max_texels: 1 << 27,
            long_sort: 1 << 30,
            paired_sort: 1 << 25,
            long_source: 1 << 31,
        }
    }

    /// Pretends to less, so that the paths for other GPUs and for huge inputs can be tested.
    pub fn restrict(&mut self, fallbacks: Fallbacks) {
        self.fast_f64 &= !fallbacks.no_f64 && !fallbacks.integer;
        self.clusters &= !fallbacks.baseline;
        self.ampere &= !fallbacks.baseline;
        if fallbacks.baseline {
            (self.shared_bytes, self.max_texels, self.long_sort) = (64 << 10, 1 << 16, 0);
            self.cache_bytes = SMALLEST_CACHE;
            self.paired_sort = 0;
            self.long_source = 0;
        }
    }
}

/// The stream that all work goes to.
pub struct Driver {
    pub id: String,
    pub stream: Arc<CudaStream>,
}

fn unavailable(reason: impl Into<String>) -> Error {
    Error::Unavailable { device: "cuda".into(), reason: reason.into() }
}

fn driver_version() -> u32 {
    let mut version = 0;
    // SAFETY: the pointer is valid for the call. On failure the version stays 0.
    let _ = unsafe { sys::cuDriverGetVersion(&raw mut version) };
    version as u32
}

pub fn device_count() -> Result<usize> {
    // cudarc panics if it cannot load the driver, and has a test for that only in some builds.
    let library = if cfg!(windows) { "nvcuda.dll" } else { "libcuda.so.1" };
    // SAFETY: this loads NVIDIA's driver library, whose initialisers have no preconditions.
    if unsafe { libloading::Library::new(library) }.is_err() {
        return Err(unavailable(
            "no NVIDIA driver (libcuda) was found; install one, version 525 or later",
        ));
    }
    if driver_version() < 12_000 {
        return Err(unavailable(
            "the NVIDIA driver is too old or is a stub; install version 525 or later",
        ));
    }
    match CudaContext::device_count() {
        Ok(count @ 1..) => Ok(count as usize),
        Ok(_) | Err(DriverError(CUresult::CUDA_ERROR_NO_DEVICE)) => {
            Err(unavailable("the driver sees no GPU; check nvidia-smi and CUDA_VISIBLE_DEVICES"))
        }
        Err(error) => {
            Err(unavailable(format!("the driver did not start ({:?}); check nvidia-smi", error.0)))
        }
    }
}

impl Driver {
    pub fn open(ordinal: usize) -> Result<Self> {
        let (id, count) = (format!("cuda:{ordinal}"), device_count()?);
        let unavailable = |reason| Error::Unavailable { device: id.clone(), reason };
        if ordinal >= count {
            return Err(unavailable(format!("the last GPU is cuda:{}", count - 1)));
        }
        let stream = CudaContext::new(ordinal).and_then(|context| context.new_stream());
        let stream = stream.map_err(|error| {
            unavailable(format!("it did not open ({:?}); check nvidia-smi", error.0))
        })?;
        Ok(Self { id, stream })
    }

    pub fn hardware(&self) -> Result<Hardware> {
        let context = self.stream.context();
        let get = |attribute| self.check(context.attribute(attribute)).map(|value| value as usize);
        let (major, minor) = self.check(context.compute_capability())?;
        let arch = (10 * major + minor) as u32;
        Ok(Hardware {
            name: self.check(context.name())?,
            cuda_major: driver_version() / 1000,
            memory: self.check(context.total_mem())?,
            cache_bytes: get(Attribute::CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE)?.max(SMALLEST_CACHE),
            multiprocessors: get(Attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?,
            shared_bytes: get(Attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?,
            fast_f64: get(Attribute::CU_DEVICE_ATTRIBUTE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO)?
                <= 8,
            ..Hardware::typical(arch)
        })
    }

    /// Makes the context current on this thread, and runs a driver call.
    pub fn call(&self, call: impl FnOnce(sys::CUstream) -> CUresult) -> Result<()> {
        self.check(self.stream.context().bind_to_thread())?;
        self.check(call(self.stream.cu_stream()).result())
    }

    pub fn synchronize(&self) -> Result<()> {
        self.check(self.stream.synchronize())
    }

    pub fn check<T>(&self, result: Result<T, DriverError>) -> Result<T> {
        result.map_err(|DriverError(code)| match code {
            CUresult::CUDA_ERROR_OUT_OF_MEMORY => {
                Error::OutOfMemory { device: self.id.clone(), bytes: 0 }
            }
            _ => Error::DeviceFailed {
                device: self.id.clone(),
                reason: format!(
                    "the driver reports {code:?}; if later calls fail too, restart the process"
                ),
            },
        })
    }
}
