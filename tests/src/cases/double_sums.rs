//! The exact dot products and running sums of `f64`s and of complex numbers, and the statistics of `f64`s.

use isobit::{AnyArray, Complex32, DType, Ddof};

use super::double::{same_complex, upload_complex};
use crate::Outcome;
use crate::check::Check;
use crate::data::{Draw, Random, Sample};
use crate::oracle::exact::{self, Sum};
use crate::oracle::precise::Big;
use crate::oracle::real::{F64, ROUNDED_IN_F64, ulps};
use crate::oracle::{lines, map_lines, reduce_lines};

cases! { "double_sums":
    Quick few_terms, Normal many_terms, Normal long_columns, Normal cancelling, Normal complex,
    Normal statistics, Normal zeros, Heavy long_lines, Normal complex_lines,
    Normal long_softmax, Normal middling_lines,
}

/// Ordinary data, data that two `f64`s cannot sum, the ends of the range, and ties.
const DRAWS: [Draw<f64>; 7] = [
    Random::uniform_f64,
    |random| random.scaled_f64(-60..60),
    |random| random.scaled_f64(-1023..1024),
    |random| random.scaled_f64(-560..-500),
    |random| random.scaled_f64(-1023..-1000),
    |random| {
        random.pick(&[
            1.0,
            -1.0,
            f64::EPSILON / 2.0,
            -f64::EPSILON / 4.0,
            1e-200,
            0.0,
            -0.0,
            f64::MAX,
            f64::MIN,
        ])
    },
    |random| if random.below(300) == 0 { f64::hostile(random) } else { random.uniform().into() },
];

fn on_block(check: &mut Check, block: [usize; 3], x: &[f64], y: &[f64]) -> Outcome {
    let (a, b) = (check.untyped(x)?.reshape(block)?, check.untyped(y)?.reshape(block)?);
    let dots: Vec<f64> =
        lines(x, block).iter().zip(lines(y, block)).map(|(x, y)| exact::dot_f64(x, &y)).collect();
    check.same(format!("vecdot of {block:?}"), a.vecdot(&b, 1)?.downcast()?, &dots)?;
    check.same(
        format!("cumsum of {block:?}"),
        a.cumsum(Some(1))?.downcast()?,
        &map_lines(x, block, exact::cumsum_f64),
    )
}

fn on_blocks(check: &mut Check, blocks: &[[usize; 3]]) -> Outcome {
    for &block in blocks {
        for draw in DRAWS {
            let [x, y] = [(); 2].map(|()| check.random.vec(block.iter().product(), draw));
            on_block(check, block, &x, &y)?;
        }
    }
    Ok(())
}

fn few_terms(check: &mut Check) -> Outcome {
    on_blocks(check, &[[2, 0, 3], [1, 1, 1], [40, 3, 1], [1, 700, 1], [2, 50, 5]])
}

fn many_terms(check: &mut Check) -> Outcome {
    on_blocks(check, &[[1, 20_011, 1], [3, 2100, 1], [1, 1500, 3], [1, 5, 700]])
}

/// A warp takes each line, on CUDA.
fn middling_lines(check: &mut Check) -> Outcome {
    on_blocks(check, &[[9, 65, 1], [5, 1024, 1]])
}

/// Neighbouring threads take neighbouring columns. They have no digest.
fn long_columns(check: &mut Check) -> Outcome {
    on_blocks(&mut Check::new(&check.device, "long_columns"), &[[2, 1030, 8]])
}

fn long_lines(check: &mut Check) -> Outcome {
    on_blocks(check, &[[1, 1_200_007, 1], [600, 700, 1], [1, 9000, 70]])
}

/// The second half takes the first away, so that one small term is left.
fn cancelling(check: &mut Check) -> Outcome {
    for (len, draw) in [(3, DRAWS[2]), (900, DRAWS[0]), (900, DRAWS[1]), (4000, DRAWS[2])] {
        let [x, y] = [(); 2].map(|()| check.random.vec(len, draw));
        let x = [&x[..], &[3e-310], &x.iter().map(|x| -x).collect::<Vec<_>>()].concat();
        let y = [&y[..], &[0.75], &y].concat();
        on_block(check, [1, x.len(), 1], &x, &y)?;
        let backwards = |values: &[f64]| Ok::<_, crate::Failure>(check.untyped(values)?.flip(0)?);
        check.same(
            "dot of views",
            backwards(&x)?.dot(&backwards(&y)?)?.downcast()?,
            &[3e-310 * 0.75],
        )?;
    }
    Ok(())
}

/// Running sums of `Complex64`s along each axis of an array that has as many as any can.
fn complex_lines(check: &mut Check) -> Outcome {
    let x = check.random.vec(256, |random| [(); 2].map(|()| random.scaled_f64(-40..40)));
    let a = upload_complex(check, &x)?.reshape([2; 8])?;
    for axis in 0..8 {
        let block = [1 << axis, 2, 128 >> axis];
        let running =
            |line: &[[f64; 2]]| vec![line[0], [0, 1].map(|part| line[0][part] + line[1][part])];
        same_complex(
            check,
            "cumsum",
            &a.cumsum(Some(axis))?.flatten()?,
            &map_lines(&x, block, running),
        )?;
    }
    Ok(())
}

/// Rows that are too long for a CPU's cache have the bits of the steps.
fn long_softmax(check: &mut Check) -> Outcome {
    let exp = ROUNDED_IN_F64.iter().find(|function| function.name == "exp").expect("it is listed");
    let steps = |line: &[f64]| {
        let largest = crate::oracle::largest(line);
        let powers = Vec::from_iter(line.iter().map(|x| exp.rounded_f64(x - largest)));
        let sum = Sum::of(&powers).over_f64(1);
        powers.iter().map(|power| power / sum).collect()
    };
    for block in [[1, 33_000, 1], [1, 1030, 3]] {
        let x = check.random.vec(block.iter().product(), |random| 9.0 * random.uniform_f64());
        let got = check.untyped(&x)?.reshape(block)?.softmax(1)?;
        check.same(format!("{block:?}"), got.downcast()?, &map_lines(&x, block, steps))?;
    }
    Ok(())
}

fn complex(check: &mut Check) -> Outcome {
    let [x, y] = [(); 2]
        .map(|()| check.random.vec(600, |random| [(); 2].map(|()| random.scaled_f64(-40..40))));
    let (a, b) = (upload_complex(check, &x)?, upload_complex(check, &y)?);
    let turned: Vec<[f64; 2]> = y.iter().map(|&[real, imag]| [imag, -real]).collect();
    let dot = [&y, &turned].map(|other| exact::dot_f64(x.as_flattened(), other.as_flattened()));
    same_complex(check, "dot", &a.dot(&b)?, &[dot])?;
    let parts = [0, 1].map(|part| x.iter().map(|z| z[part]).collect::<Vec<_>>());
    let [real, imag] = parts.each_ref().map(|part| exact::cumsum_f64(part));
    same_complex(
        check,
        "cumsum",
        &a.cumsum(None)?,
        &real.iter().zip(imag).map(|(&real, imag)| [real, imag]).collect::<Vec<_>>(),
    )?;
    same_complex(
        check,
        "mean",
        &a.mean(..)?,
        &[parts.each_ref().map(|part| Sum::of(part).over_f64(600))],
    )?;

    let block = [4, 50, 3];
    let draw =
        |random: &mut Random| Complex32::new(random.scaled(100..150), random.scaled(100..150));
    let ((x, a), (y, b)) = (check.drawn(&block, draw)?, check.drawn(&block, draw)?);
    let dot = |(x, y): (&Vec<Complex32>, Vec<Complex32>)| {
        let turned: Vec<Complex32> = y.iter().map(|z| Complex32::new(z.im, -z.re)).collect();
        let [real, imag] = [y, turned]
            .map(|other| exact::dot(bytemuck::cast_slice(x), bytemuck::cast_slice(&other)));
        Complex32::new(real, imag)
    };
    check.same(
        "vecdot",
        a.vecdot_axis(&b, 1)?,
        &lines(&x, block).iter().zip(lines(&y, block)).map(dot).collect::<Vec<_>>(),
    )?;
    let running = |line: &[Complex32]| {
        let (real, imag): (Vec<f32>, Vec<f32>) = line.iter().map(|z| (z.re, z.im)).unzip();
        exact::cumsum(&real)
            .into_iter()
            .zip(exact::cumsum(&imag))
            .map(|(real, imag)| Complex32::new(real, imag))
            .collect()
    };
    check.same("cumsum of Complex32", a.cumsum_axis(1)?, &map_lines(&x, block, running))
}

fn total(values: impl Iterator<Item = Big>) -> Big {
    values.fold(0.0.into(), |sum, value| sum + value)
}

fn variance(line: &[f64], ddof: usize) -> Big {
    let mean = total(line.iter().map(|&x| x.into())) / line.len() as f64;
    total(line.iter().map(|&x| (&mean - x) * (&mean - x))) / (line.len() - ddof) as f64
}

fn close(check: &mut Check, what: &str, got: &AnyArray, exact: &[Big], bound: f64) -> Outcome {
    assert_eq!((got.dtype(), got.len()), (DType::F64, exact.len()), "{what}");
    for (got, exact) in check.record_floats(got)?.into_iter().zip(exact) {
        let error = ulps(got, exact, F64);
        assert!(error <= bound, "{what} is {got:e}, {error} ULPs from {:e}", exact.to_f64());
    }
    Ok(())
}

fn statistics(check: &mut Check) -> Outcome {
    let offset: Draw<f64> = |random| 1e12 + random.uniform_f64();
    for (block, draw) in [
        ([9, 70, 1], DRAWS[0]),
        ([9, 70, 1], DRAWS[2]),
        ([9, 70, 1], DRAWS[4]),
        ([9, 70, 1], offset),
        ([1, 5000, 2], offset),
    ] {
        let x = check.random.vec(block.iter().product(), draw);
        let a = check.untyped(&x)?.reshape(block)?;
        close(
            check,
            "var",
            &a.var(Ddof(1), 1)?,
            &reduce_lines(&x, block, |line| variance(line, 1)),
            3.0,
        )?;
        close(
            check,
            "std",
            &a.std(Ddof(0), 1)?,
            &reduce_lines(&x, block, |line| variance(line, 0).sqrt()),
            2.0,
        )?;
        let norm = |line: &[f64]| total(line.iter().map(|&x| Big::from(x) * x)).sqrt();
        close(check, "norm", &a.norm(1)?, &reduce_lines(&x, block, norm), 1.5)?;
    }

    // The differences from the largest of these are exact.
    let x = check.random.vec(4 * 50, |random| 900.0 + 8.0 * random.uniform_f64());
    let (a, rows) = (check.untyped(&x)?.reshape([4, 50])?, x.chunks(50));
    let sum_of_powers = |row: &[f64]| total(row.iter().map(|&x| Big::from(x).exp()));
    let each = |value: &dyn Fn(&[f64], f64) -> Big| -> Vec<Big> {
        rows.clone().flat_map(|row| row.iter().map(move |&x| value(row, x))).collect()
    };
    let sums: Vec<Big> = rows.clone().map(sum_of_powers).collect();
    let shares: Vec<Big> =
        x.iter().enumerate().map(|(i, &x)| Big::from(x).exp() / &sums[i / 50]).collect();
    close(check, "softmax", &a.softmax(1)?, &shares, 3.0)?;
    close(
        check,
        "logsumexp",
        &a.logsumexp(1)?,
        &sums.iter().map(Big::log).collect::<Vec<_>>(),
        1.0,
    )?;
    let mean = |row: &[f64], power: fn(f64) -> Big| total(row.iter().map(|&x| power(x))) / 50.0;
    let over_rms = each(&|row, x| Big::from(x) / (mean(row, |x| Big::from(x) * x) + 0.5).sqrt());
    close(check, "rms_norm", &a.rms_norm(1.0f64, 0.5)?, &over_rms, 4.0)?;
    let standardised = each(&|row, x| {
        (Big::from(x) - mean(row, Big::from)) / (variance(row, 0) + 0.5).sqrt() + 8.0
    });
    close(check, "layer_norm", &a.layer_norm(1.0f64, 8.0f64, 0.5)?, &standardised, 2.0)
}

/// Products that are exactly 0, that cancel, or that round to 0 alone and yet count.
fn zeros(check: &mut Check) -> Outcome {
    let block = [40, 16, 1];
    for size in [1.0, 1e-200, 1.5e-162] {
        let draw = |random: &mut Random| random.pick(&[0.0, 0.0, -0.0, size, -size]);
        let [x, y] = [(); 2].map(|()| check.random.vec(block.iter().product(), draw));
        on_block(check, block, &x, &y)?;
    }
    Ok(())
}
