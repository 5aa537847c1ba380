// What estimate.cu and chunks.cu share: a tile of f64 sums of products of f32s, with a bound on the error of each.
//
// A product of two f32s is exact in f64, so only the additions round, each by at most 2^-53 of its partial sum. A partial
// sum is at most the peak that is sampled between segments, plus the sizes of one segment's terms. The sizes of all terms
// add up to no more than the product of the two norms.
//
// The parameters are those of stages.cuh.
#pragma once
#include "linalg/doubt.cuh"
#include "linalg/line.cuh"
#include "linalg/stages.cuh"

// The columns of the inner dimension between two samples of the peak.
constexpr u32 SEGMENT = 64;
// Multiples of a power of two add up exactly while they stay below this many of it, with the same room.
constexpr f64 EXACT_SPREAD = 0x1.FEp52;

// The peak of all of a lane's sums.
struct LanePeak {
    Peak peak;

    DEVICE void sample(const Sums& sums) {
        for_each_index(sums, [&](u32 i, u32 j) { peak.sample(sums[i][j]); });
    }

    // The most that a sum is off, if it has `count` terms, `between` of them in a segment, whose sizes add up to `sizes`.
    DEVICE f64 doubt(f64 count, f64 between, f64 sizes) const {
        return ROUNDING * fmin(count * sizes, count * peak.size() + between * sizes);
    }

    // The same for a sum that `sum_chains` has made of two lines.
    DEVICE f64 doubt_of(f64 sum, u32 depth, const Line& row, const Line& col) const {
        const bool is_exact = sum == CHAIN_START || row.spread * col.spread < EXACT_SPREAD;
        return is_exact ? 0.0 : doubt(depth, SEGMENT, row.norm * col.norm);
    }
};

// Makes `sums` of all the `depth` columns of a pipeline.
DEVICE LanePeak sum_chains(Pipeline& pipeline, i32 depth, Sums& sums) {
    for_each_index(sums, [&](u32 i, u32 j) { sums[i][j] = CHAIN_START; });
    LanePeak peak;
    #pragma unroll 1
    for (i32 left = depth; left > 0; left -= SEGMENT) {
        pipeline.multiply_slices(min(left, (i32)SEGMENT), sums);
        peak.sample(sums);
    }
    return peak;
}
