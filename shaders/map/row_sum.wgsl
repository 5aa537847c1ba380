// The exact sums of a row that is held in registers.
//
// The first try counts each term in units 2^45 below the row's largest, which takes a few float steps:
// adding a constant of the right size rounds a value to a whole number of units, and leaves that number in
// the low bits. If no term lost a bit, or if both ends of the error bound round alike, that is the result.
// Otherwise the row is summed again in integers, 32 bits at a time.
//
// Parameters:
//   ITEMS     The elements that a thread holds: up to 32.
//   HARDWARE  Whether the float unit may add. Without that, there is no first try.
//   FUSED     Whether its `fma` rounds once, which the first try at a dot product needs.
# include "fold/rounding"

// The exact sum over `divisor`. Each round adds one limb of every term, from the lowest limb that a term
// has until the carries have settled. All threads that are in step must call it.
fn sum_by_limbs(kind: u32, items: Pairs, divisor: u32) -> vec2<u32> {
    // The limbs that a term reaches, with those for the carries of 2^15 terms and a sign.
    const TERM_LIMBS = 4u;
    var x = items;
    var flags = 0u;
    var lowest = ALL;
    var highest = 0u;
    for (var i = 0u; i < ITEMS; i++) {
        let bits = select(vec2(0u), x[0], holds(i));
        let term = term_of(kind, bits);
        flags |= term.flags;
        if any(term.size != vec2(0u)) {
            lowest = min(lowest, term.shift / 32u);
            highest = max(highest, term.shift / 32u);
        }
        x = shift_pairs(x, bits);
    }
    let end = max_across_lanes(highest) + TERM_LIMBS;
    var limb = min(~max_across_lanes(~lowest), end - 1u);

    // The sign is known only at the end, so both the total and its negation are followed.
    var plus: Window;
    var minus: Window;
    var carry = vec2(0u);
    var negation_carry = 1u;
    // A row that has ended goes on with limbs that only extend its sign.
    for (; any_in_step(limb < end); limb++) {
        var sum = vec2(0u);
        for (var i = 0u; i < ITEMS; i++) {
            let term = term_of(kind, x[0]);
            let up = term.shift - 32u * limb;
            let down = 32u * limb - term.shift;
            let lowered = select(0u, shr64(term.size, down & 63u).x, down < 64u);
            let part = select(lowered, term.size.x << (up & 31u), up < 32u);
            sum = add64(sum, negate64_if(vec2(part, 0u), term.negative));
            x = shift_pairs(x, x[0]);
        }
        let total = total_across_lanes(vec3(sum, flags));
        flags = total.z;
        carry = add64(carry, total.xy);
        plus = pushed(plus, carry.x, limb);
        minus = pushed(minus, ~carry.x + negation_carry, limb);
        negation_carry &= u32(carry.x == 0u);
        carry = vec2(carry.y, op_sar(carry.y, 31u));
    }
    if carry.y >= SIGN { plus = minus; }
    return rounded(kind, plus, carry.y >= SIGN, flags, divisor);
}

// The f32 nearest to units * 2^scale / divisor, where `units` is signed and the divisor is below 2^16.
fn nearest_f32(units: vec2<u32>, scale: i32, divisor: u32) -> u32 {
    let size = negate64_if(units, units.y >= SIGN);
    let zeros = leading_zeros64(size) & 63u;
    let aligned = shl64(size, zeros);
    // Two steps of long division give 30 bits or more. The last bit says whether any was lost.
    let divisor_zeros = countLeadingZeros(divisor) - 16u;
    let normalised = divisor << divisor_zeros;
    let upper = aligned.y / normalised;
    let rest = ((aligned.y - upper * normalised) << 14u) | (aligned.x >> 18u);
    let lower = rest / normalised;
    let quotient = (upper << 14u) | lower | u32(((rest - lower * normalised) | (aligned.x << 14u)) != 0u);
    return pack(units.y & SIGN, scale + i32(176u + divisor_zeros - zeros), quotient);
}

// A sum with the first has 1 as its last place, and a sum with the second has 2^-23.
const COARSE = 12582912.0f;
const FINE = 1.5f;
// A NaN that no result has.
const UNDECIDED = ALL;

// Counts a * b, which is below 2^22, in wholes and in units of 2^-23, with an error of less than one unit.
// Without FUSED, the product must be exact.
fn count_of(a: f32, b: f32) -> vec2<u32> {
    let whole = fenced(fma(a, b, COARSE));
    let fraction = fenced(fma(a, b, real(fenced(COARSE - real(whole)))));
    return vec2(whole, bitcast<u32>(real(fraction) + FINE));
}

// The row's count of ITEMS values in each lane, times 2^scale and over `divisor`. It is UNDECIDED if
// errors leave that open, where a lane that is `inexact` may have some.
fn quotient_of(count: vec2<u32>, inexact: bool, scale: i32, divisor: u32) -> u32 {
    let constants = vec2(fenced(COARSE), fenced(FINE));
    let own = count - ITEMS * constants;
    let units = add64(vec2(own.x << 23u, op_sar(own.x, 9u)), vec2(own.y, op_sar(own.y, 31u)));
    let total = total_across_lanes(vec3(units, u32(inexact)));
    let error = vec2(total.z * row_len, 0u);
    let high = nearest_f32(add64(total.xy, error), scale, divisor);
    if total.z != 0u && high != nearest_f32(add64(total.xy, negate64_if(error, true)), scale, divisor) {
        return UNDECIDED;
    }
    return high;
}

// The biased exponent of a row's largest size. One of 50 or more keeps the scales below in range, and makes
// a flushed subnormal less than the error that is allowed.
fn scale_exponent(doubled_bits: u32) -> u32 { return max(doubled_bits >> 24u, 50u); }

fn row_sum_f32(x: Words, divisor: u32) -> u32 {
# if HARDWARE
    // Doubling drops the sign. Taking 1 more sends a zero to the top, out of the minimum's way.
    var largest = 0u;
    var least = ALL;
  # for i in range(ITEMS)
    largest = max(largest, 2u * x[${i}]);
    least = min(least, 2u * x[${i}] - 1u);
  # endfor
    let top = scale_exponent(max_across_lanes(largest));
    let scale = real((275u - top) << 23u);
    var count = vec2(0u);
  # for i in range(ITEMS)
    count += count_of(real(select(0u, x[${i}], holds(${i}u))), scale);
  # endfor
    let tried = quotient_of(count, (least >> 24u) + 21u < top, i32(top) - 171, divisor);
    if !any_in_step(tried == UNDECIDED || top == 0xFFu) { return tried; }
# endif
    var terms: Pairs;
# for i in range(ITEMS)
    terms[${i}] = vec2(x[${i}], 0u);
# endfor
    return sum_by_limbs(${FOLD_SUM_F32}u, terms, divisor).x;
}

// In `row_squares`, the two factors of each pair are the same.
# for name, second in [["dot", "max_across_lanes(largest.y)"], ["squares", "largest.x"]]
fn row_${name}(x: Pairs, divisor: u32) -> u32 {
  # if FUSED
    var largest = vec2(0u);
    # for i in range(ITEMS)
    largest = max(largest, 2u * x[${i}]);
    # endfor
    largest.x = max_across_lanes(largest.x);
    largest.y = ${second};
    // Each factor is scaled to below 2^11.
    let top = vec2(scale_exponent(largest.x), scale_exponent(largest.y));
    let scales = bitcast<vec2<f32>>((264u - top) << vec2(23u));
    var count = vec2(0u);
    # for i in range(ITEMS)
    let factors${i} = bitcast<vec2<f32>>(select(vec2(0u), x[${i}], holds(${i}u))) * scales;
    count += count_of(real(fenced(factors${i}.x)), real(fenced(factors${i}.y)));
    # endfor
    let tried = quotient_of(count, min(largest.x, largest.y) != 0u, i32(top.x + top.y) - 297, divisor);
    if !any_in_step(tried == UNDECIDED || max(top.x, top.y) == 0xFFu) { return tried; }
  # endif
    return sum_by_limbs(${FOLD_DOT}u, x, divisor).x;
}
# endfor

// A first try at an f64 sum counts each term in two pieces of this many bits, below the top of the row's largest.
const PIECE_BITS = 49u;

// The f64 nearest to `(high * 2^PIECE_BITS + low) * 2^lowest / divisor`, where both pieces are signed and `lowest`
// counts bits of the long integer.
fn nearest_f64(high: vec2<u32>, low: vec2<u32>, lowest: u32, divisor: u32) -> vec2<u32> {
    // The total as 128 bits, whose lower half needs no carry once `low` has given its top bits to `high`.
    let fill = vec2(op_sar(low.y, 31u));
    let upper = add64(high, shr64(low ^ fill, PIECE_BITS) ^ fill);
    let is_negative = upper.y >= SIGN;
    let flip = vec2(op_sar(upper.y, 31u));
    let lower = vec2(low.x, low.y % (1u << (PIECE_BITS - 32u))) | shl64(upper, PIECE_BITS);
    let lower_size = negate64_if(lower, is_negative);
    let borrow = u32(is_negative && all(lower == vec2(0u)));
    let size = vec4(lower_size, add64(shr64(upper ^ flip, 64u - PIECE_BITS), vec2(borrow, 0u)));
    let limbs = shl128(size, lowest % 32u);
    var window: Window;
# for i in range(4)
    window = pushed(window, limbs[${i}], lowest / 32u + ${i}u);
# endfor
    window = pushed(window, (size.w >> 1u) >> (31u - lowest % 32u), lowest / 32u + 4u);
    return rounded(${FOLD_SUM_F64}u, window, is_negative, 0u, divisor);
}

fn row_sum_f64(items: Pairs, divisor: u32) -> vec2<u32> {
    const GUARD = 2u * PIECE_BITS - 53u;
    var largest = 0u;
# for i in range(ITEMS)
    largest = max(largest, 2u * items[${i}].y);
# endfor
    let top = max(max_across_lanes(largest) >> 21u, GUARD + 1u);
    var x = items;
    var high = vec2(0u);
    var low = vec2(0u);
    var inexact = false;
    for (var done = 0u; done < ITEMS; done += 4u) {
# for i in range(4)
        let term${i} = term_of(${FOLD_SUM_F64}u, select(vec2(0u), x[${i}], holds(done + ${i}u)));
        let drop${i} = top - term${i}.shift;
        let kept${i} = shr64(term${i}.size, min(max(drop${i}, GUARD) - GUARD, 63u));
        let part${i} = shl64(kept${i}, GUARD - min(drop${i}, GUARD)) & vec2(ALL, (1u << (PIECE_BITS - 32u)) - 1u);
        low = add64(low, negate64_if(part${i}, term${i}.negative));
        high = add64(high, negate64_if(shr64(term${i}.size, min(drop${i} + 53u - PIECE_BITS, 63u)), term${i}.negative));
        inexact |= drop${i} > GUARD && any(term${i}.size != vec2(0u));
# endfor
# for i in range(ITEMS - 4)
        x[${i}] = x[${i + 4}];
# endfor
    }
    let highs = total_across_lanes(vec3(high, u32(inexact)));
    let lows = total_across_lanes(vec3(low, 0u)).xy;
    // Each term has lost less than one unit. The two ends take turns, so that the code stands only once.
    var error = vec2(highs.z * row_len, 0u);
    var ends: vec4<u32>;
    for (var turn = 0u; turn <= highs.z; turn++) {
        let end = nearest_f64(highs.xy, add64(lows, error), top - GUARD, divisor);
        ends = vec4(end, select(ends.xy, end, turn == 0u));
        error = negate64_if(error, true);
    }
    if !any_in_step(any(ends.xy != ends.zw) || top == 0x7FFu) { return ends.xy; }
    return sum_by_limbs(${FOLD_SUM_F64}u, items, divisor);
}
