//! The elementary functions of complex numbers.

use isobit::{AnyArray, DType};
use rayon::prelude::*;

use super::double::upload_complex;
use crate::Outcome;
use crate::check::Check;
use crate::data::Random;
use crate::oracle::complex::{Complex, FUNCTIONS};

cases! { "complex_functions":
    Normal singles = |check| accuracy(check, DType::Complex32, 60), Normal doubles = |check| accuracy(check, DType::Complex64, 60),
    Heavy many_singles = |check| accuracy(check, DType::Complex32, 6000), Heavy many_doubles = |check| accuracy(check, DType::Complex64, 6000),
}

/// On each line: a function, the parts of an argument, and those of the result that the Python array API standard
/// or C99 gives it. `?` marks a sign that they leave open.
const SPECIAL_VALUES: &str = include_str!("../../complex_values.txt");

/// A part that is ordinary, tiny, large or near 1 in size.
fn part(random: &mut Random) -> f64 {
    let choices = [
        random.scaled_f64(-3..2),
        random.scaled_f64(-3..2),
        random.scaled_f64(-40..40),
        1.0 + random.scaled_f64(-22..-1),
    ];
    random.pick(&choices) * random.pick(&[1.0, -1.0])
}

/// Arguments on the device, and as it holds them.
fn arguments(
    check: &Check,
    drawn: &[[f64; 2]],
    dtype: DType,
) -> Outcome<(Vec<[f64; 2]>, AnyArray)> {
    let held = |part: f64| if dtype == DType::Complex32 { f64::from(part as f32) } else { part };
    Ok((drawn.iter().map(|z| z.map(held)).collect(), upload_complex(check, drawn)?.cast(dtype)?))
}

/// Fails unless each result that is well inside the type's range is within 4 ULPs, normwise.
fn within_four_ulps(
    what: &str,
    dtype: DType,
    got: &[[f64; 2]],
    exact: &(dyn Fn(usize) -> (String, Complex) + Sync),
) {
    let (epsilon, largest) =
        if dtype == DType::Complex32 { (f32::EPSILON.into(), 1e37) } else { (f64::EPSILON, 1e300) };
    got.par_iter().enumerate().for_each(|(i, &got)| {
        let (input, exact) = exact(i);
        if (1.0 / largest..largest).contains(&exact.abs().to_f64()) {
            assert!(
                got.iter().all(|part| part.is_finite()),
                "{what} of {dtype} {input} is {got:?}"
            );
            let error =
                (Complex::of(got).plus(&exact.scaled(-1.0)).abs() / exact.abs()).to_f64() / epsilon;
            assert!(error <= 4.0, "{what} of {dtype} {input} is {got:?}, {error} ULPs off");
        }
    });
}

/// The arguments and the results of a function's special values.
fn special_values(name: &str) -> (Vec<[f64; 2]>, Vec<[&'static str; 2]>) {
    let entry = |line: &'static str| match Vec::from_iter(line.split_whitespace())[..] {
        [own, x, y, real, imag] if own == name => {
            Some(([x, y].map(|part| part.parse().expect("a number")), [real, imag]))
        }
        _ => None,
    };
    SPECIAL_VALUES.lines().filter_map(entry).unzip()
}

fn has_special_value(got: f64, text: &str) -> bool {
    let expected: f64 = text.trim_start_matches('?').parse().expect("a number");
    let got = if text.starts_with('?') { got.abs() } else { got };
    let is_close = got == expected || (got / expected - 1.0).abs() < 1e-6;
    if expected.is_nan() {
        got.is_nan()
    } else {
        is_close && got.is_sign_negative() == expected.is_sign_negative()
    }
}

fn accuracy(check: &mut Check, dtype: DType, len: usize) -> Outcome {
    for function in &FUNCTIONS {
        let (special, results) = special_values(function.name);
        let drawn =
            [check.random.vec(len, |random| [part(random), part(random)]), special].concat();
        let (z, array) = arguments(check, &drawn, dtype)?;
        let got = check.record_floats(&(function.on_device)(&array)?)?;
        let (ordinary, special) = got.as_chunks().0.split_at(len);
        within_four_ulps(function.name, dtype, ordinary, &|i| {
            (format!("{:?}", z[i]), (function.exact)(&Complex::of(z[i])))
        });
        for ((got, texts), z) in special.iter().zip(results).zip(&z[len..]) {
            let is_right =
                has_special_value(got[0], texts[0]) && has_special_value(got[1], texts[1]);
            assert!(is_right, "{} of {dtype} {z:?} is {got:?}, not {texts:?}", function.name);
        }
    }

    let bases = check.random.vec(len, |random| [part(random), part(random)]);
    let exponents =
        check.random.vec(len, |random| [random.scaled_f64(-4..5), random.scaled_f64(-4..5)]);
    let ((z, bases), (w, exponents)) =
        (arguments(check, &bases, dtype)?, arguments(check, &exponents, dtype)?);
    let got = check.record_floats(&bases.pow(&exponents)?)?;
    let exact = |i: usize| {
        (
            format!("{:?} and {:?}", z[i], w[i]),
            Complex::of(z[i]).log().times(&Complex::of(w[i])).exp(),
        )
    };
    within_four_ulps("pow", dtype, got.as_chunks().0, &exact);
    Ok(())
}
