//! The normal variate of random bits, by the inverse of the distribution function.
//!
//! For a uniform `p` between 0 and 1, the size of the variate is `sqrt(2) erfinv(p)`. That is `p` times a smooth
//! function of `w = -log(1 - p^2)`, as in Giles (2011). One rational function of `w` serves the whole range, so there
//! is no branch, and each variate needs no bits but its own.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2};

use isobit_core::DType;
use isobit_core::recipe::SIGN;

use crate::expr::Value;
use crate::expr::integer::{add, bit_count, neg};
use crate::expr::real::tame_fma;

/// Near-minimax coefficients, from the constant term up.
struct Coefficients {
    /// Of `-log(1 + f) / f`, where `1 + f` is between the roots of 1/2 and of 2.
    logarithm: &'static [f64],
    /// Of the two parts of the rational function. All are positive, so that no sum cancels.
    numerator: &'static [f64],
    denominator: &'static [f64],
}

/// Each is rounded to an `f32` when it is used.
const SINGLE: Coefficients = Coefficients {
    logarithm: &[
        -9.999998e-1,
        5.000063e-1,
        -3.3336115e-1,
        2.4960414e-1,
        -1.9874354e-1,
        1.7324251e-1,
        -1.6410913e-1,
        1.0117917e-1,
    ],
    numerator: &[
        1.2533141,
        4.474305e-1,
        9.099457e-2,
        1.2520919e-2,
        1.1376776e-3,
        5.9283702e-5,
        1.9097176e-7,
    ],
    denominator: &[1.0, 9.5198214e-2, 3.4649566e-2, 2.3110623e-3, 2.4833385e-4, 3.735282e-6],
};

const DOUBLE: Coefficients = Coefficients {
    logarithm: &[
        -1.0000000000000002,
        4.999999999999989e-1,
        -3.333333333331024e-1,
        2.50000000000266e-1,
        -2.000000000451561e-1,
        1.6666666666878163e-1,
        -1.4285713897796998e-1,
        1.2499999645008233e-1,
        -1.1111128795159031e-1,
        1.0000029146213481e-1,
        -9.090448131271892e-2,
        8.332250758471686e-2,
        -7.699178463590263e-2,
        7.1645890484459e-2,
        -6.614368974666329e-2,
        6.0096442255886735e-2,
        -5.9745125189241334e-2,
        6.878195606226935e-2,
        -6.409333146871324e-2,
        2.8343134930085227e-2,
    ],
    numerator: &[
        1.2533141373155003,
        5.687030479748436e-1,
        1.675511973551378e-1,
        3.6092452485655645e-2,
        5.94094991565088e-3,
        7.784912845495361e-4,
        8.223451944350667e-5,
        7.039856973456427e-6,
        4.93219854992162e-7,
        2.8681080588350994e-8,
        1.375030150558029e-9,
        4.649570113938919e-11,
        1.7423844376338116e-12,
        1.9890964893943846e-14,
        3.904108362764193e-17,
    ],
    denominator: &[
        1.0,
        1.9195999386152254e-1,
        7.039946768893399e-2,
        1.0500323371845999e-2,
        1.72403845580306e-3,
        1.9358679838826757e-4,
        1.792797437374486e-5,
        1.4627132777344762e-6,
        8.478206693628687e-8,
        5.028278509538702e-9,
        1.7516506225235265e-10,
        7.106497598824573e-12,
        1.601190043735771e-13,
        8.126106566695637e-16,
        4.2129604643375563e-19,
    ],
};

/// Horner's rule, with an `fma` for each step.
fn polynomial(x: Value, coefficients: &[f64]) -> Value {
    let (&highest, lower) = coefficients.split_last().expect("there is a coefficient");
    lower.iter().rfold(x.constant(highest), |sum, &coefficient| tame_fma(sum, x, coefficient))
}

/// `-log(x / 2^scale)` for a normal `x` above 0, to about an epsilon of the larger of the result and 1.
fn minus_log(x: Value, scale: u32, coefficients: &[f64]) -> Value {
    let (shift, root_of_half) = (x.exponent_shift(), x.constant(FRAC_1_SQRT_2).top());
    // The exponent of this steps up at each power of two times the root of 2.
    let moved = x.top() + (x.constant(1.0).top() - root_of_half);
    let fraction = tame_fma(x.with_top((moved & ((1 << shift) - 1)) + root_of_half), 1.0, -1.0);

    // The low bits of this float's top word count ones, so the exponent needs no cast.
    let unit = f64::from(1u32 << shift);
    let counted = x.constant(unit).with_top(x.constant(unit).top() | moved >> shift);
    let exponent = tame_fma(counted, 1.0, -(unit + f64::from(x.bias() + scale)));
    tame_fma(exponent, -LN_2, tame_fma(fraction, polynomial(fraction, coefficients), 0.0))
}

/// The variate of type `dtype` that unsigned `bits` of its width give. Their top one is its sign.
pub fn normal(bits: Value, dtype: DType) -> Value {
    let scale = bit_count(dtype);
    let Coefficients { logarithm, numerator, denominator } =
        if dtype == DType::F64 { DOUBLE } else { SINGLE };

    // As an odd multiple of 2^-scale, `p` is neither 0 nor 1, and its complement is exact until it is cast.
    let doubled = add(bits, bits);
    let odd = bits.with(doubled.bits | 1);
    let p = tame_fma(odd.cast(dtype), 1.0 / (1u128 << scale) as f64, 0.0);
    let complement = neg(odd).cast(dtype);

    let w = minus_log(tame_fma(complement, p, complement), scale, logarithm);
    let size = tame_fma(p, polynomial(w, numerator), 0.0) / polynomial(w, denominator);
    size.with_top(size.top() | size.with(bits.bits).top() & SIGN)
}
