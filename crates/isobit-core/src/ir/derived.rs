//! The stages that have been cut from a program. Cutting them anew is much of what a small row closure costs.

use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::Program;

/// The most that one program keeps. Each may be as long as the program itself.
const MOST_KEPT: usize = 16;

/// Which function of [`lower`](crate::lower) has made a program, and from what numbers.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Derivation {
    Elements(usize),
    JointElements(Range<usize>, Option<u32>),
    Result(Range<usize>),
    WithoutBuffers(usize),
}

type Entries = Vec<(Derivation, Arc<Program>)>;

#[derive(Debug, Default)]
pub(crate) struct Derived(Mutex<Entries>);

/// A copy starts empty.
impl Clone for Derived {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl Derived {
    fn entries(&self) -> MutexGuard<'_, Entries> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The program that has been kept for `how`, or else the one that `make` gives.
    pub fn kept_or(&self, how: Derivation, make: impl FnOnce() -> Arc<Program>) -> Arc<Program> {
        if let Some((_, kept)) = self.entries().iter().find(|entry| entry.0 == how) {
            return kept.clone();
        }
        let made = make();
        let mut entries = self.entries();
        if entries.len() < MOST_KEPT {
            entries.push((how, made.clone()));
        }
        made
    }
}
