//! Bad input gives an error with the offending values, and changes nothing.

use isobit::{
    Device, ExactSum, Expr, FindAlgorithm, Ladder, LadderKernel, Side, Sort, concatenate, map, s,
    stack,
};

use crate::Outcome;
use crate::check::{Check, refused};

cases! { "errors": Normal shapes, Normal places, Normal arguments, Normal writes, Normal sizes }

fn shapes(check: &mut Check) -> Outcome {
    let (a, b) = (check.device.zeros::<f32>([2, 3])?, check.device.zeros::<f32>([4, 5])?);
    let both = ["[2, 3]", "[4, 5]"];
    for result in [
        &a + &b,
        a.hypot(&b),
        map((&a, &b), |a, b| a * b),
        a.matmul(&b),
        a.dot(&b),
        a.reshape([4, 5]),
        a.broadcast_to([4, 5]),
    ] {
        refused(result, &both)?;
    }
    for result in [
        concatenate([&a, &b], 0),
        stack([&a, &b], 0),
        a.extract(&b.cast()?),
        a.compress(&b.cast()?, 0),
    ] {
        refused(result, &both)?;
    }
    refused(a.sort_by_key(&b), &both)?;
    refused(a.inv(), &["square", "[2, 3]"])?;
    refused(check.device.eye::<f32>(2)?.solve(&b), &["[2, 2]", "[4, 5]"])?;
    refused(a.item(), &["[2, 3]"])?;
    refused(a.searchsorted(&b, Side::Left), &["rank 1", "[2, 3]"])?;
    if check.device != Device::cpu() {
        refused(
            &a + &Device::cpu().zeros::<f32>([2, 3])?,
            &[&check.device.to_string(), "cpu", "to_device"],
        )?;
    }
    Ok(())
}

fn places(check: &mut Check) -> Outcome {
    let a = check.device.zeros::<f32>([2, 3])?;
    for result in [
        a.sum_axis(2),
        a.max_axis(2),
        a.cumsum_axis(2),
        a.sort_with(Sort::ascending().axis(2)),
        a.slice(s![0, 0, 0]),
        a.permute([0, 2]),
    ] {
        refused(result, &["axis 2", "rank 2"])?;
    }
    refused(a.mean_axis(-3), &["axis -3", "rank 2"])?;
    refused(a.sum()?.sort(), &["axis -1", "rank 0"])?;
    refused(a.slice(s![.., 1..4]), &["index 4", "length 3"])?;
    refused(a.slice(s![-3]), &["index -3", "length 2"])?;
    refused(a.slice(s![..;0]), &["step 0"])?;
    refused(a.slice(s![2..1]), &["2..1"])?;
    refused(a.permute([0, 0]), &["[0, 0]"])?;
    refused(a.take(&check.device.array(&[0, -7, 9])?), &["index -7", "length 6"])?;
    refused(a.take_axis(&check.device.array(&[1u64 << 32])?, 1), &["index 4294967296", "length 3"])
}

fn arguments(check: &mut Check) -> Outcome {
    let device = &check.device;
    let (none, text, whole) =
        (device.zeros::<f32>([0, 3])?, device.array(b"abc")?, device.array(&[3, -2])?);
    refused(none.max(), &["max", "no elements"])?;
    refused(none.argmin_axis(0), &["argmin", "no elements"])?;
    refused(text.find(""), &["empty"])?;
    refused(text.count([0; 1025]), &["1025", "1024"])?;
    refused(text.find_with("a", FindAlgorithm::Texture { run: 6 }), &["6", "multiple of 4"])?;
    refused(text.top_k(4), &["k is 4", "length 3"])?;
    refused(whole.bincount(0), &["-2", "negative"])?;
    refused(whole.histogram(&whole), &["ascend"])?;
    refused(whole.sum_ladder(Ladder::new(LadderKernel::Shared).threads(48)), &["48", "512"])?;
    refused(whole.sum_ladder(Ladder::new(LadderKernel::Shared).max_blocks(0)), &["not 0"])?;
    refused(concatenate::<f32>([], 0), &["at least one"])?;
    let escaped = Expr::from(1);
    refused(map(&whole, |x| x + escaped), &["inside the closure"])?;
    let mut bytes = ExactSum::default().to_bytes();
    refused(ExactSum::from_bytes(&bytes[..100]), &["1120 bytes, not 100"])?;
    bytes[7] = 9;
    refused(ExactSum::from_bytes(&bytes), &["version 9"])
}

fn writes(check: &mut Check) -> Outcome {
    let (mut a, wide) = (check.device.array(&[1, 2, 3])?, check.device.zeros::<i32>([2, 3])?);
    refused(a.add_assign(&wide), &["[3]", "[2, 3]"])?;
    refused(a.assign(s![..2], &wide), &["[2]", "[2, 3]"])?;
    refused(a.put(&check.device.array(&[0, 3])?, 9), &["index 3", "length 3"])?;
    check.same("unchanged", a, &[1, 2, 3])
}

fn sizes(check: &mut Check) -> Outcome {
    let one = check.device.ones::<u8>([1])?;
    refused(one.reshape([1; 9]), &["rank is 9", "limit of 8"])?;
    refused(check.device.zeros::<u8>([usize::MAX, 2]), &["number of elements"])?;
    refused(one.broadcast_to([1 << 33])?.nonzero(), &["8589934592", "u64"])?;
    refused(check.device.zeros::<f64>([1 << 40]), &["8796093022208"])?;
    check.same("the device goes on", (one + 1)?, &[2])
}
