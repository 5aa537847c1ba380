//! What a Python array holds.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use isobit::{AnyArray, Formula, dlpack};
use pyo3::exceptions::{PyRuntimeError, PyTypeError};
use pyo3::prelude::*;
use pyo3::sync::{MutexExt, PyOnceLock};
use pyo3::types::{PyByteArray, PyTuple, PyType};

use crate::call::{call, is_orphaned, lock, must_be_usable};
use crate::device::Device;
use crate::dtype::{self, DType};
use crate::neighbours::delete_released;

/// The Python class of arrays, which extends [`Elements`].
static ARRAY_CLASS: PyOnceLock<Py<PyType>> = PyOnceLock::new();

#[pyfunction]
pub fn set_array_class(py: Python<'_>, array_class: Py<PyType>) {
    ARRAY_CLASS.get_or_init(py, || array_class);
}

/// Elements, or inside a fused function the step that will give them.
#[derive(Clone)]
pub enum Held {
    Computed(AnyArray),
    Traced(Arc<Mutex<Formula>>, usize),
}

impl Held {
    fn computed(&mut self) -> isobit::Result<&mut AnyArray> {
        let Self::Computed(array) = self else {
            return Err(isobit::Error::InvalidArgument(TRACED.into()));
        };
        Ok(array)
    }
}

const TRACED: &str = "an array of a fused function has no elements, so only elementwise functions and operators take \
                      it: use `where` in place of `if`, and do all else outside the function";

/// The native part of an array. A write replaces its elements, but never their type, shape or device.
#[pyclass(frozen, subclass, module = "isobit._native")]
pub struct Elements {
    /// It is `None` only while this is dropped.
    held: Mutex<Option<Held>>,
    pub dtype: isobit::DType,
    shape: Vec<usize>,
    pub device: isobit::Device,
}

/// Carries new elements through the constructor of the Python class.
#[pyclass]
struct Parcel(Option<Elements>);

impl Elements {
    /// An object of the Python class.
    pub fn object(
        py: Python<'_>,
        held: Held,
        dtype: isobit::DType,
        shape: Vec<usize>,
        device: isobit::Device,
    ) -> PyResult<Py<PyAny>> {
        let unset = || PyRuntimeError::new_err("import isobit, and not only isobit._native");
        let elements = Self { held: Mutex::new(Some(held)), dtype, shape, device };
        ARRAY_CLASS.get(py).ok_or_else(unset)?.call1(py, (Parcel(Some(elements)),))
    }

    fn locked(&self, py: Python<'_>) -> PyResult<MutexGuard<'_, Option<Held>>> {
        must_be_usable()?;
        Ok(self.held.lock_py_attached(py).unwrap_or_else(PoisonError::into_inner))
    }

    /// The elements as they are now.
    pub fn held(&self, py: Python<'_>) -> PyResult<Held> {
        Ok(self.locked(py)?.clone().expect("a live array holds something"))
    }

    fn computed(&self, py: Python<'_>) -> PyResult<AnyArray> {
        match self.held(py)? {
            Held::Computed(array) => Ok(array),
            Held::Traced(..) => Err(PyTypeError::new_err(TRACED)),
        }
    }

    /// Changes the elements, in place if nothing shares them. The GIL must be released.
    pub fn write(
        &self,
        change: impl FnOnce(&mut AnyArray) -> isobit::Result<()>,
    ) -> isobit::Result<()> {
        change(lock(&self.held).as_mut().expect("a live array holds something").computed()?)
    }
}

impl Drop for Elements {
    fn drop(&mut self) {
        let held = self.held.get_mut().unwrap_or_else(PoisonError::into_inner).take();
        if is_orphaned() {
            // Giving memory back could wait for a thread that this process lacks.
            std::mem::forget(held);
        } else if matches!(&held, Some(Held::Computed(array)) if dlpack::is_borrowed(array)) {
            // Letting go of another library's memory can wait for the GPU.
            Python::try_attach(|py| {
                py.detach(|| drop(held));
                delete_released(py);
            });
        }
    }
}

#[pymethods]
impl Elements {
    #[new]
    fn new(parcel: &Bound<'_, PyAny>) -> PyResult<Self> {
        let elements = parcel.cast::<Parcel>().ok().and_then(|parcel| parcel.borrow_mut().0.take());
        elements.ok_or_else(|| PyTypeError::new_err("make an array with isobit.asarray"))
    }

    /// The type of the elements.
    #[getter]
    fn dtype(&self, py: Python<'_>) -> PyResult<Py<DType>> {
        dtype::object(py, self.dtype)
    }

    /// The length of each axis.
    #[getter]
    fn shape<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(py, &self.shape)
    }

    /// The number of axes.
    #[getter]
    fn ndim(&self) -> usize {
        self.shape.len()
    }

    /// The number of elements.
    #[getter]
    fn size(&self) -> usize {
        self.shape.iter().product()
    }

    /// The device that holds the elements.
    #[getter]
    fn device(&self) -> Device {
        Device(self.device.clone())
    }

    /// Whether it reads memory that another library owns, and so would change if that library wrote to it.
    #[getter]
    fn is_borrowed(&self, py: Python<'_>) -> PyResult<bool> {
        Ok(matches!(self.held(py)?, Held::Computed(array) if dlpack::is_borrowed(&array)))
    }

    /// Waits for the only element, and gives it as a Python number.
    fn item(&self, py: Python<'_>) -> PyResult<Py<PyAny>> {
        dtype::item(py, self.computed(py)?)
    }

    /// Inside a fused function, the number of the step that gives it.
    #[getter]
    fn _step(&self, py: Python<'_>) -> PyResult<Option<usize>> {
        Ok(if let Held::Traced(_, step) = self.held(py)? { Some(step) } else { None })
    }

    fn _bytes<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyByteArray>> {
        let array = self.computed(py)?;
        Ok(PyByteArray::new(py, &call(py, move || array.to_bytes())?))
    }

    /// Another array with these elements. A write to one does not show in the other.
    fn __copy__(&self, py: Python<'_>) -> PyResult<Py<PyAny>> {
        Self::object(py, self.held(py)?, self.dtype, self.shape.clone(), self.device.clone())
    }

    /// Takes the elements of `other`, which the caller has checked to be of this type and shape.
    fn _replace(&self, py: Python<'_>, other: &Self) -> PyResult<()> {
        let new = other.held(py)?;
        if matches!(new, Held::Traced(..)) && self._step(py)?.is_none() {
            return Err(PyTypeError::new_err(
                "a fused function cannot write to an array from outside",
            ));
        }
        call(py, move || {
            let old = lock(&self.held).replace(new);
            drop(old);
            Ok(())
        })
    }
}

/// The array that `object` is.
pub fn elements<'a>(object: Borrowed<'a, '_, PyAny>) -> PyResult<&'a Elements> {
    match object.cast::<Elements>() {
        Ok(array) => Ok(array.get()),
        Err(_) => Err(PyTypeError::new_err(format!(
            "this needs an isobit array, not {}: make one with isobit.asarray or isobit.from_dlpack",
            object.get_type().fully_qualified_name()?
        ))),
    }
}

/// An argument that is an array, as it is at the call.
pub struct Array(pub AnyArray);

impl FromPyObject<'_, '_> for Array {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        elements(object)?.computed(object.py()).map(Self)
    }
}

impl std::ops::Deref for Array {
    type Target = AnyArray;

    fn deref(&self) -> &AnyArray {
        &self.0
    }
}

/// A result of the library that has a form in Python.
pub trait IntoObject {
    fn into_object(self, py: Python<'_>) -> PyResult<Py<PyAny>>;
}

impl IntoObject for AnyArray {
    fn into_object(self, py: Python<'_>) -> PyResult<Py<PyAny>> {
        let (dtype, shape, device) = (self.dtype(), self.shape().to_vec(), self.device().clone());
        Elements::object(py, Held::Computed(self), dtype, shape, device)
    }
}

impl IntoObject for () {
    fn into_object(self, py: Python<'_>) -> PyResult<Py<PyAny>> {
        Ok(py.None())
    }
}

impl<A: IntoObject, B: IntoObject> IntoObject for (A, B) {
    fn into_object(self, py: Python<'_>) -> PyResult<Py<PyAny>> {
        Ok(PyTuple::new(py, [self.0.into_object(py)?, self.1.into_object(py)?])?
            .into_any()
            .unbind())
    }
}

impl IntoObject for Vec<AnyArray> {
    fn into_object(self, py: Python<'_>) -> PyResult<Py<PyAny>> {
        let arrays = self.into_iter().map(|array| array.into_object(py));
        Ok(PyTuple::new(py, arrays.collect::<PyResult<Vec<_>>>()?)?.into_any().unbind())
    }
}
