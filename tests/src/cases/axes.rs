//! Reductions over several axes, and the views that add, remove and exchange axes.

use std::cmp::Ordering;

use isobit::DType::{F16, F32, F64};
use isobit::{AnyArray, Axes, DType, INFERRED, NewAxis, Ordered, PartialSums, s};

use crate::Outcome;
use crate::check::{Check, refused};
use crate::data::Sample;
use crate::data::Style::{Hostile, Plain, Wide};
use crate::oracle::exact::{self, Sum};
use crate::oracle::{NAN, arg_extreme, group, largest, smallest};

cases! { "axes":
    Normal many_lines, Normal every_subset, Normal other_folds, Normal empty, Normal views, Normal view_errors,
    Normal memory_orders, Normal lone_flags, Normal few_rows, Normal first_across_memory,
    Normal partial_across_memory, Normal repeats,
}

/// The elements that each result of a reduction over `axes` is made of.
fn groups<T: Copy>(values: &[T], shape: &[usize], axes: &[isize]) -> Vec<Vec<T>> {
    let stays = |axis: &usize| !axes.contains(&(*axis as isize));
    let kept: Vec<usize> = (0..shape.len()).filter(stays).collect();
    let mut groups = vec![Vec::new(); kept.iter().map(|&axis| shape[axis]).product()];
    for (index, &value) in values.iter().enumerate() {
        let place = |axis: usize| index / shape[axis + 1..].iter().product::<usize>() % shape[axis];
        groups[kept.iter().fold(0, |group, &axis| group * shape[axis] + place(axis))].push(value);
    }
    groups
}

/// The sums are exact over all axes together: rounding after one axis would give other bits.
fn every_subset(check: &mut Check) -> Outcome {
    let shape = [3, 5, 4, 7];
    let (x, packed) = check.drawn(&shape, |random| random.scaled(120..135))?;
    let transposed = packed.t().copy()?.t();
    for subset in 0..16 {
        let axes: Vec<isize> = (0..4).rev().filter(|axis| subset >> axis & 1 == 1).collect();
        let groups = groups(&x, &shape, &axes);
        let kept = (0..4).map(|axis| if subset >> axis & 1 == 1 { 1 } else { shape[axis] });
        let kept: Vec<usize> = kept.collect();
        let sum = packed.sum_axes(axes.clone())?;
        let mean = transposed.mean_axes(Axes::from(axes).keep())?;
        assert_eq!(sum.shape(), Vec::from_iter(kept.iter().copied().filter(|&len| len > 1)));
        assert_eq!(mean.shape(), kept);
        check.same("sum", sum, &Vec::from_iter(groups.iter().map(|group| exact::sum(group))))?;
        let means = groups.iter().map(|group| Sum::of(group).over_f32(group.len()));
        check.same("mean", mean, &Vec::from_iter(means))?;
    }
    Ok(())
}

fn other_folds(check: &mut Check) -> Outcome {
    let shape = [2, 67, 3];
    let (x, a) = check.drawn(&shape, |random| random.pick(&[0, 1]) * random.bits() as i64)?;
    let groups = groups(&x, &shape, &[0, 2]);
    let groups: Vec<&[i64]> = groups.iter().map(Vec::as_slice).collect();
    let axes = || Axes::from([-1, 0]).keep();
    let count = |group: &[i64]| group.iter().filter(|&&x| x != 0).count() as u64;
    assert_eq!(a.max_axes(axes())?.shape(), [1, 67, 1]);
    check.each("max", a.max_axes(axes())?, &groups, largest)?;
    check.each("min", a.min_axes(axes())?, &groups, smallest)?;
    check
        .each("mean", a.mean_axes(axes())?, &groups, |group| Sum::of_integers(group).over_f64(6))?;
    check.each("any", a.any_axes(axes())?, &groups, |group| count(group) > 0)?;
    check.each("all", a.all_axes(axes())?, &groups, |group| count(group) == 6)?;
    check.each("count", a.count_nonzero_axes(axes())?, &groups, count)?;
    assert_eq!(a.max_axes(Axes::from(..).keep())?.shape(), [1; 3]);
    refused(a.max_axes([0, 3]), &["axis 3", "rank 3"])?;
    refused(a.sum_axes([2, -1]), &["axis 2", "twice"])
}

fn empty(check: &mut Check) -> Outcome {
    let a = check.device.zeros::<f32>([2, 3, 0])?;
    check.same("sum", a.sum_axes(Axes::from([0, 2]).keep())?, &[0.0; 3])?;
    check.same("mean", a.mean_axes([0, 2])?, &[NAN; 3])?;
    check.same("all", a.all_axes([1, 2])?, &[true; 2])?;
    check.same("no results", a.max_axes([0, 1])?, &[])?;
    refused(a.max_axes([0, 2]), &["max of no elements"])
}

fn views(check: &mut Check) -> Outcome {
    let a = check.upload(&[0, 1, 2, 3, 4, 5], &[2, 1, 3])?;
    let (plain, transposed) = (&[0, 1, 2, 3, 4, 5][..], &[0, 3, 1, 4, 2, 5][..]);
    for (got, shape, expected) in [
        (a.swap_axes(0, -1)?, &[3, 1, 2][..], transposed),
        (a.swap_axes(1, 1)?, &[2, 1, 3], plain),
        (a.squeeze(-2)?, &[2, 3], plain),
        (a.t().squeeze(..)?, &[3, 2], transposed),
        (a.slice(s![1.., .., 2..])?.squeeze([0, 2])?, &[1], &[5]),
        (a.slice(s![1.., .., 2..])?.squeeze(..)?, &[], &[5]),
        (a.slice(s![NewAxis, 1, NewAxis, 0, ..;-2, NewAxis])?, &[1, 1, 2, 1], &[5, 3]),
        (a.slice(s![.., NewAxis])?, &[2, 1, 1, 3], plain),
        (a.reshape([INFERRED])?, &[6], plain),
        (a.t().reshape([2, INFERRED, 1])?, &[2, 3, 1], transposed),
        (a.slice(s![..0])?.reshape([5, INFERRED])?, &[5, 0], &[]),
    ] {
        assert_eq!(got.shape(), shape);
        check.same("view", got, expected)?;
    }
    Ok(())
}

fn view_errors(check: &mut Check) -> Outcome {
    let a = check.device.zeros::<i32>([2, 1, 3])?;
    refused(a.swap_axes(0, 3), &["axis 3", "rank 3"])?;
    refused(a.squeeze([1, 2]), &["squeeze", "axis 2", "[2, 1, 3]"])?;
    refused(a.squeeze([1, -2]), &["twice"])?;
    refused(a.slice(s![0, NewAxis, 0, 0, 0]), &["axis 3", "rank 3"])?;
    refused(a.slice(vec![NewAxis.into(); isobit::MAX_RANK]), &["limit"])?;
    refused(a.reshape([INFERRED, INFERRED]), &["only one length"])?;
    refused(a.reshape([4, INFERRED]), &["cannot infer", "6 elements", "make 4"])?;
    refused(a.slice(s![..0])?.reshape([0, INFERRED]), &["cannot infer"])
}

/// More lines than the CPU finishes at once, as many short blocks and as a few wide ones.
fn many_lines(check: &mut Check) -> Outcome {
    for [outer, inner] in [[50_001, 3], [2, 140_001]] {
        let (x, a) = check.hostile::<i32>(&[outer, 2, inner])?;
        let first = |line: usize| line / inner * 2 * inner + line % inner;
        let larger = (0..outer * inner).map(|line| x[first(line)].max(x[first(line) + inner]));
        let got = a.max_axis(1)?.to_vec()?;
        crate::check::compare("max", &got, &Vec::from_iter(larger), |_| String::new())?;
    }
    Ok(())
}

/// The results do not depend on the order in which the axes lie in memory. The values have many ties.
fn memory_orders(check: &mut Check) -> Outcome {
    let shape = [35, 3, 131];
    let (x, packed) = check.drawn(&shape, |random| random.below(50) as i32 - 20)?;
    let first_largest = |group: &[i32]| arg_extreme(group, Ordering::Greater) as u32;
    let total = |group: &[i32]| group.iter().map(|&x| i64::from(x)).sum::<i64>();
    for order in [[0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]] {
        let mut back = [0, 1, 2];
        back.sort_by_key(|&axis| order[axis as usize]);
        let a = packed.permute(order)?.copy()?.permute(back)?;
        check.each("add", (&a + &packed)?, &x, |x| 2 * x)?;
        check.same("argmax", a.argmax()?, &[first_largest(&x).into()])?;
        for axes in [&[0][..], &[1], &[2], &[0, 1], &[0, 2], &[1, 2], &[0, 1, 2]] {
            let groups = groups(&x, &shape, axes);
            let groups: Vec<&[i32]> = groups.iter().map(Vec::as_slice).collect();
            check.each("sum", a.sum_axes(axes.to_vec())?, &groups, total)?;
            if let &[axis] = axes {
                check.each("argmax", a.argmax_axis(axis)?, &groups, first_largest)?;
            }
        }
    }
    Ok(())
}

/// Partial sums follow memory too, and their results keep their order.
fn partial_across_memory(check: &mut Check) -> Outcome {
    let shape = [19, 3, 17];
    for odd_one in [0.0, f64::INFINITY] {
        let mut x = check.random.vec(19 * 3 * 17, |random| f64::from(random.scaled(100..140)));
        x[75] = odd_one;
        let packed = check.upload(&x, &shape)?;
        let bits = Vec::from_iter(x.iter().map(|value| value.to_bits()));
        let complex = AnyArray::complex(packed.as_any(), packed.as_any())?;
        for (order, back) in [([2, 1, 0], [2, 1, 0]), ([1, 2, 0], [2, 0, 1])] {
            let reordered = |a: &AnyArray| a.permute(order)?.copy()?.permute(back);
            let (real, complex) = (reordered(packed.as_any())?, reordered(&complex)?);
            for axes in [&[0][..], &[1], &[2], &[0, 1], &[0, 2], &[1, 2], &[0, 1, 2]] {
                let groups = groups(&bits, &shape, axes);
                let sums = Vec::from_iter(groups.iter().map(|terms| group::sum(terms, DType::F64)));
                check.same_bits("real", &PartialSums::along(&real, axes)?.round()?, &sums)?;
                let got = PartialSums::along(&complex, axes)?.round()?;
                check.same_bits("imaginary parts", &got.imag()?, &sums)?;
            }
        }
    }
    Ok(())
}

/// The sum of so many copies of each term.
fn sum_of_copies(terms: &[u64], dtype: DType, copies: usize) -> u64 {
    let values = Vec::from_iter(terms.iter().map(|&bits| group::float(bits, dtype)));
    if dtype == F64 {
        return exact::dot_f64(&values, &vec![copies as f64; terms.len()]).to_bits();
    }
    let singles = Vec::from_iter(values.iter().map(|&value| value as f32));
    exact::dot(&singles, &vec![copies as f32; terms.len()]).to_bits().into()
}

/// Broadcasts that are large enough for each distinct element to be read once.
fn repeats(check: &mut Check) -> Outcome {
    const COPIES: usize = 10_007;
    let (few, shape) = ([3, 1, 150], [3, COPIES, 150]);
    for (dtype, style) in [(F32, Wide), (F32, Hostile), (F64, Hostile), (F16, Plain)] {
        let (bits, distinct) = check.styled(&few, dtype, style)?;
        let a = distinct.broadcast_to(shape)?;
        for axes in [&[1][..], &[0, 1], &[1, 2]] {
            let lines = groups(&bits, &few, axes);
            let sums = Vec::from_iter(lines.iter().map(|line| sum_of_copies(line, dtype, COPIES)));
            check.same_bits("sum", &a.sum(axes)?, &sums)?;
            let means = Vec::from_iter(lines.iter().map(|line| group::mean(line, dtype)));
            check.same_bits("mean", &a.mean(axes)?, &means)?;
            if dtype == F32 {
                check.same_bits("imaginary parts", &a.complex(&a)?.sum(axes)?.imag()?, &sums)?;
            }
        }
        let of_row = |row: &[u64]| vec![group::sum(row, dtype); COPIES];
        let sums = a.sum(Axes::from(2).keep())?;
        assert_eq!(sums.shape(), [3, COPIES, 1]);
        check.same_bits("rows", &sums, &Vec::from_iter(bits.chunks(150).flat_map(of_row)))?;
    }
    let integers = check.untyped(&[1i32, -2, 5])?.broadcast_to([1 << 21, 3])?;
    check.same("integers", integers.sum(..)?.downcast()?, &[4i64 << 21])?;
    check.same("their mean", integers.mean(..)?.downcast()?, &[4.0f64 / 3.0])
}

/// `any` and `all` may stop early, but not before every line is settled.
fn lone_flags(check: &mut Check) -> Outcome {
    let len = 150_001;
    for place in [0, 63, 64, 4097, len / 2, len - 1] {
        // The first column is settled at once, the second at `place`, and the third never.
        let x: Vec<u8> = (0..len).flat_map(|row| [1, 2 * u8::from(row == place), 0]).collect();
        let a = check.upload(&x, &[len, 3])?;
        check.same("any", a.any_axis(0)?, &[true, true, false])?;
        check.same("any", a.slice(s![.., ..2])?.any_axis(0)?, &[true, true])?;
        check.same("any", a.slice(s![.., 1])?.any()?, &[true])?;
        check.same("all", a.equal(0)?.all_axis(0)?, &[false, false, true])?;
    }
    Ok(())
}

fn extremes_of_rows<T: Sample + Ordered>(check: &mut Check) -> Outcome {
    for shape in [[1, 1, 4096], [2, 3, 4100], [1, 8, 4097]] {
        let (x, a) = check.hostile::<T>(&shape)?;
        let groups = groups(&x, &shape, &[1]);
        let groups: Vec<&[T]> = groups.iter().map(Vec::as_slice).collect();
        check.each("max", a.max_axis(1)?, &groups, largest)?;
        check.each("min", a.min_axis(1)?, &groups, smallest)?;
    }
    Ok(())
}

/// A few long rows of narrow elements.
fn few_rows(check: &mut Check) -> Outcome {
    extremes_of_rows::<i8>(check)?;
    extremes_of_rows::<u8>(check)?;
    extremes_of_rows::<i16>(check)?;
    extremes_of_rows::<u16>(check)?;
    let shape = [2, 3, 4099];
    let (x, a) = check.drawn(&shape, |random| random.below(2) == 0)?;
    let groups = groups(&x, &shape, &[1]);
    let groups: Vec<&[bool]> = groups.iter().map(Vec::as_slice).collect();
    check.each("any", a.any_axis(1)?, &groups, |group| group.contains(&true))?;
    check.each("all", a.all_axis(1)?, &groups, |group| !group.contains(&false))
}

/// The first of equal extremes is the first in row-major order, however memory runs.
fn first_across_memory(check: &mut Check) -> Outcome {
    let shape = [37, 3, 29];
    for list in [&[-0.0, 0.0, -1.5][..], &[2.0, 1.0, f64::NAN, 0.5, f64::INFINITY]] {
        let (x, doubles) = check.drawn(&shape, |random| random.pick(list))?;
        for packed in [doubles.as_any().clone(), doubles.as_any().cast(DType::F32)?] {
            let a = packed.t().copy()?.t();
            for axes in [&[0, 1][..], &[0, 2], &[1, 2], &[0, 1, 2]] {
                let groups = groups(&x, &shape, axes);
                let firsts = |beyond: Ordering| {
                    Vec::from_iter(groups.iter().map(|group| arg_extreme(group, beyond) as u64))
                };
                let got = a.argmax(axes.to_vec(), DType::U32)?;
                check.same_bits("argmax", &got, &firsts(Ordering::Greater))?;
                let got = a.argmin(axes.to_vec(), DType::U64)?;
                check.same_bits("argmin", &got, &firsts(Ordering::Less))?;
            }
        }
    }
    Ok(())
}
