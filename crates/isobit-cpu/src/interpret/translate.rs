//! Turning a program's steps into instructions.
//!
//! Each instruction is a pass over a block, so passes are saved where they can be. Steps on scalars are
//! computed here, pairs move whole, and a value that is the same along a row is computed once for it.

use isobit_core::ir::{Fold, Step, Typed};
use isobit_core::{Node, Op, Program, Width};

use super::instruction::{Action, Instruction, Part};

/// A result that the caller reads.
#[derive(Clone, Copy)]
pub struct Wanted {
    /// Its low word, among the program's result words. A word that the program lacks is 0.
    pub word: usize,
    pub is_pair: bool,
    /// Whether one value is wanted for each row.
    pub per_row: bool,
}

impl Wanted {
    /// The low `width` of each element.
    pub fn low(width: Width) -> Self {
        Self { word: 0, is_pair: width == Width::Pair, per_row: false }
    }
}

/// A program's instructions, some of which no result needs.
pub struct Translation {
    pub instructions: Vec<Instruction>,
    /// The instruction that gives each wanted result.
    pub results: Vec<u32>,
}

fn commutes(op: Op) -> bool {
    use Op::*;
    matches!(op, Add | Mul | MulHigh | And | Or | Xor | Eq | Min | Max | FloatAdd | FloatMul)
}

impl Translation {
    /// The thread must be in the default floating-point mode.
    pub fn new(program: &Program, params: &[u32], wanted: &[Wanted]) -> Self {
        let steps = program.steps();
        let instructions = Vec::with_capacity(steps.len() + 4);
        let mut this = Self { instructions, results: Vec::with_capacity(wanted.len()) };
        // The instruction of each step.
        let mut made: Vec<u32> = Vec::with_capacity(steps.len());
        for step in steps {
            made.push(this.translate(step, program, params, &made));
        }
        for &Wanted { word, is_pair, per_row } in wanted {
            let mut result_word = |word: usize| match program.result_steps().get(word) {
                Some(&step) => made[step as usize],
                None => this.scalar(0, false),
            };
            let low = result_word(word);
            let high = is_pair.then(|| result_word(word + 1));
            let value = high.map_or(low, |high| this.join(low, high));
            let result =
                if per_row { this.once_a_row(value) } else { this.for_each_element(value) };
            this.results.push(result);
        }
        this
    }

    fn at(&self, number: u32) -> Instruction {
        self.instructions[number as usize]
    }

    fn known(&self, number: u32) -> Option<u64> {
        if let Action::Scalar(value) = self.at(number).action { Some(value) } else { None }
    }

    fn push(&mut self, action: Action, reads: &[u32], is_pair: bool, per_row: bool) -> u32 {
        let mut arguments = [reads.first().copied().unwrap_or(0); 3];
        arguments[..reads.len()].copy_from_slice(reads);
        let arity = reads.len() as u8;
        self.instructions.push(Instruction { action, arguments, arity, is_pair, per_row });
        self.instructions.len() as u32 - 1
    }

    /// A scalar fills a whole register, so it serves for rows and for elements.
    fn scalar(&mut self, value: u64, is_pair: bool) -> u32 {
        self.push(Action::Scalar(value), &[], is_pair, false)
    }

    fn for_each_element(&mut self, number: u32) -> u32 {
        let Instruction { is_pair, per_row, .. } = self.at(number);
        if per_row { self.push(Action::Spread, &[number], is_pair, false) } else { number }
    }

    /// A value that is the same along each row is also the row's maximum.
    fn once_a_row(&mut self, number: u32) -> u32 {
        let Instruction { is_pair, per_row, .. } = self.at(number);
        if per_row {
            number
        } else {
            self.push(Action::Fold(Fold::Max, 1), &[number], is_pair, true)
        }
    }

    /// An instruction that runs once a row if it reads only such values and scalars.
    fn compute(&mut self, action: Action, reads: &[u32], is_pair: bool) -> u32 {
        let any_per_row = reads.iter().any(|&read| self.at(read).per_row);
        if !any_per_row {
            return self.push(action, reads, is_pair, false);
        }
        if reads.iter().all(|&read| self.at(read).per_row || self.known(read).is_some()) {
            return self.push(action, reads, is_pair, true);
        }
        let reads: Vec<u32> = reads.iter().map(|&read| self.for_each_element(read)).collect();
        self.push(action, &reads, is_pair, false)
    }

    /// The pair of two words. If they are the halves of one, that is taken as it is.
    fn join(&mut self, low: u32, high: u32) -> u32 {
        use {Action::*, Part::Whole};
        const LOW: Part = Part::Word(0);
        const HIGH: Part = Part::Word(1);
        let (of_low, of_high) = (self.at(low), self.at(high));
        let same_argument = of_low.arguments[0] == of_high.arguments[0];
        match (of_low.action, of_high.action) {
            (Typed(self::Typed::Low), Typed(self::Typed::High)) if same_argument => {
                of_low.arguments[0]
            }
            (Load(input, LOW), Load(other, HIGH)) if input == other => {
                self.push(Load(input, Whole), &[], true, false)
            }
            (Gather(table, LOW), Gather(other, HIGH))
                if table == other && self.are_same(of_low.arguments[0], of_high.arguments[0]) =>
            {
                self.compute(Gather(table, Whole), of_low.reads(), true)
            }
            (Scalar(low), Scalar(high)) => self.scalar(high << 32 | low, true),
            _ => self.compute(Typed(self::Typed::Join), &[low, high], true),
        }
    }

    /// Whether two instructions are one, or join the same words.
    fn are_same(&self, a: u32, b: u32) -> bool {
        let (first, second) = (self.at(a), self.at(b));
        let is_join = matches!(first.action, Action::Typed(Typed::Join) | Action::Load(..));
        a == b || (is_join && first.action == second.action && first.arguments == second.arguments)
    }

    fn word(&mut self, op: Op, [a, b, c]: [u32; 3]) -> u32 {
        let is_slow = matches!(op, Op::Sin | Op::Cos | Op::Exp | Op::Log);
        match [a, b, c].map(|read| self.known(read).map(|value| value as u32)) {
            [Some(a), Some(b), Some(c)] if !is_slow => self.scalar(op.apply(a, b, c).into(), false),
            [_, Some(b), _] if op.arity() == 2 => {
                self.compute(Action::WordScalar(op, b), &[a], false)
            }
            [Some(a), ..] if commutes(op) => self.compute(Action::WordScalar(op, a), &[b], false),
            _ => self.compute(Action::Word(op), &[a, b, c][..op.arity()], false),
        }
    }

    fn typed(&mut self, op: Typed, [a, b, c]: [u32; 3]) -> u32 {
        let (widths, result) = op.signature();
        let is_pair = result == Width::Pair;
        match [a, b, c].map(|read| self.known(read)) {
            [Some(a), Some(b), Some(c)] => self.scalar(op.apply(a, b, c), is_pair),
            _ if op == Typed::Join => self.join(a, b),
            [_, Some(1), _] if op == Typed::Mul64 => a,
            _ => self.compute(Action::Typed(op), &[a, b, c][..widths.len()], is_pair),
        }
    }

    /// A step of a loop. These always run for each element.
    fn control(&mut self, action: Action, reads: &[u32]) -> u32 {
        let reads: Vec<u32> = reads.iter().map(|&read| self.for_each_element(read)).collect();
        self.push(action, &reads, false, false)
    }

    fn translate(&mut self, step: &Step, program: &Program, params: &[u32], made: &[u32]) -> u32 {
        let of = |step: u32| made[step as usize];
        match *step {
            Step::Constant(value) => self.scalar(value, true),
            Step::Word(Node::Const(value)) => self.scalar(value.into(), false),
            Step::Word(Node::Param(index)) => self.scalar(params[index as usize].into(), false),
            Step::Word(Node::Input { input, word }) => {
                self.push(Action::Load(input, Part::Word(word)), &[], false, false)
            }
            Step::Word(Node::Gather { table, word, position: [low, high] }) => {
                let is_word = self.known(of(high)) == Some(0);
                let position = if is_word { of(low) } else { self.join(of(low), of(high)) };
                self.compute(Action::Gather(table, Part::Word(word)), &[position], false)
            }
            Step::Word(Node::Op(op, arguments)) => self.word(op, arguments.map(of)),
            Step::Typed(op, arguments) => self.typed(op, arguments.map(of)),
            Step::Unless(op, arguments) => {
                self.compute(Action::Unless(op), &arguments.map(of), false)
            }
            Step::Variable(value) | Step::Read(value) => self.control(Action::Copy, &[of(value)]),
            Step::Loop(_) => self.control(Action::Loop, &[]),
            Step::Assign([variable, value, _]) => {
                self.control(Action::Assign, &[of(variable), of(value)])
            }
            Step::End(head) => self.control(Action::End(program.rounds(head)), &[of(head)]),
            Step::Fold { fold, width, arguments: [element, divisor] } => {
                let action = Action::Fold(fold, program.scalar(divisor, params));
                let element = self.for_each_element(of(element));
                self.push(action, &[element], width == Width::Pair, true)
            }
        }
    }

    /// Whether an instruction is sure to give only 0 and 1. It looks back through at most `depth` others.
    pub fn is_flag(&self, number: u32, depth: usize) -> bool {
        let instruction = self.at(number);
        let is_flag = |&read: &u32| depth > 0 && self.is_flag(read, depth - 1);
        match instruction.action {
            Action::Word(Op::Eq | Op::Less | Op::LessSigned)
            | Action::WordScalar(Op::Eq | Op::Less | Op::LessSigned, _)
            | Action::WordScalar(Op::And | Op::Min, 1)
            | Action::Typed(Typed::Compare(..)) => true,
            Action::WordScalar(Op::Xor, 1) | Action::Word(Op::And | Op::Or | Op::Xor) => {
                instruction.reads().iter().all(is_flag)
            }
            _ => false,
        }
    }
}
