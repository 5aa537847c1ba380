//! The fold of one group.

use crate::long_sum::Expansion;

/// The fold of the elements that have been taken so far.
pub trait Total: Clone + Default + Send {
    /// The words of a stored result.
    const WORDS: usize;

    /// Takes the element in this row of the group. Only a product of `f64`s has a second pair.
    fn take(&mut self, element: [u64; 2], row: usize);

    /// Takes the elements of the rows from `first_row` on.
    #[inline(always)]
    fn take_run(&mut self, [firsts, seconds]: [&[u64]; 2], first_row: usize) {
        for ((&first, &second), row) in firsts.iter().zip(seconds).zip(first_row..) {
            self.take([first, second], row);
        }
    }

    /// Takes the fold of later rows.
    fn merge(&mut self, later: &Self);

    /// The bits of the result. Only a sum of floats is divided.
    fn result(&mut self, divisor: usize) -> u64;
}

/// The bits of a stored result.
pub fn load(words: &[u32]) -> u64 {
    words.iter().rfold(0, |bits, &word| bits << 32 | u64::from(word))
}

pub fn store(words: &mut [u32], bits: u64) {
    words.iter_mut().zip([bits, bits >> 32]).for_each(|(word, bits)| *word = bits as u32);
}

#[derive(Clone, Default)]
pub struct WrappingSum(u64);

impl Total for WrappingSum {
    const WORDS: usize = 2;

    #[inline(always)]
    fn take(&mut self, [value, _]: [u64; 2], _: usize) {
        self.0 = self.0.wrapping_add(value);
    }

    fn merge(&mut self, later: &Self) {
        self.take([later.0, 0], 0);
    }

    fn result(&mut self, _: usize) -> u64 {
        self.0
    }
}

/// The largest key, or with `GIVES_ROW` its first row. A group whose keys are all 0 has that in row 0.
#[derive(Clone, Default)]
pub struct Largest<const GIVES_ROW: bool> {
    key: u64,
    row: usize,
}

impl<const GIVES_ROW: bool> Total for Largest<GIVES_ROW> {
    const WORDS: usize = if GIVES_ROW { 1 } else { 2 };

    #[inline(always)]
    fn take(&mut self, [key, _]: [u64; 2], row: usize) {
        if GIVES_ROW && key > self.key {
            self.row = row;
        }
        self.key = self.key.max(key);
    }

    fn merge(&mut self, later: &Self) {
        self.take([later.key, 0], later.row);
    }

    fn result(&mut self, _: usize) -> u64 {
        if GIVES_ROW { self.row as u64 } else { self.key }
    }
}

/// The sum of products of `f64`s.
impl Total for Expansion {
    const WORDS: usize = 2;

    #[inline(always)]
    fn take(&mut self, [a, b]: [u64; 2], _: usize) {
        self.add_product(f64::from_bits(a), f64::from_bits(b));
    }

    #[inline(always)]
    fn take_run(&mut self, [a, b]: [&[u64]; 2], _: usize) {
        self.add_products(bytemuck::cast_slice(a), bytemuck::cast_slice(b));
    }

    fn merge(&mut self, later: &Self) {
        Expansion::merge(self, later);
    }

    #[inline(always)]
    fn result(&mut self, _: usize) -> u64 {
        self.rounded().to_bits()
    }
}
