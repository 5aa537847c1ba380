//! The sum of a run of floats, or of their products, in plain `f64`s with a bound on what those lose.

use std::hint::black_box;

/// Independent sums along one run. They hide the latency of an addition.
pub const LANES: usize = 32;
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
    pub fn of(values: &[u32]) -> Self {
        let mut sizes = Self::NONE;
        for &bits in values {
            sizes = sizes.with(bits);
        }
        sizes
    }

    /// Whether the exponents lie so close together that an `f64` holds every sum of so many terms.
    #[inline(always)]
    pub fn sum_exactly(self, terms: usize) -> bool {
        let spread = (self.largest >> 24).saturating_sub(self.below_smallest >> 24);
        let growth = terms.next_power_of_two().ilog2();
        f32::MANTISSA_DIGITS + spread + growth <= f64::MANTISSA_DIGITS
    }

    /// A bound on what a sum of so many terms loses, where each passes through so many additions.
    #[inline(always)]
    pub fn lost(self, terms: usize, additions: usize) -> f64 {
        let bound = (terms * additions) as f64 * ROUNDOFF * widened(self.largest >> 1);
        if self.sum_exactly(terms) { 0.0 } else { bound }
    }
}

/// The sum of `term` of each element and its factor, and if `WITH_SIZES` the sum of their sizes.
#[inline(always)]
pub fn sum_in_lanes<const N: usize, const WITH_SIZES: bool>(
    values: &[u32],
    factors: &[u32],
    term: impl Fn(f64, f64) -> f64,
) -> (f64, f64) {
    let [mut sums, mut sizes] = [[0.0; N]; 2];
    let (groups, rest) = values.as_chunks::<N>();
    let (factor_groups, rest_of_factors) = factors.as_chunks::<N>();
    for (group, factors) in groups.iter().zip(factor_groups) {
        for lane in 0..N {
            let term = term(widened(group[lane]), widened(factors[lane]));
            sums[lane] += term;
            sizes[lane] += if WITH_SIZES { term.abs() } else { 0.0 };
        }
    }
    // If the compiler sees how the lanes are combined, it makes scalars of them, also in the loop above.
    let mut sums = black_box(sums);
    let mut sizes = if WITH_SIZES { black_box(sizes) } else { [0.0; N] };
    for (lane, (&value, &factor)) in rest.iter().zip(rest_of_factors).enumerate() {
        let term = term(widened(value), widened(factor));
        sums[lane] += term;
        sizes[lane] += term.abs();
    }
    (combined(sums), if WITH_SIZES { combined(sizes) } else { 0.0 })
}

/// The sum of up to 32 lanes, by halves.
#[inline(always)]
pub fn combined<const N: usize>(mut lanes: [f64; N]) -> f64 {
    for half in [16, 8, 4, 2, 1] {
        for lane in 0..if half < N { half } else { 0 } {
            lanes[lane] += lanes[lane + half];
        }
    }
    lanes[0]
}

/// The sum of the terms of a run, and a bound on what it loses.
#[inline(always)]
pub fn sum_of_run<K: Kind>(values: &[u32], factors: &[u32]) -> (f64, f64) {
    // The additions that a term passes through, in its lane and then between lanes.
    let additions = |lanes: usize| values.len().div_ceil(lanes) + lanes.ilog2() as usize;
    if K::IS_PRODUCT {
        let (sum, size) = sum_in_lanes::<{ LANES / 2 }, true>(values, factors, |x, y| x * y);
        (sum, additions(LANES / 2) as f64 * ROUNDOFF * size)
    } else if K::IS_SQUARE {
        let (sum, _) = sum_in_lanes::<LANES, false>(values, values, |x, _| x * x);
        (sum, additions(LANES) as f64 * ROUNDOFF * sum)
    } else {
        let (sum, _) = sum_in_lanes::<LANES, false>(values, values, |x, _| x);
        (sum, Sizes::of(values).lost(values.len(), additions(LANES)))
    }
}

/// The sum of a run of `f64`s as a high part, a low part, and a bound on what those lose.
///
/// Adding and subtracting a power of two far above every term cuts each exactly in two. The high pieces are
/// multiples of one unit and add up exactly, so only the tiny low pieces are rounded (Rump's extraction).
#[inline(always)]
pub fn sum_of_doubles(values: &[f64]) -> [f64; 3] {
    const LANES: usize = 16;
    const EXPONENT: u32 = 0x7FF0_0000;
    // Only every second word is the top of a value, and the mask clears the others.
    let mut largest = [0; 2 * LANES];
    let (groups, rest) = values.as_chunks::<LANES>();
    let mut padded = [0.0; LANES];
    padded[..rest.len()].copy_from_slice(rest);
    for groups in [groups, &[padded]] {
        for group in groups {
            let exponents = group.map(|value| value.to_bits() & u64::from(EXPONENT) << 32);
            let words: [u32; 2 * LANES] = bytemuck::cast(exponents);
            largest.iter_mut().zip(words).for_each(|(largest, word)| *largest = word.max(*largest));
        }
    }
    let exponent = black_box(largest).into_iter().fold(1 << 20, u32::max);
    // An overflow here makes the sum a NaN, which decides nothing.
    let room = (4 * values.len().next_power_of_two()) as f64;
    let splitter = f64::from_bits(u64::from(exponent) << 32) * room;

    let [mut highs, mut lows] = [[0.0; LANES]; 2];
    let mut low_bits = [0; 4];
    for groups in [groups, &[padded]] {
        for group in groups {
            for lane in 0..LANES {
                let high = (group[lane] + splitter) - splitter;
                let low = group[lane] - high;
                highs[lane] += high;
                lows[lane] += low;
                low_bits[lane % 4] |= low.to_bits();
            }
        }
    }
    let ([highs, lows], low_bits) = black_box(([highs, lows], low_bits));
    let additions = groups.len() + 1 + LANES.ilog2() as usize;
    // A bound that underflows is raised to the least number, below which nothing can be lost.
    let lost = splitter * ((additions * values.len()) as f64 * ROUNDOFF * ROUNDOFF) + f64::from_bits(1);
    let is_exact = low_bits.iter().all(|&bits| bits << 1 == 0);
    [combined(highs), combined(lows), if is_exact { 0.0 } else { lost }]
}
