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
