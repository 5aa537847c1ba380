// Runs the instructions of a program that is too long to compile. Each thread takes one element, and
// all run the same instruction, so none diverges. isobit-gpu's `interpret` module describes the format.
//
// Parameters:
//   THREADS   Threads in a workgroup.
//   PREVIOUS  The number of the register that stands for the last result.
//   HAS_SIN   Whether the program uses `sin`.
//   HAS_COS   Whether the program uses `cos`.
//   HAS_EXP   Whether the program uses `exp`.
//   HAS_LOG   Whether the program uses `log`.
//   HAS_F64   Whether the program has `f64` arithmetic.
# include "common/common"
# include "common/ops"

const PREVIOUS = ${PREVIOUS}u;

// The instructions to run, and the elements in the tile.
struct Arguments { first: u32, end: u32, elements: u32 }
@bind var<uniform> args: Arguments;
@bind var<storage, read> code: array<vec4<u32>>;
// Register r of element i is word r * elements + i.
@bind var<storage, read_write> registers: array<u32>;

# if HAS_F64
// The first arguments of an operation on f64s, and the high word of its result.
var<private> earlier: vec2<u32>;
var<private> later: vec2<u32>;
var<private> high_word: u32;

// The operations are numbered as in `Typed::F64_ARITHMETIC`.
fn on_f64(number: u32, last: vec2<u32>) -> vec2<u32> {
    if number == 0u { return op_add_f64(later, last); }
    if number == 1u { return op_mul_f64(later, last); }
    if number == 2u { return op_fma_f64(earlier, later, last); }
    if number == 3u { return op_div_f64(later, last); }
    return op_sqrt_f64(last);
}
# endif

fn apply(op: u32, a: u32, b: u32, c: u32) -> u32 {
    switch op {
        case ${OP_ADD}u: { return op_add(a, b); }
        case ${OP_SUB}u: { return op_sub(a, b); }
        case ${OP_MUL}u: { return op_mul(a, b); }
        case ${OP_MUL_HIGH}u: { return op_mul_high(a, b); }
        case ${OP_DIV}u: { return op_div(a, b); }
        case ${OP_AND}u: { return op_and(a, b); }
        case ${OP_OR}u: { return op_or(a, b); }
        case ${OP_XOR}u: { return op_xor(a, b); }
        case ${OP_SHL}u: { return op_shl(a, b); }
        case ${OP_SHR}u: { return op_shr(a, b); }
        case ${OP_SAR}u: { return op_sar(a, b); }
        case ${OP_LEADING_ZEROS}u: { return op_leading_zeros(a); }
        case ${OP_COUNT_ONES}u: { return op_count_ones(a); }
        case ${OP_EQ}u: { return op_eq(a, b); }
        case ${OP_LESS}u: { return op_less(a, b); }
        case ${OP_LESS_SIGNED}u: { return op_less_signed(a, b); }
        case ${OP_MIN}u: { return op_min(a, b); }
        case ${OP_MAX}u: { return op_max(a, b); }
        case ${OP_SELECT}u: { return op_select(a, b, c); }
        case ${OP_FLOAT_ADD}u: { return op_float_add(a, b); }
        case ${OP_FLOAT_MUL}u: { return op_float_mul(a, b); }
        case ${OP_FLOAT_DIV}u: { return op_float_div(a, b); }
        case ${OP_FMA}u: { return op_fma(a, b, c); }
        case ${OP_SQRT}u: { return op_sqrt(a); }
# if HAS_SIN
        case ${OP_SIN}u: { return op_sin(a); }
# endif
# if HAS_COS
        case ${OP_COS}u: { return op_cos(a); }
# endif
# if HAS_EXP
        case ${OP_EXP}u: { return op_exp(a); }
# endif
# if HAS_LOG
        case ${OP_LOG}u: { return op_log(a); }
# endif
# if HAS_F64
        case ${OP_HOLD}u: {
            earlier = later;
            later = vec2(a, b);
        }
        case ${OP_ON_F64}u: {
            let result = on_f64(c, vec2(a, b));
            high_word = result.y;
            return result.x;
        }
        case ${OP_HIGH_WORD}u: { return high_word; }
# endif
        default: {}
    }
    return 0u;
}

fn argument(instruction: vec4<u32>, number: u32, element: u32, previous: u32) -> u32 {
    let word = instruction[1u + number];
    let immediate = (instruction.x & (32u << number)) != 0u;
    if immediate { return word; }
    if word == PREVIOUS { return previous; }
    return registers[word * args.elements + element];
}

@compute @workgroup_size(THREADS) fn interpret(thread: Thread, group: Group) {
    let element = index_of(thread, group);
    if element >= args.elements { return; }
    var previous = 0u;
    for (var at = args.first; at < args.end; at++) {
        let instruction = code[at];
        let a = argument(instruction, 0u, element, previous);
        let b = argument(instruction, 1u, element, previous);
        let c = argument(instruction, 2u, element, previous);
        previous = apply(instruction.x & 31u, a, b, c);
        let written = instruction.x >> 8u;
        if written != PREVIOUS { registers[written * args.elements + element] = previous; }
    }
}
