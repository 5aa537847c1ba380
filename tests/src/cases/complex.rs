//! Complex arithmetic.

use isobit::{Array, Complex32};

use crate::Outcome;
use crate::check::Check;
use crate::data::{Random, pairs};
use crate::oracle::canonical;

cases! { "complex": Normal parts, Normal exact_recipes, Normal accuracy, Normal special_quotients }

fn complex(re: f32, im: f32) -> Complex32 {
    Complex32::new(canonical(re), canonical(im))
}

fn parts(check: &mut Check) -> Outcome {
    let (x, a) = check.hostile::<Complex32>(&[2001])?;
    check.each("real", a.real()?, &x, |z| z.re)?;
    check.each("imag", a.imag()?, &x, |z| z.im)?;
    check.each("conj", a.conj()?, &x, |z| z.conj())?;
    check.each("neg", (-&a)?, &x, |z| -z)?;
    check.each("equal", a.equal(a.conj()?)?, &x, |z| z == z.conj())?;
    check.same("abs", a.abs()?, &a.real()?.hypot(a.imag()?)?.to_vec()?)?;
    check.same("angle", a.angle()?, &a.imag()?.atan2(a.real()?)?.to_vec()?)
}

fn exact_recipes(check: &mut Check) -> Outcome {
    let ((x, a), (y, b)) =
        (check.hostile::<Complex32>(&[9001])?, check.hostile::<Complex32>(&[9001])?);
    let both = pairs(&x, &y);
    check.each("+", (&a + &b)?, &both, |(x, y)| complex(x.re + y.re, x.im + y.im))?;
    check.each("-", (&a - &b)?, &both, |(x, y)| complex(x.re - y.re, x.im - y.im))?;
    check.each("*", (&a * &b)?, &both, |(x, y)| {
        complex(x.re * y.re - x.im * y.im, x.re * y.im + x.im * y.re)
    })?;
    let real = b.real()?;
    check
        .each("real - complex", (&real - &a)?, &both, |(x, y)| complex(y.re - x.re, 0.0 - x.im))?;
    check
        .each("real * complex", (&real * &a)?, &both, |(x, y)| complex(y.re * x.re, y.re * x.im))?;
    check
        .each("complex / real", (&a / &real)?, &both, |(x, y)| complex(x.re / y.re, x.im / y.re))?;
    check.each("scalar", (&a * 0.1)?, &x, |x| complex(x.re * 0.1, x.im * 0.1))?;
    // The digest pins what division does with special values.
    check.record(&(&a / &b)?).map(drop)
}

/// The contract's rules for a quotient in which some part is not finite, or the divisor is 0.
fn special_quotient(x: Complex32, y: Complex32) -> Complex32 {
    let nan = complex(f32::NAN, f32::NAN);
    if y == Complex32::ZERO {
        return complex(x.re / 0.0, x.im / 0.0);
    }
    if x.is_nan() || y.is_nan() {
        return nan;
    }
    if y.is_infinite() {
        return if x.is_infinite() { nan } else { Complex32::ZERO };
    }
    // The dividend is infinite, so each part is infinite or NaN whatever it is divided by.
    complex(x.re * y.re + x.im * y.im, x.im * y.re - x.re * y.im)
}

fn special_quotients(check: &mut Check) -> Outcome {
    let sizes = [0.0, 0.75, 2.0, f32::INFINITY, f32::NAN];
    let parts: Vec<f32> = sizes.into_iter().flat_map(|size| [size, -size]).collect();
    let values: Vec<Complex32> =
        parts.iter().flat_map(|&re| parts.iter().map(move |&im| Complex32::new(re, im))).collect();
    let mut both: Vec<_> =
        values.iter().flat_map(|&x| values.iter().map(move |&y| (x, y))).collect();
    both.retain(|&(x, y)| !x.is_finite() || !y.is_finite() || y == Complex32::ZERO);
    let (x, y): (Vec<_>, Vec<_>) = both.iter().copied().unzip();
    let quotients = (check.device.array(&x)? / check.device.array(&y)?)?;
    check.each("/", quotients, &both, |(x, y)| special_quotient(x, y))
}

/// The normwise error is at most 6 * 2^-24, give or take the smallest subnormal, wherever the
/// exact result is in range.
fn bounded(check: &mut Check, got: Array<Complex32>, exact: impl Fn(usize) -> [f64; 2]) -> Outcome {
    for (i, got) in check.record(&got)?.into_iter().enumerate() {
        let [re, im] = exact(i);
        let (error, size) = ((f64::from(got.re) - re).hypot(f64::from(got.im) - im), re.hypot(im));
        assert!(
            size > 3e38 || error <= 6.0 * size / 16_777_216.0 + 3e-45,
            "{got:?} is not {re:e} + {im:e}i"
        );
    }
    Ok(())
}

fn accuracy(check: &mut Check) -> Outcome {
    let draw = |random: &mut Random| {
        let low = random.below(252);
        let choices = [random.scaled(low..low + 4), random.scaled(0..255)];
        Complex32::new(random.scaled(low..low + 4), random.pick(&choices))
    };
    let ((x, a), (y, b)) = (check.drawn(&[50_000], draw)?, check.drawn(&[50_000], draw)?);
    let wide = |i: usize| [x[i].re, x[i].im, y[i].re, y[i].im].map(f64::from);
    let quotient =
        |[a, b, c, d]: [f64; 4]| [a * c + b * d, b * c - a * d].map(|part| part / (c * c + d * d));
    bounded(check, (&a / &b)?, |i| quotient(wide(i)))?;
    bounded(check, (2.0 / &b)?, |i| quotient([2.0, 0.0, wide(i)[2], wide(i)[3]]))?;
    bounded(check, (&a * &b)?, |i| {
        let [a, b, c, d] = wide(i);
        [a * c - b * d, a * d + b * c]
    })
}
