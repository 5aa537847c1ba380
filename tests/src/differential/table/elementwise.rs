//! The elementwise functions and operators. Most are listed once, for arrays and for closures.

use isobit::{AnyArray, ComplexExpr, DType, Result};

use super::{ExprOperation, Operation, Signature, Table};
use crate::differential::answer::{Output, outputs};
use crate::differential::draw::Draw;
use crate::differential::value::Drawn;

/// Draws arrays of the types of `signature`, and gives them to `call`.
fn on_arrays(
    draw: &mut Draw,
    signature: &Signature,
    call: fn(&[Drawn]) -> Result<AnyArray>,
) -> Result<Vec<Output>> {
    let chosen = draw.dtype(signature.choices);
    let mut arguments: Vec<Drawn> = Vec::new();
    for dtype in signature.arguments {
        let dtype = dtype.unwrap_or(chosen);
        let argument = match arguments.first() {
            None => draw.operand(dtype)?,
            Some(first) => draw.partner(first, dtype)?,
        };
        draw.note(&format!("argument {}", arguments.len()), &argument);
        arguments.push(argument);
    }
    outputs(call(&arguments))
}

/// Two tables of the same entries: one for arrays, and one for closures.
macro_rules! elementwise {
    (
        $arrays:ident, $closures:ident:
        $($name:ident [$bound:ident] ($($argument:ident: $type:ident),*) => $call:expr;)*
    ) => {
        pub static $arrays: Table = &[$({
            fn call(arguments: &[Drawn]) -> Result<AnyArray> {
                let [$(Drawn { array: $argument, .. }),*] = arguments else { unreachable!() };
                $call
            }

            fn run(draw: &mut Draw) -> Result<Vec<Output>> {
                on_arrays(draw, &signature!(all_dtypes!($bound), $($type),*), call)
            }

            Operation { name: stringify!($name), run }
        }),*];

        pub static $closures: &[ExprOperation] = expr_operations! {
            $($name [$bound] ($($argument: $type),*) => $call;)*
        };
    };
}

elementwise! { FUNCTIONS, FUNCTIONS_IN_CLOSURES:
    equal[Element](a: T, b: T) => a.equal(b);
    not_equal[Element](a: T, b: T) => a.not_equal(b);
    is_nan[Element](a: T) => a.is_nan();
    is_infinite[Element](a: T) => a.is_infinite();
    is_finite[Element](a: T) => a.is_finite();
    select[Element](mask: bool, a: T, b: T) => mask.select(a, b);
    less[Ordered](a: T, b: T) => a.less(b);
    less_equal[Ordered](a: T, b: T) => a.less_equal(b);
    greater[Ordered](a: T, b: T) => a.greater(b);
    greater_equal[Ordered](a: T, b: T) => a.greater_equal(b);
    minimum[Ordered](a: T, b: T) => a.minimum(b);
    maximum[Ordered](a: T, b: T) => a.maximum(b);
    clamp[Ordered](a: T, low: T, high: T) => a.clamp(low, high);
    neg[Number](a: T) => -a;
    not[Bits](a: T) => !a;
    abs[Number](a: T) => a.abs();
    sign[Real](a: T) => a.sign();
    floor[Float](a: T) => a.floor();
    ceil[Float](a: T) => a.ceil();
    trunc[Float](a: T) => a.trunc();
    round[Float](a: T) => a.round();
    fma[Float](a: T, b: T, c: T) => a.fma(b, c);
    sqrt[Inexact](a: T) => a.sqrt();
    sin[Inexact](a: T) => a.sin();
    cos[Inexact](a: T) => a.cos();
    exp[Inexact](a: T) => a.exp();
    log[Inexact](a: T) => a.log();
    tanh[Inexact](a: T) => a.tanh();
    atan2[Float](a: T, b: T) => a.atan2(b);
    hypot[Float](a: T, b: T) => a.hypot(b);
    pow[Inexact](a: T, b: T) => a.pow(b);
    powi[Float](a: T, b: i32) => a.powi(b);
    to_degrees[Float](a: T) => a.to_degrees();
    to_radians[Float](a: T) => a.to_radians();
    complex[Float](a: T, b: T) => a.complex(b);
    real[Complex](a: T) => a.real();
    imag[Complex](a: T) => a.imag();
    conj[Complex](a: T) => a.conj();
    angle[Complex](a: T) => a.angle();
    tan[Inexact](a: T) => a.tan();
    asin[Inexact](a: T) => a.asin();
    acos[Inexact](a: T) => a.acos();
    atan[Inexact](a: T) => a.atan();
    sinh[Inexact](a: T) => a.sinh();
    cosh[Inexact](a: T) => a.cosh();
    asinh[Inexact](a: T) => a.asinh();
    acosh[Inexact](a: T) => a.acosh();
    atanh[Inexact](a: T) => a.atanh();
    expm1[Inexact](a: T) => a.expm1();
    log2[Inexact](a: T) => a.log2();
    log10[Inexact](a: T) => a.log10();
    log1p[Inexact](a: T) => a.log1p();
    exp2[Float](a: T) => a.exp2();
    cbrt[Float](a: T) => a.cbrt();
    erf[Float](a: T) => a.erf();
    erfc[Float](a: T) => a.erfc();
    sigmoid[Float](a: T) => a.sigmoid();
    gelu[Float](a: T) => a.gelu();
    signbit[Float](a: T) => a.signbit();
    copysign[Float](a: T, b: T) => a.copysign(b);
    nextafter[Float](a: T, b: T) => a.nextafter(b);
    logaddexp[Float](a: T, b: T) => a.logaddexp(b);
    floor_divide[Real](a: T, b: T) => a.floor_divide(b);
    remainder[Real](a: T, b: T) => a.remainder(b);
    wrapping_pow[Integer](a: T, b: T) => a.wrapping_pow(b);
    to_bits[WithBits](a: T) => a.to_bits();
}

elementwise! { OPERATORS, OPERATORS_IN_CLOSURES:
    add[Number](a: T, b: T) => a + b;
    sub[Number](a: T, b: T) => a - b;
    mul[Number](a: T, b: T) => a * b;
    div[Number](a: T, b: T) => a / b;
    rem[Integer](a: T, b: T) => a % b;
    shl[Integer](a: T, b: T) => a << b;
    shr[Integer](a: T, b: T) => a >> b;
    bitand[Bits](a: T, b: T) => a & b;
    bitor[Bits](a: T, b: T) => a | b;
    bitxor[Bits](a: T, b: T) => a ^ b;
    add_real[Complex32](a: T, b: f32) => a + b;
    sub_real[Complex32](a: T, b: f32) => a - b;
    mul_real[Complex32](a: T, b: f32) => a * b;
    div_real[Complex32](a: T, b: f32) => a / b;
    add_complex[Complex32](a: f32, b: T) => a + b;
    sub_complex[Complex32](a: f32, b: T) => a - b;
    mul_complex[Complex32](a: f32, b: T) => a * b;
    div_complex[Complex32](a: f32, b: T) => a / b;
}

pub static CONVERSIONS: Table = operations! { |draw|
    cast[T: Element, U: Element](a = draw.operand(T)?) => a.cast(U);
    from_bits[T: Index](a = draw.operand(T)?) => AnyArray::from_bits(&a);
};

// A scalar needs a call for each type. Closures give one to every operation in every type, and that
// makes the same kernels. So these only show that a scalar of each width arrives in each position.
pub static WITH_SCALARS: Table = operations! { |draw|
    left[T: Widths](a = draw.scalar(T), b = draw.operand(T)?)
        => typed!(T: Widths = T, (a.of::<T>() - b.of::<T>()).map(AnyArray::from));
    right[T: Widths](a = draw.operand(T)?, b = draw.scalar(T))
        => typed!(T: Widths = T, &a.array / b.of::<T>());
    promoted[T: f32](a = draw.operand(T)?, b = draw.scalar(DType::Complex32))
        => &a.array * b.of::<isobit::Complex32>();
    between[T: f64](a = draw.operand(T)?, low = draw.scalar(T), high = draw.partner(&a, T)?)
        => a.clamp(low.of::<f64>(), &high.array);
    both[T: i32](mask = draw.operand(DType::Bool)?, a = draw.scalar(T), b = draw.scalar(T))
        => mask.select(a.of::<i32>(), b.of::<i32>());
};
