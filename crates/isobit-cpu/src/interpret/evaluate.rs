//! One thread's registers for a program, and the loop over its instructions.

use std::cmp::Ordering;

use bytemuck::{cast_slice, cast_slice_mut};
use isobit_core::{Size, float_mode};

use super::compiled::{Compiled, SHORTEST_BLOCK};
use super::instruction::Action;
use super::load::Elements;
use super::narrow;
use super::pass::{Held, Pass};
use super::registers::Placed;
use crate::fold::RowFolder;
use crate::memory::copy;
use crate::scratch::Scratch;
use crate::walk::{Block, Run};

/// For each of the first inputs, its elements in one block if the caller has them in order.
pub type Given<'a> = &'a [Option<Elements<'a>>];

/// An argument that is not read. Even an empty slice must be aligned for its type.
fn nothing() -> &'static [u8] {
    cast_slice::<u64, _>(&[])
}

fn fill(scalar: &Placed, out: &mut [u32]) {
    match scalar.instruction.action {
        Action::Scalar(value) if scalar.instruction.is_pair => cast_slice_mut(out).fill(value),
        Action::Scalar(value) => out.fill(value as u32),
        _ => out.fill(0),
    }
}

/// One thread's state: the last block that it evaluated.
pub struct Evaluator<'a> {
    compiled: &'a Compiled<'a>,
    space: Scratch,
    /// The bytes that each register has in `space`.
    slot: usize,
    held: Vec<Held<'a>>,
    /// The elements and rows in the block.
    len: usize,
    rows: usize,
    runs: Vec<Run>,
    folder: RowFolder,
}

impl<'a> Evaluator<'a> {
    pub fn new(compiled: &'a Compiled<'a>) -> Self {
        let len = compiled.block().min(compiled.len);
        // Each register has room for pairs, and starts a cache line. A spare line keeps the registers
        // from sharing the sets of the cache. The shortest blocks go without, as they have the most registers.
        let words = compiled.narrow().map_or(2 * len, |size| (len * size.bytes()).div_ceil(4));
        let slot =
            (words + usize::from(len > SHORTEST_BLOCK)).next_multiple_of(Scratch::LINE_WORDS);
        let mut space = Scratch::new(slot * compiled.code.registers);
        for scalar in &compiled.code.prologue {
            let out = &mut space.words_mut()[scalar.target as usize * slot..];
            if let Some(size) = compiled.narrow() {
                narrow::apply(
                    size,
                    scalar.instruction.action,
                    cast_slice_mut(&mut out[..slot]),
                    [nothing(); 3],
                );
            } else {
                let words = scalar.instruction.words(len, len.div_ceil(compiled.row_len));
                fill(scalar, &mut out[..words]);
            }
        }
        Self {
            compiled,
            space,
            slot: 4 * slot,
            held: vec![Held::InRegister; compiled.code.registers],
            len: 0,
            rows: 0,
            runs: Vec::new(),
            folder: RowFolder::default(),
        }
    }

    /// The bytes that the values of an instruction take in this block.
    #[inline(always)]
    fn size(&self, placed: &Placed) -> usize {
        match self.compiled.narrow() {
            Some(size) => self.len * size.bytes(),
            None => 4 * placed.instruction.words(self.len, self.rows),
        }
    }

    /// The memory of the wanted result with this number, as its register holds it.
    pub fn memory(&self, number: usize) -> &[u8] {
        let result = &self.compiled.code.results[number];
        let register = result.target as usize;
        let memory = match self.held[register] {
            Held::InMemory(memory) => memory,
            _ => &cast_slice(self.space.words())[register * self.slot..],
        };
        &memory[..self.size(result)]
    }

    /// The words of the wanted result with this number, unless the registers are narrow.
    pub fn result(&self, number: usize) -> &[u32] {
        cast_slice(self.memory(number))
    }

    /// As [`result`](Self::result), for one that is a pair.
    pub fn pairs(&self, number: usize) -> &[u64] {
        cast_slice(self.memory(number))
    }

    /// As [`Compiled::narrow`].
    pub fn narrow(&self) -> Option<Size> {
        self.compiled.narrow()
    }

    /// The result, if the program runs on bytes.
    pub fn bytes(&self) -> Option<&[u8]> {
        (self.narrow() == Some(Size::Byte)).then(|| self.memory(0))
    }

    /// Evaluates a block.
    pub fn evaluate(&mut self, block: Block, given: Given<'_>) {
        float_mode::with_default(|| self.run_body(block, given, None, false));
    }

    /// As `evaluate`, for rows of the same band of columns as the last block had, and no more of them.
    pub fn evaluate_below(&mut self, block: Block) {
        float_mode::with_default(|| self.run_body(block, &[], None, true));
    }

    /// Evaluates a block of a program that has one result, and writes the low bytes of each value to
    /// `out`, which they fill. Where it can, the last instruction does so itself, which saves a pass.
    pub fn evaluate_into(&mut self, block: Block, given: Given<'_>, out: &mut [u8]) {
        let is_narrowed = out.len() == block.len() && self.narrow().is_none();
        if self.compiled.code.ends_in_result() && !is_narrowed {
            return float_mode::with_default(|| self.run_body(block, given, Some(out), false));
        }
        self.evaluate(block, given);
        self.copy_result(out);
    }

    /// Writes the low bytes of each value of the first result to `out`, which they fill.
    pub fn copy_result(&self, out: &mut [u8]) {
        match self.memory(0) {
            memory if memory.len() == out.len() => copy(out, memory),
            words => narrow::to_bytes(cast_slice(words), out),
        }
    }

    fn run_body(
        &mut self,
        block: Block,
        given: Given<'_>,
        mut last: Option<&mut [u8]>,
        keeps_steady: bool,
    ) {
        let Compiled { code, row_len, .. } = self.compiled;
        self.len = block.len();
        self.rows = if *row_len == 1 { self.len } else { self.len.div_ceil(*row_len) };
        let body = &code.body;
        // Where the body of each open loop starts.
        let mut loops = Vec::new();
        let mut next = 0;
        while let Some(placed) = body.get(next) {
            next += 1;
            if keeps_steady && placed.instruction.is_steady {
                continue;
            }
            self.run(placed, block, given, last.take_if(|_| next == body.len()));
            match placed.instruction.action {
                Action::Loop => loops.push(next),
                Action::End(rounds)
                    if self.space.words()[placed.target as usize * self.slot / 4] < rounds =>
                {
                    next = loops[loops.len() - 1];
                }
                Action::End(_) => drop(loops.pop()),
                _ => {}
            }
        }
    }

    /// Runs one instruction. It writes to `instead` if that is given, and else to its register.
    #[inline(always)]
    fn run(&mut self, placed: &Placed, block: Block, given: Given<'_>, instead: Option<&mut [u8]>) {
        let (size, slot, narrow) = (self.size(placed), self.slot, self.narrow());
        let (instruction, target) = (&placed.instruction, placed.target as usize);
        let (before, rest) = cast_slice_mut(self.space.words_mut()).split_at_mut(target * slot);
        let (out, after) = rest.split_at_mut(slot);
        let must_write = instead.is_some();
        let out = &mut instead.unwrap_or(out)[..size];
        let pass = Pass { compiled: self.compiled, placed, len: self.len, rows: self.rows };

        if let Action::Load(input, part) = instruction.action {
            self.held[target] = match given.get(input as usize) {
                Some(&Some(elements)) => pass.load_given(elements, input, part, must_write, out),
                _ => pass.load(block, input, part, must_write, out, &mut self.runs),
            };
            return;
        }
        // Only the steps of a loop have their target among their arguments, and they do not read that one.
        // An argument's slice may be longer than its values.
        let mut arguments = [nothing(); 3];
        for (argument, &register) in arguments.iter_mut().zip(instruction.reads()) {
            let register = register as usize;
            *argument = match self.held[register] {
                Held::InMemory(memory) => memory,
                Held::Given(input) => given[input as usize].map_or(&[], Elements::memory),
                Held::InRegister => match register.cmp(&target) {
                    Ordering::Less => &before[register * slot..],
                    Ordering::Equal => nothing(),
                    Ordering::Greater => &after[(register - target - 1) * slot..],
                },
            };
        }
        // The arguments past an instruction's arity repeat the first.
        let first = arguments[0];
        let second = if instruction.arity > 1 { arguments[1] } else { first };
        let third = if instruction.arity > 2 { arguments[2] } else { first };
        self.held[target] = Held::InRegister;
        if let Some(size) = narrow {
            return narrow::apply(size, instruction.action, out, [first, second, third]);
        }
        match instruction.action {
            Action::Scalar(_) | Action::Loop => fill(placed, cast_slice_mut(out)),
            Action::Copy => out.copy_from_slice(&first[..size]),
            Action::Assign => out.copy_from_slice(&second[..size]),
            Action::End(_) => {
                let rounds: &mut [u32] = cast_slice_mut(out);
                rounds.fill(rounds[0] + 1);
            }
            _ => {
                let words = [cast_slice(first), cast_slice(second), cast_slice(third)];
                pass.compute(cast_slice_mut(out), words, &mut self.folder);
            }
        }
    }
}
