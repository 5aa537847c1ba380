//! The exact dot product, and the recipes built on it.

use isobit_core::job::Fold;
use isobit_core::recipe::{SIGN, magnitude};
use isobit_core::trace::{Wide, Word};
use isobit_core::{DType, Result, float_mode};

use crate::Array;
use crate::expr::order::{End, extreme};
use crate::lazy::Lazy;
use crate::raw::{Raw, mismatch, resolve_axis};
use crate::reduce::{Lines, Reduction, float_sum};

/// The exact sum of the squares over `divisor`, which is not 0.
fn sum_of_squares(x: &Lazy, axis: Option<isize>, divisor: usize) -> Result<Raw> {
    let pairs = x.then(DType::U64, |x| Wide::new(x.low, x.low))?;
    Reduction { divisor: divisor as u64, ..Reduction::new(Fold::Dot, DType::F32) }.run(&pairs, axis)
}

/// Applies `body` to each element of `x` and its line's element of `reduced`.
fn against(
    x: &Lazy,
    reduced: &Raw,
    axis: Option<isize>,
    body: fn(Word, Word) -> Word,
) -> Result<Lazy> {
    let reduced = match axis {
        Some(axis) => reduced.insert_axis(resolve_axis(axis, x.shape().len())?)?,
        None => reduced.clone(),
    };
    x.zip(&reduced, DType::F32, |x, reduced| body(x.low, reduced.low).into())
}

/// The degrees of freedom that [`Array::var`] and [`Array::std`] take from the count. NumPy's
/// default is `Ddof(0)`, and a sample's variance has `Ddof(1)`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Ddof(pub usize);

/// For each line, a power of two near its largest element. Over that, no square is out of range.
fn scales(x: &Raw, axis: Option<isize>) -> Result<Raw> {
    let power = |x: Wide| ((magnitude(x.low) >> 23).max(1).min(253) << 23).into();
    Reduction::new(Fold::Max, DType::U32).run(&x.lazy()?.then(DType::U32, power)?, axis)
}

/// `x` over one of the [`scales`].
fn shrunk(x: Word, scale: Word) -> Word {
    x.float_mul(Word::from(254 << 23) - scale)
}

/// The root of `squares` of shrunk elements, at their own scale.
fn root(squares: &Lazy, scales: &Raw) -> Result<Raw> {
    squares.zip(scales, DType::F32, |x, scale| x.low.sqrt().float_mul(scale.low).into())?.store()
}

fn norm(x: &Raw, axis: Option<isize>) -> Result<Raw> {
    let scales = scales(x, axis)?;
    let x = against(&x.lazy()?, &scales, axis, shrunk)?;
    root(&sum_of_squares(&x, axis, 1)?.lazy()?, &scales)
}

/// The variance of the shrunk elements, and their scales. The deviations from the rounded mean have
/// a small mean of their own, which is taken out.
fn shrunk_variance(x: &Raw, axis: Option<isize>, Ddof(ddof): Ddof) -> Result<(Lazy, Raw)> {
    let (len, scales) = (Lines::new(x.shape(), axis)?.axis.len, scales(x, axis)?);
    if len <= ddof {
        return Ok((float_sum(&x.lazy()?, axis, 0)?.lazy()?, scales));
    }
    let x = against(&x.lazy()?, &scales, axis, shrunk)?;
    let mean = float_sum(&x, axis, len)?;
    let deviations = against(&x, &mean, axis, |x, mean| x.float_add(mean ^ SIGN))?;
    let squares = sum_of_squares(&deviations, axis, len - ddof)?;
    let bias = float_sum(&deviations, axis, len)?;
    let share = float_mode::with_default(|| (len as f64 / (len - ddof) as f64) as f32);
    let variance = squares.lazy()?.zip(&bias, DType::F32, |squares, bias| {
        let scaled = bias.low.float_mul(Word::param(share.to_bits()));
        extreme((bias.low ^ SIGN).fma(scaled, squares.low).into(), 0.into(), DType::F32, End::High)
    })?;
    Ok((variance, scales))
}

fn variance(x: &Raw, axis: Option<isize>, ddof: Ddof) -> Result<Raw> {
    let (variance, scales) = shrunk_variance(x, axis, ddof)?;
    let grown = |x: Wide, scale: Wide| x.low.float_mul(scale.low).float_mul(scale.low).into();
    variance.zip(&scales, DType::F32, grown)?.store()
}

fn deviation(x: &Raw, axis: Option<isize>, ddof: Ddof) -> Result<Raw> {
    let (variance, scales) = shrunk_variance(x, axis, ddof)?;
    root(&variance, &scales)
}

impl Array<f32> {
    /// The exact sum of the exact products of two arrays of one shape, rounded once. This is
    /// NumPy's `vdot`: for a product of matrices, use [`matmul`](Self::matmul).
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
    #[doc = example!("assert_eq!(device.array(&[1.0f32, 5.0])?.var(Ddof(0))?.item()?, 4.0);")]
    pub fn var(&self, ddof: Ddof) -> Result<Self> {
        variance(&self.raw, None, ddof).map(Self::new)
    }

    /// [`var`](Self::var) along an axis.
    #[doc = example!("assert_eq!(device.eye::<f32>(2)?.var_axis(Ddof(1), 0)?.to_vec()?, [0.5, 0.5]);")]
    pub fn var_axis(&self, ddof: Ddof, axis: isize) -> Result<Self> {
        variance(&self.raw, Some(axis), ddof).map(Self::new)
    }

    /// The standard deviation: the square root of [`var`](Self::var), even where that is out of range.
    #[doc = example!("assert_eq!(device.array(&[1.0f32, 5.0])?.std(Ddof(0))?.item()?, 2.0);")]
    pub fn std(&self, ddof: Ddof) -> Result<Self> {
        deviation(&self.raw, None, ddof).map(Self::new)
    }

    /// [`std`](Self::std) along an axis.
    #[doc = example!("assert_eq!(device.eye::<f32>(2)?.std_axis(Ddof(0), 1)?.to_vec()?, [0.5, 0.5]);")]
    pub fn std_axis(&self, ddof: Ddof, axis: isize) -> Result<Self> {
        deviation(&self.raw, Some(axis), ddof).map(Self::new)
    }
}
