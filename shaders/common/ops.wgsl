// The operations of a program, on the bits of words.
//
// Parameters:
//   FUNCTIONS  For each function that is called, such as sin: its name, its parameters, those as a pair,
//              and the expression compiler's code for its recipe and for its fast path, if that is taken.
//   FAST_F64   Whether a fast path uses f64.
//   F64_ARITHMETIC, F64_FUNCTIONS  As in double.wgsl.
//   DRAWS      Whether random words are made.
# include "common/float"
# if DRAWS
  # include "common/philox"
# endif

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

// WGSL does not say which way a cast rounds. So each half is cast exactly, and their sum is rounded.
fn op_u32_to_f32(a: u32) -> u32 { return fenced(real(fenced(f32(a & 0xFFFF0000u))) + f32(a & 0xFFFFu)); }
fn op_i32_to_f32(a: u32) -> u32 { return fenced(real(fenced(f32(bitcast<i32>(a & 0xFFFF0000u)))) + f32(a & 0xFFFFu)); }

// The steps of the fast paths, which need no guards.
fn bare_float_add(a: u32, b: u32) -> u32 { return fenced(real(a) + real(b)); }
fn bare_float_mul(a: u32, b: u32) -> u32 { return fenced(real(a) * real(b)); }
fn bare_fma(a: u32, b: u32, c: u32) -> u32 { return fenced(fma(real(a), real(b), real(c))); }
fn rough_float_div(a: u32, b: u32) -> u32 { return fenced(real(a) / real(b)); }
fn rough_sqrt(a: u32) -> u32 { return fenced(sqrt(real(a))); }

# if FAST_F64
fn bare_u32_to_f32(a: u32) -> u32 { return bitcast<u32>(f32(a)); }
fn bare_u32_to_f64(a: u32) -> f64 { return f64(a); }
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

// Likewise, it takes the floors of two values 2^-15 to either side.
fn bare_whole_part(a: f64) -> u32 { return u32(a + 3.0517578125e-5lf); }
fn bare_floors_safely(a: f64) -> u32 { return u32(bare_whole_part(a) == u32(a - 3.0517578125e-5lf)); }
# endif

# if F64_ARITHMETIC or F64_FUNCTIONS
  # include "common/double"
# endif

# for name, parameters, pair, recipe, fast_path in FUNCTIONS
fn recipe_of_${name}(x: array<vec2<u32>, 1>) -> vec4<u32> {
${recipe}
}

  # if fast_path
fn fast_path_of_${name}(x: array<vec2<u32>, 1>) -> vec4<u32> {
${fast_path}
}
  # endif

fn op_${name}(${parameters}) -> u32 {
  # if fast_path
    let estimate = fast_path_of_${name}(array(${pair}));
    if estimate.y != 0u { return estimate.x; }
  # endif
    return recipe_of_${name}(array(${pair})).x;
}
# endfor
