//! An element whose type is a run-time value.

use isobit_core::trace::{Wide, Word};
use isobit_core::{DType, Kind, float_mode};

/// The words of one element. One that is narrower than its words always has zeros above it.
#[derive(Clone, Copy, Debug)]
pub struct Value {
    /// All of it, or the real part of a `Complex64`.
    pub bits: Wide,
    /// The imaginary part of a `Complex64`, and otherwise 0.
    rest: Wide,
    pub dtype: DType,
}

impl From<Word> for Value {
    /// The `bool` that is this 0 or 1.
    fn from(flag: Word) -> Self {
        Self::new(flag, DType::Bool)
    }
}

impl Value {
    pub fn new(bits: impl Into<Wide>, dtype: DType) -> Self {
        Self { bits: bits.into(), rest: 0.into(), dtype }
    }

    /// The next element of type `dtype` among the values of a closure, which has one for each stored part.
    pub fn next(values: &mut dyn Iterator<Item = Wide>, dtype: DType) -> Self {
        let mut next = || values.next().expect("there is a value for each part");
        Self {
            bits: next(),
            rest: if dtype == DType::Complex64 { next() } else { 0.into() },
            dtype,
        }
    }

    /// Both values that a program may store of it.
    pub fn stored(self) -> [Wide; 2] {
        [self.bits, self.rest]
    }

    /// Those of them that its type has.
    pub fn stored_parts(self) -> Vec<Wide> {
        self.stored()[..1 + usize::from(self.dtype == DType::Complex64)].to_vec()
    }

    /// A scalar that is passed at run time.
    pub fn param(bits: [u64; 2], dtype: DType) -> Self {
        Self::next(&mut bits.into_iter().map(|part| Wide::param(part, dtype.width())), dtype)
    }

    /// The float of this type, or of its parts, that is nearest to `value`.
    pub fn constant(self, value: f64) -> Self {
        let dtype = self.dtype.part();
        let single = || float_mode::with_default(|| value as f32).to_bits().into();
        Self::new(if dtype == DType::F64 { value.to_bits() } else { single() }, dtype)
    }

    /// The same, passed at run time.
    pub fn scalar(self, value: f64) -> Self {
        let constant = self.constant(value);
        Self::param([constant.bits.constant().expect("it is a constant"), 0], constant.dtype)
    }

    /// Other bits of the same type.
    pub fn with(self, bits: impl Into<Wide>) -> Self {
        Self::new(bits, self.dtype)
    }

    pub fn is_complex(self) -> bool {
        matches!(self.dtype.kind(), Kind::Complex32 | Kind::Complex64)
    }

    /// The complex number with these two floats as its parts.
    pub fn complex(real: Self, imag: Self) -> Self {
        match real.dtype {
            DType::F64 => Self { bits: real.bits, rest: imag.bits, dtype: DType::Complex64 },
            _ => Self::new(Wide::new(real.bits.low, imag.bits.low), DType::Complex32),
        }
    }

    /// The real and imaginary parts. That of a real number is +0.
    pub fn parts(self) -> [Self; 2] {
        match self.dtype {
            DType::Complex32 => {
                [self.bits.low, self.bits.high].map(|part| Self::new(part, DType::F32))
            }
            _ => self.stored().map(|part| Self::new(part, self.dtype.part())),
        }
    }

    /// `change` of each part of a complex number, or of a real one.
    pub fn each(self, change: impl Fn(Self) -> Self) -> Self {
        let [real, imag] = self.parts();
        if self.is_complex() { Self::complex(change(real), change(imag)) } else { change(self) }
    }

    /// 1 if `test` holds for a part of a complex number, or for a real one.
    pub fn has_part(self, test: fn(Wide, DType) -> Word) -> Word {
        let [real, imag] = self.parts();
        let of_real = test(real.bits, real.dtype);
        if self.is_complex() { of_real | test(imag.bits, imag.dtype) } else { of_real }
    }

    /// `then` where `condition` is not 0, and `otherwise` elsewhere.
    pub fn select(condition: Word, then: Self, otherwise: Self) -> Self {
        let bits = Wide::select(condition, then.bits, otherwise.bits);
        Self { bits, rest: Wide::select(condition, then.rest, otherwise.rest), dtype: then.dtype }
    }

    /// This, but `other` where `condition` is not 0.
    pub fn except(self, condition: Word, other: impl Like) -> Self {
        Self::select(condition, other.like(self), self)
    }

    /// The zero of its type.
    pub fn zero(self) -> Self {
        self.with(0)
    }
}

/// An operand of a float's method: another value, or a constant.
pub trait Like {
    fn like(self, other: Value) -> Value;
}

impl Like for Value {
    fn like(self, _: Value) -> Value {
        self
    }
}

impl Like for f64 {
    fn like(self, other: Value) -> Value {
        other.constant(self)
    }
}
