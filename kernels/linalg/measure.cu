// Measures the lines of both operands of a correctly rounded product, which are contiguous. A few lanes take one chunk
// of a line.
//
// Parameters:
//   THREADS  Threads in a block.
//   LANES    The lanes that share a line: a power of two, up to a warp.
//   RUN      The floats in one load: 1 or 4.
//   ELEMENT  ELEMENT_F32.
#include "fold/rounding.cuh"
#include "linalg/element.cuh"
#include "linalg/line.cuh"
#include "linalg/operand.cuh"

struct Arguments {
    Operand<f32> a, b;
    // For each chunk, those of each matrix of `a`, and then those of `b`.
    Line* lines;
    // The counter of open elements, which is set to 0.
    u64* undecided;
    u64 k, chunk, chunks, lines_of_a, lines_of_b;
};

KERNEL(THREADS) measure(ARGUMENTS) {
    constexpr u32 IN_FLIGHT = 8;
    wait_for_previous_kernel();
    if (thread_index() == 0) *args.undecided = 0;
    // Lanes past the end repeat the last line, since all of a warp must shuffle.
    const u64 count = args.lines_of_a + args.lines_of_b;
    const u64 number = min(thread_index() / LANES, args.chunks * count - 1);
    const u64 chunk = divide(number, count);
    const u32 depth = min(args.k - chunk * args.chunk, args.chunk);
    const u64 in_chunk = number - chunk * count;
    const bool is_of_a = in_chunk < args.lines_of_a;
    const Operand<f32>& operand = is_of_a ? args.a : args.b;
    const u64 line = is_of_a ? in_chunk : in_chunk - args.lines_of_a;
    const u64 batch = divide(line, operand.rows);
    const f32* const start = operand.row(batch, line - batch * operand.rows) + chunk * args.chunk;

    f64 squares = 0.0;
    // The place of the lowest bit that is set, where that of 2^-149 is 2.
    u32 lowest = 300;
    #pragma unroll 1
    for (u32 first = threadIdx.x % LANES * RUN; first < depth; first += IN_FLIGHT * LANES * RUN) {
        Pack<RUN> held[IN_FLIGHT] = {};
        #pragma unroll
        for (u32 i = 0; i < IN_FLIGHT; i++) {
            const u32 place = first + i * LANES * RUN;
            if (place < depth) held[i] = *(const Pack<RUN>*)(start + place);
        }
        #pragma unroll
        for (u32 e = 0; e < IN_FLIGHT * RUN; e++) {
            const f32 x = held[e / RUN].at[e % RUN];
            squares = __fma_rn(x, x, squares);
            if (x != 0.0f) lowest = min(lowest, exponent(bits_of(x)) + __ffs(bits_of(x) | 1 << 23));
        }
    }
    #pragma unroll
    for (u32 distance = 1; distance < LANES; distance *= 2) {
        squares += shuffle_xor(squares, distance);
        lowest = min(lowest, shuffle_xor(lowest, distance));
    }
    const f64 norm = __dsqrt_rn(squares);
    if (thread_index() != number * LANES) return;
    args.lines[number] = {norm, norm * real((u64)(1023 + 151 - lowest) << 52)};
}
