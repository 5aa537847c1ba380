// Factors a tall panel of an LU with many workgroups, in a dispatch for each column and one more.
//
// The dispatch with `depth` j takes the best bid for column j - 1 as its pivot, and eliminates that column.
// Then each workgroup bids its best row for column j. No row moves in scratch memory, where `copy_panel`
// has put the panel: each only tracks its place, and is finished once that place is less than j.
//
// Parameters:
//   THREADS  Threads in a workgroup.
//   ROWS     The rows of a workgroup. Its threads are teams of that size, which share out the columns.
//   WIDE     As in element.wgsl.
# include "common/common"
# include "linalg/step"

const ROWS = ${ROWS}u;
const TEAMS = THREADS / ROWS;
# set EACH = 32 * ROWS // THREADS

// A bid is both words of a size, and then the complement of its row's place and origin in 16 bits each.
// The largest is the best, so the first of equal rows wins. Zeros are no bid.
var<workgroup> best: array<atomic<u32>, 6>;
// For each row, its element of the lower factor, and its place.
var<workgroup> multipliers: array<Element, ROWS>;
var<workgroup> places: array<u32, ROWS>;

// Where a workgroup's bid for column `j` lies in the notes. Even and odd columns use different words.
fn bid_index(j: u32, group: u32) -> u32 { return place_index(args.rows) + 6u * group + j % 2u * 3u; }

fn read_bid(index: u32) -> vec3<u32> { return vec3(${"notes[index]" if WIDE else "0u"}, notes[index + 1u], notes[index + 2u]); }

// The best bid in the workgroup. All threads must call it, once for each `round`, 0 and 1.
fn best_bid(bid: vec3<u32>, round: u32) -> vec3<u32> {
    var winner = vec3(0u);
    var leads = bid.z != 0u;
# for word in ([1, 0, 2] if WIDE else [1, 2])
    if leads { atomicMax(&best[3u * round + ${word}u], bid[${word}]); }
    workgroupBarrier();
    winner[${word}] = atomicLoad(&best[3u * round + ${word}u]);
    leads &= bid[${word}] == winner[${word}];
# endfor
    return winner;
}

@compute @workgroup_size(THREADS) fn pivot_column(thread: Thread, group: Group) {
    let t = thread.id;
    let j = args.depth;
    let rows = args.rows;
    let number = enter(group);
    let row = number * ROWS + t % ROWS;
    // The first team tracks the places, and holds columns j - 1 and j.
    let leads = t < ROWS && row < rows;
    if t < 6u { atomicStore(&best[t], 0u); }
# for i in range(EACH)
    let col${i} = j + t / ROWS + ${i}u * TEAMS;
    var x${i} = Element();
    if row < rows && col${i} < args.cols { x${i} = scratch[panel_index(row, col${i})]; }
# endfor
    var place = row;
    var undivided = Element();
    var offered = vec3(0u);
    if j > 0u {
        if leads {
            place = notes[place_index(row)];
            undivided = scratch[panel_index(row, j - 1u)];
        }
        for (var other = t; other < div_ceil(rows, ROWS); other += THREADS) {
            let bid = read_bid(bid_index(j - 1u, other));
            if less64(offered.xy, bid.xy) || (all(offered.xy == bid.xy) && offered.z < bid.z) { offered = bid; }
        }
    } else if leads && args.first == 0u {
        order[order_index(row)] = row;
    }
    workgroupBarrier();

    if j > 0u {
        let winner = ~best_bid(offered, 0u).z;
        let pivot_place = winner >> 16u;
        let pivot_origin = winner & 0xFFFFu;
# for i in range(EACH)
        let u${i} = scratch[panel_index(pivot_origin, min(col${i}, args.cols - 1u))];
# endfor
        if row == 0u && leads { notes[pivot_index(j - 1u)] = pivot_place; }
        if t < ROWS {
            // The pivot's row and row j - 1 exchange places.
            place = select(select(place, pivot_place, place == j - 1u), j - 1u, place == pivot_place);
            places[t] = place;
            if leads && place >= j {
                let multiplier = quotient(undivided, scratch[panel_index(pivot_origin, j - 1u)]);
                multipliers[t] = multiplier;
                scratch[panel_index(row, j - 1u)] = multiplier;
            }
        }
        workgroupBarrier();
        if row < rows && places[t % ROWS] >= j {
# for i in range(EACH)
            if col${i} < args.cols {
                x${i} = reduced(x${i}, multipliers[t % ROWS], u${i});
                scratch[panel_index(row, col${i})] = x${i};
            }
# endfor
        }
    }

    if leads { notes[place_index(row)] = place; }
    let own = select(vec3(0u), vec3(pivot_size(x0), ~((place << 16u) | row)), leads && place >= j);
    let bid = best_bid(own, 1u);
    if t < 3u { notes[bid_index(j, number) + t] = bid[t]; }
}
