//! Turning a program's steps into instructions.
//!
//! Each instruction is a pass over a block, so passes are saved where they can be. Steps on scalars are
//! computed here, pairs move whole, and a value that is the same along a row is computed once for it.

use isobit_core::ir::{Fold, Step, Typed};
use isobit_core::job::Output;
use isobit_core::{Node, Op, Program, Size, Width};

use super::instruction::{Action, Instruction, Part};
use super::join::Joined;
use super::load::Elements;

/// A result that the caller reads.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Wanted {
    /// Its low word, among the program's result words. A word that the program lacks is 0.
    pub word: usize,
    pub is_pair: bool,
    /// Whether one value is wanted for each row.
    pub per_row: bool,
    /// A size under a word at which the caller can take it, if the whole program can run on that.
    pub narrow: Option<Size>,
}

impl Wanted {
    /// The low `width` of each element.
    pub fn low(width: Width) -> Self {
        Self { word: 0, is_pair: width == Width::Pair, per_row: false, narrow: None }
    }

    /// One of several outputs.
    pub fn of(output: &Output) -> Self {
        Self { word: output.words.start, ..Self::low(output.size.width()) }
    }

    /// This, in elements of `size` if that is under a word and it can be.
    pub fn narrowed(self, size: impl Into<Size>) -> Self {
        Self { narrow: Some(size.into()).filter(|size| size.bytes() < size_of::<u32>()), ..self }
    }
}

/// How often the value of an input changes.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Varies {
    ByElement,
    ByRow,
    /// Every element has this value.
    Never(u64),
}

/// What is known of one run of a program.
#[derive(Clone, Copy, Default)]
pub struct Known<'a> {
    pub params: &'a [u32],
    /// An input that is not listed varies by element.
    pub inputs: &'a [Varies],
    /// The tables, where the caller has them.
    pub tables: &'a [Elements<'a>],
    /// Whether each row is a range of a block, and long enough for a pass of its own.
    pub has_long_rows: bool,
    /// A bit for each of the first inputs, which is 1 if it is the same in each row of a band of columns.
    pub steady_inputs: u64,
}

/// A program's instructions, some of which no result needs.
pub struct Translation {
    pub instructions: Vec<Instruction>,
    /// The instruction that gives each wanted result.
    pub results: Vec<u32>,
    /// Whether a scalar among them is an element of a table.
    pub has_read_table: bool,
    pub(super) joined: Vec<Joined>,
    pub(super) has_long_rows: bool,
    /// A bit for each of the first inputs, which is 1 if its elements are pairs.
    pub(super) pair_inputs: u64,
    steady_inputs: u64,
}

impl Translation {
    /// The thread must be in the default floating-point mode.
    pub fn new(program: &Program, known: Known<'_>, wanted: &[Wanted]) -> Self {
        let steps = program.steps();
        let instructions = Vec::with_capacity(steps.len() + 4);
        let results = Vec::with_capacity(wanted.len());
        let are_pairs = program.inputs().iter().map(|&width| width == Some(Width::Pair));
        let pair_inputs = are_pairs.rfold(0, |bits, is_pair| bits << 1 | u64::from(is_pair));
        let mut this = Self {
            instructions,
            results,
            pair_inputs,
            steady_inputs: known.steady_inputs,
            has_read_table: false,
            joined: Vec::new(),
            has_long_rows: known.has_long_rows,
        };
        // The instruction of each step.
        let mut made: Vec<u32> = Vec::with_capacity(steps.len());
        for step in steps {
            made.push(this.translate(step, program, known, &made));
        }
        for &Wanted { word, is_pair, per_row, .. } in wanted {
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

    pub(super) fn at(&self, number: u32) -> Instruction {
        self.instructions[number as usize]
    }

    pub(super) fn known(&self, number: u32) -> Option<u64> {
        if let Action::Scalar(value) = self.at(number).action { Some(value) } else { None }
    }

    pub(super) fn push(
        &mut self,
        action: Action,
        reads: &[u32],
        is_pair: bool,
        per_row: bool,
    ) -> u32 {
        let mut arguments = [reads.first().copied().unwrap_or(0); 3];
        arguments[..reads.len()].copy_from_slice(reads);
        let arity = reads.len() as u8;
        let bound = if is_pair { u32::MAX } else { self.bound(action, arguments) };
        let is_steady = match action {
            _ if self.steady_inputs == 0 => false,
            Action::Load(input, _) => self.steady_inputs.unbounded_shr(input) & 1 == 1,
            Action::Copy | Action::Loop | Action::Assign | Action::End(_) => false,
            _ => reads.iter().all(|&read| self.at(read).is_steady),
        };
        let leading_zeros = bound.leading_zeros() as u8;
        let instruction =
            Instruction { action, arguments, arity, is_pair, per_row, is_steady, leading_zeros };
        self.instructions.push(instruction);
        self.instructions.len() as u32 - 1
    }

    /// A scalar fills a whole register, so it serves for rows and for elements.
    pub(super) fn scalar(&mut self, value: u64, is_pair: bool) -> u32 {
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
    pub(super) fn compute(&mut self, action: Action, reads: &[u32], is_pair: bool) -> u32 {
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

    fn typed(&mut self, op: Typed, [a, b, c]: [u32; 3]) -> u32 {
        let (widths, result) = op.signature();
        let is_pair = result == Width::Pair;
        match [a, b, c].map(|read| self.known(read)) {
            [Some(a), Some(b), Some(c)] => self.scalar(op.apply(a, b, c), is_pair),
            _ if op == Typed::Join => self.join(a, b),
            _ if op == Typed::TameFma => self.word(Op::Fma, [a, b, c]),
            [_, Some(1), _] if op == Typed::Mul64 => a,
            _ => self.compute(Action::Typed(op), &[a, b, c][..widths.len()], is_pair),
        }
    }

    /// A fold of each row. It takes the last step to its elements itself where it can, which saves a pass.
    fn fold(&mut self, fold: Fold, divisor: u64, element: u32, is_pair: bool) -> u32 {
        let Instruction { action, arguments: [first, second, _], .. } = self.at(element);
        match (fold, action) {
            (Fold::Max, Action::WordScalar(Op::And, mask)) => {
                self.push(Action::MaskedMax(mask), &[first], is_pair, true)
            }
            (Fold::Dot, Action::WordByRow(Op::FloatMul)) => {
                self.push(Action::ScaledSquares(divisor), &[first, second], is_pair, true)
            }
            _ => self.push(Action::Fold(fold, divisor), &[element], is_pair, true),
        }
    }

    /// A step of a loop. These always run for each element.
    fn control(&mut self, action: Action, reads: &[u32]) -> u32 {
        let reads: Vec<u32> = reads.iter().map(|&read| self.for_each_element(read)).collect();
        self.push(action, &reads, false, false)
    }

    fn translate(&mut self, step: &Step, program: &Program, known: Known<'_>, made: &[u32]) -> u32 {
        let Known { params, inputs, .. } = known;
        let of = |step: u32| made[step as usize];
        match *step {
            Step::Constant(value) => self.scalar(value, true),
            Step::Word(Node::Const(value)) => self.scalar(value.into(), false),
            Step::Word(Node::Param(index)) => self.scalar(params[index as usize].into(), false),
            Step::Word(Node::Input { input, word }) => {
                let load = Action::Load(input, Part::Word(word));
                let loaded = match inputs.get(input as usize).unwrap_or(&Varies::ByElement) {
                    Varies::ByElement => self.push(load, &[], false, false),
                    Varies::ByRow => self.push(load, &[], false, true),
                    Varies::Never(value) => self.scalar(value >> (32 * word) & 0xFFFF_FFFF, false),
                };
                if program.inputs()[input as usize] == Some(Width::Byte) {
                    self.instructions[loaded as usize].leading_zeros = 24;
                } else if program.is_half(input as usize) {
                    self.instructions[loaded as usize].leading_zeros = 16;
                }
                loaded
            }
            Step::Word(Node::Gather { table, word, position: [low, high] }) => {
                if let (Some(table), Some(position), Some(0)) =
                    (known.tables.get(table as usize), self.known(of(low)), self.known(of(high)))
                {
                    self.has_read_table = true;
                    let element = table.get(position as usize).unwrap_or(0);
                    return self.scalar(element >> (32 * word) & 0xFFFF_FFFF, false);
                }
                let low_word = Step::Word(Node::Gather { table, word: 0, position: [low, high] });
                let previous = made.len() - 1;
                // Both words of a pair share one position, so that they can be read together.
                let position = if program.steps()[previous] == low_word {
                    self.at(made[previous]).arguments[0]
                } else if self.known(of(high)) == Some(0) {
                    of(low)
                } else {
                    self.join(of(low), of(high))
                };
                self.compute(Action::Gather(table, Part::Word(word)), &[position], false)
            }
            Step::Word(Node::Op(op, arguments)) => self
                .pair_comparison(op, arguments, program.steps(), made)
                .unwrap_or_else(|| self.word(op, arguments.map(of))),
            Step::Typed(op, arguments) => self.typed(op, arguments.map(of)),
            Step::Variable(value) | Step::Read(value) => self.control(Action::Copy, &[of(value)]),
            Step::Loop(_) => self.control(Action::Loop, &[]),
            Step::Assign([variable, value, _]) => {
                self.control(Action::Assign, &[of(variable), of(value)])
            }
            Step::End(head) => self.control(Action::End(program.rounds(head)), &[of(head)]),
            Step::Fold { fold, width, arguments: [element, divisor] } => {
                let element = match (fold, program.steps()[element as usize]) {
                    (Fold::Dot, Step::Typed(Typed::Join, [left, right, _])) if left == right => {
                        left
                    }
                    _ => element,
                };
                let element = self.for_each_element(of(element));
                self.fold(fold, program.scalar(divisor, params), element, width == Width::Pair)
            }
        }
    }
}
