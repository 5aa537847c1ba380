//! A program bound to its inputs.

use std::sync::Arc;

use isobit_core::{Op, Program, Result, Size, Source, Width};

use super::evaluate::Evaluator;
use super::instruction::Action;
use super::load::{Elements, Input};
use super::pattern::Pattern;
use super::recent::code_of;
use super::registers::Code;
use super::translate::{Known, Varies, Wanted};
use crate::walk::Walk;

/// Blocks shrink so that a thread's registers stay within this many elements, down to the 32 elements
/// that make a word of marks.
const REGISTER_ELEMENTS: usize = 1 << 19;
pub(super) const SHORTEST_BLOCK: usize = 32;
/// The elements in a block. Several registers of this size stay in the first cache level.
const USUAL_BLOCK: usize = 1024;
/// So many registers of words stay there at twice that size, which halves the cost of starting passes.
const FEW_REGISTERS: usize = 4;
/// An input that repeats each value fewer times than this is read for each element.
const SHORTEST_ROW: usize = 8;
/// From this length on, a pass for each row costs less than spreading a value along it.
const LONG_ROW: usize = 128;
/// So many blocks repay writing out a [`Pattern`].
const FEWEST_BLOCKS: usize = 4;

/// How the rows of a row closure lie in a block.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum RowOrder {
    /// One follows another.
    InTurn,
    /// The first elements of all come first, then the second ones, and so on.
    Interleaved,
}

/// A source with its steps turned into instructions. Threads share it.
pub struct Compiled<'a> {
    pub(super) code: Arc<Code>,
    pub(super) inputs: Vec<Input<'a>>,
    pub(super) tables: Vec<Elements<'a>>,
    /// The number of elements.
    pub(super) len: usize,
    /// The elements that share each value that is computed once a row.
    pub(super) row_len: usize,
    pub(super) row_order: RowOrder,
    block: usize,
}

impl<'a> Compiled<'a> {
    pub fn new(source: &'a Source<'a>, wanted: &[Wanted]) -> Result<Self> {
        Self::bound(source, inputs_of(source)?, wanted, 1, Known::default())
    }

    /// As `new`, for a program with no fold. Where inputs repeat along rows, such as the indices of
    /// whole rows, the steps on them run once a row. Each block must be whole rows, or part of one.
    pub fn by_rows(source: &'a Source<'a>, wanted: &[Wanted]) -> Result<Self> {
        let inputs = inputs_of(source)?;
        let repeats = inputs.iter().filter(|input| input.is_in_memory());
        let repeats = repeats.map(|input| input.walk.repeats());
        let row_len = repeats.filter(|len| (SHORTEST_ROW..source.len()).contains(len)).min();
        Self::with_rows_of(source, inputs, wanted, row_len.unwrap_or(1))
    }

    /// As `by_rows`, where rows can only have `len` elements.
    pub fn by_rows_of(source: &'a Source<'a>, wanted: &[Wanted], len: usize) -> Result<Self> {
        let inputs = inputs_of(source)?;
        let has_rows = (SHORTEST_ROW..source.len()).contains(&len)
            && inputs.iter().any(|input| input.is_in_memory() && input.walk.repeats() == len);
        Self::with_rows_of(source, inputs, wanted, if has_rows { len } else { 1 })
    }

    /// As `new`, for groups of `count` rows of `len` elements, whose blocks go down bands of columns. The
    /// steps on inputs that are the same in each row then run only in [the first](Evaluator::evaluate_below).
    pub fn by_columns(
        source: &'a Source<'a>,
        wanted: &[Wanted],
        count: usize,
        len: usize,
    ) -> Result<Self> {
        let inputs = inputs_of(source)?;
        let are_steady = inputs.iter().map(|input| input.walk.repeats_rows(count, len));
        let steady_inputs = are_steady.rfold(0, |bits, is_steady| bits << 1 | u64::from(is_steady));
        Self::bound(source, inputs, wanted, 1, Known { steady_inputs, ..Known::default() })
    }

    fn with_rows_of(
        source: &'a Source<'a>,
        inputs: Vec<Input<'a>>,
        wanted: &[Wanted],
        row_len: usize,
    ) -> Result<Self> {
        let compiled = Self::bound(
            source,
            inputs,
            wanted,
            row_len,
            Known { has_long_rows: row_len >= LONG_ROW, ..Known::default() },
        )?;
        let block = match compiled.block / row_len {
            0 => row_len.div_ceil(row_len.div_ceil(compiled.block)),
            rows => rows * row_len,
        };
        Ok(Self { block, row_len, ..compiled })
    }

    /// A program of one input, whose elements come with each block, up to `len` at a time.
    pub fn function(program: &Arc<Program>, len: usize, width: Width) -> Self {
        Self::unbound(program, Known::default(), len, &[Wanted::low(width)])
    }

    /// `of_blocks` says what is known of the blocks that will be evaluated.
    fn bound(
        source: &'a Source<'a>,
        mut inputs: Vec<Input<'a>>,
        wanted: &[Wanted],
        row_len: usize,
        of_blocks: Known<'_>,
    ) -> Result<Self> {
        let mut varies = Vec::with_capacity(inputs.len());
        let widths = source.program().inputs();
        for ((input, operand), width) in inputs.iter_mut().zip(source.operands()).zip(widths) {
            let (repeats, offset) = (input.walk.repeats(), operand.layout.offset());
            // The input that an update writes to has a width, but its elements come with each block.
            let first =
                if width.is_none() { Some(offset as u64) } else { input.elements.get(offset) };
            varies.push(match first {
                Some(value) if repeats == source.len() => Varies::Never(value),
                Some(_) if row_len > 1 && repeats.is_multiple_of(row_len) => {
                    input.walk.drop_repeats(row_len);
                    Varies::ByRow
                }
                _ => Varies::ByElement,
            });
        }

        let (program, mut tables) = (source.program(), Vec::new());
        for (&table, &width) in source.tables().iter().zip(program.tables()) {
            tables.push(Elements::new(Some(table), Some(width))?);
        }
        let known =
            Known { params: source.params(), inputs: &varies, tables: &tables, ..of_blocks };
        let unbound = Self::unbound(program, known, source.len(), wanted);
        if source.len() >= FEWEST_BLOCKS * unbound.block {
            write_patterns(&mut inputs, &unbound.code, unbound.block);
        }
        Ok(Self { inputs, tables, ..unbound })
    }

    pub(super) fn unbound(
        program: &Arc<Program>,
        known: Known<'_>,
        len: usize,
        wanted: &[Wanted],
    ) -> Self {
        let code = code_of(program, known, wanted);
        let is_small = code.registers <= FEW_REGISTERS
            && !code.body.iter().any(|placed| placed.instruction.is_pair);
        let longest = if is_small { 2 * USUAL_BLOCK } else { USUAL_BLOCK };
        let most = (REGISTER_ELEMENTS / code.registers).clamp(SHORTEST_BLOCK, longest);
        let block = code.narrow.map_or(1, |size| size_of::<u32>() / size.bytes()) << most.ilog2();
        let (inputs, tables, row_order) = (Vec::new(), Vec::new(), RowOrder::InTurn);
        Self { code, inputs, tables, len, row_len: 1, row_order, block }
    }

    /// A row closure with blocks of at least `fewest_rows` whole rows, if their registers fit the cache.
    pub fn of_rows(
        source: &'a Source<'a>,
        wanted: &[Wanted],
        row_len: usize,
        row_order: RowOrder,
        fewest_rows: usize,
    ) -> Result<Option<Self>> {
        let has_long_rows = row_order == RowOrder::InTurn && row_len >= LONG_ROW;
        let compiled = Self::bound(
            source,
            inputs_of(source)?,
            wanted,
            1,
            Known { has_long_rows, ..Known::default() },
        )?;
        let block = (compiled.block / row_len).max(fewest_rows) * row_len;
        let fits = block.saturating_mul(compiled.code.registers) <= REGISTER_ELEMENTS;
        Ok(fits.then_some(Self { block, row_len, row_order, ..compiled }))
    }

    /// If the last step is `op` with a scalar, this leaves it to the caller and gives the scalar.
    pub fn take_last_step(&mut self, op: Op) -> Option<u32> {
        self.code.last_scalar(op).inspect(|_| Arc::make_mut(&mut self.code).drop_last_step())
    }

    /// This with no more than `most` elements in a block.
    pub fn with_block(self, most: usize) -> Self {
        Self { block: self.block.min(most), ..self }
    }

    /// The most elements in a block.
    pub fn block(&self) -> usize {
        self.block
    }

    /// The number of passes over each block.
    pub fn passes(&self) -> usize {
        self.code.body.len()
    }

    pub fn row_len(&self) -> usize {
        self.row_len
    }

    /// The size of the elements in its registers and in its one result, if that is under a word.
    pub fn narrow(&self) -> Option<Size> {
        self.code.narrow
    }

    /// Whether the first result is sure to be 0 or 1.
    pub fn gives_flags(&self) -> bool {
        self.code.results[0].instruction.possible_bits() <= 1
    }

    /// The registers that one thread needs to evaluate this.
    pub fn evaluator(&self) -> Evaluator<'_> {
        Evaluator::new(self)
    }
}

/// Gives a pattern to each input that has one, if the code reads its elements as they lie in memory.
fn write_patterns(inputs: &mut [Input<'_>], code: &Code, block: usize) {
    for placed in &code.body {
        let Action::Load(number, part) = placed.instruction.action else { continue };
        let Input { elements, walk, pattern } = &mut inputs[number as usize];
        if pattern.is_none() && elements.as_register(part, code.narrow).is_some() {
            *pattern = Pattern::new(*elements, walk, block);
        }
    }
}

fn inputs_of<'a>(source: &'a Source<'a>) -> Result<Vec<Input<'a>>> {
    let mut inputs = Vec::with_capacity(source.operands().len());
    for (operand, size) in source.operands().iter().zip(source.program().input_sizes()) {
        let elements = Elements::new(operand.buffer, size)?;
        inputs.push(Input { elements, walk: Walk::new(&operand.layout), pattern: None });
    }
    Ok(inputs)
}
