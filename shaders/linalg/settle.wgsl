// Works out in integers the elements of a correctly rounded product that are marked as open.
//
// A workgroup looks through a span of the result, and all of its threads sum each open element. A product is cut into
// signed digits of 16 bits, which go to bins that stand 16 bits apart. Threads share 32 columns of bins.
//
// Parameters:
//   THREADS  Threads in a workgroup: 64 or more.
//   SPAN     The most elements in a workgroup's span.
# include "common/common"
# include "common/ops"
# include "fold/rounding"

const OPEN = ALL;
// The last bin of the largest product is the 35th, and the others take the carries.
const BINS = 38u;
const COLUMNS = 32u;
// The terms in one round, after which the bins are emptied. A bin has room for 2^15.
const ROUND = COLUMNS << 14u;

struct Args {
    // The lines of both operands are contiguous.
    a_offset: u32,
    a_batch_stride: u32,
    a_row_stride: u32,
    b_offset: u32,
    b_batch_stride: u32,
    b_row_stride: u32,
    // The result has `len` elements, in matrices of `m x n`.
    m: u32,
    n: u32,
    k: u32,
    len: u32,
    span: u32,
}
@bind var<uniform> args: Args;
@bind var<storage, read> a: array<u32>;
@bind var<storage, read> b: array<u32>;
@bind var<storage, read_write> out: array<u32>;

// A bit for each element of the span that is open, and their number.
var<workgroup> marks: array<atomic<u32>, ${SPAN // 32}>;
var<workgroup> count: atomic<u32>;
var<workgroup> shared_count: u32;
var<workgroup> bins: array<array<atomic<u32>, COLUMNS>, BINS>;
var<workgroup> totals: array<vec2<u32>, BINS>;
var<workgroup> flags: atomic<u32>;

fn add_product(column: u32, x: u32, y: u32) {
    let shift = exponent(x) + exponent(y);
    // Each factor has room for a part of the shift within a bin.
    let size = mul64(significand(x) << (shift & 8u), significand(y) << (shift & 7u));
    let sign = op_sar(x ^ y, 31u) | 1u;
# for digit in range(4)
    atomicAdd(&bins[shift / 16u + ${digit}u][column], sign * ((size[${digit // 2}] >> ${digit % 2 * 16}u) & 0xFFFFu));
# endfor
    if max(exponent(x), exponent(y)) == 0xFFu { atomicOr(&flags, term_of(${FOLD_DOT}u, vec2(x, y)).flags); }
}

// Moves the columns of one bin to its total. Each bin starts at another column, and so in another bank.
fn empty(bin: u32) {
    var total = totals[bin];
    for (var turn = 0u; turn < COLUMNS; turn++) {
        let amount = atomicExchange(&bins[bin][(bin + turn) % COLUMNS], 0u);
        total = add64(total, vec2(amount, op_sar(amount, 31u)));
    }
    totals[bin] = total;
}

// The bits of the f32 nearest to the totals, which it sets to 0.
fn take_nearest() -> u32 {
    var carry = vec2(0u);
    for (var bin = 0u; bin < BINS; bin++) {
        carry = add64(carry, totals[bin]);
        totals[bin].x = carry.x & 0xFFFFu;
        carry = vec2(shr64(carry, 16u).x, op_sar(carry.y, 16u));
    }
    let flip = carry.y;
    var borrow = flip & 1u;
    var size = Window();
    for (var i = 0u; i < BINS / 2u; i++) {
        let limb = ((totals[2u * i].x | (totals[2u * i + 1u].x << 16u)) ^ flip) + borrow;
        borrow &= u32(limb == 0u);
        size = pushed(size, limb, i);
        totals[2u * i] = vec2(0u);
        totals[2u * i + 1u] = vec2(0u);
    }
    return rounded(${FOLD_DOT}u, size, flip != 0u, atomicExchange(&flags, 0u), 1u).x;
}

// The first open element of the span from `place` on.
fn next_open(place: u32) -> u32 {
    var word = place / 32u;
    var bits = atomicLoad(&marks[word]) & (ALL << (place % 32u));
    while bits == 0u {
        word++;
        bits = atomicLoad(&marks[word]);
    }
    return 32u * word + firstTrailingBit(bits);
}

@compute @workgroup_size(THREADS) fn settle(thread: Thread, group: Group) {
    let t = thread.id;
    let first = number_of(group) * args.span;
    if t < ${SPAN // 32}u { atomicStore(&marks[t], 0u); }
    if t < BINS { totals[t] = vec2(0u); }
    if t == 0u {
        atomicStore(&count, 0u);
        atomicStore(&flags, 0u);
    }
    workgroupBarrier();
    let span = min(args.span, args.len - first);
# set BATCH = [SPAN // THREADS, 16] | min
    for (var start = t; start < span; start += ${BATCH}u * THREADS) {
        // All loads of a batch are in flight together. Each has a bit here.
        var open = 0u;
# for i in range(BATCH)
        let place${i} = start + ${i}u * THREADS;
        open |= u32((out[first + min(place${i}, span - 1u)] == OPEN) & (place${i} < span)) << ${i}u;
# endfor
        for (; open != 0u; open &= open - 1u) {
            let place = start + firstTrailingBit(open) * THREADS;
            atomicOr(&marks[place / 32u], 1u << (place % 32u));
            atomicAdd(&count, 1u);
        }
    }
    storageBarrier();
    workgroupBarrier();
    if t == 0u { shared_count = atomicLoad(&count); }
    let turns = workgroupUniformLoad(&shared_count);
    if turns == 0u { return; }
    for (var word = t; word < BINS * COLUMNS; word += THREADS) { atomicStore(&bins[word / COLUMNS][word % COLUMNS], 0u); }

    var place = ALL;
    let rounds = div_ceil(args.k, ROUND);
    for (var turn = 0u; turn < turns; turn++) {
        place = next_open(place + 1u);
        let line = (first + place) / args.n;
        let row = args.a_offset + line / args.m * args.a_batch_stride + line % args.m * args.a_row_stride;
        let col = args.b_offset + line / args.m * args.b_batch_stride + (first + place) % args.n * args.b_row_stride;
        for (var done = 0u; done < rounds; done++) {
            workgroupBarrier();
            let end = min((done + 1u) * ROUND, args.k);
            for (var term = done * ROUND + t; term < end; term += 4u * THREADS) {
# for i in range(4)
                let at${i} = min(term + ${i}u * THREADS, end - 1u);
                let pair${i} = select(vec2(0u), vec2(a[row + at${i}], b[col + at${i}]), term + ${i}u * THREADS < end);
# endfor
# for i in range(4)
                add_product(t % COLUMNS, pair${i}.x, pair${i}.y);
# endfor
            }
            workgroupBarrier();
            if t < BINS { empty(t); }
        }
        workgroupBarrier();
        if t == 0u { out[first + place] = take_nearest(); }
    }
}
