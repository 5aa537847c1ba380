//! Making a pair of two words. Where both came from pairs by the same steps, those are taken on the
//! pairs, which are then never split.

use isobit_core::Op;
use isobit_core::ir::Typed;

use super::instruction::{Action, Part};
use super::translate::Translation;

/// How many operations may stand between the pairs and the words that are joined.
const DEPTH: usize = 4;
/// How many of the latest pairs are searched for one that has been made already.
const REMEMBERED: usize = 16;

/// A pair, and the words that it stands for.
#[derive(Clone, Copy)]
pub struct Joined {
    low: u32,
    high: u32,
    pair: u32,
}

impl Translation {
    pub(super) fn join(&mut self, low: u32, high: u32) -> u32 {
        self.whole(low, high).or_else(|| self.complex_product(low, high)).unwrap_or_else(|| {
            let pair = self.compute(Action::Typed(Typed::Join), &[low, high], true);
            self.joined.push(Joined { low, high, pair });
            pair
        })
    }

    /// The pair of two words, if it can be had with no further pass that joins them.
    pub(super) fn whole(&mut self, low: u32, high: u32) -> Option<u32> {
        self.whole_within(low, high, DEPTH)
    }

    /// Whether `word` is known to be the high word of `pair`.
    pub(super) fn is_high_word(&self, word: u32, pair: u32) -> bool {
        self.latest_joined().any(|joined| joined.high == word && joined.pair == pair)
    }

    fn latest_joined(&self) -> impl Iterator<Item = &Joined> {
        self.joined.iter().rev().take(REMEMBERED)
    }

    fn whole_within(&mut self, low: u32, high: u32, depth: usize) -> Option<u32> {
        let is_same = |joined: &&Joined| joined.low == low && joined.high == high;
        if let Some(joined) = self.latest_joined().find(is_same) {
            return Some(joined.pair);
        }
        let pair = self.new_whole(low, high, depth)?;
        self.joined.push(Joined { low, high, pair });
        Some(pair)
    }

    fn new_whole(&mut self, low: u32, high: u32, depth: usize) -> Option<u32> {
        use Action::{Gather, Load, Scalar, Spread};
        const LOW: Part = Part::Word(0);
        const HIGH: Part = Part::Word(1);
        let (of_low, of_high) = (self.at(low), self.at(high));
        let (first, second) = (of_low.arguments[0], of_high.arguments[0]);
        Some(match (of_low.action, of_high.action) {
            (Action::Typed(Typed::Low), Action::Typed(Typed::High)) if first == second => first,
            (Load(input, LOW), Load(other, HIGH)) if input == other => {
                self.push(Load(input, Part::Whole), &[], true, of_low.per_row)
            }
            (Gather(table, LOW), Gather(other, HIGH)) if table == other && first == second => {
                self.compute(Gather(table, Part::Whole), &[first], true)
            }
            (Scalar(low), Scalar(high)) => self.scalar(high << 32 | low, true),
            (Load(input, LOW), Scalar(0)) if self.pair_inputs.unbounded_shr(input) & 1 == 1 => {
                self.half_of(input, of_low.per_row, u32::MAX.into())
            }
            (Scalar(0), Load(input, HIGH)) => self.half_of(input, of_high.per_row, u64::MAX << 32),
            (Spread, Spread) => self.join(first, second),
            _ => self.operation_on_pairs(low, high, depth.checked_sub(1)?)?,
        })
    }

    /// The bits in `mask` of an input of pairs.
    fn half_of(&mut self, input: u32, per_row: bool, mask: u64) -> u32 {
        let pair = self.push(Action::Load(input, Part::Whole), &[], true, per_row);
        let mask = self.scalar(mask, true);
        self.compute(Action::Word(Op::And), &[pair, mask], true)
    }

    /// As `whole`, where the words are results of one operation.
    fn operation_on_pairs(&mut self, low: u32, high: u32, depth: usize) -> Option<u32> {
        use Action::{Word, WordScalar};
        let (of_low, of_high) = (self.at(low), self.at(high));
        let (lows, highs) = (of_low.arguments, of_high.arguments);
        match (of_low.action, of_high.action) {
            (Word(Op::Select), Word(Op::Select)) if self.are_same(lows[0], highs[0]) => {
                let yes = self.whole_within(lows[1], highs[1], depth)?;
                let no = self.whole_within(lows[2], highs[2], depth)?;
                Some(self.select_pair(lows[0], yes, no))
            }
            // A register of pairs is one of twice as many words.
            (Word(op), Word(other)) if op == other && op.arity() == 2 => {
                let left = self.whole_within(lows[0], highs[0], depth)?;
                let right = self.whole_within(lows[1], highs[1], depth)?;
                Some(self.compute(Word(op), &[left, right], true))
            }
            // These change the sign of a float, or make an integer into a key.
            (_, WordScalar(op @ (Op::And | Op::Xor), high_mask)) => {
                let (low, low_mask) = match of_low.action {
                    WordScalar(other, mask) if other == op => (lows[0], mask),
                    _ if op == Op::And => (low, u32::MAX),
                    _ => (low, 0),
                };
                let pair = self.whole_within(low, highs[0], depth)?;
                let mask = self.scalar(u64::from(high_mask) << 32 | u64::from(low_mask), true);
                Some(self.compute(Word(op), &[pair, mask], true))
            }
            _ => None,
        }
    }

    /// Whether two instructions are one, or spread the same values.
    fn are_same(&self, a: u32, b: u32) -> bool {
        let (first, second) = (self.at(a), self.at(b));
        let are_spread = first.action == Action::Spread && second.action == Action::Spread;
        a == b || (are_spread && first.arguments == second.arguments)
    }
}
