// The float nearest to each total of some lanes: signed integers under 2^62, which count powers of two `width` bits apart.
//
// Parameters:
//   THREADS  Threads in a block.
//   TERM     FOLD_SUM_F32 or FOLD_SUM_F64.
#include "fold/rounding.cuh"

struct Arguments {
    // A row for each lane, with a column for each total.
    const i64* lanes;
    u64 rows, len;
    // The place of the first lane, counted as the `shift` of a Term is.
    i64 base;
    u64 width;
    void* out;
};

// Gathers bits, from the lowest up, into the limbs of a Window.
struct Packer {
    Window window;
    u64 pending = 0;
    u32 count = 0, limbs = 0;

    // Takes the low `width` of `bits`, which is up to 32.
    DEVICE void push(u64 bits, u32 width) {
        pending |= (bits & ((1ull << width) - 1)) << count;
        count += width;
        if (count < 32) return;
        window.push(pending, limbs++);
        pending >>= 32;
        count -= 32;
    }
};

KERNEL(THREADS) round_lanes(ARGUMENTS) {
    if (thread_index() >= args.len) return;
    const i64* const lanes = args.lanes + thread_index();
    const u32 width = args.width;
    i64 carry = 0;
    #pragma unroll 4
    for (u32 row = 0; row < args.rows; row++) carry = (carry + lanes[row * args.len]) >> width;
    const bool is_negative = carry < 0;

    Packer size;
    carry = 0;
    #pragma unroll 2
    for (u32 row = 0; row < args.rows; row++) {
        carry += is_negative ? -lanes[row * args.len] : lanes[row * args.len];
        size.push(carry, width / 2);
        size.push(carry >> width / 2, width - width / 2);
        carry >>= width;
    }
    size.push(carry, 32);
    size.push(carry >> 32, 32);
    size.push(0, 32);
    const u64 bits = rounded<TERM>(size.window, is_negative, 0, 1, args.base);
    store(args.out, TERM == FOLD_SUM_F32 ? 4 : 8, thread_index(), split(bits));
}
