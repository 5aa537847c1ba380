//! The recipes of linear algebra as maps and reductions, for a backend that has no kernel for a type or a batch.
//!
//! Every array here is a stack of rank 3.

pub mod elimination;
pub mod products;

use isobit_core::trace::{Wide, Word, iterate};
use isobit_core::{DType, Result, Width};

use crate::array::AnyArray;
use crate::device::Device;
use crate::engine::Operands;
use crate::expr::Value;
use crate::ops::create::computed;

/// The rounds that a loop may have. Each is a kernel of its own, and a longer loop could outlast a driver's watchdog.
const ROUNDS: [usize; 3] = [4, 32, 256];

/// A number that is passed at run time.
pub fn param(count: usize) -> Wide {
    Wide::param(count as u64, Width::Pair)
}

/// What `body` makes of the elements of `arrays`, broadcast together, and of their index along each axis. Nothing
/// runs yet.
pub fn by_place(
    arrays: &[&AnyArray],
    dtype: DType,
    body: &dyn Fn(&[Value], &[Wide]) -> Value,
) -> Result<AnyArray> {
    let operands =
        Operands::broadcasting("map", &Vec::from_iter(arrays.iter().map(|array| &array.elements)))?;
    let operands = (0..operands.shape().len()).try_fold(operands, Operands::coordinate)?;
    computed(operands, dtype, &|inputs| {
        let mut inputs = inputs.iter().copied();
        let values =
            Vec::from_iter(arrays.iter().map(|array| Value::next(&mut inputs, array.dtype())));
        body(&values, &Vec::from_iter(inputs))
    })
}

/// A whole number as `dtype`, which takes no memory.
pub fn constant(device: &Device, shape: &[usize], value: u32, dtype: DType) -> Result<AnyArray> {
    computed(Operands::over(device, shape).flat_index()?, dtype, &|_| {
        Value::new(Word::from(value), DType::U32)
    })
}

/// The next values of an element, from its values, its index along each axis, and the number of the step.
pub type Step<'a, const N: usize> = &'a dyn Fn([Value; N], &[Wide], Wide) -> [Value; N];

/// The elements of `state` after `count` steps. The last launch has not run yet.
pub fn in_steps<const N: usize>(
    mut state: [AnyArray; N],
    count: usize,
    step: Step<'_, N>,
) -> Result<[AnyArray; N]> {
    let [.., most] = ROUNDS;
    let rounds = ROUNDS.into_iter().find(|&rounds| count <= rounds).unwrap_or(most);
    let dtypes = state.each_ref().map(AnyArray::dtype);
    for first in (0..count).step_by(rounds) {
        let run = |start: &[Value], place: &[Wide]| {
            let (first, left) = (param(first), Word::param((count - first) as u32));
            let last = iterate(rounds, as_words(start), |words, round| {
                let before = as_values(&words, dtypes);
                let after = step(before, place, first + round);
                let chosen = after
                    .into_iter()
                    .zip(before)
                    .map(|(after, before)| Value::select(round.less(left), after, before));
                as_words(&Vec::from_iter(chosen))
            });
            as_values(&last, dtypes)
        };
        let before = state.clone();
        for (number, array) in state.iter_mut().enumerate() {
            *array = by_place(&before.each_ref(), dtypes[number], &|start, place| {
                run(start, place)[number]
            })?;
            if first + rounds < count {
                *array = array.copy()?;
            }
        }
    }
    Ok(state)
}

fn as_words(values: &[Value]) -> Vec<Word> {
    let of_value = |value: &Value| {
        Vec::from_iter(
            value.stored_parts().into_iter().flat_map(|part| part.words(value.dtype.width())),
        )
    };
    values.iter().flat_map(of_value).collect()
}

fn as_values<const N: usize>(mut words: &[Word], dtypes: [DType; N]) -> [Value; N] {
    dtypes.map(|dtype| {
        let mut parts = std::iter::from_fn(|| {
            let own = words.split_off(..dtype.width().words())?;
            Some(Wide::stored(dtype.width(), |word| own[word as usize]))
        });
        Value::next(&mut parts, dtype)
    })
}

/// The lengths of the three axes.
pub fn sides(stack: &AnyArray) -> [usize; 3] {
    std::array::from_fn(|axis| stack.shape()[axis])
}
