//! The traces that a thread has made of isobit's own closures. Tracing one anew is much of what a
//! small call costs.

use std::cell::RefCell;
use std::sync::Arc;

use isobit_core::trace::Traced;
use isobit_core::{Program, Result};
use rustc_hash::FxHashMap;

/// The most steps that a thread's traces and their keys hold. Past that, it forgets them all.
const MOST_STEPS: usize = 1 << 18;
/// What a trace counts as beside its steps.
const OVERHEAD_STEPS: usize = 64;

/// All that decides a trace.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Key {
    name: &'static str,
    numbers: Vec<usize>,
    programs: Vec<Arc<Program>>,
}

impl Key {
    pub fn new(name: &'static str, form: &[usize]) -> Self {
        let mut key = Self { name, numbers: Vec::with_capacity(32), programs: Vec::new() };
        key.add_list(form.iter().copied());
        key
    }

    /// Adds a list, which cannot be mistaken for a part of another.
    pub fn add_list(&mut self, numbers: impl ExactSizeIterator<Item = usize>) {
        self.numbers.push(numbers.len());
        self.numbers.extend(numbers);
    }

    /// Adds a program with its parameters.
    pub fn add_trace(&mut self, traced: &Traced) {
        self.programs.push(traced.program.clone());
        self.add_list(traced.params.iter().map(|&param| param as usize));
    }
}

#[derive(Default)]
struct Kept {
    traces: FxHashMap<Key, Traced>,
    steps: usize,
}

impl Kept {
    fn insert(&mut self, key: Key, traced: &Traced) {
        let programs = key.programs.iter().chain([&traced.program]);
        let steps = OVERHEAD_STEPS + programs.map(|program| program.steps().len()).sum::<usize>();
        if steps > MOST_STEPS / 8 {
            return;
        }
        if self.steps + steps > MOST_STEPS {
            *self = Self::default();
        }
        self.steps += steps;
        self.traces.insert(key, traced.clone());
    }
}

thread_local! {
    static KEPT: RefCell<Kept> = RefCell::default();
}

/// The trace that this thread has kept under `key`, or else the one that `make` gives.
pub fn kept_or(key: Key, make: impl FnOnce() -> Result<Traced>) -> Result<Traced> {
    // A thread that is ending may have dropped its traces already.
    if let Ok(Some(traced)) = KEPT.try_with(|kept| kept.borrow().traces.get(&key).cloned()) {
        return Ok(traced);
    }
    let traced = make()?;
    let _ = KEPT.try_with(|kept| kept.borrow_mut().insert(key, &traced));
    Ok(traced)
}
