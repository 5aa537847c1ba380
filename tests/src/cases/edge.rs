//! Faults that users have met in other GPU array libraries, each with its right value.

use isobit::{Complex32, Error, concatenate};

use crate::Outcome;
use crate::check::{Check, compare, refused};
use crate::oracle::NAN;

cases! { "edge": Normal ordering, Normal numbers, Normal layouts, Normal long_inputs, Normal binding_limit, Normal threads, Normal long_queue }

fn ordering(check: &mut Check) -> Outcome {
    let device = check.device.clone();
    let a = device.array(&[4.0, f32::NAN, 9.0, f32::NAN])?;
    [a.max()?, a.min()?]
        .into_iter()
        .try_for_each(|got| check.same("extremes meet NaN", got, &[NAN]))?;
    [a.argmax()?, a.argmin()?]
        .into_iter()
        .try_for_each(|got| check.same("the first NaN", got, &[1]))?;
    check.same(
        "zeros tie",
        device.array(&[0.0f32, -0.0, -2.0, 0.0, -0.0])?.argsort()?,
        &[2, 0, 1, 3, 4],
    )?;
    let (zeros, swapped) = (device.array(&[-0.0f32, 0.0])?, device.array(&[0.0f32, -0.0])?);
    check.same("maximum of zeros", zeros.maximum(&swapped)?, &[0.0; 2])?;
    check.same("minimum of zeros", zeros.minimum(&swapped)?, &[-0.0; 2])?;
    let tiny = device.array(&[3e-41f32, 0.0, -2e-42, 1e-42])?;
    check.same("subnormals sort", tiny.argsort()?, &[2, 1, 3, 0])?;
    check.same("subnormal minimum", tiny.argmin()?, &[2])?;
    check.same("subnormals are not zero", tiny.nonzero()?, &[0, 2, 3])?;
    let sixes: Vec<f32> =
        (0..700).map(|i| if [3, 300, 699].contains(&i) { -1.0 } else { 6.0 }).collect();
    check.same("ties", device.array(&sixes)?.argmin()?, &[3])?;
    let negative = device.array(&[-90_000.0f32, -41_000.0, -70_000.0])?;
    check.same("negative maximum", negative.max()?, &[-41_000.0])?;
    check.same("its index", negative.argmax()?, &[1])?;
    for n in [1025, 8193] {
        let falling: Vec<f32> = (1..=n).rev().map(|i| i as f32).collect();
        check.same(
            "a long row",
            device.array(&falling)?.argsort()?,
            &(0..n).rev().collect::<Vec<u32>>(),
        )?;
    }
    Ok(())
}

fn numbers(check: &mut Check) -> Outcome {
    let device = check.device.clone();
    let power = |n: i32| f32::from_bits(((127 + n) as u32) << 23);
    let near_one = f32::from_bits(0x3F80_0008);
    check.same(
        "full precision",
        device.full([128, 128], near_one)?.matmul(&device.eye(128)?)?,
        &[near_one; 128 * 128],
    )?;
    refused(
        check.upload(&[2.0f32, 6.0, 1.0, 3.0], &[2, 2])?.solve(&device.ones([2])?),
        &["singular", "pivot 1"],
    )?;
    for k in [power(80), power(-80), power(-90)] {
        let quotient = (device.array(&[Complex32::new(4.0 * k, 2.0 * k)])? / Complex32::new(k, k))?;
        check.same("complex division", quotient, &[Complex32::new(3.0, -1.0)])?;
        check.same(
            "modulus",
            device.array(&[Complex32::new(3.0 * k, 4.0 * k)])?.abs()?,
            &[5.0 * k],
        )?;
    }
    check.same("large sine", device.array(&[power(25)])?.sin()?, &[-0.976_517_3])?;
    check.same("large cosine", device.array(&[power(25)])?.cos()?, &[-0.215_439_04])?;
    let powers = device
        .array(&[-3.0f32, -3.0, -0.5, -3.0, 0.0])?
        .pow(device.array(&[5.0, 4.0, -3.0, 0.5, 0.0])?)?;
    check.same("powers", powers, &[-243.0, 81.0, -8.0, NAN, 1.0])?;
    let whole = device.array(&[9, -9, 0])?;
    [(&whole / 0)?, (&whole % 0)?]
        .into_iter()
        .try_for_each(|got| check.same("by zero", got, &[0; 3]))?;
    check.same("signed remainder", (device.array(&[-8, -13])? % 7)?, &[-1, -6])
}

fn layouts(check: &mut Check) -> Outcome {
    let device = check.device.clone();
    let zeros = device.zeros::<f32>([7])?;
    let none = zeros.take(&zeros.nonzero()?)?;
    check.same("nothing taken", none.clone(), &[])?;
    check.same("its sum", none.sum()?, &[0.0])?;
    let pairs = (0..40).map(|i| device.full([2], i as f32)).collect::<Result<Vec<_>, _>>()?;
    let joined = concatenate(&pairs, 0)?;
    assert_eq!((joined.len(), joined.sum()?.item()?), (80, 1560.0));
    let strided = check.upload(&[1.0f32, 10.0, 100.0, 2.0, 20.0, 200.0], &[2, 3])?.t();
    check.same("strided scan", strided.cumsum_axis(1)?, &[1.0, 3.0, 10.0, 30.0, 100.0, 300.0])?;
    let mut square = device.arange::<f32>(90_000)?.reshape([300, 300])?;
    square.add_assign(square.t())?;
    check.each("overlap", square, &(0..90_000).collect::<Vec<u32>>(), |i| {
        (i + i % 300 * 300 + i / 300) as f32
    })?;
    let three = device.array(&[5.0f32, 6.0, 7.0])?;
    assert_eq!(
        three.take(&device.array(&[1u32, 3])?).err(),
        Some(Error::IndexOutOfRange { index: 3, len: 3 })
    );
    check.same("the next call", three.take(&device.array(&[1u32, 2])?)?, &[6.0, 7.0])
}

fn long_inputs(check: &mut Check) -> Outcome {
    let device = check.device.clone();
    let tall = device.ones::<f32>([600_000, 2])?;
    for got in [tall.sum_axis(1)?, tall.t().sum_axis(0)?, tall.t().copy()?.sum_axis(0)?] {
        check.same("many short lines", got, &vec![2.0; 600_000])?;
    }
    let ones = device.ones::<f32>([20_000_000])?;
    check.same("past 2^24", ones.sum()?, &[2e7])?;
    check.same("its mean", ones.mean()?, &[1.0])?;
    check.same(
        "in columns",
        ones.expand_dims(1)?.broadcast_to([20_000_000, 2])?.sum_axis(0)?,
        &[2e7; 2],
    )?;
    let steps: Vec<f32> =
        (1..=1_000_000).map(|i| (f64::from(i) * f64::from(0.3f32)) as f32).collect();
    assert_eq!(steps.last(), Some(&300_000.0));
    (0..2).try_for_each(|_| {
        check.same("a steady scan", device.full([1_000_000], 0.3f32)?.cumsum()?, &steps)
    })?;
    // At four bytes a thread and 256 threads a workgroup, this is over 65,535 workgroups.
    check.same("a long grid", (device.ones::<u8>([68_000_001])? + 1)?.sum()?, &[136_000_002])
}

fn binding_limit(check: &mut Check) -> Outcome {
    let (len, limit) = ((1 << 25) + 1, check.device.info().max_array_bytes);
    let twos = check.device.ones::<f32>([len]).and_then(|ones| ones + 1.0);
    if 4 * len as u64 > limit {
        return refused(twos, &[&limit.to_string(), &(4 * len).to_string()]);
    }
    compare("twos", &twos?.to_vec()?, &vec![2.0; len], |_| String::new())
}

fn threads(check: &mut Check) -> Outcome {
    let work = |thread: u32| {
        (0..30).try_for_each(|round| {
            let values = vec![thread * 100 + round; 1000 + thread as usize];
            let sum = check.device.array(&values)?.sum()?.to_vec()?;
            compare("a thread's sum", &sum, &[u64::from(values[0]) * values.len() as u64], |_| {
                String::new()
            })
        })
    };
    std::thread::scope(|scope| {
        let threads: Vec<_> = (0..8).map(|thread| scope.spawn(move || work(thread))).collect();
        threads.into_iter().try_for_each(|thread| thread.join().expect("no thread panics"))
    })
}

/// A software adapter gets a shorter array, and the same number of dispatches.
fn long_queue(check: &mut Check) -> Outcome {
    let len = if check.device.info().kind == isobit::DeviceKind::Software { 64 } else { 65_536 };
    let mut a = check.device.zeros::<f32>([len])?;
    (0..100_000).try_for_each(|_| a.add_assign(1.0))?;
    compare("counts", &a.to_vec()?, &vec![100_000.0; len], |_| String::new())
}
