//! The functions of `f64`s. Their steps have no branches, so they run in SIMD lanes. What those leave undecided
//! goes to the slow path, one element at a time.

use bytemuck::{cast_slice, cast_slice_mut};
use isobit_core::ir::Function;
use isobit_core::recipe::real::{Bits, estimate_f64};

use crate::tasks::vectorized;

/// A NaN that no function gives.
const UNDECIDED: u64 = u64::MAX;

/// Applies `function` to each pair of its arguments, which may be longer than `out`.
#[inline(never)]
pub fn apply(function: Function, out: &mut [u32], a: &[u32], b: &[u32]) {
    let (out, a, b): (&mut [u64], &[u64], &[u64]) =
        (cast_slice_mut(out), cast_slice(a), cast_slice(b));
    macro_rules! loops {
        ($($name:ident)*) => {
            match function {
                $(Function::$name => vectorized(
                    #[inline(always)]
                    || fast_path(Function::$name, out, a, b),
                ),)*
                Function::Powi | Function::SmallPowi | Function::Square => unreachable!("`pow` stands for these"),
            }
        };
    }
    let is_decided = loops!(
        Sin Cos Exp Log Tanh Atan2 Hypot Pow Fmod
        Tan Asin Acos Atan Sinh Cosh Asinh Acosh Atanh Exp2 Expm1 Log2 Log10 Log1p Cbrt Erf Erfc
    );
    if !is_decided {
        for (out, (&a, &b)) in
            out.iter_mut().zip(a.iter().zip(b)).filter(|(out, _)| **out == UNDECIDED)
        {
            *out = function.apply_f64(a, b);
        }
    }
}

/// Gives whether every result is decided.
#[inline(always)]
fn fast_path(function: Function, out: &mut [u64], a: &[u64], b: &[u64]) -> bool {
    for ((out, &a), &b) in out.iter_mut().zip(a).zip(b) {
        let fast = estimate_f64::<u32>(
            function,
            Bits::of_double(f64::from_bits(a)),
            Bits::of_double(f64::from_bits(b)),
        );
        *out = if fast.decided != 0 { fast.bits.double().to_bits() } else { UNDECIDED };
    }
    // This has a loop of its own, since the compiler would leave the one above scalar with it.
    out.iter().fold(true, |all, &bits| all & (bits != UNDECIDED))
}
