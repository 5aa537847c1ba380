// The folds. A thread feeds elements to an Accumulator, and threads and blocks then merge States.
// Merging is associative and commutative, and the state of no elements is all zeros.
//
// Parameters:
//   FOLD          Which fold to do: one of the FOLD_ values.
//   STATE_WORDS   The 32-bit words in a State.
//   RESULT_WORDS  The 32-bit words in a value of the source.
#pragma once
#include "common/common.cuh"

struct State {
    u32 word[STATE_WORDS];
};

#if FOLD == FOLD_SUM_F32 || FOLD == FOLD_DOT || FOLD == FOLD_SUM_F64
#include "fold/exact.cuh"
#else

// Words 0 and 1 are the value. For FOLD_ARG_MAX, words 2 and 3 are its index.
DEVICE u64 pair(const State& state, u32 first) { return join(state.word[first], state.word[first + 1]); }

DEVICE void merge(State& a, const State& b) {
#if FOLD == FOLD_ADD
    const uint2 sum = split(pair(a, 0) + pair(b, 0));
    a = {{sum.x, sum.y}};
#elif FOLD == FOLD_MAX
    if (pair(b, 0) > pair(a, 0)) a = b;
#else
    // In a tie, the lower index wins.
    if (pair(b, 0) > pair(a, 0) || (pair(b, 0) == pair(a, 0) && pair(b, 2) < pair(a, 2))) a = b;
#endif
}

// The last two words are the result: the index for FOLD_ARG_MAX, and otherwise the value.
DEVICE u64 result_of(const State& state, u64) { return pair(state, STATE_WORDS - 2); }

struct Accumulator {
    u64 value = 0;
    // Where in the span the largest value first occurs.
    u32 place = 0;

    // `at` counts from the start of the block's span, and ascends.
    DEVICE void take(uint2 element, u32 at) {
        const u64 x = join(element.x, element.y);
        if (FOLD == FOLD_ADD) {
            value += x;
        } else if (RESULT_WORDS == 1 ? element.x > (u32)value : x > value) {
            value = x;
            place = at;
        }
    }

    DEVICE State state(u64 span_start) const {
#if FOLD == FOLD_ARG_MAX
        // If every value is 0, the first index is 0.
        const uint2 index = split(value ? span_start + place : 0);
        return {{split(value).x, split(value).y, index.x, index.y}};
#else
        return {{split(value).x, split(value).y}};
#endif
    }
};

#endif
