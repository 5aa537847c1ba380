//! Element types and their sizes in memory.

use std::fmt;

/// The type of an array's elements, as a run-time value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DType {
    /// `bool`, stored as a byte that is 0 or 1.
    Bool,
    /// `u8`.
    U8,
    /// `i32`.
    I32,
    /// `u32`.
    U32,
    /// `i64`.
    I64,
    /// `u64`.
    U64,
    /// `f32`.
    F32,
    /// `f64`.
    F64,
    /// A pair of `f32`, the real part first.
    Complex32,
    /// `i8`.
    I8,
    /// `i16`.
    I16,
    /// `u16`.
    U16,
    /// IEEE 754's binary16.
    F16,
    /// bfloat16: the top half of an `f32`.
    Bf16,
    /// A pair of `f64`, the real part first. Its name as text is NumPy's, `complex128`.
    Complex64,
}

/// How a type's bits stand for a value. Other crates cannot match a [`DType`] exhaustively, so they
/// match this, and a new kind of type stops the build wherever it needs thought.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// 0 or 1.
    Bool,
    /// An unsigned integer.
    Unsigned,
    /// A two's complement integer.
    Signed,
    /// `f32`.
    F32,
    /// `f64`.
    F64,
    /// Two `f32`.
    Complex32,
    /// A float of 16 bits, which has no arithmetic.
    Half,
    /// Two `f64`.
    Complex64,
}

impl DType {
    /// Every type. The list will grow.
    pub const ALL: &[Self] = &[
        Self::Bool,
        Self::U8,
        Self::I32,
        Self::U32,
        Self::I64,
        Self::U64,
        Self::F32,
        Self::F64,
        Self::Complex32,
        Self::I8,
        Self::I16,
        Self::U16,
        Self::F16,
        Self::Bf16,
        Self::Complex64,
    ];

    /// How its bits stand for a value.
    #[doc(hidden)]
    pub const fn kind(self) -> Kind {
        match self {
            Self::Bool => Kind::Bool,
            Self::U8 | Self::U16 | Self::U32 | Self::U64 => Kind::Unsigned,
            Self::I8 | Self::I16 | Self::I32 | Self::I64 => Kind::Signed,
            Self::F16 | Self::Bf16 => Kind::Half,
            Self::F32 => Kind::F32,
            Self::F64 => Kind::F64,
            Self::Complex32 => Kind::Complex32,
            Self::Complex64 => Kind::Complex64,
        }
    }

    /// The size of one element in bytes.
    pub const fn bytes(self) -> usize {
        if matches!(self, Self::Complex64) { 16 } else { self.size().bytes() }
    }

    /// How a backend sees one element. A type of two bytes is a word in a program, and a `Complex64` is two
    /// arrays of pairs.
    pub const fn width(self) -> Width {
        self.size().width()
    }

    /// How one element is stored, or one part of a `Complex64`.
    #[doc(hidden)]
    pub const fn size(self) -> Size {
        match self {
            Self::Bool | Self::U8 | Self::I8 => Size::Byte,
            Self::I16 | Self::U16 | Self::F16 | Self::Bf16 => Size::Half,
            Self::I32 | Self::U32 | Self::F32 => Size::Word,
            Self::I64 | Self::U64 | Self::F64 | Self::Complex32 | Self::Complex64 => Size::Pair,
        }
    }

    /// The type of each part of a complex type. Any other is its own.
    #[doc(hidden)]
    pub const fn part(self) -> Self {
        match self {
            Self::Complex32 => Self::F32,
            Self::Complex64 => Self::F64,
            _ => self,
        }
    }

    /// The type of 32 bits that holds every value of a narrower number. Any other is its own.
    #[doc(hidden)]
    pub const fn widened(self) -> Self {
        match self {
            Self::U8 | Self::U16 => Self::U32,
            Self::I8 | Self::I16 => Self::I32,
            Self::F16 | Self::Bf16 => Self::F32,
            _ => self,
        }
    }
}

impl fmt::Display for DType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Bool => "bool",
            Self::U8 => "u8",
            Self::I32 => "i32",
            Self::U32 => "u32",
            Self::I64 => "i64",
            Self::U64 => "u64",
            Self::F32 => "f32",
            Self::F64 => "f64",
            Self::Complex32 => "complex32",
            Self::I8 => "i8",
            Self::I16 => "i16",
            Self::U16 => "u16",
            Self::F16 => "f16",
            Self::Bf16 => "bf16",
            Self::Complex64 => "complex128",
        })
    }
}

/// How an element is stored. This is all that most primitives know of its type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Width {
    /// One byte, read as a zero-extended word.
    Byte,
    /// One 32-bit word.
    Word,
    /// Two words, the low one first.
    Pair,
}

impl Width {
    /// The size in bytes: 1, 4 or 8.
    pub const fn bytes(self) -> usize {
        match self {
            Self::Byte => 1,
            Self::Word => 4,
            Self::Pair => 8,
        }
    }

    /// The number of words that a program sees: 1 or 2.
    pub const fn words(self) -> usize {
        self.bytes().div_ceil(4)
    }
}

/// How an element is stored, on a backend that [has halves](crate::Backend::has_halves). [`Width`] cannot grow.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Size {
    /// As [`Width::Byte`].
    Byte,
    /// Two bytes, read as a zero-extended word.
    Half,
    /// As [`Width::Word`].
    Word,
    /// As [`Width::Pair`].
    Pair,
}

impl Size {
    /// The size in bytes: 1, 2, 4 or 8.
    pub const fn bytes(self) -> usize {
        1 << self as usize
    }

    /// The least width that holds it.
    pub const fn width(self) -> Width {
        match self {
            Self::Byte => Width::Byte,
            Self::Half | Self::Word => Width::Word,
            Self::Pair => Width::Pair,
        }
    }
}

impl From<Width> for Size {
    fn from(width: Width) -> Self {
        match width {
            Width::Byte => Self::Byte,
            Width::Word => Self::Word,
            Width::Pair => Self::Pair,
        }
    }
}
