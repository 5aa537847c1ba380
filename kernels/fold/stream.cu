// Folds whose lines stay in memory: a row closure of any length, or one exact sum.
//
// The folds are in levels, and those of one level need only the results of lower ones. Each level reads the line
// once. A float sum is tried as a compensated sum, and a block that has an undecided line reads its lines again to
// sum them exactly. The blocks of a line that is split work in rounds, so all of this is one launch.
//
// Parameters:
//   THREADS   Threads in a block.
//   RESIDENT  The blocks that must fit on one multiprocessor.
//   SPLIT     Whether a line has several spans.
//   VARYING   A bit for each output that has a value for each element, and not one for each line.
//
// The expression compiler writes "program.cuh". It has the counts FOLDS and LEVELS; `Fold<K>`, with
// the constants KIND, LEVEL and IS_PAIR and the functions `element`, `divisor` and `is_unused`; and
// `run_steps`, which gives the outputs. Each function takes an element of each input, followed by the results of
// the folds.
#include "fold/compensated.cuh"
#include "fold/limbs.cuh"
#include "fold/rounds.cuh"
#include "fold/share.cuh"
#include "program.cuh"

struct Arguments {
    void* outputs[MAX_OUTPUTS];
    // What a reduction is divided by. A row closure has its own divisors.
    u64 divisor;
    Plan plan;
    // With SPLIT, there is room for the states of each span, and for two results of each fold of each line.
    u32* partials;
    u64* results;
    // Each line also has the limbs and the flags of one exact sum, and each group the counters of its rounds.
    u64* limbs;
    u64 line_limbs;
    u32* counters;
    u64 counter_spacing;
};

// The folds that need no rounding.
template <u32 KIND, class T> struct Integer {
    T value = 0;

    DEVICE void merge(const Integer& other) {
        value = KIND == FOLD_ADD ? value + other.value : max(value, other.value);
    }
    DEVICE void add(uint2 element) { merge({(T)join(element.x, element.y)}); }
    DEVICE u64 nearest(u64) const { return value; }
};

template <u32 K> constexpr bool IS_FLOAT_SUM = Fold<K>::KIND != FOLD_ADD && Fold<K>::KIND != FOLD_MAX;

template <u32 K> DEVICE auto empty_state() {
    if constexpr (IS_FLOAT_SUM<K>) return Compensated<Fold<K>::KIND>();
    else if constexpr (Fold<K>::IS_PAIR) return Integer<Fold<K>::KIND, u64>();
    else return Integer<Fold<K>::KIND, u32>();
}

// A state for fold K and for each later one.
template <u32 K> struct States : States<K + 1> {
    decltype(empty_state<K>()) own;
};
template <> struct States<FOLDS> {};

template <u32 K> struct Number {
    static constexpr u32 VALUE = K;
};

// Calls `visit` with the number and the state of each fold of a level.
template <u32 LEVEL, u32 K, class Visit> DEVICE void each_fold(States<K>& states, Visit visit) {
    if constexpr (K < FOLDS) {
        if constexpr (Fold<K>::LEVEL == LEVEL) visit(Number<K>(), states.own);
        each_fold<LEVEL, K + 1>(states, visit);
    }
}

// Gives every lane of a line the merge of their states. All threads must call it.
template <class State> DEVICE void merge_lanes(State& state, const Share& share) {
    const u32 reach = share.lanes * share.spacing;
    #pragma unroll 1
    for (u32 distance = share.spacing; distance < min(reach, WARP); distance *= 2) {
        state.merge(shuffle_xor(state, distance));
    }
    // Each warp of the line now has a state, or each thread if no two lanes share a warp.
    const u32 stride = max(share.spacing, WARP);
    if (reach <= stride) return;
    const Words<State> own(state);
    __shared__ u32 board[Words<State>::COUNT][THREADS];
    __syncthreads();
    #pragma unroll
    for (u32 w = 0; w < own.COUNT; w++) board[w][threadIdx.x] = own.word[w];
    __syncthreads();
    const auto posted = [&](u32 thread) {
        return Words<State>::gather([&](u32 w) { return board[w][thread]; });
    };
    const u32 first = (threadIdx.x & -reach) + (threadIdx.x & (share.spacing - 1));
    state = posted(first);
    #pragma unroll 1
    for (u32 thread = first + stride; thread < first + reach; thread += stride) state.merge(posted(thread));
}

// Word `word` of what span `part` of this thread's line has found.
DEVICE u32* partial(const Arguments& args, const Share& share, u32 part, u32 word) {
    return args.partials + word * args.plan.lines * args.plan.splits + share.span_number(args.plan, part);
}

// The words that a fold's state has among the partials.
constexpr u32 STATE_WORDS = sizeof(Compensated<FOLD_DOT>) / 4;

template <class State>
DEVICE void store_state(const Arguments& args, const Share& share, u32 fold, State state) {
    const Words<State> own(state);
    #pragma unroll
    for (u32 w = 0; w < own.COUNT; w++)
        *partial(args, share, share.part, fold * STATE_WORDS + w) = own.word[w];
}

template <class State>
DEVICE void merge_stored(const Arguments& args, const Share& share, u32 fold, u32 part, State& state) {
    state.merge(Words<State>::gather(
        [&](u32 w) { return __ldcg(partial(args, share, part, fold * STATE_WORDS + w)); }));
}

// Where the rounds leave a line's result. Blocks that start late read the first try too, so it is kept apart.
DEVICE u64* result_place(const Arguments& args, const Share& share, u32 fold, bool is_exact) {
    return args.results + (2 * fold + is_exact) * args.plan.lines + share.line;
}

// Only the limbs of an undecided line are cleared. The others gather sums that nothing uses.
DEVICE u64* limbs_of(const Arguments& args, const Share& share) {
    return args.limbs + share.line * args.line_limbs;
}

DEVICE void clear_limbs(const Arguments& args, const Share& share) {
    #pragma unroll 1
    for (u32 i = 0; i < args.line_limbs; i++) limbs_of(args, share)[i] = 0;
}

// `known` with the elements `x` before its results.
DEVICE Values with_elements(Values known, const Elements& x) {
    #pragma unroll
    for (u32 i = 0; i < INPUTS; i++) known.of[i] = x[i];
    return known;
}

// Gives every lane of a line the carried sum of their limbs. All threads must call it.
template <u32 KIND> DEVICE void merge_limbs(Limbs<KIND>& sum, const Share& share) {
    #pragma unroll 1
    for (u32 i = 0; i < sum.COUNT; i++) {
        if (!__syncthreads_or(sum.limbs[i] != 0)) continue;
        Integer<FOLD_ADD, u64> limb = {(u64)sum.limbs[i]};
        merge_lanes(limb, share);
        sum.limbs[i] = limb.value;
    }
    // The lanes that have each flag are counted in a word of their own.
    Integer<FOLD_ADD, u64> counts = {join(sum.flags & PLUS_INFINITY, sum.flags & MINUS_INFINITY)};
    merge_lanes(counts, share);
    sum.flags = (split(counts.value).x ? PLUS_INFINITY : 0) | (split(counts.value).y ? MINUS_INFINITY : 0);
    sum.carry();
}

// Sums the block's span of fold K exactly. It gives the result, or with SPLIT adds to the line's limbs.
template <u32 K>
__device__ __noinline__ u64 sum_span(const Source& source, const Arguments& args, u32 part, Values known) {
    Share share(args.plan);
    share.move_to(args.plan, part);
    Limbs<Fold<K>::KIND> sum;
    share.singly<1>(
        source, [&](const Elements& x, u32) { sum.add(Fold<K>::element(source, with_elements(known, x))); });
    merge_limbs(sum, share);
    if (!SPLIT) return sum.nearest(Fold<K>::divisor(source, args.divisor));
    if (!share.leads()) return 0;
    u64* const limbs = limbs_of(args, share);
    #pragma unroll 1
    for (u32 i = 0; i < sum.COUNT; i++) {
        if (sum.limbs[i]) atomicAdd(&limbs[i], sum.limbs[i]);
    }
    atomicOr(&limbs[sum.COUNT], sum.flags);
    return 0;
}

// Rounds what the spans of each line have added to its limbs.
template <u32 KIND> __device__ __noinline__ void round_limbs(const Arguments& args, u32 fold, u64 divisor) {
    const Share share(args.plan);
    if (!share.leads()) return;
    Limbs<KIND> sum;
    #pragma unroll 1
    for (u32 i = 0; i < sum.COUNT; i++) sum.limbs[i] = __ldcg(limbs_of(args, share) + i);
    sum.flags = __ldcg(limbs_of(args, share) + sum.COUNT);
    sum.carry();
    *result_place(args, share, fold, true) = sum.nearest(divisor);
    clear_limbs(args, share);
}

// Merges the block's span into the states of a level.
template <u32 LEVEL>
DEVICE void fold_span(const Source& source, const Share& share, const Values& known, States<0>& states) {
    share.each(source, [&](const Elements& x, u32) {
        each_fold<LEVEL>(states, [&](auto k, auto& state) {
            state.add(Fold<k.VALUE>::element(source, with_elements(known, x)));
        });
    });
    each_fold<LEVEL>(states, [&](auto, auto& state) { merge_lanes(state, share); });
}

// The first try at the folds of a level, for lines that are split.
template <u32 LEVEL>
DEVICE void fold_in_round(const Source& source, const Arguments& args, Share& share, Rounds& rounds,
                          const Values& known) {
    const auto work = [&](u32 part) {
        States<0> states;
        share.move_to(args.plan, part);
        fold_span<LEVEL>(source, share, known, states);
        if (!share.leads()) return;
        each_fold<LEVEL>(states, [&](auto k, auto& state) { store_state(args, share, k.VALUE, state); });
    };
    const auto conclude = [&] {
        States<0> states;
        #pragma unroll 2
        for (u32 part = share.lane; part < args.plan.splits && share.len; part += share.lanes) {
            each_fold<LEVEL>(states,
                             [&](auto k, auto& state) { merge_stored(args, share, k.VALUE, part, state); });
        }
        each_fold<LEVEL>(states, [&](auto k, auto& state) {
            merge_lanes(state, share);
            if (!share.leads()) return;
            const u64 result = state.nearest(Fold<k.VALUE>::divisor(source, args.divisor));
            *result_place(args, share, k.VALUE, false) = result;
            if (IS_FLOAT_SUM<k.VALUE> && result == UNDECIDED) clear_limbs(args, share);
        });
    };
    rounds.run(work, conclude);
}

// Adds the results of this level and of the later ones to `known`.
template <u32 LEVEL>
DEVICE void fold_levels(const Source& source, const Arguments& args, Share& share, Rounds& rounds,
                        Values& known) {
    States<0> states;
    bool is_needed = false;
    each_fold<LEVEL>(states, [&](auto k, auto&) { is_needed |= !Fold<k.VALUE>::is_unused(source, known); });
    if (LEVEL == 0 || __syncthreads_or(is_needed && share.len)) {
        if constexpr (SPLIT) fold_in_round<LEVEL>(source, args, share, rounds, known);
        else fold_span<LEVEL>(source, share, known, states);
        each_fold<LEVEL>(states, [&](auto k, auto& state) {
            constexpr u32 K = k.VALUE;
            const auto stored = [&](bool is_exact) {
                return share.len ? __ldcg(result_place(args, share, K, is_exact)) : 0;
            };
            u64 result = SPLIT ? stored(false) : state.nearest(Fold<K>::divisor(source, args.divisor));
            if constexpr (IS_FLOAT_SUM<K>) {
                const bool is_open = __syncthreads_or(result == UNDECIDED);
                if (is_open && !SPLIT) result = sum_span<K>(source, args, 0, known);
                if (is_open && SPLIT) {
                    rounds.run(
                        [&](u32 part) { sum_span<K>(source, args, part, known); },
                        [&] { round_limbs<Fold<K>::KIND>(args, K, Fold<K>::divisor(source, args.divisor)); });
                    if (result == UNDECIDED) result = stored(true);
                }
            }
            known.of[INPUTS + K] = split(result);
        });
    }
    if constexpr (LEVEL + 1 < LEVELS) fold_levels<LEVEL + 1>(source, args, share, rounds, known);
}

// Stores those outputs that have a value for each element, or those that do not.
DEVICE void store_outputs(const Source& source, const Arguments& args, const Values& x, bool varying,
                          u64 at) {
    const Results results = run_steps(source, x);
    #pragma unroll
    for (u32 output = 0; output < OUTPUTS; output++) {
        if ((VARYING >> output & 1) == varying)
            store(args.outputs[output], output_bytes(output), at, results.output(output));
    }
}

KERNEL(THREADS, RESIDENT) stream(ARGUMENTS) {
    Share share(args.plan);
    const u32 own_part = share.part;
    Rounds rounds(args.counters + share.group, args.counter_spacing, args.plan.splits);
    wait_for_previous_kernel();
    if (SPLIT) rounds.start();
    Values known = {};
    fold_levels<0>(source, args, share, rounds, known);

    if (SPLIT) share.move_to(args.plan, own_part);
    if (own_part == 0 && share.leads()) store_outputs(source, args, known, false, share.line);
    if (VARYING) {
        share.singly<2 * IN_FLIGHT>(source, [&](const Elements& x, u32 place) {
            store_outputs(source, args, with_elements(known, x), true, share.first + place * share.step);
        });
    }
    if (SPLIT) rounds.leave();
}
