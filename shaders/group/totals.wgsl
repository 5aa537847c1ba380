// Long integers in memory, which many threads add to. All start at 0, and there are `args.lines` of them.
//
// A total has a signed word for each limb, and then a word of flags. These cells of one limb stand together, so that
// only those which the data reaches take room in the cache. A cell that overflows carries into the next, so a total
// takes any number of terms.
//
// Parameters:
//   LIMBS  The limbs of a total. What is carried past the last is dropped.
# include "fold/rounding"

const LIMBS = ${LIMBS}u;
// The flag of a total that has been added to, though its cells may all be 0.
const TOUCHED = 4u;

@bind var<storage, read_write> totals: array<atomic<u32>>;

fn extended(word: u32) -> vec2<u32> { return vec2(word, select(0u, ALL, word >= SIGN)); }

// The carry of a sum of two signed words: 1, -1 or 0.
fn carry_of(old: u32, amount: u32) -> u32 {
    let sum = old + amount;
    let has_overflowed = ((old ^ sum) & (amount ^ sum)) >= SIGN;
    return select(0u, extended(amount).y | 1u, has_overflowed);
}

fn cell_at(line: u32, limb: u32) -> u32 { return atomicLoad(&totals[limb * args.lines + line]); }

fn flag_total(line: u32, flags: u32) {
    if (~cell_at(line, LIMBS) & flags) != 0u { atomicOr(&totals[LIMBS * args.lines + line], flags); }
}

// Adds a signed amount to a total, from one of its limbs up. Unless the total wraps, it has at most 62 bits.
fn add_to_total(line: u32, first_limb: u32, amount: vec2<u32>) {
    var leaves_zero = all(amount == vec2(0u));
    var rest = amount;
    for (var limb = first_limb; limb < LIMBS && any(rest != vec2(0u)); limb++) {
        // The low word counts as signed, and the high one makes up for that.
        var carry = rest.y + (rest.x >> 31u);
        if rest.x != 0u {
            let old = atomicAdd(&totals[limb * args.lines + line], rest.x);
            carry += carry_of(old, rest.x);
            leaves_zero = old + rest.x == 0u;
        }
        rest = extended(carry);
    }
    if leaves_zero { flag_total(line, TOUCHED); }
}

// The total of a wrapping sum.
fn wrapped_total(line: u32) -> vec2<u32> { return add64(extended(cell_at(line, 0u)), vec2(0u, cell_at(line, 1u))); }
