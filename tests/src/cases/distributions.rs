//! Random numbers have the distributions that they are said to have.
//!
//! The seeds are fixed. Each bound is one that a perfect generator passes with odds of about a million to one.

use isobit::{AnyArray, DType, DeviceKind, Generator};

use crate::Outcome;
use crate::check::Check;
use crate::oracle::random::normal_share;

cases! { "distributions": Normal uniform, Normal normal, Normal integers, Normal permutations, Normal streams }

/// How many standard errors a statistic may be off.
const STANDARD_ERRORS: f64 = 5.0;
/// The bound on the Kolmogorov-Smirnov distance, times the root of the number of samples.
const KOLMOGOROV: f64 = 2.7;

/// The number of samples. It depends on the device, so these cases have no digest.
fn samples(check: &Check) -> usize {
    if check.device.info().kind == DeviceKind::Software { 1 << 14 } else { 1 << 22 }
}

fn floats(drawn: &AnyArray) -> Outcome<Vec<f64>> {
    Check::new(drawn.device(), "samples").record_floats(drawn)
}

/// Fails unless the mean of `values` fits terms with this mean and variance.
fn has_mean(what: &str, values: impl ExactSizeIterator<Item = f64>, mean: f64, variance: f64) {
    let count = values.len() as f64;
    let off = (values.sum::<f64>() / count - mean) / (variance / count).sqrt();
    assert!(off.abs() < STANDARD_ERRORS, "{what} is {off:.1} standard errors off");
}

/// The same for the share of `flags` that are true.
fn has_share(what: &str, flags: impl ExactSizeIterator<Item = bool>, share: f64) {
    has_mean(what, flags.map(f64::from), share, share * (1.0 - share));
}

/// The Kolmogorov-Smirnov test against the distribution function `share_below`.
fn has_distribution(mut values: Vec<f64>, share_below: fn(f64) -> f64) {
    values.sort_unstable_by(f64::total_cmp);
    let count = values.len() as f64;
    let gaps = values.iter().enumerate().map(|(rank, &x)| share_below(x) - rank as f64 / count);
    let distance = gaps.fold(0f64, |most, gap| most.max(gap).max(1.0 / count - gap));
    assert!(
        distance * count.sqrt() < KOLMOGOROV,
        "the Kolmogorov-Smirnov distance is {distance:e}"
    );
}

fn uniform(check: &mut Check) -> Outcome {
    for dtype in [DType::F32, DType::F64] {
        let shape = [samples(check)];
        let values = floats(&AnyArray::random_uniform(
            &check.device,
            &mut Generator::new(11),
            shape,
            dtype,
        )?)?;
        has_mean("the mean", values.iter().copied(), 0.5, 1.0 / 12.0);
        has_mean("the mean square", values.iter().map(|x| x * x), 1.0 / 3.0, 4.0 / 45.0);
        has_distribution(values, |x| x);
    }
    Ok(())
}

fn normal(check: &mut Check) -> Outcome {
    for dtype in [DType::F32, DType::F64] {
        let count = samples(check);
        let values = floats(&AnyArray::random_normal(
            &check.device,
            &mut Generator::new(12),
            [count],
            dtype,
        )?)?;
        for (power, mean, variance) in
            [(1, 0.0, 1.0), (2, 1.0, 2.0), (3, 0.0, 15.0), (4, 3.0, 96.0)]
        {
            has_mean(
                &format!("moment {power}"),
                values.iter().map(|x| x.powi(power)),
                mean,
                variance,
            );
        }
        let has_enough = |&edge: &f64| normal_share(-edge) * count as f64 > 20.0;
        for edge in [1.0, 2.0, 3.0, 4.0, 4.4].into_iter().filter(has_enough) {
            has_share(
                &format!("the tail below -{edge}"),
                values.iter().map(|&x| x < -edge),
                normal_share(-edge),
            );
            has_share(
                &format!("the tail above {edge}"),
                values.iter().map(|&x| x > edge),
                normal_share(-edge),
            );
        }
        let neighbours = values.windows(2).map(|pair| pair[0] * pair[1]);
        has_mean("the product of neighbours", neighbours, 0.0, 1.0);
        has_distribution(values, normal_share);
    }
    Ok(())
}

/// At a range of three quarters of a word, a remainder would favour its first third, and a product the multiples of 3.
fn integers(check: &mut Check) -> Outcome {
    let (mut generator, shape) = (Generator::new(13), [samples(check)]);
    let narrow = generator.integers(&check.device, shape, 0..3u32 << 30)?.to_vec()?;
    let wide = generator.integers(&check.device, shape, 0..3u64 << 62)?.to_vec()?;
    for (values, shift) in [(Vec::from_iter(narrow.into_iter().map(u64::from)), 30), (wide, 62)] {
        for third in 0..3 {
            has_share(
                "a third of the range",
                values.iter().map(|x| x >> shift == third),
                1.0 / 3.0,
            );
            has_share("a remainder by 3", values.iter().map(|x| x % 3 == third), 1.0 / 3.0);
        }
    }
    Ok(())
}

/// Each of the six orders of three is as likely.
fn permutations(check: &mut Check) -> Outcome {
    let mut generator = Generator::new(14);
    let mut orders = Vec::new();
    for _ in 0..samples(check) >> 8 {
        orders.push(generator.permutation(&check.device, 3)?.to_vec()?);
    }
    for order in [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]] {
        has_share(&format!("{order:?}"), orders.iter().map(|drawn| *drawn == order), 1.0 / 6.0);
    }
    Ok(())
}

/// Neighbouring seeds and streams are not correlated.
fn streams(check: &mut Check) -> Outcome {
    let draw = |seed: u64, stream: u64| {
        let mut generator = Generator { seed, stream, position: 0 };
        floats(generator.normal::<f32>(&check.device, [samples(check)])?.as_any())
    };
    let first = draw(0, 0)?;
    for (seed, stream) in [(1, 0), (0, 1), (1 << 32, 0), (0, 1 << 32)] {
        let products = first.iter().zip(draw(seed, stream)?).map(|(x, y)| x * y);
        has_mean(&format!("the product with seed {seed}, stream {stream}"), products, 0.0, 1.0);
    }
    Ok(())
}
