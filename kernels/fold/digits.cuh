// An exact sum of f64s or of their products, as one long integer in a thread's local memory.
//
// Its digits have 28 bits and either sign. The highest that is not 0 then gives the sign of the sum, and a carry
// seldom goes far, so the sum can be rounded after every term.
//
// Parameters:
//   PRODUCTS  Whether the terms may be products.
//   DIGITS    The number of digits.
#pragma once
#include "common/ops.cuh"

constexpr u32 DIGIT_BITS = 28;
constexpr u32 DIGIT = (1 << DIGIT_BITS) - 1;
// Two digits lie below the smallest term. UNIT is the place of 2^-1074.
constexpr u32 GUARD_BITS = 2 * DIGIT_BITS;
constexpr u32 UNIT = GUARD_BITS + (PRODUCTS ? 1074 : 0);
constexpr u64 INFINITY_F64 = 0x7FFull << 52;

// A finite f64's size is `significand * 2^(place - 1074)`.
struct Unpacked {
    u64 significand;
    u32 place;

    DEVICE Unpacked(f64 x) {
        const u64 size = bits_of(x) << 1 >> 1;
        place = max((u32)(size >> 52), 1u) - 1;
        significand = size - ((u64)place << 52);
    }
    DEVICE bool is_finite() const { return place < 2046; }
};

struct Digits {
    // Only those from `first` up to `end` have been set. The others count as 0.
    i32 digits[DIGITS];
    u32 first = 0, end = 0;
    // Whether a term was +infinity, and whether one was -infinity. A NaN counts as both.
    bool has_plus = false, has_minus = false;

    DEVICE i32 at(u32 digit) const { return digit >= first && digit < end ? digits[digit] : 0; }

    // Makes sure that the digits from `from` up to `to` have been set.
    DEVICE void reach(u32 from, u32 to) {
        if (first == end) first = end = from;
        #pragma unroll 1
        while (first > from) digits[--first] = 0;
        #pragma unroll 1
        while (end < to) digits[end++] = 0;
    }

    // Adds `amount` to a digit, and gives the carry to the next.
    DEVICE i32 carry_into(u32 digit, i32 amount) {
        const i32 sum = digits[digit] + amount;
        const i32 carry = (sum + (1 << (DIGIT_BITS - 1))) >> DIGIT_BITS;
        digits[digit] = sum - carry * (1 << DIGIT_BITS);
        return carry;
    }

    // Adds COUNT amounts of up to 29 bits, to the digits from `digit` on.
    template <u32 COUNT> DEVICE void add_digits(u32 digit, const i32 (&amounts)[COUNT]) {
        if (digit < first || digit + COUNT > end) reach(digit, digit + COUNT);
        i32 carry = 0;
        #pragma unroll
        for (u32 i = 0; i < COUNT; i++) carry = carry_into(digit + i, amounts[i] + carry);
        #pragma unroll 1
        for (digit += COUNT; carry; digit++) {
            reach(digit, digit + 1);
            carry = carry_into(digit, carry);
        }
    }

    // Adds an integer of up to 56 bits to a digit.
    DEVICE void add_long(u32 digit, i64 amount) {
        if (amount) add_digits(digit, {(i32)(amount & DIGIT), (i32)(amount >> DIGIT_BITS)});
    }

    DEVICE void note_special(f64 x) {
        has_plus |= !(x < 0.0);
        has_minus |= !(x > 0.0);
    }

    DEVICE void add(f64 x) {
        const Unpacked term(x);
        if (!term.is_finite()) return note_special(x);
        if (term.significand == 0) return;
        const u32 place = UNIT + term.place, shift = place % DIGIT_BITS;
        const i32 sign = (i64)bits_of(x) >> 63 | 1;
        const u64 rest = term.significand >> (DIGIT_BITS - shift);
        add_digits(place / DIGIT_BITS, {sign * (i32)((u32)term.significand << shift & DIGIT),
                                        sign * (i32)(rest & DIGIT), sign * (i32)(rest >> DIGIT_BITS)});
    }

    DEVICE void add_product(f64 a, f64 b) {
        const Unpacked x(a), y(b);
        if (!x.is_finite() || !y.is_finite()) return note_special(a * b);
        if (x.significand == 0 || y.significand == 0) return;
        const u32 place = GUARD_BITS + x.place + y.place, shift = place % DIGIT_BITS;
        const i32 sign = (i64)(bits_of(a) ^ bits_of(b)) >> 63 | 1;
        const u64 low = x.significand * y.significand, high = __umul64hi(x.significand, y.significand);
        // These are the bits from the second digit on, and from the fourth on.
        const u32 down = DIGIT_BITS - shift;
        const u64 second = low >> down | high << (64 - down);
        const u64 fourth = second >> 2 * DIGIT_BITS | high >> down << (64 - 2 * DIGIT_BITS);
        add_digits(place / DIGIT_BITS, {sign * (i32)((u32)low << shift & DIGIT), sign * (i32)(second & DIGIT),
                                        sign * (i32)(second >> DIGIT_BITS & DIGIT),
                                        sign * (i32)(fourth & DIGIT), sign * (i32)(fourth >> DIGIT_BITS)});
    }

    // Whether its finite terms add up to 0.
    DEVICE bool is_zero() {
        #pragma unroll 1
        while (end > first && digits[end - 1] == 0) end--;
        return end == first;
    }

    // The sign of the digits below `digit`.
    DEVICE i32 sign_below(u32 digit) const {
        #pragma unroll 1
        for (; digit > first; digit--) {
            if (digits[digit - 1]) return digits[digit - 1] >> 31 | 1;
        }
        return 0;
    }

    // The bits of the nearest f64.
    DEVICE u64 rounded() {
        if (has_plus && has_minus) return 0x7FF8ull << 48;
        if (has_plus || has_minus) return INFINITY_F64 | (u64)has_minus << 63;
        if (is_zero()) return 0;
        // The top three digits have 55 bits or more, so the lower ones can only break a tie.
        const u32 base = end - 3;
        const i32 sign = digits[end - 1] >> 31 | 1;
        const i32 third = sign * at(base);
        const u64 upper =
            (i64)(sign * digits[end - 1]) * (1 << DIGIT_BITS) + sign * at(base + 1) - (third < 0);
        const u32 zeros = __clzll(upper);
        const u64 lower = (u64)(third & DIGIT) << (64 - DIGIT_BITS);
        const u64 top = upper << zeros | lower >> (64 - zeros);

        const i32 biased = base * DIGIT_BITS + DIGIT_BITS + 12 - zeros - UNIT;
        const u32 dropped = 12 - min(biased, 1);
        const u64 kept = dropped < 64 ? top >> dropped : 0;
        const u64 rest = dropped > 64 ? 0 : top << (64 - dropped) | (lower << zeros != 0);
        bool rounds_up = rest > 1ull << 63;
        if (rest == 1ull << 63) rounds_up = 2 * sign * sign_below(base) + (i32)(kept & 1) > 0;
        const u64 size = ((u64)(min(max(biased, 1), 2047) - 1) << 52) + kept + rounds_up;
        return min(size, INFINITY_F64) | (u64)(sign < 0) << 63;
    }
};
