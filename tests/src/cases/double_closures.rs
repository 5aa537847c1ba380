//! Closures over `f64` and `Complex64`.

use isobit::{
    Complex64, ComplexArray, ComplexExpr, Expr, fuse, iterate, map, map_many, map_rows, reduce_rows,
};

use crate::Outcome;
use crate::check::Check;
use crate::data::{Random, pairs};
use crate::oracle::exact::{Sum, dot_f64};
use crate::oracle::{canonical_f64, map_lines, reduce_lines};

cases! { "double_closures":
    Normal unfused_steps, Normal rows, Normal complex, Normal interpreted, Normal nan_words,
}

/// A compiler must neither fuse a product with a sum nor regroup sums.
fn unfused_steps(check: &mut Check) -> Outcome {
    let ((x, a), (y, b)) = (check.hostile::<f64>(&[9000])?, check.hostile::<f64>(&[9000])?);
    let (lost, rest, third) =
        map_many((&a, &b), |a, b| ((a + b) - a - b, a * b - b * 3.0 + 0.0, a / 3.0 * 1.0))?;
    check.each("a sum's error", lost, &pairs(&x, &y), |(a, b)| canonical_f64((a + b) - a - b))?;
    check.each("products", rest, &pairs(&x, &y), |(a, b)| canonical_f64(a * b - b * 3.0 + 0.0))?;
    check.each("a third", third, &x, |a| canonical_f64(a / 3.0))?;

    let (x, a) = check.drawn(&[500], Random::uniform_f64)?;
    let orbit = map(&a, |a| iterate(200, a, |x, _| 1.0 - 1.9 * x * x))?;
    check.each("a chaotic map", orbit, &x, |x| (0..200).fold(x, |x, _| 1.0 - 1.9 * x * x))
}

/// An `f32` NaN has its canonical bits even where only `f64` arithmetic reads them.
fn nan_words(check: &mut Check) -> Outcome {
    let x = [-1.0f32, 4.0, -2.0, 9.0];
    let word = |x: Expr<f32>| x.sqrt().to_bits().cast::<u64>();
    let doubled = map(&check.upload(&x, &[4])?, |x| Expr::<f64>::from_bits(word(x) << 32) * 2.0)?;
    let root = |x: f32| if x < 0.0 { 0x7FC0_0000 } else { u64::from(x.sqrt().to_bits()) };
    check.each("the high word", doubled, &x, |x| f64::from_bits(root(x) << 32) * 2.0)?;
    let sums = map(&check.upload(&x, &[4])?, |x| Expr::<f64>::from_bits(word(x)) + 0.0)?;
    check.each("the low word", sums, &x, |x| f64::from_bits(root(x)))
}

fn rows(check: &mut Check) -> Outcome {
    for block in [[30, 17, 1], [2, 3000, 1], [1, 40, 6]] {
        let (x, a) = check.drawn(&block, |random| random.scaled_f64(-30..30))?;
        let unit = |line: &[f64]| line.iter().map(|x| x / dot_f64(line, line).sqrt()).collect();
        check.same(
            "dot",
            map_rows(&a, 1, |a| a / a.dot(a).sqrt())?,
            &map_lines(&x, block, unit),
        )?;
        let spread = |line: &[f64]| {
            let mean = Sum::of(line).over_f64(line.len());
            Sum::of(&line.iter().map(|x| (x - mean).abs()).collect::<Vec<_>>()).over_f64(1)
        };
        check.same(
            "sums",
            reduce_rows(&a, 1, |a| (a - a.mean()).abs().sum())?,
            &reduce_lines(&x, block, spread),
        )?;
    }
    Ok(())
}

fn complex(check: &mut Check) -> Outcome {
    let (x, z) = check
        .drawn(&[300], |random| Complex64::new(random.uniform_f64(), random.uniform_f64()) * 0.3)?;
    let orbit = map(&z, |c| iterate(9, c, |z: Expr<Complex64>, _| z * z + c))?;
    check.each("a loop", orbit, &x, |c| (0..9).fold(c, |z, _| z * z + c))?;
    let places = check.device.indices::<u32>([300])?;
    let (sum, real) = map_many((&z, &*places), |own, i| (own + z.at(299 - i), own.real()))?;
    check.same(
        "a table",
        sum,
        &x.iter().zip(x.iter().rev()).map(|(a, b)| a + b).collect::<Vec<_>>(),
    )?;
    check.each("a part", real, &x, |z| z.re)?;

    let fused = fuse(&z, |z| (z * Complex64::I).exp())?;
    let separate = (&z * Complex64::I)?.exp()?;
    check.same("a function", fused.to_array()?, &separate.to_vec()?)?;
    check.same("its sum", reduce_rows(&fused, .., |z| z.sum())?, &separate.sum()?.to_vec()?)
}

/// A closure so long that a GPU interprets it.
fn interpreted(check: &mut Check) -> Outcome {
    macro_rules! steps {
        ($x:expr, $fma:ident) => {
            (0..2500).fold($x, |x, _| x.$fma(x, x).sqrt() / (x + 0.25) * 0.5 + x)
        };
    }
    let (x, a) = check.drawn(&[70], |random| 1.0 + random.uniform_f64())?;
    check.each("2500 rounds", map(&a, |a| steps!(a, fma))?, &x, |x| {
        canonical_f64(steps!(x, mul_add))
    })
}
