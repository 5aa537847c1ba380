//! `i8`, `i16`, `u16`, `f16` and `bf16`, and the flooring division and powers of all integers.

use std::cmp::Ordering;

use isobit::{
    Array, DType, Element, Ordered, OutOfRange, Sort, bf16, concatenate, f16, fuse, map, map_many,
    map_rows, s,
};

use crate::Outcome;
use crate::check::Check;
use crate::data::{Sample, pairs};
use crate::oracle::exact::Sum;
use crate::oracle::precise::Big;
use crate::oracle::{self, canonical, reduce_lines};

cases! { "narrow":
    Normal integers, Normal flooring, Normal integer_casts, Normal half_casts, Normal half_sums,
    Normal transposed_halves, Quick halves_in_closures, Normal order, Normal moves,
}

macro_rules! for_types {
    ([$($type:ty),*] $alias:ident => $body:block) => {$({
        type $alias = $type;
        $body
    })*};
}

fn integers(check: &mut Check) -> Outcome {
    for_types!([i8, i16, u16] T => {
        let ((x, a), (y, b)) = (check.hostile::<T>(&[3001])?, check.hostile::<T>(&[3001])?);
        let both = pairs(&x, &y);
        let [sum, difference, product, quotient, rest, left, right, not] =
            map_many((&a, &b), |a, b| [a + b, a - b, a * b, a / b, a % b, a << b, a >> b, !a])?;
        check.each("+", sum, &both, |(a, b)| a.wrapping_add(b))?;
        check.each("-", difference, &both, |(a, b)| a.wrapping_sub(b))?;
        check.each("*", product, &both, |(a, b)| a.wrapping_mul(b))?;
        check.each("/", quotient, &both, |(a, b)| if b == 0 { 0 } else { a.wrapping_div(b) })?;
        check.each("%", rest, &both, |(a, b)| if b == 0 { 0 } else { a.wrapping_rem(b) })?;
        check.each("<<", left, &both, |(a, b)| a.wrapping_shl(b as u32))?;
        check.each(">>", right, &both, |(a, b)| a.wrapping_shr(b as u32))?;
        check.each("!", not, &x, |a| !a)?;
        let (size, sign, is_less) = map_many((&a, &b), |a, b| (a.abs(), a.sign(), a.less(b)))?;
        check.each("abs", size, &x, |a| i32::from(a).unsigned_abs() as T)?;
        check.each("sign", sign, &x, |a| i32::from(a).signum() as T)?;
        check.each("<", is_less, &both, |(a, b)| a < b)?;

        check.same("sum", a.sum()?.cast()?, &[x.iter().map(|&x| i64::from(x)).sum::<i64>()])?;
        check.same("mean", a.mean()?, &[Sum::of_integers(&x).over_f64(x.len())])?;
        let running = x.iter().scan(0, |sum: &mut T, &x| {
            *sum = sum.wrapping_add(x);
            Some(*sum)
        });
        check.same("cumsum", a.cumsum()?, &running.collect::<Vec<_>>())?;
    });
    Ok(())
}

fn flooring(check: &mut Check) -> Outcome {
    for_types!([i8, u16, i32, i64, u64] T => {
        let ((x, a), (y, b)) = (check.hostile::<T>(&[2000])?, check.hostile::<T>(&[2000])?);
        let both = pairs(&x, &y);
        let floor = |a: T, b: T| {
            let (a, b) = (i128::from(a), i128::from(b));
            (a * b.signum()).checked_div_euclid(b.abs()).map_or([0; 2], |quotient| [quotient, a - quotient * b])
        };
        let power = |a: T, b: T| match (i128::from(a), i128::from(b)) {
            (base, ..0) if base.abs() != 1 => 0,
            (_, exponent) => (0..64).rev().fold(1, |power: T, place| {
                power.wrapping_mul(power).wrapping_mul(if exponent >> place & 1 == 1 { a } else { 1 })
            }),
        };
        let [quotient, rest, raised, cube] =
            map_many((&a, &b), |a, b| [a.floor_divide(b), a.remainder(b), a.wrapping_pow(b), a.wrapping_pow(3)])?;
        check.each("//", quotient, &both, |(a, b)| floor(a, b)[0] as T)?;
        check.each("remainder", rest, &both, |(a, b)| floor(a, b)[1] as T)?;
        check.each("power", raised, &both, |(a, b)| power(a, b))?;
        check.each("cube", cube, &x, |a| a.wrapping_pow(3))?;
    });
    Ok(())
}

fn integer_casts(check: &mut Check) -> Outcome {
    for_types!([u8, i32, u64, f32, f64] Other => {
        let (y, b) = check.hostile::<Other>(&[1500])?;
        let (byte, short, unsigned) = map_many(&b, |b| (b.cast::<i8>(), b.cast::<i16>(), b.cast::<u16>()))?;
        check.each("to i8", byte.clone(), &y, |y| y as i8)?;
        check.each("to i16", short.clone(), &y, |y| y as i16)?;
        check.each("to u16", unsigned.clone(), &y, |y| y as u16)?;
        let back = map_many((&byte, &short, &unsigned), |a, b, c| [a.cast::<Other>(), b.cast(), c.cast()])?;
        let [from_byte, from_short, from_unsigned] = back;
        check.each("from i8", from_byte, &y, |y| y as i8 as Other)?;
        check.each("from i16", from_short, &y, |y| y as i16 as Other)?;
        check.each("from u16", from_unsigned, &y, |y| y as u16 as Other)?;
    });
    Ok(())
}

fn half_casts(check: &mut Check) -> Outcome {
    macro_rules! casts {
        ($half:ident, $precision:literal, $finest:literal, $nan:literal) => {
            // What the oracle has rounded converts exactly, or overflows.
            let nearest = |exact: Big| $half::from_f64(exact.rounded($precision, $finest));
            let of_float = |x: f64| match x {
                _ if x.is_nan() => $half::from_bits($nan),
                _ if x.is_infinite() || x == 0.0 => $half::from_f64(x),
                _ => nearest(x.into()),
            };
            let all: Vec<$half> = (0..=u16::MAX).map($half::from_bits).collect();
            let a = check.device.array(&all)?;
            check.each("to f32", a.cast()?, &all, |x| canonical(x.to_f32()))?;
            check.each("to i16", a.cast()?, &all, |x| x.to_f32() as i16)?;
            check.each("to bool", a.cast()?, &all, |x| x.to_f32() != 0.0)?;

            // Points half-way between neighbours, and the floats beside them.
            let ties = all
                .windows(2)
                .step_by(29)
                .map(|pair| (pair[0].to_f64() + pair[1].to_f64()) / 2.0)
                .filter(|tie| tie.is_finite());
            let mut x: Vec<f64> =
                ties.clone().flat_map(|tie| [tie.next_down(), tie, tie.next_up()]).collect();
            x.extend(check.random.vec(2000, f64::hostile));
            check.each("from f64", check.device.array(&x)?.cast()?, &x, of_float)?;
            let mut x: Vec<f32> = ties
                .map(|tie| tie as f32)
                .flat_map(|tie| [tie.next_down(), tie, tie.next_up()])
                .collect();
            x.extend(check.random.vec(2000, f32::hostile));
            check.each("from f32", check.device.array(&x)?.cast()?, &x, |x| of_float(x.into()))?;
            let (x, a) = check.hostile::<i64>(&[3000])?;
            let exact = |x: i64| Big::from((x >> 32) as f64).times_two_to(32) + f64::from(x as u32);
            check.each("from i64", a.cast()?, &x, |x| nearest(exact(x)))?;
        };
    }
    casts!(f16, 11, -24, 0x7E00);
    casts!(bf16, 8, -133, 0x7FC0);
    Ok(())
}

fn half_sums(check: &mut Check) -> Outcome {
    for_types!([f16, bf16] T => {
        for block in [[1, 70_001, 1], [300, 7, 1], [2, 900, 5]] {
            let (x, a) = check.drawn(&block, |random| T::from_f32(random.scaled(100..142)))?;
            check.same("sum", a.sum_axis(1)?, &reduce_lines(&x, block, |line| Sum::of(line).over_f32(1)))?;
            check.same("mean", a.mean_axis(1)?, &reduce_lines(&x, block, |line| Sum::of(line).over_f32(line.len())))?;
        }
    });
    Ok(())
}

/// Halves as inputs, tables and outputs, at odd offsets and strides.
fn halves_in_closures(check: &mut Check) -> Outcome {
    let (x, a) = check.drawn(&[7, 301], |random| f16::from_f32(random.uniform()))?;
    let tripled = |x: f16| f16::from_f32(x.to_f32() * 3.0);
    let triple = |a: &Array<f16>| map(a, |a| (a.cast::<f32>() * 3.0).cast::<f16>());
    check.each("whole", triple(&a)?, &x, tripled)?;
    check.each("offset", triple(&a.flatten()?.slice(s![1..])?)?, &x[1..], tripled)?;
    check.each("transposed", triple(&a.t())?, &oracle::lines(&x, [1, 7, 301]).concat(), tripled)?;
    let flat = a.flatten()?;
    let moved = fuse(&check.device.indices::<i32>([x.len()])?, |i| flat.at(i - 1))?;
    check.same("a table", moved.to_array()?, &[&[f16::ZERO], &x[..x.len() - 1]].concat())?;
    let largest = oracle::map_lines(&x, [7, 301, 1], |row| vec![oracle::largest(row); 301]);
    check.same("rows", map_rows(&a, 1, |a| a.maximum(a.max()))?, &largest)
}

fn order_of<T: Ordered + Sample>(check: &mut Check) -> Outcome {
    let (x, a) = check.hostile::<T>(&[5003])?;
    let descending = oracle::argsort(&x, true);
    check.same("argsort", a.argsort_with(Sort::descending())?, &descending)?;
    check.same("sort", a.sort()?, &oracle::gather(&x, &oracle::argsort(&x, false)))?;
    check.same("top_k", a.top_k(9)?.0, &oracle::gather(&x, &descending[..9]))?;

    let (block, rows) = ([1000, 5, 1], a.slice(s![..5000])?.reshape([1000, 5])?);
    check.same("min", rows.min_axis(1)?, &reduce_lines(&x, block, oracle::smallest))?;
    let first_largest = |row: &[T]| oracle::arg_extreme(row, Ordering::Greater) as u32;
    check.same("argmax", rows.argmax_axis(1)?, &reduce_lines(&x, block, first_largest))?;
    let running = |row: &[T]| (1..=5).map(|len| oracle::largest(&row[..len])).collect();
    check.same("cummax", rows.cummax_axis(1)?, &oracle::map_lines(&x, block, running))?;
    let (others, both) =
        (a.flip(0)?, x.iter().copied().zip(x.iter().copied().rev()).collect::<Vec<_>>());
    let (is_less, smaller) = map_many((&a, &others), |a, b| (a.less_equal(b), a.minimum(b)))?;
    check.each("<=", is_less, &both, |(a, b)| a <= b)?;
    check.each("minimum", smaller, &both, |(a, b)| oracle::extreme(a, b, Ordering::Less))
}

fn order(check: &mut Check) -> Outcome {
    order_of::<i8>(check)?;
    order_of::<i16>(check)?;
    order_of::<f16>(check)?;
    order_of::<bf16>(check)
}

fn moves(check: &mut Check) -> Outcome {
    let (x, a) = check.hostile::<u16>(&[9, 11])?;
    assert_eq!((u16::DTYPE.bytes(), a.as_any().to_bytes()?.len()), (2, 198));
    let indices = check.device.array(&[-1i8, 3, 3, 0])?;
    let rows = |numbers: &[usize]| -> Vec<u16> {
        numbers.iter().flat_map(|row| &x[11 * row..][..11]).copied().collect()
    };
    check.same("take", a.take_axis(&indices, 0)?, &rows(&[8, 3, 3, 0]))?;
    check.same(
        "skip",
        a.take_with(&check.device.array(&[98i16, 99])?, OutOfRange::Skip)?,
        &[x[98], 0],
    )?;
    check.same(
        "concatenate",
        concatenate([&a.slice(s![7..])?, &a.slice(s![..;-4])?], 0)?,
        &rows(&[7, 8, 8, 4, 0]),
    )?;
    let columns: Vec<u16> = x.chunks(11).flat_map(|row| [row[10], row[9], row[1]]).collect();
    check.same(
        "columns",
        concatenate([&a.slice(s![.., 9..;-1])?, &a.slice(s![.., 1..2])?], 1)?,
        &columns,
    )?;

    let mut target = a.clone();
    target.put_axis(&indices, &a.slice(s![4..8])?, 0)?;
    target.assign(s![1], &a.slice(s![2])?)?;
    target.put_with(&check.device.array(&[22u16, 500])?, x[22], OutOfRange::Skip)?;
    target.bitxor_assign(0)?;
    check.same("put", target, &rows(&[7, 2, 2, 6, 4, 5, 6, 7, 4]))?;
    let counts = check.device.array(&[2i16, 0, 2])?.bincount(0)?;
    check.same("bincount", counts, &[1, 0, 2])?;
    let edges = check.device.array(&[-3i8, 0, 3])?;
    check.same("histogram", indices.histogram(&edges)?, &[1, 3])?;
    assert_eq!(indices.as_any().cast(DType::F16)?.to_string(), "[-1.0  3.0  3.0  0.0]");
    Ok(())
}

/// Results of two bytes from transposed inputs: with rows long enough for tiles, and too short.
fn transposed_halves(check: &mut Check) -> Outcome {
    for [rows, cols] in [[67, 301], [5, 4001]] {
        let (x, a) = check.drawn(&[rows, cols], |random| random.uniform() * 1000.0)?;
        let turned = oracle::lines(&x, [1, rows, cols]).concat();
        check.each("cast", a.t().cast::<f16>()?, &turned, f16::from_f32)?;
        let shorts = a.cast::<i16>()?.t();
        check.each("copy", shorts.copy()?, &turned, |x| x as i16)?;
        check.each("sum", (&shorts + &shorts)?, &turned, |x| 2 * x as i16)?;
    }
    Ok(())
}
