//! Making, viewing, indexing, joining and printing arrays.

use isobit::{Array, Complex32, Device, Element, Integer, Operand, Result, Slice};
use isobit::{concatenate, s, stack};

use crate::{check, matrix};

on_both_backends!(constructors, views, slices, reads, writes, joins, every_type, printing);

fn constructors(device: &Device) -> Result<()> {
    check(device.full([2], 7u8), &[7, 7]);
    check(device.zeros::<i64>(vec![1, 2]), &[0, 0]);
    check(device.ones::<Complex32>([]), &[Complex32::ONE]);
    check(device.eye::<bool>(2), &[true, false, false, true]);
    check(device.arange::<f64>(3), &[0.0, 1.0, 2.0]);
    check(device.array(&[5i32, 6])?.diagflat(), &[5, 0, 0, 6]);

    let a: Array<u32> = device.zeros([2, 3])?;
    assert_eq!(a.shape(), [2, 3]);
    assert_eq!(a.rank(), 2usize);
    assert_eq!(a.len(), 6usize);
    assert!(!a.is_empty());
    assert_eq!(a.device(), device);
    assert_eq!(a.to_device(&Device::cpu())?.device(), &Device::cpu());
    assert_eq!(device.full([], 9u64)?.item()?, 9);
    Ok(())
}

fn views(device: &Device) -> Result<()> {
    let a = device.arange::<i32>(6)?.reshape([2, 3])?;
    check(a.t().copy(), &[0, 3, 1, 4, 2, 5]);
    check(a.permute([-1, 0]), &[0, 3, 1, 4, 2, 5]);
    check(a.diagonal(), &[0, 4]);
    check(device.array(&[1i32, 2])?.broadcast_to([2, 2]), &[1, 2, 1, 2]);
    assert_eq!(a.flatten()?.shape(), [6]);
    assert_eq!(a.expand_dims(-1)?.shape(), [2, 3, 1]);
    Ok(())
}

fn slices(device: &Device) -> Result<()> {
    let a = device.arange::<i32>(12)?.reshape([3, 4])?;
    check(a.slice(s![-1, ..;2]), &[8, 10]);
    check(a.slice(s![0..2;-1, 1,]), &[5, 1]);
    check(a.slice(s![1..-1, -2..]), &[6, 7]);
    check(a.slice([Slice::from(..).step(2), Slice::from(0)]), &[0, 8]);

    let row = device.arange::<i32>(4)?;
    macro_rules! with_bounds_of {
        ($($int:ty),*) => {$(
            let one: $int = 1;
            check(row.slice_axis(one, 0), &[1]);
            check(row.slice_axis(one.., 0), &[1, 2, 3]);
            check(row.slice_axis(..one, 0), &[0]);
            check(row.slice_axis(..=one, 0), &[0, 1]);
            check(row.slice_axis(one..3, 0), &[1, 2]);
            check(row.slice_axis(one..=3, 0), &[1, 2, 3]);
        )*};
    }
    with_bounds_of!(i32, u32, i64, u64, isize, usize);
    Ok(())
}

fn take_with<I: Integer>(a: &Array<i32>, index: I) -> Result<Array<i32>> {
    a.take(&a.device().array(&[index])?)
}

fn reads(device: &Device) -> Result<()> {
    let a = matrix(device, 2, &[5i32, 0, 7, 0, 9, 4])?;
    check(take_with(&a, 2u8), &[7]);
    check(take_with(&a, -1i32), &[4]);
    check(take_with(&a, 4u32), &[9]);
    check(take_with(&a, -6i64), &[5]);
    check(take_with(&a, 5u64), &[4]);
    check(a.take_axis(&device.array(&[2i32, 0])?, 1), &[7, 5, 4, 0]);
    check(a.take_along_axis(&matrix(device, 2, &[2u32, 1])?, -1), &[7, 9]);
    check(a.extract(&a.greater(4)?), &[5, 7, 9]);
    check(a.compress(&device.array(&[false, true])?, 0), &[0, 9, 4]);
    check::<i64>(a.nonzero_map(), &[0, -1, 2, -1, 4, 5]);
    Ok(())
}

fn assign_odd<T: Element>(a: &mut Array<T>, values: impl Operand<T>) -> Result<()> {
    a.assign(s![.., 1..;2], values)
}

fn writes(device: &Device) -> Result<()> {
    let mut a = device.zeros::<i32>([2, 2])?;
    let before = a.clone();
    a.put(&device.array(&[2i32, 0, 2])?, &device.array(&[7, 8, 9])?)?;
    assert_eq!(a.to_vec()?, [8, 0, 9, 0]);
    a.put_axis(&device.array(&[1i64])?, 3, 0)?;
    assert_eq!(a.to_vec()?, [8, 0, 3, 3]);
    assign_odd(&mut a, matrix(device, 2, &[1, 2])?)?;
    assert_eq!(a.to_vec()?, [8, 1, 3, 2]);
    assert_eq!(before.to_vec()?, [0; 4]);
    Ok(())
}

fn joins(device: &Device) -> Result<()> {
    let parts = vec![device.array(&[1u8, 2])?, device.array(&[3, 4])?];
    check(concatenate(&parts, 0), &[1, 2, 3, 4]);
    check(stack([&parts[0], &parts[1]], 1), &[1, 3, 2, 4]);
    Ok(())
}

/// What `Element` alone allows. `value` is not zero.
fn moves<T: Element>(device: &Device, value: T) -> Result<()> {
    let zero = T::default();
    let mut a = matrix(device, 2, &[zero, value, zero, zero])?;
    check(a.t().copy(), &[zero, zero, value, zero]);
    check(a.equal(value), &[false, true, false, false]);
    check(a.cast::<bool>()?.select(zero, value), &[value, zero, value, value]);
    check::<u32>(a.nonzero(), &[1]);
    check(a.any(), &[true]);
    check(a.all(), &[false]);
    a.put(&device.array(&[3i32])?, value)?;
    check(a.take(&device.array(&[3i32, 2])?), &[value, zero]);
    Ok(())
}

fn every_type(device: &Device) -> Result<()> {
    moves(device, true)?;
    moves(device, u8::MAX)?;
    moves(device, i32::MIN)?;
    moves(device, u32::MAX)?;
    moves(device, i64::MIN)?;
    moves(device, 1u64 << 40)?;
    moves(device, 1e-42f32)?;
    moves(device, 1e-310f64)?;
    moves(device, Complex32::I)
}

fn printing(device: &Device) -> Result<()> {
    let a = matrix(device, 2, &[1.0f32, -2.5, 3.0, 4.0])?;
    assert_eq!(format!("{a}"), "[[ 1.0 -2.5]\n [ 3.0  4.0]]");
    assert_eq!(format!("{:.2}", a.sum()?), "5.50");
    assert!(format!("{a:?}").contains("[2, 2]"));
    let long = device.arange::<u32>(2000)?;
    assert_eq!(long.to_string(), "[   0    1    2 ... 1997 1998 1999]");
    assert_eq!(format!("{long:#}").split_whitespace().last(), Some("1999]"));
    assert!(!format!("{long:#}").contains("..."));
    Ok(())
}
