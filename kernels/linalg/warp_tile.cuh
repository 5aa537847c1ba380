// A warp's part of a product: WARP_M x WARP_N sums, which lie among its lanes as the tensor cores need them.
//
// A lane has every eighth row, and two neighbours in every eight columns. Without tensor cores it has the same sums,
// and reads all of their factors itself. On f64, the tensor cores are a chain of fma in ascending order.
//
// Parameters:
//   ELEMENT  As in element.cuh.
//   TENSOR   Whether the tensor cores multiply. They take f64 sums and bytes, from sm_80 on.
//   WARP_M   The rows of the result that a warp computes: a multiple of 16.
//   WARP_N   The same for the columns.
#pragma once
#include "linalg/element.cuh"

constexpr u32 ITEMS_M = WARP_M / 8;
constexpr u32 ITEMS_N = WARP_N / 4;
typedef Sum Sums[ITEMS_M][ITEMS_N];

// The columns of the inner dimension in one step, and those of them that a lane reads.
constexpr u32 STEP = TENSOR ? 8 : 1;
constexpr u32 EACH = TENSOR ? 2 : 1;
// The columns of the result whose factors a lane reads.
constexpr u32 LINES_N = TENSOR ? WARP_N / 8 : ITEMS_N;

DEVICE u32 lane_group() { return threadIdx.x % WARP / 4; }
DEVICE u32 lane_in_group() { return threadIdx.x % 4; }

// Where a lane's sum `[i, j]` lies in the warp's tile, and the column whose factors it reads as line `j`.
DEVICE u32 item_row(u32 i) { return 8 * i + lane_group(); }
DEVICE u32 item_col(u32 j) { return j / 2 * 8 + 2 * lane_in_group() + j % 2; }
DEVICE u32 line_col(u32 j) { return TENSOR ? 8 * j + lane_group() : item_col(j); }

// A lane's factors for one step.
template <class T> struct Fragments {
    T a[ITEMS_M][EACH];
    T b[LINES_N][EACH];
};

// Reads four blocks of eight rows and four words. Each eight lanes give the addresses of one block's rows.
DEVICE void read_blocks(const Element& row, Element& first, Element& second, Element& third,
                        Element& fourth) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"((u32&)first), "=r"((u32&)second), "=r"((u32&)third), "=r"((u32&)fourth)
                 : "r"((u32)__cvta_generic_to_shared(&row))
                 : "memory");
}

// Reads the step that starts at column `first` of two slices. The warp's corner in the block's tile is `[top, left]`.
template <class A, class B>
DEVICE void read_step(const A& a, const B& b, u32 top, u32 left, u32 first, Fragments<Element>& to) {
    if constexpr (TENSOR && sizeof(Element) == 4) {
        static_assert(A::IS_ALONG_K && B::IS_ALONG_K, "`ldmatrix` reads rows of neighbouring words");
        const u32 lane = threadIdx.x % WARP;
        #pragma unroll
        for (u32 i = 0; i < ITEMS_M; i += 2) {
            const Element& row = a.element(top + 8 * i + lane % 16, first + lane / 16 * 4);
            read_blocks(row, to.a[i][0], to.a[i + 1][0], to.a[i][EACH - 1], to.a[i + 1][EACH - 1]);
        }
        #pragma unroll
        for (u32 j = 0; j < LINES_N; j += 2) {
            const Element& row = b.element(left + 8 * j + lane / 16 * 8 + lane % 8, first + lane / 8 % 2 * 4);
            read_blocks(row, to.b[j][0], to.b[j][EACH - 1], to.b[j + 1][0], to.b[j + 1][EACH - 1]);
        }
    } else {
        const u32 own = first + (TENSOR ? lane_in_group() : 0);
        for_each_index(to.a, [&](u32 i, u32 e) { to.a[i][e] = a.element(top + item_row(i), own + 4 * e); });
        for_each_index(to.b, [&](u32 j, u32 e) { to.b[j][e] = b.element(left + line_col(j), own + 4 * e); });
    }
}

DEVICE Fragments<Sum> widened(const Fragments<Element>& x) {
    Fragments<Sum> wide;
    for_each_index(x.a, [&](u32 i, u32 e) { wide.a[i][e] = x.a[i][e]; });
    for_each_index(x.b, [&](u32 j, u32 e) { wide.b[j][e] = x.b[j][e]; });
    return wide;
}

// Adds a step's terms to 16 x 8 of the result. `upper` and `lower` are a lane's two pairs of those sums.
DEVICE void multiply_on_cores(const f64* a_upper, const f64* a_lower, const f64* b, f64* upper, f64* lower) {
#if __CUDA_ARCH__ >= 900
    asm("mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64"
        " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
        : "+d"(upper[0]), "+d"(upper[1]), "+d"(lower[0]), "+d"(lower[1])
        : "d"(a_upper[0]), "d"(a_lower[0]), "d"(a_upper[1]), "d"(a_lower[1]), "d"(b[0]), "d"(b[1]));
#else
    #pragma unroll
    for (u32 e = 0; e < 2; e++) {
        asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%4}, {%6}, {%0, %1};"
            "mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%2, %3}, {%5}, {%6}, {%2, %3};"
            : "+d"(upper[0]), "+d"(upper[1]), "+d"(lower[0]), "+d"(lower[1])
            : "d"(a_upper[e]), "d"(a_lower[e]), "d"(b[e]));
    }
#endif
}

#if ELEMENT == ELEMENT_I8X4
#define BYTE_TYPES "s32.s8.s8.s32"
#else
#define BYTE_TYPES "s32.u8.u8.s32"
#endif

// The same for the 32 terms in eight words.
DEVICE void multiply_on_cores(const u32* a_upper, const u32* a_lower, const u32* b, u32* upper, u32* lower) {
    asm("mma.sync.aligned.m16n8k32.row.col." BYTE_TYPES
        " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
        : "+r"(upper[0]), "+r"(upper[1]), "+r"(lower[0]), "+r"(lower[1])
        : "r"(a_upper[0]), "r"(a_lower[0]), "r"(a_upper[1]), "r"(a_lower[1]), "r"(b[0]), "r"(b[1]));
}

// Adds the terms of one step to `sums`. All lanes must call it.
template <class T>
DEVICE void multiply(const T (&a)[ITEMS_M][EACH], const T (&b)[LINES_N][EACH], Sums& sums) {
    if constexpr (!TENSOR) {
        for_each_index(sums, [&](u32 i, u32 j) { sums[i][j] = multiply_add(a[i][0], b[j][0], sums[i][j]); });
    } else {
        #pragma unroll
        for (u32 piece = 0; piece < ITEMS_M / 2 * LINES_N; piece++) {
            const u32 i = piece / LINES_N * 2;
            const u32 j = piece % LINES_N;
            multiply_on_cores(a[i], a[i + 1], b[j], &sums[i][2 * j], &sums[i + 1][2 * j]);
        }
    }
}
