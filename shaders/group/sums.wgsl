// One thread's exact sum of floats or of their products, in integers.
//
// Parameters:
//   FOLD   FOLD_SUM_F32, FOLD_DOT, FOLD_SUM_F64 or FOLD_DOT_F64.
//   LIMBS  The limbs of 32 bits that any sum fits in.
# set SIZE_WORDS = 1 if FOLD == FOLD_SUM_F32 else 4 if FOLD == FOLD_DOT_F64 else 2
// The words by which a short sum is longer than a term.
# set SPARE_WORDS = 3 if FOLD == FOLD_SUM_F64 else 2
# set WORDS = SIZE_WORDS + SPARE_WORDS

// An element as `size << shift`. The sign is all ones if it is negative. Its flags are 0 unless it is infinite or NaN.
struct Addend { size: vec4<u32>, shift: u32, sign: u32, flags: u32 }

fn addend_of(x: vec4<u32>) -> Addend {
# if FOLD == FOLD_DOT_F64
    let a = term_of(${FOLD_SUM_F64}u, x.xy);
    let b = term_of(${FOLD_SUM_F64}u, x.zw);
    let lowest = mul64(a.size.x, b.size.x);
    // The high words have only 21 bits, so this cannot overflow.
    let middle = add64(add64(mul64(a.size.x, b.size.y), mul64(a.size.y, b.size.x)), vec2(lowest.y, 0u));
    let size = vec4(lowest.x, middle.x, add64(mul64(a.size.y, b.size.y), vec2(middle.y, 0u)));
    let is_negative = a.negative != b.negative;
    var flags = 0u;
    if max(a.shift, b.shift) == 0x7FFu {
        let both = PLUS_INFINITY | MINUS_INFINITY;
        let is_nan = max(a.flags, b.flags) == both || all(size == vec4(0u));
        flags = select(select(PLUS_INFINITY, MINUS_INFINITY, is_negative), both, is_nan);
    }
    return Addend(size, a.shift + b.shift, select(0u, ALL, is_negative), flags);
# else
    let term = term_of(${FOLD}u, x.xy);
    return Addend(vec4(term.size, 0u, 0u), term.shift, select(0u, ALL, term.negative), term.flags);
# endif
}

// A term's shift may be this far above the base of a short sum.
const REACH = ${32 * SPARE_WORDS - 4}u;
const NO_BASE = 1u << 16u;

// A sum in a few registers, of up to 1024 terms that lie within reach of its base. Unless it is given one, that is near
// the first term that is not 0. Its words are in two's complement, from bit `base` up. It notes any other term, and the
// sum must then be made again.
struct ShortSum {
# for i in range(WORDS)
    word${i}: u32,
# endfor
    base: u32,
    is_wide: bool,
    // The least shift of a term that is not 0.
    lowest: u32,
}

fn short_zero(base: u32) -> ShortSum {
    var sum: ShortSum;
    sum.base = base;
    sum.lowest = NO_BASE;
    return sum;
}

fn plus(old: ShortSum, element: vec4<u32>) -> ShortSum {
    let term = addend_of(element);
    let is_zero = (term.size.x | term.size.y | term.size.z | term.size.w) == 0u;
    var sum: ShortSum;
    sum.base = select(old.base, max(term.shift, REACH / 2u) - REACH / 2u, (old.base == NO_BASE) & !is_zero);
    sum.lowest = select(min(old.lowest, term.shift), old.lowest, is_zero);
    let offset = term.shift - sum.base;
    sum.is_wide = old.is_wide | (term.flags != 0u) | (!is_zero & (offset >= REACH));

    let bits = offset % 32u;
    let shifted0 = term.size[0] << bits;
# for i in range(1, SIZE_WORDS)
    let shifted${i} = (term.size[${i}] << bits) | ((term.size[${i - 1}] >> 1u) >> (31u - bits));
# endfor
    let shifted${SIZE_WORDS} = (term.size[${SIZE_WORDS - 1}] >> 1u) >> (31u - bits);
    var carry = term.sign & 1u;
# for i in range(WORDS)
    var word${i} = 0u;
  # for words in range(SPARE_WORDS) if words <= i and i - words <= SIZE_WORDS
    word${i} = select(word${i}, shifted${i - words}, offset / 32u == ${words}u);
  # endfor
    word${i} ^= term.sign;
    sum.word${i} = old.word${i} + word${i} + carry;
    carry = ((old.word${i} & word${i}) | ((old.word${i} | word${i}) & ~sum.word${i})) >> 31u;
# endfor
    return sum;
}

fn sign_of(sum: ShortSum) -> u32 { return select(0u, ALL, sum.word${WORDS - 1} >= SIGN); }

// The same sum with no sign.
fn size_of(sum: ShortSum) -> ShortSum {
    var size = sum;
    var carry = sign_of(sum) & 1u;
# for i in range(WORDS)
    size.word${i} = (sum.word${i} ^ sign_of(sum)) + carry;
    carry &= u32(size.word${i} == 0u);
# endfor
    return size;
}

// The bits of the float nearest to the sum over `divisor`.
fn nearest_short(sum: ShortSum, divisor: u32) -> vec2<u32> {
    let size = size_of(sum);
    var window: Window;
# for i in range(WORDS)
    window = pushed(window, size.word${i}, ${i}u);
# endfor
    return rounded_from(sum.base, ${FOLD}u, window, sign_of(sum) != 0u, 0u, divisor);
}

// Any sum. Limb `i` counts units of 2^(32 i), a spare one takes the high word of the last, and the flags follow. It
// stands in the functions that need it, so that no other thread has to clear it. FXC cannot write to an array in a
// struct at a varying index.
alias LongSum = array<vec2<u32>, ${LIMBS + 2}>;
const FLAGS = LIMBS + 1u;

// FXC copies the whole sum for each call that is given it, and would take minutes if this were a function.
# macro add_word(word, shift, sign)
    if ${word} != 0u {
        let shift = ${shift};
        let amount = negate64_if(shl64(vec2(${word}, 0u), shift % 32u), ${sign} != 0u);
        (*sum)[shift / 32u] = add64((*sum)[shift / 32u], vec2(amount.x, 0u));
        (*sum)[shift / 32u + 1u] = add64((*sum)[shift / 32u + 1u], extended(amount.y));
    }
# endmacro

fn add_element(sum: ptr<function, LongSum>, element: vec4<u32>) {
    let term = addend_of(element);
    (*sum)[FLAGS].x |= term.flags;
    if term.flags != 0u { return; }
# for i in range(SIZE_WORDS)
    ${add_word("term.size[" ~ i ~ "]", "term.shift + " ~ (32 * i) ~ "u", "term.sign")}
# endfor
}

fn add_short(sum: ptr<function, LongSum>, other: ShortSum) {
    let size = size_of(other);
# for i in range(WORDS)
    ${add_word("size.word" ~ i, "other.base + " ~ (32 * i) ~ "u", "sign_of(other)")}
# endfor
}

// Adds a total, and says whether that has been added to.
fn add_total(sum: ptr<function, LongSum>, line: u32) -> bool {
    var seen = cell_at(line, LIMBS);
    (*sum)[FLAGS].x |= seen & ~TOUCHED;
    for (var limb = 0u; limb < LIMBS; limb++) {
        let cell = cell_at(line, limb);
        (*sum)[limb] = add64((*sum)[limb], extended(cell));
        seen |= cell;
    }
    return seen != 0u;
}

fn nearest_long(sum: ptr<function, LongSum>, divisor: u32) -> vec2<u32> {
    var carry = vec2(0u);
    for (var limb = 0u; limb <= LIMBS; limb++) { carry = extended(add64(carry, (*sum)[limb]).y); }
    let is_negative = carry.y != 0u;
    carry = vec2(0u);
    var window: Window;
    for (var limb = 0u; limb <= LIMBS; limb++) {
        let total = add64(carry, negate64_if((*sum)[limb], is_negative));
        window = pushed(window, total.x, limb);
        carry = extended(total.y);
    }
    return rounded(${FOLD}u, window, is_negative, (*sum)[FLAGS].x, divisor);
}
