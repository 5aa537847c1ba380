//! A nearly exact sum of a run of `f64`s, by Rump's extraction.
//!
//! Adding and subtracting a power of two far above every term cuts each exactly in two. The high pieces are
//! multiples of one unit and add up exactly, so only the tiny low pieces are rounded.

use pulp::{Arch, Simd, WithSimd};

use super::plain::{Bounded, ROUNDOFF};

/// The sum of `values`, given the largest size among them if that is known. It is a NaN if any is not
/// finite, or is near to overflowing.
pub fn sum_of_doubles(values: &[f64], largest: Option<f64>) -> Bounded {
    Arch::new().dispatch(Extraction { values, largest })
}

struct Extraction<'a> {
    values: &'a [f64],
    largest: Option<f64>,
}

/// The vectors that are added side by side.
const VECTORS: usize = 4;

/// The largest size among some vectors.
#[inline(always)]
fn largest_size<S: Simd>(simd: S, whole: &[S::f64s], last: S::f64s) -> f64 {
    let (groups, rest) = whole.as_chunks::<VECTORS>();
    let mut sizes = [simd.abs_f64s(last); VECTORS];
    for group in groups {
        for (size, &values) in sizes.iter_mut().zip(group) {
            *size = simd.max_f64s(*size, simd.abs_f64s(values));
        }
    }
    let [a, b, c, d] = sizes;
    let mut size = simd.max_f64s(simd.max_f64s(a, b), simd.max_f64s(c, d));
    for &values in rest {
        size = simd.max_f64s(size, simd.abs_f64s(values));
    }
    simd.reduce_max_f64s(size)
}

/// A power of two that cuts so many terms, none of them above `largest`.
#[inline(always)]
fn splitter_for(largest: f64, len: usize) -> f64 {
    let power = f64::from_bits(largest.to_bits() & f64::INFINITY.to_bits());
    power.max(f64::MIN_POSITIVE) * (4 * len.next_power_of_two()) as f64
}

/// The high and the low pieces.
#[inline(always)]
fn cut<S: Simd>(simd: S, values: S::f64s, splitters: S::f64s) -> [S::f64s; 2] {
    let high = simd.sub_f64s(simd.add_f64s(values, splitters), splitters);
    [high, simd.sub_f64s(values, high)]
}

impl WithSimd for Extraction<'_> {
    type Output = Bounded;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Bounded {
        let (len, (whole, tail)) = (self.values.len(), S::as_simd_f64s(self.values));
        let last = simd.partial_load_f64s(tail);
        let largest = match self.largest {
            Some(largest) => largest,
            None => largest_size(simd, whole, last),
        };
        let splitter = splitter_for(largest, len);

        let (zero, splitters) = (simd.splat_f64s(0.0), simd.splat_f64s(splitter));
        let (mut highs, mut lows) = ([zero; VECTORS], [zero; VECTORS]);
        [highs[0], lows[0]] = cut(simd, last, splitters);
        let (mut low_bits, (groups, rest)) = (lows[0], whole.as_chunks::<VECTORS>());
        for group in groups {
            for ((highs, lows), &values) in highs.iter_mut().zip(&mut lows).zip(group) {
                let [high, low] = cut(simd, values, splitters);
                (*highs, *lows) = (simd.add_f64s(*highs, high), simd.add_f64s(*lows, low));
                low_bits = simd.or_f64s(low_bits, low);
            }
        }
        for &values in rest {
            let [high, low] = cut(simd, values, splitters);
            (highs[0], lows[0]) = (simd.add_f64s(highs[0], high), simd.add_f64s(lows[0], low));
            low_bits = simd.or_f64s(low_bits, low);
        }
        let total = |[a, b, c, d]: [S::f64s; VECTORS]| {
            simd.reduce_sum_f64s(simd.add_f64s(simd.add_f64s(a, b), simd.add_f64s(c, d)))
        };
        let is_exact = bytemuck::cast_slice(&[low_bits]).iter().all(|&low: &f64| low == 0.0);

        // No low piece is above 2^-53 of the splitter, and none passes through more additions than there are.
        let lost = splitter * ((len * len) as f64 * ROUNDOFF * ROUNDOFF);
        [total(highs), total(lows), if is_exact { 0.0 } else { lost.max(f64::MIN_POSITIVE) }]
    }
}

/// As [`sum_of_doubles`], where the low pieces are cut again. Usually nothing is then lost, so that
/// ties are decided too.
pub fn sum_cut_twice(values: &[f64]) -> Bounded {
    Arch::new().dispatch(CutTwice(values))
}

struct CutTwice<'a>(&'a [f64]);

impl WithSimd for CutTwice<'_> {
    type Output = Bounded;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Bounded {
        let (len, (whole, tail)) = (self.0.len(), S::as_simd_f64s(self.0));
        let last = simd.partial_load_f64s(tail);
        let first = splitter_for(largest_size(simd, whole, last), len);
        let second = splitter_for(first * ROUNDOFF, len);
        let (firsts, seconds) = (simd.splat_f64s(first), simd.splat_f64s(second));

        let [mut highs, mut middles, mut dropped] = [simd.splat_f64s(0.0); 3];
        for number in 0..=whole.len() {
            let [high, rest] = cut(simd, whole.get(number).copied().unwrap_or(last), firsts);
            let [middle, low] = cut(simd, rest, seconds);
            (highs, middles) = (simd.add_f64s(highs, high), simd.add_f64s(middles, middle));
            dropped = simd.add_f64s(dropped, simd.abs_f64s(low));
        }
        [simd.reduce_sum_f64s(highs), simd.reduce_sum_f64s(middles), simd.reduce_sum_f64s(dropped)]
    }
}
