//! Operations on expressions, of which random closures are made. An entry reads:
//!
//! ```text
//! select[Element](mask: bool, a: T, b: T) => mask.select(a, b);
//! ```
//!
//! `T` is drawn from the types in the brackets, and the call is compiled for each of them.

use isobit::{DType, Expr};

use crate::differential::value::AnyExpr;

/// The types that an elementwise operation takes.
pub struct Signature {
    /// What `T` may be.
    pub choices: &'static [DType],
    /// The type of each argument, where `None` is `T`.
    pub arguments: &'static [Option<DType>],
}

pub struct ExprOperation {
    pub name: &'static str,
    pub signature: Signature,
    /// Takes `T` and the arguments.
    pub call: fn(DType, &[AnyExpr]) -> AnyExpr,
}

macro_rules! signature {
    (@argument T) => { None };
    (@argument $type:ident) => { Some(<$type as isobit::Element>::DTYPE) };
    ($choices:expr, $($type:ident),*) => {
        Signature {
            choices: $choices,
            arguments: &[$(signature!(@argument $type)),*],
        }
    };
}

/// A table of [`ExprOperation`]s.
macro_rules! expr_operations {
    ($($name:ident [$bound:ident] ($($argument:ident: $type:ident),*) => $call:expr;)*) => {
        &[$({
            use $crate::differential::value::AnyExpr;

            #[allow(unused_mut)]
            fn call(dtype: DType, arguments: &[AnyExpr]) -> AnyExpr {
                let [$($argument),*] = arguments else { unreachable!() };
                typed!(T: $bound = dtype, {
                    $(let mut $argument = $argument.of::<$type>();)*
                    AnyExpr::from($call)
                })
            }

            ExprOperation { name: stringify!($name), signature: signature!(dtypes!($bound), $($type),*), call }
        }),*]
    };
}

// An assigning operator only calls the plain one, so one type is enough for it.
pub static ONLY_IN_CLOSURES: &[ExprOperation] = expr_operations! {
    from_bits_f32[u32](a: T) => Expr::<f32>::from_bits(a);
    from_bits_f64[u64](a: T) => Expr::<f64>::from_bits(a);
    add_assign[f32](a: T, b: T) => { a += b; a };
    sub_assign[u8](a: T, b: T) => { a -= b; a };
    mul_assign[Complex32](a: T, b: f32) => { a *= b; a };
    div_assign[f32](a: T, b: T) => { a /= b; a };
    rem_assign[i32](a: T, b: T) => { a %= b; a };
    shl_assign[u64](a: T, b: T) => { a <<= b; a };
    shr_assign[i64](a: T, b: T) => { a >>= b; a };
    bitand_assign[u32](a: T, b: T) => { a &= b; a };
    bitor_assign[bool](a: T, b: T) => { a |= b; a };
    bitxor_assign[u64](a: T, b: T) => { a ^= b; a };
};

pub static ROW_REDUCTIONS: &[ExprOperation] = expr_operations! {
    sum[Summable](a: T) => a.sum();
    mean[Inexact](a: T) => a.mean();
    max[Ordered](a: T) => a.max();
    min[Ordered](a: T) => a.min();
    dot[Float](a: T, b: T) => a.dot(b);
};
