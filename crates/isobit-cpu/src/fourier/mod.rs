//! Fourier transforms. A pass takes several stages, on tiles with a column in each SIMD lane.
//!
//! With `radix` as the product of those stages' radices, each `len x inner` block is a matrix of `radix` rows. The stages
//! combine only the elements of one column.

mod butterflies;
mod lanes;
mod parts;

use std::ops::Range;
use std::sync::Arc;

use bytemuck::cast_slice_mut;
use isobit_core::job::{Finish, Fourier, Stage, Transformed};
use isobit_core::{DType, Result, float_mode};
use pulp::{Arch, Simd, WithSimd};

use self::butterflies::Butterflies;
use self::lanes::Lanes;
use self::parts::{Input, Output};
use crate::memory::{Heap, view};
use crate::scalar::Real;
use crate::scratch::Scratch;
use crate::tasks::in_parallel;

/// The most rows of a tile that has whole lines, and of any other.
const WHOLE_ROWS: usize = 4096;
const MOST_ROWS: usize = 256;
/// The rows that are moved together, so that a cache line is used up whichever way it lies.
const MOVED_ROWS: usize = 8;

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

/// Whether there is a column for each lane, and each lies just after the one before.
#[inline(always)]
fn are_neighbours(columns: &[Column], lanes: usize, place: impl Fn(&Column) -> usize) -> bool {
    columns.len() == lanes && columns.windows(2).all(|two| place(&two[1]) == place(&two[0]) + 1)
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

    /// A row of `tile` has the real parts of so many lanes, and then their imaginary parts.
    #[inline(always)]
    fn load(&self, columns: &[Column], tile: &mut [T], lanes: usize) {
        let [real, imag] = self.inputs;
        if are_neighbours(columns, lanes, |column| column.input) {
            for (number, row) in tile.chunks_exact_mut(2 * lanes).enumerate() {
                let index = columns[0].input + number * self.input_stride;
                real.read(index, &mut row[..lanes]);
                imag.read(index, &mut row[lanes..][..lanes]);
            }
            return;
        }
        for (number, rows) in tile.chunks_mut(MOVED_ROWS * 2 * lanes).enumerate() {
            for (lane, column) in columns.iter().enumerate().take(lanes) {
                let mut index = column.input + number * MOVED_ROWS * self.input_stride;
                for row in rows.chunks_exact_mut(2 * lanes) {
                    row[lane] = real.at(index);
                    row[lanes + lane] = imag.at(index);
                    index += self.input_stride;
                }
            }
        }
    }

    /// Stores the results that are kept.
    ///
    /// # Safety
    ///
    /// No other thread may store those of these columns.
    #[inline(always)]
    unsafe fn store(&self, columns: &[Column], tile: &[T], lanes: usize) {
        // The end of what is kept must not cut through a row.
        let is_uncut =
            self.finish.kept == self.job.axis.len || self.job.axis.inner.is_multiple_of(lanes);
        let in_rows = is_uncut && are_neighbours(columns, lanes, |column| column.output);
        // SAFETY: each result belongs to one column, and the caller vouches for those.
        unsafe {
            match &self.outputs[..] {
                [reals] if self.finish.is_real => {
                    self.each_result(columns, tile, lanes, |index, real, _| reals.set(index, real));
                }
                [both] if in_rows => self.each_row(
                    columns[0],
                    tile,
                    lanes,
                    #[inline(always)]
                    |index, real, imag| {
                        both.fill(
                            2 * index,
                            2 * lanes,
                            #[inline(always)]
                            |out| {
                                let pairs =
                                    out.as_chunks_mut().0.iter_mut().zip(real.iter().zip(imag));
                                pairs.for_each(|(out, (&real, &imag))| *out = [real, imag]);
                            },
                        );
                    },
                ),
                [both] => self.each_result(columns, tile, lanes, |index, real, imag| {
                    both.set(2 * index, real);
                    both.set(2 * index + 1, imag);
                }),
                parts if in_rows => self.each_row(
                    columns[0],
                    tile,
                    lanes,
                    #[inline(always)]
                    |index, real, imag| {
                        parts[0].fill(index, lanes, |out| out.copy_from_slice(real));
                        parts[1].fill(index, lanes, |out| out.copy_from_slice(imag));
                    },
                ),
                parts => self.each_result(columns, tile, lanes, |index, real, imag| {
                    parts[0].set(index, real);
                    parts[1].set(index, imag);
                }),
            }
        }
    }

    /// Gives the parts of each row of results that is kept to `set`, with the index of that of the `first` column.
    #[inline(always)]
    fn each_row(&self, first: Column, tile: &[T], lanes: usize, set: impl Fn(usize, &[T], &[T])) {
        let kept = self.finish.kept * self.job.axis.inner;
        let indices = (first.output..kept).step_by(self.output_stride);
        for (index, &row) in indices.zip(self.butterflies.rows_of_results()) {
            let (real, imag) = tile[row * 2 * lanes..][..2 * lanes].split_at(lanes);
            set(first.block + index, real, imag);
        }
    }

    /// Gives each result that is kept to `set`, with its index.
    #[inline(always)]
    fn each_result(&self, columns: &[Column], tile: &[T], lanes: usize, set: impl Fn(usize, T, T)) {
        let kept = self.finish.kept * self.job.axis.inner;
        for (number, rows) in self.butterflies.rows_of_results().chunks(MOVED_ROWS).enumerate() {
            for (lane, column) in columns.iter().enumerate().take(lanes) {
                let mut index = column.output + number * MOVED_ROWS * self.output_stride;
                for &row in rows {
                    let row = &tile[row * 2 * lanes..][..2 * lanes];
                    if index < kept {
                        set(column.block + index, row[lane], row[lanes + lane]);
                    }
                    index += self.output_stride;
                }
            }
        }
    }
}

/// Multiplies the real parts of a tile by one factor and its imaginary parts by another.
#[inline(always)]
fn scale<T: Real, S: Simd>(simd: S, tile: &mut [Lanes<T, S>], factor: f64, conjugates: bool) {
    let factors = [T::of_double(factor), T::of_double(if conjugates { -factor } else { factor })];
    for [real, imag] in tile {
        *real = factors[0].fma_lanes(simd, *real, T::ZERO.splat(simd));
        *imag = factors[1].fma_lanes(simd, *imag, T::ZERO.splat(simd));
    }
}

/// Tiles of a pass, which no other task has.
struct Task<'a, T> {
    pass: &'a Pass<'a, T>,
    tiles: Range<usize>,
}

impl<T: Real> WithSimd for Task<'_, T> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let (pass, lanes) = (self.pass, T::lanes::<S>());
        let rows = pass.butterflies.rows();
        let mut scratch = Scratch::new(2 * rows * size_of::<Lanes<T, S>>() / 4);
        let (tile, spare) =
            cast_slice_mut::<u32, Lanes<T, S>>(scratch.words_mut()).split_at_mut(rows);
        let (mut columns, mut k) = (Vec::with_capacity(lanes), vec![0; lanes]);
        for number in self.tiles {
            columns.clear();
            columns.extend(
                (number * lanes..pass.columns).take(lanes).map(|number| pass.column(number)),
            );
            for (lane, k) in k.iter_mut().enumerate() {
                *k = columns[lane.min(columns.len() - 1)].k;
            }
            // Lanes with no column might otherwise hold subnormals, which are slow.
            if columns.len() < lanes {
                cast_slice_mut(tile).fill(T::ZERO);
            }
            pass.load(&columns, cast_slice_mut(tile), lanes);
            if pass.job.conjugates {
                scale::<T, S>(simd, tile, 1.0, true);
            }
            pass.butterflies.run(simd, tile, spare, &k);
            scale::<T, S>(simd, tile, pass.finish.scale, pass.finish.conjugates);
            let results: &mut [T] = cast_slice_mut(tile);
            for part in results.iter_mut() {
                *part = part.canonical();
            }
            // SAFETY: these columns are this task's.
            unsafe { pass.store(&columns, results, lanes) };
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

fn transform<T: Real>(heap: &Arc<Heap>, job: &Fourier<'_>) -> Result<Option<Transformed>> {
    let zero = [T::ZERO];
    let (Some(real), Some(imag)) =
        (Input::of(job.source, 0, &zero)?, Input::of(job.source, 1, &zero)?)
    else {
        return Ok(None);
    };
    let lanes = T::host_lanes();
    let stages = next_stages(job, lanes);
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
    in_parallel(pass.columns.div_ceil(lanes), 4 * lanes * rows, &|tiles| {
        float_mode::with_default(|| Arch::new().dispatch(Task { pass: &pass, tiles }));
    });
    Ok(Some(Transformed { stages: stages.len(), buffers }))
}

pub fn run(heap: &Arc<Heap>, job: &Fourier<'_>) -> Result<Option<Transformed>> {
    if job.part == DType::F64 { transform::<f64>(heap, job) } else { transform::<f32>(heap, job) }
}
