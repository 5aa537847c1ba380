//! The arithmetic of `f64` and `Complex64`, against the host's.

use std::sync::{LazyLock, OnceLock};

use isobit::{AnyArray, Complex, DType, OutOfRange, Sort, s};
use rayon::prelude::*;

use crate::Outcome;
use crate::check::{Check, compare};
use crate::data::{Random, Sample, nudged_f64, pairs};
use crate::oracle::complex::Complex as Exact;
use crate::oracle::{self, canonical_f64};

cases! { "double":
    Quick arithmetic = |check| on_triples(check, 20_000), Normal many_operands = |check| on_triples(check, 1 << 20),
    Normal roundings, Normal remainders, Normal neighbours, Normal complex_arithmetic, Normal complex_moves, Heavy every_pair,
}

/// Three operands. Often the second nearly cancels the first, or the third their product.
fn triple(random: &mut Random) -> [f64; 3] {
    let [a, b, c] = [(); 3].map(|()| f64::hostile(random));
    match random.below(8) {
        0 => [a, -nudged_f64(random, a), c],
        1 | 2 => [a, b, -nudged_f64(random, a * b)],
        _ => [a, b, c],
    }
}

fn on_triples(check: &mut Check, len: usize) -> Outcome {
    let x = check.random.vec(len, triple);
    let all = check.untyped(x.as_flattened())?.reshape([len, 3])?;
    let operand = |i: usize| all.slice(s![.., i])?.copy();
    let (a, b, c) = (operand(0)?, operand(1)?, operand(2)?);
    check.each("+", (&a + &b)?.downcast()?, &x, |[a, b, _]| canonical_f64(a + b))?;
    check.each("-", (&a - &b)?.downcast()?, &x, |[a, b, _]| canonical_f64(a - b))?;
    check.each("*", (&a * &b)?.downcast()?, &x, |[a, b, _]| canonical_f64(a * b))?;
    check.each("/", (&a / &b)?.downcast()?, &x, |[a, b, _]| canonical_f64(a / b))?;
    check.each("sqrt", a.sqrt()?.downcast()?, &x, |[a, ..]| canonical_f64(a.sqrt()))?;
    check.each("fma", a.fma(&b, &c)?.downcast()?, &x, |[a, b, c]| canonical_f64(a.mul_add(b, c)))
}

/// Each of 4096 operands with each of 4096 others, 64 times over. Each row of results is compared by its sum of bits.
fn every_pair(check: &mut Check) -> Outcome {
    const SIDE: usize = 4096;
    const NAMES: [&str; 7] = ["+", "-", "*", "/", "fma", "the error of *", "sqrt of *"];
    static KEPT: LazyLock<Vec<OnceLock<Vec<[u64; 7]>>>> =
        LazyLock::new(|| vec![OnceLock::new(); 64]);
    for (round, kept) in KEPT.iter().enumerate() {
        let x = Random(round as u64).vec(SIDE, triple);
        let row_sums = |&[a, ..]: &[f64; 3]| {
            x.iter().fold([0u64; 7], |sums, &[_, b, c]| {
                let results = [
                    a + b,
                    a - b,
                    a * b,
                    a / b,
                    a.mul_add(b, c),
                    a.mul_add(b, -(a * b)),
                    (a * b).sqrt(),
                ];
                std::array::from_fn(|i| sums[i].wrapping_add(canonical_f64(results[i]).to_bits()))
            })
        };
        let expected = kept.get_or_init(|| x.par_iter().map(row_sums).collect());
        let all = check.untyped(x.as_flattened())?.reshape([SIDE, 3])?;
        let (a, b, c) = (all.slice(s![.., ..1])?, all.slice(s![.., 1])?, all.slice(s![.., 2])?);
        let product = (&a * &b)?;
        let results = [
            &a + &b,
            &a - &b,
            Ok(product.clone()),
            &a / &b,
            a.fma(&b, &c),
            a.fma(&b, (-&product)?),
            product.sqrt(),
        ];
        for (i, result) in results.into_iter().enumerate() {
            let got = result?.to_bits()?.sum(1)?.downcast::<u64>()?.to_vec()?;
            let expected: Vec<u64> = expected.iter().map(|sums| sums[i]).collect();
            compare(NAMES[i], &got, &expected, |row| {
                format!("in round {round}, for a first operand of {:e}", x[row][0])
            })?;
        }
    }
    Ok(())
}

fn roundings(check: &mut Check) -> Outcome {
    let mut x = check.random.vec(20_000, f64::hostile);
    x.extend((-9..10).map(|halves| f64::from(halves) / 2.0));
    let a = check.untyped(&x)?;
    check.each("floor", a.floor()?.downcast()?, &x, |x| canonical_f64(x.floor()))?;
    check.each("ceil", a.ceil()?.downcast()?, &x, |x| canonical_f64(x.ceil()))?;
    check.each("trunc", a.trunc()?.downcast()?, &x, |x| canonical_f64(x.trunc()))?;
    check.each("round", a.round()?.downcast()?, &x, |x| canonical_f64(x.round_ties_even()))?;
    check.each("neg", (-&a)?.downcast()?, &x, |x| -x)?;
    check.each("abs", a.abs()?.downcast()?, &x, f64::abs)?;
    check.each("sign", a.sign()?.downcast()?, &x, |x| {
        if x == 0.0 { 0.0 } else { canonical_f64(x.signum()) }
    })
}

/// The steps of NumPy's `divmod`, on the host's `fmod`.
macro_rules! divmod {
    ($a:expr, $b:expr) => {{
        let (a, b) = ($a, $b);
        let (rest, multiple) = (a % b, (a - a % b) / b);
        let (rest, multiple) = match () {
            () if rest == 0.0 => (rest.copysign(b), multiple),
            () if (rest < 0.0) != (b < 0.0) => (rest + b, multiple - 1.0),
            () => (rest, multiple),
        };
        let quotient = match () {
            () if b == 0.0 => a / b,
            () if multiple == 0.0 => multiple.copysign(a / b),
            () if multiple - multiple.floor() > 0.5 => multiple.floor() + 1.0,
            () => multiple.floor(),
        };
        [quotient, rest]
    }};
}

fn remainders(check: &mut Check) -> Outcome {
    let near_multiple = |random: &mut Random| {
        let ([a, b, _], count) = (triple(random), (random.bits() >> random.below(64)) as f64);
        if random.below(2) == 0 { (a, b) } else { (nudged_f64(random, b * count), b) }
    };
    let x = check.random.vec(1000, near_multiple);
    let (a, b): (Vec<f64>, Vec<f64>) = x.iter().copied().unzip();
    let (a, b) = (check.untyped(&a)?, check.untyped(&b)?);
    check.each("//", a.floor_divide(&b)?.downcast()?, &x, |(a, b)| {
        canonical_f64(divmod!(a, b)[0])
    })?;
    check.each("%", a.remainder(&b)?.downcast()?, &x, |(a, b)| canonical_f64(divmod!(a, b)[1]))?;

    let ((x, a), (y, b)) = (check.hostile::<f32>(&[500])?, check.hostile::<f32>(&[500])?);
    check.each("f32 //", a.floor_divide(&b)?, &pairs(&x, &y), |(a, b)| {
        oracle::canonical(divmod!(a, b)[0])
    })?;
    check.each("f32 %", a.remainder(&b)?, &pairs(&x, &y), |(a, b)| {
        oracle::canonical(divmod!(a, b)[1])
    })
}

fn neighbours(check: &mut Check) -> Outcome {
    let ((x, a), (y, b)) = (check.hostile::<f64>(&[5000])?, check.hostile::<f64>(&[5000])?);
    let (a, b, both) = (a.as_any(), b.as_any(), pairs(&x, &y));
    check.each("nextafter", a.nextafter(b)?.downcast()?, &both, |(x, y)| {
        canonical_f64(libm::nextafter(x, y))
    })?;
    check.each("copysign", a.copysign(b)?.downcast()?, &both, |(x, y)| x.copysign(y))?;
    check.each("signbit", a.signbit()?.downcast()?, &x, f64::is_sign_negative)?;

    let ((x, a), (y, b)) = (check.hostile::<f32>(&[5000])?, check.hostile::<f32>(&[5000])?);
    check.each("f32 nextafter", a.nextafter(&b)?, &pairs(&x, &y), |(x, y)| {
        oracle::canonical(libm::nextafterf(x, y))
    })?;
    check.each("f32 copysign", a.copysign(&b)?, &pairs(&x, &y), |(x, y)| x.copysign(y))?;
    check.each("f32 signbit", a.signbit()?, &x, f32::is_sign_negative)
}

/// `Complex64`s, which this crate cannot name without its feature.
pub fn upload_complex(check: &Check, values: &[[f64; 2]]) -> Outcome<AnyArray> {
    Ok(AnyArray::from_bytes(&check.device, bytemuck::cast_slice(values), DType::Complex64)?)
}

/// As `Check::same`, for `Complex64`s.
pub fn same_complex(
    check: &mut Check,
    what: &str,
    got: &AnyArray,
    expected: &[[f64; 2]],
) -> Outcome {
    assert_eq!(got.dtype(), DType::Complex64, "{what}");
    compare(what, &check.record_floats(got)?, expected.as_flattened(), |i| {
        format!("in element {}", i / 2)
    })
}

fn complex_arithmetic(check: &mut Check) -> Outcome {
    let [x, y] = [(); 2]
        .map(|()| check.random.vec(3000, |random| [f64::hostile(random), f64::hostile(random)]));
    let (a, b) = (upload_complex(check, &x)?, upload_complex(check, &y)?);
    let host = |operator: fn(Complex<f64>, Complex<f64>) -> Complex<f64>| -> Vec<[f64; 2]> {
        let results = x
            .iter()
            .zip(&y)
            .map(|(x, y)| operator(Complex::new(x[0], x[1]), Complex::new(y[0], y[1])));
        results.map(|z| [z.re, z.im].map(canonical_f64)).collect()
    };
    same_complex(check, "+", &(&a + &b)?, &host(|a, b| a + b))?;
    same_complex(check, "-", &(&a - &b)?, &host(|a, b| a - b))?;
    same_complex(check, "*", &(&a * &b)?, &host(|a, b| a * b))?;
    same_complex(check, "* a real", &(&a * b.real()?)?, &host(|a, b| a * b.re))?;
    check.record_floats(&(&a / &b)?)?;

    let far = |random: &mut Random| [random.scaled_f64(-500..500), random.scaled_f64(-500..500)];
    let [x, y] = [(); 2].map(|()| check.random.vec(1000, far));
    let quotients =
        check.record_floats(&(&upload_complex(check, &x)? / upload_complex(check, &y)?)?)?;
    for ((&got, &x), &y) in quotients.as_chunks().0.iter().zip(&x).zip(&y) {
        let exact = Exact::of(x).over(&Exact::of(y));
        let error =
            (Exact::of(got).plus(&exact.scaled(-1.0)).abs() / exact.abs()).to_f64() / f64::EPSILON;
        assert!(error <= 4.0, "{x:?} / {y:?} is {got:?}, {error} ULPs off");
    }
    Ok(())
}

type Move<'a> = &'a dyn Fn(&AnyArray) -> isobit::Result<AnyArray>;

/// Each way to move elements takes both parts alike.
fn complex_moves(check: &mut Check) -> Outcome {
    let x = check.random.vec(60, |random| [f64::hostile(random), f64::hostile(random)]);
    let (z, numbers) = (
        upload_complex(check, &x)?.reshape([6, 10])?,
        AnyArray::arange(&check.device, 60, DType::U32)?.reshape([6, 10])?,
    );
    let (indices, keys) =
        (check.untyped(&[3, -1, 0, 3])?, check.drawn_bits(&[6, 10], DType::U8)?.1);
    let moves: [Move<'_>; 9] = [
        &|a| a.t().flatten(),
        &|a| a.slice(s![1..;2, ..;-3])?.copy(),
        &|a| a.take(&indices, Some(1), Some(OutOfRange::Wrap)),
        &|a| a.extract(&keys.less(99u8)?),
        &|a| AnyArray::stack([a, &a.flip(0)?], 1),
        &|a| keys.less(99u8)?.select(a, a.roll(7, None)?),
        &|a| keys.sort_by_key(a, Sort::descending()).map(|both| both.1),
        &|a| a.tile([2, 1])?.repeat(2, Some(1)),
        &|a| {
            let mut target = a.clone();
            target.put(&indices, a.slice(s![..4])?, Some(0), None)?;
            target.assign(s![.., 2], a.slice(s![.., 9])?).map(|()| target)
        },
    ];
    for (number, change) in moves.into_iter().enumerate() {
        let expected = oracle::gather(&x, &change(&numbers)?.downcast()?.to_vec()?);
        same_complex(check, &format!("move {number}"), &change(&z)?, &expected)?;
    }
    let nonzero = x.iter().filter(|z| z[0] != 0.0 || z[1] != 0.0).count() as u64;
    check.same("count_nonzero", z.count_nonzero(..)?.downcast()?, &[nonzero])?;
    let narrowed =
        |z: [f64; 2]| Complex::new(oracle::canonical(z[0] as f32), oracle::canonical(z[1] as f32));
    check.each("cast", z.cast(DType::Complex32)?.downcast()?, &x, narrowed)
}
