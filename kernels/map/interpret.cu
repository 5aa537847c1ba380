// Runs the instructions of a program that is too long to compile. Each thread takes one element, and
// all run the same instruction, so none diverges. isobit-gpu's `interpret` module describes the format.
//
// Parameters:
//   THREADS   Threads in a block.
//   PREVIOUS  The number of the register that stands for the last result.
//   HAS_SIN   Whether the program uses `sin`.
//   HAS_COS   Whether the program uses `cos`.
//   HAS_EXP   Whether the program uses `exp`.
//   HAS_LOG   Whether the program uses `log`.
//   HAS_F64   Whether the program has `f64` arithmetic.
#include "common/ops.cuh"
#include "expansions.cuh"

struct Arguments {
    const uint4* code;
    // The instructions to run.
    u64 first, end;
    // Register r of element i is word r * elements + i.
    u32* registers;
    u64 elements;
};

// The first arguments of an operation on f64s, the later one last, and its result.
struct Held {
    u64 earlier, later, result;
};

// The operations are numbered as in `Typed::F64_ARITHMETIC`.
DEVICE u64 on_f64(u32 number, const Held& held, u64 last) {
    switch (number) {
        case 0: return op_add_f64(held.later, last);
        case 1: return op_mul_f64(held.later, last);
        case 2: return op_fma_f64(held.earlier, held.later, last);
        case 3: return op_div_f64(held.later, last);
        default: return op_sqrt_f64(last);
    }
}

DEVICE u32 apply(u32 op, u32 a, u32 b, u32 c, Held& held) {
    switch (op) {
        case OP_ADD: return op_add(a, b);
        case OP_SUB: return op_sub(a, b);
        case OP_MUL: return op_mul(a, b);
        case OP_MUL_HIGH: return op_mul_high(a, b);
        case OP_DIV: return op_div(a, b);
        case OP_AND: return op_and(a, b);
        case OP_OR: return op_or(a, b);
        case OP_XOR: return op_xor(a, b);
        case OP_SHL: return op_shl(a, b);
        case OP_SHR: return op_shr(a, b);
        case OP_SAR: return op_sar(a, b);
        case OP_LEADING_ZEROS: return op_leading_zeros(a);
        case OP_COUNT_ONES: return op_count_ones(a);
        case OP_EQ: return op_eq(a, b);
        case OP_LESS: return op_less(a, b);
        case OP_LESS_SIGNED: return op_less_signed(a, b);
        case OP_MIN: return op_min(a, b);
        case OP_MAX: return op_max(a, b);
        case OP_SELECT: return op_select(a, b, c);
        case OP_FLOAT_ADD: return op_float_add(a, b);
        case OP_FLOAT_MUL: return op_float_mul(a, b);
        case OP_FLOAT_DIV: return op_float_div(a, b);
        case OP_FMA: return op_fma(a, b, c);
        case OP_SQRT: return op_sqrt(a);
#if HAS_SIN
        case OP_SIN: return op_sin(a);
#endif
#if HAS_COS
        case OP_COS: return op_cos(a);
#endif
#if HAS_EXP
        case OP_EXP: return op_exp(a);
#endif
#if HAS_LOG
        case OP_LOG: return op_log(a);
#endif
#if HAS_F64
        case OP_HOLD: held = {held.later, join(a, b)}; return 0;
        case OP_ON_F64: return held.result = on_f64(c, held, join(a, b));
        case OP_HIGH_WORD: return op_high(held.result);
#endif
        default: return 0;
    }
}

KERNEL(THREADS) interpret(ARGUMENTS) {
    if (thread_index() >= args.elements) return;
    u32* const registers = args.registers + thread_index();
    const u32 elements = args.elements;
    u32 previous = 0;
    Held held = {};
    for (u32 at = args.first; at < (u32)args.end; at++) {
        const uint4 instruction = read_input(args.code + at);
        const auto argument = [&](u32 number, u32 word) {
            const bool immediate = instruction.x >> (5 + number) & 1;
            return immediate ? word : word == PREVIOUS ? previous : registers[word * elements];
        };
        const u32 a = argument(0, instruction.y);
        const u32 b = argument(1, instruction.z);
        const u32 c = argument(2, instruction.w);
        previous = apply(instruction.x & 31, a, b, c, held);
        const u32 target = instruction.x >> 8;
        if (target != PREVIOUS) registers[target * elements] = previous;
    }
}
