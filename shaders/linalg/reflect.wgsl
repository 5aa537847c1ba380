// Householder's reflections inside panels, in the steps that the job describes.
//
// A workgroup has one chunk of a panel's rows. A team of 32 threads takes a column at a time, and each is one chain. Step
// `s` applies reflection `s - 1`, and then sums the chunk's terms of the dots for reflection `s`.
//
// Parameters:
//   THREADS     Threads in a workgroup.
//   ELEMENT     As in element.wgsl.
//   NEGLIGIBLE  A column has nothing to clear below 2 to the minus this.
# include "common/common"
# include "linalg/field"

const CHUNK = 256u;
const LANES = 32u;
const TEAMS = THREADS / LANES;
// The rounds of a chain that are read at once.
# set AHEAD = 1 if COMPLEX else 4

struct Args {
    width: u32,
    rows: u32,
    first_step: u32,
    end_step: u32,
    // Where the sums that are read and those that are written start in the notes, and how many each column has.
    sums_from: u32,
    count_from: u32,
    sums_to: u32,
    count_to: u32,
    // The same for each column's element in the row of the reflection.
    heads_from: u32,
    heads_to: u32,
}
@bind var<uniform> args: Args;
@bind var<storage, read_write> panels: array<Element>;
@bind var<storage, read_write> notes: array<Element>;
@bind var<storage, read_write> squares: array<Element>;

var<workgroup> chains: array<array<Element, LANES + 1u>, 4u * TEAMS>;
var<workgroup> dots: array<Element, PANEL>;
var<workgroup> coefficients: array<Element, PANEL>;
var<workgroup> gap: Element;
var<workgroup> is_skipped: u32;

// This thread, the number of its panel's first column among those of all panels, and its chunk.
struct Place { t: u32, line: u32, chunk: u32 }

fn place_of(thread: Thread, group: Group) -> Place {
    return Place(thread.id, number_of(group) / args.count_to * args.width, number_of(group) % args.count_to);
}

// Gives thread `column` the sum of that column's first `used` chains. All threads must call it.
fn added_in_order(t: u32, first: u32, used: u32) -> Element {
    workgroupBarrier();
    var sum = Element();
    for (var lane = 0u; lane < min(used, LANES) && t >= first && t < args.width; lane++) { sum = plus(sum, chains[t][lane]); }
    return sum;
}

// The same for one chunk of the sums in the notes, of the columns from `first` on.
fn added_sums(place: Place, first: u32, chunk: u32) -> Element {
    let len = min(args.count_from - chunk * CHUNK, CHUNK);
    for (var column = first + place.t / LANES; column < args.width; column += TEAMS) {
        let start = args.sums_from + (place.line + column) * args.count_from + chunk * CHUNK;
        var chain = Element();
        for (var i = place.t % LANES; i < len; i += LANES) { chain = plus(chain, notes[start + i]); }
        chains[column][place.t % LANES] = chain;
    }
    return added_in_order(place.t, first, len);
}

fn note_sum(place: Place, sum: Element) {
    if place.t < args.width { notes[args.sums_to + (place.line + place.t) * args.count_to + place.chunk] = sum; }
}

@compute @workgroup_size(THREADS) fn add_chunks(thread: Thread, group: Group) {
    let place = place_of(thread, group);
    note_sum(place, added_sums(place, args.first_step, place.chunk));
}

// Thread `column` finds that column's coefficient, and thread `j` what all share.
fn find_reflection(place: Place, j: u32) {
    let alpha = notes[args.heads_from + place.line + j];
    let cleared = part_fma(imaginary_part(alpha), imaginary_part(alpha), real_part(dots[j]));
    var beta = part_sqrt(part_fma(real_part(alpha), real_part(alpha), cleared));
    if real_part(alpha)${".y" if WIDE else ""} < SIGN { beta = part_negated(beta); }
    let own_gap = plus(alpha, negated(from_real(beta)));
    if place.t == j {
        gap = own_gap;
        is_skipped = u32(size_of(cleared).y < ${(1023 - NEGLIGIBLE) * 2 ** 20 if WIDE else (127 - NEGLIGIBLE) * 2 ** 23}u);
        if place.chunk == 0u { squares[place.line + j] = canonical(from_real(real_part(dots[j]))); }
    } else {
        let sum = multiply_add(conjugate(own_gap), notes[args.heads_from + place.line + place.t], dots[place.t]);
        coefficients[place.t] = quotient(sum, times_real(own_gap, beta));
    }
}

// Calls `body` for each of a thread's rows, with the elements there of `x_column` and of `column`.
# macro for_each_row(x_column, body)
        for (var first = place.chunk * CHUNK + place.t % LANES; first < end; first += ${AHEAD}u * LANES) {
  # for i in range(AHEAD)
            let x${i} = panels[(place.line + ${x_column}) * args.rows + min(first + ${i}u * LANES, end - 1u)];
            let own${i} = panels[(place.line + column) * args.rows + min(first + ${i}u * LANES, end - 1u)];
  # endfor
  # for i in range(AHEAD)
            if first + ${i}u * LANES < end { ${body}(place, column, ${x_column}, first + ${i}u * LANES, x${i}, own${i}); }
  # endfor
        }
# endmacro

fn reflect_element(place: Place, column: u32, j: u32, row: u32, x: Element, own: Element) {
    if row < j { return; }
    let reflected = multiply_add(select(x, gap, row == j), coefficients[column], own);
    panels[(place.line + column) * args.rows + row] = canonical(reflected);
}

var<private> own_chain: Element;

fn add_term(place: Place, column: u32, j: u32, row: u32, x: Element, own: Element) {
    if row > j { own_chain = multiply_add(conjugate(x), own, own_chain); }
    if row == j { notes[args.heads_to + place.line + column] = own; }
}

@compute @workgroup_size(THREADS) fn reflect_panels(thread: Thread, group: Group) {
    let place = place_of(thread, group);
    let end = min((place.chunk + 1u) * CHUNK, args.rows);
    // FXC refuses a barrier in a loop whose counter is compared in another, whose length differs between threads.
    for (var turn = args.first_step; turn < args.end_step; turn++) {
        let next = turn ^ launch.zero;
        // Before the first reflection, no column is as late as this.
        let j = min(next - 1u, PANEL);
        let total = added_sums(place, j, 0u);
        if place.t < args.width { dots[place.t] = total; }
        workgroupBarrier();
        if place.t >= j && place.t < args.width { find_reflection(place, j); }
        storageBarrier();
        workgroupBarrier();
        for (var column = next + place.t / LANES; column < args.width && next > 0u && is_skipped == 0u; column += TEAMS) {
${for_each_row("j", "reflect_element")}
        }
        storageBarrier();

        for (var column = next + place.t / LANES; column < args.width; column += TEAMS) {
            own_chain = chain_start();
${for_each_row("next", "add_term")}
            chains[column][place.t % LANES] = own_chain;
        }
        note_sum(place, added_in_order(place.t, next, end - place.chunk * CHUNK));
        storageBarrier();
        workgroupBarrier();
    }
}
