//! Softmax and the normalisations of neural networks. Each is a row closure.

use isobit_core::job::Axis;
use isobit_core::trace::Wide;
use isobit_core::{DType, DeviceKind, Error, Result, float_mode};

use super::statistics::{Scale, Spread};
use crate::array::{AnyArray, AnyOperand, Argument, Array, Operand};
use crate::element::{Class, float_value, require_type};
use crate::engine::{Axes, Lines, Operands, mismatch};
use crate::expr::Value;
use crate::expr::order::End;
use crate::ops::map::{arrays_of, values_of};

/// Runs a row closure from floats of one type to an array in the shape of the first. With `op` and the
/// arguments, `form` must decide its steps and its scalars.
fn map_floats(
    op: &'static str,
    form: u64,
    arguments: &[Argument<'_>],
    axis: isize,
    body: &dyn Fn(&[Value]) -> Value,
) -> Result<AnyArray> {
    let dtype = arguments[0].dtype();
    Class::FLOAT.require(op, dtype)?;
    arguments.iter().try_for_each(|argument| require_type(op, dtype, argument.dtype()))?;
    let arrays = arrays_of(arguments);
    let mut operands = Operands::broadcasting(op, &arrays)?;
    if operands.shape() != arrays[0].shape() {
        return Err(mismatch(op, arrays[0].shape(), operands.shape()));
    }
    // A scalar argument would be a part of the trace, so only calls without one share theirs.
    if arrays.len() == arguments.len() {
        let [low, high] = [form as u32, (form >> 32) as u32].map(|word| word as usize);
        operands = operands.recurring(op, &[dtype as usize, low, high]);
    }
    let value = Box::new(|x: &[Wide]| vec![body(&values_of(arguments, x)).bits]);
    Ok(AnyArray::new(operands.map_rows(axis, &[dtype], value)?.remove(0)))
}

/// The `epsilon` under a normalisation's square root.
#[derive(Clone, Copy)]
struct Epsilon {
    value: f64,
    root: f64,
    is_zero: bool,
}

impl Epsilon {
    fn new(op: &str, value: f64) -> Result<Self> {
        float_mode::with_default(|| {
            if !(0.0..f64::INFINITY).contains(&value) {
                let why =
                    format!("{op}: epsilon must be finite and not negative, not {}", value as f32);
                return Err(Error::InvalidArgument(why));
            }
            Ok(Self { value, root: value.sqrt(), is_zero: value == 0.0 })
        })
    }

    /// The scale of the row and of this root together.
    fn scale(self, x: Value) -> Scale {
        Scale::of(x).at_least(x.scalar(self.root))
    }

    /// `1 / sqrt(mean_square + epsilon)`, for the mean square of a row that was divided by `scale`.
    fn inverse_root(self, mean_square: Value, scale: Scale) -> Value {
        // However it is scaled, it becomes 0 only if it is 0.
        let least = if self.is_zero {
            0.0
        } else {
            scale.0.by_type(f32::MIN_POSITIVE.into(), f64::MIN_POSITIVE)
        };
        let epsilon =
            scale.divide(scale.divide(scale.0.scalar(self.value))).maximum(scale.0.scalar(least));
        1.0 / (mean_square + epsilon).sqrt()
    }
}

impl AnyArray {
    /// As [`Array::softmax_axis`].
    pub fn softmax(&self, axis: isize) -> Result<Self> {
        let exponential = |x: &[Value]| (x[0] - x[0].row_extreme_of_some(End::High)).exp();
        if self.stores_exponentials(axis) {
            let mut shares = map_floats("softmax", 0, &[self.argument()], axis, &exponential)?;
            let sums = shares.sum(Axes::from(axis).keep())?;
            shares.div_assign(&sums)?;
            return Ok(shares);
        }
        map_floats("softmax", 1, &[self.argument()], axis, &|x| {
            let e = exponential(x);
            e / e.row_sum()
        })
    }

    /// Whether a row closure would work out each exponential twice, where that costs more than another pass. It does
    /// for rows of `f64`s that the CPU cannot hold in its cache.
    fn stores_exponentials(&self, axis: isize) -> bool {
        let is_long = |Axis { len, inner, .. }| len > if inner > 1 { 1 << 10 } else { 1 << 15 };
        self.dtype() == DType::F64
            && self.device().info().kind == DeviceKind::Cpu
            && Lines::new(self.shape(), &axis.into()).is_ok_and(|lines| is_long(lines.axis))
    }

    /// As [`Array::log_softmax_axis`].
    pub fn log_softmax(&self, axis: isize) -> Result<Self> {
        map_floats("log_softmax", 0, &[self.argument()], axis, &|x| {
            let shifted = x[0] - x[0].row_extreme_of_some(End::High);
            shifted - shifted.exp().row_sum().log()
        })
    }

    /// As [`Array::logsumexp_axes`].
    pub fn logsumexp(&self, axes: impl Into<Axes>) -> Result<Self> {
        self.reduce_floats("logsumexp", [0; 2], &axes.into(), &|x| {
            let largest = x.row_extreme(End::High);
            let shift = Value::select(largest.is_finite(), largest, x.zero());
            shift + (x - shift).exp().row_sum().log()
        })
    }

    /// As [`Array::layer_norm`]. For `f64`s, `epsilon` is widened.
    pub fn layer_norm(
        &self,
        weight: impl AnyOperand,
        bias: impl AnyOperand,
        epsilon: f32,
    ) -> Result<Self> {
        self.layer_norm_with(weight.argument(), bias.argument(), float_value(epsilon))
    }

    fn layer_norm_with(
        &self,
        weight: Argument<'_>,
        bias: Argument<'_>,
        epsilon: f64,
    ) -> Result<Self> {
        let epsilon = Epsilon::new("layer_norm", epsilon)?;
        map_floats(
            "layer_norm",
            epsilon.value.to_bits(),
            &[self.argument(), weight, bias],
            -1,
            &|values| {
                let (x, weight, bias) = (values[0], values[1], values[2]);
                let scale = epsilon.scale(x);
                let Spread { deviation, residue, variance } = Spread::of(scale.divide(x), 0);
                ((deviation - residue) * epsilon.inverse_root(variance, scale)).fma(weight, bias)
            },
        )
    }

    /// As [`Array::rms_norm`]. For `f64`s, `epsilon` is widened.
    pub fn rms_norm(&self, weight: impl AnyOperand, epsilon: f32) -> Result<Self> {
        self.rms_norm_with(weight.argument(), float_value(epsilon))
    }

    fn rms_norm_with(&self, weight: Argument<'_>, epsilon: f64) -> Result<Self> {
        let epsilon = Epsilon::new("rms_norm", epsilon)?;
        map_floats("rms_norm", epsilon.value.to_bits(), &[self.argument(), weight], -1, &|values| {
            let (x, weight) = (values[0], values[1]);
            let scale = epsilon.scale(x);
            let scaled = scale.divide(x);
            scaled * epsilon.inverse_root(scaled.row_mean_square(0), scale) * weight
        })
    }
}

for_floats! {
    impl [Array<F>] {
        /// `e / sum(e)` along the last axis, where `e` is `exp(self - max(self))`.
        #[doc = example!("assert_eq!(device.array(&[7.0, f32::NEG_INFINITY, 7.0])?.softmax()?.to_vec()?, [0.5, 0.0, 0.5]);")]
        pub fn softmax(&self) -> Result<Self> {
            self.softmax_axis(-1)
        }

        /// [`softmax`](Self::softmax) along an axis.
        #[doc = example!("assert_eq!(device.ones::<f32>([2, 1])?.softmax_axis(0)?.to_vec()?, [0.5, 0.5]);")]
        pub fn softmax_axis(&self, axis: isize) -> Result<Self> {
            self.any.softmax(axis).map(Self::new)
        }

        /// The logarithm of [`softmax`](Self::softmax), even where that underflows.
        #[doc = example!("assert_eq!(device.array(&[0.0f32, -500.0])?.log_softmax()?.to_vec()?, [0.0, -500.0]);")]
        pub fn log_softmax(&self) -> Result<Self> {
            self.log_softmax_axis(-1)
        }

        /// [`log_softmax`](Self::log_softmax) along an axis.
        #[doc = example!("assert_eq!(device.ones::<f32>([1, 2])?.log_softmax_axis(0)?.to_vec()?, [0.0, 0.0]);")]
        pub fn log_softmax_axis(&self, axis: isize) -> Result<Self> {
            self.any.log_softmax(axis).map(Self::new)
        }

        /// `log(sum(exp(self)))` of all elements, with no overflow on the way. With none it is -infinity.
        #[doc = example!("assert_eq!(device.array(&[1000.0f32, 0.0])?.logsumexp()?.item()?, 1000.0);")]
        pub fn logsumexp(&self) -> Result<Self> {
            self.logsumexp_axes(..)
        }

        /// [`logsumexp`](Self::logsumexp) along an axis.
        #[doc = example!("assert_eq!(device.ones::<f32>([1, 2])?.logsumexp_axis(0)?.to_vec()?, [1.0, 1.0]);")]
        pub fn logsumexp_axis(&self, axis: isize) -> Result<Self> {
            self.logsumexp_axes(axis)
        }

        /// [`logsumexp`](Self::logsumexp) over several [`Axes`] at once, which may be kept.
        #[doc = example!("assert_eq!(device.ones::<f32>([1, 2, 1])?.logsumexp_axes([0, 2])?.to_vec()?, [1.0, 1.0]);")]
        pub fn logsumexp_axes(&self, axes: impl Into<Axes>) -> Result<Self> {
            self.any.logsumexp(axes).map(Self::new)
        }

        /// `(self - mean) / sqrt(var + epsilon) * weight + bias` along the last axis, with no overflow on
        /// the way. `weight` and `bias` are broadcast to this shape.
        #[doc = example!(
            "let (a, weight) = (device.array(&[1.0f32, 5.0])?, device.array(&[2.0, 3.0])?);",
            "assert_eq!(a.layer_norm(&weight, 0.5, 1e-12)?.to_vec()?, [-1.5, 3.5]);"
        )]
        pub fn layer_norm(
            &self,
            weight: impl Operand<F>,
            bias: impl Operand<F>,
            epsilon: F,
        ) -> Result<Self> {
            self.any.layer_norm_with(weight.argument(), bias.argument(), float_value(epsilon)).map(Self::new)
        }

        /// `self / sqrt(mean(self^2) + epsilon) * weight` along the last axis, with no overflow on the way.
        #[doc = example!("assert_eq!(device.array(&[4.0f32, -4.0])?.rms_norm(3.0, 1e-12)?.to_vec()?, [3.0, -3.0]);")]
        pub fn rms_norm(&self, weight: impl Operand<F>, epsilon: F) -> Result<Self> {
            self.any.rms_norm_with(weight.argument(), float_value(epsilon)).map(Self::new)
        }
    }
}
