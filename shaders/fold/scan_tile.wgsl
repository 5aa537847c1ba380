// A tile of a scan, in which each lane of a line takes ITEMS consecutive elements: reading them, combining the lanes,
// and writing the results. The including file defines a `Sum`, of which zeros are that of nothing, and `combine`,
// `quad_of` and `sum_of_quad`.
//
// Parameters:
//   THREADS       Threads in a workgroup.
//   ITEMS         The elements that a lane takes from a tile: a multiple of four.
//   FOURS         Whether lines are contiguous from a multiple of four, and so move four elements at a time.
//   TRADES        Whether lines are contiguous and hold words. Neighbouring lanes then read and write neighbouring
//                 memory, and trade the elements through workgroup memory.
//   DENSE         Whether every operand is contiguous from a multiple of four.
//   LONG_PROGRAM  Whether the source's program is too long to unroll.
# set RUN = 4 if FOURS else 1

const ITEMS = ${ITEMS}u;
// A unit is the RUN elements that move at once.
const RUN = ${RUN}u;
const UNITS = ITEMS / RUN;

// A lane's elements in one tile, and then its results.
var<private> items: array<vec2<u32>, ITEMS>;

// Where in its span a lane's first element of a tile stands.
fn run_start(share: Share, tile: u32) -> u32 { return tile + share.lane * ITEMS; }
fn index_in_source(share: Share, k: u32) -> u32 { return share.first + k * ${"1u" if ROWS else "plan.inner"}; }

// Where in its span unit `i` of those that a lane reads and writes starts.
fn unit_start(share: Share, tile: u32, i: u32) -> u32 {
    return ${"tile + (i * plan.lanes + share.lane) * RUN" if TRADES else "run_start(share, tile) + i * RUN"};
}

fn set_quad(place: u32, quad: vec4<u32>) { board[place] = array(quad.x, quad.y, quad.z, quad.w); }
fn quad_at(place: u32) -> vec4<u32> {
    let quad = board[place];
    return vec4(quad[0], quad[1], quad[2], quad[3]);
}

# if TRADES
// Where the board has a unit of the workgroup's tile. The order keeps lanes out of each other's banks.
fn place_of(unit: u32) -> u32 { return unit ^ (unit / (32u / RUN) % UNITS); }
fn own_place(share: Share, i: u32) -> u32 { return place_of(share.thread * UNITS) ^ i; }
fn moved_place(share: Share, i: u32) -> u32 {
    return place_of((share.thread - share.lane) * UNITS + i * plan.lanes + share.lane);
}

  # if FOURS
fn offer(place: u32, unit: vec4<u32>) { set_quad(place, unit); }
fn offered(place: u32) -> vec4<u32> { return quad_at(place); }
  # else
fn offer(place: u32, unit: vec4<u32>) { board[place / 4u][place % 4u] = unit.x; }
fn offered(place: u32) -> vec4<u32> { return vec4(board[place / 4u][place % 4u]); }
  # endif
# endif

// The unit from element `k` of the span on. One that starts past the end is 0.
fn read_unit(share: Share, k: u32) -> Four {
    let at = select(0u, index_in_source(share, k), k < share.len);
# if FOURS
    let four = four_at(at);
# else
    let value = value_at(at);
    let four = Four(value.xxxx, value.yyyy);
# endif
    let exists = k < share.len;
    return Four(select(vec4(0u), four.low, exists), select(vec4(0u), four.high, exists));
}

fn read_items(share: Share, tile: u32) {
    var units: array<Four, UNITS>;
# if DENSE and not LONG_PROGRAM
  # for i in range(ITEMS // RUN)
    units[${i}] = read_unit(share, unit_start(share, tile, ${i}u));
  # endfor
# else
    for (var i = 0u; i < UNITS; i++) { units[i] = read_unit(share, unit_start(share, tile, i)); }
# endif
# if TRADES
    workgroupBarrier();
  # for i in range(ITEMS // RUN)
    offer(moved_place(share, ${i}u), units[${i}].low);
  # endfor
    workgroupBarrier();
  # for i in range(ITEMS // RUN)
    units[${i}] = Four(offered(own_place(share, ${i}u)), vec4(0u));
  # endfor
# endif
# for i in range(ITEMS)
    items[${i}] = vec2(units[${i // RUN}].low[${i % RUN}], units[${i // RUN}].high[${i % RUN}]);
# endfor
}

fn write_items(share: Share, tile: u32) {
    var units: array<Four, UNITS>;
# for i in range(ITEMS)
    let result${i} = finish(array(items[${i}]));
    units[${i // RUN}].low[${i % RUN}] = result${i}.x;
    units[${i // RUN}].high[${i % RUN}] = result${i}.y;
# endfor
# if TRADES
    workgroupBarrier();
  # for i in range(ITEMS // RUN)
    offer(own_place(share, ${i}u), units[${i}].low);
  # endfor
    workgroupBarrier();
  # for i in range(ITEMS // RUN)
    units[${i}].low = offered(moved_place(share, ${i}u));
  # endfor
# endif
# for i in range(ITEMS // RUN)
    let k${i} = unit_start(share, tile, ${i}u);
  # if FOURS
    if k${i} < share.len { store_four(index_in_source(share, k${i}), units[${i}].low, units[${i}].high); }
  # else
    if k${i} < share.len { store(index_in_source(share, k${i}), vec2(units[${i}].low.x, units[${i}].high.x)); }
  # endif
# endfor
}

// The sum of the lower lanes, and that of all lanes.
struct Lanes { lower: Sum, total: Sum }

fn scan_lanes(share: Share, own: Sum) -> Lanes {
    if plan.lanes == 1u { return Lanes(Sum(), own); }
    // Each round makes a lane's sum cover four times as many lanes.
    var sum = own;
    for (var distance = 1u; ; distance *= 4u) {
        workgroupBarrier();
        set_quad(share.thread, quad_of(sum));
        workgroupBarrier();
        if distance >= plan.lanes { break; }
# for times in [1, 2, 3]
        if share.lane >= ${times}u * distance {
            sum = combine(sum, sum_of_quad(quad_at(share.thread - ${times}u * distance * share.spacing)));
        }
# endfor
    }
    var lower = Sum();
    if share.lane > 0u { lower = sum_of_quad(quad_at(share.thread - share.spacing)); }
    return Lanes(lower, sum_of_quad(quad_at(share.thread + (plan.lanes - 1u - share.lane) * share.spacing)));
}
