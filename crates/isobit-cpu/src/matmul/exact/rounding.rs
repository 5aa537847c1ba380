//! From the `f64` sum of two lines' products to the correctly rounded `f32`.

use super::lines::Line;
use crate::long_sum::{Expansion, absorb};
use crate::scalar::Real;

/// The sums that run side by side.
const LANES: usize = 16;
/// The relative error of one rounding, and a thousandth more for the errors of the norms and of the bound itself.
const ROUNDING: f64 = 1.001 * f64::EPSILON / 2.0;
/// Multiples of one power of two are added with no rounding while they are below this many times it.
const EXACT_SPAN: f64 = (1u64 << 52) as f64;
/// The bits of an `f64` below its exponent.
const FRACTION: u64 = (1 << 52) - 1;

/// The doubt of a sum whose terms have met up to `additions` additions, where one of its lines has
/// this norm and the other has the norm 1.
#[inline(always)]
pub fn doubt(additions: usize, norm: f64) -> f64 {
    // Each end of the bound is rounded too.
    (additions + 2) as f64 * ROUNDING * norm
}

/// The roundings of the least and the largest number within `doubt` of `sum`.
#[inline(always)]
pub fn ends(sum: f64, doubt: f64) -> [f32; 2] {
    [(sum - doubt) as f32, (sum + doubt) as f32]
}

/// The rounding of a `sum` whose terms have met up to `additions` additions, or a NaN if that is open. Its two lines
/// have these norms and spans.
#[inline(always)]
pub fn rounded(sum: f64, additions: usize, [norm, span]: [f64; 2], other: [f64; 2]) -> f32 {
    let doubt = doubt(additions, norm) * other[0];
    decided(sum, if span * other[1] < EXACT_SPAN { 0.0 } else { doubt })
}

/// The result where [`rounded`] is open.
#[inline(always)]
pub fn settled(sum: f64, a: Line<'_>, b: Line<'_>) -> f32 {
    let overlap = a.marks.iter().zip(b.marks).map(|(a, b)| a & b);
    // A sum that is not finite is right as it is, and so is one whose terms are all 0.
    if !sum.is_finite() || (sum == 0.0 && overlap.fold(0, |any, word| any | word) == 0) {
        return (sum as f32).canonical();
    }
    summed_again(a.values, b.values, a.norm * b.norm)
}

/// The `f32` that every number within `doubt` of `sum` rounds to, or a NaN if there is none.
#[inline(always)]
fn decided(sum: f64, doubt: f64) -> f32 {
    let [below, above] = ends(sum, doubt);
    if below.to_bits() == above.to_bits() { above } else { f32::NAN }
}

/// The rounded dot product of two finite lines, whose norms have the product `size`.
#[inline(always)]
fn summed_again(a: &[f64], b: &[f64], size: f64) -> f32 {
    let (mut sums, mut errors) = ([0.0; LANES], [0.0; LANES]);
    let ((a_runs, a_rest), (b_runs, b_rest)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
    for (a, b) in a_runs.iter().zip(b_runs) {
        for lane in 0..LANES {
            errors[lane] += absorb(&mut sums[lane], a[lane] * b[lane]);
        }
    }
    // If the compiler sees the sums taken one by one, it makes scalars of them in the loop above too.
    let (sums, errors) = std::hint::black_box((sums, errors));
    let (mut sum, mut error) = (0.0, errors.iter().sum::<f64>());
    for term in sums.into_iter().chain(a_rest.iter().zip(b_rest).map(|(a, b)| a * b)) {
        error += absorb(&mut sum, term);
    }
    // A term meets at most this many additions, and so does each of their errors.
    let steps = (a_runs.len() + 3 * LANES) as f64;
    let doubt = (steps * ROUNDING).powi(2) * size + 4.0 * ROUNDING * (sum + error).abs();
    let rounded = decided(sum + error, doubt);
    if rounded.is_nan() { summed_exactly(a, b) } else { rounded }
}

/// The same by integers: each product is added to the bin of its 32 exponents.
fn summed_exactly(a: &[f64], b: &[f64]) -> f32 {
    /// The biased exponent at which the first bin starts, below that of the least product.
    const LOWEST: u64 = 704;
    /// A bin is three pieces of this many bits, each of which an `f64` holds.
    const PIECE_BITS: u64 = 42;
    let mut bins = [0i128; 18];
    for (a, b) in a.iter().zip(b).filter(|&(a, b)| a * b != 0.0) {
        let bits = (a * b).to_bits();
        let (size, sign) = ((bits & FRACTION) as i64 + (1 << 52), bits as i64 >> 63);
        let exponent = (bits >> 52 & 0x7FF) - LOWEST;
        bins[exponent as usize / 32] += i128::from((size ^ sign) - sign) << (exponent % 32);
    }
    let mut sum = Expansion::default();
    for (exponent, bin) in (LOWEST..).step_by(32).zip(bins).filter(|&(_, bin)| bin != 0) {
        for shift in [0, PIECE_BITS, 2 * PIECE_BITS] {
            let piece = (bin.unsigned_abs() >> shift) as i64 & ((1 << PIECE_BITS) - 1);
            let unit = f64::from_bits((exponent + shift - 52) << 52);
            sum.add((bin.signum() as i64 * piece) as f64 * unit);
        }
    }
    let nearest = sum.rounded();
    sum.add(-nearest);
    // Of the two `f64`s around a sum, the odd one rounds to the same `f32` as the sum does.
    let odd = match sum.rounded() {
        rest if rest == 0.0 || nearest.to_bits() % 2 == 1 => nearest,
        rest if rest > 0.0 => nearest.next_up(),
        _ => nearest.next_down(),
    };
    odd as f32
}
