// Sorts rows that each fit one tile, with a least-significant-digit radix sort that stays on the chip. A workgroup
// takes one row.
//
// Parameters:
//   THREADS  Threads in a workgroup.
//   ITEMS    The keys that a thread takes.
//   PAYLOAD  What moves with each key: PAYLOAD_NONE, PAYLOAD_INDEX or PAYLOAD_VALUES.
# set ROUNDS = 1
# include "common/common"
# include "order/order"
# include "order/tile"

// The length of a row, and the low bytes in which the ranks of its keys differ.
struct Args { len: u32, bytes: u32 }
@bind var<uniform> args: Args;

@compute @workgroup_size(THREADS) fn sort_tiles(member: Member, group: Group) {
    t = number_in_group(member);
    let first = number_of(group) * args.len;
    load_keys(first, args.len);
# if PAYLOAD != PAYLOAD_NONE
    load_payloads(first, args.len, ${"true" if PAYLOAD == PAYLOAD_INDEX else "false"}, 0u);
# endif
    for (var byte = 0u; byte < args.bytes; byte++) {
        find_places(sum_of_lower_digits(vec2(count_digits(args.len, byte), 0u)).x);
        workgroupBarrier();
        stage_keys(0u);
# for i in range(ITEMS)
        held[${i}] = staged_key(index_in_tile(${i}u));
# endfor
# if PAYLOAD != PAYLOAD_NONE
        stage_payloads(0u);
  # for i in range(ITEMS)
        payloads[${i}] = staged_payload(index_in_tile(${i}u));
  # endfor
# endif
        workgroupBarrier();
    }
# for i in range(ITEMS)
    if index_in_tile(${i}u) < args.len {
        keys_out[first + index_in_tile(${i}u)] = held[${i}];
  # if PAYLOAD != PAYLOAD_NONE
        values_out[first + index_in_tile(${i}u)] = payloads[${i}];
  # endif
    }
# endfor
}
