//! Calls that a CPU answers with a kernel of their own: slices at indices, the largest elements, sorts of few
//! values, and small or thin products.

use isobit::{AnyArray, Complex32, DType, Ordered, OutOfRange, Sort, Triangle, s};

use crate::Outcome;
use crate::check::Check;
use crate::data::{Random, Sample};
use crate::oracle::{argsort, gather, linear, map_lines};

cases! { "direct":
    Normal take, Normal put, Normal top_k, Normal few_values, Normal products, Normal complex_products,
    Normal narrow_sides,
}

/// A block, and how many indices are drawn along its middle axis.
const SLICES: &[([usize; 3], usize)] = &[
    ([700, 5, 1], 2),
    ([300, 4, 3], 2),
    ([9, 40, 1], 31),
    ([2, 900, 1], 2500),
    ([5, 6, 8], 4),
    ([3, 7, 19], 5),
    ([2, 9, 33], 80),
    ([1, 4, 2500], 3),
];

/// Indices on both sides of 0, and the places that they name.
fn indices(
    check: &mut Check,
    len: usize,
    count: usize,
    dtype: DType,
) -> Outcome<(Vec<usize>, AnyArray)> {
    let places = check.random.vec(count, |random| random.below(len));
    let is_signed = matches!(dtype, DType::I32 | DType::I64);
    let index = |place: &usize| {
        (*place as u64).wrapping_sub(if is_signed && place % 2 == 1 { len as u64 } else { 0 })
    };
    let array = check.upload_bits(&Vec::from_iter(places.iter().map(index)), &[count], dtype)?;
    Ok((places, array))
}

/// The types of an array and of its indices.
const TYPES: [(DType, DType); 4] = [
    (DType::U8, DType::I32),
    (DType::U32, DType::I64),
    (DType::U64, DType::U32),
    (DType::U32, DType::U64),
];

fn take(check: &mut Check) -> Outcome {
    for &(block, count) in SLICES {
        for (dtype, index_type) in TYPES {
            let (x, a) = check.drawn_bits(&block, dtype)?;
            let (places, indices) = indices(check, block[1], count, index_type)?;
            let taken = |line: &[u64]| places.iter().map(|&place| line[place]).collect();
            check.same_bits(
                "take",
                &a.take(&indices, Some(1), None)?,
                &map_lines(&x, block, taken),
            )?;

            let reversed = a.slice(s![..;-1, ..;-1, ..;-1])?;
            let x: Vec<u64> = x.into_iter().rev().collect();
            check.same_bits(
                "reversed",
                &reversed.take(&indices, Some(1), None)?,
                &map_lines(&x, block, taken),
            )?;
        }
    }
    Ok(())
}

fn put(check: &mut Check) -> Outcome {
    fn of_type<T: Sample>(
        check: &mut Check,
        block: [usize; 3],
        count: usize,
        index_type: DType,
    ) -> Outcome {
        let (x, a) = check.hostile::<T>(&block)?;
        let (mut a, value) = (AnyArray::from(a), T::hostile(&mut check.random));
        let (places, indices) = indices(check, block[1], count, index_type)?;
        a.put(&indices, value, Some(1), Some(OutOfRange::Skip))?;
        let filled = |line: &[T]| {
            let mut line = line.to_vec();
            places.iter().for_each(|&place| line[place] = value);
            line
        };
        check.same("put", a.downcast::<T>()?, &map_lines(&x, block, filled))
    }
    for &(block, count) in SLICES {
        of_type::<u8>(check, block, count, DType::I64)?;
        of_type::<f32>(check, block, count, DType::I32)?;
        of_type::<i64>(check, block, count, DType::U32)?;
    }
    Ok(())
}

fn top_k(check: &mut Check) -> Outcome {
    fn of_type<T: Ordered + Sample>(check: &mut Check) -> Outcome {
        for (block, k) in
            [([40, 33, 1], 2), ([3, 700, 1], 1), ([1, 1001, 3], 250), ([1, 140_001, 1], 37)]
        {
            let mut x = check.random.vec(block.iter().product(), T::hostile);
            for _ in 0..2 {
                let (values, columns) = check.upload(&x, &block)?.top_k_axis(k, 1)?;
                let best = |line: &[T]| argsort(line, true)[..k].to_vec();
                check.same("columns", columns, &map_lines(&x, block, best))?;
                check.same(
                    "values",
                    values,
                    &map_lines(&x, block, |line| gather(line, &best(line))),
                )?;
                // In ascending order, nearly every element is a candidate.
                x = gather(&x, &argsort(&x, false));
            }
        }
        Ok(())
    }
    of_type::<u8>(check)?;
    of_type::<i32>(check)?;
    of_type::<u32>(check)?;
    of_type::<f32>(check)?;
    of_type::<i64>(check)?;
    of_type::<u64>(check)?;
    of_type::<f64>(check)
}

/// So few different keys that a table holds them, and a few too many.
fn few_values(check: &mut Check) -> Outcome {
    fn of_type<T: Ordered + Sample>(check: &mut Check) -> Outcome {
        for (len, different, descending) in
            [(600, 3, false), (5000, 32, true), (5000, 60, false), (140_001, 30, false)]
        {
            let values = check.random.vec(different, T::hostile);
            let (x, a) = check.drawn(&[len], |random| random.pick(&values))?;
            let (order, options) = (
                argsort(&x, descending),
                if descending { Sort::descending() } else { Sort::ascending() },
            );
            check.same("sort", a.sort_with(options)?, &gather(&x, &order))?;
            check.same("argsort", a.argsort_with(options)?, &order)?;
        }
        Ok(())
    }
    of_type::<f32>(check)?;
    of_type::<f64>(check)
}

/// A batch, and the sides `m`, `k` and `n`.
const PRODUCTS: &[(usize, [usize; 3])] = &[
    (1, [1, 7300, 3]),
    (5, [2, 2048, 2]),
    (301, [8, 2, 1]),
    (7, [14, 6, 21]),
    (1, [3, 2100, 11]),
    (2, [21, 1035, 1]),
    (1, [5, 77, 2]),
    (1, [1, 300, 19]),
    (2, [13, 9, 300]),
];

fn term(random: &mut Random) -> f32 {
    random.scaled(120..135)
}

fn products(check: &mut Check) -> Outcome {
    for &(batch, sides @ [m, k, n]) in PRODUCTS {
        let (x, a) = check.drawn(&[batch, m, k], term)?;
        let (y, b) = check.drawn(&[batch, k, n], term)?;
        let matrices = x.chunks(m * k).zip(y.chunks(k * n));
        let expected: Vec<f32> = matrices.flat_map(|(x, y)| linear::matmul(x, y, sides)).collect();
        check.same("matmul", a.matmul(&b)?, &expected)?;
        let by_columns = a.swap_axes(1, 2)?.copy()?.swap_axes(1, 2)?;
        check.same("by columns", by_columns.matmul(&b)?, &expected)?;
    }
    Ok(())
}

fn complex_products(check: &mut Check) -> Outcome {
    let draw = |random: &mut Random| Complex32::new(term(random), term(random));
    let parts =
        |values: &[Complex32]| -> Vec<f32> { values.iter().flat_map(|z| [z.re, z.im]).collect() };
    for &(batch, [m, k, n]) in PRODUCTS {
        let (x, a) = check.drawn(&[batch, m, k], draw)?;
        let (y, b) = check.drawn(&[batch, k, n], draw)?;
        let mut expected = Vec::new();
        for (x, y) in x.chunks(m * k).zip(y.chunks(k * n)) {
            let mut rows = Vec::new();
            for row in y.chunks(n) {
                rows.extend(
                    row.iter().copied().chain(row.iter().map(|z| Complex32::new(-z.im, z.re))),
                );
            }
            let product = linear::matmul(&parts(x), &parts(&rows), [m, 2 * k, 2 * n]);
            expected.extend(product.chunks(2).map(|z| Complex32::new(z[0], z[1])));
        }
        check.same("matmul", a.matmul(&b)?, &expected)?;
        let by_columns = b.swap_axes(1, 2)?.copy()?.swap_axes(1, 2)?;
        check.same("by columns", a.matmul(&by_columns)?, &expected)?;
    }
    Ok(())
}

/// Triangular systems with fewer sides than a tile has, with a part of a second tile, and with many.
fn narrow_sides(check: &mut Check) -> Outcome {
    for (n, cols, upper) in [(199, 3, false), (103, 21, true), (70, 130, false)] {
        let mut t = check.random.vec(n * n, Random::uniform);
        t.iter_mut().step_by(n + 1).for_each(|diagonal| *diagonal += n as f32);
        let (y, b) = check.drawn(&[n, cols], Random::uniform)?;
        let rows: Vec<Vec<f32>> = t.chunks(n).map(<[f32]>::to_vec).collect();
        let expected =
            map_lines(&y, [1, n, cols], |side| linear::substitute(&rows, side, upper, false));
        let triangle = if upper { Triangle::Upper } else { Triangle::Lower };
        check.same(
            "solve",
            check.upload(&t, &[n, n])?.solve_triangular(&b, triangle)?,
            &expected,
        )?;
    }
    Ok(())
}
