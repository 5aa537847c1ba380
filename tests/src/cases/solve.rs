//! Factorisations and linear systems.

use isobit::Triangle;

use crate::Outcome;
use crate::check::{Check, refused};
use crate::data::Random;
use crate::oracle::linear::{self, backward_error, substitute, textbook_solve};
use crate::oracle::{gather, map_lines};

cases! { "solve": Quick small, Normal orders, Normal scaled, Normal accuracy, Normal bad_pivots, Heavy large }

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
    a.assign(isobit::s![41, 41], 0.0)?;
    refused(a.inv(), &["singular", "pivot 41"])?;
    refused(a.solve_triangular(&a, Triangle::Lower), &["singular", "pivot 41"])?;
    refused(a.cholesky(), &["not positive definite", "pivot 41"])?;
    a.assign(isobit::s![35, 35], -2.0)?;
    refused(a.cholesky(), &["not positive definite", "pivot 35"])
}

/// Orders at which a thread holds several rows of a panel, against the CPU backend, which the
/// other cases hold to the recipe.
fn large(check: &mut Check) -> Outcome {
    for n in [1100, 2100, 4200, 8300] {
        if 4 * n as u64 * n as u64 <= check.device.info().max_array_bytes {
            let (_, a) = check.drawn(&[n, n], Random::uniform)?;
            let solved = |a: isobit::Array<f32>| a.solve(&a.slice(isobit::s![0])?)?.to_vec();
            crate::check::compare(
                n,
                &solved(a.clone())?,
                &solved(a.to_device(&isobit::Device::cpu())?)?,
                |_| String::new(),
            )?;
        }
    }
    Ok(())
}
