//! Reductions and scans.

use isobit_core::job::{Axis, Fold, Reduce, Scan};
use isobit_core::{Buffer, Result};

use crate::exact::{F32, F64, Sum};
use crate::{memory, program};

/// The fold of the elements of one line so far.
struct Accumulator {
    fold: Fold,
    count: u64,
    integer: u64,
    index_of_maximum: u64,
    exact: Sum,
}

impl Accumulator {
    fn new(fold: Fold) -> Self {
        Self { fold, count: 0, integer: 0, index_of_maximum: 0, exact: Sum::default() }
    }

    fn push(&mut self, element: u64) {
        let float = |word: u64| f64::from(f32::from_bits(word as u32));
        match self.fold {
            Fold::Add => self.integer = self.integer.wrapping_add(element),
            Fold::Max | Fold::ArgMax => {
                if element > self.integer {
                    self.integer = element;
                    self.index_of_maximum = self.count;
                }
            }
            Fold::SumF32 => self.exact.add(float(element)),
            Fold::SumF64 => self.exact.add(f64::from_bits(element)),
            // The product of two `f32`s is exact in `f64`.
            Fold::Dot => self.exact.add(float(element) * float(element >> 32)),
        }
        self.count += 1;
    }

    fn result(&self, divisor: u64) -> u64 {
        match self.fold {
            Fold::Add | Fold::Max => self.integer,
            Fold::ArgMax => self.index_of_maximum,
            Fold::SumF32 | Fold::Dot => self.exact.round(divisor, &F32),
            Fold::SumF64 => self.exact.round(divisor, &F64),
        }
    }
}

/// The row-major indices of the elements of one line.
fn indices(axis: Axis, line: usize) -> impl Iterator<Item = usize> {
    let Axis { outer: _, len, inner } = axis;
    let first = line / inner * len * inner + line % inner;
    (0..len).map(move |step| first + step * inner)
}

pub fn reduce(job: &Reduce<'_>) -> Result<Buffer> {
    let &Reduce { source, axis, fold, divisor, finish, width, tree: _ } = job;
    let elements = program::elements(source)?;
    let mut results = Vec::new();
    for line in 0..axis.lines() {
        let mut accumulator = Accumulator::new(fold);
        for index in indices(axis, line) {
            accumulator.push(elements[index] as u64);
        }
        results.push(program::call(finish, accumulator.result(divisor)));
    }
    Ok(memory::from_elements(results, width))
}

pub fn scan(job: &Scan<'_>) -> Result<Buffer> {
    let &Scan { source, axis, fold, finish, width } = job;
    assert!(matches!(fold, Fold::Add | Fold::Max | Fold::SumF32), "no scan has {fold:?}");
    let elements = program::elements(source)?;
    let mut results = vec![0; elements.len()];
    for line in 0..axis.lines() {
        let mut accumulator = Accumulator::new(fold);
        for index in indices(axis, line) {
            accumulator.push(elements[index] as u64);
            results[index] = program::call(finish, accumulator.result(1));
        }
    }
    Ok(memory::from_elements(results, width))
}
