// The exact running sum of f32s.
//
// Totals are estimated in 64 bits, with a bound on what they lose, and a prefix stands if both ends of its bound round
// alike. A lane first tries its prefixes in pairs of floats, and then in 64 bits. A tile with a prefix that neither
// decides is redone at full width.
//
// Parameters:
//   THREADS      Threads in a workgroup.
//   ITEMS        The elements that a lane takes from a tile: up to 32.
//   STATE_WORDS  The 32-bit words in a State.
//   HARDWARE     Whether the float unit may add. Without that, there is no first try.
# include "fold/scan_wide"

// A total that is from `units` to `units + error`, where `units` is signed. A unit is bit `scale - GUARD` of a State.
struct Sum { units: vec2<u32>, scale: u32, error: u32 }
fn quad_of(sum: Sum) -> vec4<u32> { return vec4(sum.units, sum.scale, sum.error); }
fn sum_of_quad(quad: vec4<u32>) -> Sum { return Sum(quad.xy, quad.z, quad.w); }

// A term has this many bits below its significand. A tile's total is then below 2^61 units, as a carry is kept.
const GUARD = 25u;
const_assert THREADS * ITEMS <= 1u << (61u - 24u - GUARD);
// The scale of a total that has met an infinity or a NaN. No finite one has it.
const NOT_FINITE = 512u;

fn signed_significand(bits: u32) -> u32 { return select(significand(bits), 0u - significand(bits), bits >= SIGN); }
fn scale_of(biased_exponent: u32) -> u32 { return select(biased_exponent, NOT_FINITE, biased_exponent == 0xFFu); }

// The fewest bits that hold a signed value, without its sign.
fn width_of(value: vec2<u32>) -> u32 { return 64u - leading_zeros64(value ^ vec2(op_sar(value.y, 31u))); }

// Shifts a signed value right by 0 to 63.
fn sar64(value: vec2<u32>, count: u32) -> vec2<u32> {
    let fill = vec2(op_sar(value.y, 31u));
    return shr64(value ^ fill, count) ^ fill;
}

fn combine(a: Sum, b: Sum) -> Sum {
    if a.scale == b.scale { return Sum(add64(a.units, b.units), a.scale, a.error + b.error); }
    let is_a_coarser = a.scale >= b.scale;
    let scale = max(a.scale, b.scale);
    let shift = min(scale - min(a.scale, b.scale), 63u);
    let fine = select(a.units, b.units, is_a_coarser);
    let fine_error = select(a.error, b.error, is_a_coarser);
    let lowered = sar64(fine, shift);
    // Each end of the finer bound can lose most of a unit.
    let is_inexact = any(shl64(lowered, shift) != fine) | (fine_error != 0u);
    let error = select(b.error, a.error, is_a_coarser) + (fine_error >> min(shift, 31u)) + 2u * u32(is_inexact);
    return Sum(add64(select(b.units, a.units, is_a_coarser), lowered), scale, error);
}

fn sum_of_term(bits: u32) -> Sum {
    let value = signed_significand(bits);
    return Sum(vec2(value << GUARD, op_sar(value, 32u - GUARD)), scale_of(exponent(bits)), 0u);
}

fn sum_of_state(total: State) -> Sum {
    if total[STATE_WORDS - 1u] != 0u { return Sum(vec2(0u), NOT_FINITE, 0u); }
    let fill = op_sar(total[STATE_WORDS - 2u], 31u);
    var width = 0u;
# for i in range(STATE_WORDS - 1)
    if total[${i}] != fill { width = ${32 * i + 32}u - countLeadingZeros(total[${i}] ^ fill); }
# endfor
    let lowest = max(width, 60u) - 60u;
    var limbs = vec3(0u);
    var below = 0u;
# for i in range(STATE_WORDS - 3)
    if ${i}u < lowest / 32u { below |= total[${i}]; }
    if ${i}u == lowest / 32u { limbs = vec3(total[${i}], total[${i + 1}], total[${i + 2}]); }
# endfor
    below |= limbs.x & ((1u << (lowest % 32u)) - 1u);
    let units = vec2(shr64(limbs.xy, lowest % 32u).x, shr64(limbs.yz, lowest % 32u).x);
    return Sum(units, lowest + GUARD, u32(below != 0u));
}

// The total of a lane's items, and a bit of a State below which they have none.
struct Terms { total: Sum, lowest: u32 }

// A sum with the first has 1 as its last place, and a sum with the second has 2^-23.
const WHOLE = 12582912.0f;
const FINE = 1.5f;

// Sums of one scale combine most quickly, so a lane takes the `usual` one if that costs it few bits.
fn add_items(usual: u32) -> Terms {
    // Doubling drops the sign. Taking 1 more sends a zero to the top, out of the minimum's way.
    var largest = 0u;
    var least = ALL;
# for i in range(ITEMS)
    largest = max(largest, 2u * items[${i}].x);
    least = min(least, 2u * items[${i}].x - 1u);
# endfor
    let own = max(largest >> 24u, 1u);
    let highest = select(own, usual, usual - own <= 4u && usual < 0xFFu && own < 0xFFu);
    let lowest = least >> 24u;
# if HARDWARE
    // The float unit counts each item in wholes below 2^22 and in units of 2^-23, if that is exact.
    if within(highest, 50u, 0xFEu) && lowest + 21u >= highest {
        let inverse_unit = real((275u - highest) << 23u);
        var counts = 0u - ITEMS * vec2(fenced(WHOLE), fenced(FINE));
        var used = bitcast<u32>(FINE);
  # for i in range(ITEMS)
        let whole${i} = fenced(fma(real(items[${i}].x), inverse_unit, WHOLE));
        let fraction${i} = fenced(fma(real(items[${i}].x), inverse_unit, real(fenced(WHOLE - real(whole${i})))));
        let fine${i} = bitcast<u32>(real(fraction${i}) + FINE);
        counts += vec2(whole${i}, fine${i});
        used |= fine${i};
  # endfor
        let wholes = vec2(counts.x << (GUARD + 2u), op_sar(counts.x, 30u - GUARD));
        let fractions = vec2(counts.y << (GUARD - 21u), op_sar(counts.y, 53u - GUARD));
        return Terms(Sum(add64(wholes, fractions), highest, 0u), max(lowest, highest - 21u + countTrailingZeros(used)));
    }
# endif
    // The units modulo 2^32, and their bits from 24 up.
    var low = 0u;
    var high = 0u;
# for i in range(ITEMS)
    let value${i} = signed_significand(items[${i}].x);
    let drop${i} = highest - exponent(items[${i}].x);
    low += op_sar(value${i}, min(max(drop${i}, GUARD) - GUARD, 31u)) << (GUARD - min(drop${i}, GUARD));
    high += op_sar(value${i} << (GUARD - 24u), min(drop${i}, 31u));
# endfor
    let units = add64(vec2(high << 24u, op_sar(high, 8u)), vec2(low - (high << 24u), 0u));
    return Terms(Sum(units, scale_of(highest), select(0u, ITEMS, lowest + GUARD < highest)), lowest);
}

// A lane's results.
var<private> prefixes: array<u32, ITEMS>;

# if HARDWARE
// Tries the prefixes as a whole number and a remainder, in units that keep each below 2^22. It says whether it decided
// all of them. A product here is by a power of two, so `fma` need not be fused.
fn try_floats(before: Sum, terms: Terms) -> bool {
    // Every prefix is below bit `top` of a State. From 75 up, a flushed subnormal is far below the tolerance.
    let before_top = select(0u, width_of(before.units) + before.scale, any(before.units != vec2(0u)));
    let terms_top = terms.total.scale + GUARD + 24u + firstLeadingBit(2u * ITEMS - 1u);
    let top = max(max(before_top, terms_top) + 1u - GUARD, 75u);
    // `before` moves left by this, to have 32 bits after the point.
    let shift = i32(before.scale + 54u - GUARD) - i32(top);
    let error_top = 32 - i32(countLeadingZeros(before.error)) + shift;
    if top > 275u || before.scale >= NOT_FINITE || (before.error != 0u && error_top > 8) { return false; }
    let down = u32(clamp(-shift, 0, 63));
    let lowered = sar64(before.units, down);
    let start = shl64(lowered, u32(clamp(shift, 0, 63)));

    // Remainders stay below 32, so they add up exactly if all are multiples of 2^-19.
    let starts_exactly = before.error == 0u && all(shl64(lowered, down) == before.units) && start.x << 19u == 0u;
    let is_exact = starts_exactly && terms.lowest + 41u >= top;
    // An addition loses at most 2^-24 of its result. That is allowed for twice, as the tolerance is added too.
    let loss = select(1.2e-7f, 0.0f, is_exact);
    var tolerance = 2.0f * loss;
    let inverse_unit = real((299u - top) << 23u);
    let unit = real((top - 45u) << 23u);
    var whole = real(bitcast<u32>(WHOLE) + start.y);
    var remainder = real(fenced(f32(start.x >> 8u) * 5.9604644775390625e-8f));
    var differences = 0u;
  # for i in range(ITEMS)
    {
        let x = real(items[${i}].x);
        let next = real(fenced(fma(x, inverse_unit, whole)));
        let lost = real(fenced(fma(x, inverse_unit, real(fenced(whole - next)))));
        remainder = real(fenced(remainder + lost));
        whole = next;
        tolerance = fma(abs(remainder), loss, tolerance);
        let integer = real(fenced(whole - WHOLE));
        let low = integer + real(fenced(remainder - tolerance));
        let high = integer + real(fenced(remainder + tolerance));
        differences |= bitcast<u32>(low) ^ bitcast<u32>(high);
        prefixes[${i}] = without_negative_zero(bitcast<u32>(low * unit));
    }
  # endfor
    return differences == 0u;
}
# endif

// The f32 nearest to this many units.
fn nearest(units: vec2<u32>, scale: u32) -> u32 {
    return pack64(units.y & SIGN, i32(scale + 40u - GUARD), negate64_if(units, units.y >= SIGN));
}

// Tries the prefixes in 64 bits, and says whether it decided all of them.
fn try_integers(before: Sum) -> bool {
    var sum = before;
    var is_decided = true;
    // The values pass through the array, so that it needs no index but constants.
# for i in range(ITEMS)
    prefixes[${i}] = items[${i}].x;
# endfor
    for (var done = 0u; done < ITEMS; done += 4u) {
# for j in range(4)
        sum = combine(sum, sum_of_term(prefixes[${j}]));
        let low${j} = nearest(sum.units, sum.scale);
        if sum.error != 0u { is_decided &= low${j} == nearest(add64(sum.units, vec2(sum.error, 0u)), sum.scale); }
# endfor
# for i in range(ITEMS)
        prefixes[${i}] = ${"prefixes[" ~ (i + 4) ~ "]" if i + 4 < ITEMS else "low" ~ (i + 4 - ITEMS)};
# endfor
    }
    return is_decided && sum.scale < NOT_FINITE;
}

var<workgroup> votes: atomic<u32>;
var<workgroup> verdict: u32;

// Whether `condition` holds in any thread. `votes` is 0 between calls.
fn in_any_thread(thread: u32, condition: bool) -> bool {
    if condition { atomicStore(&votes, 1u); }
    workgroupBarrier();
    if thread == 0u { verdict = atomicExchange(&votes, 0u); }
    return workgroupUniformLoad(&verdict) != 0u;
}

// Scans the first `len` elements of the workgroup's span, whose lines start from `first`.
fn scan_span(share: Share, len: u32, first: State) {
    if share.thread == 0u { atomicStore(&votes, 0u); }
    workgroupBarrier();
    var exact = ExactCarry(first, 0u);
    var carry = Sum();
    var usual_scale = 0u;
    if share.part > 0u { carry = sum_of_state(first); }
    for (var tile = 0u; tile < len; tile += plan.lanes * ITEMS) {
        read_items(share, tile);
        let terms = add_items(usual_scale);
        let lanes = scan_lanes(share, terms.total);
        usual_scale = lanes.total.scale;
        let before = combine(carry, lanes.lower);
        var is_decided = ${"try_floats(before, terms)" if HARDWARE else "false"};
        if !is_decided { is_decided = try_integers(before); }
# for i in range(ITEMS)
        items[${i}].x = prefixes[${i}];
# endfor
        carry = combine(carry, lanes.total);
        if width_of(carry.units) > 60u { carry = combine(carry, Sum(vec2(0u), carry.scale + 2u, 0u)); }
        if in_any_thread(share.thread, !is_decided) {
            exact = scan_wide(share, tile, exact);
            carry = sum_of_state(exact.total);
        }
        write_items(share, tile);
    }
}
