//! The QR factorisation and least squares.

use isobit::{DType, Error};

use crate::Outcome;
use crate::check::{Check, refused};
use crate::oracle::field::Field;
use crate::oracle::householder::{Factors, least_norm};
use crate::oracle::linear::matmul;
use crate::oracle::{from_lines, lines, map_lines};

cases! { "qr":
    Normal singles, Normal doubles, Normal complex, Normal edges, Normal ranks, Normal longley, Heavy panels,
}

fn uniform<T: Field>(check: &mut Check, len: usize) -> Vec<T> {
    check.random.vec(len, |random| T::of_parts([random.uniform_f64(), random.uniform_f64()]))
}

/// Compares the factors of a batch of `m x n` matrices with the recipe, and shows that the recipe is right.
fn factors_against_recipe<T: Field>(check: &mut Check, x: &[T], [m, n]: [usize; 2]) -> Outcome {
    let (steps, mut all_q, mut all_r) = (m.min(n), Vec::new(), Vec::new());
    for matrix in x.chunks(m * n) {
        let columns = lines(matrix, [1, m, n]);
        let factors = Factors::new(columns.clone());
        let (q, r) =
            (from_lines(&factors.q(), [1, m, steps]), from_lines(&factors.r(), [1, steps, n]));
        let tolerance = 8.0 * (m as f64).sqrt() * T::EPSILON;
        let largest = Vec::from_iter(
            columns.iter().map(|column| column.iter().fold(0.0, |most: f64, x| most.max(x.size()))),
        );
        for (e, product) in matmul(&q, &r, [m, steps, n]).into_iter().enumerate() {
            assert!(product.plus(matrix[e].negated()).size() <= tolerance * largest[e % n]);
        }
        let adjoint = Vec::from_iter(factors.q().concat().into_iter().map(T::conj));
        for (e, product) in matmul(&adjoint, &q, [steps, m, steps]).into_iter().enumerate() {
            assert!(
                product.plus(T::of_parts([-f64::from(e / steps == e % steps), 0.0])).size()
                    <= tolerance
            );
        }
        all_q.extend(q);
        all_r.extend(r);
    }
    let (q, r) = check.upload_floats(x, &[x.len() / (m * n), m, n])?.qr()?;
    check.same_floats("r", &r, &all_r)?;
    check.same_floats("q", &q, &all_q)
}

fn against_recipes<T: Field>(check: &mut Check, [batch, m, n]: [usize; 3]) -> Outcome {
    let (x, y) = (uniform::<T>(check, batch * m * n), uniform::<T>(check, batch * m * 2));
    factors_against_recipe(check, &x, [m, n])?;

    let mut expected = Vec::new();
    for (matrix, sides) in x.chunks(m * n).zip(y.chunks(m * 2)) {
        let (rows, columns) = (lines(matrix, [m, n, 1]), lines(matrix, [1, m, n]));
        let factors = Factors::new(columns.clone());
        let solve = |b: &Vec<T>| if m < n { least_norm(&rows, b) } else { factors.solve(b) };
        let solutions =
            from_lines(&Vec::from_iter(lines(sides, [1, m, 2]).iter().map(solve)), [1, n, 2]);

        // The residual is orthogonal to every column.
        let products = matmul(matrix, &solutions, [m, n, 2]);
        let residuals =
            Vec::from_iter(products.iter().zip(sides).map(|(x, b)| x.plus(b.negated())));
        let adjoint = Vec::from_iter(columns.concat().into_iter().map(T::conj));
        let largest = solutions.iter().fold(1.0, |most: f64, x| most.max(x.size()));
        let tolerance = 2.0 * (m * n) as f64 * T::EPSILON * largest;
        assert!(matmul(&adjoint, &residuals, [n, m, 2]).iter().all(|x| x.size() <= tolerance));
        expected.extend(solutions);
    }
    let (a, b) =
        (check.upload_floats(&x, &[batch, m, n])?, check.upload_floats(&y, &[batch, m, 2])?);
    check.same_floats("lstsq", &a.lstsq(&b)?, &expected)
}

fn singles(check: &mut Check) -> Outcome {
    against_recipes::<f32>(check, [2, 45, 35])?;
    against_recipes::<f32>(check, [2, 300, 3])?;
    against_recipes::<f32>(check, [2, 4, 7])
}

fn doubles(check: &mut Check) -> Outcome {
    against_recipes::<f64>(check, [2, 9, 5])
}

fn complex(check: &mut Check) -> Outcome {
    against_recipes::<[f32; 2]>(check, [2, 6, 4])
}

/// Several panels, and columns of several levels of chunks.
fn panels(check: &mut Check) -> Outcome {
    against_recipes::<f32>(check, [1, 1100, 70])?;
    against_recipes::<f64>(check, [2, 67, 67])?;
    against_recipes::<f64>(check, [2, 70_000, 3])?;
    against_recipes::<[f32; 2]>(check, [1, 640, 9])?;
    against_recipes::<[f32; 2]>(check, [2, 40, 50])?;
    against_recipes::<[f64; 2]>(check, [1, 60, 37])?;
    against_recipes::<[f64; 2]>(check, [3, 3, 5])
}

fn edges(check: &mut Check) -> Outcome {
    // Columns at both ends of the range, one of zeros, one that repeats, and rows that fall off steeply.
    let (m, n) = (7, 5);
    let mut columns = lines(&uniform::<f32>(check, m * n), [1, m, n]);
    columns[0].iter_mut().for_each(|x| *x *= 1e38);
    columns[1].iter_mut().for_each(|x| *x *= 1e-30);
    columns[2].fill(0.0);
    columns[4] = columns[3].clone();
    let graded =
        |column: &[f32]| column.iter().zip(0..).map(|(x, i)| x * 1e-6f32.powi(i)).collect();
    let x = [from_lines(&columns, [1, m, n]), map_lines(&uniform(check, m * n), [1, m, n], graded)]
        .concat();
    factors_against_recipe(check, &x, [m, n])?;

    // As in LAPACK, a column with nothing to clear is not reflected.
    let upper = [2.0, 3.0, 0.0, -4.0f32];
    let (q, r) = check.upload(&upper, &[2, 2])?.qr()?;
    check.same("the identity", q, &[1.0, 0.0, 0.0, 1.0])?;
    check.same("itself", r, &upper)?;

    let a = check
        .upload(&[1.0, 2.0, 3.0, 5.0, 7.0, 1.0, 0.1, 0.3, 0.2, 0.6, 0.7, 2.1f32], &[2, 3, 2])?;
    let error = a.lstsq(&check.device.ones([3])?).err();
    assert_eq!(error, Some(Error::RankDeficient { matrix: Some(1), line: 1 }));
    refused(
        check.device.zeros::<f32>([2, 3])?.lstsq(&check.device.ones([2])?),
        &["the matrix", "full rank", "column 0"],
    )?;
    refused(a.lstsq(&check.device.ones([2])?), &["lstsq", "[2, 3, 2]", "[2]"])?;
    refused(check.device.ones::<f32>([3])?.qr(), &["qr needs a matrix", "[3]"])?;
    refused(a.as_any().cast(DType::I32)?.qr(), &["no qr for i32"])?;

    let none = check.device.zeros::<f32>([0, 3])?;
    assert_eq!(
        [none.qr()?.0.shape(), none.qr()?.1.shape(), none.t().qr()?.0.shape()],
        [[0, 0], [0, 3], [3, 0]]
    );
    check.same("no equations", none.lstsq(&check.device.zeros([0])?)?, &[0.0; 3])
}

fn ranks(check: &mut Check) -> Outcome {
    // The last column is small, and the difference of the first two.
    let years = Vec::from_iter((2000..2020).map(|year| year as f32));
    let with_last = |last: fn(f32) -> f32| {
        Vec::from_iter(years.iter().flat_map(|&year| [year, 1.0, last(year)]))
    };
    let b = check.upload(&years, &[20])?;
    let error = check.upload(&with_last(|year| year - 2010.0), &[20, 3])?.lstsq(&b).err();
    assert_eq!(error, Some(Error::RankDeficient { matrix: None, line: 2 }));
    // A parabola in years is badly conditioned, and has full rank.
    check.upload(&with_last(|year| year * year), &[20, 3])?.lstsq(&b)?;

    // Equations at both ends of the range. Each solution is a quarter of the ratio.
    let a = check
        .upload(&[2f32.powi(127), f32::from_bits(1), 0.25].map(|x| [x; 4]).concat(), &[3, 1, 4])?;
    let b = check.upload(&[2f32.powi(127), f32::from_bits(1), 2f32.powi(127)], &[3, 1, 1])?;
    check.same("wide", a.lstsq(&b)?, &[0.25, 0.25, 2f32.powi(127)].map(|x| [x; 4]).concat())
}

/// Longley's employment data of 1967, and the coefficients that NIST's Statistical Reference Datasets certify.
fn longley(check: &mut Check) -> Outcome {
    // Employment, and then prices, national product, unemployment, the armed forces and the population, from 1947 on.
    const YEARS: [[f64; 6]; 16] = [
        [60323.0, 83.0, 234289.0, 2356.0, 1590.0, 107608.0],
        [61122.0, 88.5, 259426.0, 2325.0, 1456.0, 108632.0],
        [60171.0, 88.2, 258054.0, 3682.0, 1616.0, 109773.0],
        [61187.0, 89.5, 284599.0, 3351.0, 1650.0, 110929.0],
        [63221.0, 96.2, 328975.0, 2099.0, 3099.0, 112075.0],
        [63639.0, 98.1, 346999.0, 1932.0, 3594.0, 113270.0],
        [64989.0, 99.0, 365385.0, 1870.0, 3547.0, 115094.0],
        [63761.0, 100.0, 363112.0, 3578.0, 3350.0, 116219.0],
        [66019.0, 101.2, 397469.0, 2904.0, 3048.0, 117388.0],
        [67857.0, 104.6, 419180.0, 2822.0, 2857.0, 118734.0],
        [68169.0, 108.4, 442769.0, 2936.0, 2798.0, 120445.0],
        [66513.0, 110.8, 444546.0, 4681.0, 2637.0, 121950.0],
        [68655.0, 112.6, 482704.0, 3813.0, 2552.0, 123366.0],
        [69564.0, 114.2, 502601.0, 3931.0, 2514.0, 125368.0],
        [69331.0, 115.7, 518173.0, 4806.0, 2572.0, 127852.0],
        [70551.0, 116.9, 554894.0, 4007.0, 2827.0, 130081.0],
    ];
    const CERTIFIED: [f64; 7] = [
        -3482258.63459582,
        15.0618722713733,
        -0.0358191792925910,
        -2.02022980381683,
        -1.03322686717359,
        -0.0511041056535807,
        1829.15146461355,
    ];
    let row = |(figures, year): (&[f64; 6], i32)| [&[1.0], &figures[1..], &[year.into()]].concat();
    let a =
        check.upload_floats(&Vec::from_iter(YEARS.iter().zip(1947..).flat_map(row)), &[16, 7])?;
    let b = check.upload_floats(&YEARS.map(|figures| figures[0]), &[16])?;
    for (got, certified) in check.record_floats(&a.lstsq(&b)?)?.into_iter().zip(CERTIFIED) {
        assert!((got / certified - 1.0).abs() < 1e-10, "{got} is not {certified}");
    }
    Ok(())
}
