// A least-significant-digit radix sort with one sweep over the keys for each 8-bit digit.
//
// `histogram` counts all four digits in one read. In a `sweep`, a block counts its tile's digits
// and publishes the counts, orders the tile stably in shared memory, learns how many keys of each
// digit come before it by looking back at the earlier tiles, and scatters each digit's run.
//
// Parameters:
//   THREADS            Threads in a block of `sweep`: at least 256.
//   RESIDENT           The blocks of `sweep` that must fit on one multiprocessor.
//   ITEMS              The keys that a thread of `sweep` takes.
//   HISTOGRAM_THREADS  Threads in a block of `histogram`.
//   LONG_STATUS        Whether a count of keys may need more than 30 bits.
//   PAYLOAD            What moves with each key: PAYLOAD_NONE, PAYLOAD_INDEX or PAYLOAD_VALUES.
#include "order/order.cuh"

constexpr u32 DIGITS = 256;

// What a tile publishes for one digit. It is 0 until then, and afterwards a count with one of two flags.
// The count covers either that tile alone, or every tile up to and including it.
#if LONG_STATUS
typedef u64 Status;
#else
typedef u32 Status;
#endif
constexpr Status UP_TO_HERE = (Status)1 << (8 * sizeof(Status) - 1);
constexpr Status THIS_TILE = UP_TO_HERE >> 1;

struct Arguments {
    // With no `values`, a key's payload is its index.
    Pass pass;
    u64 len, tiles;
    // How often each value of each of the four digits occurs.
    u32* totals;
    // The keys that a block of `histogram` takes: at most 2^19.
    u64 per_block;
    // Which byte of the rank a sweep sorts by.
    u64 byte;
    // A count of the tiles that the sweep's blocks have taken, which starts at 0.
    u32* tiles_taken;
    // A launch clears the statuses of the sweep that follows it.
    Status* statuses;
    Status* next_statuses;
};

KERNEL(HISTOGRAM_THREADS) histogram(ARGUMENTS) {
    wait_for_previous_kernel();
    // Each word holds two 16-bit counters. There are COPIES copies, so that few lanes meet in one bank.
    constexpr u32 COPIES = 16;
    constexpr u32 BATCH = 4;
    __shared__ u32 counts[2 * DIGITS][COPIES];
    for (u32 i = threadIdx.x; i < 2 * DIGITS * COPIES; i += HISTOGRAM_THREADS) {
        counts[i / COPIES][i % COPIES] = 0;
    }
    for (u64 i = thread_index(); i < args.tiles * DIGITS; i += gridDim.x * HISTOGRAM_THREADS) {
        args.next_statuses[i] = 0;
    }
    __syncthreads();

    const auto count = [&](u32 key) {
        const u32 rank = rank_of(key);
        #pragma unroll
        for (u32 byte = 0; byte < 4; byte++) {
            const u32 digit = rank >> 8 * byte & 0xFF;
            const u32 increment = 1 << byte % 2 * 16;
            atomicAdd(&counts[byte / 2 * DIGITS + digit][threadIdx.x % COPIES], increment);
        }
    };
    const u32* const keys = args.pass.keys + blockIdx.x * args.per_block;
    const u32 len = min(args.per_block, args.len - blockIdx.x * args.per_block);
    u32 done = 0;
    for (; done + 4 * BATCH * HISTOGRAM_THREADS <= len; done += 4 * BATCH * HISTOGRAM_THREADS) {
        uint4 four[BATCH];
        #pragma unroll
        for (u32 i = 0; i < BATCH; i++) {
            four[i] = read_input((const uint4*)(keys + done) + i * HISTOGRAM_THREADS + threadIdx.x);
        }
        #pragma unroll
        for (u32 i = 0; i < BATCH; i++) {
            count(four[i].x);
            count(four[i].y);
            count(four[i].z);
            count(four[i].w);
        }
    }
    for (u32 i = done + threadIdx.x; i < len; i += HISTOGRAM_THREADS) count(keys[i]);
    __syncthreads();

    for (u32 i = threadIdx.x; i < 2 * DIGITS; i += HISTOGRAM_THREADS) {
        u32 low = 0;
        u32 high = 0;
        #pragma unroll
        for (u32 copy = 0; copy < COPIES; copy++) {
            const u32 both = counts[i][(copy + i / 2) % COPIES];
            low += both & 0xFFFF;
            high += both >> 16;
        }
        u32* total = args.totals + i / DIGITS * 2 * DIGITS + i % DIGITS;
        if (low) atomicAdd(total, low);
        if (high) atomicAdd(total + DIGITS, high);
    }
}

constexpr u32 WARPS = THREADS / WARP;
constexpr u32 TILE = THREADS * ITEMS;
// The earlier tiles that `look_back` inspects at once.
constexpr u32 LOOK_BACK = 4;

// A key, with its payload if there is one.
#if PAYLOAD != PAYLOAD_NONE
typedef uint2 Item;
DEVICE u32 key_of(Item item) { return item.x; }
#else
typedef u32 Item;
DEVICE u32 key_of(Item item) { return item; }
#endif

struct Shared {
    Item ordered[TILE];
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

// How many keys with this thread's digit the output has before this tile's.
DEVICE u32 look_back(const Status* statuses, u32 tile) {
    const volatile Status* status = statuses + (u64)tile * DIGITS + threadIdx.x;
    u32 before = 0;
    // Tiles finish faster than one load returns, so several are inspected at once.
    for (u32 left = tile;; left -= LOOK_BACK, status -= LOOK_BACK * DIGITS) {
        Status seen[LOOK_BACK];
        #pragma unroll
        for (i32 i = 0; i < LOOK_BACK; i++) seen[i] = i < left ? status[-(i + 1) * (i32)DIGITS] : 0;
        #pragma unroll
        for (i32 i = 0; i < LOOK_BACK; i++) {
            while (seen[i] == 0) seen[i] = status[-(i + 1) * (i32)DIGITS];
            before += seen[i] & (THIS_TILE - 1);
            if (seen[i] & UP_TO_HERE) return before;
        }
    }
}

// In the last tile, places past the end count as the highest digit, and so stay past the end.
template <bool FULL> DEVICE void sweep_tile(const Arguments& args, u32 tile, Shared& shared) {
    const u32 warp = threadIdx.x / WARP;
    const u32 lane = threadIdx.x % WARP;
    const u32 first = tile * TILE;
    const u32 len = FULL ? TILE : args.len - first;
    // The place in the tile of this thread's first item. Its others follow, a warp apart.
    const u32 mine = warp * WARP * ITEMS + lane;
    // This makes `__byte_perm` pick one byte and fill the rest with zeros.
    const u32 selector = 0x4440 + args.byte;
    const auto digit_of = [&](Item item) { return __byte_perm(rank_of(key_of(item)), 0, selector); };
    const auto exists = [&](u32 i) { return FULL || mine + i * WARP < len; };

    Item items[ITEMS];
    #pragma unroll
    for (u32 i = 0; i < ITEMS; i++) {
        const u32 key = exists(i) ? read_input(args.pass.keys + first + mine + i * WARP) : 0;
#if PAYLOAD != PAYLOAD_NONE
        items[i] = make_uint2(key, first + mine + i * WARP);
        if (args.pass.values && exists(i)) {
            items[i].y = read_input(args.pass.values + first + mine + i * WARP);
        }
#else
        items[i] = key;
#endif
    }
    u32* places = shared.places[warp];
    u32* masks = shared.masks[warp];
    #pragma unroll
    for (u32 i = lane; i < DIGITS; i += WARP) {
        masks[i] = 0;
        places[i] = 0;
    }
    __syncwarp();
    #pragma unroll
    for (u32 i = 0; i < ITEMS; i++) atomicAdd(&places[exists(i) ? digit_of(items[i]) : DIGITS - 1], 1);
    __syncthreads();

    // Thread d looks after digit d.
    const bool owner = threadIdx.x < DIGITS;
    volatile Status* status = args.statuses + (u64)tile * DIGITS + threadIdx.x;
    u32 counts[WARPS];
    u32 count = 0;
    u32 before = 0;
    if (owner) {
        #pragma unroll
        for (u32 w = 0; w < WARPS; w++) {
            counts[w] = shared.places[w][threadIdx.x];
            count += counts[w];
        }
        if (tile) *status = THIS_TILE | count;
        args.next_statuses[(u64)tile * DIGITS + threadIdx.x] = 0;
    }
    if (tile == 0) {
        before = block_exclusive_sum<THREADS>(owner ? args.totals[args.byte * DIGITS + threadIdx.x] : 0);
        if (owner) *status = UP_TO_HERE | (before + count);
        __syncthreads();
    }
    const u32 start = block_exclusive_sum<THREADS>(count);
    if (owner) {
        u32 place = start;
        #pragma unroll
        for (u32 w = 0; w < WARPS; w++) {
            shared.places[w][threadIdx.x] = place;
            place += counts[w];
        }
    }
    __syncthreads();

    // Each item goes to its place in the ordered tile.
    const u32 lower_lanes = (1u << lane) - 1;
    #pragma unroll
    for (u32 i = 0; i < ITEMS; i++) {
        const u32 digit = exists(i) ? digit_of(items[i]) : DIGITS - 1;
        // Ballots and shared memory take turns at finding equal digits, as they use different
        // units. On an H100, `sort/2^28` takes 4.8 ms this way, and 5.2 with shared memory alone.
        const bool by_memory = i % 2 == 0;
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
        shared.ordered[place] = items[i];
    }
    if (owner) {
        if (tile) {
            before = look_back(args.statuses, tile);
            *status = UP_TO_HERE | (before + count);
        }
        shared.shifts[threadIdx.x] = before - start;
    }
    __syncthreads();

    // The block scatters the ordered tile to the output.
    #pragma unroll
    for (u32 i = 0; i < ITEMS; i++) {
        const u32 place = i * THREADS + threadIdx.x;
        if (!FULL && place >= len) break;
        const Item item = shared.ordered[place];
        const u32 at = shared.shifts[digit_of(item)] + place;
        args.pass.keys_out[at] = key_of(item);
#if PAYLOAD != PAYLOAD_NONE
        args.pass.values_out[at] = item.y;
#endif
    }
}

KERNEL(THREADS, RESIDENT) sweep(ARGUMENTS) {
    extern __shared__ Shared shared[];
    // Some block takes the tile with this block's index at about this time. Prefetching that tile keeps
    // memory from idling while the ticket is drawn.
    if (threadIdx.x == WARP) {
        const u64 near = (u64)blockIdx.x * TILE;
        const u32 bytes = 4 * min(args.len - near, (u64)TILE);
        prefetch_bytes(args.pass.keys + near, bytes);
        if (args.pass.values) prefetch_bytes(args.pass.values + near, bytes);
    }
    // No earlier kernel touches the count, so the ticket can be drawn while the previous kernel ends.
    const u32 tile = draw_ticket(args.tiles_taken);
    wait_for_previous_kernel();
    if ((u64)(tile + 1) * TILE <= args.len) sweep_tile<true>(args, tile, *shared);
    else sweep_tile<false>(args, tile, *shared);
}
