//! Sums that a CPU first tries in plain `f64`s, on data that such a try decides and on data that it must not.

use isobit::{Expr, Summable, reduce_rows};

use crate::Outcome;
use crate::check::Check;
use crate::data::{Draw, Random, Sample};
use crate::oracle::exact::{self, Sum};
use crate::oracle::{from_lines, largest, reduce_lines, smallest};

cases! { "plain_sums":
    Normal singles, Normal doubles, Normal products, Normal integers, Normal columns, Normal orthogonal,
}

/// Columns with one partial sum and with several, short rows, runs with a rest, and lines that tasks share.
const BLOCKS: &[[usize; 3]] = &[
    [1, 3, 90],
    [2, 61, 9],
    [1, 203, 45],
    [50, 7, 1],
    [9, 131, 1],
    [3, 4133, 1],
    [1, 4133, 1],
    [1, 15_001, 9],
];

/// Narrow, wide, tiny and huge terms, ones whose sums tie, and rare ones that are not finite.
const SINGLES: [Draw<f32>; 6] = [
    Random::uniform,
    |random| random.scaled(90..160),
    |random| random.scaled(0..3),
    |random| random.scaled(250..255),
    |random| random.pick(&[0.0, -0.0, 1.0, 3.0, 4097.0, 16_777_216.0]),
    |random| if random.below(400) == 0 { f32::hostile(random) } else { random.uniform() },
];

/// Lines in which every term but the last two cancels. Those make a tie, which `nudge` may break.
fn cancelling<T: Copy + std::ops::Neg<Output = T>>(
    random: &mut Random,
    block @ [outer, len, inner]: [usize; 3],
    draw: Draw<T>,
    [one, half_ulp, nudge]: [T; 3],
) -> Vec<T> {
    let mut line = || {
        let mut terms = random.vec((len - 3) / 2, draw);
        terms.extend(terms.clone().into_iter().map(|term| -term));
        terms.extend([one, half_ulp]);
        terms.resize(len, random.pick(&[nudge, -nudge]));
        terms
    };
    from_lines(&Vec::from_iter((0..outer * inner).map(|_| line())), block)
}

fn singles(check: &mut Check) -> Outcome {
    for &block @ [_, len, _] in BLOCKS {
        let mut data: Vec<_> =
            SINGLES.map(|draw| check.random.vec(block.iter().product(), draw)).into();
        data.push(cancelling(
            &mut check.random,
            block,
            SINGLES[1],
            [1.0, f32::EPSILON / 2.0, 1e-38],
        ));
        for x in data {
            let a = check.upload(&x, &block)?;
            let sums = reduce_lines(&x, block, Sum::of);
            check.same(
                "sum",
                a.sum_axis(1)?,
                &Vec::from_iter(sums.iter().map(|sum| sum.over_f32(1))),
            )?;
            check.same(
                "mean",
                a.mean_axis(1)?,
                &Vec::from_iter(sums.iter().map(|sum| sum.over_f32(len))),
            )?;
        }
    }
    Ok(())
}

fn doubles(check: &mut Check) -> Outcome {
    fn scaled(random: &mut Random, first: u64, count: usize) -> f64 {
        f64::from_bits(random.bits() & !(0x7FF << 52) | (first + random.below(count) as u64) << 52)
    }
    let draws: [Draw<f64>; 6] = [
        |random| scaled(random, 1020, 4),
        |random| scaled(random, 900, 200),
        |random| scaled(random, 0, 60),
        |random| scaled(random, 2025, 22),
        |random| random.pick(&[0.0, -0.0, 1.0, 3.0, (1u64 << 53) as f64]),
        |random| {
            if random.below(400) == 0 { f64::hostile(random) } else { random.uniform().into() }
        },
    ];
    for block @ [_, len, _] in [[9, 131, 1], [2, 4133, 1], [1, 300, 3]] {
        let mut data: Vec<_> =
            draws.map(|draw| check.random.vec(block.iter().product(), draw)).into();
        data.push(cancelling(
            &mut check.random,
            block,
            draws[0],
            [1.0, f64::EPSILON / 2.0, 1e-300],
        ));
        for x in data {
            let a = check.upload(&x, &block)?;
            let sums = reduce_lines(&x, block, Sum::of);
            check.same(
                "sum",
                a.sum_axis(1)?,
                &Vec::from_iter(sums.iter().map(|sum| sum.over_f64(1))),
            )?;
            check.same(
                "mean",
                a.mean_axis(1)?,
                &Vec::from_iter(sums.iter().map(|sum| sum.over_f64(len))),
            )?;
        }
    }
    Ok(())
}

/// Dot products, and the squares of lines that their largest size has scaled.
fn products(check: &mut Check) -> Outcome {
    let scaled_squares = |line: &[f32]| {
        let size = line.iter().map(|x| x.abs().to_bits()).max().unwrap_or(0);
        let scale = f32::from_bits(size & 0x3F80_0000 | 0x2000_0000);
        let scaled: Vec<f32> = line.iter().map(|x| x * scale).collect();
        exact::dot(&scaled, &scaled)
    };
    for &block in [[1, 150_001, 1]].iter().chain(BLOCKS) {
        for draw in SINGLES {
            let (x, a) = check.drawn(&block, draw)?;
            let (y, b) = check.drawn(&block, draw)?;
            check.same("dot", a.dot(&b)?, &[exact::dot(&x, &y)])?;
            let got = reduce_rows(&a, 1, |a| {
                let size = (a.to_bits() & 0x7FFF_FFFF).max();
                let scaled = a * Expr::<f32>::from_bits(size & 0x3F80_0000 | 0x2000_0000);
                scaled.dot(scaled)
            })?;
            check.same("scaled squares", got, &reduce_lines(&x, block, scaled_squares))?;
        }
    }
    Ok(())
}

/// Dot products of which little or nothing is left, or a tie that a far smaller term breaks. The last line of each
/// array has an infinity instead.
fn orthogonal(check: &mut Check) -> Outcome {
    let leftovers = [
        [0.0; 3],
        [1e-4, 0.0, 0.0],
        [1.0, f32::EPSILON / 2.0, 0.0],
        [1.0, f32::EPSILON / 2.0, 1e-30],
    ];
    for half in [7, 70, 2100] {
        for draw in [SINGLES[0], SINGLES[1], SINGLES[4]] {
            for leftover in leftovers {
                let (lines, len) = (3, 2 * half + leftover.len());
                let (mut x, mut y) = (Vec::new(), Vec::new());
                for _ in 0..lines {
                    let (p, q) = (check.random.vec(half, draw), check.random.vec(half, draw));
                    x.extend(p.iter().chain(&leftover).chain(q.iter().rev()));
                    y.extend(q.iter().chain(&[1.0; 3]));
                    y.extend(p.iter().rev().map(|p| -p));
                }
                x[(lines - 1) * len + half] = f32::INFINITY;
                let (a, b) = (check.upload(&x, &[lines, len])?, check.upload(&y, &[lines, len])?);
                let dots = x.chunks(len).zip(y.chunks(len)).map(|(x, y)| exact::dot(x, y));
                check.same("vecdot", a.vecdot(&b)?, &Vec::from_iter(dots))?;
            }
        }
    }
    Ok(())
}

/// Means of integers, whose sums carry between all their words.
fn integers(check: &mut Check) -> Outcome {
    fn of_type<T: Sample + Summable<Mean = f64> + Into<i128>>(
        check: &mut Check,
        ends: [T; 2],
    ) -> Outcome {
        for block @ [_, len, _] in [[1, 8, 700], [40, 131, 1], [1, 9001, 1]] {
            let count = block.iter().product();
            for x in
                [check.random.vec(count, T::hostile), vec![ends[0]; count], vec![ends[1]; count]]
            {
                let expected = reduce_lines(&x, block, |line| Sum::of_integers(line).over_f64(len));
                check.same("mean", check.upload(&x, &block)?.mean_axis(1)?, &expected)?;
            }
        }
        Ok(())
    }
    of_type(check, [0, u8::MAX])?;
    of_type(check, [i32::MIN, i32::MAX])?;
    of_type(check, [0, u32::MAX])?;
    of_type(check, [i64::MIN, i64::MAX])?;
    of_type(check, [0, u64::MAX])
}

/// Long columns whose terms use an earlier fold of the column, which is the same in each row.
fn columns(check: &mut Check) -> Outcome {
    for block in [[2, 1100, 37], [1, 1025, 2100]] {
        let (x, a) = check.drawn(&block, Random::uniform)?;
        let got = reduce_rows(&a, 1, |a| (a * (a.max() + 1.0) - a.max()).min())?;
        let least = |line: &[f32]| {
            let top = largest(line);
            smallest(&Vec::from_iter(line.iter().map(|x| x * (top + 1.0) - top)))
        };
        check.same("columns", got, &reduce_lines(&x, block, least))?;
    }
    Ok(())
}
