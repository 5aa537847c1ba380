//! Seeded random expressions over random views.

use std::cmp::Ordering::{Greater, Less};

use isobit::{Array, Expr, fuse, s};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};

use crate::check::{Check, compare};
use crate::data::{Random, Sample};
use crate::oracle::{argsort, canonical, exact, extreme, map_lines, reduce_lines};
use crate::{Failure, Outcome};

cases! { "properties": Normal expressions, Normal views }

fn holds<S: Strategy>(cases: u32, strategy: S, property: impl Fn(S::Value) -> Outcome) -> Outcome {
    let config =
        Config { cases, failure_persistence: None, max_shrink_iters: 30, ..Config::default() };
    let mut runner =
        TestRunner::new_with_rng(config, TestRng::deterministic_rng(RngAlgorithm::ChaCha));
    let result = runner
        .run(&strategy, |value| property(value).map_err(|failure| TestCaseError::fail(failure.0)));
    result.map_err(|error| Failure(error.to_string()))
}

/// How a view of three axes lies in a larger array: the order of the axes, and for each its
/// start and step. A step of 0 broadcasts.
type Arrangement = (Vec<usize>, Vec<(usize, isize)>, u64);

fn arrangement() -> impl Strategy<Value = Arrangement> {
    (Just(vec![0, 1, 2]).prop_shuffle(), vec((0..5usize, -2..=2isize), 3), any::<u64>())
}

/// A view of this shape, and its elements.
fn view(
    check: &Check,
    shape: [usize; 3],
    (order, axes, seed): &Arrangement,
    draw: fn(&mut Random) -> f32,
) -> Outcome<(Vec<f32>, Array<f32>)> {
    let end = |axis: usize| axes[axis].0 + (shape[axis] - 1) * axes[axis].1.unsigned_abs() + 1;
    let stored: Vec<usize> = order.iter().map(|&axis| end(axis) + 1).collect();
    let values = Random(*seed).vec(stored.iter().product(), draw);
    let back = |axis| order.iter().position(|&other| other == axis).unwrap_or(0) as isize;
    let slice = |axis: usize| {
        s![axes[axis].0..end(axis); if axes[axis].1 == 0 { 1 } else { axes[axis].1 }][0]
    };
    let array = check
        .upload(&values, &stored)?
        .permute([0, 1, 2].map(back))?
        .slice([0, 1, 2].map(slice))?;
    let element = |i: usize| {
        let at = [i / shape[2] / shape[1], i / shape[2] % shape[1], i % shape[2]];
        let first = |axis: usize| if axes[axis].1 < 0 { end(axis) - 1 } else { axes[axis].0 };
        values[order.iter().fold(0, |place, &axis| {
            place * (end(axis) + 1)
                + first(axis).wrapping_add_signed(at[axis] as isize * axes[axis].1)
        })]
    };
    Ok(((0..shape.iter().product()).map(element).collect(), array.broadcast_to(shape)?))
}

type Step = (fn(Expr<f32>, Expr<f32>) -> Expr<f32>, fn(f32, f32) -> f32);

const STEPS: [Step; 10] = [
    (|a, b| a + b, |a, b| canonical(a + b)),
    (|a, b| a - b, |a, b| canonical(a - b)),
    (|a, b| a * b, |a, b| canonical(a * b)),
    (|a, b| a / b, |a, b| canonical(a / b)),
    (|a, b| a.fma(b, -a), |a, b| canonical(a.mul_add(b, -a))),
    (|a, b| a.abs().sqrt() - b, |a, b| canonical(a.abs().sqrt() - b)),
    (|a, b| a.maximum(b), |a, b| extreme(a, b, Greater)),
    (|a, b| a.floor().minimum(b), |a, b| extreme(a.floor(), b, Less)),
    (|a, b| a.less(b).select(-a, b), |a, b| if a < b { -a } else { b }),
    (|a, b| a.cast::<i32>().cast::<f32>() * 0.3 + b, |a, b| canonical(a as i32 as f32 * 0.3 + b)),
];

/// Each step combines the last value with an earlier one.
fn run<T: Copy>(inputs: [T; 2], program: &[(usize, usize)], step: impl Fn(usize, T, T) -> T) -> T {
    let mut values = inputs.to_vec();
    program.iter().for_each(|&(op, other)| {
        values.push(step(op, values[values.len() - 1], values[other % values.len()]))
    });
    values[values.len() - 1]
}

fn expressions(check: &mut Check) -> Outcome {
    let strategy = (
        [1..6usize, 1..20, 1..40],
        arrangement(),
        arrangement(),
        vec((0..STEPS.len(), 0..9usize), 1..7),
    );
    holds(30, strategy, |(shape, first, second, program)| {
        let ((x, a), (y, b)) = (
            view(check, shape, &first, f32::hostile)?,
            view(check, shape, &second, Random::uniform)?,
        );
        let got = fuse((&a, &b), |a, b| run([a, b], &program, |op, a, b| STEPS[op].0(a, b)))?
            .to_array()?;
        let expected: Vec<f32> = x
            .iter()
            .zip(&y)
            .map(|(&x, &y)| run([x, y], &program, |op, a, b| STEPS[op].1(a, b)))
            .collect();
        compare("expression", &got.to_vec()?, &expected, |i| format!("for {:?}", (x[i], y[i])))
    })
}

fn views(check: &mut Check) -> Outcome {
    holds(150, ([1..7usize, 1..70, 1..13], arrangement()), |(shape, arrangement)| {
        let (x, a) = view(check, shape, &arrangement, |random| random.scaled(100..140))?;
        let none = |_| String::new();
        for merged in [
            vec![x.len()],
            vec![shape[0] * shape[1], 1, shape[2]],
            vec![shape[0], shape[2], shape[1]],
        ] {
            compare("reshape", &a.reshape(merged)?.to_vec()?, &x, none)?;
        }
        compare("sum", &a.sum_axis(1)?.to_vec()?, &reduce_lines(&x, shape, exact::sum), none)?;
        compare(
            "cumsum",
            &a.cumsum_axis(1)?.to_vec()?,
            &map_lines(&x, shape, exact::cumsum),
            none,
        )?;
        let indices = a.argsort_with(isobit::Sort::ascending().axis(1))?;
        compare(
            "argsort",
            &indices.to_vec()?,
            &map_lines(&x, shape, |line| argsort(line, false)),
            none,
        )?;
        let sorted =
            map_lines(&x, shape, |line| crate::oracle::gather(line, &argsort(line, false)));
        compare("take_along_axis", &a.take_along_axis(&indices, 1)?.to_vec()?, &sorted, none)
    })
}
