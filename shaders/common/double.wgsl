// IEEE 754 arithmetic on the bits of f64, and the functions that are written in it.
//
// Each operation has a form in integers. Where the start-up probe has shown the float unit exact, with subnormals,
// infinities and signed zeros, sums and products go there. A quotient or a root from there stands only if its
// remainder shows it to be the nearest. As for f32, an unknown zero keeps the compiler from rewriting any of them.
//
// A `fenced_` operation is a step of a function, which needs neither the canonical NaN nor the sign of a zero. A
// `loose_` one is exact, but may give any NaN.
//
// Parameters:
//   EXACT_F64       Whether the float unit is used.
//   F64_ARITHMETIC  For each operation that is used, as FUNCTIONS is in ops.wgsl. Its recipe is the integer form.
//   F64_FUNCTIONS   The same for each function that is called.

fn fenced_neg_f64(a: vec2<u32>) -> vec2<u32> { return vec2(a.x, a.y ^ SIGN); }

# if EXACT_F64
fn double(a: vec2<u32>) -> f64 { return bitcast<f64>((u64(a.y) << 32u) | u64(a.x)); }

fn fenced_double(x: f64) -> vec2<u32> {
    let bits = bitcast<u64>(x);
    return vec2(u32(bits), u32(bits >> 32u) ^ launch.zero);
}

// An operand that the compiler cannot see through, lest it fold `0 * x` or `x - x`.
fn veiled(a: vec2<u32>, number: u32) -> vec2<u32> { return vec2(a.x, a.y | (launch.zero >> number)); }

// A NaN from the float unit is quiet, so its high word tells.
fn canonical_f64(a: vec2<u32>) -> vec2<u32> { return select(a, vec2(0u, 0x7FF80000u), magnitude(a.y) > 0x7FF00000u); }

// Whether `a` is from 2^-900 to 2^900 in size, so that no remainder of it leaves the normal range.
fn is_moderate(a: vec2<u32>) -> bool { return within(magnitude(a.y), 123u << 20u, 1923u << 20u); }
// Whether `a` is from 2^-1020 to 2^1020 in size.
fn is_normal_f64(a: vec2<u32>) -> bool { return within(magnitude(a.y), 3u << 20u, 2043u << 20u); }

// Whether `remainder` is smaller than `factor` times half of the gap between `value` and the next f64 toward 0.
fn is_within_half_a_gap(remainder: f64, factor: vec2<u32>, value: vec2<u32>) -> bool {
    let exponent = (value.y - u32(value.x == 0u)) & 0x7FF00000u;
    let bound = vec2(factor.x, magnitude(factor.y) + exponent - (1076u << 20u));
    let bits = fenced_double(remainder);
    return less64(vec2(bits.x, magnitude(bits.y)), bound);
}

// The fast path of an f32 function may be off by a few ULPs, so the compiler is free to regroup its polynomials.
fn rough_fma_f64(a: vec2<u32>, b: vec2<u32>, c: vec2<u32>) -> vec2<u32> {
    let bits = bitcast<u64>(fma(double(a), double(b), double(c)));
    return vec2(u32(bits), u32(bits >> 32u));
}

// An f32 as an f64 of 21 bits, with `shift` added to its high word.
fn as_guess(x: f32, shift: u32) -> f64 { return double(vec2(0u, (bitcast<u32>(x) >> 3u) + (896u << 20u) + shift)); }

// Within 2^-51, with no branch, for operands and results from 2^-500 to 2^500. `a` may also be 0. A first guess in f32
// is good to 2^-19, and one step cubes its error.
fn rough_div_f64(a: vec2<u32>, b: vec2<u32>) -> vec2<u32> {
    let fraction = real(((b.y << 3u) & 0x7FFFFFu) | 0x3F800000u);
    let inverse = as_guess(1.0 / fraction, (1023u << 20u) - (b.y & 0xFFF00000u));
    let error = double(fenced_double(fma(-double(b), inverse, 1.0lf)));
    let guess = double(a) * inverse;
    return fenced_double(fma(guess, fma(error, error, error), guess));
}

fn rough_sqrt_f64(a: vec2<u32>) -> vec2<u32> {
    // An even power of two leaves a number from 1 to 4.
    let unbiased = max(a.y, (1023u - 600u) << 20u) - (1023u << 20u);
    let fraction = real(((unbiased & 0x1FFFFFu) << 3u) + 0x3F800000u);
    let inverse = as_guess(inverseSqrt(fraction), 0u - (bitcast<u32>(bitcast<i32>(unbiased) >> 21u) << 20u));
    let guess = double(fenced_double(double(a) * inverse));
    let error = double(fenced_double(fma(-guess, inverse, 1.0lf)));
    return fenced_double(fma(guess * error, fma(error, 0.375lf, 0.5lf), guess));
}
# endif

# for name, parameters, arguments, recipe, _ in F64_ARITHMETIC
  # set is_checked = name == "div_f64" or name == "sqrt_f64"
  # set names = "a" if name == "sqrt_f64" else "abc" if name == "fma_f64" else "ab"
  # if is_checked or not EXACT_F64
fn soft_${name}(x: array<vec2<u32>, 3>) -> vec4<u32> {
${recipe}
}
  # endif

fn fenced_${name}(${parameters}) -> vec2<u32> {
  # if not EXACT_F64
    return soft_${name}(array(${arguments})).xy;
  # elif name == "add_f64"
    return fenced_double(double(a) + double(b));
  # elif name == "mul_f64"
    return fenced_double(double(a) * double(b));
  # elif name == "fma_f64"
    return fenced_double(fma(double(a), double(b), double(c)));
  # elif name == "div_f64"
    let quotient = fenced_double(double(a) / double(b));
    let remainder = fma(-double(quotient), double(b), double(a));
    let is_in_range = is_moderate(a) & is_normal_f64(b) & is_normal_f64(quotient);
    if is_in_range & is_within_half_a_gap(remainder, b, quotient) { return quotient; }
    let size_a = magnitude(a.y) | min(a.x, 1u);
    let size_b = magnitude(b.y) | min(b.x, 1u);
    if max(size_a, size_b) > 0x7FF00000u { return vec2(0u, 0x7FF80000u); }
    let vanishes = (size_a == 0u) | (size_b == 0x7FF00000u) | (size_a + (1080u << 20u) < size_b);
    if vanishes & (size_a < size_b) { return vec2(0u, (a.y ^ b.y) & SIGN); }
    return soft_div_f64(array(a, b, b)).xy;
  # else
    let root = fenced_double(sqrt(double(a)));
    let remainder = fma(-double(root), double(root), double(a));
    let twice = vec2(root.x, root.y + (1u << 20u));
    if is_moderate(a) & (a.y < SIGN) & is_within_half_a_gap(remainder, twice, root) { return root; }
    if (a.x | magnitude(a.y)) == 0u { return a; }
    // Arguments outside a function's domain often lead here, with a NaN or a negative number.
    if a.y > 0x7FF00000u { return vec2(0u, 0x7FF80000u); }
    return soft_sqrt_f64(array(a, a, a)).xy;
  # endif
}

fn loose_${name}(${parameters}) -> vec2<u32> {
  # if EXACT_F64 and not is_checked
    return fenced_${name}(
    # for operand in names
        veiled(${operand}, ${loop.index}u),
    # endfor
    );
  # else
    return fenced_${name}(${names | list | join(", ")});
  # endif
}

fn op_${name}(${parameters}) -> vec2<u32> {
    let result = loose_${name}(${names | list | join(", ")});
    return ${"canonical_f64(result)" if EXACT_F64 and not is_checked else "result"};
}
# endfor

# for name, parameters, arguments, recipe, fast_path in F64_FUNCTIONS
fn recipe_of_${name}(x: array<vec2<u32>, 3>) -> vec4<u32> {
${recipe}
}

  # if fast_path
fn fast_path_of_${name}(x: array<vec2<u32>, 3>) -> vec4<u32> {
${fast_path}
}
  # endif

fn op_${name}(${parameters}) -> vec2<u32> {
  # if fast_path
    let estimate = fast_path_of_${name}(array(${arguments}));
    if estimate.z != 0u { return estimate.xy; }
  # endif
    return recipe_of_${name}(array(${arguments})).xy;
}
# endfor
