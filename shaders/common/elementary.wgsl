// sin, cos, exp and log in f64, to about 2^-46, for adapters that pass the start-up probe.
// Each gives UNDECIDED outside its range, or where that accuracy cannot decide the rounding.

const UNDECIDED = ALL;

fn decide(y: f64) -> u32 {
    let low = bitcast<u32>(f32(y * 0.9999999999998863lf));
    return select(UNDECIDED, low, low == bitcast<u32>(f32(y * 1.0000000000001137lf)));
}

# macro polynomial(x, coefficients)
    var p = ${coefficients[0]}lf;
  # for coefficient in coefficients[1:]
    p = fma(p, ${x}, ${coefficient}lf);
  # endfor
# endmacro

// sin(x - quarters * pi/2), where that angle is at most 1.62 in size, negated if `flip` has SIGN.
fn reduced_sine(x: f32, quarters: f32, flip: u32) -> u32 {
    let q = f64(quarters);
    let r = fma(q, -6.123233995736766e-17lf, fma(q, -1.5707963267948966lf, f64(x)));
    let z = r * r;
${polynomial("z", ["-7.393087425215646e-13", "1.6049924170724243e-10", "-2.505194561827123e-08",
    "2.7557317731015958e-06", "-0.00019841269834744833", "0.008333333333322635", "-0.16666666666666638", "1.0"])}
    let y = decide(r * p);
    return select(y ^ (flip & SIGN), UNDECIDED, y == UNDECIDED);
}

// Below 2^-13 the sine rounds to its argument and the cosine to 1.
const TINY_ANGLE = 0x39000000u;
const LARGEST_ANGLE = 0x47800000u;

fn fast_sin(a: u32) -> u32 {
    if !within(magnitude(a), TINY_ANGLE, LARGEST_ANGLE) { return select(UNDECIDED, a, magnitude(a) < TINY_ANGLE); }
    let x = real(magnitude(a));
    let halves = round(x * 0.318309886);
    return reduced_sine(x, 2.0 * halves, (u32(halves) << 31u) ^ a);
}

fn fast_cos(a: u32) -> u32 {
    if !within(magnitude(a), TINY_ANGLE, LARGEST_ANGLE) { return select(UNDECIDED, 0x3F800000u, magnitude(a) < TINY_ANGLE); }
    let x = real(magnitude(a));
    let halves = round(x * 0.318309886 + 0.5);
    return reduced_sine(x, 2.0 * halves - 1.0, u32(halves) << 31u);
}

fn fast_exp(a: u32) -> u32 {
    if magnitude(a) >= bitcast<u32>(87.0f) { return UNDECIDED; }
    let power = round(real(a) * 1.44269504);
    let r = fma(f64(power), -0.6931471805599453lf, f64(real(a)));
${polynomial("r", ["2.762145165629273e-07", "2.763414154487944e-06", "2.480151836073713e-05", "0.00019841187461440394",
    "0.001388888891916876", "0.008333333369382136", "0.04166666666661995", "0.1666666666661146", "0.5000000000000001",
    "1.0000000000000013", "1.0"])}
    let y = decide(p);
    return select(y + (bitcast<u32>(i32(power)) << 23u), UNDECIDED, y == UNDECIDED);
}

fn fast_log(a: u32) -> u32 {
    if !within(a, 0x00800000u, INFINITY - 1u) || a == 0x3F800000u { return UNDECIDED; }
    // a = m 2^e with m from 1/sqrt(2) to sqrt(2); log m = 2 atanh s with s = (m - 1) / (m + 1).
    let e = bitcast<i32>(a - 0x3F3504F3u) >> 23u;
    let m = real(a - (bitcast<u32>(e) << 23u));
    let rough = f64(real(fenced(1.0 / (m + 1.0))));
    let error = fma(-(f64(m) + 1.0lf), rough, 1.0lf);
    let s = f64(real(fenced(m - 1.0))) * fma(fma(error, error, error), rough, rough);
    let z = s * s;
${polynomial("z", ["0.16624587178390532", "0.18140010272578447", "0.22222866482782105", "0.28571424099667425",
    "0.4000000001132837", "0.6666666666666202", "2.0"])}
    return decide(fma(f64(e), 0.6931471805599453lf, s * p));
}
