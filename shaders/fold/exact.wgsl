// Exact sums. A finite float is a signed significand shifted by its exponent, so a sum of floats
// is one long integer.
//
// A thread adds each term to bins, which stand 16 bits apart and need no carries. A bin of an f32 sum is two words:
// the sum modulo 2^32, and the sum of the terms' bits from 20 up. Together they give the total of up to 4096 terms.
// A longer term is cut into signed 16-bit digits, and a bin is then one word, with room for 32,767.
//
// Each function takes the first row of its fold's bins, and that fold's `watched`.
//
// Parameters:
//   FOLDS    As in fold.wgsl.
//   COLUMNS  The columns of bins that a workgroup has. Unless threads share them, only a lone f32 sum has its bins
//            in workgroup memory.
# include "fold/rounding"

var<private> column: u32;
# if IN_WORKGROUP
// Thread t adds to column t % COLUMNS, so there are few bank conflicts. Threads of one line may
// share columns: the less workgroup memory, the more loads are in flight.
var<workgroup> bins: array<array<atomic<u32>, ${COLUMNS}>, ${BIN_ROWS}>;
fn bin_word(row: u32) -> u32 { return atomicLoad(&bins[row][column]); }
fn add_to_bin(row: u32, word: u32) { atomicAdd(&bins[row][column], word); }
fn add_flags(row: u32, flags: u32) { atomicOr(&bins[row][column], flags); }
# else
var<private> bins: array<u32, ${BIN_ROWS}>;
fn bin_word(row: u32) -> u32 { return bins[row]; }
fn add_to_bin(row: u32, word: u32) { bins[row] += word; }
fn add_flags(row: u32, flags: u32) { bins[row] |= flags; }
# endif

fn clear_bins(thread: u32) {
# if IN_WORKGROUP
    column = thread % ${COLUMNS}u;
    for (var row = thread / ${COLUMNS}u; row < ${BIN_ROWS}u; row += THREADS / ${COLUMNS}u) {
        atomicStore(&bins[row][column], 0u);
    }
    workgroupBarrier();
# endif
}

// The largest positive and negative f32, by their bits: all that the flags depend on.
fn watching(watched: vec2<u32>, bits: u32) -> vec2<u32> {
    return vec2(bitcast<u32>(max(bitcast<i32>(watched.x), bitcast<i32>(bits))), max(watched.y, bits));
}

fn take_f32(row: u32, watched: vec2<u32>, x: vec2<u32>) -> vec2<u32> {
    let term = select(significand(x.x), 0u - significand(x.x), x.x >= SIGN);
    let shift = exponent(x.x);
    add_to_bin(row + shift / 16u * 2u, term << (shift % 16u));
    add_to_bin(row + shift / 16u * 2u + 1u, op_sar(term, 20u - shift % 16u));
    return watching(watched, x.x);
}

// Adds the four digits of `size`, times a `sign` of 1 or -1.
fn add_digits(row: u32, size: vec2<u32>, sign: u32) {
    add_to_bin(row, sign * (size.x & 0xFFFFu));
    add_to_bin(row + 1u, sign * (size.x >> 16u));
    add_to_bin(row + 2u, sign * (size.y & 0xFFFFu));
    add_to_bin(row + 3u, sign * (size.y >> 16u));
}

fn take_product(row: u32, watched: vec2<u32>, x: vec2<u32>) -> vec2<u32> {
    let shift = exponent(x.x) + exponent(x.y);
    // Each factor has room for a part of the shift within a bin.
    let size = mul64(significand(x.x) << (shift & 8u), significand(x.y) << (shift & 7u));
    add_digits(row + shift / 16u, size, op_sar(x.x ^ x.y, 31u) | 1u);
    if max(exponent(x.x), exponent(x.y)) < 0xFFu { return watched; }
    let has_zero = min(magnitude(x.x), magnitude(x.y)) == 0u;
    return watching(watched, ((x.x ^ x.y) & SIGN) | max(magnitude(x.x), magnitude(x.y)) | u32(has_zero));
}

fn take_f64(row: u32, watched: vec2<u32>, x: vec2<u32>) -> vec2<u32> {
    let shift = max((x.y >> 20u) & 0x7FFu, 1u);
    let size = vec2(x.x, magnitude(x.y) - ((shift - 1u) << 20u));
    let sign = op_sar(x.y, 31u) | 1u;
    add_digits(row + shift / 16u, shl64(size, shift % 16u), sign);
    add_to_bin(row + shift / 16u + 4u, sign * ((size.y >> 16u) >> (16u - shift % 16u)));
    if shift < 0x7FFu { return watched; }
    return watching(watched, (x.y & SIGN) | INFINITY | u32(((x.y << 12u) | x.x) != 0u));
}

// The signed amounts that are owed to the next two 16-bit digits.
var<private> owed: vec2<u32>;

// The next digit of the total, given its bin's sum modulo 2^32 and the sum of the bits from 20 up.
fn next_digit(bin: vec2<u32>) -> u32 {
    let low = bin.x - (bin.y << 20u);
    let digit = owed.x + (low & 0xFFFFu);
    owed = vec2(owed.y + op_sar(digit, 16u) + (low >> 16u) + ((bin.y & 0xFFFu) << 4u), op_sar(bin.y, 12u));
    return digit & 0xFFFFu;
}

// Bin `i` of a fold whose bins have `rows` rows, in that form. Past the last, it is 0.
fn bin_at(kind: u32, row: u32, rows: u32, i: u32) -> vec2<u32> {
    let words = select(1u, 2u, kind == ${FOLD_SUM_F32}u);
    if words * i >= rows { return vec2(0u); }
    let sum = bin_word(row + words * i);
    return vec2(sum, select(op_sar(sum, 20u), bin_word(row + words * i + words - 1u), words == 2u));
}
