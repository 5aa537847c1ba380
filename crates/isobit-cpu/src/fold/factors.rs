//! The dot product of elements and their factors, by a fold that takes pairs of factors.

use std::any::Any;

use bytemuck::cast_slice;
use isobit_core::float_mode;

use super::{Factors, Folds, Rows};

pub struct FactorsAsPairs {
    dot: Box<dyn Folds>,
    factors: Factors,
    pairs: Vec<u64>,
}

impl FactorsAsPairs {
    pub fn new(dot: Box<dyn Folds>, factors: Factors) -> Self {
        Self { dot, factors, pairs: Vec::new() }
    }
}

impl Folds for FactorsAsPairs {
    fn reset(&mut self, lines: usize) {
        self.dot.reset(lines);
    }

    fn take(&mut self, rows: Rows<'_>) {
        self.pairs.clear();
        let (left, right) =
            (cast_slice::<_, u32>(rows.elements), cast_slice::<_, u32>(rows.factors));
        let pair = |left: u32, right: u32| u64::from(right) << 32 | u64::from(left);
        if self.factors == Factors::Scales {
            float_mode::with_default(|| {
                for (line, &scale) in left.chunks(rows.rows).zip(right) {
                    let scaled =
                        line.iter().map(|&x| (f32::from_bits(x) * f32::from_bits(scale)).to_bits());
                    self.pairs.extend(scaled.map(|x| pair(x, x)));
                }
            });
        } else {
            self.pairs.extend(left.iter().zip(right).map(|(&left, &right)| pair(left, right)));
        }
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
