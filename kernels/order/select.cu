// Finds the keys at two neighbouring places in each row's sorted order, a digit at a time from the highest.
//
// A pass counts the next digits of the keys that start as a wanted one does. A block that has a whole row makes all
// passes. Where blocks share a row, a launch makes one pass and adds its counts up in memory. Each block first works out
// the digits of the passes that are `known` from those counts, and a last launch of one part only does that.
//
// Parameters:
//   THREADS     Threads in a block.
//   KEY_BITS    The bits of a key.
//   DIGIT_BITS  The bits of a digit. There are at least as many digits as threads.
#include "common/source.cuh"
#include "common/walk.cuh"

struct Arguments {
    // The length of a row, and the first of the two places.
    u64 len, place;
    // The blocks that share a row, and the keys that each takes.
    u64 parts, span;
    u64 known;
    u32* counts;
    u64* out;
};

#if KEY_BITS > 32
typedef u64 Key;
#else
typedef u32 Key;
#endif

constexpr u32 DIGITS = 1 << DIGIT_BITS;
constexpr u32 PASSES = (KEY_BITS + DIGIT_BITS - 1) / DIGIT_BITS;
constexpr Key LARGEST = ~0ull >> (64 - KEY_BITS);

// The digits of a wanted key so far, and its place among the keys that start with them.
struct Wanted {
    Key prefix;
    u32 place;
};

// Adds the digit that `counters` give to a wanted key. All threads must call it.
DEVICE void choose_digit(Wanted& wanted, const u32* counters, u32 shift) {
    constexpr u32 EACH = DIGITS / THREADS;
    const u32 first = threadIdx.x * EACH;
    const u32 place = wanted.place;
    u32 total = 0;
    #pragma unroll
    for (u32 i = 0; i < EACH; i++) total += counters[first + i];
    u32 left = place - block_exclusive_sum<THREADS>(total);
    if (left < total) {
        u32 digit = first;
        while (left >= counters[digit]) left -= counters[digit++];
        wanted = {wanted.prefix | (Key)digit << shift, left};
    }
    __syncthreads();
}

KERNEL(THREADS) select_keys(ARGUMENTS) {
    __shared__ u32 counters[2 * DIGITS];
    __shared__ Wanted wanted[2];
    const u32 row = blockIdx.x / (u32)args.parts;
    const u32 start = blockIdx.x % (u32)args.parts * args.span;
    const Walk walk = {row * args.len + start, 1, (u32)min(args.span, args.len - start), threadIdx.x,
                       THREADS};
    u32* const counts = args.counts + (u64)row * (2 * DIGITS * PASSES + 1);
    u32* const flag = counts + 2 * DIGITS * PASSES;
    if (threadIdx.x < 2) wanted[threadIdx.x] = {0, (u32)min(args.place + threadIdx.x, args.len - 1)};
    Key largest = 0;

    #pragma unroll 1
    for (u32 pass = 0; pass < PASSES; pass++) {
        const bool is_known = pass < args.known;
        u32* const in_memory = counts + 2 * DIGITS * pass;
        for (u32 i = threadIdx.x; i < 2 * DIGITS; i += THREADS) counters[i] = is_known ? in_memory[i] : 0;
        __syncthreads();
        const Key prefixes[2] = {wanted[0].prefix, wanted[1].prefix};
        const u32 shift = max((i32)(KEY_BITS - DIGIT_BITS * (pass + 1)), 0);
        const Key unknown_bits = LARGEST >> DIGIT_BITS * pass;
        if (!is_known) {
            walk.by_fours(source, [&](const Elements& x, u32) {
                const uint2 words = value_of(source, x);
                const Key key = join(words.x, words.y);
                const u32 digit = (key & unknown_bits) >> shift;
                const bool is_first = (key & ~unknown_bits) == prefixes[0];
                const bool is_second = (key & ~unknown_bits) == prefixes[1];
                if (is_first | is_second) atomicAdd(&counters[is_first ? digit : DIGITS + digit], 1);
                largest = max(largest, key);
            });
        }
        __syncthreads();
        if (!is_known && args.parts > 1) {
            for (u32 i = threadIdx.x; i < 2 * DIGITS; i += THREADS) {
                if (counters[i]) atomicAdd(&in_memory[i], counters[i]);
            }
            if (__syncthreads_or(largest == LARGEST) && threadIdx.x == 0) atomicOr(flag, 1);
            return;
        }
        choose_digit(wanted[0], counters, shift);
        choose_digit(wanted[1], counters + (prefixes[0] == prefixes[1] ? 0 : DIGITS), shift);
    }

    const bool has_largest = __syncthreads_or(largest == LARGEST) || (args.known > 0 && *flag);
    if (threadIdx.x < 2) args.out[3ull * row + threadIdx.x] = wanted[threadIdx.x].prefix;
    if (threadIdx.x == 2) args.out[3ull * row + 2] = has_largest;
}
