// What every shader uses. Floats are kept as their bits, and a 64-bit integer is a vec2, low word first.
//
// Parameters:
//   THREADS    Threads in a workgroup.
//   FAST_F64   Whether the shader computes a function such as `sin` in f64.
//   EXACT_F64  Whether it gives its f64 arithmetic to the float unit.
//   INT64      Whether the adapter has 64-bit integers.
# if FAST_F64 or EXACT_F64
enable wgpu_f64;
# endif

const THREADS = ${THREADS}u;
const SIGN = 0x80000000u;
const INFINITY = 0x7F800000u;
const NAN = 0x7FC00000u;
const ALL = 0xFFFFFFFFu;

// A long grid runs as several dispatches. `zero` is 0, which the compiler cannot know.
struct Launch { first_group: u32, zero: u32 }
@bind var<uniform> launch: Launch;

// These are two structs because WGSL takes all of a struct to vary between threads if one member
// does, and allows no barrier under a condition that varies.
struct Thread { @builtin(local_invocation_index) id: u32 }
struct Group { @builtin(workgroup_id) id: vec3<u32> }

fn number_of(group: Group) -> u32 { return launch.first_group + group.id.x; }
fn index_of(thread: Thread, group: Group) -> u32 { return number_of(group) * THREADS + thread.id; }
fn div_ceil(a: u32, b: u32) -> u32 { return (a + b - 1u) / b; }

fn add64(a: vec2<u32>, b: vec2<u32>) -> vec2<u32> {
    let low = a.x + b.x;
    return vec2(low, a.y + b.y + u32(low < b.x));
}

fn negate64_if(a: vec2<u32>, negate: bool) -> vec2<u32> {
    return select(a, vec2(0u - a.x, ~a.y + u32(a.x == 0u)), negate);
}

fn less64(a: vec2<u32>, b: vec2<u32>) -> bool { return select(a.y < b.y, a.x < b.x, a.y == b.y); }
fn leading_zeros64(a: vec2<u32>) -> u32 {
    return select(countLeadingZeros(a.y), 32u + countLeadingZeros(a.x), a.y == 0u);
}

// Shifts by 0 to 63. The bits that cross between the words move in two steps, as no shift can be by 32.
fn shl64(a: vec2<u32>, count: u32) -> vec2<u32> {
    let n = count & 31u;
    let crossing = (a.x >> 1u) >> (31u - n);
    let short_shift = vec2(a.x << n, (a.y << n) | crossing);
    let long_shift = vec2(0u, a.x << n);
    return select(short_shift, long_shift, count >= 32u);
}

fn shr64(a: vec2<u32>, count: u32) -> vec2<u32> {
    let n = count & 31u;
    let crossing = (a.y << 1u) << (31u - n);
    let short_shift = vec2((a.x >> n) | crossing, a.y >> n);
    let long_shift = vec2(a.y >> n, 0u);
    return select(short_shift, long_shift, count >= 32u);
}

// Shifts right by any count, and sets bit 0 if a set bit was lost.
fn shr_sticky(a: u32, count: u32) -> u32 {
    let n = min(count, 31u);
    return (a >> n) | u32((a >> n) << n != a);
}

fn shr_sticky64(a: vec2<u32>, count: u32) -> vec2<u32> {
    let n = min(count, 63u);
    let kept = shr64(a, n);
    return vec2(kept.x | u32(any(shl64(kept, n) != a)), kept.y);
}

// The whole product of two words. With no wider type, it comes from the products of their 16-bit halves.
fn mul64(a: u32, b: u32) -> vec2<u32> {
# if INT64
    let product = u64(a) * u64(b);
    return vec2(u32(product), u32(product >> 32u));
# else
    let a_low = a & 0xFFFFu;
    let a_high = a >> 16u;
    let b_low = b & 0xFFFFu;
    let b_high = b >> 16u;
    let inner = a_high * b_low + ((a_low * b_low) >> 16u);
    let outer = a_low * b_high + (inner & 0xFFFFu);
    return vec2(a * b, a_high * b_high + (inner >> 16u) + (outer >> 16u));
# endif
}
