//! Finding an element's words in a stream, and drawing whole arrays.

use std::ops::RangeBounds;

use isobit_core::ir::Typed;
use isobit_core::recipe::philox::BLOCK_WORDS;
use isobit_core::trace::{Wide, Word};
use isobit_core::{DType, Result, Width};

use super::distribution::Distribution;
use super::generator::Generator;
use crate::array::AnyArray;
use crate::device::Device;
use crate::engine::{Operands, must_index};
use crate::expr::Value;
use crate::ops::create::computed;
use crate::ops::order::Sort;

/// The bits of a position that tell its place in a block.
const IN_BLOCK: u64 = BLOCK_WORDS - 1;

/// `start + offset`, wrapping.
///
/// The blocks and the places in them are added apart, and the place of `start` is part of the program. A GPU's compiler
/// can then see which of a thread's four elements have the same block, and compute that once.
fn position(start: u64, offset: Wide) -> Wide {
    let start_block = Wide::param(start, Width::Pair) & !IN_BLOCK;
    let block = Typed::Add64.of(&[offset & !IN_BLOCK, start_block]);
    if start & IN_BLOCK == 0 {
        return block | offset & IN_BLOCK;
    }
    let place: Word = (offset.low & IN_BLOCK as u32) + (start & IN_BLOCK) as u32;
    let carry = place & BLOCK_WORDS as u32;
    Typed::Add64.of(&[block, carry.into()]) | place & IN_BLOCK as u32
}

impl Generator {
    /// Where the next element of so many words starts: at a multiple of those.
    fn start(&self, words: u64) -> u64 {
        self.position.checked_next_multiple_of(words).unwrap_or(0)
    }

    /// Moves past `count` elements of so many words each.
    pub(super) fn advance(&mut self, count: u64, words: u64) {
        self.position = self.start(words).wrapping_add(count.wrapping_mul(words));
    }

    /// The element that is `index` places after the next.
    pub(super) fn element(&self, distribution: Distribution, index: Wide) -> Value {
        let offset = match distribution.words().ilog2() {
            0 => index,
            shift => Typed::Shl64.of(&[index, u64::from(shift).into()]),
        };
        let first = position(self.start(distribution.words()), offset);
        let [stream, key] = [self.stream, self.seed].map(|value| Wide::param(value, Width::Pair));
        distribution.element(&|word, width| {
            Typed::Philox(width).of(&[first | Word::from(word), stream, key])
        })
    }

    /// Stores the next elements, and moves past their words. After an error it is where it was.
    fn draw(
        &mut self,
        device: &Device,
        shape: &[usize],
        distribution: Distribution,
    ) -> Result<AnyArray> {
        let operands = Operands::over(device, shape).flat_index()?;
        let element = |index: &[Wide]| self.element(distribution, index[0]);
        let drawn = computed(operands, distribution.dtype, &element)?.copy()?;
        self.advance(drawn.len() as u64, distribution.words());
        Ok(drawn)
    }
}

impl AnyArray {
    /// As [`Generator::bits`].
    pub fn random_bits(
        device: &Device,
        generator: &mut Generator,
        shape: impl AsRef<[usize]>,
        dtype: DType,
    ) -> Result<Self> {
        generator.draw(device, shape.as_ref(), Distribution::bits(dtype)?)
    }

    /// As [`Generator::uniform`].
    pub fn random_uniform(
        device: &Device,
        generator: &mut Generator,
        shape: impl AsRef<[usize]>,
        dtype: DType,
    ) -> Result<Self> {
        generator.draw(device, shape.as_ref(), Distribution::uniform(dtype)?)
    }

    /// As [`Generator::normal`].
    pub fn random_normal(
        device: &Device,
        generator: &mut Generator,
        shape: impl AsRef<[usize]>,
        dtype: DType,
    ) -> Result<Self> {
        generator.draw(device, shape.as_ref(), Distribution::normal(dtype)?)
    }

    /// As [`Generator::integers`]. A range that `dtype` does not hold is an error.
    pub fn random_integers(
        device: &Device,
        generator: &mut Generator,
        shape: impl AsRef<[usize]>,
        range: impl RangeBounds<i128>,
        dtype: DType,
    ) -> Result<Self> {
        generator.draw(device, shape.as_ref(), Distribution::integers(range, dtype)?)
    }

    /// As [`Generator::permutation`].
    pub fn random_permutation(
        device: &Device,
        generator: &mut Generator,
        len: usize,
    ) -> Result<Self> {
        must_index(len, DType::U32)?;
        let mut moved = generator.clone();
        let keys = Self::random_bits(device, &mut moved, [len], DType::U64)?;
        let order = keys.argsort(Sort::ascending())?;
        *generator = moved;
        Ok(order)
    }
}
