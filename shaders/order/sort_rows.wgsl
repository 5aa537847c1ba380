// Sorts short rows with a bitonic network in workgroup memory.
//
// A row is padded to 2^levels entries, and a workgroup takes as many rows as fill its tile. An entry has
// a key's rank in its high word and the key's index in the row in its low word, so no two tie and the
// sort is stable. A thread holds the eight entries whose places differ in three neighbouring bits, and
// does the three stages of the network that compare across those bits.
//
// Parameters:
//   THREADS  Threads in a workgroup.
//   PAYLOAD  What moves with each key: PAYLOAD_NONE, PAYLOAD_INDEX or PAYLOAD_VALUES.
# include "common/common"
# include "order/order"

const TILE = 8u * THREADS;

struct Args { rows: u32, len: u32, levels: u32 }
@bind var<uniform> args: Args;
var<workgroup> entries: array<vec2<u32>, TILE + TILE / 8u>;

fn padded(place: u32) -> u32 { return place + place / 8u; }

@compute @workgroup_size(THREADS) fn sort_rows(thread: Thread, group: Group) {
    let last_col = (1u << args.levels) - 1u;
    let first_row = number_of(group) * (TILE >> args.levels);
    for (var place = thread.id; place < TILE; place += THREADS) {
        let row = first_row + (place >> args.levels);
        let col = place & last_col;
        let rank = rank_of(keys[min(row, args.rows - 1u) * args.len + min(col, args.len - 1u)]);
        entries[padded(place)] = vec2(col, select(ALL, rank, col < args.len));
    }
    workgroupBarrier();

    for (var level = 1u; level <= args.levels; level++) {
        let descending_bit = (1u << level) & last_col;
        for (var top = i32(level) - 1; top >= 0; top -= 3) {
            let low = u32(max(top - 2, 0));
            // The place of the thread's first entry is its index, with three zeros inserted at bit `low`.
            let high_bits = (thread.id >> low) << (low + 3u);
            let low_bits = thread.id & ((1u << low) - 1u);
            let first = high_bits | low_bits;
# for i in range(8)
            var held${i} = entries[padded(first + (${i}u << low))];
# endfor
# for bit in [2, 1, 0]
            if low + ${bit}u <= u32(top) {
  # for i in range(8) if i // 2 ** bit % 2 == 0
    # set j = i + 2 ** bit
                {
                    let descending = ((first + (${i}u << low)) & descending_bit) != 0u;
                    let swap = less64(held${j}, held${i}) != descending;
                    let other = select(held${j}, held${i}, swap);
                    held${i} = select(held${i}, held${j}, swap);
                    held${j} = other;
                }
  # endfor
            }
# endfor
# for i in range(8)
            entries[padded(first + (${i}u << low))] = held${i};
# endfor
            workgroupBarrier();
        }
    }

    for (var place = thread.id; place < TILE; place += THREADS) {
        let row = first_row + (place >> args.levels);
        let col = place & last_col;
        if row >= args.rows || col >= args.len { continue; }
        let origin = entries[padded(place)].x;
        keys_out[row * args.len + col] = keys[row * args.len + origin];
# if PAYLOAD == PAYLOAD_INDEX
        values_out[row * args.len + col] = origin;
# elif PAYLOAD == PAYLOAD_VALUES
        values_out[row * args.len + col] = values[row * args.len + origin];
# endif
    }
}
