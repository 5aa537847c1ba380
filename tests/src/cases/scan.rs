//! Running sums and extremes.

use std::cmp::Ordering::{Greater, Less};

use isobit::Ordered;

use super::reduce::FINITE;
use crate::Outcome;
use crate::check::Check;
use crate::data::{BLOCKS, LENGTHS, Random, Sample};
use crate::oracle::{exact, extreme, is_nan, map_lines};

cases! { "scan":
    Normal float_lengths, Normal float_axes, Normal many_columns, Quick float_windows, Normal exclusive,
    Normal bytes, Quick words, Normal long_words, Normal extremes_f32 = extremes::<f32>, Normal extremes_i64 = extremes::<i64>,
    Normal long_pairs, Normal long_floats,
    Normal short_lines, Normal estimates,
}

fn running<T: Copy>(line: &[T], combine: impl Fn(T, T) -> T) -> Vec<T> {
    let mut results: Vec<T> = Vec::new();
    line.iter().for_each(|&x| results.push(results.last().map_or(x, |&last| combine(last, x))));
    results
}

fn float_lengths(check: &mut Check) -> Outcome {
    for (&len, draw) in LENGTHS.iter().flat_map(|len| FINITE.map(|draw| (len, draw))) {
        let (x, a) = check.drawn(&[len], draw)?;
        check.same("cumsum", a.cumsum()?, &exact::cumsum(&x))?;
    }
    Ok(())
}

fn float_axes(check: &mut Check) -> Outcome {
    for (&block, draw) in BLOCKS
        .iter()
        .flat_map(|block| [FINITE[0], FINITE[1], f32::hostile].map(|draw| (block, draw)))
    {
        let (x, a) = check.drawn(&block, draw)?;
        check.same("cumsum", a.cumsum_axis(1)?, &map_lines(&x, block, exact::cumsum))?;
    }
    Ok(())
}

/// A few odd terms among ordinary ones move the window, and leave bits below it that decide ties.
fn many_columns(check: &mut Check) -> Outcome {
    let block = [2, 5, 9001];
    let (x, a) = check.drawn(&block, FINITE[1])?;
    check.same("cumsum", a.cumsum_axis(1)?, &map_lines(&x, block, exact::cumsum))
}

fn float_windows(check: &mut Check) -> Outcome {
    let odd_terms: [&[f32]; 7] = [
        &[1e-40],
        &[-1e-30],
        &[1e30, -1e30],
        &[3e38, 3e38, -3e38],
        &[f32::INFINITY, f32::NEG_INFINITY],
        &[16_777_216.0, 1e-20],
        &[1e-12],
    ];
    let whole = |random: &mut Random| random.pick(&[-1.0, 0.0, 1.0]);
    for (terms, draw) in
        odd_terms.into_iter().flat_map(|terms| [FINITE[0], whole].map(|draw| (terms, draw)))
    {
        let mut x = check.random.vec(21_000, draw);
        terms.iter().enumerate().for_each(|(i, &term)| x[100 + 5000 * i] = term);
        check.same(
            format!("with {terms:?}"),
            check.device.array(&x)?.cumsum()?,
            &exact::cumsum(&x),
        )?;
    }
    Ok(())
}

fn exclusive(check: &mut Check) -> Outcome {
    let shifted = |line: &[f32]| [&[0.0], &exact::cumsum(line)[..]].concat()[..line.len()].to_vec();
    for block in [[1, 0, 1], [1, 9001, 1], [7, 33, 5]] {
        let (x, a) = check.drawn(&block, Random::uniform)?;
        check.same("whole", a.cumsum_exclusive()?, &shifted(&x))?;
        check.same("axis", a.cumsum_exclusive_axis(1)?, &map_lines(&x, block, shifted))?;
    }
    Ok(())
}

macro_rules! integers {
    ($($name:ident: $type:ty;)*) => {$(
        fn $name(check: &mut Check) -> Outcome {
            for block in LENGTHS.iter().map(|&len| [1, len, 1]).chain(BLOCKS.iter().copied()) {
                let (x, a) = check.hostile::<$type>(&block)?;
                check.same("cumsum", a.cumsum_axis(1)?, &map_lines(&x, block, |line| running(line, <$type>::wrapping_add)))?;
            }
            Ok(())
        }
    )*};
}

integers! { bytes: u8; words: u32; long_words: i64; }

fn extremes<T: Ordered + Sample>(check: &mut Check) -> Outcome {
    for block in [[1, 70_001, 1], [300, 16, 1], [3, 1100, 33]] {
        let mut x = check.random.vec(block.iter().product(), T::hostile);
        let clean = x.len() * 9 / 10;
        x[..clean].iter_mut().filter(|x| is_nan(**x)).for_each(|x| *x = T::default());
        let a = check.upload(&x, &block)?;
        for (got, beyond) in [(a.cummax_axis(1)?, Greater), (a.cummin_axis(1)?, Less)] {
            let alone =
                |line: &[T]| line.iter().map(|&x| extreme(x, x, beyond)).collect::<Vec<T>>();
            check.same(
                "extremes",
                got,
                &map_lines(&x, block, |line| running(&alone(line), |a, b| extreme(a, b, beyond))),
            )?;
        }
    }
    Ok(())
}

/// One line of many tiles, packed and stepped, and rows that start anywhere.
fn long_pairs(check: &mut Check) -> Outcome {
    let (x, a) = check.drawn(&[2 * 3 * 50_001], |random| random.bits() as i64)?;
    check.same("cumsum", a.cumsum()?, &running(&x, i64::wrapping_add))?;
    let stepped: Vec<i64> = x.iter().copied().step_by(2).collect();
    check.same("cummax", a.slice(isobit::s![..;2])?.cummax()?, &running(&stepped, i64::max))?;
    let block = [6, 50_001, 1];
    let expected = map_lines(&x, block, |line| running(line, i64::wrapping_add));
    check.same("rows", a.reshape(block)?.cumsum_axis(1)?, &expected)
}

/// A line that is long enough for a single pass. Its stretches are easy, full of ties, wide, or undecided by an
/// estimate, and it ends past an infinity.
fn long_floats(check: &mut Check) -> Outcome {
    let mut x = Vec::new();
    let stretches: [fn(&mut Random) -> f32; 4] = [
        Random::uniform,
        |random| random.below(1 << 20) as f32,
        |random| random.scaled(100..150),
        |random| random.scaled(0..20),
    ];
    for draw in stretches {
        x.extend(check.random.vec(262_201, draw));
    }
    for (place, term) in [(30_000, 1e35), (30_001, 1e18), (45_000, -1e35), (61_000, -1e18)] {
        x[place] = term;
    }
    x[1_030_000] = f32::NEG_INFINITY;
    x[1_048_000] = f32::INFINITY;
    let a = check.upload(&x, &[x.len()])?;
    check.same("cumsum", a.cumsum()?, &exact::cumsum(&x))
}

/// Rows and columns that fill tiles of each length only in part. Their first prefixes are often ties.
fn short_lines(check: &mut Check) -> Outcome {
    let draws: [fn(&mut Random) -> f32; 3] =
        [|random| random.scaled(124..128), |random| random.scaled(60..190), f32::hostile];
    for len in [3, 4, 7, 12, 17, 40, 100] {
        for (block, draw) in [[301, len, 1], [2, len, 151]]
            .into_iter()
            .flat_map(|block| draws.map(|draw| (block, draw)))
        {
            let (x, a) = check.drawn(&block, draw)?;
            check.same("floats", a.cumsum_axis(1)?, &map_lines(&x, block, exact::cumsum))?;
        }
        let block = [301, len, 1];
        let (x, a) = check.hostile::<i64>(&block)?;
        check.same(
            "pairs",
            a.cumsum_axis(1)?,
            &map_lines(&x, block, |line| running(line, i64::wrapping_add)),
        )?;
    }
    Ok(())
}

/// Lines in which an estimate has lost bits, long before a prefix depends on them.
fn estimates(check: &mut Check) -> Outcome {
    let len = 40_003;
    let mut lines = Vec::new();
    // The terms range over these exponents, and the second half takes the first back, the last term first.
    for exponents in [100..150, 1..60, 120..135, 0..254, 200..245] {
        let half = check.random.vec(len / 2, |random| random.scaled(exponents.clone()));
        let undone = half.iter().rev().map(|x| -x);
        lines.push(half.iter().copied().chain(undone).chain([1e-44]).collect::<Vec<f32>>());
    }
    // Past 2^24, every other prefix is a tie, which only the tiny first term breaks.
    for first in [1e-30, -1e-30, 0.0] {
        let line = lines.push_mut(vec![1.0; len]);
        (line[0], line[9000]) = (first, 16_760_000.0);
    }
    let expected: Vec<f32> = lines.iter().flat_map(|line| exact::cumsum(line)).collect();
    let a = check.upload(&lines.concat(), &[lines.len(), len])?;
    check.same("rows", a.cumsum_axis(1)?, &expected)?;
    check.same("columns", a.t().copy()?.cumsum_axis(0)?.t(), &expected)?;
    for (number, expected) in expected.chunks(len).enumerate() {
        check.same(
            format!("line {number}"),
            a.slice_axis(number as isize, 0)?.cumsum()?,
            expected,
        )?;
    }
    Ok(())
}
