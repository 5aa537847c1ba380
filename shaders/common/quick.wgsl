// Float operations with no branch, for code that is unrolled. Each gives the float unit's result, and
// sets `doubtful` where that may be wrong: where a subnormal could have been flushed, or for a NaN. The
// caller then does its work again with the `op_` forms. The start-up probe must have shown that the
// float unit gets zeros, infinities and overflow right.
//
// Parameters:
//   FUSED      Whether the float unit's `fma` rounds once.
//   FUNCTIONS  As in ops.wgsl.

var<private> doubtful: bool;

fn doubted_unless(is_sure: bool, value: u32) -> u32 {
    doubtful |= !is_sure;
    return value;
}

// An operand that the compiler cannot see through, lest it fold `0 * x` or `x - x`. Each operand of an
// operation has a number of its own.
fn hidden(a: u32, number: u32) -> f32 { return real(a | (launch.zero >> number)); }

// Doubling the bits drops the sign, and leaves the biased exponent in the top byte.
const DOUBLED_INFINITY = 0xFF000000u;
// From 2^-100 up, a subnormal is less than half a unit in the last place, and no sum cancels to one.
const DOUBLED_SAFE = 0x1B000000u;
const DOUBLED_NORMAL = 0x01000000u;

fn quick_float_add(a: u32, b: u32) -> u32 {
    let sum = fenced(hidden(a, 1u) + hidden(b, 2u));
    let is_safe_or_zero = max(2u * a, 2u * b) - 1u >= DOUBLED_SAFE - 1u;
    return doubted_unless(is_safe_or_zero & (2u * sum <= DOUBLED_INFINITY), sum);
}

// A flushed factor makes the product zero or a NaN.
fn quick_float_mul(a: u32, b: u32) -> u32 {
    let product = fenced(hidden(a, 1u) * hidden(b, 2u));
    let is_true_zero = (min(2u * a, 2u * b) | (2u * product)) == 0u;
    return doubted_unless(within(2u * product, 2u * DOUBLED_NORMAL, DOUBLED_INFINITY) | is_true_zero, product);
}

fn quick_fma(a: u32, b: u32, c: u32) -> u32 {
# if FUSED
    let result = fenced(fma(hidden(a, 1u), hidden(b, 2u), hidden(c, 3u)));
    // Even a subnormal term matters, as it can break a tie in the product.
    let has_no_subnormal = min(min(2u * a - 1u, 2u * b - 1u), 2u * c - 1u) >= DOUBLED_NORMAL - 1u;
    let is_true_zero = (min(2u * a, 2u * b) | (2u * c) | (2u * result)) == 0u;
    let is_safe = within(2u * result, DOUBLED_SAFE, DOUBLED_INFINITY) | is_true_zero;
    return doubted_unless(has_no_subnormal & is_safe, result);
# else
    return op_fma(a, b, c);
# endif
}

fn quick_float_div(a: u32, b: u32) -> u32 {
# if FUSED
    // The reciprocal is only an estimate. A remainder corrects the quotient, and a second one checks it:
    // if even a little more than that correction leaves it as it is, so does the true one.
    let inverse = real(fenced(1.0 / real(b)));
    let rough = real(fenced(real(a) * inverse));
    let quotient = fenced(fma(real(fenced(fma(-real(b), rough, real(a)))), inverse, rough));
    let remainder = real(fenced(fma(-real(b), real(quotient), real(a))));
    let checked = fenced(fma(remainder, real(fenced(inverse * 1.000004)), real(quotient)));
    // In these ranges, no step meets a subnormal. They are 2^-40 to 2^40, and 2^-78 to 2^78.
    let is_in_range = within(2u * b, 0x57000000u, 0xA7000000u) & (within(2u * a, 0x31000000u, 0xCD000000u) | (2u * a == 0u));
    return doubted_unless(is_in_range & (2u * checked == 2u * quotient), magnitude(quotient) | ((a ^ b) & SIGN));
# else
    return op_float_div(a, b);
# endif
}

# for name, parameters, pair, _, fast_path in FUNCTIONS
  # if fast_path
fn quick_${name}(${parameters}) -> u32 {
    let estimate = fast_path_of_${name}(array(${pair}));
    return doubted_unless(estimate.y != 0u, estimate.x);
}
  # endif
# endfor
