//! The recipes of linear algebra as maps and reductions, for a backend that has no kernel for a type or a batch.
//!
//! Every array here is a stack of rank 3.

pub mod elimination;
pub mod products;
pub mod reflections;

use isobit_core::trace::{Wide, Word, iterate};
use isobit_core::{DType, Result};

use crate::array::AnyArray;
use crate::device::Device;
use crate::engine::{Operands, param};
use crate::expr::Value;
use crate::ops::create::computed;

/// The rounds that a loop may have. Each is a kernel of its own, and a longer loop could outlast a driver's watchdog.
const ROUNDS: [usize; 3] = [4, 32, 256];

/// The elements of `arrays` among the values of a closure, and the values after those.
fn split<'a>(arrays: &[&AnyArray], inputs: &'a [Wide]) -> (Vec<Value>, &'a [Wide]) {
    let mut rest = inputs.iter();
    let next = |array: &&AnyArray| Value::next(&mut rest.by_ref().copied(), array.dtype());
    (arrays.iter().map(next).collect(), rest.as_slice())
}

fn broadcast(arrays: &[&AnyArray]) -> Result<Operands> {
    Operands::broadcasting("map", &Vec::from_iter(arrays.iter().map(|array| &array.elements)))
}

/// What `body` makes of the elements of `arrays`, broadcast together. Nothing runs yet.
pub fn each(
    arrays: &[&AnyArray],
    dtype: DType,
    body: &dyn Fn(&[Value]) -> Value,
) -> Result<AnyArray> {
    computed(broadcast(arrays)?, dtype, &|inputs| body(&split(arrays, inputs).0))
}

/// As [`each`], where `body` also sees the index along each axis.
pub fn by_place(
    arrays: &[&AnyArray],
    dtype: DType,
    body: &dyn Fn(&[Value], &[Wide]) -> Value,
) -> Result<AnyArray> {
    with_places(broadcast(arrays)?, arrays, dtype, body)
}

/// The operands of the closure at this address, whose steps depend only on the types.
fn recurring(arrays: &[&AnyArray], dtype: DType, closure: usize) -> Result<Operands> {
    let types = arrays.iter().map(|array| array.dtype()).chain([dtype]);
    let form = Vec::from_iter(types.map(|dtype| dtype as usize).chain([closure]));
    Ok(broadcast(arrays)?.recurring("composed", &form))
}

/// As [`each`], for a `body` that captures nothing. Its trace is kept.
pub fn each_once(
    arrays: &[&AnyArray],
    dtype: DType,
    body: fn(&[Value]) -> Value,
) -> Result<AnyArray> {
    computed(recurring(arrays, dtype, body as usize)?, dtype, &|inputs| {
        body(&split(arrays, inputs).0)
    })
}

/// As [`by_place`], likewise.
pub fn by_place_once(
    arrays: &[&AnyArray],
    dtype: DType,
    body: fn(&[Value], &[Wide]) -> Value,
) -> Result<AnyArray> {
    with_places(recurring(arrays, dtype, body as usize)?, arrays, dtype, &body)
}

fn with_places(
    operands: Operands,
    arrays: &[&AnyArray],
    dtype: DType,
    body: &dyn Fn(&[Value], &[Wide]) -> Value,
) -> Result<AnyArray> {
    let operands = (0..operands.shape().len()).try_fold(operands, Operands::coordinate)?;
    computed(operands, dtype, &|inputs| {
        let (values, place) = split(arrays, inputs);
        body(&values, place)
    })
}

/// A whole number as `dtype`, which takes no memory.
pub fn constant(device: &Device, shape: &[usize], value: u32, dtype: DType) -> Result<AnyArray> {
    computed(Operands::over(device, shape).flat_index()?, dtype, &|_| {
        Value::new(Word::from(value), DType::U32)
    })
}

/// The next value of an element, from its value, its index along each axis, and the number of the step.
pub type Step<'a> = &'a dyn Fn(Value, &[Wide], Wide) -> Value;

/// The elements of `state` after `count` steps. The last launch has not run yet.
pub fn in_steps(mut state: AnyArray, count: usize, step: Step<'_>) -> Result<AnyArray> {
    let ([.., most], dtype) = (ROUNDS, state.dtype());
    let rounds = ROUNDS.into_iter().find(|&rounds| count <= rounds).unwrap_or(most);
    for first in (0..count).step_by(rounds) {
        state = by_place(&[&state], dtype, &|start, place| {
            let (first, left) = (param(first), Word::param((count - first) as u32));
            let last = iterate(rounds, as_words(start[0]), |words, round| {
                let before = as_value(&words, dtype);
                as_words(before.except(round.less(left), step(before, place, first + round)))
            });
            as_value(&last, dtype)
        })?;
        if first + rounds < count {
            state = state.copy()?;
        }
    }
    Ok(state)
}

fn as_words(value: Value) -> Vec<Word> {
    value.stored_parts().into_iter().flat_map(|part| part.words(value.dtype.width())).collect()
}

fn as_value(words: &[Word], dtype: DType) -> Value {
    let part = |own: &[Word]| Wide::stored(dtype.width(), |word| own[word as usize]);
    Value::next(&mut words.chunks(dtype.width().words()).map(part), dtype)
}

/// The lengths of the three axes.
pub fn sides(stack: &AnyArray) -> [usize; 3] {
    std::array::from_fn(|axis| stack.shape()[axis])
}
