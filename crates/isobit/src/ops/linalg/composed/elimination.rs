//! LU, Cholesky and substitution. Inside a panel each column takes a few launches, and what lies below it takes one.

use isobit_core::job::PANEL;
use isobit_core::trace::Wide;
use isobit_core::{DType, Result};

use super::{by_place, constant, in_steps, sides};
use crate::array::AnyArray;
use crate::engine::{Rearrange, gather_along, param};
use crate::expr::{Value, complex};
use crate::ops::map::look_up;

/// `sum + l * u`, by one `fma`, or for complex numbers by two for each part.
pub fn with_term(sum: Value, l: Value, u: Value) -> Value {
    if !sum.is_complex() {
        return l.fma(u, sum);
    }
    let ([real, imag], [a, b], [c, d]) = (sum.parts(), l.parts(), u.parts());
    Value::complex(b.fma(-d, a.fma(c, real)), b.fma(c, a.fma(d, imag)))
}

pub fn conj(z: Value) -> Value {
    if z.is_complex() { complex::conj(z) } else { z }
}

/// The bits that LU compares to choose a pivot.
fn pivot_size(x: Value) -> Value {
    let [real, imag] = x.parts().map(Value::abs);
    let size = if x.is_complex() { real + imag } else { real };
    Value::new(size.bits, x.by_type(DType::U32, DType::U64))
}

/// The first `count` places of an axis, and the rest.
pub fn split(x: &AnyArray, axis: usize, count: usize) -> Result<[AnyArray; 2]> {
    Ok([x.narrow(axis, 0, count)?, x.narrow(axis, count, x.shape()[axis] - count)?])
}

/// The rows of each matrix in the order that a column of indices gives.
pub fn reordered(x: &AnyArray, order: &AnyArray) -> Result<AnyArray> {
    x.part_by_part(&|part, _| gather_along(&part.stored()?, &order.stored()?, 1).map(AnyArray::new))
}

/// A column with the index of each row.
fn in_order(like: &AnyArray) -> Result<AnyArray> {
    by_place(&[&like.narrow(2, 0, 1)?], DType::U32, &|_, place| {
        Value::new(place[1].low, DType::U32)
    })?
    .copy()
}

/// `x` less the product of `l` and `u`, which is one whole group of terms.
fn less_group(x: &AnyArray, l: &AnyArray, u: &AnyArray) -> Result<AnyArray> {
    if x.is_empty() {
        return Ok(x.clone());
    }
    let zeros = constant(x.device(), x.shape(), 0, x.dtype())?;
    let sums = in_steps(zeros, PANEL, &|sum, place, k| {
        with_term(sum, look_up(l, &[place[0], place[1], k]), look_up(u, &[place[0], k, place[2]]))
    })?;
    by_place(&[x, &sums], x.dtype(), &|values, _| values[0] - values[1])?.copy()
}

/// Solves a lower triangle that is no larger than a panel.
fn solve_block(triangle: &AnyArray, mut x: AnyArray, unit: bool) -> Result<AnyArray> {
    for k in 0..sides(triangle)[1] {
        let (row, column) = (x.narrow(1, k, 1)?, triangle.narrow(2, k, 1)?);
        let step = by_place(
            &[&x, &row, &column, &column.narrow(1, k, 1)?],
            x.dtype(),
            &|values, place| {
                let &[own, above, factor, pivot] = values else {
                    unreachable!("each array has a value")
                };
                let (solved, k) = (if unit { above.canonical() } else { above / pivot }, param(k));
                own.except(place[1].equals(k), solved)
                    .except(k.less(place[1]), with_term(own, -factor, solved))
            },
        )?;
        x = step.copy()?;
    }
    Ok(x)
}

/// The solutions for lower triangles.
pub fn substitute(triangle: &AnyArray, right_sides: AnyArray, unit: bool) -> Result<AnyArray> {
    let (n, mut rest, mut solved) = (sides(triangle)[1], right_sides, Vec::new());
    for first in (0..n).step_by(PANEL) {
        let width = PANEL.min(n - first);
        let [block, factors] =
            split(&triangle.narrow(1, first, n - first)?.narrow(2, first, width)?, 1, width)?;
        let [top, below] = split(&rest, 1, width)?;
        let top = solve_block(&block, top, unit)?;
        rest = less_group(&below, &factors, &top)?;
        solved.push(top);
    }
    AnyArray::concatenate(&solved, 1)
}

/// Factors the columns of a panel, and gives the order of its rows too.
fn lu_panel(mut panel: AnyArray) -> Result<[AnyArray; 2]> {
    let ([_, rows, width], dtype) = (sides(&panel), panel.dtype());
    let size_type = if dtype.part() == DType::F64 { DType::U64 } else { DType::U32 };
    let mut order = in_order(&panel)?;
    for j in 0..width {
        let sizes = panel.narrow(1, j, rows - j)?.narrow(2, j, 1)?.then(size_type, &pivot_size)?;
        let distance = sizes.argmax(1, DType::U32)?.insert_axis(1)?;
        // The row of the pivot, and the row that the exchange brings to `row`.
        let exchange = |distance: Value, row: Wide| {
            let (j, pivot) = (param(j), param(j) + distance.bits);
            (pivot, Wide::select(row.equals(j), pivot, Wide::select(row.equals(pivot), j, row)))
        };
        let moved =
            by_place(&[&distance.broadcast(order.shape())?], DType::U32, &|values, place| {
                look_up(&order, &[place[0], exchange(values[0], place[1]).1, place[2]])
            })?;
        let step = by_place(&[&distance.broadcast(panel.shape())?], dtype, &|values, place| {
            let (at, j) = (|row: Wide, col: Wide| look_up(&panel, &[place[0], row, col]), param(j));
            let ((pivot, row), col) = (exchange(values[0], place[1]), place[2]);
            let (own, factor) = (at(row, col).canonical(), at(row, j) / at(pivot, j));
            let reduced = own
                .except(col.equals(j), factor)
                .except(j.less(col), with_term(own, -factor, at(pivot, col)));
            own.except(j.less(place[1]), reduced)
        })?;
        (order, panel) = (moved.copy()?, step.copy()?);
    }
    Ok([panel, order])
}

/// The packed factors, and a column with the original index of each row.
pub fn lu(matrices: AnyArray) -> Result<[AnyArray; 2]> {
    let n = sides(&matrices)[1];
    // The rows of a finished panel never move again.
    let (mut rows, mut rest) = (in_order(&matrices)?, matrices);
    let (mut finished_rows, mut finished) = (Vec::new(), Vec::new());
    for first in (0..n).step_by(PANEL) {
        let width = PANEL.min(n - first);
        let [panel, order] = lu_panel(rest.narrow(2, first, width)?)?;
        let [own_rows, later_rows] = split(&reordered(&rows, &order)?, 1, width)?;
        finished_rows.push(own_rows.copy()?);
        rows = later_rows;

        rest = reordered(&rest, &order)?;
        let [top_left, left] = split(&rest.narrow(2, 0, first)?, 1, width)?;
        let [block, factors] = split(&panel, 1, width)?;
        let [top, below] = split(&rest.narrow(2, first + width, n - first - width)?, 1, width)?;
        let top = if top.is_empty() { top } else { solve_block(&block, top, true)? };
        finished.push(AnyArray::concatenate([&top_left, &block, &top], 2)?);
        rest = AnyArray::concatenate([&left, &factors, &less_group(&below, &factors, &top)?], 2)?;
    }
    Ok([AnyArray::concatenate(&finished, 1)?, AnyArray::concatenate(&finished_rows, 1)?])
}

fn cholesky_panel(mut panel: AnyArray) -> Result<AnyArray> {
    let [.., width] = sides(&panel);
    for j in 0..width {
        let column = panel.narrow(2, j, 1)?;
        let (as_row, pivot) =
            (column.narrow(1, 0, width)?.move_axis(1, 2)?, column.narrow(1, j, 1)?);
        let step =
            by_place(&[&panel, &column, &as_row, &pivot], panel.dtype(), &|values, place| {
                let &[own, of_row, of_col, pivot] = values else {
                    unreachable!("each array has a value")
                };
                let (root, j) = (pivot.parts()[0].sqrt(), param(j));
                let factor = of_row / root;
                let finished = factor.except(place[1].equals(j), root.cast(own.dtype));
                own.except(place[2].equals(j), finished)
                    .except(j.less(place[2]), with_term(own, -factor, conj(of_col / root)))
            })?;
        panel = step.copy()?;
    }
    Ok(panel)
}

/// The lower factor, with any contents above its diagonal.
pub fn cholesky(mut rest: AnyArray) -> Result<AnyArray> {
    let ([batch, n, _], dtype) = (sides(&rest), rest.dtype());
    let (zero, mut finished) = (AnyArray::zeros(rest.device(), [], dtype)?, Vec::new());
    for first in (0..n).step_by(PANEL) {
        let width = PANEL.min(n - first);
        let [panel, right] = split(&rest, 2, width)?;
        let panel = cholesky_panel(panel)?;
        let ([_, factors], [_, below]) = (split(&panel, 1, width)?, split(&right, 1, width)?);
        rest = less_group(&below, &factors, &factors.move_axis(1, 2)?.then(dtype, &conj)?.copy()?)?;
        finished
            .push(AnyArray::concatenate([&zero.broadcast(&[batch, first, width])?, &panel], 1)?);
    }
    AnyArray::concatenate(&finished, 2)
}
