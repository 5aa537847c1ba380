//! Calls in which the program never names the element type.
//!
//! The compiler infers a type where only one has the method or the trait. A second one would make
//! such a call ambiguous, or would let a bare literal fall back to `f64` and change its bits.

use std::any::Any;

use isobit::{Array, Complex32, Ddof, Device, Element, ExactSum, Expr, Result, Triangle};
use isobit::{Ladder, LadderKernel, fuse, map, ndarray, npy};

use crate::{check, path};

/// As `check`, but the two types are independent, so that `expected` gives the compiler no hint.
#[track_caller]
fn inferred<T: Element, Expected: Element>(got: Array<T>, expected: &[Expected]) {
    assert_eq!(T::DTYPE, Expected::DTYPE);
    let got: &Array<Expected> = (&got as &dyn Any).downcast_ref().unwrap();
    check(Ok(got.clone()), expected);
}

/// `f32` is the only float that is a `Number` or a `Real`.
#[test]
fn literals_with_arithmetic_are_f32() -> Result<()> {
    let device = Device::cpu();
    inferred(device.array(&[1.0, 2.0])?.cumsum()?, &[1.0f32, 3.0]);
    inferred(device.array(&[0.1, 0.2])?.cumsum()?, &[0.1f32, 0.1 + 0.2]);
    inferred(device.array(&[0.1, 0.2])?.cumsum_axis(0)?, &[0.1f32, 0.1 + 0.2]);
    inferred(device.array(&[0.1, 0.2])?.cumsum_exclusive()?, &[0.0f32, 0.1]);
    inferred(device.array(&[0.1, 0.2])?.cumsum_exclusive_axis(0)?, &[0.0f32, 0.1]);
    inferred(device.array(&[-0.1])?.abs()?, &[0.1f32]);
    inferred(device.array(&[-0.1])?.sign()?, &[-1.0f32]);
    inferred((-device.array(&[0.1])?)?, &[-0.1f32]);
    inferred((device.array(&[0.1])? + device.array(&[0.2])?)?, &[0.1f32 + 0.2]);
    inferred((&device.array(&[0.1])? - &device.array(&[0.3])?)?, &[0.1f32 - 0.3]);
    inferred((device.full([1], 0.1)? * 3.0)?, &[0.1f32 * 3.0]);
    inferred((1.0 / device.array(&[3.0])?)?, &[1.0f32 / 3.0]);
    inferred(map(&device.array(&[0.1])?, |x| x * x)?, &[0.1f32 * 0.1]);
    inferred(map(&device.array(&[0.1])?, |x| 1.0 - x)?, &[1.0f32 - 0.1]);
    inferred(fuse(&device.array(&[0.1])?, |x| x)?.cumsum()?, &[0.1f32]);

    let mut a = device.array(&[0.1])?;
    a.add_assign(0.2)?;
    inferred(a, &[0.1f32 + 0.2]);

    // A later use settles the type of an earlier result.
    let a = device.array(&[0.1, 0.2])?;
    let sum = a.sum()?;
    a.cumsum()?;
    inferred(sum, &[0.1f32 + 0.2]);
    Ok(())
}

#[test]
fn scalars_beside_typed_arrays_are_f32() -> Result<()> {
    let device = Device::cpu();
    let x = device.array(&[3.0f32])?;
    let z = device.array(&[Complex32::new(1.0, 3.0)])?;
    let scaled = [Complex32::new(0.1, 3.0 * 0.1)];
    inferred((0.1 * &x)?, &[0.1f32 * 3.0]);
    inferred((&x * device.array(&[0.1])?)?, &[3.0f32 * 0.1]);
    inferred((0.1 * &z)?, &scaled);
    inferred((&z * 0.1)?, &scaled);
    inferred((&z * device.array(&[0.1])?)?, &scaled);
    inferred(map(&z, |z| 0.1 * z)?, &scaled);
    inferred(map(&x, |x| x * Expr::from(0.1))?, &[3.0f32 * 0.1]);
    // The operator's result has methods at once.
    inferred((2.0 * &x)?.sum()?, &[6.0f32]);
    inferred(map(&x, |x| (3.0 * x).sqrt())?, &[3.0f32]);
    Ok(())
}

/// Calls methods that only `f32` has on an array of ones: from literals, and of an open type.
macro_rules! only_f32 {
    ($device:ident: $($method:ident($($argument:expr),*) = $expected:expr;)*) => {$(
        let expected: [f32; 1] = [$expected];
        inferred($device.array(&[1.0])?.reshape([1, 1])?.$method($($argument),*)?, &expected);
        inferred($device.eye(1)?.$method($($argument),*)?, &expected);
    )*};
}

/// As `only_f32`, and in closures too.
macro_rules! only_f32_elementwise {
    ($device:ident: $($method:ident($($argument:expr),*) = $expected:expr;)*) => {$(
        only_f32!($device: $method($($argument),*) = $expected;);
        let expected: [f32; 1] = [$expected];
        inferred(map(&$device.array(&[1.0])?, |x| x.$method($($argument),*))?, &expected);
        inferred(map(&$device.array(&[1u8])?, |x| x.cast().$method($($argument),*))?, &expected);
    )*};
}

#[test]
fn functions_of_floats_are_f32() -> Result<()> {
    let device = Device::cpu();
    only_f32_elementwise! { device:
        floor() = 1.0;
        ceil() = 1.0;
        trunc() = 1.0;
        round() = 1.0;
        sqrt() = 1.0;
        fma(0.1, 0.2) = 0.1 + 0.2;
        sin() = 0.84147096;
        cos() = 0.5403023;
        exp() = std::f32::consts::E;
        log() = 0.0;
        tanh() = 0.7615942;
        atan2(-3.0) = 2.819842;
        hypot(3.0) = 3.1622777;
        pow(2.5) = 1.0;
        powi(3) = 1.0;
        to_degrees() = 57.29578;
        to_radians() = 0.017453292;
    }
    inferred(device.array(&[0.1])?.complex(0.2)?, &[Complex32::new(0.1, 0.2)]);
    inferred(device.ones([1])?.complex(0.2)?, &[Complex32::new(1.0, 0.2)]);
    Ok(())
}

#[test]
fn statistics_and_linear_algebra_are_f32() -> Result<()> {
    let device = Device::cpu();
    only_f32! { device:
        norm() = 1.0;
        norm_axis(0) = 1.0;
        var(Ddof(0)) = 0.0;
        var_axis(Ddof(0), 0) = 0.0;
        std(Ddof(0)) = 0.0;
        std_axis(Ddof(0), 0) = 0.0;
        dot(&device.full([1, 1], 0.1)?) = 0.1;
        inv() = 1.0;
        cholesky() = 1.0;
        solve(&device.array(&[0.1])?) = 0.1;
        solve_triangular(&device.array(&[0.1])?, Triangle::Lower) = 0.1;
    }
    inferred(device.eye(2)?.inv()?, &[1.0f32, 0.0, 0.0, 1.0]);
    inferred(device.eye(1)?.lu()?.solve(&device.array(&[0.1])?)?, &[0.1f32]);
    inferred(device.full([1, 1], 0.1)?.lu()?.u()?, &[0.1f32]);
    inferred(device.full([1, 1], 0.1)?.matmul(&device.ones([1, 1])?)?, &[0.1f32]);
    Ok(())
}

#[test]
fn every_source_of_an_array_can_leave_its_type_open() -> Result<()> {
    let device = Device::cpu();
    inferred(device.zeros([1])?.cos()?, &[1.0f32]);
    inferred(device.ones([1])?.sqrt()?, &[1.0f32]);
    inferred(device.arange(3)?.sqrt()?, &[0.0f32, 1.0, 2f32.sqrt()]);
    inferred(device.array(&[])?.norm()?, &[0.0f32]);
    inferred(device.array(&[3u8])?.cast()?.sqrt()?, &[3f32.sqrt()]);
    inferred(device.array(&[true])?.select(3.0, 0.0)?.sqrt()?, &[3f32.sqrt()]);
    inferred(device.array_from_ndarray(&ndarray::arr1(&[3.0]))?.sqrt()?, &[3f32.sqrt()]);

    let file = path("stored/u8.npy");
    let roots = [0.0f32, 1.0, 2.0, 127.0, 128.0, 255.0].map(f32::sqrt);
    inferred(npy::read(&device, &file)?.sqrt()?, &roots);
    inferred(npy::Reader::open(&file)?.read(&device)?.sqrt()?, &roots);
    inferred(npy::Reader::open(&file)?.read_piece(&device, 6)?.sqrt()?, &roots);
    Ok(())
}

#[test]
fn methods_of_one_other_type_name_it() -> Result<()> {
    let device = Device::cpu();
    inferred(device.ones([1])?.real()?, &[1.0f32]);
    inferred(device.ones([1])?.imag()?, &[0.0f32]);
    inferred(device.ones([1])?.angle()?, &[0.0f32]);
    inferred(device.ones([1])?.conj()?, &[Complex32::new(1.0, -0.0)]);
    inferred(map(&device.ones([1])?, |z| z.conj())?, &[Complex32::new(1.0, -0.0)]);
    inferred(device.eye(1)?.select(1, 2)?, &[1i32]);
    inferred(device.arange(4)?.sum_ladder(Ladder::new(LadderKernel::Register))?, &[6i32]);
    inferred(device.array(&[97, 98])?.find("b")?, &[1u32]);
    inferred(device.zeros([2])?.count([0])?, &[2u64]);
    assert_eq!(device.arange(4)?.find_first([3])?, Some(3));
    Ok(())
}

/// Where several types would do, a literal falls back to `f64` or `i32`, as anywhere in Rust.
#[test]
fn other_literals_fall_back() -> Result<()> {
    let device = Device::cpu();
    inferred(device.array(&[0.1, 0.2])?, &[0.1f64, 0.2]);
    inferred(device.array(&[0.1, 0.2])?.sum()?, &[0.1f64 + 0.2]);
    inferred(device.array(&[0.1, 0.1])?.mean()?, &[0.1f64]);
    inferred(device.array(&[0.2, 0.1])?.sort()?, &[0.1f64, 0.2]);
    inferred(device.array(&[0.2, 0.1])?.cummax()?, &[0.2f64, 0.2]);
    inferred(device.array(&[0.2])?.minimum(0.1)?, &[0.1f64]);
    inferred(device.array(&[true])?.select(0.1, 0.2)?, &[0.1f64]);
    assert_eq!(ExactSum::from(0.1).to_f64(), 0.1f64);

    inferred(device.array(&[1, 2])?.sum()?, &[3i64]);
    inferred(device.array(&[1, 2])?.mean()?, &[1.5f64]);
    inferred(device.array(&[1, 2])?.cumsum()?, &[1i32, 3]);
    inferred((device.array(&[7])? / 2)?, &[3i32]);
    inferred((device.array(&[1])? << 31)?, &[i32::MIN]);
    inferred(device.array(&[5, 6])?.take(&device.array(&[-1])?)?, &[6i32]);
    Ok(())
}
