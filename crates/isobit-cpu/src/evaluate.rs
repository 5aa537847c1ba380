//! Runs a program over cache-sized blocks, one step at a time, so that each step is a SIMD loop.

use std::ops::Range;

use isobit_core::{Layout, Node, Op, Result, Source, Width, float_mode};

use crate::memory::view;

/// Elements in a block. A few dozen registers of this size stay in the first two cache levels.
const BLOCK: usize = 1024;
/// Blocks shrink so that a thread's registers stay within this many words, down to the 32 elements
/// that make a word of marks.
const REGISTER_WORDS: usize = 1 << 20;
const SHORTEST_BLOCK: usize = 32;
/// How many of a program's scalars keep a register.
const RESIDENT_SCALARS: usize = 256;

#[derive(Clone, Copy)]
enum Elements<'a> {
    Bytes(&'a [u8]),
    Words(&'a [u32]),
    Pairs(&'a [u64]),
    Positions,
}

impl<'a> Elements<'a> {
    fn new(buffer: Option<&'a isobit_core::Buffer>, width: Option<Width>) -> Result<Self> {
        Ok(match buffer.zip(width) {
            Some((buffer, Width::Byte)) => Self::Bytes(view(buffer)?),
            Some((buffer, Width::Word)) => Self::Words(view(buffer)?),
            Some((buffer, Width::Pair)) => Self::Pairs(view(buffer)?),
            None => Self::Positions,
        })
    }

    #[inline(always)]
    fn get(self, position: usize) -> u64 {
        match self {
            Self::Bytes(data) => data.get(position).map_or(0, |&x| x.into()),
            Self::Words(data) => data.get(position).map_or(0, |&x| x.into()),
            Self::Pairs(data) => data.get(position).map_or(0, |&x| x),
            Self::Positions => position as u64,
        }
    }

    /// Reads one word of the elements from row-major index `start` on.
    #[inline(always)]
    fn load(self, layout: &Layout, mut start: usize, word: u32, mut out: &mut [u32]) {
        let (row, stride) = layout.axes().next_back().unwrap_or((1, 0));
        while !out.is_empty() {
            let (run, rest) = out.split_at_mut(out.len().min(row - start % row));
            let first = layout.position(start);
            match (self, stride) {
                (Self::Words(data), 1) => run.copy_from_slice(&data[first..][..run.len()]),
                (Self::Bytes(data), 1) => {
                    run.iter_mut().zip(&data[first..]).for_each(|(out, &x)| *out = x.into());
                }
                (Self::Pairs(data), 1) => {
                    for (out, &x) in run.iter_mut().zip(&data[first..]) {
                        *out = (x >> (32 * word)) as u32;
                    }
                }
                (_, 0) => run.fill((self.get(first) >> (32 * word)) as u32),
                _ => {
                    for (i, out) in (0isize..).zip(run.iter_mut()) {
                        let position = first.wrapping_add_signed(i.wrapping_mul(stride));
                        *out = (self.get(position) >> (32 * word)) as u32;
                    }
                }
            }
            start += run.len();
            out = rest;
        }
    }
}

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
    /// Elements in a block.
    block: usize,
}

impl<'a> Compiled<'a> {
    pub fn new(source: &'a Source<'a>) -> Result<Self> {
        let program = source.program();
        let inputs = source.operands().iter().zip(program.inputs());
        let tables = source.tables().iter().zip(program.tables());

        let is_scalar = |node: &Node| matches!(node, Node::Const(_) | Node::Param(_));
        let mut scalars = program.nodes().iter().enumerate().filter(|(_, node)| is_scalar(node));
        let resident_end = scalars.nth(RESIDENT_SCALARS).map_or(usize::MAX, |(step, _)| step);

        let mut last_reads = program.last_reads();
        let mut register = Vec::new();
        let mut registers = 1;
        let mut free = Vec::new();
        for (step, node) in program.nodes().iter().enumerate() {
            let resident = is_scalar(node) && step < resident_end;
            let reused = if resident { None } else { free.pop() };
            register.push(reused.unwrap_or(registers));
            registers += usize::from(reused.is_none());
            if resident {
                last_reads[step] = usize::MAX;
            }
            for &read in node.arguments() {
                if last_reads[read as usize] == step {
                    last_reads[read as usize] = usize::MAX;
                    free.push(register[read as usize]);
                }
            }
        }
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
            block: 1 << (REGISTER_WORDS / registers).clamp(SHORTEST_BLOCK, BLOCK).ilog2(),
        })
    }

    /// The registers that one thread needs to evaluate this.
    pub fn evaluator(&self) -> Evaluator<'_> {
        let mut registers = vec![vec![0; self.block.min(self.source.len())]; self.registers];
        let steps = self.source.program().nodes().iter().zip(&self.register);
        for (node, &register) in steps.take(self.resident_end) {
            match *node {
                Node::Const(value) => registers[register].fill(value),
                Node::Param(index) => {
                    registers[register].fill(self.source.params()[index as usize])
                }
                _ => {}
            }
        }
        Evaluator { compiled: self, registers, held: 0..0 }
    }
}

/// The result words of a run of elements. Words that the program does not give are 0.
#[derive(Clone, Copy)]
pub struct Run<'a>(pub [&'a [u32]; 4]);

impl Run<'_> {
    /// Words `2 * index` and `2 * index + 1` of each element.
    #[inline(always)]
    pub fn pairs(self, index: usize) -> impl ExactSizeIterator<Item = u64> {
        let words = self.0[2 * index].iter().zip(self.0[2 * index + 1]);
        words.map(|(&low, &high)| u64::from(high) << 32 | u64::from(low))
    }
}

/// One thread's state: the last block that it evaluated.
pub struct Evaluator<'a> {
    compiled: &'a Compiled<'a>,
    registers: Vec<Vec<u32>>,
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
        let results = self.compiled.source.program().results();
        let mut start = range.start;
        while start < range.end {
            if !self.held.contains(&start) {
                self.evaluate(start..limit.min(start + self.compiled.block));
            }
            let end = range.end.min(self.held.end);
            let run = std::array::from_fn(|word| {
                let register = results.get(word).map_or(0, |&i| self.compiled.register[i as usize]);
                &self.registers[register][start - self.held.start..end - self.held.start]
            });
            visit(start - range.start, Run(run));
            start = end;
        }
    }

    fn evaluate(&mut self, range: Range<usize>) {
        self.held = range;
        float_mode::with_default(|| {
            crate::vectorized(
                #[inline(always)]
                || self.steps(),
            );
        });
    }

    #[inline(always)]
    fn steps(&mut self) {
        let Compiled { source, inputs, tables, register, .. } = self.compiled;
        let len = self.held.len();
        for (step, (node, &target)) in source.program().nodes().iter().zip(register).enumerate() {
            let mut written = std::mem::take(&mut self.registers[target]);
            let out = &mut written[..len];
            let read = |step: u32| &self.registers[register[step as usize]][..len];
            match *node {
                Node::Const(_) | Node::Param(_) if step < self.compiled.resident_end => {}
                Node::Const(value) => out.fill(value),
                Node::Param(index) => out.fill(source.params()[index as usize]),
                Node::Input { input, word } => {
                    let layout = &source.operands()[input as usize].layout;
                    inputs[input as usize].load(layout, self.held.start, word, out);
                }
                Node::Gather { table, word, position: [low, high] } => {
                    let positions = Run([read(low), read(high), &[], &[]]).pairs(0);
                    for (out, position) in out.iter_mut().zip(positions) {
                        let position = usize::try_from(position).unwrap_or(usize::MAX);
                        *out = (tables[table as usize].get(position) >> (32 * word)) as u32;
                    }
                }
                Node::Op(op, [a, b, c]) => apply(op, out, read(a), read(b), read(c)),
            }
            self.registers[target] = written;
        }
    }
}

#[inline(always)]
fn apply(op: Op, out: &mut [u32], a: &[u32], b: &[u32], c: &[u32]) {
    // One loop for each operation, so that each is compiled with the operation known.
    macro_rules! loops {
        ($($name:ident)*) => {
            match op {
                Op::Sin | Op::Cos | Op::Exp | Op::Log => crate::elementary::apply(op, out, a),
                $(Op::$name => {
                    for (((out, &a), &b), &c) in out.iter_mut().zip(a).zip(b).zip(c) {
                        *out = Op::$name.apply(a, b, c);
                    }
                })*
            }
        };
    }
    loops!(
        Add Sub Mul MulHigh Div And Or Xor Shl Shr Sar LeadingZeros CountOnes Eq Less LessSigned
        Min Max Select FloatAdd FloatMul FloatDiv Fma Sqrt
    );
}
