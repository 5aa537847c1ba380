//! Element types, and Python's numbers as scalars of them.

use std::convert::identity as same;

use isobit::{AnyArray, AnyOperand, Complex32, Complex64, Element, bf16, f16};
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::{PyOverflowError, PyTypeError};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::PyBool;

use crate::call::call;

/// The type of an array's elements, such as `isobit.float32`.
#[pyclass(frozen, module = "isobit")]
pub struct DType(pub isobit::DType);

/// An argument that is a type.
#[derive(Clone, Copy)]
pub struct Type(pub isobit::DType);

impl FromPyObject<'_, '_> for Type {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        let Ok(dtype) = object.cast::<DType>() else {
            let given = object.repr()?;
            return Err(PyTypeError::new_err(format!(
                "{given} is no isobit type, such as isobit.float32"
            )));
        };
        Ok(Self(dtype.get().0))
    }
}

/// A message of the library, with each type under the name that it has in Python.
pub fn with_python_names(message: &str) -> String {
    let renamed = |piece: &str| {
        let word = piece.trim_end_matches(|letter: char| !letter.is_alphanumeric());
        let dtype = isobit::DType::ALL.iter().find(|dtype| dtype.to_string() == word);
        format!(
            "{}{}",
            dtype.and_then(|&dtype| name(dtype).ok()).unwrap_or(word),
            &piece[word.len()..]
        )
    };
    message.split_inclusive(|letter: char| !letter.is_alphanumeric()).map(renamed).collect()
}

/// A scalar whose type is a run-time value.
pub trait Scalar: AnyOperand + Send + Sync {
    fn full(&self, device: &isobit::Device, shape: &[usize]) -> isobit::Result<AnyArray>;
}

impl<T: Element> Scalar for T {
    fn full(&self, device: &isobit::Device, shape: &[usize]) -> isobit::Result<AnyArray> {
        device.full(shape, *self).map(AnyArray::from)
    }
}

fn unknown(dtype: isobit::DType) -> PyErr {
    PyTypeError::new_err(format!("the Python package does not know the type {dtype}"))
}

/// Each type has its name, the Rust type of its Python numbers, and the conversions from and to that.
macro_rules! types {
    ($($dtype:ident $name:literal: $type:ty, $number:ty, $from:expr, $to:expr;)*) => {
        fn name(dtype: isobit::DType) -> PyResult<&'static str> {
            match dtype {
                $(isobit::DType::$dtype => Ok($name),)*
                _ => Err(unknown(dtype)),
            }
        }

        fn convert(number: &Bound<'_, PyAny>, dtype: isobit::DType) -> PyResult<Box<dyn Scalar>> {
            match dtype {
                $(isobit::DType::$dtype => Ok(Box::<$type>::new($from(number.extract::<$number>()?))),)*
                _ => Err(unknown(dtype)),
            }
        }

        /// Waits for the only element of an array, and gives it as a Python number.
        pub fn item(py: Python<'_>, array: AnyArray) -> PyResult<Py<PyAny>> {
            match array.dtype() {
                $(isobit::DType::$dtype => {
                    let number: $number = $to(call(py, move || array.downcast::<$type>()?.item())?);
                    number.into_py_any(py)
                })*
                dtype => Err(unknown(dtype)),
            }
        }
    };
}

types! {
    Bool "bool": bool, bool, same, same;
    I8 "int8": i8, i8, same, same;
    I16 "int16": i16, i16, same, same;
    I32 "int32": i32, i32, same, same;
    I64 "int64": i64, i64, same, same;
    U8 "uint8": u8, u8, same, same;
    U16 "uint16": u16, u16, same, same;
    U32 "uint32": u32, u32, same, same;
    U64 "uint64": u64, u64, same, same;
    F16 "float16": f16, f64, |x| f16::from_f32(round_to_odd(x)), f64::from;
    Bf16 "bfloat16": bf16, f64, |x| bf16::from_f32(round_to_odd(x)), f64::from;
    F32 "float32": f32, f64, |x| x as f32, f64::from;
    F64 "float64": f64, f64, same, same;
    Complex32 "complex64": Complex32, Complex64, narrow, widen;
    Complex64 "complex128": Complex64, Complex64, same, same;
}

/// An `f32` that rounds to a narrower float as `x` does: of the two around an inexact `x`, the one whose last bit is 1.
fn round_to_odd(x: f64) -> f32 {
    let nearest = x as f32;
    if f64::from(nearest) == x || x.is_nan() || nearest.to_bits() & 1 == 1 {
        return nearest;
    }
    if f64::from(nearest) < x { nearest.next_up() } else { nearest.next_down() }
}

fn narrow(z: Complex64) -> Complex32 {
    Complex32::new(z.re as f32, z.im as f32)
}

fn widen(z: Complex32) -> Complex64 {
    Complex64::new(z.re.into(), z.im.into())
}

/// A Python number as a scalar of this type, whose kind must be the number's or a wider one.
pub fn scalar(number: &Bound<'_, PyAny>, dtype: isobit::DType) -> PyResult<Box<dyn Scalar>> {
    convert(number, dtype).or_else(|error| {
        // NumPy's bools are no integers to Python.
        if let Ok(truth) = number.extract::<bool>() {
            return convert(PyBool::new(number.py(), truth).as_any(), dtype);
        }
        if !error.is_instance_of::<PyOverflowError>(number.py()) {
            return Err(error);
        }
        Err(PyOverflowError::new_err(format!("{number} is out of bounds for {}", name(dtype)?)))
    })
}

/// The one object of each type, in the order of `DType::ALL`.
pub fn all(py: Python<'_>) -> PyResult<&[Py<DType>]> {
    static ALL: PyOnceLock<Vec<Py<DType>>> = PyOnceLock::new();
    let make = || isobit::DType::ALL.iter().map(|&dtype| Py::new(py, DType(dtype))).collect();
    ALL.get_or_try_init(py, make).map(Vec::as_slice)
}

/// The object of a type.
pub fn object(py: Python<'_>, dtype: isobit::DType) -> PyResult<Py<DType>> {
    let found = all(py)?.iter().find(|object| object.get().0 == dtype);
    found.map(|object| object.clone_ref(py)).ok_or_else(|| unknown(dtype))
}

#[pymethods]
impl DType {
    /// The name that it has in isobit and in NumPy.
    #[getter]
    fn name(&self) -> PyResult<&'static str> {
        name(self.0)
    }

    /// The size of an element in bytes.
    #[getter]
    fn itemsize(&self) -> usize {
        self.0.bytes()
    }

    fn __repr__(&self) -> PyResult<String> {
        Ok(format!("isobit.{}", self.name()?))
    }

    /// A name makes `pickle` and `copy` give this same object.
    fn __reduce__(&self) -> PyResult<&'static str> {
        self.name()
    }
}
