//! Reductions.

use std::cmp::Ordering::{Greater, Less};

use isobit::{Complex32, Ddof, ExactSum, Integer, Ordered, Summable, fuse, s};

use crate::Outcome;
use crate::check::{Check, compare};
use crate::data::{BLOCKS, Draw, LENGTHS, Random, Sample};
use crate::oracle::exact::{self, Sum};
use crate::oracle::{arg_extreme, extreme, reduce_lines};

cases! { "reduce":
    Quick sum_lengths, Normal sum_axes, Quick sum_rounding, Normal sum_f64, Normal sum_complex, Normal sum_views, Normal full_bins,
    Normal sum_u8 = integers::<u8>, Normal sum_i32 = integers::<i32>, Normal sum_u32 = integers::<u32>,
    Normal sum_i64 = integers::<i64>, Normal sum_u64 = integers::<u64>, Normal wide_means, Normal forged_sums,
    Quick extremes_f32 = extremes::<f32>, Normal extremes_f64 = extremes::<f64>, Normal extremes_u8 = extremes::<u8>,
    Normal extremes_i32 = extremes::<i32>, Normal extremes_u32 = extremes::<u32>, Normal extremes_i64 = extremes::<i64>,
    Normal extremes_axes, Normal counts, Normal dot, Normal statistics, Normal far_deviations, Normal exact_sums,
}

/// Ordinary values, values of every size, and subnormals.
pub const FINITE: [Draw<f32>; 3] =
    [Random::uniform, |random| random.scaled(0..240), |random| random.scaled(0..2)];

fn sum_lengths(check: &mut Check) -> Outcome {
    for (&len, draw) in LENGTHS.iter().flat_map(|len| FINITE.map(|draw| (len, draw))) {
        let (x, a) = check.drawn(&[len], draw)?;
        let total = Sum::of(&x);
        check.same(format!("sum of {len}"), a.sum()?, &[total.over_f32(1)])?;
        check.same(format!("mean of {len}"), a.mean()?, &[total.over_f32(len)])?;
    }
    Ok(())
}

fn sum_axes(check: &mut Check) -> Outcome {
    for (&block, draw) in BLOCKS.iter().flat_map(|block| FINITE.map(|draw| (block, draw))) {
        let (x, a) = check.drawn(&block, draw)?;
        check.same("sum", a.sum_axis(1)?, &reduce_lines(&x, block, exact::sum))?;
        check.same(
            "mean",
            a.mean_axis(-2)?,
            &reduce_lines(&x, block, |line| Sum::of(line).over_f32(line.len())),
        )?;
    }
    Ok(())
}

/// Short rows of hostile values meet every tie, overflow and special value.
fn sum_rounding(check: &mut Check) -> Outcome {
    for len in [1, 2, 3, 7] {
        let (x, a) = check.hostile::<f32>(&[5000, len])?;
        check.same("sum", a.sum_axis(1)?, &reduce_lines(&x, [5000, len, 1], exact::sum))?;
        check.same(
            "mean",
            a.mean_axis(1)?,
            &reduce_lines(&x, [5000, len, 1], |line| Sum::of(line).over_f32(len)),
        )?;
    }
    let mut x = check.random.vec(40_000, |random| random.scaled(0..255));
    x.extend(x.iter().rev().map(|x| -x).collect::<Vec<_>>());
    for (extra, total) in [
        (-0.0, 0.0),
        (1e-45, 1e-45),
        (f32::NEG_INFINITY, f32::NEG_INFINITY),
        (-f32::NAN, crate::oracle::NAN),
    ] {
        check.same(
            "cancelling",
            check.device.array(&[&x[..], &[extra]].concat())?.sum()?,
            &[total],
        )?;
    }
    Ok(())
}

/// Every term puts the most that it can into one bin.
fn full_bins(check: &mut Check) -> Outcome {
    for term in [0x3FFF_FFFF, 0xBFFF_FFFF, 0x3800_0001].map(f32::from_bits) {
        let expected = (f64::from(term) * 4_200_000.0) as f32;
        check.same("sum", check.device.full([4_200_000], term)?.sum()?, &[expected])?;
    }
    Ok(())
}

fn sum_f64(check: &mut Check) -> Outcome {
    let finite =
        |random: &mut Random| Some(f64::hostile(random)).filter(|x| x.abs() < 1e300).unwrap_or(1.0);
    let plain = |random: &mut Random| random.bits() as i64 as f64 / 3e18;
    let draws: [(_, Draw<f64>); 5] = [
        ([3000, 3, 1], f64::hostile),
        ([1, 70_001, 1], finite),
        ([1, 70_001, 1], plain),
        ([2, 900, 5], plain),
        ([2, 0, 1], plain),
    ];
    for (block, draw) in draws {
        let (x, a) = check.drawn(&block, draw)?;
        check.same(
            "sum",
            a.sum_axis(1)?,
            &reduce_lines(&x, block, |line| Sum::of(line).over_f64(1)),
        )?;
        check.same(
            "mean",
            a.mean_axis(1)?,
            &reduce_lines(&x, block, |line| Sum::of(line).over_f64(line.len())),
        )?;
    }
    Ok(())
}

fn sum_complex(check: &mut Check) -> Outcome {
    let (x, a) = check.hostile::<Complex32>(&[500, 3])?;
    let over = |line: &[Complex32], count| {
        let part = |get: fn(&Complex32) -> f32| {
            Sum::of(&line.iter().map(get).collect::<Vec<_>>()).over_f32(count)
        };
        Complex32::new(part(|z| z.re), part(|z| z.im))
    };
    check.same("sum", a.sum_axis(1)?, &reduce_lines(&x, [500, 3, 1], |line| over(line, 1)))?;
    check.same("mean", a.mean_axis(1)?, &reduce_lines(&x, [500, 3, 1], |line| over(line, 3)))
}

fn sum_views(check: &mut Check) -> Outcome {
    let (x, a) = check.drawn(&[301, 203], Random::uniform)?;
    check.same("transposed", a.t().sum_axis(1)?, &reduce_lines(&x, [1, 301, 203], exact::sum))?;
    check.same("offset", a.slice(s![1..])?.sum()?, &[exact::sum(&x[203..])])?;
    let squares: Vec<f32> = x.iter().map(|x| x * x).collect();
    check.same("fused", fuse(&a, |a| a * a)?.sum()?, &[exact::sum(&squares)])
}

fn integers<T: Integer + Sample + Summable<Sum: Integer, Mean = f64>>(
    check: &mut Check,
) -> Outcome {
    for block in [[1, 0, 1], [1, 1, 1], [1, 4099, 1], [1, 200_003, 1], [70, 19, 1]] {
        let (x, a) = check.hostile::<T>(&block)?;
        let total = |line: &[T]| line.iter().map(|&x| x.into()).sum::<i128>() as u64;
        check.same("sum", a.sum_axis(1)?.cast::<u64>()?, &reduce_lines(&x, block, total))?;
        check.same(
            "mean",
            a.mean_axis(1)?,
            &reduce_lines(&x, block, |line| Sum::of_integers(line).over_f64(line.len())),
        )?;
    }
    Ok(())
}

fn fold<T: Ordered>(line: &[T], beyond: std::cmp::Ordering) -> T {
    line.iter().fold(line[0], |best, &x| extreme(best, x, beyond))
}

fn extremes<T: Ordered + Sample>(check: &mut Check) -> Outcome {
    for (turn, &len) in LENGTHS[1..].iter().enumerate() {
        let mut x = check.random.vec(len, T::hostile);
        x.iter_mut()
            .filter(|x| turn % 4 != 0 && crate::oracle::is_nan(**x))
            .for_each(|x| *x = T::default());
        let a = check.device.array(&x)?;
        check.same(format!("min of {len}"), a.min()?, &[fold(&x, Less)])?;
        check.same(format!("max of {len}"), a.max()?, &[fold(&x, Greater)])?;
        check.same(format!("argmin of {len}"), a.argmin()?, &[arg_extreme(&x, Less) as u64])?;
        check.same(format!("argmax of {len}"), a.argmax()?, &[arg_extreme(&x, Greater) as u64])?;
    }
    Ok(())
}

fn extremes_axes(check: &mut Check) -> Outcome {
    let ties = |random: &mut Random| {
        let whole = (random.uniform() * 900.0).trunc();
        (if whole < 0.0 { whole } else { -0.0 }) * random.pick(&[1.0, 0.0, -0.0])
    };
    let draws: [Draw<f32>; 2] = [f32::hostile, ties];
    for (&block, draw) in BLOCKS[1..].iter().flat_map(|block| draws.map(|draw| (block, draw))) {
        let (x, a) = check.drawn(&block, draw)?;
        check.same("min", a.min_axis(1)?, &reduce_lines(&x, block, |line| fold(line, Less)))?;
        check.same("max", a.max_axis(1)?, &reduce_lines(&x, block, |line| fold(line, Greater)))?;
        check.same(
            "argmin",
            a.argmin_axis(1)?,
            &reduce_lines(&x, block, |line| arg_extreme(line, Less) as u32),
        )?;
        check.same(
            "argmax",
            a.argmax_axis_as::<u64>(1)?,
            &reduce_lines(&x, block, |line| arg_extreme(line, Greater) as u64),
        )?;
    }
    Ok(())
}

fn counts(check: &mut Check) -> Outcome {
    for &block in BLOCKS {
        let (x, a) = check.drawn(&block, |random| random.pick(&[0.0, -0.0, 1e-44, f32::NAN]))?;
        let count = |line: &[f32]| line.iter().filter(|&&x| x != 0.0).count() as u64;
        check.same("count", a.count_nonzero_axis(1)?, &reduce_lines(&x, block, count))?;
        check.same("any", a.any_axis(1)?, &reduce_lines(&x, block, |line| count(line) > 0))?;
        check.same(
            "all",
            a.all_axis(1)?,
            &reduce_lines(&x, block, |line| count(line) == line.len() as u64),
        )?;
    }
    Ok(())
}

fn dot(check: &mut Check) -> Outcome {
    let long = [0, 1, 33, 4097, 100_001]
        .into_iter()
        .flat_map(|len| [(len, FINITE[0]), (len, |random| random.scaled(0..180))]);
    for (len, draw) in long.chain((0..300).map(|i| (1 + i % 3, f32::hostile as Draw<f32>))) {
        let ((x, a), (y, b)) = (check.drawn(&[len], draw)?, check.drawn(&[len], draw)?);
        check.same(format!("dot of {len}"), a.dot(&b)?, &[exact::dot(&x, &y)])?;
    }
    Ok(())
}

/// Deviations whose squares are out of range.
fn far_deviations(check: &mut Check) -> Outcome {
    for size in [1e-44f32, 1e-30, 1e20, f32::MAX] {
        let a = check.device.array(&[size, -size, -size, size])?;
        check.same("std", a.std(Ddof(0))?, &[size])?;
        check.same("var", a.var(Ddof(0))?, &[size * size])?;
    }
    let lopsided = check.device.array(&[3e38f32, -3e38, -3e38])?;
    check.same("var", lopsided.var(Ddof(0))?, &[f32::INFINITY])?;
    let got = f64::from(check.record(&lopsided.std(Ddof(0))?)?[0]);
    assert!((got / (f64::from(3e38f32) * 8f64.sqrt() / 3.0) - 1.0).abs() < 3e-7, "{got:e}");
    Ok(())
}

fn statistics(check: &mut Check) -> Outcome {
    let block = [2, 1500, 3];
    for (offset, scale) in [(0.0, 1.0), (1e6, 1.0), (0.0, 1e-15), (0.0, 1e15)] {
        let (x, a) = check.drawn(&block, |random| offset + scale * random.uniform())?;
        let squares = |line: &[f32], centre: f64| {
            line.iter().map(|&x| (f64::from(x) - centre).powi(2)).sum::<f64>()
        };
        let variance = |line: &[f32]| squares(line, Sum::of(line).over_f64(1500)) / 1499.0;
        let huge = (&a * 1e20)?;
        for (got, exact) in [
            (a.var_axis(Ddof(1), 1)?, reduce_lines(&x, block, variance)),
            (a.std_axis(Ddof(1), 1)?, reduce_lines(&x, block, |line| variance(line).sqrt())),
            (a.norm()?, vec![squares(&x, 0.0).sqrt()]),
            (
                huge.norm_axis(1)?,
                reduce_lines(&huge.to_vec()?, block, |line| squares(line, 0.0).sqrt()),
            ),
        ] {
            for (got, exact) in check.record(&got)?.into_iter().zip(exact) {
                assert!((f64::from(got) / exact - 1.0).abs() < 3e-7, "{got:e} is not {exact:e}");
            }
        }
    }
    check.same("too few", check.device.array(&[1.0f32])?.var(Ddof(1))?, &[crate::oracle::NAN])
}

fn exact_sums(check: &mut Check) -> Outcome {
    let draws: [(usize, Draw<f64>); 4] = [
        (3001, |random| FINITE[1](random).into()),
        (3001, |random| f64::from_bits(random.bits() & !(1 << 62))),
        (4, f64::hostile),
        (0, f64::hostile),
    ];
    for (len, draw) in draws {
        let ((x, a), mut total) = (check.drawn(&[len], draw)?, ExactSum::default());
        for shard in [s![len / 2..], s![..len / 2]] {
            total += &ExactSum::from_bytes(&a.slice(shard)?.exact_sum()?.to_bytes())?;
        }
        let sum = Sum::of(&x);
        compare(
            "f64",
            &[total.to_f64(), total.mean_f64()],
            &[sum.over_f64(1), sum.over_f64(len)],
            |_| String::new(),
        )?;
        compare(
            "f32",
            &[total.to_f32(), total.mean_f32()],
            &[sum.over_f32(1), sum.over_f32(len)],
            |_| String::new(),
        )?;
        check.record(&check.device.array(&total.to_bytes())?)?;
    }
    let (x, a) = check.drawn(&[999], FINITE[1])?;
    compare("from f32", &[a.exact_sum()?.to_f32()], &[exact::sum(&x)], |_| String::new())
}

/// Means of 64-bit integers along each axis of a view, up to the highest rank.
fn wide_means(check: &mut Check) -> Outcome {
    for shape in [&[5, 300, 3][..], &[2; 7], &[2; 8]] {
        let (x, a) = check.hostile::<i64>(shape)?;
        let by_columns = a.t().copy()?.t();
        let mean = |line: &[i64]| exact::Sum::of_integers(line).over_f64(line.len());
        check.same("whole", by_columns.mean()?, &[mean(&x)])?;
        for axis in 0..shape.len() {
            let [outer, inner] =
                [&shape[..axis], &shape[axis + 1..]].map(|part| part.iter().product());
            let expected = reduce_lines(&x, [outer, shape[axis], inner], mean);
            check.same(format!("axis {axis}"), by_columns.mean_axis(axis as isize)?, &expected)?;
        }
    }
    Ok(())
}

/// Lanes that no real terms give grow to an infinity of their own sign, and never wrap.
fn forged_sums(_: &mut Check) -> Outcome {
    for (top, infinity) in [(1 << 60, f64::INFINITY), (-1 << 60, f64::NEG_INFINITY)] {
        let mut lanes = [0; ExactSum::LANES];
        lanes[135] = top;
        lanes[ExactSum::LANES - 1] = i64::MAX;
        let forged = ExactSum::from_lanes(&lanes)?;
        let mut total = ExactSum::default();
        for _ in 0..40 {
            total += &forged;
            assert_eq!([total.to_f64(), total.mean_f64()], [infinity; 2]);
            assert_eq!(ExactSum::from_bytes(&total.to_bytes())?, total);
        }
    }
    Ok(())
}
