//! Factorisations, linear systems and determinants of each float type, and of batches.

use isobit::{AnyArray, Array, Complex32, ComplexMatrix, DeviceKind, Error, Triangle, s};

use crate::Outcome;
use crate::check::{Check, compare, refused};
use crate::data::{Random, Sample};
use crate::oracle::field::Field;
use crate::oracle::linear::{self, substitute};
use crate::oracle::{NAN, gather, map_lines};

cases! { "systems":
    Normal singles, Normal doubles, Normal complex_singles, Normal complex_doubles, Normal orders,
    Normal broadcasting, Normal statuses, Normal determinants, Normal complex_quotients, Heavy tall,
}

fn uniform<T: Field>(check: &mut Check, len: usize) -> Vec<T> {
    check.random.vec(len, |random| T::of_parts([random.uniform_f64(), random.uniform_f64()]))
}

fn solution<T: Field>(a: &[T], b: &[T], [n, cols]: [usize; 2]) -> Vec<T> {
    let (packed, rows) = linear::lu(a, n);
    map_lines(b, [1, n, cols], |b| {
        substitute(&packed, &substitute(&packed, &gather(b, &rows), false, true), true, false)
    })
}

/// The `prod` of the pivots, with the sign of the exchanges.
fn determinant<T: Field>(a: &[T], n: usize) -> T {
    let (packed, mut rows) = linear::lu(a, n);
    let mut sign = 1.0;
    for place in 0..n {
        while rows[place] as usize != place {
            let other = rows[place] as usize;
            rows.swap(place, other);
            sign = -sign;
        }
    }
    let mut factors = Vec::from_iter((0..n).map(|k| packed[k][k]));
    while factors.len() > 1 {
        factors =
            factors.chunks(8).filter_map(|block| block.iter().copied().reduce(T::times)).collect();
    }
    factors[0].each(|part| sign * part)
}

fn lu_against_recipe<T: Field>(check: &mut Check, [batch, n, cols]: [usize; 3]) -> Outcome {
    let (x, y) = (uniform::<T>(check, batch * n * n), uniform::<T>(check, batch * n * cols));
    let (a, b) =
        (check.upload_floats(&x, &[batch, n, n])?, check.upload_floats(&y, &[batch, n, cols])?);
    let (mut rows, mut l, mut u, mut solutions) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for (matrix, sides) in x.chunks(n * n).zip(y.chunks(n * cols)) {
        let (packed, order) = linear::lu(matrix, n);
        for (i, j) in (0..n * n).map(|e| (e / n, e % n)) {
            l.push(if i > j { packed[i][j] } else { T::of_parts([f64::from(i == j), 0.0]) });
            u.push(if i <= j { packed[i][j] } else { T::default() });
        }
        rows.extend(order);
        solutions.extend(solution(matrix, sides, [n, cols]));
    }
    let lu = a.lu()?;
    check.same("rows", lu.rows().clone(), &rows)?;
    check.same_floats("l", &lu.l()?, &l)?;
    check.same_floats("u", &lu.u()?, &u)?;
    check.same_floats("solve", &lu.solve(&b)?, &solutions)?;

    // The recipes are right too: each residual is as small as the sizes of its terms allow.
    for ((matrix, sides), solved) in
        x.chunks(n * n).zip(y.chunks(n * cols)).zip(solutions.chunks(n * cols))
    {
        let largest = solved.iter().fold(1.0, |most: f64, x| most.max(x.size()));
        for (product, side) in linear::matmul(matrix, solved, [n, n, cols]).into_iter().zip(sides) {
            assert!(product.plus(side.negated()).size() <= 4.0 * n as f64 * T::EPSILON * largest);
        }
    }
    Ok(())
}

/// Only the lower triangle is read, and a heavy diagonal makes it positive definite.
fn cholesky_against_recipe<T: Field>(check: &mut Check, batch: usize, n: usize) -> Outcome {
    let mut x = uniform::<T>(check, batch * n * n);
    for matrix in x.chunks_mut(n * n) {
        matrix
            .iter_mut()
            .step_by(n + 1)
            .for_each(|x| *x = x.plus(T::of_parts([2.0 * n as f64, 0.0])));
    }
    let roots: Vec<T> = x.chunks(n * n).flat_map(|matrix| linear::cholesky(matrix, n)).collect();
    check.same_floats("cholesky", &check.upload_floats(&x, &[batch, n, n])?.cholesky()?, &roots)?;

    let adjoint: Vec<T> = (0..n * n).map(|e| roots[e % n * n + e / n].conj()).collect();
    for (e, product) in linear::matmul(&roots[..n * n], &adjoint, [n; 3]).into_iter().enumerate() {
        assert!(e / n <= e % n || product.plus(x[e].negated()).size() <= n as f64 * T::EPSILON);
    }
    Ok(())
}

fn against_recipes<T: Field>(check: &mut Check, sizes: [usize; 3]) -> Outcome {
    lu_against_recipe::<T>(check, sizes)?;
    cholesky_against_recipe::<T>(check, sizes[0], sizes[1])
}

/// The matrices of the first batch have two panels, and those of the second are small.
fn singles(check: &mut Check) -> Outcome {
    against_recipes::<f32>(check, [2, 40, 3])?;
    against_recipes::<f32>(check, [9, 5, 2])
}

fn doubles(check: &mut Check) -> Outcome {
    against_recipes::<f64>(check, [2, 35, 2])
}

fn complex_singles(check: &mut Check) -> Outcome {
    against_recipes::<[f32; 2]>(check, [2, 34, 2])
}

fn complex_doubles(check: &mut Check) -> Outcome {
    against_recipes::<[f64; 2]>(check, [2, 3, 2])
}

/// Several panels, tiles and tasks. A software adapter takes only the first system, so they have no digest.
fn orders(check: &mut Check) -> Outcome {
    let own = &mut Check::new(&check.device, "orders");
    against_recipes::<f64>(own, [1, 66, 2])?;
    if check.device.info().kind == DeviceKind::Software {
        return Ok(());
    }
    against_recipes::<f32>(own, [34, 33, 1])?;
    against_recipes::<f64>(own, [1, 131, 21])?;
    against_recipes::<f64>(own, [5000, 4, 1])?;
    determinants_against_recipe::<f64>(own, 2, 75)?;
    against_recipes::<[f32; 2]>(own, [1, 64, 19])?;
    against_recipes::<[f64; 2]>(own, [2, 99, 7])
}

/// Panels that several blocks share, and each width of the kernels for small matrices. They have no digest.
fn tall(check: &mut Check) -> Outcome {
    let own = &mut Check::new(&check.device, "tall");
    against_recipes::<f64>(own, [2, 1060, 1])?;
    against_recipes::<f32>(own, [2, 1040, 33])?;
    against_recipes::<[f32; 2]>(own, [1, 1030, 2])?;
    against_recipes::<[f64; 2]>(own, [1, 530, 40])?;
    for sizes in [[37, 7, 9], [37, 16, 1], [37, 29, 3], [3, 32, 70]] {
        against_recipes::<f32>(own, sizes)?;
        against_recipes::<f64>(own, sizes)?;
        against_recipes::<[f32; 2]>(own, sizes)?;
        against_recipes::<[f64; 2]>(own, sizes)?;
    }
    Ok(())
}

fn broadcasting(check: &mut Check) -> Outcome {
    let (n, cols) = (2, 3);
    let (x, a) = check.drawn(&[4, 1, n, n], Random::uniform)?;
    let (y, b) = check.drawn(&[2, 1, 5, n, cols], Random::uniform)?;
    let each = |e: usize| {
        solution(
            &x[e / 5 % 4 * n * n..][..n * n],
            &y[(e / 20 * 5 + e % 5) * n * cols..][..n * cols],
            [n, cols],
        )
    };
    let solved = a.solve(&b)?;
    assert_eq!(solved.shape(), [2, 4, 5, n, cols]);
    check.same("both repeat", solved, &Vec::from_iter((0..40).flat_map(each)))?;

    let (y, b) = check.drawn(&[n], Random::uniform)?;
    let solved = a.solve(&b)?;
    assert_eq!(solved.shape(), [4, 1, n]);
    check.same(
        "a vector",
        solved,
        &Vec::from_iter(x.chunks(n * n).flat_map(|x| solution(x, &y, [n, 1]))),
    )?;
    let upper =
        |x: &[f32]| substitute(&Vec::from_iter(x.chunks(n).map(<[f32]>::to_vec)), &y, true, false);
    check.same(
        "triangular",
        a.solve_triangular(&b, Triangle::Upper)?,
        &Vec::from_iter(x.chunks(n * n).flat_map(upper)),
    )?;

    for shape in [[0, 3, 3], [3, 0, 0]] {
        let none = check.device.zeros::<f32>(shape)?;
        assert_eq!(none.inv()?.shape(), shape);
        assert_eq!(none.cholesky()?.shape(), shape);
        check.same("no status", none.inv_with_status()?.1, &vec![0; shape[0]])?;
        check.same("no pivots", none.det()?, &vec![1.0; shape[0]])?;
    }
    refused(
        a.solve(&check.device.ones([3, 1, n, 1])?),
        &["solve", "[4, 1, 2, 2]", "[3, 1, 2, 1]"],
    )?;
    refused(AnyArray::from(check.device.eye::<i32>(2)?).det(), &["no det for i32"])
}

fn statuses(check: &mut Check) -> Outcome {
    let diagonals = [[4.0, 16.0], [1.0, 0.0], [-0.0, 0.0], [1.0, -4.0f32]];
    let a = check.upload(&diagonals.map(|[x, y]| [x, 0.0, 0.0, y]).concat(), &[2, 2, 2, 2])?;
    assert_eq!(a.lu().err(), Some(Error::SingularInBatch { matrix: 1, pivot: 1 }));
    refused(a.solve_triangular(&a, Triangle::Lower), &["matrix 1", "singular", "pivot 1"])?;
    refused(a.slice(s![1])?.cholesky(), &["matrix 0", "not positive definite", "pivot 0"])?;

    let b = check.device.array(&[8.0, 8.0])?;
    let results = [a.solve_with_status(&b)?, a.solve_triangular_with_status(&b, Triangle::Lower)?];
    for (solutions, status) in results {
        assert_eq!(status.shape(), [2, 2]);
        check.same("status", status, &[0, 2, 1, 0])?;
        check.same("solutions", solutions, &[2.0, 0.5, NAN, NAN, NAN, NAN, 8.0, -2.0])?;
    }
    let (roots, status) = a.cholesky_with_status()?;
    check.same("status of cholesky", status, &[0, 2, 1, 2])?;
    check.same(
        "roots",
        roots,
        &[&[2.0, 0.0, 0.0, 4.0], &[NAN, 0.0, NAN, NAN].repeat(3)[..]].concat(),
    )?;

    let (lu, status) = check.upload(&[1.0f32, 2.0, 2.0, 4.0], &[2, 2])?.lu_with_status()?;
    check.same("one status", status, &[2])?;
    check.same("rows in order", lu.rows().clone(), &[0, 1])
}

fn determinants_against_recipe<T: Field>(check: &mut Check, batch: usize, n: usize) -> Outcome {
    let x = uniform::<T>(check, batch * n * n);
    let a = check.upload_floats(&x, &[batch, n, n])?;
    let expected = Vec::from_iter(x.chunks(n * n).map(|matrix| determinant(matrix, n)));
    check.same_floats("det", &a.det()?, &expected)?;

    let (signs, logarithms) = a.slogdet()?;
    let (signs, logarithms) = (check.record_floats(&signs)?, check.record_floats(&logarithms)?);
    for ((sign, logarithm), det) in signs.chunks(signs.len() / batch).zip(logarithms).zip(expected)
    {
        let size = det.parts()[0].hypot(det.parts()[1]);
        assert!((logarithm - size.ln()).abs() <= 2.0 * T::EPSILON * (1.0 + logarithm.abs()));
        assert!(
            sign.iter()
                .zip(det.parts())
                .all(|(sign, part)| (sign - part / size).abs() <= 2.0 * T::EPSILON)
        );
    }
    Ok(())
}

fn determinants(check: &mut Check) -> Outcome {
    determinants_against_recipe::<f64>(check, 6, 4)?;
    determinants_against_recipe::<[f32; 2]>(check, 6, 3)?;

    let (huge, tiny) = ((1u128 << 120) as f32, f32::from_bits(1 << 9));
    let diagonals = [
        ([huge, huge, tiny, -3.0], -3.0 * (1u128 << 100) as f32),
        ([tiny, tiny, huge, 4096.0], f32::from_bits(2)),
        ([huge, huge, huge, -huge], f32::NEG_INFINITY),
        ([tiny, tiny, tiny, -tiny], -0.0),
        ([-huge, 0.0, huge, huge], 0.0),
        ([1.0, f32::NAN, 0.0, 1.0], NAN),
        ([f32::INFINITY, 1.0, 1.0, 0.0], 0.0),
    ];
    let matrix =
        |diagonal: [f32; 4]| (0..16).map(move |e| if e % 5 == 0 { diagonal[e / 5] } else { 0.0 });
    let a = check
        .upload(&Vec::from_iter(diagonals.iter().flat_map(|case| matrix(case.0))), &[7, 4, 4])?;
    check.same("at the ends of the range", a.det()?, &diagonals.map(|case| case.1))?;
    let (signs, logarithms) = a.slice(s![2..5])?.slogdet()?;
    check.same("signs", signs, &[-1.0, -1.0, 0.0])?;
    check.same("logarithms", logarithms.round()?, &[333.0, -388.0, f32::NEG_INFINITY])?;

    let near_one = check.device.full([1, 1], 0.9999f32)?.slogdet()?.1;
    let exact = -1.000215959e-04;
    check.near("no cancellation", near_one, &[(exact, exact)], 1.0)?;

    // The product of the significands alone would overflow. The rows are in a cycle of even length.
    let shifted = (check.device.eye::<f32>(140)? * 0.999_999_94f32)?.roll_axis(1, 0)?;
    check.same("many pivots", shifted.det()?, &[-(1.0 - 70.0 * f32::EPSILON)])
}

/// The solution of an equation with one unknown is a quotient, whatever its operands.
fn complex_quotients(check: &mut Check) -> Outcome {
    let divisor = |random: &mut Random| {
        Some(Complex32::hostile(random)).filter(|&z| z != Complex32::ZERO).unwrap_or(Complex32::I)
    };
    let (_, a) = check.drawn(&[3000, 1, 1], divisor)?;
    let (_, b): (_, Array<Complex32>) = check.hostile(&[3000, 1, 1])?;
    let solved = check.record(&a.solve_triangular(&b, Triangle::Lower)?)?;
    compare("quotients", &solved, &(&b / &a)?.to_vec()?, |_| String::new())
}
