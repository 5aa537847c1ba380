//! Seeded inputs. They use no library function, so they are the same everywhere.

use isobit::{Complex32, DType, Element, bf16, f16};

use crate::oracle::group;

/// Lengths around the sizes of vectors, warps, workgroups and tiles.
pub const LENGTHS: &[usize] = &[
    0, 1, 2, 3, 4, 5, 15, 16, 17, 31, 32, 33, 63, 64, 65, 127, 128, 129, 255, 256, 257, 511, 512,
    513, 1023, 1024, 1025, 2047, 2048, 2049, 4095, 4096, 4097, 8191, 8192, 8193, 32_767, 32_769,
    65_536, 200_003,
];

/// Blocks of `outer x len x inner`: long and short rows, wide and narrow columns.
pub const BLOCKS: &[[usize; 3]] = &[
    [3, 0, 2],
    [0, 3, 2],
    [5, 1, 3],
    [700, 2, 1],
    [300, 16, 1],
    [33, 67, 1],
    [9, 1030, 1],
    [2, 20_001, 1],
    [1, 3, 1000],
    [1, 130, 70],
    [3, 1100, 33],
    [1, 20_000, 2],
    [2, 5000, 3],
];

/// A distribution.
pub type Draw<T> = fn(&mut Random) -> T;

/// SplitMix64.
pub struct Random(pub u64);

impl Random {
    pub fn bits(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9E37_79B9_7F4A_7C15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
        mixed ^ mixed >> 31
    }

    pub fn below(&mut self, end: usize) -> usize {
        (self.bits() % end as u64) as usize
    }

    pub fn pick<T: Copy>(&mut self, values: &[T]) -> T {
        values[self.below(values.len())]
    }

    /// Uniform in [-1, 1).
    pub fn uniform(&mut self) -> f32 {
        (self.bits() as i32 >> 7) as f32 / 16_777_216.0
    }

    /// Any sign and significand, with a biased exponent in this range.
    pub fn scaled(&mut self, exponents: std::ops::Range<usize>) -> f32 {
        let exponent = exponents.start + self.below(exponents.len());
        f32::from_bits(self.bits() as u32 & 0x807F_FFFF | (exponent as u32) << 23)
    }

    /// The same for an `f64`, with an exponent that has no bias.
    pub fn scaled_f64(&mut self, exponents: std::ops::Range<i32>) -> f64 {
        let biased = (1023 + exponents.start) as usize + self.below(exponents.len());
        f64::from_bits(self.bits() & !(0x7FF << 52) | (biased as u64) << 52)
    }

    /// Uniform in [-1, 1), with all the bits of an `f64`.
    pub fn uniform_f64(&mut self) -> f64 {
        (self.bits() as i64 >> 10) as f64 / (1u64 << 53) as f64
    }

    pub fn vec<T>(&mut self, len: usize, draw: impl Fn(&mut Self) -> T) -> Vec<T> {
        (0..len).map(|_| draw(self)).collect()
    }

    /// Random bits, or a run of equal bits at either end of them.
    fn pattern(&mut self, width: usize) -> u64 {
        let (bits, run) = (self.bits(), (1u64 << self.below(width)) - 1);
        self.pick(&[
            bits,
            bits,
            bits & run,
            bits & !run,
            bits | run,
            bits | !run,
            0,
            !0,
            run + 1,
            run,
        ]) & u64::MAX >> (64 - width)
    }

    /// The bits of a float with many zeros, subnormals, extremes, infinities, NaNs and near ties.
    fn float(&mut self, fraction: usize, top: usize) -> u64 {
        let near = [
            self.below(top + 1),
            top / 2 - 30 + self.below(64),
            top / 2 - 2 + self.below(5),
            self.below(30),
        ];
        let exponent = self.pick(&[
            near[0],
            near[0],
            near[1],
            near[1],
            near[1],
            near[2],
            near[2],
            near[3],
            0,
            1,
            top - 1,
            top,
        ]);
        let sign = self.below(2) * (top + 1);
        ((sign + exponent) as u64) << fraction | self.pattern(fraction)
    }
}

/// A type with values that are hard on a backend.
pub trait Sample: Element {
    fn hostile(random: &mut Random) -> Self;
}

macro_rules! samples {
    ($($type:ty = |$random:ident| $value:expr;)*) => {$(
        impl Sample for $type {
            fn hostile($random: &mut Random) -> Self {
                $value
            }
        }
    )*};
}

samples! {
    bool = |random| random.below(2) == 1;
    u8 = |random| random.pattern(8) as u8;
    i8 = |random| random.pattern(8) as i8;
    i16 = |random| random.pattern(16) as i16;
    u16 = |random| random.pattern(16) as u16;
    f16 = |random| f16::from_bits(random.pattern(16) as u16 ^ random.pick(&[0, 0, 0x3C00, 0x7C00, 0x8000]));
    bf16 = |random| bf16::from_bits(random.float(7, 255) as u16);
    i32 = |random| random.pattern(32) as i32;
    u32 = |random| random.pattern(32) as u32;
    i64 = |random| random.pattern(64) as i64;
    u64 = |random| random.pattern(64);
    f32 = |random| f32::from_bits(random.float(23, 255) as u32);
    f64 = |random| f64::from_bits(random.float(52, 2047));
    Complex32 = |random| Complex32::new(f32::hostile(random), f32::hostile(random));
}

#[cfg(feature = "f64")]
samples! {
    isobit::Complex64 = |random| isobit::Complex64::new(f64::hostile(random), f64::hostile(random));
}

/// `x` moved by up to two ULPs.
pub fn nudged_f64(random: &mut Random, x: f64) -> f64 {
    f64::from_bits(
        crate::oracle::canonical_f64(x)
            .to_bits()
            .wrapping_add(random.below(5) as u64)
            .wrapping_sub(2),
    )
}

/// Three operands. Often the second nearly cancels the first, or the third their product.
pub fn hostile_triple(random: &mut Random) -> [f32; 3] {
    let [a, b, c] = [(); 3].map(|()| f32::hostile(random));
    let (choice, ulps) = (random.below(8), random.below(5) as u32);
    let opposite = |x: f32| {
        f32::from_bits((-crate::oracle::canonical(x)).to_bits().wrapping_add(ulps).wrapping_sub(2))
    };
    [a, if choice == 0 { opposite(a) } else { b }, if choice >= 6 { opposite(a * b) } else { c }]
}

pub fn pairs<A: Copy, B: Copy>(a: &[A], b: &[B]) -> Vec<(A, B)> {
    a.iter().copied().zip(b.iter().copied()).collect()
}

/// The kinds of data on which a grouped fold takes different ways.
#[derive(Clone, Copy, Debug)]
pub enum Style {
    Plain,
    /// Terms lie too far apart for a short sum.
    Wide,
    /// A few values and their negations, so that sums cancel and extremes tie.
    Cancelling,
    /// Plain data, with a hostile value now and then.
    Spiked,
    Hostile,
}

impl Style {
    pub const ALL: [Self; 5] =
        [Self::Plain, Self::Wide, Self::Cancelling, Self::Spiked, Self::Hostile];

    /// The bits of a real number.
    pub fn draw(self, random: &mut Random, dtype: DType) -> u64 {
        let value = match self {
            Self::Spiked => {
                let style = if random.below(300) == 0 { Self::Hostile } else { Self::Plain };
                return style.draw(random, dtype);
            }
            Self::Hostile if dtype == DType::F32 => return f32::hostile(random).to_bits().into(),
            Self::Hostile if dtype == DType::F64 => return f64::hostile(random).to_bits(),
            Self::Hostile => return random.pattern(8 * dtype.bytes()),
            Self::Wide if !group::is_float(dtype) => return group::wrapped(random.bits(), dtype),
            Self::Wide => random.scaled_f64(if dtype == DType::F64 { -500..500 } else { -60..60 }),
            Self::Plain => random.uniform_f64() * 100.0,
            Self::Cancelling => {
                random.pick(&[0.0, 0.0, 1.0, 3e7, 6e-8, 1e-20, 1e20]) * random.pick(&[1.0, -1.0])
            }
        };
        if group::is_float(dtype) {
            group::bits_of(value, dtype)
        } else {
            group::wrapped(value as i64 as u64, dtype)
        }
    }
}
