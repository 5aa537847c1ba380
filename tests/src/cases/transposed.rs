//! Operations on transposed views, at the shapes where a CPU changes the order of its walk.

use std::cmp::Ordering;

use isobit::{AnyArray, Array, DType, Element, map_rows, reduce_rows};

use super::layouts::{self, Permutation, positions};
use crate::Outcome;
use crate::check::Check;
use crate::data::Sample;
use crate::oracle::{arg_extreme, exact, largest, map_lines, reduce_lines};

cases! { "transposed":
    Normal tiles = |check| layouts::transposed(check, TILES),
    Normal tests, Normal reductions, Normal scans, Normal rows, Normal extracts,
}

/// Rows that are joined, padded and cut into several tiles, and columns that are shorter than a square.
const TILES: &[Permutation] = &[
    (&[300, 70], &[1, 0]),
    (&[512, 67], &[1, 0]),
    (&[2100, 67], &[1, 0]),
    (&[7, 1500, 3], &[2, 1, 0]),
    (&[260, 9, 5, 2], &[3, 2, 1, 0]),
    (&[2, 4099], &[1, 0]),
    (&[5, 603], &[1, 0]),
    (&[3, 270, 13], &[0, 2, 1]),
];

const FOLDED: &[Permutation] =
    &[(&[12, 5, 301], &[2, 1, 0]), (&[6, 7, 9, 23], &[3, 2, 1, 0]), (&[70, 11, 13], &[1, 2, 0])];

/// A permuted view, and its elements in row-major order.
fn view<T: Element>(
    check: &mut Check,
    permutation @ (shape, order): Permutation,
    draw: fn(&mut crate::data::Random) -> T,
) -> Outcome<(Vec<T>, Array<T>)> {
    let (stored, array) = check.drawn(shape, draw)?;
    let order: Vec<isize> = order.iter().map(|&axis| axis as isize).collect();
    Ok((positions(permutation).into_iter().map(|at| stored[at]).collect(), array.permute(&order)?))
}

/// Each axis, with the lines along it.
fn blocks(shape: &[usize]) -> Vec<(isize, [usize; 3])> {
    let size = |axes: &[usize]| axes.iter().product();
    let block = |axis: usize| [size(&shape[..axis]), shape[axis], size(&shape[axis + 1..])];
    (0..shape.len()).map(|axis| (axis as isize, block(axis))).collect()
}

/// A result of bytes from a wider input.
fn tests(check: &mut Check) -> Outcome {
    for &permutation in TILES {
        let (x, a) = view(check, permutation, f32::hostile)?;
        check.each("f32", a.is_nan()?, &x, f32::is_nan)?;
        let (y, b) = view(check, permutation, i64::hostile)?;
        check.each("i64", b.less(5)?, &y, |y| y < 5)?;
    }
    Ok(())
}

fn reductions(check: &mut Check) -> Outcome {
    for &permutation in FOLDED {
        let (x, a) = view(check, permutation, |random| random.scaled(110..140))?;
        let (y, b) = view(check, permutation, |random| random.bits() as u8)?;
        for (axis, block) in blocks(a.shape()) {
            check.same("sum", a.sum_axis(axis)?, &reduce_lines(&x, block, exact::sum))?;
            check.same("max", b.max_axis(axis)?, &reduce_lines(&y, block, largest))?;
            let first_least = |line: &[u8]| arg_extreme(line, Ordering::Less) as u32;
            check.same("argmin", b.argmin_axis(axis)?, &reduce_lines(&y, block, first_least))?;
        }
    }
    Ok(())
}

fn scans(check: &mut Check) -> Outcome {
    let (x, a) = view(check, FOLDED[0], |random| random.scaled(110..140))?;
    let (y, b) = view(check, FOLDED[0], i64::hostile)?;
    let running = |line: &[i64]| (1..=line.len()).map(|end| largest(&line[..end])).collect();
    for (axis, block) in blocks(a.shape()) {
        check.same("cumsum", a.cumsum_axis(axis)?, &map_lines(&x, block, exact::cumsum))?;
        check.same("cummax", b.cummax_axis(axis)?, &map_lines(&y, block, running))?;
    }
    Ok(())
}

/// Rows whose elements lie farther apart in memory than the rows do.
fn rows(check: &mut Check) -> Outcome {
    let plain: Permutation = (&[3, 37, 150], &[0, 1, 2]);
    for &permutation in FOLDED.iter().chain([&plain]) {
        let (x, a) = view(check, permutation, |random| random.scaled(110..140))?;
        let centred = |line: &[f32]| -> Vec<f32> {
            let (top, total) = (largest(line), exact::sum(line));
            line.iter().map(|x| (x - top) * total).collect()
        };
        for (axis, block) in blocks(a.shape()) {
            let got = map_rows(&a, axis, |a| (a - a.max()) * a.sum())?;
            check.same("map_rows", got, &map_lines(&x, block, centred))?;
            let got = reduce_rows(&a, axis, |a| a.dot(a) + a.max())?;
            let expected = reduce_lines(&x, block, |line| exact::dot(line, line) + largest(line));
            check.same("reduce_rows", got, &expected)?;
        }
    }
    Ok(())
}

/// Masks that keep nothing, a few elements, and half of them, of types of each size.
fn extracts(check: &mut Check) -> Outcome {
    let (x, a) = view(check, FOLDED[1], |random| random.below(100) as u8)?;
    for limit in [0, 2, 50] {
        let kept = Vec::from_iter(x.iter().copied().filter(|&x| x < limit));
        for dtype in [DType::U8, DType::F16, DType::F32, DType::Complex64] {
            let turned: AnyArray = a.t().as_any().cast(dtype)?.t();
            let got = turned.extract(a.less(limit)?.as_any())?;
            let real = if dtype == DType::Complex64 { got.real()? } else { got };
            check.same(
                format!("{dtype} below {limit}"),
                real.cast(DType::U8)?.downcast()?,
                &kept,
            )?;
        }
    }
    Ok(())
}
