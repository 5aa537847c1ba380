// The arithmetic of a factorisation, on real and complex floats. Every NaN that it makes is the canonical one.
//
// Parameters:
//   ELEMENT, COMPLEX, WIDE  As in element.wgsl.
//   FUSED                   Whether the float unit's fma may be used, as it rounds only once.
# include "linalg/element"
# include "common/quick"

// The terms that a factorisation subtracts as one chain.
const PANEL = 32u;

fn part_canonical(x: Part) -> Part { return select(x, PART_NAN, less64(INFINITE_SIZE, size_of(x))); }

# if WIDE
fn part_mul(a: Part, b: Part) -> Part { return op_mul_f64(a, b); }
fn part_div(a: Part, b: Part) -> Part { return op_div_f64(a, b); }
fn part_sqrt(a: Part) -> Part { return op_sqrt_f64(a); }
# else
fn part_mul(a: Part, b: Part) -> Part { return op_float_mul(a, b); }
fn part_sqrt(a: Part) -> Part { return op_sqrt(a); }

// Each step of an elimination waits for a quotient, so the shortest way to one is tried first.
fn part_div(a: Part, b: Part) -> Part {
  # if FUSED
    doubtful = false;
    let tried = quick_float_div(a, b);
    if !doubtful { return tried; }
  # endif
    return op_float_div(a, b);
}
# endif

# if COMPLEX
fn from_real(x: Part) -> Element { return Element(x, Part()); }
fn real_part(z: Element) -> Part { return re(z); }
fn imaginary_part(z: Element) -> Part { return im(z); }
fn conjugate(z: Element) -> Element { return Element(re(z), part_negated(im(z))); }
fn negated(z: Element) -> Element { return Element(part_negated(re(z)), part_negated(im(z))); }
fn canonical(z: Element) -> Element { return Element(part_canonical(re(z)), part_canonical(im(z))); }
fn times_real(z: Element, x: Part) -> Element { return Element(part_mul(re(z), x), part_mul(im(z), x)); }
fn over_real(z: Element, x: Part) -> Element { return Element(part_div(re(z), x), part_div(im(z), x)); }

  # set bias, shift, words = [1023, 20, "xy"] if WIDE else [127, 23, "y"]
// What LU compares to choose a pivot.
fn pivot_size(z: Element) -> vec2<u32> { return size_of(part_add(size_of(re(z)).${words}, size_of(im(z)).${words})); }

fn larger_size(z: Element) -> vec2<u32> {
    return select(size_of(re(z)), size_of(im(z)), less64(size_of(re(z)), size_of(im(z))));
}

// The exponent of the larger part, kept where the power and its inverse are normal.
fn moderate_exponent(z: Element) -> i32 { return clamp(i32(larger_size(z).y >> ${shift}u), 1, ${2 * bias - 1}) - ${bias}; }

fn times_power(z: Element, power: i32) -> Element {
    return times_real(z, vec2(0u, u32(power + ${bias}) << ${shift}u).${words});
}

// The contract's recipe: both are scaled to near 1, divided by the textbook formula, and scaled back.
fn quotient(x: Element, y: Element) -> Element {
    if all(larger_size(y) == INFINITE_SIZE) && less64(larger_size(x), INFINITE_SIZE) { return Element(); }
    let a = times_power(x, -moderate_exponent(x));
    let b = times_power(y, -moderate_exponent(y));
    let first = part_fma(re(a), re(b), part_mul(im(a), im(b)));
    let second = part_fma(im(a), re(b), part_negated(part_mul(re(a), im(b))));
    let divisor = part_fma(re(b), re(b), part_mul(im(b), im(b)));
    // Over 0, each part is divided by +0.
    let numerator = select(Element(first, second), x, all(larger_size(y) == vec2(0u)));
    let power = moderate_exponent(x) - moderate_exponent(y);
    return times_power(times_power(over_real(numerator, divisor), power >> 1u), power - (power >> 1u));
}
# else
fn from_real(x: Part) -> Element { return x; }
fn real_part(x: Element) -> Part { return x; }
fn imaginary_part(x: Element) -> Part { return Part(launch.zero); }
fn conjugate(x: Element) -> Element { return x; }
fn negated(x: Element) -> Element { return part_negated(x); }
fn canonical(x: Element) -> Element { return part_canonical(x); }
fn times_real(a: Element, b: Part) -> Element { return part_mul(a, b); }
fn over_real(a: Element, b: Part) -> Element { return part_div(a, b); }
fn pivot_size(x: Element) -> vec2<u32> { return size_of(x); }
fn quotient(a: Element, b: Element) -> Element { return part_div(a, b); }
# endif

// x - l * u, in the steps of `multiply_add`.
fn reduced(x: Element, l: Element, u: Element) -> Element {
    let difference = multiply_add(negated(l), u, x);
    return ${"canonical(difference)" if WIDE else "difference"};
}
