//! The stages of prime factors that are too large for a butterfly. Each takes Bluestein's method, which is a convolution.

use isobit_core::job::{Axis, Finish, Stage};
use isobit_core::trace::{Wide, Word};
use isobit_core::{DType, DeviceKind, Result};

use super::composed::as_complex;
use super::lines::{Line, Recipe, remade};
use super::options::Scaling;
use super::stages::Partial;
use super::tables::{Roots, complex_of, kept, times};
use crate::array::AnyArray;
use crate::device::Device;
use crate::engine::{Operands, Rearrange, param};
use crate::expr::{Value, arithmetic};
use crate::ops::create::computed;
use crate::ops::linalg::composed::{by_place, each_once, sides};

/// The padded elements that each of the CPU's threads takes at a time, and the fewest lines that fill its vectors.
const CACHED_ELEMENTS: usize = 1 << 15;
const FEWEST_LINES: usize = 16;
/// More interleaved lines than these fill a GPU's reads as they lie.
const MOST_INTERLEAVED: usize = 16;
/// Fewer elements than these are read as fast in any order, and cost less than a launch that copies them.
const FEWEST_TO_PART: usize = 1 << 16;

/// The prime factors of `len` that are above [`Stage::LARGEST`], from the largest.
fn large_factors(len: usize) -> Vec<usize> {
    let mut rest = Stage::all(len).first().map_or(len, |stage| stage.span);
    let (mut factors, mut candidate) = (Vec::new(), Stage::LARGEST);
    while rest > 1 {
        if rest.is_multiple_of(candidate) {
            factors.insert(0, candidate);
            rest /= candidate;
        } else {
            candidate = if candidate * candidate < rest { candidate + 2 } else { rest };
        }
    }
    factors
}

/// The length of the convolution for a transform of `len` elements.
fn padded_len(len: usize) -> usize {
    (2 * len - 1).next_power_of_two()
}

/// `exp(-pi i j^2 / len)` for each `j` below `len`.
fn chirp(device: &Device, len: usize, part: DType) -> Result<AnyArray> {
    let (order, dtype) = (2 * len, complex_of(part));
    kept(device, ("chirp", len, dtype), len, &|| {
        let roots = Roots::new(device, order, part)?;
        let element = |index: &[Wide]| {
            let square = Value::new(Wide::product(index[0].low, index[0].low), DType::U64);
            roots.at(arithmetic::rem(square, square.with(param(order))).bits.low)
        };
        computed(Operands::over(device, &[len]).flat_index()?, dtype, &element)?.copy()
    })
}

/// The transform of the conjugate chirp, which runs both ways from place 0, over its length. It is made in `f64`, which
/// spares a transform in `f32` a third of its squared error.
fn filter(device: &Device, len: usize, part: DType) -> Result<AnyArray> {
    let (padded, dtype) = (padded_len(len), complex_of(part));
    kept(device, ("filter", len, dtype), padded, &|| {
        let chirp = chirp(device, len, DType::F64)?;
        let body = &|index: Word, lines: &[Line<'_>]| {
            lines[0](index.min(Word::param(padded as u32) - index))
        };
        let both_ways = Recipe { name: "both ways", dtype: chirp.dtype(), factors: None, body };
        let wrapped = remade(&chirp, 0, padded, both_ways)?;
        let scale = Scaling::Forward.factor(padded, false, DType::F64);
        let finish = Finish { scale, conjugates: false, kept: padded, is_real: false };
        Partial::new(wrapped, 0, true).through_stages(finish)?.flatten()?.cast(dtype)
    })
}

/// The transforms along the middle axis of a block in memory, or those of its conjugates. The last step has not run yet.
fn by_convolution(block: &AnyArray, conjugates: bool) -> Result<AnyArray> {
    let (device, len, part) = (block.device(), block.shape()[1], block.dtype().part());
    let (chirp, filter) = (chirp(device, len, part)?, filter(device, len, part)?);
    let (padded, dtype) = (padded_len(len), complex_of(part));
    let unscaled = |conjugates, kept| Finish { scale: 1.0, conjugates, kept, is_real: false };
    let times_each_line = |lines: AnyArray, factors: &AnyArray| {
        each_once(&[&lines, &factors.insert_axis(1)?], dtype, |x| times(x[0], x[1]))
    };

    let body = &|index: Word, lines: &[Line<'_>]| {
        times(as_complex(lines[0](index), conjugates), lines[1](index))
    };
    let name = if conjugates { "conjugates times a chirp" } else { "times a chirp" };
    let signal = remade(block, 1, padded, Recipe { name, dtype, factors: Some(&chirp), body })?;
    let spectrum = Partial::new(signal, 1, false).through_stages(unscaled(false, padded))?;
    let filtered = Partial::new(times_each_line(spectrum, &filter)?, 1, true);
    times_each_line(filtered.through_stages(unscaled(true, len))?, &chirp)
}

/// As `by_convolution`, for a GPU. It parts a few interleaved lines, or those of one small block,
/// since one pass can then take a whole line.
fn in_whole_lines(block: &AnyArray, conjugates: bool) -> Result<AnyArray> {
    let [outer, len, inner] = sides(block);
    let lines = block.move_axis(1, 2)?;
    let lines = match block.len() < FEWEST_TO_PART {
        true if outer == 1 => lines,
        false if (2..=MOST_INTERLEAVED).contains(&inner) => lines.copy()?,
        _ => return by_convolution(block, conjugates),
    };
    let lines = lines.reshape([outer * inner, len, 1])?;
    by_convolution(&lines, conjugates)?.reshape([outer, inner, len])?.move_axis(2, 1)
}

/// As `by_convolution`. The CPU takes a few lines at a time, so that the padded ones stay in its cache.
fn in_pieces(block: &AnyArray, conjugates: bool) -> Result<AnyArray> {
    let [outer, len, inner] = sides(block);
    let lines = (CACHED_ELEMENTS * isobit_cpu::threads() / padded_len(len)).max(FEWEST_LINES);
    if outer * inner <= 2 * lines {
        return by_convolution(block, conjugates);
    }
    let (axis, count, each) =
        if outer > 1 { (0, outer, (lines / inner).max(1)) } else { (2, inner, lines) };
    let piece = |first: usize| {
        in_pieces(&block.narrow(axis, first, each.min(count - first))?, conjugates)?.in_memory()
    };
    let pieces = (0..count).step_by(each).map(piece).collect::<Result<Vec<_>>>()?;
    AnyArray::concatenate(&pieces, axis as isize)
}

impl Partial {
    /// Takes the stages of the large factors, which come first. Their layout is that of a [`Stage`].
    pub fn through_large_factors(mut self) -> Result<Self> {
        let (Axis { outer, len, inner }, mut span) = (self.axis, 1);
        for radix in large_factors(len) {
            let shape = [outer, radix, len / (radix * span), span, inner];
            let mut x = self.elements.reshape(shape)?;
            if span > 1 {
                let roots = Roots::new(x.device(), radix * span, x.dtype().part())?;
                x = by_place(&[&x], x.dtype(), &|x, place| {
                    times(x[0], roots.at(place[1].low * place[3].low))
                })?;
            }
            let block = x.in_memory()?.reshape([outer, radix, len / radix * inner])?;
            let is_cpu = block.device().info().kind == DeviceKind::Cpu;
            let transform = if is_cpu { in_pieces } else { in_whole_lines };
            let elements = transform(&block, self.conjugates)?.reshape(shape)?.move_axis(2, 1)?;
            self = Self { elements, conjugates: false, ..self };
            span *= radix;
        }
        Ok(self)
    }
}
