// The exact running sum of f32s as a long integer. It is slow, and serves where an estimate cannot decide.
//
// Parameters:
//   STATE_WORDS  The 32-bit words in a State.
//   ITEMS        The elements that a lane takes from a tile.

// The state of element `k` of the span.
fn state_at(share: Share, k: u32) -> State {
    let bits = value_at(index_in_source(share, k)).x;
    let value = signed_significand(bits);
    let fill = op_sar(value, 31u);
    let words = shl64(vec2(value, fill), exponent(bits) % 32u);
    let limb = exponent(bits) / 32u;
    // Below `limb` the limbs are 0. Then come the two `words`, and then copies of the sign.
    return State(
# for i in range(STATE_WORDS - 1)
        select(select(0u, words.x, limb == ${i}u), select(fill, words.y, limb + 1u == ${i}u), limb < ${i}u),
# endfor
        flags_of(bits),
    );
}

// The exact total of a line before one of the span's tiles. It is brought up to date only when it is needed.
struct ExactCarry { total: State, tile: u32 }

// Replaces the items of a tile by their prefixes, and gives the carry after it. All threads must call it.
fn scan_wide(share: Share, tile: u32, carry: ExactCarry) -> ExactCarry {
    var skipped: State;
    for (var k = carry.tile + share.lane; k < min(tile, share.len); k += plan.lanes) {
        skipped = merge(skipped, state_at(share, k));
    }
    post(share.thread, merge_lanes(share, skipped));
    let before = merge(carry.total, posted_by(share, 0u));

    let first = run_start(share, tile);
    let end = min(first + ITEMS, share.len);
    var sum: State;
    for (var k = first; k < end; k++) { sum = merge(sum, state_at(share, k)); }
    for (var distance = 1u; ; distance *= 2u) {
        post(share.thread, sum);
        if distance >= plan.lanes { break; }
        if share.lane >= distance { sum = merge(sum, posted_by(share, share.lane - distance)); }
    }
    sum = before;
    if share.lane > 0u { sum = merge(sum, posted_by(share, share.lane - 1u)); }
    var results: array<u32, ITEMS>;
    for (var k = first; k < end; k++) {
        sum = merge(sum, state_at(share, k));
        results[k - first] = result_0(sum, 1u).x;
    }
# for i in range(ITEMS)
    items[${i}].x = results[${i}];
# endfor
    return ExactCarry(merge(before, posted_by(share, plan.lanes - 1u)), tile + plan.lanes * ITEMS);
}
