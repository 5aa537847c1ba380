//! The exact sums of row closures, reductions and scans, on rows that an estimate cannot round.

use isobit::map_rows;

use crate::Outcome;
use crate::check::Check;
use crate::data::{Random, Sample};
use crate::oracle::exact::{self, Sum};
use crate::oracle::{canonical, from_lines, map_lines, reduce_lines};

cases! { "row_sums":
    Quick quick = |check| blocks(check, &[[301, 24, 1]]),
    Normal short = |check| blocks(check, &[[203, 1, 1], [2001, 3, 1], [1501, 24, 1], [1201, 33, 1]]),
    Normal medium = |check| blocks(check, &[[601, 128, 1], [203, 768, 1], [151, 1001, 1]]),
    Normal long = |check| blocks(check, &[[67, 4096, 1], [37, 9000, 1], [23, 30_001, 1]]),
    Normal columns = |check| blocks(check, &[[3, 3, 171], [41, 33, 5], [1, 768, 67], [7, 4096, 3]]),
    Normal reductions, Normal doubles, Normal many_lines, Normal integer_means,
}

/// An element of the row that is summed, and its factor in the dot product.
type Term = (f32, f32);

/// Two to a power, from -1022 to 1023.
fn power(exponent: i32) -> f64 {
    f64::from_bits(((1023 + exponent) as u64) << 52)
}

fn sign(random: &mut Random) -> f64 {
    random.pick(&[1.0, -1.0])
}

/// Fills a row with pairs that cancel, in the sum and in the dot product. Their biased exponents are
/// at most `top`.
fn add_pairs(random: &mut Random, row: &mut Vec<Term>, len: usize, top: i32) {
    let top = top.clamp(0, 254) as usize;
    let lowest = top.saturating_sub(random.pick(&[0, 3, 19, 30, 254]));
    while row.len() + 2 <= len {
        let (x, y) = (random.scaled(lowest..top + 1), random.scaled(125..129));
        row.extend([(x, y), (-x, y)]);
    }
}

/// Terms whose total is `divisor` times a number halfway between two floats near 2^`exponent`.
fn tie(random: &mut Random, exponent: i32, divisor: usize) -> Vec<Term> {
    let drawn = random.below(1 << 23);
    let fraction = random.pick(&[drawn, drawn, drawn, 0, (1 << 23) - 1]);
    let halves = ((1 << 24) + 2 * fraction + 1) * divisor;
    let total = sign(random) * halves as f64 * power(exponent - 24);
    vec![(total as f32, 1.0), ((total - f64::from(total as f32)) as f32, 1.0)]
}

/// A row whose sum, or whose mean if `divisor` is its length, is at or next to a tie.
fn near_tie(random: &mut Random, len: usize, divisor: usize) -> Vec<Term> {
    let exponent = random.pick(&[0, 0, 7, -30, 100, -100, -124]);
    let mut row = tie(random, exponent, divisor);
    let gap = random.pick(&[26, 40, 42, 43, 44, 45, 46, 48, 53, 64, 70, 120]);
    let small = (sign(random) * power((exponent - gap).max(-149))) as f32;
    match random.below(5) {
        0 => {}
        // Many terms, each too small to be seen, nearly or just outweigh one that can be.
        1 => {
            let count = len.saturating_sub(3) / 2;
            let against = (count + random.below(3)) as f32 - 1.0;
            row.push((-small * against, 1.0));
            row.extend(vec![(small, 1.0); count]);
        }
        _ => row.push((small, 1.0)),
    }
    if let Some(above) = random.pick(&[None, Some(-50), Some(-4), Some(0), Some(18), Some(90)]) {
        add_pairs(random, &mut row, len, 127 + exponent + above);
    }
    // A common factor keeps the tie, or moves the products out of the range of `f32`.
    let factor = power(random.pick(&[0, 0, 0, 0, -27, -100, 60])) as f32;
    row.into_iter().map(|(x, y)| (x, y * factor)).collect()
}

const KINDS: usize = 16;

fn hard_row(random: &mut Random, len: usize, kind: usize) -> Vec<Term> {
    let easy = |random: &mut Random| (random.uniform(), random.uniform());
    let mut row = match kind {
        0..3 => near_tie(random, len, 1),
        3..5 => near_tie(random, len, len),
        // All of the row cancels, or all but one term.
        5 | 6 => {
            let mut row = random.vec(kind - 5, |random| (random.scaled(0..140), random.uniform()));
            let top = random.pick(&[1, 127, 160, 254]);
            add_pairs(random, &mut row, len, top);
            row
        }
        7 => vec![(random.pick(&[0.0, -0.0, -0.0]), random.pick(&[1.0, -1.0])); len],
        8 => random.vec(len, |random| (random.scaled(0..2), random.scaled(100..130))),
        // The mean of a few of the smallest numbers rounds to a zero with their sign.
        9 => vec![(random.pick(&[1e-45, -1e-45]), 0.5); random.pick(&[1, 3, len / 2, len / 2 + 1])],
        10 => random.vec(len, |random| (random.scaled(252..255).abs(), random.scaled(110..128))),
        // The largest float and half of its ULP overflow, unless anything is taken away.
        11 => {
            let (side, last) = (sign(random) as f32, random.pick(&[0.0, -1e-45, -1e20, 1.0]));
            let mut row = [f32::MAX, power(103) as f32, last].map(|x| (x * side, 1.0)).to_vec();
            add_pairs(random, &mut row, len, 254);
            row
        }
        12 => {
            let special = [f32::INFINITY, f32::INFINITY, f32::NEG_INFINITY, -f32::NAN];
            let count = 1 + random.below(2);
            let mut row =
                random.vec(count, |random| (random.pick(&special), random.pick(&[1.0, -2.0, 0.0])));
            row.extend(random.vec(len, easy));
            row
        }
        // Only the rounding errors of the products are left.
        13 => {
            let factors = random.vec(len / 2, easy);
            factors.into_iter().flat_map(|(x, y)| [(x, y), (-x * y, 1.0)]).collect()
        }
        // Full significands of one sign carry as far as a sum can.
        14 => vec![(random.pick(&[2f32.next_down(), -2f32.next_down()]), 2f32.next_down()); len],
        15 if len < 40 => random.vec(len, |random| (f32::hostile(random), f32::hostile(random))),
        15 => random.vec(len, |random| (random.scaled(60..190), random.scaled(100..150))),
        _ => random.vec(len, easy),
    };
    row.resize(len, (0.0, 1.0));
    (1..len).rev().for_each(|last| row.swap(last, random.below(last + 1)));
    row
}

/// Each kind of hard row comes in turn, and easy rows stand among them.
fn blocks(check: &mut Check, blocks: &[[usize; 3]]) -> Outcome {
    for &block @ [outer, len, inner] in blocks {
        let draw = |row: usize| {
            let kind = if row % 4 == 3 { KINDS } else { (row - row / 4) % KINDS };
            hard_row(&mut check.random, len, kind).into_iter().unzip()
        };
        let (x, y): (Vec<Vec<f32>>, Vec<Vec<f32>>) = (0..outer * inner).map(draw).unzip();
        let a = check.upload(&from_lines(&x, block), &block)?;
        let b = check.upload(&from_lines(&y, block), &block)?;
        let [sum, mean, dot, centred] =
            map_rows((&a, &b), 1, |a, b| [a.sum(), a.mean(), a.dot(b), a - a.mean()])?;

        let sums: Vec<Sum> = x.iter().map(|row| Sum::of(row)).collect();
        let means: Vec<f32> = sums.iter().map(|sum| sum.over_f32(len)).collect();
        let totals: Vec<f32> = sums.iter().map(|sum| sum.over_f32(1)).collect();
        let dots: Vec<f32> = x.iter().zip(&y).map(|(x, y)| exact::dot(x, y)).collect();
        for (name, got, expected) in
            [("sum", sum, &totals), ("mean", mean, &means), ("dot", dot, &dots)]
        {
            check.same(format!("{name} of {block:?}"), got.slice_axis(0, 1)?, expected)?;
        }
        let less_mean =
            |(row, mean): (&Vec<f32>, &f32)| row.iter().map(|x| canonical(x - mean)).collect();
        let expected: Vec<Vec<f32>> = x.iter().zip(&means).map(less_mean).collect();
        check.same("centred", centred, &from_lines(&expected, block))?;
    }
    Ok(())
}

/// Short lines, columns, and lines that are long enough to be shared between threads.
const LINES: [[usize; 3]; 4] = [[801, 5, 1], [3, 61, 67], [65, 1100, 3], [1, 140_001, 1]];

fn reductions(check: &mut Check) -> Outcome {
    for block @ [outer, len, inner] in LINES {
        let draw = |row: usize| hard_row(&mut check.random, len, row % KINDS).into_iter().unzip();
        let (x, y): (Vec<Vec<f32>>, Vec<Vec<f32>>) = (0..outer * inner).map(draw).unzip();
        for (x, y) in x.iter().zip(&y).take(KINDS) {
            let dot = check.device.array(x)?.dot(&check.device.array(y)?)?;
            check.same("dot", dot, &[exact::dot(x, y)])?;
        }
        let x = from_lines(&x, block);
        let a = check.upload(&x, &block)?;
        let means = reduce_lines(&x, block, |line| Sum::of(line).over_f32(len));
        check.same("sum", a.sum_axis(1)?, &reduce_lines(&x, block, exact::sum))?;
        check.same("mean", a.mean_axis(1)?, &means)?;
        check.same("cumsum", a.cumsum_axis(1)?, &map_lines(&x, block, exact::cumsum))?;
    }
    Ok(())
}

/// An `f64` row whose sum or mean is at or next to a tie, among pairs that cancel.
fn hard_doubles(random: &mut Random, len: usize) -> Vec<f64> {
    let exponent = random.pick(&[0, 0, 900, -700]);
    let count = random.pick(&[1, len]) as f64;
    let below = (1.0 + random.below(1 << 52) as f64 * f64::EPSILON) * power(exponent);
    // The first two terms add up to `count` times `below`, exactly.
    let head = below * count;
    let mut row = vec![head, below.mul_add(count, -head), count * power(exponent - 53)];
    row.push(random.pick(&[0.0, 1.0, -1.0]) * power(exponent - random.pick(&[60, 106, 108, 300])));
    let size = power(exponent + random.pick(&[-200, -60, 0, 70, 123]));
    while row.len() + 2 <= len {
        let term = random.bits() as i64 as f64 * power(-63) * size;
        row.extend([term, -term]);
    }
    row.resize(len, 0.0);
    (1..len).rev().for_each(|last| row.swap(last, random.below(last + 1)));
    let side = sign(random);
    row.into_iter().map(|term| term * side).collect()
}

fn doubles(check: &mut Check) -> Outcome {
    for block @ [outer, len, inner] in LINES {
        let rows = check.random.vec(outer * inner, |random| hard_doubles(random, len));
        let a = check.upload(&from_lines(&rows, block), &block)?;
        let sums: Vec<Sum> = rows.iter().map(|row| Sum::of(row)).collect();
        let over = |divisor: usize| Vec::from_iter(sums.iter().map(|sum| sum.over_f64(divisor)));
        check.same("sum", a.sum_axis(1)?, &over(1))?;
        check.same("mean", a.mean_axis(1)?, &over(len))?;
    }
    Ok(())
}

/// Lines that are so short and so many that a backend may sum them as rows.
fn many_lines(check: &mut Check) -> Outcome {
    for block @ [outer, len, inner] in [[4100, 6, 1], [1, 6, 4100]] {
        let draw = |row: usize| {
            hard_row(&mut check.random, len, row % KINDS).into_iter().map(|term| term.0).collect()
        };
        let x = from_lines(&Vec::from_iter((0..outer * inner).map(draw)), block);
        let means = reduce_lines(&x, block, |line| Sum::of(line).over_f32(len));
        check.same("means of f32", check.upload(&x, &block)?.mean_axis(1)?, &means)?;
        let x =
            from_lines(&check.random.vec(outer * inner, |random| hard_doubles(random, len)), block);
        let sums = reduce_lines(&x, block, |line| Sum::of(line).over_f64(1));
        check.same("sums of f64", check.upload(&x, &block)?.sum_axis(1)?, &sums)?;
    }
    Ok(())
}

/// Many short lines of 64-bit integers: of every size, at the ends of the range, cancelling, and at ties.
fn integer_means(check: &mut Check) -> Outcome {
    let draws: [fn(&mut Random) -> i64; 4] = [
        |random| random.bits() as i64 >> random.below(64),
        |random| random.pick(&[i64::MIN, i64::MAX, -1, 0, 1]),
        |random| random.pick(&[-1, 0, 1]) << 32,
        |random| (1 << 53) + random.below(4) as i64,
    ];
    for (block, draw) in [[300, 1, 1], [300, 2, 1], [1, 7, 1030], [260, 100, 1]]
        .into_iter()
        .flat_map(|block| draws.map(|draw| (block, draw)))
    {
        let (x, a) = check.drawn(&block, draw)?;
        let means = reduce_lines(&x, block, |line| Sum::of_integers(line).over_f64(line.len()));
        check.same("signed", a.mean_axis(1)?, &means)?;
        let x: Vec<u64> = x.iter().map(|&x| x as u64).collect();
        let means = reduce_lines(&x, block, |line| Sum::of_integers(line).over_f64(line.len()));
        check.same("unsigned", check.upload(&x, &block)?.mean_axis(1)?, &means)?;
    }
    Ok(())
}
