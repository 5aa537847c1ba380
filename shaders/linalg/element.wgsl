// The elements of a matrix, and the arithmetic of a product. A NaN from `multiply_add` may be any.
//
// Parameters:
//   ELEMENT  Their type, such as ELEMENT_F64.
//   FLOAT    Whether they are real or complex floats.
//   COMPLEX  Whether they have two parts.
//   WIDE     Whether each part of a sum has two words.
# include "common/ops"

alias Part = ${"vec2<u32>" if WIDE else "u32"};
# if COMPLEX
alias Sum = ${"vec4<u32>" if WIDE else "vec2<u32>"};
# else
alias Sum = Part;
# endif
alias Element = ${"u32" if ELEMENT == ELEMENT_F32_IN_F64 else "Sum"};

# if FLOAT and WIDE
// The bits with no sign, which order sizes.
fn size_of(x: Part) -> vec2<u32> { return vec2(x.x, magnitude(x.y)); }
const INFINITE_SIZE = vec2(0u, 0x7FF00000u);
const PART_NAN = vec2(0u, 0x7FF80000u);
fn part_negated(x: Part) -> Part { return fenced_neg_f64(x); }
fn part_fma(a: Part, b: Part, c: Part) -> Part { return fenced_fma_f64(a, b, c); }
fn part_add(a: Part, b: Part) -> Part { return op_add_f64(a, b); }
# elif FLOAT
fn size_of(x: Part) -> vec2<u32> { return vec2(0u, magnitude(x)); }
const INFINITE_SIZE = vec2(0u, INFINITY);
const PART_NAN = NAN;
fn part_negated(x: Part) -> Part { return x ^ SIGN; }
fn part_fma(a: Part, b: Part, c: Part) -> Part { return op_fma(a, b, c); }
fn part_add(a: Part, b: Part) -> Part { return op_float_add(a, b); }
# elif WIDE
fn part_fma(a: Part, b: Part, c: Part) -> Part { return add64(mul64(a.x, b.x) + vec2(0u, a.x * b.y + a.y * b.x), c); }
fn part_add(a: Part, b: Part) -> Part { return add64(a, b); }
# else
fn part_fma(a: Part, b: Part, c: Part) -> Part {
  # if ELEMENT == ELEMENT_I8X4
    return bitcast<u32>(dot4I8Packed(a, b)) + c;
  # elif ELEMENT == ELEMENT_U8X4
    return dot4U8Packed(a, b) + c;
  # else
    return a * b + c;
  # endif
}
fn part_add(a: Part, b: Part) -> Part { return a + b; }
# endif

# if COMPLEX
fn re(z: Sum) -> Part { return z.${"xy" if WIDE else "x"}; }
fn im(z: Sum) -> Part { return z.${"zw" if WIDE else "y"}; }

// The real part of `a` meets `b`, and then its imaginary part meets `i b`.
fn multiply_add(a: Sum, b: Sum, sum: Sum) -> Sum {
    let first = part_fma(im(a), part_negated(im(b)), part_fma(re(a), re(b), re(sum)));
    return Sum(first, part_fma(im(a), re(b), part_fma(re(a), im(b), im(sum))));
}
fn plus(a: Sum, b: Sum) -> Sum { return Sum(part_add(re(a), re(b)), part_add(im(a), im(b))); }
# else
fn multiply_add(a: Sum, b: Sum, sum: Sum) -> Sum { return part_fma(a, b, sum); }
fn plus(a: Sum, b: Sum) -> Sum { return part_add(a, b); }
# endif

# if ELEMENT == ELEMENT_F32_IN_F64
// 2^-1000. The first product that is not 0 absorbs it, so a chain that ends on it has met none.
fn chain_start() -> Sum { return vec2(0u, 23u << 20u); }

// The float unit might flush a subnormal.
fn as_sum(x: Element) -> Sum {
    let normal = normalise(x);
    let wide_exponent = select(u32(max(normal.exponent + 896, 0)), 0x7FFu, biased(x) == 0xFFu);
    return vec2(normal.size << 29u, (x & SIGN) | (wide_exponent << 20u) | ((normal.size >> 3u) & 0xFFFFFu));
}
# else
// The compiler must not know that it is 0, lest it make a product of the first fma.
fn chain_start() -> Sum { return Sum(launch.zero); }
fn as_sum(x: Element) -> Sum { return x; }
# endif
