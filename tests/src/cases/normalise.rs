//! The recipes that are row closures, against references in `f64`.

use isobit::{Array, Axes, Ddof, Result, s};

use crate::Outcome;
use crate::check::{Check, compare, refused};
use crate::data::Random;
use crate::oracle::exact::{self, Sum};
use crate::oracle::functions::Function;
use crate::oracle::{NAN, canonical, from_lines, largest, map_lines, reduce_lines};

cases! { "normalise":
    Quick softmax_quick = |check| softmax(check, &[[37, 128, 1]]),
    Normal softmax = |check| softmax(check, SOFTMAX_BLOCKS),
    Normal softmax_steps, Normal log_softmax, Normal logsumexp, Normal layer_norm, Normal rms_norm,
    Normal statistics, Normal rows_alone, Normal edges,
}

const SOFTMAX_BLOCKS: &[[usize; 3]] = &[
    [29, 1, 1],
    [67, 3, 1],
    [15, 1001, 1],
    [14, 4096, 1],
    [5, 9000, 1],
    [4, 30_001, 1],
    [3, 33, 11],
];

const KINDS: usize = 14;

fn row(random: &mut Random, len: usize, kind: usize) -> Vec<f32> {
    let constant = random.scaled(1..255);
    let mut row = random.vec(len, |random| match kind {
        0 => random.uniform() * 8.0,
        1 if random.below(3) == 0 => f32::NEG_INFINITY,
        2 => 1e6 + random.uniform(),
        3 => random.uniform() * 120.0,
        4 => random.uniform() * f32::MAX,
        5 => random.uniform() * 1e-30,
        6 => random.scaled(0..2),
        7 => constant,
        8 => 0.0,
        9 => f32::NEG_INFINITY,
        10 => random.scaled(100..150),
        _ => random.uniform(),
    });
    if let Some(outlier) = kind.checked_sub(11) {
        row[random.below(len)] = [f32::INFINITY, -f32::NAN, 17.0][outlier];
    }
    row
}

/// A block whose lines are of each kind in turn.
fn drawn(check: &mut Check, block: [usize; 3]) -> Outcome<(Vec<f32>, Array<f32>)> {
    let draw = |number| row(&mut check.random, block[1], number % KINDS);
    let lines: Vec<Vec<f32>> = (0..block[0] * block[2]).map(draw).collect();
    let values = from_lines(&lines, block);
    let array = check.upload(&values, &block)?;
    Ok((values, array))
}

/// The row less its largest element, and the logarithm of the sum of the exponentials of that.
fn shifted(row: &[f32]) -> (Vec<f64>, f64) {
    let high = f64::from(largest(row));
    let shifted: Vec<f64> = row.iter().map(|&x| f64::from(x) - high).collect();
    let log = shifted.iter().map(|x| x.exp()).sum::<f64>().ln();
    (shifted, log)
}

/// It has the bits of its recipe. The rounding of `x - max` costs up to that difference in ULPs.
fn softmax(check: &mut Check, blocks: &[[usize; 3]]) -> Outcome {
    for &block in blocks {
        let (x, a) = drawn(check, block)?;
        let recipe = map_lines(&x, block, |row| {
            let high = largest(row);
            let e: Vec<f32> = row.iter().map(|x| Function::Exp.rounded(x - high)).collect();
            let sum = exact::sum(&e);
            e.iter().map(|e| canonical(e / sum)).collect()
        });
        let got = a.softmax_axis(1)?;
        check.same("softmax", got.clone(), &recipe)?;
        let exact = map_lines(&x, block, |row| {
            let (shifted, log) = shifted(row);
            shifted.iter().map(|x| ((x - log).exp(), (x - log).exp() * (1.0 - x))).collect()
        });
        check.near("softmax", got, &exact, 4.0)?;
    }
    Ok(())
}

fn softmax_steps(check: &mut Check) -> Outcome {
    let a = drawn(check, [29, 128, 1])?.1.squeeze(-1)?;
    let last = || Axes::from(-1).keep();
    let e = (&a - a.max_axes(last())?)?.exp()?;
    check.same("softmax", a.softmax()?, &(&e / e.sum_axes(last())?)?.to_vec()?)
}

/// The sum under the logarithm is at least 1, so an error is measured in ULPs of at least 1.
fn log_softmax(check: &mut Check) -> Outcome {
    for block in [[67, 3, 1], [29, 1001, 1], [3, 33, 11]] {
        let (x, a) = drawn(check, block)?;
        let exact = map_lines(&x, block, |row| {
            let (shifted, log) = shifted(row);
            shifted.iter().map(|x| (x - log, 1.0)).collect()
        });
        check.near("log_softmax", a.log_softmax_axis(1)?, &exact, 2.0)?;
    }
    Ok(())
}

fn logsumexp(check: &mut Check) -> Outcome {
    let exact = |row: &[f32]| match f64::from(largest(row)) {
        high if high.is_finite() => (high + shifted(row).1, high.abs().max(1.0)),
        high => (high, 0.0),
    };
    for block in [[301, 3, 1], [29, 768, 1], [4, 30_001, 1]] {
        let (x, a) = drawn(check, block)?;
        check.near("logsumexp", a.logsumexp_axis(1)?, &reduce_lines(&x, block, exact), 2.0)?;
    }
    let (x, a) = check.drawn(&[24, 32], |random| random.uniform() * 200.0)?;
    check.near("logsumexp", a.logsumexp()?, &[exact(&x)], 2.0)
}

fn mean(row: &[f32]) -> f64 {
    Sum::of(row).over_f64(row.len())
}

fn squares(row: &[f32], centre: f64) -> f64 {
    row.iter().map(|&x| (f64::from(x) - centre).powi(2)).sum()
}

/// An element near the mean has the error of a typical one, and the bias may cancel the rest. So an
/// error is measured against those sizes.
fn layer_norm(check: &mut Check) -> Outcome {
    for [rows, len] in [[15, 1], [301, 3], [29, 768], [15, 4096], [5, 30_001]] {
        let (x, a) = drawn(check, [rows, len, 1])?;
        let (weights, weight) = check.drawn(&[len], |random| random.scaled(125..129))?;
        for (epsilon, bias_size) in [(1e-5, 1.0), (1e-12, 0.0), (0.0, 0.0)] {
            let (biases, bias) = check.drawn(&[len], |random| random.uniform() * bias_size)?;
            let exact = map_lines(&x, [rows, len, 1], |row| {
                let mean = mean(row);
                let variance = squares(row, mean) / len as f64;
                let root = (variance + f64::from(epsilon)).sqrt();
                let element = |i: usize| {
                    let (deviation, factor) =
                        (f64::from(row[i]) - mean, f64::from(weights[i]) / root);
                    let size = deviation.abs().max(variance.sqrt()) * factor.abs();
                    (deviation * factor + f64::from(biases[i]), size)
                };
                (0..len).map(element).collect()
            });
            check.near(
                "layer_norm",
                a.squeeze(-1)?.layer_norm(&weight, &bias, epsilon)?,
                &exact,
                5.0,
            )?;
        }
    }
    Ok(())
}

fn rms_norm(check: &mut Check) -> Outcome {
    for [rows, len] in [[301, 3], [29, 768], [14, 9000]] {
        let (x, a) = drawn(check, [rows, len, 1])?;
        let (weights, weight) = check.drawn(&[len], |random| random.scaled(125..129))?;
        for epsilon in [1e-6, 0.0] {
            let exact = map_lines(&x, [rows, len, 1], |row| {
                let root = (squares(row, 0.0) / len as f64 + f64::from(epsilon)).sqrt();
                row.iter()
                    .zip(&weights)
                    .map(|(&x, &w)| (f64::from(x) / root * f64::from(w), 0.0))
                    .collect()
            });
            check.near("rms_norm", a.squeeze(-1)?.rms_norm(&weight, epsilon)?, &exact, 5.0)?;
        }
    }
    Ok(())
}

/// The rows are axes 1 and 2, which one stride walks, or axes 0 and 2, which none does.
fn statistics(check: &mut Check) -> Outcome {
    for (rows, [first, second], apart) in [(67, [4, 6], false), (15, [7, 143], true)] {
        let block = [rows, first * second, 1];
        let (x, a) = drawn(check, block)?;
        let a = a.reshape([rows, first, second])?;
        let (a, axes) = if apart { (a.swap_axes(0, 1)?.copy()?, [0, 2]) } else { (a, [1, 2]) };
        let variances =
            reduce_lines(&x, block, |row| squares(row, mean(row)) / (row.len() - 1) as f64);
        let exact = Vec::from_iter(variances.iter().map(|&variance| (variance, 0.0)));
        check.near("var", a.var_axes(Ddof(1), axes)?, &exact, 3.0)?;
        let exact = Vec::from_iter(variances.iter().map(|variance| (variance.sqrt(), 0.0)));
        check.near("std", a.std_axes(Ddof(1), Axes::from(axes).keep())?, &exact, 2.0)?;
        let exact = reduce_lines(&x, block, |row| (squares(row, 0.0).sqrt(), 0.0));
        check.near("norm", a.norm_axes(axes)?, &exact, 1.0)?;
    }
    Ok(())
}

fn rows_alone(check: &mut Check) -> Outcome {
    type Recipe = fn(&Array<f32>, &Array<f32>) -> Result<Array<f32>>;
    let a = drawn(check, [KINDS + 1, 768, 1])?.1.squeeze(-1)?;
    let (_, weight) = check.drawn(&[768], Random::uniform)?;
    let recipes: [(&str, Recipe); 4] = [
        ("softmax", |a, _| a.softmax()),
        ("logsumexp", |a, _| a.logsumexp_axis(-1)),
        ("layer_norm", |a, weight| a.layer_norm(weight, weight, 1e-5)),
        ("rms_norm", |a, weight| a.rms_norm(weight, 1e-5)),
    ];
    for (name, recipe) in recipes {
        let batch = check.record(&recipe(&a, &weight)?)?;
        for (number, expected) in batch.chunks(batch.len() / (KINDS + 1)).enumerate() {
            let alone = recipe(&a.slice(s![number])?, &weight)?.to_vec()?;
            compare(name, &alone, expected, |_| format!("in row {number}"))?;
        }
    }
    Ok(())
}

fn edges(check: &mut Check) -> Outcome {
    let none = check.device.zeros::<f32>([2, 0])?;
    for got in [
        none.softmax()?,
        none.log_softmax_axis(0)?,
        none.layer_norm(1.0, 0.0, 0.0)?,
        none.rms_norm(1.0, 0.0)?,
    ] {
        assert_eq!(got.shape(), [2, 0]);
    }
    check.same("logsumexp", none.logsumexp_axis(1)?, &[f32::NEG_INFINITY; 2])?;
    check.same("norm", none.norm_axis(1)?, &[0.0; 2])?;
    check.same("var", none.var_axes(Ddof(0), [1])?, &[NAN; 2])?;

    let a = check.device.ones::<f32>([2, 3])?;
    refused(a.softmax_axis(2), &["axis 2", "rank 2"])?;
    for epsilon in [-1.0, f32::INFINITY, NAN] {
        refused(a.layer_norm(1.0, 0.0, epsilon), &["layer_norm", "epsilon"])?;
        refused(a.rms_norm(1.0, epsilon), &["rms_norm", "epsilon"])?;
    }
    refused(a.rms_norm(a.t(), 0.0), &["rms_norm", "[2, 3]", "[3, 2]"])?;
    refused(a.slice(s![0])?.layer_norm(&a, 0.0, 0.0), &["layer_norm", "[3]", "[2, 3]"])
}
