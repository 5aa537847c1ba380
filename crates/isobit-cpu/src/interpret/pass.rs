//! One instruction's pass over one block.

use bytemuck::{cast_slice, cast_slice_mut};
use isobit_core::ir::Fold;

use super::compiled::{Compiled, RowOrder};
use super::instruction::{Action, Part};
use super::load::{Elements, repeat};
use super::loops;
use super::registers::Placed;
use crate::fold::{Factors, Method, RowFolder, Rows};
use crate::memory::copy;
use crate::walk::{Block, Run};

/// Where the values of a register are. Those of an input are not copied if they lie in order.
#[derive(Clone, Copy)]
pub enum Held<'a> {
    InRegister,
    InMemory(&'a [u8]),
    /// In what the caller gave for this input. That is gone once the block has been evaluated.
    Given(u32),
}

pub struct Pass<'a, 'b> {
    pub compiled: &'a Compiled<'a>,
    pub placed: &'b Placed,
    /// The elements and rows in the block.
    pub len: usize,
    pub rows: usize,
}

impl<'a> Pass<'a, '_> {
    /// Loads an input from its memory. Unless it `must_write`, it may leave `out` as it is.
    #[inline(always)]
    pub fn load(
        &self,
        block: Block,
        input: u32,
        part: Part,
        must_write: bool,
        out: &mut [u8],
        runs: &mut Vec<Run>,
    ) -> Held<'a> {
        let input = &self.compiled.inputs[input as usize];
        let block = match self.placed.instruction.per_row {
            true => Block::linear(block.first / self.compiled.row_len, self.rows),
            false => block,
        };
        let narrow = self.compiled.narrow();
        match input.in_place(block, part, narrow) {
            Some(memory) if must_write => copy(out, memory),
            Some(memory) => return Held::InMemory(memory),
            None if narrow.is_some() => input.read_narrow(block, out, runs),
            None => input.read(block, part, cast_slice_mut(out), runs),
        }
        Held::InRegister
    }

    /// As `load`, for an input whose elements the caller gave.
    #[inline(always)]
    pub fn load_given(
        &self,
        elements: Elements<'_>,
        input: u32,
        part: Part,
        must_write: bool,
        out: &mut [u8],
    ) -> Held<'a> {
        match elements.as_register(part, self.compiled.narrow()) {
            Some(memory) if must_write || self.placed.is_result => copy(out, memory),
            Some(_) => return Held::Given(input),
            None => elements.load(&[Run::packed(self.len)], part, cast_slice_mut(out)),
        }
        Held::InRegister
    }

    /// Runs an instruction that makes words or pairs of its arguments.
    #[inline(always)]
    pub fn compute(&self, out: &mut [u32], arguments: [&[u32]; 3], folder: &mut RowFolder) {
        let Placed { ref instruction, reads_pair, .. } = *self.placed;
        let Compiled { row_len, row_order, .. } = *self.compiled;
        let [first, second, _] = arguments;
        let quick = |fold: Fold| Method::quick(fold, 1 + usize::from(reads_pair), false);
        match instruction.action {
            Action::Gather(table, part) => {
                self.compiled.tables[table as usize].gather(first, reads_pair, part, out);
            }
            Action::Word(op) => loops::apply(op, out, arguments),
            Action::WordScalar(op, scalar) => loops::apply_with_scalar(op, out, first, scalar),
            Action::WordByRow(op) => {
                let rows = out.chunks_mut(row_len).zip(first.chunks(row_len));
                for ((out, row), &scalar) in rows.zip(second) {
                    loops::apply_with_scalar(op, out, row, scalar);
                }
            }
            Action::Typed(op) => loops::apply_typed(op, out, arguments),
            Action::Idiom(idiom) => idiom.apply(out, first, second),
            Action::SelectPair => loops::select_pairs(cast_slice_mut(out), arguments),
            Action::Spread if row_order == RowOrder::Interleaved => {
                let words = self.rows << usize::from(instruction.is_pair);
                out[..words].copy_from_slice(&first[..words]);
                repeat(out, words);
            }
            Action::Spread => loops::spread(out, first, instruction.is_pair, row_len),
            Action::Fold(fold, divisor) => self.fold(quick(fold), divisor, out, arguments, folder),
            Action::MaskedMax(mask) => {
                self.fold(quick(Fold::Max).with_mask(mask), 1, out, arguments, folder)
            }
            Action::ScaledSquares(divisor) => {
                self.fold(
                    quick(Fold::Dot).with_factors(Factors::Scales),
                    divisor,
                    out,
                    arguments,
                    folder,
                );
            }
            _ => unreachable!("the evaluator runs the other instructions itself"),
        }
    }

    #[inline(never)]
    fn fold(
        &self,
        method: Method,
        divisor: u64,
        out: &mut [u32],
        [elements, factors, _]: [&[u32]; 3],
        folder: &mut RowFolder,
    ) {
        let elements = cast_slice(&elements[..self.len << usize::from(self.placed.reads_pair)]);
        let cols = if self.compiled.row_order == RowOrder::Interleaved { self.rows } else { 1 };
        let rows = Rows {
            elements,
            factors: cast_slice(factors),
            first: 0,
            rows: self.compiled.row_len,
            cols,
        };
        let results = folder.fold(method, divisor, rows, self.rows);
        if self.placed.instruction.is_pair {
            out.copy_from_slice(cast_slice(results));
        } else {
            Elements::Pairs(results).load(&[Run::packed(results.len())], Part::Word(0), out);
        }
    }
}
