// The elements of a source: its program's results on the elements of its operands.
//
// Parameters:
//   DENSE  Whether every operand is contiguous from a multiple of four.
//
// The expression compiler writes "program.cuh", which has `run_steps`, and `finish` for a fold.
#pragma once
#include "common/load.cuh"
#include "program.cuh"

DEVICE uint4 evaluate(const Source& source, const Elements& x) {
    const Results results = run_steps(source, x);
    return make_uint4(results.word[0], results.word[1], results.word[2], results.word[3]);
}

DEVICE uint2 value_of(const Source& source, const Elements& x) { return run_steps(source, x).pair(); }

DEVICE uint2 value_at(const Source& source, u64 index) { return value_of(source, load_one(source, index)); }
