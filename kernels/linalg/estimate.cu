// The correctly rounded product of f32s, as far as f64 sums decide it, in the tiles of stages.cuh, whose parameters it
// has. What they leave open is marked, for settle.cu.
//
// Parameters:
//   REFINES  Whether the entry point is `refine`, whose tiles are others than those of `estimate`.
#include "linalg/estimate.cuh"

struct Arguments {
    Operand<f32> a, b;
    Measures measures;
    u32* out;
    // The number of elements that `estimate` has left open, and the number from which `refine` runs.
    u64* undecided;
    u64 worth_refining;
    u64 k;

    // Lines past the edge repeat the last one.
    DEVICE Line line_a(const Tile& tile, u32 row) const {
        return measures.rows(tile.round)[min(row, (u32)a.rows - 1)];
    }
    DEVICE Line line_b(const Tile& tile, u32 col) const {
        return measures.cols(tile.round)[min(col, (u32)b.rows - 1)];
    }
    DEVICE Target<u32> result(const Tile& tile) const {
        return {out + tile.round * a.rows * b.rows, b.rows, (u32)a.rows, (u32)b.rows};
    }
};

#if !REFINES
KERNEL(THREADS, RESIDENT) estimate(ARGUMENTS) {
    const Tile tile(args.a.rows, args.b.rows);
    wait_for_previous_kernel();
    Sums sums;
    Pipeline pipeline(args.a, args.b, tile, tile.round, 0, args.k);
    const LanePeak peak = sum_chains(pipeline, args.k, sums);

    const Target<u32> out = args.result(tile);
    Line cols[ITEMS_N];
    #pragma unroll
    for (u32 j = 0; j < ITEMS_N; j++) cols[j] = args.line_b(tile, tile.col(j));
    u32 open = 0;
    #pragma unroll
    for (u32 i = 0; i < ITEMS_M; i++) {
        const Line row = args.line_a(tile, tile.row(i));
        __align__(8) u32 results[1][ITEMS_N];
        #pragma unroll
        for (u32 j = 0; j < ITEMS_N; j++) {
            const f64 sum = sums[i][j];
            const f64 doubt = peak.doubt_of(sum, args.k, row, cols[j]);
            // Finite terms cannot overflow, so a sum that is not finite is right.
            results[0][j] = fabs(sum) < 0x1p1000 ? decided(sum, doubt) : result((f32)sum);
            open += results[0][j] == OPEN && tile.row(i) < out.rows && tile.col(j) < out.cols;
        }
        out.store(tile, i, 1, results);
    }
    open = warp_inclusive_sum(open);
    if (threadIdx.x % WARP == WARP - 1 && open) atomicAdd(args.undecided, (u64)open);
}

#else
// Adding and subtracting this rounds a line's element to a multiple of 2^-26 of the power of two above its norm.
DEVICE f64 splitter(const Line& line) { return real(((bits_of(line.norm) >> 52) + 27) << 52 | 1ull << 51); }

// A second try at a tile with many open elements, as where the lines are nearly orthogonal. Each factor is split in two.
// The products of the high parts add up exactly, and the others are far smaller, and so are their errors.
KERNEL(THREADS, RESIDENT) refine(ARGUMENTS) {
    wait_for_previous_kernel();
    if (*args.undecided < args.worth_refining) return;
    const Tile tile(args.a.rows, args.b.rows);
    const Target<u32> out = args.result(tile);
    __align__(8) u32 results[ITEMS_M][ITEMS_N] = {};
    out.load(tile, 0, ITEMS_M, results);
    u32 open = 0;
    for_each_index(results, [&](u32 i, u32 j) { open += results[i][j] == OPEN; });
    if (!__syncthreads_or(warp_inclusive_sum(open) > WARP_M * WARP_N / 16)) return;

    f64 splitters_a[ITEMS_M], splitters_b[LINES_N];
    #pragma unroll
    for (u32 i = 0; i < ITEMS_M; i++) splitters_a[i] = splitter(args.line_a(tile, tile.row(i)));
    #pragma unroll
    for (u32 j = 0; j < LINES_N; j++) {
        splitters_b[j] = splitter(args.line_b(tile, tile.left + Tile::warp_left() + line_col(j)));
    }
    Sums exact = {}, rest = {};
    const auto add_step = [&](const Fragments<f64>& x) {
        Fragments<f64> high, low;
        for_each_index(x.a, [&](u32 i, u32 e) {
            high.a[i][e] = (x.a[i][e] + splitters_a[i]) - splitters_a[i];
            low.a[i][e] = x.a[i][e] - high.a[i][e];
        });
        for_each_index(x.b, [&](u32 j, u32 e) {
            high.b[j][e] = (x.b[j][e] + splitters_b[j]) - splitters_b[j];
            low.b[j][e] = x.b[j][e] - high.b[j][e];
        });
        multiply(high.a, low.b, rest);
        multiply(high.a, high.b, exact);
        multiply(low.a, x.b, rest);
    };
    LanePeak peak;
    Pipeline pipeline(args.a, args.b, tile, tile.round, 0, args.k);
    #pragma unroll 1
    for (u32 done = 0; done < (u32)args.k; done += DEPTH) {
        pipeline.take_slice(add_step);
        peak.sample(rest);
    }

    // A low part is at most 2^-26 of its line's norm, and a line of high parts has a norm under 1.001 times that.
    const f64 count = (u32)args.k;
    const f64 share = 0x1.01p-25 * __dsqrt_rn(count);
    out.load(tile, 0, ITEMS_M, results);
    for_each_index(results, [&](u32 i, u32 j) {
        if (results[i][j] != OPEN) return;
        const Line row = args.line_a(tile, tile.row(i));
        const Line col = args.line_b(tile, tile.col(j));
        const TwoSum sum(exact[i][j], rest[i][j]);
        const f64 doubt = peak.doubt(2.0 * count, 2 * DEPTH, share * row.norm * col.norm) + fabs(sum.error);
        const bool is_exact = share * row.spread * col.spread < EXACT_SPREAD;
        results[i][j] = is_exact ? nearest_f32(sum.rounded, sum.error) : decided(sum.rounded, doubt);
    });
    out.store(tile, 0, ITEMS_M, results);
}
#endif
