//! Sorting, counting and searching.

use isobit::{Device, FindAlgorithm, MAX_PATTERN, Ordered, Result, Side, Sort, SortAlgorithm};

use crate::{check, matrix};

on_both_backends!(every_type, options, counts, bytes);

/// The values ascend.
fn order<T: Ordered>(device: &Device, [low, middle, high]: [T; 3]) -> Result<()> {
    let a = device.array(&[high, low, middle, high])?;
    check(a.sort(), &[low, middle, high, high]);
    check::<u32>(a.argsort(), &[1, 2, 0, 3]);
    check(a.cummin(), &[high, low, low, low]);
    check(a.max(), &[high]);

    let (keys, values) = a.sort_by_key(&device.array(b"abcd")?)?;
    check(Ok(keys), &[low, middle, high, high]);
    check(Ok(values), b"bcad");

    let (values, indices) = a.top_k(3)?;
    check(Ok(values), &[high, high, middle]);
    check::<u32>(Ok(indices), &[0, 3, 2]);

    let (values, counts) = a.unique()?;
    check::<u64>(a.histogram(&values), &[1, 3]);
    check::<u64>(Ok(counts), &[1, 1, 2]);
    for side in [Side::Left, Side::Right] {
        let expected = match side {
            Side::Left => [2, 0, 1, 2],
            Side::Right => [3, 1, 2, 3],
        };
        check::<u32>(values.searchsorted(&a, side), &expected);
    }
    Ok(())
}

fn every_type(device: &Device) -> Result<()> {
    order(device, [0u8, 127, 128])?;
    order(device, [i32::MIN, -1, 1])?;
    order(device, [0u32, 1, u32::MAX])?;
    order(device, [-1i64, 1, 1 << 32])?;
    order(device, [1u64, 1 << 32, u64::MAX])?;
    order(device, [-1.0f32, 0.0, 1e-45])?;
    order(device, [-1e300f64, 0.0, 5e-324])
}

fn options(device: &Device) -> Result<()> {
    assert_eq!(Sort::default(), Sort::ascending());
    let a = matrix(device, 2, &[0.0f32, 4.0, -0.0, f32::NAN])?;
    let labels = matrix(device, 2, &[1.5f64, 2.5, 3.5, 4.5])?;
    for algorithm in [SortAlgorithm::default(), SortAlgorithm::Tuned, SortAlgorithm::Heap] {
        let options = Sort::descending().axis(0).algorithm(algorithm);
        check(a.sort_with(options), &[0.0, f32::NAN, -0.0, 4.0]);
        check::<u32>(a.argsort_with(options), &[0, 1, 1, 0]);
        check(Ok(a.sort_by_key_with(&labels, options)?.1), &[1.5, 4.5, 3.5, 2.5]);
    }
    check::<u32>(Ok(a.top_k_axis(1, 0)?.1), &[0, 1]);
    Ok(())
}

fn counts(device: &Device) -> Result<()> {
    check::<u64>(device.array(&[2u8, 0, 2])?.bincount(0), &[1, 0, 2]);
    check::<u64>(device.array(&[2i64, 0, 2])?.bincount(4), &[1, 0, 2, 0]);
    Ok(())
}

fn bytes(device: &Device) -> Result<()> {
    let text = device.array(b"banana")?;
    check::<u32>(text.find("ana"), &[1, 3]);
    check::<u64>(text.find_as::<u64>(b"n"), &[2, 4]);
    check::<u64>(text.count(String::from("a")), &[3]);
    assert_eq!(text.find_first("nan")?, Some(2u64));
    assert_eq!(text.find_first(vec![b'a'; MAX_PATTERN])?, None);
    let texture = FindAlgorithm::Texture { run: 64 };
    for algorithm in [FindAlgorithm::default(), FindAlgorithm::Tuned, texture] {
        check::<u32>(text.find_with("an", algorithm), &[1, 3]);
    }
    Ok(())
}
