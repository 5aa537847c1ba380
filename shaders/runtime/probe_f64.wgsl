// The start-up check of f64 arithmetic. The host chooses the operands, and compares the bits.
# include "common/common"
# include "common/ops"

@bind var<storage, read> operands: array<array<vec2<u32>, 3>>;
@bind var<storage, read_write> results: array<array<vec2<u32>, 9>>;

@compute @workgroup_size(THREADS) fn probe_f64(thread: Thread, group: Group) {
    let i = index_of(thread, group);
    let a = operands[i][0];
    let b = operands[i][1];
    let c = operands[i][2];
    // The last four invite contraction, reassociation, and the folding of a constant and of a difference.
    results[i] = array(
        op_add_f64(a, b), op_mul_f64(a, b), op_fma_f64(a, b, c), op_div_f64(a, b), op_sqrt_f64(a),
        canonical_f64(fenced_add_f64(fenced_mul_f64(a, b), c)),
        canonical_f64(fenced_add_f64(fenced_add_f64(a, b), fenced_neg_f64(a))),
        op_mul_f64(a, vec2(0u)), op_add_f64(a, fenced_neg_f64(a)),
    );
}
