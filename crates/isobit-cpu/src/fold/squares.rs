//! The dot product of elements with themselves, by a fold that takes pairs of factors.

use std::any::Any;

use bytemuck::cast_slice;

use super::{Folds, Rows};

pub struct SquaresAsPairs {
    dot: Box<dyn Folds>,
    pairs: Vec<u64>,
}

impl SquaresAsPairs {
    pub fn new(dot: Box<dyn Folds>) -> Self {
        Self { dot, pairs: Vec::new() }
    }
}

impl Folds for SquaresAsPairs {
    fn reset(&mut self, lines: usize) {
        self.dot.reset(lines);
    }

    fn take(&mut self, rows: Rows<'_>) {
        self.pairs.clear();
        self.pairs.extend(rows.words.iter().map(|&word| u64::from(word) << 32 | u64::from(word)));
        self.dot.take(Rows { words: cast_slice(&self.pairs), ..rows });
    }

    fn scan(&mut self, _: Rows<'_>, _: &mut [u64]) -> bool {
        unreachable!("no scan has this fold")
    }

    fn append(&mut self, later: &dyn Folds) {
        let later: &Self = (later as &dyn Any).downcast_ref().expect("the folds are of one kind");
        self.dot.append(&*later.dot);
    }

    fn finish(&self, divisor: u64, out: &mut [u64]) -> bool {
        self.dot.finish(divisor, out)
    }
}
