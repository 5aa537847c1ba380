//! Reductions and scans.

use std::sync::Arc;

use super::{Checked, require};
use crate::ir::Fold;
use crate::{Buffer, Error, Program, Result, Source, Width};

/// A sequence seen as a row-major `outer x len x inner` block, to be folded along `len`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Axis {
    /// The product of the axes before the folded one.
    pub outer: usize,
    /// The length of the folded axis.
    pub len: usize,
    /// The product of the axes after it.
    pub inner: usize,
}

impl Axis {
    /// The number of lines that are folded.
    pub fn lines(&self) -> usize {
        self.outer * self.inner
    }

    pub(super) fn covers(&self, source: &Source<'_>) -> Result<()> {
        let total = self.outer.saturating_mul(self.len).saturating_mul(self.inner);
        require(total == source.len() && total > 0, "the axis must cover a non-empty source")
    }
}

/// Folds each line to one element. The result is row-major `outer x inner`.
#[derive(Debug)]
pub struct Reduce<'a> {
    /// The elements.
    pub source: &'a Source<'a>,
    /// The lines.
    pub axis: Axis,
    /// How elements combine.
    pub fold: Fold,
    /// What an exact sum is divided by: 1 for a sum, the count for a mean.
    pub divisor: u64,
    /// A [function](Program::is_function) applied to each result before it is stored.
    pub finish: &'a Arc<Program>,
    /// How much of each finished result is stored.
    pub width: Width,
    /// Asks for the classic tree kernel, for `ArgMax` of single words in one line. It does not
    /// change the result, and a backend may ignore it.
    pub tree: bool,
}

impl Reduce<'_> {
    /// Checks the job.
    pub fn check(self) -> Result<Checked<Self>> {
        self.axis.covers(self.source)?;
        require(self.finish.is_function(), "`finish` must be a function")?;
        require((1..=crate::MAX_LEN).contains(&self.divisor), "the divisor must be 1 to 2^40")?;
        let words = self.source.program().result_words();
        let fits_tree = self.fold == Fold::ArgMax && self.axis.lines() == 1 && words == 1;
        require(!self.tree || fits_tree, "the tree finds the maximum of one line of words")?;
        Ok(Checked(self))
    }
}

/// Folds each line in several ways, in one reading. The result has a pair for each fold and line, in that order. It
/// has no stable interface.
#[derive(Debug)]
#[non_exhaustive]
pub struct ReduceMany<'a> {
    /// Its result has two words for the element of each fold. One more may follow, which is the same all along a
    /// line. Where that is not 0, the line's results may be anything.
    pub source: &'a Source<'a>,
    /// The lines.
    pub axis: Axis,
    /// How the elements of each fold combine.
    pub folds: &'a [Fold],
    /// What each is divided by, if it is an exact sum.
    pub divisors: &'a [u64],
}

impl<'a> ReduceMany<'a> {
    /// The most folds in one job.
    pub const MAX_FOLDS: usize = 4;

    /// Checks the job.
    pub fn new(
        source: &'a Source<'a>,
        axis: Axis,
        folds: &'a [Fold],
        divisors: &'a [u64],
    ) -> Result<Checked<Self>> {
        axis.covers(source)?;
        require((1..=Self::MAX_FOLDS).contains(&folds.len()), "there must be 1 to 4 folds")?;
        let has_elements = source.program().result_words() / 2 == folds.len();
        require(has_elements && divisors.len() == folds.len(), "each fold needs its operands")?;
        let is_valid = |divisor: &u64| (1..=crate::MAX_LEN).contains(divisor);
        require(divisors.iter().all(is_valid), "a divisor must be 1 to 2^40")?;
        Ok(Checked(Self { source, axis, folds, divisors }))
    }

    /// Whether the source says which lines may be left out.
    pub fn skips(&self) -> bool {
        self.source.program().result_words() > 2 * self.folds.len()
    }
}

/// The exact sums of `f64`s that no [`Fold`] has, each rounded once. It has no stable interface.
///
/// If the source's result is one `f64`, this gives the sum of every prefix, as a [`Scan`] would. If it is two, this
/// gives each line's sum of their products, as a [`Reduce`] would.
#[derive(Debug)]
#[non_exhaustive]
pub struct LongSum<'a> {
    /// The elements.
    pub source: &'a Source<'a>,
    /// The lines.
    pub axis: Axis,
}

impl<'a> LongSum<'a> {
    /// Checks the job.
    pub fn new(source: &'a Source<'a>, axis: Axis) -> Result<Checked<Self>> {
        axis.covers(source)?;
        require(matches!(source.program().result_words(), 2 | 4), "there must be one or two f64s")?;
        Ok(Checked(Self { source, axis }))
    }

    /// Whether it sums products.
    pub fn has_products(&self) -> bool {
        self.source.program().result_words() == 4
    }
}

/// Gives, in place of element `k` of each line, the fold of its elements 0 to `k`.
#[derive(Debug)]
pub struct Scan<'a> {
    /// The elements.
    pub source: &'a Source<'a>,
    /// The lines.
    pub axis: Axis,
    /// `Add`, `Max` or `SumF32`.
    pub fold: Fold,
    /// A [function](Program::is_function) applied to each result before it is stored. For `Add`
    /// of single words, it must not read the high word.
    pub finish: &'a Arc<Program>,
    /// How much of each finished result is stored.
    pub width: Width,
}

impl Scan<'_> {
    /// Checks the job.
    pub fn check(self) -> Result<Checked<Self>> {
        self.axis.covers(self.source)?;
        require(self.finish.is_function(), "`finish` must be a function")?;
        require(matches!(self.fold, Fold::Add | Fold::Max | Fold::SumF32), "no such scan")?;
        Ok(Checked(self))
    }
}

/// A rung of the classic reduction ladder.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum LadderKernel {
    /// Kernel 0: each thread sums in a register, then the block halves in shared memory.
    #[default]
    Register,
    /// Kernel 1: as `Register`, with each thread's total in shared memory.
    Shared,
    /// Kernel 2: as `Shared`, with atomic adds for the last 32 lanes.
    AtomicWarp,
    /// Kernel 3: as `Shared`, with atomic adds for the whole tree.
    AtomicTree,
    /// Kernel 4: atomic adds throughout.
    AtomicAll,
    /// Kernel 9: one element a thread, and a stride that doubles from 1.
    Interleaved,
}

impl LadderKernel {
    /// Every rung, by number.
    pub const ALL: &[Self] = &[
        Self::Register,
        Self::Shared,
        Self::AtomicWarp,
        Self::AtomicTree,
        Self::AtomicAll,
        Self::Interleaved,
    ];

    /// Its number in `isobit reduce --kernel`.
    pub const fn number(self) -> u32 {
        if matches!(self, Self::Interleaved) { 9 } else { self as u32 }
    }

    /// Its name in `isobit run --algorithm`.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Register => "register",
            Self::Shared => "shared",
            Self::AtomicWarp => "atomic-warp",
            Self::AtomicTree => "atomic-tree",
            Self::AtomicAll => "atomic-all",
            Self::Interleaved => "interleaved",
        }
    }
}

/// One pass of a classic reduction: `blocks` totals whose wrapping sum is that of the words.
#[derive(Debug)]
pub struct Ladder<'a> {
    /// The words.
    pub words: &'a Buffer,
    /// How many there are.
    pub len: usize,
    /// Which kernel runs.
    pub kernel: LadderKernel,
    /// Threads in a block: a power of two up to 512.
    pub threads: u32,
    /// Blocks in the grid. `Interleaved` needs a thread for each word.
    pub blocks: usize,
}

impl Ladder<'_> {
    /// Checks the job.
    pub fn check(self) -> Result<Checked<Self>> {
        self.words.must_hold(self.len, 4)?;
        require(self.threads.is_power_of_two() && self.threads <= 512, "no such block size")?;
        require((1..=self.len).contains(&self.blocks), "there must be 1 to `len` blocks")?;
        Error::limit("the number of blocks", self.blocks, i32::MAX as u64, "use larger blocks")?;
        let covered = self.blocks * self.threads as usize >= self.len;
        require(covered || self.kernel != LadderKernel::Interleaved, "too few blocks")?;
        Ok(Checked(self))
    }
}
