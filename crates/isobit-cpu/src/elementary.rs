//! Correctly rounded `sin`, `cos`, `exp` and `log`.
//!
//! Each is first computed in `f64` to about 2^-46 with no branches, so that it runs in SIMD lanes.
//! Where that does not decide the rounding, pxfm's `f64` function tries, and last the integer
//! expansion. pxfm's own `f32` functions round a few inputs wrongly, such as `sin(9830.398)`.

use isobit_core::Op;

use crate::canonical;

/// Adding this to an `f64` below 2^51 leaves the nearest integer in its low bits.
const ROUNDER: f64 = 6_755_399_441_055_744.0;
const UNDECIDED: u32 = u32::MAX;

/// The `f32` that every value within 2^-43 of `y` rounds to.
#[inline(always)]
fn decide(y: f64, in_range: bool) -> u32 {
    let margin = 1.0 / (1u64 << 43) as f64;
    let [low, high] =
        [1.0 - margin, 1.0 + margin].map(|factor| canonical((y * factor) as f32).to_bits());
    if in_range & (low == high) { low } else { UNDECIDED }
}

#[inline(always)]
fn polynomial<const N: usize>(x: f64, coefficients: [f64; N]) -> f64 {
    coefficients[1..].iter().fold(coefficients[0], |sum, &coefficient| sum.mul_add(x, coefficient))
}

/// `sin(x + ahead * pi/2)`, where `ahead` is 0 or 1.
#[inline(always)]
fn sine(x: f32, ahead: f64) -> u32 {
    let size = f64::from(x.abs());
    let halves = size.mul_add(std::f64::consts::FRAC_1_PI, ahead / 2.0) + ROUNDER;
    let quarters = 2.0 * (halves - ROUNDER) - ahead;
    let r = quarters
        .mul_add(-6.123233995736766e-17, quarters.mul_add(-std::f64::consts::FRAC_PI_2, size));
    let y = r * polynomial(
        r * r,
        [
            -7.393087425215646e-13,
            1.6049924170724243e-10,
            -2.505194561827123e-08,
            2.7557317731015958e-06,
            -0.00019841269834744833,
            0.008333333333322635,
            -0.16666666666666638,
            1.0,
        ],
    );
    let odd = if ahead == 0.0 { u64::from(x.to_bits() >> 31) } else { 0 };
    decide(f64::from_bits(y.to_bits() ^ (halves.to_bits() ^ odd) << 63), size < 65_536.0)
}

#[inline(always)]
fn exp(x: f32) -> u32 {
    let power = f64::from(x).mul_add(std::f64::consts::LOG2_E, ROUNDER);
    let y = polynomial(
        (power - ROUNDER).mul_add(-std::f64::consts::LN_2, x.into()),
        [
            2.762145165629273e-07,
            2.763414154487944e-06,
            2.480151836073713e-05,
            0.00019841187461440394,
            0.001388888891916876,
            0.008333333369382136,
            0.04166666666661995,
            0.1666666666661146,
            0.5000000000000001,
            1.0000000000000013,
            1.0,
        ],
    );
    decide(f64::from_bits(y.to_bits().wrapping_add(power.to_bits() << 52)), x.abs() < 110.0)
}

/// `x = m 2^e` with `m` from 1/sqrt(2) to sqrt(2), and `log m = 2 atanh((m - 1) / (m + 1))`.
#[inline(always)]
fn log(x: f32) -> u32 {
    let e = x.to_bits().wrapping_sub(0x3F35_04F3) as i32 >> 23;
    let m = f64::from(f32::from_bits(x.to_bits().wrapping_sub((e as u32) << 23)));
    let s = (m - 1.0) / (m + 1.0);
    let y = s * polynomial(
        s * s,
        [
            0.16624587178390532,
            0.18140010272578447,
            0.22222866482782105,
            0.28571424099667425,
            0.4000000001132837,
            0.6666666666666202,
            2.0,
        ],
    );
    decide(
        f64::from(e).mul_add(std::f64::consts::LN_2, y),
        (f32::MIN_POSITIVE..=f32::MAX).contains(&x),
    )
}

/// Applies `op`, which is one of the four, to each of `inputs`.
#[inline(always)]
pub fn apply(op: Op, out: &mut [u32], inputs: &[u32]) {
    #[inline(always)]
    fn tiers(
        op: Op,
        out: &mut [u32],
        inputs: &[u32],
        fast: impl Fn(f32) -> u32,
        precise: fn(f64) -> f64,
    ) {
        for (out, &x) in out.iter_mut().zip(inputs) {
            *out = fast(f32::from_bits(x));
        }
        for (out, &x) in out.iter_mut().zip(inputs).filter(|(out, _)| **out == UNDECIDED) {
            *out = match decide(precise(f32::from_bits(x).into()), true) {
                UNDECIDED => op.apply(x, x, x),
                bits => bits,
            };
        }
    }
    match op {
        Op::Sin => tiers(
            op,
            out,
            inputs,
            #[inline(always)]
            |x| sine(x, 0.0),
            pxfm::f_sin,
        ),
        Op::Cos => tiers(
            op,
            out,
            inputs,
            #[inline(always)]
            |x| sine(x, 1.0),
            pxfm::f_cos,
        ),
        Op::Exp => tiers(op, out, inputs, exp, pxfm::f_exp),
        _ => tiers(op, out, inputs, log, pxfm::f_log),
    }
}
