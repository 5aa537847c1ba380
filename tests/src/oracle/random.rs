//! Philox4x32-10 as its paper gives it, and the distributions in exact arithmetic.

use std::f64::consts::{FRAC_1_SQRT_2, PI};

use isobit::Generator;
use num_bigint::BigUint;

const MULTIPLIERS: [u32; 2] = [0xD251_1F53, 0xCD9E_8D57];

fn round_keys([first, second]: [u32; 2]) -> impl DoubleEndedIterator<Item = [u32; 2]> {
    (0..10u32).map(move |round| {
        [
            first.wrapping_add(round.wrapping_mul(0x9E37_79B9)),
            second.wrapping_add(round.wrapping_mul(0xBB67_AE85)),
        ]
    })
}

fn halves(value: u64) -> [u32; 2] {
    [value as u32, (value >> 32) as u32]
}

fn joined(low: u32, high: u32) -> u64 {
    u64::from(high) << 32 | u64::from(low)
}

fn product(word: u32, multiplier: usize) -> [u32; 2] {
    halves(u64::from(word) * u64::from(MULTIPLIERS[multiplier]))
}

pub fn philox(counter: [u32; 4], key: [u32; 2]) -> [u32; 4] {
    round_keys(key).fold(counter, |[a, b, c, d], key| {
        let ([a_low, a_high], [c_low, c_high]) = (product(a, 0), product(c, 1));
        [c_high ^ b ^ key[0], c_low, a_high ^ d ^ key[1], a_low]
    })
}

/// The counter that gives a block.
fn counter_of(block: [u32; 4], key: [u32; 2]) -> [u32; 4] {
    // An odd number to the power 2^31 - 1 is its inverse.
    let [first, second] = MULTIPLIERS.map(|multiplier| multiplier.wrapping_pow(u32::MAX / 2));
    round_keys(key).rfold(block, |[e, f, g, h], key| {
        let (a, c) = (h.wrapping_mul(first), f.wrapping_mul(second));
        [a, product(c, 1)[1] ^ e ^ key[0], c, product(a, 0)[1] ^ g ^ key[1]]
    })
}

/// A generator whose next words are these.
pub fn about_to_give(block: [u32; 4]) -> Generator {
    let of_seed = |seed: u64| {
        let [a, b, c, d] = counter_of(block, halves(seed));
        Some(Generator { seed, stream: joined(c, d), position: joined(a, b).checked_mul(4)? })
    };
    (0..).find_map(of_seed).expect("a quarter of the counters are in reach")
}

/// The next `count` elements of so many words each, as numbers with their low word first.
pub fn elements(generator: &Generator, words: u32, count: usize) -> Vec<u128> {
    let word = |position: u64| {
        let ([a, b], [c, d]) = (halves(position / 4), halves(generator.stream));
        u128::from(philox([a, b, c, d], halves(generator.seed))[position as usize % 4])
    };
    let first = u128::from(generator.position).div_ceil(words.into());
    let element = |number: u128| {
        let positions = number * u128::from(words)..(number + 1) * u128::from(words);
        positions.rfold(0, |bits, position| bits << 32 | word(position as u64))
    };
    (first..).take(count).map(element).collect()
}

/// The integer from `low` to `high` that a fraction of so many words picks.
pub fn integer(fraction: u128, words: u32, [low, high]: [i128; 2]) -> i128 {
    let product = BigUint::from(fraction) * BigUint::from((high - low + 1) as u128);
    low + i128::try_from(product >> (32 * words)).expect("it is below the span")
}

/// The share of normal variates below `x`.
pub fn normal_share(x: f64) -> f64 {
    libm::erfc(-x * FRAC_1_SQRT_2) / 2.0
}

/// How far `got` is from the normal variate of these `width` bits, as a part of it. It takes one step of Newton's
/// method on the host's error function.
pub fn normal_error(got: f64, bits: u64, width: u32) -> f64 {
    let (whole, is_negative) = (1u128 << width, bits >> (width - 1) == 1);
    let odd = (2 * u128::from(bits) + 1) % whole;
    let size = if is_negative { -got } else { got };
    let excess = match odd < whole / 2 {
        true => libm::erf(size * FRAC_1_SQRT_2) - odd as f64 / whole as f64,
        false => (whole - odd) as f64 / whole as f64 - libm::erfc(size * FRAC_1_SQRT_2),
    };
    let slope = (2.0 / PI).sqrt() * (-size * size / 2.0).exp();
    (excess / slope / size).abs()
}
