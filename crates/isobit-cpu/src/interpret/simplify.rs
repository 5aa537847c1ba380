//! Operations on words, with the passes left out that cannot change a value.
//!
//! A run's parameters are known here, so more is redundant than was when the program was traced.

use isobit_core::Op;
use isobit_core::ir::Typed;

use super::instruction::Action;
use super::translate::Translation;

fn commutes(op: Op) -> bool {
    use Op::*;
    matches!(op, Add | Mul | MulHigh | And | Or | Xor | Eq | Min | Max | FloatAdd | FloatMul)
}

impl Translation {
    /// A number with no more leading zeros than any word that `action` makes of these instructions.
    pub(super) fn bound(&self, action: Action, arguments: [u32; 3]) -> u32 {
        let of = |argument: usize| self.at(arguments[argument]).possible_bits();
        let (op, second) = match action {
            Action::Scalar(value) => return value as u32,
            Action::Spread => return of(0),
            Action::Typed(Typed::Compare(..)) => return 1,
            Action::Idiom(idiom) if idiom.is_test() => return 1,
            Action::WordScalar(Op::Shr, count) => return of(0).wrapping_shr(count),
            Action::WordScalar(op, scalar) => (op, scalar),
            Action::Word(op) | Action::WordByRow(op) => (op, of(1)),
            _ => return u32::MAX,
        };
        match op {
            Op::Eq | Op::Less | Op::LessSigned => 1,
            Op::And => of(0) & second,
            Op::Or | Op::Xor | Op::Max => of(0) | second,
            Op::Min => of(0).min(second),
            Op::Select => second | of(2),
            _ => u32::MAX,
        }
    }

    /// The instruction that gives `op` of these. Arguments past its arity repeat the first.
    pub(super) fn word(&mut self, op: Op, [a, b, c]: [u32; 3]) -> u32 {
        if let Some(idiom) = self.word_idiom(op, [a, b, c]) {
            return idiom;
        }
        let is_slow = matches!(op, Op::Sin | Op::Cos | Op::Exp | Op::Log);
        match [a, b, c].map(|read| self.known(read).map(|value| value as u32)) {
            [Some(a), Some(b), Some(c)] if !is_slow => self.scalar(op.apply(a, b, c).into(), false),
            _ if op == Op::Select => self.select(a, b, c),
            [_, Some(b), _] if op.arity() == 2 => self.with_scalar(op, a, b),
            [Some(a), ..] if commutes(op) => self.with_scalar(op, b, a),
            _ if op.arity() == 2 && self.is_scalar_by_row(b, a) => {
                self.push(Action::WordByRow(op), &[a, b], false, false)
            }
            _ if commutes(op) && self.is_scalar_by_row(a, b) => {
                self.push(Action::WordByRow(op), &[b, a], false, false)
            }
            _ => self.compute(Action::Word(op), &[a, b, c][..op.arity()], false),
        }
    }

    /// Whether `value` can stand as a scalar beside each row of `elements`, which saves spreading it.
    fn is_scalar_by_row(&self, value: u32, elements: u32) -> bool {
        let varies = !self.at(elements).per_row && self.known(elements).is_none();
        self.has_long_rows && self.at(value).per_row && varies
    }

    fn with_scalar(&mut self, op: Op, a: u32, scalar: u32) -> u32 {
        use Op::*;
        let earlier = self.at(a);
        let bits = earlier.possible_bits();
        match (op, scalar, earlier.action) {
            (Add | Sub | Or | Xor | Shl | Shr | Sar | Max, 0, _) | (Mul | Div, 1, _) => a,
            (And, ..) if bits & !scalar == 0 => a,
            (Min, ..) if bits <= scalar => a,
            (And | Mul | MulHigh | Less, 0, _) => self.scalar(0, false),
            (Xor, _, Action::WordScalar(Xor, first)) => {
                self.with_scalar(Xor, earlier.arguments[0], first ^ scalar)
            }
            _ => self.compute(Action::WordScalar(op, scalar), &[a], false),
        }
    }

    fn select(&mut self, condition: u32, yes: u32, no: u32) -> u32 {
        let test = self.at(condition);
        let [left, right, _] = test.arguments;
        match test.action {
            Action::Scalar(0) => no,
            Action::Scalar(_) => yes,
            Action::WordScalar(Op::Eq, 0) => self.select_by(left, no, yes),
            Action::WordScalar(Op::Xor, 1) if test.possible_bits() == 1 => {
                self.select_by(left, no, yes)
            }
            Action::Word(Op::Less) if [left, right] == [no, yes] => {
                self.word(Op::Max, [left, right, left])
            }
            _ => self.select_by(condition, yes, no),
        }
    }

    fn select_by(&mut self, condition: u32, yes: u32, no: u32) -> u32 {
        self.compute(Action::Word(Op::Select), &[condition, yes, no], false)
    }
}
