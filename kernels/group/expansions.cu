// Adds floats at places that get few values each.
//
// Each place has an *expansion*: a few f64s whose sum is exact. An atomic addition gives back the old part, from which
// its rounding error follows, and that goes to the next part. A place with few values seldom reaches its last part, so
// those stand apart and take no room in the cache. A value is a stray if the last part rounds too, or any is not finite.
//
// The parameters are those of strays.cuh.
#include "fold/compensated.cuh"
#include "group/strays.cuh"

constexpr u32 PARTS = FOLD == FOLD_SUM_F32 ? 2 : 3;
// What a first part starts as. No sum with a term other than -0 is that.
constexpr u64 UNTOUCHED = 1ull << 63;

// The expansions of `count` places.
struct Expansions {
    f64* parts;
    u32 count;

    DEVICE f64& part(u32 place, u32 number) const {
        const u64 leading = PARTS - 1;
        return parts[number < leading ? place * leading + number : count * leading + place];
    }

    DEVICE void clear(u32 place) const {
        #pragma unroll
        for (u32 number = 0; number < PARTS; number++) part(place, number) = real(number ? 0 : UNTOUCHED);
    }

    // It says whether the sum is still exact.
    DEVICE bool add(u32 place, f64 term) const {
        // This makes +0 of a -0.
        term = __dadd_rn(term, 0.0);
        #pragma unroll
        for (u32 number = 0; number < PARTS; number++) {
            term = TwoSum(atomicAdd(&part(place, number), term), term).error;
            if (term == 0.0) return true;
        }
        return false;
    }
};

DEVICE Expansions in_memory(const Arguments& args) { return {(f64*)args.cells, (u32)args.places}; }

DEVICE f64 widened(u32 low, u32 high) { return FOLD == FOLD_SUM_F32 ? real(low) : real(join(low, high)); }

KERNEL(THREADS) clear_expansions(ARGUMENTS) {
    if (thread_index() < args.places) in_memory(args).clear(thread_index());
}

KERNEL(THREADS) deposit_expansions(ARGUMENTS) {
    using Slots = Owners<509>;
    __shared__ Slots owners;
    __shared__ f64 parts_of_slots[Slots::SLOTS * PARTS];
    const Expansions held = {parts_of_slots, Slots::SLOTS};
    const Expansions all = in_memory(args);
    for (u32 slot = threadIdx.x; slot < Slots::SLOTS; slot += THREADS) {
        owners.release(slot);
        held.clear(slot);
    }
    __syncthreads();

    Extent extent;
    u32 strays = 0;
    walk_of(source, args, blockIdx.x).singly<4>(source, [&](const Elements& x, u32) {
        const uint4 words = evaluate(source, x);
        if (!has_place(args, words)) return;
        extent.take(value_in(words));
        const f64 value = widened(words.z, words.w);
        const u32 goal = owners.destination(words.x);
        const bool is_exact =
            goal < Slots::IN_SLOT ? all.add(goal, value) : held.add(goal - Slots::IN_SLOT, value);
        if (!is_exact) strays |= args.range_bit(words.x);
    });
    extent.add_to(*args.survey);
    __syncthreads();

    #pragma unroll 1
    for (u32 slot = threadIdx.x; slot < Slots::SLOTS; slot += THREADS) {
        const u32 place = owners.places[slot];
        #pragma unroll 1
        for (u32 number = 0; number < PARTS && place != FREE; number++) {
            const f64 part = held.part(slot, number);
            if ((number == 0 || part != 0.0) && !all.add(place, part)) strays |= args.range_bit(place);
        }
    }
    args.note_strays(strays);
}

// The float that is nearest to the sum of `old` and of these parts, or UNDECIDED.
DEVICE u64 nearest_of(f64 old, const f64 (&parts)[PARTS]) {
    const TwoSum leading(parts[0], old);
    f64 rest = leading.error;
    f64 lost = 0.0;
    #pragma unroll
    for (u32 number = 1; number < PARTS; number++) {
        const TwoSum sum(rest, parts[number]);
        rest = sum.rounded;
        lost += fabs(sum.error);
    }
    const TwoSum total(leading.rounded, rest);
    if (!isfinite(total.error)) return UNDECIDED;
    // This also covers the rounding of the two ends.
    const f64 doubt = lost == 0.0 ? 0.0 : __fma_rn(fabs(total.error), 0x1p-50, 2.0 * lost);
    const auto nearest = [&](f64 small) -> u64 {
        return FOLD == FOLD_SUM_F32 ? nearest_f32(total.rounded, small) : bits_of(total.rounded + small);
    };
    const u64 below = nearest(total.error - doubt);
    return below == nearest(total.error + doubt) ? below : UNDECIDED;
}

// The sum of an element and of its expansion, in integers.
__device__ __noinline__ u64 long_sum(Expansions all, u32 place, uint4 element) {
    // The last place of the least f64 is this far below that of the least element.
    constexpr i32 BELOW = FOLD == FOLD_SUM_F32 ? 1075 - 150 : 0;
    LongSum sum;
    sum.add(element);
    for (u32 number = 0; number < PARTS; number++) {
        const Term term = term_of<FOLD_SUM_F64>(split(bits_of(all.part(place, number))));
        const i32 shift = term.shift - BELOW;
        const i64 size = term.size >> min(max(-shift, 0), 63);
        sum.add_shifted(term.negative ? -size : size, max(shift, 0));
    }
    return sum.nearest(1);
}

KERNEL(THREADS) collect_expansions(ARGUMENTS) {
    if (thread_index() >= args.places) return;
    const u32 place = thread_index();
    const Expansions all = in_memory(args);
    const uint4 element = element_at(args.out, place);
    f64 parts[PARTS];
    #pragma unroll
    for (u32 number = 0; number < PARTS; number++) parts[number] = all.part(place, number);
    if (bits_of(parts[0]) == UNTOUCHED || args.is_redone(place)) return;
    const u64 nearest = nearest_of(widened(element.x, element.y), parts);
    store(args.out, OUT_BYTES, place, split(nearest != UNDECIDED ? nearest : long_sum(all, place, element)));
}

KERNEL(THREADS) redo(ARGUMENTS) {
    // The expansions have been collected, so their memory is free for totals.
    redo_strays(source, args);
}
