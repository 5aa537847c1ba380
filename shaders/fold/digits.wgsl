// An exact sum of f64s or of their products, as one long integer in a thread's private memory.
//
// Its digits have 28 bits and either sign. The highest that is not 0 then gives the sign of the sum, and a carry
// seldom goes far, so the sum can be rounded after every term.
//
// Parameters:
//   PRODUCTS  Whether the terms are products.
//   DIGITS    The number of digits.

const DIGITS = ${DIGITS}u;
const DIGIT_BITS = 28u;
const DIGIT = (1u << DIGIT_BITS) - 1u;
// Two digits lie below the smallest term. UNIT is the place of 2^-1074.
const GUARD_BITS = 2u * DIGIT_BITS;
const UNIT = GUARD_BITS + ${1074 if PRODUCTS else 0}u;
// The high word of an infinite f64.
const INFINITE = 0x7FF00000u;

// Only those from `first_digit` up to `end_digit` can be other than 0.
var<private> digits: array<i32, DIGITS>;
var<private> first_digit: u32 = DIGITS;
var<private> end_digit: u32;
// Whether a term was +infinity, and whether one was -infinity. A NaN counts as both.
var<private> infinities: vec2<u32>;

// Adds an amount of up to 29 bits to a digit, and gives the carry to the next.
fn carry_into(digit: u32, amount: i32) -> i32 {
    let sum = digits[digit] + amount;
    let carry = (sum + (1 << (DIGIT_BITS - 1u))) >> DIGIT_BITS;
    digits[digit] = sum - (carry << DIGIT_BITS);
    return carry;
}

// Ends an addition to the digits from `first` up to `end`, which has left `carry`.
fn carry_on(first: u32, end: u32, carry: i32) {
    var digit = end;
    for (var left = carry; left != 0; digit++) { left = carry_into(digit, left); }
    first_digit = min(first_digit, first);
    end_digit = max(end_digit, digit);
}

// Adds a signed integer of up to 56 bits to a digit.
fn add_long(digit: u32, amount: vec2<u32>) {
    if all(amount == vec2(0u)) { return; }
    let high = bitcast<i32>((amount.y << (32u - DIGIT_BITS)) | (amount.x >> DIGIT_BITS));
    carry_on(digit, digit + 2u, carry_into(digit + 1u, high + carry_into(digit, i32(amount.x & DIGIT))));
}

// A finite f64's size is `significand_of(x) * 2^(place_of(x) - 1074)`.
fn place_of(x: vec2<u32>) -> u32 { return max(magnitude(x.y) >> 20u, 1u) - 1u; }
fn significand_of(x: vec2<u32>) -> vec2<u32> { return vec2(x.x, magnitude(x.y) - (place_of(x) << 20u)); }
// A word that orders as the size does, and is 0 only for 0.
fn size_key(x: vec2<u32>) -> u32 { return magnitude(x.y) | min(x.x, 1u); }

fn note_special(sign: u32, is_nan: bool) {
    infinities |= vec2(u32((sign < SIGN) | is_nan), u32((sign >= SIGN) | is_nan));
}

# set WORDS = 4 if PRODUCTS else 2
// Adds the integer with these words, times 2^place, with the sign of the top bit of `sign`.
fn add_integer(words: vec${WORDS}<u32>, place: u32, sign: u32) {
    let digit = place / DIGIT_BITS;
    let shift = place % DIGIT_BITS;
    let factor = (bitcast<i32>(sign) >> 31u) | 1;
    let word0 = words[0] << shift;
# for i in range(1, WORDS + 1)
    let word${i} = ((words[${i - 1}] >> 1u) >> (31u - shift))${" | (words[" ~ i ~ "] << shift)" if i < WORDS else ""};
# endfor
    var carry = carry_into(digit, factor * i32(word0 & DIGIT));
# for i in range(1, WORDS + 1)
    let bits${i} = (word${i - 1} >> ${32 - 4 * i}u) | (word${i} << ${4 * i}u);
    carry = carry_into(digit + ${i}u, factor * i32(bits${i} & DIGIT) + carry);
# endfor
    carry_on(digit, digit + ${WORDS + 1}u, carry);
}

# if PRODUCTS
fn add_term(term: vec4<u32>) {
    let keys = vec2(size_key(term.xy), size_key(term.zw));
    let has_zero = min(keys.x, keys.y) == 0u;
    if max(keys.x, keys.y) >= INFINITE {
        note_special(term.y ^ term.w, has_zero | (max(keys.x, keys.y) > INFINITE));
        return;
    }
    if has_zero { return; }
    let x = significand_of(term.xy);
    let y = significand_of(term.zw);
    let lowest = mul64(x.x, y.x);
    // The high words have only 21 bits, so this cannot overflow.
    let middle = add64(add64(mul64(x.x, y.y), mul64(x.y, y.x)), vec2(lowest.y, 0u));
    let product = vec4(lowest.x, middle.x, add64(mul64(x.y, y.y), vec2(middle.y, 0u)));
    add_integer(product, GUARD_BITS + place_of(term.xy) + place_of(term.zw), term.y ^ term.w);
}
# else
fn add_term(term: vec4<u32>) {
    let key = size_key(term.xy);
    if key >= INFINITE {
        note_special(term.y, key > INFINITE);
    } else if key != 0u {
        add_integer(significand_of(term.xy), UNIT + place_of(term.xy), term.y);
    }
}
# endif

// The sign of the digits below `end`.
fn sign_below(end: u32) -> i32 {
    for (var digit = end; digit > first_digit; digit--) {
        if digits[digit - 1u] != 0 { return sign(digits[digit - 1u]); }
    }
    return 0;
}

// The bits of the nearest f64.
fn rounded() -> vec2<u32> {
    if all(infinities != vec2(0u)) { return vec2(0u, 0x7FF80000u); }
    if any(infinities != vec2(0u)) { return vec2(0u, INFINITE | select(0u, SIGN, infinities.y != 0u)); }
    while end_digit > first_digit && digits[end_digit - 1u] == 0 { end_digit--; }
    if end_digit <= first_digit { return vec2(0u); }

    // The top three digits have 55 bits or more, so the lower ones can only break a tie.
    let base = end_digit - 3u;
    let factor = (digits[base + 2u] >> 31u) | 1;
    let third = factor * digits[base];
    let second = factor * digits[base + 1u] + (third >> 31u);
    let first = u32(factor * digits[base + 2u] + (second >> 31u));
    let upper = vec2((first << DIGIT_BITS) | (bitcast<u32>(second) & DIGIT), first >> (32u - DIGIT_BITS));
    let zeros = leading_zeros64(upper);
    let lower = vec2(0u, bitcast<u32>(third) << (32u - DIGIT_BITS));
    let top = shl64(upper, zeros) | shr64(lower, 64u - zeros);
    let is_cut = shl64(lower, zeros).y != 0u;

    let biased = bitcast<i32>(base * DIGIT_BITS + DIGIT_BITS + 12u - zeros - UNIT);
    // These are the significand, one more bit, and whether any lies below that.
    let bits = shr_sticky64(vec2(top.x | u32(is_cut), top.y), u32(10 - min(biased, 1)));
    var rounds_up = (bits.x & 3u) == 3u;
    if (bits.x & 3u) == 2u { rounds_up = 2 * factor * sign_below(base) + i32((bits.x >> 2u) & 1u) > 0; }
    let size = add64(shr64(bits, 2u), vec2(u32(rounds_up), u32(clamp(biased, 1, 2047) - 1) << 20u));
    return select(size, vec2(0u, INFINITE), size.y >= INFINITE) | vec2(0u, bitcast<u32>(factor) & SIGN);
}
