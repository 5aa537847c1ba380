// The estimate of a correctly rounded product that is deep, and has too few tiles for the device. Its inner dimension is
// cut into chunks that run side by side, and decide.cu adds them up.
//
// The parameters are those of stages.cuh.
#include "linalg/estimate.cuh"

struct Arguments {
    Operand<f32> a, b;
    // Those of the first chunk, and the step to those of the next.
    Measures measures;
    u64 lines_per_chunk;
    // For each chunk, a result for each matrix of the batch. A doubt is the high word of an f64.
    f64* sums;
    u32* doubts;
    u64 k, chunk, batches;
};

// The grid covers each matrix of the batch, for one chunk after another.
KERNEL(THREADS, RESIDENT) estimate_chunks(ARGUMENTS) {
    const u32 m = args.a.rows;
    const u32 n = args.b.rows;
    const Tile tile(m, n);
    const u32 chunk = tile.round / (u32)args.batches;
    const u32 batch = tile.round % (u32)args.batches;
    const u32 first = chunk * args.chunk;
    const u32 depth = min(args.k - first, args.chunk);
    Sums sums;
    Pipeline pipeline(args.a, args.b, tile, batch, first, depth);
    const LanePeak peak = sum_chains(pipeline, depth, sums);

    const Line* const rows = args.measures.rows(batch) + chunk * args.lines_per_chunk;
    const Line* const cols = args.measures.cols(batch) + chunk * args.lines_per_chunk;
    const u64 start = (u64)tile.round * m * n;
    const Target<f64> all_sums = {args.sums + start, n, m, n};
    const Target<u32> all_doubts = {args.doubts + start, n, m, n};
    #pragma unroll
    for (u32 i = 0; i < ITEMS_M; i++) {
        const Line row = rows[min(tile.row(i), m - 1)];
        __align__(16) f64 own[1][ITEMS_N];
        __align__(8) u32 doubts[1][ITEMS_N];
        #pragma unroll
        for (u32 j = 0; j < ITEMS_N; j++) {
            const f64 doubt = peak.doubt_of(sums[i][j], depth, row, cols[min(tile.col(j), n - 1)]);
            own[0][j] = sums[i][j] == CHAIN_START ? 0.0 : sums[i][j];
            doubts[0][j] = split(bits_of(doubt)).y;
        }
        all_sums.store(tile, i, 1, own);
        all_doubts.store(tile, i, 1, doubts);
    }
}
