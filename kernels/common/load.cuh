// Loading the elements of a source's operands. Shapes and strides are run-time values, innermost axis
// first.
//
// Parameters:
//   DENSE  Whether every operand is contiguous from a multiple of four.
//   RANK   The number of axes, where that is at most 4 and 31 bits hold every index and position. Otherwise 0.
//
// The expression compiler writes "expansions.cuh" and "shape.cuh". The second has INPUTS, INPUT_WORDS, TABLES,
// PARAMS, RESULT_WORDS, OUTPUTS and MAX_OUTPUTS, which are counts; `input_bytes`, `table_bytes` and
// `output_bytes`, the size of each one's elements; and `output_word`, an output's first result word.
#pragma once
#include "common/ops.cuh"
#include "expansions.cuh"
#include "shape.cuh"

constexpr u32 AXES = DENSE ? 1 : RANK ? RANK : 8;

#if RANK && !DENSE
typedef u32 Position;
#else
typedef i64 Position;
#endif

// How many groups of four a thread should load before it uses the first.
constexpr u32 IN_FLIGHT = AXES == 8 || INPUT_WORDS > 4 ? 1 : AXES > 1 || INPUT_WORDS > 2 ? 2 : 4;

struct Source {
    u64 len;
    u64 rank;
    u64 shape[AXES];
    // With RANK, index / shape is (index + the high word of index * multiplier) >> shift.
    struct {
        u32 multiplier;
        u32 shift;
    } reciprocals[AXES];
    struct {
        const void* data;
        i64 offset;
        i64 strides[AXES];
    } inputs[INPUTS];
    struct {
        const void* data;
        u64 len;
    } tables[TABLES + 1];
    u32 params[PARAMS / 2 * 2 + 2];
};

template <u32 COUNT> struct Pairs {
    uint2 of[COUNT];
    DEVICE uint2 operator[](u32 i) const { return of[i]; }
};

// One element of each input.
typedef Pairs<INPUTS> Elements;

// The words of one result. Those that the program lacks are 0.
struct Results {
    u32 word[RESULT_WORDS < 4 ? 4 : RESULT_WORDS];

    DEVICE uint2 pair() const { return make_uint2(word[0], word[1]); }

    DEVICE uint2 output(u32 number) const {
        const u32 low = output_word(number);
        return make_uint2(word[low], output_bytes(number) == 8 ? word[low + 1] : 0);
    }
};

// An input of 0 bytes has no buffer: its value is its position.
DEVICE uint2 load(const void* data, u32 bytes, u64 at) {
    if (bytes == 1) return make_uint2(read_input((const u8*)data + at), 0);
    if (bytes == 2) return make_uint2(read_input((const u16*)data + at), 0);
    if (bytes == 4) return make_uint2(read_input((const u32*)data + at), 0);
    return bytes == 8 ? read_input((const uint2*)data + at) : split(at);
}

DEVICE u32 param(const Source& source, u32 index) { return source.params[index]; }

template <u32 TABLE> DEVICE uint2 gather(const Source& source, u32 low, u32 high) {
    const u64 at = join(low, high);
    if (at >= source.tables[TABLE].len) return make_uint2(0, 0);
    return load(source.tables[TABLE].data, table_bytes(TABLE), at);
}

// Finds element `index` in each input. Returns how many elements its row has from there on. With a
// `first_axis` of 1, `index` counts rows, and it finds the first element of one.
DEVICE u64 locate(const Source& source, u64 index, Position (&at)[INPUTS], u32 first_axis = 0) {
    #pragma unroll
    for (u32 i = 0; i < INPUTS; i++) at[i] = source.inputs[i].offset + (DENSE ? index : 0);
    if (DENSE) return source.len - index;
    if (RANK) {
        u32 room = 0;
        #pragma unroll
        for (u32 axis = first_axis; axis < AXES; axis++) {
            const auto [multiplier, shift] = source.reciprocals[axis];
            const u32 rest = axis + 1 == RANK ? 0 : (__umulhi(index, multiplier) + (u32)index) >> shift;
            const u32 coordinate = index - rest * source.shape[axis];
            if (axis == 0) room = source.shape[0] - coordinate;
            #pragma unroll
            for (u32 i = 0; i < INPUTS; i++) at[i] += coordinate * (u32)source.inputs[i].strides[axis];
            index = rest;
        }
        return room;
    }
    u64 room = 0;
    #pragma unroll 1
    for (u32 axis = first_axis; axis < source.rank; axis++) {
        const u64 rest = axis + 1 == source.rank ? 0 : divide(index, source.shape[axis]);
        const i64 coordinate = index - rest * source.shape[axis];
        if (axis == 0) room = source.shape[0] - coordinate;
        #pragma unroll
        for (u32 i = 0; i < INPUTS; i++) at[i] += coordinate * source.inputs[i].strides[axis];
        index = rest;
    }
    return room;
}

DEVICE Elements load_one(const Source& source, u64 index) {
    Position at[INPUTS];
    locate(source, index, at);
    Elements x;
    #pragma unroll
    for (u32 i = 0; i < INPUTS; i++) x.of[i] = load(source.inputs[i].data, input_bytes(i), at[i]);
    return x;
}

// Loads four elements of one input, `stride` apart, from position `at` on. With `aligned` they are
// neighbours from a multiple of four, and take the widest instructions.
DEVICE void load_run(const void* data, u32 bytes, Position at, Position stride, bool aligned, uint2 (&x)[4]) {
    if (aligned && bytes == 1) {
        const u32 word = read_input((const u32*)((const u8*)data + at));
        #pragma unroll
        for (u32 j = 0; j < 4; j++) x[j] = make_uint2(word >> 8 * j & 0xFF, 0);
    } else if (aligned && bytes == 2) {
        const uint2 words = read_input((const uint2*)((const u16*)data + at));
        #pragma unroll
        for (u32 j = 0; j < 4; j++) x[j] = make_uint2((j < 2 ? words.x : words.y) >> j % 2 * 16 & 0xFFFF, 0);
    } else if (aligned && bytes == 4) {
        const uint4 v = read_input((const uint4*)((const u32*)data + at));
        const u32 words[4] = {v.x, v.y, v.z, v.w};
        #pragma unroll
        for (u32 j = 0; j < 4; j++) x[j] = make_uint2(words[j], 0);
    } else if (aligned && bytes == 8) {
        #pragma unroll
        for (u32 j = 0; j < 4; j += 2) {
            const uint4 v = read_input((const uint4*)((const uint2*)data + at + j));
            x[j] = make_uint2(v.x, v.y);
            x[j + 1] = make_uint2(v.z, v.w);
        }
    } else if (aligned && bytes == 0) {
        // Written so, the four are seen to differ only in their low bits, and share a block of random words.
        #pragma unroll
        for (u32 j = 0; j < 4; j++) x[j] = split(at & ~(Position)3 | j);
    } else {
        #pragma unroll
        for (u32 j = 0; j < 4; j++) x[j] = load(data, bytes, at + j * stride);
    }
}

// Loads elements `index` to `index + 3`, which all exist; `index` is a multiple of four.
DEVICE void load_four(const Source& source, u64 index, Elements (&x)[4]) {
    Position at[INPUTS];
    if (locate(source, index, at) < 4 && AXES > 1) {
        #pragma unroll
        for (u32 j = 0; j < 4; j++) x[j] = load_one(source, index + j);
        return;
    }
    #pragma unroll
    for (u32 i = 0; i < INPUTS; i++) {
        const Position stride = DENSE ? 1 : source.inputs[i].strides[0];
        const bool aligned = DENSE || (stride == 1 && at[i] % 4 == 0);
        uint2 run[4];
        load_run(source.inputs[i].data, input_bytes(i), at[i], stride, aligned, run);
        #pragma unroll
        for (u32 j = 0; j < 4; j++) x[j].of[i] = run[j];
    }
}

// Asks the L2 cache for `count` elements of dense inputs, from `index` on.
DEVICE void prefetch(const Source& source, u64 index, u32 count) {
    if (!DENSE || threadIdx.x != 0) return;
    #pragma unroll
    for (u32 i = 0; i < INPUTS; i++) {
        const u8* first =
            (const u8*)source.inputs[i].data + (source.inputs[i].offset + index) * input_bytes(i);
        prefetch_bytes(first, count * input_bytes(i));
    }
}
