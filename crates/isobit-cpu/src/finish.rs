//! Finishing and storing the results of a reduction or a scan.

use std::sync::Arc;

use isobit_core::{Program, Width};

use crate::interpret::{Compiled, Elements, Evaluator};
use crate::store::Target;
use crate::walk::{Block, Run};

/// The last step of a reduction or a scan, and where its results go.
pub struct Finish<'a> {
    compiled: Compiled<'a>,
    target: Target<'a>,
}

/// One thread's state for a [`Finish`].
pub struct Finisher<'a> {
    finish: &'a Finish<'a>,
    evaluator: Evaluator<'a>,
    runs: Vec<Run>,
    /// The results of the fold that are to be stored.
    pub results: Vec<u64>,
}

impl<'a> Finish<'a> {
    /// For `len` results.
    pub fn new(program: &Arc<Program>, len: usize, width: Width, target: Target<'a>) -> Self {
        Self { compiled: Compiled::function(program, len, width), target }
    }

    pub fn finisher(&self) -> Finisher<'_> {
        Finisher {
            finish: self,
            evaluator: self.compiled.evaluator(),
            runs: Vec::new(),
            results: Vec::new(),
        }
    }
}

impl Finisher<'_> {
    /// Finishes `results`, and stores them from place `first` on.
    ///
    /// # Safety
    ///
    /// These places must lie inside the target, and no other thread may be storing to them.
    pub unsafe fn store(&mut self, first: usize) {
        let Finish { compiled, target } = self.finish;
        let starts = (first..).step_by(compiled.block());
        for (first, results) in starts.zip(self.results.chunks(compiled.block())) {
            let block = Block::linear(first, results.len());
            let given = [Some(Elements::Pairs(results))];
            // SAFETY: the caller vouches for these places.
            unsafe { target.evaluate(&mut self.evaluator, block, &given, &mut self.runs) };
        }
    }
}
