//! Closures whose steps and types are run-time values. The Python package is built on them.

use isobit_core::trace::Wide;
use isobit_core::{DType, Error, Result};

use super::apply::{arrays_of, store, values_of};
use super::elementwise::Elementwise;
use super::{convert, floats, functions, operators};
use crate::array::{AnyArray, AnyOperand, Argument};
use crate::engine::{Elements, Operands, broadcast};
use crate::expr::Value;

impl Elementwise {
    /// The function or operator whose method has this name.
    pub fn named(name: &str) -> Result<&'static Self> {
        let methods = [floats::all(), functions::all(), vec![&convert::SELECT]].concat();
        let mut all = methods.into_iter().chain(&operators::ALL);
        let unknown = || Error::InvalidArgument(format!("there is no function {name:?}"));
        all.find(|function| function.name == name).ok_or_else(unknown)
    }
}

/// How a term is made. A number is the place of an earlier term.
enum Step {
    Array(Elements),
    Scalar([u64; 2]),
    Cast(usize),
    Call(&'static Elementwise, Vec<usize>),
}

struct Term {
    step: Step,
    dtype: DType,
    shape: Vec<usize>,
}

impl Term {
    /// The places of the terms that this one is made of.
    fn sources(&self) -> &[usize] {
        match &self.step {
            Step::Array(_) | Step::Scalar(_) => &[],
            Step::Cast(source) => std::slice::from_ref(source),
            Step::Call(_, sources) => sources,
        }
    }

    fn argument(&self) -> Option<Argument<'_>> {
        match &self.step {
            Step::Array(array) => Some(Argument::Array(array)),
            Step::Scalar(bits) => Some(Argument::Scalar(*bits, self.dtype)),
            Step::Cast(_) | Step::Call(..) => None,
        }
    }
}

/// A list of elementwise steps, in which a term is known by its place. A place that this formula has not given panics.
#[derive(Default)]
pub struct Formula {
    terms: Vec<Term>,
}

impl Formula {
    fn push(&mut self, step: Step, dtype: DType, shape: Vec<usize>) -> usize {
        self.terms.push(Term { step, dtype, shape });
        self.terms.len() - 1
    }

    /// Adds a term that is an array or a scalar.
    pub fn operand(&mut self, operand: &dyn AnyOperand) -> usize {
        match operand.argument() {
            Argument::Array(array) => {
                self.push(Step::Array(array.clone()), array.dtype(), array.shape().to_vec())
            }
            Argument::Scalar(bits, dtype) => self.push(Step::Scalar(bits), dtype, Vec::new()),
        }
    }

    /// A term that is another as this type.
    pub fn cast(&mut self, term: usize, dtype: DType) -> usize {
        if self.dtype(term) == dtype {
            return term;
        }
        self.push(Step::Cast(term), dtype, self.shape(term).to_vec())
    }

    /// Adds a term that is a function of others, broadcast together.
    pub fn call(&mut self, function: &'static Elementwise, terms: Vec<usize>) -> Result<usize> {
        let types: Vec<DType> = terms.iter().map(|&term| self.dtype(term)).collect();
        let dtype = function.dtype(&types)?;
        let mut shape = self.shape(terms[0]).to_vec();
        for &term in &terms[1..] {
            shape = broadcast(function.name, &shape, self.shape(term))?;
        }
        Ok(self.push(Step::Call(function, terms), dtype, shape))
    }

    /// The type of a term.
    pub fn dtype(&self, term: usize) -> DType {
        self.terms[term].dtype
    }

    /// The shape of a term.
    pub fn shape(&self, term: usize) -> &[usize] {
        &self.terms[term].shape
    }

    /// Computes these terms, each of which must depend on an array. One kernel gives all that have one shape.
    pub fn run(&self, results: &[usize]) -> Result<Vec<AnyArray>> {
        let mut arrays: Vec<Option<AnyArray>> = vec![None; results.len()];
        while let Some(first) = arrays.iter().position(Option::is_none) {
            let is_alike =
                |&place: &usize| self.shape(results[place]) == self.shape(results[first]);
            let places: Vec<usize> = (first..results.len()).filter(is_alike).collect();
            let terms: Vec<usize> = places.iter().map(|&place| results[place]).collect();
            for (place, array) in places.into_iter().zip(self.run_together(&terms)?) {
                arrays[place] = Some(array);
            }
        }
        Ok(arrays.into_iter().flatten().collect())
    }

    /// The places of the terms that `results` are made of, ascending.
    fn needed_by(&self, results: &[usize]) -> Vec<usize> {
        let mut is_needed = vec![false; self.terms.len()];
        results.iter().for_each(|&result| is_needed[result] = true);
        for (place, term) in self.terms.iter().enumerate().rev() {
            if is_needed[place] {
                term.sources().iter().for_each(|&source| is_needed[source] = true);
            }
        }
        (0..self.terms.len()).filter(|&place| is_needed[place]).collect()
    }

    /// Records the `needed` terms, given the value of each array and scalar among them.
    fn trace(&self, needed: &[usize], arguments: &[Value], results: &[usize]) -> Vec<Value> {
        let mut arguments = arguments.iter().copied();
        let mut values: Vec<Option<Value>> = vec![None; self.terms.len()];
        for &place in needed {
            let term = &self.terms[place];
            let sources: Vec<Value> =
                term.sources().iter().filter_map(|&source| values[source]).collect();
            values[place] = match term.step {
                Step::Array(_) | Step::Scalar(_) => arguments.next(),
                Step::Cast(_) => Some(sources[0].cast(term.dtype)),
                Step::Call(function, _) => Some((function.steps)(&sources)),
            };
        }
        results.iter().filter_map(|&result| values[result]).collect()
    }

    fn run_together(&self, results: &[usize]) -> Result<Vec<AnyArray>> {
        let needed = self.needed_by(results);
        let arguments: Vec<_> =
            needed.iter().filter_map(|&place| self.terms[place].argument()).collect();
        let operands = Operands::broadcasting("fuse", &arrays_of(&arguments))?;
        if let &[result] = results {
            let body = |values: &[Value]| self.trace(&needed, values, results)[0];
            return Ok(vec![store(operands, &arguments, self.dtype(result), &body)?]);
        }

        let types = results.iter().map(|&result| self.dtype(result));
        let stored_types: Vec<DType> = types.clone().flat_map(Elements::stored_types).collect();
        let body = |elements: &[Wide]| {
            let values = self.trace(&needed, &values_of(&arguments, elements), results);
            values.into_iter().flat_map(Value::stored_parts).collect()
        };
        let mut stored = operands.store_many(&stored_types, Box::new(body))?.into_iter();
        Ok(types.map(|dtype| AnyArray::of(Elements::of_stored(&mut stored, dtype))).collect())
    }
}
