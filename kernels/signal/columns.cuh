// Where the columns of a pass lie, and the steps that every stage of a Fourier transform has. isobit-core's `Stage`
// defines those.
//
// Parameters:
//   ELEMENT  ELEMENT_COMPLEX32 or ELEMENT_COMPLEX64.
//   IS_REAL  Whether only the real parts are stored.
#pragma once
#include "common/source.cuh"
#include "linalg/field.cuh"

// The values of `k` that share a coarse twiddle.
constexpr u32 FINE = 2048;
constexpr bool IS_WIDE = ELEMENT == ELEMENT_COMPLEX64;

struct Arguments {
    // The columns of the pass, and of a tile. Only WGSL reads `tiles_each`.
    u64 columns, tile_columns, tiles_each;
    // The elements of a column, and the span of its first stage.
    u64 rows, span;
    // The distance between two elements of a column, and between two of a line.
    u64 stride, inner;
    // The results of a line that are stored.
    u64 kept;
    u64 table_start;
    u64 scale_low, scale_high;
    u64 conjugates_input, conjugates_result;
    const Element* table;
    // With wide parts, `second` has the imaginary ones.
    Part *out, *second;
};

// The sizes that place a column. A kernel may know some of them as it is compiled.
struct Sizes {
    u32 rows, span;
    u64 stride, inner;
};

struct Column {
    // The index of its first element.
    u64 input;
    // Where the results of its block start, and where its first lies among them.
    u64 block, output;
    // The `k` of its first stage.
    u32 k;
};

// A column past the end reads the last one, and stores nothing.
DEVICE Column column_at(const Arguments& args, const Sizes sizes, u64 number) {
    const u64 read = min(number, args.columns - 1);
    const u64 run = sizes.span * sizes.inner;
    const u64 block = divide(read, sizes.stride);
    const u64 in_block = read - block * sizes.stride;
    const u64 group = run == sizes.stride ? 0 : divide(in_block, run);
    const u64 in_group = in_block - group * run;
    const u64 kept = args.kept * sizes.inner;
    const u64 output = read == number ? group * sizes.rows * run + in_group : kept;
    const u32 k = sizes.span == 1 ? 0 : divide(in_group, sizes.inner);
    return {block * sizes.rows * sizes.stride + in_block, block * kept, output, k};
}

DEVICE Part negated_if(Part x, u64 negates) {
    return real(bits_of(x) ^ (Bits)negates << (8 * sizeof(Bits) - 1));
}

DEVICE Element load_row(const Source& source, const Arguments& args, const Sizes sizes, const Column& column,
                        u32 row) {
    const uint4 words = evaluate(source, load_one(source, column.input + row * sizes.stride));
    const Bits re = IS_WIDE ? join(words.x, words.y) : words.x;
    const Bits im = IS_WIDE ? join(words.z, words.w) : words.y;
    return {real(re), negated_if(real(im), args.conjugates_input)};
}

// The last step of a transform.
DEVICE Element finished(const Arguments& args, Element z) {
    const Part scale = real((Bits)join(args.scale_low, args.scale_high));
    const Part imaginary_scale = negated_if(scale, args.conjugates_result);
    return canonical(Element{multiply_add(z.re, scale, 0), multiply_add(z.im, imaginary_scale, 0)});
}

DEVICE void store_row(const Arguments& args, const Sizes sizes, const Column& column, u32 row, Element z) {
    const u64 in_block = column.output + row * (sizes.span * sizes.inner);
    if (in_block >= args.kept * sizes.inner) return;
    const u64 at = column.block + in_block;
    if (IS_REAL || IS_WIDE) args.out[at] = z.re;
    else ((Element*)args.out)[at] = z;
    if (IS_WIDE && !IS_REAL) args.second[at] = z.im;
}

DEVICE Complex<f64> read_element(const Complex<f64>* address) {
    const double2 parts = read_input((const double2*)address);
    return {parts.x, parts.y};
}

// A stage's entries in the table.
struct Stage {
    u32 radix, span, start;

    constexpr u32 fine(u32 j) const { return start + radix + (j - 1) * (span < FINE ? span : FINE); }
    constexpr u32 coarse(u32 j) const { return fine(radix) + (j - 1) * ((span + FINE - 1) / FINE); }
    constexpr u32 end() const { return coarse(radix); }

    DEVICE Element twiddle(const Element* table, u32 j, u32 k) const {
        if (span <= FINE) return read_element(table + fine(j) + k);
        const Element of_fine = read_element(table + fine(j) + k % FINE);
        return multiply_add(read_element(table + coarse(j) + k / FINE), of_fine, Element{});
    }
};

// `z * factor + sum`, for a real factor.
DEVICE Element add_times(Element z, Part factor, Element sum) {
    return {multiply_add(z.re, factor, sum.re), multiply_add(z.im, factor, sum.im)};
}

DEVICE Element times_i(Element z) { return {-z.im, z.re}; }
