// Exact sums. A finite float is a signed significand shifted by its exponent, so a sum of floats
// is one long integer.
//
// A thread adds each term to one of its bins, chosen by the exponent's high bits and shifted by
// its low four. A bin needs no carry: x is the sum modulo 2^32 and y the sum of the terms' bits
// from 20 up, which together give the total of up to 4096 terms. A State is the two's complement
// total, with a last word of flags for the infinities seen (a NaN sets both).
//
// Parameters:
//   FOLD         FOLD_SUM_F32, FOLD_DOT or FOLD_SUM_F64.
//   STATE_WORDS  The words of a State.
//   COLUMNS      The columns of bins that a workgroup has. The longer sums have private bins unless
//                threads share columns.
# include "fold/rounding"
# set LIMBS = STATE_WORDS - 1
# set BINS = {FOLD_SUM_F32: 16, FOLD_DOT: 34, FOLD_SUM_F64: 131}[FOLD]
# set IN_WORKGROUP = FOLD == FOLD_SUM_F32 or COLUMNS < THREADS

const LIMBS = ${LIMBS}u;

var<private> column: u32;
# if IN_WORKGROUP
// Thread t adds to column t % COLUMNS, so there are few bank conflicts. Threads of one line may
// share columns: the less workgroup memory, the more loads are in flight. The last row has flags.
var<workgroup> bins: array<array<atomic<u32>, ${COLUMNS}>, ${2 * BINS + 1}>;
fn bin_at(i: u32) -> vec2<u32> { return vec2(atomicLoad(&bins[2u * i][column]), atomicLoad(&bins[2u * i + 1u][column])); }
fn add_to_bin(i: u32, term: vec2<u32>) {
    atomicAdd(&bins[2u * i][column], term.x);
    atomicAdd(&bins[2u * i + 1u][column], term.y);
}
# else
var<private> bins: array<vec2<u32>, ${BINS}>;
fn bin_at(i: u32) -> vec2<u32> { return bins[i]; }
fn add_to_bin(i: u32, term: vec2<u32>) { bins[i] += term; }
# endif
// The largest positive and negative f32, by their bits: all that the flags depend on.
var<private> positive: i32;
var<private> negative: u32;

fn start(thread: u32) {
# if IN_WORKGROUP
    column = thread % ${COLUMNS}u;
    for (var i = thread / ${COLUMNS}u; i <= ${2 * BINS}u; i += THREADS / ${COLUMNS}u) { atomicStore(&bins[i][column], 0u); }
    workgroupBarrier();
# endif
}

fn watch(bits: u32) {
    positive = max(positive, bitcast<i32>(bits));
    negative = max(negative, bits);
}

// Adds up to 24 bits times 2^shift.
fn deposit(size: u32, sign_word: u32, shift: u32) {
    let term = select(size, 0u - size, sign_word >= SIGN);
    add_to_bin(shift / 16u, vec2(term << (shift % 16u), op_sar(term, 20u - shift % 16u)));
}

fn take(x: vec2<u32>, at: u32) {
# if FOLD == FOLD_SUM_F32
    watch(x.x);
    deposit(significand(x.x), x.x, exponent(x.x));
# else
  # if FOLD == FOLD_DOT
    let sign_word = x.x ^ x.y;
    let shift = exponent(x.x) + exponent(x.y);
    let size = mul64(significand(x.x), significand(x.y));
    let larger = max(magnitude(x.x), magnitude(x.y));
    if larger >= INFINITY { watch((sign_word & SIGN) | larger | u32(magnitude(x.x) == 0u || magnitude(x.y) == 0u)); }
  # else
    let sign_word = x.y;
    let shift = max((x.y >> 20u) & 0x7FFu, 1u);
    let size = vec2(x.x, magnitude(x.y) - ((shift - 1u) << 20u));
    if shift == 0x7FFu { watch((x.y & SIGN) | INFINITY | u32(((x.y << 12u) | x.x) != 0u)); }
    deposit(size.y >> 16u, sign_word, shift + 48u);
  # endif
    deposit(size.x & 0xFFFFFFu, sign_word, shift);
    deposit(shr64(size, 24u).x & 0xFFFFFFu, sign_word, shift + 24u);
# endif
}

// The signed amounts that are owed to the next two 16-bit digits.
var<private> owed: vec2<u32>;

fn next_digit(bin: vec2<u32>) -> u32 {
    let low = bin.x - (bin.y << 20u);
    let digit = owed.x + (low & 0xFFFFu);
    owed = vec2(owed.y + op_sar(digit, 16u) + (low >> 16u) + ((bin.y & 0xFFFu) << 4u), op_sar(bin.y, 12u));
    return digit & 0xFFFFu;
}

// Only the first COLUMNS threads get a state.
fn state(thread: u32) -> State {
    var total: State;
    total[LIMBS] = flags_of(bitcast<u32>(positive)) | flags_of(negative);
# if IN_WORKGROUP
    atomicOr(&bins[${2 * BINS}][column], total[LIMBS]);
    workgroupBarrier();
    if thread >= ${COLUMNS}u { return total; }
    total[LIMBS] = atomicLoad(&bins[${2 * BINS}][column]);
# endif
    for (var i = 0u; i < 2u * LIMBS; i++) {
        total[i / 2u] |= next_digit(select(vec2(0u), bin_at(min(i, ${BINS - 1}u)), i < ${BINS}u)) << (i % 2u * 16u);
    }
    return total;
}

fn merge(a: State, b: State) -> State {
    var total: State;
    var carry = 0u;
# for i in range(LIMBS)
    total[${i}] = a[${i}] + b[${i}] + carry;
    carry = ((a[${i}] & b[${i}]) | ((a[${i}] | b[${i}]) & ~total[${i}])) >> 31u;
# endfor
    total[LIMBS] = a[LIMBS] | b[LIMBS];
    return total;
}

// The total over `divisor`, which is at most 2^31, rounded to nearest-even.
fn result_of(total: State, divisor: u32) -> vec2<u32> {
    let flip = op_sar(total[LIMBS - 1u], 31u);
    var carry = flip & 1u;
    var size: Window;
# for i in range(LIMBS)
    size = pushed(size, (total[${i}] ^ flip) + carry, ${i}u);
    carry &= u32(size.recent.w == 0u);
# endfor
    return rounded(${FOLD}u, size, flip != 0u, total[LIMBS], divisor);
}
