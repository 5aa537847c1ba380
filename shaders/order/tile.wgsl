// Ordering a tile of keys by one 8-bit digit, stably, in workgroup memory.
//
// A team of threads holds TEAM * ITEMS neighbouring keys, and a thread every TEAMth of those. Thread d looks after
// digit d. Places past the end of a tile count as the highest digit, and so stay past the end.
//
// Parameters:
//   THREADS    Threads in a workgroup: 256, or 512 with SUBGROUPS.
//   ITEMS      The keys that a thread takes.
//   SUBGROUPS  Whether to use the adapter's subgroups, which must have 32 threads.
//   KEY_BYTES  The size of a key: 4 or 8.
//   ROUNDS     The parts in which an ordered tile passes through workgroup memory. The including file sets it.
# set TEAM = 32 if SUBGROUPS else 16
# set TEAMS = THREADS // TEAM
# set CELL_ROWS = TEAMS // 2 if SUBGROUPS else TEAMS
# set KEY_WORDS = KEY_BYTES // 4

const ITEMS = ${ITEMS}u;
const TILE = THREADS * ITEMS;
const TEAM = ${TEAM}u;
const PART = TILE / ${ROUNDS}u;

// A team has half a cell for each digit. That is first its count of the digit, and then the place of its next key
// that has it. With SUBGROUPS, two teams share a cell. Otherwise the low half has a bit for each thread that holds
// the digit now.
const HIGH_ONE = 0x10000u;
var<workgroup> cells: array<array<atomic<u32>, DIGITS>, ${CELL_ROWS}>;
// One part, with each word of its keys in a row of its own. With SUBGROUPS, it first has those bits for each team.
var<workgroup> staged: array<atomic<u32>, max(${KEY_WORDS}u * PART, ${TEAMS * 256 if SUBGROUPS else 0}u)>;

// The thread's number. The threads of a subgroup have neighbouring ones.
var<private> t: u32;
// Its keys and their payloads, their digits at four to a word, and the places that they have been moved to.
var<private> held: array<Key, ITEMS>;
var<private> payloads: array<u32, ITEMS>;
var<private> digits: array<u32, ${(ITEMS + 3) // 4}>;
var<private> places: array<u32, ITEMS>;

// Where in the tile the thread's item `i` stands.
fn index_in_tile(i: u32) -> u32 { return t / TEAM * TEAM * ITEMS + t % TEAM + i * TEAM; }

// Reads a tile of `len` keys from `first` on.
fn load_keys(first: u32, len: u32) {
# for i in range(ITEMS)
    held[${i}] = keys[first + min(index_in_tile(${i}u), len - 1u)];
# endfor
}

// The same for their payloads. Where they are `indexed`, those count up from `first_index`.
fn load_payloads(first: u32, len: u32, indexed: bool, first_index: u32) {
    if indexed {
# for i in range(ITEMS)
        payloads[${i}] = first_index + index_in_tile(${i}u);
# endfor
    } else {
# for i in range(ITEMS)
        payloads[${i}] = values[first + min(index_in_tile(${i}u), len - 1u)];
# endfor
    }
}

fn own_row() -> u32 { return t / ${2 * TEAM if SUBGROUPS else TEAM}u; }
fn own_shift() -> u32 { return ${"t / TEAM % 2u * 16u" if SUBGROUPS else "16u"}; }

// Takes one byte of each key's rank as its digit, and gives the number of keys that have this thread's digit. A
// barrier must stand between this and any earlier use of `staged`.
fn count_digits(len: u32, byte: u32) -> u32 {
# for i in range(CELL_ROWS * 256 // THREADS)
    atomicStore(&cells[${i * THREADS // 256}u + t / DIGITS][t % DIGITS], 0u);
# endfor
# for i in range(8 if SUBGROUPS else 0)
    atomicStore(&staged[${i}u * THREADS + t], 0u);
# endfor
    workgroupBarrier();
# for i in range(ITEMS)
    let digit${i} = select(DIGITS - 1u, digit_of(held[${i}], byte), index_in_tile(${i}u) < len);
    digits[${i // 4}] ${"|=" if i % 4 else "="} digit${i} << ${i % 4 * 8}u;
    atomicAdd(&cells[own_row()][digit${i}], 1u << own_shift());
# endfor
    workgroupBarrier();
    var halves = 0u;
    if t < DIGITS {
# for row in range(CELL_ROWS)
        halves += atomicLoad(&cells[${row}][t]);
# endfor
    }
    return halves / HIGH_ONE + halves % HIGH_ONE;
}

# if SUBGROUPS
// The place of this thread's next key, given the threads of its subgroup that have the same `digit`.
fn place_among(peers: u32, digit: u32) -> u32 {
    let cell = &cells[own_row()][digit];
    let lower_peers = countOneBits(peers & ((1u << (t % TEAM)) - 1u));
    let first = (atomicLoad(cell) >> own_shift()) % HIGH_ONE;
    subgroupBarrier();
    if peers >> (t % TEAM) == 1u { atomicAdd(cell, (lower_peers + 1u) << own_shift()); }
    subgroupBarrier();
    return first + lower_peers;
}

fn place_by_ballot(digit: u32) -> u32 {
    var peers = ALL;
  # for b in range(8)
    let has_bit${b} = (digit & ${2 ** b}u) != 0u;
    peers &= subgroupBallot(has_bit${b}).x ^ select(ALL, 0u, has_bit${b});
  # endfor
    return place_among(peers, digit);
}

fn place_by_memory(digit: u32) -> u32 {
    let mask = &staged[t / TEAM * DIGITS + digit];
    atomicOr(mask, 1u << (t % TEAM));
    subgroupBarrier();
    let place = place_among(atomicLoad(mask), digit);
    atomicStore(mask, 0u);
    subgroupBarrier();
    return place;
}
# else
// The place of this thread's next key, which has `digit`. All threads must call it.
fn place_by_memory(digit: u32) -> u32 {
    let cell = &cells[own_row()][digit];
    let bit = 1u << (t % TEAM);
    atomicAdd(cell, HIGH_ONE + bit);
    workgroupBarrier();
    let after = atomicLoad(cell);
    workgroupBarrier();
    atomicSub(cell, bit);
    return after / HIGH_ONE - countOneBits(after & (HIGH_ONE - bit));
}
# endif

// Finds each key's place in the ordered tile, where this thread's digit begins at `start`.
fn find_places(start: u32) {
    if t < DIGITS {
        var next = start;
# for row in range(CELL_ROWS)
        let halves${row} = atomicLoad(&cells[${row}][t]);
        let middle${row} = next + halves${row} % HIGH_ONE;
        atomicStore(&cells[${row}][t], middle${row} * HIGH_ONE${" + next" if SUBGROUPS else ""});
        next = middle${row} + halves${row} / HIGH_ONE;
# endfor
    }
    workgroupBarrier();
    // Ballots and workgroup memory take turns at finding equal digits, as they use different units.
# for i in range(ITEMS)
  # set way = "ballot" if SUBGROUPS and i % 2 else "memory"
    places[${i}] = place_by_${way}((digits[${i // 4}] >> ${i % 4 * 8}u) & 0xFFu);
# endfor
}

// Puts the keys of one part of the ordered tile in `staged`. A barrier must stand before it.
fn stage_keys(part: u32) {
# for i in range(ITEMS)
    let place${i} = places[${i}] - part * PART;
    if ${"place" ~ i ~ " < PART" if ROUNDS > 1 else "true"} {
  # for w in range(KEY_WORDS)
        atomicStore(&staged[${w}u * PART + place${i}], held[${i}]${"[" ~ w ~ "]" if KEY_WORDS > 1 else ""});
  # endfor
    }
# endfor
    workgroupBarrier();
}

// Once those have been read, this puts each payload where its key was.
fn stage_payloads(part: u32) {
    workgroupBarrier();
# for i in range(ITEMS)
    let place${i} = places[${i}] - part * PART;
    if ${"place" ~ i ~ " < PART" if ROUNDS > 1 else "true"} { atomicStore(&staged[place${i}], payloads[${i}]); }
# endfor
    workgroupBarrier();
}

fn staged_payload(place: u32) -> u32 { return atomicLoad(&staged[place]); }
fn staged_key(place: u32) -> Key {
    return Key(atomicLoad(&staged[place])${", atomicLoad(&staged[PART + place])" if KEY_WORDS > 1 else ""});
}

// The sum of `value` over the lower digits. A barrier must stand between two calls.
# if SUBGROUPS
var<workgroup> subtotals: array<vec2<u32>, DIGITS / TEAM>;

fn sum_of_lower_digits(value: vec2<u32>) -> vec2<u32> {
    var lower = subgroupExclusiveAdd(value);
    if t < DIGITS && t % TEAM == TEAM - 1u { subtotals[t / TEAM] = lower + value; }
    workgroupBarrier();
  # for team in range(7)
    lower += select(vec2(0u), subtotals[${team}], t / TEAM > ${team}u);
  # endfor
    return lower;
}
# else
  # set WORDS, MAXIMUM = 2, false
  # include "common/block_sum"
// The low word's sum never carries.
fn sum_of_lower_digits(value: vec2<u32>) -> vec2<u32> { return exclusive_sum(t, value); }
# endif

// The entry point's parameter, and the thread's number.
# if SUBGROUPS
struct Member { @builtin(subgroup_id) subgroup: u32, @builtin(subgroup_invocation_id) lane: u32 }
fn number_in_group(member: Member) -> u32 { return member.subgroup * 32u + member.lane; }
# else
struct Member { @builtin(local_invocation_index) id: u32 }
fn number_in_group(member: Member) -> u32 { return member.id; }
# endif
