// Tree argmax. `pair_up` pairs each key with its index. In each dispatch of `halve`, a workgroup
// takes two pairs for each thread, halves them in workgroup memory, and writes the best one.
//
// Keys are unsigned ranks in which NaN is highest. A tie goes to the lower index, and padding has
// the lowest key and the highest index, so it never wins.
//
// Parameters:
//   THREADS  Threads in a workgroup.
# set FOURS = false
# include "common/common"
# include "common/source"

@bind var<uniform> len: u32;
// A pair has a key in `x` and its index in `y`.
@bind var<storage, read> pairs_in: array<vec2<u32>>;
@bind var<storage, read_write> pairs_out: array<vec2<u32>>;
# include "common/store"
var<workgroup> pairs: array<vec2<u32>, THREADS>;

fn better(a: vec2<u32>, b: vec2<u32>) -> vec2<u32> {
    let b_wins = b.x > a.x || (b.x == a.x && b.y < a.y);
    return select(a, b, b_wins);
}

fn pair_at(i: u32) -> vec2<u32> { return select(vec2(0u, ALL), pairs_in[min(i, len - 1u)], i < len); }

@compute @workgroup_size(THREADS) fn pair_up(thread: Thread, group: Group) {
    let i = index_of(thread, group);
    if i < len { pairs_out[i] = vec2(value_at(i).x, i); }
}

// The dispatch with one workgroup also stores the result.
@compute @workgroup_size(THREADS) fn halve(thread: Thread, group: Group) {
    let t = thread.id;
    let first = number_of(group) * 2u * THREADS + t;
    pairs[t] = better(pair_at(first), pair_at(first + THREADS));
    workgroupBarrier();
    for (var half = THREADS / 2u; half > 0u; half /= 2u) {
        if t < half { pairs[t] = better(pairs[t], pairs[t + half]); }
        workgroupBarrier();
    }
    if t > 0u { return; }
    pairs_out[number_of(group)] = pairs[0];
    if len <= 2u * THREADS { store(0u, finish(array(vec2(pairs[0].y, 0u))).xy); }
}
