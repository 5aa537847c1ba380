//! Devices. Each is opened once, and stays open until the process ends.

use std::hash::{Hash, Hasher};
use std::sync::{Mutex, OnceLock};

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::PyType;

use crate::call::{call, lock};
use crate::neighbours::expect_cuda;

static OPEN: Mutex<Vec<isobit::Device>> = Mutex::new(Vec::new());
static DEFAULT: OnceLock<isobit::Device> = OnceLock::new();

/// The open device that has the name of `device`, which becomes that one if there is none.
fn remembered(device: isobit::Device) -> isobit::Device {
    let mut open = lock(&OPEN);
    let known = open.iter().find(|other| other.info().id == device.info().id).cloned();
    known.unwrap_or_else(|| {
        open.push(device.clone());
        device
    })
}

fn open(py: Python<'_>, name: Option<&str>) -> PyResult<isobit::Device> {
    let Some(name) = name else {
        if let Some(device) = DEFAULT.get() {
            return Ok(device.clone());
        }
        expect_cuda();
        let device = call(py, || isobit::Device::auto().map(remembered))?;
        return Ok(DEFAULT.get_or_init(|| device).clone());
    };
    if name.starts_with("cuda") || name == "auto" {
        expect_cuda();
    }
    call(py, || {
        let has_name = |device: &&isobit::Device| {
            let id = device.info().id.as_str();
            id == name || id.strip_suffix(":0") == Some(name)
        };
        let known = lock(&OPEN).iter().find(has_name).cloned();
        known.map_or_else(|| isobit::Device::open(name).map(remembered), Ok)
    })
}

/// A GPU, or the CPU: `"cpu"`, `"cuda"`, `"cuda:1"`, `"wgpu"` and so on.
///
/// With no name it is the default device: the one that `ISOBIT_DEVICE` names, or else the first that works of
/// CUDA, wgpu on a real GPU, and the CPU. Wherever a device is wanted, its name will do.
#[pyclass(frozen, eq, hash, module = "isobit")]
#[derive(PartialEq)]
pub struct Device(pub isobit::Device);

impl Hash for Device {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.info().id.hash(state);
    }
}

#[pymethods]
impl Device {
    #[new]
    #[pyo3(signature = (name = None, /))]
    fn new(py: Python<'_>, name: Option<On>) -> PyResult<Self> {
        name.map_or_else(|| open(py, None), |name| Ok(name.0)).map(Self)
    }

    /// The hardware's name.
    #[getter]
    fn name(&self) -> &str {
        &self.0.info().name
    }

    /// Waits for all queued work.
    fn synchronize(&self, py: Python<'_>) -> PyResult<()> {
        call(py, || self.0.synchronize())
    }

    /// Gives back the memory of dropped arrays, which is kept for reuse.
    fn release_pool(&self, py: Python<'_>) -> PyResult<()> {
        call(py, || self.0.release_pool())
    }

    /// The bytes that arrays hold on this device now.
    #[getter]
    fn live_bytes(&self, py: Python<'_>) -> PyResult<u64> {
        call(py, || Ok(self.0.usage().live_bytes))
    }

    /// The number of kernels that it has launched, or on the CPU of passes over memory.
    #[getter]
    fn launches(&self, py: Python<'_>) -> PyResult<u64> {
        call(py, || Ok(self.0.usage().launches))
    }

    /// The handle of the stream on which a CUDA device queues its work, and otherwise `None`.
    #[getter]
    fn cuda_stream(&self) -> Option<usize> {
        self.0.cuda_stream().ok().map(|stream| stream.cu_stream().addr())
    }

    fn __str__(&self) -> &str {
        &self.0.info().id
    }

    fn __repr__(&self) -> String {
        format!("isobit.Device({:?})", self.__str__())
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> (Bound<'py, PyType>, (&str,)) {
        (py.get_type::<Self>(), (self.__str__(),))
    }
}

/// An argument that is a device, its name, or `None` for the default one.
pub struct On(pub isobit::Device);

impl FromPyObject<'_, '_> for On {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        if let Ok(device) = object.cast::<Device>() {
            return Ok(Self(device.get().0.clone()));
        }
        let Ok(name) = object.extract::<Option<String>>() else {
            let given = object.repr()?;
            return Err(PyTypeError::new_err(format!(
                "a device is an isobit.Device or a name such as \"cuda:0\", not {given}"
            )));
        };
        open(object.py(), name.as_deref()).map(Self)
    }
}

/// Every device that opens, the CPU last.
#[pyfunction]
pub fn all_devices(py: Python<'_>) -> PyResult<Vec<Device>> {
    expect_cuda();
    let usable = || isobit::Device::all().into_iter().flatten();
    call(py, || Ok(usable().map(|device| Device(remembered(device))).collect()))
}
