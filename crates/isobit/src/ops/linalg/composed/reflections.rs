//! Householder's reflections inside a panel, as [`Reflect`] describes them. Each column takes a few launches.

use isobit_core::Result;
use isobit_core::job::Reflect;
use isobit_core::trace::{Wide, Word};

use super::elimination::{conj, with_term};
use super::{by_place, constant, in_steps, sides};
use crate::array::AnyArray;
use crate::engine::{Rearrange, param};
use crate::expr::Value;
use crate::ops::map::look_up;

/// The reflection that clears a column below its element on the diagonal. Its vector is that part of the column, with
/// `gap` in place of that element.
pub struct Reflection {
    /// 1 where there is nothing to clear, and the reflection is the identity.
    pub is_skipped: Word,
    /// The real number that the element becomes.
    pub beta: Value,
    pub gap: Value,
}

impl Reflection {
    /// `alpha` is the element, and `squares` the sum of the squares of those below it.
    pub fn new(alpha: Value, squares: Value) -> Self {
        let ([real, imag], squares) = (alpha.parts(), squares.parts()[0]);
        let cleared = if alpha.is_complex() { imag.fma(imag, squares) } else { squares };
        let negligible = alpha.bias().wrapping_add_signed(Reflect::negligible(alpha.dtype));
        let is_skipped = cleared.less(alpha.power_of_two(negligible.into()));
        let beta = -real.fma(real, cleared).sqrt().copysign(real);
        let gap = if alpha.is_complex() { Value::complex(real - beta, imag) } else { real - beta };
        Self { is_skipped, beta: beta.except(is_skipped, real), gap }
    }
}

/// The next value of a chain, from its value and the matrix, the line and the place of a term.
type Term<'a> = &'a dyn Fn(Value, [Wide; 3]) -> Value;

/// The sum of each chunk of each line of a stack like `lines`.
fn chunk_sums(lines: &AnyArray, term: Term<'_>) -> Result<AnyArray> {
    let [batch, width, len] = sides(lines);
    let zeros = |shape: &[usize]| constant(lines.device(), shape, 0, lines.dtype());
    let chunks = len.div_ceil(Reflect::CHUNK);
    let rounds = len.min(Reflect::CHUNK).div_ceil(Reflect::LANES);
    let chains = in_steps(
        zeros(&[batch, width, chunks, Reflect::LANES])?,
        rounds,
        &|chain, place, round| {
            let index =
                (place[2] << Reflect::CHUNK.ilog2()) + (round << Reflect::LANES.ilog2()) + place[3];
            term(chain, [place[0], place[1], index])
        },
    )?;
    let chains = chains.copy()?;
    let add_lane =
        |sum: Value, place: &[Wide], lane: Wide| sum + look_up(&chains, &[place, &[lane]].concat());
    in_steps(zeros(&[batch, width, chunks])?, Reflect::LANES, &add_lane)?.copy()
}

/// The `dot` of each column with column `j`.
fn dots(panel: &AnyArray, j: usize) -> Result<AnyArray> {
    let mut sums = chunk_sums(panel, &|chain, [matrix, column, row]| {
        let (x, own) =
            (look_up(panel, &[matrix, param(j), row]), look_up(panel, &[matrix, column, row]));
        chain.except(param(j).less(row), with_term(chain, conj(x), own))
    })?;
    while sides(&sums)[2] > 1 {
        sums = chunk_sums(&sums, &|chain, place| chain + look_up(&sums, &place))?;
    }
    Ok(sums)
}

/// The panel, and a column with each sum of squares as a real part.
pub fn reflect(mut panel: AnyArray) -> Result<[AnyArray; 2]> {
    let mut all_squares = Vec::new();
    for j in 0..sides(&panel)[1] {
        let (dots, heads) = (dots(&panel, j)?, panel.narrow(2, j, 1)?);
        let (alpha, squares) = (heads.narrow(1, j, 1)?, dots.narrow(1, j, 1)?);
        let inputs = [&alpha, &squares, &heads, &dots, &panel.narrow(1, j, 1)?, &panel];
        let reflected = by_place(&inputs, panel.dtype(), &|values, place| {
            let &[alpha, squares, head, dot, x, own] = values else {
                unreachable!("each array has a value")
            };
            let (Reflection { is_skipped, beta, gap }, j) =
                (Reflection::new(alpha, squares), param(j));
            let coefficient = with_term(dot, conj(gap), head) / (gap * beta);
            let changes = j.less(place[1]) & ((place[2].less(j) | is_skipped) ^ 1);
            own.except(changes, with_term(own, x.except(place[2].equals(j), gap), coefficient))
        })?;
        panel = reflected.copy()?;
        all_squares.push(squares);
    }
    Ok([panel, AnyArray::concatenate(&all_squares, 1)?])
}
