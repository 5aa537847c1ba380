//! Correctly rounded functions, and the recipes that are within one ULP.

use isobit::{Array, map};

use crate::check::Check;
use crate::data::{Random, Sample, pairs};
use crate::oracle::functions::{Function, within_one_ulp};
use crate::{Failure, Outcome};

cases! { "functions": Normal oracle, Quick correctly_rounded, Normal fused, Normal one_argument, Normal two_arguments, Normal whole_powers }

/// The inputs of `sin`, `cos`, `exp` and `log` whose results lie nearest a rounding boundary.
const HARD: &str = include_str!("../../hard_inputs.txt");

fn mixed(random: &mut Random) -> f32 {
    let choices = [
        f32::hostile(random),
        random.scaled(0..255),
        random.scaled(115..146),
        110.0 * random.uniform(),
    ];
    random.pick(&choices)
}

fn correctly_rounded(check: &mut Check) -> Outcome {
    let mut x = check.random.vec(50_000, mixed);
    x.extend(
        HARD.split_whitespace()
            .map(|hex| f32::from_bits(u32::from_str_radix(hex, 16).expect("hexadecimal"))),
    );
    let a = check.device.array(&x)?;
    Function::ALL
        .into_iter()
        .try_for_each(|f| check.each(format!("{f:?}"), f.on_device(&a)?, &x, |x| f.rounded(x)))
}

fn fused(check: &mut Check) -> Outcome {
    let ((x, a), (y, b)) =
        (check.drawn(&[5001], Random::uniform)?, check.drawn(&[5001], Random::uniform)?);
    let got = map((&a, &b), |a, b| a * b.cos() + b * a.sin())?;
    check.each("fused", got, &pairs(&x, &y), |(x, y)| {
        x * Function::Cos.rounded(y) + y * Function::Sin.rounded(x)
    })
}

fn close<I: Copy + std::fmt::Debug>(
    check: &mut Check,
    what: &str,
    got: Array<f32>,
    inputs: &[I],
    exact: impl Fn(I) -> f64,
) -> Outcome {
    match check
        .record(&got)?
        .into_iter()
        .zip(inputs)
        .find(|&(got, &input)| !within_one_ulp(got, exact(input)))
    {
        Some((got, &input)) => {
            Err(Failure(format!("{what} of {input:?} is {got:e}, not {:e}", exact(input))))
        }
        None => Ok(()),
    }
}

fn one_argument(check: &mut Check) -> Outcome {
    let (x, a) = check.drawn(&[50_000], mixed)?;
    close(check, "tanh", a.tanh()?, &x, |x| f64::from(x).tanh())?;
    close(check, "to_degrees", a.to_degrees()?, &x, |x| f64::from(x).to_degrees())?;
    close(check, "to_radians", a.to_radians()?, &x, |x| f64::from(x).to_radians())
}

/// Widens with no signalling NaN, which C99 leaves open.
fn wide(x: f32) -> f64 {
    if x.is_nan() { f64::NAN } else { x.into() }
}

fn two_arguments(check: &mut Check) -> Outcome {
    let ((x, a), (y, b)) = (check.drawn(&[100_000], mixed)?, check.drawn(&[100_000], mixed)?);
    let both = pairs(&x, &y);
    close(check, "atan2", a.atan2(&b)?, &both, |(x, y)| wide(x).atan2(wide(y)))?;
    close(check, "hypot", a.hypot(&b)?, &both, |(x, y)| wide(x).hypot(wide(y)))?;
    close(check, "pow", a.pow(&b)?, &both, |(x, y)| wide(x).powf(wide(y)))?;
    // Bases near 1 keep large powers finite, and magnify any error in the logarithm.
    let (x, a) = check.drawn(&[50_000], |random| 1.0 + random.scaled(100..120))?;
    let (y, b) = check.drawn(&[50_000], |random| random.scaled(135..156))?;
    close(check, "pow", a.pow(&b)?, &pairs(&x, &y), |(x, y)| wide(x).powf(wide(y)))
}

fn whole_powers(check: &mut Check) -> Outcome {
    let (x, a) = check.drawn(&[50_000], mixed)?;
    let (n, b) = check.drawn(&[50_000], |random| {
        if random.below(4) == 0 { i32::hostile(random) } else { random.below(41) as i32 - 20 }
    })?;
    close(check, "powi", a.powi(&b)?, &pairs(&x, &n), |(x, n)| wide(x).powf(n.into()))
}

/// The oracle of the other cases is itself right.
fn oracle(_: &mut Check) -> Outcome {
    crate::oracle::functions::check_series();
    Ok(())
}
