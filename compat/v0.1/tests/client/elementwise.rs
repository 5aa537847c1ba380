//! The elementwise functions, of arrays and of expressions, and the inputs of `map`.

use std::f32::consts::{E, LN_2, PI};

use isobit::{Array, Complex32, Device, Element, Expr, Inputs, Number, Ordered, Real, Result, map};

use crate::check;

on_both_backends!(casts, classes, comparisons, signs, rounding, functions, parts, closures);

/// Checks a method of `Array`, and the one of the same name on `Expr`.
macro_rules! both {
    ($array:ident.$method:ident $(::<$type:ty>)? ($($argument:expr),*), $expected:expr) => {
        check($array.$method $(::<$type>)? ($($argument),*), &$expected);
        check(map(&$array, |x| x.$method $(::<$type>)? ($($argument),*)), &$expected);
    };
}

fn casts(device: &Device) -> Result<()> {
    macro_rules! as_in_rust {
        ($values:expr => $($to:ty),*) => {
            let a = device.array(&$values)?;
            $(both!(a.cast::<$to>(), $values.map(|value| value as $to));)*
        };
    }
    as_in_rust!([0u8, 200] => i32, u32, i64, u64, f32, f64);
    as_in_rust!([-1i32, 16_777_217] => u8, u32, i64, u64, f32, f64);
    as_in_rust!([u32::MAX, 300] => u8, i32, i64, u64, f32, f64);
    as_in_rust!([i64::MIN, (1 << 53) + 1] => u8, i32, u32, u64, f32, f64);
    as_in_rust!([u64::MAX, 1 << 32] => u8, i32, u32, i64, f32, f64);
    as_in_rust!([-1.5f32, 1e-42, 3e19, f32::NAN] => u8, i32, u32, i64, u64, f64);
    as_in_rust!([-0.1f64, 1e-42, 1e300, f64::NAN] => u8, i32, u32, i64, u64, f32);
    as_in_rust!([false, true] => u8, i32, u32, i64, u64);

    let reals = device.array(&[-0.0f64, 0.1])?;
    both!(reals.cast::<bool>(), [false, true]);
    both!(reals.cast::<Complex32>(), [Complex32::new(-0.0, 0.0), Complex32::new(0.1, 0.0)]);
    let complex = device.array(&[Complex32::new(2.5, 1.0)])?;
    both!(complex.cast::<f32>(), [2.5]);
    Ok(())
}

/// The values are finite, infinite and not a number.
fn classify<T: Element>(device: &Device, values: [T; 3]) -> Result<()> {
    let a = device.array(&values)?;
    both!(a.is_finite(), [true, false, false]);
    both!(a.is_infinite(), [false, true, false]);
    both!(a.is_nan(), [false, false, true]);
    both!(a.equal(values[1]), [false, true, false]);
    both!(a.not_equal(values[2]), [true, true, true]);
    Ok(())
}

fn classes(device: &Device) -> Result<()> {
    let floats = [1.0, f32::INFINITY, f32::NAN];
    classify(device, floats)?;
    classify(device, floats.map(f64::from))?;
    classify(device, floats.map(|imag| Complex32::new(1.0, imag)))
}

fn compare<T: Ordered>(device: &Device, [low, middle, high]: [T; 3]) -> Result<()> {
    assert!(low < middle && middle < high);
    let a = device.array(&[low, middle, high])?;
    both!(a.less(middle), [true, false, false]);
    both!(a.less_equal(middle), [true, true, false]);
    both!(a.greater(middle), [false, false, true]);
    both!(a.greater_equal(middle), [false, true, true]);
    both!(a.minimum(middle), [low, middle, middle]);
    both!(a.maximum(middle), [middle, middle, high]);
    both!(a.clamp(low, middle), [low, middle, middle]);
    let mask = a.less(high)?;
    both!(mask.select(low, high), [low, low, high]);
    Ok(())
}

fn comparisons(device: &Device) -> Result<()> {
    compare(device, [0u8, 127, 128])?;
    compare(device, [i32::MIN, -1, 1])?;
    compare(device, [0u32, 1, u32::MAX])?;
    compare(device, [-1i64, 1, 1 << 32])?;
    compare(device, [1u64, 1 << 32, u64::MAX])?;
    compare(device, [-1.0f32, 0.0, 1e-45])?;
    compare(device, [-1e300f64, 0.0, 5e-324])
}

fn sign_of<T: Real>(a: Array<T>, expected: &[T]) {
    both!(a.sign(), *expected);
}

fn magnitude_of<T: Number>(a: Array<T>, expected: T::Magnitude) {
    both!(a.abs(), [expected]);
}

fn signs(device: &Device) -> Result<()> {
    sign_of(device.array(&[-7i64, 0, 7])?, &[-1, 0, 1]);
    sign_of(device.array(&[0u8, 200])?, &[0, 1]);
    sign_of(device.array(&[-0.5f32, -0.0, f32::NAN])?, &[-1.0, 0.0, f32::NAN]);
    magnitude_of(device.array(&[200u8])?, 200u8);
    magnitude_of(device.array(&[i32::MIN])?, i32::MIN);
    magnitude_of(device.array(&[u32::MAX])?, u32::MAX);
    magnitude_of(device.array(&[-7i64])?, 7i64);
    magnitude_of(device.array(&[u64::MAX])?, u64::MAX);
    magnitude_of(device.array(&[-0.0f32])?, 0.0f32);
    magnitude_of(device.array(&[Complex32::new(3.0, -4.0)])?, 5.0f32);
    Ok(())
}

fn rounding(device: &Device) -> Result<()> {
    let values = [-1.5f32, -0.25, 0.5, 2.5, 1e20];
    let a = device.array(&values)?;
    both!(a.floor(), values.map(f32::floor));
    both!(a.ceil(), values.map(f32::ceil));
    both!(a.trunc(), values.map(f32::trunc));
    both!(a.round(), values.map(f32::round_ties_even));
    Ok(())
}

/// The results are the correctly rounded ones, which the recipes also give for these inputs.
fn functions(device: &Device) -> Result<()> {
    let values = [1.0f32, 2.0, 0.3];
    let a = device.array(&values)?;
    both!(a.sqrt(), values.map(f32::sqrt));
    both!(a.fma(0.1, -0.2), values.map(|value| value.mul_add(0.1, -0.2)));
    both!(a.sin(), [0.84147096, 0.9092974, 0.29552022]);
    both!(a.cos(), [0.5403023, -0.41614684, 0.9553365]);
    both!(a.exp(), [E, 7.389056, 1.3498589]);
    both!(a.log(), [0.0, LN_2, -1.2039728]);
    both!(a.tanh(), [0.7615942, 0.9640276, 0.29131263]);
    both!(a.atan2(-3.0), [2.819842, 2.55359, 3.041924]);
    both!(a.hypot(3.0), [3.1622777, 3.6055512, 3.0149627]);
    both!(a.pow(2.5), [1.0, 5.656854, 0.049295034]);
    both!(a.powi(-3), [1.0, 0.125, 37.037033]);
    both!(a.to_degrees(), [57.29578, 114.59156, 17.188734]);
    both!(a.to_radians(), [0.017453292, 0.034906585, 0.005235988]);
    Ok(())
}

fn parts(device: &Device) -> Result<()> {
    let reals = device.array(&[-1.0f32])?;
    both!(reals.complex(2.0), [Complex32::new(-1.0, 2.0)]);
    let z = device.array(&[Complex32::new(-1.0, 0.0)])?;
    both!(z.real(), [-1.0f32]);
    both!(z.imag(), [0.0f32]);
    both!(z.conj(), [Complex32::new(-1.0, -0.0)]);
    both!(z.angle(), [PI]);
    Ok(())
}

fn forward<I: Inputs<F, R>, F, R: Element>(inputs: I, body: F) -> Result<Array<R>> {
    map(inputs, body)
}

fn closures(device: &Device) -> Result<()> {
    let x = &device.array(&[1i32, 2])?;
    let scale = &device.array(&[0.5f32])?;
    check(forward(x, |a: Expr<i32>| Expr::from(10) - a), &[9, 8]);
    check(map((x,), |a| a.minimum(a * a - 2)), &[-1, 2]);
    check(map((x, scale), |a, scale| a.cast::<f32>() * scale), &[0.5, 1.0]);
    check(map((x, x, x), |a, b, c| a + b + c), &[3, 6]);
    check(map((x, x, x, x), |a, b, c, d| a + b + c + d), &[4, 8]);
    check(map((x, x, x, x, x), |a, b, c, d, e| a + b + c + d + e), &[5, 10]);
    check(map((x, x, x, x, x, x), |a, b, c, d, e, f| a + b + c + d + e + f), &[6, 12]);
    check(map((x, x, x, x, x, x, x), |a, _, _, _, _, _, g| a + g), &[2, 4]);
    check(map((x, x, x, x, x, x, x, scale), |_, _, _, _, _, _, _, h| h), &[0.5, 0.5]);

    let total = |terms: &[Expr<i32>]| terms[1..].iter().fold(terms[0], |sum, &term| sum + term);
    let layers = vec![x.clone(); 12];
    check(map(&layers, total), &[12, 24]);
    check(map(&layers[..3], total), &[3, 6]);
    check(map(&[x, x][..], total), &[2, 4]);
    Ok(())
}
