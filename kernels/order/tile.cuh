// Ordering a tile of keys by one 8-bit digit, stably, in shared memory.
//
// A warp holds WARP * ITEMS neighbouring keys, and a lane every 32nd of those. Thread d looks after digit d.
//
// Parameters:
//   THREADS  Threads in a block: at least 256.
//   ITEMS    The keys that a thread takes.
#pragma once
#include "order/order.cuh"

constexpr u32 DIGITS = 256;
constexpr u32 WARPS = THREADS / WARP;
constexpr u32 TILE = THREADS * ITEMS;

// A key, with its payload if there is one.
struct Item {
    Key key;
    u32 value;
};

// Items in shared memory. Two words move as one.
struct Items {
#if PAYLOAD == PAYLOAD_NONE
    Key keys[TILE];
    DEVICE void put(u32 place, Item item) { keys[place] = item.key; }
    DEVICE Item get(u32 place) const { return {keys[place], 0}; }
#elif KEY_BYTES == 4
    uint2 pairs[TILE];
    DEVICE void put(u32 place, Item item) { pairs[place] = make_uint2(item.key, item.value); }
    DEVICE Item get(u32 place) const {
        const uint2 pair = pairs[place];
        return {pair.x, pair.y};
    }
#else
    Key keys[TILE];
    u32 values[TILE];
    DEVICE void put(u32 place, Item item) {
        keys[place] = item.key;
        values[place] = item.value;
    }
    DEVICE Item get(u32 place) const { return {keys[place], values[place]}; }
#endif
};

struct Shared {
    Items ordered;
    // First each warp's count of each digit, then the place of its next key with that digit.
    u32 places[WARPS][DIGITS];
    // For each digit, a bit for each lane that holds it now.
    u32 masks[WARPS][DIGITS];
    // What turns a place in the tile into a place in the output.
    u32 shifts[DIGITS];
};

// The lanes of the warp that hold the same digit.
DEVICE u32 peers_of(u32 digit) {
    u32 peers = ALL_LANES;
    #pragma unroll
    for (u32 bit = 0; bit < 8; bit++) {
        u32 alike;
        asm volatile("{ .reg .pred set; .reg .b32 b; and.b32 b, %1, %2; setp.ne.u32 set, b, 0;"
                     "vote.ballot.sync.b32 %0, set, 0xFFFFFFFF; @!set not.b32 %0, %0; }"
                     : "=r"(alike)
                     : "r"(digit), "r"(1 << bit));
        peers &= alike;
    }
    return peers;
}

// A thread's part of a tile. Unless it is FULL, places past the end count as the highest digit, and so stay past
// the end.
template <bool FULL> struct Tile {
    Shared& shared;
    // The keys in the tile, and which byte of their ranks is the digit.
    const u32 len;
    u32 byte;
    Item items[ITEMS];
    // In the thread of a digit, each warp's count of it.
    u32 counts[WARPS];

    static DEVICE bool has_digit() { return threadIdx.x < DIGITS; }
    // Where in the tile item `i` stands.
    static DEVICE u32 place_of(u32 i) {
        return threadIdx.x / WARP * WARP * ITEMS + threadIdx.x % WARP + i * WARP;
    }
    DEVICE bool exists(u32 i) const { return FULL || place_of(i) < len; }

    DEVICE u32 digit_of(Key key) const {
        const uint2 rank = split(rank_of(key));
        // This picks one byte of the two words.
        const u32 picked = __byte_perm(rank.x, rank.y, 0x4440 + byte);
        return KEY_BYTES == 4 ? picked : picked & 0xFF;
    }

    DEVICE u32 own_digit(u32 i) const { return exists(i) ? digit_of(items[i].key) : DIGITS - 1; }

    // Reads the keys from `first` on. With no values, a key's payload is its place plus `first_index`.
    DEVICE void load(const Pass& pass, u32 first, u32 first_index) {
        #pragma unroll
        for (u32 i = 0; i < ITEMS; i++) {
            items[i] = {exists(i) ? read_input(pass.keys + first + place_of(0) + i * WARP) : 0,
                        first_index + place_of(i)};
            if (HAS_PAYLOAD && pass.values && exists(i)) {
                items[i].value = read_input(pass.values + first + place_of(0) + i * WARP);
            }
        }
    }

    // The same for 32-bit keys that each stand beside their payload.
    DEVICE void load_pairs(const uint2* pairs) {
        #pragma unroll
        for (u32 i = 0; i < ITEMS; i++) {
            const uint2 pair = exists(i) ? read_input(pairs + place_of(0) + i * WARP) : uint2();
            items[i] = {pair.x, pair.y};
        }
    }

    // How many keys have this thread's digit.
    DEVICE u32 count() {
        u32* places = shared.places[threadIdx.x / WARP];
        #pragma unroll
        for (u32 i = threadIdx.x % WARP; i < DIGITS; i += WARP) {
            shared.masks[threadIdx.x / WARP][i] = 0;
            places[i] = 0;
        }
        __syncwarp();
        #pragma unroll
        for (u32 i = 0; i < ITEMS; i++) atomicAdd(&places[own_digit(i)], 1);
        __syncthreads();
        u32 total = 0;
        if (has_digit()) {
            #pragma unroll
            for (u32 w = 0; w < WARPS; w++) {
                counts[w] = shared.places[w][threadIdx.x];
                total += counts[w];
            }
        }
        return total;
    }

    // Moves each item to its place in `shared.ordered`, where this thread's digit begins at `start`. A barrier
    // must follow.
    DEVICE void order(u32 start) {
        if (has_digit()) {
            #pragma unroll
            for (u32 w = 0; w < WARPS; w++) {
                shared.places[w][threadIdx.x] = start;
                start += counts[w];
            }
        }
        __syncthreads();

        u32* places = shared.places[threadIdx.x / WARP];
        u32* masks = shared.masks[threadIdx.x / WARP];
        const u32 lane = threadIdx.x % WARP;
        const u32 lower_lanes = (1u << lane) - 1;
        #pragma unroll
        for (u32 i = 0; i < ITEMS; i++) {
            const u32 digit = own_digit(i);
            // Ballots and shared memory take turns at finding equal digits, as they use different
            // units. On an H100, `sort/2^28` takes a tenth longer with shared memory alone.
            const bool by_memory = i % 3 == 0;
            if (by_memory) {
                atomicOr(&masks[digit], 1u << lane);
                __syncwarp();
            }
            const u32 peers = by_memory ? masks[digit] : peers_of(digit);
            const u32 place = places[digit] + __popc(peers & lower_lanes);
            __syncwarp();
            const bool is_last_peer = peers >> lane == 1;
            if (is_last_peer) {
                places[digit] = place + 1;
                if (by_memory) masks[digit] = 0;
            }
            __syncwarp();
            shared.ordered.put(place, items[i]);
        }
    }
};
