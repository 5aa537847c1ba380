// Marks where a byte pattern starts. A thread takes 32 bytes.
//
// Parameters:
//   THREADS  Threads in a block.
#include "index/pattern.cuh"

struct Arguments {
    const u8* text;
    u64 len;
    // A bit for each byte of the text.
    u32* out;
    Pattern pattern;
};

KERNEL(THREADS) find(ARGUMENTS) {
    const u64 first = thread_index() * 32;
    if (first >= args.len) return;
    Stretch stretch;
    stretch.load(args.text, first, args.len);
    args.out[thread_index()] = stretch.hits(args.text, first, args.len, args.pattern);
}
