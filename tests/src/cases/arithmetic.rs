//! Operators, comparisons and casts, against the host's own.

use std::cmp::Ordering::{Greater, Less};

use isobit::{Array, Complex32, Ordered, map};

use crate::Outcome;
use crate::check::Check;
use crate::data::{LENGTHS, Sample, hostile_triple, pairs};
use crate::oracle::{NAN_F64, canonical, extreme};

cases! { "arithmetic":
    Quick float, Quick fused, Normal lengths, Normal rounding, Normal logic, Normal scalars,
    Normal bytes, Quick signed, Normal unsigned, Normal long_signed, Normal long_unsigned,
    Normal compare_f32 = compare::<f32>, Normal compare_f64 = compare::<f64>,
    Normal compare_i32 = compare::<i32>, Normal compare_u64 = compare::<u64>, Normal compare_i64 = compare::<i64>,
    Normal integer_casts, Normal float_casts, Normal other_casts,
}

const COUNT: usize = 20_001;

fn operands(check: &Check, host: &[[f32; 3]]) -> Outcome<[Array<f32>; 3]> {
    let operand =
        |i: usize| check.device.array(&host.iter().map(|triple| triple[i]).collect::<Vec<_>>());
    Ok([operand(0)?, operand(1)?, operand(2)?])
}

fn float(check: &mut Check) -> Outcome {
    let host = check.random.vec(10 * COUNT, hostile_triple);
    let [a, b, c] = operands(check, &host)?;
    check.each("+", (&a + &b)?, &host, |[a, b, _]| canonical(a + b))?;
    check.each("-", (&a - &b)?, &host, |[a, b, _]| canonical(a - b))?;
    check.each("*", (&a * &b)?, &host, |[a, b, _]| canonical(a * b))?;
    check.each("/", (&a / &b)?, &host, |[a, b, _]| canonical(a / b))?;
    check.each("fma", a.fma(&b, &c)?, &host, |[a, b, c]| canonical(a.mul_add(b, c)))
}

/// Shapes that a shader compiler likes to contract, reassociate or fold.
fn fused(check: &mut Check) -> Outcome {
    let host = check.random.vec(COUNT, hostile_triple);
    let [a, b, c] = operands(check, &host)?;
    check.each("a * b + c", map((&a, &b, &c), |a, b, c| a * b + c)?, &host, |[a, b, c]| {
        canonical(a * b + c)
    })?;
    check.each("a + b - a", map((&a, &b), |a, b| a + b - a)?, &host, |[a, b, _]| {
        canonical(a + b - a)
    })?;
    check.each("a / b * b", map((&a, &b), |a, b| a / b * b)?, &host, |[a, b, _]| {
        canonical(a / b * b)
    })?;
    check
        .each("a * 0", map(&a, |a| a * 0.0 + -a + a)?, &host, |[a, ..]| canonical(a * 0.0 + -a + a))
}

fn lengths(check: &mut Check) -> Outcome {
    for &len in LENGTHS {
        let ((x, a), (y, b)) = (check.hostile::<f32>(&[len])?, check.hostile::<f32>(&[len])?);
        check.each(len, (&a + &b)?, &pairs(&x, &y), |(x, y)| canonical(x + y))?;
        check.each(len, a.less(&b)?, &pairs(&x, &y), |(x, y)| x < y)?;
        check.each(len, a.complex(&b)?, &pairs(&x, &y), |(x, y)| Complex32::new(x, y))?;
    }
    Ok(())
}

fn rounding(check: &mut Check) -> Outcome {
    let (x, a) = check.hostile::<f32>(&[COUNT])?;
    check.each("floor", a.floor()?, &x, |x| canonical(x.floor()))?;
    check.each("ceil", a.ceil()?, &x, |x| canonical(x.ceil()))?;
    check.each("trunc", a.trunc()?, &x, |x| canonical(x.trunc()))?;
    check.each("round", a.round()?, &x, |x| canonical(x.round_ties_even()))?;
    check.each("abs", a.abs()?, &x, f32::abs)?;
    check.each("neg", (-&a)?, &x, |x| -x)?;
    check.each("sign", a.sign()?, &x, |x| if x == 0.0 { 0.0 } else { canonical(x.signum()) })?;
    check.each("is_nan", a.is_nan()?, &x, f32::is_nan)?;
    check.each("is_infinite", a.is_infinite()?, &x, f32::is_infinite)?;
    check.each("is_finite", a.is_finite()?, &x, f32::is_finite)
}

fn logic(check: &mut Check) -> Outcome {
    let ((p, a), (q, b)) = (check.hostile::<bool>(&[1001])?, check.hostile::<bool>(&[1001])?);
    check.each(
        "logic",
        map((&a, &b), |a, b| (a & !b) | ((a ^ true) & b))?,
        &pairs(&p, &q),
        |(p, q)| p != q,
    )?;
    let (x, values) = check.hostile::<f64>(&[1001])?;
    check.each(
        "select",
        a.select(&values, -0.0)?,
        &pairs(&p, &x),
        |(p, x)| if p { x } else { -0.0 },
    )
}

fn scalars(check: &mut Check) -> Outcome {
    let (x, a) = check.hostile::<f32>(&[1001])?;
    for scalar in [3.0, -0.0, 1e-40, f32::INFINITY] {
        check.each("scalar / a", (scalar / &a)?, &x, |x| canonical(scalar / x))?;
        check.each("a - scalar", (&a - scalar)?, &x, |x| canonical(x - scalar))?;
    }
    Ok(())
}

macro_rules! integers {
    ($($name:ident: $type:ty;)*) => {$(
        fn $name(check: &mut Check) -> Outcome {
            let ((x, a), (y, b)) = (check.hostile::<$type>(&[COUNT])?, check.hostile::<$type>(&[COUNT])?);
            let both = pairs(&x, &y);
            check.each("+", (&a + &b)?, &both, |(x, y)| x.wrapping_add(y))?;
            check.each("-", (&a - &b)?, &both, |(x, y)| x.wrapping_sub(y))?;
            check.each("*", (&a * &b)?, &both, |(x, y)| x.wrapping_mul(y))?;
            check.each("/", (&a / &b)?, &both, |(x, y)| if y == 0 { 0 } else { x.wrapping_div(y) })?;
            check.each("%", (&a % &b)?, &both, |(x, y)| if y == 0 { 0 } else { x.wrapping_rem(y) })?;
            check.each("<<", (&a << &b)?, &both, |(x, y)| x.wrapping_shl(y as u32))?;
            check.each(">>", (&a >> &b)?, &both, |(x, y)| x.wrapping_shr(y as u32))?;
            let mixed = map((&a, &b), |a, b| ((a & !b) | (-a ^ 5)) >> 1)?;
            check.each("bits", mixed, &both, |(x, y)| ((x & !y) | (x.wrapping_neg() ^ 5)) >> 1)?;
            check.each("abs", a.abs()?, &x, |x| i128::from(x).unsigned_abs() as $type)?;
            check.each("sign", a.sign()?, &x, |x| i128::from(x).signum() as $type)
        }
    )*};
}

integers! { bytes: u8; signed: i32; unsigned: u32; long_signed: i64; long_unsigned: u64; }

fn compare<T: Ordered + Sample>(check: &mut Check) -> Outcome {
    let ((x, a), (y, b)) = (check.hostile::<T>(&[COUNT])?, check.hostile::<T>(&[COUNT])?);
    let both = pairs(&x, &y);
    let all_six = map((&a, &b), |a, b| {
        let tests = [
            a.less(b),
            a.less_equal(b),
            a.equal(b),
            a.not_equal(b),
            a.greater_equal(b),
            a.greater(b),
        ];
        tests
            .into_iter()
            .fold(0u8.into(), |bits: isobit::Expr<u8>, test| bits * 2 + test.cast::<u8>())
    })?;
    let pack = |tests: [bool; 6]| tests.into_iter().fold(0, |bits, test| bits * 2 + u8::from(test));
    check.each("comparisons", all_six, &both, |(x, y)| {
        pack([x < y, x <= y, x == y, x != y, x >= y, x > y])
    })?;
    check.each("minimum", a.minimum(&b)?, &both, |(x, y)| extreme(x, y, Less))?;
    check.each("maximum", a.maximum(&b)?, &both, |(x, y)| extreme(x, y, Greater))?;
    let zero = T::default();
    check.each("clamp", a.clamp(zero, &b)?, &both, |(x, y)| {
        extreme(extreme(x, zero, Greater), y, Less)
    })
}

macro_rules! casts {
    ($check:ident: $($from:ty => $($to:ty)*;)*) => {$(
        let (x, a) = $check.hostile::<$from>(&[5001])?;
        $($check.each(stringify!($from as $to), a.cast::<$to>()?, &x, |x| x as $to)?;)*
    )*};
}

fn integer_casts(check: &mut Check) -> Outcome {
    casts! { check:
        u8 => i32 i64 f32 f64; i32 => u8 u32 i64 u64 f32 f64; u32 => u8 i32 i64 f32 f64;
        i64 => u8 i32 u64 f32 f64; u64 => u32 i64 f32 f64; bool => u8 i32 u64;
    }
    Ok(())
}

fn float_casts(check: &mut Check) -> Outcome {
    casts! { check: f32 => u8 i32 u32 i64 u64; f64 => u8 i32 u32 i64 u64; }
    let (x, a) = check.hostile::<f32>(&[COUNT])?;
    check.each("widen", a.cast::<f64>()?, &x, |x| if x.is_nan() { NAN_F64 } else { x.into() })?;
    // Values in the range of `f32`, at and beside the ties between two of them.
    let (x, a) = check.drawn(&[COUNT], |random| {
        let (low, wild) = (f32::hostile(random), f64::hostile(random));
        let tie = f64::from(low).midpoint(low.next_up().into());
        if tie.is_nan() { wild } else { random.pick(&[tie, tie.next_up(), tie.next_down(), wild]) }
    })?;
    check.each("narrow", a.cast::<f32>()?, &x, |x| canonical(x as f32))
}

fn other_casts(check: &mut Check) -> Outcome {
    let (x, a) = check.hostile::<f64>(&[1001])?;
    check.each("f64 to bool", a.cast::<bool>()?, &x, |x| x != 0.0)?;
    check.each("f64 to complex", a.cast::<Complex32>()?, &x, |x| canonical(x as f32).into())?;
    let (x, a) = check.hostile::<Complex32>(&[1001])?;
    check.each("complex to bool", a.cast::<bool>()?, &x, |z| z != Complex32::ZERO)?;
    check.each("complex to i32", a.cast::<i32>()?, &x, |z| z.re as i32)?;
    let (x, a) = check.hostile::<bool>(&[1001])?;
    check.each("bool to f32", a.cast::<f32>()?, &x, f32::from)?;
    check.each("bool to f64", a.cast::<f64>()?, &x, f64::from)
}
