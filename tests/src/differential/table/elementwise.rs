//! The elementwise functions and operators. Each is listed once, for arrays and for closures.

use isobit::{DType, map};

use super::Table;
use crate::differential::draw::{Closure, Draw};
use crate::differential::erased::AnyExpr;

/// The forms of one entry: first with no scalars, and then with scalars wherever it takes them.
macro_rules! forms {
    (method $context:ty, $name:ident $types:tt ($a:ident: $a_type:ident) => $call:expr) => {
        &[operation!($context, draw, stringify!($name), $types
            ($a: $a_type = draw.operand($a_type)?) => $call)]
    };
    (
        method $context:ty, $name:ident $types:tt
        ($a:ident: $a_type:ident, $($b:ident: $b_type:ident),+) => $call:expr
    ) => {
        &[
            operation!($context, draw, stringify!($name), $types (
                $a: $a_type = draw.operand($a_type)?,
                $($b: $b_type = draw.partner(&$a, $b_type)?),+
            ) => $call),
            operation!($context, draw, concat!(stringify!($name), "_scalar"), $types (
                $a: $a_type = draw.operand($a_type)?,
                $($b: $b_type = draw.scalar($b_type)),+
            ) => $call),
        ]
    };
    (
        operator $context:ty, $name:ident $types:tt
        ($a:ident: $a_type:ident, $b:ident: $b_type:ident) => $call:expr
    ) => {
        &[
            operation!($context, draw, stringify!($name), $types (
                $a: $a_type = draw.operand($a_type)?,
                $b: $b_type = draw.partner(&$a, $b_type)?,
            ) => $call),
            operation!($context, draw, concat!(stringify!($name), "_scalar"), $types (
                $a: $a_type = draw.operand($a_type)?,
                $b: $b_type = draw.scalar($b_type),
            ) => $call),
            operation!($context, draw, concat!("scalar_", stringify!($name)), $types (
                $a: $a_type = draw.scalar($a_type),
                $b: $b_type = draw.operand($b_type)?,
            ) => $call),
        ]
    };
}

/// Two tables of the same entries: one for arrays, and one for closures.
macro_rules! elementwise {
    (
        $arrays:ident, $closures:ident, $kind:ident:
        $($name:ident $types:tt $arguments:tt => $call:expr;)*
    ) => {
        pub static $arrays: Table = &[$(forms!($kind Draw, $name $types $arguments => $call)),*];
        pub static $closures: Table<Closure> =
            &[$(forms!($kind Closure, $name $types $arguments => $call)),*];
    };
}

elementwise! { FUNCTIONS, FUNCTIONS_IN_CLOSURES, method:
    cast[T: Element, U: Element](a: T) => a.cast::<U>();
    equal[T: Element](a: T, b: T) => a.equal(b);
    not_equal[T: Element](a: T, b: T) => a.not_equal(b);
    is_nan[T: Element](a: T) => a.is_nan();
    is_infinite[T: Element](a: T) => a.is_infinite();
    is_finite[T: Element](a: T) => a.is_finite();
    select[M: bool, T: Element](mask: M, a: T, b: T) => mask.select::<T>(a, b);
    less[T: Ordered](a: T, b: T) => a.less(b);
    less_equal[T: Ordered](a: T, b: T) => a.less_equal(b);
    greater[T: Ordered](a: T, b: T) => a.greater(b);
    greater_equal[T: Ordered](a: T, b: T) => a.greater_equal(b);
    minimum[T: Ordered](a: T, b: T) => a.minimum(b);
    maximum[T: Ordered](a: T, b: T) => a.maximum(b);
    clamp[T: Ordered](a: T, low: T, high: T) => a.clamp(low, high);
    neg[T: Number](a: T) => -a;
    not[T: Bits](a: T) => !a;
    abs[T: Number](a: T) => a.abs();
    sign[T: Real](a: T) => a.sign();
    floor[T: f32](a: T) => a.floor();
    ceil[T: f32](a: T) => a.ceil();
    trunc[T: f32](a: T) => a.trunc();
    round[T: f32](a: T) => a.round();
    fma[T: f32](a: T, b: T, c: T) => a.fma(b, c);
    sqrt[T: f32](a: T) => a.sqrt();
    sin[T: f32](a: T) => a.sin();
    cos[T: f32](a: T) => a.cos();
    exp[T: f32](a: T) => a.exp();
    log[T: f32](a: T) => a.log();
    tanh[T: f32](a: T) => a.tanh();
    atan2[T: f32](a: T, b: T) => a.atan2(b);
    hypot[T: f32](a: T, b: T) => a.hypot(b);
    pow[T: f32](a: T, b: T) => a.pow(b);
    powi[T: f32, I: i32](a: T, b: I) => a.powi(b);
    to_degrees[T: f32](a: T) => a.to_degrees();
    to_radians[T: f32](a: T) => a.to_radians();
    complex[T: f32](a: T, b: T) => a.complex(b);
    real[T: Complex32](a: T) => a.real();
    imag[T: Complex32](a: T) => a.imag();
    conj[T: Complex32](a: T) => a.conj();
    angle[T: Complex32](a: T) => a.angle();
}

elementwise! { OPERATORS, OPERATORS_IN_CLOSURES, operator:
    add[T: Number](a: T, b: T) => a + b;
    sub[T: Number](a: T, b: T) => a - b;
    mul[T: Number](a: T, b: T) => a * b;
    div[T: Number](a: T, b: T) => a / b;
    rem[T: Integer](a: T, b: T) => a % b;
    shl[T: Integer](a: T, b: T) => a << b;
    shr[T: Integer](a: T, b: T) => a >> b;
    bitand[T: Bits](a: T, b: T) => a & b;
    bitor[T: Bits](a: T, b: T) => a | b;
    bitxor[T: Bits](a: T, b: T) => a ^ b;
    add_real[C: Complex32, R: f32](a: C, b: R) => a + b;
    sub_real[C: Complex32, R: f32](a: C, b: R) => a - b;
    mul_real[C: Complex32, R: f32](a: C, b: R) => a * b;
    div_real[C: Complex32, R: f32](a: C, b: R) => a / b;
    add_complex[R: f32, C: Complex32](a: R, b: C) => a + b;
    sub_complex[R: f32, C: Complex32](a: R, b: C) => a - b;
    mul_complex[R: f32, C: Complex32](a: R, b: C) => a * b;
    div_complex[R: f32, C: Complex32](a: R, b: C) => a / b;
}

/// A table of methods that change their array, each with an array and with a scalar.
macro_rules! in_place {
    ($($name:ident: $bound:ident,)*) => {
        &[$(&[
            operation!(Draw, draw, stringify!($name), [T: $bound]
                (a = draw.operand(T)?, b: T = draw.partner(&a, T)?)
                => a.of_mut::<T>().$name(b).and(Ok(a))),
            operation!(Draw, draw, concat!(stringify!($name), "_scalar"), [T: $bound]
                (a = draw.operand(T)?, b: T = draw.scalar(T))
                => a.of_mut::<T>().$name(b).and(Ok(a))),
        ]),*]
    };
}

pub static IN_PLACE: Table = in_place! {
    add_assign: Number,
    sub_assign: Number,
    mul_assign: Number,
    div_assign: Number,
    rem_assign: Integer,
    shl_assign: Integer,
    shr_assign: Integer,
    bitand_assign: Bits,
    bitor_assign: Bits,
    bitxor_assign: Bits,
};

/// `map` of these arrays, with a random closure that gives `$alias`.
macro_rules! map_randomly {
    ($draw:ident, $alias:ident, $($input:ident),*) => {
        map(($($input,)*), |$($input),*| {
            $draw.closure(vec![$(AnyExpr::new($input)),*], $alias).of::<$alias>()
        })
    };
}

pub static CLOSURES: Table = operations! { |draw|
    to_array[T: Element](fused: T = draw.fused(T)?) => fused.to_array();
    map_one[T: f32](a: T = draw.operand(T)?) => map_randomly!(draw, T, a);
    map_two[T: Complex32](a: T = draw.operand(T)?, b: f32 = draw.partner(&a, DType::F32)?)
        => map_randomly!(draw, T, a, b);
    map_eight[T: u64](
        a: T = draw.operand(T)?,
        b: bool = draw.broadcastable(DType::Bool, &a.shape)?,
        c: u8 = draw.broadcastable(DType::U8, &a.shape)?,
        d: i32 = draw.broadcastable(DType::I32, &a.shape)?,
        e: u32 = draw.broadcastable(DType::U32, &a.shape)?,
        f: i64 = draw.broadcastable(DType::I64, &a.shape)?,
        g: f32 = draw.broadcastable(DType::F32, &a.shape)?,
        h: f64 = draw.broadcastable(DType::F64, &a.shape)?,
    ) => map_randomly!(draw, T, a, b, c, d, e, f, g, h);
};
