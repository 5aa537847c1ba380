// Sorts short rows with a bitonic network in shared memory.
//
// A row is padded to 2^log_width entries, and a block takes as many rows as fill its tile. An entry has
// a key's rank and then the key's index in the row, so no two tie and the sort is stable.
// A thread holds the eight entries whose places differ in three neighbouring bits, and
// does the three stages of the network that compare across those bits.
//
// Parameters:
//   THREADS  Threads in a block.
//   PAYLOAD  What moves with each key: PAYLOAD_NONE, PAYLOAD_INDEX or PAYLOAD_VALUES.
#include "order/order.cuh"

constexpr u32 TILE = 8 * THREADS;

// One spare place after every eight keeps the threads out of each other's banks.
constexpr u32 PADDED = TILE + TILE / 8;

#if KEY_BYTES == 4
// The rank is the high word.
typedef u64 Entry;
DEVICE Entry entry_of(Key rank, u32 col) { return join(col, rank); }
DEVICE u32 col_of(Entry entry) { return entry; }

struct Entries {
    Entry entries[PADDED];
    DEVICE Entry get(u32 place) const { return entries[place + place / 8]; }
    DEVICE void put(u32 place, Entry entry) { entries[place + place / 8] = entry; }
};
#else
struct Entry {
    Key rank;
    u32 col;
    DEVICE bool operator>(Entry other) const {
        return rank == other.rank ? col > other.col : rank > other.rank;
    }
};
DEVICE Entry entry_of(Key rank, u32 col) { return {rank, col}; }
DEVICE u32 col_of(Entry entry) { return entry.col; }

struct Entries {
    Key ranks[PADDED];
    u32 cols[PADDED];
    DEVICE Entry get(u32 place) const { return {ranks[place + place / 8], cols[place + place / 8]}; }
    DEVICE void put(u32 place, Entry entry) {
        ranks[place + place / 8] = entry.rank;
        cols[place + place / 8] = entry.col;
    }
};
#endif

struct Arguments {
    Pass pass;
    u64 rows, len, log_width;
};

KERNEL(THREADS) sort_rows(ARGUMENTS) {
    const auto [keys, values, keys_out, values_out] = args.pass;
    const u64 rows = args.rows;
    const u64 len = args.len;
    __shared__ Entries entries;
    const u32 levels = args.log_width;
    const u32 last_col = (1 << levels) - 1;
    const u64 first_row = (u64)blockIdx.x * (TILE >> levels);

    #pragma unroll
    for (u32 place = threadIdx.x; place < TILE; place += THREADS) {
        const u64 row = first_row + (place >> levels);
        const u32 col = place & last_col;
        // Padding has the highest rank.
        const Key rank = row < rows && col < len ? rank_of(read_input(&keys[row * len + col])) : ~(Key)0;
        entries.put(place, entry_of(rank, col));
    }
    __syncthreads();

    for (u32 level = 1; level <= levels; level++) {
        const u32 descending_bit = 1 << level & last_col;
        for (i32 top = level - 1; top >= 0; top -= 3) {
            const u32 low = max(top - 2, 0);
            // The place of the thread's first entry is its index, with three zeros inserted at bit `low`.
            const u32 high_bits = threadIdx.x >> low << (low + 3);
            const u32 low_bits = threadIdx.x & ((1 << low) - 1);
            const u32 first = high_bits | low_bits;
            Entry held[8];
            #pragma unroll
            for (u32 i = 0; i < 8; i++) held[i] = entries.get(first + (i << low));
            #pragma unroll
            for (i32 bit = 2; bit >= 0; bit--) {
                if (low + bit > top) continue;
                #pragma unroll
                for (u32 i = 0; i < 8; i++) {
                    if (i >> bit & 1) continue;
                    const Entry a = held[i];
                    const Entry b = held[i + (1 << bit)];
                    const bool first_is_larger = a > b;
                    const bool descending = ((first + (i << low)) & descending_bit) != 0;
                    const bool swap = first_is_larger != descending;
                    held[i] = swap ? b : a;
                    held[i + (1 << bit)] = swap ? a : b;
                }
            }
            #pragma unroll
            for (u32 i = 0; i < 8; i++) entries.put(first + (i << low), held[i]);
            __syncthreads();
        }
    }

    #pragma unroll
    for (u32 place = threadIdx.x; place < TILE; place += THREADS) {
        const u64 row = first_row + (place >> levels);
        const u32 col = place & last_col;
        const u32 from = col_of(entries.get(place));
        if (row >= rows || col >= len) continue;
        keys_out[row * len + col] = read_input(&keys[row * len + from]);
        if (PAYLOAD == PAYLOAD_INDEX) values_out[row * len + col] = from;
        if (PAYLOAD == PAYLOAD_VALUES) values_out[row * len + col] = read_input(&values[row * len + from]);
    }
}
