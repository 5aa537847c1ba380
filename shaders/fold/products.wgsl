// The products of lines of floats, and of their prefixes. Each block of 8 neighbours is multiplied from left to right, and
// those products are the next level.
//
// A thread takes one block. Threads count the columns, then the blocks of a line, and then the groups of lines.
//
// Parameters:
//   THREADS  Threads in a workgroup.
//   ELEMENT  ELEMENT_F32 or ELEMENT_F64.
//   UPPER    Whether the factors are in `levels`, and not in `factors`.
//   HAS_OUT  Whether there is an `out`.
# include "common/common"
# include "linalg/field"

const FACTORS = 8u;

// The factors are row-major as `outer x len x inner`, and the products of their blocks likewise. The last three fields
// say where those start in their buffers, and how far it is from one factor to the next.
struct Args { outer: u32, len: u32, inner: u32, factors_start: u32, factors_step: u32, levels_start: u32 }
@bind var<uniform> args: Args;
@bind var<storage, read> factors: array<Element>;
// `multiply_blocks` writes one level. `multiply_prefixes` reads each that has more than one element, which lie one after
// another.
@bind var<storage, read_write> levels: array<Element>;
@bind var<storage, read_write> out: array<Element>;

// Its group of lines, its column, its number in the line, the position of its first factor, and how many it has.
struct Block { group: u32, column: u32, number: u32, first: u32, count: u32 }

// The block with this `index`, in a level that has lines of `len`.
fn block_of(len: u32, index: u32) -> Block {
    let blocks = div_ceil(len, FACTORS);
    let group = index / args.inner / blocks;
    let column = index % args.inner;
    let number = index / args.inner % blocks;
    let first = (group * len + number * FACTORS) * args.inner + column;
    return Block(group, column, number, first, min(len - number * FACTORS, FACTORS));
}

// The product of each prefix of the thread's block. The last is repeated after a short block.
var<private> products: array<Element, FACTORS>;

fn multiply_own(start: u32, block: Block) {
# for i in range(8)
    let index${i} = block.first + min(${i}u, block.count - 1u) * args.inner;
    let factor${i} = ${"levels" if UPPER else "factors"}[start + index${i} * args.factors_step];
# endfor
    products[0] = canonical(factor0);
# for i in range(1, 8)
    products[${i}] = select(products[${i - 1}], part_mul(products[${i - 1}], factor${i}), ${i}u < block.count);
# endfor
}

@compute @workgroup_size(THREADS) fn multiply_blocks(thread: Thread, group: Group) {
    let block = block_of(args.len, index_of(thread, group));
    if block.group >= args.outer { return; }
    multiply_own(args.factors_start, block);
    levels[args.levels_start + index_of(thread, group)] = products[FACTORS - 1u];
}

// One workgroup makes all further levels. With HAS_OUT, the last has one element for each line and goes there.
@compute @workgroup_size(THREADS) fn multiply_levels(thread: Thread) {
    var start = args.factors_start;
    var next = args.levels_start;
    for (var len = args.len; len > ${1 if HAS_OUT else 8}u; len = div_ceil(len, FACTORS)) {
        let count = args.outer * div_ceil(len, FACTORS) * args.inner;
        // Every thread takes as many rounds, or FXC refuses the barrier.
        for (var first = 0u; first < count; first += THREADS) {
            let index = first + thread.id;
            if index < count {
                multiply_own(start, block_of(len, index));
                if len > FACTORS { levels[next + index] = products[FACTORS - 1u]; }
# if HAS_OUT
                if len <= FACTORS { out[index] = products[FACTORS - 1u]; }
# endif
            }
        }
        storageBarrier();
        start = next;
        next += count;
    }
}

// At each higher level, a prefix is multiplied by the product of the whole blocks before it in theirs.
@compute @workgroup_size(THREADS) fn multiply_prefixes(thread: Thread, group: Group) {
    let block = block_of(args.len, index_of(thread, group));
    if block.group >= args.outer { return; }
    multiply_own(args.factors_start, block);
    var level = 0u;
    var len = args.len;
    for (var place = block.number; place > 0u; place /= FACTORS) {
        len = div_ceil(len, FACTORS);
        let start = level + (block.group * len + place / FACTORS * FACTORS) * args.inner + block.column;
        level += args.outer * len * args.inner;
        if place % FACTORS == 0u { continue; }
        var before = levels[start];
        for (var i = 1u; i < place % FACTORS; i++) { before = part_mul(before, levels[start + i * args.inner]); }
# for i in range(8)
        products[${i}] = part_mul(before, products[${i}]);
# endfor
    }
# for i in range(8)
    if ${i}u < block.count { out[block.first + ${i}u * args.inner] = products[${i}]; }
# endfor
}
