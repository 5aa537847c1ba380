//! An exact sum that is kept in three `f64`s for as long as they hold it.
//!
//! Each addition passes its rounding error on to the next part. What the last cannot take goes to [`Digits`].

use super::digits::Digits;

/// No sum of 2^40 terms below this overflows.
pub const LARGEST: f64 = f64::from_bits((1023 + 980) << 52);
/// The rounding error of a product from this up is an `f64`.
pub const SMALLEST_PRODUCT: f64 = f64::from_bits((1023 - 960) << 52);
/// The sums that [`Expansion::add_products`] keeps side by side.
const LANES: usize = 16;

/// Adds `term` to `part`, and gives the rounding error, by Knuth's two-sum.
#[inline(always)]
pub fn absorb(part: &mut f64, term: f64) -> f64 {
    let sum = *part + term;
    let from_term = sum - *part;
    let error = (*part - (sum - from_term)) + (term - from_term);
    *part = sum;
    error
}

/// Whether the product of `a` and `b`, and its rounding error, are two `f64`s that can be added.
#[inline(always)]
pub fn is_moderate(a: f64, b: f64) -> bool {
    let size = (a * b).abs();
    (size < LARGEST) & ((size >= SMALLEST_PRODUCT) | (a == 0.0) | (b == 0.0))
}

/// Adds a product to the three parts of each of `N` sums. It says whether they have held all.
#[inline(always)]
pub fn add_in_lanes<const N: usize>(parts: &mut [[f64; N]; 3], a: &[f64; N], b: &[f64; N]) -> bool {
    let ([high, middle, low], mut is_held) = (parts, true);
    for lane in 0..N {
        let product = a[lane] * b[lane];
        let first = absorb(&mut middle[lane], absorb(&mut high[lane], product));
        let second = absorb(&mut middle[lane], a[lane].mul_add(b[lane], -product));
        let left = absorb(&mut low[lane], first).abs() + absorb(&mut low[lane], second).abs();
        is_held &= (left == 0.0) & is_moderate(a[lane], b[lane]);
    }
    is_held
}

/// The roundings of the least and the largest number that lies within about `rest` of `high +
/// middle`.
#[inline(always)]
pub fn nearest(high: f64, middle: f64, rest: f64) -> [f64; 2] {
    let doubt = if rest == 0.0 { 0.0 } else { 2.0 * rest + f64::EPSILON * middle.abs() };
    [high + (middle - doubt), high + (middle + doubt)]
}

#[derive(Clone, Default)]
pub struct Expansion {
    parts: [f64; 3],
    /// About the size of what has gone to `digits`, or more.
    spilled: f64,
    digits: Option<Box<Digits>>,
}

impl Expansion {
    /// The three parts, and about the size of all else.
    #[inline(always)]
    pub fn fields(&self) -> [f64; 4] {
        [self.parts[0], self.parts[1], self.parts[2], self.spilled]
    }

    #[inline(always)]
    pub fn set_parts(&mut self, parts: [f64; 3]) {
        self.parts = parts;
    }

    #[cold]
    fn spill(&mut self, term: f64) {
        self.digits.get_or_insert_default().add(term);
        self.spilled += term.abs();
    }

    /// Adds a term to the parts from `first` on.
    #[inline(always)]
    pub fn add_from(&mut self, first: usize, mut term: f64) {
        self.parts[first..].iter_mut().for_each(|part| term = absorb(part, term));
        if term != 0.0 {
            self.spill(term);
        }
    }

    #[inline(always)]
    pub fn add(&mut self, term: f64) {
        if term.abs() < LARGEST { self.add_from(0, term) } else { self.spill(term) }
    }

    #[inline(always)]
    pub fn add_product(&mut self, a: f64, b: f64) {
        if is_moderate(a, b) {
            self.add_from(0, a * b);
            self.add_from(1, a.mul_add(b, -(a * b)));
        } else {
            self.digits.get_or_insert_default().add_product(a, b);
            self.spilled = f64::INFINITY;
        }
    }

    /// Adds the products of two runs, in SIMD lanes where a whole group leaves nothing over.
    #[inline(always)]
    pub fn add_products(&mut self, a: &[f64], b: &[f64]) {
        let grouped = if a.len() < 4 * LANES { 0 } else { a.len() - a.len() % LANES };
        let mut parts = [[0.0; LANES]; 3];
        for (a, b) in a[..grouped].as_chunks::<LANES>().0.iter().zip(b.as_chunks::<LANES>().0) {
            let mut next = parts;
            if add_in_lanes(&mut next, a, b) {
                parts = next;
            } else {
                a.iter().zip(b).for_each(|(&a, &b)| self.add_product(a, b));
            }
        }
        if grouped > 0 {
            parts.as_flattened().iter().for_each(|&part| self.add(part));
        }
        for (&a, &b) in a[grouped..].iter().zip(&b[grouped..]) {
            self.add_product(a, b);
        }
    }

    pub fn merge(&mut self, other: &Self) {
        other.parts.iter().for_each(|&part| self.add(part));
        if let Some(digits) = &other.digits {
            self.digits.get_or_insert_default().merge(digits);
            self.spilled += other.spilled;
        }
    }

    /// The nearest `f64`. The first two parts decide it, unless the rest could change that.
    #[inline(always)]
    pub fn rounded(&mut self) -> f64 {
        let [high, middle, low] = self.parts;
        let [below, above] = nearest(high, middle, low.abs() + self.spilled);
        if below == above { above } else { self.rounded_exactly() }
    }

    /// Moves all to the digits and rounds them. The parts then take back their leading bits, for the next terms.
    #[cold]
    fn rounded_exactly(&mut self) -> f64 {
        let digits = self.digits.get_or_insert_default();
        std::mem::take(&mut self.parts).into_iter().for_each(|part| digits.add(part));
        let result = digits.rounded();
        self.spilled = f64::INFINITY;
        if result.abs() < LARGEST && result != 0.0 {
            digits.add(-result);
            self.parts = [result, digits.rounded(), 0.0];
            digits.add(-self.parts[1]);
            self.spilled = digits.rounded().abs().max(f64::from_bits(1));
        }
        if digits.is_zero() {
            self.spilled = 0.0;
        }
        result
    }
}
