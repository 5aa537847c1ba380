//! Runs a program over cache-sized blocks, one step at a time, so that each step is a SIMD loop.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use isobit_core::ir::Step;
use isobit_core::{Node, Program, Result, Source, float_mode};

use crate::accumulate::{Run, fold_rows};
use crate::load::Elements;
use crate::loops::{self, Register};

/// Elements in a block. A few dozen registers of this size stay in the first two cache levels.
const BLOCK: usize = 1024;
/// Blocks shrink so that a thread's registers stay within this many elements, down to the 32 elements
/// that make a word of marks.
const REGISTER_ELEMENTS: usize = 1 << 19;
const SHORTEST_BLOCK: usize = 32;
/// How many of a program's scalars keep a register.
const RESIDENT_SCALARS: usize = 256;

/// A source with its steps assigned to registers. Threads share it.
pub struct Compiled<'a> {
    source: &'a Source<'a>,
    inputs: Vec<Elements<'a>>,
    tables: Vec<Elements<'a>>,
    /// The register of each step. Register 0 stays zero.
    register: Vec<usize>,
    registers: usize,
    /// The scalars before this step keep their registers, which are filled once. Later ones are
    /// filled for each block, and give their registers up like any other step.
    resident_end: usize,
    /// Elements in a block, and in a row if the program folds rows.
    block: usize,
    row_len: usize,
}

fn is_scalar(step: &Step) -> bool {
    matches!(step, Step::Word(Node::Const(_) | Node::Param(_)) | Step::Constant(_))
}

/// The register of each step, and how many registers there are.
fn allocate(program: &Program, resident_end: usize) -> (Vec<usize>, usize) {
    let last_reads = program.last_reads();
    let mut register = Vec::with_capacity(last_reads.len());
    let mut count = 1;
    let mut free = Vec::new();
    // The registers in use, each with the step after which it is free. The earliest is on top.
    let mut busy = BinaryHeap::new();
    for (index, step) in program.steps().iter().enumerate() {
        let is_resident = is_scalar(step) && index < resident_end;
        let reused = if is_resident { None } else { free.pop() };
        register.push(reused.unwrap_or(count));
        count += usize::from(reused.is_none());
        if !is_resident {
            busy.push(Reverse((last_reads[index], register[index])));
        }
        while let Some(&Reverse((last_read, freed))) = busy.peek()
            && last_read <= index
        {
            busy.pop();
            free.push(freed);
        }
    }
    (register, count)
}

impl<'a> Compiled<'a> {
    pub fn new(source: &'a Source<'a>) -> Result<Self> {
        let program = source.program();
        let inputs = source.operands().iter().zip(program.inputs());
        let tables = source.tables().iter().zip(program.tables());
        let mut scalars = program.steps().iter().enumerate().filter(|(_, step)| is_scalar(step));
        let resident_end = scalars.nth(RESIDENT_SCALARS).map_or(usize::MAX, |(index, _)| index);
        let (register, registers) = allocate(program, resident_end);
        Ok(Self {
            source,
            inputs: inputs
                .map(|(x, &width)| Elements::new(x.buffer, width))
                .collect::<Result<_>>()?,
            tables: tables
                .map(|(&x, &width)| Elements::new(Some(x), Some(width)))
                .collect::<Result<_>>()?,
            register,
            registers,
            resident_end,
            block: 1 << (REGISTER_ELEMENTS / registers).clamp(SHORTEST_BLOCK, BLOCK).ilog2(),
            row_len: 1,
        })
    }

    /// This with blocks of whole rows, if the registers of one row fit the cache.
    pub fn with_rows(self, row_len: usize) -> Option<Self> {
        let block = (self.block / row_len).max(1) * row_len;
        (block * self.registers <= REGISTER_ELEMENTS).then_some(Self { block, row_len, ..self })
    }

    /// The elements in a block.
    pub fn block(&self) -> usize {
        self.block
    }

    /// The registers that one thread needs to evaluate this.
    pub fn evaluator(&self) -> Evaluator<'_> {
        let len = self.block.min(self.source.len());
        let mut registers = vec![Register::new(len); self.registers];
        let steps = self.source.program().steps().iter().zip(&self.register);
        for (step, &register) in steps.take(self.resident_end) {
            self.fill_scalar(step, &mut registers[register], len);
        }
        Evaluator { compiled: self, registers, held: 0..0 }
    }

    #[inline(always)]
    fn fill_scalar(&self, step: &Step, out: &mut Register, len: usize) {
        match *step {
            Step::Constant(value) => out.pairs_mut(len).fill(value),
            Step::Word(Node::Const(value)) => out.words_mut(len).fill(value),
            Step::Word(Node::Param(index)) => {
                out.words_mut(len).fill(self.source.params()[index as usize])
            }
            _ => {}
        }
    }
}

/// One thread's state: the last block that it evaluated.
pub struct Evaluator<'a> {
    compiled: &'a Compiled<'a>,
    registers: Vec<Register>,
    held: Range<usize>,
}

impl Evaluator<'_> {
    /// Passes the elements in `range` to `visit`, in runs, each with its distance from the start.
    /// With `read_ahead`, elements that follow are evaluated too and kept for the next call.
    #[inline(always)]
    pub fn visit(
        &mut self,
        range: Range<usize>,
        read_ahead: bool,
        mut visit: impl FnMut(usize, Run<'_>),
    ) {
        let limit = if read_ahead { self.compiled.source.len() } else { range.end };
        let mut start = range.start;
        while start < range.end {
            if !self.held.contains(&start) {
                self.evaluate(start..limit.min(start + self.compiled.block), None);
            }
            let end = range.end.min(self.held.end);
            let run = std::array::from_fn(|word| {
                &self.result(word)[start - self.held.start..end - self.held.start]
            });
            visit(start - range.start, Run(run));
            start = end;
        }
    }

    /// One word of the results of the block that is held. A word that the program lacks is 0.
    #[inline(always)]
    pub fn result(&self, word: usize) -> &[u32] {
        let step = self.compiled.source.program().result_steps().get(word);
        let register = step.map_or(0, |&step| self.compiled.register[step as usize]);
        self.registers[register].words(self.held.len())
    }

    /// Evaluates a block. `own`, if given, has that block's elements of input 0.
    pub fn evaluate(&mut self, range: Range<usize>, own: Option<Elements<'_>>) {
        self.held = range;
        float_mode::with_default(|| {
            crate::vectorized(
                #[inline(always)]
                || self.run_steps(own),
            );
        });
    }

    #[inline(always)]
    fn run_steps(&mut self, own: Option<Elements<'_>>) {
        let Compiled { source, register, .. } = self.compiled;
        let (program, len) = (source.program(), self.held.len());
        let mut index = 0;
        while let Some(step) = program.steps().get(index) {
            // A loop's steps change the registers of earlier ones.
            let target = match *step {
                Step::Assign([earlier, ..]) | Step::End(earlier) => register[earlier as usize],
                _ => register[index],
            };
            let mut out = std::mem::take(&mut self.registers[target]);
            if let Step::End(head) = *step {
                let round = out.words(len)[0] + 1;
                out.words_mut(len).fill(round);
                if round < program.rounds(head) {
                    index = head as usize;
                }
            } else if !is_scalar(step) {
                self.compute(step, &mut out, own);
            } else if index >= self.compiled.resident_end {
                self.compiled.fill_scalar(step, &mut out, len);
            }
            self.registers[target] = out;
            index += 1;
        }
    }

    #[inline(always)]
    fn compute(&self, step: &Step, out: &mut Register, own: Option<Elements<'_>>) {
        let Compiled { source, inputs, tables, register, row_len, .. } = self.compiled;
        let len = self.held.len();
        let whole = |step: u32| &self.registers[register[step as usize]];
        let read = |step: u32| whole(step).words(len);
        match *step {
            Step::Word(Node::Input { input, word }) => {
                let layout = &source.operands()[input as usize].layout;
                match own.filter(|_| input == 0) {
                    Some(block) => block.load(layout, 0, word, out.words_mut(len)),
                    None => inputs[input as usize].load(
                        layout,
                        self.held.start,
                        word,
                        out.words_mut(len),
                    ),
                }
            }
            Step::Word(Node::Gather { table, word, position: [low, high] }) => {
                let positions = Run([read(low), read(high), &[], &[]]).pairs(0);
                for (out, position) in out.words_mut(len).iter_mut().zip(positions) {
                    let position = usize::try_from(position).unwrap_or(usize::MAX);
                    *out = (tables[table as usize].get(position) >> (32 * word)) as u32;
                }
            }
            Step::Word(Node::Op(op, [a, b, c])) => {
                loops::apply(op, out.words_mut(len), read(a), read(b), read(c))
            }
            Step::Typed(op, [a, b, c]) => {
                loops::apply_typed(op, out, [whole(a), whole(b), whole(c)], len)
            }
            Step::Variable(value) | Step::Read(value) | Step::Assign([_, value, _]) => {
                out.words_mut(len).copy_from_slice(read(value));
            }
            Step::Loop(_) => out.words_mut(len).fill(0),
            Step::Unless(op, [decided, estimate, x]) => {
                let elements = read(decided).iter().zip(read(estimate)).zip(read(x));
                for (out, ((&decided, &estimate), &x)) in
                    out.words_mut(len).iter_mut().zip(elements)
                {
                    *out = if decided != 0 { estimate } else { op.apply(x, x, x) };
                }
            }
            Step::Fold { fold, width, arguments: [element, divisor] } => {
                let divisor = source.program().scalar(divisor, source.params());
                fold_rows(fold, width, divisor, whole(element), out, len, *row_len);
            }
            Step::Word(Node::Const(_) | Node::Param(_)) | Step::Constant(_) | Step::End(_) => {}
        }
    }
}
