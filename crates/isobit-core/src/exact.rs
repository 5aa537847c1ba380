//! Exact floating-point sums on the host.
//!
//! A finite float is an integer times a power of two, so a sum of floats is one long fixed-point
//! number. It is kept in carry-save form: bin `i` is a signed multiple of `2^(16 i)` units.

use crate::{NAN_F32, NAN_F64};

/// The exact sum of `f32`s, in units of 2^-149.
pub type F32Bins = Bins<22>;
/// The exact sum of products of two `f32`s, in units of 2^-298.
pub type DotBins = Bins<40>;
/// The exact sum of `f64`s, in units of 2^-1074.
pub type F64Bins = Bins<136>;

const PLUS_INFINITY: u8 = 1;
const MINUS_INFINITY: u8 = 2;
const NAN: u8 = 3;

/// An exact sum. Call [`Bins::carry`] at least every [`Bins::CAPACITY`] additions.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Bins<const N: usize> {
    /// The finite part.
    pub bins: [i64; N],
    /// Bit 0: +infinity was added. Bit 1: -infinity was. A NaN sets both.
    pub special: u8,
}

impl<const N: usize> Default for Bins<N> {
    fn default() -> Self {
        Self { bins: [0; N], special: 0 }
    }
}

/// A binary floating-point format.
struct Format {
    precision: u32,
    infinity: u64,
    nan: u64,
    sign: u64,
}

const F32: Format =
    Format { precision: 24, infinity: 0xFF << 23, nan: NAN_F32 as u64, sign: 1 << 31 };
const F64: Format = Format { precision: 53, infinity: 0x7FF << 52, nan: NAN_F64, sign: 1 << 63 };

impl Format {
    /// The significand, and the exponent above that of the subnormals.
    #[inline(always)]
    fn split(&self, bits: u64) -> (u64, u32) {
        let magnitude = bits & !self.sign;
        let exponent = (magnitude >> (self.precision - 1)).saturating_sub(1);
        (magnitude - (exponent << (self.precision - 1)), exponent as u32)
    }

    #[inline(always)]
    fn special(&self, bits: u64) -> u8 {
        match (bits & !self.sign).cmp(&self.infinity) {
            std::cmp::Ordering::Less => 0,
            std::cmp::Ordering::Equal if bits & self.sign == 0 => PLUS_INFINITY,
            std::cmp::Ordering::Equal => MINUS_INFINITY,
            std::cmp::Ordering::Greater => NAN,
        }
    }
}

impl<const N: usize> Bins<N> {
    /// How many additions fit between two carries.
    pub const CAPACITY: usize = 1 << 19;

    /// Adds a magnitude of at most 27 bits times `2^shift`.
    #[inline(always)]
    fn deposit(&mut self, magnitude: u64, shift: u32, negative: bool) {
        let sign = -i64::from(negative);
        self.bins[shift as usize / 16] += ((magnitude as i64 ^ sign) - sign) << (shift % 16);
    }

    /// Adds a magnitude of at most 54 bits times `2^shift`.
    #[inline(always)]
    fn deposit_long(&mut self, magnitude: u64, shift: u32, negative: bool) {
        self.deposit(magnitude & ((1 << 27) - 1), shift, negative);
        self.deposit(magnitude >> 27, shift + 27, negative);
    }

    /// Leaves every bin but the top one in `0..65536`.
    pub fn carry(&mut self) {
        for i in 0..N - 1 {
            self.bins[i + 1] += self.bins[i] >> 16;
            self.bins[i] &= 0xFFFF;
        }
    }

    /// Adds another sum, and carries.
    pub fn merge(&mut self, other: &Self) {
        self.bins.iter_mut().zip(other.bins).for_each(|(bin, other)| *bin += other);
        self.special |= other.special;
        self.carry();
    }

    /// Turns a carried sum whose top bin is past `limit` in size into an infinity.
    pub fn saturate(&mut self, limit: u64) {
        let top = self.bins[N - 1];
        if top.unsigned_abs() > limit {
            self.special |= if top > 0 { PLUS_INFINITY } else { MINUS_INFINITY };
            self.bins = [0; N];
        }
    }

    /// The sum over `divisor` in `format`, whose smallest subnormal is `2^unit` units.
    fn round(&self, format: &Format, unit: i32, divisor: u64) -> u64 {
        match self.special {
            0 => {}
            PLUS_INFINITY => return format.infinity,
            MINUS_INFINITY => return format.infinity | format.sign,
            _ => return format.nan,
        }
        let mut sum = self.clone();
        sum.carry();
        let negative = sum.bins[N - 1] < 0;
        if negative {
            sum.bins.iter_mut().for_each(|bin| *bin = -*bin);
            sum.carry();
        }
        let Some(top) = sum.bins.iter().rposition(|&bin| bin != 0) else { return 0 };

        // Long division, a bin at a time, until the quotient has two bits more than the format.
        let (mut quotient, mut remainder, mut next) = (0u128, 0u128, top as i32);
        while quotient >> (format.precision + 1) == 0 {
            let bin = usize::try_from(next).map_or(0, |next| sum.bins[next]);
            remainder = (remainder << 16) + bin as u128;
            let digit = if divisor == 1 { remainder } else { remainder / u128::from(divisor) };
            quotient = (quotient << 16) + digit;
            remainder -= digit * u128::from(divisor);
            next -= 1;
        }
        let below = &sum.bins[..(next + 1).max(0) as usize];
        let inexact = remainder != 0 || below.iter().any(|&bin| bin != 0);

        let lowest = 16 * (next + 1) - unit;
        let exponent = (lowest + quotient.ilog2() as i32 + 1 - format.precision as i32).max(0);
        let dropped = (exponent - lowest).min(120) as u32;
        let kept = (quotient >> dropped) as u64;
        let rest = (quotient & ((1 << dropped) - 1)) | u128::from(inexact);
        let up = rest + u128::from(kept & 1) > 1 << (dropped - 1);
        let magnitude = ((exponent as u64) << (format.precision - 1)) + kept + u64::from(up);
        magnitude.min(format.infinity) | if negative { format.sign } else { 0 }
    }
}

impl F32Bins {
    /// Adds the `f32` with these bits.
    #[inline(always)]
    pub fn add(&mut self, bits: u32) {
        if bits << 1 >= 0xFF00_0000 {
            self.special |= F32.special(bits.into());
        } else {
            let (significand, exponent) = F32.split(bits.into());
            self.deposit(significand, exponent, bits >> 31 != 0);
        }
    }

    /// Adds many `f32`s. A run whose exponents lie close together is summed in SIMD lanes, so the
    /// thread must be in the default floating-point mode.
    #[inline(always)]
    pub fn add_all(&mut self, values: &[u32]) {
        // 256 values of 24 bits, up to 21 places apart, sum exactly in the 53 bits of an `f64`.
        const RUN: usize = 256;
        const SPREAD: u32 = 21;
        for run in values.chunks(RUN) {
            let (low, high) = run.iter().fold((u32::MAX, 0), |(low, high), &bits| {
                (low.min((bits << 1).wrapping_sub(1)), high.max(bits << 1))
            });
            let (low, high) = ((low >> 24).max(1), high >> 24);
            if run.len() < RUN || high == 0xFF || !(low..=low + SPREAD).contains(&high) {
                run.iter().for_each(|&bits| self.add(bits));
                continue;
            }
            let mut lanes = [0f64; 16];
            for group in run.as_chunks::<16>().0 {
                for (lane, &bits) in lanes.iter_mut().zip(group) {
                    *lane += f64::from(f32::from_bits(bits));
                }
            }
            let scale = f64::from_bits(u64::from(1023 + 150 - low) << 52);
            let total = (lanes.iter().sum::<f64>() * scale) as i64;
            self.deposit_long(total.unsigned_abs(), low - 1, total < 0);
        }
    }

    /// The bits of the sum over `divisor`, rounded once.
    pub fn rounded(&self, divisor: u64) -> u64 {
        self.round(&F32, 0, divisor)
    }
}

/// The product of two `f32`s of which one is infinite or a NaN.
fn non_finite_product(a: u32, b: u32) -> u32 {
    const SIGN: u32 = F32.sign as u32;
    let smaller = (a & !SIGN).min(b & !SIGN);
    let larger = (a & !SIGN).max(b & !SIGN);
    if smaller == 0 { NAN_F32 } else { (a ^ b) & SIGN | larger }
}

impl DotBins {
    /// Adds the exact product of the `f32`s with these bits.
    #[inline(always)]
    pub fn add(&mut self, a: u32, b: u32) {
        if (a << 1).max(b << 1) >= 0xFF00_0000 {
            self.special |= F32.special(non_finite_product(a, b).into());
        } else {
            let ((x, x_exponent), (y, y_exponent)) = (F32.split(a.into()), F32.split(b.into()));
            self.deposit_long(x * y, x_exponent + y_exponent, (a ^ b) >> 31 != 0);
        }
    }

    /// The bits of the sum over `divisor`, rounded once to `f32`.
    pub fn rounded(&self, divisor: u64) -> u64 {
        self.round(&F32, 149, divisor)
    }
}

impl F64Bins {
    /// Adds the `f64` with these bits.
    #[inline(always)]
    pub fn add(&mut self, bits: u64) {
        match F64.special(bits) {
            0 => {
                let (significand, exponent) = F64.split(bits);
                self.deposit_long(significand, exponent, bits >> 63 != 0);
            }
            special => self.special |= special,
        }
    }

    /// The bits of the sum over `divisor`, rounded once.
    pub fn rounded(&self, divisor: u64) -> u64 {
        self.round(&F64, 0, divisor)
    }

    /// The bits of the sum over `divisor`, rounded once to `f32`.
    pub fn rounded_to_f32(&self, divisor: u64) -> u32 {
        self.round(&F32, 1074 - 149, divisor) as u32
    }
}
