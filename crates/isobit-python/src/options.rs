//! Python's arguments as the library's options.

use isobit::{Fft, NewAxis, OutOfRange, Scaling, Slice, Sort};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyList, PyTuple};

/// An axis, a sequence of them, or `None` for all.
pub struct Axes(isobit::Axes);

impl Axes {
    pub fn keeping(self, keep: bool) -> isobit::Axes {
        if keep { self.0.keep() } else { self.0 }
    }
}

impl From<Axes> for isobit::Axes {
    fn from(axes: Axes) -> Self {
        axes.0
    }
}

impl FromPyObject<'_, '_> for Axes {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        Ok(Self(if object.is_none() {
            (..).into()
        } else if is_sequence(object) {
            object.extract::<Vec<isize>>()?.into()
        } else {
            object.extract::<isize>()?.into()
        }))
    }
}

/// A length or a count, which must not be negative.
#[derive(Clone, Copy)]
pub struct Count(pub usize);

impl FromPyObject<'_, '_> for Count {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        let count: isize = object.extract()?;
        let negative = |_| PyValueError::new_err(format!("a length or a count cannot be {count}"));
        usize::try_from(count).map(Self).map_err(negative)
    }
}

/// A length, or a sequence of them.
pub struct Shape(pub Vec<usize>);

impl AsRef<[usize]> for Shape {
    fn as_ref(&self) -> &[usize] {
        &self.0
    }
}

impl FromPyObject<'_, '_> for Shape {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        let lengths = if is_sequence(object) { object.extract()? } else { vec![object.extract()?] };
        Ok(Self(lengths.into_iter().map(|Count(len)| len).collect()))
    }
}

fn is_sequence(object: Borrowed<'_, '_, PyAny>) -> bool {
    object.is_instance_of::<PyTuple>() || object.is_instance_of::<PyList>()
}

/// An index, `None` for a new axis, or the start, end and step of a [`Slice`].
pub struct Part(pub Slice);

impl FromPyObject<'_, '_> for Part {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        if is_sequence(object) {
            let (start, end, step): (usize, usize, isize) = object.extract()?;
            return Ok(Self(Slice::from(start..end).step(step)));
        }
        Ok(Self(object.extract::<Option<isize>>()?.map_or(NewAxis.into(), Slice::from)))
    }
}

pub fn slices(parts: &[Part]) -> Vec<Slice> {
    parts.iter().map(|part| part.0).collect()
}

/// Defines an argument that is one of some words, each of which stands for a value.
macro_rules! words {
    ($($name:ident($type:ty) $what:literal: $($word:literal => $value:expr),*;)*) => {$(
        pub struct $name(pub $type);

        impl FromPyObject<'_, '_> for $name {
            type Error = PyErr;

            fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
                match object.extract::<&str>()? {
                    $($word => Ok(Self($value)),)*
                    other => Err(PyValueError::new_err(format!(
                        "{} is one of {:?}, not {other:?}", $what, [$($word),*]
                    ))),
                }
            }
        }
    )*};
}

words! {
    Mode(Option<OutOfRange>) "mode":
        "raise" => None,
        "clip" => Some(OutOfRange::Clip),
        "wrap" => Some(OutOfRange::Wrap),
        "skip" => Some(OutOfRange::Skip),
        "defer" => Some(OutOfRange::Defer);
    Norm(Scaling) "norm":
        "backward" => Scaling::Backward, "ortho" => Scaling::Ortho, "forward" => Scaling::Forward;
    Side(isobit::Side) "side": "left" => isobit::Side::Left, "right" => isobit::Side::Right;
}

pub fn order(axis: isize, descending: bool) -> Sort {
    if descending { Sort::descending() } else { Sort::ascending() }.axis(axis)
}

pub fn transform(axes: Axes, lengths: Option<Shape>, norm: Norm) -> Fft {
    let options = Fft::along(axes).scaling(norm.0);
    if let Some(lengths) = lengths { options.lengths(lengths) } else { options }
}
