//! The exact dot product, and the recipes built on it.

use isobit_core::job::Fold;
use isobit_core::recipe::magnitude;
use isobit_core::trace::{self, Wide, Word};
use isobit_core::{DType, NAN_F32, Result, Width, float_mode};

use crate::array::{AnyArray, Array};
use crate::element::{Class, require_type};
use crate::engine::{Axes, Lines, Operands, Reduction, Strided, mismatch};
use crate::expr::Expr;

/// The degrees of freedom that [`Array::var`] and [`Array::std`] take from the count. NumPy's
/// default is `Ddof(0)`, and a sample's variance has `Ddof(1)`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Ddof(pub usize);

/// A power of two that a row is divided by, so that no square of an element is out of range.
#[derive(Clone, Copy)]
pub(super) struct Scale(pub Expr<f32>);

impl Scale {
    /// The power of two just below the largest size that `x` has in the row, within 2^-126 to 2^126.
    pub fn of(x: Expr<f32>) -> Self {
        let largest = Wide::from(magnitude(x.value.low)).fold(Fold::Max, Width::Word, 1.into());
        Self::below(largest.low)
    }

    fn below(size: Word) -> Self {
        Self(Expr::new((size >> 23).max(1).min(253) << 23))
    }

    /// This, or the scale of `value` if that is larger.
    pub fn at_least(self, value: Expr<f32>) -> Self {
        Self::below(self.0.value.low.max(magnitude(value.value.low)))
    }

    /// Gives `scaled()`, which folds the row `x` after dividing it by the scale. Where it can, it takes
    /// `unscaled`, the same fold of `x` itself, and divides that by the scale `power` times instead.
    ///
    /// The two round alike where no element loses a bit to the scale and both results are normal, so only
    /// elsewhere need a backend read the row again.
    fn shortcut(
        self,
        x: Expr<f32>,
        unscaled: Expr<f32>,
        power: u32,
        scaled: impl FnOnce() -> Expr<f32>,
    ) -> Expr<f32> {
        let exponent = |bits: Word| magnitude(bits) >> 23;
        // The negation of a size wraps, so that the smallest but 0 is the largest.
        let smallest =
            -Wide::from(-magnitude(x.value.low)).fold(Fold::Max, Width::Word, 1.into()).low;
        let shift = Word::from(127) - exponent(self.0.value.low);
        let keeps_bits = Word::from(0).less_signed(exponent(smallest) + shift);
        // The lowest binade is left out, as a subnormal result can round up into it.
        let is_normal = |exponent: Word| (exponent - 2).less(253);
        let (bits, shift) = (unscaled.value.low, shift * power);
        let applies = keeps_bits & is_normal(exponent(bits)) & is_normal(exponent(bits) + shift);
        let guess = bits + (shift << 23);
        Expr::new(applies.select(guess, scaled().value.low))
    }

    /// `x` over the scale.
    pub fn divide(self, x: Expr<f32>) -> Expr<f32> {
        x * Expr::<f32>::new(Word::from(254 << 23) - self.0.value.low)
    }
}

/// A row's spread about its mean.
pub(super) struct Spread {
    /// The element less the rounded mean.
    pub deviation: Expr<f32>,
    /// The mean of those deviations, which is what the rounding left.
    pub residue: Expr<f32>,
    pub variance: Expr<f32>,
}

impl Spread {
    /// That of a row of more than `ddof` elements.
    pub fn of(x: Expr<f32>, ddof: usize) -> Self {
        Self::about(x, x.mean(), ddof)
    }

    fn about(x: Expr<f32>, mean: Expr<f32>, ddof: usize) -> Self {
        let len = trace::row_len().unwrap_or(0);
        let share = float_mode::with_default(|| (len as f64 / (len - ddof) as f64) as f32);
        let deviation = x - mean;
        let (squares, residue) = (deviation.mean_square(ddof), deviation.mean());
        let variance = (-residue).fma(residue * share, squares).maximum(Expr::new(Word::from(0)));
        Self { deviation, residue, variance }
    }
}

impl AnyArray {
    /// Runs a row closure from `f32` to one `f32` a row.
    pub(super) fn reduce_f32(
        &self,
        op: &'static str,
        axes: &Axes,
        body: &dyn Fn(Expr<f32>) -> Expr<f32>,
    ) -> Result<Self> {
        let operands = Operands::broadcasting(op, &[&self.of_class(op, Class::F32)?.elements])?;
        let value = Box::new(|x: &[Wide]| vec![body(Expr::new(x[0])).value]);
        Ok(Self::new(operands.reduce_rows(axes, &[DType::F32], value)?.remove(0)))
    }

    /// `finish` of each row's scaled variance and its scale, or NaN where a row is too short.
    fn spread(
        &self,
        op: &'static str,
        Ddof(ddof): Ddof,
        axes: &Axes,
        finish: fn(Expr<f32>, Expr<f32>) -> Expr<f32>,
    ) -> Result<Self> {
        let lines = Lines::new(self.of_class(op, Class::F32)?.shape(), axes)?;
        if lines.axis.len <= ddof {
            return Strided::full(self.device(), &lines.shape, DType::F32, NAN_F32.into())
                .map(Self::new);
        }
        let takes_shortcuts = self.device().backend().streams(lines.axis);
        self.reduce_f32(op, axes, &|x| {
            let scale = Scale::of(x);
            let scaled = scale.divide(x);
            let mean = match takes_shortcuts {
                true => scale.shortcut(x, x.mean(), 1, || scaled.mean()),
                false => scaled.mean(),
            };
            finish(Spread::about(scaled, mean, ddof).variance, scale.0)
        })
    }

    /// As [`Array::var_axes`].
    pub fn var(&self, ddof: Ddof, axes: impl Into<Axes>) -> Result<Self> {
        self.spread("var", ddof, &axes.into(), |variance, scale| variance * scale * scale)
    }

    /// As [`Array::std_axes`].
    pub fn std(&self, ddof: Ddof, axes: impl Into<Axes>) -> Result<Self> {
        self.spread("std", ddof, &axes.into(), |variance, scale| variance.sqrt() * scale)
    }

    /// As [`Array::norm_axes`].
    pub fn norm(&self, axes: impl Into<Axes>) -> Result<Self> {
        let axes = axes.into();
        let lines = Lines::new(self.of_class("norm", Class::F32)?.shape(), &axes)?;
        let takes_shortcuts = self.device().backend().streams(lines.axis);
        self.reduce_f32("norm", &axes, &|x| {
            let scale = Scale::of(x);
            let scaled = scale.divide(x);
            let squares = match takes_shortcuts {
                true => scale.shortcut(x, x.dot(x), 2, || scaled.dot(scaled)),
                false => scaled.dot(scaled),
            };
            squares.sqrt() * scale.0
        })
    }

    /// As [`Array::dot`].
    pub fn dot(&self, other: &Self) -> Result<Self> {
        require_type("dot", self.of_class("dot", Class::F32)?.dtype(), other.dtype())?;
        if self.shape() != other.shape() {
            return Err(mismatch("dot", self.shape(), other.shape()));
        }
        let operands = Operands::broadcasting("dot", &[&self.elements, &other.elements])?;
        let pairs = operands.compute(DType::U64, |x, _| Wide::new(x[0].low, x[1].low))?;
        Reduction::new(Fold::Dot, DType::F32).run(&pairs, ..).map(Self::new)
    }
}

impl Array<f32> {
    /// The exact sum of the exact products of two arrays of one shape, rounded once. This is
    /// NumPy's `vdot`: for a product of matrices, use [`matmul`](Self::matmul).
    #[doc = example!(
        "let a = device.array(&[1e30f32, 3.0, 1e30])?;",
        "assert_eq!(a.dot(&device.array(&[1e30, 2.0, -1e30])?)?.item()?, 6.0);"
    )]
    pub fn dot(&self, other: &Self) -> Result<Self> {
        self.any.dot(&other.any).map(Self::new)
    }

    /// The square root of the sum of all squares, with no overflow or underflow on the way.
    #[doc = example!("assert_eq!(device.array(&[3.0f32, 4.0])?.norm()?.item()?, 5.0);")]
    pub fn norm(&self) -> Result<Self> {
        self.any.norm(..).map(Self::new)
    }

    /// [`norm`](Self::norm) along an axis.
    #[doc = example!("assert_eq!(device.full([2, 4], 3.0f32)?.norm_axis(1)?.to_vec()?, [6.0, 6.0]);")]
    pub fn norm_axis(&self, axis: isize) -> Result<Self> {
        self.any.norm(axis).map(Self::new)
    }

    /// The variance: the squared deviations over `len - ddof`, or NaN if that is not positive.
    #[doc = example!("assert_eq!(device.array(&[1.0f32, 5.0])?.var(Ddof(0))?.item()?, 4.0);")]
    pub fn var(&self, ddof: Ddof) -> Result<Self> {
        self.any.var(ddof, ..).map(Self::new)
    }

    /// [`var`](Self::var) along an axis.
    #[doc = example!("assert_eq!(device.eye::<f32>(2)?.var_axis(Ddof(1), 0)?.to_vec()?, [0.5, 0.5]);")]
    pub fn var_axis(&self, ddof: Ddof, axis: isize) -> Result<Self> {
        self.any.var(ddof, axis).map(Self::new)
    }

    /// The standard deviation: the square root of [`var`](Self::var), even where that is out of range.
    #[doc = example!("assert_eq!(device.array(&[1.0f32, 5.0])?.std(Ddof(0))?.item()?, 2.0);")]
    pub fn std(&self, ddof: Ddof) -> Result<Self> {
        self.any.std(ddof, ..).map(Self::new)
    }

    /// [`std`](Self::std) along an axis.
    #[doc = example!("assert_eq!(device.eye::<f32>(2)?.std_axis(Ddof(0), 1)?.to_vec()?, [0.5, 0.5]);")]
    pub fn std_axis(&self, ddof: Ddof, axis: isize) -> Result<Self> {
        self.any.std(ddof, axis).map(Self::new)
    }

    /// [`norm`](Self::norm) over several [`Axes`] at once, which may be kept.
    #[doc = example!("assert_eq!(device.full([2, 1, 2], 3.0f32)?.norm_axes([0, 2])?.to_vec()?, [6.0]);")]
    pub fn norm_axes(&self, axes: impl Into<Axes>) -> Result<Self> {
        self.any.norm(axes).map(Self::new)
    }

    /// [`var`](Self::var) over several [`Axes`] at once, which may be kept.
    #[doc = example!("assert_eq!(device.full([2, 1, 2], 3.0f32)?.var_axes(Ddof(0), [0, 2])?.to_vec()?, [0.0]);")]
    pub fn var_axes(&self, ddof: Ddof, axes: impl Into<Axes>) -> Result<Self> {
        self.any.var(ddof, axes).map(Self::new)
    }

    /// [`std`](Self::std) over several [`Axes`] at once, which may be kept.
    #[doc = example!("assert_eq!(device.full([2, 1, 2], 3.0f32)?.std_axes(Ddof(0), [0, 2])?.to_vec()?, [0.0]);")]
    pub fn std_axes(&self, ddof: Ddof, axes: impl Into<Axes>) -> Result<Self> {
        self.any.std(ddof, axes).map(Self::new)
    }
}
