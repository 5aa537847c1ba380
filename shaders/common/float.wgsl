// IEEE 754 arithmetic on the bits of f32, whatever the adapter does to floats.
//
// The `soft_` functions use integers alone, and no loops. Where the start-up probe allows it
// (HARDWARE, and FUSED for fma), operands that cannot lead to a subnormal, an infinity or a NaN
// go to the float unit. XOR with an unknown zero keeps the compiler from contracting or
// reassociating across a result.
//
// Parameters:
//   HARDWARE  Whether the float unit adds and multiplies normal numbers exactly.
//   FUSED     Whether its `fma` rounds once.

fn magnitude(a: u32) -> u32 { return a & ~SIGN; }
fn biased(a: u32) -> u32 { return (a >> 23u) & 0xFFu; }
fn real(a: u32) -> f32 { return bitcast<f32>(a); }
fn fenced(x: f32) -> u32 { return bitcast<u32>(x) ^ launch.zero; }
fn without_negative_zero(a: u32) -> u32 { return select(a, 0u, a == SIGN); }
fn within(value: u32, low: u32, high: u32) -> bool { return value - low <= high - low; }

// A finite f32 is significand(a) * 2^(exponent(a) - 150).
fn exponent(a: u32) -> u32 { return max(biased(a), 1u); }
fn significand(a: u32) -> u32 { return magnitude(a) - ((exponent(a) - 1u) << 23u); }

// The same, with bit 23 of `size` set. Zero has an exponent below all others.
struct Normal { size: u32, exponent: i32 }

fn normalise(a: u32) -> Normal {
    let shift = countLeadingZeros(significand(a)) - 8u;
    return Normal(significand(a) << shift, select(i32(exponent(a)) - i32(shift), -1000, magnitude(a) == 0u));
}

// The f32 nearest to size * 2^(scale - 158). If bit 0 stands for lost bits, size is 2^25 or more.
fn pack(sign: u32, scale: i32, size: u32) -> u32 {
    let zeros = countLeadingZeros(size) & 31u;
    let top = scale - i32(zeros);
    let aligned = shr_sticky(size << zeros, u32(max(1 - top, 0)));
    let kept = aligned >> 8u;
    let up = u32((aligned & 0xFFu) + (kept & 1u) > 0x80u);
    return sign | select(min((u32(clamp(top, 1, 255) - 1) << 23u) + kept + up, INFINITY), 0u, size == 0u);
}

// The f32 nearest to size * 2^(scale - 190).
fn pack64(sign: u32, scale: i32, size: vec2<u32>) -> u32 {
    let zeros = leading_zeros64(size) & 63u;
    let aligned = shl64(size, zeros);
    return pack(sign, scale - i32(zeros), aligned.y | u32(aligned.x != 0u));
}

fn soft_add(a: u32, b: u32) -> u32 {
    let large = select(a, b, magnitude(b) > magnitude(a));
    let small = a ^ b ^ large;
    if magnitude(large) >= INFINITY {
        return select(large, NAN, magnitude(large) > INFINITY || (a ^ b) == SIGN);
    }
    let lesser = shr_sticky(significand(small) << 7u, exponent(large) - exponent(small));
    let size = (significand(large) << 7u) + select(lesser, 0u - lesser, (a ^ b) >= SIGN);
    return pack(select(large, a & b, size == 0u) & SIGN, i32(exponent(large)) + 1, size);
}

fn soft_fma(a: u32, b: u32, c: u32) -> u32 {
    let sign = (a ^ b) & SIGN;
    let larger = max(magnitude(a), magnitude(b));
    if max(larger, magnitude(c)) >= INFINITY {
        let product = select(sign | larger, NAN, min(magnitude(a), magnitude(b)) == 0u);
        return soft_add(select(0u, product, larger >= INFINITY), c);
    }
    let x = normalise(a);
    let y = normalise(b);
    let z = normalise(c);
    // Both terms get their top bit near bit 60, and the one with the lower scale moves right.
    let product = shl64(mul64(x.size, y.size), 14u);
    let term = vec2(0u, z.size << 5u);
    let lead = (x.exponent + y.exponent - 124) - (z.exponent + 3);
    let moved = shr_sticky64(select(product, term, lead >= 0), u32(abs(lead)));
    let sum = add64(select(term, product, lead >= 0), negate64_if(moved, (sign ^ c) >= SIGN));
    let sum_sign = select((select(c, sign, lead >= 0) ^ sum.y), sign & c, all(sum == vec2(0u))) & SIGN;
    return pack64(sum_sign, z.exponent + 3 + max(lead, 0), negate64_if(sum, sum.y >= SIGN));
}

// Zeros are common, so they have a short way of their own. This says whether one operand is 0 and the other finite.
fn with_zero(a: u32, b: u32) -> bool { return min(2u * a, 2u * b) == 0u && max(2u * a, 2u * b) < 2u * INFINITY; }
// The sum of two such operands.
fn plus_zero(a: u32, b: u32) -> u32 { return select(select(a, b, 2u * a == 0u), a & b, 2u * (a | b) == 0u); }

fn op_float_add(a: u32, b: u32) -> u32 {
# if HARDWARE
    if within(biased(a), 25u, 253u) && within(biased(b), 25u, 253u) { return fenced(real(a) + real(b)); }
    if with_zero(a, b) { return plus_zero(a, b); }
# endif
    return soft_add(a, b);
}

fn both_normal(a: u32, b: u32) -> bool { return max(biased(a) - 1u, biased(b) - 1u) < 254u; }

fn op_float_mul(a: u32, b: u32) -> u32 {
# if HARDWARE
    if both_normal(a, b) && within(biased(a) + biased(b), 129u, 379u) { return fenced(real(a) * real(b)); }
    if with_zero(a, b) { return (a ^ b) & SIGN; }
# endif
    if max(magnitude(a), magnitude(b)) >= INFINITY {
        let larger = max(magnitude(a), magnitude(b));
        return select(((a ^ b) & SIGN) | INFINITY, NAN, larger > INFINITY || min(magnitude(a), magnitude(b)) == 0u);
    }
    return pack64((a ^ b) & SIGN, i32(exponent(a) + exponent(b)) - 110, mul64(significand(a), significand(b)));
}

fn op_fma(a: u32, b: u32, c: u32) -> u32 {
# if FUSED
    let safe_term = within(biased(c), 25u, 253u) || magnitude(c) == 0u;
    if both_normal(a, b) && within(biased(a) + biased(b), 175u, 378u) && safe_term {
        return fenced(fma(real(a), real(b), real(c)));
    }
    if with_zero(a, b) && magnitude(c) <= INFINITY { return plus_zero((a ^ b) & SIGN, c); }
# endif
    return soft_fma(a, b, c);
}

// The quotient and remainder of x * 2^26 by y, for significands with bit 23 set.
fn long_quotient(x: u32, y: u32) -> vec2<u32> {
# if HARDWARE
    // The float unit only estimates. The integer remainder decides.
    let inverse = 1.0 / f32(y);
    var quotient = u32(f32(x) * inverse * 67108864.0);
    quotient += bitcast<u32>(i32(round(f32(bitcast<i32>((x << 26u) - quotient * y)) * inverse)));
    quotient -= ((x << 26u) - quotient * y) >> 31u;
    return vec2(quotient, (x << 26u) - quotient * y);
# else
    var result = vec2(0u, x);
  # for bits in [2, 8, 8, 8]
    result <<= vec2(${bits}u);
    result = vec2(result.x + result.y / y, result.y % y);
  # endfor
    return result;
# endif
}

fn op_float_div(a: u32, b: u32) -> u32 {
    let sign = (a ^ b) & SIGN;
    if max(magnitude(a) - 1u, magnitude(b) - 1u) >= INFINITY - 1u {
        let undefined = max(magnitude(a), magnitude(b)) > INFINITY || magnitude(a) == magnitude(b);
        return select(sign | select(0u, INFINITY, magnitude(a) > magnitude(b)), NAN, undefined);
    }
    let x = normalise(a);
    let y = normalise(b);
    let quotient = long_quotient(x.size, y.size);
    return pack(sign, x.exponent - y.exponent + 131, (quotient.x << 1u) | u32(quotient.y != 0u));
}

// The integer square root of x * 2^24 and its remainder, for x from 2^24 to 2^26.
fn long_root(x: u32) -> vec2<u32> {
# if HARDWARE
    var root = u32(sqrt(f32(x)) * 4096.0);
    root += bitcast<u32>(i32(round(f32(bitcast<i32>((x << 24u) - root * root)) / f32(2u * root))));
    root -= ((x << 24u) - root * root) >> 31u;
# else
    // Newton's steps from above reach 13 bits, and one long division doubles them.
    var top = (x >> 13u) + 2049u;
  # for _ in range(3)
    top = (top + x / top) >> 1u;
  # endfor
    top -= (x - top * top) >> 31u;
    var root = (top << 12u) + ((x - top * top) << 11u) / top;
    root -= ((x << 24u) - root * root) >> 31u;
# endif
    return vec2(root, (x << 24u) - root * root);
}

fn op_sqrt(a: u32) -> u32 {
    if a - 1u >= INFINITY - 1u { return select(NAN, a, magnitude(a) == 0u || a == INFINITY); }
    let x = normalise(a);
    let root = long_root(x.size << (2u - u32(x.exponent & 1)));
    return pack(0u, ((x.exponent - 1) >> 1u) + 70, (root.x << 1u) | u32(root.y != 0u));
}
