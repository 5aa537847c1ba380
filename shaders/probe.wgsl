// The start-up check. It runs each hardware shortcut on operands that the host has chosen, and the
// host compares the bits.
# include "common"
# include "ops"

@bind var<storage, read> operands: array<vec4<u32>>;
@bind var<storage, read_write> results: array<array<u32, 8>>;

@compute @workgroup_size(THREADS) fn probe(thread: Thread) {
    let i = index_of(thread);
    let a = operands[i].x;
    let b = operands[i].y;
    let c = operands[i].z;
# if FAST_F64
    results[i] = array(fast_sin(a), fast_cos(a), fast_exp(b), fast_log(c), 0u, 0u, 0u, 0u);
# else
    // The fifth and sixth invite contraction and reassociation, and the last a split fma chain.
    results[i] = array(
        op_float_add(a, b), op_float_mul(a, b), op_float_div(a, b), op_sqrt(magnitude(a)),
        op_float_add(op_float_mul(a, b), c), op_float_add(op_float_add(a, b), a ^ SIGN),
        op_fma(a, b, c), fenced(fma(real(b), real(c), fma(real(b), real(a), real(c)))),
    );
# endif
}
