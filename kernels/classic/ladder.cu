// The reduction ladder: six ways for a block to sum 32-bit words into one wrapping total.
// Every load is guarded, so any length works.
//
// Parameters:
//   THREADS  Threads in a block: a power of two from 1 to 512.
//   RUNG     Which of the six ways to use: one of the RUNG_ values.
#include "common/common.cuh"

struct Arguments {
    const u32* words;
    u64 len;
    u32* block_totals;
};

// Volatile keeps the compiler from moving a thread's total into a register.
template <bool ATOMIC> DEVICE void add_to(u32* total, u32 value) {
    if (ATOMIC) atomicAdd(total, value);
    else *(volatile u32*)total = *(volatile u32*)total + value;
}

// Each thread loads one element. The stride doubles, and a modulo picks the threads that add.
DEVICE void sum_interleaved(const u32* words, u64 len, u32* totals) {
    const u32 t = threadIdx.x;
    totals[t] = thread_index() < len ? words[thread_index()] : 0;
    __syncthreads();
    #pragma unroll 1
    for (u32 stride = 1; stride < THREADS; stride *= 2) {
        if (t % (2 * stride) == 0) totals[t] += totals[t + stride];
        __syncthreads();
    }
}

DEVICE void sum_halving(const u32* words, u64 len, u32* totals) {
    const u32 t = threadIdx.x;
    u32 in_register = 0;
    const auto take = [&](u32 word) {
        if (RUNG == RUNG_REGISTER) in_register += word;
        else add_to<RUNG == RUNG_ATOMIC_ALL>(&totals[t], word);
    };

    // Each thread strides over the grid, and loads two words in each step.
    totals[t] = 0;
    for (u64 i = (u64)blockIdx.x * 2 * THREADS + t; i < len; i += (u64)gridDim.x * 2 * THREADS) {
        const u32 first = words[i];
        const u32 second = i + THREADS < len ? words[i + THREADS] : 0;
        take(first);
        take(second);
    }
    if (RUNG == RUNG_REGISTER) totals[t] = in_register;
    __syncthreads();

    // The block halves its totals down to 64.
    #pragma unroll
    for (u32 half = THREADS / 2; half > WARP; half /= 2) {
        if (t < half) add_to<RUNG >= RUNG_ATOMIC_TREE>(&totals[t], totals[t + half]);
        __syncthreads();
    }

    // One warp finishes. Its lanes need not move together, so each step ends with a warp barrier.
    if (t >= WARP) return;
    constexpr u32 LANES = THREADS >= WARP ? ALL_LANES : (1u << THREADS % WARP) - 1;
    constexpr u32 FIRST_HALF = THREADS / 2 < WARP ? THREADS / 2 : WARP;
    #pragma unroll
    for (u32 half = FIRST_HALF; half > 0; half /= 2) {
        if (t < half) add_to<RUNG >= RUNG_ATOMIC_WARP>(&totals[t], totals[t + half]);
        __syncwarp(LANES);
    }
}

KERNEL(THREADS) ladder(ARGUMENTS) {
    const auto [words, len, block_totals] = args;
    __shared__ u32 totals[THREADS];
    if (RUNG == RUNG_INTERLEAVED) sum_interleaved(words, len, totals);
    else sum_halving(words, len, totals);
    if (threadIdx.x == 0) block_totals[blockIdx.x] = totals[0];
}
