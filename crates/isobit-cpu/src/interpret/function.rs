//! The functions that have a fast path.
//!
//! The fast path has no branches, so it runs in SIMD lanes. What it leaves undecided goes to the recipe.
//! For `sin`, `cos`, `exp` and `log`, pxfm's `f64` function tries first. pxfm's own `f32` functions round
//! a few inputs wrongly, such as `sin(9830.398)`.

use isobit_core::ir::Function;
use isobit_core::recipe::estimate::estimate;
use isobit_core::recipe::real::estimate_f32;

use super::Elements;
use super::interleaved::Interleaved;
use super::recipe::{ScalarRecipe, compiled_recipe};
use crate::scalar::Real;
use crate::tasks::vectorized;
use crate::walk::Block;

/// A NaN that no function gives.
const UNDECIDED: u32 = u32::MAX;
/// From this many elements on, a recipe is faster over a block than one element at a time.
const FEWEST_IN_BLOCK: usize = 6;
/// The elements that are searched together for an undecided one.
const GROUP: usize = 32;

/// Applies `function` to each element of its arguments, which may be longer than `out`.
#[inline(never)]
pub fn apply(function: Function, out: &mut [u32], a: &[u32], b: &[u32]) {
    macro_rules! loops {
        ($($name:ident)*; $($generic:ident)*) => {
            match function {
                $(Function::$name => vectorized(
                    #[inline(always)]
                    || fast_path(Function::$name, out, a, b),
                ),)*
                $(Function::$generic => vectorized(
                    #[inline(always)]
                    || generic_fast_path(Function::$generic, out, a),
                ),)*
                Function::Square => return squares(out, a),
                Function::Fmod => unreachable!("only `f64` has it"),
            }
        };
    }
    let is_decided = loops!(
        Sin Cos Exp Log Tanh Atan2 Hypot Pow Powi SmallPowi;
        Tan Asin Acos Atan Sinh Cosh Asinh Acosh Atanh Exp2 Expm1 Log2 Log10 Log1p Cbrt Erf Erfc
    );
    if !is_decided {
        slow_path(function, out, a, b);
    }
}

/// Nearly every square is the plain product. Only a group that may hold another takes the fast path,
/// whose tests cost several times as much.
fn squares(out: &mut [u32], a: &[u32]) {
    const GROUP: usize = 128;
    for (out, a) in out.chunks_mut(GROUP).zip(a.chunks(GROUP)) {
        let is_decided = vectorized(
            #[inline(always)]
            || plain_squares(out, a) || fast_path(Function::Square, out, a, a),
        );
        if !is_decided {
            slow_path(Function::Square, out, a, a);
        }
    }
}

/// Multiplies each element by itself, and says whether each product is of a zero, or is normal and no tie.
#[inline(always)]
fn plain_squares(out: &mut [u32], a: &[u32]) -> bool {
    /// With the sign shifted out, the sizes whose squares are normal.
    const NORMAL: std::ops::Range<u32> = (127 - 63) << 24..(127 + 64) << 24;
    /// A square is a tie only if its root has exactly 13 bits, and so ends in this pattern.
    const TIE: u32 = 0x800;
    let (mut below_smallest, mut largest, mut nearest_tie) = (u32::MAX, 0, u32::MAX);
    for (out, &bits) in out.iter_mut().zip(a) {
        *out = (f32::from_bits(bits) * f32::from_bits(bits)).to_bits();
        // One less than a zero is the largest word, so zeros do not count.
        below_smallest = below_smallest.min((bits << 1).wrapping_sub(1));
        largest = largest.max(bits << 1);
        nearest_tie = nearest_tie.min(bits & 0xFFF ^ TIE);
    }
    below_smallest >= NORMAL.start && largest < NORMAL.end && nearest_tie != 0
}

/// Gives whether every result is decided.
#[inline(always)]
fn fast_path(function: Function, out: &mut [u32], a: &[u32], b: &[u32]) -> bool {
    let half = out.len() / 2;
    let (first, rest) = out.split_at_mut(half);
    let (second, odd) = rest.split_at_mut(half);
    let marked = |value: u32, decided: u32| if decided != 0 { value } else { UNDECIDED };
    let firsts = first.iter_mut().zip(a).zip(b);
    let seconds = second.iter_mut().zip(&a[half..]).zip(&b[half..]);
    let mut largest = 0;
    for (((out0, &a0), &b0), ((out1, &a1), &b1)) in firsts.zip(seconds) {
        let fast = estimate(function, Interleaved(a0, a1), Interleaved(b0, b1));
        *out0 = marked(fast.value.0, fast.decided.0);
        *out1 = marked(fast.value.1, fast.decided.1);
        largest = largest.max(*out0).max(*out1);
    }
    if let [out] = odd {
        let fast = estimate(function, a[2 * half], b[2 * half]);
        *out = marked(fast.value, fast.decided);
        largest = largest.max(*out);
    }
    largest != UNDECIDED
}

/// The same for one of [`Function::GENERIC`].
#[inline(always)]
fn generic_fast_path(function: Function, out: &mut [u32], a: &[u32]) -> bool {
    let mut largest = 0;
    for (out, &a) in out.iter_mut().zip(a) {
        let fast = estimate_f32(function, a);
        *out = if fast.decided != 0 { fast.value } else { UNDECIDED };
        largest = largest.max(*out);
    }
    largest != UNDECIDED
}

fn slow_path(function: Function, out: &mut [u32], a: &[u32], b: &[u32]) {
    let mut places = Vec::new();
    for (first, group) in (0..).step_by(GROUP).zip(out.chunks_mut(GROUP)) {
        if !group.contains(&UNDECIDED) {
            continue;
        }
        for (place, out) in (first..).zip(group).filter(|(_, out)| **out == UNDECIDED) {
            match in_f64(function, a[place]) {
                Some(result) => *out = result,
                None => places.push(place),
            }
        }
    }
    if places.len() < FEWEST_IN_BLOCK {
        places
            .into_iter()
            .for_each(|place| out[place] = ScalarRecipe::of(function).apply(a[place], b[place]));
        return;
    }

    let recipe = compiled_recipe(function);
    let mut evaluator = recipe.evaluator();
    for places in places.chunks(recipe.block()) {
        let pair = |&place: &usize| u64::from(b[place]) << 32 | u64::from(a[place]);
        let arguments: Vec<u64> = places.iter().map(pair).collect();
        evaluator.evaluate(Block::linear(0, places.len()), &[Some(Elements::Pairs(&arguments))]);
        places.iter().zip(evaluator.result(0)).for_each(|(&place, &result)| out[place] = result);
    }
}

/// The result of a correctly rounded function, if its value in `f64` decides that.
fn in_f64(function: Function, x: u32) -> Option<u32> {
    const MARGIN: f64 = 1.0 / (1u64 << 43) as f64;
    let precise = match function {
        Function::Sin => pxfm::f_sin,
        Function::Cos => pxfm::f_cos,
        Function::Exp => pxfm::f_exp,
        Function::Log => pxfm::f_log,
        _ => return None,
    };
    let y = precise(f32::from_bits(x).into());
    let [low, high] =
        [1.0 - MARGIN, 1.0 + MARGIN].map(|factor| Real::canonical((y * factor) as f32).to_bits());
    (low == high).then_some(low)
}
