//! What the interpreter runs.

use isobit_core::Op;
use isobit_core::ir::{Fold, Typed};

use super::idiom::Idiom;

/// How much of an element in memory is read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Part {
    /// This word of it.
    Word(u32),
    /// Both words, as a pair.
    Whole,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Action {
    /// The same value for every element.
    Scalar(u64),
    /// The element of this input.
    Load(u32, Part),
    /// The element of this table, at a position that is a word or a pair.
    Gather(u32, Part),
    /// An operation on each word of its arguments, which may be pairs.
    Word(Op),
    /// An operation whose second argument is this scalar.
    WordScalar(Op, u32),
    /// An operation whose second argument has one value for each row.
    WordByRow(Op),
    Typed(Typed),
    Idiom(Idiom),
    /// As `Op::Select`, between two pairs.
    SelectPair,
    Copy,
    /// Starts a loop, and holds the number of its round.
    Loop,
    /// Copies the second argument to the first.
    Assign,
    /// Goes back to the `Loop` that is its argument, until this many rounds are done.
    End(u32),
    /// One value for each row: its fold, with this divisor.
    Fold(Fold, u64),
    /// One value for each row: the maximum of these bits of its words.
    MaskedMax(u32),
    /// One value for each row: the sum of its squares after it is multiplied by the second argument, which
    /// has one value for each row, with this divisor.
    ScaledSquares(u64),
    /// Repeats each row's value for all its elements.
    Spread,
}

#[derive(Clone, Copy)]
pub struct Instruction {
    pub action: Action,
    /// Earlier instructions, or once registers are allocated, their registers. Those past `arity` repeat the first.
    pub arguments: [u32; 3],
    pub arity: u8,
    pub is_pair: bool,
    /// Whether it has one value for each row instead of each element.
    pub per_row: bool,
    /// Whether it reads only scalars and inputs that are the same in each row of a band of columns.
    pub is_steady: bool,
    /// How many of the highest bits of its value are sure to be 0, if that is a word.
    pub leading_zeros: u8,
}

impl Instruction {
    pub fn reads(&self) -> &[u32] {
        &self.arguments[..self.arity.into()]
    }

    /// The bits that can be 1 in its value, if that is a word.
    pub fn possible_bits(&self) -> u32 {
        u32::MAX.unbounded_shr(self.leading_zeros.into())
    }

    /// The words that it takes for `len` elements in `rows` rows.
    #[inline(always)]
    pub fn words(&self, len: usize, rows: usize) -> usize {
        (if self.per_row { rows } else { len }) << usize::from(self.is_pair)
    }
}
