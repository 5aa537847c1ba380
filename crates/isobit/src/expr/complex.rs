//! The recipes of complex multiplication and division. The real part is the low word.

use isobit_core::recipe::{INFINITY, SIGN, magnitude};
use isobit_core::trace::{Wide, Word};

/// Four rounded products and two rounded sums, so that it commutes.
pub fn multiply(x: Wide, y: Wide) -> Wide {
    Wide::new(
        x.low.float_mul(y.low).float_add(x.high.float_mul(y.high) ^ SIGN),
        x.low.float_mul(y.high).float_add(x.high.float_mul(y.low)),
    )
}

pub fn each(x: Wide, body: impl Fn(Word) -> Word) -> Wide {
    Wide::new(body(x.low), body(x.high))
}

/// The bits of the larger part's absolute value.
fn larger(x: Wide) -> Word {
    magnitude(x.low).max(magnitude(x.high))
}

/// Scales both by powers of two to near 1, divides by the textbook formula, and scales back.
pub fn divide(x: Wide, y: Wide) -> Wide {
    let exponent = |z: Wide| (larger(z) >> 23).max(1).min(253);
    let scale = |z: Wide, biased: Word| each(z, |part| part.float_mul(biased << 23));
    let near_one = |z: Wide| scale(z, Word::from(254) - exponent(z));
    let (Wide { low: a, high: b }, Wide { low: c, high: d }) = (near_one(x), near_one(y));
    let size = c.fma(c, d.float_mul(d));
    let product = Wide::new(a.fma(c, b.float_mul(d)), b.fma(c, a.float_mul(d) ^ SIGN));
    let shift = exponent(x) - exponent(y);
    let quotient = each(product, |part| part.float_div(size));
    let quotient = scale(scale(quotient, shift.sar(1) + 127), shift - shift.sar(1) + 127);
    let vanishes = larger(y).equals(INFINITY) & larger(x).less(INFINITY);
    Wide::select(larger(y), Wide::select(vanishes, 0, quotient), each(x, |part| part.float_div(0)))
}
