//! The right answers, by the plainest means.

pub mod complex;
pub mod exact;
pub mod field;
pub mod fourier;
pub mod functions;
pub mod group;
pub mod householder;
pub mod linear;
pub mod precise;
pub mod random;
pub mod real;

use std::cmp::Ordering;

use isobit::{DType, Ordered};

use crate::check::bytes;

pub const NAN: f32 = f32::from_bits(0x7FC0_0000);
pub const NAN_F64: f64 = f64::from_bits(0x7FF8_0000_0000_0000);

pub fn canonical(x: f32) -> f32 {
    if x.is_nan() { NAN } else { x }
}

/// It works on bits, since an optimiser may take any NaN for another.
pub fn canonical_f64(x: f64) -> f64 {
    let bits = std::hint::black_box(x.to_bits());
    f64::from_bits(if bits << 1 > f64::INFINITY.to_bits() << 1 { NAN_F64.to_bits() } else { bits })
}

pub fn is_nan<T: PartialOrd>(x: T) -> bool {
    x.partial_cmp(&x).is_none()
}

/// The order of sorts: the zeros tie, and NaNs tie above all.
pub fn order<T: Ordered>(a: T, b: T) -> Ordering {
    a.partial_cmp(&b).unwrap_or_else(|| is_nan(a).cmp(&is_nan(b)))
}

pub fn argsort<T: Ordered>(values: &[T], descending: bool) -> Vec<u32> {
    let mut indices: Vec<u32> = (0..values.len() as u32).collect();
    indices.sort_by(|&i, &j| {
        let ascending = order(values[i as usize], values[j as usize]);
        if descending { ascending.reverse() } else { ascending }
    });
    indices
}

pub fn gather<T: Copy>(values: &[T], indices: &[u32]) -> Vec<T> {
    indices.iter().map(|&i| values[i as usize]).collect()
}

/// The first NaN, or else the first element that none is `beyond`.
pub fn arg_extreme<T: Ordered>(values: &[T], beyond: Ordering) -> usize {
    let better =
        |best: usize, i: usize| if order(values[i], values[best]) == beyond { i } else { best };
    values.iter().position(|&x| is_nan(x)).unwrap_or_else(|| (0..values.len()).fold(0, better))
}

/// `maximum` if `beyond` is `Greater`, and `minimum` if it is `Less`.
pub fn extreme<T: Ordered>(a: T, b: T, beyond: Ordering) -> T {
    // Only two zeros are equal with other bits, and -0 has the larger last byte.
    let by_sign = bytes(&[a]).last().cmp(&bytes(&[b]).last());
    match b.partial_cmp(&a) {
        Some(by_value) if by_value.then(by_sign) == beyond => b,
        Some(_) => a,
        None => {
            let nan = match T::DTYPE {
                DType::F16 => bytes(&[0x7E00u16]),
                DType::Bf16 => bytes(&[0x7FC0u16]),
                DType::F32 => bytes(&[NAN]),
                _ => bytes(&[NAN_F64]),
            };
            T::from_plain(vec![bytemuck::pod_read_unaligned(nan)])[0]
        }
    }
}

/// The `max` of some values.
pub fn largest<T: Ordered>(values: &[T]) -> T {
    values.iter().fold(values[0], |best, &x| extreme(best, x, Ordering::Greater))
}

/// The `min` of some values.
pub fn smallest<T: Ordered>(values: &[T]) -> T {
    values.iter().fold(values[0], |best, &x| extreme(best, x, Ordering::Less))
}

/// The lines along the middle axis of a block.
pub fn lines<T: Copy>(values: &[T], [outer, len, inner]: [usize; 3]) -> Vec<Vec<T>> {
    let line = |number: usize| {
        (0..len).map(|k| values[(number / inner * len + k) * inner + number % inner]).collect()
    };
    (0..outer * inner).map(line).collect()
}

pub fn reduce_lines<T: Copy, R>(
    values: &[T],
    block: [usize; 3],
    reduce: impl Fn(&[T]) -> R,
) -> Vec<R> {
    lines(values, block).iter().map(|line| reduce(line)).collect()
}

/// The block whose lines `change` has replaced.
pub fn map_lines<T: Copy, R: Copy>(
    values: &[T],
    block: [usize; 3],
    change: impl Fn(&[T]) -> Vec<R>,
) -> Vec<R> {
    let (changed, inner) = (reduce_lines(values, block, change), block[2]);
    let len = changed.first().map_or(0, Vec::len);
    (0..changed.len() * len)
        .map(|i| changed[i / inner / len * inner + i % inner][i / inner % len])
        .collect()
}

/// The block that has these lines.
pub fn from_lines<T: Copy>(lines: &[Vec<T>], [outer, len, inner]: [usize; 3]) -> Vec<T> {
    (0..outer * len * inner)
        .map(|i| lines[i / inner / len * inner + i % inner][i / inner % len])
        .collect()
}
