//! Elementwise functions, which run at once or become steps of a fused function.

use std::sync::{Arc, Mutex};

use isobit::{AnyOperand, Elementwise, Error, Formula};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::array::{Array, Elements, Held, IntoObject, elements};
use crate::call::{call, exception, lock};
use crate::dtype::{Scalar, Type, scalar};

type Shared = Arc<Mutex<Formula>>;

enum Operand {
    /// An array, and the type that it is to be cast to.
    Array(Held, isobit::DType),
    Scalar(Box<dyn Scalar>),
}

impl Operand {
    /// The operand, if it is not traced and needs no cast.
    fn as_it_is(&self) -> Option<&dyn AnyOperand> {
        match self {
            Self::Array(Held::Computed(array), dtype) if array.dtype() == *dtype => Some(array),
            Self::Array(..) => None,
            Self::Scalar(scalar) => Some(&**scalar),
        }
    }

    fn formula(&self) -> Option<&Shared> {
        if let Self::Array(Held::Traced(formula, _), _) = self { Some(formula) } else { None }
    }

    /// Its term in `formula`, which must be its own if it is traced.
    fn term(&self, formula: &mut Formula) -> usize {
        match self {
            Self::Array(Held::Computed(array), dtype) => {
                let term = formula.operand(array);
                formula.cast(term, *dtype)
            }
            Self::Array(Held::Traced(_, term), dtype) => formula.cast(*term, *dtype),
            Self::Scalar(scalar) => formula.operand(&**scalar),
        }
    }
}

/// The formula of the operands that are traced, if any are.
fn formula_of(operands: &[Operand]) -> PyResult<Option<Shared>> {
    let mut formulas = operands.iter().filter_map(Operand::formula);
    let first = formulas.next();
    if first.is_some_and(|first| formulas.any(|other| !Arc::ptr_eq(first, other))) {
        return Err(PyTypeError::new_err(
            "these arrays belong to different calls of fused functions: pass each as an argument",
        ));
    }
    Ok(first.cloned())
}

/// The array that stands for the term that `step` adds to `formula`.
fn traced(
    py: Python<'_>,
    formula: &Shared,
    device: &isobit::Device,
    step: impl FnOnce(&mut Formula) -> isobit::Result<usize> + Send,
) -> PyResult<Py<PyAny>> {
    let (term, dtype, shape) = call(py, || {
        let mut formula = lock(formula);
        let term = step(&mut formula)?;
        Ok((term, formula.dtype(term), formula.shape(term).to_vec()))
    })?;
    Elements::object(py, Held::Traced(formula.clone(), term), dtype, shape, device.clone())
}

/// An elementwise function or operator of the library, by the name of its method.
#[pyclass(frozen, module = "isobit._native")]
pub struct Function(&'static Elementwise);

#[pymethods]
impl Function {
    #[new]
    fn new(name: &str) -> PyResult<Self> {
        Elementwise::named(name).map(Self).map_err(exception)
    }

    /// Takes each array or number in turn, followed by the type that it is to have. One kernel casts and computes.
    #[pyo3(signature = (*arguments))]
    fn __call__(&self, arguments: &Bound<'_, PyTuple>) -> PyResult<Py<PyAny>> {
        let (py, function) = (arguments.py(), self.0);
        let (mut operands, mut device) = (Vec::with_capacity(3), None);
        for place in (0..arguments.len()).step_by(2) {
            let operand = arguments.get_borrowed_item(place)?;
            let dtype = arguments.get_borrowed_item(place + 1)?.extract::<Type>()?.0;
            operands.push(match operand.cast::<Elements>() {
                Ok(array) => {
                    device.get_or_insert(&array.get().device);
                    Operand::Array(array.get().held(py)?, dtype)
                }
                Err(_) => Operand::Scalar(scalar(&operand, dtype)?),
            });
        }
        let device = device.ok_or_else(|| PyTypeError::new_err("one operand must be an array"))?;

        let step = |operands: &[Operand], formula: &mut Formula| {
            let terms = operands.iter().map(|operand| operand.term(formula)).collect();
            formula.call(function, terms)
        };
        if let Some(formula) = formula_of(&operands)? {
            return traced(py, &formula, device, |formula| step(&operands, formula));
        }
        let result = call(py, move || {
            if let Some(plain) = operands.iter().map(Operand::as_it_is).collect::<Option<Vec<_>>>()
            {
                return function.apply(&plain);
            }
            let mut formula = Formula::default();
            let term = step(&operands, &mut formula)?;
            Ok(formula.run(&[term])?.remove(0))
        });
        result?.into_object(py)
    }
}

/// The elements as another type, in new memory.
#[pyfunction]
pub fn cast(x: &Bound<'_, PyAny>, dtype: Type) -> PyResult<Py<PyAny>> {
    let (py, x, dtype) = (x.py(), elements(x.as_borrowed())?, dtype.0);
    match x.held(py)? {
        Held::Computed(array) => call(py, move || array.cast(dtype))?.into_object(py),
        Held::Traced(formula, term) => {
            traced(py, &formula, &x.device, |formula| Ok(formula.cast(term, dtype)))
        }
    }
}

/// Arrays that stand for these in a new formula.
#[pyfunction]
pub fn trace(py: Python<'_>, arrays: Vec<Array>) -> PyResult<Vec<Py<PyAny>>> {
    let formula = Shared::default();
    let input = |array: &Array| {
        traced(py, &formula, array.device(), |formula| Ok(formula.operand(&array.0)))
    };
    arrays.iter().map(input).collect()
}

/// Computes arrays of the formula that `input` belongs to.
#[pyfunction]
pub fn run_traced(
    py: Python<'_>,
    input: &Elements,
    results: Vec<Bound<'_, PyAny>>,
) -> PyResult<Py<PyAny>> {
    let mut operands = vec![Operand::Array(input.held(py)?, input.dtype)];
    for result in &results {
        let result = elements(result.as_borrowed())?;
        operands.push(Operand::Array(result.held(py)?, result.dtype));
    }
    let formula = formula_of(&operands)?;
    let arrays = call(py, move || {
        let formula = formula.ok_or_else(|| Error::InvalidArgument("nothing is traced".into()))?;
        let mut formula = lock(&formula);
        let terms: Vec<_> = operands[1..].iter().map(|result| result.term(&mut formula)).collect();
        formula.run(&terms)
    });
    arrays?.into_object(py)
}
