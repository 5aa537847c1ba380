// The operations of a program, on the bits of words.
# include "common/float"
# if FAST_F64
  # include "common/elementary"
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

// The expression compiler writes the integer expansion of each of these that a program uses.
# for name, expansion in EXPANSIONS
fn ${name}(x: array<vec2<u32>, 1>) -> vec4<u32> {
${expansion}
}

fn ${name | replace("exact", "op")}(a: u32) -> u32 {
  # if FAST_F64
    let fast = ${name | replace("exact", "fast")}(a);
    if fast != UNDECIDED { return fast; }
  # endif
    return ${name}(array(vec2(a, 0u))).x;
}
# endfor
