//! The sum of a run of floats, or of their products, in plain `f64`s with a bound on what those lose.

use std::hint::black_box;

use pulp::{Arch, Simd, WithSimd};

use super::lanes::RUN;

/// Independent sums along one run. They hide the latency of an addition.
const LANES: usize = 16;
/// The most that one addition loses, as a part of its result.
pub const ROUNDOFF: f64 = f64::EPSILON / 2.0;

/// What the terms of a sum are.
pub trait Kind: Default + Send + Sync + 'static {
    /// Whether a term is the square of an element, and not the element.
    const IS_SQUARE: bool = false;
    /// Whether a term is the product of an element and its factor. Each line must then be a range of a block.
    const IS_PRODUCT: bool = false;
}

#[derive(Default)]
pub struct Elements;
#[derive(Default)]
pub struct Squares;
#[derive(Default)]
pub struct Products;

impl Kind for Elements {}

impl Kind for Squares {
    const IS_SQUARE: bool = true;
}

impl Kind for Products {
    const IS_PRODUCT: bool = true;
}

#[inline(always)]
pub fn widened(bits: u32) -> f64 {
    f32::from_bits(bits).into()
}

/// The extreme sizes among some `f32`s, with their signs shifted out.
#[derive(Clone, Copy)]
pub struct Sizes {
    /// One less than the smallest but 0. One less than a zero is the largest word, so zeros do not count.
    pub below_smallest: u32,
    pub largest: u32,
}

impl Sizes {
    pub const NONE: Self = Self { below_smallest: u32::MAX, largest: 0 };

    #[inline(always)]
    pub fn with(self, bits: u32) -> Self {
        let size = bits << 1;
        let below_smallest = self.below_smallest.min(size.wrapping_sub(1));
        Self { below_smallest, largest: self.largest.max(size) }
    }

    #[inline(always)]
    fn of(values: &[u32]) -> Self {
        let mut sizes = Self::NONE;
        for &bits in values {
            sizes = sizes.with(bits);
        }
        sizes
    }

    /// Whether the exponents lie so close together that an `f64` holds every sum of so many terms.
    #[inline(always)]
    fn sum_exactly(self, terms: usize) -> bool {
        let spread = (self.largest >> 24).saturating_sub(self.below_smallest >> 24);
        let growth = terms.next_power_of_two().ilog2();
        f32::MANTISSA_DIGITS + spread + growth <= f64::MANTISSA_DIGITS
    }

    /// A bound on what a plain sum of so many terms loses.
    #[inline(always)]
    pub fn lost(self, terms: usize) -> f64 {
        let bound = (terms * terms) as f64 * ROUNDOFF * widened(self.largest >> 1);
        if self.sum_exactly(terms) { 0.0 } else { bound }
    }
}

/// The sum of `term` of each of `values`.
#[inline(always)]
fn sum_in_lanes(values: &[u32], term: impl Fn(f64) -> f64) -> f64 {
    let mut sums = [0.0; LANES];
    let (groups, rest) = values.as_chunks::<LANES>();
    for group in groups {
        for (sum, &value) in sums.iter_mut().zip(group) {
            *sum += term(widened(value));
        }
    }
    // If the compiler sees how the lanes are combined, it makes scalars of them, also in the loop above.
    let rest = rest.iter().fold(0.0, |sum, &value| sum + term(widened(value)));
    combined(black_box(sums)) + rest
}

/// The sum of the products of `values` and `factors`, and the sum of their sizes.
#[inline(always)]
fn sum_of_products(values: &[u32], factors: &[u32]) -> (f64, f64) {
    let (mut sums, mut sizes) = ([0.0; LANES], [0.0; LANES]);
    let (groups, rest) = values.as_chunks::<LANES>();
    let (factor_groups, rest_of_factors) = factors.as_chunks::<LANES>();
    for (group, factors) in groups.iter().zip(factor_groups) {
        for lane in 0..LANES {
            let product = widened(group[lane]) * widened(factors[lane]);
            sums[lane] += product;
            sizes[lane] += product.abs();
        }
    }
    // As in `sum_in_lanes`, this keeps the lanes in vectors.
    let (mut sum, mut size) = (combined(black_box(sums)), combined(black_box(sizes)));
    for (&value, &factor) in rest.iter().zip(rest_of_factors) {
        let product = widened(value) * widened(factor);
        sum += product;
        size += product.abs();
    }
    (sum, size)
}

/// The sum of the lanes, by halves.
#[inline(always)]
pub fn combined(mut lanes: [f64; LANES]) -> f64 {
    for half in [8, 4, 2, 1] {
        for lane in 0..half {
            lanes[lane] += lanes[lane + half];
        }
    }
    lanes[0]
}

/// A sum as a high part, a low part, and a bound on what those lose.
pub type Bounded = [f64; 3];

/// The most additions that one of so many terms passes through: in its lane, between lanes, and with the rest.
#[inline(always)]
fn additions(terms: usize) -> f64 {
    (terms / LANES + LANES.ilog2() as usize + LANES) as f64
}

/// The sum of a run of `f32`s, if their exponents lie so close together that an `f64` holds every partial sum.
#[inline(always)]
pub fn sum_if_narrow(values: &[u32]) -> Option<f64> {
    match Sizes::of(values).sum_exactly(values.len()) {
        true => Some(sum_in_lanes(values, |x| x)),
        false => None,
    }
}

/// The sum of the terms of a run of at most [`RUN`] elements.
#[inline(always)]
pub fn sum_of_run<K: Kind>(values: &[u32], factors: &[u32], space: &mut Vec<f64>) -> Bounded {
    let part_lost = additions(values.len()) * ROUNDOFF;
    if K::IS_PRODUCT {
        let (sum, size) = sum_of_products(values, factors);
        return [sum, 0.0, part_lost * size];
    }
    if K::IS_SQUARE {
        let sum = sum_in_lanes(values, |x| x * x);
        return [sum, 0.0, part_lost * sum];
    }
    let sizes = Sizes::of(values);
    // A sum with a term that is not finite is the plain one.
    if sizes.sum_exactly(values.len()) || !widened(sizes.largest >> 1).is_finite() {
        return [sum_in_lanes(values, |x| x), 0.0, 0.0];
    }
    space.resize(RUN, 0.0);
    space.iter_mut().zip(values).for_each(|(wide, &value)| *wide = widened(value));
    let largest = Some(widened(sizes.largest >> 1));
    Arch::new().dispatch(Extraction { values: &space[..values.len()], largest })
}

/// The sum of a run of `f64`s. It is a NaN if any is not finite, or is near to overflowing.
pub fn sum_of_doubles(values: &[f64]) -> Bounded {
    Arch::new().dispatch(Extraction { values, largest: None })
}

/// Rump's extraction. Adding and subtracting a power of two far above every term cuts each exactly in two.
/// The high pieces are multiples of one unit and add up exactly, so only the tiny low pieces are rounded.
struct Extraction<'a> {
    values: &'a [f64],
    /// The largest size among them, if it is known.
    largest: Option<f64>,
}

/// The vectors that are added side by side.
const VECTORS: usize = 4;

#[inline(always)]
fn largest_size<S: Simd>(simd: S, groups: &[[S::f64s; VECTORS]], rest: &[f64]) -> f64 {
    let mut sizes = [simd.splat_f64s(0.0); VECTORS];
    for group in groups {
        for (size, &values) in sizes.iter_mut().zip(group) {
            *size = simd.max_f64s(*size, simd.abs_f64s(values));
        }
    }
    let [a, b, c, d] = sizes;
    let of_groups = simd.reduce_max_f64s(simd.max_f64s(simd.max_f64s(a, b), simd.max_f64s(c, d)));
    rest.iter().fold(of_groups, |size, value| size.max(value.abs()))
}

impl WithSimd for Extraction<'_> {
    type Output = Bounded;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Bounded {
        let len = self.values.len();
        let groups = S::as_simd_f64s(self.values).0.as_chunks::<VECTORS>().0;
        let rest = &self.values[groups.len() * VECTORS * S::F64_LANES..];
        let largest = match self.largest {
            Some(largest) => largest,
            None => largest_size(simd, groups, rest),
        };
        let power = f64::from_bits(largest.to_bits() & f64::INFINITY.to_bits());
        let splitter = power.max(f64::MIN_POSITIVE) * (4 * len.next_power_of_two()) as f64;

        let (zero, splitters) = (simd.splat_f64s(0.0), simd.splat_f64s(splitter));
        let (mut highs, mut lows, mut low_bits) = ([zero; VECTORS], [zero; VECTORS], zero);
        for group in groups {
            for ((highs, lows), &values) in highs.iter_mut().zip(&mut lows).zip(group) {
                let high = simd.sub_f64s(simd.add_f64s(values, splitters), splitters);
                let low = simd.sub_f64s(values, high);
                *highs = simd.add_f64s(*highs, high);
                *lows = simd.add_f64s(*lows, low);
                low_bits = simd.or_f64s(low_bits, low);
            }
        }
        let total = |[a, b, c, d]: [S::f64s; VECTORS]| {
            simd.reduce_sum_f64s(simd.add_f64s(simd.add_f64s(a, b), simd.add_f64s(c, d)))
        };
        let (mut high_sum, mut low_sum) = (total(highs), total(lows));
        let mut is_exact = bytemuck::cast_slice(&[low_bits]).iter().all(|&low: &f64| low == 0.0);
        for &value in rest {
            let high = (value + splitter) - splitter;
            high_sum += high;
            low_sum += value - high;
            is_exact &= value == high;
        }

        // No low piece is above 2^-53 of the splitter, and none passes through more additions than there are.
        let lost = splitter * ((len * len) as f64 * ROUNDOFF * ROUNDOFF);
        [high_sum, low_sum, if is_exact { 0.0 } else { lost.max(f64::MIN_POSITIVE) }]
    }
}
