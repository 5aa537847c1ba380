//! A program bound to its inputs, and one thread's registers for it.

use bytemuck::{cast_slice, cast_slice_mut};
use isobit_core::{Program, Result, Source, Width, float_mode};

use super::instruction::Action;
use super::load::{Elements, Input};
use super::loops;
use super::registers::{Code, Placed};
use super::translate::{Translation, Wanted};
use crate::fold::RowFolder;
use crate::scratch::Scratch;
use crate::walk::{Block, Run, Walk};

/// Elements in a block. A few registers of this size stay in the first cache level.
const BLOCK: usize = 1024;
/// Blocks shrink so that a thread's registers stay within this many elements, down to the 32 elements
/// that make a word of marks.
const REGISTER_ELEMENTS: usize = 1 << 19;
const SHORTEST_BLOCK: usize = 32;
/// How far back `gives_flags` looks.
const FLAG_DEPTH: usize = 4;

/// A source with its steps turned into instructions. Threads share it.
pub struct Compiled<'a> {
    code: Code,
    inputs: Vec<Input<'a>>,
    tables: Vec<Elements<'a>>,
    /// The number of elements.
    len: usize,
    /// Elements in a block, and in a row if the program folds rows.
    block: usize,
    row_len: usize,
    gives_flags: bool,
}

impl<'a> Compiled<'a> {
    pub fn new(source: &'a Source<'a>, wanted: &[Wanted]) -> Result<Self> {
        let program = source.program();
        let mut compiled = Self::unbound(program, source.params(), source.len(), wanted);
        for (operand, &width) in source.operands().iter().zip(program.inputs()) {
            let elements = Elements::new(operand.buffer, width)?;
            compiled.inputs.push(Input { elements, walk: Walk::new(&operand.layout) });
        }
        for (&table, &width) in source.tables().iter().zip(program.tables()) {
            compiled.tables.push(Elements::new(Some(table), Some(width))?);
        }
        Ok(compiled)
    }

    /// A program of one input, whose elements come with each block, up to `len` at a time.
    pub fn function(program: &Program, len: usize, width: Width) -> Self {
        Self::unbound(program, &[], len, &[Wanted::low(width)])
    }

    fn unbound(program: &Program, params: &[u32], len: usize, wanted: &[Wanted]) -> Self {
        let translation = float_mode::with_default(|| Translation::new(program, params, wanted));
        let code = Code::new(&translation);
        Self {
            block: 1 << (REGISTER_ELEMENTS / code.registers).clamp(SHORTEST_BLOCK, BLOCK).ilog2(),
            gives_flags: translation.is_flag(translation.results[0], FLAG_DEPTH),
            code,
            inputs: Vec::new(),
            tables: Vec::new(),
            len,
            row_len: 1,
        }
    }

    /// This with blocks of whole rows, if the registers of one row fit the cache.
    pub fn with_rows(self, row_len: usize) -> Option<Self> {
        let block = (self.block / row_len).max(1) * row_len;
        let fits = block.saturating_mul(self.code.registers) <= REGISTER_ELEMENTS;
        fits.then_some(Self { block, row_len, ..self })
    }

    /// The most elements in a block.
    pub fn block(&self) -> usize {
        self.block
    }

    /// Whether the first result is sure to be 0 or 1.
    pub fn gives_flags(&self) -> bool {
        self.gives_flags
    }

    /// The registers that one thread needs to evaluate this.
    pub fn evaluator(&self) -> Evaluator<'_> {
        let len = self.block.min(self.len);
        // Each register has room for pairs, and starts a cache line.
        let slot = (2 * len).next_multiple_of(Scratch::LINE_WORDS);
        let mut space = Scratch::new(slot * self.code.registers);
        for scalar in &self.code.prologue {
            let out = &mut space.words_mut()[scalar.target as usize * slot..];
            fill(scalar, &mut out[..scalar.instruction.words(len, len)]);
        }
        Evaluator {
            compiled: self,
            space,
            slot,
            in_place: vec![None; self.code.registers],
            len: 0,
            rows: 0,
            runs: Vec::new(),
            folder: RowFolder::default(),
        }
    }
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

impl Evaluator<'_> {
    /// The values of the wanted result with this number.
    pub fn result(&self, number: usize) -> &[u32] {
        let Placed { instruction, target, .. } = self.compiled.code.results[number];
        let own = &self.space.words()[target as usize * self.slot..];
        &self.in_place[target as usize].unwrap_or(own)[..instruction.words(self.len, self.rows)]
    }

    /// As [`result`](Self::result), for one that is a pair.
    pub fn pairs(&self, number: usize) -> &[u64] {
        cast_slice(self.result(number))
    }

    /// Evaluates a block. `own`, if given, has that block's elements of input 0.
    pub fn evaluate(&mut self, block: Block, own: Option<Elements<'_>>) {
        self.len = block.len();
        self.rows =
            if self.compiled.row_len == 1 { self.len } else { self.len / self.compiled.row_len };
        float_mode::with_default(|| self.run_body(block, own));
    }

    fn run_body(&mut self, block: Block, own: Option<Elements<'_>>) {
        let body = &self.compiled.code.body;
        // Where the body of each open loop starts.
        let mut loops = Vec::new();
        let mut next = 0;
        while let Some(placed) = body.get(next) {
            next += 1;
            self.run(placed, block, own);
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

    #[inline(always)]
    fn run(&mut self, placed: &Placed, block: Block, own: Option<Elements<'_>>) {
        let Self { compiled, slot, len, rows, .. } = *self;
        let Placed { instruction, target, reads_pair } = *placed;
        let (before, rest) = self.space.words_mut().split_at_mut(target as usize * slot);
        let (out, after) = rest.split_at_mut(slot);
        let out = &mut out[..instruction.words(len, rows)];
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
                    in_place =
                        compiled.inputs[input as usize].read(block, part, out, &mut self.runs)
                }
            },
            Action::Gather(table, part) => {
                compiled.tables[table as usize].gather(read(0), reads_pair, part, out);
            }
            Action::Word(op) => loops::apply(op, out, [read(0), read(1), read(2)]),
            Action::WordScalar(op, scalar) => loops::apply_with_scalar(op, out, read(0), scalar),
            Action::Typed(op) => loops::apply_typed(op, out, [read(0), read(1), read(2)]),
            Action::Unless(op) => loops::unless(op, out, [read(0), read(1), read(2)]),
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
