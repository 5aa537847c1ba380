//! The library's values other than arrays.

use std::sync::Mutex;

use isobit::{AnyArray, AnyCsr, Generator};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;

use crate::array::{Array, IntoObject};
use crate::call::{call, lock};
use crate::device::Device;
use crate::dtype::{self, DType};

/// Runs of rows, given by `n + 1` ascending offsets as in a CSR matrix.
///
/// Making one waits to check the offsets, so keep it for several operations.
#[pyclass(frozen, module = "isobit")]
pub struct Segments(pub isobit::Segments);

#[pymethods]
impl Segments {
    #[new]
    #[pyo3(signature = (offsets, /))]
    fn new(py: Python<'_>, offsets: Array) -> PyResult<Self> {
        call(py, move || isobit::Segments::from_any(&offsets).map(Self))
    }

    fn __len__(&self) -> usize {
        self.0.len()
    }
}

/// The rows that have each key.
#[pyclass(frozen, module = "isobit._native")]
pub struct Groups(pub isobit::Groups);

impl IntoObject for isobit::Groups {
    fn into_object(self, py: Python<'_>) -> PyResult<Py<PyAny>> {
        Groups(self).into_py_any(py)
    }
}

/// A sparse matrix.
#[pyclass(frozen, module = "isobit._native")]
pub struct Sparse(pub AnyCsr);

impl IntoObject for AnyCsr {
    fn into_object(self, py: Python<'_>) -> PyResult<Py<PyAny>> {
        Sparse(self).into_py_any(py)
    }
}

#[pymethods]
impl Sparse {
    #[getter]
    fn shape(&self) -> (usize, usize) {
        self.0.shape().into()
    }

    #[getter]
    fn dtype(&self, py: Python<'_>) -> PyResult<Py<DType>> {
        dtype::object(py, self.0.dtype())
    }

    #[getter]
    fn device(&self) -> Device {
        Device(self.0.device().clone())
    }
}

/// The state of a generator. Its lock gives each thread's draw words of its own.
#[pyclass(frozen, subclass, module = "isobit._native")]
pub struct Stream(Mutex<Generator>);

impl Stream {
    /// Makes a draw. The GIL must be released.
    pub fn draw(
        &self,
        draw: impl FnOnce(&mut Generator) -> isobit::Result<AnyArray>,
    ) -> isobit::Result<AnyArray> {
        draw(&mut lock(&self.0))
    }

    fn state(&self, py: Python<'_>) -> Generator {
        py.detach(|| lock(&self.0).clone())
    }
}

#[pymethods]
impl Stream {
    #[new]
    #[pyo3(signature = (seed, stream = 0, position = 0))]
    fn new(seed: u64, stream: u64, position: u64) -> Self {
        Self(Mutex::new(Generator { seed, stream, position }))
    }

    /// The key.
    #[getter]
    fn seed(&self, py: Python<'_>) -> u64 {
        self.state(py).seed
    }

    /// Which of the seed's independent streams it reads.
    #[getter]
    fn stream(&self, py: Python<'_>) -> u64 {
        self.state(py).stream
    }

    /// The number of the next word of 32 bits.
    #[getter]
    fn position(&self, py: Python<'_>) -> u64 {
        self.state(py).position
    }
}
