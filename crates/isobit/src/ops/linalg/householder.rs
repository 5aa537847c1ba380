//! Blocked Householder reflections.
//!
//! Every array here is a stack of rank 3 whose rows are the columns of the user's matrices, scaled to near 1.

use isobit_core::Result;
use isobit_core::job::{PANEL, Reflect};
use isobit_core::trace::{Wide, Word};

use super::composed::elimination::{conj, split};
use super::composed::reflections::{self, Reflection};
use super::composed::{by_place, by_place_once, constant, sides};
use super::factor::{Triangle, substitute, writable};
use crate::array::AnyArray;
use crate::engine::{Rearrange, Strided, param};
use crate::expr::Value;
use crate::ops::map::look_up;

/// The longest chain in the product of two columns. Those of 1024 lose up to five times as much as LAPACK does.
const CHAIN: usize = 64;

/// The reflections of a panel. Their product is `I - V S^-1 V^H`, where `S` is upper triangular.
pub struct Block {
    /// The transpose of `V`.
    vectors: AnyArray,
    /// Its conjugate.
    adjoint: AnyArray,
    /// `S`, with any contents below its diagonal.
    upper: AnyArray,
}

/// The conjugate, in memory.
pub fn conjugated(x: &AnyArray) -> Result<AnyArray> {
    if x.dtype().part() == x.dtype() { Ok(x.clone()) } else { x.then(x.dtype(), &conj)?.copy() }
}

/// The product of each row of `x` with each row of `y`. The chains of whole blocks are summed exactly, and that of the
/// rest is added last.
fn products_of_rows(x: &AnyArray, y: &AnyArray) -> Result<AnyArray> {
    let [.., len] = sides(x);
    let product = |x: &AnyArray, y: &AnyArray| x.matmul(&y.swap_axes(-1, -2)?);
    if len <= CHAIN {
        return product(x, y);
    }
    let ([x_whole, x_rest], [y_whole, y_rest]) =
        (split(x, 2, len - len % CHAIN)?, split(y, 2, len - len % CHAIN)?);
    let in_blocks = |rows: &AnyArray| {
        rows.reshape([sides(rows)[0], sides(rows)[1], len / CHAIN, CHAIN])?.move_axis(2, 1)
    };
    let of_blocks = product(&in_blocks(&x_whole)?, &in_blocks(&y_whole)?)?.sum(1)?;
    if x_rest.is_empty() { Ok(of_blocks) } else { &of_blocks + &product(&x_rest, &y_rest)? }
}

/// The panel after its own reflections, and a column with each sum of squares as a real part.
fn reflected(panel: AnyArray) -> Result<[AnyArray; 2]> {
    let (shape, dtype, device) = (sides(&panel), panel.dtype(), panel.device().clone());
    let (job, mut panel) = (Reflect::new(shape, dtype)?, writable(panel)?);
    let squares = device.run("reflect", panel.len(), |on| on.reflect(&job, panel.exclusive()?))?;
    let panel = AnyArray::of_packed(panel)?;
    let Some(squares) = squares else { return reflections::reflect(panel) };
    Ok([
        panel,
        AnyArray::of_packed(Strided::new(&device, squares, &[shape[0], shape[1], 1], dtype)?)?,
    ])
}

/// An element, its row's reflection, and whether it is on the diagonal and before it. The values
/// are the element, and its row's `alpha` and sum of squares.
fn in_panel(values: &[Value], place: &[Wide]) -> (Value, Reflection, [Word; 2]) {
    let position = [place[2].equals(place[1]), place[2].less(place[1])];
    (values[0], Reflection::new(values[1], values[2]), position)
}

/// An element of the transpose of `V`, from that of the reflected panel.
fn vector_element(values: &[Value], place: &[Wide]) -> Value {
    let (own, Reflection { is_skipped, gap, .. }, [is_diagonal, is_before]) =
        in_panel(values, place);
    own.except(is_diagonal, gap).except(is_before | is_skipped, own.zero())
}

/// An element of the transpose of `R`, likewise.
fn corner_element(values: &[Value], place: &[Wide]) -> Value {
    let (own, Reflection { beta, .. }, [is_diagonal, is_before]) = in_panel(values, place);
    own.zero().except(is_before, own).except(is_diagonal, beta.cast(own.dtype))
}

/// An element of `S`, from that of `V^H V`.
fn upper_element(values: &[Value], place: &[Wide]) -> Value {
    let (own, Reflection { is_skipped, beta, gap }, [is_diagonal, _]) = in_panel(values, place);
    let one = own.constant(1.0).cast(own.dtype);
    own.except(is_diagonal, (conj(gap) * -beta).except(is_skipped, one))
}

impl Block {
    /// Factors a panel, and also gives the transpose of its square of `R`.
    fn new(panel: AnyArray) -> Result<(Self, AnyArray)> {
        let ([_, width, _], dtype) = (sides(&panel), panel.dtype());
        let [panel, squares] = reflected(panel)?;
        let alphas = panel.diagonal()?.insert_axis(2)?;
        let each = |x: &AnyArray, body: fn(&[Value], &[Wide]) -> Value| {
            by_place_once(&[x, &alphas, &squares], dtype, body)?.copy()
        };
        let vectors = each(&panel, vector_element)?;
        let corner = each(&panel.narrow(2, 0, width)?, corner_element)?;
        let adjoint = conjugated(&vectors)?;
        let upper = each(&products_of_rows(&adjoint, &vectors)?, upper_element)?;
        Ok((Self { vectors, adjoint, upper }, corner))
    }

    pub fn width(&self) -> usize {
        sides(&self.upper)[1]
    }

    /// The product of the reflections, or with `is_inverse` its inverse, times `columns`.
    pub fn times(&self, columns: &AnyArray, is_inverse: bool) -> Result<AnyArray> {
        if columns.is_empty() {
            return Ok(columns.clone());
        }
        let dots = products_of_rows(&self.adjoint, columns)?;
        let coefficients = match is_inverse {
            true => substitute(
                &conjugated(&self.upper)?.move_axis(1, 2)?,
                dots,
                Triangle::Lower,
                false,
            )?,
            false => substitute(&self.upper, dots, Triangle::Upper, false)?,
        };
        columns - &coefficients.move_axis(1, 2)?.matmul(&self.vectors)?
    }
}

/// The blocks whose product is `Q`, and the transpose of `R`. The matrices are not empty.
pub fn factor(mut rest: AnyArray) -> Result<(Vec<Block>, AnyArray)> {
    let [batch, cols, rows] = sides(&rest);
    if cols <= rows.min(PANEL) {
        return Block::new(rest).map(|(block, corner)| (vec![block], corner));
    }
    let (zero, steps) = (AnyArray::zeros(rest.device(), [], rest.dtype())?, rows.min(cols));
    let (mut blocks, mut strips) = (Vec::new(), Vec::new());
    for first in (0..steps).step_by(PANEL) {
        let width = PANEL.min(steps - first);
        let [panel, later] = split(&rest, 1, width)?;
        let (block, corner) = Block::new(panel)?;
        let [top, below] = split(&block.times(&later, true)?, 2, width)?;
        strips.push(AnyArray::concatenate(
            [&zero.broadcast(&[batch, first, width])?, &corner, &top],
            1,
        )?);
        blocks.push(block);
        rest = below;
    }
    Ok((blocks, AnyArray::concatenate(&strips, 2)?))
}

/// The transpose of as many columns of `Q` as there are reflections. The last block is applied first.
pub fn orthonormal_columns(blocks: &[Block]) -> Result<AnyArray> {
    let mut columns: Option<AnyArray> = None;
    for block in blocks.iter().rev() {
        let ([batch, width, rows], dtype) = (sides(&block.vectors), block.vectors.dtype());
        let count = width + columns.as_ref().map_or(0, |later| sides(later)[1]);
        let ones = constant(block.vectors.device(), &[batch, count, rows], 1, dtype)?;
        // The later columns, with those of the identity in front.
        let widened = by_place(&[&ones], dtype, &|one, place| {
            let [col, row] = [place[1], place[2]].map(|index| index - param(width));
            let later = columns
                .as_ref()
                .map_or(one[0].zero(), |later| look_up(later, &[place[0], col, row]));
            later.except(place[1].less(param(width)) & place[1].equals(place[2]), one[0])
        })?;
        columns = Some(block.times(&widened.copy()?, false)?);
    }
    Ok(columns.expect("there is a block"))
}
