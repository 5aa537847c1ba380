//! Making a pair of two words. Where both came from pairs by the same steps, those are taken on the
//! pairs, which are then never split.

use isobit_core::Op;
use isobit_core::ir::Typed;

use super::instruction::{Action, Part};
use super::translate::Translation;

/// How many operations may stand between the pairs and the words that are joined.
const DEPTH: usize = 2;

impl Translation {
    pub(super) fn join(&mut self, low: u32, high: u32) -> u32 {
        self.whole(low, high, DEPTH)
            .unwrap_or_else(|| self.compute(Action::Typed(Typed::Join), &[low, high], true))
    }

    /// The pair of two words, if it can be had with no pass that joins them.
    fn whole(&mut self, low: u32, high: u32, depth: usize) -> Option<u32> {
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
            (Spread, Spread) => self.join(first, second),
            _ => self.operation_on_pairs(low, high, depth.checked_sub(1)?)?,
        })
    }

    /// As `whole`, where the words are results of one operation.
    fn operation_on_pairs(&mut self, low: u32, high: u32, depth: usize) -> Option<u32> {
        use Action::{Word, WordScalar};
        let (of_low, of_high) = (self.at(low), self.at(high));
        let (lows, highs) = (of_low.arguments, of_high.arguments);
        match (of_low.action, of_high.action) {
            (Word(Op::Select), Word(Op::Select)) if self.are_same(lows[0], highs[0]) => {
                let yes = self.whole(lows[1], highs[1], depth)?;
                let no = self.whole(lows[2], highs[2], depth)?;
                Some(self.compute(Action::SelectPair, &[lows[0], yes, no], true))
            }
            // A register of pairs is one of twice as many words.
            (Word(op), Word(other)) if op == other && op.arity() == 2 => {
                let left = self.whole(lows[0], highs[0], depth)?;
                let right = self.whole(lows[1], highs[1], depth)?;
                Some(self.compute(Word(op), &[left, right], true))
            }
            // This changes the sign of a float, or makes a signed integer into a key.
            (_, WordScalar(op @ (Op::And | Op::Xor), mask)) => {
                let pair = self.whole(low, highs[0], depth)?;
                let keeps_low = if op == Op::And { u32::MAX } else { 0 };
                let mask = self.scalar(u64::from(mask) << 32 | u64::from(keeps_low), true);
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
