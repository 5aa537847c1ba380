//! One thread's registers for a program, and the loop over its instructions.

use bytemuck::{cast_slice, cast_slice_mut};
use isobit_core::float_mode;

use super::compiled::Compiled;
use super::instruction::Action;
use super::load::Elements;
use super::registers::Placed;
use super::{bytes, loops};
use crate::fold::RowFolder;
use crate::scratch::Scratch;
use crate::walk::{Block, Run};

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
    /// The words that each register has in `space`.
    slot: usize,
    /// For each register, the memory of an input that stands in for it.
    in_place: Vec<Option<&'a [u32]>>,
    /// The elements and rows in the block.
    len: usize,
    rows: usize,
    runs: Vec<Run>,
    folder: RowFolder,
}

impl<'a> Evaluator<'a> {
    pub fn new(compiled: &'a Compiled<'a>) -> Self {
        let len = compiled.block().min(compiled.len);
        // Each register has room for pairs, and starts a cache line.
        let words = if compiled.is_in_bytes() { len.div_ceil(4) } else { 2 * len };
        let slot = words.next_multiple_of(Scratch::LINE_WORDS);
        let mut space = Scratch::new(slot * compiled.code.registers);
        for scalar in &compiled.code.prologue {
            let out = &mut space.words_mut()[scalar.target as usize * slot..];
            if compiled.is_in_bytes() {
                bytes::apply(scalar.instruction.action, cast_slice_mut(&mut out[..slot]), [&[]; 3]);
            } else {
                fill(scalar, &mut out[..scalar.instruction.words(len, len)]);
            }
        }
        Self {
            compiled,
            space,
            slot,
            in_place: vec![None; compiled.code.registers],
            len: 0,
            rows: 0,
            runs: Vec::new(),
            folder: RowFolder::default(),
        }
    }

    /// The values of the wanted result with this number.
    pub fn result(&self, number: usize) -> &[u32] {
        let Placed { instruction, target, .. } = self.compiled.code.results[number];
        let own = &self.space.words()[target as usize * self.slot..];
        if self.compiled.is_in_bytes() {
            return &own[..self.len.div_ceil(4)];
        }
        &self.in_place[target as usize].unwrap_or(own)[..instruction.words(self.len, self.rows)]
    }

    /// As [`result`](Self::result), for one that is a pair.
    pub fn pairs(&self, number: usize) -> &[u64] {
        cast_slice(self.result(number))
    }

    /// The result, if the program [runs on bytes](Compiled::is_in_bytes).
    pub fn bytes(&self) -> Option<&[u8]> {
        self.compiled.is_in_bytes().then(|| &cast_slice(self.result(0))[..self.len])
    }

    /// Evaluates a block. `own`, if given, has that block's elements of input 0.
    pub fn evaluate(&mut self, block: Block, own: Option<Elements<'_>>) {
        if self.compiled.is_in_bytes() {
            return self.run_on_bytes(block, own);
        }
        float_mode::with_default(|| self.run_body(block, own, None));
    }

    fn run_on_bytes(&mut self, block: Block, own: Option<Elements<'_>>) {
        self.len = block.len();
        let slot = 4 * self.slot;
        let space: &mut [u8] = cast_slice_mut(self.space.words_mut());
        for &Placed { instruction, target, .. } in &self.compiled.code.body {
            let (before, rest) = space.split_at_mut(target as usize * slot);
            let (out, after) = rest.split_at_mut(slot);
            let out = &mut out[..self.len];
            let read = |register: u32| match register.checked_sub(target + 1) {
                Some(later) => &after[later as usize * slot..],
                None => &before[register as usize * slot..],
            };
            match (instruction.action, own) {
                (Action::Load(0, _), Some(Elements::Bytes(own))) => out.copy_from_slice(own),
                (Action::Load(input, _), _) => {
                    self.compiled.inputs[input as usize].read_bytes(block, out, &mut self.runs);
                }
                (action @ Action::Scalar(_), _) => bytes::apply(action, out, [&[]; 3]),
                (action, _) => bytes::apply(action, out, instruction.arguments.map(read)),
            }
        }
    }

    /// Evaluates a block of a program that has one result, and writes that to `out`. Where it can,
    /// the last instruction does so itself, which saves a pass.
    pub fn evaluate_into(&mut self, block: Block, out: &mut [u32]) {
        if self.compiled.code.ends_in_result() {
            return float_mode::with_default(|| self.run_body(block, None, Some(out)));
        }
        self.evaluate(block, None);
        out.copy_from_slice(self.result(0));
    }

    fn run_body(&mut self, block: Block, own: Option<Elements<'_>>, mut last: Option<&mut [u32]>) {
        let Compiled { code, row_len, .. } = self.compiled;
        self.len = block.len();
        self.rows = if *row_len == 1 { self.len } else { self.len.div_ceil(*row_len) };
        let body = &code.body;
        // Where the body of each open loop starts.
        let mut loops = Vec::new();
        let mut next = 0;
        while let Some(placed) = body.get(next) {
            next += 1;
            self.run(placed, block, own, last.take_if(|_| next == body.len()));
            match placed.instruction.action {
                Action::Loop => loops.push(next),
                Action::End(rounds)
                    if self.space.words()[placed.target as usize * self.slot] < rounds =>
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
    fn run(
        &mut self,
        placed: &Placed,
        block: Block,
        own: Option<Elements<'_>>,
        instead: Option<&mut [u32]>,
    ) {
        let Self { compiled, slot, len, rows, .. } = *self;
        let Placed { instruction, target, reads_pair } = *placed;
        let (before, rest) = self.space.words_mut().split_at_mut(target as usize * slot);
        let (out, after) = rest.split_at_mut(slot);
        let must_write = instead.is_some();
        let out = &mut instead.unwrap_or(out)[..instruction.words(len, rows)];
        // An argument is never the target. Its slice may be longer than its values.
        let read = |argument: usize| {
            let register = instruction.arguments[argument] as usize;
            self.in_place[register].unwrap_or_else(|| {
                match register.checked_sub(target as usize + 1) {
                    Some(later) => &after[later * slot..],
                    None => &before[register * slot..],
                }
            })
        };

        let mut in_place = None;
        match instruction.action {
            Action::Scalar(_) | Action::Loop => fill(placed, out),
            Action::Load(input, part) => match own.filter(|_| input == 0) {
                Some(own) => {
                    own.load(&[Run { len, at: 0, step: 1, position: 0, stride: 1 }], part, out)
                }
                None => {
                    let block = match instruction.per_row {
                        true => Block::linear(block.first / compiled.row_len, rows),
                        false => block,
                    };
                    in_place =
                        compiled.inputs[input as usize].read(block, part, out, &mut self.runs);
                    if let Some(words) = in_place.filter(|_| must_write) {
                        out.copy_from_slice(words);
                    }
                }
            },
            Action::Gather(table, part) => {
                compiled.tables[table as usize].gather(read(0), reads_pair, part, out);
            }
            Action::Word(op) => loops::apply(op, out, [read(0), read(1), read(2)]),
            Action::WordScalar(op, scalar) => loops::apply_with_scalar(op, out, read(0), scalar),
            Action::Typed(op) => loops::apply_typed(op, out, [read(0), read(1), read(2)]),
            Action::SelectPair => {
                loops::select_pairs(cast_slice_mut(out), [read(0), read(1), read(2)])
            }
            Action::Copy => out.copy_from_slice(&read(0)[..len]),
            Action::Assign => out.copy_from_slice(&read(1)[..len]),
            Action::End(_) => out.fill(out[0] + 1),
            Action::Spread => loops::spread(out, read(0), instruction.is_pair, compiled.row_len),
            Action::Fold(fold, divisor) => {
                let elements = &read(0)[..len << usize::from(reads_pair)];
                let results =
                    self.folder.fold(fold, divisor, elements, reads_pair, rows, compiled.row_len);
                if instruction.is_pair {
                    out.copy_from_slice(cast_slice(results));
                } else {
                    out.iter_mut().zip(results).for_each(|(out, &result)| *out = result as u32);
                }
            }
        }
        self.in_place[target as usize] = in_place;
    }
}
