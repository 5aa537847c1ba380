// The product of a matrix and up to four vectors. A thread takes one block of one row, and the vectors' blocks are in
// workgroup memory. Where the float unit's results cannot be trusted, the thread redoes them itself.
//
// Parameters:
//   THREADS    Threads in a workgroup.
//   TILE_N     The number of vectors.
//   A_ALONG_K  Whether the rows of `a` are contiguous.
//   FUSED      Whether the float unit's fma may be used, as it rounds only once.
# include "common/common"
# include "common/float"
# include "linalg/product"

@bind var<storage, read_write> results: array<u32>;

# if FUSED
// The elements that a thread has in flight.
const BATCH = ${BATCH}u;
// Zeros stand on both sides of a block, for the elements that whole batches of aligned loads take beyond it.
const MARGIN = 4u;
const PADDED = MARGIN + BLOCK + BATCH;
var<workgroup> vectors: array<array<f32, PADDED>, ${TILE_N}>;
// What `may_be_subnormal` takes of the vectors.
var<workgroup> least_of_b: atomic<u32>;

fn read_vectors(thread: u32, batch: u32, first: u32, len: u32) {
    if thread == 0u { atomicStore(&least_of_b, ALL); }
    workgroupBarrier();
    var least = ALL;
    for (var done = 0u; done < MARGIN + len + BATCH; done += 4u * THREADS) {
  # for e in range(4 * TILE_N)
        let k${e} = done + ${e % 4}u * THREADS + thread - MARGIN;
        let at${e} = position(args.b, batch, ${e // 4}u, first + min(k${e}, len - 1u));
        let y${e} = select(0u, b[at${e} / 4u][at${e} % 4u], k${e} < len);
  # endfor
  # for e in range(4 * TILE_N)
        least = min(least, y${e} * 2u - 1u);
        if k${e} + MARGIN < PADDED { vectors[${e // 4}][k${e} + MARGIN] = real(y${e}); }
  # endfor
    }
    atomicMin(&least_of_b, least);
    workgroupBarrier();
}

// Computes and stores the chains of a row whose block of `len` starts at `start`. It says whether they are exact.
fn try_float_unit(start: u32, len: u32, out: u32) -> bool {
    // Contiguous rows are read in aligned fours, from up to three elements before their start.
    let early = ${"start % 4u" if A_ALONG_K else "0u"};
    var least = ALL;
  # for n in range(TILE_N)
    var sum${n} = 0.0;
  # endfor
    for (var done = 0u; done < early + len; done += BATCH) {
  # for i in range(0, BATCH, 4 if A_ALONG_K else 1)
    # if A_ALONG_K
        let run${i} = a[min(start / 4u + (done + ${i}u) / 4u, (start + len - 1u) / 4u)];
    # else
        let at${i} = start + min(done + ${i}u, len - 1u) * args.a.col_stride;
        let run${i} = a[at${i} / 4u][at${i} % 4u];
    # endif
  # endfor
  # for i in range(BATCH)
        let k${i} = done + ${i}u - early;
        let x${i} = select(0u, ${"run" ~ i // 4 * 4 ~ "[" ~ i % 4 ~ "]" if A_ALONG_K else "run" ~ i}, k${i} < len);
        least = min(least, x${i} * 2u - 1u);
    # for n in range(TILE_N)
        sum${n} = fma(real(x${i}), vectors[${n}][k${i} + MARGIN], sum${n});
    # endfor
  # endfor
    }
    var largest = 0u;
  # for n in range(TILE_N)
    results[out + ${n}u] = without_negative_zero(bitcast<u32>(sum${n}));
    largest = max(largest, magnitude(bitcast<u32>(sum${n})));
  # endfor
    return largest < INFINITY && !may_be_subnormal(vec2(least, atomicLoad(&least_of_b)));
}
# endif

// From the fastest to the slowest, the grid counts rows, the batch, and the blocks.
@compute @workgroup_size(THREADS) fn matvec(thread: Thread, group: Group) {
    let down = div_ceil(args.m, THREADS);
    let row = number_of(group) % down * THREADS + thread.id;
    let result = number_of(group) / down;
    let batch = result % args.batches;
    let first = (args.first_block + result / args.batches) * BLOCK;
    let len = min(args.k - first, BLOCK);
    let out = (result * args.m + row) * args.n;
# if FUSED
    read_vectors(thread.id, batch, first, len);
# endif
    if row >= args.m { return; }
# if FUSED
    if try_float_unit(position(args.a, batch, row, first), len, out) { return; }
# endif
    for (var col = 0u; col < args.n; col++) { results[out + col] = exact_chain(batch, row, col, first, first + len); }
}
