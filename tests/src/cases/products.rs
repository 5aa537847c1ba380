//! Products, and the reductions that leave NaNs out.

use std::ops::Mul;

use isobit::{Complex32, Ordered, s};

use crate::Outcome;
use crate::check::{Check, refused};
use crate::data::{Draw, Random, Sample};
use crate::oracle::exact::{Sum, dot};
use crate::oracle::{self, canonical, is_nan, map_lines, reduce_lines};

cases! { "products":
    Normal floats, Normal integers, Normal many_tasks, Normal skipping_nans,
    Normal dots_of_rows, Normal one_exact_row, Normal views,
}

const BLOCKS: [[usize; 3]; 5] = [[2, 0, 3], [3, 1, 2], [5, 8, 1], [2, 65, 3], [1, 1100, 1]];

/// The recipe: the products of blocks of 8, until one is left.
fn product<T: Copy + Mul<Output = T>>(factors: &[T], one: T) -> T {
    let of_block =
        |block: &[T]| block[1..].iter().fold(block[0], |product, &factor| product * factor);
    match factors {
        [] => one,
        [only] => *only,
        _ => product(&factors.chunks(8).map(of_block).collect::<Vec<_>>(), one),
    }
}

fn of_prefixes<T: Copy, R>(line: &[T], fold: impl Fn(&[T]) -> R) -> Vec<R> {
    (1..=line.len()).map(|len| fold(&line[..len])).collect()
}

fn floats(check: &mut Check) -> Outcome {
    let near_one = |random: &mut Random| {
        if random.below(900) == 0 { f32::hostile(random) } else { 1.0 + random.uniform() / 4.0 }
    };
    for block in BLOCKS {
        let (x, a) = check.drawn(&block, near_one)?;
        let of_line = |line: &[f32]| canonical(product(line, 1.0));
        check.same("prod", a.prod_axis(1)?, &reduce_lines(&x, block, of_line))?;
        check.same(
            "cumprod",
            a.cumprod_axis(1)?,
            &map_lines(&x, block, |line| of_prefixes(line, of_line)),
        )?;
    }
    let (x, a) = check.drawn(&[3, 4, 5], |random| 1.0 + random.uniform_f64() / 4.0)?;
    let by_middle =
        reduce_lines(&oracle::lines(&x, [3, 4, 5]).concat(), [1, 15, 4], |line| product(line, 1.0));
    check.same("f64", a.as_any().prod([0, 2])?.downcast()?, &by_middle)?;
    let (x, a) = check.drawn(&[70], |random| Complex32::new(random.uniform(), 1.0))?;
    check.same("complex", a.cumprod()?, &of_prefixes(&x, |prefix| product(prefix, Complex32::ONE)))
}

/// Factors that start late, that are apart, that run backwards, and that repeat.
fn views(check: &mut Check) -> Outcome {
    let (x, a) = check.drawn(&[1 + 6 * 150], |random| 1.0 + random.uniform() / 4.0)?;
    let views: [(Vec<f32>, _); 4] = [
        (x[451..].to_vec(), a.slice(s![451..])?),
        (x[1..].iter().step_by(2).copied().collect(), a.slice(s![1..;2])?),
        (x[..450].iter().rev().copied().collect(), a.slice(s![..450])?.flip(0)?),
        (vec![x[7]; 450], a.slice(s![7..8])?.broadcast_to([450])?),
    ];
    let of_line = |line: &[f32]| product(line, 1.0);
    for (x, a) in views {
        for block in [[1, 450, 1], [2, 75, 3], [10, 45, 1], [25, 9, 2], [90, 5, 1]] {
            let a = a.reshape(block)?;
            check.same("prod", a.prod_axis(1)?, &reduce_lines(&x, block, of_line))?;
            let prefixes = map_lines(&x, block, |line| of_prefixes(line, of_line));
            check.same("cumprod", a.cumprod_axis(1)?, &prefixes)?;
            let turned = a.permute([1, 2, 0])?.copy()?.permute([2, 0, 1])?;
            check.same("permuted", turned.prod_axis(1)?, &reduce_lines(&x, block, of_line))?;
        }
    }
    Ok(())
}

fn integers(check: &mut Check) -> Outcome {
    let block = [2, 65, 3];
    let (x, a) = check.drawn(&block, |random| i8::hostile(random) | 1)?;
    let of_line =
        |line: &[i8]| line.iter().fold(1i64, |product, &x| product.wrapping_mul(x.into()));
    check.same("prod", a.prod_axis(1)?, &reduce_lines(&x, block, of_line))?;
    check.same(
        "cumprod",
        a.cumprod_axis(1)?,
        &map_lines(&x, block, |line| of_prefixes(line, |prefix| of_line(prefix) as i8)),
    )?;
    let squares =
        |line: &[i8]| line.iter().fold(0i8, |sum, &x| sum.wrapping_add(x.wrapping_mul(x)));
    check.same("vecdot", a.vecdot_axis(&a, 1)?, &reduce_lines(&x, block, squares))?;
    refused(a.vecdot(&check.device.ones([1])?), &["vecdot", "[2, 65, 3]", "[1]"])
}

/// Long lines, many lines and wide columns, which the CPU shares among its threads. Integers have one product in any
/// order, so the oracle can afford every prefix.
fn many_tasks(check: &mut Check) -> Outcome {
    for block in [[2, 70_001, 1], [9000, 17, 1], [1, 19, 8500]] {
        let (x, a) = check.drawn(&block, |random| random.bits() | 1)?;
        let running = |line: &[u64]| {
            let step = |product: &mut u64, &x: &u64| {
                *product = product.wrapping_mul(x);
                Some(*product)
            };
            Vec::from_iter(line.iter().scan(1, step))
        };
        check.same(
            "prod",
            a.prod_axis(1)?,
            &reduce_lines(&x, block, |line| running(line)[line.len() - 1]),
        )?;
        check.same("cumprod", a.cumprod_axis(1)?, &map_lines(&x, block, running))?;
    }
    Ok(())
}

/// Rows on both sides of a vector's length, and one that is longer than a block of the CPU.
fn dots_of_rows(check: &mut Check) -> Outcome {
    let draws: [Draw<f32>; 2] = [Random::uniform, f32::hostile];
    for len in [7, 8, 15, 16, 17, 31, 1100] {
        for draw in draws {
            let (x, a) = check.drawn(&[9, len], draw)?;
            let (y, b) = check.drawn(&[9, len], draw)?;
            check.same("f32", a.vecdot_axis(&b, 1)?, &by_rows(&x, &y, len, dot))?;

            let draw = |random: &mut Random| Complex32::new(draw(random), draw(random));
            let (x, a) = check.drawn(&[9, len], draw)?;
            let (y, b) = check.drawn(&[9, len], draw)?;
            let dots = a.as_any().vecdot(b.as_any(), 1)?;
            check.same("complex", dots.downcast()?, &by_rows(&x, &y, len, complex_dot))?;
        }
    }
    Ok(())
}

/// The `dot` of each row of `x` with the same row of `y`.
fn by_rows<T>(x: &[T], y: &[T], len: usize, dot: fn(&[T], &[T]) -> T) -> Vec<T> {
    let rows = x.chunks(len).zip(y.chunks(len));
    rows.map(|(x, y)| dot(x, y)).collect()
}

/// One long row times a few columns.
fn one_exact_row(check: &mut Check) -> Outcome {
    let draws: [Draw<f32>; 2] = [Random::uniform, f32::hostile];
    for ([k, n], draw) in [[1001, 2], [67, 7]].into_iter().zip(draws) {
        let (x, a) = check.drawn(&[1, k], draw)?;
        let (y, b) = check.drawn(&[k, n], draw)?;
        let expected = reduce_lines(&y, [1, k, n], |column| dot(&x, column));
        check.same("row", a.matmul_exact(&b)?, &expected)?;
    }
    Ok(())
}

/// The sum of the conjugate of each `x` times its `y`, with each part rounded once.
fn complex_dot(x: &[Complex32], y: &[Complex32]) -> Complex32 {
    let x_parts = Vec::from_iter(x.iter().flat_map(|x| [x.re, x.im]));
    let y_parts = Vec::from_iter(y.iter().flat_map(|y| [y.re, y.im]));
    let y_turned = Vec::from_iter(y.iter().flat_map(|y| [y.im, -y.re]));
    Complex32::new(dot(&x_parts, &y_parts), dot(&x_parts, &y_turned))
}

fn numbers<T: Ordered>(line: &[T]) -> Vec<T> {
    line.iter().copied().filter(|&x| !is_nan(x)).collect()
}

fn skipping_nans(check: &mut Check) -> Outcome {
    for block in [[400, 3, 1], [2, 3000, 2]] {
        let (x, a) = check.drawn(&block, |random| {
            if random.below(3) == 0 { -f32::NAN } else { random.scaled(100..140) }
        })?;
        check.same(
            "nansum",
            a.nansum_axis(1)?,
            &reduce_lines(&x, block, |line| Sum::of(&numbers(line)).over_f32(1)),
        )?;
        let mean = |line: &[f32]| match numbers(line) {
            all if all.len() == line.len() => Sum::of(line).over_f32(line.len()),
            some => canonical((f64::from(Sum::of(&some).over_f32(1)) / some.len() as f64) as f32),
        };
        check.same("nanmean", a.nanmean_axis(1)?, &reduce_lines(&x, block, mean))?;
        let extreme = |line: &[f32], of: fn(&[f32]) -> f32| {
            if numbers(line).is_empty() { oracle::NAN } else { of(&numbers(line)) }
        };
        check.same(
            "nanmin",
            a.nanmin_axis(1)?,
            &reduce_lines(&x, block, |line| extreme(line, oracle::smallest)),
        )?;
        check.same(
            "nanmax",
            a.nanmax_axis(1)?,
            &reduce_lines(&x, block, |line| extreme(line, oracle::largest)),
        )?;
    }
    let large = check.device.array(&[f64::MAX, f64::NAN, f64::MAX])?;
    check.same("a sum that overflows", large.nanmean()?, &[f64::MAX])?;
    check.same("integers", check.device.array(&[i32::MIN; 2])?.nanmax()?, &[i32::MIN])?;
    refused(check.device.zeros::<f32>([0])?.nanmin(), &["nanmin"])
}
