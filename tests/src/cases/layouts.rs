//! Maps and joins of views that are large enough for tiles and wide loads.

use isobit::{AnyArray, DType, Slice, map, s};

use crate::Outcome;
use crate::check::Check;

cases! { "layouts":
    Quick quick = |check| transposed(check, &[(&[130, 131], &[1, 0])]),
    Normal transposed = |check| transposed(check, PERMUTATIONS),
    Normal reversed, Normal joins, Normal transposed_joins, Normal short_rows,
}

/// A stored shape, and the order in which a view has its axes.
pub type Permutation = (&'static [usize], &'static [usize]);

const PERMUTATIONS: &[Permutation] = &[
    (&[9001, 3], &[1, 0]),
    (&[3, 9001], &[1, 0]),
    (&[150, 33, 5], &[0, 2, 1]),
    (&[4, 47, 9, 11], &[3, 2, 1, 0]),
    (&[300, 3, 5, 7], &[2, 1, 3, 0]),
    (&[300, 3, 2, 5, 3], &[3, 1, 4, 2, 0]),
];

/// Where each element of the view is stored.
pub fn positions((shape, order): Permutation) -> Vec<usize> {
    let stride = |axis: usize| shape[axis + 1..].iter().product::<usize>();
    order.iter().fold(vec![0], |starts, &axis| {
        starts
            .iter()
            .flat_map(|start| (0..shape[axis]).map(move |i| start + i * stride(axis)))
            .collect()
    })
}

/// A short row of every width is added to each row of an array, which is in order or transposed.
fn short_rows(check: &mut Check) -> Outcome {
    for dtype in [DType::U8, DType::U16, DType::U32, DType::U64] {
        let (x, a) = check.drawn_bits(&[30, 200, 7], dtype)?;
        let (y, row) = check.drawn_bits(&[14], dtype)?;
        let row = row.slice(s![..;-2])?;
        let mask = u64::MAX >> (64 - 8 * dtype.bytes());
        let sums = x.iter().zip(y.iter().rev().step_by(2).cycle());
        let expected = Vec::from_iter(sums.map(|(x, y)| x.wrapping_add(*y) & mask));
        check.same_bits("in order", &(&a + &row)?, &expected)?;
        check.same_bits("transposed", &(&a.t().copy()?.t() + &row)?, &expected)?;
    }
    Ok(())
}

/// Inputs of every width are transposed, beside one that is not.
pub fn transposed(check: &mut Check, permutations: &[Permutation]) -> Outcome {
    for &permutation @ (shape, order) in permutations {
        let at = positions(permutation);
        let order: Vec<isize> = order.iter().map(|&axis| axis as isize).collect();
        let (x, a) = check.drawn(shape, |random| random.bits() as u32)?;
        let (y, b) = check.drawn(shape, |random| random.bits())?;
        let (z, c) = check.drawn(shape, |random| random.bits() as u8)?;
        let (a, b, c) = (a.permute(&order)?, b.permute(&order)?, c.permute(&order)?);
        let (w, plain) = check.drawn(a.shape(), |random| random.bits() as u32)?;
        let places: Vec<usize> = (0..at.len()).collect();
        check.each("bytes", c.copy()?, &at, |at| z[at])?;
        check.each("words", (&plain ^ &a)?, &places, |i| w[i] ^ x[at[i]])?;
        let mixed =
            map((&c, &plain, &b), |c, plain, b| c.cast::<u64>() ^ plain.cast::<u64>() << 8 ^ b)?;
        check.each("mixed", mixed, &places, |i| {
            u64::from(z[at[i]]) ^ u64::from(w[i]) << 8 ^ y[at[i]]
        })?;
    }
    Ok(())
}

/// Steps that are negative or wider than one, in a transposed view.
fn reversed(check: &mut Check) -> Outcome {
    let (rows, cols) = (301, 260);
    let (x, a) = check.drawn(&[rows, cols], |random| random.bits() as u32)?;
    let view = a.slice(s![..;-1, 1..;2])?.t();
    let at: Vec<usize> = (1..cols)
        .step_by(2)
        .flat_map(|col| (0..rows).rev().map(move |row| row * cols + col))
        .collect();
    check.each("reversed", (&view ^ 9)?, &at, |at| x[at] ^ 9)
}

/// Few parts and many, whose widths and offsets allow every size of load.
fn joins(check: &mut Check) -> Outcome {
    let widths: [&[usize]; 5] =
        [&[16, 48, 32], &[4, 0, 12, 8, 20], &[2, 6], &[1, 301, 7], &[1; 150]];
    for (dtype, widths) in [DType::U8, DType::U32, DType::U64]
        .into_iter()
        .flat_map(|dtype| widths.map(|widths| (dtype, widths)))
    {
        for (rows, step) in [(1, 1), (37, 1), (5, 2)] {
            let (mut parts, mut expected) = (Vec::new(), vec![Vec::new(); rows]);
            for &width in widths {
                // The part leaves out the first 16 columns of a wider array, and its rows are in reverse.
                let stored = 16 + step * width;
                let (bits, whole) = check.drawn_bits(&[rows, stored], dtype)?;
                parts.push(
                    whole
                        .slice([Slice::from(..).step(-1), Slice::from(16..).step(step as isize)])?,
                );
                for (row, bits) in expected.iter_mut().zip(bits.chunks(stored).rev()) {
                    row.extend(bits[16..].iter().step_by(step));
                }
            }
            check.same_bits(
                "concatenate",
                &AnyArray::concatenate(&parts, 1)?,
                &expected.concat(),
            )?;
        }
    }
    Ok(())
}

/// Small parts that are matrices only in the order of their memory.
fn transposed_joins(check: &mut Check) -> Outcome {
    let (rows, cols) = (13, 48);
    for dtype in [DType::U8, DType::U16, DType::U64] {
        let (mut parts, mut lists) = (Vec::new(), Vec::new());
        for _ in 0..4 {
            let (bits, stored) = check.drawn_bits(&[cols, rows], dtype)?;
            parts.push(stored.t());
            lists.push(crate::oracle::lines(&bits, [1, cols, rows]));
        }
        let stacked = lists.concat().concat();
        check.same_bits("stack", &AnyArray::stack(&parts, 0)?, &stacked)?;
        check.same_bits("rows", &AnyArray::concatenate(&parts, 0)?, &stacked)?;
        let abreast = (0..rows).flat_map(|row| lists.iter().flat_map(move |list| &list[row]));
        let abreast = Vec::from_iter(abreast.copied());
        check.same_bits("columns", &AnyArray::concatenate(&parts, 1)?, &abreast)?;
        check.same_bits("between", &AnyArray::stack(&parts, 1)?, &abreast)?;
    }
    Ok(())
}
