//! Scattering, searching and listing positions.

use super::{Checked, require};
use crate::{Buffer, Result, Source, Width};

/// The longest byte pattern that can be searched for.
pub const MAX_PATTERN: usize = 1024;

/// What a [`Scatter`] does at a position.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Combine {
    /// Replaces the element. The positions are all different.
    Write,
    /// Adds to the word, wrapping.
    Add,
    /// Keeps the unsigned maximum of the two words.
    Max,
}

/// Combines values into a buffer. Positions past its end are skipped.
#[derive(Debug)]
pub struct Scatter<'a> {
    /// Each element is a position, in two words, and then a value.
    pub source: &'a Source<'a>,
    /// What happens at a position.
    pub combine: Combine,
    /// The width of the target's elements: `Word`, unless `combine` is `Write`.
    pub width: Width,
}

impl Scatter<'_> {
    /// The most elements that `scatter_in_order` is offered.
    #[doc(hidden)]
    pub const MAX_IN_ORDER: usize = 4096;

    /// Checks the job.
    pub fn check(self) -> Result<Checked<Self>> {
        let words = self.source.program().result_words();
        require(!self.source.is_empty() && words == 2 + self.width.words(), "no values")?;
        require(self.combine == Combine::Write || self.width == Width::Word, "only words combine")?;
        Ok(Checked(self))
    }
}

/// Gives one bit for each byte of the text: whether the pattern starts there.
#[derive(Debug)]
pub struct Find<'a> {
    /// The bytes that are searched.
    pub text: &'a Buffer,
    /// How many there are.
    pub len: usize,
    /// 1 to [`MAX_PATTERN`] bytes, and no more than the text.
    pub pattern: &'a [u8],
    /// Asks for the classic texture scan, in which a thread walks this many bytes: a multiple of
    /// 4 up to [`Find::MAX_RUN`]. It does not change the result, and a backend may ignore it.
    pub texture_run: Option<u32>,
}

impl Find<'_> {
    /// The longest run of the texture scan.
    pub const MAX_RUN: u32 = 4096;

    /// Checks the job.
    pub fn check(self) -> Result<Checked<Self>> {
        self.text.must_hold(self.len, 1)?;
        let longest = MAX_PATTERN.min(self.len);
        require((1..=longest).contains(&self.pattern.len()), "the pattern must fit the text")?;
        let valid = |run: u32| run.is_multiple_of(4) && (4..=Self::MAX_RUN).contains(&run);
        require(self.texture_run.is_none_or(valid), "no such run length")?;
        Ok(Checked(self))
    }
}

/// Lists, in ascending order, the positions of the set bits of packed words.
#[derive(Debug)]
pub struct Positions<'a> {
    /// The packed bits.
    pub bits: &'a Buffer,
    /// The number of words.
    pub words: usize,
    /// For each tile of [`Positions::TILE`] words, the number of set bits up to its end, as a pair.
    pub ends: &'a Buffer,
    /// The number of set bits, and so of results. Nothing is written past it.
    pub count: usize,
    /// The width of a result: `Word` or `Pair`.
    pub width: Width,
}

impl Positions<'_> {
    /// The number of words in a tile.
    pub const TILE: usize = 256;

    /// Checks the job.
    pub fn check(self) -> Result<Checked<Self>> {
        self.bits.must_hold(self.words, 4)?;
        self.ends.must_hold(self.words.div_ceil(Self::TILE), 8)?;
        require((1..=self.words * 32).contains(&self.count), "the count must fit the bits")?;
        require(self.width != Width::Byte, "a position needs a word or a pair")?;
        Ok(Checked(self))
    }
}
