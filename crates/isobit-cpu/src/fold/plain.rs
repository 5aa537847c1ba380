//! The sum of a run of `f32`s, or of their products, in plain `f64`s with a bound on what those lose.

use std::array;
use std::hint::black_box;

use super::Factors;
use super::extraction::sum_of_doubles;
use super::lanes::RUN;

/// Independent sums along one run. They hide the latency of an addition.
const LANES: usize = 16;
/// The `LANES` masks from place `n` on keep the last `n` words of a group.
static TAIL_MASKS: &[u32] = [[0; LANES], [u32::MAX; LANES]].as_flattened();
/// The most that one addition loses, as a part of its result.
pub const ROUNDOFF: f64 = f64::EPSILON / 2.0;

/// What the terms of a sum are.
pub trait Kind: Default + Send + Sync + 'static {
    /// What an element is multiplied by, unless it is a term itself.
    const FACTORS: Option<Factors>;
    const IS_SQUARE: bool = matches!(Self::FACTORS, Some(Factors::Same));
    /// Whether each line is sure to be a range of a block.
    const IS_IN_RUNS: bool = matches!(Self::FACTORS, Some(Factors::Each | Factors::Scales));
    /// Whether products are added by extraction, which loses far less.
    const IS_EXTRACTED: bool = false;
}

#[derive(Default)]
pub struct Elements;
#[derive(Default)]
pub struct Squares;
#[derive(Default)]
pub struct ScaledSquares;
#[derive(Default)]
pub struct Products<const IS_EXTRACTED: bool>;

impl Kind for Elements {
    const FACTORS: Option<Factors> = None;
}

impl Kind for Squares {
    const FACTORS: Option<Factors> = Some(Factors::Same);
}

impl Kind for ScaledSquares {
    const FACTORS: Option<Factors> = Some(Factors::Scales);
}

impl<const IS_EXTRACTED: bool> Kind for Products<IS_EXTRACTED> {
    const FACTORS: Option<Factors> = Some(Factors::Each);
    const IS_EXTRACTED: bool = IS_EXTRACTED;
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

/// The sum that `add` makes of `values`, one at a time in each lane.
#[inline(always)]
fn sum_in_lanes(values: &[u32], add: impl Fn(f64, f32) -> f64) -> f64 {
    let mut sums = [0.0; LANES];
    let (groups, rest) = values.as_chunks::<LANES>();
    for group in groups {
        for (sum, &value) in sums.iter_mut().zip(group) {
            *sum = add(*sum, f32::from_bits(value));
        }
    }
    let rest = rest.iter().fold(0.0, |sum, &value| add(sum, f32::from_bits(value)));
    // If the compiler sees how the lanes are combined, it makes scalars of them, also in the loop above.
    combined(black_box(sums)) + rest
}

#[inline(always)]
fn add_element(sum: f64, x: f32) -> f64 {
    sum + f64::from(x)
}

#[inline(always)]
fn add_square(sum: f64, x: f32) -> f64 {
    sum + f64::from(x) * f64::from(x)
}

/// The sum of the products of `values` and `factors`, and the sum of their sizes.
#[inline(always)]
fn sum_of_products(values: &[u32], factors: &[u32]) -> (f64, f64) {
    let (mut sums, mut sizes) = ([0.0; LANES], [0.0; LANES]);
    let (groups, rest) = values.as_chunks::<LANES>();
    let (factor_groups, rest_of_factors) = factors.as_chunks::<LANES>();
    if let (Some(last), Some(last_factors)) =
        (values.last_chunk::<LANES>(), factors.last_chunk::<LANES>())
    {
        // The rest is taken first, as the end of a group that overlaps the last whole one.
        let masks = &TAIL_MASKS[rest.len()..][..LANES];
        for lane in 0..LANES {
            sums[lane] =
                widened(last[lane] & masks[lane]) * widened(last_factors[lane] & masks[lane]);
            sizes[lane] = sums[lane].abs();
        }
    } else {
        for (&value, &factor) in rest.iter().zip(rest_of_factors) {
            let product = widened(value) * widened(factor);
            sums[0] += product;
            sizes[0] += product.abs();
        }
    }
    for (group, factors) in groups.iter().zip(factor_groups) {
        for lane in 0..LANES {
            let product = widened(group[lane]) * widened(factors[lane]);
            sums[lane] += product;
            sizes[lane] += product.abs();
        }
    }
    // As in `sum_in_lanes`, this keeps the lanes in vectors.
    (combined(black_box(sums)), combined(black_box(sizes)))
}

/// The sum of the lanes, by halves.
#[inline(always)]
pub fn combined(lanes: [f64; LANES]) -> f64 {
    let eight: [f64; 8] = array::from_fn(|lane| lanes[lane] + lanes[lane + 8]);
    let four: [f64; 4] = array::from_fn(|lane| eight[lane] + eight[lane + 4]);
    (four[0] + four[2]) + (four[1] + four[3])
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
        true => Some(sum_in_lanes(values, add_element)),
        false => None,
    }
}

/// The sum of the products of `values` and `factors` by extraction, if all are finite.
#[inline(always)]
fn extracted_products(values: &[u32], factors: &[u32], space: &mut Vec<f64>) -> Option<Bounded> {
    space.resize(space.len().max(values.len()), 0.0);
    // The bits of sizes order as they do, with every NaN above infinity.
    let mut largest = 0;
    for ((product, &value), &factor) in space.iter_mut().zip(values).zip(factors) {
        *product = widened(value) * widened(factor);
        largest = product.abs().to_bits().max(largest);
    }
    let largest = f64::from_bits(largest);
    largest.is_finite().then(|| sum_of_doubles(&space[..values.len()], Some(largest)))
}

/// The sum of the terms of a run of at most [`RUN`] elements.
#[inline(always)]
pub fn sum_of_run<K: Kind>(values: &[u32], factors: &[u32], space: &mut Vec<f64>) -> Bounded {
    if K::IS_EXTRACTED
        && let Some(sum) = extracted_products(values, factors, space)
    {
        return sum;
    }
    let part_lost = additions(values.len()) * ROUNDOFF;
    if let Some(kind) = K::FACTORS {
        let of_squares = |sum: f64| (sum, sum);
        let (sum, size) = match kind {
            Factors::Each => sum_of_products(values, factors),
            Factors::Complex | Factors::ComplexRuns => unreachable!("each part has a real fold"),
            Factors::Same => of_squares(sum_in_lanes(values, add_square)),
            Factors::Scales => {
                let scale = f32::from_bits(factors[0]);
                of_squares(sum_in_lanes(
                    values,
                    #[inline(always)]
                    |sum, x| add_square(sum, x * scale),
                ))
            }
        };
        return [sum, 0.0, part_lost * size];
    }
    let sizes = Sizes::of(values);
    // A sum with a term that is not finite is the plain one.
    if sizes.sum_exactly(values.len()) || !widened(sizes.largest >> 1).is_finite() {
        return [sum_in_lanes(values, add_element), 0.0, 0.0];
    }
    space.resize(RUN, 0.0);
    space.iter_mut().zip(values).for_each(|(wide, &value)| *wide = widened(value));
    sum_of_doubles(&space[..values.len()], Some(widened(sizes.largest >> 1)))
}
