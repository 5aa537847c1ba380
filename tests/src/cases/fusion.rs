//! Several results of one closure, and fused elements as the input of other operations.

use isobit::{Array, Complex32, Expr, Fused, OutOfRange, concatenate, fuse, map, map_many, s};

use crate::Outcome;
use crate::check::{Check, refused};
use crate::data::{Random, pairs};
use crate::oracle::canonical;

cases! { "fusion":
    Quick many_results, Normal repeated_results, Normal long_results, Normal fused_inputs,
    Normal fused_views, Normal fused_targets, Normal diamonds, Normal indices, Normal far_indices, Normal assigning,
    Normal bits,
}

fn many_results(check: &mut Check) -> Outcome {
    for (rows, transposed) in [(0, false), (1, false), (4, false), (1367, false), (67, true)] {
        let (x, a) = check.hostile::<f32>(&[rows, 3])?;
        let (y, b) = check.hostile::<i64>(&[rows, 3])?;
        let a = if transposed { a.t().copy()?.t() } else { a };
        let (square, (negative, byte), wide) =
            map_many((&a, &b), |a, b| (a * a, (a.less(0.0), b.cast::<u8>()), b + a.cast::<i64>()))?;
        check.each("f32", square, &x, |x| canonical(x * x))?;
        check.each("bool", negative, &x, |x| x < 0.0)?;
        check.each("u8", byte, &y, |y| y as u8)?;
        check.each("i64", wide, &pairs(&x, &y), |(x, y)| y.wrapping_add(x as i64))?;
    }
    Ok(())
}

/// A result may be an input, a constant or another result, and there may be more than a GPU binds.
fn repeated_results(check: &mut Check) -> Outcome {
    let (x, a) = check.hostile::<u32>(&[301])?;
    let unit = Complex32::new(0.0, 1.0);
    let (mut first, second, constant) = map_many(&a, |a| (a, a, Expr::from(unit)))?;
    first.bitxor_assign(1)?;
    check.each("first", first, &x, |x| x ^ 1)?;
    check.same("second", second, &x)?;
    check.same("constant", constant, &[unit; 301])?;
    let multiples = map_many(&a, |a| std::array::from_fn::<_, 40, _>(|factor| a * factor as u32))?;
    for (factor, got) in (0..).zip(multiples) {
        check.each("multiple", got, &x, |x| x.wrapping_mul(factor))?;
    }
    refused(map_many((&a, &a.slice(s![1..])?), |a, b| (a, b)), &["map_many", "[301]", "[300]"])
}

/// A GPU interprets these closures.
fn long_results(check: &mut Check) -> Outcome {
    let (x, a) = check.hostile::<u32>(&[3, 33])?;
    let traced = |a: Expr<u32>| (0..10_000).fold(a, |x, _| x * 5 + a);
    let plain = |a: u32| (0..10_000).fold(a, |x, _| x.wrapping_mul(5).wrapping_add(a));
    let (word, pair) = map_many(&a, |a| (traced(a), traced(a).cast::<u64>() << 7))?;
    check.each("word", word, &x, plain)?;
    check.each("pair", pair, &x, |x| u64::from(plain(x)) << 7)?;
    let totals = x.chunks(33).map(|row| row.iter().map(|&x| u64::from(plain(x))).sum());
    check.same("rows", isobit::reduce_rows(&a, 1, |a| traced(a).sum())?, &Vec::from_iter(totals))
}

/// Whole numbers in a 6 x 6 matrix, so that every result below is exact.
fn small_fused(check: &mut Check) -> Outcome<(Vec<f32>, Fused<f32>)> {
    let (x, a) = check.drawn(&[6, 6], |random| random.below(100) as f32)?;
    let (y, b) = check.drawn(&[6], |random| random.below(100) as f32)?;
    Ok(((0..36).map(|i| x[i] * 2.0 - y[i % 6]).collect(), fuse((&a, &b), |a, b| a * 2.0 - b)?))
}

fn fused_inputs(check: &mut Check) -> Outcome {
    let ((x, f), (y, g)) = (small_fused(check)?, small_fused(check)?);
    let both = pairs(&x, &y);
    check.each("closure", map((&*f, &*g), |f, g| f - g * 3.0)?, &both, |(x, y)| x - y * 3.0)?;
    check.each("list", map(&[&*f, &*g, &*f][..], |v| v[0] + v[1] + v[2])?, &both, |(x, y)| {
        x + y + x
    })?;
    check.each("operator", (&f + &g)?, &both, |(x, y)| x + y)?;
    check.each("scalar", (1.0 - &f)?, &x, |x| 1.0 - x)?;
    check.each("select", f.less(&g)?.select(&f, &g)?, &both, |(x, y)| x.min(y))?;
    check.same(
        "concatenate",
        concatenate([&*f, &g.to_array()?, &*g], 0)?,
        &[&x[..], &y, &y].concat(),
    )?;

    let mut sorted = x.clone();
    sorted.chunks_mut(6).for_each(|row| row.sort_by(f32::total_cmp));
    check.same("sort", f.sort()?, &sorted)?;
    let product = |i: usize| (0..6).fold(0.0, |sum, k| sum + x[i / 6 * 6 + k] * y[k * 6 + i % 6]);
    check.same("matmul", f.matmul(&g)?, &Vec::from_iter((0..36).map(product)))?;
    let places = fuse(&check.device.indices::<i32>([5])?, |i| i * 7)?;
    check.same("take", f.take(&places)?, &[0, 7, 14, 21, 28].map(|i| x[i]))?;
    check.same("table", map(&places, |i| f.at([i / 6, i % 6]))?, &[0, 7, 14, 21, 28].map(|i| x[i]))
}

fn fused_views(check: &mut Check) -> Outcome {
    let (x, f) = small_fused(check)?;
    type View = (Array<f32>, fn(usize) -> usize);
    let views: [View; 7] = [
        (f.t(), |i| i % 6 * 6 + i / 6),
        (f.slice(s![1..;2, ..;-1])?, |i| (i / 6 * 2 + 1) * 6 + 5 - i % 6),
        (f.diagonal()?, |i| i * 7),
        (f.reshape([2, 3, 2, 3])?, |i| i),
        // No strides give these shapes to the broadcast input.
        (f.reshape([4, 9])?, |i| i),
        (f.t().flatten()?, |i| i % 6 * 6 + i / 6),
        (f.slice(s![2])?.broadcast_to([3, 6])?, |i| 12 + i % 6),
    ];
    for (view, place) in views {
        let expected = Vec::from_iter((0..view.len()).map(|i| x[place(i)]));
        check.same("sum", view.sum()?, &[expected.iter().fold(0.0, |sum, x| sum + x)])?;
        check.same("view", view, &expected)?;
    }
    let symmetric = Vec::from_iter((0..36).map(|i| x[i] + x[i % 6 * 6 + i / 6]));
    check.same("two views", map((&*f, &f.t()), |f, t| f + t)?, &symmetric)
}

/// Fused elements keep the values that their inputs had, whatever is written later.
fn fused_targets(check: &mut Check) -> Outcome {
    let (x, mut a) = check.drawn(&[5, 5], |random| random.below(1000) as i32)?;
    let tripled = fuse(&a, |a| a * 3)?;
    a.add_assign(&tripled)?;
    check.each("the input", a.clone(), &x, |x| x * 4)?;
    check.each("the fused", tripled.to_array()?, &x, |x| x * 3)?;
    let transposed = fuse(&a.t(), |a| a + 1)?;
    a.sub_assign(transposed)?;
    check.same(
        "its own transpose",
        a,
        &Vec::from_iter((0..25).map(|i| 4 * (x[i] - x[i % 5 * 5 + i / 5]) - 1)),
    )?;

    let [mut added, mut put, mut assigned] = [(); 3].map(|()| Array::clone(&tripled));
    added.add_assign(&tripled)?;
    put.put_with(&check.device.array(&[24, 25])?, -1, OutOfRange::Skip)?;
    assigned.assign(s![..], tripled.slice(s![0])?)?;
    check.each("add_assign", added, &x, |x| x * 6)?;
    check.same("put", put, &Vec::from_iter(x[..24].iter().map(|x| x * 3).chain([-1])))?;
    check.each("assign", assigned, &x[..5].repeat(5), |x| x * 3)?;
    check.each("unchanged", tripled.to_array()?, &x, |x| x * 3)
}

/// Each level reads the last one twice. If the steps were copied, there would be 2^40 of them.
fn diamonds(check: &mut Check) -> Outcome {
    let (x, a) = check.hostile::<u32>(&[67])?;
    let mut level = fuse(&a, |a| a)?;
    for salt in 0..40u32 {
        let (left, right) = (fuse(&level, |x| x * 5 + salt)?, fuse(&level, |x| x >> 3)?);
        level = fuse((&*left, &*right), |left, right| left ^ right)?;
    }
    check.each("levels", level.to_array()?, &x, |x| {
        (0..40).fold(x, |x, salt| x.wrapping_mul(5).wrapping_add(salt) ^ (x >> 3))
    })
}

fn indices(check: &mut Check) -> Outcome {
    let (device, shape) = (check.device.clone(), [3, 5, 20]);
    let all: Vec<usize> = (0..300).collect();
    let flat = device.indices::<i32>(shape)?;
    check.each("flat", flat.to_array()?, &all, |i| i as i32)?;
    check.each("u8", device.indices::<u8>(shape)?.to_array()?, &all, |i| i as u8)?;
    check.each("f64", device.indices::<f64>(shape)?.to_array()?, &all, |i| i as f64)?;
    for (axis, step, len) in [(0, 100, 3), (1, 20, 5), (-1, 1, 20)] {
        let along = device.indices_axis::<i32>(shape, axis)?;
        check.each("axis", along.to_array()?, &all, |i| (i / step % len) as i32)?;
        check.each("flattened", along.flatten()?, &all, |i| (i / step % len) as i32)?;
    }
    check.each("transposed", flat.t(), &all, |i| (i % 3 * 100 + i / 3 % 5 * 20 + i / 15) as i32)?;
    check.same("sliced", flat.slice(s![2, 1..;2, 17..;-2])?, &[239, 237, 279, 277])?;
    let (column, row) = (device.indices::<i32>([2, 1])?, device.indices::<i32>([3])?);
    check.same("broadcast", map((&*column, &*row), |i, j| i * 10 + j)?, &[0, 1, 2, 10, 11, 12])?;
    check.same("scalar", device.indices::<i32>([])?.to_array()?, &[0])?;
    check.same("empty", device.indices_axis::<i32>([3, 0], 0)?.to_array()?, &[])?;
    refused(device.indices_axis::<i32>(shape, 3), &["axis 3", "rank 3"])
}

/// An index past a word is right, or is refused by a device whose indices are words.
fn far_indices(check: &mut Check) -> Outcome {
    let far = check.device.indices::<u64>([1 << 17, 1 << 17])?.slice(s![-1, -2..])?;
    match far.to_vec() {
        Ok(values) => assert_eq!(values, [(1 << 34) - 2, (1 << 34) - 1]),
        refusal => refused(refusal, &["an index on wgpu", "17179869183"])?,
    }
    Ok(())
}

/// The same statements run on expressions and on the host's numbers. None overflows.
macro_rules! statements {
    ($a:ident, $b:ident) => {{
        let mut x = $a;
        x += $b;
        x *= 7;
        x -= $a;
        x <<= 3;
        x ^= $b;
        x /= $b;
        x |= 64;
        x %= 1001;
        x >>= 1;
        x &= $a;
        x
    }};
}

fn assigning(check: &mut Check) -> Outcome {
    let positive = |random: &mut Random| 1 + random.below(100_000) as i32;
    let ((x, a), (y, b)) = (check.drawn(&[301], positive)?, check.drawn(&[301], positive)?);
    check.each("i32", map((&a, &b), |a, b| statements!(a, b))?, &pairs(&x, &y), |(a, b)| {
        statements!(a, b)
    })?;
    let (x, a) = check.drawn(&[301], Random::uniform)?;
    let got = map(&a, |a| {
        let mut z = a.cast::<Complex32>();
        z += Complex32::new(1.0, 2.0);
        z *= a;
        z /= 3.0f32;
        z
    })?;
    check.each("complex", got, &x, |x| Complex32::new((x + 1.0) * x / 3.0, 2.0 * x / 3.0))
}

/// The payloads of NaNs pass through unchanged.
fn bits(check: &mut Check) -> Outcome {
    let (x, a) = check.hostile::<f32>(&[301])?;
    let (y, b) = check.hostile::<f64>(&[301])?;
    let (word, pair, single, double) = map_many((&a, &b), |a, b| {
        let (word, pair) = (a.to_bits(), b.to_bits());
        (word, pair, Expr::<f32>::from_bits(word ^ 1), Expr::<f64>::from_bits(pair ^ 1 << 32))
    })?;
    check.each("from u32", single, &x, |x| f32::from_bits(x.to_bits() ^ 1))?;
    check.each("from u64", double, &y, |y| f64::from_bits(y.to_bits() ^ 1 << 32))?;
    check.same("f32 view", Array::<f32>::from_bits(&word), &x)?;
    check.same("f64 view", Array::<f64>::from_bits(&pair), &y)?;
    check.each("u64 view", b.slice(s![..;-1])?.to_bits().slice(s![..;-1])?, &y, f64::to_bits)?;
    check.each("fused", fuse(&a, |a| a + a)?.to_bits(), &x, |x| canonical(x + x).to_bits())?;
    let mut written = a.to_bits();
    written.bitor_assign(1)?;
    check.each("written", written, &x, |x| x.to_bits() | 1)?;
    check.same("unchanged", a, &x)
}
