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
    ];

    /// How its bits stand for a value.
    #[doc(hidden)]
    pub const fn kind(self) -> Kind {
        match self {
            Self::Bool => Kind::Bool,
            Self::U8 | Self::U32 | Self::U64 => Kind::Unsigned,
            Self::I32 | Self::I64 => Kind::Signed,
            Self::F32 => Kind::F32,
            Self::F64 => Kind::F64,
            Self::Complex32 => Kind::Complex32,
        }
    }

    /// The size of one element.
    pub const fn width(self) -> Width {
        match self {
            Self::Bool | Self::U8 => Width::Byte,
            Self::I32 | Self::U32 | Self::F32 => Width::Word,
            Self::I64 | Self::U64 | Self::F64 | Self::Complex32 => Width::Pair,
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
