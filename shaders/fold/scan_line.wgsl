// The running sum or maximum of one long line of integers, in a single pass.
//
// A tile is a sequence of quads, which are four neighbouring elements. Threads take quads in turn, so that they
// read and write neighbouring memory. They trade the quads' totals, so that each scans consecutive ones.
//
// Parameters:
//   THREADS       Threads in a workgroup: 256.
//   QUADS         The quads that a thread takes: an odd number, which keeps threads out of each other's banks.
//   WORDS         The 32-bit words in a value: 1 or 2.
//   LONG_PROGRAM  Whether the source's program is too long to unroll.
# set FOURS = true
# include "common/common"
# include "common/source"
# include "common/store"
# include "common/look_back"

const QUADS = ${QUADS}u;

// The index of the first element of a thread's quad `q`.
fn first_of(thread: u32, tile: u32, q: u32) -> u32 { return 4u * ((tile * QUADS + q) * THREADS + thread); }

// The running totals within a quad. Past the end of the line they have any value, which no result depends on.
fn scan_quad(first: u32) -> array<Total, 4> {
    let four = four_at(min(first, (source.len - 1u) & ~3u));
    let total0 = Total();
# for j in range(4)
    let value${j} = vec2(four.low[${j}], four.high[${j}]);
    let total${j + 1} = combine(total${j}, value${j}${".x" if WORDS == 1 else ""});
# endfor
    return array(total1, total2, total3, total4);
}

fn part_of_tile(thread: u32, tile: u32) -> Total {
    var part = Total();
    for (var q = 0u; q < QUADS; q++) { part = combine(part, scan_quad(first_of(thread, tile, q))[3]); }
    return part;
}

// First each quad's total, and then the total of all that comes before it.
var<workgroup> traded: array<Total, THREADS * QUADS>;

@compute @workgroup_size(THREADS) fn scan_line(thread: Thread, group: Group) {
    let t = thread.id;
    let tile = draw_ticket(t, 0u);
    var quads: array<array<Total, 4>, QUADS>;
# if LONG_PROGRAM
    for (var q = 0u; q < QUADS; q++) { quads[q] = scan_quad(first_of(t, tile, q)); }
# else
  # for q in range(QUADS)
    quads[${q}] = scan_quad(first_of(t, tile, ${q}u));
  # endfor
# endif
# for q in range(QUADS)
    traded[${q}u * THREADS + t] = quads[${q}][3];
# endfor
    workgroupBarrier();

    let own = t * QUADS;
    var part = Total();
# for q in range(QUADS)
    part = combine(part, traded[own + ${q}u]);
# endfor
    var before = prefix_of(t, tile, part);
# for q in range(QUADS)
    let total${q} = traded[own + ${q}u];
    traded[own + ${q}u] = before;
    before = combine(before, total${q});
# endfor
    workgroupBarrier();

# for q in range(QUADS)
    if first_of(t, tile, ${q}u) < source.len {
        let start = traded[${q}u * THREADS + t];
  # for j in range(4)
        let prefix${j} = combine(start, quads[${q}][${j}]);
        let x${j} = finish(array(widened(prefix${j})));
  # endfor
        store_four(first_of(t, tile, ${q}u), vec4(x0.x, x1.x, x2.x, x3.x), vec4(x0.y, x1.y, x2.y, x3.y));
    }
# endfor
}
