//! Roots of unity, from Taylor's series in 128-bit fixed point.

use crate::{DType, float_mode};

const QUARTER_PI_Q128: u128 = 0xC90F_DAA2_2168_C234_C4C6_628B_80DC_1CD1;

/// `1 / n!` in Q127. Up to pi/4, the first term that is left out is below 2^-128.
const INVERSE_FACTORIALS: [u128; 32] = {
    let mut inverses = [1 << 127; 32];
    let mut n = 2;
    while n < inverses.len() {
        inverses[n] = inverses[n - 1] / n as u128;
        n += 1;
    }
    inverses
};

/// The product over 2^128. It is too low by less than 3.
fn mul_high(a: u128, b: u128) -> u128 {
    let [a_high, a_low] = [a >> 64, a & u128::from(u64::MAX)];
    let [b_high, b_low] = [b >> 64, b & u128::from(u64::MAX)];
    a_high * b_high + ((a_high * b_low) >> 64) + ((a_low * b_high) >> 64)
}

/// The cosine and the sine of `pi/4 * part / whole` in Q127, to within 2^-120. The part is at most the whole.
fn in_first_octant(part: u64, whole: u64) -> [u128; 2] {
    let (dividend, whole) = (u128::from(part) << 63, u128::from(whole));
    let fraction_q127 = (dividend / whole) << 64 | (((dividend % whole) << 64) / whole);
    let angle = mul_high(fraction_q127, QUARTER_PI_Q128) << 1;
    let square = mul_high(angle, angle);
    let mut sums = [0; 2];
    for [even, odd] in INVERSE_FACTORIALS.as_chunks().0.iter().rev() {
        sums = [even - mul_high(sums[0], square), odd - mul_high(sums[1], square)];
    }
    [sums[0], mul_high(sums[1], angle)]
}

/// The parts of `exp(-2 pi i power / order)`, each rounded to the float type `part`. The order is at most 2^32.
pub fn root_of_unity(power: u64, order: u64, part: DType) -> [f64; 2] {
    let eighths = 8 * (power % order);
    let (octant, rest) = (eighths / order, eighths % order);
    let from_axis = if octant % 2 == 0 { rest } else { order - rest };
    let mut sizes = in_first_octant(from_axis, order);
    if matches!(octant, 1 | 2 | 5 | 6) {
        sizes.reverse();
    }
    let rounded = |size: u128, is_negative: bool| {
        let scaled = if part == DType::F64 { size as f64 } else { f64::from(size as f32) };
        let value = scaled / (1u128 << 127) as f64;
        if is_negative { -value } else { value }
    };
    float_mode::with_default(|| {
        [rounded(sizes[0], (2..6).contains(&octant)), rounded(sizes[1], octant < 4)]
    })
}
