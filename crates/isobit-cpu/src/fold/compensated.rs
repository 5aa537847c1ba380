//! Float sums in two `f64`s, with a bound on what those lose.
//!
//! A result is given only if both ends of that bound round to it, so it is the exact sum rounded once.
//! Usually nothing is lost, and then ties and zeros are decided too.

use std::hint::black_box;
use std::marker::PhantomData;

use bytemuck::cast_slice;
use isobit_core::NAN_F32;

use super::accumulator::{Accumulator, Element, OPEN};
use super::extraction::{sum_cut_twice, sum_of_doubles};
use super::lanes::LONG;
use super::plain::{Bounded, ROUNDOFF, combined, sum_if_narrow};

/// Independent sums along one run. They fill two of the widest vectors.
const LANES: usize = 16;
/// Two cuts keep over 80 bits of a run of so many `f64`s.
const CUT_TWICE: usize = 256;

/// The rounded sum and its error, which add up to the exact sum unless one is not finite (Knuth's TwoSum).
#[inline(always)]
fn two_sum(a: f64, b: f64) -> (f64, f64) {
    let sum = a + b;
    let b_part = sum - a;
    let a_part = sum - b_part;
    (sum, (a - a_part) + (b - b_part))
}

/// `a + b` rounded once to `f32`. It is first rounded to odd, which the second rounding cannot spoil.
#[inline(always)]
fn sum_as_f32(a: f64, b: f64) -> u32 {
    let (sum, error) = two_sum(a, b);
    let was_rounded_outward = (sum.to_bits() ^ error.to_bits()) >> 63;
    let odd = sum.to_bits().wrapping_sub(was_rounded_outward) | 1;
    (if error == 0.0 { sum } else { f64::from_bits(odd) } as f32).to_bits()
}

/// What the elements of a sum are.
pub trait Terms: Copy + Send + Sync + 'static {
    /// Whether the result is an `f32`. The terms are then too small for an `f64` to overflow.
    const IS_SINGLE: bool;
    /// Whether an element is one `f32`.
    const IS_WORD: bool = false;

    /// Whether a run is added without compensating each step. That is faster, but may leave a tie or a cancellation open.
    const IS_ROUGH: bool = false;

    /// The exact value of an element.
    fn term(bits: u64) -> f64;
}

#[derive(Clone, Copy)]
pub struct Singles;

impl Terms for Singles {
    const IS_SINGLE: bool = true;
    const IS_WORD: bool = true;

    #[inline(always)]
    fn term(bits: u64) -> f64 {
        f32::from_bits(bits as u32).into()
    }
}

#[derive(Clone, Copy)]
pub struct Doubles<const IS_ROUGH: bool>;

impl<const IS_ROUGH: bool> Terms for Doubles<IS_ROUGH> {
    const IS_SINGLE: bool = false;
    const IS_ROUGH: bool = IS_ROUGH;

    #[inline(always)]
    fn term(bits: u64) -> f64 {
        f64::from_bits(bits)
    }
}

#[derive(Clone, Copy)]
pub struct Products<const IS_ROUGH: bool>;

impl<const IS_ROUGH: bool> Terms for Products<IS_ROUGH> {
    const IS_SINGLE: bool = true;
    const IS_ROUGH: bool = IS_ROUGH;

    #[inline(always)]
    fn term(bits: u64) -> f64 {
        Singles::term(bits) * Singles::term(bits >> 32)
    }
}

pub type SumF32 = Sum<Singles>;
pub type SumF64 = Sum<Doubles<false>>;
pub type RoughSumF64 = Sum<Doubles<true>>;
pub type Dot = Sum<Products<false>>;
pub type RoughDot = Sum<Products<true>>;

/// A sum that lies within about `lost` of `high + low`. `lost` is a rounded sum itself, of at most
/// 2^42 terms, so it is off by a part in 2^11 at most.
#[derive(Clone, Copy)]
pub struct Sum<K> {
    high: f64,
    low: f64,
    lost: f64,
    terms: PhantomData<K>,
}

impl<K: Terms> Sum<K> {
    /// A zero that can be told from a sum of zeros. Taking any term clears the sign of `lost`.
    pub const WITHOUT_TERMS: Self = Self { high: 0.0, low: 0.0, lost: -0.0, terms: PhantomData };

    #[inline(always)]
    pub fn has_terms(self) -> bool {
        self.lost.to_bits() != Self::WITHOUT_TERMS.lost.to_bits()
    }

    #[inline(always)]
    fn new(high: f64, low: f64, lost: f64) -> Self {
        Self { high, low, lost, terms: PhantomData }
    }

    #[inline(always)]
    pub fn of([high, low, lost]: Bounded) -> Self {
        Self::new(high, low, lost)
    }

    #[inline(always)]
    pub fn plus(self, term: f64) -> Self {
        let (high, error) = two_sum(self.high, term);
        let (low, dropped) = two_sum(self.low, error);
        Self::new(high, low, self.lost + dropped.abs())
    }

    /// The sum of `values`, in lanes.
    #[inline(always)]
    fn of_groups<T: Element>(groups: &[[T; LANES]]) -> Self {
        let [mut high, mut low, mut lost] = [[0.0; LANES]; 3];
        for group in groups {
            for lane in 0..LANES {
                let sum = Self::new(high[lane], low[lane], lost[lane]).take(group[lane].into(), 0);
                (high[lane], low[lane], lost[lane]) = (sum.high, sum.low, sum.lost);
            }
        }
        // As in `sum_in_lanes`, this keeps the lanes in vectors.
        let [mut high, mut low, mut lost] = black_box([high, low, lost]);
        for half in [8, 4, 2, 1] {
            for lane in 0..half {
                let other = Self::new(high[lane + half], low[lane + half], lost[lane + half]);
                let sum = Self::new(high[lane], low[lane], lost[lane]).append(other);
                (high[lane], low[lane], lost[lane]) = (sum.high, sum.low, sum.lost);
            }
        }
        Self::new(high[0], low[0], lost[0])
    }

    /// The sum of `values` in plain lanes, with a bound on what those lose.
    #[inline(always)]
    fn roughly<T: Element>(values: &[T]) -> Self {
        let [mut sums, mut sizes] = [[0.0; LANES]; 2];
        let (groups, rest) = values.as_chunks::<LANES>();
        for group in groups {
            for lane in 0..LANES {
                let term = K::term(group[lane].into());
                sums[lane] += term;
                sizes[lane] += term.abs();
            }
        }
        // As in `sum_in_lanes`, this keeps the lanes in vectors.
        let [mut sums, mut sizes] = black_box([sums, sizes]);
        for (lane, &value) in rest.iter().enumerate() {
            sums[lane] += K::term(value.into());
            sizes[lane] += K::term(value.into()).abs();
        }
        // Each addition that a term passes through loses at most 2^-53 of it.
        let additions = groups.len() + 1 + LANES.ilog2() as usize;
        Self::new(combined(sums), 0.0, additions as f64 * ROUNDOFF * combined(sizes))
    }

    /// The rounding of a number that lies within about `doubt` of `head + tail`.
    #[inline(always)]
    fn decide(self, head: f64, tail: f64, doubt: f64) -> u64 {
        // The margin also covers the roundings of `doubt` and of the two ends.
        let margin = if doubt == 0.0 { 0.0 } else { 2.0 * (doubt + tail.abs() * f64::EPSILON) };
        let (least, most) = (tail - margin, tail + margin);
        if !K::IS_SINGLE {
            // An overflow on the way leaves a NaN, or an infinity that the exact sum may not be.
            let (least, most) = (head + least, head + most);
            return if least == most && most.is_finite() { most.to_bits() } else { OPEN };
        }
        let (least, most) = (sum_as_f32(head, least), sum_as_f32(head, most));
        let finite = if least == most { most.into() } else { OPEN };
        // `high` is finite if all terms are.
        let other = if self.high.is_nan() { NAN_F32 } else { (self.high as f32).to_bits() };
        if self.high.is_finite() { finite } else { other.into() }
    }
}

impl<K: Terms> Accumulator for Sum<K> {
    const FIELDS: usize = 3;
    const IS_ROUNDED: bool = true;
    const SCANS: bool = K::IS_WORD;
    const SHORTEST_RUN: usize = if K::IS_SINGLE && !K::IS_WORD { LONG } else { 16 };

    #[inline(always)]
    fn from_fields([high, low, lost]: [u64; 3]) -> Self {
        Self::new(f64::from_bits(high), f64::from_bits(low), f64::from_bits(lost))
    }

    #[inline(always)]
    fn fields(self) -> [u64; 3] {
        [self.high.to_bits(), self.low.to_bits(), self.lost.to_bits()]
    }

    #[inline(always)]
    fn take(self, value: u64, _: usize) -> Self {
        self.plus(K::term(value))
    }

    #[inline(always)]
    fn take_run<T: Element>(mut self, values: &[T], _: usize) -> Self {
        if K::IS_ROUGH && K::IS_SINGLE {
            return self.append(Self::roughly(values));
        }
        if K::IS_ROUGH {
            return self.append(Self::of(sum_of_doubles(cast_slice(values), None)));
        }
        if !K::IS_SINGLE && values.len() <= CUT_TWICE {
            return self.append(Self::of(sum_cut_twice(cast_slice(values))));
        }
        if K::IS_WORD
            && let Some(sum) = sum_if_narrow(cast_slice(values))
        {
            return self.plus(sum);
        }
        let (groups, rest) = values.as_chunks();
        for &value in rest {
            self = self.take(value.into(), 0);
        }
        self.append(Self::of_groups(groups))
    }

    #[inline(always)]
    fn append(self, later: Self) -> Self {
        let sum = self.plus(later.high);
        let (low, dropped) = two_sum(sum.low, later.low);
        Self::new(sum.high, low, sum.lost + later.lost + dropped.abs())
    }

    #[inline(always)]
    fn result(self) -> u64 {
        self.decide(self.high, self.low, self.lost)
    }

    #[inline(always)]
    fn quotient(self, divisor: f64) -> u64 {
        // The remainder of a rounded division by a whole number is exact, even among the subnormals.
        let (sum, error) = two_sum(self.high, self.low);
        let head = sum / divisor;
        let (remainder, dropped) = two_sum((-head).mul_add(divisor, sum), error);
        let tail = remainder / divisor;
        let left = (-tail).mul_add(divisor, remainder);
        let lost = self.lost + dropped.abs() + left.abs();
        // A tiny bound is kept whole, since its quotient could underflow.
        self.decide(head, tail, (lost * divisor.recip()).max(lost.min(f64::MIN_POSITIVE)))
    }
}
