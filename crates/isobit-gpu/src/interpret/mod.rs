//! Running a program that is too long to compile.
//!
//! A compiler's time grows faster than the length of its input. So a long program is assembled to
//! instructions for one fixed kernel, whose registers are rows of a scratch buffer. The elements
//! pass through that in tiles. Inputs enter and results leave by the backend's `scatter`.

mod code;
mod words;

use std::ops::Range;
use std::sync::Arc;

use code::{Code, Stage};
pub(crate) use code::{HIGH_WORD, HOLD, ON_F64};
use isobit_core::ir::{Step, Typed};
use isobit_core::job::{Combine, Reduce, Scan, Scatter};
use isobit_core::recipe::ELEMENTARY;
use isobit_core::trace::{Traced, Wide, Word, function, trace};
use isobit_core::{Backend, Buffer, Layout, Op, Operand, Program, Result, Size, Source, Width};

use crate::Kernel;
use crate::emit::{self, Machine};

/// Threads in a block of the interpreter's kernel.
pub const THREADS: u32 = 256;
/// The most elements in a tile, and the most memory that its registers take.
const LONGEST_TILE: usize = 1 << 20;
const REGISTER_BYTES: u64 = 256 << 20;
/// A thread of a fold takes thousands of elements, and a driver resets a GPU that stays busy for
/// seconds. So elements that loop for more instructions than this are stored first.
const MOST_FOLDED_WORK: usize = 1 << 14;

/// One launch of the interpreter's kernel, with a thread for each element.
#[non_exhaustive]
pub struct Run<'a> {
    /// The kernel.
    pub kernel: &'a Kernel,
    /// All instructions.
    pub code: &'a Buffer,
    /// Those that run.
    pub instructions: Range<usize>,
    /// Register `r` of element `i` is word `r * elements + i`.
    pub registers: &'a Buffer,
    /// The elements in the tile.
    pub elements: usize,
}

/// A backend that has the interpreter's kernel.
pub trait Interpreter: Backend + Sized {
    /// The length of `program` over that of the longest which it compiles in seconds.
    fn relative_length(&self, program: &Program) -> f64;

    /// Queues the kernel.
    fn interpret(&self, run: &Run<'_>) -> Result<()>;

    /// Whether a thread's loops are bounded so low that a fold must not run a closure's.
    fn has_few_rounds(&self) -> bool {
        false
    }

    /// Whether `source` should go to [`map`].
    fn interprets(&self, source: &Source<'_>) -> bool {
        !source.is_empty() && self.relative_length(source.program()) > 1.0
    }

    /// Whether `source` should go to [`reduce`], [`scan`] or [`mark`], which store its elements. A
    /// broadcast can have far more than fit, and it is then worth minutes of compiling.
    fn stores_before_folding(&self, source: &Source<'_>) -> bool {
        let program = source.program();
        let bytes = 4 * program.result_words() as u64 * source.len() as u64;
        let fits = bytes <= self.info().max_array_bytes / 4;
        if emit::rounds(program) > 0 {
            let is_slow = emit::work(program, Machine::Cuda) > MOST_FOLDED_WORK;
            if self.has_few_rounds() || (is_slow && fits) {
                return true;
            }
        }
        self.interprets(source) && (fits || self.relative_length(program) > 4.0)
    }
}

/// [`Backend::map`].
pub fn map(gpu: &impl Interpreter, source: &Source<'_>, width: Width) -> Result<Buffer> {
    let mut out = gpu.alloc(source.len() * width.bytes())?;
    let code = Code::new(source.program(), source.params());
    let kernel = &kernel_for(source.program())?;
    let instructions = gpu.upload(bytemuck::cast_slice(&code.instructions))?;

    let element_bytes = 4 * code.registers as usize;
    let room = REGISTER_BYTES.min(gpu.info().max_array_bytes) as usize;
    let capacity = (room / element_bytes).clamp(1, LONGEST_TILE).min(source.len());
    let mut registers = gpu.alloc(capacity * element_bytes)?;

    let sizes: Vec<Option<Size>> = source.program().input_sizes().collect();
    for tile in tiles(source.shape(), capacity) {
        let elements = tile.len();
        for stage in &code.stages {
            match *stage {
                Stage::Load { input, word, register } => {
                    let Operand { buffer, layout } = &source.operands()[input];
                    let operand = Operand { buffer: *buffer, layout: tile.within(layout)? };
                    let size = sizes[input];
                    to_register(gpu, operand, size, word, register, &mut registers)?;
                }
                Stage::Gather { table, word, position, register } => {
                    let gathered =
                        gather(gpu, source, elements, table, word, position, &registers)?;
                    let operand = Operand { buffer: Some(&gathered), layout: tile.packed_at(0)? };
                    to_register(gpu, operand, Some(Size::Word), 0, register, &mut registers)?;
                }
                Stage::Run(ref run) => gpu.interpret(&Run {
                    kernel,
                    code: &instructions,
                    instructions: run.clone(),
                    registers: &registers,
                    elements,
                })?,
            }
        }
        store(gpu, &tile, &registers, &code.results, width, &mut out)?;
    }
    Ok(out)
}

/// [`Backend::reduce`].
pub fn reduce(gpu: &impl Interpreter, job: &Reduce<'_>) -> Result<Buffer> {
    with_stored(gpu, job.source, |source| gpu.reduce(&Reduce { source, ..*job }.check()?))
}

/// [`Backend::scan`].
pub fn scan(gpu: &impl Interpreter, job: &Scan<'_>) -> Result<Buffer> {
    with_stored(gpu, job.source, |source| gpu.scan(&Scan { source, ..*job }.check()?))
}

/// [`Backend::mark`].
pub fn mark(gpu: &impl Interpreter, source: &Source<'_>) -> Result<Buffer> {
    with_stored(gpu, source, |source| gpu.mark(source))
}

/// Stores the elements of `source`, and passes `then` a source that only reads them.
fn with_stored(
    gpu: &impl Interpreter,
    source: &Source<'_>,
    then: impl FnOnce(&Source<'_>) -> Result<Buffer>,
) -> Result<Buffer> {
    let width = if source.program().result_words() == 1 { Width::Word } else { Width::Pair };
    let stored = gpu.map(source, width)?;
    let copy = &Traced::copy(width).program;
    let shape = [source.len()];
    let operand = Operand { buffer: Some(&stored), layout: Layout::contiguous(&shape)? };
    then(&Source::new(copy, &[], &shape, vec![operand], Vec::new())?)
}

/// The interpreter's kernel, with those of the long operations that `program` uses. They are
/// named by a short program, so that the expression compiler writes their expansions.
fn kernel_for(program: &Program) -> Result<Kernel> {
    let used = |op| emit::uses(program, op);
    let is_on_f64 = |step: &Step| match *step {
        Step::Typed(op, _) => emit::is_f64_arithmetic(op) || matches!(op, Typed::CallF64(_)),
        _ => false,
    };
    let has_f64 = program.steps().iter().any(is_on_f64);
    let palette = function(|x| {
        let ops = ELEMENTARY.into_iter().filter(|&op| used(op));
        let x = Wide::new(ops.fold(x.low, |x, op| Word::apply(op, [x; 3])), x.high);
        let on_f64 = Typed::F64_ARITHMETIC.into_iter().filter(|_| has_f64);
        on_f64.fold(x, |x, op| op.of(&[x; 3][..op.signature().0.len()]))
    })?;
    let kernel = Kernel::new("map/interpret", "interpret")
        .with("THREADS", THREADS)
        .with("PREVIOUS", code::PREVIOUS)
        .with("HAS_F64", has_f64)
        .with("HAS_SIN", used(Op::Sin))
        .with("HAS_COS", used(Op::Cos))
        .with("HAS_EXP", used(Op::Exp))
        .with("HAS_LOG", used(Op::Log));
    Ok(Kernel { program: Some(palette), ..kernel })
}

/// A run of elements in row-major order that is also a box, so that strides can describe it.
#[derive(Debug, PartialEq, Eq)]
struct Tile {
    /// The row-major index of its first element.
    first: usize,
    /// Its lengths along the last axes.
    shape: Vec<usize>,
}

impl Tile {
    fn len(&self) -> usize {
        self.shape.iter().product()
    }

    /// Its part of an operand's layout.
    fn within(&self, layout: &Layout) -> Result<Layout> {
        let strides = &layout.strides()[layout.strides().len() - self.shape.len()..];
        let axes = self.shape.iter().copied().zip(strides.iter().copied());
        Layout::strided(axes, layout.position(self.first))
    }

    /// Its elements side by side, from position `offset` on.
    fn packed_at(&self, offset: usize) -> Result<Layout> {
        Layout::strided(Layout::contiguous(&self.shape)?.axes(), offset)
    }
}

/// Cuts a shape into tiles of at most `capacity` elements.
fn tiles(shape: &[usize], capacity: usize) -> impl Iterator<Item = Tile> {
    let inside = |axis: usize| shape[axis + 1..].iter().product::<usize>();
    let cut = (0..shape.len()).find(|&axis| inside(axis) <= capacity).unwrap_or(0);
    let (len, inner) = (shape[cut], inside(cut));
    let rows = capacity / inner;
    (0..shape[..cut].iter().product()).flat_map(move |outer: usize| {
        (0..len).step_by(rows).map(move |row| Tile {
            first: (outer * len + row) * inner,
            shape: [&[rows.min(len - row)], &shape[cut + 1..]].concat(),
        })
    })
}

/// Copies one word of a tile's elements, which have this size, to a register.
fn to_register(
    gpu: &dyn Backend,
    elements: Operand<'_>,
    size: Option<Size>,
    word: u32,
    register: u32,
    registers: &mut Buffer,
) -> Result<()> {
    let (program, _) = trace(vec![None, size.map(Size::width)], Vec::new(), |x, _| {
        let (position, value) = (x[0], x[1]);
        vec![position.low, position.high, value.word(word)]
    })?;
    let program = program.with_halves(|input| input == 1 && size == Some(Size::Half));
    let packed = Layout::contiguous(elements.layout.shape())?;
    let row = Layout::strided(packed.axes(), register as usize * packed.len())?;
    write(
        gpu,
        &program,
        vec![Operand { buffer: None, layout: row }, elements],
        Width::Word,
        registers,
    )
}

/// One word of a table's elements, at the positions that two registers hold.
fn gather(
    gpu: &dyn Backend,
    source: &Source<'_>,
    elements: usize,
    table: usize,
    word: u32,
    position: [u32; 2],
    registers: &Buffer,
) -> Result<Buffer> {
    let widths = vec![source.program().tables()[table]];
    let (program, _) = trace(vec![Some(Width::Word); 2], widths, |x, tables| {
        vec![tables[0].get(Wide::new(x[0].low, x[1].low)).word(word)]
    })?;
    let row = |register: u32| {
        let layout = Layout::strided([(elements, 1)], register as usize * elements)?;
        Ok(Operand { buffer: Some(registers), layout })
    };
    let operands = position.into_iter().map(row).collect::<Result<_>>()?;
    gpu.map(
        &Source::new(&program, &[], &[elements], operands, vec![source.tables()[table]])?,
        Width::Word,
    )
}

/// Copies the registers `results` to a tile of `out`.
fn store(
    gpu: &dyn Backend,
    tile: &Tile,
    registers: &Buffer,
    results: &[u32],
    width: Width,
    out: &mut Buffer,
) -> Result<()> {
    let mut widths = vec![None];
    let mut operands = vec![Operand { buffer: None, layout: tile.packed_at(tile.first)? }];
    for &register in results.iter().take(width.words()) {
        let layout = tile.packed_at(register as usize * tile.len())?;
        widths.push(Some(Width::Word));
        operands.push(Operand { buffer: Some(registers), layout });
    }
    let (program, _) = trace(widths, Vec::new(), |x, _| {
        let high = x.get(2).map_or(0.into(), |high| high.low);
        [x[0].words(Width::Pair), Wide::new(x[1].low, high).words(width)].concat()
    })?;
    write(gpu, &program, operands, width, out)
}

/// Runs a program that gives a position and a value, and writes each value there.
fn write(
    gpu: &dyn Backend,
    program: &Arc<Program>,
    operands: Vec<Operand<'_>>,
    width: Width,
    target: &mut Buffer,
) -> Result<()> {
    let shape = operands[0].layout.shape().to_vec();
    let source = &Source::new(program, &[], &shape, operands, Vec::new())?;
    gpu.scatter(&Scatter { source, combine: Combine::Write, width }.check()?, target)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tiles_cover_a_strided_view_in_order() {
        let layout = Layout::strided([(3, -100), (5, 1), (7, 10)], 200).unwrap();
        let expected: Vec<usize> = (0..105).map(|index| layout.position(index)).collect();
        for capacity in 1..=110 {
            let mut positions = Vec::new();
            for tile in tiles(layout.shape(), capacity) {
                assert!(tile.len() <= capacity && tile.first == positions.len());
                let part = tile.within(&layout).unwrap();
                positions.extend((0..tile.len()).map(|index| part.position(index)));
            }
            assert_eq!(positions, expected);
        }
    }
}
