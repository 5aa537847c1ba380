//! Matrix products.

use isobit_core::Result;
use isobit_core::job::MATMUL_BLOCK;
use isobit_core::trace::Wide;

use super::{constant, in_steps, sides};
use crate::array::AnyArray;
use crate::engine::{Rearrange, Strided, param, write};
use crate::expr::Value;
use crate::ops::map::look_up;

/// The most sums of blocks that are kept before they are added up, unless one block alone has more.
const MOST_SUMS: usize = 1 << 22;
/// The most terms in one reduction, unless one element alone has more.
const MOST_TERMS: usize = 1 << 28;

/// The recipe of `matmul` for real floats. A thread runs the chain of one block of one element.
pub fn by_chains(a: &AnyArray, b: &AnyArray) -> Result<AnyArray> {
    let ([batch, m, k], [.., n]) = (sides(a), sides(b));
    let zeros = |shape: &[usize]| constant(a.device(), shape, 0, a.dtype());
    let mut totals = zeros(&[batch, m, n])?;
    let at_once = (MOST_SUMS / totals.len()).max(1) * MATMUL_BLOCK;
    for first in (0..k).step_by(at_once) {
        let depth = at_once.min(k - first);
        let blocks = depth.div_ceil(MATMUL_BLOCK);
        // Past the end of the last block both factors are 0, which changes no total.
        let sums = in_steps(
            zeros(&[blocks, batch, m, n])?,
            depth.min(MATMUL_BLOCK),
            &|sum, place, step| {
                let term = param(first) + (place[0] << MATMUL_BLOCK.ilog2()) + step;
                look_up(a, &[place[1], place[2], term])
                    .fma(look_up(b, &[place[1], term, place[3]]), sum)
            },
        )?;
        let sums = sums.copy()?;
        let add_block = |total: Value, place: &[Wide], block: Wide| {
            total + look_up(&sums, &[&[block], place].concat())
        };
        totals = in_steps(totals, blocks, &add_block)?.copy()?;
    }
    Ok(totals)
}

/// Each element as the `vecdot` of its row and its column, which is exact for floats and wraps for integers.
pub fn by_dot_products(a: &AnyArray, b: &AnyArray) -> Result<AnyArray> {
    let ([batch, m, k], [.., n]) = (sides(a), sides(b));
    let (rows, cols) = (a.insert_axis(2)?, b.move_axis(1, 2)?.insert_axis(1)?);
    let cols_at_once = (MOST_TERMS / k).clamp(1, n);
    let rows_at_once = (MOST_TERMS / (k * cols_at_once)).clamp(1, m);
    let matrices_at_once = (MOST_TERMS / (k * cols_at_once * rows_at_once)).clamp(1, batch);
    if [matrices_at_once, rows_at_once, cols_at_once] == [batch, m, n] {
        return rows.vecdot(&cols, -1);
    }

    let mut product = Strided::alloc(a.device(), &[batch, m, n], a.dtype())?;
    let pieces = |len: usize, most: usize| {
        (0..len).step_by(most).map(move |start| (start, most.min(len - start)))
    };
    for (matrix, matrices) in pieces(batch, matrices_at_once) {
        for (top, height) in pieces(m, rows_at_once) {
            for (left, width) in pieces(n, cols_at_once) {
                let rows = rows.narrow(0, matrix, matrices)?.narrow(1, top, height)?;
                let cols = cols.narrow(0, matrix, matrices)?.narrow(2, left, width)?;
                let places = product
                    .layout
                    .narrow(0, matrix, matrices)?
                    .narrow(1, top, height)?
                    .narrow(2, left, width)?;
                write(&mut product, &places, &rows.vecdot(&cols, -1)?.stored()?)?;
            }
        }
    }
    Ok(AnyArray::new(product))
}
