//! The variance and the norm.

use isobit_core::job::Fold;
use isobit_core::recipe::magnitude;
use isobit_core::trace::{self, Wide, Word};
use isobit_core::{DType, NAN_F32, NAN_F64, Result, Width, float_mode};

use crate::array::{AnyArray, Array};
use crate::element::Class;
use crate::engine::{Axes, Lines, Operands, Strided};
use crate::expr::Value;

/// The degrees of freedom that [`Array::var`] and [`Array::std`] take from the count. NumPy's
/// default is `Ddof(0)`, and a sample's variance has `Ddof(1)`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Ddof(pub usize);

/// A power of two that a row is divided by, so that no square of an element is out of range.
#[derive(Clone, Copy)]
pub(crate) struct Scale(pub Value);

impl Scale {
    /// The power of two just below the largest size that `x` has in the row. It and its inverse are normal.
    pub fn of(x: Value) -> Self {
        Self::below(x, Wide::from(magnitude(x.top())).fold(Fold::Max, Width::Word, 1.into()).low)
    }

    /// The scale of the type of `like`, for a size with this top word.
    fn below(like: Value, top: Word) -> Self {
        Self(like.power_of_two(like.moderate_exponent(top)))
    }

    /// This, or the scale of `value` if that is larger.
    pub fn at_least(self, value: Value) -> Self {
        Self::below(value, self.0.top().max(magnitude(value.top())))
    }

    /// Gives `scaled()`, which folds the row `x` after dividing it by the scale. Where it can, it takes
    /// `unscaled`, the same fold of `x` itself, and divides that by the scale `power` times instead.
    ///
    /// The two round alike where no element loses a bit to the scale and both results are normal, so only
    /// elsewhere need a backend read the row again.
    fn shortcut(
        self,
        x: Value,
        unscaled: Value,
        power: u32,
        scaled: impl FnOnce() -> Value,
    ) -> Value {
        let exponent = |top: Word| magnitude(top) >> x.exponent_shift();
        let size = magnitude(x.top()) | x.by_type(0.into(), x.bits.low.min(1));
        // The negation of a size wraps, so that the smallest but 0 is the largest.
        let smallest = -Wide::from(-size).fold(Fold::Max, Width::Word, 1.into()).low;
        let shift = Word::from(x.bias()) - exponent(self.0.top());
        let keeps_bits = Word::from(0).less_signed(exponent(smallest) + shift);
        // The lowest binade is left out, as a subnormal result can round up into it.
        let is_normal = |exponent: Word| (exponent - 2).less(2 * x.bias() - 1);
        let (top, shift) = (unscaled.top(), shift * power);
        let applies = keeps_bits & is_normal(exponent(top)) & is_normal(exponent(top) + shift);
        let guess = unscaled.with_top(top + (shift << x.exponent_shift()));
        Value::select(applies, guess, scaled())
    }

    /// The sum of the squares of the row `x` over the scale. Only `f32`s may take [shortcuts](Self::shortcut).
    pub fn squares(self, x: Value, takes_shortcuts: bool) -> Value {
        let scaled = || self.divide(x).row_squares_over(1.into());
        match takes_shortcuts {
            true => self.shortcut(x, x.row_squares_over(1.into()), 2, scaled),
            false => scaled(),
        }
    }

    /// `x` over the scale.
    pub fn divide(self, x: Value) -> Value {
        x * self.0.with_top(Word::from((2 * x.bias()) << x.exponent_shift()) - self.0.top())
    }
}

/// A row's spread about its mean.
pub(super) struct Spread {
    /// The element less the rounded mean.
    pub deviation: Value,
    /// The mean of those deviations, which is what the rounding left.
    pub residue: Value,
    pub variance: Value,
}

impl Spread {
    /// That of a row of more than `ddof` elements.
    pub fn of(x: Value, ddof: usize) -> Self {
        let deviation = x - x.row_mean();
        let (squares, residue) = (deviation.row_mean_square(ddof), deviation.row_mean());
        Self { deviation, residue, variance: corrected(squares, residue, share_of(x, ddof)) }
    }
}

/// The row's length over that less `ddof`.
fn share_of(x: Value, ddof: usize) -> Value {
    let len = trace::row_len().unwrap_or(0);
    x.scalar(float_mode::with_default(|| len as f64 / (len - ddof) as f64))
}

/// The variance, from the mean square of the deviations and their mean.
fn corrected(squares: Value, residue: Value, share: Value) -> Value {
    (-residue).fma(residue * share, squares).maximum(0.0)
}

/// The variance of [`Spread::of`] the row `x` over its scale. For most rows, a backend need make only two sums.
///
/// With `u` half an epsilon, the residue's square is under `2.1 u^2 (mean^2 + squares)`. Unless the mean is far
/// larger than the deviations, that is too little to change the variance.
fn variance_in_two_readings(x: Value, scale: Scale, ddof: usize) -> Value {
    let scaled = scale.divide(x);
    let mean = scale.shortcut(x, x.row_mean(), 1, || scaled.row_mean());
    let (deviation, share) = (scaled - mean, share_of(x, ddof));
    let squares = deviation.row_mean_square(ddof);
    // Below this, the correction is under a quarter of what could change the last bit.
    let most = squares * x.by_type(1u64 << 19, 1 << 48) as f64;
    let is_negligible = (mean.fma(mean, squares) * share).less(most) | squares.is_zero();
    corrected(squares, deviation.row_mean().except(is_negligible, 0.0), share)
}

impl AnyArray {
    /// Runs a row closure from floats to one float a row. With `op` and the type, `form` must decide its steps.
    pub(super) fn reduce_floats(
        &self,
        op: &'static str,
        form: [usize; 2],
        axes: &Axes,
        body: &dyn Fn(Value) -> Value,
    ) -> Result<Self> {
        let operands = Operands::broadcasting(op, &[&self.of_class(op, Class::FLOAT)?.elements])?;
        let operands = operands.recurring(op, &[self.dtype() as usize, form[0], form[1]]);
        let value = Box::new(|x: &[Wide]| vec![body(Value::new(x[0], self.dtype())).bits]);
        Ok(Self::new(operands.reduce_rows(axes, &[self.dtype()], value)?.remove(0)))
    }

    /// `finish` of each row's scaled variance and its scale, or NaN where a row is too short.
    fn spread(
        &self,
        op: &'static str,
        Ddof(ddof): Ddof,
        axes: &Axes,
        finish: fn(Value, Value) -> Value,
    ) -> Result<Self> {
        let lines = Lines::new(self.of_class(op, Class::FLOAT)?.shape(), axes)?;
        if lines.axis.len <= ddof {
            let nan = if self.dtype() == DType::F64 { NAN_F64 } else { NAN_F32.into() };
            return Strided::full(self.device(), &lines.shape, self.dtype(), nan).map(Self::new);
        }
        let streams = self.device().backend().streams(lines.axis);
        self.reduce_floats(op, [ddof, streams.into()], axes, &|x| {
            let scale = Scale::of(x);
            let variance = match streams {
                true => variance_in_two_readings(x, scale, ddof),
                false => Spread::of(scale.divide(x), ddof).variance,
            };
            finish(variance, scale.0)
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
        let lines = Lines::new(self.of_class("norm", Class::FLOAT)?.shape(), &axes)?;
        let dtype = self.dtype();
        // The squares of `f64`s are rounded, so they may be out of range without the scale.
        let takes_shortcuts = dtype == DType::F32 && self.device().backend().streams(lines.axis);
        let norm = |values: &[Wide]| {
            let x = Value::new(values[0], dtype);
            let scale = Scale::of(x);
            vec![(scale.squares(x, takes_shortcuts).sqrt() * scale.0).bits]
        };
        let form = [dtype as usize, takes_shortcuts.into()];
        let operands = Operands::broadcasting("norm", &[&self.elements])?.recurring("norm", &form);
        Ok(Self::new(operands.reduce_lines(&lines, &[dtype], Box::new(norm))?.remove(0)))
    }
}

for_floats! {
    impl [Array<F>] {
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
}
