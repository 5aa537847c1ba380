//! Fourier transforms. A pass takes several stages, on tiles with a column in each SIMD lane.
//!
//! With `radix` as the product of those stages' radices, each `len x inner` block is a matrix of `radix` rows. The stages
//! combine only the elements of one column.

mod butterflies;

use std::marker::PhantomData;
use std::ops::Range;
use std::sync::Arc;

use isobit_core::ir::Step;
use isobit_core::job::{Finish, Fourier, Stage, Transformed};
use isobit_core::{Buffer, DType, Node, Result, Source};

use self::butterflies::{Butterflies, Lanes};
use crate::memory::{Heap, view, view_mut};
use crate::scalar::Real;
use crate::scratch::Scratch;
use crate::tasks::{in_parallel, vectorized_floats};

/// The most rows of a tile that has whole lines, and of any other.
const WHOLE_ROWS: usize = 4096;
const MOST_ROWS: usize = 256;
/// The rows that are moved together, so that a cache line is used up whichever way it lies.
const MOVED_ROWS: usize = 8;

/// One part of each element of the input.
#[derive(Clone, Copy)]
struct Input<'a, T> {
    values: &'a [T],
    offset: usize,
    stride: isize,
}

impl<'a, T: Real> Input<'a, T> {
    /// Part 0 or 1 of a source's elements, if it is 0, or lies in memory at even steps.
    fn of(source: &Source<'a>, part: usize, zero: &'a [T; 1]) -> Result<Option<Self>> {
        let (program, words) = (source.program(), size_of::<T>() / 4);
        let step =
            |word: usize| program.steps()[program.result_steps()[part * words + word] as usize];
        if (0..words).all(|word| step(word) == Step::Word(Node::Const(0))) {
            return Ok(Some(Self { values: zero, offset: 0, stride: 0 }));
        }
        let Step::Word(Node::Input { input, word }) = step(0) else { return Ok(None) };
        let is_whole = words == 1
            || [step(0), step(1)] == [0, 1].map(|word| Step::Word(Node::Input { input, word }));
        let operand = &source.operands()[input as usize];
        let (Some(buffer), Some(width), &[stride], true) =
            (operand.buffer, program.inputs()[input as usize], operand.layout.strides(), is_whole)
        else {
            return Ok(None);
        };
        let each = width.words() / words;
        let offset = operand.layout.offset() * each + word as usize;
        Ok(Some(Self { values: view(buffer)?, offset, stride: stride * each as isize }))
    }

    #[inline(always)]
    fn at(&self, index: usize) -> T {
        self.values[self.offset.wrapping_add_signed(index as isize * self.stride)]
    }
}

/// A buffer of results, which several threads write.
struct Output<'a, T> {
    start: *mut T,
    len: usize,
    buffer: PhantomData<&'a mut Buffer>,
}

// SAFETY: the memory is borrowed exclusively, and those who write to it keep to different elements.
unsafe impl<T> Sync for Output<'_, T> {}

impl<'a, T: Real> Output<'a, T> {
    fn new(buffer: &'a mut Buffer) -> Result<Self> {
        let values = view_mut::<T>(buffer)?;
        Ok(Self { start: values.as_mut_ptr(), len: values.len(), buffer: PhantomData })
    }

    /// # Safety
    ///
    /// No other thread may write this place.
    #[inline(always)]
    unsafe fn set(&self, place: usize, value: T) {
        assert!(place < self.len);
        // SAFETY: the place is in the buffer, and the caller vouches that it is this thread's.
        unsafe { self.start.add(place).write(value) }
    }
}

/// Where a column lies.
#[derive(Clone, Copy)]
struct Column {
    /// The index of its first element.
    input: usize,
    /// Where the results of its block start, and where its first lies among them.
    block: usize,
    output: usize,
    /// The `k` of its first stage.
    k: usize,
}

struct Pass<'a, T> {
    job: &'a Fourier<'a>,
    butterflies: Butterflies<'a, T>,
    finish: Finish,
    inputs: [Input<'a, T>; 2],
    outputs: Vec<Output<'a, T>>,
    columns: usize,
    /// The distance between two elements of a column, and between two of its results.
    input_stride: usize,
    output_stride: usize,
}

impl<T: Real> Pass<'_, T> {
    fn column(&self, number: usize) -> Column {
        let (axis, rows) = (self.job.axis, self.butterflies.rows());
        let (block, in_block) = (number / self.input_stride, number % self.input_stride);
        let (group, in_group) = (in_block / self.output_stride, in_block % self.output_stride);
        Column {
            input: block * axis.len * axis.inner + in_block,
            block: block * self.finish.kept * axis.inner,
            output: group * rows * self.output_stride + in_group,
            k: in_group / axis.inner,
        }
    }

    #[inline(always)]
    fn load<const W: usize>(&self, columns: &[Column], tile: &mut [Lanes<T, W>]) {
        let [real, imag] = self.inputs;
        let sign = T::of_double(if self.job.conjugates { -1.0 } else { 1.0 });
        for (number, rows) in tile.chunks_mut(MOVED_ROWS).enumerate() {
            for (lane, column) in columns.iter().enumerate().take(W) {
                let mut index = column.input + number * MOVED_ROWS * self.input_stride;
                for row in rows.iter_mut() {
                    row[0][lane] = real.at(index);
                    row[1][lane] = imag.at(index);
                    index += self.input_stride;
                }
            }
            for imag in rows.iter_mut().flat_map(|row| &mut row[1]) {
                *imag = *imag * sign;
            }
        }
    }

    #[inline(always)]
    fn scale<const W: usize>(&self, tile: &mut [Lanes<T, W>]) {
        let scale = T::of_double(self.finish.scale);
        let scales = [scale, if self.finish.conjugates { -scale } else { scale }];
        for row in tile {
            for (part, scale) in row.iter_mut().zip(scales) {
                for value in part {
                    *value = value.fma(scale, T::ZERO).canonical();
                }
            }
        }
    }

    /// Gives each result that is kept to `set`, with its index.
    #[inline(always)]
    fn store<const W: usize>(
        &self,
        columns: &[Column],
        tile: &[Lanes<T, W>],
        set: impl Fn(usize, T, T),
    ) {
        let kept = self.finish.kept * self.job.axis.inner;
        for (number, rows) in self.butterflies.rows_of_results().chunks(MOVED_ROWS).enumerate() {
            for (lane, column) in columns.iter().enumerate().take(W) {
                let mut index = column.output + number * MOVED_ROWS * self.output_stride;
                for &row in rows {
                    if index < kept {
                        set(column.block + index, tile[row][0][lane], tile[row][1][lane]);
                    }
                    index += self.output_stride;
                }
            }
        }
    }

    /// Transforms the columns of these tiles, which no other thread may have.
    #[inline(always)]
    unsafe fn run_tiles<const W: usize>(&self, tiles: Range<usize>)
    where
        Lanes<T, W>: bytemuck::Pod,
    {
        let rows = self.butterflies.rows();
        let mut scratch = Scratch::new(2 * rows * size_of::<Lanes<T, W>>() / 4);
        let (tile, spare) = bytemuck::cast_slice_mut(scratch.words_mut()).split_at_mut(rows);
        let mut columns = Vec::with_capacity(W);
        for number in tiles {
            columns.clear();
            columns.extend((number * W..self.columns).take(W).map(|number| self.column(number)));
            // Lanes with no column might otherwise hold subnormals, which are slow.
            if columns.len() < W {
                tile.fill([[T::ZERO; W]; 2]);
            }
            self.load(&columns, tile);
            let k: [usize; W] = std::array::from_fn(|lane| columns[lane.min(columns.len() - 1)].k);
            self.butterflies.run(tile, spare, &k);
            self.scale(tile);
            // SAFETY: each result belongs to one column, and the caller vouches for these.
            unsafe {
                match &self.outputs[..] {
                    [reals] if self.finish.is_real => {
                        self.store(&columns, tile, |index, real, _| reals.set(index, real));
                    }
                    [both] => self.store(&columns, tile, |index, real, imag| {
                        both.set(2 * index, real);
                        both.set(2 * index + 1, imag);
                    }),
                    parts => self.store(&columns, tile, |index, real, imag| {
                        parts[0].set(index, real);
                        parts[1].set(index, imag);
                    }),
                }
            }
        }
    }
}

/// The stages of the next pass. A few lines are cut into columns, so that they fill the lanes.
fn next_stages<'a>(job: &Fourier<'a>, lanes: usize) -> &'a [Stage] {
    let left = Stage::product(job.stages);
    let columns = job.source.len() / left;
    let most = match left {
        _ if 2 * columns < lanes && left >= 4 * lanes => MOST_ROWS.min(left / 2),
        _ if left <= WHOLE_ROWS => left,
        _ => MOST_ROWS,
    };
    Stage::runs(job.stages, most)[0]
}

fn transform<T: Real, const W: usize>(
    heap: &Arc<Heap>,
    job: &Fourier<'_>,
) -> Result<Option<Transformed>>
where
    Lanes<T, W>: bytemuck::Pod,
{
    let zero = [T::ZERO];
    let (Some(real), Some(imag)) =
        (Input::of(job.source, 0, &zero)?, Input::of(job.source, 1, &zero)?)
    else {
        return Ok(None);
    };
    let stages = next_stages(job, W);
    let rows = Stage::product(stages);
    let buffers = job.buffer_bytes(stages.len()).map(|bytes| heap.alloc(bytes));
    let mut buffers = buffers.collect::<Result<Vec<_>>>()?;
    let pass = Pass {
        job,
        butterflies: Butterflies::new(stages, view::<T>(job.table)?.as_chunks().0),
        finish: job.finish_after(stages.len()),
        inputs: [real, imag],
        outputs: buffers.iter_mut().map(Output::new).collect::<Result<_>>()?,
        columns: job.source.len() / rows,
        input_stride: job.axis.len / rows * job.axis.inner,
        output_stride: stages[0].span * job.axis.inner,
    };
    // An element costs several times what it does in a map.
    in_parallel(pass.columns.div_ceil(W), 4 * W * rows, &|tiles| {
        vectorized_floats(
            #[inline(always)]
            // SAFETY: each tile goes to one thread.
            || unsafe { pass.run_tiles::<W>(tiles) },
        );
    });
    Ok(Some(Transformed { stages: stages.len(), buffers }))
}

pub fn run(heap: &Arc<Heap>, job: &Fourier<'_>) -> Result<Option<Transformed>> {
    if job.part == DType::F64 {
        transform::<f64, 8>(heap, job)
    } else {
        transform::<f32, 16>(heap, job)
    }
}
