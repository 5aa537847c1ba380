//! The folds of one group of real numbers, whose type is a run-time value. Each is given by its bits.

use std::cmp::Ordering;

use isobit::{DType, bf16, f16};

use super::exact::Sum;
use super::{NAN, NAN_F64};

pub fn is_float(dtype: DType) -> bool {
    matches!(dtype, DType::F16 | DType::Bf16 | DType::F32 | DType::F64)
}

pub fn float(bits: u64, dtype: DType) -> f64 {
    match dtype {
        DType::F16 => f16::from_bits(bits as u16).into(),
        DType::Bf16 => bf16::from_bits(bits as u16).into(),
        DType::F32 => f32::from_bits(bits as u32).into(),
        DType::F64 => f64::from_bits(bits),
        _ => integer(bits, dtype) as f64,
    }
}

fn integer(bits: u64, dtype: DType) -> i128 {
    let spare = 64 - 8 * dtype.bytes();
    let is_signed = matches!(dtype, DType::I8 | DType::I16 | DType::I32 | DType::I64);
    if is_signed { ((bits << spare) as i64 >> spare).into() } else { bits.into() }
}

/// The low bits that an element has.
pub fn wrapped(bits: u64, dtype: DType) -> u64 {
    bits & u64::MAX >> (64 - 8 * dtype.bytes())
}

/// The bits of the float nearest to `value`. A NaN is the canonical one.
pub fn bits_of(value: f64, dtype: DType) -> u64 {
    match (dtype, value.is_nan()) {
        (DType::F16, true) => 0x7E00,
        (DType::Bf16, true) => 0x7FC0,
        (DType::F32, true) => NAN.to_bits().into(),
        (_, true) => NAN_F64.to_bits(),
        (DType::F16, _) => f16::from_f32(value as f32).to_bits().into(),
        (DType::Bf16, _) => bf16::from_f32(value as f32).to_bits().into(),
        (DType::F32, _) => (value as f32).to_bits().into(),
        _ => value.to_bits(),
    }
}

/// The type of a mean.
pub fn mean_type(dtype: DType) -> DType {
    if is_float(dtype) && dtype != DType::F64 { DType::F32 } else { DType::F64 }
}

fn quotient(group: &[u64], dtype: DType, divisor: usize) -> u64 {
    let sum = match is_float(dtype) {
        true => Sum::of(&Vec::from_iter(group.iter().map(|&bits| float(bits, dtype)))),
        false => Sum::of_integers(&Vec::from_iter(group.iter().map(|&bits| integer(bits, dtype)))),
    };
    match mean_type(dtype) {
        DType::F32 => sum.over_f32(divisor).to_bits().into(),
        _ => sum.over_f64(divisor).to_bits(),
    }
}

/// Integers wrap in 64 bits.
pub fn sum(group: &[u64], dtype: DType) -> u64 {
    if is_float(dtype) {
        return quotient(group, dtype, 1);
    }
    group.iter().map(|&bits| integer(bits, dtype)).sum::<i128>() as u64
}

pub fn mean(group: &[u64], dtype: DType) -> u64 {
    quotient(group, dtype, group.len())
}

pub fn is_nan(bits: u64, dtype: DType) -> bool {
    float(bits, dtype).is_nan()
}

/// The order of sorts.
pub fn order(a: u64, b: u64, dtype: DType) -> Ordering {
    match is_float(dtype) {
        true => super::order(float(a, dtype), float(b, dtype)),
        false => integer(a, dtype).cmp(&integer(b, dtype)),
    }
}

pub fn argsort(group: &[u64], dtype: DType, descending: bool) -> Vec<u64> {
    let mut places = Vec::from_iter(0..group.len() as u64);
    places.sort_by(|&i, &j| {
        let ascending = order(group[i as usize], group[j as usize], dtype);
        if descending { ascending.reverse() } else { ascending }
    });
    places
}

pub fn sorted(group: &[u64], dtype: DType, descending: bool) -> Vec<u64> {
    argsort(group, dtype, descending).into_iter().map(|place| group[place as usize]).collect()
}

/// The first NaN, or else the first element that none is `beyond`.
pub fn arg_extreme(group: &[u64], dtype: DType, beyond: Ordering) -> u64 {
    let better = |best: usize, i: usize| {
        if order(group[i], group[best], dtype) == beyond { i } else { best }
    };
    let first_nan = group.iter().position(|&bits| is_nan(bits, dtype));
    first_nan.unwrap_or_else(|| (0..group.len()).fold(0, better)) as u64
}

/// The `max` if `beyond` is `Greater`, and the `min` if it is `Less`.
pub fn extreme(group: &[u64], dtype: DType, beyond: Ordering) -> u64 {
    if !is_float(dtype) {
        return group[arg_extreme(group, dtype, beyond) as usize];
    }
    let values = group.iter().map(|&bits| float(bits, dtype));
    bits_of(
        values.reduce(|best, value| super::extreme(best, value, beyond)).expect("it has elements"),
        dtype,
    )
}
