// The folds of one reading of a source. A thread calls `start`, then `take` for each element, and then `state`. Threads
// and workgroups `merge` their States. Merging is associative and commutative, and the state of no elements is all
// zeros.
//
// A State has some words for each fold. Those of an exact sum are the two's complement total, and then flags for the
// infinities seen (a NaN sets both). Any other fold has its value in two words, and FOLD_ARG_MAX then has its index.
//
// Parameters:
//   FOLDS        For each fold: its `kind`, one of the FOLD_ values; whether it `is_exact`; whether its element
//                `is_word`; the first `word` and the number of `words` of its state; and the first `row` and the
//                number of `rows` of its bins, after which comes a row of flags. Each fold's element is two words of
//                the source's result.
//   STATE_WORDS  The words of all their states.
//   BIN_ROWS     The rows of all their bins and flags.
//   COLUMNS      How many threads get a state. If that is less than THREADS, threads share columns of bins. Each fold
//                is then an exact sum, or the maximum of words, which is gathered in its row of flags.
# set SUMS = FOLDS | selectattr("is_exact") | list
# set IN_WORKGROUP = SUMS and (COLUMNS < THREADS or (SUMS | length == 1 and SUMS[0].kind == FOLD_SUM_F32))

const STATE_WORDS = ${STATE_WORDS}u;
alias State = array<u32, STATE_WORDS>;

# if SUMS
  # include "fold/exact"
# endif

// For each fold, its value so far and the index of that, or what an exact sum watches.
var<private> held: array<vec2<u32>, ${FOLDS | length}>;
var<private> held_at: array<u32, ${FOLDS | length}>;

fn start(thread: u32) {
# if SUMS
    clear_bins(thread);
# endif
}

// `at` is the index in the line, and ascends. If every value is 0, the first index is 0.
fn take(results: Results, at: u32) {
# for fold in FOLDS
  # set i = loop.index0
    let x${i} = results.group${i // 2}.${"zw" if i % 2 else "xy"};
  # if fold.is_exact
    # set name = {FOLD_SUM_F32: "f32", FOLD_DOT: "product", FOLD_SUM_F64: "f64"}[fold.kind]
    held[${i}] = take_${name}(${fold.row}u, held[${i}], x${i});
  # elif fold.kind == FOLD_ADD
    held[${i}] = add64(held[${i}], x${i});
  # elif fold.kind == FOLD_MAX and fold.is_word
    held[${i}].x = max(held[${i}].x, x${i}.x);
  # else
    if ${"held[" ~ i ~ "].x < x" ~ i ~ ".x" if fold.is_word else "less64(held[" ~ i ~ "], x" ~ i ~ ")"} {
        held[${i}] = x${i};
        held_at[${i}] = at;
    }
  # endif
# endfor
}

fn state(thread: u32) -> State {
    var total: State;
# for fold in FOLDS
  # if fold.is_exact
    add_flags(${fold.row + fold.rows}u, flags_of(held[${loop.index0}].x) | flags_of(held[${loop.index0}].y));
  # elif COLUMNS < THREADS
    atomicMax(&bins[${fold.row}][column], held[${loop.index0}].x);
  # else
    total[${fold.word}] = held[${loop.index0}].x;
    total[${fold.word + 1}] = held[${loop.index0}].y;
    # if fold.kind == FOLD_ARG_MAX
    total[${fold.word + 2}] = held_at[${loop.index0}];
    # endif
  # endif
# endfor
# if IN_WORKGROUP
    workgroupBarrier();
# endif
# for fold in FOLDS if COLUMNS < THREADS and not fold.is_exact
    total[${fold.word}] = bin_word(${fold.row}u);
# endfor
# for fold in SUMS
    if thread < ${COLUMNS}u {
        owed = vec2(0u);
        for (var i = 0u; i < ${fold.words - 1}u; i++) {
            let low = next_digit(bin_at(${fold.kind}u, ${fold.row}u, ${fold.rows}u, 2u * i));
            let high = next_digit(bin_at(${fold.kind}u, ${fold.row}u, ${fold.rows}u, 2u * i + 1u));
            total[${fold.word}u + i] = low | (high << 16u);
        }
        total[${fold.word + fold.words - 1}] = bin_word(${fold.row + fold.rows}u);
    }
# endfor
    return total;
}

fn merge(a: State, b: State) -> State {
    var total: State;
# for fold in FOLDS
  # set first, last = fold.word, fold.word + fold.words - 1
    {
  # if fold.is_exact or fold.kind == FOLD_ADD
        var carry = 0u;
    # for w in range(first, last if fold.is_exact else last + 1)
        total[${w}] = a[${w}] + b[${w}] + carry;
        carry = ((a[${w}] & b[${w}]) | ((a[${w}] | b[${w}]) & ~total[${w}])) >> 31u;
    # endfor
    # if fold.is_exact
        total[${last}] = a[${last}] | b[${last}];
    # endif
  # else
        let x = vec2(a[${first}], a[${first + 1}]);
        let y = vec2(b[${first}], b[${first + 1}]);
        var takes_b = less64(x, y);
    # if fold.kind == FOLD_ARG_MAX
        takes_b |= all(x == y) & (b[${first + 2}] < a[${first + 2}]);
    # endif
    # for w in range(first, last + 1)
        total[${w}] = select(a[${w}], b[${w}], takes_b);
    # endfor
  # endif
    }
# endfor
    return total;
}

# for fold in FOLDS
  # set last = fold.word + fold.words - 1
  # if fold.is_exact
// The total over `divisor`, which is at most 2^31, rounded to nearest-even.
fn result_${loop.index0}(total: State, divisor: u32) -> vec2<u32> {
    let flip = op_sar(total[${last - 1}], 31u);
    var carry = flip & 1u;
    var size: Window;
    # for i in range(fold.words - 1)
    size = pushed(size, (total[${fold.word + i}] ^ flip) + carry, ${i}u);
    carry &= u32(size.recent.w == 0u);
    # endfor
    return rounded(${fold.kind}u, size, flip != 0u, total[${last}], divisor);
}
  # else
// The last two words are the result: the index for FOLD_ARG_MAX, and otherwise the value.
fn result_${loop.index0}(total: State, divisor: u32) -> vec2<u32> { return vec2(total[${last - 1}], total[${last}]); }
  # endif
# endfor
