//! Finding and opening devices.

use std::sync::{Arc, Mutex, PoisonError, Weak};

use isobit_core::{DeviceKind, Error, Fallbacks, Result};
use isobit_cpu::CpuBackend;

use super::handle::{Device, Shared};

/// A kind of GPU backend.
#[derive(Clone, Copy)]
enum Api {
    Cuda,
    Wgpu,
}

impl Api {
    const ALL: [Self; 2] = [Self::Cuda, Self::Wgpu];

    fn name(self) -> &'static str {
        match self {
            Self::Cuda => "cuda",
            Self::Wgpu => "wgpu",
        }
    }

    /// The kind of each device, real GPUs first.
    fn list(self) -> Result<Vec<DeviceKind>> {
        match self {
            #[cfg(feature = "cuda-unpinned")]
            Self::Cuda => Ok(vec![DeviceKind::Gpu; isobit_cuda::CudaBackend::count()?]),
            #[cfg(feature = "wgpu")]
            Self::Wgpu => isobit_wgpu::WgpuBackend::list(),
            #[cfg(not(all(feature = "cuda-unpinned", feature = "wgpu")))]
            _ => Err(self.not_built()),
        }
    }

    fn real_gpus(self) -> usize {
        self.list().into_iter().flatten().filter(|&kind| kind == DeviceKind::Gpu).count()
    }

    #[cfg_attr(not(any(feature = "cuda-unpinned", feature = "wgpu")), expect(unused_variables))]
    fn open(self, ordinal: usize, fallbacks: Fallbacks) -> Result<Device> {
        match self {
            #[cfg(feature = "cuda-unpinned")]
            Self::Cuda => {
                isobit_cuda::CudaBackend::open(ordinal, fallbacks).map(Device::from_backend)
            }
            #[cfg(feature = "wgpu")]
            Self::Wgpu => {
                isobit_wgpu::WgpuBackend::open(ordinal, fallbacks).map(Device::from_backend)
            }
            #[cfg(not(all(feature = "cuda-unpinned", feature = "wgpu")))]
            _ => Err(self.not_built()),
        }
    }

    #[cfg(not(all(feature = "cuda-unpinned", feature = "wgpu")))]
    fn not_built(self) -> Error {
        let reason = format!("isobit was built without its `{}` feature", self.name());
        Error::Unavailable { device: self.name().into(), reason }
    }
}

fn variable(name: &str) -> Option<String> {
    let value = std::env::var_os(name)?.to_string_lossy().into_owned();
    (!value.is_empty()).then_some(value)
}

pub(crate) fn forced() -> Result<Fallbacks> {
    let parsed = variable("ISOBIT_FORCE").unwrap_or_default().parse();
    parsed.map_err(|error| Error::InvalidArgument(format!("ISOBIT_FORCE: {error}")))
}

/// The first that opens of the real GPUs, from number `first` of each kind on and around, and the
/// CPU.
fn best(first: usize, fallbacks: Fallbacks) -> Device {
    let opened = Api::ALL.into_iter().find_map(|api| {
        let real = api.real_gpus();
        (0..real).find_map(|later| api.open((first % real + later) % real, fallbacks).ok())
    });
    opened.unwrap_or_else(Device::cpu)
}

impl Device {
    /// The device that `ISOBIT_DEVICE` names; if it is not set, the first that works of CUDA,
    /// wgpu on a real GPU, and the CPU. [`Device::all`] says why one was passed over.
    ///
    /// While that device is in use and has not failed, every call gives the same one.
    #[doc = example!("assert_eq!(Device::auto()?, Device::auto()?);")]
    pub fn auto() -> Result<Self> {
        type Request = (String, Fallbacks);
        static LAST: Mutex<Option<(Request, Weak<Shared>)>> = Mutex::new(None);
        let request = (variable("ISOBIT_DEVICE").unwrap_or("auto".into()), forced()?);
        let mut last = LAST.lock().unwrap_or_else(PoisonError::into_inner);
        let alive =
            last.as_ref().filter(|last| last.0 == request).and_then(|last| last.1.upgrade());
        if let Some(device) = alive.map(Self)
            && !matches!(device.backend().alloc(0), Err(Error::DeviceFailed { .. }))
        {
            return Ok(device);
        }
        let device = Self::open_with(&request.0, request.1)?;
        *last = Some((request, Arc::downgrade(&device.0)));
        Ok(device)
    }

    /// As [`auto`](Self::auto), for the process with this number among several on one machine. They
    /// take its GPUs in turn: on wgpu every adapter that is no software one, an integrated one too.
    /// `ISOBIT_DEVICE` may name the backend, but with a number, as in `cuda:1`, it puts all on that
    /// GPU. Each call opens a GPU anew.
    #[doc = example!("let device = Device::for_process(3)?;")]
    pub fn for_process(number: usize) -> Result<Self> {
        let (name, fallbacks) = (variable("ISOBIT_DEVICE").unwrap_or("auto".into()), forced()?);
        match Api::ALL.into_iter().find(|api| api.name() == name) {
            Some(api) => api.open(number % api.real_gpus().max(1), fallbacks),
            None if name == "auto" => Ok(best(number, fallbacks)),
            None => Self::open_with(&name, fallbacks),
        }
    }

    /// The host's processor, on rayon's threads. All of these are equal.
    pub fn cpu() -> Self {
        static CPU: std::sync::OnceLock<Device> = std::sync::OnceLock::new();
        CPU.get_or_init(|| Self::from_backend(CpuBackend::default())).clone()
    }

    /// Opens `auto`, `cpu`, `cuda[:N]` or `wgpu[:N]`. wgpu numbers real GPUs before software ones.
    ///
    /// It ignores `ISOBIT_DEVICE`, but `ISOBIT_FORCE` may list [`Fallbacks`]. Each call opens a GPU
    /// anew, which is slow: do it once, and clone.
    #[doc = example!("assert_eq!(Device::open(\"cpu\")?, Device::cpu());", "assert!(Device::open(\"tpu\").is_err());")]
    pub fn open(name: &str) -> Result<Self> {
        Self::open_with(name, forced()?)
    }

    /// As [`Device::open`], on the slower code paths of a GPU. They give the same bits.
    #[doc = example!("let device = Device::open_with(\"auto\", \"integer,baseline\".parse()?)?;")]
    pub fn open_with(name: &str, fallbacks: Fallbacks) -> Result<Self> {
        let (family, ordinal) = name.split_once(':').unwrap_or((name, "0"));
        let api = Api::ALL.into_iter().find(|api| api.name() == family);
        match (name, api, ordinal.parse()) {
            ("auto", ..) => Ok(best(0, fallbacks)),
            ("cpu", ..) => Ok(Self::cpu()),
            (_, Some(api), Ok(ordinal)) => api.open(ordinal, fallbacks),
            _ => Err(Error::InvalidArgument(format!(
                "unknown device {name:?}: use auto, cpu, cuda[:N] or wgpu[:N]"
            ))),
        }
    }

    /// Opens every device, the CPU last. A backend or device that cannot be used is an error that
    /// gives the reason.
    #[doc = example!("let usable: Vec<Device> = Device::all().into_iter().flatten().collect();", "assert_eq!(usable.last(), Some(&Device::cpu()));")]
    pub fn all() -> Vec<Result<Self>> {
        let mut devices = Vec::new();
        for api in Api::ALL {
            match api.list() {
                Ok(kinds) => devices.extend((0..kinds.len()).map(|i| api.open(i, forced()?))),
                Err(error) => devices.push(Err(error)),
            }
        }
        devices.push(Ok(Self::cpu()));
        devices
    }
}
