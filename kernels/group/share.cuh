// The part of a segment that one thread takes.
//
// Parameters:
//   BY_FOURS  Whether there is one column. Rows are then read, and dealt out, in aligned groups of four.
#pragma once
#include "common/source.cuh"

// The same element, of which the compiler knows nothing. NVRTC 13.0 can take exponential time over a loop whose branches
// depend on a long chain of integer products.
DEVICE uint4 hidden(uint4 element) {
    asm("" : "+r"(element.x));
    asm("" : "+r"(element.y));
    asm("" : "+r"(element.z));
    asm("" : "+r"(element.w));
    return element;
}

// One column of the rows from `start` up to `end`, of which this thread is lane `lane` of `lanes`. A visitor gets an
// element, and its row within the segment.
struct Share {
    u32 start, end;
    u32 column, columns;
    u32 lane, lanes;
    // That of the segment.
    u32 number;

    DEVICE u32 len() const { return end - start; }
    DEVICE u32 first_row() const { return BY_FOURS ? start / 4 * 4 + 4 * lane : start + lane; }
    // Each round takes four rows, which are this far apart.
    DEVICE u32 gap() const { return BY_FOURS ? 1 : lanes; }

    DEVICE Elements load_row(const Source& source, u32 row) const {
        return load_one(source, BY_FOURS ? row : (u64)row * columns + column);
    }

    // The rows of a round. Those past the segment's end have any value.
    DEVICE void load_round(const Source& source, u32 row, Elements (&x)[4]) const {
        if (BY_FOURS && row + 4 <= source.len) return load_four(source, row, x);
        #pragma unroll
        for (u32 j = 0; j < 4; j++) x[j] = load_row(source, min(row + j * gap(), end - 1));
    }

    // It loads each round while it visits the one before.
    template <class Visit> DEVICE void walk(const Source& source, Visit visit) const {
        u32 row = first_row();
        Elements ahead[4];
        if (row < end) load_round(source, row, ahead);
        #pragma unroll 1
        for (; row < end; row += 4 * lanes) {
            uint4 elements[4];
            #pragma unroll
            for (u32 j = 0; j < 4; j++) elements[j] = evaluate(source, ahead[j]);
            if (row + 4 * lanes < end) load_round(source, row + 4 * lanes, ahead);
            #pragma unroll
            for (u32 j = 0; j < 4; j++) {
                const u32 within = row + j * gap() - start;
                if (within < len()) visit(hidden(elements[j]), within);
            }
        }
    }

    // The same in little code.
    template <class Visit> DEVICE void walk_slowly(const Source& source, Visit visit) const {
        #pragma unroll 1
        for (u32 row = first_row(); row < end; row += 4 * lanes) {
            #pragma unroll 1
            for (u32 j = 0; j < 4; j++) {
                const u32 within = row + j * gap() - start;
                if (within >= len()) continue;
                visit(hidden(evaluate(source, load_row(source, start + within))), within);
            }
        }
    }
};
