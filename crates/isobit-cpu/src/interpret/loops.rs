//! One SIMD loop for each operation of a program. An argument may be longer than the result.

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use isobit_core::ir::{End, Function, Relation, Rounding, Typed};
use isobit_core::{DType, Op, Width};

use super::{double_function, function, philox};
use crate::tasks::vectorized;

/// `Op::apply`, in a form that compiles to vector instructions.
#[inline(always)]
fn apply_one(op: Op, a: u32, b: u32, c: u32) -> u32 {
    if op != Op::Div {
        return op.apply(a, b, c);
    }
    // A quotient that is not whole is too far from the next whole number to round to it.
    // Adding 2^52 moves a whole number to the low bits.
    let quotient = (f64::from(a) / f64::from(b)).floor() + (1u64 << 52) as f64;
    if b == 0 { 0 } else { quotient.to_bits() as u32 }
}

/// A `match` with one arm for each of these operations, so that `$body` is compiled with `$op` known.
macro_rules! for_each_op {
    ($op:ident in [$($name:ident)*] => $body:expr, $($rest:tt)*) => {
        match $op {
            $(Op::$name => {
                let $op = Op::$name;
                $body
            })*
            $($rest)*
        }
    };
}

#[inline(never)]
pub fn apply(op: Op, out: &mut [u32], [a, b, c]: [&[u32]; 3]) {
    if let Some(function) = Function::of_op(op) {
        return function::apply(function, out, a, a);
    }
    vectorized(
        #[inline(always)]
        || {
            for_each_op!(
                op in [
                    Add Sub Mul MulHigh Div And Or Xor Shl Shr Sar LeadingZeros CountOnes Eq Less
                    LessSigned Min Max Select FloatAdd FloatMul FloatDiv Fma Sqrt
                ] => for (((out, &a), &b), &c) in out.iter_mut().zip(a).zip(b).zip(c) {
                    *out = apply_one(op, a, b, c);
                },
                Op::Sin | Op::Cos | Op::Exp | Op::Log => unreachable!("{op:?} is a function"),
            )
        },
    );
}

/// As [`apply`], for an operation of two arguments whose second is a scalar.
#[inline(never)]
pub fn apply_with_scalar(op: Op, out: &mut [u32], a: &[u32], b: u32) {
    vectorized(
        #[inline(always)]
        move || {
            for_each_op!(
                op in [
                    Add Sub Mul MulHigh Div And Or Xor Shl Shr Sar Eq Less LessSigned Min Max
                    FloatAdd FloatMul FloatDiv
                ] => for (out, &a) in out.iter_mut().zip(a) {
                    *out = apply_one(op, a, b, 0);
                },
                _ => unreachable!("{op:?} does not take two arguments"),
            )
        },
    );
}

/// Gives the pair of `yes` where `conditions` is not 0, and elsewhere that of `no`.
#[inline(never)]
pub fn select_pairs(out: &mut [u64], [conditions, yes, no]: [&[u32]; 3]) {
    let choices = cast_slice::<_, u64>(yes).iter().zip(cast_slice::<_, u64>(no));
    vectorized(
        #[inline(always)]
        || {
            for ((out, &condition), (&yes, &no)) in out.iter_mut().zip(conditions).zip(choices) {
                *out = std::hint::select_unpredictable(condition != 0, yes, no);
            }
        },
    );
}

/// Repeats each value `row_len` times.
#[inline(never)]
pub fn spread(out: &mut [u32], values: &[u32], is_pair: bool, row_len: usize) {
    #[inline(always)]
    fn repeat<T: Copy>(out: &mut [T], values: &[T], row_len: usize) {
        out.chunks_mut(row_len).zip(values).for_each(|(row, &value)| row.fill(value));
    }
    vectorized(
        #[inline(always)]
        || match is_pair {
            true => repeat::<u64>(cast_slice_mut(out), cast_slice(values), row_len),
            false => repeat(out, values, row_len),
        },
    );
}

/// `Typed::apply`, in a form that compiles to vector instructions. Rust's `as` from a float does not.
#[inline(always)]
fn apply_one_typed(op: Typed, a: u64, b: u64, c: u64) -> u64 {
    macro_rules! saturated {
        ($x:expr, $float:ty, $integer:ty, $bits:ty) => {{
            let (x, low, high) = ($x, <$integer>::MIN as $float, <$integer>::MAX as $float);
            let inside = if x > low && x < high { x } else { 0.0 };
            // SAFETY: `inside` is finite, and lies between the type's least and greatest values.
            let truncated = unsafe { inside.to_int_unchecked::<$integer>() };
            let clipped = if x <= low { <$integer>::MIN } else { truncated };
            (if x >= high { <$integer>::MAX } else { clipped }) as $bits as u64
        }};
    }
    use DType::{F32, F64, I32, I64, U32};
    let (single, double) = (f32::from_bits(a as u32), f64::from_bits(a));
    match op {
        Typed::Convert(F32, I32) => saturated!(single, f32, i32, u32),
        Typed::Convert(F32, U32) => saturated!(single, f32, u32, u32),
        Typed::Convert(F32, I64) => saturated!(single, f32, i64, u64),
        Typed::Convert(F64, I32) => saturated!(double, f64, i32, u32),
        Typed::Convert(F64, I64) => saturated!(double, f64, i64, u64),
        Typed::Convert(I64, F64) => {
            // Each half is set in the significand of a constant, exactly, so only their sum rounds.
            const LOW_UNIT: f64 = (1u64 << 52) as f64;
            const HIGH_UNIT: f64 = (1u128 << 84) as f64;
            const BIAS: f64 = HIGH_UNIT + (1u64 << 63) as f64 + LOW_UNIT;
            let low = f64::from_bits(LOW_UNIT.to_bits() | a & 0xFFFF_FFFF);
            let high = f64::from_bits(HIGH_UNIT.to_bits() | (a >> 32 ^ 1 << 31));
            (high - BIAS + low).to_bits()
        }
        _ => op.apply(a, b, c),
    }
}

/// Runs `op`. It is inlined with `op` known, so only one arm remains.
#[inline(always)]
fn run(op: Typed, out: &mut [u32], arguments: [&[u32]; 3]) {
    #[inline(always)]
    fn each<R: Pod, A: Pod + Into<u64>, B: Pod + Into<u64>>(
        op: Typed,
        out: &mut [u32],
        [a, b, c]: [&[u32]; 3],
        narrow: fn(u64) -> R,
    ) {
        let (a, b, c) = (cast_slice::<_, A>(a), cast_slice::<_, B>(b), cast_slice::<_, A>(c));
        for (((out, &a), &b), &c) in cast_slice_mut(out).iter_mut().zip(a).zip(b).zip(c) {
            *out = narrow(apply_one_typed(op, a.into(), b.into(), c.into()));
        }
    }
    match op.signature() {
        ([Width::Pair, Width::Word], _) => each::<_, u64, u32>(op, out, arguments, |x| x),
        ([Width::Pair, ..], Width::Pair) => each::<_, u64, u64>(op, out, arguments, |x| x),
        ([Width::Pair, ..], _) => each::<_, u64, u64>(op, out, arguments, |x| x as u32),
        (_, Width::Pair) => each::<_, u32, u32>(op, out, arguments, |x| x),
        _ => each::<_, u32, u32>(op, out, arguments, |x| x as u32),
    }
}

/// As [`apply`], for a typed operation.
#[inline(never)]
pub fn apply_typed(op: Typed, out: &mut [u32], arguments: [&[u32]; 3]) {
    use DType::{F32, F64, I32, I64, U32, U64};
    use Typed::*;
    macro_rules! loops {
        ($($name:ident $(($($field:path),*))?)*) => {
            match op {
                $($name $(($($field),*))? => vectorized(
                    #[inline(always)]
                    || run($name $(($($field),*))?, out, arguments),
                ),)*
                Call(function) => function::apply(function, out, arguments[0], arguments[1]),
                CallF64(function) => double_function::apply(function, out, arguments[0], arguments[1]),
                Philox(width) => philox::apply(width, out, arguments),
                Convert(..) | Compare(..) | Key(..) | Rank(..) | Reach(..) | Share(_) | TameFma => {
                    unreachable!("no program has {op:?}")
                }
            }
        };
    }
    loops!(
        Join Low High Add64 Sub64 Mul64 Div64 Shl64 Shr64 AddF64 MulF64 FmaF64 RoundsSafely
        DivF64 SqrtF64 NegF64 RoundF64(Rounding::Floor) RoundF64(Rounding::Ceil) RoundF64(Rounding::Trunc)
        RoundF64(Rounding::TiesEven) WholePart FloorsSafely Extreme(End::Low) Extreme(End::High)
        Key(F32, End::Low) Key(F32, End::High) Key(F64, End::Low) Key(F64, End::High)
        Rank(F32, End::Low) Rank(F32, End::High) Rank(F64, End::Low) Rank(F64, End::High)
        Reach(F32, End::Low) Reach(F32, End::High) Reach(F64, End::Low) Reach(F64, End::High)
        Share(F32) Share(F64)
        Convert(I32, F32) Convert(U32, F32) Convert(I64, F32) Convert(U64, F32) Convert(F64, F32)
        Convert(I32, F64) Convert(U32, F64) Convert(I64, F64) Convert(U64, F64) Convert(F32, F64)
        Convert(F32, I32) Convert(F32, U32) Convert(F32, I64) Convert(F32, U64)
        Convert(F64, I32) Convert(F64, U32) Convert(F64, I64) Convert(F64, U64)
        Compare(F32, Relation::Less) Compare(F32, Relation::LessEqual) Compare(F32, Relation::Equal)
        Compare(F64, Relation::Less) Compare(F64, Relation::LessEqual) Compare(F64, Relation::Equal)
        Round(Rounding::Floor) Round(Rounding::Ceil) Round(Rounding::Trunc) Round(Rounding::TiesEven)
    );
}
