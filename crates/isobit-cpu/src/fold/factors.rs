//! The dot product of elements and their factors, by a fold that takes pairs of factors.

use std::any::Any;

use bytemuck::cast_slice;

use super::{Folds, Rows};

pub struct FactorsAsPairs {
    dot: Box<dyn Folds>,
    pairs: Vec<u64>,
}

impl FactorsAsPairs {
    pub fn new(dot: Box<dyn Folds>) -> Self {
        Self { dot, pairs: Vec::new() }
    }
}

impl Folds for FactorsAsPairs {
    fn reset(&mut self, lines: usize) {
        self.dot.reset(lines);
    }

    fn take(&mut self, rows: Rows<'_>) {
        self.pairs.clear();
        let (left, right) = (cast_slice::<_, u32>(rows.elements), cast_slice::<_, u32>(rows.factors));
        let pair = |(&left, &right): (&u32, &u32)| u64::from(right) << 32 | u64::from(left);
        self.pairs.extend(left.iter().zip(right).map(pair));
        self.dot.take(Rows { elements: cast_slice(&self.pairs), ..rows });
    }

    fn scan(&mut self, _: Rows<'_>, _: &mut [u64]) -> bool {
        unreachable!("no scan has this fold")
    }

    fn append(&mut self, later: &dyn Folds) {
        let later: &Self = (later as &dyn Any).downcast_ref().expect("the folds are of one kind");
        self.dot.append(&*later.dot);
    }

    fn finish(&mut self, divisor: u64, out: &mut [u64]) -> bool {
        self.dot.finish(divisor, out)
    }
}
