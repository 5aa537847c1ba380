//! Ranges, rearrangements and sets, against the index arithmetic that defines them.

use isobit::{AnyArray, Array, DType, Indexing, concatenate, meshgrid};

use crate::Outcome;
use crate::check::{Check, refused};
use crate::data::Random;
use crate::oracle::{self, order};

cases! { "arrange":
    Normal ranges, Normal rearrangements, Normal sets, Normal few_members, Normal tensordot, Normal refusals,
    Normal joined_repeats,
}

fn ranges(check: &mut Check) -> Outcome {
    let device = check.device.clone();
    check.same("i8", device.arange_by(127i8, -128, -50)?, &[127, 77, 27, -23, -73, -123])?;
    check.same(
        "u64",
        device.arange_by(u64::MAX - 3, u64::MAX, 2)?,
        &[u64::MAX - 3, u64::MAX - 1],
    )?;
    check.same("none", device.arange_by(5, 5, 1)?, &[])?;
    let tenths: Vec<f32> =
        (0..1000).map(|i| (f64::from(i) * f64::from(0.1f32) - 50.0) as f32).collect();
    check.same("f32", device.arange_by(-50.0f32, 50.0, 0.1)?, &tenths)?;

    let mut spaced: Vec<f64> = (0..999).map(|i| f64::from(i) * (1.0 / 999.0) - 0.25).collect();
    spaced.push(0.75);
    check.same(
        "linspace",
        AnyArray::linspace(&device, -0.25, 0.75, 1000, true, DType::F64)?.downcast()?,
        &spaced,
    )?;
    let widest = AnyArray::linspace(&device, f64::MIN, f64::MAX, 3, true, DType::F64)?;
    check.same("the whole range", widest.downcast()?, &[f64::MIN, 0.0, f64::MAX])?;
    let few = |start, stop, step| {
        AnyArray::arange_by::<f64>(&device, start, stop, step, DType::F64)?.downcast()
    };
    check.same("a span that overflows", few(-1e308, 1.5e308, 1e308)?, &[-1e308, 0.0, 1e308])?;
    check.same("a count that underflows", few(0.0, 1e-300, 1e300)?, &[0.0])?;
    check.same("one", device.linspace(2.0f32, 3.0, 1)?, &[2.0])?;
    check.same("exclusive", device.linspace_exclusive(2.0f32, 0.0, 4)?, &[2.0, 1.5, 1.0, 0.5])
}

/// Checks a result of this shape, whose element at each place is `source` of it.
fn has_elements(
    check: &mut Check,
    what: &str,
    got: Array<i32>,
    shape: [usize; 3],
    source: &dyn Fn([usize; 3]) -> i32,
) -> Outcome {
    assert_eq!(got.shape(), shape, "{what}");
    let [planes, rows, cols] = shape;
    let expected: Vec<i32> = (0..planes * rows * cols)
        .map(|i| source([i / cols / rows, i / cols % rows, i % cols]))
        .collect();
    check.same(what, got, &expected)
}

/// Parts that all repeat along an axis, and parts of which only one does.
fn joined_repeats(check: &mut Check) -> Outcome {
    let (x, plane) = check.drawn(&[9, 11], |random| random.bits() as i32)?;
    let (a, at) = (plane.broadcast_to([170, 9, 11])?, |j: usize, k: usize| x[j * 11 + k]);
    has_elements(check, "roll", a.roll_axis(4, 2)?, [170, 9, 11], &|[_, j, k]| {
        at(j, (k + 7) % 11)
    })?;
    let numbers = check.device.indices::<i32>([170, 9, 1])?.copy()?;
    let beside = |[i, j, k]: [usize; 3]| if k < 11 { at(j, k) } else { (i * 9 + j) as i32 };
    has_elements(check, "one repeats", concatenate([&a, &numbers], 2)?, [170, 9, 12], &beside)
}

fn rearrangements(check: &mut Check) -> Outcome {
    let (x, transposed) = check.drawn(&[6, 5, 3], |random| random.below(9) as i32 - 2)?;
    let (a, at) = (transposed.t(), |i: usize, j: usize, k: usize| x[k * 15 + j * 3 + i]);
    has_elements(check, "flip", a.flip([0, -1])?, [3, 5, 6], &|[i, j, k]| at(2 - i, j, 5 - k))?;
    has_elements(check, "roll", a.roll_axis(-12, 1)?, [3, 5, 6], &|[i, j, k]| {
        at(i, (j + 2) % 5, k)
    })?;
    has_elements(check, "flat roll", a.roll(30)?, [3, 5, 6], &|[i, j, k]| at((i + 2) % 3, j, k))?;
    has_elements(check, "tile", a.tile([2, 3])?, [3, 10, 18], &|[i, j, k]| at(i, j % 5, k % 6))?;
    has_elements(check, "no tile", a.tile([0, 1])?, [3, 0, 6], &|_| 0)?;
    has_elements(check, "repeat", a.repeat_axis(3, 1)?, [3, 15, 6], &|[i, j, k]| at(i, j / 3, k))?;
    let counts = check.device.array(&[0u8, 2, 0, 1, 3])?;
    has_elements(check, "repeat_each", a.repeat_each(&counts, 1)?, [3, 6, 6], &|[i, j, k]| {
        at(i, [1, 1, 3, 4, 4, 4][j], k)
    })?;
    has_elements(check, "split", a.split(3, 2)?.remove(2), [3, 5, 2], &|[i, j, k]| {
        at(i, j, k + 4)
    })?;
    has_elements(check, "split_at", a.split_at([1, 1, 4], 1)?.remove(2), [3, 3, 6], &|[
        i,
        j,
        k,
    ]| {
        at(i, j + 1, k)
    })?;
    let second = |[i, j, k]: [usize; 3]| at(i, j + 2, k) - 2 * at(i, j + 1, k) + at(i, j, k);
    has_elements(check, "diff", a.diff_axis(2, 1)?, [3, 3, 6], &second)?;
    has_elements(check, "tril", a.tril(1)?, [3, 5, 6], &|[i, j, k]| {
        if k <= j + 1 { at(i, j, k) } else { 0 }
    })?;
    has_elements(check, "triu", a.triu(-2)?, [3, 5, 6], &|[i, j, k]| {
        if k + 2 >= j { at(i, j, k) } else { 0 }
    })?;

    let vectors = [2, 3, 4].map(|len| check.device.array(&x[..len]).expect("a few elements fit"));
    has_elements(
        check,
        "xy",
        meshgrid(&vectors, Indexing::Cartesian)?.remove(0),
        [3, 2, 4],
        &|[_, j, _]| x[j],
    )?;
    has_elements(
        check,
        "ij",
        meshgrid(&vectors, Indexing::Matrix)?.remove(1),
        [2, 3, 4],
        &|[_, j, _]| x[j],
    )?;

    let places = (0..90).map(|i| [i / 30, i / 6 % 5, i % 6]).filter(|&[i, j, k]| at(i, j, k) != 0);
    for (axis, indices) in a.nonzero_by_axis()?.into_iter().enumerate() {
        check.same(
            "nonzero",
            indices,
            &places.clone().map(|place| place[axis] as u32).collect::<Vec<_>>(),
        )?;
    }
    Ok(())
}

fn sets(check: &mut Check) -> Outcome {
    let draw = |random: &mut Random| {
        let whole = random.below(300) as f32;
        random.pick(&[whole, whole, whole, -0.0, f32::NAN, -f32::NAN])
    };
    for shape in [[0, 2], [40, 50]] {
        let ((x, a), (y, set)) = (check.drawn(&shape, draw)?, check.drawn(&[shape[0]], draw)?);
        check.each("isin", a.isin(&set)?, &x, |x| y.contains(&x))?;
        let mut firsts = oracle::argsort(&x, false);
        firsts.dedup_by(|later, first| order(x[*later as usize], x[*first as usize]).is_eq());
        let (found, values) = (a.unique_all()?, oracle::gather(&x, &firsts));
        assert_eq!(found.inverse.shape(), shape);
        check.same("values", found.values, &values)?;
        check.same("indices", found.indices, &firsts)?;
        check.each("inverse", found.inverse, &x, |x| {
            values.partition_point(|&value| order(value, x).is_lt()) as u32
        })?;
        check.each("counts", found.counts, &values, |value| {
            x.iter().filter(|&&x| order(x, value).is_eq()).count() as u64
        })?;
    }
    check.same("an empty set", check.device.array(&[0])?.isin(&check.device.zeros([0])?)?, &[false])
}

/// Sets that are compared member by member. A NaN is in none, and the two zeros are equal.
fn few_members(check: &mut Check) -> Outcome {
    let draw = |random: &mut Random| match random.below(4) {
        0 => random.pick(&[0.0, -0.0, f32::NAN, f32::INFINITY]),
        _ => random.below(40) as f32,
    };
    let (x, a) = check.drawn(&[300], draw)?;
    for len in [1, 3, 32] {
        let (y, set) = check.drawn(&[len], draw)?;
        check.each("isin", a.isin(&set.flip(0)?)?, &x, |x| y.contains(&x))?;
    }
    let (values, set) = ([1i64 << 32, 1, -1], [1i64, 2]);
    let found = check.device.array(&values)?.isin(&check.device.array(&set)?)?;
    check.same("i64", found, &[false, true, false])
}

fn tensordot(check: &mut Check) -> Outcome {
    let ((x, a), (y, b)) =
        (check.drawn(&[3, 4, 5], Random::uniform)?, check.drawn(&[5, 2, 3], Random::uniform)?);
    let element = |place: usize| {
        let terms = (0..15).map(|term| (term / 3, term % 3));
        terms.fold(0.0, |sum, (k, i)| {
            x[i * 20 + place / 2 * 5 + k].mul_add(y[k * 6 + place % 2 * 3 + i], sum)
        })
    };
    check.same(
        "two pairs",
        a.tensordot(&b, [-1, 0], [0, 2])?,
        &(0..8).map(element).collect::<Vec<_>>(),
    )?;
    assert_eq!(a.tensordot(&b, [], [])?.shape(), [3, 4, 5, 5, 2, 3]);
    refused(a.tensordot(&b, [0], [0]), &["tensordot", "[3, 4, 5]"])?;
    refused(a.tensordot(&b, [0, 0], [2, 2]), &["named twice"])
}

fn refusals(check: &mut Check) -> Outcome {
    let (device, a) = (&check.device, check.device.arange::<i32>(6)?);
    refused(device.arange_by(0, 5, 0), &["step"])?;
    refused(device.arange_by(0.0f32, f32::NAN, 1.0), &["finite"])?;
    refused(device.arange_by(0.0f32, 1e30, 1.0), &["limit"])?;
    refused(device.linspace(0.0f32, f32::INFINITY, 2), &["finite"])?;
    refused(a.split(4, 0), &["6", "4 equal"])?;
    refused(a.split_at([4, 2], 0), &["ascend"])?;
    refused(a.tril(0), &["axis -2"])?;
    refused(a.repeat(usize::MAX), &["limit"])?;
    refused(a.tile([usize::MAX / 2]), &["limit"])?;
    refused(a.repeat_each(&(&a - 1)?, 0), &["from -1 to 4"])?;
    refused(meshgrid([&a.reshape([2, 3])?], Indexing::Matrix), &["vectors"])
}
