//! Every operator, for every type, with every kind of operand on each side.

use isobit::{Array, Bits, Complex32, Device, Expr, Integer, Number, Promote, Result, map};

use crate::check;

on_both_backends!(integers, floats, mixed, logic, unary, through_bounds);

/// Checks `$x $op $y` between arrays, expressions and scalars, owned and borrowed.
macro_rules! all_sides {
    ($device:ident, $x:ident $op:tt $y:ident, $expected:expr) => {{
        let expected = [$expected];
        let a = $device.array(&[$x])?;
        let b = $device.array(&[$y])?;
        check(&a $op &b, &expected);
        check(&a $op b.clone(), &expected);
        check(a.clone() $op &b, &expected);
        check(a.clone() $op b.clone(), &expected);
        check(&a $op $y, &expected);
        check(a.clone() $op $y, &expected);
        check($x $op &b, &expected);
        check($x $op b.clone(), &expected);
        check(map((&a, &b), |a, b| a $op b), &expected);
        check(map(&a, |a| a $op $y), &expected);
        check(map(&b, |b| $x $op b), &expected);
    }};
}

/// As `all_sides`, and also through the method that works in place.
macro_rules! operator {
    ($device:ident, $x:ident $op:tt $y:ident, $in_place:ident, $expected:expr) => {{
        all_sides!($device, $x $op $y, $expected);
        let mut a = $device.array(&[$x])?;
        a.$in_place($y)?;
        check(Ok(a), &[$expected]);
    }};
}

fn integers(device: &Device) -> Result<()> {
    macro_rules! of_type {
        ($($int:ty),*) => {$(
            // All of its bytes are in use, and it is negative where the type allows that.
            let x = 0xF1E2_D3C4_B5A6_97F8u64 as $int;
            let y: $int = 77;
            operator!(device, x + y, add_assign, x.wrapping_add(y));
            operator!(device, y - x, sub_assign, y.wrapping_sub(x));
            operator!(device, x * y, mul_assign, x.wrapping_mul(y));
            operator!(device, x / y, div_assign, x / y);
            operator!(device, x % y, rem_assign, x % y);
            operator!(device, x << y, shl_assign, x.wrapping_shl(77));
            operator!(device, x >> y, shr_assign, x.wrapping_shr(77));
            operator!(device, x & y, bitand_assign, x & y);
            operator!(device, x | y, bitor_assign, x | y);
            operator!(device, x ^ y, bitxor_assign, x ^ y);
            check(device.array(&[x])? / 0, &[0]);
            check(device.array(&[x])? % 0, &[0]);
        )*};
    }
    of_type!(u8, i32, u32, i64, u64);
    Ok(())
}

fn floats(device: &Device) -> Result<()> {
    let x = 0.1f32;
    let y = 3.0f32;
    operator!(device, x + y, add_assign, x + y);
    operator!(device, x - y, sub_assign, x - y);
    operator!(device, x * y, mul_assign, x * y);
    operator!(device, x / y, div_assign, x / y);
    let not_a_number = (device.array(&[0.0f32])? / 0.0)?;
    assert_eq!(not_a_number.item()?.to_bits(), 0x7FC0_0000);

    let z = Complex32::new(-5.0, 10.0);
    let w = Complex32::new(3.0, 4.0);
    operator!(device, z + w, add_assign, Complex32::new(-2.0, 14.0));
    operator!(device, z - w, sub_assign, Complex32::new(-8.0, 6.0));
    operator!(device, z * w, mul_assign, Complex32::new(-55.0, 10.0));
    operator!(device, z / w, div_assign, Complex32::new(1.0, 2.0));
    Ok(())
}

fn mixed(device: &Device) -> Result<()> {
    let x = 25.0f32;
    let z = Complex32::new(3.0, 4.0);
    all_sides!(device, x + z, Complex32::new(28.0, 4.0));
    all_sides!(device, z + x, Complex32::new(28.0, 4.0));
    all_sides!(device, x - z, Complex32::new(22.0, -4.0));
    all_sides!(device, z - x, Complex32::new(-22.0, 4.0));
    all_sides!(device, x * z, Complex32::new(75.0, 100.0));
    all_sides!(device, z * x, Complex32::new(75.0, 100.0));
    all_sides!(device, x / z, Complex32::new(3.0, -4.0));
    all_sides!(device, z / x, Complex32::new(3.0 / 25.0, 4.0 / 25.0));
    Ok(())
}

fn logic(device: &Device) -> Result<()> {
    for (x, y) in [(false, false), (false, true), (true, false), (true, true)] {
        operator!(device, x & y, bitand_assign, x & y);
        operator!(device, x | y, bitor_assign, x | y);
        operator!(device, x ^ y, bitxor_assign, x ^ y);
    }
    Ok(())
}

fn negates<T: Number>(device: &Device, value: T, expected: T) -> Result<()> {
    let a = device.array(&[value])?;
    check(map(&a, |a| -a), &[expected]);
    check(-&a, &[expected]);
    check(-a, &[expected]);
    Ok(())
}

fn inverts<T: Bits>(device: &Device, value: T, expected: T) -> Result<()> {
    let a = device.array(&[value])?;
    check(map(&a, |a| !a), &[expected]);
    check(!&a, &[expected]);
    check(!a, &[expected]);
    Ok(())
}

fn unary(device: &Device) -> Result<()> {
    negates(device, 1u8, u8::MAX)?;
    negates(device, 1i32, -1)?;
    negates(device, 1u32, u32::MAX)?;
    negates(device, 1i64, -1)?;
    negates(device, 1u64, u64::MAX)?;
    negates(device, 0.0f32, -0.0)?;
    negates(device, Complex32::new(1.0, -2.0), Complex32::new(-1.0, 2.0))?;
    inverts(device, true, false)?;
    inverts(device, 1u8, !1)?;
    inverts(device, 1i32, !1)?;
    inverts(device, 1u32, !1)?;
    inverts(device, 1i64, !1)?;
    inverts(device, 1u64, !1)
}

fn product<T: Promote<U>, U: Number>(a: &Array<T>, b: &Array<U>) -> Result<Array<T::Output>> {
    a * b
}

fn square_plus<T: Number>(a: &Array<T>, term: T) -> Result<Array<T>> {
    map(a, |a: Expr<T>| a * a + term)
}

/// `Integer` implies arithmetic, order, bits, sums and a conversion to `i128`.
fn largest_remainder<T: Integer>(a: &Array<T>, divisor: T) -> Result<i128> {
    let same = (a & a.copy()?)?;
    Ok((same.abs()?.cast::<T>()? % divisor)?.max()?.item()?.into())
}

fn through_bounds(device: &Device) -> Result<()> {
    let three = device.array(&[3.0f32])?;
    check(product(&three, &device.array(&[Complex32::I])?), &[Complex32::new(0.0, 3.0)]);
    check(square_plus(&three, 0.5), &[9.5]);
    assert_eq!(largest_remainder(&device.array(&[-9i64, 12])?, 5)?, 4);
    Ok(())
}
