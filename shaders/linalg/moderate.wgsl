// The f32s that the float unit may multiply and add up in a factorisation, with no guard on each step.

// The biased exponents of values that the float unit may multiply.
const LOWEST_MODERATE = 87u;
const HIGHEST_MODERATE = 180u;

// Whether each value is zero or has a biased exponent in that range. A sum of 64 products of such values
// is a multiple of 2^-126, so never subnormal, and is at most 2^114.
fn moderate(x: vec4<u32>) -> bool {
    let exponents = (x >> vec4(23u)) & vec4(0xFFu);
    let in_range = exponents - LOWEST_MODERATE <= vec4(HIGHEST_MODERATE - LOWEST_MODERATE);
    let is_zero = x * 2u == vec4(0u);
    return all(in_range | is_zero);
}

// As `moderate`, for many values at once. Doubling their bits drops the signs. `largest` is the maximum of
// that, and `least` the minimum of one less, in which a zero wraps around and so does not count.
fn are_moderate(least: vec4<u32>, largest: vec4<u32>) -> bool {
    let lowest = min(min(least.x, least.y), min(least.z, least.w));
    let highest = max(max(largest.x, largest.y), max(largest.z, largest.w));
    return lowest >= (LOWEST_MODERATE << 24u) - 1u && highest < ((HIGHEST_MODERATE + 1u) << 24u);
}

// The sign of a zero is not left to the float unit.
fn without_negative_zeros(x: vec4<u32>) -> vec4<u32> { return select(x, vec4(0u), x == vec4(SIGN)); }
fn all_fenced(x: vec4<f32>) -> vec4<u32> { return bitcast<vec4<u32>>(x) ^ vec4(launch.zero); }

fn guarded_difference(totals: vec4<u32>, sums: vec4<u32>) -> vec4<u32> {
    return vec4(
# for j in range(4)
        op_float_add(totals[${j}], sums[${j}] ^ SIGN),
# endfor
    );
}
