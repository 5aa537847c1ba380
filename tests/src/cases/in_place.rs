//! The operators that write to their left side.

use isobit::{AnyArray, DType, Result, s};

use crate::Outcome;
use crate::check::{Check, refused};
use crate::data::pairs;
use crate::oracle::canonical;

cases! { "in_place": Quick floats, Normal targets, Normal operators, Normal own_views }

fn floats(check: &mut Check) -> Outcome {
    for len in [0, 1, 1027, 70_000] {
        let (x, a) = check.hostile::<f32>(&[len])?;
        let (y, b) = check.hostile::<f32>(&[len])?;
        let mut target = a.copy()?;
        target.add_assign(&b)?;
        target.mul_assign(0.3)?;
        check.each("sum", target, &pairs(&x, &y), |(x, y)| canonical((x + y) * 0.3))?;
    }
    Ok(())
}

fn targets(check: &mut Check) -> Outcome {
    for (dtype, mask) in [(DType::U8, 0xFF), (DType::U32, 0xFFFF_FFFF), (DType::U64, u64::MAX)] {
        let (x, a) = check.drawn_bits(&[33, 35], dtype)?;
        let (y, row) = check.drawn_bits(&[35], dtype)?;
        let twice = || AnyArray::concatenate([&a, &a], 0);
        let targets = [
            ("shared", a.clone()),
            ("unshared", a.copy()?),
            ("transposed", a.t().copy()?.t()),
            ("reversed", a.slice(s![..;-1])?.copy()?.slice(s![..;-1])?),
            ("first half", twice()?.slice(s![..33])?),
            ("second half", twice()?.slice(s![33..])?),
        ];
        let sums: Vec<u64> = (0..x.len()).map(|i| x[i].wrapping_add(y[i % 35]) & mask).collect();
        for (what, mut target) in targets {
            target.add_assign(&row)?;
            check.same_bits(what, &target, &sums)?;
        }
        let mut repeated = row.copy()?.broadcast_to([33, 35])?;
        repeated.add_assign(&a)?;
        check.same_bits("broadcast", &repeated, &sums)?;
        check.same_bits("the shared array", &a, &x)?;
    }
    Ok(())
}

fn operators(check: &mut Check) -> Outcome {
    type Operator = (fn(&mut AnyArray, &AnyArray) -> Result<()>, fn(u64, u64) -> u64);
    let operators: [Operator; 9] = [
        (|a, b| a.sub_assign(b), u64::wrapping_sub),
        (|a, b| a.mul_assign(b), u64::wrapping_mul),
        (|a, b| a.div_assign(b), |a, b| a.checked_div(b).unwrap_or(0)),
        (|a, b| a.rem_assign(b), |a, b| a.checked_rem(b).unwrap_or(0)),
        (|a, b| a.shl_assign(b), |a, b| a << (b % 64)),
        (|a, b| a.shr_assign(b), |a, b| a >> (b % 64)),
        (|a, b| a.bitand_assign(b), |a, b| a & b),
        (|a, b| a.bitor_assign(b), |a, b| a | b),
        (|a, b| a.bitxor_assign(b), |a, b| a ^ b),
    ];
    let ((x, a), (y, b)) = (check.hostile::<u64>(&[301])?, check.hostile::<u64>(&[301])?);
    for (number, (on_device, on_host)) in operators.into_iter().enumerate() {
        let mut target = a.as_any().copy()?;
        on_device(&mut target, b.as_any())?;
        let expected = x.iter().zip(&y).map(|(&x, &y)| on_host(x, y));
        check.same_bits(&format!("operator {number}"), &target, &Vec::from_iter(expected))?;
    }
    Ok(())
}

/// The right side is read as it was before the write, and a failure writes nothing.
fn own_views(check: &mut Check) -> Outcome {
    let (x, mut a) = check.drawn(&[5000], |random| random.below(1000) as i32)?;
    a.add_assign(a.slice(s![..;-1])?)?;
    a.add_assign(a.clone())?;
    a.sub_assign(a.slice(s![0])?)?;
    refused(
        a.add_assign(check.device.ones::<i32>([2, 1])?),
        &["add_assign", "[5000]", "[2, 5000]"],
    )?;
    check.same(
        "sums",
        a,
        &Vec::from_iter((0..5000).map(|i| 2 * (x[i] + x[4999 - i] - x[0] - x[4999]))),
    )
}
