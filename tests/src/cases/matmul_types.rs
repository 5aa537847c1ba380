//! Matrix products of `f64`s, `Complex64`s and integers.

use isobit::{DType, DeviceKind, s};

use crate::Outcome;
use crate::check::{Check, refused};
use crate::data::{Draw, Random, Sample};
use crate::oracle::field::Field;
use crate::oracle::linear::matmul;
use crate::oracle::lines;

cases! { "matmul_types":
    Normal doubles, Normal complex, Normal integers, Normal shapes,
    Normal complex_vectors = vectors::<[f64; 2]>, Normal complex32_vectors = vectors::<[f32; 2]>,
    Normal tall_complex, Normal few_results, Normal deep_batch, Normal separate_parts,
    Normal long_complex = long_side::<[f64; 2]>, Normal long_complex32 = long_side::<[f32; 2]>,
}

/// A batch of two times one matrix, which is a transposed view.
fn against_recipe<T: Field>(
    check: &mut Check,
    [m, k, n]: [usize; 3],
    draw: fn(&mut Random) -> f64,
) -> Outcome {
    let mut drawn =
        |len: usize| check.random.vec(len, |random| T::of_parts([draw(random), draw(random)]));
    let (x, y) = (drawn(2 * m * k), drawn(k * n));
    let a = check.upload_floats(&x, &[2, m, k])?;
    let b = check.upload_floats(&lines(&y, [1, k, n]).concat(), &[n, k])?.t();
    check.same_floats("product", &a.matmul(&b)?, &matmul(&x, &y, [2 * m, k, n]))
}

fn doubles(check: &mut Check) -> Outcome {
    against_recipe::<f64>(check, [7, 2100, 3], Random::uniform_f64)?;
    against_recipe::<f64>(check, [20, 3, 21], f64::hostile)?;
    against_recipe::<f64>(check, [5, 30, 4], |random| random.scaled_f64(-545..-510))
}

fn complex(check: &mut Check) -> Outcome {
    against_recipe::<[f64; 2]>(check, [3, 600, 2], Random::uniform_f64)?;
    against_recipe::<[f64; 2]>(check, [20, 2, 21], f64::hostile)
}

/// One matrix and a few vectors, on either side. The longest has three blocks.
fn vectors<T: Field>(check: &mut Check) -> Outcome {
    let (uniform, hostile): (Draw<f64>, Draw<f64>) = (Random::uniform_f64, f64::hostile);
    by_rows_and_columns::<T>(
        check,
        &[([7, 1100, 1], uniform), ([3, 512, 5], uniform), ([9, 2, 2], hostile)],
    )
}

/// Rows enough for the CPU to take as lanes, in several bands. With up to two threads, also in several blocks.
fn tall_complex(check: &mut Check) -> Outcome {
    let (uniform, hostile): (Draw<f64>, Draw<f64>) = (Random::uniform_f64, f64::hostile);
    by_rows_and_columns::<[f64; 2]>(
        check,
        &[([257, 520, 1], uniform), ([33, 5, 2], uniform), ([260, 2, 3], hostile)],
    )
}

/// A long side on the left or the right, whose parts take turns or lie apart, and which ends its buffer.
fn long_side<T: Field>(check: &mut Check) -> Outcome {
    let (uniform, hostile): (Draw<f64>, Draw<f64>) = (Random::uniform_f64, f64::hostile);
    for ([len, k, few], draw) in [
        ([261, 515, 1], uniform),
        ([35, 6, 4], uniform),
        ([259, 2, 3], hostile),
        ([130, 3, 7], uniform),
    ] {
        let mut drawn =
            |len: usize| check.random.vec(len, |random| T::of_parts([draw(random), draw(random)]));
        let (x, y) = (drawn(k * (len + 1)), drawn(few * k));
        let (whole, short) =
            (check.upload_floats(&x, &[k, len + 1])?, check.upload_floats(&y, &[few, k])?);
        let x = Vec::from_iter(x.chunks(len + 1).flat_map(|row| &row[1..]).copied());
        let on_right = matmul(&y, &x, [few, k, len]);
        let [x_turned, y_turned] =
            [lines(&x, [1, k, len]), lines(&y, [1, few, k])].map(|lines| lines.concat());
        let on_left = matmul(&x_turned, &y_turned, [len, k, few]);
        let view = whole.slice(s![.., 1..])?;
        for long in [view.copy()?, view] {
            check.same_floats("on the right", &short.matmul(&long)?, &on_right)?;
            check.same_floats("on the left", &long.t().matmul(&short.t())?, &on_left)?;
        }
    }
    Ok(())
}

/// Deep products with small results, and tall ones with one or two columns.
fn few_results(check: &mut Check) -> Outcome {
    let (uniform, hostile): (Draw<f64>, Draw<f64>) = (Random::uniform_f64, f64::hostile);
    let complex = [([7, 1100, 6], uniform), ([5, 513, 35], uniform), ([9, 3, 8], hostile)];
    by_rows_and_columns::<[f64; 2]>(check, &complex)?;
    let real = [([13, 1030, 1], uniform), ([29, 23, 2], uniform), ([70, 9, 2], hostile)];
    by_rows_and_columns::<f64>(check, &real)
}

/// Thin products of `Complex64`s whose parts are arrays of their own.
fn separate_parts(check: &mut Check) -> Outcome {
    let (uniform, hostile): (Draw<f64>, Draw<f64>) = (Random::uniform_f64, f64::hostile);
    for ([m, k, n], draw) in
        [([70, 530, 3], uniform), ([2, 21, 37], hostile), ([12, 100, 13], uniform)]
    {
        let mut drawn = |len: usize| check.random.vec(len, |random| [draw(random), draw(random)]);
        let (x, y) = (drawn(m * k), drawn(k * n));
        let (a, b) = (check.upload_floats(&x, &[m, k])?, check.upload_floats(&y, &[k, n])?);
        let expected = matmul(&x, &y, [m, k, n]);
        check.same_floats("both", &a.copy()?.matmul(&b.copy()?)?, &expected)?;
        check.same_floats("the right one", &a.matmul(&b.t().copy()?.t())?, &expected)?;
    }
    Ok(())
}

/// A batch of deep `Complex32` products with few results, whose right operand is its own or shared.
fn deep_batch(check: &mut Check) -> Outcome {
    let (batch, m, k, n) = (3, 2, 11_003, 3);
    let mut drawn =
        |len: usize| check.random.vec(len, |random| [random.uniform(), random.uniform()]);
    let (x, y) = (drawn(batch * m * k), drawn(batch * k * n));
    let a = check.upload_floats(&x, &[batch, m, k])?;
    for matrices in [batch, 1] {
        let y = &y[..matrices * k * n];
        let b = check.upload_floats(y, &[matrices, k, n])?;
        let pairs = x.chunks(m * k).zip(y.chunks(k * n).cycle());
        let expected = Vec::from_iter(pairs.flat_map(|(x, y)| matmul(x, y, [m, k, n])));
        check.same_floats("products", &a.matmul(&b)?, &expected)?;
    }
    Ok(())
}

fn by_rows_and_columns<T: Field>(check: &mut Check, shapes: &[([usize; 3], Draw<f64>)]) -> Outcome {
    for &([m, k, n], draw) in shapes {
        let mut drawn =
            |len: usize| check.random.vec(len, |random| T::of_parts([draw(random), draw(random)]));
        let (x, y) = (drawn(m * k), drawn(k * n));
        let (a, b) = (check.upload_floats(&x, &[m, k])?, check.upload_floats(&y, &[k, n])?);
        let expected = matmul(&x, &y, [m, k, n]);
        check.same_floats("by rows", &a.matmul(&b)?, &expected)?;
        check.same_floats("by columns", &a.t().copy()?.t().matmul(&b)?, &expected)?;
    }
    Ok(())
}

/// The product of integers in 64 bits, of which `mask` keeps those of their type.
fn wrapping(a: &[u64], b: &[u64], [k, n]: [usize; 2], mask: u64) -> Vec<u64> {
    let cols = lines(b, [1, k, n]);
    let dot = |row: &[u64], col: &[u64]| {
        row.iter().zip(col).fold(0u64, |sum, (a, b)| sum.wrapping_add(a.wrapping_mul(*b)))
    };
    a.chunks(k).flat_map(|row| cols.iter().map(|col| dot(row, col) & mask)).collect()
}

fn integers(check: &mut Check) -> Outcome {
    let (m, k, n) = (7, 45, 9);
    for dtype in [DType::I8, DType::U16, DType::I32, DType::U64] {
        let ((x, a), (y, b)) =
            (check.drawn_bits(&[m, k], dtype)?, check.drawn_bits(&[k, n], dtype)?);
        let product = a.matmul(&b)?;
        assert_eq!(product.dtype(), dtype);
        check.same_bits(
            "wrapping",
            &product,
            &wrapping(&x, &y, [k, n], u64::MAX >> (64 - 8 * dtype.bytes())),
        )?;
    }
    for dtype in [DType::I8, DType::U8] {
        let extend = |&x: &u64| if dtype == DType::I8 { x as i8 as u64 } else { x };
        let ((x, a), (y, b)) =
            (check.drawn_bits(&[m, k], dtype)?, check.drawn_bits(&[k, n], dtype)?);
        let [x, y] = [x, y].map(|bits| Vec::from_iter(bits.iter().map(extend)));
        check.same_bits(
            "widening",
            &a.matmul_widening(&b)?,
            &wrapping(&x, &y, [k, n], u32::MAX.into()),
        )?;
    }
    let (_, halves) = check.drawn_bits(&[2, 2], DType::F16)?;
    refused(halves.matmul(&halves), &["no matmul for f16"])?;
    refused(halves.matmul_widening(&halves), &["no matmul_widening for f16"])
}

/// A shape for each of the CPU's kernels. A software adapter takes only the first, so they have no digest.
fn shapes(check: &mut Check) -> Outcome {
    let mut own = Check::new(&check.device, "shapes");
    for [m, k, n] in [
        [1, 3000, 1],
        [6, 9, 7],
        [3, 50, 700],
        [300, 70, 1],
        [150, 40, 5],
        [2, 90, 40],
        [50, 1030, 75],
        [14, 5, 1100],
    ] {
        let (x, y) = (
            own.random.vec(m * k, Random::uniform_f64),
            own.random.vec(k * n, Random::uniform_f64),
        );
        let (a, b) = (own.upload_floats(&x, &[m, k])?, own.upload_floats(&y, &[k, n])?);
        let expected = matmul(&x, &y, [m, k, n]);
        own.same_floats("by rows", &a.matmul(&b)?, &expected)?;
        own.same_floats("by columns", &a.t().copy()?.t().matmul(&b.t().copy()?.t())?, &expected)?;
        for (dtype, mask) in [(DType::U32, u32::MAX.into()), (DType::I64, u64::MAX)] {
            let ((x, a), (y, b)) =
                (own.drawn_bits(&[m, k], dtype)?, own.drawn_bits(&[k, n], dtype)?);
            own.same_bits("integers", &a.matmul(&b)?, &wrapping(&x, &y, [k, n], mask))?;
        }
        if check.device.info().kind == DeviceKind::Software {
            break;
        }
    }
    Ok(())
}
