//! The values of elements, as bits.

use isobit::{DType, bf16, f16};

use crate::check::bytes;
use crate::data::{Random, Sample};
use crate::differential::value::Scalar;

/// How the elements of an array are spread.
#[derive(Clone, Copy, Debug)]
pub enum Distribution {
    /// Any bits, with many extremes, subnormals, infinities and NaNs.
    Hostile,
    /// Floats between -1 and 1, and small integers.
    Ordinary,
    /// Ordinary, with a few special values.
    Spiked,
    /// One to four values, so that there are many ties.
    FewValued,
    /// Zeros of both signs, with a few other values.
    Sparse,
    /// Finite floats of every size, and integers of any bits.
    Wide,
    /// Floats within a few powers of two, or integers within a few bits, anywhere in the range.
    Clustered,
    /// Wide, where the second half cancels the first but for one element.
    Cancelling,
    /// Bit patterns that go up or down in even steps.
    Ramp,
}

impl Distribution {
    pub fn pick(random: &mut Random) -> Self {
        random.pick(&[
            Self::Hostile,
            Self::Hostile,
            Self::Ordinary,
            Self::Ordinary,
            Self::Spiked,
            Self::Spiked,
            Self::FewValued,
            Self::FewValued,
            Self::Sparse,
            Self::Wide,
            Self::Clustered,
            Self::Clustered,
            Self::Cancelling,
            Self::Ramp,
        ])
    }

    /// The bits of `len` elements. Bits that are beyond the width of `dtype` have no meaning.
    pub fn sample(self, random: &mut Random, dtype: DType, len: usize) -> Vec<u64> {
        if dtype == DType::Complex64 {
            return self.sample(random, DType::F64, len);
        }
        if dtype == DType::Complex32 {
            let real = self.sample(random, DType::F32, len);
            let imag = self.sample(random, DType::F32, len);
            return real.into_iter().zip(imag).map(|(re, im)| pair(re, im)).collect();
        }
        match self {
            Self::Hostile => random.elements(len, &|random| hostile(random, dtype)),
            Self::Ordinary => random.elements(len, &|random| ordinary(random, dtype)),
            Self::Spiked => {
                let values = Self::Ordinary.sample(random, dtype, len);
                sprinkle(random, values, &|random| special(random, dtype))
            }
            Self::FewValued => {
                let count = 1 + random.below(4);
                let palette = random.elements(count, &|random| scalar(random, dtype).bits);
                random.elements(len, &|random| random.pick(&palette))
            }
            Self::Sparse => {
                let sign = Format::of(dtype).map_or(0, Format::sign);
                let zeros = random.elements(len, &|random| random.bits() & sign);
                sprinkle(random, zeros, &|random| scalar(random, dtype).bits)
            }
            Self::Wide => match Format::of(dtype) {
                Some(format) => {
                    random.elements(len, &|random| format.finite(random, 0, format.top))
                }
                None => random.elements(len, &Random::bits),
            },
            Self::Clustered => clustered(random, dtype, len),
            Self::Cancelling => cancelling(random, dtype, len),
            Self::Ramp => {
                let start = scalar(random, dtype).bits;
                let step = random.pick(&[1, -1, 3, -257, 4099i64]) as u64;
                (0..len as u64).map(|i| start.wrapping_add(i.wrapping_mul(step))).collect()
            }
        }
    }
}

/// The fields of a float.
#[derive(Clone, Copy)]
struct Format {
    fraction_bits: u32,
    /// The biased exponent of the infinities.
    top: usize,
}

impl Format {
    fn of(dtype: DType) -> Option<Self> {
        match dtype {
            DType::F32 => Some(Self { fraction_bits: 23, top: 255 }),
            DType::F64 | DType::Complex64 => Some(Self { fraction_bits: 52, top: 2047 }),
            DType::F16 => Some(Self { fraction_bits: 10, top: 31 }),
            DType::Bf16 => Some(Self { fraction_bits: 7, top: 255 }),
            _ => None,
        }
    }

    fn sign(self) -> u64 {
        (self.top as u64 + 1) << self.fraction_bits
    }

    /// Any sign and fraction, with one of `count` biased exponents from `lowest` on.
    fn finite(self, random: &mut Random, lowest: usize, count: usize) -> u64 {
        let exponent = (lowest + random.below(count)) as u64;
        let sign_and_fraction = self.sign() | ((1 << self.fraction_bits) - 1);
        random.bits() & sign_and_fraction | exponent << self.fraction_bits
    }

    fn special(self, random: &mut Random) -> u64 {
        let least_normal = 1 << self.fraction_bits;
        let infinity = self.top as u64 * least_normal;
        let payload = 1 + random.bits() % (least_normal / 2 - 1);
        let quiet_nan = infinity + least_normal / 2;
        let nans = [quiet_nan, quiet_nan + payload, infinity + payload];
        let numbers = [0, 1, least_normal - 1, least_normal, infinity - 1, infinity];
        let magnitude = if random.one_in(3) { random.pick(&nans) } else { random.pick(&numbers) };
        random.bits() & self.sign() | magnitude
    }
}

/// The bits of a complex number with these parts.
fn pair(real: u64, imag: u64) -> u64 {
    real & 0xFFFF_FFFF | imag << 32
}

pub fn hostile(random: &mut Random, dtype: DType) -> u64 {
    match dtype {
        DType::I16 => u16::hostile(random).into(),
        DType::Bf16 => bf16::hostile(random).to_bits().into(),
        DType::Complex64 => f64::hostile(random).to_bits(),
        _ => {
            typed!(T: Element = dtype, Scalar::from_bytes(dtype, bytes(&[T::hostile(random)])).bits)
        }
    }
}

fn ordinary(random: &mut Random, dtype: DType) -> u64 {
    match dtype {
        DType::F32 => random.uniform().to_bits().into(),
        DType::F64 | DType::Complex64 => random.uniform_f64().to_bits(),
        DType::F16 => f16::from_f32(random.uniform()).to_bits().into(),
        DType::Bf16 => (random.uniform().to_bits() >> 16).into(),
        DType::I8 | DType::I16 | DType::I32 | DType::I64 => (random.below(141) as i64 - 70) as u64,
        _ => random.below(70) as u64,
    }
}

/// A NaN of any sign and payload, an infinity, a zero, or a value at an end of the type's range.
pub fn special(random: &mut Random, dtype: DType) -> u64 {
    if dtype == DType::Complex32 {
        return pair(special(random, DType::F32), special(random, DType::F32));
    }
    let top_bit = 1 << (8 * dtype.bytes().min(8) - 1);
    match Format::of(dtype) {
        Some(format) => format.special(random),
        None => random.pick(&[0, 1, top_bit - 1, top_bit, top_bit - 1 + top_bit]),
    }
}

/// One value: ordinary, hostile or special.
pub fn scalar(random: &mut Random, dtype: DType) -> Scalar {
    let bits = match random.below(4) {
        _ if dtype == DType::Complex32 => {
            pair(scalar(random, DType::F32).bits, scalar(random, DType::F32).bits)
        }
        0 => special(random, dtype),
        1 => hostile(random, dtype),
        _ => ordinary(random, dtype),
    };
    Scalar { dtype, bits }
}

/// Overwrites a few of `values`.
pub fn sprinkle(
    random: &mut Random,
    mut values: Vec<u64>,
    draw: &dyn Fn(&mut Random) -> u64,
) -> Vec<u64> {
    let count = random.pick(&[1, 1, 2, 5, values.len() / 100]);
    for _ in 0..count.min(values.len()) {
        let place = random.place(values.len());
        values[place] = draw(random);
    }
    values
}

fn clustered(random: &mut Random, dtype: DType, len: usize) -> Vec<u64> {
    let Some(format) = Format::of(dtype) else {
        let shared = random.bits();
        let varying = random.pick(&[0x3, 0xFF, 0xFFF]) << random.below(8 * dtype.bytes());
        return random.elements(len, &|random| shared ^ random.bits() & varying);
    };
    let count = random.pick(&[1, 3, 8, 20, 45]).min(format.top / 2);
    let anywhere = random.below(format.top - count);
    // Products of values from a quarter of the way up the range are near the least normal value.
    let lowest = random.pick(&[0, format.top / 4, format.top / 2, format.top - count, anywhere]);
    let kept_bits = if random.one_in(3) { !format.sign() } else { u64::MAX };
    random.elements(len, &|random| format.finite(random, lowest, count) & kept_bits)
}

fn cancelling(random: &mut Random, dtype: DType, len: usize) -> Vec<u64> {
    let mut values = Distribution::Wide.sample(random, dtype, len);
    for i in 0..len.saturating_sub(1) / 2 {
        values[len - 1 - i] = match Format::of(dtype) {
            Some(format) => values[i] ^ format.sign(),
            None => values[i].wrapping_neg(),
        };
    }
    values
}
