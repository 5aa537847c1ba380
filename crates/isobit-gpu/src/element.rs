//! The types that the kernels of linear algebra take.

use isobit_core::DType;
use isobit_core::job::{MATMUL_BLOCK, Terms};

/// The value of their constant `ELEMENT`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Element {
    /// `f32`.
    F32,
    /// `f64`.
    F64,
    /// A pair of `f32`s.
    Complex32,
    /// A pair of `f64`s.
    Complex64,
    /// An integer of 32 bits.
    U32,
    /// An integer of 64 bits.
    U64,
    /// As [`Terms::I8x4`].
    I8x4,
    /// As [`Terms::U8x4`].
    U8x4,
    /// As [`Terms::F32InF64`].
    F32InF64,
}

impl Element {
    /// All of them, in the order of their numbers.
    pub const ALL: [Self; 9] = {
        use Element::*;
        [F32, F64, Complex32, Complex64, U32, U64, I8x4, U8x4, F32InF64]
    };

    /// That of a real or complex float.
    pub fn of_float(dtype: DType) -> Self {
        match (dtype.part() == DType::F64, dtype.part() != dtype) {
            (false, false) => Self::F32,
            (true, false) => Self::F64,
            (false, true) => Self::Complex32,
            (true, true) => Self::Complex64,
        }
    }

    /// That of a product, unless it is a correctly rounded one.
    pub fn of_terms(terms: Terms) -> Option<Self> {
        match terms {
            Terms::F64 => Some(Self::F64),
            Terms::U32 => Some(Self::U32),
            Terms::U64 => Some(Self::U64),
            Terms::I8x4 => Some(Self::I8x4),
            Terms::U8x4 => Some(Self::U8x4),
            Terms::F32InF64 => Some(Self::F32InF64),
            Terms::ExactF32 => None,
        }
    }

    /// Its size.
    pub fn bytes(self) -> usize {
        match self {
            Self::F32 | Self::U32 | Self::I8x4 | Self::U8x4 | Self::F32InF64 => 4,
            Self::F64 | Self::Complex32 | Self::U64 => 8,
            Self::Complex64 => 16,
        }
    }

    /// Its size in words.
    pub fn words(self) -> usize {
        self.bytes() / 4
    }

    /// The type of a sum of its products.
    pub fn sum(self) -> Self {
        match self {
            Self::F32InF64 => Self::F64,
            Self::I8x4 | Self::U8x4 => Self::U32,
            same => same,
        }
    }

    /// Whether it has two parts.
    pub fn is_complex(self) -> bool {
        matches!(self, Self::Complex32 | Self::Complex64)
    }

    /// Whether it is a real or complex float.
    pub fn is_float(self) -> bool {
        !matches!(self.sum(), Self::U32 | Self::U64)
    }

    /// Whether it holds four bytes.
    pub fn is_bytes(self) -> bool {
        matches!(self, Self::I8x4 | Self::U8x4)
    }

    /// Whether its arithmetic is that of `f64`.
    pub fn uses_f64(self) -> bool {
        matches!(self.sum(), Self::F64 | Self::Complex64)
    }

    /// The columns of the inner dimension in one chain.
    pub fn block(self) -> usize {
        if self.is_complex() { MATMUL_BLOCK / 2 } else { MATMUL_BLOCK }
    }
}

impl From<Element> for u32 {
    fn from(element: Element) -> Self {
        element as Self
    }
}
