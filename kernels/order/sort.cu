// A least-significant-digit radix sort with one sweep over the keys for each 8-bit digit.
//
// `histogram` counts all digits in one read. In a `sweep`, a block counts its tile's digits
// and publishes the counts, orders the tile stably in shared memory, learns how many keys of each
// digit come before it by looking back at the earlier tiles, and scatters each digit's run. Each row is
// sorted apart, and has tiles of its own.
//
// Parameters:
//   THREADS            Threads in a block of `sweep`: at least 256.
//   RESIDENT           The blocks of `sweep` that must fit on one multiprocessor.
//   ITEMS              The keys that a thread of `sweep` takes.
//   LOOK_BACK          The earlier tiles that a block of `sweep` inspects at once.
//   READS_PAIRS        Whether `sweep` finds each 32-bit key beside its payload, in the memory of the keys.
//   WRITES_PAIRS       Whether it leaves them so.
//   HISTOGRAM_THREADS  Threads in a block of `histogram`.
//   LONG_STATUS        Whether a count of keys may need more than 30 bits.
//   MANY_ROWS          Whether there is more than one row.
#include "order/tile.cuh"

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
    // The length of a row, its tiles, and those of all rows.
    u64 len, row_tiles, tiles;
    // How often each value of each digit occurs in each row.
    u32* totals;
    // The keys that a block of `histogram` takes: at most 2^18.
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
    constexpr u32 COPIES = 64 / KEY_BYTES;
    constexpr u32 BATCH = 4;
    constexpr u32 WORDS = KEY_BYTES / 2 * DIGITS;
    __shared__ u32 counts[WORDS][COPIES];
    for (u32 i = threadIdx.x; i < WORDS * COPIES; i += HISTOGRAM_THREADS) {
        counts[i / COPIES][i % COPIES] = 0;
    }
    for (u64 i = thread_index(); i < args.tiles * DIGITS; i += gridDim.x * HISTOGRAM_THREADS) {
        args.next_statuses[i] = 0;
    }
    __syncthreads();

    const auto count = [&](Key key) {
        const Key rank = rank_of(key);
        #pragma unroll
        for (u32 byte = 0; byte < KEY_BYTES; byte++) {
            const u32 digit = rank >> 8 * byte & 0xFF;
            const u32 increment = 1 << byte % 2 * 16;
            atomicAdd(&counts[byte / 2 * DIGITS + digit][threadIdx.x % COPIES], increment);
        }
    };
    const u32 row_blocks = divide(args.len + args.per_block - 1, args.per_block);
    const u32 row = MANY_ROWS ? blockIdx.x / row_blocks : 0;
    const u64 start = (blockIdx.x - row * row_blocks) * args.per_block;
    const Key* const keys = args.pass.keys + row * args.len + start;
    const u32 len = min(args.per_block, args.len - start);
    // The keys are read 16 bytes at a time, apart from those at the two ends.
    constexpr u32 RUN = 16 / KEY_BYTES;
    u32 done = min((u32)(-(u64)keys % 16) / KEY_BYTES, len);
    if (threadIdx.x < done) count(keys[threadIdx.x]);
    for (; done + RUN * BATCH * HISTOGRAM_THREADS <= len; done += RUN * BATCH * HISTOGRAM_THREADS) {
        uint4 runs[BATCH];
        #pragma unroll
        for (u32 i = 0; i < BATCH; i++) {
            runs[i] = read_input((const uint4*)(keys + done) + i * HISTOGRAM_THREADS + threadIdx.x);
        }
        #pragma unroll
        for (u32 i = 0; i < BATCH; i++) {
            Key run[RUN];
            memcpy(run, &runs[i], 16);
            #pragma unroll
            for (u32 j = 0; j < RUN; j++) count(run[j]);
        }
    }
    #pragma unroll 4
    for (u32 i = done + threadIdx.x; i < len; i += HISTOGRAM_THREADS) count(keys[i]);
    __syncthreads();

    for (u32 i = threadIdx.x; i < WORDS; i += HISTOGRAM_THREADS) {
        u32 low = 0;
        u32 high = 0;
        #pragma unroll
        for (u32 copy = 0; copy < COPIES; copy++) {
            const u32 both = counts[i][(copy + i / 2) % COPIES];
            low += both & 0xFFFF;
            high += both >> 16;
        }
        u32* total = args.totals + ((u64)row * KEY_BYTES + i / DIGITS * 2) * DIGITS + i % DIGITS;
        if (low) atomicAdd(total, low);
        if (high) atomicAdd(total + DIGITS, high);
    }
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

// `start` is the index in its row of the tile's first key.
template <bool FULL>
DEVICE void sweep_tile(const Arguments& args, u32 number, u32 row, u32 start, Shared& shared) {
    const u32 row_start = row * args.len;
    Tile<FULL> tile = {shared, FULL ? TILE : (u32)args.len - start, (u32)args.byte};
    if constexpr (READS_PAIRS) tile.load_pairs((const uint2*)args.pass.keys + row_start + start);
    else tile.load(args.pass, row_start + start, start);
    const u32 count = tile.count();

    volatile Status* status = args.statuses + (u64)number * DIGITS + threadIdx.x;
    u32 before = 0;
    if (tile.has_digit()) {
        if (start) *status = THIS_TILE | count;
        args.next_statuses[(u64)number * DIGITS + threadIdx.x] = 0;
    }
    if (start == 0) {
        const u32* totals = args.totals + ((u64)row * KEY_BYTES + args.byte) * DIGITS;
        before = row_start + block_exclusive_sum<THREADS>(tile.has_digit() ? totals[threadIdx.x] : 0);
        if (tile.has_digit()) *status = UP_TO_HERE | (before + count);
        __syncthreads();
    }
    const u32 digit_start = block_exclusive_sum<THREADS>(count);
    tile.order(digit_start);
    if (tile.has_digit()) {
        if (start) {
            before = look_back(args.statuses, number);
            *status = UP_TO_HERE | (before + count);
        }
        shared.shifts[threadIdx.x] = before - digit_start;
    }
    __syncthreads();

    // The block scatters the ordered tile to the output.
    #pragma unroll
    for (u32 i = 0; i < ITEMS; i++) {
        const u32 place = i * THREADS + threadIdx.x;
        if (!FULL && place >= tile.len) break;
        const Item item = shared.ordered.get(place);
        const u32 at = shared.shifts[tile.digit_of(item.key)] + place;
        if (WRITES_PAIRS) {
            ((uint2*)args.pass.keys_out)[at] = make_uint2(item.key, item.value);
        } else {
            args.pass.keys_out[at] = item.key;
            if (HAS_PAYLOAD) args.pass.values_out[at] = item.value;
        }
    }
}

KERNEL(THREADS, RESIDENT) sweep(ARGUMENTS) {
    extern __shared__ Shared shared[];
    const auto row_of = [&](u32 tile) { return MANY_ROWS ? tile / (u32)args.row_tiles : 0; };
    const auto start_of = [&](u32 tile) { return (tile - row_of(tile) * (u32)args.row_tiles) * TILE; };
    // Some block takes the tile with this block's index at about this time. Prefetching that tile keeps
    // memory from idling while the ticket is drawn.
    if (threadIdx.x == WARP) {
        const u64 near = row_of(blockIdx.x) * args.len + start_of(blockIdx.x);
        const u32 len = min(args.len - start_of(blockIdx.x), (u64)TILE);
        constexpr u32 SPACING = READS_PAIRS ? 2 : 1;
        prefetch_bytes(args.pass.keys + SPACING * near, SPACING * KEY_BYTES * len);
        if (args.pass.values) prefetch_bytes(args.pass.values + near, 4 * len);
    }
    // No earlier kernel touches the count, so the ticket can be drawn while the previous kernel ends.
    const u32 tile = draw_ticket(args.tiles_taken);
    wait_for_previous_kernel();
    if ((u64)start_of(tile) + TILE <= args.len)
        sweep_tile<true>(args, tile, row_of(tile), start_of(tile), *shared);
    else sweep_tile<false>(args, tile, row_of(tile), start_of(tile), *shared);
}
