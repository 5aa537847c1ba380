// The prefix of a tile in a single pass, by the decoupled look-back of Merrill and Garland.
//
// A workgroup publishes its tile's total. It learns what comes before it by looking back at the earlier tiles, until
// it meets one that has published its whole prefix. The including file defines `part_of_tile(thread, tile)`, which
// gives one thread's part of any tile's total.
//
// Parameters:
//   THREADS  Threads in a workgroup: 256.
//   WORDS    The 32-bit words in a Total: 1 or 2.
# include "common/block_sum"
# include "common/tickets"

// A status is four words, of which the first hold a total in pieces of 22 bits. Each piece has one of these flags
// above it: the total covers either that tile alone, or every tile up to and including it.
const PIECE_BITS = 22u;
const PIECE = (1u << PIECE_BITS) - 1u;
const THIS_TILE = 1u << 30u;
const UP_TO_HERE = 1u << 31u;
// The earlier tiles that are inspected at once.
# set WINDOW = 8
const WINDOW = ${WINDOW}u;
// The last thread of a scan has the whole total.
const LEADER = THREADS - 1u;

fn widened(total: Total) -> vec2<u32> { return ${"vec2(total, 0u)" if WORDS == 1 else "total"}; }

fn publish(tile: u32, flag: u32, total: Total) {
    if !publishes(tile) { return; }
    let bits = widened(total);
# for i in range(WORDS + 1)
    atomicStore(&statuses[TICKET_WORDS + 4u * tile + ${i}u], flag | (shr64(bits, ${i}u * PIECE_BITS).x & PIECE));
# endfor
}

// The flag is 0 if nothing came in time.
struct Status { total: Total, flag: u32 }

fn await_status(tile: u32) -> Status {
    for (var spin = 0u; spin < SPINS; spin++) {
        // The pieces belong together only if they all have the same flag.
        var flag = THIS_TILE | UP_TO_HERE;
        var bits = vec2(0u);
# for i in range(WORDS + 1)
        let word${i} = atomicLoad(&statuses[TICKET_WORDS + 4u * tile + ${i}u]);
        flag &= word${i};
        bits |= shl64(vec2(word${i} & PIECE, 0u), ${i}u * PIECE_BITS);
# endfor
        if flag != 0u { return Status(bits${".x" if WORDS == 1 else ""}, flag); }
    }
    return Status();
}

// The earlier tiles that are still to be counted, and whether the last of them has published nothing.
struct Progress { left: u32, is_stuck: u32 }

var<workgroup> seen: array<Status, WINDOW>;
var<workgroup> progress: Progress;
var<workgroup> tile_prefix: Total;

// The total of all earlier tiles, and of the lower threads' parts of this one. All threads must call it.
fn prefix_of(thread: u32, tile: u32, part: Total) -> Total {
    let lower = exclusive_sum(thread, part);
    let own = combine(lower, part);
    if thread == LEADER { publish(tile, THIS_TILE, own); }

    // Only the leader's `before` counts.
    var before = Total();
    var left = tile;
    while left > 0u {
        if thread < WINDOW {
            var status = Status(Total(), UP_TO_HERE);
            if thread < left { status = await_status(left - 1u - thread); }
            seen[thread] = status;
        }
        workgroupBarrier();
        if thread == LEADER {
            var counted = 0u;
            var flag = THIS_TILE;
# for i in range(WINDOW)
            let status${i} = seen[${i}];
            before = select(before, combine(before, status${i}.total), flag == THIS_TILE);
            flag = select(flag, status${i}.flag, flag == THIS_TILE);
            counted += u32(flag == THIS_TILE);
# endfor
            progress = Progress(select(left - counted, 0u, flag == UP_TO_HERE), u32(flag == 0u));
        }
        let now = workgroupUniformLoad(&progress);
        left = now.left;
        if now.is_stuck != 0u {
            left--;
            let missing = part_of_tile(thread, left);
            before = combine(before, combine(exclusive_sum(thread, missing), missing));
        }
    }

    if thread == LEADER {
        publish(tile, UP_TO_HERE, combine(before, own));
        tile_prefix = before;
    }
    workgroupBarrier();
    return combine(tile_prefix, lower);
}
