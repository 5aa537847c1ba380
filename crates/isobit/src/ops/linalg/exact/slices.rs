//! The estimate of a GPU that is slow at `f64`, from products of bytes.
//!
//! Each element is cut off 54 bits below the power of two above its line's largest, and written as seven signed bytes,
//! its slices. The products of slices `i` and `j` with one `i + j` are a level, which is one product of bytes with exact
//! sums. The levels past the seventh are left out.

use isobit_core::job::{Settle, Terms};
use isobit_core::recipe::magnitude;
use isobit_core::trace::{Wide, Word};
use isobit_core::{DType, Result};

use super::super::composed::{by_place, constant, sides};
use super::super::stacks::{Sums, stacks};
use super::{decided, exponent, lowest_bit, most_bytes, significand};
use crate::array::AnyArray;
use crate::engine::{Rearrange, Strided, param, write};
use crate::expr::Value;
use crate::ops::map::look_up;

const SLICES: usize = 7;
/// The most columns of the inner dimension that are sliced at once. No level of so many overflows.
const DEEPEST: usize = 1 << 14;
/// The most that one term is off, over the product of its lines' powers of two. In units of 2^-54, the two cuts take 2,
/// the levels that are left out 6.1, and the rounding of the sum of the others 2.2.
const TERM_DOUBT: f64 = 11.0 / 4.0 * f64::EPSILON;
/// The scratch memory that an estimate may always take.
const FREE_BYTES: usize = 1 << 26;

/// The lines of an operand, and for each the exponent of its largest element and the place of its lowest bit.
#[derive(Clone)]
struct Measured([AnyArray; 3]);

impl Measured {
    fn new(lines: &AnyArray) -> Result<Self> {
        let exponents =
            lines.then(DType::U32, &|x| Value::new(exponent(x.bits.low), DType::U32))?;
        let lowest = lines.then(DType::U32, &lowest_bit)?.min(2)?;
        Ok(Self([lines.clone(), exponents.max(2)?.insert_axis(2)?, lowest.insert_axis(2)?]))
    }

    /// A part of the batch or of the lines. A matrix that serves the whole batch stays as it is.
    fn narrow(&self, axis: usize, start: usize, len: usize) -> Result<Self> {
        let [lines, highest, lowest] = &self.0;
        let narrow = |x: &AnyArray| {
            if x.shape()[axis] == 1 { Ok(x.clone()) } else { x.narrow(axis, start, len) }
        };
        Ok(Self([narrow(lines)?, narrow(highest)?, narrow(lowest)?]))
    }

    /// For each line, words of the bytes of each slice in turn, and then of 1 for each element that is not 0. Each of
    /// those eight has `words` words, of the elements from `first` on.
    fn sliced(&self, first: usize, words: usize, is_reversed: bool) -> Result<Strided> {
        let [lines, highest, _] = &self.0;
        let [batch, count, _] = sides(lines);
        let highest = highest.insert_axis(3)?.broadcast(&[batch, count, SLICES + 1, words])?;
        let sliced = by_place(&[&highest], DType::I32, &|highest, place| {
            let last = Word::from(SLICES as u32 - 1);
            let byte = if is_reversed { place[2].low } else { last - place[2].low };
            let of_element = |number: u32| {
                let index = param(first) + (place[3] << 2) + u64::from(number);
                let bits = look_up(lines, &[place[0], place[1], index]).bits.low;
                let slice = slice_of(bits, highest[0].bits.low, byte);
                last.less(place[2].low).select(magnitude(bits).is_nonzero(), slice) << (8 * number)
            };
            Value::new(
                (1..4).fold(of_element(0), |word, number| word | of_element(number)),
                DType::I32,
            )
        })?;
        sliced.stored()?.reshape(&[batch, count, (SLICES + 1) * words])
    }
}

/// One signed byte of an element, counted from the lowest, in a line with this `highest` exponent.
fn slice_of(bits: Word, highest: Word, byte: Word) -> Word {
    // With this added, each lower byte less 128 is a signed digit.
    const BIAS: u64 = 0x8080_8080_8080;
    let size = (Wide::from(significand(bits)) << 30) >> (highest - exponent(bits)).min(63);
    let digits = (size.negate_if(bits >> 31) + BIAS) ^ BIAS;
    (digits >> (byte << 3)).low & 0xFF
}

/// The sum so far and the most that it is off, with the terms of the next columns. Both are over the product of the
/// lines' powers of two, and they stand as the parts of a complex number.
fn with_terms(
    so_far: &AnyArray,
    [rows, cols]: [&Measured; 2],
    first: usize,
    depth: usize,
) -> Result<AnyArray> {
    let words = depth.next_multiple_of(16) / 4;
    let (a, b) = (rows.sliced(first, words, false)?, cols.sliced(first, words, true)?);
    let product = |a_first: usize, b_first: usize, slices: usize| {
        let a = a.narrow(2, a_first * words, slices * words)?;
        let b = b.narrow(2, b_first * words, slices * words)?.move_axis(1, 2)?;
        stacks(&a, &b, &so_far.shape()[..1], Sums::OfBytes(Terms::I8x4)).map(AnyArray::new)
    };
    let mut arrays = vec![so_far.clone(), product(SLICES, SLICES, 1)?];
    for level in (0..SLICES).rev() {
        arrays.push(product(0, SLICES - 1 - level, level + 1)?);
    }
    by_place(&Vec::from_iter(&arrays), DType::Complex64, &|values, _| {
        let ([before, doubt], terms) = (values[0].parts(), values[1].cast(DType::F64));
        let levels = values[2..].iter().map(|level| level.cast(DType::F64));
        let added =
            levels.reduce(|lower, level| lower.fma(1.0 / 256.0, level)).expect("there are levels");
        let sum = added.fma(1.0 / 4096.0, before);
        // The second part covers this addition, and the ends of the last doubt.
        Value::complex(sum, sum.abs().fma(2.0 * f64::EPSILON, terms.fma(TERM_DOUBT, doubt)))
    })
}

/// The bits of each element of a piece, or those of an open one.
fn estimate_piece(rows: &Measured, cols: &Measured, shape: [usize; 3]) -> Result<Strided> {
    let [.., k] = sides(&rows.0[0]);
    let mut sums = constant(rows.0[0].device(), &shape, 0, DType::Complex64)?;
    for first in (0..k).step_by(DEEPEST) {
        let so_far = if first == 0 { sums } else { sums.copy()? };
        sums = with_terms(&so_far, [rows, cols], first, DEEPEST.min(k - first))?;
    }
    let ([_, row_highest, row_lowest], [_, col_highest, col_lowest]) = (&rows.0, &cols.0);
    let inputs = [
        &sums,
        row_highest,
        &col_highest.move_axis(1, 2)?,
        row_lowest,
        &col_lowest.move_axis(1, 2)?,
    ];
    let bits = by_place(&inputs, DType::U32, &|values, _| {
        let [sum, doubt] = values[0].parts();
        let [row_highest, col_highest, row_lowest, col_lowest] =
            [1, 2, 3, 4].map(|i| values[i].bits.low);
        // No bit has been cut or left out if the bits that both lines span, and the carries, fit an `f64`.
        let spanned = row_highest + col_highest + 2 * 24 - row_lowest - col_lowest;
        let is_exact = (spanned + Word::param(k.ilog2() + 2)).less_signed(54);
        let scale = sum.power_of_two(row_highest + col_highest + (1023 - 2 * 126));
        let bits = decided(sum * scale, doubt * scale, is_exact | doubt.is_zero());
        Value::new(row_highest.max(col_highest).equals(0xFF).select(Settle::OPEN, bits), DType::U32)
    })?;
    bits.stored()
}

/// The largest piece of a result whose slices and levels fit in `room` bytes.
fn largest_piece(mut piece: [usize; 3], k: usize, room: usize) -> [usize; 3] {
    let depth = k.min(DEEPEST).next_multiple_of(16);
    let scratch = |[batch, m, n]: [usize; 3]| batch * (8 * (m + n) * depth + 52 * m * n);
    while scratch(piece) > room && piece != [1; 3] {
        let axis = if piece[0] > 1 {
            0
        } else if piece[1] >= piece[2] {
            1
        } else {
            2
        };
        piece[axis] = piece[axis].div_ceil(2);
    }
    piece
}

/// The bits of each element, or those of an open one.
pub fn estimate(rows: &AnyArray, cols: &AnyArray, batch: usize) -> Result<Strided> {
    let ([_, m, k], [_, n, _]) = (sides(rows), sides(cols));
    // The scratch takes no more memory than the operands and the result do.
    let (shape, held) = ([batch, m, n], 4 * (rows.len() + cols.len() + batch * m * n));
    let room = held.max(FREE_BYTES).min(most_bytes(rows.device()));
    let (rows, cols, piece) =
        (Measured::new(rows)?, Measured::new(cols)?, largest_piece(shape, k, room));
    if piece == shape {
        return estimate_piece(&rows, &cols, shape);
    }
    let mut product = Strided::alloc(rows.0[0].device(), &shape, DType::U32)?;
    let pieces = |axis: usize| {
        (0..shape[axis])
            .step_by(piece[axis])
            .map(move |start| (start, piece[axis].min(shape[axis] - start)))
    };
    for (matrix, matrices) in pieces(0) {
        let (rows, cols) = (rows.narrow(0, matrix, matrices)?, cols.narrow(0, matrix, matrices)?);
        for (top, height) in pieces(1) {
            for (left, width) in pieces(2) {
                let (rows, cols) = (rows.narrow(1, top, height)?, cols.narrow(1, left, width)?);
                let places = product
                    .layout
                    .narrow(0, matrix, matrices)?
                    .narrow(1, top, height)?
                    .narrow(2, left, width)?;
                write(
                    &mut product,
                    &places,
                    &estimate_piece(&rows, &cols, [matrices, height, width])?,
                )?;
            }
        }
    }
    Ok(product)
}
