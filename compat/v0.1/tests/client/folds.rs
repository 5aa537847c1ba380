//! Reductions and scans, of arrays and of fused expressions.

use isobit::{ArgAlgorithm, Complex32, Ddof, Device, Index, Ladder, LadderKernel, Result};
use isobit::{Array, Fused, Summable, fuse};

use crate::{check, matrix};

on_both_backends!(of_arrays, of_fused, types_of_sums, exclusive_scans, statistics, classic);

/// Checks the methods that `Array` and `Fused` share, on [[3, 0, 5], [-2, 4, 5]].
macro_rules! shared_methods {
    ($a:ident) => {
        check::<i64>($a.sum(), &[15]);
        check::<i64>($a.sum_axis(0), &[1, 4, 10]);
        check::<f64>($a.mean(), &[2.5]);
        check::<f64>($a.mean_axis(-1), &[8.0 / 3.0, 7.0 / 3.0]);
        check::<i32>($a.min(), &[-2]);
        check::<i32>($a.min_axis(1), &[0, -2]);
        check::<i32>($a.max(), &[5]);
        check::<i32>($a.max_axis(0), &[3, 4, 5]);
        check::<u64>($a.argmin(), &[3]);
        check::<u32>($a.argmin_axis(0), &[1, 0, 0]);
        check::<u64>($a.argmin_axis_as::<u64>(1), &[1, 0]);
        check::<u64>($a.argmax(), &[2]);
        check::<u32>($a.argmax_axis(0), &[0, 1, 0]);
        check::<u64>($a.argmax_axis_as::<u64>(1), &[2, 2]);
        check($a.any(), &[true]);
        check($a.any_axis(0), &[true, true, true]);
        check($a.all(), &[false]);
        check($a.all_axis(1), &[false, true]);
        check::<u64>($a.count_nonzero(), &[5]);
        check::<u64>($a.count_nonzero_axis(1), &[2, 3]);
        check::<u32>($a.nonzero(), &[0, 2, 3, 4, 5]);
        check::<u64>($a.nonzero_as::<u64>(), &[0, 2, 3, 4, 5]);
        check::<i32>($a.cumsum(), &[3, 3, 8, 6, 10, 15]);
        check::<i32>($a.cumsum_axis(0), &[3, 0, 5, 1, 4, 10]);
        check::<i32>($a.cummax(), &[3, 3, 5, 5, 5, 5]);
        check::<i32>($a.cummax_axis(1), &[3, 3, 5, -2, 4, 5]);
        check::<i32>($a.cummin(), &[3, 0, 0, -2, -2, -2]);
        check::<i32>($a.cummin_axis(0), &[3, 0, 5, -2, 0, 5]);
    };
}

fn first_nonzero<I: Index>(a: &Array<i32>) -> Result<i128> {
    Ok(a.nonzero_as::<I>()?.min()?.item()?.into())
}

fn of_arrays(device: &Device) -> Result<()> {
    let a = matrix(device, 2, &[3i32, 0, 5, -2, 4, 5])?;
    shared_methods!(a);
    assert_eq!(first_nonzero::<u32>(&device.array(&[0, 0, 7])?)?, 2);
    Ok(())
}

fn of_fused(device: &Device) -> Result<()> {
    let a: Fused<i32> = fuse(&matrix(device, 2, &[4i32, 1, 6, -1, 5, 6])?, |a| a - 1)?;
    assert_eq!(a.shape(), [2, 3]);
    check(a.to_array(), &[3, 0, 5, -2, 4, 5]);
    shared_methods!(a);
    Ok(())
}

fn totals<T: Summable>(device: &Device, values: &[T], sum: T::Sum, mean: T::Mean) -> Result<()> {
    let a = device.array(values)?;
    check(a.sum(), &[sum]);
    check(a.mean(), &[mean]);
    Ok(())
}

fn types_of_sums(device: &Device) -> Result<()> {
    totals(device, &[255u8, 2], 257u64, 128.5f64)?;
    totals(device, &[i32::MIN, -2], -2_147_483_650i64, -1_073_741_825f64)?;
    totals(device, &[u32::MAX, 1], 1u64 << 32, 2_147_483_648f64)?;
    totals(device, &[i64::MAX, 1], i64::MIN, (1u64 << 62) as f64)?;
    totals(device, &[u64::MAX, 1], 0u64, (1u64 << 63) as f64)?;
    totals(device, &[1e30f32, 1.0, -1e30], 1.0f32, 1.0f32 / 3.0)?;
    totals(device, &[1e300f64, 1.0, -1e300], 1.0f64, 1.0f64 / 3.0)?;
    totals(
        device,
        &[Complex32::ONE, Complex32::I],
        Complex32::new(1.0, 1.0),
        Complex32::new(0.5, 0.5),
    )
}

fn exclusive_scans(device: &Device) -> Result<()> {
    let a = matrix(device, 2, &[1e30f32, 1.0, -1e30, 2.0])?;
    check(a.cumsum(), &[1e30, 1e30, 1.0, 3.0]);
    check(a.cumsum_exclusive(), &[0.0, 1e30, 1e30, 1.0]);
    check(a.cumsum_exclusive_axis(1), &[0.0, 1e30, 0.0, -1e30]);
    check(device.array(&[200u8, 100])?.cumsum(), &[200, 44]);
    Ok(())
}

fn statistics(device: &Device) -> Result<()> {
    let huge = device.array(&[1e30f32, 3.0, 1e30])?;
    check(huge.dot(&device.array(&[1e30, 2.0, -1e30])?), &[6.0]);
    let a = matrix(device, 2, &[3.0f32, 4.0, 12.0, 5.0])?;
    check(a.norm(), &[194f32.sqrt()]);
    check(a.norm_axis(1), &[5.0, 13.0]);
    check(a.var(Ddof::default()), &[12.5]);
    check(a.var_axis(Ddof(1), 0), &[40.5, 0.5]);
    check(a.std(Ddof(2)), &[5.0]);
    check(a.std_axis(Ddof(0), 0), &[4.5, 0.5]);
    assert_eq!(Ddof::default().0, 0usize);
    Ok(())
}

fn classic(device: &Device) -> Result<()> {
    let a = device.arange::<i32>(1000)?;
    let rungs = [
        (LadderKernel::Register, 0, "register"),
        (LadderKernel::Shared, 1, "shared"),
        (LadderKernel::AtomicWarp, 2, "atomic-warp"),
        (LadderKernel::AtomicTree, 3, "atomic-tree"),
        (LadderKernel::AtomicAll, 4, "atomic-all"),
        (LadderKernel::Interleaved, 9, "interleaved"),
    ];
    for (kernel, number, name) in rungs {
        assert!(LadderKernel::ALL.contains(&kernel));
        assert_eq!(kernel.number(), number);
        assert_eq!(kernel.name(), name);
        let ladder = Ladder::new(kernel).threads(64).max_blocks(4);
        check(a.sum_ladder(ladder.host_finish(true).host_threshold(2)), &[499_500]);
    }
    let widest = Ladder::new(LadderKernel::default()).threads(Ladder::MAX_THREADS);
    assert_eq!(widest.grid(1 << 24)?, (512u32, 64usize));

    for algorithm in [ArgAlgorithm::default(), ArgAlgorithm::Tuned, ArgAlgorithm::Tree] {
        check::<u64>(a.argmax_with(algorithm), &[999]);
        check::<u64>(a.argmin_with(algorithm), &[0]);
    }
    Ok(())
}
