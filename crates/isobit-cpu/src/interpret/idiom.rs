//! Runs of steps that the CPU takes in one pass, such as the four that compare 64-bit integers.

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use isobit_core::ir::{End, Step, Typed};
use isobit_core::recipe::{INFINITY, SIGN};
use isobit_core::{DType, Node, Op};

use super::instruction::{Action, Instruction};
use super::translate::Translation;
use crate::scalar::Real;
use crate::tasks::vectorized;

const SIGN_OF_PAIR: u64 = 1 << 63;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Idiom {
    Less64,
    LessSigned64,
    Equal64,
    IsNan32,
    IsNan64,
    /// The wrapping absolute value of a signed integer.
    Abs32,
    Abs64,
    /// The second of two `f64`s if its key at this end is the larger, and else the first.
    Nearer(End),
    /// The key of a float at this end, or 0 for a NaN.
    NumberKey32(End),
    NumberKey64(End),
    /// The product of complex numbers, from four rounded products and two rounded sums.
    ComplexProduct,
}

impl Idiom {
    /// Whether it gives 0 or 1.
    pub fn is_test(self) -> bool {
        !matches!(self, Self::Abs32 | Self::NumberKey32(_)) && !self.gives_pair()
    }

    fn gives_pair(self) -> bool {
        matches!(self, Self::Abs64 | Self::Nearer(_) | Self::NumberKey64(_) | Self::ComplexProduct)
    }

    /// Runs it. An argument may be longer than the result.
    #[inline(never)]
    pub fn apply(self, out: &mut [u32], a: &[u32], b: &[u32]) {
        #[inline(always)]
        fn each<A: Pod, R: Pod>(out: &mut [u32], [a, b]: [&[u32]; 2], op: impl Fn(A, A) -> R) {
            let arguments = cast_slice(a).iter().zip(cast_slice(b));
            for (out, (&a, &b)) in cast_slice_mut(out).iter_mut().zip(arguments) {
                *out = op(a, b);
            }
        }
        vectorized(
            #[inline(always)]
            || match self {
                Self::Less64 => each(out, [a, b], |a: u64, b| u32::from(a < b)),
                Self::LessSigned64 => each(out, [a, b], |a: i64, b| u32::from(a < b)),
                Self::Equal64 => each(out, [a, b], |a: u64, b| u32::from(a == b)),
                Self::IsNan32 => each(out, [a, a], |a: f32, _| u32::from(a.is_nan())),
                Self::IsNan64 => each(out, [a, a], |a: f64, _| u32::from(a.is_nan())),
                Self::Abs32 => each(out, [a, a], |a: i32, _| a.wrapping_abs()),
                Self::Abs64 => each(out, [a, a], |a: i64, _| a.wrapping_abs()),
                Self::Nearer(End::Low) => each(
                    out,
                    [a, b],
                    #[inline(always)]
                    |a, b| nearer(a, b, End::Low),
                ),
                Self::Nearer(End::High) => each(
                    out,
                    [a, b],
                    #[inline(always)]
                    |a, b| nearer(a, b, End::High),
                ),
                Self::NumberKey32(end) => each(
                    out,
                    [a, a],
                    #[inline(always)]
                    move |a, _| number_key32(a, end),
                ),
                Self::NumberKey64(end) => each(
                    out,
                    [a, a],
                    #[inline(always)]
                    move |a, _| number_key64(a, end),
                ),
                Self::ComplexProduct => each(
                    out,
                    [a, b],
                    #[inline(always)]
                    |[a, b]: [f32; 2], [c, d]| {
                        [Real::canonical(a * c - b * d), Real::canonical(a * d + b * c)]
                    },
                ),
            },
        );
    }
}

#[inline(always)]
fn nearer(a: u64, b: u64, end: End) -> u64 {
    let key = Typed::Key(DType::F64, end);
    if key.apply(a, 0, 0) < key.apply(b, 0, 0) { b } else { a }
}

#[inline(always)]
fn number_key32(x: f32, end: End) -> u32 {
    let key = Typed::Key(DType::F32, end).apply(x.to_bits().into(), 0, 0);
    if x.is_nan() { 0 } else { key as u32 }
}

#[inline(always)]
fn number_key64(x: f64, end: End) -> u64 {
    let key = Typed::Key(DType::F64, end).apply(x.to_bits(), 0, 0);
    if x.is_nan() { 0 } else { key }
}

/// The arguments of a step, if it is this operation.
fn arguments_of(op: Op, step: Step) -> Option<[u32; 2]> {
    match step {
        Step::Word(Node::Op(found, [a, b, _])) if found == op => Some([a, b]),
        _ => None,
    }
}

impl Translation {
    /// The comparison of two pairs that `op` on these steps completes. `made` has each step's instruction.
    pub(super) fn pair_comparison(
        &mut self,
        op: Op,
        arguments: [u32; 3],
        steps: &[Step],
        made: &[u32],
    ) -> Option<u32> {
        let [first, second, third] = arguments.map(|step| steps[step as usize]);
        let (lows, highs) = match op {
            Op::And => (arguments_of(Op::Eq, first)?, arguments_of(Op::Eq, second)?),
            Op::Select if arguments_of(Op::Eq, first)? == arguments_of(Op::Less, third)? => {
                (arguments_of(Op::Less, second)?, arguments_of(Op::Less, third)?)
            }
            _ => return None,
        };
        let [lows, highs] = [lows, highs].map(|words| words.map(|step| made[step as usize]));
        let a = self.whole(lows[0], highs[0])?;
        let b = self.whole(lows[1], highs[1])?;
        Some(match op {
            Op::And => self.idiom(Idiom::Equal64, &[a, b]),
            _ => self.less_of_pairs(a, b),
        })
    }

    fn idiom(&mut self, idiom: Idiom, reads: &[u32]) -> u32 {
        self.compute(Action::Idiom(idiom), reads, idiom.gives_pair())
    }

    /// The other argument of an instruction that is `op` with this scalar.
    fn operand_beside(&self, number: u32, op: Op, scalar: u64) -> Option<u32> {
        let instruction = self.at(number);
        let [operand, second, _] = instruction.arguments;
        let matches = match instruction.action {
            Action::WordScalar(found, value) => found == op && u64::from(value) == scalar,
            Action::Word(found) => found == op && self.known(second) == Some(scalar),
            _ => false,
        };
        matches.then_some(operand)
    }

    fn less_of_pairs(&mut self, a: u32, b: u32) -> u32 {
        if self.known(a) == Some(f64::INFINITY.to_bits())
            && let Some(float) = self.operand_beside(b, Op::And, !SIGN_OF_PAIR)
        {
            return self.idiom(Idiom::IsNan64, &[float]);
        }
        match [a, b].map(|key| self.operand_beside(key, Op::Xor, SIGN_OF_PAIR)) {
            [Some(a), Some(b)] => self.idiom(Idiom::LessSigned64, &[a, b]),
            _ => self.idiom(Idiom::Less64, &[a, b]),
        }
    }

    /// The instruction that gives `op` of these words in one pass with the steps before it, if any does.
    pub(super) fn word_idiom(&mut self, op: Op, [a, b, c]: [u32; 3]) -> Option<u32> {
        match op {
            Op::Less if self.known(a) == Some(INFINITY.into()) => {
                let float = self.operand_beside(b, Op::And, (!SIGN).into())?;
                Some(self.idiom(Idiom::IsNan32, &[float]))
            }
            Op::Less => {
                let a = self.operand_beside(a, Op::Xor, SIGN.into())?;
                let b = self.operand_beside(b, Op::Xor, SIGN.into())?;
                Some(self.word(Op::LessSigned, [a, b, a]))
            }
            Op::Select => {
                let tests_sign = self.operand_beside(a, Op::Shr, 31) == Some(c);
                let is_abs = tests_sign && self.is_negation(b, Action::Word(Op::Sub), c);
                if is_abs { Some(self.idiom(Idiom::Abs32, &[c])) } else { self.number_key(a, b, c) }
            }
            _ => None,
        }
    }

    /// The instruction that chooses between two pairs.
    pub(super) fn select_pair(&mut self, condition: u32, yes: u32, no: u32) -> u32 {
        if self.is_negation(yes, Action::Typed(Typed::Sub64), no)
            && let Some(high) = self.operand_beside(condition, Op::Shr, 31)
            && self.is_high_word(high, no)
        {
            return self.idiom(Idiom::Abs64, &[no]);
        }
        if let Some(keys) = self.arguments(condition, Action::Idiom(Idiom::Less64))
            && let action @ Action::Typed(Typed::Key(DType::F64, end)) = self.at(keys[0]).action
            && keys.map(|key| self.arguments(key, action)) == [Some([no; 2]), Some([yes; 2])]
        {
            return self.idiom(Idiom::Nearer(end), &[no, yes]);
        }
        self.number_key(condition, yes, no)
            .unwrap_or_else(|| self.compute(Action::SelectPair, &[condition, yes, no], true))
    }

    /// The instruction for a choice, if that gives 0 for a NaN and else the same float's key.
    fn number_key(&mut self, condition: u32, yes: u32, no: u32) -> Option<u32> {
        let Instruction { action, arguments: [float, ..], .. } = self.at(no);
        let (test, idiom) = match action {
            Action::Typed(Typed::Key(DType::F32, end)) => (Idiom::IsNan32, Idiom::NumberKey32(end)),
            Action::Typed(Typed::Key(DType::F64, end)) => (Idiom::IsNan64, Idiom::NumberKey64(end)),
            _ => return None,
        };
        let tests_float = self.arguments(condition, Action::Idiom(test)) == Some([float; 2]);
        (tests_float && self.known(yes) == Some(0)).then(|| self.idiom(idiom, &[float]))
    }

    /// The pair of two words, if they are the parts of the product of two pairs.
    pub(super) fn complex_product(&mut self, real: u32, imaginary: u32) -> Option<u32> {
        let terms = |sum: u32| self.arguments(sum, Action::Word(Op::FloatAdd));
        let factors = |product: u32| self.arguments(product, Action::Word(Op::FloatMul));
        let ([ac, minus_bd], [ad, bc]) = (terms(real)?, terms(imaginary)?);
        let [a, c] = factors(ac)?;
        let [b, d] = factors(self.operand_beside(minus_bd, Op::Xor, SIGN.into())?)?;
        if [factors(ad)?, factors(bc)?] != [[a, d], [b, c]] {
            return None;
        }
        let (left, right) = (self.whole(a, b)?, self.whole(c, d)?);
        Some(self.idiom(Idiom::ComplexProduct, &[left, right]))
    }

    /// The first two arguments of an instruction, if it is this action.
    fn arguments(&self, number: u32, action: Action) -> Option<[u32; 2]> {
        let instruction = self.at(number);
        (instruction.action == action)
            .then_some([instruction.arguments[0], instruction.arguments[1]])
    }

    fn is_negation(&self, number: u32, subtraction: Action, value: u32) -> bool {
        let arguments = self.arguments(number, subtraction);
        arguments.is_some_and(|[left, right]| self.known(left) == Some(0) && right == value)
    }
}
