//! Sums and extremes at computed places, and weighted bins.

use std::cmp::Ordering;

use isobit::DType::{Bf16, F16, F32, F64, I8, I32, I64, U16, U64};
use isobit::{AnyArray, DType, Expr, OutOfRange, fuse, s};

use crate::Outcome;
use crate::check::{Check, refused};
use crate::data::{Random, Style};
use crate::oracle::{exact, group, lines};

cases! { "add_at":
    Quick singles, Normal doubles, Normal integers, Normal complex, Normal extremes, Normal untouched, Normal carries,
    Normal any_order, Normal indices, Normal weighted, Heavy hot_place, Heavy many_places, Heavy many_untouched,
    Heavy sorted, Quick windows, Heavy expansions,
}

/// Each is `outer`, the places, the indices and `inner`. They have few places, many, more than indices, and far more.
const SHAPES: [[usize; 4]; 8] = [
    [1, 3, 5000, 1],
    [1, 700, 9000, 1],
    [1, 30_000, 31_000, 1],
    [1, 40_000, 3000, 1],
    [1, 9000, 300, 1],
    [2, 5, 40, 3],
    [2, 5000, 5100, 3],
    [2, 900, 20, 3],
];

/// A quarter of the indices name one place.
fn skewed(random: &mut Random, count: usize, places: usize) -> Vec<u32> {
    random.vec(
        count,
        |random| if random.below(4) == 0 { places / 2 } else { random.below(places) } as u32,
    )
}

/// What `fold` makes of each old value followed by those that are sent to it, or the old value if none is.
fn oracle(
    old: &[u64],
    indices: &[u32],
    values: &[u64],
    shape: [usize; 4],
    fold: &dyn Fn(&[u64]) -> u64,
) -> Vec<u64> {
    let [_, places, count, inner] = shape;
    let mut groups: Vec<Vec<u64>> = old.iter().map(|&bits| vec![bits]).collect();
    for (i, &value) in values.iter().enumerate() {
        groups[(i / inner / count * places + indices[i / inner % count] as usize) * inner
            + i % inner]
            .push(value);
    }
    groups.iter().map(|group| if group.len() == 1 { group[0] } else { fold(group) }).collect()
}

/// Compares `add_at` with the oracle, or with `beyond` one of the extremes.
fn against_oracle(
    check: &mut Check,
    dtype: DType,
    style: Style,
    shape: [usize; 4],
    beyond: Option<Ordering>,
) -> Outcome {
    let [outer, places, count, inner] = shape;
    let (old, mut target) = check.styled(&[outer, places, inner], dtype, style)?;
    let (values, on_device) = check.styled(&[outer, count, inner], dtype, style)?;
    let indices = skewed(&mut check.random, count, places);
    let (list, mode) = (check.untyped(&indices)?, Some(OutOfRange::Skip));
    match beyond {
        None => target.add_at(&list, &on_device, Some(1), mode)?,
        Some(Ordering::Less) => target.min_at(&list, &on_device, Some(1), mode)?,
        Some(_) => target.max_at(&list, &on_device, Some(1), mode)?,
    }
    let fold = |group: &[u64]| match beyond {
        None => group::wrapped(group::sum(group, dtype), dtype),
        Some(beyond) => group::extreme(group, dtype, beyond),
    };
    check.same_bits(
        &format!("{style:?} {shape:?} {beyond:?}"),
        &target,
        &oracle(&old, &indices, &values, shape, &fold),
    )
}

fn floats(check: &mut Check, dtype: DType) -> Outcome {
    for shape in SHAPES {
        Style::ALL
            .iter()
            .try_for_each(|&style| against_oracle(check, dtype, style, shape, None))?;
    }
    Ok(())
}

fn singles(check: &mut Check) -> Outcome {
    floats(check, F32)
}

fn doubles(check: &mut Check) -> Outcome {
    floats(check, F64)
}

/// So many places that a GPU has no room for their totals.
fn sorted(check: &mut Check) -> Outcome {
    against_oracle(check, F32, Style::Wide, [1, 400_000, 410_000, 1], None)?;
    against_oracle(check, F32, Style::Spiked, [1, 400_000, 50_000, 1], None)?;
    against_oracle(check, F64, Style::Wide, [2, 12_000, 13_000, 3], None)?;
    against_oracle(check, F64, Style::Cancelling, [1, 70_000, 80_000, 1], None)
}

/// So many places that on an H100 those of `f64`s get expansions too.
fn expansions(check: &mut Check) -> Outcome {
    for (dtype, style) in [(F32, Style::Wide), (F64, Style::Plain), (F64, Style::Spiked)] {
        against_oracle(check, dtype, style, [1, 850_000, 900_000, 1], None)?;
    }
    Ok(())
}

/// So many places that CUDA gives each only a small sum, whose form for `f64`s changes under `baseline`. A few values
/// and elements lie far from the others.
fn windows(check: &mut Check) -> Outcome {
    let (places, count) = (30_000, 45_000);
    let odd_nan = f64::from_bits(0xFFF8_0001_2345_6789);
    let far_elements = [1e-42, -1e-30, 1e25, -3e38, 1e-320, 1e75, 1e300, f64::INFINITY];
    for dtype in [F32, F64] {
        for (scale, odd_elements, odd_values) in [
            (1.0, &far_elements[..], &[][..]),
            (1.0, &[-0.0, odd_nan, 0.0, 1e-42], &[0.0, -0.0]),
            (1.0, &[-0.0], &[1e-30]),
            (1.0, &[], &[1e-44, f64::NAN, f64::NEG_INFINITY]),
            (1.0, &[], &[1e38, -1e38]),
            (if dtype == F32 { 1e-41 } else { 1e-315 }, &[1.0], &[]),
            (if dtype == F32 { 3e38 } else { 1.7e308 }, &[0.0], &[]),
        ] {
            // Repeated values cancel, and tie.
            let list = check.random.vec(12, |random| random.uniform_f64() * scale);
            let mut draw = |len: usize, odd: &[f64], one_in: usize| {
                check.random.vec(len, |random| match random.below(one_in) {
                    0 if !odd.is_empty() => group::bits_of(random.pick(odd), dtype),
                    _ => group::bits_of(random.pick(&list) * random.pick(&[1.0, -1.0]), dtype),
                })
            };
            let (old, values) = (draw(places, odd_elements, 3), draw(count, odd_values, 9000));
            let indices = skewed(&mut check.random, count, places);
            let mut target = check.upload_bits(&old, &[places], dtype)?;
            let on_device = check.upload_bits(&values, &[count], dtype)?;
            target.add_at(&check.untyped(&indices)?, &on_device, None, Some(OutOfRange::Skip))?;
            let sum = |group: &[u64]| group::sum(group, dtype);
            let expected = oracle(&old, &indices, &values, [1, places, count, 1], &sum);
            let what = format!("{scale:e} {odd_elements:?} {odd_values:?}");
            check.same_bits(&what, &target, &expected)?;
        }
    }
    Ok(())
}

fn integers(check: &mut Check) -> Outcome {
    for dtype in [I8, U16, I32, I64] {
        for shape in [SHAPES[0], SHAPES[3], SHAPES[7]] {
            against_oracle(check, dtype, Style::Hostile, shape, None)?;
        }
    }
    Ok(())
}

fn complex(check: &mut Check) -> Outcome {
    for (dtype, shape) in [(F32, SHAPES[0]), (F32, SHAPES[7]), (F64, SHAPES[5])] {
        let [outer, places, count, inner] = shape;
        let mut parts = |len: usize| check.styled(&[outer, len, inner], dtype, Style::Wide);
        let (old, values) = ([parts(places)?, parts(places)?], [parts(count)?, parts(count)?]);
        let indices = skewed(&mut check.random, count, places);
        let mut target = old[0].1.complex(&old[1].1)?;
        target.add_at(
            &check.untyped(&indices)?,
            values[0].1.complex(&values[1].1)?,
            Some(1),
            None,
        )?;
        for (part, got) in [target.real()?, target.imag()?].iter().enumerate() {
            let expected = oracle(&old[part].0, &indices, &values[part].0, shape, &|group| {
                group::sum(group, dtype)
            });
            check.same_bits("a part", got, &expected)?;
        }
    }
    Ok(())
}

fn extremes(check: &mut Check) -> Outcome {
    let (least, largest) = (Some(Ordering::Less), Some(Ordering::Greater));
    for (dtype, beyond) in [(F32, least), (F64, largest), (F16, largest), (I8, least), (I64, least)]
    {
        for shape in [SHAPES[0], SHAPES[3], SHAPES[7]] {
            for style in [Style::Cancelling, Style::Spiked, Style::Hostile] {
                against_oracle(check, dtype, style, shape, beyond)?;
            }
        }
    }
    Ok(())
}

/// A -0 and a NaN with a payload keep their bits, unless they get values. Those may be zeros, or cancel.
fn untouched(check: &mut Check) -> Outcome {
    let odd_nan = f32::from_bits(0xFFC0_0001);
    for (places, repeats) in [(8, 1), (8, 3000), (3000, 3000), (40_000, 1)] {
        let old: Vec<f32> =
            (0..places).map(|place| if place % 2 == 0 { -0.0 } else { odd_nan }).collect();
        let mut target = check.device.array(&old)?;
        // The other places fill a block's cache first, where there are enough of them.
        let (mut indices, mut values) = (Vec::from_iter(8..places.min(repeats)), Vec::new());
        values.resize(indices.len(), -0.0);
        indices.extend([0, 1, 2, 2, 3, 3].repeat(repeats));
        values.extend([-0.0, 0.0, 1.5, -1.5, 1.5, -1.5].repeat(repeats));
        let mut expected = old.clone();
        indices
            .iter()
            .for_each(|&place| expected[place] = [0.0, f32::from_bits(0x7FC0_0000)][place % 2]);
        let indices =
            check.device.array(&Vec::from_iter(indices.iter().map(|&place| place as u32)))?;
        target.add_at_with(&indices, check.device.array(&values)?, OutOfRange::Skip)?;
        check.same(places, target, &expected)?;
    }
    Ok(())
}

/// Terms with all their bits set, at each place in a limb, overflow every cell that they meet in.
fn carries(check: &mut Check) -> Outcome {
    let (places, each) = (64, 5000);
    let term =
        |i: usize| f32::from_bits(((i % 2) << 31 | (96 + i % places / 2) << 23 | 0x7F_FFFF) as u32);
    let values = Vec::from_iter((0..places * each).map(term));
    let indices = Vec::from_iter((0..places * each).map(|i| (i % places) as u32));
    let mut target = check.device.zeros::<f32>([places])?;
    target.add_at_with(
        &check.device.array(&indices)?,
        check.device.array(&values)?,
        OutOfRange::Skip,
    )?;
    check.same(
        "carries",
        target,
        &Vec::from_iter(lines(&values, [1, each, places]).iter().map(|line| exact::sum(line))),
    )
}

fn any_order(check: &mut Check) -> Outcome {
    for places in [50, 30_000] {
        let (_, values) = check.styled(&[32_000], F32, Style::Wide)?;
        let indices = skewed(&mut check.random, 32_000, places);
        let (indices, shuffle) = (check.untyped(&indices)?, check.drawn_bits(&[32_000], U64)?.1);
        let shuffled = |x: &AnyArray| shuffle.sort_by_key(x, Default::default()).map(|both| both.1);
        let mut sums = [
            AnyArray::zeros(&check.device, [places], F32)?,
            AnyArray::zeros(&check.device, [places], F32)?,
        ];
        sums[0].add_at(&indices, &values, None, Some(OutOfRange::Skip))?;
        sums[1].add_at(&shuffled(&indices)?, shuffled(&values)?, None, Some(OutOfRange::Skip))?;
        let expected = check.record(&sums[0].downcast::<f32>()?)?;
        check.same("shuffled", sums[1].downcast()?, &expected)?;
    }
    Ok(())
}

fn indices(check: &mut Check) -> Outcome {
    let device = check.device.clone();
    let (old, indices) =
        (device.arange::<f32>(6)?.reshape([2, 3])?, device.array(&[-1i64, 4, 0, -1])?);
    let mut a = old.clone();
    refused(a.add_at_axis(&indices, 1.0, 1), &["index 4", "length 3"])?;
    refused(a.add_at(&indices, device.ones::<f32>([3])?), &["add_at", "[4]", "[3]"])?;
    refused(a.max_at_axis(&indices, 1.0, 2), &["axis 2"])?;
    refused(
        a.as_any().cast(F16)?.add_at(indices.as_any(), 1f32, None, None),
        &["no add_at for f16"],
    )?;
    a.add_at(&indices, fuse(&indices, |i| i.cast::<f32>() * 0.5)?)?;
    check.same("fused", a, &[0.0, 1.0, 2.0, 3.0, 6.0, 4.0])?;
    check.same("the array that was cloned", old.clone(), &[0.0, 1.0, 2.0, 3.0, 4.0, 5.0])?;

    let mut wrapped = old.t();
    wrapped.add_at_axis_with(&indices, device.array(&[10.0, 20.0])?, 0, OutOfRange::Wrap)?;
    check.same("wrapped", wrapped, &[10.0, 23.0, 11.0, 24.0, 22.0, 45.0])?;
    let mut deferred = old.slice(s![1])?;
    deferred.min_at_with(&indices, 0.5, OutOfRange::Defer)?;
    refused(deferred.to_vec(), &["index 4", "length 3"])?;
    check.same("deferred", deferred, &[0.5, 4.0, 0.5])?;
    let mut none = device.zeros::<f32>([0])?;
    none.add_at(&device.zeros::<u32>([0])?, 1.0)?;
    refused(none.add_at(&indices, 1.0), &["index -1", "length 0"])
}

fn weighted(check: &mut Check) -> Outcome {
    let keys = skewed(&mut check.random, 3000, 40);
    let (on_device, edges) = (check.untyped(&keys)?, check.untyped(&[3u32, 4, 10, 20, 30])?);
    for dtype in [F32, Bf16, I8] {
        let (bits, weights) = check.styled(&[3000], dtype, Style::Wide)?;
        let sum_of = |from: u32, to: u32| {
            let inside = keys.iter().zip(&bits).filter(|pair| (from..to).contains(pair.0));
            group::sum(&Vec::from_iter(inside.map(|pair| *pair.1)), dtype)
        };
        let bins = Vec::from_iter((0..42).map(|key| sum_of(key, key + 1)));
        check.same_bits("bincount", &on_device.bincount_weighted(&weights, 42)?, &bins)?;
        check.same_bits(
            "skipped",
            &on_device.bincount_weighted_with(&weights, 9, OutOfRange::Skip)?,
            &bins[..9],
        )?;
        let expected = [sum_of(3, 4), sum_of(4, 10), sum_of(10, 20), sum_of(20, 31)];
        check.same_bits(
            "histogram",
            &on_device.histogram_weighted(&edges, &weights)?,
            &expected,
        )?;
    }
    refused(on_device.bincount_weighted(&edges, 0), &["bincount", "[3000]", "[5]"])?;
    refused(check.untyped(&[-2])?.bincount_weighted(&check.untyped(&[1])?, 0), &["-2 is negative"])
}

/// One place gets 2^28 values: each of a few thousand, many times.
fn hot_place(check: &mut Check) -> Outcome {
    let (distinct, repeats) = (1 << 12, 1 << 16);
    let index = check.device.array(&[77u32])?.broadcast_to([repeats, distinct])?;
    let fullest = vec![f32::from_bits(0x3FFF_FFFF); distinct];
    for values in [fullest, check.random.vec(distinct, |random| random.scaled(20..200))] {
        // The repeats are a power of two, so they only scale the sum.
        let total = exact::sum(&values) * repeats as f32;
        for places in [100, 1 << 20, 1 << 27] {
            let mut target = check.device.zeros::<f32>([places])?;
            target.add_at(&index, check.device.array(&values)?)?;
            check.same(places, target.slice(s![76..79])?, &[0.0, total, 0.0])?;
        }
    }
    Ok(())
}

/// Most values miss a block's cache, in columns and in rows. Each place gets 64 values from the same list.
fn many_places(check: &mut Check) -> Outcome {
    let (places, each) = (1 << 18, 64);
    let (list, on_device) = check.drawn(&[1 << 10], |random| random.scaled(100..140))?;
    let sums = Vec::from_iter(list.chunks(each).map(exact::sum));
    for inner in [1, 16] {
        let rows = places / inner;
        let numbers = check.device.indices::<u32>([rows * each])?;
        // An odd multiple goes through all residues.
        let row_of = |number: Expr<u32>| number * 0x9E37_79B1 % rows as u32;
        let value = |number: Expr<u32>| {
            on_device.at(row_of(number) % 16 * each as u32 + number / rows as u32)
        };
        let (indices, values) = (fuse(&numbers, row_of)?, fuse(&numbers, value)?);
        let mut target = check.device.zeros::<f32>([rows, inner])?;
        target.add_at_axis(&indices, values.expand_dims(1)?, 0)?;
        check.same(
            inner,
            target,
            &Vec::from_iter((0..places).map(|place| sums[place / inner % 16])),
        )?;
    }
    Ok(())
}

/// As `untouched`, with so many values and places that the totals take their other form.
fn many_untouched(check: &mut Check) -> Outcome {
    let (places, len) = (1 << 16, 1 << 23);
    let numbers = check.device.indices::<u32>([len])?;
    // Each even place gets as many ones as minus ones.
    let indices = fuse(&numbers, |number| number * 2 % places as u32)?;
    let values = fuse(&numbers, |number| number.less(len as u32 / 2).select(1.0f32, -1.0))?;
    for (old, new) in
        [(-0.0, 0.0), (f32::from_bits(0xFFC0_0001), crate::oracle::NAN), (1e-45, 1e-45)]
    {
        let mut target = check.device.full([places], old)?;
        target.add_at(&indices, &values)?;
        check.same(old, target, &[new, old].repeat(places / 2))?;
    }
    // Every exponent that a float has, and the cell at each end.
    let (list, on_device) = check.drawn(&[len / places], |random| random.scaled(0..250))?;
    let indices = fuse(&numbers, |number| number * 0x9E37_79B1 % places as u32)?;
    let mut target = check.device.zeros::<f32>([places])?;
    target.add_at(&indices, fuse(&numbers, |number| on_device.at(number / places as u32))?)?;
    check.same("wide", target, &vec![exact::sum(&list); places])
}
