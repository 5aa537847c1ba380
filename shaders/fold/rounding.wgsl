// What all exact sums share: taking a float apart, and rounding a long integer once.
//
// A `kind` is FOLD_SUM_F32, FOLD_DOT or FOLD_SUM_F64, and is a constant in every call. A limb is 32 bits of
// the long integer.

// Flags for the infinities that a sum has met. A NaN sets both.
const PLUS_INFINITY = 1u;
const MINUS_INFINITY = 2u;

fn flags_of(bits: u32) -> u32 {
    let flags = u32(bits != (INFINITY | SIGN)) * PLUS_INFINITY + u32(bits != INFINITY) * MINUS_INFINITY;
    return select(flags, 0u, magnitude(bits) < INFINITY);
}

// A term of a sum. Where `flags` is 0, it adds or takes `size << shift` from the long integer.
struct Term { size: vec2<u32>, shift: u32, negative: bool, flags: u32 }

fn term_of(kind: u32, x: vec2<u32>) -> Term {
    if kind == ${FOLD_SUM_F32}u { return Term(vec2(significand(x.x), 0u), exponent(x.x), x.x >= SIGN, flags_of(x.x)); }
    if kind == ${FOLD_DOT}u {
        let sign = (x.x ^ x.y) & SIGN;
        let larger = max(magnitude(x.x), magnitude(x.y));
        let has_zero = u32(min(magnitude(x.x), magnitude(x.y)) == 0u);
        let flags = select(0u, flags_of(sign | larger | has_zero), larger >= INFINITY);
        return Term(mul64(significand(x.x), significand(x.y)), exponent(x.x) + exponent(x.y), sign != 0u, flags);
    }
    let shift = max((x.y >> 20u) & 0x7FFu, 1u);
    let has_fraction = u32(((x.y << 12u) | x.x) != 0u);
    let flags = select(0u, flags_of((x.y & SIGN) | INFINITY | has_fraction), shift == 0x7FFu);
    return Term(vec2(x.x, magnitude(x.y) - ((shift - 1u) << 20u)), shift, x.y >= SIGN, flags);
}

// The top four limbs of a long integer, whose limbs are pushed from the lowest up.
struct Window {
    // The four, the number of the top one, which is not 0, and whether any bit is set below them.
    limbs: vec4<u32>, top: u32, sticky: u32,
    // The same for the last four limbs that were pushed.
    recent: vec4<u32>, passed: u32,
}

fn pushed(window: Window, limb: u32, number: u32) -> Window {
    let recent = vec4(window.recent.yzw, limb);
    let passed = window.passed | window.recent.x;
    if limb == 0u { return Window(window.limbs, window.top, window.sticky, recent, passed); }
    return Window(recent, number, passed, recent, passed);
}

// Shifts by 0 to 31.
fn shl128(a: vec4<u32>, n: u32) -> vec4<u32> {
    return (a << vec4(n)) | ((vec4(0u, a.xyz) >> vec4(1u)) >> vec4(31u - n));
}

// The float nearest to a total of this size over `divisor`, which is at most 2^31, with ties to even.
fn rounded(kind: u32, size: Window, is_negative: bool, flags: u32, divisor: u32) -> vec2<u32> {
    return rounded_from(0u, kind, size, is_negative, flags, divisor);
}

// The same, where limb 0 starts at bit `base` of the total. The `kind` may also be FOLD_DOT_F64.
fn rounded_from(base: u32, kind: u32, size: Window, is_negative: bool, flags: u32, divisor: u32) -> vec2<u32> {
    let is_f64 = kind == ${FOLD_SUM_F64}u || kind == ${FOLD_DOT_F64}u;
    let digits = select(24, 53, is_f64);
    let infinite = select(vec2(INFINITY, 0u), vec2(0u, 0x7FF00000u), is_f64);
    let sign = select(vec2(SIGN, 0u), vec2(0u, SIGN), is_f64);
    // The bit of the total that stands for the result's smallest subnormal.
    let subnormal_bit = select(select(1, 151, kind == ${FOLD_DOT}u), 1076, kind == ${FOLD_DOT_F64}u);
    if flags == PLUS_INFINITY { return infinite; }
    if flags == MINUS_INFINITY { return infinite | sign; }
    if flags != 0u { return infinite | shl64(vec2(1u, 0u), u32(digits - 2)); }
    if size.limbs.w == 0u { return vec2(0u); }

    // Bit 0 of the limbs is bit `lowest` of the total.
    var limbs = size.limbs;
    var sticky = size.sticky;
    var lowest = i32(base) + 32 * (i32(size.top) - 3) - subnormal_bit;
    if divisor != 1u {
        var remainder = 0u;
        // Long division takes as many bits at a time as a word has room for beside the remainder.
        let step = 1u << min(firstLeadingBit(countLeadingZeros(divisor - 1u)), 4u);
        for (var done = 0u; done < 128u; done += step) {
            let part = (remainder << step) | (limbs.w >> (32u - step));
            let digit = part / divisor;
            remainder = part - digit * divisor;
            limbs = shl128(limbs, step);
            limbs.x |= digit;
        }
        sticky |= remainder;
        if limbs.w == 0u {
            limbs = vec4(0u, limbs.xyz);
            lowest -= 32;
        }
    }
    let zeros = countLeadingZeros(limbs.w);
    limbs = shl128(limbs, zeros);
    lowest += 64 - i32(zeros);
    let top = vec2(limbs.z | u32((sticky | limbs.x | limbs.y) != 0u), limbs.w);
    let scale = max(lowest + 64 - digits, 0);
    let two_more = shr_sticky64(top, u32(scale - lowest - 2));
    let kept = shr64(two_more, 2u);
    let up = u32((two_more.x & 3u) + (kept.x & 1u) > 2u);
    let bits = add64(add64(shl64(vec2(u32(scale), 0u), u32(digits - 1)), kept), vec2(up, 0u));
    return select(infinite, bits, less64(bits, infinite)) | select(vec2(0u), sign, is_negative);
}
