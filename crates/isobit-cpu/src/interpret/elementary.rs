//! Correctly rounded `sin`, `cos`, `exp` and `log`.
//!
//! The fast path of each has no branches, so it runs in SIMD lanes. Where it does not decide the
//! rounding, pxfm's `f64` function tries, and last the integer expansion. pxfm's own `f32` functions
//! round a few inputs wrongly, such as `sin(9830.398)`.

use isobit_core::Op;
use isobit_core::recipe::estimate::estimate;

use crate::canonical;

/// A NaN that no function gives.
const UNDECIDED: u32 = u32::MAX;

/// `op` of `x`, for the few inputs that the fast path leaves.
fn precisely(op: Op, x: u32, in_f64: fn(f64) -> f64) -> u32 {
    let y = in_f64(f32::from_bits(x).into());
    let margin = 1.0 / (1u64 << 43) as f64;
    let [low, high] =
        [1.0 - margin, 1.0 + margin].map(|factor| canonical((y * factor) as f32).to_bits());
    if low == high { low } else { op.apply(x, x, x) }
}

#[inline(always)]
fn tiers(op: Op, out: &mut [u32], inputs: &[u32], in_f64: fn(f64) -> f64) {
    let mut any_undecided = false;
    for (out, &x) in out.iter_mut().zip(inputs) {
        let fast = estimate(op, x);
        *out = if fast.decided != 0 { fast.value } else { UNDECIDED };
        any_undecided |= fast.decided == 0;
    }
    if !any_undecided {
        return;
    }
    for (out, &x) in out.iter_mut().zip(inputs).filter(|(out, _)| **out == UNDECIDED) {
        *out = precisely(op, x, in_f64);
    }
}

/// Applies `op`, which is one of the four, to each of `inputs`.
#[inline(always)]
pub fn apply(op: Op, out: &mut [u32], inputs: &[u32]) {
    match op {
        Op::Sin => tiers(Op::Sin, out, inputs, pxfm::f_sin),
        Op::Cos => tiers(Op::Cos, out, inputs, pxfm::f_cos),
        Op::Exp => tiers(Op::Exp, out, inputs, pxfm::f_exp),
        _ => tiers(Op::Log, out, inputs, pxfm::f_log),
    }
}
