//! `kth`, `median` and `quantile`.

use isobit::DType::{Bf16, F16, F32, F64, I8, I64, U32};
use isobit::{Axes, DType, s};

use crate::Outcome;
use crate::check::{Check, refused};
use crate::data::Style;
use crate::oracle::{exact, group, lines};

cases! { "kth":
    Quick singles, Normal other_types, Normal short_rows, Normal ties, Normal quantiles, Normal errors,
    Heavy long_rows, Heavy long_ties,
}

fn median(sorted: &[u64], dtype: DType) -> u64 {
    let (len, result_type) = (sorted.len(), group::mean_type(dtype));
    if group::is_nan(sorted[len - 1], dtype) {
        group::bits_of(f64::NAN, result_type)
    } else if len % 2 == 1 {
        group::bits_of(group::float(sorted[len / 2], dtype), result_type)
    } else {
        group::mean(&sorted[len / 2 - 1..][..2], dtype)
    }
}

fn against_oracle(check: &mut Check, dtype: DType, style: Style, block: [usize; 3]) -> Outcome {
    let (bits, array) = check.styled(&block, dtype, style)?;
    let sorted =
        Vec::from_iter(lines(&bits, block).iter().map(|line| group::sorted(line, dtype, false)));
    let what = format!("{style:?} {block:?}");
    for k in [0, block[1] / 2, check.random.below(block[1]), block[1] - 1] {
        let expected = Vec::from_iter(sorted.iter().map(|line| line[k]));
        check.same_bits(&format!("{what} k = {k}"), &array.kth(k, 1)?, &expected)?;
    }
    check.same_bits(
        &what,
        &array.median(1)?,
        &Vec::from_iter(sorted.iter().map(|line| median(line, dtype))),
    )
}

/// A row that is sorted, rows and columns that one block takes, and rows that several share.
fn singles(check: &mut Check) -> Outcome {
    for block in [[5, 1, 1], [9, 30, 1], [3, 1001, 1], [2, 600, 3], [2, 33_001, 1], [1, 50_000, 1]]
    {
        for style in [Style::Plain, Style::Cancelling, Style::Hostile] {
            against_oracle(check, F32, style, block)?;
        }
    }
    Ok(())
}

fn other_types(check: &mut Check) -> Outcome {
    for (dtype, block) in [
        (F64, [1, 40_000, 1]),
        (F64, [3, 701, 1]),
        (I64, [3, 700, 1]),
        (I8, [1, 701, 1]),
        (Bf16, [2, 701, 1]),
    ] {
        for style in [Style::Wide, Style::Cancelling, Style::Hostile] {
            against_oracle(check, dtype, style, block)?;
        }
    }
    // The two middle keys differ in their first digit, and the last is the largest that there is.
    let halves =
        Vec::from_iter((0..40_000).map(|i| if i % 2 == 0 { u64::from(u32::MAX) } else { i }));
    let array = check.upload_bits(&halves, &[200, 200], U32)?;
    check.same_bits(
        "far apart",
        &array.t().median(..)?,
        &[median(&group::sorted(&halves, U32, false), U32)],
    )
}

/// The lengths at which the CPU pads a row differently. Hostile keys include the largest, with which it pads.
fn short_rows(check: &mut Check) -> Outcome {
    for len in [2, 16, 17, 32, 33, 64, 65] {
        for dtype in [F32, I64] {
            against_oracle(check, dtype, Style::Hostile, [40, len, 1])?;
        }
    }
    Ok(())
}

/// Rows of zeros of both signs, NaNs with many payloads, and the numbers next to those in the order.
fn among_ties(check: &mut Check, dtype: DType, shape: [usize; 2], has_nans: bool) -> Outcome {
    let (sign, infinity) = (group::bits_of(-0.0, dtype), group::bits_of(f64::INFINITY, dtype));
    let bits = check.random.vec(shape[0] * shape[1], |random| {
        let nan = if has_nans { infinity | 1 | (random.bits() % sign) } else { 0 };
        random.pick(&[0, 0, 0, 1, infinity, nan, nan]) | random.pick(&[0, sign])
    });
    let array = check.upload_bits(&bits, &shape, dtype)?;
    let sorted = Vec::from_iter(bits.chunks(shape[1]).map(|row| group::sorted(row, dtype, false)));
    for k in (0..shape[1]).step_by(shape[1] / 23).chain([shape[1] - 1]) {
        let expected = Vec::from_iter(sorted.iter().map(|row| row[k]));
        check.same_bits(&format!("{dtype} {shape:?} k = {k}"), &array.kth(k, 1)?, &expected)?;
    }
    let medians = Vec::from_iter(sorted.iter().map(|row| median(row, dtype)));
    check.same_bits(&format!("{dtype} {shape:?}"), &array.median(1)?, &medians)
}

fn ties(check: &mut Check) -> Outcome {
    for (dtype, shape) in [(F32, [7, 601]), (F32, [2, 33_001]), (F64, [3, 801]), (F16, [3, 901])] {
        among_ties(check, dtype, shape, true)?;
        among_ties(check, dtype, shape, false)?;
    }
    among_ties(check, F16, [1, 40_001], true)
}

/// The last lengths whose keys have 22 bits and 32, and the next ones.
fn long_ties(check: &mut Check) -> Outcome {
    let last_of_halves = (1 << 21) - 0x7C00;
    for (dtype, len) in [(F16, last_of_halves), (F32, 1 << 23)] {
        among_ties(check, dtype, [1, len], true)?;
        among_ties(check, dtype, [1, len + 1], true)?;
    }
    Ok(())
}

fn quantiles(check: &mut Check) -> Outcome {
    for (dtype, style, len) in
        [(F32, Style::Wide, 21), (F32, Style::Plain, 2000), (F64, Style::Plain, 700)]
    {
        let (bits, array) = check.styled(&[4, len], dtype, style)?;
        for q in [0.0, 0.1, 0.25, 0.5, 0.999, 1.0] {
            let (got, position) =
                (check.record_floats(&array.quantile(q, 1)?)?, q * (len - 1) as f64);
            for (line, got) in bits.chunks(len).zip(got) {
                let sorted = group::sorted(line, dtype, false);
                let [low, high] = [position.floor(), position.ceil()]
                    .map(|at| group::float(sorted[at as usize], dtype));
                let exact =
                    exact::dot_f64(&[low, low, high], &[1.0, -position.fract(), position.fract()]);
                let epsilon = if dtype == F32 { f32::EPSILON.into() } else { 2.0 * f64::EPSILON };
                assert!(
                    (got - exact).abs() <= epsilon * low.abs().max(high.abs()),
                    "{got} is not {exact} at {q}"
                );
                assert!((low..=high).contains(&got), "{got} is not from {low} to {high}");
            }
        }
    }
    let near = check.untyped(&[0.1f64, 0.10000000000000006])?;
    let steps =
        (0..=20).map(|step| near.quantile(f64::from(step) / 20.0, ..)?.downcast::<f64>()?.item());
    assert!(steps.collect::<isobit::Result<Vec<_>>>()?.is_sorted());
    let ends = check
        .untyped(&[f64::MAX, f64::MIN, f64::MAX, f64::INFINITY, 1.0, f64::NAN])?
        .reshape([3, 2])?;
    let expected = [0.0, f64::INFINITY, crate::oracle::NAN_F64];
    check.same("no overflow", ends.quantile(0.5, 1)?.downcast()?, &expected)
}

fn errors(check: &mut Check) -> Outcome {
    let a = check.device.arange::<i32>(24)?.reshape([2, 3, 4])?;
    let kept = a.as_any().median(Axes::from([0, 2]).keep())?;
    assert_eq!(kept.shape(), [1, 3, 1]);
    check.same("two axes", kept.downcast()?, &[7.5f64, 11.5, 15.5])?;
    check.same("no lines", a.slice(s![..0])?.kth_axis(1, 1)?, &[])?;
    refused(a.kth_axis(3, 1), &["index 3", "length 3"])?;
    refused(a.slice(s![..0])?.median(), &["median of no elements"])?;
    refused(a.quantile(1.5), &["from 0 to 1", "1.5"])?;
    refused(a.quantile(f64::NAN), &["from 0 to 1", "NaN"])
}

fn long_rows(check: &mut Check) -> Outcome {
    for (dtype, style, block) in
        [(F32, Style::Cancelling, [1, 9_000_001, 1]), (F64, Style::Wide, [30, 200_000, 1])]
    {
        against_oracle(check, dtype, style, block)?;
    }
    against_oracle(check, F32, Style::Spiked, [3000, 2001, 1])
}
