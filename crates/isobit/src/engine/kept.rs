//! Places for the traces of closures that always record the same steps.

use std::collections::BTreeMap;
use std::sync::{OnceLock, PoisonError, RwLock};

use isobit_core::DType;
use isobit_core::trace::Traced;

/// The most numbers that tell the forms of one closure apart.
const MOST_NUMBERS: usize = 4;

type Key = ([usize; MOST_NUMBERS], &'static str);

static PLACES: RwLock<BTreeMap<Key, &OnceLock<Traced>>> = RwLock::new(BTreeMap::new());

/// The place that [`Operands::keeping_trace`](super::Operands::keeping_trace) takes, for the closure
/// with this name. The numbers of its `form` must decide its steps and the types of its inputs.
/// No place is ever freed, so there must be few forms.
pub fn kept_trace<const N: usize>(
    name: &'static str,
    form: [usize; N],
) -> &'static OnceLock<Traced> {
    let mut key = ([0; MOST_NUMBERS], name);
    key.0[..N].copy_from_slice(&form);
    if let Some(place) = PLACES.read().unwrap_or_else(PoisonError::into_inner).get(&key) {
        return place;
    }
    let mut places = PLACES.write().unwrap_or_else(PoisonError::into_inner);
    places.entry(key).or_insert_with(|| Box::leak(Box::default()))
}

/// One number for a list of a few types.
pub fn code_of_types(types: impl Iterator<Item = DType>) -> usize {
    types.fold(1, |code, dtype| code * DType::ALL.len() + dtype as usize)
}
