//! The operations that a fast path is written in.

use crate::ir::Typed;
use crate::trace::{Wide, Word};
use crate::{DType, Op};

/// A method for each of these operations on two words.
macro_rules! binary {
    ($($name:ident = $op:ident;)*) => {$(
        #[doc = concat!("[`Op::", stringify!($op), "`].")]
        #[inline(always)]
        fn $name(self, other: impl Into<Self>) -> Self {
            self.op(Op::$op, other, self)
        }
    )*};
}

/// The bits of one 32-bit value, now or in a traced program.
///
/// A float operation may give any NaN and may flush a subnormal. A quotient or a square root may be
/// wrong by 2^-21 of its size, and wants operands and a result from 2^-100 to 2^100.
pub trait Lane: Copy + From<u32> {
    /// An `f64` of the same sort.
    type Double: Copy;

    /// An operation on words.
    fn op(self, op: Op, b: impl Into<Self>, c: impl Into<Self>) -> Self;
    /// This `f32`, `i32` or `u32` as an `f64`.
    fn widen(self, from: DType) -> Self::Double;
    /// The nearest `f32` to this `u32`.
    fn to_float(self) -> Self;
    /// The nearest `f32` to `y`, and [`Typed::RoundsSafely`] of it. Where that is 0, the first may be
    /// the other neighbour of `y`.
    fn narrow(y: Self::Double) -> (Self, Self);
    /// [`Typed::WholePart`] and [`Typed::FloorsSafely`] of `y`.
    fn floor(y: Self::Double) -> (Self, Self);
    /// A constant.
    fn double(value: f64) -> Self::Double;
    /// `a * b`.
    fn mul(a: Self::Double, b: Self::Double) -> Self::Double;
    /// `a * b + c`, rounded once.
    fn fma(a: Self::Double, b: Self::Double, c: Self::Double) -> Self::Double;

    binary! {
        add = Add;
        sub = Sub;
        mul_low = Mul;
        mul_high = MulHigh;
        and = And;
        or = Or;
        xor = Xor;
        shl = Shl;
        shr = Shr;
        sar = Sar;
        equals = Eq;
        less = Less;
        less_signed = LessSigned;
        min = Min;
        max = Max;
        float_add = FloatAdd;
        float_mul = FloatMul;
        float_div = FloatDiv;
    }

    /// [`Op::Fma`].
    #[inline(always)]
    fn float_fma(self, factor: impl Into<Self>, term: impl Into<Self>) -> Self {
        self.op(Op::Fma, factor, term)
    }

    /// [`Op::Sqrt`].
    #[inline(always)]
    fn sqrt(self) -> Self {
        self.op(Op::Sqrt, self, self)
    }

    /// [`Op::LeadingZeros`].
    #[inline(always)]
    fn leading_zeros(self) -> Self {
        self.op(Op::LeadingZeros, self, self)
    }

    /// [`Op::Select`].
    #[inline(always)]
    fn select(self, yes: impl Into<Self>, no: impl Into<Self>) -> Self {
        self.op(Op::Select, yes, no)
    }

    /// 1 if this is above `other`, unsigned.
    #[inline(always)]
    fn greater(self, other: impl Into<Self>) -> Self {
        other.into().less(self)
    }

    /// 1 if this is from `low` to `high`, unsigned.
    #[inline(always)]
    fn within(self, low: u32, high: u32) -> Self {
        self.sub(low).less(high - low + 1)
    }
}

impl Lane for u32 {
    type Double = f64;

    #[inline(always)]
    fn op(self, op: Op, b: impl Into<Self>, c: impl Into<Self>) -> Self {
        let (b, c) = (b.into(), c.into());
        let [x, y, z] = [f32::from_bits(self), f32::from_bits(b), f32::from_bits(c)];
        match op {
            Op::FloatAdd => (x + y).to_bits(),
            Op::FloatMul => (x * y).to_bits(),
            Op::FloatDiv => (x / y).to_bits(),
            Op::Fma => x.mul_add(y, z).to_bits(),
            Op::Sqrt => x.sqrt().to_bits(),
            _ => op.apply(self, b, c),
        }
    }

    #[inline(always)]
    fn widen(self, from: DType) -> f64 {
        match from {
            DType::F32 => f32::from_bits(self).into(),
            DType::I32 => self.cast_signed().into(),
            _ => self.into(),
        }
    }

    #[inline(always)]
    fn to_float(self) -> Self {
        (self as f32).to_bits()
    }

    #[inline(always)]
    fn narrow(y: f64) -> (Self, Self) {
        ((y as f32).to_bits(), Typed::RoundsSafely.apply(y.to_bits(), 0, 0) as u32)
    }

    #[inline(always)]
    fn floor(y: f64) -> (Self, Self) {
        // Unlike those operations, this spends no steps on the bits of a NaN.
        let fixed = (y + Typed::FIXED_POINT).to_bits();
        let fraction = (fixed as u32) << (u32::BITS - Typed::FRACTION_BITS);
        ((fixed >> Typed::FRACTION_BITS) as u32, (fraction != 0).into())
    }

    #[inline(always)]
    fn double(value: f64) -> f64 {
        value
    }

    #[inline(always)]
    fn mul(a: f64, b: f64) -> f64 {
        a * b
    }

    #[inline(always)]
    fn fma(a: f64, b: f64, c: f64) -> f64 {
        a.mul_add(b, c)
    }
}

impl Lane for Word {
    type Double = Wide;

    fn op(self, op: Op, b: impl Into<Self>, c: impl Into<Self>) -> Self {
        Self::apply(op, [self, b.into(), c.into()])
    }

    fn widen(self, from: DType) -> Wide {
        Typed::Convert(from, DType::F64).of(&[self.into()])
    }

    fn to_float(self) -> Self {
        Typed::Convert(DType::U32, DType::F32).of(&[self.into()]).low
    }

    fn narrow(y: Wide) -> (Self, Self) {
        (Typed::Convert(DType::F64, DType::F32).of(&[y]).low, Typed::RoundsSafely.of(&[y]).low)
    }

    fn floor(y: Wide) -> (Self, Self) {
        (Typed::WholePart.of(&[y]).low, Typed::FloorsSafely.of(&[y]).low)
    }

    fn double(value: f64) -> Wide {
        value.to_bits().into()
    }

    fn mul(a: Wide, b: Wide) -> Wide {
        Typed::MulF64.of(&[a, b])
    }

    fn fma(a: Wide, b: Wide, c: Wide) -> Wide {
        Typed::FmaF64.of(&[a, b, c])
    }
}
