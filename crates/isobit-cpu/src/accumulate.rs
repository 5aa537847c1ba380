//! The state of each fold.

use isobit_core::job::Fold;
use isobit_core::{DotBins, F32Bins, F64Bins, Width, float_mode};

use crate::loops::Register;

/// The result words of a run of elements. Words that the program does not give are 0.
#[derive(Clone, Copy)]
pub struct Run<'a>(pub [&'a [u32]; 4]);

impl Run<'_> {
    /// Words `2 * index` and `2 * index + 1` of each element.
    #[inline(always)]
    pub fn pairs(self, index: usize) -> impl ExactSizeIterator<Item = u64> {
        let words = self.0[2 * index].iter().zip(self.0[2 * index + 1]);
        words.map(|(&low, &high)| u64::from(high) << 32 | u64::from(low))
    }
}

/// The state of a fold over part of a line.
pub trait Accumulator: Default + Clone + Send + Sync {
    /// Takes element `index`. Indices ascend.
    fn take(&mut self, value: u64, index: usize);

    /// Takes a fold of later elements.
    fn append(&mut self, later: &Self);

    fn result(&self, divisor: u64) -> u64;

    #[inline(always)]
    fn take_run(&mut self, run: Run<'_>, first: usize) {
        (first..).zip(run.pairs(0)).for_each(|(index, value)| self.take(value, index));
    }
}

#[derive(Clone, Default)]
pub struct Total(u64);

impl Accumulator for Total {
    #[inline(always)]
    fn take(&mut self, value: u64, _: usize) {
        self.0 = self.0.wrapping_add(value);
    }

    fn append(&mut self, later: &Self) {
        self.take(later.0, 0);
    }

    fn result(&self, _: u64) -> u64 {
        self.0
    }
}

/// The largest value, or with `INDEX` the first place where it stands.
#[derive(Clone, Default)]
pub struct Largest<const INDEX: bool> {
    value: u64,
    index: usize,
}

impl<const INDEX: bool> Accumulator for Largest<INDEX> {
    #[inline(always)]
    fn take(&mut self, value: u64, index: usize) {
        if value > self.value {
            *self = Self { value, index };
        }
    }

    fn append(&mut self, later: &Self) {
        self.take(later.value, later.index);
    }

    fn result(&self, _: u64) -> u64 {
        if INDEX { self.index as u64 } else { self.value }
    }
}

macro_rules! exact {
    ($bins:ty, |$sum:ident, $value:ident| $add:expr $(, $take_run:item)?) => {
        impl Accumulator for $bins {
            #[inline(always)]
            fn take(&mut self, $value: u64, _: usize) {
                let $sum = self;
                $add;
            }

            fn append(&mut self, later: &Self) {
                self.merge(later);
            }

            fn result(&self, divisor: u64) -> u64 {
                self.rounded(divisor)
            }

            $($take_run)?
        }
    };
}

exact!(F64Bins, |sum, value| sum.add(value));
exact!(DotBins, |sum, value| sum.add(value as u32, (value >> 32) as u32));
exact!(
    F32Bins,
    |sum, value| sum.add(value as u32),
    fn take_run(&mut self, run: Run<'_>, _: usize) {
        float_mode::with_default(|| {
            crate::vectorized(
                #[inline(always)]
                || self.add_all(run.0[0]),
            );
        });
    }
);

/// Gives each of the first `len` elements of `out` the fold of its row in `elements`.
pub fn fold_rows(
    fold: Fold,
    width: Width,
    divisor: u64,
    elements: &Register,
    out: &mut Register,
    len: usize,
    row_len: usize,
) {
    fn of_pairs<A: Accumulator>(row: &[u64], divisor: u64) -> u64 {
        let mut state = A::default();
        row.iter().for_each(|&value| state.take(value, 0));
        state.result(divisor)
    }
    for start in (0..len).step_by(row_len) {
        let (words, pairs) =
            (&elements.words(len)[start..][..row_len], &elements.pairs(len)[start..][..row_len]);
        let result = match fold {
            Fold::Max if width == Width::Word => {
                words.iter().fold(0, |largest, &word| word.max(largest)).into()
            }
            Fold::Max | Fold::ArgMax => of_pairs::<Largest<false>>(pairs, divisor),
            Fold::Add => of_pairs::<Total>(pairs, divisor),
            Fold::Dot => of_pairs::<DotBins>(pairs, divisor),
            Fold::SumF64 => of_pairs::<F64Bins>(pairs, divisor),
            Fold::SumF32 => {
                let mut sum = F32Bins::default();
                sum.take_run(Run([words, &[], &[], &[]]), 0);
                sum.rounded(divisor)
            }
        };
        match width {
            Width::Pair => out.pairs_mut(len)[start..][..row_len].fill(result),
            Width::Byte | Width::Word => out.words_mut(len)[start..][..row_len].fill(result as u32),
        }
    }
}
