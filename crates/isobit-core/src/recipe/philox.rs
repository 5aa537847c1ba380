//! Philox4x32-10, the counter-based generator of Salmon, Moraes, Dror and Shaw (2011).

use crate::Width;
use crate::trace::{Wide, Word};

const ROUNDS: u32 = 10;
const MULTIPLIERS: [u32; 2] = [0xD251_1F53, 0xCD9E_8D57];
/// What each round adds to the two words of the key.
const KEY_STEPS: [u32; 2] = [0x9E37_79B9, 0xBB67_AE85];
/// The words in a block.
pub const BLOCK_WORDS: u64 = 4;

/// The block with this number in a stream, as two pairs of words.
///
/// Each word is kept in 64 bits, so that a loop over blocks compiles to widening vector multiplications.
#[inline(always)]
pub fn block(number: u64, stream: u64, key: u64) -> [u64; 2] {
    const WORD: u64 = u32::MAX as u64;
    let mut words = [number, number >> 32, stream, stream >> 32];
    let mut keys = [key, key >> 32];
    for _ in 0..ROUNDS {
        let first = (words[0] & WORD) * u64::from(MULTIPLIERS[0]);
        let second = (words[2] & WORD) * u64::from(MULTIPLIERS[1]);
        words =
            [second >> 32 ^ words[1] ^ keys[0], second, first >> 32 ^ words[3] ^ keys[1], first];
        keys[0] = keys[0].wrapping_add(KEY_STEPS[0].into());
        keys[1] = keys[1].wrapping_add(KEY_STEPS[1].into());
    }
    [words[0] & WORD | words[1] << 32, words[2] & WORD | words[3] << 32]
}

/// The word at `position` in a stream, or the pair that has it.
#[inline(always)]
pub fn at(position: u64, stream: u64, key: u64, width: Width) -> u64 {
    let [first, second] = block(position / BLOCK_WORDS, stream, key);
    let pair = if position & 2 == 0 { first } else { second };
    if width == Width::Pair { pair } else { (pair >> (32 * (position & 1))) as u32 as u64 }
}

/// Records [`at`] as steps on words.
pub(super) fn record(position: Wide, stream: Wide, key: Wide, width: Width) -> Wide {
    let number = position >> BLOCK_WORDS.ilog2();
    let mut words: [Word; 4] = [number.low, number.high, stream.low, stream.high];
    for round in 0..ROUNDS {
        let first = Wide::product(words[0], MULTIPLIERS[0]);
        let second = Wide::product(words[2], MULTIPLIERS[1]);
        let low_key = key.low + KEY_STEPS[0].wrapping_mul(round);
        let high_key = key.high + KEY_STEPS[1].wrapping_mul(round);
        words = [
            second.high ^ words[1] ^ low_key,
            second.low,
            first.high ^ words[3] ^ high_key,
            first.low,
        ];
    }
    let pair = Wide::select(
        position.low & 2,
        Wide::new(words[2], words[3]),
        Wide::new(words[0], words[1]),
    );
    if width == Width::Pair { pair } else { (position.low & 1).select(pair.high, pair.low).into() }
}
