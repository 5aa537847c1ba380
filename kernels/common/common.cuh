// Types and helpers that every kernel uses. NVRTC has no standard headers.
//
// Parameters:
//   SOURCE_IN_MEMORY    Whether the source is too long to be passed. It is undefined with no source.
//   LAUNCHED_EARLY      Whether the kernel may start before the one ahead of it ends. Undefined means no.
//   IN_PLACE            Whether the kernel overwrites an input. Undefined means no.
//   ARGUMENTS_BY_VALUE  A file defines this itself, so that its arguments are not a grid constant.
#pragma once

typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;
typedef int i32;
typedef unsigned long long u64;
typedef long long i64;

#define DEVICE __device__ __forceinline__
#define KERNEL(...) extern "C" __global__ void __launch_bounds__(__VA_ARGS__)

// The parameters of every entry point. `args` is the file's own `struct Arguments`. A kernel that
// reads a source gets the source first, and gets it in memory if it is too long to be passed.
#if defined(ARGUMENTS_BY_VALUE)
#define ARGUMENTS const Arguments args
#elif !defined(SOURCE_IN_MEMORY)
#define ARGUMENTS const __grid_constant__ Arguments args
#elif SOURCE_IN_MEMORY
#define ARGUMENTS const Source &source, const __grid_constant__ Arguments args
#else
#define ARGUMENTS const __grid_constant__ Source source, const __grid_constant__ Arguments args
#endif

// The host ends each file with these checks of the structs that it fills. NVRTC has no `offsetof`,
// and `__INTADDR__` is its way to make a constant of an address.
#define CHECK_SIZE(Type, bytes) static_assert(sizeof(Type) == bytes, #Type " has another size on the host")
#define CHECK_FIELD(name, offset, bytes) \
    static_assert(__INTADDR__(&((Arguments*)0)->name) == offset && sizeof(Arguments::name) == bytes, \
                  #name " has another place or size on the host")

constexpr u32 WARP = 32;
constexpr u32 ALL_LANES = 0xFFFFFFFF;
constexpr u32 SIGN = 0x80000000;
constexpr u32 INFINITY_BITS = 0x7F800000;
constexpr u32 NAN_BITS = 0x7FC00000;

DEVICE u64 join(u32 low, u32 high) { return (u64)high << 32 | low; }
DEVICE uint2 split(u64 value) { return make_uint2((u32)value, (u32)(value >> 32)); }
DEVICE float canonical(float x) { return x != x ? __uint_as_float(NAN_BITS) : x; }
DEVICE u64 thread_index() { return (u64)blockIdx.x * blockDim.x + threadIdx.x; }

// From sm_90, a kernel with LAUNCHED_EARLY starts while the previous kernel still runs. It calls this
// before it touches the previous kernel's memory. The call waits for that kernel to end, and then
// lets the next one launch.
DEVICE void wait_for_previous_kernel() {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait; griddepcontrol.launch_dependents;" ::: "memory");
#endif
}

// Reads memory that no other thread of this kernel writes. `__ldg` says that nothing at all writes it
// while the kernel runs, so the compiler may move it above the wait of a kernel that starts early.
template <class T> DEVICE T read_input(const T* address) {
#if LAUNCHED_EARLY || IN_PLACE
    return *address;
#else
    return __ldg(address);
#endif
}

// Chooses this block's tile, in a kernel where each tile waits for those before it. CUDA may start
// blocks in any order, so they draw tickets from a counter. Every earlier tile then has a running
// block. All threads must call it.
DEVICE u32 draw_ticket(u32* counter) {
    __shared__ u32 ticket;
    if (threadIdx.x == 0) ticket = atomicAdd(counter, 1);
    __syncthreads();
    return ticket;
}

// From sm_90, asks the L2 cache for a range of memory. One thread calls it. All writes pass through
// that cache, so a kernel may do this while the one before it still runs.
DEVICE void prefetch_bytes(const void* first, u32 bytes) {
#if __CUDA_ARCH__ >= 900
    if (bytes >= 16 && (u64)first % 16 == 0) {
        asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(first), "r"(bytes / 16 * 16));
    }
#endif
}

// A 64-bit division costs five times a 32-bit one, and is rarely needed.
DEVICE u64 divide(u64 a, u64 b) { return (a | b) >> 32 ? a / b : (u32)a / (u32)b; }

// A value of any type as 32-bit words, which can be shuffled or stored one by one.
template <class T> struct Words {
    static constexpr u32 COUNT = sizeof(T) / 4;
    u32 word[COUNT];

    DEVICE Words(const T& value) { memcpy(word, &value, sizeof(T)); }

    // The value whose words `word_at` gives.
    template <class WordAt> static DEVICE T gather(WordAt word_at) {
        u32 words[COUNT];
        #pragma unroll
        for (u32 w = 0; w < COUNT; w++) words[w] = word_at(w);
        T value;
        memcpy(&value, words, sizeof(T));
        return value;
    }
};

// The value of the lane whose number differs from this one's by the bits of `distance`.
template <class T> DEVICE T shuffle_xor(const T& value, u32 distance) {
    const Words<T> own(value);
    return Words<T>::gather([&](u32 w) { return __shfl_xor_sync(ALL_LANES, own.word[w], distance); });
}

// The sum of `value` over this lane and the lower lanes of its warp.
template <class T> DEVICE T warp_inclusive_sum(T value) {
    #pragma unroll
    for (u32 distance = 1; distance < WARP; distance *= 2) {
        const T lower = __shfl_up_sync(ALL_LANES, value, distance);
        if (threadIdx.x % WARP >= distance) value += lower;
    }
    return value;
}

// The sum of `value` over the lower threads of the block. All threads must call it, and a
// barrier must stand between two calls.
template <u32 BLOCK, class T> DEVICE T block_exclusive_sum(T value) {
    __shared__ T warp_totals[BLOCK / WARP];
    const T inclusive = warp_inclusive_sum(value);
    if (threadIdx.x % WARP == WARP - 1) warp_totals[threadIdx.x / WARP] = inclusive;
    __syncthreads();
    T before = inclusive - value;
    #pragma unroll
    for (u32 warp = 0; warp + 1 < BLOCK / WARP; warp++) {
        if (warp < threadIdx.x / WARP) before += warp_totals[warp];
    }
    return before;
}

// Stores the low `bytes` bytes of `value` as element `at`.
DEVICE void store(void* data, u32 bytes, u64 at, uint2 value) {
    if (bytes == 1) ((u8*)data)[at] = value.x;
    if (bytes == 2) ((u16*)data)[at] = value.x;
    if (bytes == 4) ((u32*)data)[at] = value.x;
    if (bytes == 8) ((uint2*)data)[at] = value;
}

// Stores four elements with the widest instructions. `at` is a multiple of four.
DEVICE void store_four(void* data, u32 bytes, u64 at, const uint2* v) {
    if (bytes == 1) ((uchar4*)data)[at / 4] = make_uchar4(v[0].x, v[1].x, v[2].x, v[3].x);
    if (bytes == 2)
        ((uint2*)data)[at / 4] = make_uint2((u16)v[0].x | v[1].x << 16, (u16)v[2].x | v[3].x << 16);
    if (bytes == 4) ((uint4*)data)[at / 4] = make_uint4(v[0].x, v[1].x, v[2].x, v[3].x);
    if (bytes == 8) {
        ((uint4*)data)[at / 2] = make_uint4(v[0].x, v[0].y, v[1].x, v[1].y);
        ((uint4*)data)[at / 2 + 1] = make_uint4(v[2].x, v[2].y, v[3].x, v[3].y);
    }
}
