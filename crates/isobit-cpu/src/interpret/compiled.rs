//! A program bound to its inputs.

use isobit_core::{Program, Result, Source, Width, float_mode};

use super::evaluate::Evaluator;
use super::load::{Elements, Input};
use super::registers::Code;
use super::translate::{Known, Translation, Varies, Wanted};
use crate::walk::Walk;

/// Blocks shrink so that a thread's registers stay within this many elements, down to the 32 elements
/// that make a word of marks.
const REGISTER_ELEMENTS: usize = 1 << 19;
const SHORTEST_BLOCK: usize = 32;
/// An input that repeats each value fewer times than this is read for each element.
const SHORTEST_ROW: usize = 8;

/// A source with its steps turned into instructions. Threads share it.
pub struct Compiled<'a> {
    pub(super) code: Code,
    pub(super) inputs: Vec<Input<'a>>,
    pub(super) tables: Vec<Elements<'a>>,
    /// The number of elements.
    pub(super) len: usize,
    /// The elements that share each value that is computed once a row.
    pub(super) row_len: usize,
    block: usize,
    is_in_bytes: bool,
}

impl<'a> Compiled<'a> {
    /// Words in a block. A few registers of this size stay in the first cache level.
    pub const LONGEST_BLOCK: usize = 1024;

    pub fn new(source: &'a Source<'a>, wanted: &[Wanted]) -> Result<Self> {
        Self::bound(source, inputs_of(source)?, wanted, 1)
    }

    /// As `new`, for a program with no fold. Where inputs repeat along rows, such as the indices of
    /// whole rows, the steps on them run once a row. Each block must be whole rows, or part of one.
    pub fn by_rows(source: &'a Source<'a>, wanted: &[Wanted]) -> Result<Self> {
        let inputs = inputs_of(source)?;
        let repeats = inputs.iter().filter(|input| input.is_in_memory());
        let repeats = repeats.map(|input| input.walk.repeats());
        let row_len = repeats.filter(|len| (SHORTEST_ROW..source.len()).contains(len)).min();
        let row_len = row_len.unwrap_or(1);
        let compiled = Self::bound(source, inputs, wanted, row_len)?;
        let block = match compiled.block / row_len {
            0 => row_len.div_ceil(row_len.div_ceil(compiled.block)),
            rows => rows * row_len,
        };
        Ok(Self { block, row_len, ..compiled })
    }

    /// A program of one input, whose elements come with each block, up to `len` at a time.
    pub fn function(program: &Program, len: usize, width: Width) -> Self {
        Self::unbound(program, Known::default(), len, &[Wanted::low(width)])
    }

    fn bound(
        source: &'a Source<'a>,
        mut inputs: Vec<Input<'a>>,
        wanted: &[Wanted],
        row_len: usize,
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

        let (program, known) =
            (source.program(), Known { params: source.params(), inputs: &varies });
        let mut compiled = Self { inputs, ..Self::unbound(program, known, source.len(), wanted) };
        for (&table, &width) in source.tables().iter().zip(program.tables()) {
            compiled.tables.push(Elements::new(Some(table), Some(width))?);
        }
        Ok(compiled)
    }

    fn unbound(program: &Program, known: Known<'_>, len: usize, wanted: &[Wanted]) -> Self {
        let code =
            Code::new(&float_mode::with_default(|| Translation::new(program, known, wanted)));
        let most = (REGISTER_ELEMENTS / code.registers).clamp(SHORTEST_BLOCK, Self::LONGEST_BLOCK);
        let is_in_bytes = code.fits_bytes && matches!(wanted, [Wanted { allows_bytes: true, .. }]);
        let block = if is_in_bytes { 4 << most.ilog2() } else { 1 << most.ilog2() };
        Self { code, inputs: Vec::new(), tables: Vec::new(), len, row_len: 1, block, is_in_bytes }
    }

    /// This with blocks of whole rows, if the registers of one row fit the cache.
    pub fn with_rows(self, row_len: usize) -> Option<Self> {
        let block = (self.block / row_len).max(1) * row_len;
        let fits = block.saturating_mul(self.code.registers) <= REGISTER_ELEMENTS;
        fits.then_some(Self { block, row_len, ..self })
    }

    /// This with no more than `most` elements in a block.
    pub fn with_block(self, most: usize) -> Self {
        Self { block: self.block.min(most), ..self }
    }

    /// The most elements in a block.
    pub fn block(&self) -> usize {
        self.block
    }

    pub fn row_len(&self) -> usize {
        self.row_len
    }

    /// Whether its registers hold bytes, as its one result then does.
    pub fn is_in_bytes(&self) -> bool {
        self.is_in_bytes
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

fn inputs_of<'a>(source: &'a Source<'a>) -> Result<Vec<Input<'a>>> {
    let mut inputs = Vec::with_capacity(source.operands().len());
    for (operand, &width) in source.operands().iter().zip(source.program().inputs()) {
        let elements = Elements::new(operand.buffer, width)?;
        inputs.push(Input { elements, walk: Walk::new(&operand.layout) });
    }
    Ok(inputs)
}

#[cfg(test)]
mod tests {
    use isobit_core::Op;
    use isobit_core::ir::Typed;
    use isobit_core::trace::{Wide, Word, iterate, trace};

    use super::*;
    use crate::walk::Block;

    const EDGES: [u32; 8] = [0, 1, 2, 31, 255, 1 << 31, (1 << 31) - 1, u32::MAX];

    struct Random(u64);

    impl Random {
        fn pick<T: Copy>(&mut self, values: &[T]) -> T {
            self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
            values[(self.0 >> 33) as usize % values.len()]
        }
    }

    /// A value made of earlier ones, in one of the forms that the translation rewrites.
    fn next_value(random: &mut Random, values: &[Wide]) -> Wide {
        use Op::*;
        let op = random.pick(&[
            Add, Sub, Mul, MulHigh, Div, And, Or, Xor, Xor, Shl, Shr, Sar, Eq, Less, LessSigned,
            Min, Max, FloatAdd,
        ]);
        let recent = &values[values.len().saturating_sub(3)..];
        let (a, b, c) = (random.pick(recent), random.pick(values), random.pick(values));
        let scalar = Word::param(random.pick(&EDGES));
        let apply = |x: Word, y: Word| Word::apply(op, [x, y, x]);
        match random.pick(&[0, 0, 1, 2, 3, 4, 5, 6, 7, 8]) {
            0 => Wide::new(apply(a.low, scalar), b.high),
            1 => Wide::new(a.low, apply(a.high, scalar)),
            2 => Wide::new(apply(scalar, a.low), scalar),
            3 => Wide::new(apply(a.low, b.low), apply(a.high, b.high)),
            4 => Wide::select(a.low, b, c),
            5 => Wide::select(a.low.less(b.low), b, a),
            6 => Wide::select(a.low.less(b.low) ^ scalar, a, b),
            7 => Typed::Add64.of(&[a, b]),
            _ => {
                let state = iterate(3, vec![a.low, b.high], |state, round| {
                    vec![apply(state[1], scalar), apply(round, scalar) + state[0]]
                });
                Wide::new(state[0], state[1])
            }
        }
    }

    #[test]
    fn a_simplified_program_gives_what_its_steps_define() {
        let mut elements = vec![0x3F80_0000_C049_0FDB, 0x1234_5678_9ABC_DEF0];
        for high in EDGES {
            elements.extend(EDGES.map(|low| u64::from(high) << 32 | u64::from(low)));
        }
        let own = Elements::Pairs(&elements);
        let mut random = Random(1);
        for round in 0..20_000 {
            let (program, params) = trace(vec![Some(Width::Pair)], Vec::new(), |x, _| {
                let mut values = vec![x[0], Typed::Mul64.of(&[x[0], 0x9E37_79B9_7F4A_7C15.into()])];
                for _ in 0..=round % 8 {
                    values.push(next_value(&mut random, &values));
                }
                values[values.len() - 1].words(Width::Pair)
            })
            .unwrap();
            let known = Known { params: &params, inputs: &[] };
            let compiled =
                Compiled::unbound(&program, known, elements.len(), &[Wanted::low(Width::Pair)]);
            let mut evaluator = compiled.evaluator();
            evaluator.evaluate(Block::linear(0, elements.len()), Some(own));

            let defined = |&x: &u64| program.evaluate(&params, |_| x, |_, _| 0) as u64;
            let expected: Vec<u64> = elements.iter().map(defined).collect();
            assert_eq!(evaluator.pairs(0), expected, "{program:?} with {params:?}");
        }
    }

    #[test]
    fn a_program_on_bytes_gives_what_its_steps_define() {
        use Op::*;
        let elements: Vec<u8> = (0..=255).chain([7]).collect();
        let (mut random, mut on_bytes) = (Random(2), 0);
        for round in 0..20_000 {
            let (program, params) = trace(vec![Some(Width::Byte)], Vec::new(), |x, _| {
                let mut values = vec![x[0].low, (x[0].low * 37) & 0xFF];
                for _ in 0..=round % 5 {
                    let op = random
                        .pick(&[Add, Sub, Mul, And, Or, Xor, Eq, Less, Min, Max, Select, Shr]);
                    let scalar = Word::param(random.pick(&[0, 1, 200, 255, 256, 300, u32::MAX]));
                    let (last, other) = (values[values.len() - 1], random.pick(&values));
                    let [a, b] = random.pick(&[[last, other], [last, scalar], [scalar, last]]);
                    let c = if op == Select { random.pick(&values) } else { a };
                    values.push(Word::apply(op, [a, b, c]) & random.pick(&[0xFF, u32::MAX]));
                }
                vec![values[values.len() - 1]]
            })
            .unwrap();
            let known = Known { params: &params, inputs: &[] };
            let wanted = [Wanted::low(Width::Word).or_bytes()];
            let compiled = Compiled::unbound(&program, known, elements.len(), &wanted);
            let mut evaluator = compiled.evaluator();
            evaluator.evaluate(Block::linear(0, elements.len()), Some(Elements::Bytes(&elements)));
            let Some(bytes) = evaluator.bytes() else { continue };

            on_bytes += 1;
            let got: Vec<u128> = bytes.iter().map(|&byte| byte.into()).collect();
            let defined = |&x: &u8| program.evaluate(&params, |_| x.into(), |_, _| 0);
            assert_eq!(
                got,
                Vec::from_iter(elements.iter().map(defined)),
                "{program:?} with {params:?}"
            );
        }
        assert!(on_bytes > 5000, "only {on_bytes} programs ran on bytes");
    }
}
