// The folds. A thread calls `start`, then `take` for each element, and then `state`. Threads and
// workgroups `merge` their States. Merging is associative and commutative, and the state of no elements
// is all zeros.
//
// Parameters:
//   FOLD          Which fold to do: one of the FOLD_ values.
//   STATE_WORDS   The 32-bit words in a State.
//   RESULT_WORDS  The 32-bit words in a value of the source.

const STATE_WORDS = ${STATE_WORDS}u;
alias State = array<u32, STATE_WORDS>;

# if FOLD == FOLD_SUM_F32 or FOLD == FOLD_DOT or FOLD == FOLD_SUM_F64
  # include "fold/exact"
# else
// Words 0 and 1 are the value. For FOLD_ARG_MAX, word 2 is its index.
var<private> held: vec2<u32>;
var<private> place: u32;

fn start(thread: u32) {}

// `at` is the index in the line, and ascends. If every value is 0, the first index is 0.
fn take(element: vec2<u32>, at: u32) {
  # if FOLD == FOLD_ADD
    held = add64(held, element);
  # else
    if ${"element.x > held.x" if RESULT_WORDS == 1 else "less64(held, element)"} {
        held = element;
        place = at;
    }
  # endif
}

fn state(thread: u32) -> State {
    return State(held.x, held.y${", place, 0u" if FOLD == FOLD_ARG_MAX else ""});
}

fn merge(a: State, b: State) -> State {
    let x = vec2(a[0], a[1]);
    let y = vec2(b[0], b[1]);
  # if FOLD == FOLD_ADD
    let sum = add64(x, y);
    return State(sum.x, sum.y);
  # else
    if less64(x, y)${" || (all(x == y) && b[2] < a[2])" if FOLD == FOLD_ARG_MAX else ""} { return b; }
    return a;
  # endif
}

// The last two words are the result: the index for FOLD_ARG_MAX, and otherwise the value.
fn result_of(total: State, divisor: u32) -> vec2<u32> {
    return vec2(total[STATE_WORDS - 2u], total[STATE_WORDS - 1u]);
}
# endif
