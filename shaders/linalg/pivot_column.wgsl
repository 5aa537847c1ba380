// Factors a tall panel of an LU with many workgroups, in a dispatch for each column and one more.
//
// The dispatch with `depth` j takes the best bid for column j - 1 as its pivot, and eliminates that column.
// Then each workgroup bids its best row for column j. No row moves in scratch memory, where `copy_panel`
// has put the panel: each only tracks its place, and is finished once that place is less than j.
//
// Parameters:
//   THREADS  Threads in a workgroup.
//   ROWS     The rows of a workgroup. Its threads are teams of that size, which share out the columns.
# include "common/common"
# include "common/float"
# include "linalg/step"

const ROWS = ${ROWS}u;
const TEAMS = THREADS / ROWS;
# set EACH = 32 * ROWS // THREADS

// A bid is the bits of a magnitude, and then the complement of its row's place and origin in 16 bits each.
// The largest is the best, so the first of equal rows wins. Zeros are no bid.
var<workgroup> best: array<atomic<u32>, 4>;
// For each row, its element of the lower factor, and its place.
var<workgroup> multipliers: array<u32, ROWS>;
var<workgroup> places: array<u32, ROWS>;

// Where a workgroup's bid for column `j` lies in scratch memory. Even and odd columns use different words.
fn bid_index(j: u32, group: u32) -> u32 { return place_index(args.rows) + 4u * group + j % 2u * 2u; }

// The best bid in the workgroup. All threads must call it, once for each `round`, 0 and 1.
fn best_bid(bid: vec2<u32>, round: u32) -> vec2<u32> {
    if bid.y != 0u { atomicMax(&best[2u * round], bid.x); }
    workgroupBarrier();
    let size = atomicLoad(&best[2u * round]);
    if bid.y != 0u && bid.x == size { atomicMax(&best[2u * round + 1u], bid.y); }
    workgroupBarrier();
    return vec2(size, atomicLoad(&best[2u * round + 1u]));
}

@compute @workgroup_size(THREADS) fn pivot_column(thread: Thread, group: Group) {
    let t = thread.id;
    let j = args.depth;
    let rows = args.rows;
    let row = number_of(group) * ROWS + t % ROWS;
    // The first team tracks the places, and holds columns j - 1 and j.
    let leads = t < ROWS && row < rows;
    if t < 4u { atomicStore(&best[t], 0u); }
# for i in range(EACH)
    let col${i} = j + t / ROWS + ${i}u * TEAMS;
    var x${i} = 0u;
    if row < rows && col${i} < args.cols { x${i} = scratch[col${i} * rows + row]; }
# endfor
    var place = row;
    var undivided = 0u;
    var offered = vec2(0u);
    if j > 0u {
        if leads {
            place = scratch[place_index(row)];
            undivided = scratch[(j - 1u) * rows + row];
        }
        for (var other = t; other < div_ceil(rows, ROWS); other += THREADS) {
            let bid = vec2(scratch[bid_index(j - 1u, other)], scratch[bid_index(j - 1u, other) + 1u]);
            if less64(offered.yx, bid.yx) { offered = bid; }
        }
    } else if leads && args.first == 0u {
        order[row] = row;
    }
    workgroupBarrier();

    if j > 0u {
        let winner = ~best_bid(offered, 0u).y;
        let pivot_place = winner >> 16u;
        let pivot_origin = winner & 0xFFFFu;
# for i in range(EACH)
        let u${i} = scratch[min(col${i}, args.cols - 1u) * rows + pivot_origin];
# endfor
        if row == 0u && leads { scratch[pivot_index(j - 1u)] = pivot_place; }
        if t < ROWS {
            // The pivot's row and row j - 1 exchange places.
            place = select(select(place, pivot_place, place == j - 1u), j - 1u, place == pivot_place);
            places[t] = place;
            if leads && place >= j {
                let multiplier = quotient(undivided, scratch[(j - 1u) * rows + pivot_origin]);
                multipliers[t] = multiplier;
                scratch[(j - 1u) * rows + row] = multiplier;
            }
        }
        workgroupBarrier();
        if row < rows && places[t % ROWS] >= j {
# for i in range(EACH)
            if col${i} < args.cols {
                x${i} = reduced(x${i}, multipliers[t % ROWS], u${i});
                scratch[col${i} * rows + row] = x${i};
            }
# endfor
        }
    }

    if leads { scratch[place_index(row)] = place; }
    let own = select(vec2(0u), vec2(magnitude(x0), ~((place << 16u) | row)), leads && place >= j);
    let bid = best_bid(own, 1u);
    if t == 0u {
        scratch[bid_index(j, number_of(group))] = bid.x;
        scratch[bid_index(j, number_of(group)) + 1u] = bid.y;
    }
}
