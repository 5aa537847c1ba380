//! Closures that read a table at a computed index.

use isobit::{Array, Expr, fuse, map, map_many, s};

use crate::Outcome;
use crate::check::{Check, refused};
use crate::data::{Random, Sample};

cases! { "tables":
    Normal widths, Normal index_types, Normal views, Normal many, Normal interpreted, Normal captured,
}

fn entry<T: Copy + Default>(table: &[T], index: impl TryInto<usize>) -> T {
    index.try_into().ok().and_then(|index| table.get(index).copied()).unwrap_or_default()
}

fn widths(check: &mut Check) -> Outcome {
    let (flags, flag_table) = check.hostile::<bool>(&[37])?;
    let (bytes, byte_table) = check.hostile::<u8>(&[37])?;
    let (floats, float_table) = check.hostile::<f32>(&[37])?;
    let (pairs, pair_table) = check.hostile::<i64>(&[37])?;
    let places: Vec<i32> = (-3..45).chain([i32::MIN, i32::MAX, 1 << 30]).collect();
    let (flag, byte, float, pair) = map_many(&check.device.array(&places)?, |i| {
        (flag_table.at(i), byte_table.at(i), float_table.at(i), pair_table.at(i))
    })?;
    check.each("bool", flag, &places, |i| entry(&flags, i))?;
    check.each("u8", byte, &places, |i| entry(&bytes, i))?;
    check.each("f32", float, &places, |i| entry(&floats, i))?;
    check.each("i64", pair, &places, |i| entry(&pairs, i))
}

fn index_types(check: &mut Check) -> Outcome {
    let (x, table) = check.drawn(&[200], |random| random.bits() as u32)?;
    let draw = |random: &mut Random| {
        random.below(220) as i64 + random.pick(&[0, 0, 1 << 32, -220, i64::MIN])
    };
    let (places, a) = check.drawn(&[301], draw)?;
    let [byte, word, signed, unsigned, constant] = map_many(&a, |i| {
        let [byte, word] = [table.at(i.cast::<u8>()), table.at(i.cast::<u32>())];
        [byte, word, table.at(i), table.at(i.cast::<u64>()), table.at(Expr::from(7u32))]
    })?;
    check.each("u8", byte, &places, |i| entry(&x, i as u8))?;
    check.each("u32", word, &places, |i| entry(&x, i as u32))?;
    check.each("i64", signed, &places, |i| entry(&x, i))?;
    check.each("u64", unsigned, &places, |i| entry(&x, i as u64))?;
    check.each("constant", constant, &places, |_| x[7])
}

/// An index outside a view gives zero, even where the memory goes on.
fn views(check: &mut Check) -> Outcome {
    let (_, a) = check.drawn(&[7, 9], |random| u8::hostile(random) | 1)?;
    let rows = check.device.indices_axis::<i32>([12, 12], 0)?;
    let cols = check.device.indices_axis::<i32>([12, 12], 1)?;
    let places: Vec<(i32, i32)> = (0..144).map(|i| (i / 12 - 1, i % 12 - 1)).collect();
    for view in [
        a.clone(),
        a.t(),
        a.slice(s![2..5, 1..8;3])?,
        a.slice(s![..;-1, 1..;-2])?,
        a.slice(s![3])?.broadcast_to([4, 9])?,
        a.slice(s![3..3])?,
        check.device.zeros([0, 4])?,
    ] {
        let (x, width) = (view.to_vec()?, view.shape()[1] as i32);
        let got = map((&*rows, &*cols), |i, j| view.at([i - 1, j - 1]))?;
        check.each("view", got, &places, |(i, j)| {
            if (0..width).contains(&j) { entry(&x, i * width + j) } else { 0 }
        })?;
    }
    refused(map(&rows, |i| a.at(i)), &["an index for each axis", "[7, 9]", "not 1"])
}

/// Follows a chain through `tables` in turn, on the device and on the host.
fn chase(check: &mut Check, count: usize, padding: usize) -> Outcome {
    let draw = |_| check.drawn(&[60], |random| random.bits() as u32);
    let (entries, tables): (Vec<Vec<u32>>, Vec<Array<u32>>) =
        (0..count).map(draw).collect::<Outcome<_>>()?;
    let (x, a) = check.drawn(&[3, 45], |random| random.bits() as u32)?;
    let traced = |a: Expr<u32>| {
        tables.iter().fold(a, |x, table| (0..padding).fold(x + table.at(x >> 26), |x, _| x * 5 + a))
    };
    let plain = |a: u32| {
        entries.iter().fold(a, |x, table| {
            (0..padding).fold(x.wrapping_add(entry(table, x >> 26)), |x, _| {
                x.wrapping_mul(5).wrapping_add(a)
            })
        })
    };
    check.each("map", map(&a, traced)?, &x, plain)?;
    check.same("sum", fuse(&a, traced)?.sum()?, &[x.iter().map(|&x| u64::from(plain(x))).sum()])
}

/// There are more tables than some platforms can bind.
fn many(check: &mut Check) -> Outcome {
    chase(check, 12, 0)
}

fn interpreted(check: &mut Check) -> Outcome {
    chase(check, 12, 1000)
}

/// A closure keeps the values that its table had, and fused closures each keep their own tables.
fn captured(check: &mut Check) -> Outcome {
    let (x, mut table) = check.drawn(&[33], |random| random.below(1000) as i32)?;
    let places = check.device.indices::<i32>([33])?;
    let reversed = fuse(&places, |i| table.at(32 - i))?;
    table.add_assign(&reversed)?;
    let shifted = fuse(&places, |i| table.at(i + 1))?;
    let sums: Vec<i32> = (0..33).map(|i| x[i] + x[32 - i]).collect();
    let got = map((&*reversed, &*shifted, &*places), |r, s, i| r * 3 + s - table.at(i))?;
    check.same(
        "two tables",
        got,
        &Vec::from_iter((0..33).map(|i| x[32 - i] * 3 + entry(&sums, i + 1) - sums[i])),
    )
}
