// The start-up check. It runs each hardware shortcut on operands that the host has chosen, and the
// host compares the bits.
//
// Parameters:
//   FAST_F64   Whether it tries the fast paths of sin, cos, exp and log, and not the arithmetic.
//   FULL_RATE  Whether it also tries those of tanh, atan2 and pow.
# include "common/common"
# include "common/ops"
# include "common/quick"

@bind var<storage, read> operands: array<vec4<u32>>;
// The same values again, which the compiler cannot know.
@bind var<storage, read> copies: array<vec4<u32>>;
@bind var<storage, read_write> results: array<array<u32, 12>>;

// A quick result, or all ones if there is a doubt about it.
fn unless_doubted(value: u32) -> u32 {
    let result = select(value, ALL, doubtful);
    doubtful = false;
    return result;
}

// The host's `special`.
fn special(bits: u32) -> u32 {
    var sizes = array(0u, 0u, 0x00400001u, 0x00800001u, 0x7F7FFFFFu, INFINITY, NAN, magnitude(bits));
    return (bits & SIGN) | sizes[(bits >> 23u) % 8u];
}

@compute @workgroup_size(THREADS) fn probe(thread: Thread, group: Group) {
    let i = index_of(thread, group);
    let a = operands[i].x;
    let b = operands[i].y;
    let c = operands[i].z;
# if FAST_F64
    results[i] = array(
        unless_doubted(quick_sin(a)), unless_doubted(quick_cos(a)), unless_doubted(quick_exp(b)),
        unless_doubted(quick_log(c)), 0u, 0u, 0u, 0u, 0u, 0u, 0u, 0u,
    );
  # if FULL_RATE
    results[i][4] = unless_doubted(quick_tanh(c));
    results[i][5] = unless_doubted(quick_atan2(c, b));
    results[i][6] = unless_doubted(quick_pow(c, b));
  # endif
# else
    // As in the kernels' chains, no two steps have a factor in common that the compiler can see.
    // Mesa would turn b * c + (b * a + c) into b * (c + a) + c.
    let copy = bitcast<vec4<f32>>(copies[i]);
    let chain = fma(real(b), real(c), fma(copy.x, copy.y, copy.z));
    // The fifth and sixth invite contraction and reassociation, and the eighth a split fma chain.
    results[i] = array(
        op_float_add(a, b), op_float_mul(a, b), op_float_div(a, b), op_sqrt(magnitude(a)),
        op_float_add(op_float_mul(a, b), c), op_float_add(op_float_add(a, b), a ^ SIGN),
        op_fma(a, b, c), fenced(chain),
        unless_doubted(quick_float_add(special(a), special(b))),
        unless_doubted(quick_float_mul(special(a), special(b))),
        unless_doubted(quick_fma(special(a), special(b), special(c))),
        op_mul_high(a, b),
    );
# endif
}
