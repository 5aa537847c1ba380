//! Sparse matrices.

use std::collections::BTreeMap;

use isobit::DType::{F32, F64, I8, I64};
use isobit::{AnyArray, AnyCsr, Csr, DType, map};

use crate::Outcome;
use crate::check::{Check, refused};
use crate::data::Style;
use crate::oracle::{exact, group};

cases! {
    "sparse":
    Quick singles, Normal doubles, Normal integers, Normal complex,
    Normal construction, Normal hub, Normal long_rows, Heavy stencil
}

const SHAPE: [usize; 2] = [200, 900];

/// The value at each row and column that has one.
type Entries = BTreeMap<[usize; 2], u64>;

/// Places in any order, some of which repeat. A few rows are nearly full, and every seventh is empty.
fn places(check: &mut Check) -> Vec<[usize; 2]> {
    check.random.vec(6000, |random| {
        let row =
            if random.below(2) == 0 { random.pick(&[1, 100, 199]) } else { random.below(SHAPE[0]) };
        [row + usize::from(row % 7 == 0), random.below(SHAPE[1])]
    })
}

fn lists(check: &Check, places: &[[usize; 2]]) -> Outcome<[AnyArray; 2]> {
    let list =
        |axis: usize| check.untyped(&Vec::from_iter(places.iter().map(|place| place[axis] as i32)));
    Ok([list(0)?, list(1)?])
}

fn merged(places: &[[usize; 2]], values: &[u64], dtype: DType) -> Entries {
    let mut groups = BTreeMap::<[usize; 2], Vec<u64>>::new();
    places
        .iter()
        .zip(values)
        .for_each(|(&place, &value)| groups.entry(place).or_default().push(value));
    groups
        .into_iter()
        .map(|(place, group)| (place, group::wrapped(group::sum(&group, dtype), dtype)))
        .collect()
}

fn dot(pairs: &[[u64; 2]], dtype: DType) -> u64 {
    let factors = |side: usize| pairs.iter().map(move |pair| pair[side]);
    let singles = |side| Vec::from_iter(factors(side).map(|bits| f32::from_bits(bits as u32)));
    let doubles = |side| Vec::from_iter(factors(side).map(f64::from_bits));
    match dtype {
        F32 => exact::dot(&singles(0), &singles(1)).to_bits().into(),
        F64 => exact::dot_f64(&doubles(0), &doubles(1)).to_bits(),
        _ => group::wrapped(
            pairs.iter().fold(0, |sum: u64, [a, b]| sum.wrapping_add(a.wrapping_mul(*b))),
            dtype,
        ),
    }
}

/// The factors of each element of a product with `rows` rows and `inner` columns.
fn terms(entries: &Entries, dense: &[u64], [rows, inner]: [usize; 2]) -> Vec<Vec<[u64; 2]>> {
    let mut terms = vec![Vec::new(); rows * inner];
    for (&[row, column], &value) in entries {
        (0..inner).for_each(|j| terms[row * inner + j].push([value, dense[column * inner + j]]));
    }
    terms
}

fn against_oracle(check: &mut Check, dtype: DType, style: Style) -> Outcome {
    let places = places(check);
    let ((values, on_device), [rows, columns]) =
        (check.styled(&[places.len()], dtype, style)?, lists(check, &places)?);
    let (matrix, entries) = (
        AnyCsr::from_triplets(SHAPE, &rows, &columns, &on_device)?,
        merged(&places, &values, dtype),
    );
    let transposed =
        entries.iter().map(|(&[row, column], &value)| ([column, row], value)).collect();
    for (matrix, entries, inner) in
        [(&matrix, &entries, 1), (&matrix, &entries, 3), (&matrix.transpose()?, &transposed, 1)]
    {
        let shape = [matrix.shape()[1], inner];
        let (bits, dense) = check.styled(&shape[..inner.min(2)], dtype, style)?;
        let terms = terms(entries, &bits, [matrix.shape()[0], inner]);
        let expected = Vec::from_iter(terms.iter().map(|pairs| dot(pairs, dtype)));
        check.same_bits(&format!("{style:?} {matrix:?}"), &matrix.matmul(&dense)?, &expected)?;
    }
    Ok(())
}

fn singles(check: &mut Check) -> Outcome {
    Style::ALL.iter().try_for_each(|&style| against_oracle(check, F32, style))
}

fn doubles(check: &mut Check) -> Outcome {
    Style::ALL.iter().try_for_each(|&style| against_oracle(check, F64, style))
}

/// Rows that a warp shares, and one that is too long for that. With a vector of ones, some cancel.
fn long_rows(check: &mut Check) -> Outcome {
    const OFFSETS: [u32; 5] = [0, 1900, 2200, 2200, 3400];
    let len = OFFSETS[4] as usize;
    let offsets = check.untyped(&OFFSETS)?;
    let columns = check.untyped(&Vec::from_iter(0..OFFSETS[4]))?;
    let ones = vec![1f64.to_bits(); len];
    for style in Style::ALL {
        let (values, on_device) = check.styled(&[len], F64, style)?;
        let matrix = AnyCsr::from_parts([4, len], &offsets, &columns, &on_device)?;
        let vectors =
            [check.styled(&[len], F64, style)?, (ones.clone(), check.untyped(&vec![1f64; len])?)];
        for (bits, vector) in vectors {
            let pairs = Vec::from_iter(values.iter().zip(bits).map(|(&value, met)| [value, met]));
            let of_row = |ends: &[u32]| dot(&pairs[ends[0] as usize..ends[1] as usize], F64);
            let expected = Vec::from_iter(OFFSETS.windows(2).map(of_row));
            check.same_bits(&format!("{style:?}"), &matrix.matmul(&vector)?, &expected)?;
        }
    }
    Ok(())
}

fn integers(check: &mut Check) -> Outcome {
    [I8, I64].into_iter().try_for_each(|dtype| against_oracle(check, dtype, Style::Wide))
}

fn complex(check: &mut Check) -> Outcome {
    for (dtype, inner) in [(F32, 1), (F64, 2)] {
        let places = places(check);
        let [rows, columns] = lists(check, &places)?;
        let mut part = |shape: &[usize]| check.styled(shape, dtype, Style::Plain);
        let [a, b, c, d] =
            [part(&[6000])?, part(&[6000])?, part(&[SHAPE[1], inner])?, part(&[SHAPE[1], inner])?];
        let product = AnyCsr::from_triplets(SHAPE, &rows, &columns, &a.1.complex(&b.1)?)?
            .matmul(&c.1.complex(&d.1)?)?;

        let of =
            |own: &[u64], met: &[u64]| terms(&merged(&places, own, dtype), met, [SHAPE[0], inner]);
        let sums = |first: Vec<Vec<[u64; 2]>>, second: Vec<Vec<[u64; 2]>>| {
            Vec::from_iter(
                first
                    .into_iter()
                    .zip(second)
                    .map(|(first, second)| dot(&[first, second].concat(), dtype)),
            )
        };
        let minus_d = Vec::from_iter(d.0.iter().map(|bits| bits ^ 1 << (8 * dtype.bytes() - 1)));
        check.same_bits(
            "real parts",
            &product.real()?,
            &sums(of(&a.0, &c.0), of(&b.0, &minus_d)),
        )?;
        check.same_bits(
            "imaginary parts",
            &product.imag()?,
            &sums(of(&a.0, &d.0), of(&b.0, &c.0)),
        )?;
    }
    Ok(())
}

fn construction(check: &mut Check) -> Outcome {
    let device = check.device.clone();
    let list = |numbers: &[i32]| device.array(numbers);
    let values = device.array(&[1e30f32, 2.0, 1.0, -1e30])?;
    let (rows, columns) = (list(&[2, 0, 2, 2])?, list(&[1, 1, 1, 1])?);
    let a = Csr::from_triplets([4, 2], &rows, &columns, &values)?;
    check.same("offsets", a.rows().offsets(), &[0, 1, 1, 2, 2])?;
    check.same("dense", a.to_dense()?, &[0.0, 2.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0])?;
    // A NaN that no entry meets is in no product.
    check.same("a NaN", a.matmul(&device.array(&[f32::NAN, 3.0])?)?, &[6.0, 0.0, 3.0, 0.0])?;
    let b = Csr::from_parts([2, 3], &list(&[0, 1, 4])?, &list(&[1, 2, 0, 2])?, &values)?;
    check.same("parts", b.values(), &[1e30, 1.0, -1e30])?;
    // Its places need more than a word.
    let wide =
        Csr::from_triplets([4, 1 << 31], &rows, &list(&[i32::MAX, 7, 5, i32::MAX])?, &values)?;
    check.same("columns", wide.columns(), &[7, 5, i32::MAX as u32])?;
    let none = Csr::from_triplets([2, 0], &list(&[])?, &list(&[])?, &device.zeros::<f32>([0])?)?;
    check.same("no entries", none.matmul(&device.zeros([0, 2])?)?, &[0.0; 4])?;

    refused(Csr::from_triplets([2, 2], &rows, &columns, &values), &["index 2", "length 2"])?;
    refused(Csr::from_triplets([4, 2], &rows, &list(&[1, -1, 0, 0])?, &values), &["index -1"])?;
    refused(
        Csr::from_triplets([4, 2], &rows, &list(&[1])?, &values),
        &["from_triplets", "[1]", "[4]"],
    )?;
    refused(
        Csr::from_parts([2, 3], &list(&[0, 1, 3])?, &columns, &values),
        &["from 0 to 4", "from 0 to 3"],
    )?;
    refused(a.matmul(&values), &["matmul", "[4, 2]", "[4]"])
}

/// One long row among short ones, times so many columns that a GPU takes them in strips.
fn hub(check: &mut Check) -> Outcome {
    let (rows, len, inner, period) = (1500, 300, 300, 7);
    let places = Vec::from_iter(
        (0..len).map(|column| [0, column]).chain((10..10 * rows).map(|i| [i / 10, i % len])),
    );
    let ((values, on_device), [row_list, column_list]) =
        (check.styled(&[places.len()], F64, Style::Plain)?, lists(check, &places)?);
    let (bits, narrow) = check.styled(&[len, period], F64, Style::Plain)?;
    let sums = Vec::from_iter(
        terms(&merged(&places, &values, F64), &bits, [rows, period])
            .iter()
            .map(|pairs| dot(pairs, F64)),
    );
    let dense = narrow.tile([inner / period + 1])?.slice_axis(..inner, 1)?;
    let product =
        AnyCsr::from_triplets([rows, len], &row_list, &column_list, &on_device)?.matmul(&dense)?;
    check.same_bits(
        "hub",
        &product,
        &Vec::from_iter((0..rows * inner).map(|i| sums[i / inner * period + i % inner % period])),
    )
}

/// Millions of rows of a band, whose entries repeat with a short period.
fn stencil(check: &mut Check) -> Outcome {
    let (rows, band, period) = (1 << 21, 27, 64);
    let (weights, on_device) = check.drawn(&[period * band], |random| random.scaled(110..130))?;
    let (x, short_x) = check.drawn(&[period], |random| random.scaled(110..130))?;
    let numbers = check.device.indices::<u32>([rows * band])?;
    let row_list = map(&numbers, |number| number / band as u32)?;
    let column_list =
        map(&numbers, |number| (number / band as u32 + number % band as u32 * 1001) % rows as u32)?;
    let values = on_device.tile([rows / period])?;
    let product = Csr::from_triplets([rows; 2], &row_list, &column_list, &values)?
        .matmul(&short_x.tile([rows / period])?)?;
    let of_row = |row: usize| {
        exact::dot(
            &weights[row * band..][..band],
            &Vec::from_iter((0..band).map(|k| x[(row + k * 1001) % period])),
        )
    };
    check.same("stencil", product, &Vec::from_iter((0..period).map(of_row)).repeat(rows / period))
}
