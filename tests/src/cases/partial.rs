//! Partial sums, of data that is cut into shards.

use std::ops::Range;

use isobit::DType::{Bf16, Complex32, Complex64, F32, F64, I8, I64, U64};
use isobit::{AnyArray, DType, PartialSums, Result, SumExtent};

use crate::Outcome;
use crate::check::{Check, refused};
use crate::data::{Random, Style};
use crate::oracle::{exact, group, lines};

cases! {
    "partial": Normal sums, Normal by_index, Normal products, Normal matmul, Normal running, Normal complex,
    Quick stored, Normal compact, Normal few_lanes, Normal layouts, Heavy many_terms,
    Heavy large_layouts
}

const ROWS: usize = 90;
/// Where the rows are cut. One shard is empty, and one has a single row.
const CUTS: [usize; 3] = [31, 31, 32];

/// The partial sums that `make` gives for each shard of the rows of some arrays.
fn of_shards(
    arrays: &[&AnyArray],
    make: &dyn Fn(&[&AnyArray]) -> Result<PartialSums>,
) -> Result<Vec<PartialSums>> {
    let cut = arrays.iter().map(|array| array.split_at(CUTS, 0)).collect::<Result<Vec<_>>>()?;
    (0..=CUTS.len()).map(|shard| make(&Vec::from_iter(cut.iter().map(|all| &all[shard])))).collect()
}

/// The shards merged from the last to the first, through bytes.
fn merged(shards: &[PartialSums]) -> Result<PartialSums> {
    shards[..shards.len() - 1].iter().try_rfold(shards[shards.len() - 1].clone(), |all, shard| {
        PartialSums::from_bytes(shard.device(), &shard.to_bytes()?)?.merge(&all)
    })
}

/// The shards merged by adding their lanes.
fn added(shards: &[PartialSums]) -> Result<PartialSums> {
    let (first, rest) = (&shards[0], &shards[1..]);
    let extent =
        rest.iter().try_fold(first.extent().clone(), |all, shard| all.merge(shard.extent()))?;
    let sum = rest
        .iter()
        .try_fold(first.to_lanes(&extent)?, |sum, shard| sum + shard.to_lanes(&extent)?)?;
    PartialSums::from_lanes(first, &sum, &extent)
}

fn same_both_ways(
    check: &mut Check,
    what: &str,
    shards: &[PartialSums],
    expected: &[u64],
) -> Outcome {
    check.same_bits(what, &merged(shards)?.round()?, expected)?;
    check.same_bits(what, &added(shards)?.round()?, expected)
}

/// Long lines, short ones, and narrow and wide columns, whose exponents span from one lane to many.
fn layouts(check: &mut Check) -> Outcome {
    in_layouts(check, &[[1, 3000, 1], [1, 70, 5], [1, 3, 1100], [200, 3, 1]])
}

/// Lines that several blocks share, and too many lines to have room for lanes that they may not
/// need.
fn large_layouts(check: &mut Check) -> Outcome {
    in_layouts(check, &[[1, 200_003, 1], [3, 20_000, 3], [1, 2, 110_000], [110_000, 2, 1]])
}

fn in_layouts(check: &mut Check, shapes: &[[usize; 3]]) -> Outcome {
    for span in [0, 60, 110, 160, 260] {
        for &shape in shapes {
            let values = check.random.vec(shape.iter().product(), |random| {
                f64::from(random.uniform()) * 2f64.powi(random.below(span + 1) as i32 - 100)
            });
            let bits = Vec::from_iter(values.iter().map(|value| value.to_bits()));
            let sums = Vec::from_iter(lines(&bits, shape).iter().map(|line| group::sum(line, F64)));
            let partial = PartialSums::along(&check.untyped(&values)?.reshape(shape)?, 1)?;
            check.same_bits(&format!("{shape:?} over {span} bits"), &partial.round()?, &sums)?;
        }
    }
    Ok(())
}

fn sums(check: &mut Check) -> Outcome {
    for (dtype, style) in [
        (F32, Style::Plain),
        (F32, Style::Cancelling),
        (F32, Style::Spiked),
        (F64, Style::Wide),
        (F64, Style::Spiked),
        (Bf16, Style::Wide),
        (I64, Style::Hostile),
        (U64, Style::Hostile),
        (I8, Style::Hostile),
    ] {
        let (bits, x) = check.styled(&[ROWS, 40], dtype, style)?;
        let columns = lines(&bits, [1, ROWS, 40]);
        let shards = of_shards(&[&x], &|shard| PartialSums::along(shard[0], 0))?;
        let what = format!("{dtype}, {style:?}");
        if group::is_float(dtype) {
            let sums = Vec::from_iter(columns.iter().map(|column| group::sum(column, dtype)));
            same_both_ways(check, &what, &shards, &sums)?;
        }
        let means = Vec::from_iter(columns.iter().map(|column| group::mean(column, dtype)));
        check.same_bits(&what, &added(&shards)?.round_over(ROWS)?, &means)?;
    }

    // Quotients that tie, nearly tie, underflow and overflow.
    let tiny = f32::from_bits(1);
    let cases: [&[f32]; 6] = [
        &[3.0, 3.0 * 2f32.powi(-24)],
        &[3.0, 3.0 * 2f32.powi(-24), tiny],
        &[-3.0, -9.0 * 2f32.powi(-24), tiny],
        &[-tiny],
        &[f32::MAX; 4],
        &[],
    ];
    for terms in cases {
        let sums = PartialSums::along(&check.untyped(terms)?, ..)?;
        let divisors = [1, 3, 2, 1 << 31, u32::MAX as usize];
        for divisor in divisors {
            let expected = exact::Sum::of(terms).over_f32(divisor);
            check.same("quotient", sums.round_over(divisor)?.downcast()?, &[expected])?;
        }
        check.same_bits("no divisor", &sums.round_over(0)?, &[0x7FC0_0000])?;
    }
    Ok(())
}

/// Sums that lie on or near ties and that cancel, in one to five lanes. Up to four have a rounding
/// of their own.
fn few_lanes(check: &mut Check) -> Outcome {
    const COLUMNS: usize = 600;
    for (dtype, precision, spans) in
        [(F32, 24, [40, 100, 170, 230]), (F64, 53, [58, 110, 230, 280])]
    {
        for span in spans {
            let column = |random: &mut Random| {
                let power = |random: &mut Random, places: Range<i32>| {
                    let place = places.start + random.below(places.len()) as i32;
                    random.pick(&[-1.0, 1.0]) * 2f64.powi(place - span / 2)
                };
                let (top, passing) = (power(random, precision..span), power(random, 0..span));
                let half_ulp = top * 2f64.powi(-precision) * random.pick(&[1.0, -0.5, 3.0]);
                let nudge = power(random, 0..span - precision) * random.pick(&[0.0, 1.0]);
                let kept = random.pick(&[0.0, 1.0, 1.0, 1.0]);
                [passing, top * kept, half_ulp * kept, nudge, -passing]
                    .map(|x| group::bits_of(x, dtype))
            };
            let columns = check.random.vec(COLUMNS, column);
            let x = check.upload_bits(columns.as_flattened(), &[COLUMNS, 5], dtype)?;
            let sums = Vec::from_iter(columns.iter().map(|column| group::sum(column, dtype)));
            check.same_bits(
                &format!("{dtype} over {span} bits"),
                &PartialSums::along(&x, 1)?.round()?,
                &sums,
            )?;
        }
    }
    Ok(())
}

fn by_index(check: &mut Check) -> Outcome {
    for (dtype, style) in [(F32, Style::Spiked), (F64, Style::Cancelling)] {
        let (bits, values) = check.styled(&[ROWS, 3], dtype, style)?;
        let (keys, indices) = check.drawn(&[ROWS], |random| random.below(20) as i32 - 10)?;
        let of_place = |place: usize| {
            let is_sent = |row: &usize| keys[*row].rem_euclid(25) as usize == place / 3;
            let terms = (0..ROWS).filter(is_sent).map(|row| bits[3 * row + place % 3]);
            group::sum(&Vec::from_iter(terms), dtype)
        };
        let make = |shard: &[&AnyArray]| PartialSums::by_index(shard[0], shard[1], 25);
        let shards = of_shards(&[&values, indices.as_any()], &make)?;
        same_both_ways(check, "sums", &shards, &Vec::from_iter((0..75).map(of_place)))?;
        refused(
            PartialSums::by_index(&values, indices.as_any(), 2),
            &["out of range", "length 2"],
        )?;
        refused(PartialSums::by_index(&values, &values, 2), &["by_index", "[90, 3]"])?;
    }
    Ok(())
}

/// The bits of the exact dot product of two lines of floats.
fn dot(a: &[u64], b: &[u64], dtype: DType) -> u64 {
    let [a, b] = [a, b].map(|line| Vec::from_iter(line.iter().map(|&x| group::float(x, dtype))));
    if dtype == F64 {
        return group::bits_of(exact::dot_f64(&a, &b), F64);
    }
    let [a, b] = [a, b].map(|line| Vec::from_iter(line.into_iter().map(|x| x as f32)));
    group::bits_of(exact::dot(&a, &b).into(), F32)
}

fn products(check: &mut Check) -> Outcome {
    for (dtype, style) in
        [(F32, Style::Wide), (F32, Style::Spiked), (F64, Style::Cancelling), (F64, Style::Spiked)]
    {
        let (a_bits, a) = check.styled(&[ROWS, 30], dtype, style)?;
        let (b_bits, b) = check.styled(&[ROWS, 1], dtype, Style::Plain)?;
        let columns = lines(&a_bits, [1, ROWS, 30]);
        let shards =
            of_shards(&[&a, &b], &|shard| PartialSums::of_products(shard[0], shard[1], 0))?;
        let dots = Vec::from_iter(columns.iter().map(|column| dot(column, &b_bits, dtype)));
        same_both_ways(check, "dots", &shards, &dots)?;
        let squares = Vec::from_iter(columns.iter().map(|column| dot(column, column, dtype)));
        check.same_bits("squares", &PartialSums::of_products(&a, &a, 0)?.round()?, &squares)?;
    }
    Ok(())
}

fn matmul(check: &mut Check) -> Outcome {
    for (dtype, style) in [(F32, Style::Cancelling), (F32, Style::Spiked), (Bf16, Style::Plain)] {
        let (a_bits, a) = check.styled(&[ROWS, 9], dtype, style)?;
        let (b_bits, b) = check.styled(&[ROWS, 7], dtype, Style::Plain)?;
        let (rows, columns) = (lines(&a_bits, [1, ROWS, 9]), lines(&b_bits, [1, ROWS, 7]));
        let expected =
            rows.iter().flat_map(|row| columns.iter().map(move |column| dot(row, column, dtype)));
        let shards =
            of_shards(&[&a, &b], &|shard| PartialSums::of_matmul(&shard[0].t(), shard[1]))?;
        same_both_ways(check, "product", &shards, &Vec::from_iter(expected))?;
        refused(PartialSums::of_matmul(&a, &b), &["[90, 9]", "[90, 7]"])?;
    }
    Ok(())
}

fn running(check: &mut Check) -> Outcome {
    let mut inputs = Vec::new();
    for (dtype, style) in [(F32, Style::Cancelling), (F32, Style::Spiked), (F64, Style::Wide)] {
        inputs.push((dtype, check.styled(&[ROWS, 5], dtype, style)?.0));
    }
    // The sums of the first rows overflow, and some come back.
    let huge = |place: usize| match (place % 5, place / 5 < 40) {
        (0, true) | (1, false) | (2, _) => f32::MAX,
        (3, _) => f32::from_bits(3),
        _ => -f32::MAX,
    };
    inputs.push((F32, Vec::from_iter((0..5 * ROWS).map(|place| huge(place).to_bits().into()))));

    for (dtype, bits) in inputs {
        let (x, columns) =
            (check.upload_bits(&bits, &[ROWS, 5], dtype)?, lines(&bits, [1, ROWS, 5]));
        for cut in [0, 40, ROWS - 2] {
            let shards = x.split_at([cut], 0)?;
            let prefix = |place: usize| group::sum(&columns[place % 5][..=place / 5], dtype);
            let sums = PartialSums::along(&shards[0], 0)?.cumsum(&shards[1])?;
            check.same_bits("prefixes", &sums, &Vec::from_iter((5 * cut..5 * ROWS).map(prefix)))?;
        }
    }
    let tiny = check.untyped(&[1e-30f32])?;
    refused(PartialSums::of_products(&tiny, &tiny, 0)?.cumsum(&tiny), &["products", "f32"])?;
    refused(PartialSums::along(&tiny, 0)?.cumsum(&tiny.reshape([1, 1])?), &["cumsum", "[1, 1]"])
}

fn complex(check: &mut Check) -> Outcome {
    for dtype in [Complex32, Complex64] {
        let part = if dtype == Complex32 { F32 } else { F64 };
        let (real_bits, real) = check.styled(&[ROWS, 2], part, Style::Cancelling)?;
        let (imag_bits, imag) = check.styled(&[ROWS, 2], part, Style::Wide)?;
        let (z, swapped) = (real.complex(&imag)?, imag.complex(&real)?);
        let [reals, imags] = [&real_bits, &imag_bits].map(|bits| lines(bits, [1, ROWS, 2]));

        let sums = merged(&of_shards(&[&z], &|shard| PartialSums::along(shard[0], 0))?)?;
        let twice = sums.cumsum(&z)?.split_at([ROWS - 1], 0)?.remove(1);
        for (got, columns) in [(twice.real()?, &reals), (twice.imag()?, &imags)] {
            let expected = columns.iter().map(|column| group::sum(&column.repeat(2), part));
            check.same_bits("sums", &got, &Vec::from_iter(expected))?;
        }

        // With `z = a + bi`, the product `conj(z) (b + ai)` is `2ab + (aa - bb)i`.
        let make = |shard: &[&AnyArray]| PartialSums::of_products(shard[0], shard[1], 0);
        let dots = added(&of_shards(&[&z, &swapped], &make)?)?.round()?;
        let (mut of_real, mut of_imag) = (Vec::new(), Vec::new());
        for (a, b) in reals.iter().zip(&imags) {
            let negated = b.iter().map(|&x| group::bits_of(-group::float(x, part), part));
            of_real.push(dot(&a.repeat(2), &b.repeat(2), part));
            of_imag.push(dot(
                &[&a[..], b].concat(),
                &Vec::from_iter(a.iter().copied().chain(negated)),
                part,
            ));
        }
        check.same_bits("real parts", &dots.real()?, &of_real)?;
        check.same_bits("imaginary parts", &dots.imag()?, &of_imag)?;
    }
    Ok(())
}

fn stored(check: &mut Check) -> Outcome {
    // Version 1, written out from its description: the sums of the columns of [[0.5, -3], [1, infinity]].
    let header = [0, -1, 2, 1, 2, 1, 2].into_iter().flat_map(i64::to_le_bytes);
    let words = [3, -6].into_iter().flat_map(i32::to_le_bytes);
    let bytes = Vec::from_iter(
        b"isopart\x01".iter().copied().chain(header).chain(words).chain([0, 1, 0, 0]),
    );
    let device = check.device.clone();
    let read = |bytes: &[u8]| PartialSums::from_bytes(&device, bytes);
    check.same("version 1", read(&bytes)?.round()?.downcast()?, &[1.5, f32::INFINITY])?;
    let x = check.upload(&[0.5, -3.0, 1.0, f32::INFINITY], &[2, 2])?;
    let sums = PartialSums::along(x.as_any(), 0)?;
    crate::check::compare("its bytes", &sums.to_bytes()?, &bytes, |_| String::new())?;

    let changed = |place: usize, byte: u8| [&bytes[..place], &[byte], &bytes[place + 1..]].concat();
    refused(read(&changed(7, 2)), &["version 2"])?;
    refused(read(&changed(8, 9)), &["type", "9"])?;
    refused(read(&changed(25, 99)), &["no extent"])?;
    refused(read(&changed(60, 1)), &["should have"])?;
    refused(read(&changed(66, 1)), &["sum 0 is larger"])?;
    refused(read(&bytes[..20]), &["header"])?;
    refused(read(b"isosum\0\x01"), &["no partial sums"])?;
    refused(SumExtent::from_bytes(&bytes[..9]), &["9 bytes"])?;
    refused(sums.merge(&PartialSums::along(x.as_any(), ..)?), &["merge", "[2]", "[]"])?;
    refused(
        sums.to_lanes(PartialSums::along(&check.untyped(&[1.0f32])?, 0)?.extent()),
        &["no room"],
    )
}

/// Ordinary data takes at most four times its bytes.
fn compact(check: &mut Check) -> Outcome {
    let normal = isobit::Generator::new(1).normal::<f32>(&check.device, [2000, 100])?;
    let sums = PartialSums::along(normal.as_any(), 0)?;
    let of_many = (0..10).try_fold(sums.extent().clone(), |all, _| all.merge(&all))?;
    let is_compact = [sums.to_bytes()?.len() <= 4 * 4 * 100, of_many.lane_count() <= 2];
    crate::check::compare("compact", &is_compact, &[true; 2], |_| String::new())
}

/// Three passes over these terms are more elements than wgpu takes at once.
fn many_terms(check: &mut Check) -> Outcome {
    let (terms, count) = ([1e-30f32, 3.0, 1e20, -1e20], 1 << 28);
    let x = check.untyped(&terms)?.broadcast_to([count, terms.len()])?;
    let sums = PartialSums::along(&x, 0)?.round_over(count)?;
    check.same("means", sums.downcast()?, &terms)
}
