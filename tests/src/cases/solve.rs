//! Factorisations and linear systems.

use isobit::{DeviceKind, Triangle, map, s};

use crate::Outcome;
use crate::check::{Check, compare, refused};
use crate::data::Random;
use crate::oracle::linear::{self, backward_error, substitute, textbook_solve};
use crate::oracle::{NAN, canonical, gather, map_lines};

cases! { "solve":
    Quick small, Normal orders, Normal scaled, Normal accuracy, Normal bad_pivots, Normal nans,
    Normal updates, Normal sparse, Normal many_sides, Normal tall_pivots, Heavy large, Heavy tall_panels,
}

fn against_recipes(
    check: &mut Check,
    n: usize,
    cols: usize,
    draw: impl Fn(&mut Random) -> f32,
) -> Outcome {
    let ((x, a), (y, b)) = (check.drawn(&[n, n], &draw)?, check.drawn(&[n, cols], &draw)?);
    let ((packed, rows), lu) = (linear::lu(&x, n), a.lu()?);
    let all: Vec<(usize, usize)> = (0..n * n).map(|e| (e / n, e % n)).collect();
    check.same(format!("rows of {n}"), lu.rows().clone(), &rows)?;
    check.each("u", lu.u()?, &all, |(i, j)| if i <= j { packed[i][j] } else { 0.0 })?;
    check.each(
        "l",
        lu.l()?,
        &all,
        |(i, j)| if i > j { packed[i][j] } else { f32::from(i == j) },
    )?;
    let solved = |b: &[f32]| {
        substitute(&packed, &substitute(&packed, &gather(b, &rows), false, true), true, false)
    };
    check.same("solve", a.solve(&b)?, &map_lines(&y, [1, n, cols], solved))?;

    // Only the lower triangle is read, and a heavy diagonal makes it positive definite.
    let heavy = x.iter().fold(0.0f32, |most, x| most.max(x.abs())) * n as f32;
    let x: Vec<f32> = all.iter().map(|&(i, j)| if i == j { heavy } else { x[i * n + j] }).collect();
    let (root, expected) = (check.upload(&x, &[n, n])?.cholesky()?, linear::cholesky(&x, n));
    check.same("cholesky", root.clone(), &expected)?;
    let transposed: Vec<Vec<f32>> = crate::oracle::lines(&expected, [1, n, n]);
    let back = map_lines(&y, [1, n, cols], |b| substitute(&transposed, b, true, false));
    check.same("triangular", root.t().solve_triangular(&b, Triangle::Upper)?, &back)
}

fn small(check: &mut Check) -> Outcome {
    against_recipes(check, 70, 3, Random::uniform)
}

fn orders(check: &mut Check) -> Outcome {
    for (n, cols) in
        [(1, 1), (2, 70), (31, 1), (32, 33), (33, 2), (64, 1), (97, 65), (164, 4), (301, 1)]
    {
        against_recipes(check, n, cols, Random::uniform)?;
    }
    check.same("empty", check.device.zeros::<f32>([0, 0])?.inv()?, &[])
}

/// Subnormal elements, and ties among the pivots.
fn scaled(check: &mut Check) -> Outcome {
    against_recipes(check, 40, 2, |random| random.uniform() * 1e-38)?;
    against_recipes(check, 70, 2, |random| random.pick(&[0.0, 0.0, 1.0, -1.0]))
}

fn accuracy(check: &mut Check) -> Outcome {
    let n = 120;
    let (x, y) =
        (check.random.vec(n * n, Random::uniform), check.random.vec(n * n, Random::uniform));
    // Rows that shrink by a tenth each give a product with a condition number past 10^5.
    let shrunk: Vec<f32> = y
        .chunks(n)
        .scan(1.0f32, |scale, row| {
            *scale *= 0.9;
            Some(row.iter().map(|y| y * *scale).collect::<Vec<_>>())
        })
        .flatten()
        .collect();
    let hilbert: Vec<f32> = (0..100).map(|e| 1.0 / (e / 10 + e % 10 + 1) as f32).collect();
    for matrix in [linear::matmul(&x, &shrunk, [n; 3]), x, hilbert] {
        let n = matrix.len().isqrt();
        let (sides, b) = check.drawn(&[8, n], Random::uniform)?;
        let got = check.record(&check.upload(&matrix, &[n, n])?.solve(&b.t())?.t())?;
        let worst = |solutions: &[f32]| {
            solutions
                .chunks(n)
                .zip(sides.chunks(n))
                .map(|(x, b)| backward_error(&matrix, x, b))
                .fold(0.0, f64::max)
        };
        let reference: Vec<f32> =
            sides.chunks(n).flat_map(|b| textbook_solve(&matrix, b)).collect();
        assert!(got.iter().all(|x| x.is_finite()));
        assert!(
            worst(&got) <= 4.0 * worst(&reference),
            "{:e} against {:e}",
            worst(&got),
            worst(&reference)
        );
    }
    Ok(())
}

fn bad_pivots(check: &mut Check) -> Outcome {
    let mut a = check.device.eye::<f32>(50)?;
    a.assign(s![41, 41], 0.0)?;
    refused(a.inv(), &["singular", "pivot 41"])?;
    refused(a.solve_triangular(&a, Triangle::Lower), &["singular", "pivot 41"])?;
    refused(a.cholesky(), &["not positive definite", "pivot 41"])?;
    a.assign(s![35, 35], -2.0)?;
    refused(a.cholesky(), &["not positive definite", "pivot 35"])
}

/// Whatever NaN goes in, the canonical one comes out, in the row that meets no arithmetic too.
fn nans(check: &mut Check) -> Outcome {
    for (n, row, col) in [(1, 0, 0), (4, 0, 0), (4, 0, 3), (33, 0, 31), (33, 0, 32), (70, 40, 69)] {
        for bits in [0xFFC0_0001, 0x7F80_0001] {
            let mut x: Vec<f32> = (0..n * n).map(|e| f32::from(e / n == e % n)).collect();
            x[row * n + col] = f32::from_bits(bits);
            let (packed, _) = linear::lu(&x, n);
            let all: Vec<(usize, usize)> = (0..n * n).map(|e| (e / n, e % n)).collect();
            let u = check.upload(&x, &[n, n])?.lu()?.u()?;
            assert_eq!(u.slice(s![row, col])?.item()?.to_bits(), NAN.to_bits());
            check.each(
                "u",
                u,
                &all,
                |(i, j)| if i <= j { canonical(packed[i][j]) } else { 0.0 },
            )?;
        }
    }
    Ok(())
}

/// An order past the deepest update.
fn updates(check: &mut Check) -> Outcome {
    against_recipes(check, 547, 36, Random::uniform)
}

/// Zeros of either sign, and a few tiny values, so that one update has panels of every kind.
fn sparse(check: &mut Check) -> Outcome {
    let draw = |random: &mut Random| {
        let scale = random.pick(&[0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0]);
        let is_tiny = random.bits().is_multiple_of(1000);
        random.uniform() * if is_tiny { 1e-39 } else { scale }
    };
    against_recipes(check, 270, 5, draw)
}

/// So many right-hand sides that a large GPU splits the triangle. They repeat a few columns.
fn many_sides(check: &mut Check) -> Outcome {
    const DISTINCT: usize = 7;
    if check.device.info().kind == DeviceKind::Software {
        return Ok(());
    }
    for (n, copies) in [(300, 1900), (263, 1901)] {
        let mut x = check.random.vec(n * n, Random::uniform);
        x.iter_mut().step_by(n + 1).for_each(|diagonal| *diagonal = n as f32);
        let (y, b) = check.drawn(&[n, 1, DISTINCT], Random::uniform)?;
        let b = b.broadcast_to([n, copies, DISTINCT])?.reshape([n, copies * DISTINCT])?;
        let rows: Vec<Vec<f32>> = x.chunks(n).map(<[f32]>::to_vec).collect();
        let a = check.upload(&x, &[n, n])?;
        for half in [Triangle::Lower, Triangle::Upper] {
            let solved = |b: &[f32]| substitute(&rows, b, half == Triangle::Upper, false);
            let few = map_lines(&y, [1, n, DISTINCT], solved);
            let expected: Vec<f32> =
                few.chunks(DISTINCT).flat_map(|row| row.repeat(copies)).collect();
            for a in [a.clone(), a.t().copy()?.t()] {
                let got = a.solve_triangular(&b, half)?.to_vec()?;
                compare(format!("{half:?} of {n}"), &got, &expected, |_| String::new())?;
            }
        }
    }
    Ok(())
}

/// A panel that is too tall for one block to hold whole, with ties among its pivots.
fn tall_pivots(check: &mut Check) -> Outcome {
    let n = if check.device.info().kind == DeviceKind::Software { 1060 } else { 1600 };
    first_columns(check, n, |random| random.pick(&[0.0, 0.5, 1.0, -1.0]))
}

/// Orders that are too large for the oracle's recipe. The digest holds the bits.
fn large(check: &mut Check) -> Outcome {
    for n in [1100, 2100, 4200] {
        let ((x, a), (y, b)) =
            (check.drawn(&[n, n], Random::uniform)?, check.drawn(&[n], Random::uniform)?);
        let eye = check.device.eye::<f32>(n)?;
        let definite = map((&a, &a.t(), &eye), |a, t, eye| a + t + eye * n as f32)?;
        let root = definite.cholesky()?;
        let half = root.solve_triangular(&b, Triangle::Lower)?;
        let by_root = root.t().solve_triangular(&half, Triangle::Upper)?;
        for (matrix, solution) in [(x, a.solve(&b)?), (definite.to_vec()?, by_root)] {
            let error = backward_error(&matrix, &check.record(&solution)?, &y);
            assert!(error < 1e-5, "the backward error at order {n} is {error:e}");
        }
    }
    Ok(())
}

/// Each number of rows that a thread can hold of a panel.
fn tall_panels(check: &mut Check) -> Outcome {
    let info = check.device.info().clone();
    let most = if info.kind == DeviceKind::Gpu { info.max_array_bytes } else { 1 << 27 };
    for n in [1100, 2100, 4200, 8300, 16_500, 33_000] {
        if 4 * n as u64 * n as u64 > most {
            break;
        }
        first_columns(check, n, Random::uniform)?;
    }
    Ok(())
}

/// The first columns of the factors depend on no others, so the oracle can afford them at any order.
fn first_columns(check: &mut Check, n: usize, draw: fn(&mut Random) -> f32) -> Outcome {
    const COLS: usize = 70;
    let (x, left) = check.drawn(&[n, COLS], draw)?;
    let mut a = check.device.eye::<f32>(n)?;
    a.assign(s![.., ..COLS], &left)?;
    let ((packed, rows), lu) = (linear::lu(&x, COLS), a.lu()?);
    let got_rows = lu.rows().to_vec()?;
    compare(format!("rows of {n}"), &got_rows[..COLS], &rows[..COLS], |_| String::new())?;
    // Later pivots move the other rows again.
    let places = crate::oracle::argsort(&rows, false);
    let element = |e: usize| match (e / COLS, e % COLS) {
        (i, j) if i <= j => f32::from(i == j),
        (i, j) => packed[places[got_rows[i] as usize] as usize][j],
    };
    let expected: Vec<f32> = (0..n * COLS).map(element).collect();
    let got = lu.l()?.slice(s![.., ..COLS])?.to_vec()?;
    compare(format!("l of {n}"), &got, &expected, |_| String::new())?;
    Ok(())
}
