//! Closures that are hard on a GPU's compiler.

use std::cmp::Ordering::Greater;

use isobit::{ArgAlgorithm, Expr, fuse, map, s};

use crate::Outcome;
use crate::check::{Check, compare, refused};
use crate::data::{Random, pairs};
use crate::oracle::{canonical, exact, extreme};

cases! { "closures":
    Normal scalars, Normal floats, Normal integers, Normal functions, Normal live_values,
    Normal many_inputs, Normal sinks, Normal too_long, Normal heavy_steps,
}

/// Enough steps that no backend compiles them.
const LONG: usize = 20_000;

fn scalars(check: &mut Check) -> Outcome {
    let (x, a) = check.hostile::<f32>(&[301])?;
    let terms = check.random.vec(200_000, Random::uniform);
    let got = map(&a, |a| terms.iter().fold(a, |sum, &term| sum + term))?;
    check.each("sum", got, &x, |x| canonical(terms.iter().fold(x, |sum, term| sum + term)))
}

/// Runs `picks` of some steps. Each takes the last value and an earlier one.
fn chain<T: Copy>(inputs: [T; 2], picks: &[[usize; 2]], step: impl Fn(usize, T, T) -> T) -> T {
    let mut values = inputs.to_vec();
    for &[which, back] in picks {
        let last = values.len() - 1;
        values.push(step(which, values[last], values[last.saturating_sub(back)]));
    }
    values[values.len() - 1]
}

fn picks(check: &mut Check, steps: usize) -> Vec<[usize; 2]> {
    check.random.vec(LONG, |random| [random.below(steps), random.below(40)])
}

type Step<T> = (fn(Expr<T>, Expr<T>) -> Expr<T>, fn(T, T) -> T);

/// Each keeps its result within a few units of 0, and no two elements come to agree.
const FLOAT_STEPS: [Step<f32>; 5] = [
    (|a, b| a * 37.3 - (a * 37.3 + b).floor() + b, |a, b| a * 37.3 - (a * 37.3 + b).floor() + b),
    (|a, b| a / (b.abs() + 1.0), |a, b| a / (b.abs() + 1.0)),
    (|a, b| a.fma(0.5, b * 0.25), |a, b| a.mul_add(0.5, b * 0.25)),
    (|a, b| (a - b).abs().sqrt(), |a, b| (a - b).abs().sqrt()),
    (|a, b| a.maximum(-b), |a, b| extreme(a, -b, Greater)),
];

fn floats(check: &mut Check) -> Outcome {
    let (x, a) = check.drawn(&[7, 19], Random::uniform)?;
    let (y, b) = check.drawn(&[7, 19], Random::uniform)?;
    let picks = picks(check, FLOAT_STEPS.len());
    let by_columns = b.t().copy()?.t();
    let got =
        map((&a, &by_columns), |a, b| chain([a, b], &picks, |i, a, b| FLOAT_STEPS[i].0(a, b)))?;
    check.each("chain", got, &pairs(&x, &y), |(x, y)| {
        chain([x, y], &picks, |i, a, b| FLOAT_STEPS[i].1(a, b))
    })
}

/// Each can be undone given `b`, so that an error in any step reaches the result.
const INTEGER_STEPS: [Step<i64>; 5] = [
    (
        |a, b| a * 0x2545_F491_4F6C_DD1D + b,
        |a, b| a.wrapping_mul(0x2545_F491_4F6C_DD1D).wrapping_add(b),
    ),
    (|a, b| a ^ (b >> 29), |a, b| a ^ (b >> 29)),
    (|a, b| a - (b << (b & 15)), |a, b| a.wrapping_sub(b << (b & 15))),
    (|a, b| a + b.less(0).select(b | 5, !b), |a, b| a.wrapping_add(if b < 0 { b | 5 } else { !b })),
    (|a, b| a + b / ((b & 0xFFFF) + 1), |a, b| a.wrapping_add(b / ((b & 0xFFFF) + 1))),
];

fn integers(check: &mut Check) -> Outcome {
    let (x, a) = check.hostile::<i64>(&[67])?;
    let (y, b) = check.hostile::<i64>(&[67])?;
    let picks = check.random.vec(LONG / 4, |random| [random.below(5), 1 + random.below(40)]);
    let traced = |a, b| chain([a, b], &picks, |i, a, b| INTEGER_STEPS[i].0(a, b));
    let plain = |(x, y)| chain([x, y], &picks, |i, a, b| INTEGER_STEPS[i].1(a, b));
    check.each("i64", map((&a, &b), traced)?, &pairs(&x, &y), plain)?;
    let bytes = map((&a, &b), |a, b| traced(a, b).cast::<u8>())?;
    check.each("u8", bytes, &pairs(&x, &y), |pair| plain(pair) as u8)
}

/// A closure has the bits of its steps run one by one, which other cases check.
fn functions(check: &mut Check) -> Outcome {
    const ROUNDS: usize = 150;
    let round = |x: Expr<f32>| (x * 50.0).sin().exp() + ((x * 30.0).cos() + 1.5).log();
    let (_, a) = check.hostile::<f32>(&[130])?;
    let expected = (0..ROUNDS).try_fold(a.clone(), |x, _| map(&x, round))?.to_vec()?;
    check.same("rounds", map(&a, |a| (0..ROUNDS).fold(a, |x, _| round(x)))?, &expected)
}

/// So many values are needed at once that a GPU takes the elements in several tiles.
fn live_values(check: &mut Check) -> Outcome {
    let (x, a) = check.hostile::<u32>(&[2, 3, 600])?;
    let got = map(&a.slice(s![.., ..;-1])?, |a| {
        let values: Vec<_> = (1..=LONG as u32).map(|factor| a * factor).collect();
        values.iter().rev().fold(a, |total, &value| (total ^ value) + value)
    })?;
    let fold = |x: u32| {
        let values = (1..=LONG as u32).map(|factor| x.wrapping_mul(factor));
        values.rev().fold(x, |total, value| (total ^ value).wrapping_add(value))
    };
    check.each("fold", got.slice(s![.., ..;-1])?, &x, fold)
}

fn many_inputs(check: &mut Check) -> Outcome {
    const INPUTS: usize = 2000;
    let (x, a) = check.hostile::<u64>(&[INPUTS, 5])?;
    let rows = (0..INPUTS).map(|row| a.slice(s![row])).collect::<Result<Vec<_>, _>>()?;
    let got = map(&rows, |row| row[1..].iter().fold(row[0], |total, &x| total * 3 + x))?;
    check.each("total", got, &[0, 1, 2, 3, 4], |col| {
        x.chunks(5).fold(0u64, |total, row| total.wrapping_mul(3).wrapping_add(row[col]))
    })?;
    let last = map(&rows, |row| row[INPUTS - 1])?;
    check.same("last", last, &x[x.len() - 5..])
}

fn sinks(check: &mut Check) -> Outcome {
    let (x, a) = check.drawn(&[3, 90], Random::uniform)?;
    let long = |a: Expr<f32>| (0..LONG).fold(a, |x, _| x * 1.0001);
    let values: Vec<f32> = x.iter().map(|&x| (0..LONG).fold(x, |x, _| x * 1.0001)).collect();
    let fused = fuse(&a, long)?;
    check.same("sum", fused.sum()?, &[exact::sum(&values)])?;
    check.same("rows", fused.sum_axis(1)?, &Vec::from_iter(values.chunks(90).map(exact::sum)))?;
    check.same("cumsum", fused.cumsum()?, &exact::cumsum(&values))?;

    let largest = crate::oracle::arg_extreme(&values, Greater) as u64;
    check.same("argmax", fused.argmax()?, &[largest])?;
    check.same("tree", fused.to_array()?.argmax_with(ArgAlgorithm::Tree)?, &[largest])?;
    let positive: Vec<u32> = (0..270).filter(|&i| values[i as usize] > 0.0).collect();
    check.same("nonzero", fuse(&a, |a| long(a).greater(0.0))?.nonzero()?, &positive)?;

    let whole: Vec<i64> = values.iter().map(|&value| (value * 1e9) as i64).collect();
    let mean = fuse(&a, |a| (long(a) * 1e9).cast::<i64>())?.mean()?;
    check.same("mean", mean, &[exact::Sum::of_integers(&whole).over_f64(270)])
}

/// Few steps, each of which is long in WGSL. A reduction must not unroll them.
fn heavy_steps(check: &mut Check) -> Outcome {
    let (x, a) = check.drawn(&[3, 500], Random::uniform)?;
    let fused = fuse(&a, |a| (0..3).fold(a, |x, _| (x.fma(x, a * a) / a).abs().sqrt()))?;
    let step = |x: f32, a: f32| (x.mul_add(x, a * a) / a).abs().sqrt();
    let values: Vec<f32> = x.iter().map(|&a| (0..3).fold(a, |x, _| step(x, a))).collect();
    let places = values.chunks(500).map(|row| crate::oracle::arg_extreme(row, Greater) as u32);
    compare("argmax", &fused.argmax_axis(1)?.to_vec()?, &Vec::from_iter(places), |_| String::new())
}

fn too_long(check: &mut Check) -> Outcome {
    let a = check.device.ones::<f32>([2])?;
    let additions = |count: usize| fuse(&a, |a| (0..count).fold(a, |sum, _| sum + a));
    refused(additions(1 << 22), &["steps in a closure", "4194305", "4194304", "several calls"])?;
    check.same("afterwards", additions(2)?.to_array()?, &[3.0, 3.0])
}
