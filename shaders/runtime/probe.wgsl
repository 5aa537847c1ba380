// The start-up check. It runs each hardware shortcut on operands that the host has chosen, and the
// host compares the bits.
# set EXPANSIONS = []
# include "common/common"
# include "common/ops"

@bind var<storage, read> operands: array<vec4<u32>>;
// The same values again, which the compiler cannot know.
@bind var<storage, read> copies: array<vec4<u32>>;
@bind var<storage, read_write> results: array<array<u32, 8>>;

@compute @workgroup_size(THREADS) fn probe(thread: Thread, group: Group) {
    let i = index_of(thread, group);
    let a = operands[i].x;
    let b = operands[i].y;
    let c = operands[i].z;
# if FAST_F64
    results[i] = array(fast_sin(a), fast_cos(a), fast_exp(b), fast_log(c), 0u, 0u, 0u, 0u);
# else
    // As in the kernels' chains, no two steps have a factor in common that the compiler can see.
    // Mesa would turn b * c + (b * a + c) into b * (c + a) + c.
    let copy = bitcast<vec4<f32>>(copies[i]);
    let chain = fma(real(b), real(c), fma(copy.x, copy.y, copy.z));
    // The fifth and sixth invite contraction and reassociation, and the last a split fma chain.
    results[i] = array(
        op_float_add(a, b), op_float_mul(a, b), op_float_div(a, b), op_sqrt(magnitude(a)),
        op_float_add(op_float_mul(a, b), c), op_float_add(op_float_add(a, b), a ^ SIGN),
        op_fma(a, b, c), fenced(chain),
    );
# endif
}
