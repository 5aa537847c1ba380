//! The exact sum of one group of floats.

use crate::fold::Element;
use crate::long_sum::Expansion;

/// The sum of the elements that have been taken so far.
pub trait Total: Clone + Default + Send + 'static {
    /// An operand, as a register holds it.
    type Element: Element;
    /// The operands of an element. Only a product of `f64`s has two.
    const OPERANDS: usize = 1;

    fn take(&mut self, element: [u64; 2]);

    #[inline(always)]
    fn take_run(&mut self, [firsts, seconds]: [&[Self::Element]; 2]) {
        for (&first, &second) in firsts.iter().zip(seconds) {
            self.take([first.into(), second.into()]);
        }
    }

    /// Takes the sum of other elements.
    fn merge(&mut self, other: &Self);

    /// The bits of the result. A sum of products is not divided.
    fn result(&mut self, divisor: usize) -> u64;
}

/// The sum of products of `f64`s.
impl Total for Expansion {
    type Element = u64;
    const OPERANDS: usize = 2;

    #[inline(always)]
    fn take(&mut self, [a, b]: [u64; 2]) {
        self.add_product(f64::from_bits(a), f64::from_bits(b));
    }

    #[inline(always)]
    fn take_run(&mut self, [a, b]: [&[u64]; 2]) {
        self.add_products(bytemuck::cast_slice(a), bytemuck::cast_slice(b));
    }

    fn merge(&mut self, other: &Self) {
        Expansion::merge(self, other);
    }

    #[inline(always)]
    fn result(&mut self, _: usize) -> u64 {
        self.rounded().to_bits()
    }
}
