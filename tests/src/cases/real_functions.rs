//! The real functions of `f64`, and those of `f32` that are written for both types.

use std::f64::consts::{FRAC_PI_2, LN_2};
use std::sync::{LazyLock, OnceLock};

use isobit::{AnyArray, Array, DType, Expr, fuse};
use isobit_core::ir::Function;
use rayon::prelude::*;

use crate::Outcome;
use crate::check::{Check, compare};
use crate::data::{Random, Sample, nudged_f64};
use crate::oracle::canonical_f64;
use crate::oracle::precise::Big;
use crate::oracle::real::{F32, F64, Format, ROUNDED_IN_F32, ROUNDED_IN_F64, TANH, ulps};

cases! { "real_functions":
    Normal oracle, Normal singles, Quick doubles_rounded, Normal doubles_within_one_ulp = |check| doubles_within_one_ulp(check, 600),
    Normal two_doubles = |check| two_doubles(check, 1000), Normal compositions,
    Normal large_angles, Normal estimates_of_doubles,
    Heavy every_single, Heavy many_doubles_rounded, Heavy many_doubles = |check| doubles_within_one_ulp(check, 40_000),
    Heavy many_pairs = |check| two_doubles(check, 80_000),
}

/// Arguments of `exp`, `log`, `sin` and `cos` whose `f64` results lie within 2^-20 ULP of a rounding boundary, or
/// that lie very near a multiple of pi/2.
const HARD_DOUBLES: &str = include_str!("../../hard_doubles.txt");
/// For each of the other functions, the `f32` arguments whose results lie nearest one.
const HARD_SINGLES: &str = include_str!("../../hard_singles.txt");

/// The bits on the line of `text` that starts with `name`.
fn hard(text: &str, name: &str) -> Vec<u64> {
    let lines = text.lines().filter_map(|line| line.strip_prefix(name)?.strip_prefix(' '));
    lines
        .flat_map(str::split_whitespace)
        .map(|hex| u64::from_str_radix(hex, 16).expect("hexadecimal"))
        .collect()
}

/// Among others: huge ones, multiples of pi/2, neighbours of 1, and those with subnormal or the largest exponentials.
fn double(random: &mut Random) -> f64 {
    let count = (random.bits() >> (10 + random.below(54))) as f64;
    let edge = random.pick(&[
        1.0,
        -1.0,
        0.5,
        2.0,
        -1074.0,
        1024.0,
        -1075.0 * LN_2,
        1024.0 * LN_2,
        1025.0 * LN_2,
    ]);
    match random.below(10) {
        0 => f64::hostile(random),
        1 => random.scaled_f64(-1023..1024),
        2 => nudged_f64(random, count * FRAC_PI_2),
        3 => edge + random.scaled_f64(-54..0),
        4 => -727.0 + 20.0 * random.uniform_f64(),
        5 => random.scaled_f64(-60..30),
        6 => random.uniform_f64(),
        7 => 30.0 * random.uniform_f64(),
        _ => random.scaled_f64(-6..10),
    }
}

fn single(random: &mut Random) -> f32 {
    let choices = [
        f32::hostile(random),
        random.scaled(0..255),
        random.scaled(112..135),
        11.0 * random.uniform(),
        random.uniform(),
    ];
    random.pick(&choices)
}

fn oracle(check: &mut Check) -> Outcome {
    for x in check.random.vec(150, double) {
        ROUNDED_IN_F64
            .iter()
            .chain(&ROUNDED_IN_F32)
            .chain(&TANH)
            .for_each(|function| function.check_series(x));
    }
    Ok(())
}

fn singles(check: &mut Check) -> Outcome {
    for function in &ROUNDED_IN_F32 {
        let mut x = check.random.vec(4000, single);
        x.extend(
            hard(HARD_SINGLES, function.name).into_iter().map(|bits| f32::from_bits(bits as u32)),
        );
        check.each(
            function.name,
            (function.on_device)(&check.untyped(&x)?)?.downcast()?,
            &x,
            |x| function.rounded_f32(x),
        )?;
    }
    Ok(())
}

/// The results for each block of inputs are compared by their sum of bits, each weighted by its input.
fn every_single(check: &mut Check) -> Outcome {
    const BLOCK: usize = 1 << 14;
    const PIECE: usize = 1 << 24;
    static KEPT: [OnceLock<Vec<u64>>; ROUNDED_IN_F32.len()] =
        [const { OnceLock::new() }; ROUNDED_IN_F32.len()];
    for (function, kept) in ROUNDED_IN_F32.iter().zip(&KEPT) {
        let block_sum = |block: usize| {
            let weighted = |input: u32| {
                u64::from(
                    function
                        .rounded_f32(f32::from_bits(input))
                        .to_bits()
                        .wrapping_mul(input << 1 | 1),
                )
            };
            (0..BLOCK).map(|place| weighted((block * BLOCK + place) as u32)).sum()
        };
        let expected =
            kept.get_or_init(|| (0..(1 << 32) / BLOCK).into_par_iter().map(block_sum).collect());
        for (piece, expected) in expected.chunks(PIECE / BLOCK).enumerate() {
            let inputs =
                (check.device.indices::<u32>([PIECE / BLOCK, BLOCK])? + (piece * PIECE) as u32)?;
            let results: Array<f32> =
                (function.on_device)(Array::<f32>::from_bits(&inputs).as_any())?.downcast()?;
            let weighted =
                fuse((&results, &inputs), |y: Expr<f32>, input| y.to_bits() * (input << 1 | 1))?;
            let context =
                |block: usize| format!("for the inputs from {:#x}", piece * PIECE + block * BLOCK);
            compare(function.name, &weighted.sum_axis(1)?.to_vec()?, expected, context)?;
        }
    }
    Ok(())
}

fn doubles_rounded(check: &mut Check) -> Outcome {
    for function in &ROUNDED_IN_F64 {
        let mut x = check.random.vec(2000, double);
        x.extend(hard(HARD_DOUBLES, function.name).into_iter().map(f64::from_bits));
        check.each(
            function.name,
            (function.on_device)(&check.untyped(&x)?)?.downcast()?,
            &x,
            |x| function.rounded_f64(x),
        )?;
    }
    Ok(())
}

/// Angles on both sides of the largest that `f64` steps reduce, many of them next to a multiple of pi/4.
fn large_angles(check: &mut Check) -> Outcome {
    let x = check.random.vec(3000, |random| {
        let angle = random.scaled_f64(22..42);
        let nearby = nudged_f64(random, angle.round() * FRAC_PI_2 / 2.0);
        random.pick(&[angle, nearby])
    });
    for function in ROUNDED_IN_F64.iter().filter(|function| matches!(function.name, "sin" | "cos"))
    {
        let got = (function.on_device)(&check.untyped(&x)?)?.downcast()?;
        check.each(function.name, got, &x, |x| function.rounded_f64(x))?;
    }
    Ok(())
}

/// The fast paths have the bits of the recipes.
fn estimates_of_doubles(check: &mut Check) -> Outcome {
    let x = check.random.vec(20_000, double);
    let a = check.untyped(&x)?;
    let results =
        [(Function::Erf, a.erf()?), (Function::Erfc, a.erfc()?), (Function::Cbrt, a.cbrt()?)];
    for (function, got) in results {
        let recipe = |x: f64| f64::from_bits(function.apply_f64(x.to_bits(), 0));
        check.each(format!("{function:?}"), got.downcast()?, &x, recipe)?;
    }
    Ok(())
}

fn many_doubles_rounded(check: &mut Check) -> Outcome {
    static INPUTS: LazyLock<Vec<f64>> = LazyLock::new(|| Random(14).vec(10_000_000, double));
    static KEPT: [OnceLock<Vec<f64>>; 4] = [const { OnceLock::new() }; 4];
    for (function, kept) in ROUNDED_IN_F64.iter().zip(&KEPT) {
        let mut x: Vec<f64> =
            INPUTS.iter().map(|&x| if function.name == "log" { x.abs() } else { x }).collect();
        x.extend(hard(HARD_DOUBLES, function.name).into_iter().map(f64::from_bits));
        let expected =
            kept.get_or_init(|| x.par_iter().map(|&x| function.rounded_f64(x)).collect());
        let got = (function.on_device)(&check.untyped(&x)?)?.downcast::<f64>()?.to_vec()?;
        compare(function.name, &got, expected, |i| format!("for {:e}", x[i]))?;
    }
    Ok(())
}

/// Fails unless each result is within `bound` ULPs of its exact value, or is the special value that stands for that.
fn within<I: Copy + Sync + std::fmt::Debug>(
    check: &mut Check,
    what: &str,
    got: &AnyArray,
    inputs: &[I],
    bound: f64,
    exact: &(dyn Fn(I) -> Result<Big, f64> + Sync),
) -> Outcome {
    let format: Format = if got.dtype() == DType::F32 { F32 } else { F64 };
    check.record_floats(got)?.par_iter().zip(inputs).for_each(|(&got, &input)| {
        match exact(input) {
            Ok(exact) => {
                let error = ulps(got, &exact, format);
                assert!(
                    error <= bound,
                    "{what} of {input:?} is {got:e}, {error} ULPs from {:e}",
                    exact.to_f64()
                );
            }
            Err(special) => assert_eq!(
                got.to_bits(),
                canonical_f64(special).to_bits(),
                "{what} of {input:?} is {got:e}"
            ),
        }
    });
    Ok(())
}

fn doubles_within_one_ulp(check: &mut Check, len: usize) -> Outcome {
    for function in ROUNDED_IN_F32.iter().chain(&TANH) {
        let x = check.random.vec(len, double);
        within(check, function.name, &(function.on_device)(&check.untyped(&x)?)?, &x, 1.0, &|x| {
            function.exact(x)
        })?;
    }
    Ok(())
}

fn two_doubles(check: &mut Check, len: usize) -> Outcome {
    let draw = |random: &mut Random| {
        let (x, whole) = (double(random), random.below(41) as f64 - 20.0);
        match random.below(5) {
            0 => (x, whole),
            1 => (x, x * random.scaled_f64(-3..3)),
            2 => (1.0 + random.scaled_f64(-52..-1), random.scaled_f64(0..62)),
            _ => (x, double(random)),
        }
    };
    let both: Vec<(f64, f64)> =
        check.random.vec(len, draw).into_iter().map(|(x, y)| (x, canonical_f64(y))).collect();
    let (x, y): (Vec<f64>, Vec<f64>) = both.iter().copied().unzip();
    let (a, b) = (check.untyped(&x)?, check.untyped(&y)?);
    let ordinary = |(x, y): (f64, f64), rough: fn(f64, f64) -> f64| {
        let is_ordinary =
            [x, y].iter().all(|x| x.is_finite() && *x != 0.0) && !rough(x, y).is_nan();
        if is_ordinary { Ok((Big::from(x), Big::from(y))) } else { Err(rough(x, y)) }
    };
    let power = |(x, y): (f64, f64)| {
        let sign = if x < 0.0 && y % 2.0 != 0.0 { -1.0 } else { 1.0 };
        ordinary((x, y), libm::pow).map(|(x, y)| (x.abs().log() * y).exp() * sign)
    };
    within(check, "atan2", &a.atan2(&b)?, &both, 1.0, &|pair| {
        ordinary(pair, libm::atan2).map(|(y, x)| y.atan2(&x))
    })?;
    within(check, "hypot", &a.hypot(&b)?, &both, 1.0, &|pair| {
        ordinary(pair, libm::hypot).map(|(x, y)| x.hypot(&y))
    })?;
    within(check, "pow", &a.pow(&b)?, &both, 1.0, &power)?;
    for exponent in [2, -7] {
        within(check, "powi", &a.powi(exponent)?, &x, 1.0, &|x| power((x, exponent.into())))?;
    }
    let times = |x: f64, factor: Big| ordinary((x, 1.0), |x, _| x).map(|(x, _)| x * factor);
    within(check, "to_degrees", &a.to_degrees()?, &x, 1.0, &|x| {
        times(x, Big::from(180.0) / Big::pi())
    })?;
    within(check, "to_radians", &a.to_radians()?, &x, 1.0, &|x| times(x, Big::pi() / 180.0))
}

fn compositions(check: &mut Check) -> Outcome {
    for (dtype, reach) in [(DType::F32, 12.5), (DType::F64, 37.0)] {
        let draw = |random: &mut Random| {
            f64::from(random.uniform() * random.pick(&[1e-20, 1.0, 4.0, reach]))
        };
        let (mut x, y) = (
            check.random.vec(1500, draw),
            check.random.vec(1505, |random| f64::from(9.0 * random.uniform().abs() + 1.0)),
        );
        x.extend([f64::INFINITY, f64::NEG_INFINITY, f64::NAN, 1048576.0, -1048576.0]);
        let (a, b) = (check.untyped(&x)?.cast(dtype)?, check.untyped(&y)?.cast(dtype)?);
        let finite =
            |x: f64, special: f64| if x.is_finite() { Ok(Big::from(x)) } else { Err(special) };
        let sigmoid =
            |x: f64| finite(x, x.clamp(0.0, 1.0)).map(|x| Big::from(1.0) / ((-x).exp() + 1.0));
        within(check, "sigmoid", &a.sigmoid()?, &x, 3.0, &sigmoid)?;
        let gelu = |x: f64| {
            finite(x, if x < 0.0 { -0.0 } else { x })
                .map(|x| (-&x / Big::from(2.0).sqrt()).erfc() * x * 0.5)
        };
        within(check, "gelu", &a.gelu()?, &x, 4.0, &gelu)?;
        let of_sum = |(x, y): (f64, f64)| match x {
            1e6.. => Err(x),
            _ => {
                finite(x, if x < 0.0 { y } else { x }).map(|x| (x.exp() + Big::from(y).exp()).log())
            }
        };
        within(check, "logaddexp", &a.logaddexp(&b)?, &crate::data::pairs(&x, &y), 2.0, &of_sum)?;
    }
    Ok(())
}
