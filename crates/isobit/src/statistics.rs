//! The exact dot product, and the recipes built on it.

use isobit_core::job::Fold;
use isobit_core::recipe::{SIGN, magnitude};
use isobit_core::trace::{Wide, Word};
use isobit_core::{DType, Result};

use crate::Array;
use crate::expr::order::{End, extreme};
use crate::lazy::Lazy;
use crate::raw::{Raw, mismatch};
use crate::reduce::{Lines, Reduction, float_sum};

/// The exact sum of the squares over `divisor`, which is not 0.
fn sum_of_squares(x: &Lazy, axis: Option<isize>, divisor: usize) -> Result<Raw> {
    let pairs = x.then(DType::U64, |x| Wide::new(x.low, x.low))?;
    Reduction { divisor: divisor as u64, ..Reduction::new(Fold::Dot, DType::F32) }.run(&pairs, axis)
}

/// Applies `body` to each element of `x` and its line's element of `reduced`.
fn against(
    x: &Raw,
    reduced: &Raw,
    axis: Option<isize>,
    body: fn(Word, Word) -> Word,
) -> Result<Lazy> {
    let reduced = match axis {
        Some(axis) => reduced.insert_axis(x.axis(axis)?)?,
        None => reduced.clone(),
    };
    x.lazy()?.zip(&reduced, DType::F32, |x, reduced| body(x.low, reduced.low).into())
}

/// Scales each line by a power of two, so that the sum of its squares is in range.
fn norm(x: &Raw, axis: Option<isize>) -> Result<Raw> {
    let exponents =
        x.lazy()?.then(DType::U32, |x| (magnitude(x.low) >> 23).max(1).min(253).into())?;
    let top = Reduction::new(Fold::Max, DType::U32).run(&exponents, axis)?;
    let scaled = against(x, &top, axis, |x, top| x.float_mul((Word::from(254) - top) << 23))?;
    let root = |sum: Wide, top: Wide| sum.low.sqrt().float_mul(top.low << 23).into();
    sum_of_squares(&scaled, axis, 1)?.lazy()?.zip(&top, DType::F32, root)?.store()
}

/// The deviations from the rounded mean have a small mean of their own, which is taken out.
fn variance(x: &Raw, axis: Option<isize>, ddof: usize) -> Result<Lazy> {
    let len = Lines::new(x.shape(), axis)?.axis.len;
    if len <= ddof {
        return float_sum(&x.lazy()?, axis, 0)?.lazy();
    }
    let mean = float_sum(&x.lazy()?, axis, len)?;
    let deviations = against(x, &mean, axis, |x, mean| x.float_add(mean ^ SIGN))?;
    let squares = sum_of_squares(&deviations, axis, len - ddof)?;
    let bias = float_sum(&deviations, axis, len)?;
    let share = (len as f64 / (len - ddof) as f64) as f32;
    squares.lazy()?.zip(&bias, DType::F32, |squares, bias| {
        let scaled = bias.low.float_mul(Word::param(share.to_bits()));
        extreme((bias.low ^ SIGN).fma(scaled, squares.low).into(), 0.into(), DType::F32, End::High)
    })
}

fn deviation(x: &Raw, axis: Option<isize>, ddof: usize) -> Result<Raw> {
    variance(x, axis, ddof)?.then(DType::F32, |variance| variance.low.sqrt().into())?.store()
}

impl Array<f32> {
    /// The exact sum of the exact products of two arrays of one shape, rounded once.
    #[doc = example!(
        "let a = device.array(&[1e30f32, 3.0, 1e30])?;",
        "assert_eq!(a.dot(&device.array(&[1e30, 2.0, -1e30])?)?.item()?, 6.0);"
    )]
    pub fn dot(&self, other: &Self) -> Result<Self> {
        if self.shape() != other.shape() {
            return Err(mismatch("dot", self.shape(), other.shape()));
        }
        let pairs = self.lazy()?.zip(&other.raw, DType::U64, |a, b| Wide::new(a.low, b.low))?;
        Reduction::new(Fold::Dot, DType::F32).run(&pairs, None).map(Self::new)
    }

    /// The square root of the sum of all squares, with no overflow or underflow on the way.
    #[doc = example!("assert_eq!(device.array(&[3.0f32, 4.0])?.norm()?.item()?, 5.0);")]
    pub fn norm(&self) -> Result<Self> {
        norm(&self.raw, None).map(Self::new)
    }

    /// [`norm`](Self::norm) along an axis.
    #[doc = example!("assert_eq!(device.full([2, 4], 3.0f32)?.norm_axis(1)?.to_vec()?, [6.0, 6.0]);")]
    pub fn norm_axis(&self, axis: isize) -> Result<Self> {
        norm(&self.raw, Some(axis)).map(Self::new)
    }

    /// The variance: the squared deviations over `len - ddof`, or NaN if that is not positive.
    /// NumPy's default `ddof` is 0.
    #[doc = example!("assert_eq!(device.array(&[1.0f32, 5.0])?.var(0)?.item()?, 4.0);")]
    pub fn var(&self, ddof: usize) -> Result<Self> {
        variance(&self.raw, None, ddof)?.store().map(Self::new)
    }

    /// [`var`](Self::var) along an axis.
    #[doc = example!("assert_eq!(device.eye::<f32>(2)?.var_axis(1, 0)?.to_vec()?, [0.5, 0.5]);")]
    pub fn var_axis(&self, ddof: usize, axis: isize) -> Result<Self> {
        variance(&self.raw, Some(axis), ddof)?.store().map(Self::new)
    }

    /// The standard deviation: the square root of [`var`](Self::var).
    #[doc = example!("assert_eq!(device.array(&[1.0f32, 5.0])?.std(0)?.item()?, 2.0);")]
    pub fn std(&self, ddof: usize) -> Result<Self> {
        deviation(&self.raw, None, ddof).map(Self::new)
    }

    /// [`std`](Self::std) along an axis.
    #[doc = example!("assert_eq!(device.eye::<f32>(2)?.std_axis(0, 1)?.to_vec()?, [0.5, 0.5]);")]
    pub fn std_axis(&self, ddof: usize, axis: isize) -> Result<Self> {
        deviation(&self.raw, Some(axis), ddof).map(Self::new)
    }
}
