// The operations of a program, on the bits of words.
//
// Parameters:
//   EXPANSIONS  For each of sin, cos, exp and log that is used: its name, and the expression compiler's
//               code for its integer expansion, its fast path, and that path with no branch.
//   FAST_F64    Whether the fast paths are used.
# include "common/float"

fn op_add(a: u32, b: u32) -> u32 { return a + b; }
fn op_sub(a: u32, b: u32) -> u32 { return a - b; }
fn op_mul(a: u32, b: u32) -> u32 { return a * b; }
fn op_mul_high(a: u32, b: u32) -> u32 { return mul64(a, b).y; }
fn op_div(a: u32, b: u32) -> u32 { return select(a / max(b, 1u), 0u, b == 0u); }
fn op_and(a: u32, b: u32) -> u32 { return a & b; }
fn op_or(a: u32, b: u32) -> u32 { return a | b; }
fn op_xor(a: u32, b: u32) -> u32 { return a ^ b; }
fn op_shl(a: u32, b: u32) -> u32 { return a << (b & 31u); }
fn op_shr(a: u32, b: u32) -> u32 { return a >> (b & 31u); }
fn op_sar(a: u32, b: u32) -> u32 { return bitcast<u32>(bitcast<i32>(a) >> (b & 31u)); }
fn op_leading_zeros(a: u32) -> u32 { return countLeadingZeros(a); }
fn op_count_ones(a: u32) -> u32 { return countOneBits(a); }
fn op_eq(a: u32, b: u32) -> u32 { return u32(a == b); }
fn op_less(a: u32, b: u32) -> u32 { return u32(a < b); }
fn op_less_signed(a: u32, b: u32) -> u32 { return u32(bitcast<i32>(a) < bitcast<i32>(b)); }
fn op_min(a: u32, b: u32) -> u32 { return min(a, b); }
fn op_max(a: u32, b: u32) -> u32 { return max(a, b); }
fn op_select(a: u32, b: u32, c: u32) -> u32 { return select(c, b, a != 0u); }

fn op_join(low: u32, high: u32) -> vec2<u32> { return vec2(low, high); }
fn op_low(a: vec2<u32>) -> u32 { return a.x; }
fn op_high(a: vec2<u32>) -> u32 { return a.y; }

# if FAST_F64
// The steps of the fast paths, which need no guards.
fn bare_float_add(a: u32, b: u32) -> u32 { return fenced(real(a) + real(b)); }
fn bare_float_div(a: u32, b: u32) -> u32 { return fenced(real(a) / real(b)); }
fn bare_fma(a: u32, b: u32, c: u32) -> u32 { return bitcast<u32>(fma(real(a), real(b), real(c))); }
fn bare_mul_f64(a: f64, b: f64) -> f64 { return a * b; }
fn bare_fma_f64(a: f64, b: f64, c: f64) -> f64 { return fma(a, b, c); }
fn bare_f32_to_f64(a: u32) -> f64 { return f64(real(a)); }
fn bare_i32_to_f64(a: u32) -> f64 { return f64(bitcast<i32>(a)); }

// WGSL cannot read the bits of an f64, so it rounds two values 2^-43 to either side. Where those agree,
// either is the rounding.
fn bare_f64_to_f32(a: f64) -> u32 { return bitcast<u32>(f32(a * 0.9999999999998863lf)); }
fn bare_rounds_safely(a: f64) -> u32 {
    return u32(bare_f64_to_f32(a) == bitcast<u32>(f32(a * 1.0000000000001137lf)));
}
# endif

# for name, expansion, fast_path, _ in EXPANSIONS
fn expansion_of_${name}(x: array<vec2<u32>, 1>) -> vec4<u32> {
${expansion}
}

fn exact_${name}(a: u32) -> u32 { return expansion_of_${name}(array(vec2(a, 0u))).x; }

  # if FAST_F64
fn fast_path_of_${name}(x: array<vec2<u32>, 1>) -> vec4<u32> {
${fast_path}
}

fn op_${name}(a: u32) -> u32 { return fast_path_of_${name}(array(vec2(a, 0u))).x; }
  # else
fn op_${name}(a: u32) -> u32 { return exact_${name}(a); }
  # endif
# endfor
