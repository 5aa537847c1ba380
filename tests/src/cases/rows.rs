//! Row closures: their types, results, layouts and errors.

use isobit::{Array, Axes, Complex32, Expr, Ordered, fuse, iterate, map, map_rows, reduce_rows, s};

use crate::Outcome;
use crate::check::{Check, refused};
use crate::data::{Draw, Random, Sample};
use crate::oracle::exact::{self, Sum};
use crate::oracle::{NAN, canonical, largest, map_lines, reduce_lines, smallest};

cases! { "rows":
    Normal integers, Normal doubles, Normal complex, Normal mixed_results, Normal layouts,
    Normal several_axes, Normal tables_and_loops, Normal empty, Normal errors,
    Normal broken_tie,
}

/// Short rows that leave a block unfilled, and columns that take several threads each.
const BLOCKS: [[usize; 3]; 2] = [[37, 24, 1], [2, 1001, 3]];

/// Checks a result of `map_rows` that is the same all along axis 1.
fn once_a_row<T: Sample>(check: &mut Check, what: &str, got: Array<T>, expected: &[T]) -> Outcome {
    check.same(what, got.slice_axis(-1, 1)?, expected)
}

/// Checks the sum, the extremes and the place of the maximum.
fn ordered<T: Ordered + Sample>(
    check: &mut Check,
    block: [usize; 3],
    draw: Draw<T>,
    sum: fn(&[T]) -> T::Sum,
) -> Outcome {
    let (x, a) = check.drawn(&block, draw)?;
    let (total, high, low, is_high) =
        map_rows(&a, 1, |a| (a.sum(), a.max(), a.min(), a.equal(a.max())))?;
    check.same("sum", total.slice_axis(0, 1)?, &reduce_lines(&x, block, sum))?;
    once_a_row(check, "max", high, &reduce_lines(&x, block, largest))?;
    once_a_row(check, "min", low, &reduce_lines(&x, block, smallest))?;
    let marks = map_lines(&x, block, |row| {
        let high = largest(row);
        row.iter().map(|&x| x == high).collect()
    });
    check.same("is the max", is_high, &marks)
}

fn wrapping_sum<T: Copy + Into<i128>>(row: &[T]) -> i128 {
    row.iter().map(|&x| x.into()).sum()
}

fn integers(check: &mut Check) -> Outcome {
    let [short, columns] = BLOCKS;
    ordered::<u8>(check, [67, 3, 1], u8::hostile, |row| wrapping_sum(row) as u64)?;
    ordered::<u8>(check, [5, 768, 1], u8::hostile, |row| wrapping_sum(row) as u64)?;
    ordered::<i32>(check, short, i32::hostile, |row| wrapping_sum(row) as i64)?;
    ordered::<i32>(
        check,
        [3, 30_001, 1],
        |random| random.bits() as i32,
        |row| wrapping_sum(row) as i64,
    )?;
    // A thread with no element must not add a zero to rows that are all on one side of it.
    ordered::<i32>(
        check,
        columns,
        |random| random.bits() as i32 | i32::MIN,
        |row| wrapping_sum(row) as i64,
    )?;
    ordered::<u32>(
        check,
        [7, 33, 1],
        |random| random.bits() as u32,
        |row| wrapping_sum(row) as u64,
    )?;
    ordered::<i64>(check, short, i64::hostile, |row| wrapping_sum(row) as i64)?;
    ordered::<i64>(check, columns, |random| random.bits() as i64, |row| wrapping_sum(row) as i64)?;
    // The high words tie, so the low ones decide.
    ordered::<u64>(
        check,
        [3, 4096, 1],
        |random| random.bits() | !0 << 33,
        |row| wrapping_sum(row) as u64,
    )
}

fn doubles(check: &mut Check) -> Outcome {
    let finite: Draw<f64> = |random| f64::from_bits(random.bits() & !(1 << 62));
    for (block, draw) in [([301, 3, 1], f64::hostile as Draw<f64>), (BLOCKS[1], finite)] {
        ordered(check, block, draw, |row| Sum::of(row).over_f64(1))?;
        let (x, a) = check.drawn(&block, draw)?;
        let means = reduce_lines(&x, block, |row| Sum::of(row).over_f64(row.len()));
        check.same("mean", reduce_rows(&a, 1, Expr::mean)?, &means)?;
    }
    Ok(())
}

fn complex(check: &mut Check) -> Outcome {
    let finite: Draw<Complex32> = |random| Complex32::new(random.scaled(90..160), random.uniform());
    for (block, draw) in [([301, 3, 1], Complex32::hostile as Draw<_>), (BLOCKS[1], finite)] {
        let (x, a) = check.drawn(&block, draw)?;
        let (sum, mean) = reduce_rows(&a, 1, |a| (a.sum(), a.mean()))?;
        for (got, divisor) in [(sum, 1), (mean, block[1])] {
            let expected = reduce_lines(&x, block, |row| {
                let (re, im): (Vec<f32>, Vec<f32>) = row.iter().map(|x| (x.re, x.im)).unzip();
                Complex32::new(Sum::of(&re).over_f32(divisor), Sum::of(&im).over_f32(divisor))
            });
            check.same("sum or mean", got, &expected)?;
        }
    }
    Ok(())
}

/// Results of each width, for each row and for each element, where later folds read earlier ones.
fn mixed_results(check: &mut Check) -> Outcome {
    let hostile: Draw<f32> = f32::hostile;
    let blocks = [[67, 3, 1], [11, 128, 1], [5, 1001, 1], [3, 33, 7], [2, 9000, 1], [2, 30_001, 1]];
    for block in blocks {
        let (x, a) = check.drawn(&block, if block[1] == 3 { hostile } else { Random::uniform })?;
        let (level, low, above, count, many, count_byte, rank) = map_rows(&a, 1, |a| {
            let above = a.greater(a.mean());
            let count = above.cast::<u32>().sum();
            let level = ((a - a.min()) / (a.max() - a.min()) * 255.0).cast::<u8>();
            let many = count.greater(block[1] as u64 / 2);
            (
                level,
                a.min(),
                above,
                count,
                many,
                count.cast::<u8>(),
                count << 32 | level.cast::<u64>(),
            )
        })?;
        let levels = map_lines(&x, block, |row| {
            let (low, high) = (smallest(row), largest(row));
            row.iter().map(|x| ((x - low) / (high - low) * 255.0) as u8).collect()
        });
        let marks = map_lines(&x, block, |row| {
            let mean = Sum::of(row).over_f32(row.len());
            row.iter().map(|&x| x > mean).collect()
        });
        let count_of = |row: &[bool]| row.iter().filter(|&&mark| mark).count() as u64;
        let counts = reduce_lines(&marks, block, count_of);
        let spread = map_lines(&marks, block, |row| vec![count_of(row); row.len()]);
        check.same("level", level, &levels)?;
        check.same("above", above, &marks)?;
        check.same("count", count, &spread)?;
        once_a_row(check, "min", low, &reduce_lines(&x, block, smallest))?;
        once_a_row(
            check,
            "many",
            many,
            &Vec::from_iter(counts.iter().map(|&n| n > block[1] as u64 / 2)),
        )?;
        once_a_row(check, "byte", count_byte, &Vec::from_iter(counts.iter().map(|&n| n as u8)))?;
        let ranks =
            spread.iter().zip(&levels).map(|(count, &level)| count << 32 | u64::from(level));
        check.same("rank", rank, &Vec::from_iter(ranks))?;
    }
    Ok(())
}

/// Checks one closure of two arrays of rank 3, whatever their strides. `b` is broadcast.
fn weighted(check: &mut Check, what: &str, a: &Array<f32>, b: &Array<f32>, axis: usize) -> Outcome {
    let shape = a.shape();
    let block = [shape[..axis].iter().product(), shape[axis], shape[axis + 1..].iter().product()];
    let both = crate::data::pairs(&a.to_vec()?, &b.broadcast_to(shape)?.to_vec()?);
    let expected = map_lines(&both, block, |row| {
        let (x, y): (Vec<f32>, Vec<f32>) = row.iter().copied().unzip();
        let (high, dot) = (largest(&x), exact::dot(&x, &y));
        row.iter().map(|(x, y)| (x - high) * dot + y).collect()
    });
    check.same(
        what,
        map_rows((a, b), axis as isize - 3, |a, b| (a - a.max()) * a.dot(b) + b)?,
        &expected,
    )
}

fn layouts(check: &mut Check) -> Outcome {
    let (_, a) = check.drawn(&[24, 24, 24], Random::uniform)?;
    let (_, b) = check.drawn(&[24, 24, 24], Random::uniform)?;
    let (_, wide) = check.drawn(&[24, 24, 49], Random::uniform)?;
    let (_, flat) = check.drawn(&[24 * 24 * 24 + 4], Random::uniform)?;
    let shifted = |by: usize| flat.slice(s![by..by + a.len()])?.reshape(a.shape());
    let fused = fuse((&a.t(), &b), |a, b| a * b - 0.25)?;
    for axis in 0..3 {
        for (what, a, b) in [
            ("packed", &a, &b),
            ("transposed", &a.t(), &b.swap_axes(0, 1)?),
            ("stepped", &wide.slice(s![.., ..;-1, 1..;2])?, &b.slice(s![.., .., ..;-1])?),
            ("rows out of line", &wide.slice(s![.., .., ..24])?, &b),
            ("offset by one", &shifted(1)?, &b),
            ("offset by four", &shifted(4)?, &shifted(2)?),
            ("one row for all", &a, &b.slice(s![3, 5])?),
            ("one value a row", &a, &b.slice(s![.., .., 2..3])?),
            (
                "all broadcast",
                &a.slice(s![.., 1..2, 1..2])?.broadcast_to(a.shape())?,
                &b.slice(s![0, 0, 0])?,
            ),
            ("fused", &fused, &b),
        ] {
            weighted(check, &format!("{what} along {axis}"), a, b, axis)?;
        }
    }
    let (_, long) = check.drawn(&[1, 5, 770], Random::uniform)?;
    weighted(check, "long rows", &long.slice(s![.., .., 1..769])?, &long.slice(s![0, 2, ..768])?, 2)
}

fn several_axes(check: &mut Check) -> Outcome {
    let (_, a) = check.hostile::<i32>(&[4, 6, 4, 6])?;
    for (axes, order, kept) in [
        (Axes::from([2, 3]), [0, 1, 2, 3], &[4, 6][..]),
        (Axes::from([-2, 1]).keep(), [0, 3, 1, 2], &[4, 1, 1, 6]),
        (Axes::from([0, 3]), [1, 2, 0, 3], &[6, 4]),
        (Axes::from(..), [0, 1, 2, 3], &[]),
    ] {
        let got = reduce_rows(&a, axes, |a| (a ^ a.max()).sum())?;
        assert_eq!(got.shape(), kept);
        let total = |row: &[i32]| {
            let high = largest(row);
            row.iter().map(|&x| i64::from(x ^ high)).sum::<i64>()
        };
        let expected: Vec<i64> =
            a.permute(order)?.to_vec()?.chunks(a.len() / got.len()).map(total).collect();
        check.same("sum", got, &expected)?;
    }
    Ok(())
}

/// Tables and loops stand before a fold, and after one, where they run once for each row.
fn tables_and_loops(check: &mut Check) -> Outcome {
    let (entries, table) = check.hostile::<u32>(&[50])?;
    let entry = |index: u32| entries.get(index as usize).copied().unwrap_or(0);
    for block @ [_, len, _] in [[9, 33, 1], [2, 30_001, 1]] {
        let (x, a) = check.drawn(&block, |random| random.bits() as u32)?;
        let places = check.device.indices_axis::<u32>(block, 1)?;
        let (each, once) = map_rows((&a, &*places), 1, |a, place| {
            let mixed = iterate(5, a + place, |x, round| x * 3 + table.at((x + round) & 63));
            let once = iterate(7, mixed.max(), |x, round| (x >> 1) ^ table.at(x % 50) ^ round);
            (iterate(3, mixed, |x, _| x * 5 + once), once)
        })?;
        let (mut all, mut onces) = (Vec::new(), Vec::new());
        for row in x.chunks(len) {
            let step =
                |x: u32, round| x.wrapping_mul(3).wrapping_add(entry(x.wrapping_add(round) & 63));
            let mixed: Vec<u32> =
                (0..).zip(row).map(|(place, x)| (0..5).fold(x.wrapping_add(place), step)).collect();
            let once = (0..7).fold(largest(&mixed), |x, round| (x >> 1) ^ entry(x % 50) ^ round);
            all.extend(
                mixed.iter().map(|&x| (0..3).fold(x, |x, _| x.wrapping_mul(5).wrapping_add(once))),
            );
            onces.push(once);
        }
        check.same("each", each, &all)?;
        once_a_row(check, "once", once, &onces)?;
    }
    Ok(())
}

fn empty(check: &mut Check) -> Outcome {
    let a = check.device.zeros::<f32>([3, 0])?;
    for axis in [0, 1] {
        let (each, once) = map_rows(&a, axis, |a| (a - a.max(), a.sum()))?;
        assert_eq!([each.shape(), once.shape()], [[3, 0]; 2]);
    }
    let [sum, mean, dot] = reduce_rows(&a, 1, |a| [a.sum() + 2.0, a.mean(), a.dot(a)])?;
    check.same("sum", sum, &[2.0; 3])?;
    check.same("mean", mean, &[NAN; 3])?;
    check.same("dot", dot, &[0.0; 3])?;
    check.same("no rows", reduce_rows(&a, 0, Expr::max)?, &[])?;
    refused(reduce_rows(&a, 1, Expr::max), &["max of no elements"])?;
    refused(reduce_rows(&a, .., Expr::min), &["min of no elements"])?;

    // A closure need have no fold, a fold need read no input, and a row need have no axis.
    let b = check.upload(&[1.0f32, 2.0, 3.0], &[3])?;
    check.same("no fold", map_rows(&b, 0, |b| b + 1.0)?, &[2.0, 3.0, 4.0])?;
    check.same("a constant", reduce_rows(&b, 0, |_| Expr::from(2.5f32).sum())?, &[7.5])?;
    check.same("a scalar", reduce_rows(&b.slice(s![1])?, .., Expr::sum)?, &[2.0])
}

fn errors(check: &mut Check) -> Outcome {
    let a = check.device.ones::<f32>([2, 3])?;
    refused(map_rows(&a, 2, Expr::sum), &["axis 2", "rank 2"])?;
    refused(map_rows(&a.slice(s![0, 0])?, -1, Expr::sum), &["axis -1", "rank 0"])?;
    refused(map_rows((&a, &a.t()), 0, |a, b| a.dot(b)), &["map_rows", "[2, 3]", "[3, 2]"])?;
    refused(reduce_rows(&a, [1, -1], Expr::sum), &["axis 1", "twice"])?;
    refused(reduce_rows(&a, 1, |a| (a.sum(), a - a.max())), &["only through reductions"])?;
    refused(map(&a, |a| a / a.sum()), &["only in `map_rows`"])?;
    refused(
        map_rows(&a, 1, |a| iterate(2, a, |x, _| x / x.sum())),
        &["cannot stand in `iterate`"],
    )?;
    check.same("afterwards", reduce_rows(&a, 1, Expr::sum)?, &[3.0; 2])
}

/// A subnormal term breaks a tie in a product, and zeros keep their signs, on an adapter that flushes
/// the one and may fold the other.
fn broken_tie(check: &mut Check) -> Outcome {
    let factor = 1.0 + 1.0 / 4096.0f32;
    let terms = [f32::from_bits(1), -f32::from_bits(1), 0.0, 1.0, -0.0, -1.0, f32::INFINITY, 2.0];
    let c = check.upload(&terms, &[8, 1])?;
    let fused = map_rows(&c, -1, |c| Expr::from(factor).fma(factor, c))?;
    check.each("fma", fused, &terms, |c| factor.mul_add(factor, c))?;
    let (masked, cancelled) = map_rows(&c, -1, |c| (c.equal(1.0).cast::<f32>() * c, c + -c))?;
    check.each("mask", masked, &terms, |c| canonical(f32::from(c == 1.0) * c))?;
    check.each("sum", cancelled, &terms, |c| canonical(c + -c))
}
